// Package dispatch sees a call through that this node could not answer at once: it tries again here,
// waits, or forwards. It takes its time from a Clock, so the simulator runs it unchanged.
package dispatch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
)

const (
	// maxHops lets a key pass through an old owner to its successor, and ends any loop between nodes
	// whose routes disagree. Only the first node tries again.
	maxHops = 3
	// forwardWait is how long a peer may keep a forwarded call before this node looks at the routes again.
	forwardWait = time.Second

	// confirmWait is the least that a call waits for a standby, since giving up burns its IDs.
	confirmWait = time.Second

	firstPause = time.Millisecond
	lastPause  = 25 * time.Millisecond
	pollEvery  = 50 * time.Millisecond

	// CallWeight is what a waiting call costs beside its keys, in keys.
	CallWeight = 200
)

// ErrOverloaded says that too much is waiting already.
var ErrOverloaded = errors.New("too many calls are waiting")

// Node is the part of a node.Node that calls need.
type Node interface {
	Answer(*allocator.Batch, *allocator.Result) (unanswered int)
	Conclude(*allocator.Batch, *allocator.Result) (withdrawn int)
	Routes() *ownership.Routes
	Lifecycle() node.Lifecycle
	Changed() <-chan struct{}
	Poll()
}

// Generators is the part of a generator.Set that calls need.
type Generators interface {
	Generate(ids []int64, req generator.Request) (int, generator.Stall, error)
	Advance(name string, id int64) (generator.Stall, error)
}

// Peers has another node answer a call.
type Peers interface {
	Forward(ctx context.Context, to lease.Peer, trip Trip, b *allocator.Batch, r *allocator.Result) error
	// Generate returns a *RefusedError if asking again is of no use.
	Generate(ctx context.Context, to lease.Peer, trip Trip, order Order) ([]int64, error)
}

// Trip is what a forwarded call carries beside its request. A call that has not been forwarded has
// only its Wait.
type Trip struct {
	// Era keeps a call from being answered by another cluster that has come to use the address.
	Era string
	// Hops counts the nodes that have passed the call on.
	Hops int
	// Wait is how long the receiver may let the call wait.
	Wait time.Duration
	// Limit is how long the sender waits for the reply. Giving up on one burns its IDs.
	Limit time.Duration
}

// replyGrace is how much later than its Wait a reply may be.
const replyGrace = 2 * time.Second

// Config sets up a Dispatcher.
type Config struct {
	Node       Node
	Generators Generators
	Peers      Peers
	Clock      Clock
	Address    string
	// MaxWaiting caps the keys that wait for an owner, a ceiling or a peer.
	MaxWaiting int64
}

// Counts include the calls that peers forwarded.
type Counts struct{ CeilingWaits, Forwards, ForwardedKeys, ForwardFailures atomic.Int64 }

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	cfg      Config
	waiting  *semaphore.Weighted
	lastPoll atomic.Int64
	counts   Counts
}

// New returns a Dispatcher for one node.
func New(cfg Config) *Dispatcher {
	return &Dispatcher{cfg: cfg, waiting: semaphore.NewWeighted(cfg.MaxWaiting)}
}

// Counts returns the live counts, which the caller only reads.
func (d *Dispatcher) Counts() *Counts { return &d.counts }

// An errand is what is left of a call.
type errand interface {
	// try does what can be done here, and says what to do about the rest.
	try(ctx context.Context, left time.Duration) plan
	// size is how many keys or IDs are left, and 0 once the errand is over, well or badly.
	size() int
}

// A plan is to split an errand into parts, or else to forward it, or else to wait.
type plan struct {
	parts []errand
	via   lease.Peer
	// forward has that node do the rest. With no error, it may still have done only part, or nothing.
	forward func(ctx context.Context, to lease.Peer, trip Trip) (progress bool, err error)
	// wait is 0 for as long as the node does not change.
	wait time.Duration
}

// admit runs the errand of a call that has so many keys, unless too much is waiting already.
func (d *Dispatcher) admit(ctx context.Context, e errand, trip Trip, keys int) error {
	weight := int64(keys + CallWeight)
	if admitted := d.waiting.TryAcquire(weight); !admitted {
		return ErrOverloaded
	}
	defer d.waiting.Release(weight)
	if trip.Hops > 0 {
		trip.Wait = min(trip.Wait, forwardWait)
	}
	d.run(ctx, e, trip.Hops, d.cfg.Clock.Now()+trip.Wait)
	return nil
}

// run goes on until the errand is over or its time is up.
func (d *Dispatcher) run(ctx context.Context, e errand, hops int, deadline time.Duration) {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		changed := d.cfg.Node.Changed()
		next := e.try(ctx, deadline-d.cfg.Clock.Now())
		switch {
		case e.size() == 0:
			return
		case len(next.parts) > 0:
			d.cfg.Clock.Together(len(next.parts), func(i int) { d.run(ctx, next.parts[i], hops, deadline) })
			return
		case next.via.ID != "" && hops >= maxHops:
			return
		case next.via.ID != "":
			progress := d.forward(ctx, next, e.size(), hops, deadline)
			if e.size() == 0 || hops > 0 {
				return
			}
			next.wait = pause
			if progress {
				pause, next.wait = firstPause, time.Nanosecond
			}
		}
		left := deadline - d.cfg.Clock.Now()
		if left <= 0 || ctx.Err() != nil || d.cfg.Node.Lifecycle() == node.Stopped {
			return
		}
		if next.wait > 0 {
			left = min(left, next.wait)
		}
		d.cfg.Clock.Wait(ctx, changed, left)
		if ctx.Err() != nil || d.cfg.Clock.Now() >= deadline {
			return
		}
	}
}

func (d *Dispatcher) forward(ctx context.Context, next plan, keys, hops int, deadline time.Duration) (progress bool) {
	left := max(0, deadline-d.cfg.Clock.Now())
	trip := Trip{Era: d.cfg.Node.Routes().Era, Hops: hops + 1, Wait: min(left*3/4, forwardWait)}
	trip.Limit = trip.Wait + replyGrace
	// A node in the middle leaves it to the first to give up.
	if hops == 0 {
		trip.Limit = min(trip.Limit, left)
	}
	d.counts.Forwards.Add(1)
	d.counts.ForwardedKeys.Add(int64(keys))
	progress, err := next.forward(ctx, next.via, trip)
	if err != nil {
		d.counts.ForwardFailures.Add(1)
	}
	if !progress {
		d.Poll()
	}
	return progress
}

// Poll has the node look at the store early, after its routes have led nowhere.
func (d *Dispatcher) Poll() {
	now, last := d.cfg.Clock.Now(), d.lastPoll.Load()
	if now-time.Duration(last) > pollEvery {
		d.lastPoll.Store(int64(now))
		d.cfg.Node.Poll()
	}
}
