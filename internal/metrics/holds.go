package metrics

// holdMemory shows the limit on holds that committing does not relieve. A node has none without a lease.
func (s scrape) holdMemory(n *Node) {
	alloc := n.Cluster.Routes().Allocator
	if alloc == nil {
		return
	}
	used, limit := alloc.HoldMemory()
	s.gauge("seqd_holds_memory_bytes", "Memory for open holds, and for remembering ended ones until they expire.", float64(used))
	s.gauge("seqd_holds_memory_limit_bytes", "Where holds are refused: a quarter of --max-memory, and at least 16 MiB.", float64(limit))
}
