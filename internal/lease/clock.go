package lease

import "time"

// Skew is the most by which a wall clock may read behind an earlier reading of any other, and also
// the longest lease. It is a constant of the stored format: every node must assume the same.
const Skew = 5 * time.Second

// Instant is one reading of a machine's two clocks.
type Instant struct {
	// Wall is the Unix time in microseconds, and so the horizon. It may step either way.
	Wall int64
	// Mono counts from an arbitrary start. It never steps, but stops while the machine is suspended.
	Mono time.Duration
}

func (t Instant) add(d time.Duration) Instant { return Instant{t.Wall + d.Microseconds(), t.Mono + d} }

// before reports whether both clocks agree that t is earlier than u.
func (t Instant) before(u Instant) bool { return t.Wall < u.Wall && t.Mono < u.Mono }

// capped returns t, with neither clock later than limit's.
func (t Instant) capped(limit Instant) Instant {
	return Instant{min(t.Wall, limit.Wall), min(t.Mono, limit.Mono)}
}

// later picks by the monotonic clock, and keeps the two readings of one instant together.
func later(t, u Instant) Instant {
	if u.Mono >= t.Mono {
		return u
	}
	return t
}

// aheadOf returns how far t's wall clock is ahead of one that read u and has run steadily since.
func (t Instant) aheadOf(u Instant) time.Duration {
	return time.Duration(t.Wall-u.Wall)*time.Microsecond - (t.Mono - u.Mono)
}

// Clock reads the time.
type Clock func() Instant

var started = time.Now()

// SystemClock is the machine's Clock.
func SystemClock() Instant {
	now := time.Now()
	return Instant{Wall: now.UnixMicro(), Mono: now.Sub(started)}
}

// Monotonic is the Mono of SystemClock.
func Monotonic() time.Duration { return time.Since(started) }
