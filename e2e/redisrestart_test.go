package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

var syncEveryWrite = []string{"--appendonly", "yes", "--appendfsync", "always"}

func TestRedisRestartUnderLiveNodesMakesNoJump(t *testing.T) {
	t.Parallel()
	// With these, Redis takes a millisecond to load each key, and answers LOADING meanwhile.
	redis := startEmptyRedis(t, "--key-load-delay", "1000", "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no")
	r := startStoreRig(t, redis.flag(), longLease)
	redis.Shutdown(true)
	redis.Start()
	r.requireNoJump()

	redis.Do("EVAL", "for i = 1, 3000 do redis.call('SET', i, ARGV[1]) end return 1", 0, strings.Repeat("x", 200))
	redis.Shutdown(true)
	for _, n := range r.nodes {
		r.awaitOutage(n, "unreachable")
	}
	redis.Start()
	if redis.Info("errorstat_LOADING") == "" {
		t.Error("no node met Redis while it was loading")
	}
	r.requireNoJump()
}

func TestRedisRestartWithNobodyToVouchJumps(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t, syncEveryWrite...)
	r := startStoreRig(t, redis.flag(), longLease)
	r.stopNodes()
	redis.Shutdown(true)
	redis.Start()
	restarted := time.Now()
	r.startNodes()
	r.requireRecovery(restarted)
}

func TestRedisDeclaredDurableRestartsWithNoJump(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t, syncEveryWrite...)
	r := startStoreRig(t, redis.flag(), longLease, "--redis-durable")
	redis.Kill()
	redis.Start()
	r.requireNoJump()

	r.stopNodes()
	redis.Kill()
	redis.Start()
	r.startNodes()
	r.requireNoJump()
}

func TestRedisFalselyDeclaredDurableIsRefused(t *testing.T) {
	t.Parallel()
	set := testenv.StartReplicated(t, 1, syncEveryWrite...)
	for reason, r := range map[string]*testenv.Redis{
		"appendonly yes":     testenv.StartRedis(t, "--appendfsync", "always"),
		"appendfsync always": testenv.StartRedis(t, "--appendonly", "yes"),
		"no replica":         set.Primary,
	} {
		flag := "--store=" + r.URL()
		seqd(t, "init", flag, fewUsers, "--redis-durable").fails(1, "--redis-durable", reason)
		seqd(t, "init", flag, fewUsers).succeeds()
		seqd(t, "serve", flag, anyPort, "--redis-durable").fails(1, "--redis-durable", reason)
	}
}

func TestRedisRefusalsStopServiceAndMakeNoJump(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	r := startStoreRig(t, redis.flag(), longLease)
	redis.Do("SCRIPT", "FLUSH")
	r.requireNoJump()

	redis.Do("CONFIG", "SET", "maxmemory", 1)
	for _, n := range r.nodes {
		r.awaitOutage(n, "OOM")
	}
	redis.Do("CONFIG", "SET", "maxmemory", 0)
	r.requireNoJump()

	// Its primary is down, so it keeps its data.
	primary := testenv.StartRedis(t)
	primary.Kill()
	redis.Do("REPLICAOF", "127.0.0.1", primary.Port)
	for _, n := range r.nodes {
		r.awaitOutage(n, "READONLY")
	}
	redis.Do("REPLICAOF", "NO", "ONE")
	r.requireNoJump()
}

func TestRedisBackupWithTheNodesStoppedMakesNoJump(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	r := startStoreRig(t, redis.flag(), longLease)
	r.stopNodes()
	before := redis.Info("master_replid")
	redis.Backup(filepath.Join(t.TempDir(), "dump.rdb"))
	if redis.Info("master_replid") == before {
		t.Fatal("the backup left the history as it was")
	}
	r.startNodes()
	r.requireNoJump()
}

func TestRedisRolledBackByAResyncWithTheNodesStoppedJumps(t *testing.T) {
	t.Parallel()
	set := testenv.StartReplicated(t, 1)
	redis, stale := set.Primary, set.Replicas[0]
	r := startStoreRig(t, "--store="+redis.URL())
	redis.AwaitReplicas(1)
	stale.Do("REPLICAOF", "NO", "ONE")
	r.leap()
	r.stopNodes()
	redis.Do("REPLICAOF", "127.0.0.1", stale.Port)
	testenv.Eventually(t, "a resync", func() bool { return redis.Info("master_link_status") == "up" })
	redis.Do("REPLICAOF", "NO", "ONE")
	redis.Do("CONFIG", "RESETSTAT")
	lost := time.Now()
	r.startNodes()
	r.requireRecovery(lost)
}

func TestRedisDeclaredDurableStartsDuringABackup(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t, syncEveryWrite...)
	seqd(t, "init", redis.flag(), fewUsers).succeeds()
	redis.StartEndlessBackup()
	n := startNode(t, redis.flag(), "--redis-durable")
	if id := newCaller(t, newHistory(t), n.Addr()).take("k", 1); id != 1 {
		t.Errorf("the first ID is %d", id)
	}
}
