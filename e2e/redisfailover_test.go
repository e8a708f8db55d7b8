package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

const twoPrimariesWarning = "Set --redis-wait 1"

func TestRedisPlannedFailoverMakesNoJump(t *testing.T) {
	t.Parallel()
	set := testenv.StartReplicated(t, 1)
	endpoint := startRedisEndpoint(t, set.Primary)
	r := startStoreRig(t, endpoint.flag(), longLease)
	requirePhrases(t, r.nodes[0].log(), twoPrimariesWarning)
	requirePhrases(t, seqd(t, "status", "--addr", r.nodes[0].Addr()).succeeds(), twoPrimariesWarning)

	set.Primary.Do("FAILOVER")
	awaitPromotion(t, set.Replicas[0])
	endpoint.leadTo(set.Replicas[0])
	r.requireNoJump()
}

// Each node reaches another primary, and has callers of its own.
func TestRedisWaitSilencesTheSecondPrimary(t *testing.T) {
	t.Parallel()
	set := testenv.StartReplicated(t, 2)
	left, right := startRedisEndpoint(t, set.Primary), startRedisEndpoint(t, set.Primary)
	seqd(t, "init", left.flag(), fewUsers).succeeds()
	r := rigOfNodes(t, startNode(t, left.flag(), "--redis-wait=1"), startNode(t, right.flag(), "--redis-wait=1"))
	stranded := r.nodes[0]
	if warnings := stranded.status().GetStore().GetWarnings(); len(warnings) > 0 {
		t.Errorf("a safe setup got warnings: %q", warnings)
	}

	promoted := set.Replicas[0]
	promoted.Do("REPLICAOF", "NO", "ONE")
	set.Replicas[1].Do("REPLICAOF", "127.0.0.1", promoted.Port)
	right.leadTo(promoted)
	split := time.Now()
	direct := newRawCaller(r.history, r.nodes[1])
	testenv.Eventually(t, "the majority's node to recover", func() bool {
		ids, err := direct.nextBatch(patient(t), loadKeys)
		return err == nil && slices.Min(ids) > split.UnixMicro()
	})
	if !r.issuesNothing(stranded) {
		t.Error("the node on the old primary still issues IDs")
	}
	r.awaitOutage(stranded, "--redis-wait")

	left.leadTo(promoted)
	r.requireRecovery(split)
}

func TestRedisSentinelFailoverWithTLSAndLeastPrivilege(t *testing.T) {
	t.Parallel()
	set := testenv.StartSentinel(t, 2, lockedRedisArgs(t)...)
	data := append([]*testenv.Redis{set.Primary}, set.Replicas...)
	// A busy machine must cause no failover before the test does.
	setSentinels := func(option string, millis int) {
		for _, s := range set.Sentinels {
			s.Do("SENTINEL", "SET", testenv.MasterName, option, millis)
		}
	}
	setSentinels("down-after-milliseconds", 60_000)
	grantDocumented(t, data, dataSecret, dataRules, "+wait")
	grantDocumented(t, set.Sentinels, sentinelSecret, "+sentinel|master +sentinel|get-master-addr-by-name")
	flag := storeFlagAsUser(set.URL()) + "&sentinel_username=seqd&sentinel_password=" + sentinelSecret
	r := startStoreRig(t, flag, longLease, "--redis-wait=1", "--log-level=debug")
	r.requireNoJump()
	requireNothingDenied(t, set.Primary)

	set.Primary.Kill()
	setSentinels("down-after-milliseconds", 2000)
	r.requireNoSecrets()
	awaitPromotion(t, set.Replicas...)
	r.leap()
	r.requireService()
	r.requireNoSecrets()
	requireNothingDenied(t, slices.Concat(set.Replicas, set.Sentinels)...)
}

func TestRedisClusterMovesWithTLSAndLeastPrivilege(t *testing.T) {
	t.Parallel()
	// Until the last step, a busy machine must not cause a failover.
	c := testenv.StartCluster(t, 1, append(lockedRedisArgs(t), "--cluster-node-timeout", "5000")...)
	grantDocumented(t, c.Nodes, dataSecret, dataRules, "+cluster|slots +asking", "+config|get")
	r := startStoreRig(t, storeFlagAsUser(c.URL()), longLease, "--log-level=debug")
	requirePhrases(t, r.nodes[0].log(), twoPrimariesWarning)

	from := c.ShardOf(redisKey)
	to := c.Shards[(slices.Index(c.Shards, from)+1)%len(c.Shards)]
	c.MoveSlot(redisKey, from.Primary, to.Primary, r.requireNoJump)
	r.requireNoJump()

	// A replica that has not heard of the move would be elected without the slot.
	for _, member := range c.Nodes {
		testenv.Eventually(t, "news of the move", func() bool {
			err := member.Client().Exists(t.Context(), redisKey).Err()
			return err == nil || strings.HasSuffix(err.Error(), to.Primary.Addr)
		})
	}
	to.Replicas[0].Do("CLUSTER", "FAILOVER")
	awaitPromotion(t, to.Replicas[0])
	r.requireNoJump()
	requireNothingDenied(t, c.Nodes...)

	to.Replicas[0].AwaitReplicas(1)
	to.Replicas[0].Kill()
	r.requireNoSecrets()
	awaitPromotion(t, to.Primary)
	r.leap()
	r.requireService()
	r.requireNoSecrets()
}

func awaitPromotion(t *testing.T, replicas ...*testenv.Redis) {
	t.Helper()
	testenv.Eventually(t, "a replica to be promoted", func() bool {
		return slices.ContainsFunc(replicas, func(r *testenv.Redis) bool { return r.Info("role") == "master" })
	})
}

const (
	dataRules      = "~" + redisKey + " +eval +info +time +hmget +hset +hdel"
	dataSecret     = "hush-data"
	sentinelSecret = "hush-sentinel"
)

// lockedRedisArgs leave seqd no way in but TLS and its own user.
func lockedRedisArgs(t *testing.T) []string {
	t.Helper()
	return append(testenv.NewCerts(t).OnlyTLSArgs(), "--requirepass", "admin", "--masterauth", "admin")
}

func storeFlagAsUser(url string) string {
	return "--store=" + strings.Replace(url, "//", "//seqd:"+dataSecret+"@", 1)
}

// grantDocumented adds the user seqd, with rules that must stand in the docs as they are given here.
func grantDocumented(t *testing.T, servers []*testenv.Redis, secret string, rules ...string) {
	t.Helper()
	page, err := os.ReadFile("../docs/redis.md")
	must(t, err)
	requirePhrases(t, string(page), rules...)
	command := []any{"ACL", "SETUSER", "seqd", "on", ">" + secret}
	for rule := range strings.FieldsSeq(strings.Join(rules, " ")) {
		command = append(command, rule)
	}
	for _, r := range servers {
		r.Do(command...)
	}
}

func requireNothingDenied(t *testing.T, servers ...*testenv.Redis) {
	t.Helper()
	for _, r := range servers {
		if denied := fmt.Sprint(r.Do("ACL", "LOG")); denied != "[]" {
			t.Errorf("Redis at %s denied something: %s", r.Addr, denied)
		}
	}
}

// requireNoSecrets reads all that the nodes show, which names the store with its password masked.
func (r *storeRig) requireNoSecrets() {
	r.t.Helper()
	for _, n := range r.nodes {
		status := func(flags ...string) string {
			return seqd(r.t, append([]string{"status", "--addr", n.Addr(), "--timeout", patience.String()}, flags...)...).succeeds()
		}
		for _, text := range []string{status(), status("--json"), n.log()} {
			requirePhrases(r.t, text, "seqd:xxxxx@")
			if strings.Contains(text, dataSecret) || strings.Contains(text, sentinelSecret) {
				r.t.Errorf("a password shows in:\n%s", text)
			}
		}
	}
}
