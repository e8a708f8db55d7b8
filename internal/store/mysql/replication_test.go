package mysql

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

const digestSQL = "SELECT CONCAT(COUNT(*), ' ', SUM(CRC32(CONCAT(namespace, '/', name, '/', value)))) FROM seqd.seqd_records"

func TestReplicaIsRefusedUntilPromoted(t *testing.T) {
	t.Parallel()
	testenv.OnEachMySQL(t, func(t *testing.T, build testenv.MySQLBuild) {
		settings, semi := []string{"transaction-isolation=READ-COMMITTED", "rpl-semi-sync-slave-enabled"}, "SET GLOBAL rpl_semi_sync_master_"
		if !build.MariaDB() {
			settings[1], semi = "rpl-semi-sync-replica-enabled", "SET GLOBAL rpl_semi_sync_source_"
			settings = append(settings, "plugin-load=semisync_source.so;semisync_replica.so")
		}
		primary := build.Start(t, settings...)
		storetest.Get(t, open(t, primary.URL()))
		replica := primary.StartReplica()
		for format, write := range map[string]func(*testing.T, *testenv.MySQL){"STATEMENT": contract, "ROW": gapsFailNoSwap} {
			primary.Do("SET GLOBAL binlog_format = " + format)
			t.Run(format, func(t *testing.T) { write(t, primary) })
			replica.CatchUp(primary)
			if got, want := replica.Do(digestSQL), primary.Do(digestSQL); got != want {
				t.Fatalf("with %s the replica has %s, and the primary %s", format, got, want)
			}
		}
		if strings.Contains(primary.Log(), "Unsafe statement") {
			t.Error(primary.Log())
		}

		both := open(t, testenv.MySQLURL(replica.Addr+","+primary.Addr))
		_, first := storetest.Get(t, both)
		storetest.RequireWarnings(t, both, noDoublewrite, "replicas are asynchronous")
		primary.Do(semi + "enabled = 1")
		storetest.Must(t, storetest.Put(t, both, first, "1"))
		storetest.RequireWarnings(t, both, noDoublewrite, "become asynchronous after 10000 ms")
		primary.Do(semi + "timeout = 3600000")
		storetest.RequireWarnings(t, both, noDoublewrite)
		replica.CatchUp(primary)

		for _, readOnly := range []string{"1", "0"} {
			replica.Do("SET GLOBAL read_only = " + readOnly)
			_, err := open(t, replica.URL()).Read(t.Context(), nil)
			storetest.RequireError(t, err, "is a replica")
		}

		replica.Promote()
		primary.Do(semi + "timeout = 1")
		storetest.Must(t, storetest.Put(t, both, first, "lost"))
		storetest.RequireWarnings(t, open(t, testenv.MySQLURL(primary.Addr+","+primary.Addr)), noDoublewrite, "timed out")
		if _, err := both.Safety(t.Context()); !errors.Is(err, store.ErrUnsafe) {
			t.Errorf("with two primaries Safety returned %v", err)
		}

		// These stores' connections were checked while the server was the primary.
		reader, writer := open(t, primary.URL()), open(t, primary.URL())
		storetest.Get(t, reader)
		storetest.Get(t, writer)
		primary.Do("SET GLOBAL read_only = 1")
		_, err := reader.Read(t.Context(), nil)
		storetest.RequireError(t, err, "point the URL at the primary")
		storetest.RequireError(t, writer.Swap(t.Context(), first, nil), "point the URL at the primary")

		value, second := storetest.Get(t, both)
		if err := storetest.Put(t, both, first, "2"); value != "1" || second == first || !storetest.IsConflict(err) {
			t.Fatalf("after the promotion: %q in %s, and a write under %s returned %v", value, second, first, err)
		}
	})
}

func TestASecondTurnAsPrimaryHasANewHistory(t *testing.T) {
	t.Parallel()
	testenv.OnEachMySQL(t, func(t *testing.T, build testenv.MySQLBuild) {
		a := build.Start(t)
		s := open(t, a.URL())
		_, first := storetest.Get(t, s)
		b := a.StartReplica()
		b.Promote()
		a.Follow(b)
		b.Do("CREATE DATABASE anything")
		a.CatchUp(b)
		a.Promote()
		if _, second := storetest.Get(t, s); second == first {
			t.Errorf("the history is still %s", first)
		}
	})
}

func requireUnsafe(t *testing.T, server *testenv.MySQL, phrase string) {
	t.Helper()
	_, err := open(t, server.URL()).Read(t.Context(), nil)
	if storetest.RequireError(t, err, phrase); !errors.Is(err, store.ErrUnsafe) {
		t.Errorf("%v is not ErrUnsafe", err)
	}
}

func TestGaleraIsRefused(t *testing.T) {
	t.Parallel()
	const provider = "/usr/lib/galera/libgalera_smm.so"
	if _, err := os.Stat(provider); err != nil {
		testenv.Missing(t, "Galera", "apt install galera-4")
	}
	requireUnsafe(t, testenv.StartMySQL(t, "wsrep-on", "wsrep-provider="+provider, "wsrep-cluster-address=gcomm://", "wsrep-node-address=127.0.0.1",
		"binlog-format=ROW", "wsrep-provider-options=gcache.size=1M;gmcast.listen_addr=tcp://"+testenv.FreeAddr(t)), "Galera")
}

func TestGroupReplicationNeedsASinglePrimary(t *testing.T) {
	t.Parallel()
	for _, build := range testenv.ExtraMySQLs(t) {
		if build.MariaDB() {
			continue
		}
		server := build.Start(t, "plugin-load=group_replication.so", "group-replication-start-on-boot=OFF", "group-replication-bootstrap-group",
			"group-replication-group-name=11111111-2222-3333-4444-555555555555", "group-replication-communication-stack=MYSQL", "report-host=127.0.0.1")
		server.Do("SET GLOBAL group_replication_local_address = '" + server.Addr + "'; START GROUP_REPLICATION USER = 'root'")
		s := open(t, server.URL())
		_, history := storetest.Get(t, s)
		for _, value := range []string{"1", "2"} {
			storetest.Must(t, storetest.Put(t, s, history, value))
		}
		if safety := storetest.RequireWarnings(t, s, noDoublewrite); !safety.Replicated || !strings.Contains(safety.Summary, "majority") {
			t.Errorf("got %+v", safety)
		}
		server.Do("SELECT group_replication_switch_to_multi_primary_mode()")
		requireUnsafe(t, server, "single-primary")
	}
}
