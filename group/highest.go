package group

// Highest returns a key that stands at High, or 0 if none has a counter. It may look at every counter.
func (g *Group) Highest() (key uint64) {
	for rank := 0; rank < len(g.counters.byRank) && key == 0; rank++ {
		eachIn(g.counters.byRank[rank].buckets(), func(tag uint64, value uint32) {
			if id, _ := g.decode(tag<<16|uint64(rank), value); id == g.high {
				key = tag<<16 | uint64(rank)
			}
		})
	}
	return key
}
