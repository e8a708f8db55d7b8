package generator

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

const (
	// A range is sized to last this long, or three times the ride-out, and the next is fetched when half
	// of that is left. So a steady load outlasts a store outage of up to half of it.
	rangeLasts = 90 * time.Second
	// The rate is measured over the last one to two windows, and never over less than half of one, since
	// a burst is a poor guide.
	rateWindow = 10 * time.Second
	// A range takes at most this share of what is left below the maximum, as a crash discards it.
	shareOfRest = 16
	// At the horizon, a range that nobody waits for is fetched only once it has grown this long.
	horizonGain = time.Second
)

// A segment is this node's stock of one counter's IDs.
type segment struct {
	*generator
	ranges []idRange // lowest first
	stock  int64
	// wanted is the largest call that found too few.
	wanted int64
	// used counts IDs since usedSince, and earlier those of the window before.
	used, earlier           int64
	usedSince, earlierSince time.Duration

	session *lease.Session
	// These are the Whole of the last views in which it could and could not be listed. They belong to step.
	listedAt, refusedAt string
	// ended is why there can be no next range. It is checked again after searchEvery.
	ended error
	// restUntil puts off the next look at the store.
	restUntil time.Duration
	// richer is the node that took the last range, if that left no room below this clock's horizon. One
	// whose clock is a little ahead could do so for as long as it is busy.
	richer lease.Peer
	// An operator asked for advanceTo, and the store has acknowledged advanced. Both are of this session.
	advanceTo, advanced int64
	// run is of this session too, and belongs to step.
	run run
}

// An idRange is count IDs, a stride apart.
type idRange struct{ first, count int64 }

func (r idRange) empty() bool { return r.count == 0 }

func (c *segment) records(*lease.Session) []*lease.Record { return nil }

// take is all or nothing, so that a call which fails near the maximum burns no ID.
func (c *segment) take(ids []int64, req Request, now lease.Instant) (int, Stall, error) {
	count := int64(len(ids))
	for req.Consecutive && len(c.ranges) > 1 && c.ranges[0].count < count {
		c.stock, c.ranges = c.stock-c.ranges[0].count, c.ranges[1:]
	}
	if c.stock < count && c.set.closed.Load() {
		stall := waitFor("this node is stopping")
		if !req.Here {
			stall.Via, _ = c.set.ring.Load().healthyPeer(c.set.cfg.Address, c.set.turn.Add(1))
		}
		return 0, stall, nil
	}
	if c.stock < count {
		if c.wanted == 0 && c.ended == nil {
			c.restUntil = 0
		}
		c.wanted = max(c.wanted, count)
		c.wake(now)
		stall := waitFor("its next range is being fetched")
		if !req.Here && !req.Consecutive {
			stall.Via = c.richer
		}
		return 0, stall, c.ended
	}
	for rest := ids; len(rest) > 0; {
		r := &c.ranges[0]
		n := min(r.count, int64(len(rest)))
		for i := range rest[:n] {
			rest[i] = r.first + int64(i)*c.def.Stride
		}
		if rest, r.first, r.count = rest[n:], r.first+n*c.def.Stride, r.count-n; r.count == 0 {
			c.ranges = c.ranges[1:]
		}
	}
	c.stock -= count
	c.count(count, now.Mono)
	if c.stock < (c.size(now.Mono)+1)/2 {
		c.wake(now)
	}
	return len(ids), Stall{}, nil
}

func (c *segment) count(n int64, now time.Duration) {
	switch age := now - c.usedSince; {
	case age > 2*rateWindow || c.used == 0:
		c.earlier, c.earlierSince, c.used, c.usedSince = 0, now, 0, now
	case age > rateWindow:
		c.earlier, c.earlierSince, c.used, c.usedSince = c.used, c.usedSince, 0, now
	}
	c.used += n
}

// size returns how many IDs the next range should have.
func (c *segment) size(now time.Duration) int64 {
	perRange := float64(c.used+c.earlier) * float64(max(rangeLasts, 3*c.set.cfg.RideOut)) / float64(max(now-c.earlierSince, rateWindow/2))
	size := int64(min(perRange, float64(c.def.maxStep)))
	if len(c.ranges) > 0 {
		size = min(size, (c.def.Max-c.ranges[0].first)/c.def.Stride/shareOfRest)
	}
	return max(c.def.Step, size)
}

// dropThrough discards the stock up to and including an ID.
func (c *segment) dropThrough(id int64) {
	for i := range c.ranges {
		if r := &c.ranges[i]; r.first <= id {
			n := min(r.count, (id-r.first)/c.def.Stride+1)
			r.first, r.count, c.stock = r.first+n*c.def.Stride, r.count-n, c.stock-n
		}
	}
	c.ranges = slices.DeleteFunc(c.ranges, idRange.empty)
}

func (c *segment) add(r idRange) {
	c.stock += r.count
	if n := len(c.ranges); n > 0 && c.ranges[n-1].first+c.ranges[n-1].count*c.def.Stride == r.first {
		c.ranges[n-1].count += r.count
	} else {
		c.ranges = append(c.ranges, r)
	}
}

func (c *segment) step(ctx context.Context, view *lease.View) (bool, error) {
	s := view.Session
	now, _ := c.set.trustedTime(view)
	if _, valid := s.Check(); !valid {
		return false, nil
	}
	listed, err := c.list(ctx, view)
	if err != nil {
		return false, err
	}
	var size, short, advanceTo int64
	c.locked(func() {
		c.enter(s)
		if c.advanceTo > c.advanced {
			advanceTo = c.advanceTo
		}
		// Until its first call, a generator takes no range that a restart would waste.
		short = c.wanted - c.stock
		if low := c.used > 0 && c.stock < (c.size(now.Mono)+1)/2; (short > 0 || low) && now.Mono >= c.restUntil && !c.set.closed.Load() {
			size = max(c.size(now.Mono), short)
		}
	})
	if size == 0 && advanceTo == 0 {
		return false, nil
	}
	record := lease.SegmentRecord(c.def.Name)
	if err := s.Read(ctx, []*lease.Record{record}); err != nil {
		return false, err
	}
	if record.Err != nil {
		c.locked(func() { c.advanceTo = 0 })
		return c.end(now, c.unreadable(record)), nil //nolint:nilerr // It is for callers. The step has not failed.
	}
	if advanceTo > 0 {
		return true, c.storeAdvance(ctx, record, advanceTo)
	}
	if !listed {
		return c.end(now, failf(ErrRefused, "generator %s: the store was repaired before any node of this release had this segment, so its ceiling is unknown; "+
			"run `seqd generator advance %[1]s ID` with an ID above all that it issued, or 1 if it is new", c.def.Name)), nil
	}
	return c.fetch(ctx, view, record, now, size, short)
}

// list reports whether the segment is listed in the store, or now has been.
func (c *segment) list(ctx context.Context, view *lease.View) (listed bool, err error) {
	if c.listedAt != view.Whole && (c.refusedAt != view.Whole || c.advanced > 0) {
		listed, err = view.Session.ListSegment(ctx, c.def.Name, c.advanced > 0 && c.session == view.Session)
		switch {
		case listed:
			c.listedAt = view.Whole
		case err == nil:
			c.refusedAt = view.Whole
		}
	}
	return c.listedAt == view.Whole, err
}

// enter starts a session. If the floor is now above the maximum, the counter will resume wherever an
// operator says, which may be within the stock.
func (c *segment) enter(s *lease.Session) {
	if c.session == s {
		return
	}
	if c.session != nil && c.session.Era() != s.Era() && c.def.Max <= s.Floor() {
		c.dropThrough(c.def.Max)
	}
	c.session, c.ended, c.advanceTo, c.advanced, c.run = s, nil, 0, 0, run{}
}

func (c *segment) end(now lease.Instant, why error) bool {
	c.locked(func() { c.ended, c.wanted, c.restUntil = why, 0, now.Mono+searchEvery })
	return true
}

func (c *segment) fetch(ctx context.Context, view *lease.View, record *lease.Record, now lease.Instant, size, short int64) (bool, error) {
	d, s := c.def, c.session
	base, mark := max(record.Ceiling, d.Start-1), record.Owner
	if d.Max > s.Floor() {
		base, mark = max(base, s.Floor()), s.ID()
	} else if record.Owner != s.Era() {
		return c.end(now, failf(ErrRefused, "generator %s: the store lost writes, and the safe place to resume is above its max; "+
			"once every node has rejoined or stopped, run `seqd generator advance %[1]s ID` with an ID above all that it issued", d.Name)), nil
	}
	first := base + 1 + ((d.Offset-base-1)%d.Stride+d.Stride)%d.Stride
	if first > d.Max {
		return c.end(now, failf(ErrRefused, "generator %s has reached its max, %d; raise it or define a new one", d.Name, d.Max)), nil
	}
	left := (d.Max-first)/d.Stride + 1
	count := min(size, left, max(left/shareOfRest, d.Step, short))

	if last := first + (count-1)*d.Stride; last > now.Wall {
		gain, rest := horizonGain, horizonGain/2
		if short > 0 {
			gain, rest = minGain, 2*retryEvery
		}
		if now.Wall-first < gain.Microseconds() {
			var richer lease.Peer
			if record.Owner != s.ID() {
				richer, _ = view.Peer(record.Owner)
			}
			c.locked(func() { c.richer, c.restUntil = richer, now.Mono+rest })
			return false, nil
		}
		count = (now.Wall-first)/d.Stride + 1
	}
	stored, runFirst := record.Ceiling, first
	if c.run.reaches(record) {
		runFirst = c.run.first
	}
	if err := s.Take(ctx, record, first+(count-1)*d.Stride, mark); err != nil {
		return false, err
	}
	c.run = run{runFirst, record.Owner, record.Epoch, record.Ceiling}
	if base > stored && base == s.Floor() {
		c.set.cfg.Log.Warn("a segment jumps", "generator", d.Name, "to", first, "why", "the store lost writes, so it resumes from the floor")
	}
	c.locked(func() {
		c.add(idRange{first, count})
		if c.ended, c.richer = nil, (lease.Peer{}); c.stock >= c.wanted {
			c.wanted = 0
		}
	})
	return true, nil
}
