package group

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"time"
)

const tagBytes = 6

var errMalformed = errors.New("malformed counters")

// Append appends the group's base, counters and holds to data, for another process to carry on from. The
// ceiling is left out, since only the store can vouch for one.
//
// The format is the origin and the number of ranks; for each rank the number of counters; and for each
// counter a 6-byte little-endian tag, then twice its distance from the origin, plus 1 if it is only a
// bound. Three lists follow, each as its length and then key, reference, value and nanoseconds left
// for each entry: open holds (ID, 0), ended holds (ID, 1 if committed), and idempotency tags (tag, twice
// the ID plus 1 if it jumped). Last comes the base, if that is not the origin; the first release, which
// would take the origin for it, refuses such counters. All but the 6-byte tags are unsigned varints.
func (g *Group) Append(data []byte) []byte {
	data = binary.AppendUvarint(data, uint64(g.origin))
	data = binary.AppendUvarint(data, uint64(len(g.counters.byRank)))
	for rank := range g.counters.byRank {
		t := &g.counters.byRank[rank]
		data = binary.AppendUvarint(data, uint64(t.n))
		eachIn(t.buckets(), func(tag uint64, value uint32) {
			id, _ := g.decode(tag<<16|uint64(rank), value)
			data = binary.LittleEndian.AppendUint64(data, tag)
			data = binary.AppendUvarint(data[:len(data)-8+tagBytes], uint64(id-g.origin)<<1|uint64(value&flagBound))
		})
	}
	h := cmp.Or(g.holds, &holds{})
	for _, memos := range [][]memo{h.list(), h.endings.log, h.repeats.log} {
		data = appendMemos(data, memos, h.clock)
	}
	if g.base != g.origin {
		data = binary.AppendUvarint(data, uint64(g.base))
	}
	return data
}

func appendMemos(data []byte, memos []memo, now time.Duration) []byte {
	var live uint64
	for _, f := range memos {
		if f.expires > now {
			live++
		}
	}
	data = binary.AppendUvarint(data, live)
	for _, f := range memos {
		if f.expires > now {
			for _, n := range [...]uint64{f.key, uint64(f.ref), uint64(f.value), uint64(f.expires - now)} {
				data = binary.AppendUvarint(data, n)
			}
		}
	}
	return data
}

// Decode is the inverse of Append. The group has no room until it is raised, and its holds' time
// runs on from the first reading of a clock that it is given.
func Decode(data []byte) (*Group, error) {
	d := decoder{data: data}
	g := New(int64(d.number(1 << 53)))
	for rank := range d.number(math.MaxUint16 + 1) {
		n := d.number(uint64(len(d.data)) / tagBytes)
		if n > 0 {
			g.counters.reserve(int(rank), int(n))
		}
		for range n {
			key, value := d.tag()<<16|rank, d.number(1<<54)
			g.write(key, g.counters.find(key), g.origin+int64(value>>1), uint32(value&flagBound))
		}
	}
	h := new(holds)
	d.memos(func(f memo) { h.add(f.key, f.ref, f.expires) })
	d.memos(h.endings.add)
	d.memos(h.repeats.add)
	if h.count+len(h.endings.log)+len(h.repeats.log) > 0 {
		g.holds = h
	}
	if len(d.data) > 0 {
		g.base = int64(d.number(1 << 53))
		d.failed = d.failed || g.base <= g.origin
	}
	if d.failed || len(d.data) > 0 {
		return nil, errMalformed
	}
	g.high = max(g.high, g.base)
	g.ceiling = g.high
	return g, nil
}

// A decoder yields zeros from its first failure on.
type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) number(limit uint64) uint64 {
	v, n := binary.Uvarint(d.data)
	if n <= 0 || v > limit {
		*d = decoder{failed: true}
		return 0
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) memos(add func(memo)) {
	for range d.number(uint64(len(d.data))) {
		add(memo{
			subject{d.number(math.MaxUint64), int64(d.number(math.MaxInt64))},
			int64(d.number(1 << 54)), time.Duration(d.number(1 << 62)),
		})
	}
}

func (d *decoder) tag() uint64 {
	if len(d.data) < tagBytes {
		*d = decoder{failed: true}
		return 0
	}
	tag := uint64(binary.LittleEndian.Uint32(d.data)) | uint64(binary.LittleEndian.Uint16(d.data[4:]))<<32
	d.data = d.data[tagBytes:]
	return tag
}
