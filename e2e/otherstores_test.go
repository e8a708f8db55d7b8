package e2e

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// otherStore is a PostgreSQL, MySQL or etcd server, and what can befall it.
type otherStore struct {
	addr string
	// flag leads to the server at an address, which may be a proxy's.
	flag        func(addr string) string
	crash, wipe func()
	backUp      func() (restore func())
}

func postgresFlag(addrs string) string { return "--store=" + testenv.PostgresURL(addrs) }

func mysqlFlag(addrs string) string { return "--store=" + testenv.MySQLURL(addrs) }

var otherMySQL = flag.Bool("other-mysql", false, "run the tests of MariaDB on the first build in SEQD_TEST_MYSQL_SERVERS, whose starts cost far more")

func startMySQL(t *testing.T) *testenv.MySQL {
	t.Helper()
	if *otherMySQL {
		return testenv.ExtraMySQLs(t)[0].Start(t)
	}
	return testenv.StartMySQL(t)
}

var otherStores = map[string]func(t *testing.T) otherStore{
	"postgres": func(t *testing.T) otherStore {
		p := testenv.StartPostgres(t)
		return otherStore{
			addr: p.Addr, flag: postgresFlag, backUp: p.Backup,
			crash: func() { p.Kill(); p.Start() },
			wipe:  func() { p.Do("DROP TABLE seqd_records") },
		}
	},
	"mysql": func(t *testing.T) otherStore {
		m := startMySQL(t)
		return otherStore{
			addr: m.Addr, flag: mysqlFlag, backUp: m.Backup,
			crash: func() { m.Kill(); m.Start() },
			wipe:  func() { m.Do("DROP TABLE seqd.seqd_records") },
		}
	},
	"etcd": func(t *testing.T) otherStore {
		e := testenv.StartEtcd(t)
		return otherStore{
			addr: e.Addr, flag: func(addr string) string { return "--store=etcd://" + addr },
			crash: func() { e.Kill(); e.Start() },
			wipe:  func() { e.Wipe(); e.Start() },
			backUp: func() func() {
				restore := e.Backup()
				return func() { restore() }
			},
		}
	},
}

func onOtherStores(t *testing.T, test func(t *testing.T, s otherStore)) {
	t.Helper()
	for name, start := range otherStores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func TestOtherStoresRideOutCrashesAndSilence(t *testing.T) {
	t.Parallel()
	onOtherStores(t, func(t *testing.T, s otherStore) {
		link := startProxy(t, s.addr)
		r := startStoreRig(t, s.flag(link.addr()), longLease)
		s.crash()
		r.requireNoJump()

		link.blackHole()
		for _, n := range r.nodes {
			r.awaitOutage(n, "unreachable")
			if shown := n.log() + n.status().String(); strings.Contains(shown, testenv.PostgresPassword) || strings.Contains(shown, testenv.MySQLPassword) {
				t.Errorf("the password shows in:\n%s", shown)
			}
		}
		link.heal()
		r.requireNoJump()
	})
}

func TestOtherStoresOutliveAKilledNode(t *testing.T) {
	t.Parallel()
	onOtherStores(t, func(t *testing.T, s otherStore) {
		r := startStoreRig(t, s.flag(s.addr), "--lease=2s")
		// In turn, since either may own every group.
		for _, n := range r.nodes {
			r.leap()
			n.Kill()
			r.load.awaitProgress()
			n.start()
		}
		r.requireService()
		if floor := r.nodes[0].status().GetFloor(); floor != 0 {
			t.Errorf("there was a recovery, to %d", floor)
		}
	})
}

func TestOtherStoresAreRepairedAfterAWipe(t *testing.T) {
	t.Parallel()
	onOtherStores(t, func(t *testing.T, s otherStore) {
		r := startStoreRig(t, s.flag(s.addr), longLease, longRideOut)
		r.leap()
		r.requireRepair(s.wipe)
	})
}

func TestOtherStoresWipedRepeatNoID(t *testing.T) {
	t.Parallel()
	onOtherStores(t, func(t *testing.T, s otherStore) {
		r := startStoreRig(t, s.flag(s.addr), noRideOut)
		r.leap()
		lost := time.Now()
		s.wipe()
		r.requireRecovery(lost)
	})
}

// None of these restores changes the history, so only the nodes' write counts show it, and it is not repaired.
func TestOtherStoresRestoredRepeatNoID(t *testing.T) {
	t.Parallel()
	onOtherStores(t, func(t *testing.T, s otherStore) {
		r := startStoreRig(t, s.flag(s.addr))
		restore := s.backUp()
		r.leap()
		lost := time.Now()
		restore()
		r.requireRecovery(lost)
	})
}

// With the nodes killed, only the history shows this loss.
func TestOtherStoresPromotionOfALaggingStandbyRepeatsNoID(t *testing.T) {
	t.Parallel()
	primary := testenv.StartPostgres(t)
	standby := primary.StartStandby()
	r := startStoreRig(t, postgresFlag(primary.Addr+","+standby.Addr))
	testenv.Eventually(t, "the standby to have the groups", func() bool {
		return standby.Do("SELECT to_regclass('seqd_records')") != "" && standby.Do("SELECT count(*) FROM seqd_records WHERE name LIKE 'g/%'") == "4"
	})
	standby.Kill()
	r.leap()
	r.killNodes()
	primary.Kill()
	standby.Start()
	standby.Promote()
	lost := time.Now()
	r.startNodes()
	r.requireRecovery(lost)
}

// With the nodes killed, only the history shows these losses.
func TestOtherStoresMySQLPromotedOrLoadedFromADumpRepeatsNoID(t *testing.T) {
	t.Parallel()
	testenv.OnEachMySQL(t, func(t *testing.T, build testenv.MySQLBuild) {
		primary := build.Start(t)
		replica := primary.StartReplica()
		r := startStoreRig(t, mysqlFlag(primary.Addr+","+replica.Addr))
		lose := func(loss func()) {
			r.leap()
			r.killNodes()
			loss()
			lost := time.Now()
			r.startNodes()
			r.requireRecovery(lost)
		}
		replica.CatchUp(primary)
		replica.Do("STOP REPLICA")
		lose(func() { primary.Kill(); replica.Promote() })
		replica.Backup()
		lose(replica.LoadBackup)
	})
}

func TestOtherStoresEtcdRestoredWithANewTokenNeedsNoOperator(t *testing.T) {
	t.Parallel()
	etcd := testenv.StartEtcd(t)
	r := startStoreRig(t, "--store="+etcd.URL())
	restore := etcd.Backup()
	r.leap()
	r.killNodes()
	restore("--initial-cluster-token=second")
	lost := time.Now()
	r.startNodes()
	r.requireRecovery(lost)
}

func TestOtherStoresBadSettings(t *testing.T) {
	t.Parallel()
	nowhere := testenv.FreeAddr(t)
	for _, c := range []struct{ url, flag, want string }{
		{"mongodb://u:s3cret@" + nowhere, fewUsers, "rediss+cluster://, postgres://, postgresql://, mysql://, mariadb://, etcd://, etcds://"},
		{"password=s3cret", fewUsers, "must start with one of"},
		{"postgres://u:s3cret@" + nowhere, "--redis-durable", "need a Redis"},
		{"mysql://u:s3cret@" + nowhere, fewUsers, "a user, a host and a database"},
		{"etcd://u:s3cret@" + nowhere, "--redis-wait=1", "need a Redis"},
	} {
		got := seqd(t, "init", "--store="+c.url, c.flag)
		if got.fails(2, c.want); strings.Contains(got.stderr, "s3cret") {
			t.Errorf("the password shows in: %s", got.stderr)
		}
	}
}
