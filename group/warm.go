package group

// Warmer brings counters into the processor's cache before they are used. In a short loop that does
// nothing else, the misses of many keys overlap. The zero value is ready to use.
type Warmer struct {
	homes []*bucket
	sum   uint64 // keeps the compiler from dropping the loads
}

// Add notes a key for the next Warm. Its group must not change until then, and must stay in use.
func (w *Warmer) Add(g *Group, key uint64) {
	w.homes = append(w.homes, g.counters.of(key).homeBucket(key>>16))
}

// Warm reads the memory in which the noted keys are likely to be, and forgets them.
func (w *Warmer) Warm() {
	w.touch(w.homes)
	clear(w.homes)
	w.homes = w.homes[:0]
}

func (w *Warmer) touch(homes []*bucket) {
	sum := w.sum
	for _, home := range homes {
		sum += home.prints
	}
	w.sum = sum
}

// noBucket stands for the home of a key that has no table. It is never written.
var noBucket bucket

// noTable stands for the table of a key that has none. It is never written.
var noTable table

func (ts *tables) of(key uint64) *table {
	if rank := int(uint16(key)); rank < len(ts.byRank) {
		return &ts.byRank[rank]
	}
	return &noTable
}

// locate finds and warms the homes of at most a window of keys. Each step from a group to a bucket is
// a miss, and has a loop of its own: the shorter the loop, the more misses overlap.
func (w *Warmer) locate(groups []*Group, keys []Key, homes *[window]*bucket) {
	var tables [window]*table
	for i, k := range keys {
		tables[i] = &noTable
		if g := groups[k.Group]; g != nil {
			tables[i] = g.counters.of(k.Key)
		}
	}
	var sum uint32
	for _, t := range tables[:len(keys)] {
		sum += t.size
	}
	w.sum += uint64(sum)
	for i, k := range keys {
		homes[i] = tables[i].homeBucket(k.Key >> 16)
	}
	w.touch(homes[:len(keys)])
}

// Key is one key of a batch, with the index of its group and its position in the batch.
type Key struct {
	Key             uint64
	Group, Position int32
}

// window is how many keys are warmed together. With many more, the first are out of the nearest cache
// again before they are used.
const window = 64

// NextEach is Next for the keys that have nothing special about them, which is nearly all: those with a
// plain counter that stays at or below its group's highest. It puts each one's first ID at its position in
// ids, and changes nothing else about the group.
//
// It returns the other keys, in their order and in the memory of keys, for the caller to give to Next. The
// repeats of a key stay in order that way. An entry of groups may be nil.
func (w *Warmer) NextEach(groups []*Group, keys []Key, count int64, ids []int64) (rest []Key) {
	rest = keys[:0]
	var homes [window]*bucket
	for len(keys) > 0 {
		some := keys[:min(len(keys), window)]
		keys = keys[len(some):]
		w.locate(groups, some, &homes)
		for i, k := range some {
			g, home, tag := groups[k.Group], homes[i], k.Key>>16
			var e *entry
			if candidates := home.candidates(tag); candidates != 0 && home.first(candidates).has(tag) {
				e = home.first(candidates)
			} else if home != &noBucket {
				e = g.counters.find(k.Key)
			}
			if e == nil {
				rest = append(rest, k)
				continue
			}
			distance := int64(e.value() >> flagBits)
			if *e&(flagBound|flagWide) != 0 || distance+count > min(g.high-g.origin, 1<<narrowBits-1) {
				rest = append(rest, k)
				continue
			}
			*e += entry(count << flagBits)
			ids[k.Position] = g.origin + distance + 1
		}
	}
	return rest
}
