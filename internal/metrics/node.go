package metrics

import (
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Node is a running node, with the settings that its metrics are judged against.
type Node struct {
	Cluster             *node.Node
	Service             *service.Service
	Lease               time.Duration
	MaxMemory, MaxHolds int64
}

// AddNode adds the metrics of a node. It is called once.
func (r *Registry) AddNode(n *Node) {
	r.node.Store(n)
	r.collect(func(s scrape) {
		status := n.Service.OwnStatus()
		s.lease(n, status)
		s.ride(n, status.GetStore())
		s.groups(n, status)
		s.holdMemory(n)
		s.traffic(n.Service.Traffic())
		s.generators(n.Service.Generators())
	})
}

// Node is nil until AddNode.
func (r *Registry) Node() *Node { return r.node.Load() }

func (n *Node) leaseMargin() time.Duration {
	if session := n.Cluster.View().Session; session != nil {
		return session.Margin()
	}
	return 0
}

func (s scrape) lease(n *Node, status *seqdv1.StatusResponse) {
	view := n.Cluster.View()
	s.flag("seqd_ready", "Whether the node has been able to answer every key, and is not draining.", status.GetReady())
	s.gauge("seqd_nodes", "Nodes that have a heartbeat, as far as this one knows.", float64(len(view.Peers)))
	s.gauge("seqd_lease_duration_seconds", "The setting of --lease.", n.Lease.Seconds())
	s.gauge("seqd_lease_margin_seconds", "How long the node may serve without another renewal, or promise from its peers.", n.leaseMargin().Seconds())
	s.counter("seqd_lease_renewal_failures_total", "Attempts to renew the lease that failed.", view.FailedBeats)
	s.counter("seqd_recoveries_total", "New floors that this node has seen, each after a loss of the store's data that was not repaired.", view.Recoveries)
	s.gauge("seqd_floor_timestamp_seconds", "The floor as a Unix time: when the last recovery ended, or 0.", float64(view.Floor)/1e6)
	s.gauge("seqd_clock_skew_seconds", "How far this clock is ahead of the median of the nodes' and the store's.",
		view.ClockAhead(lease.SystemClock()).Seconds())
	s.flag("seqd_store_healthy", "Whether the last renewal succeeded and every group's record can be read.", status.GetStore().GetHealthy())
	s.gauge("seqd_store_warnings", "Settings of the store that put order or availability at risk.", float64(len(status.GetStore().GetWarnings())))
}

func (s scrape) ride(n *Node, store *seqdv1.StoreStatus) {
	seconds := func(ms int64) float64 { return float64(ms) / 1000 }
	s.gauge("seqd_store_away_seconds", "How long the store has not renewed this node's lease, or 0 while it does.", seconds(store.GetAwayMs()))
	s.gauge("seqd_ride_left_seconds", "While the store is away, how much longer the node can serve if its peers stay up; otherwise 0.", seconds(store.GetRideLeftMs()))
	s.gauge("seqd_ride_out_seconds", "The setting of --ride-out.", seconds(store.GetRideOutMs()))
	s.counter("seqd_repairs_total", "Losses of the store's data that this node has seen written back.", n.Cluster.View().Repairs)
	s.gauge("seqd_repair_timestamp_seconds", "The Unix time of the last repair since the floor was set, or 0.", seconds(store.GetRepairedAtMs()))
	s.gauge("seqd_repair_records", "Records that the last repair restored.", float64(store.GetRepairedRecords()))
}

func (s scrape) groups(n *Node, status *seqdv1.StatusResponse) {
	var owned int32
	for _, node := range status.GetNodes() {
		if node.GetSelf() {
			owned = node.GetGroups()
		}
	}
	s.gauge("seqd_groups", "Groups in the cluster.", float64(status.GetGroups()))
	s.gauge("seqd_groups_owned", "Groups that this node has, or is about to.", float64(owned))
	s.gauge("seqd_groups_unowned", "Groups that no live node has opened, as far as this one knows.", float64(status.GetUnownedGroups()))

	counts := n.Cluster.Groups().Counts()
	const handoffs = "Groups that left or arrived in a planned move or restart, with their counters."
	s.counter("seqd_handoffs_total", handoffs, counts.Given.Load(), "direction", "out")
	s.counter("seqd_handoffs_total", handoffs, counts.Received.Load(), "direction", "in")
	s.counter("seqd_handoff_failures_total", "Groups that arrived in a planned move or restart without their counters.", counts.FailedHandoffs.Load())
	s.counter("seqd_takeovers_total", "Groups claimed from an owner that never released them.", counts.Takeovers.Load())
	s.counter("seqd_standby_takeovers_total", "Groups that this node took over as their standby, with their counters.", counts.Promotions.Load())
	s.gauge("seqd_unprotected_groups", "Groups on this node that have no standby. Always 0 without --standby.", float64(len(counts.UnprotectedGroups())))
	s.gauge("seqd_standby_bytes", "Memory that this node's copies of other nodes' groups take.", float64(n.Cluster.Groups().CopiedBytes()))
	s.counter("seqd_ceiling_raises_total", "Ceilings of groups raised in the store.", counts.Raises.Load())
	s.counter("seqd_evictions_total", "Times that a group dropped its counters at --max-memory.", counts.Evictions.Load())

	s.gauge("seqd_keys", "Keys that have a counter on this node.", float64(status.GetKeys()))
	s.gauge("seqd_keys_memory_bytes", "Memory that the counters take.", float64(status.GetCounterBytes()))
	s.gauge("seqd_keys_memory_limit_bytes", "The setting of --max-memory.", float64(n.MaxMemory))
	s.gauge("seqd_holds", "Open holds.", float64(status.GetOpenHolds()))
	s.gauge("seqd_holds_limit", "The setting of --max-holds.", float64(n.MaxHolds))
	watches, limit := n.Service.Watches()
	s.gauge("seqd_watches", "Keys that are watched or waited for on this node, as --max-watches counts them.", float64(watches))
	s.gauge("seqd_watches_limit", "The setting of --max-watches.", float64(limit))
}
