package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

func (s scenario) skipsADeadAddress(t *testing.T) {
	dead := testenv.FreeAddr(t)
	c := s.open(dead + "," + s.cluster.advertised())
	w := c.watch()
	w.answers("", "add", "dead:a", 0)
	w.await("dead:a", c.take("dead:a", 1))
	s.open(dead, "timeout=200").refuses("unavailable", "next", "dead:a")
}

// startingAt lists every node, with this one first, so that it is the one in use.
func (s scenario) startingAt(first *member) string {
	addrs := []string{first.advertised()}
	for _, m := range s.cluster.without(first) {
		addrs = append(addrs, m.advertised())
	}
	return strings.Join(addrs, ",")
}

// A node that only its store can reach keeps its groups, so their keys wait for as long as the test likes.
func (s scenario) servesBesideAnUnreachableOwner(t *testing.T) {
	victim, stuck, ctx := s.cluster.owner(0), s.cluster.busy[0], patient(t)
	var free string
	for group, key := range s.cluster.busy {
		if s.cluster.owner(group) != victim {
			free = key
		}
	}
	if free == "" {
		t.Log("one node has every group, so there is no key to serve beside its own")
		return
	}
	c := s.open(s.startingAt(victim))
	c.take(stuck, 1)
	victim.front.blackHole()
	var stuckCalls, freeCalls sync.WaitGroup
	for i := range 32 {
		key, calls := free, &freeCalls
		if i%2 == 0 {
			key, calls = stuck, &stuckCalls
		}
		calls.Go(func() {
			_, nextErr := c.next(ctx, key, 1)
			_, syncErr := c.max(ctx, key)
			if nextErr != nil || syncErr != nil {
				t.Errorf("%s: next: %v; sync: %v", key, nextErr, syncErr)
			}
		})
	}
	defer stuckCalls.Wait()
	defer victim.front.heal()
	defer freeCalls.Wait()

	hasty := s.open(s.cluster.without(victim)[0].advertised(), "timeout=1000")
	testenv.Eventually(t, "a batch has an ID for one key, and a failure for the other", func() bool {
		got, err := hasty.ask(ctx, nil, "batch", stuck, free)
		return err == nil && len(got) == 2 && got[0] == "!unavailable" && numbers(got)[1] > 0
	})
}

func (s scenario) outlivesAKill(t *testing.T) {
	victim, quiet := s.cluster.owner(0), s.cluster.quiet[0]
	before := s.take(quiet, 1)
	s.underLoad(victim, victim.Kill)
	got, err := s.ask(patient(t), nil, "sync", quiet, before, 0)
	if err != nil || len(got) != 4 || got[0] != "UNKNOWN" || got[3] != "false" {
		t.Errorf("after a jump, sync gave %q and %v", got, err)
	}
	must(t, victim.Start(s.cluster.t.Context()))
	s.cluster.settle(s.cluster.nodes...)
}

func (s scenario) outlivesAPause(t *testing.T) {
	victim := s.cluster.owner(0)
	s.underLoad(victim, func() { must(t, victim.Pause()) })
}

// underLoad strikes the node that a client is using, amid its calls. None may fail, a write whose hold was on
// that node must be renumbered, and a watcher must hear the last ID of every key.
func (s scenario) underLoad(victim *member, strike func()) {
	t, keys := s.t, s.cluster.busy
	c := s.open(s.startingAt(victim), "hold=2000")
	w := c.watch()
	for _, key := range keys {
		w.answers("", "add", key, 0)
	}
	l := startLoadOn(t, s.history, keys, clusterPause, c, c, s.cluster.client)
	for _, key := range keys {
		l.callers.Go(func() {
			for l.running.Err() == nil {
				var last []string
				got, err := c.write(patient(t), func(pairs []string) bool { last = pairs; return true }, "write", key)
				if err != nil || !slices.Equal(last, []string{key, got}) {
					t.Errorf("a write gave %q and %v, and last stored %v", got, err, last)
					return
				}
				time.Sleep(4 * clusterPause)
			}
		})
	}
	w.await(keys[0], 1)

	var first []string
	got, err := c.write(patient(t), func(pairs []string) bool {
		if first == nil {
			first = pairs
			strike()
		}
		return true
	}, "write", keys[0])
	if err != nil || got == first[1] {
		t.Errorf("a write that lost its hold on %v gave %q and %v", first, got, err)
	}
	l.awaitProgress()
	l.stopWithoutFailures()
	for _, key := range keys {
		highest, _ := s.truth(key)
		w.await(key, highest)
	}
}
