//go:build unix

package redis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/testenv"
)

// resumes waits until the store has acknowledged a write that one of these servers took as primary.
func resumes(t *testing.T, s *Store, value string, on ...*testenv.Redis) {
	t.Helper()
	testenv.Eventually(t, "the write of "+value, func() bool {
		ctx := within(t, time.Second)
		now, err := s.Read(ctx, []string{"kept"})
		if err != nil {
			return false
		}
		if now.Values[0] != "yes" {
			t.Fatalf("before %s, the store lost a record: %+v", value, now)
		}
		there := slices.ContainsFunc(on, func(r *testenv.Redis) bool { return strings.HasPrefix(now.History, r.Info("run_id")+"-") })
		return there && s.Swap(ctx, now.History, setX(value)) == nil
	})
}

func keep(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Swap(t.Context(), readX(t, s).History, []store.Change{{Name: "kept", New: "yes"}}))
}

// needsReplica shows that no kind of swap is acknowledged while the only replica is frozen.
func needsReplica(t *testing.T, rawURL string, replica *testenv.Redis) {
	t.Helper()
	history := readX(t, open(t, rawURL, Options{})).History
	replica.Pause()
	defer replica.Resume()
	// Each has a new connection, on which a WAIT with no write before it would succeed.
	for _, changes := range [][]store.Change{{{Name: "absent"}}, setX("unreplicated")} {
		err := open(t, rawURL, Options{Wait: 1}).Swap(within(t, 250*time.Millisecond), history, changes)
		if !errors.Is(err, context.DeadlineExceeded) {
			fails(t, err, "reached 0 replicas")
		}
	}
}

func TestWait(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		set := b.StartReplicated(t, 1)
		user := addUser(contractCommands+" +wait +multi +exec", set.Primary)
		contract(t, as(user, set.Primary.URL()), 1)
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			rawURL := as(user, urlOf(set.Primary))
			s := open(t, rawURL, Options{Wait: 1})
			check(t, s.Swap(t.Context(), readX(t, s).History, setX(t.Name())))
			if got := set.Replicas[0].Do("HGET", testKey, "x"); got != t.Name() {
				t.Errorf("the replica holds %q", got)
			}
			needsReplica(t, rawURL, set.Replicas[0])
			fails(t, readErr(t, open(t, urlOf(set.Replicas[0]), Options{})), "replica")
		})
	})
}

// patientSentinel starts sentinels that a busy machine does not tempt into a failover.
func patientSentinel(t *testing.T, b testenv.Build) *testenv.Sentinel {
	set := b.StartSentinel(t, 1)
	for _, r := range set.Sentinels {
		r.Do("SENTINEL", "SET", testenv.MasterName, "down-after-milliseconds", 60_000)
	}
	return set
}

func TestSentinel(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		set := patientSentinel(t, b)
		for _, r := range set.Sentinels {
			r.Do("ACL", "SETUSER", "watcher", "on", ">watch-secret", "+sentinel|master", "+sentinel|get-master-addr-by-name")
		}
		user := addUser(contractCommands+" +wait", set.Primary, set.Replicas[0])
		rawURL := as(user, set.URL()) + "&sentinel_username=watcher&sentinel_password=watch-secret"
		contract(t, rawURL, 1)
		fails(t, readErr(t, open(t, rawURL+"-wrong", Options{})), "sentinel_password")
		fails(t, readErr(t, open(t, set.URL()+"-wrong", Options{})), "check master_name")
		_, err := open(t, rawURL, Options{Durable: true}).Safety(t.Context())
		fails(t, err, "remove the flag")

		s := open(t, rawURL, Options{})
		keep(t, s)
		set.Primary.AwaitReplicas(1)
		// The old primary is never told of this failover, and goes on taking writes.
		set.Primary.Do("ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-failover")
		set.Sentinels[0].Pause()
		testenv.Eventually(t, "a failover to start", func() bool {
			return set.Sentinels[1].Client().Do(t.Context(), "SENTINEL", "FAILOVER", testenv.MasterName).Err() == nil
		})
		resumes(t, s, "two primaries", set.Replicas[0])
		if role := set.Primary.Info("role"); role != "master" {
			t.Errorf("the old primary became a %s, so the store may only have followed an error", role)
		}
	})
}

func TestSentinelReplacesADeadPrimary(t *testing.T) {
	t.Parallel()
	set := testenv.StartSentinel(t, 1)
	s := open(t, set.URL(), Options{})
	keep(t, s)
	set.Primary.AwaitReplicas(1)
	set.Primary.Kill()
	resumes(t, s, "failover", set.Replicas[0])
}

func TestCluster(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		// Until the last step, a busy machine must not cause a failover.
		c := b.StartCluster(t, 1, "--cluster-node-timeout", "5000")
		user := addUser(contractCommands+" +wait +cluster|slots +asking +multi +exec", c.Nodes...)
		contract(t, as(user, c.URL()), 1)

		from := c.ShardOf(testKey)
		to := c.Shards[(slices.Index(c.Shards, from)+1)%len(c.Shards)]
		fails(t, readErr(t, open(t, to.Primary.URL(), Options{})), "use redis+cluster://")
		needsReplica(t, c.URL(), from.Replicas[0])

		// The one node in this URL is the one that dies at the end.
		s := open(t, "redis+cluster://"+user+to.Replicas[0].Addr, Options{})
		keep(t, s)
		holders := []*testenv.Redis{from.Primary, to.Primary}
		c.MoveSlot(testKey, from.Primary, to.Primary, func() {
			resumes(t, s, "migrating", holders[0])
			holders = holders[1:]
			now, err := s.readOutside(t.Context(), []string{"x"})
			check(t, err)
			check(t, s.swapOutside(t.Context(), now.History, setX("outside")))
			readX(t, open(t, c.URL(), Options{}))
		})
		resumes(t, s, "migrated", to.Primary)

		// A replica that has not heard of the move would be elected without the slot.
		for _, r := range c.Nodes {
			testenv.Eventually(t, "news of the move", func() bool {
				err := r.Client().Exists(t.Context(), testKey).Err()
				return err == nil || strings.HasSuffix(err.Error(), to.Primary.Addr)
			})
		}
		to.Replicas[0].Do("CLUSTER", "FAILOVER")
		resumes(t, s, "planned failover", to.Replicas[0])

		to.Replicas[0].AwaitReplicas(1)
		for _, r := range c.Nodes {
			r.Do("CONFIG", "SET", "cluster-node-timeout", 1000)
		}
		to.Replicas[0].Kill()
		resumes(t, s, "crash", to.Primary)
	})
}
