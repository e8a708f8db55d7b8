package generator

import (
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/snowflake"
)

// longestStreak bounds how late a step of the wall clock is noticed, where a tick is longer.
const longestStreak = time.Millisecond

// A streak is single snowflakes that follow each other within one tick. Each is the last with its sequence
// raised by one, so all that it needs is the monotonic clock, to see that the tick has not ended.
type streak struct {
	line        *timeline
	last, shard int64
	until       time.Duration
}

// beginStreak follows an ID that a worker has made at the given time. The lock is held.
func (w *worker) beginStreak(id, shard int64, now lease.Instant) {
	l := w.line.layout
	if at := w.line.current; at.sequence > 0 && at.sequence < l.PerTick() {
		left := l.Time(tickAt(l, now.Wall) + 1).Sub(time.UnixMicro(now.Wall))
		w.streak = streak{w.line, id, shard, now.Mono + min(left, longestStreak)}
	}
}

// continueStreak returns the next ID, if there is a streak and it has one.
func (g *generator) continueStreak(shard int64) (id int64, ok bool) {
	g.mu.Lock()
	s := &g.streak
	if ok = s.line != nil && s.shard == shard && s.line.current.sequence < s.line.perTick && g.set.cfg.Monotonic() < s.until; ok {
		// With the other bits set, the carry runs through them from one piece of the sequence to the next.
		mask := s.line.sequenceMask
		s.last = s.last&^mask | ((s.last|^mask)+1)&mask
		s.line.current.sequence++
		g.issued++
	}
	id = s.last
	g.mu.Unlock()
	return id, ok
}

func sequenceMask(l *snowflake.Layout) int64 {
	// Every part is in range. Both IDs have the datacenter.
	first, _ := l.Encode(snowflake.Parts{})
	last, _ := l.Encode(snowflake.Parts{Sequence: l.PerTick() - 1})
	return first ^ last
}
