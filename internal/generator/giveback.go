package generator

import (
	"context"
	"errors"
	"slices"

	"github.com/seqd/seqd/internal/lease"
)

// giveBackTries bounds the attempts at one write. It conflicts with a renewal, and with any node that leaves.
const giveBackTries = 5

// A run is one session's takes of a segment with no other write between them. Every ID from first up to
// the ceiling went into this node's stock, and nobody else has been promised anything about them.
//
// Any other write ends it, even one that leaves the ceiling as it was:
//
//	A has 28 to 1000; an operator advances to 900 at B; A takes 1001 to 2000, and stops before it is told.
type run struct {
	first int64
	// These are the record as the last of the takes left it. epoch is 0 if there was none.
	mark           string
	epoch, ceiling int64
}

// reaches reports whether the run's last take is still the record's last write.
func (r run) reaches(record *lease.Record) bool {
	return r.epoch > 0 && record.Err == nil && record.Owner == r.mark && record.Epoch == r.epoch && record.Ceiling == r.ceiling
}

// A gift is the top of a segment's stock, on its way back to the store.
type gift struct {
	*segment
	record *lease.Record
	// from is its first ID, or 0 while it is still in stock.
	from int64
}

// Close is the last work of a node that stops. Its segments take no more ranges, and each lowers its
// record to below the IDs that it has not issued, if nobody has written that since.
//
// This is the only write that lowers a ceiling, and nothing rests on it. The IDs leave the stock before it
// is sent, so it may fail, land late, be lost in a failover, or be undone by a repair: that leaves a gap.
// Only the first call does anything, so that a store which fails cannot keep the node from leaving.
func (s *Set) Close(ctx context.Context, view *lease.View) {
	if s.closed.Swap(true) {
		return
	}
	var gifts []*gift
	for _, g := range s.working.sorted {
		if c, isSegment := g.source.(*segment); isSegment && c.session == view.Session && c.run.epoch > 0 {
			gifts = append(gifts, &gift{segment: c, record: lease.SegmentRecord(g.def.Name)})
		}
	}
	for some := range slices.Chunk(gifts, lease.MaxRecords) {
		err := lease.ErrStale
		for try := 0; try < giveBackTries && errors.Is(err, lease.ErrStale); try++ {
			err = giveBack(ctx, view.Session, some)
		}
		if err != nil {
			s.cfg.Log.Warn("cannot give the segments' unused IDs back; they may be skipped", "error", err)
			return
		}
	}
}

func giveBack(ctx context.Context, session *lease.Session, gifts []*gift) error {
	var read, records []*lease.Record
	for _, g := range gifts {
		read = append(read, g.record)
	}
	if err := session.Read(ctx, read); err != nil {
		return err
	}
	var ceilings []int64
	for _, g := range gifts {
		if !g.run.reaches(g.record) {
			continue
		}
		if g.from == 0 {
			g.locked(func() { g.from = g.cutRun() })
		}
		if g.from > 0 {
			records, ceilings = append(records, g.record), append(ceilings, g.from-1)
		}
	}
	if len(records) == 0 {
		return nil
	}
	return session.GiveBack(ctx, records, ceilings)
}

// cutRun takes what is left of the run out of the stock, and returns its first ID, or 0 if nothing is left.
// The stock is used lowest first, so that is the end of the last range. The lock is held.
func (c *segment) cutRun() (from int64) {
	if len(c.ranges) == 0 {
		return 0
	}
	last := &c.ranges[len(c.ranges)-1]
	from = max(last.first, c.run.first)
	kept := (from - last.first) / c.def.Stride
	c.stock, last.count = c.stock-last.count+kept, kept
	c.ranges = slices.DeleteFunc(c.ranges, idRange.empty)
	return from
}
