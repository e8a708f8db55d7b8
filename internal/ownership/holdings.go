package ownership

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/placement"
)

const (
	// horizonRest is the rest while a raise waits for the horizon.
	horizonRest = 5 * time.Millisecond
	expireEvery = 250 * time.Millisecond
)

// holdings are everything that a node holds under one session. Each has an allocator of its own, which
// only that session's lease can validate, so nothing that arrives late can leak into the next.
type holdings struct {
	*Owner
	session  *lease.Session
	alloc    *allocator.Allocator
	inbox    inbox
	outbox   outbox
	nudges   nudges
	copies   copies
	outgoing atomic.Pointer[[]outgoing]

	// The rest belongs to Step.
	view     *lease.View
	draining bool
	groups   []standing
	ring     *placement.Ring
	// moves and whole are those of the view as of which records were last marked stale.
	moves, whole string
	// settledAt is the first view that is sure to be later than the last claim.
	settledAt int64
	expiredAt time.Duration
	awaited   string // the last token of saved counters for which a wait was logged
	// finished says that the drain has closed the last group, so nothing more is claimed.
	finished  bool
	emptiedAt time.Duration

	standbys *placement.Ring
	// reachedBy are the nodes that have a link to this one, and lapsed those whose last fell silent.
	reachedBy, lapsed []string
	relievedAt        time.Duration
	alone             bool
}

func (o *Owner) newHoldings(s *lease.Session) *holdings {
	h := &holdings{
		Owner: o, session: s, groups: make([]standing, s.Table.Groups()),
		ring: placement.New(s.Table.Groups()), standbys: placement.New(s.Table.Groups()),
		alloc: allocator.New(allocator.Config{
			Table: s.Table, Lease: s, Step: o.cfg.Step, MaxBytes: o.cfg.MaxBytes, Reserved: o.cfg.Reserved, MaxHolds: o.cfg.MaxHolds, Outlast: o.cfg.Outlast,
			Mirrors: o.cfg.Standby, Wake: o.cfg.WakeStep, Evicted: func() { o.counts.Evictions.Add(1) }, Jumped: o.jumps.noteLocal,
		}),
	}
	for g := range h.groups {
		h.groups[g] = standing{index: g, record: lease.GroupRecord(g)}
	}
	return h
}

// step does the most urgent work first.
func (h *holdings) step(ctx context.Context) (time.Duration, error) {
	h.reconcile()
	h.openArrivals()
	if !h.view.Renewed {
		h.sweepOutbox(h.now()) // it must see the outage, and this step may not get as far as a release
	}
	if now := h.now(); now-h.expiredAt > expireEvery {
		h.expiredAt = now
		h.alloc.Expire()
		h.alloc.Forecast()
	}
	unbound, err := h.unbind(ctx)
	if err != nil {
		return 0, err
	}
	rest, err := h.raise(ctx)
	if err != nil {
		return 0, err
	}
	h.collectSealed()
	if err := h.survey(ctx); err != nil {
		return 0, err
	}
	h.dropCopies()
	claimed, err := h.claim(ctx)
	if err != nil {
		return 0, err
	}
	released, err := h.release(ctx)
	if unbound || claimed || err != nil {
		return 0, err
	}
	protected, err := h.protect(ctx)
	if released || protected {
		rest = 0
	}
	return rest, err
}

// raise persists ceilings, and then publishes them.
func (h *holdings) raise(ctx context.Context) (time.Duration, error) {
	raises, deferred := h.alloc.Due(h.session.Horizon(), lease.MaxRecords)
	if len(raises) == 0 {
		if deferred {
			return horizonRest, nil
		}
		return Idle, nil
	}
	records, ceilings := make([]*lease.Record, len(raises)), make([]int64, len(raises))
	for i, r := range raises {
		records[i], ceilings[i] = h.groups[r.Group].record, r.Ceiling
	}
	if err := h.session.Raise(ctx, records, ceilings); err != nil {
		return 0, err
	}
	for _, r := range raises {
		h.alloc.Raised(r)
	}
	h.counts.Raises.Add(int64(len(raises)))
	h.cfg.Changed()
	return 0, nil
}

// first returns the first few groups that match.
func (h *holdings) first(limit int, match func(*standing) bool) (groups []*standing) {
	for i := 0; i < len(h.groups) && len(groups) < limit; i++ {
		if g := &h.groups[i]; match(g) {
			groups = append(groups, g)
		}
	}
	return groups
}

func (h *holdings) any(match func(*standing) bool) bool { return len(h.first(1, match)) > 0 }

func recordsOf(groups []*standing) []*lease.Record {
	records := make([]*lease.Record, len(groups))
	for i, g := range groups {
		records[i] = g.record
	}
	return records
}
