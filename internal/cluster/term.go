package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/router"
)

const (
	// idle is the rest of a lane that has nothing to do until it is woken.
	idle = time.Minute
	// horizonRest is the rest while a raise waits for the horizon.
	horizonRest = 5 * time.Millisecond
	expireEvery = 250 * time.Millisecond
)

// A term is everything that a node holds under one session. Each has an allocator of its own, which
// only that session's lease can validate, so nothing that arrives late can leak into the next.
type term struct {
	*Node
	session *lease.Session
	alloc   *allocator.Allocator

	mu      sync.Mutex
	fetches []fetch   // claimed groups whose counters are still to be pulled
	fetched []arrival // and those that are ready to open
	outbox  []*handoff
	sending int // pulls that are being answered

	// The rest belongs to the Work lane.
	view    *lease.View
	records []*lease.Record
	seats   []seat
	moves   string // the token as of which records were read
	read    bool
	serving []string // the addresses from which placed was made
	placed  []string // the address that should own each group
	// settledAt is the first view that is sure to be later than the last claim.
	settledAt int64
	expiredAt time.Duration
	releasing *handoff
	closedAt  time.Duration // of the last handoff
	shelved   bool          // the counters are on the shelf, so nothing more is claimed
}

// A seat is where one group stands on this node.
type seat struct {
	stage stage
	// token is the last release seen of the group, and seenAt is when.
	token  string
	seenAt time.Duration
}

type stage uint8

const (
	absent   stage = iota
	fetching       // claimed, and waiting for its counters
	open
	closed // and not yet released
)

func (n *Node) newTerm(s *lease.Session) *term {
	groups := s.Table.Groups()
	t := &term{
		Node: n, session: s, records: make([]*lease.Record, groups), seats: make([]seat, groups),
		placed: make([]string, groups),
		alloc: allocator.New(allocator.Config{
			Table: s.Table, Lease: s, Step: n.cfg.Step, MaxBytes: n.cfg.MaxBytes, Reserved: n.cfg.Reserved, MaxHolds: n.cfg.MaxHolds,
			Wake: func() { n.cfg.Wake(Work) }, Evicted: func() { n.counts.Evictions.Add(1) },
		}),
	}
	for g := range t.records {
		t.records[g] = lease.GroupRecord(g)
	}
	return t
}

func (n *Node) work(ctx context.Context) time.Duration {
	view, t := n.View(), n.term.Load()
	n.generators.Survey(view)
	if view.Session == nil {
		n.term.Store(nil)
		n.failingSince.Store(0)
		if n.leaving.Load() && !view.Left {
			n.lease.Quit()
		}
		n.retire(view)
		return idle
	}
	if t == nil || t.session != view.Session {
		t = n.newTerm(view.Session)
		n.term.Store(t)
	}
	t.view = view

	n.failingSince.CompareAndSwap(0, int64(max(n.now(), 1)))
	rest, err := t.step(ctx)
	t.publish()
	return n.afterWork(rest, err)
}

func (n *Node) afterWork(rest time.Duration, err error) time.Duration {
	retry := n.cfg.Lease.Lease / 60
	switch {
	case err == nil:
		n.lastError = ""
	case errors.Is(err, lease.ErrStale):
		rest = time.Duration(n.cfg.Lease.Random() % uint64(retry/10))
	case errors.Is(err, lease.ErrUnsettled):
		rest = idle // every beat wakes this lane
	default:
		if n.lastError != err.Error() && n.View().Err == nil {
			n.lastError = err.Error()
			n.cfg.Lease.Log.Warn("cannot update the groups; retrying", "error", err)
		}
		return retry
	}
	n.failingSince.Store(0)
	return rest
}

// step does a little of each kind of work, the most urgent first.
func (t *term) step(ctx context.Context) (time.Duration, error) {
	t.openFetched()
	if now := t.now(); now-t.expiredAt > expireEvery {
		t.expiredAt = now
		t.alloc.Expire()
	}
	rest, err := t.raise(ctx)
	if err != nil {
		return 0, err
	}
	if err := t.survey(ctx); err != nil {
		return 0, err
	}
	claimed, err := t.claim(ctx)
	if err != nil {
		return 0, err
	}
	released, err := t.release(ctx)
	if err != nil {
		return 0, err
	}
	supplied, err := t.generators.Step(ctx, t.view)
	if supplied {
		t.changed.raise()
	}
	if claimed || released || supplied {
		rest = 0
	}
	return rest, err
}

func (t *term) raise(ctx context.Context) (time.Duration, error) {
	t.closeLost()
	raises, deferred := t.alloc.Due(t.session.Horizon(), lease.MaxRecords)
	if len(raises) == 0 {
		if deferred {
			return horizonRest, nil
		}
		return idle, nil
	}
	records, ceilings := make([]*lease.Record, len(raises)), make([]int64, len(raises))
	for i, r := range raises {
		records[i], ceilings[i] = t.records[r.Group], r.Ceiling
	}
	if err := t.session.Raise(ctx, records, ceilings); err != nil {
		return 0, err
	}
	for _, r := range raises {
		t.alloc.Raised(r)
	}
	t.counts.Raises.Add(int64(len(raises)))
	t.changed.raise()
	return 0, nil
}

// closeLost drops open groups that the store says are another's. The lease has run out by then; this
// keeps their raises from blocking the others'.
func (t *term) closeLost() {
	for g := range t.seats {
		if t.seats[g].stage == open && !t.session.Owns(t.records[g]) {
			t.alloc.Close(g)
			t.seats[g].stage = absent
		}
	}
}

// survey brings the placement and the records up to date. The records are read only when a group
// has moved, so a steady cluster's traffic does not depend on how many there are.
func (t *term) survey(ctx context.Context) error {
	var serving []string
	for _, p := range t.view.Peers {
		if p.State == lease.Serving {
			serving = append(serving, p.Address)
		}
	}
	moved := !slices.Equal(serving, t.serving)
	if moved {
		t.serving, t.placed = serving, router.Place(len(t.seats), serving)
	}
	if nudged := t.nudged.Swap(false); nudged || moved || t.moves != t.view.Moves {
		t.read = false
	}
	if t.read {
		return nil
	}
	if err := t.session.Read(ctx, t.records); err != nil {
		return err
	}
	t.read, t.moves = true, t.view.Moves
	return nil
}

// placedOn returns the node that should own a group. Of two with one address, the older is a process
// that has since been restarted.
func (t *term) placedOn(g int) (lease.Peer, bool) {
	for _, p := range slices.Backward(t.view.Peers) {
		if p.State == lease.Serving && p.Address == t.placed[g] {
			return p, true
		}
	}
	return lease.Peer{}, false
}
