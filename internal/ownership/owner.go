// Package ownership decides which groups this node should hold, and moves them in and out of its
// allocator. The ring says who should own a group; only the store, through package lease, says who does.
//
// stage.go follows one group from claim to release. The package starts no goroutine, and blocks only on
// the store or a peer, which lets the simulator run it unchanged.
package ownership

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
	"github.com/seqd/seqd/internal/standby"
)

// Idle is the rest of a step that has nothing to do until it is woken.
const Idle = time.Minute

// Peers reaches other nodes.
type Peers interface {
	// Nudge tells a node that groups were released to it. It does not block, and may be lost.
	Nudge(to lease.Peer, groups []int)
	// Pull fetches what the node's Give sends, within a bounded time.
	Pull(ctx context.Context, from lease.Peer, want Pull) (*snapshot.Counters, error)
	// Received tells a node that a pull has arrived. It does not block, and may be lost.
	Received(from lease.Peer, got Pull)
	// Carry takes a link's frames to the node's Accept until it is done, or ends it. It does not block.
	Carry(to lease.Peer, l *standby.Link)
	// Together calls f for each number below n, all at once, and waits for them.
	Together(n int, f func(i int))
}

// Pull names the counters of some groups that were released together.
type Pull struct {
	Era, Token string
	Groups     []int
}

// File keeps the counters of a node that stops with no peer to take them.
type File interface {
	Save(*snapshot.Counters) error
	Clear()
}

// Config sets up an Owner.
type Config struct {
	Clock   lease.Clock
	Log     *slog.Logger
	Address string
	Lease   time.Duration
	// These are as in lease.Config.
	Exclusive, Standby bool
	Zone               string
	// View returns the latest view, which may be later than the one that a Step was given.
	View func() *lease.View

	Limits
	Peers Peers
	File  File
	// Saved is what the File held at the start, if anything.
	Saved *snapshot.Counters
	// CountersWait is how long groups wait for the node that has their counters in its File.
	CountersWait time.Duration

	// None of these may block. The first two ask for Step or Fetch to be called soon. Changed says that a
	// key which had to wait is worth another attempt. The last two may be nil.
	WakeStep, WakeFetch, Changed func()
	Jumped                       func(Jump)
	// Promoted is told of each group that this node takes over from an owner as its standby.
	Promoted func(group int, owner string)
}

// Limits are those of allocator.Config.
type Limits struct {
	Step, MaxBytes, MaxHolds int64
	Reserved                 func() int64
	Outlast                  time.Duration
}

// Owner holds one process's groups, through all its sessions. Step, Fetch and Watch have a goroutine
// each, and any may call the rest.
type Owner struct {
	cfg      Config
	holdings atomic.Pointer[holdings] // nil while the node has no session
	routes   atomic.Pointer[Routes]
	counts   Counts
	jumps    jumpLog

	watchedAt time.Duration // belongs to Watch
}

// New returns an Owner that holds nothing.
func New(cfg Config) *Owner {
	o := &Owner{cfg: cfg, jumps: jumpLog{log: cfg.Log, observer: cfg.Jumped}}
	o.routes.Store(&Routes{})
	return o
}

func (o *Owner) now() time.Duration { return o.cfg.Clock().Mono }

// Step does a little of each kind of work for the view's session, and returns how long the next can wait.
// While draining, it passes every group on.
func (o *Owner) Step(ctx context.Context, view *lease.View, draining bool) (time.Duration, error) {
	defer o.jumps.flush()
	h := o.holdings.Load()
	if h != nil && h.session != view.Session {
		h.abandon(draining)
		h = nil
		o.holdings.Store(nil)
	}
	if view.Session == nil {
		o.retire(view)
		return Idle, nil
	}
	if h == nil {
		h = o.newHoldings(view.Session)
		o.holdings.Store(h)
	}
	h.view, h.draining = view, draining
	defer h.publish()
	defer h.countUnprotected()
	return h.step(ctx)
}
