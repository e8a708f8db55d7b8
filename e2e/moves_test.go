package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

var plannedMoves = flag.Int("moves", 4, "how many nodes leave or join while Redis is paused at random")

func TestPlannedMovesThroughPausesOfTheStoreMakeNoJump(t *testing.T) {
	t.Parallel()
	const lease = 3 * time.Second
	c := startClusterOf(t, 100, slices.Repeat([][]string{{"--lease=" + lease.String()}}, 3))
	c.requireNoJump()
	load, random := c.load(c.client), rand.New(rand.NewPCG(1, 1))
	// A move takes some tens of milliseconds, once the node has started or heard its signal.
	disturbed := func(within time.Duration, move func()) {
		after, lasts := time.Duration(random.Int64N(int64(within))), time.Duration(random.Int64N(int64(lease/2)))
		var pause sync.WaitGroup
		defer pause.Wait()
		pause.Go(func() {
			time.Sleep(after)
			c.redis.Pause()
			time.Sleep(lasts)
			c.redis.Resume()
		})
		move()
	}
	for i := 0; i < *plannedMoves; i += 2 {
		m := c.nodes[random.IntN(len(c.nodes))]
		disturbed(30*time.Millisecond, m.stop)
		c.settle(c.without(m)...)
		disturbed(300*time.Millisecond, m.start)
		c.settle(c.nodes...)
		c.requireNoJump()
	}
	load.stopWithoutFailures()
	c.history.requireNoGaps(t)
}

func TestAMoveCostsTheStoreWhatMovedAndNotEveryGroup(t *testing.T) {
	const groups, limit = 10_000, 20 << 20
	redis := startRedis(t, fmt.Sprint("--users=", groups*100_000))
	var nodes []*node
	sent := func() int64 {
		n, err := strconv.ParseInt(redis.Info("total_net_output_bytes"), 10, 64)
		must(t, err)
		return n
	}
	settle := func() {
		c := &cluster{t: t, busy: make([]string, groups)}
		for _, n := range nodes {
			c.nodes = append(c.nodes, &member{node: n})
		}
		c.settle(c.nodes...)
	}
	for range 4 {
		nodes = append(nodes, startNode(t, redis.flag(), longLease))
	}
	settle()

	before, began := sent(), time.Now()
	nodes = append(nodes, startNode(t, redis.flag(), longLease))
	settle()
	read := sent() - before
	if t.Logf("the join took %v, and read %.1f MiB", time.Since(began), float64(read)/(1<<20)); read > limit {
		t.Errorf("the limit is %d MiB", limit>>20)
	}
	began = time.Now()
	nodes[0].stop() // it exits with 1 if the default --drain-timeout is not enough
	t.Logf("the drain took %v", time.Since(began))
}

func TestNodesThatStopAndStartOneByOneMakeNoJump(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--lease=2s")
	c.requireNoJump()
	for _, m := range c.nodes {
		m.stop()
	}
	first, last := c.nodes[0], c.nodes[1]
	var starting sync.WaitGroup
	starting.Go(func() { _ = first.Start(t.Context()) })
	testenv.Eventually(t, "the first node says what it waits for", func() bool {
		status, _ := first.Status(t.Context())
		return status.GetProblem() == fmt.Sprint(clusterGroups, " groups wait for the node that saved their counters; see --counters-wait")
	})
	time.Sleep(3 * time.Second) // longer than a lease
	last.start()
	starting.Wait()
	c.settle(c.nodes...)
	c.requireNoJump()
}
