package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/sqldb"
)

// replicasSQL counts none for a user that lacks PROCESS.
const replicasSQL = `SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'`

// Safety implements store.Store.
func (s *Store) Safety(ctx context.Context) (safety store.Safety, err error) {
	err = s.call(ctx, func(ctx context.Context, c session) error {
		now, err := s.read(ctx, c, nil)
		if err != nil {
			return err
		}
		v, err := c.variables(ctx)
		if err != nil {
			return err
		}
		blind, err := c.checkPrimary(ctx, v)
		if err != nil {
			return err
		}
		replicas, err := c.row(ctx, replicasSQL)
		if err != nil {
			return err
		}
		setup := sqldb.Setup{Product: "MySQL", Replicated: len(s.servers.hosts) > 1 || replicas[0] != "0" || v.number("replicas_connected") > 0}
		if v.mariaDB() {
			setup.Product = "MariaDB"
		}
		v.judgeDurability(&setup)
		v.judgeReplication(&setup)
		setup.Warn(blind, "seqd may not ask MySQL whether it is a replica, and would take one that lacks read_only for the primary. Grant its user REPLICATION CLIENT.")
		safety = setup.Safety()
		if err := now.checkEngine(); err != nil {
			safety.Fault = err.Error() + "."
		}
		return nil
	})
	if err == nil {
		err = s.servers.checkOnePrimary(ctx)
	}
	return safety, err
}

func (v variables) number(name string) uint64 {
	n, _ := strconv.ParseUint(v[name], 10, 64)
	return n
}

// judgeDurability finds lossy the same settings as stateSQL does.
func (v variables) judgeDurability(setup *sqldb.Setup) {
	var lossy []string
	check := func(name string, safe bool) {
		if !safe {
			lossy = append(lossy, name+"="+v[name])
			setup.Warn(true, fmt.Sprintf("%s runs with %s=%s, so a crash can lose commits, and IDs jump if it restarts while a seqd node is down. Set %[2]s=1.",
				setup.Product, name, v[name]))
		}
	}
	const flush = "innodb_flush_log_at_trx_commit"
	check(flush, v[flush] == "1" || v[flush] == "3")
	check("sync_binlog", v["sync_binlog"] == "1" || v["log_bin"] == "OFF")
	setup.Lossy = strings.Join(lossy, " and ")
	setup.Warn(v["innodb_doublewrite"] == "OFF" || v["innodb_doublewrite"] == "DETECT_ONLY",
		setup.Product+" runs without innodb_doublewrite, so a power cut can corrupt seqd's records unless the file system never tears a page. Set innodb_doublewrite=ON.")
}

func (v variables) judgeReplication(setup *sqldb.Setup) {
	semi := func(name string) string { return "rpl_semi_sync_source_" + name }
	switch {
	case v["group_replication_group_name"] != "":
		setup.Replicated = true
		setup.Replication = "Every write waits for a majority of its replication group, so the store is also away while there is none."
	case v[semi("enabled")] != "ON":
		setup.Warn(setup.Replicated, setup.Product+"'s replicas are asynchronous. "+sqldb.PromotionRisk+" Use semi-synchronous replication, and always stop the old primary first.")
	case v[semi("status")] != "ON" || v.number(semi("clients")) == 0:
		setup.Replicated = true
		setup.Warn(true, "Semi-synchronous replication has timed out or has no replica, so writes wait, or reach no replica before they are acknowledged. "+
			"A promotion can then lose them. Bring a replica back.")
	default:
		setup.Replicated = true
		setup.Replication = "Every write waits for a semi-synchronous replica."
		// The default is ten seconds. An hour leaves time to stop a primary that is cut off.
		timeout := v.number(semi("timeout"))
		setup.Warn(timeout < uint64(time.Hour.Milliseconds()), fmt.Sprintf("Semi-synchronous replicas become asynchronous after %d ms of silence. %s"+
			" Raise the timeout to an hour or more, or always stop the old primary first.", timeout, sqldb.PromotionRisk))
	}
}
