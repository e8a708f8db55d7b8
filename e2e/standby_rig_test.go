package e2e

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var fullStandby = flag.Bool("standby", false, "run the standby tests at full size, and hold them to their time bounds")

const withStandby = "--standby"

// standbyRig is three nodes with standbys, and keys that show what a fault has done.
type standbyRig struct {
	*cluster
	slots []uint32
	crowd *crowd
	// rounds counts the faults so far.
	rounds int
}

func startStandbyRig(t *testing.T) *standbyRig {
	t.Helper()
	keys, lease := 1000, longLease
	if *fullStandby {
		keys, lease = 1_000_000, "--lease=3s"
	}
	r := &standbyRig{cluster: startCluster(t, 3, withStandby, lease), crowd: &crowd{t: t, last: make([]int64, keys)}}
	r.slots = r.nodes[0].routes("").GetSlotGroups()
	r.crowd.takeAll(r.client)
	r.takeQuiet()
	r.awaitStandbys(r.nodes...)
	return r
}

// awaitStandbys waits until every group is where it belongs among these nodes, and has its standby.
func (c *cluster) awaitStandbys(serving ...*member) {
	c.t.Helper()
	c.settle(serving...)
	for _, m := range serving {
		testenv.Eventually(c.t, "every group has a standby", func() bool {
			time.Sleep(clusterPause)
			status := m.status()
			return status.GetStandby() && status.GetUnprotectedGroups() == 0
		})
	}
}

// suffer strikes the owner of a group, and shows that nothing of any group is lost. It returns the longest wait
// for an ID, by the Go client or through another node.
func (r *standbyRig) suffer(strike func(*member)) (victim *member, waited time.Duration) {
	r.t.Helper()
	r.rounds++
	victim = r.owner(r.rounds % clusterGroups)
	other := r.without(victim)[0]
	writer := holder{r.t, other.raw.rpc}
	held, forwarded := r.freshKeys("held"), r.freshKeys("forwarded")
	for _, key := range held {
		writer.leaveHolds(key)
	}

	strike(victim)
	struck := time.Now()
	var first sync.WaitGroup
	first.Go(func() {
		// The tags keep a call that was in flight from burning IDs.
		reply, err := other.raw.rpc.NextBatch(patient(r.t), &seqdv1.NextBatchRequest{Keys: forwarded, HoldMs: 10_000, IdempotencyKey: "first"})
		if err != nil || !slices.Equal(reply.GetIds(), slices.Repeat([]int64{1}, clusterGroups)) {
			r.t.Errorf("unused keys began at %v: %v", reply, err)
		}
	})
	for _, key := range r.quiet {
		_, highest := r.history.issued(key)
		if got := r.client.sync(key, 0); got.Max != highest || !got.Exact {
			r.t.Errorf("%s stands at %+v, and not at %d", key, got, highest)
		}
	}
	first.Wait()
	waited = time.Since(struck)

	r.requireNoJump()
	for _, key := range held {
		writer.requireHolds(r.client, key)
	}
	return victim, waited
}

func (r *standbyRig) freshKeys(prefix string) []string {
	return keyForEachGroup(fmt.Sprint(prefix, r.rounds), clusterGroups, r.slots)
}

// startTagged has a writer for each group, which repeats each call under one idempotency key until it is
// answered. Its IDs must have no gap. stop returns how many there were.
func (r *standbyRig) startTagged() (stop func() int64) {
	running, finish := context.WithCancel(r.t.Context())
	var writers sync.WaitGroup
	taken := make([]int64, clusterGroups)
	for group, key := range r.freshKeys("tagged") {
		writers.Go(func() {
			for attempt := 0; running.Err() == nil; attempt++ {
				time.Sleep(clusterPause)
				want := taken[group] + 1
				reply, err := r.nodes[attempt%len(r.nodes)].raw.rpc.Next(running, &seqdv1.NextRequest{Key: key, HoldMs: 60_000, IdempotencyKey: fmt.Sprint(want)})
				if err != nil {
					continue
				}
				if taken[group] = reply.GetId(); taken[group] != want {
					r.t.Errorf("%s got %d and not %d, although it has an idempotency key", key, taken[group], want)
				}
			}
		})
	}
	stop = func() (total int64) {
		finish()
		writers.Wait()
		for _, n := range taken {
			total += n
		}
		return total
	}
	r.t.Cleanup(func() { stop() })
	return stop
}

// requireOnlyBurns ends a load. Each of its callers may have had one call in flight at each fault.
func (r *standbyRig) requireOnlyBurns(l *load) {
	r.t.Helper()
	l.stop()
	const mostPerCall = 6
	var burned int64
	for _, key := range r.busy {
		count, highest := r.history.issued(key)
		burned += highest - count
	}
	if most := int64(r.rounds * len(r.doors()) * callersPerDoor * mostPerCall); burned > most {
		r.t.Errorf("%d IDs were skipped, and the calls in flight explain only %d", burned, most)
	}
	if r.crowd.takeAll(r.client); r.crowd.jumps > 0 {
		r.t.Errorf("%d of %d keys jumped", r.crowd.jumps, len(r.crowd.last))
	}
	r.t.Logf("measured: %d faults burned %d IDs, and made %d keys jump", r.rounds, burned, r.crowd.jumps)
}

// requireWaits only logs at the small size, which has to pass on a busy machine.
func requireWaits(t *testing.T, waits []time.Duration, bound time.Duration) {
	t.Helper()
	slices.Sort(waits)
	t.Logf("timed: keys waited %v in the median and %v at most, of %v allowed", waits[len(waits)/2].Round(time.Millisecond), slices.Max(waits).Round(time.Millisecond), bound)
	if *fullStandby && slices.Max(waits) > bound {
		t.Error("keys waited too long")
	}
}

func standbyRounds(full int) int {
	if *fullStandby {
		return full
	}
	return 1
}
