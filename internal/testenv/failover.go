package testenv

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

func (s *Replicated) members() []*Redis { return append([]*Redis{s.Primary}, s.Replicas...) }

// awaitLeader returns the member that all the others replicate, whatever roles they started with.
func (s *Replicated) awaitLeader() (leader *Redis) {
	s.Primary.t.Helper()
	Eventually(s.Primary.t, "one primary, which the rest follow", func() bool {
		at := slices.IndexFunc(s.members(), func(r *Redis) bool { return r.Info("role") == "master" })
		if at < 0 {
			return false
		}
		leader = s.members()[at]
		return !slices.ContainsFunc(s.members(), func(r *Redis) bool {
			return r != leader && (r.Info("master_port") != strconv.Itoa(leader.Port) || r.Info("master_link_status") != "up")
		})
	})
	return leader
}

// awaitSuccessor returns the primary that every sentinel names in place of old.
func (s *Sentinel) awaitSuccessor(old *Redis) (next *Redis) {
	old.t.Helper()
	Eventually(old.t, "the sentinels to name another primary", func() bool {
		return slices.ContainsFunc(s.members(), func(r *Redis) bool {
			next = r
			return r != old && s.allName(r)
		})
	})
	return next
}

func (s *Sentinel) allName(primary *Redis) bool {
	return !slices.ContainsFunc(s.Sentinels, func(r *Redis) bool {
		return !strings.Contains(r.Info("master0"), "address="+primary.Addr+",")
	})
}

// FailOver runs SENTINEL FAILOVER. It returns while the old primary may still take writes.
func (s *Sentinel) FailOver() {
	s.Primary.t.Helper()
	old := s.awaitLeader()
	// A sentinel refuses until it has seen the last failover end, and a replica that is fit.
	Eventually(old.t, "a sentinel to begin a failover", func() bool {
		return s.Sentinels[0].client.Do(context.Background(), "SENTINEL", "FAILOVER", MasterName).Err() == nil
	})
	s.awaitSuccessor(old)
}

// KillPrimary waits for the failover that follows, and brings the victim back as a replica.
func (s *Sentinel) KillPrimary() {
	s.Primary.t.Helper()
	old := s.awaitLeader()
	old.Kill()
	next := s.awaitSuccessor(old)
	old.Start()
	old.Do("REPLICAOF", "127.0.0.1", next.Port)
}

// KillPrimary kills the node that serves key, waits for the failover, and starts the victim again.
func (c *Cluster) KillPrimary(key string) {
	c.t.Helper()
	shard := c.ShardOf(key)
	old := shard.awaitLeader()
	// A primary votes only for a node that it knows to be a replica.
	for _, r := range c.Nodes {
		Eventually(c.t, "news of the last failover", func() bool {
			return strings.Contains(r.client.ClusterNodes(context.Background()).Val(), "slave "+old.clusterID())
		})
	}
	old.Kill()
	Eventually(c.t, "a replica to be promoted", func() bool {
		return slices.ContainsFunc(shard.members(), func(r *Redis) bool { return r != old && r.Info("role") == "master" })
	})
	old.Start()
}
