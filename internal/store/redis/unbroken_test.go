package redis

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func expireBacklog(t *testing.T, r *testenv.Redis) {
	t.Helper()
	r.Do("CONFIG", "SET", "repl-backlog-ttl", 1)
	testenv.Eventually(t, "the backlog to expire", func() bool { return r.Info("repl_backlog_active") == "0" })
}

func TestBackupLeavesTheHistoryUnbroken(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			// A server that has loaded a dump looks in part like one that was promoted.
			r := b.StartRedis(t)
			r.Do("SET", "other", "data")
			r.Backup(filepath.Join(t.TempDir(), "dump.rdb"))
			r.Shutdown(true)
			r.Start()
			s := open(t, as(addUser(aclCommands, r), urlOf(r)), Options{})
			backUp, expire := func() { r.Backup(filepath.Join(t.TempDir(), "dump.rdb")) }, func() { expireBacklog(t, r) }
			for i, step := range []func(){expire, backUp, expire} {
				before := readX(t, s).History
				step()
				now := readX(t, s)
				if now.History != r.Info("run_id")+"-"+r.Info("master_replid") || i > 0 && now.History == before {
					t.Fatalf("step %d: the history went from %s to %s", i, before, now.History)
				}
				if now.Unbroken != r.Info("run_id")+"-" {
					t.Fatalf("step %d: got %+v", i, now)
				}
			}
		})
	})
}

func TestFormerReplicaIsNeverUnbroken(t *testing.T) {
	linked := func(t *testing.T, r *testenv.Redis) {
		testenv.Eventually(t, "a resync", func() bool { return r.Info("master_link_status") == "up" })
	}
	follow := func(t *testing.T, r, other *testenv.Redis, resync string) {
		r.Do("REPLICAOF", "127.0.0.1", other.Port)
		linked(t, r)
		if other.Info(resync) != "1" {
			t.Fatalf("%s is %q", resync, other.Info(resync))
		}
		r.Do("REPLICAOF", "NO", "ONE")
	}
	for name, demote := range map[string]func(t *testing.T, r, replica *testenv.Redis){
		"full resync": func(t *testing.T, r, replica *testenv.Redis) {
			replica.Do("REPLICAOF", "NO", "ONE")
			r.Do("SET", "lost", "write")
			follow(t, r, replica, "sync_full")
		},
		"partial resync": func(t *testing.T, r, replica *testenv.Redis) {
			replica.Do("REPLICAOF", "NO", "ONE")
			follow(t, r, replica, "sync_partial_ok")
		},
		"no resync, by a renamed command": func(t *testing.T, r, replica *testenv.Redis) {
			replica.Kill()
			r.Do("FOLLOW", "127.0.0.1", replica.Port)
			r.Do("FOLLOW", "NO", "ONE")
		},
		"FAILOVER there and back": func(t *testing.T, r, replica *testenv.Redis) {
			r.Do("FAILOVER")
			linked(t, r)
			replica.AwaitReplicas(1)
			replica.Do("FAILOVER")
			linked(t, replica)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachBuild(t, func(t *testing.T, b testenv.Build) {
				set := b.StartReplicated(t, 1, "--rename-command", "SLAVEOF", "FOLLOW", "--repl-ping-replica-period", "3600")
				r, replica := set.Primary, set.Replicas[0]
				running := open(t, r.URL(), Options{})
				if readX(t, running).Unbroken == "" {
					t.Fatal("a primary that only has a replica is not unbroken")
				}
				requireDoubt := func(when string) {
					t.Helper()
					for _, s := range []*Store{running, open(t, r.URL(), Options{})} {
						testenv.Eventually(t, "a read", func() bool { return readErr(t, s) == nil })
						if now := readX(t, s); now.Unbroken != "" {
							t.Fatalf("%s: got %+v", when, now)
						}
					}
				}
				demote(t, r, replica)
				replica.Kill()
				requireDoubt("after the promotion")
				expireBacklog(t, r)
				requireDoubt("after the backlog expired")
				r.Do("CONFIG", "RESETSTAT")
				requireDoubt("after RESETSTAT")
				r.Backup(filepath.Join(t.TempDir(), "dump.rdb"))
				requireDoubt("after a backup")
			})
		})
	}
}

func TestRunningBackupIsNoReplica(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		r := b.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
		r.StartEndlessBackup()
		for _, durable := range []bool{true, false} {
			safety, err := open(t, r.URL(), Options{Durable: durable}).Safety(t.Context())
			check(t, err)
			if len(safety.Warnings) > 0 || !strings.HasPrefix(safety.Summary, "A single Redis") {
				t.Errorf("got %+v", safety)
			}
		}
	})
}
