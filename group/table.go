package group

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

const (
	bucketSize  = 7
	bucketBytes = 64
	tableBytes  = 16

	valueBits = 24
	valueMask = 1<<valueBits - 1
)

// A bucket fills one cache line. Its entries are never removed.
type bucket struct {
	// prints has the low byte of each entry's tag, and in its top byte the number of entries.
	prints  uint64
	entries [bucketSize]entry
}

// An entry has the upper 40 bits of its tag, above a value.
type entry uint64

func (e entry) value() uint32 { return uint32(e & valueMask) }

func (e *entry) set(value uint32) { *e = *e&^valueMask | entry(value) }

func (e entry) has(tag uint64) bool { return uint64(e)>>valueBits == tag>>8 }

func (b *bucket) count() uint64 { return b.prints >> 56 }

// candidates has the top bit set of each byte whose entry may be the tag's. Where a tag sits cannot be
// predicted, so all places are compared at once, with no branch.
func (b *bucket) candidates(tag uint64) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	differ := b.prints ^ tag&0xff*ones
	return ^(differ&low + low | differ | low) & (1<<(b.count()*8&63) - 1)
}

func (b *bucket) first(candidates uint64) *entry {
	return (*entry)(unsafe.Add(unsafe.Pointer(&b.entries), bits.TrailingZeros64(candidates)&^7))
}

// A table maps the 48-bit tags of one slot to 24-bit values, by linear probing over buckets. The
// slot fixes a hash's other 16 bits, so they are not kept. A table per slot also bounds the pause
// for growing one: it holds a 65,536th of the keys, however few groups there are.
type table struct {
	// The buckets lie in a block. A slice would make the tables half as large again.
	start *bucket
	size  uint32
	n     uint32 // at most 7/8 of the entries, so a probe always ends
}

func (t *table) buckets() []bucket { return unsafe.Slice(t.start, t.size) }

// Callers may send any hash, so the place of a tag must not be predictable.
var seed = [2]uint64{rand.Uint64(), rand.Uint64() | 1}

func (t *table) home(tag uint64) int {
	hi, lo := bits.Mul64(tag^seed[0], seed[1])
	return int((hi ^ lo) * 0x9e3779b97f4a7c15 >> 32 * uint64(t.size) >> 32)
}

func (t *table) homeBucket(tag uint64) *bucket {
	if t.size == 0 {
		return &noBucket
	}
	return (*bucket)(unsafe.Add(unsafe.Pointer(t.start), t.home(tag)*bucketBytes))
}

// find returns the tag's entry, or nil. The pointer is good until the next insert into the group.
func (t *table) find(tag uint64) *entry {
	if t.n == 0 {
		return nil
	}
	buckets := t.buckets()
	for i := t.home(tag); ; i++ {
		if i == len(buckets) {
			i = 0
		}
		b := &buckets[i]
		for candidates := b.candidates(tag); candidates != 0; candidates &= candidates - 1 {
			if e := b.first(candidates); e.has(tag) {
				return e
			}
		}
		if b.count() < bucketSize {
			return nil
		}
	}
}

// insert adds a tag that is not in the table, which must have room.
func (t *table) insert(tag uint64, value uint32) {
	buckets := t.buckets()
	for i := t.home(tag); ; i++ {
		if i == len(buckets) {
			i = 0
		}
		b := &buckets[i]
		if n := b.count(); n < bucketSize {
			b.entries[n] = entry(tag>>8<<valueBits | uint64(value))
			b.prints += 1<<56 | tag&0xff<<(8*n)
			t.n++
			return
		}
	}
}

func eachIn(buckets []bucket, visit func(tag uint64, value uint32)) {
	for i := range buckets {
		b := &buckets[i]
		for j, e := range b.entries[:b.count()] {
			visit(uint64(e)>>valueBits<<8|b.prints>>(8*j)&0xff, e.value())
		}
	}
}
