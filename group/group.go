// Package group keeps one group's counters, holds and ceiling. It does no I/O, reads no clock and takes no
// lock.
//
// The ceiling is the one number that is stored for a group: no ID above it is ever issued. The base
// is where a key without a counter stands. So a group that starts from its stored ceiling, knowing
// nothing else, continues every key above all of its earlier IDs.
//
// A key here is what router.Table.Locate returns.
package group

import "runtime"

// A counter is kept as its distance from the origin, in 22 bits beside two flags.
const (
	flagBound  = 1 << iota // the counter was advanced, and its ID has not been issued
	flagWide               // the distance has more bits, which are in Group.wide and Group.wider
	flagBits   = iota
	narrowBits = valueBits - flagBits
	wideBits   = valueBits - 1
)

// Group is one group's state in memory. It is not safe for concurrent use.
type Group struct {
	// origin ≤ the base and every counter ≤ high ≤ ceiling. The origin is the base, unless Regroup has put
	// together slots that had different ones.
	origin, base, high, ceiling int64

	counters tables
	// wide has the next 23 bits of a distance, and a flag that says that wider has the rest.
	wide, wider tables
	holds       *holds
}

// New returns a group in which every key stands at base, and which has no room until it is raised.
func New(base int64) *Group { return &Group{origin: base, base: base, high: base, ceiling: base} }

// Raise publishes a ceiling that the store has acknowledged. It never lowers one.
func (g *Group) Raise(ceiling int64) { g.ceiling = max(g.ceiling, ceiling) }

// Ceiling returns the highest ID that the group may issue.
func (g *Group) Ceiling() int64 { return g.ceiling }

// Base returns where a key without a counter stands.
func (g *Group) Base() int64 { return g.base }

// High returns the highest ID at which any key stands.
func (g *Group) High() int64 { return g.high }

// Size returns the number of counters, and the memory that they take.
func (g *Group) Size() (keys, bytes int64) {
	return g.counters.keys, g.counters.bytes + g.wide.bytes + g.wider.bytes
}

// Next takes count IDs, which must be at least 1, and returns the first. jumped says that the ID
// before it may never have been issued. If the IDs would pass the ceiling none is taken, ok is false,
// and first is where they would have begun.
func (g *Group) Next(key uint64, count int64) (first int64, jumped, ok bool) {
	e := g.counters.find(key)
	last, exact := g.read(key, e)
	if count > g.ceiling-last {
		return last + 1, false, false
	}
	g.write(key, e, last+count, 0)
	return last + 1, !exact, true
}

// Max returns the ID at which the key stands. It is exact if that ID was issued, or is 0; otherwise
// it is only a bound. Asking allocates nothing.
func (g *Group) Max(key uint64) (id int64, exact bool) { return g.read(key, g.counters.find(key)) }

// Counter returns the ID at which the key stands, or 0 if it has no counter.
func (g *Group) Counter(key uint64) (id int64) {
	if e := g.counters.find(key); e != nil {
		id, _ = g.decode(key, e.value())
	}
	return id
}

// Advance raises the key to at least id. It reports false, and does nothing, if id is above the
// ceiling.
func (g *Group) Advance(key uint64, id int64) bool {
	if id > g.ceiling {
		return false
	}
	e := g.counters.find(key)
	if last, _ := g.read(key, e); id > last {
		g.write(key, e, id, flagBound)
	}
	return true
}

// Evict drops the counters, and keeps the holds. Every key then stands at the highest of them. Their
// memory is free at once, where that of a group which is merely dropped waits for the collector.
func (g *Group) Evict() {
	g.base = g.high
	g.origin = g.base
	g.counters.free()
	g.wide.free()
	g.wider.free()
}

// read decodes the key's counter, which is e, or nil if there is none.
func (g *Group) read(key uint64, e *entry) (id int64, exact bool) {
	if e == nil {
		return g.base, g.base == 0
	}
	return g.decode(key, e.value())
}

func (g *Group) decode(key uint64, value uint32) (id int64, exact bool) {
	distance := int64(value >> flagBits)
	if value&flagWide != 0 {
		wide := g.wide.find(key).value()
		distance |= int64(wide>>1) << narrowBits
		if wide&1 != 0 {
			distance |= int64(g.wider.find(key).value()) << (narrowBits + wideBits)
		}
	}
	runtime.KeepAlive(g) // the counters may be in memory that goes with it
	return g.origin + distance, value&flagBound == 0
}

func (g *Group) write(key uint64, e *entry, id int64, flags uint32) {
	distance := id - g.origin
	value := uint32(distance)<<flagBits&valueMask | flags
	if upper := distance >> narrowBits; upper != 0 {
		wide := uint32(upper) << 1 & valueMask
		if rest := uint32(upper >> wideBits); rest != 0 {
			g.wider.put(key, rest)
			wide |= 1
		}
		g.wide.put(key, wide)
		value |= flagWide
	}
	if e != nil {
		e.set(value)
	} else {
		g.counters.add(key, value)
	}
	if id > g.high { // a store, even of the same value, would take the line from the other cores
		g.high = id
	}
}
