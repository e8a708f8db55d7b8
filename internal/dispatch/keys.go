package dispatch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
)

// Confirm waits up to a limit for the standbys that a provisional result needs, and returns how many answers
// it has had to take back. It refuses no call, since the IDs are taken already.
func (d *Dispatcher) Confirm(ctx context.Context, limit time.Duration, b *allocator.Batch, r *allocator.Result) (withdrawn int) {
	if !r.Provisional() {
		return 0
	}
	limit = max(limit, confirmWait)
	deadline := d.cfg.Clock.Now() + limit
	for left := limit; left > 0 && ctx.Err() == nil; left = deadline - d.cfg.Clock.Now() {
		undecided := r.Undecided()
		if undecided == nil {
			break
		}
		d.cfg.Clock.Wait(ctx, undecided, left)
	}
	return d.cfg.Node.Conclude(b, r)
}

// Finish sees through the keys that a first attempt at a batch left unanswered. Those that it cannot
// answer in time keep the outcome of their last attempt.
func (d *Dispatcher) Finish(ctx context.Context, trip Trip, b *allocator.Batch, r *allocator.Result) error {
	began := d.cfg.Clock.Now()
	withdrawn := d.Confirm(ctx, trip.Wait, b, r)
	trip.Wait -= d.cfg.Clock.Now() - began
	e := &keys{d: d, batch: b, result: r}
	for i, o := range r.Outcomes {
		if !o.Answered() {
			e.left = append(e.left, i)
		}
		if o == allocator.AtCeiling {
			d.counts.CeilingWaits.Add(1)
		}
	}
	if len(e.left) == 0 || withdrawn > 0 && trip.Wait <= 0 {
		return nil
	}
	return d.admit(ctx, e, trip, len(b.Hashes))
}

// keys are some unanswered keys of a batch. Two such of one batch share no group, so the repeats of a
// key stay in order.
type keys struct {
	d      *Dispatcher
	batch  *allocator.Batch
	result *allocator.Result
	left   []int // positions in the batch
}

const here = -1

func (e *keys) size() int { return len(e.left) }

// try sends keys with different owners their own ways, so that a dead node delays only its own.
func (e *keys) try(ctx context.Context, left time.Duration) plan {
	routes, byOwner := e.d.cfg.Node.Routes(), map[int][]int{}
	for _, i := range e.left {
		owner := e.owner(routes, e.batch.Hashes[i])
		byOwner[owner] = append(byOwner[owner], i)
	}
	var next plan
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		switch {
		case len(byOwner) > 1:
			next.parts = append(next.parts, &keys{e.d, e.batch, e.result, byOwner[owner]})
		case owner != here:
			next.via, next.forward = routes.Nodes[owner], e.forward
		default:
			b, r := e.ownBatch()
			e.d.cfg.Node.Answer(b, r)
			e.d.Confirm(ctx, left, b, r)
			e.keep(r)
		}
	}
	return next
}

// owner returns the position of the node to forward a key to, or here if it is to wait at this one.
func (e *keys) owner(routes *ownership.Routes, hash uint64) int {
	if routes.Table == nil {
		return here
	}
	group, _ := routes.Table.Locate(hash)
	// Another identity at this address is the process that this one replaced.
	if at := int(routes.Owners[group]); at >= 0 && routes.Nodes[at].Address != e.d.cfg.Address {
		return at
	}
	return here
}

func (e *keys) forward(ctx context.Context, to lease.Peer, trip Trip) (bool, error) {
	b, r := e.ownBatch()
	if err := e.d.cfg.Peers.Forward(ctx, to, trip, b, r); err != nil {
		return false, err
	}
	e.keep(r)
	return len(e.left) == 0, nil
}

// ownBatch returns the keys as a batch of their own.
func (e *keys) ownBatch() (*allocator.Batch, *allocator.Result) {
	b := *e.batch
	b.Hashes, b.IDs = pick(b.Hashes, e.left), pick(b.IDs, e.left)
	return &b, &allocator.Result{}
}

// keep takes in the result of such a batch, and is left with the keys that are still unanswered.
func (e *keys) keep(r *allocator.Result) {
	for j, i := range e.left {
		e.result.IDs[i], e.result.Outcomes[i] = r.IDs[j], r.Outcomes[j]
		if e.batch.Op == allocator.Sync {
			e.result.Settled[i] = r.Settled[j]
		}
	}
	e.left = slices.DeleteFunc(e.left, func(i int) bool { return e.result.Outcomes[i].Answered() })
}

func pick[T any](from []T, positions []int) []T {
	if len(from) == 0 {
		return nil
	}
	picked := make([]T, len(positions))
	for j, i := range positions {
		picked[j] = from[i]
	}
	return picked
}
