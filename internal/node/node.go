// Package node is one process's share of the cluster, with no transport: its lease, its groups and its
// generators.
//
// The work is split into tasks, so that nothing slow stands in front of something urgent. Step takes one
// step of one task, and blocks only on the store or a peer. Run gives each task a goroutine; the simulator
// schedules the same steps from a seed.
package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/snapshot"
)

// Task is a sequence of steps that run one at a time.
type Task int

const (
	// Beat renews the lease.
	Beat Task = iota
	// Work raises, claims and releases, for groups and generators.
	Work
	// Fetch pulls counters from earlier owners.
	Fetch
	// Talk greets new nodes, and asks for routes while the store cannot give any.
	Talk
	// Ride asks for promises while the lease cannot be renewed.
	Ride
	// Watch finds the links to and from standbys that have fallen silent.
	Watch
	// Tasks is the number of tasks.
	Tasks
)

// Peers reaches other nodes. Each call ends within a bounded time.
type Peers interface {
	ownership.Peers
	// Greet calls Greeted on each of the nodes at once, for the identity from.
	Greet(ctx context.Context, from string, to []lease.Peer) []Greeting
	// AskPromises is a lease.Asker. It calls Promise.
	AskPromises(ctx context.Context, q lease.Question, to []lease.Peer) bool
	// AskRoutes calls RoutesWithout on a node, and returns no nodes if that has none to give.
	AskRoutes(ctx context.Context, era, from string, to lease.Peer) (nodes []lease.Peer, owners []int32, err error)
}

// Config sets up a Node.
type Config struct {
	// Lease needs no Wake or Standing.
	Lease  lease.Config
	Limits ownership.Limits
	Peers  Peers
	// Monotonic is as in generator.Config.
	Monotonic func() time.Duration
	// Generators are those of the start. More can be configured later.
	Generators []generator.Definition

	// These are as in ownership.Config.
	File         ownership.File
	Saved        *snapshot.Counters
	CountersWait time.Duration
	Jumped       func(ownership.Jump)
	Promoted     func(group int, owner string)

	// Viewed, if not nil, is shown every view before Work is woken for it. It must not block.
	Viewed func(*lease.View)

	// Wake asks for a task's next step to be taken soon. It must not block. Run needs none.
	Wake func(Task)
}

// Node is one process's share of the cluster.
type Node struct {
	cfg        Config
	lease      *lease.Node
	groups     *ownership.Owner
	generators *generator.Set
	greeter    greeter
	hearsay    atomic.Pointer[hearsay]
	life       atomic.Int32
	changed    signal
	alarms     [Tasks]chan struct{}
	observer   func(hashes []uint64)

	renewingSince atomic.Int64 // the end of the last beat that did not renew

	// These belong to Work. failingSince is 0 unless its last step failed.
	failingSince time.Duration
	lastError    string

	asked int // counts the requests for routes that gave none, and belongs to Talk
}

// New returns a Node that does nothing until it is stepped.
func New(cfg Config) *Node {
	n := &Node{cfg: cfg}
	n.cfg.Saved = nil // or it would be kept for as long as the node
	if cfg.Wake == nil {
		n.useAlarms()
	}
	waker := func(task Task) func() { return func() { n.cfg.Wake(task) } }
	leasing := cfg.Lease
	leasing.Wake, leasing.Standing = waker(Beat), n.greeter.standing
	n.lease = lease.New(leasing)
	cfg.Limits.Outlast = leasing.RideOut
	n.groups = ownership.New(ownership.Config{
		Clock: leasing.Clock, Log: leasing.Log, Address: leasing.Address, Lease: leasing.Lease, Exclusive: leasing.Exclusive,
		Standby: leasing.Standby, Zone: leasing.Zone,
		View: n.View, Limits: cfg.Limits, Peers: cfg.Peers, File: cfg.File, Saved: cfg.Saved, CountersWait: cfg.CountersWait,
		WakeStep: waker(Work), WakeFetch: waker(Fetch), Changed: n.changed.raise, Jumped: cfg.Jumped, Promoted: cfg.Promoted,
	})
	n.generators = generator.NewSet(generator.Config{
		Node: n.lease, Clock: leasing.Clock, Monotonic: cfg.Monotonic, Log: leasing.Log, Lease: leasing.Lease, RideOut: leasing.RideOut,
		Address: leasing.Address, Wake: waker(Work),
	}, cfg.Generators)
	return n
}

// Step takes a task's next step, and returns how long the task can rest unless it is woken.
func (n *Node) Step(ctx context.Context, task Task) time.Duration {
	switch task {
	case Beat:
		return n.beat(ctx)
	case Work:
		return n.work(ctx)
	case Fetch:
		return n.groups.Fetch(ctx)
	case Ride:
		return n.ride(ctx)
	case Watch:
		return n.groups.Watch()
	default:
		return min(n.greet(ctx), n.askForRoutes(ctx))
	}
}

// Groups returns the node's groups, for peers' calls and for counts.
func (n *Node) Groups() *ownership.Owner { return n.groups }

// Generators returns the node's generators of global IDs.
func (n *Node) Generators() *generator.Set { return n.generators }

// View returns what the last beat saw.
func (n *Node) View() *lease.View { return n.lease.View() }

// Answer answers what this node can of a batch at once, and returns the number of keys left unanswered.
// The result may be provisional.
func (n *Node) Answer(b *allocator.Batch, r *allocator.Result) (unanswered int) {
	alloc := n.groups.Routes().Allocator
	if alloc == nil {
		r.Reset(b, allocator.NoLease)
		return len(b.Hashes)
	}
	unanswered = alloc.Do(b, r)
	if b.Op != allocator.Sync && n.observer != nil {
		n.observer(b.Hashes)
	}
	return unanswered
}

// Observe has a function told of the keys that Answer may have changed. It is called before any Answer, and
// the function must not block.
func (n *Node) Observe(touched func(hashes []uint64)) { n.observer = touched }

// Conclude makes a provisional result final, and returns how many answers it has taken back.
func (*Node) Conclude(b *allocator.Batch, r *allocator.Result) (withdrawn int) { return r.Conclude(b) }

// Changed returns a channel that is closed when a call that had to wait is worth another attempt.
func (n *Node) Changed() <-chan struct{} { return n.changed.wait() }

// Poll asks for an early beat, for a caller that suspects the routes are stale.
func (n *Node) Poll() { n.cfg.Wake(Beat) }

// Nudged is the receiving end of Peers.Nudge. With no groups, anything may have changed.
func (n *Node) Nudged(groups []int) {
	n.groups.Nudged(groups)
	if len(groups) == 0 {
		n.Poll()
	}
}

// Promise is the receiving end of Peers.AskPromises.
func (n *Node) Promise(q lease.Question, to string) error { return n.lease.Promise(q, to) }

func (n *Node) now() time.Duration { return n.cfg.Lease.Clock().Mono }
