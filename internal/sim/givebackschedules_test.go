package sim

import (
	"strconv"
	"time"

	"github.com/seqd/seqd/internal/generator"
)

// segmentID waits for one ID of the segment, from a node's own stock.
func (s script) segmentID(m *machine) int64 {
	ids := make([]int64, 1)
	s.until("a segment's ID", func() bool {
		n, _, _ := checkedGenerators{m.process.node.Generators(), m.process}.Generate(ids, generator.Request{Name: "segment", Here: true})
		return n == 1
	})
	return ids[0]
}

func (s script) segmentCeiling() int64 {
	ceiling, _ := strconv.ParseInt(fieldsOf(s.store.Memory, "s/segment")[2], 10, 64)
	return ceiling
}

// lastToTake starts the nodes, and leaves A with the last range, of which it has issued up to the ID returned.
func (s script) lastToTake(others ...*machine) int64 {
	s.withSegment()
	s.up(append(others, s.a)...)
	for before := s.segmentCeiling(); s.failure == nil; {
		if id := s.segmentID(s.a); id > before {
			return id
		}
	}
	return 0
}

// giveBack stops A, and returns once its give-back has been sent.
func (s script) giveBack(change func(*trip)) {
	sprung := s.onWrite(s.a, named("s/"), change)
	s.a.process.stop()
	s.until("the give-back", sprung)
}

// drawOnAll uses up every node's stock, and some ranges after it.
func (s script) drawOnAll(d time.Duration) {
	for end := s.now + d; s.now < end && s.failure == nil; s.wait(20 * time.Millisecond) {
		for _, p := range s.processes() {
			s.generate(p.machine, "segment", 7)
			s.generate(p.machine, "segment", 1)
		}
	}
}

// These run with a long ride-out, so that a loss is repaired where it can be.
var schedulesOfGiveBacks = map[string]func(script){
	"segment across a restart": func(s script) {
		last := s.lastToTake()
		s.a.process.stop()
		s.awaitStops(drainTimeout)
		s.a.start(scriptLease)
		if id := s.segmentID(s.a); id != last+1 {
			s.broke(gaps, "%d follows %d", id, last)
		}
	},
	"reply to a give-back is lost": func(s script) {
		s.lastToTake(s.b)
		s.giveBack(loseReply)
		s.drawOnAll(3 * time.Second)
	},
	"give-back lands after a later take": func(s script) {
		s.lastToTake(s.b)
		s.giveBack(func(t *trip) { t.there = 300 * time.Millisecond })
		s.drawOnAll(3 * time.Second)
	},
	"stop after a later take": func(s script) {
		s.lastToTake(s.b)
		s.until("B's take", func() bool { return s.generate(s.b, "segment", 200) })
		s.a.process.stop()
		s.awaitStops(drainTimeout)
		s.drawOnAll(3 * time.Second)
	},
	// B's take is under way while A gives back, and C takes what was given.
	"take from before a give-back": func(s script) {
		s.lastToTake(s.b, s.c)
		s.giveBack(func(t *trip) { t.there = 100 * time.Millisecond })
		sprung := s.onWrite(s.b, named("s/"), func(t *trip) { t.there = 300 * time.Millisecond })
		s.until("B's take", func() bool { s.generate(s.b, "segment", 7); return sprung() })
		s.wait(150 * time.Millisecond)
		s.drawOnAll(4 * time.Second)
	},
	// The advance is within A's stock. A is not told, and takes the range after it.
	"advance before a give-back": func(s script) {
		promised := s.lastToTake() + 45
		s.b.start(scriptLease)
		s.until("the advance", func() bool { return s.orders.advance(s.b.process, promised) })
		before := s.segmentCeiling()
		for s.segmentCeiling() == before && s.failure == nil {
			s.segmentID(s.a)
			s.wait(20 * time.Millisecond)
		}
		s.giveBack(func(*trip) {})
		s.awaitStops(drainTimeout)
		s.drawOnAll(time.Second)
	},
	"failover loses a give-back": func(s script) {
		s.lastToTake(s.b)
		var replica moment
		s.giveBack(func(*trip) { replica = s.store.before(0) })
		s.drawOnAll(200 * time.Millisecond)
		s.rollBack(replica)
		s.drawOnAll(longRide + 15*time.Second)
	},
	"failover keeps a give-back and loses a take": func(s script) {
		s.lastToTake(s.b, s.c)
		s.giveBack(func(*trip) {})
		s.awaitStops(drainTimeout)
		s.wait(time.Second)
		replica := s.store.before(0)
		s.until("B's take", func() bool { return s.generate(s.b, "segment", 200) })
		s.rollBack(replica)
		s.drawOnAll(5 * time.Second)
		s.requireNoFloor()
	},
	// The repair brings back the ceiling that C read before the give-back.
	"flush after a give-back": func(s script) {
		s.lastToTake(s.b)
		s.c.start(scriptLease)
		s.wait(3 * time.Second)
		s.giveBack(func(*trip) {})
		s.awaitStops(drainTimeout)
		s.wait(time.Second)
		s.segmentID(s.c)
		s.store.flush()
		s.drawOnAll(5 * time.Second)
		s.requireNoFloor()
	},
	// A's stock is from below the floor, and B's range from above it.
	"stop after a recovery": func(s script) {
		s.lastToTake(s.b)
		s.recover(false)
		s.wait(longRide + 15*time.Second)
		s.until("B's take", func() bool { return s.generate(s.b, "segment", 200) })
		before := s.segmentCeiling()
		s.a.process.stop()
		s.awaitStops(drainTimeout)
		if after := s.segmentCeiling(); after < before {
			s.broke(order, "the segment went from %d to %d", before, after)
		}
	},
}
