package sim

import (
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

func (w *world) anyLease() time.Duration {
	return pick(w, time.Second, 3*time.Second, 3*time.Second, lease.Skew)
}

// storm runs a few kinds of fault, chosen by the seed, so that each gets to meet the others often.
func (w *world) storm(machines int, faults []fault) {
	if !w.embedded {
		w.flaky, w.durable, w.halt = pick(w, 0, 0, 0.01, 0.1), w.chance(0.1), w.chance(0.1)
	}
	if w.chance(0.1) {
		w.maxBytes = 500
	}
	w.callers.busy = true
	w.build(machines)
	w.machines[0].firstRelease = !w.embedded && w.chance(0.1)
	if w.flaky > 0 {
		w.excuses.disturb(time.Hour)
	}
	kinds := []fault{pick(w, faults[:2]...)}
	for range 1 + w.rand.IntN(4) {
		kinds = append(kinds, pick(w, faults...))
	}
	leaseFor := w.anyLease
	if same := w.anyLease(); w.chance(0.5) {
		leaseFor = func() time.Duration { return same }
	}
	for _, m := range w.machines {
		m.rate, m.offset = pick(w, 0.955, 1, 1.045), pick(w, -maxOffset, 0, maxOffset)
		m.plain, m.zone = w.chance(0.1), pick(w, "", "", "east")
		if w.chance(0.8) {
			m.start(leaseFor())
		}
	}

	for range 4 + w.rand.IntN(12) {
		w.wait(w.upTo(pick(w, 10*time.Millisecond, time.Second, 4*time.Second, 14*time.Second)))
		for w.now < w.calmTill && w.failure == nil {
			w.wait(w.calmTill - w.now)
		}
		if w.failure != nil {
			return
		}
		if m := pick(w, w.machines...); m.process == nil && w.chance(0.7) {
			m.start(leaseFor())
		} else {
			f := pick(w, kinds...)
			w.logf("fault at %s: %s", m.address, f.name)
			f.strike(w, m)
		}
	}
	w.wait(max(2*time.Second, w.busyTill-w.now))
	w.wait(max(0, w.calmTill-w.now))
	w.heal()
}

// heal ends the faults, and expects service back. Only a halted cluster gets help.
func (w *world) heal() {
	w.logf("the faults end")
	w.flaky = 0
	quiet := max(w.now, w.store.calmSince())
	for _, p := range w.processes() {
		p.trap = nil
		quiet = max(quiet, p.troubledTill)
	}
	clear(w.network.severedTill)
	w.wait(quiet - w.now)
	w.awaitStops(drainTimeout + 5*time.Second)
	if len(w.processes()) == 0 {
		w.machines[0].start(w.anyLease())
	}
	for range 3 {
		if w.halt && w.runUntil(w.now+3*lease.Skew+w.rideOut, w.halted) {
			w.wait(w.rideOut)
			if w.halted() {
				w.recover(false)
				w.wait(lease.Skew + w.rideOut)
			}
		}
	}
	w.settle(w.countersWait + time.Minute + 2*w.rideOut)
}

func (w *world) halted() bool {
	era := fieldsOf(w.store.Memory, "era")
	return len(era) > 1 && era[1] == "halted"
}

func (w *world) awaitStops(limit time.Duration) {
	for deadline := w.now + limit; slices.ContainsFunc(w.processes(), (*process).stopping) && w.failure == nil; w.wait(10 * time.Millisecond) {
		if w.now > deadline {
			w.broke(service, "the nodes did not stop within %v", limit)
			return
		}
	}
}

// maintenance does only what is planned, and so must make no jump: nodes join, leave and restart, and
// the store restarts cleanly or is backed up under them.
func (w *world) maintenance() {
	w.callers.busy, w.callers.gapless = true, true
	w.build(pick(w, 1, 2, 2, 3, 3, 4))
	w.machines[0].start(w.anyLease())
	for range 6 {
		w.settle(20 * time.Second)
		switch m := pick(w, w.machines...); {
		case w.failure != nil:
			return
		case w.chance(0.2):
			w.logf("the store restarts")
			w.store.restart()
			w.store.downTill = w.now + w.upTo(8*time.Second)
			w.store.readOnlyTill = w.store.downTill + pick(w, 0, w.upTo(8*time.Second))
			w.wait(w.store.calmSince() - w.now + 2*time.Second)
		case m.process == nil:
			m.start(w.anyLease())
		default:
			w.restart(pick(w, []*process{m.process}, w.processes()))
		}
	}
	w.settle(20 * time.Second)
}

// restart stops some nodes, together or one by one. If they were the last, it starts them again.
func (w *world) restart(stopping []*process) {
	for _, p := range stopping {
		p.stop()
		w.wait(w.upTo(pick(w, time.Millisecond, 600*time.Millisecond, 2*time.Second)))
	}
	if w.awaitStops(15 * time.Second); len(w.processes()) > 0 {
		return
	}
	if w.chance(0.3) {
		w.store.backUp()
	}
	for _, p := range stopping {
		p.start(3 * time.Second)
		w.wait(w.upTo(pick(w, 100*time.Millisecond, w.countersWait/4)))
	}
}

// moves has nodes join and leave while the store is paused for up to half a lease at a time, and replies
// from it are lost. No call may fail, and no ID be lost.
func (w *world) moves(count int) {
	const leaseFor = 3 * time.Second
	w.callers.busy, w.callers.gapless, w.callers.unfailing = true, true, true
	w.step = 10_000
	w.build(4)
	w.machines[0].start(leaseFor)
	for range count {
		if w.settle(20 * time.Second); w.failure != nil {
			return
		}
		if m := pick(w, w.machines...); m.process == nil {
			m.start(leaseFor)
		} else if len(w.processes()) > 1 {
			m.process.stop()
		}
		p, pause := pick(w, w.processes()...), w.upTo(leaseFor/2)
		p.trap = func(changes []store.Change, t *trip) bool {
			if !writesRecords(changes) || w.chance(0.5) {
				return false
			}
			if t.replyLost = w.chance(0.3); !t.replyLost {
				w.store.pausedTill, t.there = w.now+pause, pause
			}
			return true
		}
		w.wait(2 * time.Second)
		p.trap = nil
		w.awaitStops(drainTimeout)
		w.wait(max(0, w.store.pausedTill+leaseFor-w.now))
	}
	w.settle(20 * time.Second)
	w.wait(2 * time.Second)
	w.callers.requireDelivery()
}

// rides has only the store fail, in ways that no caller may notice. A node is killed in the end, and its
// keys must resume above their true ceilings.
func (w *world) rides() {
	w.callers.busy, w.callers.gapless, w.callers.unfailing, w.callers.hasty = true, true, true, true
	w.step, w.rideOut, w.halt = 1<<32, longRide, w.chance(0.2)
	w.build(pick(w, 1, 2, 3, 3, 4))
	leaseFor := w.anyLease()
	for _, m := range w.machines {
		m.offset = pick(w, -maxOffset, 0, maxOffset)
		m.start(leaseFor)
		w.settle(20 * time.Second)
	}
	for range 1 + w.rand.IntN(4) {
		w.wait(time.Second + w.upTo(2*time.Second))
		f := pick(w, unnoticedFaults...)
		w.logf("fault: %s", f.name)
		f.strike(w, nil)
		w.wait(max(w.busyTill, w.store.calmSince(), w.now) - w.now + 2*time.Second)
		w.settle(20 * time.Second) // a shard that is first used after a repair waits for the slowest clock
	}
	if w.failure != nil {
		return
	}
	w.callers.requireDelivery()
	if floor := fieldsOf(w.store.Memory, "era")[2]; floor != "0" {
		w.broke(gaps, "the floor is %s", floor)
	}
	w.callers.gapless, w.callers.unfailing = false, false
	pick(w, w.processes()...).kill()
	w.heal()
}

// crashes has one node fail at a time, once every group has its standby. No key may jump, and no hold be lost.
func (w *world) crashes() {
	w.callers.busy, w.callers.gapless, w.standby = true, true, true
	w.build(pick(w, 2, 3, 3, 4))
	leaseFor := w.anyLease()
	for _, m := range w.machines {
		m.zone = pick(w, "", "", "east")
		m.start(leaseFor)
	}
	for range 5 {
		if w.settle(30 * time.Second); w.failure != nil {
			return
		}
		w.wait(w.upTo(2 * time.Second))
		m, f := pick(w, w.machines...), pick(w, ofOneNode()...)
		w.logf("fault at %s: %s", m.address, f.name)
		if f.strike(w, m); m.process == nil {
			w.wait(w.upTo(pick(w, 100*time.Millisecond, 5*time.Second)))
			m.start(leaseFor)
		}
		w.wait(max(0, m.process.troubledTill-w.now) + leaseFor + time.Second)
	}
	w.settle(30 * time.Second)
}

func ofOneNode() []fault {
	return slices.DeleteFunc(sharedFaults(), func(f fault) bool {
		return !slices.Contains([]string{"crash", "pause", "cut off from everything", "cut off from the store"}, f.name)
	})
}

var unnoticedFaults = []fault{
	{"outage", func(w *world, _ *machine) { w.store.downTill = w.now + w.upTo(w.rideOut*2/3) }},
	{"restart with nothing", func(w *world, _ *machine) {
		w.store.downTill = w.now + w.upTo(w.rideOut/2)
		w.store.flush()
		w.store.restart()
	}},
	{"restart from an old dump", func(w *world, _ *machine) {
		w.store.downTill = w.now + w.upTo(w.rideOut/2)
		w.failOver(w.store.before(w.upTo(pick(w, time.Second, time.Minute))))
	}},
	{"flush", func(w *world, _ *machine) { w.store.flush() }},
	{"two flushes", func(w *world, _ *machine) {
		w.store.flush()
		w.later(w.upTo(pick(w, 600*time.Millisecond, time.Second)), w.store.flush)
	}},
	{"a failover that the nodes hear of at different times", func(w *world, _ *machine) { w.switchOver(w.upTo(8 * time.Second)) }},
}
