package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

func schedules() map[string]func(script) {
	all := maps.Clone(schedulesOfOrder)
	maps.Copy(all, schedulesOfGaps)
	rides := maps.Clone(schedulesOfRides)
	maps.Copy(rides, schedulesOfGiveBacks)
	for name, play := range rides {
		all[name] = func(s script) {
			s.rideOut = longRide
			play(s)
		}
	}
	for name, play := range schedulesOfStandbys {
		all[name] = func(s script) {
			s.rideOut, s.standby = longRide, true
			play(s)
		}
	}
	return all
}

// Each of these would repeat an ID, or take one back, without some rule.
var schedulesOfOrder = map[string]func(script){
	// A is paused. B expels it and issues. The store restarts from a dump that lists only A, which reaches it first.
	"replaced while paused": func(s script) {
		s.up(s.a)
		s.freeze(s.a.process, 6*time.Second)
		s.wait(time.Millisecond)
		dump := s.store.before(0)
		s.b.start(scriptLease)
		s.keepCalling(5900 * time.Millisecond)
		s.rollBack(dump)
		s.cutOff(s.b.process, 2500*time.Millisecond)
		s.keepCalling(20 * time.Second)
	},
	// B pauses inside the take of a range, and is expelled. A failover then loses whatever B wrote.
	"take after expulsion": func(s script) {
		s.withSegment()
		s.up(s.a, s.b)
		const pause = 6 * time.Second
		sprung := s.onWrite(s.b, named("s/"), func(t *trip) {
			t.there, t.stalled = pause, true
			s.freeze(s.b.process, pause)
		})
		s.until("the take", func() bool { s.generate(s.b, "segment", 40); return sprung() })
		s.wait(pause - 2*time.Millisecond)
		replica := s.store.before(0)
		s.wait(8 * time.Millisecond)
		s.generate(s.b, "segment", 40)
		s.b.process.kill()
		s.rollBack(replica)
		s.keepCalling(5 * time.Second)
	},
	// A's leave lands unheard. B joins, claims and dies. The store goes back to before the leave.
	"leave lands unheard": func(s script) {
		s.withSegment()
		s.up(s.a, s.c)
		s.c.process.stop()
		s.awaitStops(drainTimeout)
		var replica moment
		sprung := s.onWrite(s.a, func(c store.Change) bool { return c.Blind && named("b/")(c) }, func(t *trip) {
			t.replyLost, replica = true, s.store.before(0)
		})
		s.a.process.trouble(s.now + time.Minute)
		s.a.process.node.View().Session.Resign()
		s.until("the leave", sprung)
		s.b.start(scriptLease)
		s.keepCalling(500 * time.Millisecond)
		s.b.process.kill()
		s.rollBack(replica)
		s.keepCalling(20 * time.Second)
	},
	// B's monotonic clock runs faster than A's, and B sees A's last heartbeat at once.
	"drifting clocks": func(s script) {
		s.a.rate, s.b.rate = 0.955, 1.045
		s.up(s.a, s.b)
		s.until("a renewal", s.onWrite(s.a, named("b/"), func(*trip) {}))
		s.cutOff(s.a.process, time.Minute)
		s.after(3*time.Millisecond, s.b.process.node.Poll)
		s.keepCalling(5 * time.Second)
	},
	// B reads the groups of a dead node so slowly that A, of which it knew nothing, has them by then.
	"claim from an old view": func(s script) {
		s.up(s.b, s.c)
		s.c.process.kill()
		s.b.process.readTrap = func(names []string, t *trip) bool {
			if t.stalled = slices.ContainsFunc(names, func(name string) bool { return name[:2] == "g/" }); t.stalled {
				t.there = 2 * time.Second
			}
			return t.stalled
		}
		s.until("the read", func() bool { return s.b.process.readTrap == nil })
		s.c.start(scriptLease)
		s.keepCalling(5 * time.Second)
	},
	// A raise lands. A replica without it is promoted, and A vouches. Then the acknowledgement arrives.
	"late acknowledgement": func(s script) {
		s.up(s.a)
		var replica moment
		sprung := s.onWrite(s.a, named("g/"), func(t *trip) { t.back, t.stalled, replica = 2*time.Second, true, s.store.before(0) })
		s.until("the raise", func() bool { s.take(s.a, 6000); return sprung() })
		s.wait(5 * time.Millisecond)
		s.rollBack(replica)
		s.wait(1990 * time.Millisecond)
		s.cutOff(s.a.process, time.Minute)
		s.wait(50 * time.Millisecond)
		s.take(s.a, 6000)
		s.a.process.kill()
		s.up(s.b)
	},
	// A failover loses a raise that was acknowledged, and no renewal.
	"lost raise": func(s script) {
		s.up(s.a)
		var replica moment
		sprung := s.onWrite(s.a, named("g/"), func(*trip) { replica = s.store.before(0) })
		s.until("the raise", func() bool { s.take(s.a, 6000); return sprung() })
		s.wait(10 * time.Millisecond)
		s.take(s.a, 4500)
		s.rollBack(replica)
		s.wait(time.Second)
		s.a.process.kill()
		s.up(s.b)
	},
	// A drops its session at the flush, and the dump is back before A has begun an era.
	"restore in place just after a flush": func(s script) {
		s.up(s.a)
		dump := s.store.before(0)
		s.until("a key past the dump", func() bool { return s.take(s.a, 2*s.step) })
		restored := s.onWrite(s.a, named("era"), func(*trip) { s.store.restore(dump) })
		s.store.flush()
		s.until("the restore", restored)
		s.keepCalling(2 * scriptLease)
	},
	// The same, after A has begun an era unheard and made a session to join it.
	"restore in place during a join": func(s script) {
		s.up(s.a)
		dump := s.store.before(0)
		s.until("a key past the dump", func() bool { return s.take(s.a, 2*s.step) })
		begun := s.onWrite(s.a, named("era"), func(t *trip) { t.replyLost = true })
		s.store.flush()
		s.until("the new era", begun)
		s.until("the restore", s.onWrite(s.a, named("nodes"), func(*trip) { s.store.restore(dump) }))
		s.keepCalling(2 * scriptLease)
	},
	"counters from an earlier stop": func(s script) {
		for range 2 {
			s.up(s.a)
			s.a.process.stop()
			s.awaitStops(drainTimeout)
		}
		s.a.files, s.a.tampered = s.a.files[:1], true
		s.up(s.a)
	},
	// B joins and takes a range while A cannot write, and a failover loses all of B.
	"unwitnessed newcomer": func(s script) {
		s.withSegment()
		s.up(s.a)
		s.cutOff(s.a.process, time.Second)
		s.wait(10 * time.Millisecond)
		replica := s.store.before(0)
		s.b.start(scriptLease)
		s.keepCalling(800 * time.Millisecond)
		s.b.process.kill()
		s.rollBack(replica)
		s.keepCalling(5 * time.Second)
	},
	"keys at the horizon of a fast clock": func(s script) {
		s.a.offset = maxOffset
		s.up(s.a)
		s.advanceToHorizon(s.a)
		s.recoverAtWorst()
	},
	// A fast clock sets a floor, which is told to a reader, and the store is lost again at once.
	"two losses": func(s script) {
		s.a.offset = maxOffset
		s.store.flush()
		s.a.start(scriptLease)
		s.until("the floor", func() bool { return s.a.process.node.View().Floor > 0 })
		s.wait(50 * time.Millisecond)
		b := s.callers.everyKey()
		b.Op = allocator.Sync
		s.callers.try(s.a.process, b)
		s.recoverAtWorst()
	},
	// A shard that has just been claimed again runs a lease ahead of a fast clock.
	"shard ahead of a fast clock": func(s script) {
		s.withOrdered()
		s.a.offset = maxOffset
		s.a.start(lease.Skew)
		s.until("the first claim", func() bool { return s.generate(s.a, "ordered", 1) })
		s.orders.reconfigure(s.a.process, 0)
		s.until("the second claim", func() bool { return s.generate(s.a, "ordered", 1) })
		s.recoverAtWorst()
	},
	// A is cut off, and its clock steps back, so that its shard's ceiling outlasts its lease.
	"shard outlasts its lease": func(s script) {
		s.withOrdered()
		s.a.offset = maxOffset
		s.up(s.a)
		s.keepCalling(time.Second)
		s.cutOff(s.a.process, time.Minute)
		s.sever(s.a, s.b, time.Minute, true)
		s.a.offset, s.b.offset = -maxOffset, maxOffset
		s.b.start(scriptLease)
		s.keepCalling(8 * time.Second)
	},
	// A takes a range. An old dump is restored in place. B, which has done no work since, wants a range.
	"range after a restore": func(s script) {
		s.withSegment()
		s.up(s.a, s.b)
		s.wait(time.Second)
		dump := s.store.before(0)
		s.wait(2 * time.Second)
		s.until("A's take", func() bool { return s.generate(s.a, "segment", 200) })
		s.until("B's renewal", s.onWrite(s.b, named("b/"), func(*trip) {}))
		s.wait(10 * time.Millisecond)
		s.a.process.kill()
		s.store.restore(dump)
		s.until("B's take", func() bool { return s.generate(s.b, "segment", 200) })
	},
	// A node saves its counters, starts again and issues more. Then both the store and the counters file are
	// put back, so the token matches once more.
	"counters from before a recovery": func(s script) {
		s.up(s.a)
		s.a.process.stop()
		s.awaitStops(drainTimeout)
		backup := s.store.before(0)
		s.up(s.a)
		s.a.process.kill()
		s.rollBack(backup)
		s.a.present = true
		s.up(s.a)
	},
}

// Each of these would make a needless jump, or a needless stop, without some rule.
var schedulesOfGaps = map[string]func(script){
	"read-only after a restart": func(s script) {
		s.up(s.a, s.b)
		s.store.restart()
		s.store.readOnlyTill = s.now + 3*lease.Skew
		s.wait(3 * lease.Skew)
		s.settle(time.Minute)
	},
	"replicas cut off": func(s script) {
		s.up(s.a, s.b)
		s.promoteReplica(2 * time.Second)
		s.keepCalling(10 * time.Second)
		s.settle(time.Minute)
	},
	// A is away for over a day, and B erases its counts when it expels C.
	"back after a day": func(s script) {
		const away = 25 * time.Hour
		s.up(s.a, s.b)
		s.freeze(s.a.process, away+time.Minute)
		s.wait(10 * time.Second)
		s.b.process.stop()
		s.wait(away)
		s.b.start(scriptLease)
		s.c.start(scriptLease)
		s.wait(10 * time.Second)
		s.c.process.kill()
		s.wait(time.Minute)
		s.settle(time.Minute)
	},
	"reply to a claim is lost": func(s script) {
		s.up(s.a)
		s.b.start(scriptLease)
		s.until("the claim", s.onWrite(s.b, named("g/"), loseReply))
		s.settle(time.Minute)
	},
	"reply to a pull is lost": func(s script) {
		s.up(s.a)
		s.b.start(scriptLease)
		s.until("the claim", s.onWrite(s.b, named("g/"), func(*trip) { s.sever(s.a, s.b, time.Second, false) }))
		s.settle(time.Minute)
	},
	// A raise is due throughout, so no step of A's gets as far as its handoffs.
	"outage between a claim and its pull": func(s script) {
		s.up(s.a)
		s.b.start(scriptLease)
		s.until("the claim", s.onWrite(s.b, named("g/"), loseReply))
		s.wait(3 * time.Millisecond)
		s.store.downTill = s.now + 20*time.Second
		s.take(s.a, 6000)
		s.wait(20 * time.Second)
		s.store.restart()
		s.settle(time.Minute)
	},
	"release is lost in a failover": func(s script) {
		s.up(s.a)
		s.b.start(scriptLease)
		s.until("the release", s.onWrite(s.a, named("g/"), func(*trip) { s.promoteReplica(time.Second) }))
		s.wait(2 * time.Second)
		s.settle(time.Minute)
	},
	"last release is lost in a failover": func(s script) {
		s.callers.gapless = true
		s.up(s.a)
		released := s.onWrite(s.a, named("g/"), func(*trip) { s.promoteReplica(2 * time.Second) })
		s.a.process.stop()
		s.until("the release", released)
		s.awaitStops(drainTimeout)
		s.wait(2 * time.Second)
		s.up(s.a)
	},
	"death behind a slow store": func(s script) {
		s.up(s.a, s.b)
		s.store.slow, s.store.slowTill = 800*time.Millisecond, time.Hour
		s.a.process.kill()
		s.settle(time.Minute)
	},
	"restart one by one": func(s script) {
		s.callers.gapless = true
		s.up(s.a, s.b, s.c)
		for _, m := range s.machines {
			m.process.stop()
			s.awaitStops(drainTimeout)
		}
		for _, m := range s.machines {
			m.start(scriptLease)
			s.keepCalling(5 * time.Second)
		}
		s.settle(time.Minute)
	},
	// Nobody can call B, though B can call them. A then leaves, with no peer fit to take its groups.
	"unreachable newcomer": func(s script) {
		s.callers.gapless = true
		s.up(s.a)
		s.sever(s.a, s.b, 20*time.Second, false)
		s.b.start(scriptLease)
		s.keepCalling(15 * time.Second)
		if state := s.b.process.node.View().State(); state != lease.Isolated {
			s.broke(service, "a node that cannot be called is %s", state)
		}
		s.a.process.stop()
		s.awaitStops(5 * time.Second)
		s.up(s.a)
	},
	"cut off from the store alone": func(s script) {
		s.up(s.a, s.b)
		s.cutOff(s.a.process, time.Minute)
		s.until("the takeover", func() bool { return s.take(s.b, 1) })
		b, r := s.callers.everyKey(), allocator.Result{}
		s.a.process.serve(func() { s.a.process.answer(context.Background(), dispatch.Trip{Wait: time.Second}, &b, &r) }, func(bool) {})
		s.wait(time.Second)
		if slices.ContainsFunc(r.Outcomes, func(o allocator.Outcome) bool { return !o.OK() }) {
			s.broke(service, "a second after the takeover, the old owner gives %v", r.Outcomes)
		}
	},
	"hold through an eviction": func(s script) {
		s.maxBytes = 1
		s.up(s.a)
		k := &s.callers.keys[0]
		s.callers.try(s.a.process, allocator.Batch{Op: allocator.Next, Count: 1, Hold: time.Minute, Hashes: []uint64{k.hash}})
		s.callers.try(s.a.process, allocator.Batch{Op: allocator.Commit, Hashes: []uint64{k.hash}, IDs: []int64{s.callers.result.IDs[0]}})
		if !s.callers.result.Outcomes[0].OK() {
			s.broke(gaps, "a hold was lost in an eviction")
		}
	},
}
