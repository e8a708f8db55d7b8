package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

// stallRead holds up a process's next read of a record, and returns whether that has begun.
func (s script) stallRead(m *machine, record string, d time.Duration) (sprung func() bool) {
	p := m.process
	p.readTrap = func(names []string, t *trip) bool {
		if t.stalled = slices.Contains(names, record); t.stalled {
			t.there = d
		}
		return t.stalled
	}
	return func() bool { return p.readTrap == nil }
}

func (s script) requireNoFloor() {
	if floor := fieldsOf(s.store.Memory, "era")[2]; floor != "0" {
		s.broke(gaps, "the floor is %s", floor)
	}
}

// usedByFirstRelease leaves a store with a segment that has issued IDs, and no list of segments.
func (s script) usedByFirstRelease() {
	s.withSegment()
	s.up(s.a)
	s.a.process.stop()
	s.awaitStops(drainTimeout)
	snap, _ := s.store.Read(context.Background(), nil)
	if err := s.store.Swap(context.Background(), snap.History, []store.Change{{Name: "segments", Blind: true}}); err != nil {
		panic(err)
	}
}

// These run with a long ride-out.
var schedulesOfRides = map[string]func(script){
	"flush while one is cut off": func(s script) {
		s.up(s.a, s.b)
		s.keepCalling(time.Second)
		s.cutOff(s.a.process, time.Minute)
		s.store.flush()
		s.keepCalling(40 * time.Second)
	},
	"flush before a newcomer has read": func(s script) {
		s.withSegment()
		s.up(s.a)
		s.a.process.stop()
		s.awaitStops(drainTimeout)
		s.b.start(scriptLease)
		s.stallRead(s.b, "s/segment", 2*time.Second)
		s.wait(time.Second)
		s.store.flush()
		s.keepCalling(40 * time.Second)
	},
	// A takes a range that B knows nothing of, and dies. B expels it, and the store is flushed.
	"flush after a death": func(s script) {
		s.withSegment()
		s.up(s.b, s.a)
		s.until("the take", func() bool { return s.generate(s.a, "segment", 200) })
		s.a.process.kill()
		s.wait(2 * scriptLease)
		s.store.flush()
		s.keepCalling(5 * time.Second)
		s.requireNoFloor()
	},
	// Only B, whose clock is ahead, has read the shards' records. It leaves, and the store is flushed.
	"flush after a shard's owner has left": func(s script) {
		s.withOrdered()
		s.b.offset, s.a.offset = maxOffset, -maxOffset
		s.up(s.b)
		s.b.process.stop()
		s.awaitStops(drainTimeout)
		s.a.start(scriptLease)
		s.wait(time.Second)
		s.store.flush()
		s.until("the repair", func() bool { return s.a.process.node.View().Repair.Number > 0 })
		s.until("a later ID", func() bool { return s.generate(s.a, "ordered", 1) })
	},
	"acknowledgement from before a repair": func(s script) {
		s.up(s.a)
		sprung := s.onWrite(s.a, named("g/"), func(t *trip) { t.back, t.stalled = 2*time.Second, true })
		s.until("the raise", func() bool { s.take(s.a, 6000); return sprung() })
		s.wait(5 * time.Millisecond)
		s.store.flush()
		s.wait(1990 * time.Millisecond)
		s.cutOff(s.a.process, time.Minute)
		s.wait(50 * time.Millisecond)
		s.take(s.a, 6000)
		s.a.process.kill()
		s.up(s.b)
	},
	"outage after an expulsion": func(s script) {
		s.up(s.a, s.b)
		s.cutOff(s.a.process, time.Minute)
		s.until("the takeover", func() bool { return s.take(s.b, 1) })
		s.take(s.a, 1)
		s.store.downTill = s.now + time.Minute
		s.keepCalling(3 * time.Second)
	},
	// B expels A and never hears that it has. C, which A does not know, takes A's groups.
	"expulsion lands unheard": func(s script) {
		s.up(s.a, s.b)
		s.cutOff(s.a.process, time.Minute)
		s.wait(time.Second)
		s.c.start(scriptLease)
		s.until("the expulsion", s.onWrite(s.b, named("gone"), func(t *trip) {
			t.replyLost = true
			s.after(time.Millisecond, func() { s.cutOff(s.b.process, time.Minute) })
		}))
		s.keepCalling(8 * time.Second)
	},
	// B is cut off too, and goes on promising to A. C, whom neither knows, must outwait them both.
	"stranger beside two riders": func(s script) {
		s.up(s.a, s.b)
		s.cutOff(s.a.process, time.Minute)
		s.cutOff(s.b.process, time.Minute)
		s.c.start(scriptLease)
		s.keepCalling(longRide + 5*time.Second)
	},
	"slow clocks die in a recovery": func(s script) {
		s.store.flush()
		s.a.offset, s.b.offset = -3*lease.Skew, -3*lease.Skew
		s.c.start(scriptLease)
		s.a.start(scriptLease)
		s.b.start(scriptLease)
		s.wait(3 * time.Second)
		s.a.process.kill()
		s.b.process.kill()
		s.settle(longRide + time.Minute)
	},
	"stranger on a wiped store": func(s script) {
		s.up(s.a)
		s.cutOff(s.a.process, time.Minute)
		s.store.flush()
		s.b.start(scriptLease)
		s.keepCalling(longRide + 10*time.Second)
	},
	// A and B restate, and A is cut off. B sets the floor, works and dies. The store goes back to before that.
	"rollback to before the floor": func(s script) {
		const away = longRide + 3*lease.Skew
		s.up(s.a, s.b)
		s.store.flush()
		s.cutOff(s.b.process, time.Second)
		s.until("A's statement", s.onWrite(s.a, named("c/"), func(*trip) {}))
		s.wait(10 * time.Millisecond)
		s.freeze(s.a.process, away)
		s.wait(3 * time.Second)
		waiting := s.store.before(0)
		s.keepCalling(away - 3100*time.Millisecond)
		s.b.process.kill()
		s.store.restore(waiting)
		s.keepCalling(10 * time.Second)
	},
	// B replaces A, and the store loses that. A vouches before B is back, but has issued nothing when B objects.
	"objection after a wrong vouch": func(s script) {
		const away = longRide + 5*time.Second
		s.up(s.a)
		s.a.process.frozenTill = s.now + away
		s.a.process.trouble(s.now + away)
		s.wait(time.Millisecond)
		dump := s.store.before(0)
		s.b.start(scriptLease)
		s.keepCalling(away - 100*time.Millisecond)
		s.rollBack(dump)
		s.cutOff(s.b.process, longRide)
		s.wait(longRide + 3*time.Second)
		s.keepCalling(5 * time.Second)
	},
	// B joins just before a restart. A's heartbeats while it vouches would pass for a witness's, but it is
	// cut off before it has come to name B.
	"witness that does not name": func(s script) {
		s.withSegment()
		s.up(s.a)
		s.cutOff(s.a.process, 300*time.Millisecond)
		s.sever(s.a, s.b, time.Minute, true)
		s.b.start(scriptLease)
		s.wait(200 * time.Millisecond)
		s.store.restart()
		s.cutOff(s.b.process, 2*time.Second)
		s.wait(1900 * time.Millisecond)
		s.cutOff(s.a.process, 3*time.Second)
		s.wait(1500 * time.Millisecond)
		s.until("B's take", func() bool { return s.generate(s.b, "segment", 40) || s.now > s.a.process.cutTill-time.Second })
		s.b.process.kill()
		s.store.flush()
		s.keepCalling(10 * time.Second)
	},
	// A and C restate on the new primary. B, on the old, cannot hear A, expels it and takes its groups.
	"expulsion on the old primary": func(s script) {
		s.up(s.c, s.a, s.b)
		s.wait(time.Second)
		old := s.store.Clone()
		s.cutOff(s.a.process, time.Second)
		s.rollBack(s.store.before(900 * time.Millisecond))
		s.sever(s.a, s.b, 7*time.Second, true)
		b := s.b.process
		b.deposed, b.deposedTill, b.deposedAcknowledges = old, s.now+7*time.Second, true
		for _, p := range s.processes() {
			s.excuses.fate(p.identity()).lost = true
		}
		s.keepCalling(6900 * time.Millisecond)
		s.stallRead(s.a, "segments", 2*time.Second)
		s.keepCalling(5 * time.Second)
	},
	// C pulls A's counters, serves and dies. A's own claim, which is never acknowledged, hides that of C.
	"used token behind a lost reply": func(s script) {
		s.up(s.a)
		s.c.address = "d:7400" // so that the ring gives it a key
		s.c.start(scriptLease)
		s.until("the claim", s.onWrite(s.c, named("g/"), func(t *trip) {
			s.after(t.there+t.back+20*time.Microsecond, func() { s.sever(s.c, s.a, time.Minute, false) })
		}))
		s.keepCalling(300 * time.Millisecond)
		s.c.process.kill()
		a, writes := s.a.process, 0
		a.trap = func(changes []store.Change, t *trip) bool {
			if slices.ContainsFunc(changes, named("g/")) && len(a.node.View().Peers) == 1 {
				writes++
				t.replyLost = writes != 2
			}
			return writes == 3
		}
		s.until("the third write", func() bool { return writes == 3 })
		s.store.flush()
		s.keepCalling(5 * time.Second)
	},
	"segment of the first release": func(s script) {
		s.usedByFirstRelease()
		s.a.start(scriptLease)
		s.wait(time.Second)
		s.store.flush()
		s.wait(2 * time.Second)
		s.settle(time.Minute)
		s.requireNoFloor()
	},
	"segment of the first release that no node has": func(s script) {
		s.usedByFirstRelease()
		defs := s.orders.defs
		s.orders.defs = nil
		s.up(s.a)
		s.wait(time.Second)
		s.store.flush()
		s.wait(2 * time.Second)
		s.orders.defs = defs
		s.orders.reconfigure(s.a.process, 0)
		s.keepCalling(2 * time.Second)
		s.until("the advance", func() bool {
			stall, err := s.a.process.node.Generators().Advance("segment", 1000)
			return err == nil && stall.Reason == ""
		})
		s.settle(time.Minute)
	},
	"expelled before a repair": func(s script) {
		s.up(s.a, s.b)
		s.freeze(s.a.process, 10*time.Second)
		s.wait(6 * time.Second)
		s.store.flush()
		s.wait(6 * time.Second)
		s.settle(time.Minute)
		s.requireNoFloor()
	},
	// A ends a repair, and the store is flushed before A has read that. Only C, a newcomer, has seen it, and
	// C is away until the next repair has ended.
	"flush as a repair ends": func(s script) {
		s.up(s.a)
		s.wait(time.Second)
		s.store.flush()
		ends := func(c store.Change) bool { return c.Name == "era" && strings.Contains(c.New, "repaired") }
		s.until("the repair's end", s.onWrite(s.a, ends, func(t *trip) {
			s.after(t.there, func() { s.cutOff(s.a.process, time.Second) })
		}))
		s.wait(10 * time.Millisecond)
		s.c.start(scriptLease)
		s.until("C's join", func() bool { return len(s.c.process.node.View().Peers) == 2 })
		s.cutOff(s.c.process, 4*time.Second)
		s.store.flush()
		s.keepCalling(6 * time.Second)
		s.settle(time.Minute)
		s.requireNoFloor()
	},
	"one alone is cut off": func(s script) {
		s.up(s.a, s.b)
		s.cutOff(s.a.process, time.Minute)
		if s.wait(2*scriptLease + time.Second); !s.take(s.b, 1) {
			s.broke(service, "its groups have not moved after two leases and a second")
		}
	},
	"lone node restarts in its folder": func(s script) {
		s.up(s.a)
		s.wait(time.Second)
		s.a.process.kill()
		s.a.start(scriptLease)
		s.settle(scriptLease + 500*time.Millisecond)
	},
	// The first raise would not be due for 25 s, and the ceiling would be reached after 50.
	"steady traffic through an outage": func(s script) {
		s.rideOut = time.Minute
		s.up(s.a)
		s.after(20*time.Second, func() { s.store.downTill = s.now + 45*time.Second })
		for end := s.now + 65*time.Second; s.now < end && s.failure == nil; s.wait(100 * time.Millisecond) {
			if !s.take(s.a, 20) {
				s.broke(service, "a key had to wait")
			}
		}
	},
}
