package generator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/snowflake"
)

// A generator is one Definition at work.
type generator struct {
	set    *Set
	def    *Definition
	opaque *permutation

	// mu guards the rest and the source. It is never held during a store call, and Step reads the clock
	// before it takes it.
	mu     sync.Mutex
	source source // nil for UUIDs
	// pinnedIn is the last session that compared the definition with the store's, and refusal is why they differ.
	pinnedIn *lease.Session
	pinnedAt string // the view's Whole then
	refusal  error
	removed  bool
	clock    clockWatch
	streak   streak
	wokeAt   time.Duration
	warnedAt time.Duration

	issued, waitsForTick, waitsForClock int64
}

// A source is the part of a generator that differs by kind.
type source interface {
	// take fills what it can of ids, and says why if that is not all. The lock is held.
	take(ids []int64, req Request, now lease.Instant) (int, Stall, error)
	// step does the next piece of store work, if there is any, and reports whether it did.
	step(ctx context.Context, view *lease.View) (bool, error)
	// records returns what it has claimed. The lock is held.
	records(*lease.Session) []*lease.Record
}

func (s *Set) newGenerator(def *Definition) *generator {
	g := &generator{set: s, def: def, wokeAt: -time.Hour, warnedAt: -warnEvery}
	if def.Opaque() {
		g.opaque = newPermutation(def.key)
	}
	switch def.Kind {
	case Snowflake:
		g.source = &worker{generator: g}
	case Ordered:
		g.source = newShards(g)
	case Segment:
		g.source = &segment{generator: g}
	}
	return g
}

func (g *generator) generate(ids []int64, req Request) (n int, stall Stall, err error) {
	g.mu.Lock()
	// Read under the lock, or two callers' readings could be taken for a step back.
	now := g.set.cfg.Clock()
	g.streak = streak{}
	switch {
	case g.removed:
		stall = waitFor("the generator is being reconfigured")
	case g.refusal != nil:
		err = g.refusal
	case g.def.Layout != nil:
		stall, err = g.checkClock(now)
	}
	if err == nil && stall.Reason == "" {
		n, stall, err = g.source.take(ids, req, now)
		g.issued += int64(n)
	}
	g.mu.Unlock()
	if g.opaque != nil {
		g.opaque.apply(ids[:n])
	}
	return n, stall, err
}

// fromTimeline fills ids from a timeline whose ceiling is raised to reach ahead of the clock.
func (g *generator) fromTimeline(t *timeline, ids []int64, shard int64, now lease.Instant) (int, Stall, error) {
	n, wait, err := t.fill(ids, shard, now.Wall)
	switch {
	case n == len(ids):
		return n, Stall{}, nil
	case errors.Is(err, snowflake.ErrExpired):
		return n, Stall{}, failf(ErrRefused, "generator %s: %v; define a new one", g.def.Name, err)
	case err != nil:
		return n, Stall{}, failf(ErrInvalid, "generator %s: %v", g.def.Name, err)
	case wait > 0:
		g.waitsForTick++
		return n, Stall{Reason: "the layout's sequence is used up in every tick; use borrow or a wider sequence", For: wait}, nil
	}
	return n, waitFor("its time ceiling is being raised"), nil
}

// wake asks for a Step, though not so often that callers keep its goroutine busy during an outage.
func (g *generator) wake(now lease.Instant) {
	if now.Mono-g.wokeAt >= retryEvery/2 {
		g.wokeAt = now.Mono
		g.set.cfg.Wake()
	}
}

// locked runs what may change the generator, and so ends its streak.
func (g *generator) locked(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.streak = streak{}
	f()
}

// step pins the definition, anew whenever the store may have lost it, and then does the
// source's work.
func (g *generator) step(ctx context.Context, view *lease.View) (bool, error) {
	if g.source == nil {
		return false, nil
	}
	// Only Step writes these, so it may read them without the lock.
	if g.pinnedIn == view.Session && g.pinnedAt == view.Whole {
		if g.refusal != nil {
			return false, nil //nolint:nilerr // A refusal is for callers. The step has not failed.
		}
		return g.source.step(ctx, view)
	}
	pinned, err := view.Session.Pin(ctx, g.def.Name, g.def.pin())
	if err != nil {
		return false, err
	}
	var refusal error
	if pinned != g.def.pin() {
		refusal = g.def.contradicts(pinned)
		g.set.cfg.Log.Error("refusing a generator", "error", refusal)
	}
	g.locked(func() { g.pinnedIn, g.pinnedAt, g.refusal = view.Session, view.Whole, refusal })
	return true, nil
}

// unreadable is the refusal for a record that is damaged, or of a later format.
func (g *generator) unreadable(r *lease.Record) error {
	if errors.Is(r.Err, lease.ErrFormat) {
		return failf(ErrRefused, "generator %s: %v", g.def.Name, r.Err)
	}
	return failf(ErrRefused, "generator %s: record %s cannot be read; stop every node, delete it, and run `seqd recover`", g.def.Name, r.Name)
}

// free reports whether a record can be claimed.
func free(r *lease.Record, view *lease.View) bool {
	_, alive := view.Peer(r.Owner)
	return r.Err == nil && (!alive || r.Token != "" || r.Owner == view.Session.ID())
}

// baseOf returns the time above which a claim starts. lead is the most by which a ceiling that the store
// has lost could have been ahead of the floor.
func baseOf(r *lease.Record, s *lease.Session, lead time.Duration) int64 {
	if floor := s.TimeFloor(); floor > 0 {
		return max(r.Ceiling, floor+lead.Microseconds())
	}
	return r.Ceiling
}
