package sim

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

const scriptLease = 3 * time.Second

// A script is a world with one schedule of faults that seeds would seldom hit. The checks are the same.
type script struct {
	*world
	a, b, c *machine
}

func TestSchedules(t *testing.T) {
	for name, play := range schedules() {
		t.Run(name, func(t *testing.T) {
			var trace io.Writer
			if *traceSchedules {
				trace = os.Stdout
			}
			w := newWorld(1, trace)
			defer w.close()
			w.layout, w.step, w.countersWait, w.rideOut = layouts()[2], 10_000, 30*time.Second, 0
			w.build(3)
			w.callers.greedy = true
			if play(script{w, w.machines[0], w.machines[1], w.machines[2]}); w.failure != nil {
				t.Fatal(w.failure)
			}
		})
	}
}

// up starts nodes, and waits until every group is where it belongs and every key has had an ID.
func (s script) up(machines ...*machine) {
	for _, m := range machines {
		m.start(scriptLease)
	}
	s.settle(time.Minute)
}

func (s script) withSegment() {
	s.orders.define("segment", map[string]string{"kind": "segment", "step": "50", "max-step": "50"})
}

func (s script) withOrdered() {
	s.orders.define("ordered", map[string]string{"kind": "snowflake", "layout": "time:41 shard:1 sequence:2", "epoch": "2021-01-01", "unit": "10ms"})
}

func (s script) generate(m *machine, name string, count int) bool {
	return s.orders.try(m.process, generator.Request{Name: name, Here: true}, count)
}

// keepCalling tries every key and generator on every node for a while.
func (s script) keepCalling(d time.Duration) {
	for end := s.now + d; s.now < end && s.failure == nil; s.wait(20 * time.Millisecond) {
		for _, p := range s.processes() {
			s.callers.callAll(p)
		}
	}
}

// until lets time pass until a condition holds. A schedule in which it never does shows nothing.
func (s script) until(what string, done func() bool) {
	for deadline := s.now + time.Minute; s.failure == nil && !done(); s.wait(time.Millisecond) {
		if s.now > deadline {
			s.broke(service, "the schedule is stuck before %s", what)
			return
		}
	}
}

// take takes IDs for every key, and reports whether it got them all.
func (s script) take(m *machine, count int64) bool {
	b := s.callers.everyKey()
	b.Count = count
	return s.callers.try(m.process, b)
}

func (s script) advanceToHorizon(m *machine) {
	b := s.callers.everyKey()
	b.Op, b.IDs = allocator.Advance, slices.Repeat([]int64{m.clock().Wall}, keyCount)
	s.until("the advance", func() bool { return s.callers.try(m.process, b) })
}

// onWrite changes the trip of a process's next write that matches, and returns whether that has happened.
func (s script) onWrite(m *machine, match func(store.Change) bool, change func(*trip)) (sprung func() bool) {
	p := m.process
	p.trap = func(changes []store.Change, t *trip) bool {
		matched := slices.ContainsFunc(changes, match)
		if matched {
			change(t)
		}
		return matched
	}
	return func() bool { return p.trap == nil }
}

func named(prefix string) func(store.Change) bool {
	return func(c store.Change) bool { return strings.HasPrefix(c.Name, prefix) }
}

func loseReply(t *trip) { t.replyLost = true }

func (s script) rollBack(to moment) {
	s.store.restore(to)
	s.store.restart()
}

// recoverAtWorst flushes the store, and has a node recover it whose clocks make the floor as low as it can be.
func (s script) recoverAtWorst() {
	for _, p := range s.processes() {
		p.kill()
	}
	s.store.flush()
	s.c.offset, s.c.rate = -maxOffset, 1.045
	s.c.start(scriptLease)
	s.keepCalling(3 * lease.Skew)
}
