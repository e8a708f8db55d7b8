package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

func TestStandbyTakesOverFromAKilledOwnerWithNoJump(t *testing.T) {
	t.Parallel()
	r := startStandbyRig(t)
	load, stopTagged := r.load(r.doors()...), r.startTagged()
	var waits []time.Duration
	for range standbyRounds(50) {
		victim, waited := r.suffer(func(m *member) { m.Kill() })
		waits = append(waits, waited)
		victim.start()
		r.awaitStandbys(r.nodes...)
		load.awaitProgress()
	}
	if stopTagged() == 0 {
		t.Error("the writers with idempotency keys got no ID")
	}
	r.requireOnlyBurns(load)
	requireWaits(t, waits, 500*time.Millisecond)
}

func TestStandbyTakesOverFromAPausedOwnerThatThenAnswersNothingStale(t *testing.T) {
	t.Parallel()
	r := startStandbyRig(t)
	load := r.load(r.doors()...)
	var waits []time.Duration
	for range standbyRounds(10) {
		stale, waited := r.suffer(func(m *member) { must(t, m.Signal(syscall.SIGSTOP)) })
		waits = append(waits, waited)

		// These calls begin after the new owners' answers, and wait in the old owner's socket. Its lease still runs.
		var late sync.WaitGroup
		for _, key := range r.quiet {
			ctx := patient(t)
			_, highest := r.history.issued(key)
			late.Go(func() { _, _ = stale.raw.max(ctx, key) }) // the history checks the answers
			late.Go(func() { _, _ = stale.raw.next(ctx, key, 1) })
			late.Go(func() {
				if settled, err := stale.raw.settled(ctx, key); err == nil && settled < highest {
					t.Errorf("%s: settled is %d after %d", key, settled, highest)
				}
			})
		}
		time.Sleep(clusterPause)
		must(t, stale.Signal(syscall.SIGCONT))
		late.Wait()
		r.awaitStandbys(r.nodes...)
		r.takeQuiet()
	}
	r.requireOnlyBurns(load)
	requireWaits(t, waits, time.Second)
}

func TestStandbyTakesOverFromAnOwnerInABlackHole(t *testing.T) {
	t.Parallel()
	r := startStandbyRig(t)
	load := r.load(r.doors()...)
	var waits []time.Duration
	for range standbyRounds(10) {
		// Its own links to others have no proxy to themselves, so it is stopped too, until they are sealed.
		victim, waited := r.suffer(func(m *member) {
			m.link.blackHole()
			m.front.blackHole()
			must(t, m.Signal(syscall.SIGSTOP))
		})
		waits = append(waits, waited)
		must(t, victim.Signal(syscall.SIGCONT))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		for _, key := range r.quiet {
			_, _ = victim.raw.max(ctx, key) // the history checks the answers
		}
		cancel()
		r.awaitStandbys(r.without(victim)...)
		victim.link.heal()
		victim.front.heal()
		r.awaitStandbys(r.nodes...)
	}
	r.requireOnlyBurns(load)
	requireWaits(t, waits, time.Second)
}

func TestStandbyAndOwnerDyingTogetherKeepsOrder(t *testing.T) {
	t.Parallel()
	r := startStandbyRig(t)
	load, owner := r.load(r.doors()...), r.owner(0)
	at := r.placement(r.without(owner))[0]
	survivors := slices.DeleteFunc(r.without(owner), func(m *member) bool { return m.advertised() == at })
	dying := r.without(survivors[0])
	for _, m := range dying {
		must(t, m.Signal(syscall.SIGSTOP))
	}
	for _, m := range dying {
		m.Kill()
	}
	r.settle(survivors...)
	load.awaitProgress()
	if jumped := r.takeQuiet(); !slices.Contains(jumped, 0) {
		t.Errorf("the groups %v jumped, and not the one whose owner and standby died", jumped)
	}

	testenv.Eventually(t, "the last node says that it is alone", func() bool { return strings.Contains(survivors[0].log(), "serving alone") })
	addr := "--addr=" + survivors[0].Addr()
	if text := seqd(t, "status", addr).succeeds(); !strings.Contains(text, fmt.Sprintf("MISSING for %d groups", clusterGroups)) {
		t.Errorf("status does not say that standbys are missing:\n%s", text)
	}
	seqd(t, "status", addr, "--wait-standbys=300ms").fails(1, "groups have no standby")
	owner.start()
	seqd(t, "status", addr, "--wait-standbys=1m").succeeds()
}

func TestStandbyIsInAnotherZoneAndNeverOnANodeWithoutTheFlag(t *testing.T) {
	t.Parallel()
	east := []string{longLease, withStandby, "--zone=east"}
	c := startClusterOf(t, 4*clusterGroups, [][]string{east, east, {longLease, withStandby, "--zone=west"}, {longLease, "--zone=west"}})
	c.takeQuiet()
	placed, plain := c.placement(c.nodes), c.nodes[3]
	unprotected := len(slices.DeleteFunc(slices.Clone(placed), func(addr string) bool { return addr != plain.advertised() }))
	testenv.Eventually(t, "only the plain node's groups have no standby", func() bool {
		return int(plain.status().GetUnprotectedGroups()) == unprotected
	})
	for _, m := range c.nodes[:2] {
		must(t, m.Signal(syscall.SIGSTOP))
	}
	for _, m := range c.nodes[:2] {
		m.Kill()
	}
	c.settle(c.nodes[2:]...)
	c.requireNoJump()
	if bytes := plain.status().GetStandbyBytes(); bytes != 0 {
		t.Errorf("the node without the flag has %d bytes of copies", bytes)
	}
}

func TestStandbyWorksBesideAReleasedNode(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	c := startReleasedCluster(t, released, 1, longLease)
	c.join(longLease, withStandby)
	c.join(longLease, withStandby)
	c.settle(c.nodes...)
	c.takeQuiet()
	load := c.load(c.doors()...)
	testenv.Eventually(t, "the new nodes stand by for each other", func() bool {
		return !slices.ContainsFunc(c.nodes[1].status().GetNodes(), func(n *seqdv1.NodeStatus) bool {
			return n.GetStandby() && n.GetProtectedGroups() != n.GetGroups()
		})
	})
	c.nodes[1].Kill()
	c.settle(c.without(c.nodes[1])...)
	load.awaitProgress()
	c.requireNoJump()
}

func TestStandbyShortOfMemoryGivesUpCopiesAndMovesNoID(t *testing.T) {
	t.Parallel()
	c := startClusterOf(t, 4*clusterGroups, [][]string{{longLease, withStandby}, {longLease, withStandby, "--max-memory=8MiB"}})
	c.takeQuiet()
	c.awaitStandbys(c.nodes...)
	large, small := c.nodes[0], c.nodes[1]
	placed, slots := c.placement(c.nodes), large.routes("").GetSlotGroups()
	for from := 0; large.status().GetCounterBytes() < 9<<20; from += 50_000 {
		_, err := c.client.client.NextBatch(patient(t), slices.DeleteFunc(numberedKeys("crowd", from, 50_000), func(key string) bool {
			return placed[slots[router.Hash(key)%router.Slots]] == small.advertised()
		}))
		must(t, err)
	}
	testenv.Eventually(t, "the copies fit", func() bool {
		status := small.status()
		return status.GetStandbyBytes() > 0 && status.GetStandbyBytes() <= 8<<20 && status.GetUnprotectedGroups() > 0
	})
	c.requireNoJump()
}

func TestRideOutGoesUnnoticedWithStandbys(t *testing.T) {
	t.Parallel()
	for name, prepare := range storeEvents {
		if !*fullRide && !slices.Contains([]string{"Redis hangs", "FLUSHALL", "SENTINEL FAILOVER"}, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, befall := prepare(t)
			r := startRideRig(t, 3, store, append(rideFlags(rideSize().rideOut), withStandby)...)
			r.awaitStandbys(r.nodes...)
			r.warmUp()
			befall(r)
			r.requireUnnoticed()
			r.awaitStandbys(r.nodes...)
			r.owner(0).Kill()
			r.requireNoJump()
		})
	}
}
