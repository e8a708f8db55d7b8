package node

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
)

// hearsay is routes that came from a peer. A node that is cut off from the store alone does not learn
// there that it was expelled, and would keep its callers waiting while others have its groups.
type hearsay struct {
	// session is the one that the peer no longer lists, if this node had any.
	session *lease.Session
	routes  *ownership.Routes
}

// Routes returns the latest routes.
func (n *Node) Routes() *ownership.Routes {
	if heard := n.hearsay.Load(); heard != nil && heard.session == n.View().Session {
		return heard.routes
	}
	return n.groups.Routes()
}

// withHearsay returns the view with the nodes that the routes have.
func (n *Node) withHearsay(view *lease.View) *lease.View {
	heard := n.hearsay.Load()
	if heard == nil || heard.session != view.Session {
		return view
	}
	amended := *view
	amended.Peers = heard.routes.Nodes
	return &amended
}

// RoutesWithout is the receiving end of Peers.AskRoutes. It returns nil unless this node is in touch with
// the store, and the asker is not listed there.
func (n *Node) RoutesWithout(era, asker string) *ownership.Routes {
	routes := n.groups.Routes()
	if routes.Era != era || !n.View().Leased() || slices.ContainsFunc(routes.Nodes, func(p lease.Peer) bool { return p.ID == asker }) {
		return nil
	}
	return routes
}

// askForRoutes asks one peer, each in turn, while this node is out of touch with the store.
func (n *Node) askForRoutes(ctx context.Context) time.Duration {
	view, routes, every := n.View(), n.Routes(), n.cfg.Lease.Lease/24
	if view.Renewed || view.Left {
		n.hearsay.Store(nil)
		return ownership.Idle // every beat wakes this task
	}
	var self string
	if view.Session != nil {
		self = view.Session.ID()
	}
	others := slices.DeleteFunc(slices.Clone(routes.Nodes), func(p lease.Peer) bool { return p.Address == n.cfg.Lease.Address })
	if len(others) == 0 {
		return ownership.Idle
	}
	nodes, owners, err := n.cfg.Peers.AskRoutes(ctx, routes.Era, self, others[n.asked%len(others)])
	next := n.groups.Routes().Replaced(nodes, owners)
	if err != nil || next == nil {
		n.asked++
		return every
	}
	if next.Version != routes.Version {
		n.hearsay.Store(&hearsay{view.Session, next})
		n.cfg.Wake(Work)
		n.changed.raise()
	}
	return every
}
