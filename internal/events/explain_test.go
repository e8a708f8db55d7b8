package events

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/ownership"
)

// Real groups go through random histories, and each key remembers where its jumps took it.
func TestExplainNamesExactlyWhatMovedAKey(t *testing.T) {
	const groupCount, keyCount = 3, 4
	for seed := range uint64(30) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t)
		r.record.sections[jumpsSection].Created = 1
		var groups [groupCount]*group.Group
		var truth [groupCount][keyCount][]string
		for g := range groups {
			groups[g] = group.New(0)
		}
		keyOf := func(i int) uint64 { return uint64(i+1) << 16 }
		jump := func(j ownership.Jump, k kind, do func()) {
			var before [keyCount]int64
			for i := range before {
				before[i], _ = groups[j.Group].Max(keyOf(i))
			}
			r.pass(2 * runGap)
			r.Jumped(j)
			do()
			for i := range before {
				if now, _ := groups[j.Group].Max(keyOf(i)); now != before[i] {
					truth[j.Group][i] = slices.Insert(truth[j.Group][i], 0, fmt.Sprint(k, " ", now))
				}
			}
		}
		for step := range 40 {
			g, key := random.IntN(groupCount), keyOf(random.IntN(keyCount))
			counters := groups[g]
			counters.Raise(counters.High() + 1e9)
			to := counters.High() + 1 + random.Int64N(1000)
			switch n := random.IntN(8); {
			case n == 0:
				jump(ownership.Jump{Cause: ownership.Crash, Group: g, To: to}, takeover, func() { groups[g] = group.New(to) })
			case n == 1 && counters.High() > counters.Base():
				jump(ownership.Jump{Cause: ownership.Evicted, Group: g, To: counters.High(), Key: counters.Highest()}, eviction, counters.Evict)
			case n == 2:
				jump(ownership.Jump{Cause: ownership.Advanced, Group: g, To: to, Key: key}, advance, func() { counters.Advance(key, to) })
			default:
				counters.Next(key, 1000+int64(step)) // no two keys tie for the highest
			}
		}
		for g, counters := range groups {
			for i, want := range truth[g] {
				highest, exact := counters.Max(keyOf(i))
				reply := r.Record().Explain(Key{Group: g, Key: keyOf(i), Max: highest, Exact: exact, Base: counters.Base()})
				var got []string
				for _, c := range reply.GetCauses() {
					got = append(got, fmt.Sprint(c.GetEvent().GetKind(), " ", c.GetTo()))
				}
				if !slices.Equal(got, want) || !reply.GetComplete() {
					t.Fatalf("seed %d, group %d, key %d: got %q, want %q; notes: %q", seed, g, i, got, want, reply.GetNotes())
				}
			}
		}
	}
}

func TestExplainSaysWhatItDoesNotKnow(t *testing.T) {
	crash := func(r *rig, group int, to int64) {
		r.pass(2 * runGap)
		r.Jumped(ownership.Jump{Cause: ownership.Crash, Group: group, To: to})
	}
	bulk := func(r *rig) {
		r.pass(2 * runGap)
		for i := range 2 * maxKeyedMoves {
			r.Jumped(ownership.Jump{Cause: ownership.Advanced, To: int64(100 + i), Key: uint64(1000 + i)})
		}
	}
	flood := func(r *rig) {
		crash(r, 0, 10)
		for i := range maxEvents {
			crash(r, 1, int64(10+i))
		}
		crash(r, 0, 20)
	}
	for name, c := range map[string]struct {
		history  func(*rig)
		key      Key
		causes   int
		complete bool
		says     string
	}{
		"a jump that nobody recorded":     {func(*rig) {}, Key{Max: 51, Base: 50, Exact: true}, 0, false, "jumped to 50, in an event that the record does not have"},
		"a later one":                     {func(r *rig) { crash(r, 0, 20) }, Key{Max: 50, Base: 50}, 1, false, "does not have the last cause"},
		"an advance that nobody recorded": {func(*rig) {}, Key{Max: 50}, 0, false, "advanced to 50"},
		"a jump that is above the key":    {func(r *rig) { crash(r, 0, 20) }, Key{Max: 7, Exact: true}, 0, true, "No event has made it jump"},
		"an owner that gives no account":  {func(r *rig) { crash(r, 0, 20) }, Key{Max: Unknown, Base: Unknown}, 1, false, "no account"},
		"a key below its group's base":    {func(*rig) {}, Key{Max: 7, Base: 50, Exact: true}, 0, false, "stand above it, at 50"},
		"a key that growth put there": {func(r *rig) {
			r.record = r.record.merge(recordOf(&event{ID: "move/1", Kind: moved, Began: 1, Ended: 1, Renumbered: true}))
		}, Key{Max: 7, Base: 50, Exact: true}, 0, false, "may have brought that from another group"},
		"dropped events of its group":    {flood, Key{Max: 20, Base: 20}, 1, false, "no longer has the takeovers"},
		"dropped events of other groups": {func(r *rig) { flood(r); crash(r, 2, 9) }, Key{Group: 2, Max: 9, Base: 9}, 1, true, "a crash of its owner"},
		"a record that began late":       {func(r *rig) { r.record = Record{} }, Key{Max: 7, Exact: true}, 0, false, "does not reach back"},
		"an imported key":                {bulk, Key{Max: 400}, 1, true, "This key was advanced to 400"},
		"a key that may be imported":     {bulk, Key{Max: 401, Exact: true}, 1, true, "may have been among them"},
		"a key advanced before an import": {func(r *rig) {
			r.Jumped(ownership.Jump{Cause: ownership.Advanced, To: 400, Key: 1})
			bulk(r)
		}, Key{Max: 400}, 1, true, "This key was advanced to 400"},
		"a key of one of two imports":    {func(r *rig) { bulk(r); bulk(r) }, Key{Max: 400}, 2, true, "cannot tell in which"},
		"a key below all imported ones":  {bulk, Key{Max: 99, Exact: true}, 0, true, "No event has made it jump"},
		"a key that an import passed by": {func(r *rig) { crash(r, 0, 150); bulk(r) }, Key{Max: 150, Base: 150}, 1, true, "a crash of its owner"},
		"a neighbour that was advanced": {func(r *rig) {
			r.Jumped(ownership.Jump{Cause: ownership.Advanced, To: 5_000_000, Key: 2})
			crash(r, 0, 5_010_000)
		}, Key{Max: 5_010_000, Base: 5_010_000}, 1, true, "another key of its group had been advanced to 5000000"},
	} {
		r := newRig(t)
		r.record.sections[jumpsSection].Created = 1
		c.history(r)
		c.key.Key = 1
		got := r.Record().Explain(c.key)
		text := got.GetSummary() + strings.Join(got.GetNotes(), " ")
		for _, cause := range got.GetCauses() {
			text += cause.GetEffect()
		}
		if len(got.GetCauses()) != c.causes || got.GetComplete() != c.complete || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
