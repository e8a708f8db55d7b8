package generator

import (
	"context"

	"github.com/seqd/seqd/internal/lease"
)

// Advance makes a segment's later IDs on this node, and every range fetched later on any, exceed id. It
// stalls until the store has acknowledged that. Each other node must be told too, since it has a stock.
func (s *Set) Advance(name string, id int64) (Stall, error) {
	g, err := s.lookup(name)
	if err != nil {
		return Stall{}, err
	}
	c, isSegment := g.source.(*segment)
	now := s.cfg.Clock()
	switch {
	case !isSegment:
		return Stall{}, failf(ErrInvalid, "generator %s is of the kind %s, and only a segment can be advanced", name, g.def.Kind)
	case id < 1 || id >= g.def.Max:
		return Stall{}, failf(ErrInvalid, "the ID is %d: it must be at least 1 and below the generator's max, %d", id, g.def.Max)
	case id > now.Wall:
		return Stall{}, failf(ErrInvalid, "the ID is %d: no segment may pass the horizon, the Unix time in microseconds (%d)", id, now.Wall)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusal != nil || c.advanced >= id && c.session == s.cfg.Node.View().Session {
		return Stall{}, g.refusal
	}
	c.advanceTo = max(c.advanceTo, id)
	g.wake(now)
	return waitFor("the store has not acknowledged it"), nil
}

// storeAdvance marks a record that the floor cannot cover with the era: the operator's word that, since
// the loss which began this era, its ceiling is above every ID again.
func (c *segment) storeAdvance(ctx context.Context, record *lease.Record, id int64) error {
	mark := record.Owner
	if c.def.Max <= c.session.Floor() {
		mark = c.session.Era()
	}
	if err := c.session.Take(ctx, record, id, mark); err != nil {
		return err
	}
	c.locked(func() {
		c.dropThrough(id)
		c.advanced, c.ended, c.restUntil = id, nil, 0
	})
	return nil
}
