package group

import (
	"slices"
	"sync"
)

// blockTables is how many tables lie end to end in one block. One that grows moves those after it, so no
// memory is ever left over, and a move is at most a 4,096th of all counters.
const blockTables = 16

// tables maps a key to a value. A key's low 16 bits choose the table, and the rest are its tag.
type tables struct {
	byRank []table
	blocks []block
	keys   int64
	bytes  int64
}

func (ts *tables) find(key uint64) *entry {
	if rank := int(uint16(key)); rank < len(ts.byRank) {
		return ts.byRank[rank].find(key >> 16)
	}
	return nil
}

// add inserts a key that is not there.
func (ts *tables) add(key uint64, value uint32) {
	ts.reserve(int(uint16(key)), 1).insert(key>>16, value)
	ts.keys++
}

func (ts *tables) put(key uint64, value uint32) {
	if e := ts.find(key); e != nil {
		e.set(value)
	} else {
		ts.add(key, value)
	}
}

// reserve makes room for n more keys of a rank.
func (ts *tables) reserve(rank, n int) *table {
	if missing := rank + 1 - len(ts.byRank); missing > 0 {
		ts.bytes -= int64(cap(ts.byRank)*tableBytes + cap(ts.blocks)*blockBytes)
		ts.byRank = append(ts.byRank, make([]table, missing)...)
		ts.blocks = append(ts.blocks, make([]block, rank/blockTables+1-len(ts.blocks))...)
		ts.bytes += int64(cap(ts.byRank)*tableBytes + cap(ts.blocks)*blockBytes)
	}
	t := &ts.byRank[rank]
	if need := ((int(t.n)+n)*8 + bucketSize*7 - 1) / (bucketSize * 7); need > int(t.size) {
		// Small steps keep the load high.
		ts.grow(rank, max(need, int(t.size)*9/8+1))
	}
	return t
}

var scratch = sync.Pool{New: func() any { return new([]bucket) }}

func (ts *tables) grow(rank, size int) {
	t, b := &ts.byRank[rank], &ts.blocks[rank/blockTables]
	old, _ := scratch.Get().(*[]bucket)
	defer scratch.Put(old)
	*old = append((*old)[:0], t.buckets()...)

	first := rank - rank%blockTables
	neighbours := ts.byRank[first:min(first+blockTables, len(ts.byRank))]
	var start int
	for _, before := range neighbours[:rank-first] {
		start += int(before.size)
	}
	ts.bytes -= b.bytes()
	b.extend(size - len(*old))
	ts.bytes += b.bytes()
	copy(b.buckets[start+size:], b.buckets[start+len(*old):])
	clear(b.buckets[start : start+size])

	t.size, t.n = uint32(size), 0
	rest := b.buckets
	for i := range neighbours {
		if each := &neighbours[i]; each.size > 0 {
			each.start, rest = &rest[0], rest[each.size:]
		}
	}
	eachIn(*old, t.insert)
}

func (ts *tables) free() {
	for b := range slices.Values(ts.blocks) {
		b.free()
	}
	*ts = tables{}
}
