package generator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

const (
	// WarnAhead is how long before a layout expires the warnings begin.
	WarnAhead = 365 * 24 * time.Hour
	warnEvery = 24 * time.Hour
)

// Survey takes in what the last beat saw, and judges this node's clock. It does no I/O.
func (s *Set) Survey(view *lease.View) {
	if view != s.surveyed {
		s.surveyed = view
		s.ring.Store(s.ring.Load().among(view.Peers))
	}
	now := s.cfg.Clock()
	ahead := view.ClockAhead(now)
	// The gap between the two limits keeps shards from moving to and fro.
	s.far = ahead.Abs() > farOff || s.far && ahead.Abs() > farOff/2
	bad := s.far
	for _, g := range s.catalog.Load().sorted {
		if g.def.Layout != nil {
			g.locked(func() { bad = bad || g.clock.bad(now) })
			g.warnOfExpiry(now)
		}
	}
	if s.badClock.Swap(bad) == bad {
		return
	}
	if s.cfg.Node.SetBadClock(bad); bad {
		s.cfg.Log.Warn("this node's clock is bad; nodes with a good one take over its snowflakes", "ahead", ahead.Round(time.Millisecond))
	} else {
		s.cfg.Log.Info("this node's clock is good again")
	}
}

func (g *generator) warnOfExpiry(now lease.Instant) {
	if now.Mono-g.warnedAt >= warnEvery {
		g.warnedAt = now.Mono
		if expiry := g.def.Layout.Expiry(); expiry.Sub(time.UnixMicro(now.Wall)) < WarnAhead {
			g.set.cfg.Log.Warn("a generator's layout expires within a year", "generator", g.def.Name, "on", expiry.Format(time.DateOnly))
		}
	}
}

// trustedTime reads the clock for a new ceiling, and reports whether one may be stored.
//
// The lease must run after the reading, since a grant is used with none: that is what puts the reading
// below the floor of any later era. And a clock that is far ahead would store a ceiling that nobody
// else could pass, so it is left to a better one where there is such.
func (s *Set) trustedTime(view *lease.View) (lease.Instant, bool) {
	now := s.cfg.Clock()
	if _, valid := view.Session.Check(); !valid {
		return now, false
	}
	if view.ClockAhead(now) <= lease.Skew {
		return now, true
	}
	_, better := s.ring.Load().healthyPeer(s.cfg.Address, 0)
	return now, !better
}

// Step does one generator's next piece of store work, and reports whether there was any. The view has
// a session, and has been surveyed.
func (s *Set) Step(ctx context.Context, view *lease.View) (bool, error) {
	if s.session != view.Session {
		s.session, s.surplus = view.Session, nil
	}
	if c := s.catalog.Load(); c != s.working {
		for _, g := range s.working.sorted {
			if g.source != nil && c.byName[g.def.Name] != g {
				g.locked(func() { s.surplus = append(s.surplus, g.source.records(s.session)...) })
			}
		}
		s.working = c
	}
	if _, valid := s.session.Check(); !valid {
		return false, nil
	}
	if len(s.surplus) > 0 {
		return true, s.releaseSurplus(ctx)
	}
	for range s.working.sorted {
		s.next = (s.next + 1) % len(s.working.sorted)
		if worked, err := s.working.sorted[s.next].step(ctx, view); worked || err != nil {
			return worked, err
		}
	}
	return false, nil
}

// claim leaves records whose claim may have landed to be released, or nobody else could have them.
func (s *Set) claim(ctx context.Context, session *lease.Session, records []*lease.Record, ceilings []int64) error {
	err := session.Claim(ctx, records, ceilings)
	if err != nil && !errors.Is(err, lease.ErrStale) {
		s.surplus = append(s.surplus, records...)
	}
	return err
}

// releaseSurplus writes even if it owns none of them: that stops a claim which timed out from landing later.
func (s *Set) releaseSurplus(ctx context.Context) error {
	some := s.surplus[:min(len(s.surplus), lease.MaxRecords)]
	if err := s.session.Read(ctx, some); err != nil {
		return err
	}
	owned := slices.DeleteFunc(slices.Clone(some), func(r *lease.Record) bool { return !s.session.Owns(r) })
	if err := s.session.Release(ctx, owned, s.session.Token(), ""); err != nil {
		return err
	}
	s.surplus = s.surplus[len(some):]
	return nil
}
