package sim

import (
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

// These faults make the store lose writes, in every way but those that "What the promises rest on" excludes.

// failOver promotes a replica that lags.
func (w *world) failOver(to moment) {
	if w.durable || w.unnoticeable(to) && !w.keepObjector(to) {
		return
	}
	w.store.restore(to)
	w.store.restart()
}

// unnoticeable reports whether every node that the replica lists was replaced, does not know it, and
// would find all of its own writes there.
func (w *world) unnoticeable(to moment) bool {
	listed := fieldsOf(to.data, "nodes")
	return len(listed) > 0 && !slices.ContainsFunc(listed, func(id string) bool {
		f := w.excuses.fate(id)
		return !f.unlisted || f.sentLeave || w.excuses.current(id) == nil ||
			w.store.since(to, func(lost *write) bool { return lost.by == id && lost.heard })
	})
}

// keepObjector looks for a node that would miss its writes, and sees to it that it gets to say so in time.
func (w *world) keepObjector(to moment) bool {
	for _, p := range w.processes() {
		id := p.identity()
		if id != "" && w.sound(p, 0) && w.store.since(to, func(lost *write) bool { return lost.by == id && lost.heard }) {
			away := pick(w, 0, 2500*time.Millisecond)
			// Beside the first release an objection has one second.
			if slices.ContainsFunc(w.machines, func(m *machine) bool { return m.firstRelease }) {
				away = 0
			}
			w.cutOff(p, away)
			w.calmTill, p.reliableTill = w.now+2*lease.Skew, w.now+2*lease.Skew
			return true
		}
	}
	return false
}

// sound reports whether a process has been in touch with the store for a while, and will stay so.
func (w *world) sound(p *process, d time.Duration) bool {
	return w.flaky == 0 && !p.stopping() && !p.visiting && p.trap == nil && p.node.View().Renewed && p.lastAck > w.now-time.Second &&
		max(p.troubledTill, w.store.calmSince()) < w.now-d
}

// promoteReplica is a failover, as with --redis-wait, that loses only what was never acknowledged.
func (w *world) promoteReplica(after time.Duration) {
	replica := w.store.before(0)
	w.store.aloneTill = w.now + after
	w.later(after, func() { w.failOver(replica) })
}

// visit has a node join, work and crash while the others cannot write, and then loses all that it wrote.
func (w *world) visit(m *machine) {
	if m.process != nil {
		return
	}
	before, stays := w.store.before(0), w.upTo(pick(w, time.Second, 6*time.Second))
	for _, p := range w.processes() {
		w.cutOff(p, stays)
	}
	visitor := m.start(3 * time.Second)
	visitor.visiting = true
	w.after(stays, func() {
		w.callers.callAll(visitor)
		visitor.kill()
	})
	w.later(stays, func() { w.failOver(before) })
}

// usurp has a node join, expel the others and work while they are paused. The store then loses all that.
func (w *world) usurp(m *machine) {
	if m.process != nil {
		return
	}
	const pause = 8 * time.Second
	for _, p := range w.processes() {
		w.freeze(p, pause)
	}
	m.start(3 * time.Second)
	w.later(pause-time.Millisecond, func() { w.failOver(w.store.before(pause - 10*time.Millisecond)) })
}

// split promotes a replica while one node still reaches the old primary, as with --redis-wait.
func (w *world) split(m *machine) {
	if p := m.process; p != nil && !w.durable {
		p.deposed, p.deposedTill = w.store.Clone(), w.now+w.upTo(10*time.Second)
		p.trouble(p.deposedTill)
		w.store.restart()
	}
}

// sentry looks for a node that is in touch with the store, and holds faults back so that it stays so. A
// loss that leaves no trace is noticed only by such a node; without one the operator must run recover.
func (w *world) sentry(among []string) bool {
	for _, id := range among {
		if p := w.excuses.current(id); p != nil && w.sound(p, lease.Skew) {
			w.calmTill = w.now + lease.Skew
			return true
		}
	}
	return false
}

func (w *world) restoreInPlace(*machine) {
	if to := w.store.before(lease.Skew + time.Second + w.upTo(10*time.Second)); w.sentry(fieldsOf(to.data, "nodes")) {
		w.store.restore(to)
	}
}

func (w *world) restoreOffline(*machine) {
	for _, p := range w.processes() {
		p.kill()
	}
	w.store.restore(w.store.before(w.upTo(time.Minute)))
	w.recover(true)
	w.calmTill = w.now + lease.Skew + time.Second
}

// reinit is an init that wins the race against the running nodes' own recovery.
func (w *world) reinit(*machine) {
	for _, p := range w.processes() {
		if !p.hasPast {
			return // a node with no past has no reason to doubt an init
		}
	}
	if w.sentry(fieldsOf(w.store.Memory, "nodes")) {
		w.store.flush()
		w.create()
		w.excuses.recovery(w.store.Memory)
	}
}

// switchOver promotes a replica while the old primary goes on acknowledging writes, as after SENTINEL
// FAILOVER. The assumptions exclude two primaries, so only plans with no other fault do this.
func (w *world) switchOver(within time.Duration) {
	old := w.store.Clone()
	w.failOver(w.store.before(w.upTo(50 * time.Millisecond)))
	w.excuses.recovery(w.store.Memory)
	for _, p := range w.processes() {
		p.deposed, p.deposedTill, p.deposedAcknowledges = old, w.now+w.upTo(within+1), true
	}
	w.busyTill = w.now + within
}
