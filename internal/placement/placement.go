// Package placement says which node should own each group or ordered shard. Only the store says who does.
package placement

import (
	"slices"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/router"
)

// Ring spreads some places over nodes by their addresses, so that a restarted node gets its own back.
// It is immutable, and the same on nodes that see the same heartbeats.
type Ring struct {
	nodes  []lease.Peer
	owners []*lease.Peer
}

// New returns a Ring of places that have no owner.
func New(places int) *Ring { return &Ring{owners: make([]*lease.Peer, places)} }

// Among returns the ring for those of the listed nodes that serve and are fit. That is r itself if they
// are the same nodes as before.
func (r *Ring) Among(listed []lease.Peer, fit func(lease.Peer) bool) *Ring {
	nodes := slices.DeleteFunc(slices.Clone(listed), func(p lease.Peer) bool { return p.State != lease.Serving || !fit(p) })
	if slices.EqualFunc(r.nodes, nodes, func(a, b lease.Peer) bool { return a.ID == b.ID }) {
		return r
	}
	var addresses []string
	at := map[string]*lease.Peer{} // of two with one address, the later has replaced the earlier
	for i, p := range nodes {
		addresses, at[p.Address] = append(addresses, p.Address), &nodes[i]
	}
	next := New(len(r.owners))
	next.nodes = nodes
	for place, address := range router.Place(len(r.owners), addresses) {
		next.owners[place] = at[address]
	}
	return next
}

// Owner returns a Peer with no ID while no node serves.
func (r *Ring) Owner(place int) lease.Peer {
	if owner := r.owners[place]; owner != nil {
		return *owner
	}
	return lease.Peer{}
}

// Nodes returns the nodes that places are spread over, as they were when the ring was made.
func (r *Ring) Nodes() []lease.Peer { return r.nodes }
