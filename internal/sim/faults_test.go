package sim

import (
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

// A fault strikes one machine, which may have no process.
type fault struct {
	name   string
	strike func(*world, *machine)
}

func onProcess(name string, strike func(w *world, p *process, lasts time.Duration)) fault {
	return fault{name, func(w *world, m *machine) {
		if m.process != nil {
			strike(w, m.process, w.upTo(pick(w, time.Second, 4*time.Second, 12*time.Second)))
		}
	}}
}

// ofMachines are the faults that need no network. The first two end a process.
var ofMachines = []fault{
	onProcess("crash", func(_ *world, p *process, _ time.Duration) { p.kill() }),
	onProcess("stop", func(_ *world, p *process, _ time.Duration) { p.stop() }),
	onProcess("pause", func(w *world, p *process, d time.Duration) { w.freeze(p, d) }),
	onProcess("suspend", func(w *world, p *process, d time.Duration) {
		if p.running() && w.now > p.steadyTill {
			p.suspended, p.steadyTill = p.suspended+d, w.now+d+2*lease.Skew+w.rideOut
			w.freeze(p, d)
		}
	}),
	{"clock step", func(w *world, m *machine) {
		if w.now > m.steadyTill {
			w.excuses.disturb(w.now)
			m.offset, m.steadyTill = pick(w, -maxOffset, maxOffset, w.upTo(2*maxOffset)-maxOffset), w.now+lease.Skew
		}
	}},
	{"reconfiguration", func(w *world, m *machine) { w.orders.reconfigure(m.process, pick(w, 0, w.upTo(time.Second))) }},
	{"old counters file", func(w *world, m *machine) {
		if len(m.files) > 0 {
			m.files, m.present, m.tampered = append(m.files, pick(w, m.files...)), true, true
		}
	}},
	{"the store refuses writes", func(w *world, _ *machine) { w.store.readOnlyTill = w.now + w.upTo(12*time.Second) }},
	{"slow store", func(w *world, _ *machine) {
		w.store.slow, w.store.slowTill = w.upTo(850*time.Millisecond), w.now+w.upTo(20*time.Second)
	}},
	{"restore with the nodes down, and recover", (*world).restoreOffline},
}

var ofNetworks = []fault{
	onProcess("cut off from the store", func(w *world, p *process, d time.Duration) { w.cutOff(p, d) }),
	onProcess("slow, then cut off", func(w *world, p *process, _ time.Duration) {
		p.trap = func(_ []store.Change, t *trip) bool {
			t.back, t.stalled = p.lease/2, true // the process stalls with the reply in its socket
			w.cutOff(p, 3*p.lease)
			return true
		}
	}),
	onProcess("pause inside a write", func(w *world, p *process, d time.Duration) {
		p.trap = func(changes []store.Change, t *trip) bool {
			if writesRecords(changes) {
				*pick(w, &t.there, &t.back), t.stalled = d, true
				w.freeze(p, d)
			}
			return t.stalled
		}
	}),
	onProcess("lose the reply to a write", func(_ *world, p *process, _ time.Duration) {
		p.trap = func(changes []store.Change, t *trip) bool {
			t.replyLost = t.replyLost || writesRecords(changes)
			return t.replyLost
		}
	}),
	onProcess("work hangs", func(w *world, p *process, d time.Duration) {
		p.stuckTill = w.now + d
		p.trouble(p.stuckTill)
	}),
	onProcess("cut off from a peer", func(w *world, p *process, d time.Duration) {
		w.sever(p.machine, pick(w, w.machines...), d, w.chance(0.7))
	}),
	onProcess("cut off from everything", func(w *world, p *process, d time.Duration) {
		w.cutOff(p, d)
		for _, other := range w.machines {
			w.sever(p.machine, other, d, true)
		}
	}),
	{"new disk", func(_ *world, m *machine) {
		if m.process == nil {
			m.folder, m.present, m.tampered = m.folder+1, false, true
		}
	}},
	{"store outage", func(w *world, _ *machine) { w.store.downTill = w.now + w.upTo(10*time.Second+w.rideOut) }},
	{"loss in the middle of a repair", func(w *world, _ *machine) {
		w.store.flush()
		after := w.upTo(pick(w, 50*time.Millisecond, time.Second))
		w.later(after, pick(w, w.store.flush, func() { w.failOver(w.store.before(w.upTo(2*after + 1))) }))
	}},
	{"a stranger joins during a repair", func(w *world, m *machine) {
		w.store.flush()
		w.later(w.upTo(600*time.Millisecond), func() {
			if m.process == nil {
				m.start(w.anyLease())
			}
		})
	}},
	{"store pause", func(w *world, _ *machine) { w.store.pausedTill = w.now + w.upTo(3*time.Second) }},
	{"backup", func(w *world, _ *machine) { w.store.backUp() }},
	{"clean store restart", func(w *world, _ *machine) {
		w.store.restart()
		w.store.downTill = w.now + w.upTo(pick(w, time.Millisecond, 4*time.Second))
		w.store.readOnlyTill = w.store.downTill + pick(w, 0, w.upTo(12*time.Second))
	}},
	{"flush", func(w *world, _ *machine) { w.store.flush() }},
	{"flush behind a partition", func(w *world, m *machine) {
		if m.process != nil {
			w.cutOff(m.process, 8*time.Second+pick(w, 0, w.rideOut))
		}
		w.store.flush()
	}},
	{"lossy failover", func(w *world, _ *machine) {
		w.failOver(w.store.before(w.upTo(pick(w, 5*time.Millisecond, 600*time.Millisecond, 20*time.Second))))
	}},
	{"the replicas are cut off, and one is promoted", func(w *world, _ *machine) { w.promoteReplica(w.upTo(4 * time.Second)) }},
	{"a node comes and goes in lost writes", (*world).visit},
	{"a node replaces the others in lost writes", (*world).usurp},
	{"two primaries", (*world).split},
	{"restore in place", (*world).restoreInPlace},
	{"flush and init", (*world).reinit},
	{"recover", func(w *world, _ *machine) { w.recover(false) }},
}

func embeddedFaults() []fault { return ofMachines }
func sharedFaults() []fault   { return slices.Concat(ofMachines, ofNetworks) }

// freeze stops a process, and has callers waiting in its socket when it goes on.
func (w *world) freeze(p *process, d time.Duration) {
	p.frozenTill = max(p.frozenTill, w.now+d)
	p.trouble(p.frozenTill)
	w.after(d, func() { w.callers.callAll(p) })
}

func (w *world) cutOff(p *process, d time.Duration) {
	p.cutTill = max(p.cutTill, w.now+d)
	p.trouble(p.cutTill)
}

func (w *world) sever(from, to *machine, d time.Duration, bothWays bool) {
	w.excuses.disturb(w.now + d)
	w.network.severedTill[[2]string{from.address, to.address}] = w.now + d
	if bothWays {
		w.sever(to, from, d, false)
	}
}

// later does something after a while, unless faults are being held back by then.
func (w *world) later(d time.Duration, strike func()) {
	w.busyTill = max(w.busyTill, w.now+d)
	w.after(d, func() {
		if w.now >= w.calmTill {
			strike()
		}
	})
}
