package node

import (
	"context"

	"github.com/seqd/seqd/internal/lease"
)

// Lifecycle is how far a node has come. It only moves forward, and may skip Ready.
type Lifecycle int32

const (
	// Starting lasts until the node can first answer every key, here or by forwarding.
	Starting Lifecycle = iota
	// Ready does not follow the store or the peers, or their failure would take every node out of a load
	// balancer.
	Ready
	// Draining hands every group over, and goes on answering.
	Draining
	// Left has no heartbeat and no groups, and still forwards.
	Left
	// Stopped lets no call wait.
	Stopped
)

// Lifecycle returns where the node stands. Changed tells of each move.
func (n *Node) Lifecycle() Lifecycle { return Lifecycle(n.life.Load()) }

func (n *Node) reach(next Lifecycle) {
	for now := n.Lifecycle(); now < next; now = n.Lifecycle() {
		n.life.CompareAndSwap(int32(now), int32(next))
		n.changed.raise()
	}
}

// Drain starts handing every group over. The node has Left when that is done.
func (n *Node) Drain() {
	n.reach(Draining)
	n.lease.Drain()
}

// Stop fails the calls that wait for this node, which will own nothing again.
func (n *Node) Stop() { n.reach(Stopped) }

// advance makes the moves that follow from a step of Work.
func (n *Node) advance(ctx context.Context, view *lease.View, draining bool) {
	switch routes := n.groups.Routes(); {
	case view.Left:
		n.reach(Left)
	case draining && n.groups.Drained():
		n.generators.Close(ctx, view)
		n.lease.Quit()
	case routes.Allocator != nil && routes.Unowned == 0 && view.State() == lease.Serving && view.Leased():
		n.reach(Ready)
	}
}
