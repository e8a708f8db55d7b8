// Package cluster decides which groups this node should hold, and moves them in and out of its
// allocator. The ring says who should own a group; only the store, through package lease, says who does.
//
// The work is split into lanes, so that nothing slow stands in front of something urgent. Step takes
// one step of one lane, and blocks only on the store or a peer. Run gives each lane a goroutine; the
// simulator schedules the same steps from a seed.
package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// Lane is a sequence of steps that run one at a time.
type Lane int

const (
	// Beat renews the lease.
	Beat Lane = iota
	// Work raises, claims and releases.
	Work
	// Fetch pulls counters from earlier owners.
	Fetch
	// Lanes is the number of lanes.
	Lanes
)

// Peers reaches other nodes.
type Peers interface {
	// Nudge asks a node to look at the store now. It does not block, and may be lost.
	Nudge(to lease.Peer)
	// Pull fetches what the node's Give sends, within a bounded time.
	Pull(ctx context.Context, from lease.Peer, era, token string, groups []int) (*snapshot.Counters, error)
}

// Shelf keeps the counters of a node that stops with no peer to take them.
type Shelf interface {
	Save(*snapshot.Counters) error
	Clear()
}

// Config sets up a Node.
type Config struct {
	// Lease needs no Wake.
	Lease    lease.Config
	Step     int64
	MaxBytes int64
	// Reserved is allocator.Config.Reserved.
	Reserved func() int64
	MaxHolds int64
	Peers    Peers
	// Generators are those of the start. More can be configured later.
	Generators []generator.Definition
	Shelf      Shelf
	// Shelved is what the Shelf held at the start, if anything.
	Shelved *snapshot.Counters
	// Wake asks for a lane's next step to be taken soon. It must not block. Run needs none.
	Wake func(Lane)
}

// Node is one process's share of the cluster.
type Node struct {
	cfg        Config
	lease      *lease.Node
	generators *generator.Set
	routes     atomic.Pointer[Routes]
	term       atomic.Pointer[term]
	changed    signal
	counts     Counts
	alarms     [Lanes]chan struct{}

	nudged, leaving atomic.Bool
	// failingSince is when the work lane began the step after its last good one, or 0 if it has not.
	failingSince atomic.Int64

	renewingSince time.Duration // belongs to the Beat lane
	lastError     string        // belongs to the Work lane
}

// New returns a Node that does nothing until it is stepped.
func New(cfg Config) *Node {
	n := &Node{cfg: cfg}
	if cfg.Wake == nil {
		n.useAlarms()
	}
	n.cfg.Lease.Wake = func() { n.cfg.Wake(Beat) }
	n.lease = lease.New(n.cfg.Lease)
	n.routes.Store(&Routes{})
	n.generators = generator.NewSet(generator.Config{
		Node: n.lease, Clock: cfg.Lease.Clock, Log: cfg.Lease.Log, Lease: cfg.Lease.Lease, Address: cfg.Lease.Address,
		Wake: func() { n.cfg.Wake(Work) },
	}, cfg.Generators)
	return n
}

// Generators returns the node's generators of global IDs. The Work lane does their store work.
func (n *Node) Generators() *generator.Set { return n.generators }

// Step takes a lane's next step, and returns how long the lane can rest unless it is woken.
func (n *Node) Step(ctx context.Context, lane Lane) time.Duration {
	switch lane {
	case Beat:
		return n.beat(ctx)
	case Work:
		return n.work(ctx)
	default:
		return n.fetch(ctx)
	}
}

// View returns what the last beat saw.
func (n *Node) View() *lease.View { return n.lease.View() }

// Changed returns a channel that is closed when a key that had to wait is worth another attempt.
func (n *Node) Changed() <-chan struct{} { return n.changed.wait() }

// Poll asks for an early beat, for a caller that suspects the routes are stale.
func (n *Node) Poll() { n.cfg.Wake(Beat) }

// Nudged is the receiving end of Peers.Nudge.
func (n *Node) Nudged() {
	n.nudged.Store(true)
	n.cfg.Wake(Work)
	n.cfg.Wake(Beat)
}

// Leave starts handing every group over. View reports Left when that is done.
func (n *Node) Leave() {
	n.leaving.Store(true)
	n.lease.Drain()
}

func (n *Node) now() time.Duration { return n.cfg.Lease.Clock().Mono }

func (n *Node) beat(ctx context.Context) time.Duration {
	rest := n.lease.Beat(ctx)
	if view := n.View(); view.Renewed {
		n.resignIfStuck(view)
	} else {
		n.renewingSince = n.now()
	}
	n.cfg.Wake(Work)
	n.changed.raise()
	return rest
}

// resignIfStuck gives the groups up when renewals pass but nothing else does. The lease would
// otherwise keep them for ever from nodes that could serve them.
func (n *Node) resignIfStuck(view *lease.View) {
	since := time.Duration(n.failingSince.Load())
	if since == 0 || n.now()-max(since, n.renewingSince) < n.cfg.Lease.Lease*2/3 {
		return
	}
	for _, p := range view.Peers {
		if p.State == lease.Serving && p.ID != view.Session.ID() {
			n.cfg.Lease.Log.Error("giving up all groups: renewals succeed, but other store calls do not")
			n.renewingSince = n.now()
			view.Session.Resign()
			return
		}
	}
}
