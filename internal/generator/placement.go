package generator

import (
	"slices"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/placement"
)

// places is how many parts the ring divides ordered shards into.
const places = 256

// A shardRing places shards on the serving nodes whose clocks are good, or on all if there is no such.
type shardRing struct {
	*placement.Ring
	healthy bool
}

// among returns the ring for the listed nodes, which is the old one if nothing has changed.
func (r *shardRing) among(listed []lease.Peer) *shardRing {
	healthy := slices.ContainsFunc(listed, func(n lease.Peer) bool { return n.State == lease.Serving && !n.BadClock })
	next := shardRing{r.Among(listed, func(n lease.Peer) bool { return n.BadClock != healthy }), healthy}
	if next == *r {
		return r
	}
	return &next
}

func (r *shardRing) owner(n uint64) lease.Peer { return r.Owner(int(n % places)) }

// healthyPeer returns a node other than this one whose clock is good, if there is any.
func (r *shardRing) healthyPeer(self string, turn uint64) (lease.Peer, bool) {
	nodes := r.Nodes()
	for i := range nodes {
		if n := nodes[(turn+uint64(i))%uint64(len(nodes))]; r.healthy && n.Address != self {
			return n, true
		}
	}
	return lease.Peer{}, false
}
