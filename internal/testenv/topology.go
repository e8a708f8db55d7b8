package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// MasterName is the name under which test sentinels monitor their primary.
const MasterName = "seqd"

// Replicated is a primary and its replicas, in the roles they started with.
type Replicated struct {
	Primary  *Redis
	Replicas []*Redis
}

// StartReplicated starts the default build, and returns once every replica acknowledges writes.
func StartReplicated(t testing.TB, replicas int, extraArgs ...string) *Replicated {
	t.Helper()
	return DefaultBuild(t).StartReplicated(t, replicas, extraArgs...)
}

// StartReplicated is like the function of that name, for this build.
func (b Build) StartReplicated(t testing.TB, replicas int, extraArgs ...string) *Replicated {
	t.Helper()
	set := &Replicated{Primary: b.StartRedis(t, extraArgs...)}
	for range replicas {
		follow := []string{"--replicaof", "127.0.0.1", strconv.Itoa(set.Primary.Port)}
		set.Replicas = append(set.Replicas, b.StartRedis(t, append(follow, extraArgs...)...))
	}
	set.Primary.AwaitReplicas(replicas)
	return set
}

// AwaitReplicas returns once n replicas have all that this primary has been sent.
func (r *Redis) AwaitReplicas(n int) {
	r.t.Helper()
	Eventually(r.t, "replicas to catch up", func() bool {
		// FUNCTION FLUSH gives WAIT a write to cover, and needs no key or slot.
		ctx := context.Background()
		pipe := r.client.Pipeline()
		pipe.Do(ctx, "FUNCTION", "FLUSH")
		acknowledged := pipe.Do(ctx, "WAIT", n, 100)
		_, err := pipe.Exec(ctx)
		count, _ := acknowledged.Int()
		return err == nil && count >= n
	})
}

// Sentinel is a replicated set under three sentinels, which fail over after a second's silence.
type Sentinel struct {
	Replicated
	Sentinels []*Redis
}

// StartSentinel starts the default build, and returns once a failover could succeed.
// extraArgs go to the data nodes.
func StartSentinel(t testing.TB, replicas int, extraArgs ...string) *Sentinel {
	t.Helper()
	return DefaultBuild(t).StartSentinel(t, replicas, extraArgs...)
}

// StartSentinel is like the function of that name, for this build.
func (b Build) StartSentinel(t testing.TB, replicas int, extraArgs ...string) *Sentinel {
	t.Helper()
	set := &Sentinel{Replicated: *b.StartReplicated(t, replicas, extraArgs...)}
	for range 3 {
		r := b.prepare(t)
		config := fmt.Sprintf("bind 127.0.0.1\nport %[1]d\ndir %[2]q\n"+
			"sentinel monitor %[3]s 127.0.0.1 %[4]d 2\n"+
			"sentinel down-after-milliseconds %[3]s 3000\nsentinel failover-timeout %[3]s 3000\n",
			r.Port, r.Dir, MasterName, set.Primary.Port)
		if password := set.Primary.client.Options().Password; password != "" {
			config += fmt.Sprintf("sentinel auth-pass %s %q\n", MasterName, password)
		}
		path := filepath.Join(r.Dir, "sentinel.conf")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		r.args = []string{path, "--sentinel"}
		if certs := set.Primary.certs; certs != nil {
			r.args = append(r.args, certs.OnlyTLSArgs()...)
		}
		r.connect("", set.Primary.certs)
		r.Start()
		set.Sentinels = append(set.Sentinels, r)
	}
	for _, r := range set.Sentinels {
		Eventually(t, "the sentinels to meet", func() bool {
			return strings.HasSuffix(r.Info("master0"), fmt.Sprintf("slaves=%d,sentinels=3", replicas))
		})
	}
	return set
}

// URL has no credentials.
func (s *Sentinel) URL() string {
	return s.Primary.url("+sentinel", addrs(s.Sentinels), "master_name="+MasterName)
}

// Cluster is a Redis Cluster that fails over after a second's silence.
type Cluster struct {
	// Shards holds three primaries with their replicas, in the roles they started with.
	Shards []*Replicated
	Nodes  []*Redis

	t testing.TB
}

// StartCluster starts the default build with that many replicas of each shard, and returns once
// every node serves.
func StartCluster(t testing.TB, replicas int, extraArgs ...string) *Cluster {
	t.Helper()
	return DefaultBuild(t).StartCluster(t, replicas, extraArgs...)
}

// StartCluster is like the function of that name, for this build.
func (b Build) StartCluster(t testing.TB, replicas int, extraArgs ...string) *Cluster {
	t.Helper()
	const shards, slots = 3, 16384
	c := &Cluster{t: t}
	start := func() *Redis {
		bus := strconv.Itoa(FreePort(t))
		r := b.StartRedis(t, append([]string{
			"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "1000",
			"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no",
		}, extraArgs...)...)
		r.Do("CLUSTER", "SET-CONFIG-EPOCH", len(c.Nodes)+1)
		for _, other := range c.Nodes {
			other.Do("CLUSTER", "MEET", "127.0.0.1", r.Port, bus)
		}
		c.Nodes = append(c.Nodes, r)
		return r
	}
	for i := range shards {
		shard := &Replicated{Primary: start()}
		shard.Primary.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/shards, (i+1)*slots/shards-1)
		for range replicas {
			shard.Replicas = append(shard.Replicas, start())
		}
		c.Shards = append(c.Shards, shard)
	}
	ctx := context.Background()
	for _, shard := range c.Shards {
		for _, r := range shard.Replicas {
			Eventually(t, "a replica to meet its primary", func() bool {
				return r.client.ClusterReplicate(ctx, shard.Primary.clusterID()).Err() == nil
			})
		}
	}
	for _, shard := range c.Shards {
		shard.Primary.AwaitReplicas(replicas)
	}
	for _, r := range c.Nodes {
		Eventually(t, "the cluster to form", func() bool {
			return strings.Contains(r.client.ClusterInfo(ctx).Val(), "cluster_state:ok") &&
				strings.Count(r.client.ClusterNodes(ctx).Val(), "slave") == shards*replicas
		})
	}
	return c
}

// URL has no credentials.
func (c *Cluster) URL() string { return c.Nodes[0].url("+cluster", addrs(c.Nodes)) }

// ShardOf returns the shard that serves key now.
func (c *Cluster) ShardOf(key string) *Replicated {
	c.t.Helper()
	var found *Replicated
	Eventually(c.t, "a shard to serve "+key, func() bool {
		for _, shard := range c.Shards {
			if slices.ContainsFunc(append([]*Redis{shard.Primary}, shard.Replicas...), func(r *Redis) bool {
				return r.client.Exists(context.Background(), key).Err() == nil
			}) {
				found = shard
			}
		}
		return found != nil
	})
	return found
}

// MoveSlot migrates the slot of key, and all keys in it, between two primaries. It calls between
// twice, if not nil: before the keys move, and after they have moved but before the slot has.
func (c *Cluster) MoveSlot(key string, from, to *Redis, between func()) {
	c.t.Helper()
	if between == nil {
		between = func() {}
	}
	slot := from.Do("CLUSTER", "KEYSLOT", key)
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.clusterID())
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", to.clusterID())
	between()
	keys, _ := from.Do("CLUSTER", "GETKEYSINSLOT", slot, 100_000).([]any)
	migrate := []any{"MIGRATE", "127.0.0.1", to.Port, "", 0, patience.Milliseconds()}
	if password := to.client.Options().Password; password != "" {
		migrate = append(migrate, "AUTH", password)
	}
	from.Do(append(append(migrate, "KEYS"), keys...)...)
	between()
	to.Do("CLUSTER", "SETSLOT", slot, "NODE", to.clusterID())
	from.Do("CLUSTER", "SETSLOT", slot, "NODE", to.clusterID())
}

func (r *Redis) clusterID() string { return fmt.Sprint(r.Do("CLUSTER", "MYID")) }

func addrs(servers []*Redis) string {
	list := make([]string, len(servers))
	for i, r := range servers {
		list[i] = r.Addr
	}
	return strings.Join(list, ",")
}
