package metrics

import (
	"context"

	"github.com/seqd/seqd/internal/service"
	"github.com/seqd/seqd/router"
)

// Live is what the status page draws.
type Live struct {
	LeaseMarginMs int64     `json:"lease_margin_ms"`
	BoundsSeconds []float64 `json:"bounds_seconds"`
	// Owners has each group's position in Nodes, which are identities, or -1.
	Nodes  []string `json:"nodes"`
	Owners []int32  `json:"owners"`
	// Vitals are by identity, and lack the nodes that gave none.
	Vitals map[string]vitals `json:"vitals"`
}

// vitals are the counts of a peerv1.VitalsResponse. The page takes the differences of the counts.
type vitals struct {
	Run           string            `json:"run"`
	UptimeSeconds float64           `json:"uptime_seconds"`
	Keys          map[string]int64  `json:"keys"`
	Failures      int64             `json:"failures"`
	Buckets       []int64           `json:"buckets"`
	Heat          map[uint32]uint32 `json:"heat"`
	Counters      int64             `json:"counters"`
	CounterBytes  int64             `json:"counter_bytes"`
	MaxMemory     int64             `json:"max_memory"`
	OpenHolds     int64             `json:"open_holds"`
	Unprotected   []uint32          `json:"unprotected"`
}

// Live reads the node, and asks its peers.
func (n *Node) Live(ctx context.Context) *Live {
	live := &Live{Nodes: []string{}, Vitals: map[string]vitals{}}
	for id, v := range n.Service.Vitals(ctx) {
		live.Vitals[id] = vitals{
			Run: v.GetRun(), UptimeSeconds: float64(v.GetUptimeUs()) / 1e6, Keys: v.GetKeys(), Failures: v.GetFailures(),
			Buckets: v.GetBuckets(), Heat: v.GetHeat(), Counters: v.GetCounters(), CounterBytes: v.GetCounterBytes(),
			MaxMemory: v.GetMaxMemory(), OpenHolds: v.GetOpenHolds(), Unprotected: v.GetUnprotectedGroups(),
		}
	}
	routes := n.Cluster.Routes()
	live.LeaseMarginMs, live.Owners = n.leaseMargin().Milliseconds(), append([]int32{}, routes.Owners...)
	for _, p := range routes.Nodes {
		live.Nodes = append(live.Nodes, p.ID)
	}
	for _, bound := range service.LatencyBounds {
		live.BoundsSeconds = append(live.BoundsSeconds, bound.Seconds())
	}
	return live
}

// Place is where a key belongs.
type Place struct {
	// Group is -1 while the node has no slot table, and Owner is empty while the group has none.
	Group int    `json:"group"`
	Owner string `json:"owner"`
}

// Locate finds a key's group and its owner's address.
func (n *Node) Locate(key string) Place {
	routes := n.Cluster.Routes()
	if routes.Table == nil {
		return Place{Group: -1}
	}
	group, _ := routes.Table.Locate(router.Hash(key))
	if at := routes.Owners[group]; at >= 0 {
		return Place{group, routes.Nodes[at].Address}
	}
	return Place{Group: group}
}
