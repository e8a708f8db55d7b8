package allocator

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/router"
)

// tape is a Journal whose entries arrive at once.
type tape struct{ entries []byte }

func (t *tape) Append(entries []byte) Receipt {
	t.entries = append(t.entries, entries...)
	return t
}
func (*tape) Ended() bool              { return false }
func (*tape) Decided() <-chan struct{} { return nil }
func (*tape) Arrived() bool            { return true }
func (*tape) Endangers(int) bool       { return false }

// unevenClock gives readings out of order, as batches on several cores do.
type unevenClock struct {
	random *rand.Rand
	now    time.Duration
}

func (c *unevenClock) Check() (time.Duration, bool) {
	c.now += time.Duration(c.random.IntN(10)) * time.Millisecond
	return c.now - time.Duration(c.random.IntN(30))*time.Millisecond, true
}

const tapedGroups, tapedKeys = 3, 40

// record does everything to some groups, and begins to mirror each on the way.
func record(t testing.TB, seed uint64, steps int) (*Allocator, []byte) {
	t.Helper()
	table, err := router.NewTable(tapedGroups)
	if err != nil {
		t.Fatal(err)
	}
	random, journal := rand.New(rand.NewPCG(seed, 0)), new(tape)
	a := New(Config{Table: table, Lease: &unevenClock{random, time.Second}, Step: 1, MaxBytes: 1 << 20, MaxHolds: 50, Mirrors: true, Wake: func() {}})
	for index := range tapedGroups {
		g := group.New(0)
		g.Raise(1 << 40)
		a.Open(index, g)
	}
	var r Result
	for step := range steps {
		if step%10 == 9 && step/10 < tapedGroups {
			a.Mirror(step/10, journal)
		}
		b := Batch{Op: Op(random.IntN(8) % 5), Count: 1 + 2*random.Int64N(2), Hold: time.Duration(random.IntN(3)) * 100 * time.Millisecond}
		b.IfMissing = step%2 == 0
		for range 1 + random.IntN(20) {
			hash := random.Uint64N(tapedKeys)
			index, key := table.Locate(hash)
			last, _ := a.groups[index].Max(key)
			b.Hashes, b.IDs = append(b.Hashes, hash), append(b.IDs, max(0, last+1-random.Int64N(4)))
		}
		a.Do(&b, &r)
		if a.cfg.MaxBytes = 1 << 20; step%97 == 96 {
			a.cfg.MaxBytes = 1
		}
		if step%7 == 0 {
			a.Expire()
		}
	}
	a.Expire()
	return a, journal.entries
}

func TestAReplicaEndsWhereItsOwnerDoes(t *testing.T) {
	for seed := range uint64(30) {
		a, entries := record(t, seed, 400)
		replica := NewReplica(tapedGroups)
		if err := replica.Apply(entries); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for index, want := range a.groups {
			got := replica.Take(index)
			want.Pause()
			// Both go on under another clock, and their holds expire together.
			for now := time.Hour; now < time.Hour+time.Second/4; now += time.Millisecond {
				for hash := range uint64(tapedKeys) {
					_, key := a.cfg.Table.Locate(hash)
					id, exact := got.Max(key)
					if wantID, wantExact := want.Max(key); id != wantID || exact != wantExact || got.Settled(key, id, now) != want.Settled(key, id, now) {
						t.Fatalf("seed %d: key %d stands at %d, and its owner's at %d, or their holds differ", seed, hash, id, wantID)
					}
				}
			}
			if got.Ceiling() > want.High() {
				t.Fatalf("seed %d: the copy has a ceiling of %d, which nothing stored may cover", seed, got.Ceiling())
			}
		}
		if replica.Bytes() != 0 {
			t.Fatalf("seed %d: %d bytes are counted for no group", seed, replica.Bytes())
		}
	}
}

func TestAReplicaRefusesAJournalThatMissesAnID(t *testing.T) {
	empty := group.New(0).Append(nil)
	start := append(appendEntry(nil, entrySnapshot, 0, 0, int64(len(empty))), empty...)
	for _, tc := range []struct {
		ids  []int64
		fits bool
	}{{[]int64{1, 2, 3}, true}, {[]int64{1, 3}, false}, {[]int64{1, 1}, false}} {
		entries := slices.Clone(start)
		for _, id := range tc.ids {
			entries = appendEntry(entries, entryOne, 0, 7<<16, id)
		}
		if err := NewReplica(1).Apply(entries); (err == nil) != tc.fits {
			t.Errorf("%v: %v", tc.ids, err)
		}
	}
}

func FuzzReplica(f *testing.F) {
	_, entries := record(f, 1, 32)
	f.Add(entries)
	f.Add(bytes.Repeat([]byte{byte(entrySnapshot), 0, 0, 0}, 8))
	f.Fuzz(func(t *testing.T, entries []byte) {
		replica := NewReplica(tapedGroups)
		_ = replica.Apply(entries)
		for index := range tapedGroups {
			replica.drop(index)
		}
		if replica.Bytes() != 0 {
			t.Errorf("%d bytes are counted for no group", replica.Bytes())
		}
	})
}
