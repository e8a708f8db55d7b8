package group

import (
	"math"

	"github.com/seqd/seqd/router"
)

// Regroup deals the groups of one slot table out to those of another, and uses the old ones up. Every
// counter and hold stays as it was. A key without a counter stands at the highest base among those from
// which its new group took a slot. The groups have no room until they are raised.
func Regroup(old []*Group, from, to *router.Table) []*Group {
	type place struct {
		group *Group
		rank  uint64
	}
	groups := make([]*Group, to.Groups())
	places := make([][]place, len(old)) // by old group and rank
	for slot := range uint64(router.Slots) {
		was, _ := from.Locate(slot)
		now, rank := to.Locate(slot)
		if groups[now] == nil {
			groups[now] = &Group{origin: math.MaxInt64}
		}
		g := groups[now]
		g.origin, g.base = min(g.origin, old[was].origin), max(g.base, old[was].base)
		g.high = g.base
		places[was] = append(places[was], place{g, rank})
	}
	for was, source := range old {
		source.deal(func(key uint64) (*Group, uint64) {
			p := places[was][uint16(key)]
			return p.group, key&^(router.Slots-1) | p.rank
		}, len(places[was]))
		source.Evict()
	}
	for i, g := range groups {
		if g == nil { // the ring gave it no slot
			groups[i] = New(0)
		}
		groups[i].ceiling = groups[i].high
	}
	return groups
}

// deal copies each key of the group's first so many ranks to where it now belongs. No key has a later rank.
func (g *Group) deal(locate func(key uint64) (*Group, uint64), ranks int) {
	for rank := range min(ranks, len(g.counters.byRank)) {
		t := &g.counters.byRank[rank]
		if to, key := locate(uint64(rank)); t.n > 0 {
			to.counters.reserve(int(key), int(t.n))
		}
		eachIn(t.buckets(), func(tag uint64, value uint32) {
			id, _ := g.decode(tag<<16|uint64(rank), value)
			to, key := locate(tag<<16 | uint64(rank))
			to.write(key, nil, id, value&flagBound)
		})
	}
	h := g.holds
	if h == nil {
		return
	}
	each := func(memos []memo, add func(*holds, memo)) {
		for _, f := range memos {
			if f.expires <= h.clock || int(uint16(f.key)) >= ranks {
				continue
			}
			var to *Group
			if to, f.key = locate(f.key); to.holds == nil {
				to.holds = new(holds)
			}
			f.expires -= h.clock
			add(to.holds, f)
		}
	}
	each(h.list(), func(to *holds, f memo) { to.add(f.key, f.ref, f.expires) })
	each(h.endings.log, func(to *holds, f memo) { to.endings.add(f) })
	each(h.repeats.log, func(to *holds, f memo) { to.repeats.add(f) })
}
