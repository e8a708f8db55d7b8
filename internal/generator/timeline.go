package generator

import (
	"cmp"
	"slices"
	"time"

	"github.com/seqd/seqd/snowflake"
)

const (
	// A sleeper wakes late. So that it does not lose the ticks it waited for, a timeline that has used
	// a tick up may trail the clock by this much.
	catchUp = 5 * time.Millisecond
	// minGain is the least that a raise must gain, even for a caller who waits.
	minGain = 5 * time.Millisecond
	// maxUnused bounds the stretches of unused ticks that are kept to borrow from.
	maxUnused = 4096
)

// A timeline hands out the ticks of one grant, each sequence number once. It reads no clock.
type timeline struct {
	layout *snowflake.Layout
	worker int64
	// perTick and sequenceMask are the layout's.
	perTick, sequenceMask int64
	// ceiling is a stored time. No tick that begins after it is used.
	ceiling, lastTick int64
	// current only moves forward. It is ahead of the clock while the timeline runs on logical time.
	current position
	trail   int64 // how many ticks current may trail the clock by

	// borrowed and unused are wholly behind current.
	borrowing bool
	borrowed  position
	unused    []stretch
}

// A position is a tick and its next sequence number.
type position struct{ tick, sequence int64 }

// A stretch is the ticks from one up to, and not including, another.
type stretch struct{ from, to int64 }

func tickAt(l *snowflake.Layout, wall int64) int64 { return l.Tick(time.UnixMicro(wall)) }

// newTimeline starts after base, the ceiling of every earlier grant.
func newTimeline(d *Definition, worker, base, wall int64) *timeline {
	l := d.Layout
	// Tick 0 is left out, since it could make the ID 0.
	first := max(tickAt(l, base)+1, tickAt(l, wall), 1)
	return &timeline{
		layout: l, worker: worker, perTick: l.PerTick(), sequenceMask: sequenceMask(l), current: position{tick: first},
		borrowing: d.borrow, borrowed: position{sequence: l.PerTick()},
	}
}

// raise publishes a ceiling that the store has acknowledged.
func (t *timeline) raise(ceiling int64) {
	t.ceiling, t.lastTick = ceiling, tickAt(t.layout, ceiling)
}

// spent reports whether nothing can be issued at this time without a raise.
func (t *timeline) spent(wall int64) bool {
	return max(t.current.tick, tickAt(t.layout, wall)) > t.lastTick
}

// due reports whether to raise the ceiling to reach ahead of the clock.
func (t *timeline) due(wall int64, reach time.Duration) bool {
	gain := time.Duration(wall-t.ceiling)*time.Microsecond + reach
	return gain >= reach/4 || gain >= minGain && t.spent(wall) && tickAt(t.layout, wall+reach.Microseconds()) > t.lastTick
}

// fill encodes IDs until it has to stop: for the next tick, which is wait away, or else for a raise.
func (t *timeline) fill(ids []int64, shard, wall int64) (n int, wait time.Duration, err error) {
	clock, perTick := tickAt(t.layout, wall), t.layout.PerTick()
	if clock > t.lastTick {
		return 0, 0, nil
	}
	if clock > t.current.tick+t.trail {
		t.skipTo(clock)
	}
	for n < len(ids) && t.current.tick <= t.lastTick {
		at := &t.current
		if at.sequence == perTick {
			if at.tick != clock {
				*at = position{tick: at.tick + 1}
				continue
			}
			if at = t.borrow(); at == nil {
				t.trail = int64(catchUp/t.layout.Unit()) + 1
				return n, t.layout.Time(clock + 1).Sub(time.UnixMicro(wall)), nil
			}
		}
		count := int(min(int64(len(ids)-n), perTick-at.sequence))
		parts := snowflake.Parts{Tick: at.tick, Worker: t.worker, Shard: shard, Sequence: at.sequence}
		if err := t.layout.Fill(ids[n:n+count], parts); err != nil {
			return n, 0, err
		}
		n, at.sequence = n+count, at.sequence+int64(count)
	}
	return n, 0, nil
}

// skipTo moves on to the clock's tick. The sequence carries on from where it was, within a quarter of
// its range, because a lone ID in each tick would otherwise always end in zeros, and people shard by id % n.
func (t *timeline) skipTo(clock int64) {
	if from := t.current.tick + 1; t.borrowing && from < clock {
		if len(t.unused) == maxUnused {
			slices.SortFunc(t.unused, func(a, b stretch) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
			t.unused = t.unused[:maxUnused/2]
		}
		t.unused = append(t.unused, stretch{from, clock})
	}
	perTick := t.layout.PerTick()
	t.current, t.trail = position{clock, t.current.sequence & (min(perTick, max(perTick/4, 16)) - 1)}, 0
}

// borrow returns a position in a tick that passed unused, or nil.
func (t *timeline) borrow() *position {
	if t.borrowed.sequence < t.layout.PerTick() {
		return &t.borrowed
	}
	if len(t.unused) == 0 {
		return nil
	}
	last := &t.unused[len(t.unused)-1]
	last.to--
	if t.borrowed = (position{tick: last.to}); last.to == last.from {
		t.unused = t.unused[:len(t.unused)-1]
	}
	return &t.borrowed
}
