package client

import (
	"net"
	"slices"
)

// A store that loses its data starts a new era, and nothing in it names the old one. So at a learned
// address, the client's own cluster after a loss looks like another cluster that has been given the
// address. Following that one would repeat IDs. A seed is the caller's word and is always believed;
// this file decides when the learned nodes are believed without one.

// sighting is what the last probe found at an address. It is immutable.
type sighting struct {
	// era is empty if the probe brought no routes.
	era string
	// foreign is the slot table of era, if that is not the node's own. It spares fetching it again.
	foreign *[slots]uint16
	// link is the local end of the last connection to answer in the node's own era. Each connection has
	// its own pointer, so a reused port does not compare equal.
	link net.Addr
	// sameLink is true if era came over that connection, and so from the same process.
	sameLink bool
}

// sight records the outcome of a probe. r is nil if it brought no routes.
func (n *node) sight(r *routes, link net.Addr) {
	s := sighting{link: n.seen.Load().link}
	switch {
	case r == nil:
	case n.era == "" || r.era == n.era:
		s.era, s.link = r.era, link
	default:
		s.era, s.foreign, s.sameLink = r.era, r.slotGroups, link != nil && link == s.link
	}
	n.seen.Store(&s)
}

// succeededBy reports whether the cluster of these routes has moved on to era, whose nodes are at addrs.
// All of this must hold:
//
//   - No known address answers in any other era. If one does, there may be two clusters.
//   - Two of them answer in the new era, or one does over a connection that has stood since the old.
//   - At least half of the new era's nodes are at known addresses. A proxy can keep a connection up
//     while the address behind it changes hands.
func (r *routes) succeededBy(era string, addrs []string) bool {
	var witnesses, familiar int
	var sameProcess bool
	for _, n := range r.nodes {
		s := n.seen.Load()
		if s.era != "" && s.era != era {
			return false
		}
		if s.era == era {
			witnesses++
			sameProcess = sameProcess || s.sameLink
		}
		if slices.Contains(addrs, n.addr) {
			familiar++
		}
	}
	return (witnesses >= 2 || sameProcess) && 2*familiar >= len(addrs)
}
