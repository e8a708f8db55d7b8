package group

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/seqd/seqd/router"
)

func TestRegroupKeepsEveryCounterAndHold(t *testing.T) {
	type state struct {
		id, settled int64
		exact       bool
	}
	r := rand.New(rand.NewPCG(1, 2))
	from, _ := router.NewTable(4)
	groups := []*Group{New(0), New(20_000), New(1 << 40), New(1_800_000_000_000_000)}
	var hashes []uint64
	for _, count := range []int{5, 60} {
		for _, g := range groups {
			g.Raise(1 << 52)
		}
		for range 5000 {
			hashes = append(hashes, r.Uint64())
			index, key := from.Locate(hashes[len(hashes)-1])
			switch g := groups[index]; r.IntN(3) {
			case 0:
				g.Next(key, 1+r.Int64N(1<<r.IntN(30)))
			case 1:
				g.Advance(key, g.Base()+1+r.Int64N(100))
			default:
				first, _, _ := g.NextHeld(key, 3, Hold{For: time.Minute, Tag: 7})
				g.End(key, first, true, 0)
			}
		}
		read := func(table *router.Table, hash uint64) (s state) {
			index, key := table.Locate(hash)
			s.id, s.exact = groups[index].Max(key)
			s.settled = groups[index].Settled(key, s.id, 0)
			return s
		}
		before := map[uint64]state{}
		for _, hash := range hashes {
			before[hash] = read(from, hash)
		}
		var bases [router.Slots]int64
		for slot := range bases {
			bases[slot] = read(from, uint64(slot)).id
		}

		to, _ := from.Grow(count)
		groups = Regroup(groups, from, to)
		for i, g := range groups {
			var err error
			if groups[i], err = Decode(g.Append(nil)); err != nil || groups[i].High() != g.High() {
				t.Fatalf("group %d does not survive its encoding: %v", i, err)
			}
			groups[i].Raise(1 << 52)
		}
		for slot, base := range bases {
			index, _ := to.Locate(uint64(slot))
			if now := read(to, uint64(slot)).id; now < base || index < from.Groups() && now != base {
				t.Fatalf("a key of slot %d with no counter went from %d to %d", slot, base, now)
			}
		}
		var below int
		for hash, was := range before {
			index, key := to.Locate(hash)
			g := groups[index]
			if now := read(to, hash); now != was || g.Counter(key) != was.id {
				t.Fatalf("key %x went from %+v to %+v", hash, was, now)
			}
			if was.settled < was.id {
				first, _, found := g.Repeat(key, 7, 0)
				if !found || first != was.settled || !g.End(key, first, true, 0) || g.HeldFor(key, first+1, 0) != time.Minute {
					t.Fatalf("key %x lost what was known of its holds", hash)
				}
			}
			ids := []int64{0}
			if rest := new(Warmer).NextEach([]*Group{g}, []Key{{Key: key}}, 1, ids); len(rest) > 0 {
				ids[0], _, _ = g.Next(key, 1)
			}
			if ids[0] != was.id+1 {
				t.Fatalf("key %x got %d after %d", hash, ids[0], was.id)
			}
			if was.id < g.Base() {
				below++
			}
		}
		if below == 0 {
			t.Fatal("no counter is below the base of its new group")
		}
		from = to
	}
}

func TestACounterBelowItsNewBaseStaysOnTheQuickPath(t *testing.T) {
	from, _ := router.NewTable(2)
	to, _ := from.Grow(3)
	old := []*Group{New(0), New(20_000)}
	old[0].Raise(10)
	for hash := range uint64(router.Slots) {
		was, key := from.Locate(hash)
		if now, moved := to.Locate(hash); was == 0 && now == 2 {
			old[0].Next(key, 5)
			ids := []int64{0}
			if new(Warmer).NextEach(Regroup(old, from, to), []Key{{Key: moved, Group: 2}}, 1, ids); ids[0] != 6 {
				t.Fatalf("the quick path gave %d, and not 6", ids[0])
			}
			return
		}
	}
	t.Fatal("no slot went from the first group to the new one")
}
