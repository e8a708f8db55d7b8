package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// sessionLife bounds the age of what begin has checked.
const sessionLife = time.Minute

// session is one connection. It is used below database/sql, whose rows may close themselves when a
// context ends, and then wait with no deadline for the rest of a reply.
type session struct{ conn driver.QueryerContext }

// query returns the rows of a statement as text, with NULL as empty. Its arguments are sent as bytes.
func (c session) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: []byte(arg)}
	}
	rows, err := c.conn.QueryContext(ctx, statement, values)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]string
	cells := make([]driver.Value, len(rows.Columns()))
	for err = rows.Next(cells); err == nil; err = rows.Next(cells) {
		row := make([]string, len(cells))
		for i, cell := range cells {
			if text, ok := cell.([]byte); ok {
				row[i] = string(text)
			} else if cell != nil {
				row[i] = fmt.Sprint(cell)
			}
		}
		all = append(all, row)
	}
	// A call's status follows its rows, and Close would wait for it with no deadline.
	if more := rows.(driver.RowsNextResultSet); errors.Is(err, io.EOF) && more.HasNextResultSet() {
		err = more.NextResultSet()
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, err
}

// row is query for a statement that gives one row.
func (c session) row(ctx context.Context, statement string, args ...string) ([]string, error) {
	rows, err := c.query(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, fmt.Errorf("the server gave %d rows in place of one", len(rows))
	}
	return rows[0], nil
}

// variables has a server's settings and status, under lower-case names in MySQL's newer words.
// Those that the server or its plugins lack are empty.
type variables map[string]string

func (c session) variables(ctx context.Context) (variables, error) {
	const wanted = ` WHERE variable_name LIKE 'rpl_semi_sync%' OR variable_name IN (
		'version', 'server_uuid', 'read_only', 'log_bin', 'sync_binlog', 'innodb_flush_log_at_trx_commit', 'innodb_doublewrite',
		'innodb_snapshot_isolation', 'wsrep_on', 'group_replication_group_name', 'group_replication_single_primary_mode',
		'Slaves_running', 'Slaves_connected')`
	v, newer := variables{}, strings.NewReplacer("master", "source", "slave", "replica")
	for _, show := range []string{"SHOW GLOBAL VARIABLES", "SHOW GLOBAL STATUS"} {
		rows, err := c.query(ctx, show+wanted)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			v[newer.Replace(strings.ToLower(row[0]))] = row[1]
		}
	}
	return v, nil
}

func (v variables) mariaDB() bool { return strings.Contains(v["version"], "MariaDB") }

func (v variables) statusTable() string {
	if v.mariaDB() {
		return "information_schema.global_status"
	}
	return "performance_schema.global_status"
}

// checkPrimary refuses a server that is not the only one to take writes, as far as it can tell. It is
// blind if the user may not ask whether the server replicates.
func (c session) checkPrimary(ctx context.Context, v variables) (blind bool, err error) {
	const noSharedLocks = "%w: the members of %s do not share locks, so two seqd nodes could both own a key; %s"
	switch {
	case v["wsrep_on"] == "ON":
		return false, fmt.Errorf(noSharedLocks, store.ErrUnsafe, "a Galera cluster", "use a server outside it")
	case v["group_replication_group_name"] != "" && v["group_replication_single_primary_mode"] == "OFF":
		return false, fmt.Errorf(noSharedLocks, store.ErrUnsafe, "a multi-primary group", "switch it to single-primary mode")
	case v["read_only"] != "OFF" || v.mariaDB() && v["replicas_running"] != "0":
		return false, errReplica
	case v.mariaDB():
		return false, nil
	}
	channels, err := c.query(ctx, "SHOW REPLICA STATUS")
	if hasCode(err, codeNeedsPrivilege) {
		return true, nil
	}
	for _, channel := range channels {
		const sqlRunning = 11
		if channel[sqlRunning] == "Yes" {
			return false, errReplica
		}
	}
	return false, err
}

// sessionSettings override each default of the server's that could change what a statement does.
var sessionSettings = []string{
	fmt.Sprintf(`SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_select_limit = 18446744073709551615,
		time_zone = '+00:00', innodb_lock_wait_timeout = 5, lock_wait_timeout = 5, wait_timeout = %.0f`, 2*sessionLife.Seconds()),
	// A statement-based binary log takes no weaker level, and a stronger one would make reads lock.
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
}

// begin sets a new connection up, and checks its server.
func (c session) begin(ctx context.Context) error {
	for _, set := range sessionSettings {
		if _, err := c.query(ctx, set); err != nil {
			return err
		}
	}
	v, err := c.variables(ctx)
	if err != nil {
		return err
	}
	if _, err := c.checkPrimary(ctx, v); err != nil {
		return err
	}
	// Both terms count from the start of the statement, so every session gets the same difference.
	set := "SET @seqd_own = ?, @seqd_started = (SELECT UNIX_TIMESTAMP() - CAST(variable_value AS SIGNED) FROM " + v.statusTable() + " WHERE variable_name = 'Uptime')"
	if v["innodb_snapshot_isolation"] != "" {
		set += ", innodb_snapshot_isolation = OFF" // it fails a lock that has waited for another's commit
	}
	// These are all the transactions that the server can have made as a primary.
	const every = ":1-9223372036854775806"
	own := v["server_uuid"] + every
	if group := v["group_replication_group_name"]; group != "" {
		own += "," + group + every
	}
	_, err = c.query(ctx, set, own)
	return err
}
