package mysql

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// stateSQL gives one row, which parseState reads. MariaDB alone runs a comment that begins with M!,
// and MySQL alone one that begins with !50700. The variables are those of session.begin. The history is
//   - the server's identity, which a promotion changes;
//   - what it has taken from other servers, which shows that it was a replica between two turns as primary;
//   - when the table was made, which loading a dump changes;
//   - when the server started, if a crash can lose commits.
const stateSQL = `SELECT @@global.read_only NOT IN ('0', 'OFF') AS refuses, engine, FLOOR(UNIX_TIMESTAMP(NOW(6)) * 1000000) AS micros,
	CAST(CONCAT(@@global.server_id, '.',
		/*!50700 @@global.server_uuid, '.', CRC32(GTID_SUBTRACT(@@global.gtid_executed, @seqd_own)), */
		/*M! CRC32(@@global.gtid_slave_pos), */
		'.', FLOOR(UNIX_TIMESTAMP(create_time)),
		IF(@@global.innodb_flush_log_at_trx_commit IN (1, 3) AND (@@global.sync_binlog = 1 OR NOT @@global.log_bin), '', CONCAT('.', @seqd_started))
	) AS BINARY) AS history
	FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'seqd_records'`

const (
	// readSQL is one statement, and so sees one instant. It takes the namespace, and a list of names.
	readSQL = `SELECT state.*, NULL, NULL FROM (` + stateSQL + `) state
	UNION ALL SELECT NULL, NULL, NULL, NULL, name, value FROM seqd_records WHERE namespace = ? AND name IN (NULL%s)`
	// Raw bytes in a statement's text would make everyone's queries of MySQL's process list fail.
	swapSQL = `CALL seqd_swap_v1(?, ?, UNHEX(?))`

	// Binary columns compare as bytes, whatever the database's collation.
	tableSQL = `CREATE TABLE seqd_records (
	namespace VARBINARY(255) NOT NULL, name VARBINARY(255) NOT NULL, value LONGBLOB NOT NULL, PRIMARY KEY (namespace, name)) ENGINE = InnoDB`
	existsSQL = `SELECT
	(SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'seqd_records'),
	(SELECT COUNT(*) FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_name = 'seqd_swap_v1')`
)

//go:embed swap.sql
var procedure string

// prepare creates the table and the procedure. It looks first, so that a user needs no right to
// create what is already there.
func (s *Store) prepare(ctx context.Context, c session) error {
	if s.prepared.Load() {
		return nil
	}
	exists, err := c.row(ctx, existsSQL)
	if err != nil {
		return err
	}
	for i, create := range []string{tableSQL, strings.Replace(procedure, "{{state}}", stateSQL, 1)} {
		if exists[i] != "0" {
			continue
		}
		if _, err := c.query(ctx, create); err != nil && !hasCode(err, codeTableExists, codeProcedureExists) {
			return fmt.Errorf("cannot create seqd_records and seqd_swap_v1: %w", err)
		}
	}
	s.prepared.Store(true)
	return nil
}

// state is the row of stateSQL.
type state struct {
	store.Snapshot
	engine string
}

func parseState(row []string) (state, error) {
	micros, err := strconv.ParseInt(row[2], 10, 64)
	switch {
	case row[0] == "1":
		return state{}, errReplica
	case err != nil || row[3] == "":
		return state{}, errNoHistory
	}
	return state{store.Snapshot{History: row[3], Time: time.UnixMicro(micros)}, row[1]}, nil
}

// checkEngine refuses a table that has no transactions.
func (s state) checkEngine() error {
	if s.engine != "InnoDB" {
		return fmt.Errorf("%w: seqd_records uses the engine %s, on which a write can be lost or half done, so seqd writes nothing. "+
			"Run ALTER TABLE seqd_records ENGINE=InnoDB", store.ErrUnsafe, s.engine)
	}
	return nil
}

// lengthDigits is the width of a length in the procedure's lists.
const lengthDigits = 10

// pack writes the procedure's list of changes. They are in the order of their names, in which it takes its locks.
func pack(changes []store.Change) (packed string, names []string) {
	changes = slices.SortedFunc(slices.Values(changes), func(a, b store.Change) int { return strings.Compare(a.Name, b.Name) })
	var list strings.Builder
	for _, c := range changes {
		if c.Blind {
			c.Old = ""
			list.WriteByte('b')
		} else {
			list.WriteByte('c')
		}
		for _, field := range []string{c.Name, c.Old, c.New} {
			fmt.Fprintf(&list, "%0*d%s", lengthDigits, len(field), field)
		}
	}
	return list.String(), store.Names(changes)
}

var errBadList = errors.New("seqd_swap_v1 gave an answer that seqd cannot read")

// unpack reads the procedure's list of values.
func unpack(list string, names []string) (map[string]string, error) {
	values := make(map[string]string, len(names))
	for _, name := range names {
		if len(list) < lengthDigits {
			return nil, errBadList
		}
		size, err := strconv.ParseUint(list[:lengthDigits], 10, 31)
		if list = list[lengthDigits:]; err != nil || int(size) > len(list) {
			return nil, errBadList
		}
		values[name], list = list[:size], list[size:]
	}
	if list != "" {
		return nil, errBadList
	}
	return values, nil
}
