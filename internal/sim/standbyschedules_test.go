package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

func namesLink(c store.Change) bool { return named("g/")(c) && len(strings.Fields(c.New)) > 7 }

func (s script) awaitTakeoverBy(m *machine) {
	s.until("the takeover", func() bool { return m.process.node.Groups().Counts().Promotions.Load() > 0 })
}

// bindUnheard has B take over from A, which never learns that its record named B, and is then let go on.
func (s script) bindUnheard() {
	s.up(s.a)
	s.b.start(scriptLease)
	s.until("the bind", s.onWrite(s.a, namesLink, loseReply))
	s.wait(5 * time.Millisecond)
	s.a.process.stuckTill = s.now + time.Minute
	s.freeze(s.a.process, 700*time.Millisecond)
	s.awaitTakeoverBy(s.b)
}

// withAKeyFromAToC names the machines so that C's joining takes a group from A, and puts a key in that group.
func (s script) withAKeyFromAToC() script {
	two := router.Place(s.table.Groups(), []string{s.a.address, s.b.address})
	group := slices.Index(router.Place(s.table.Groups(), []string{s.a.address, s.b.address, s.c.address}), s.c.address)
	if two[group] != s.a.address {
		s.a, s.b = s.b, s.a
	}
	s.putIn(group, &s.callers.keys[0])
	return s
}

func (s script) putIn(group int, k *key) {
	for ; k.group != group; k.group, _ = s.table.Locate(k.hash) {
		k.hash++
	}
}

// releaseAndFlush has B serve what it took from A, and release some of that to a newcomer. The store is flushed
// before that one has claimed it, or A has learned of any of this.
func (s script) releaseAndFlush() {
	s.a.process.tasks[node.Work].frozenTill = new(s.now + 3*time.Second)
	s.keepCalling(50 * time.Millisecond)
	s.c.start(scriptLease).stuckTill = s.now + time.Minute
	s.until("the release", s.onWrite(s.b, func(c store.Change) bool { return named("g/")(c) && len(strings.Fields(c.New)) == 6 }, func(*trip) {}))
	s.wait(10 * time.Millisecond)
	s.b.process.tasks[node.Work].frozenTill = new(s.now + 4*time.Second) // or it would miss its claim, and begin an era
	s.store.flush()
	s.a.process.stuckTill, s.c.process.stuckTill = 0, 0
	s.keepCalling(10 * time.Second)
	s.requireNoFloor()
}

// These run with standbys, and a long ride-out.
var schedulesOfStandbys = map[string]func(script){
	"reply to a bind is lost": func(s script) {
		s.bindUnheard()
		s.a.process.trouble(s.a.process.stuckTill)
		s.keepCalling(5 * time.Second)
	},
	"reply to a bind is lost, and the standby releases before a flush": func(s script) {
		s = s.withAKeyFromAToC()
		s.bindUnheard()
		s.releaseAndFlush()
	},
	"standby takes over and releases before a flush": func(s script) {
		s = s.withAKeyFromAToC()
		s.up(s.a, s.b)
		s.a.process.stuckTill = s.now + time.Minute
		s.freeze(s.a.process, 700*time.Millisecond)
		s.awaitTakeoverBy(s.b)
		s.releaseAndFlush()
	},
	"standby takes over before a flush": func(s script) {
		s.up(s.a, s.b)
		s.a.process.stuckTill = s.now + 2*time.Second
		s.freeze(s.a.process, 700*time.Millisecond)
		s.awaitTakeoverBy(s.b)
		s.keepCalling(100 * time.Millisecond)
		s.store.flush()
		s.keepCalling(5 * time.Second)
		s.requireNoFloor()
	},
	"restore in place after a takeover": func(s script) {
		s.up(s.a, s.b)
		s.wait(time.Second)
		dump := s.store.before(0)
		s.wait(7 * time.Second)
		s.cutOff(s.a.process, time.Minute)
		s.freeze(s.a.process, 700*time.Millisecond)
		s.awaitTakeoverBy(s.b)
		s.keepCalling(400 * time.Millisecond)
		// Neither has a beat before A's next write.
		s.a.process.tasks[node.Beat].frozenTill = new(s.now + 1400*time.Millisecond)
		s.freeze(s.b.process, 1400*time.Millisecond)
		s.store.restore(dump)
		s.a.process.cutTill = s.now
		s.keepCalling(1400 * time.Millisecond)
	},
	"snapshot is lost": func(s script) {
		s.up(s.a)
		s.b.start(scriptLease)
		s.until("B to serve", func() bool { return s.b.process.node.View().State() == lease.Serving })
		s.a.process.node.Poll()
		s.sever(s.a, s.b, time.Second, false)
		bound := s.onWrite(s.a, func(c store.Change) bool { return namesLink(c) && s.b.process.node.Groups().CopiedBytes() == 0 }, func(*trip) {})
		if s.wait(300 * time.Millisecond); bound() {
			s.broke(gaps, "a record names a standby that has nothing")
		}
	},
	"crash just after a hold expires": func(s script) {
		s.up(s.a, s.b)
		k := &s.callers.keys[0]
		owner, heir := s.a, s.b
		hold := allocator.Batch{Op: allocator.Next, Count: 1, Hold: 330 * time.Millisecond, Hashes: []uint64{k.hash}}
		if !s.callers.try(owner.process, hold) {
			owner, heir = heir, owner
			s.callers.try(owner.process, hold)
		}
		id := s.callers.result.IDs[0]
		s.until("the expiry", func() bool {
			s.callers.try(owner.process, allocator.Batch{Op: allocator.Sync, Hashes: hold.Hashes})
			return k.settled >= id
		})
		k.writers[id].skipped = true
		owner.process.kill()
		s.until("the commit", func() bool {
			return s.callers.try(heir.process, allocator.Batch{Op: allocator.Commit, Hashes: hold.Hashes, IDs: []int64{id}})
		})
		s.wait(time.Second)
	},
	"crash just after an eviction": func(s script) {
		busy, idle := &s.callers.keys[0], &s.callers.keys[1]
		group := slices.Index(router.Place(s.table.Groups(), []string{s.a.address, s.b.address}), s.a.address)
		s.putIn(group, busy)
		s.putIn(group, idle)
		s.b.start(scriptLease)
		s.maxBytes = 1
		s.up(s.a)
		s.until("the standby", func() bool { return len(s.a.process.node.Groups().Counts().UnprotectedGroups()) == 0 })
		// The eviction that follows this lifts the idle key, and only a reader hears of that.
		s.callers.try(s.a.process, allocator.Batch{Op: allocator.Next, Count: 7, Hashes: []uint64{busy.hash}})
		s.callers.try(s.a.process, allocator.Batch{Op: allocator.Sync, Hashes: []uint64{idle.hash}})
		s.wait(100 * time.Millisecond)
		s.a.process.kill()
		s.awaitTakeoverBy(s.b)
		s.keepCalling(time.Second)
	},
	"owner and standby lose touch": func(s script) {
		s.up(s.a, s.b)
		s.callers.gapless = true
		s.freeze(s.a.process, 700*time.Millisecond)
		s.sever(s.a, s.b, 15*time.Second, true)
		s.keepCalling(20 * time.Second)
		s.settle(time.Minute)
	},
	"a standby with no room joins": func(s script) {
		s.up(s.a, s.b)
		s.maxBytes = 32
		s.c.start(scriptLease)
		s.wait(10 * time.Second)
		if slices.ContainsFunc([]*machine{s.a, s.b}, func(m *machine) bool { return len(m.process.node.Groups().Counts().UnprotectedGroups()) > 0 }) {
			s.broke(service, "a group has given up its standby for one with no room")
		}
	},
	"floor while a standby has a copy": func(s script) {
		s.up(s.a, s.b)
		s.a.process.kill()
		s.store.flush()
		s.keepCalling(longRide + 3*lease.Skew)
		if !s.take(s.b, 1) || slices.Min(s.callers.result.IDs) < beginning {
			s.broke(order, "a key did not resume from the floor")
		}
	},
}
