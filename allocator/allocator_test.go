package allocator

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/router"
)

const farHorizon = 1 << 52

type fakeLease struct {
	now  time.Duration
	over bool
}

func (l *fakeLease) Check() (time.Duration, bool) { return l.now, !l.over }

type rig struct {
	*Allocator
	lease  fakeLease
	wakes  atomic.Int64
	result Result
}

func newRig(tb testing.TB, groups int, step, maxBytes int64) *rig {
	tb.Helper()
	table, err := router.NewTable(groups)
	if err != nil {
		tb.Fatal(err)
	}
	r := &rig{}
	r.Allocator = New(Config{Table: table, Lease: &r.lease, Step: step, MaxBytes: maxBytes, MaxHolds: 3, Wake: func() { r.wakes.Add(1) }})
	for i := range groups {
		g := group.New(0)
		g.Raise(step)
		r.Open(i, g)
	}
	return r
}

func (r *rig) next(hash uint64, count int64) (int64, Outcome) {
	r.Do(&Batch{Hashes: []uint64{hash}, Count: count}, &r.result)
	return r.result.IDs[0], r.result.Outcomes[0]
}

func (r *rig) raise(horizon int64) []Raise {
	raises, _ := r.Due(horizon, 64)
	for _, raise := range raises {
		r.Raised(raise)
	}
	return raises
}

func randomHashes(n int) []uint64 {
	hashes, r := make([]uint64, n), rand.New(rand.NewPCG(1, 2))
	for i := range hashes {
		hashes[i] = r.Uint64()
	}
	return hashes
}

func TestAdvanceIfMissingRaisesAKeyOnceAfterEachJump(t *testing.T) {
	r := newRig(t, 1, 1000, 1<<30)
	seed := func(want ...int64) {
		t.Helper()
		r.Do(&Batch{Op: Advance, IfMissing: true, Hashes: []uint64{7, 7, 9}, IDs: []int64{want[1], 900, 300}}, &r.result)
		if !slices.Equal(r.result.IDs, want) {
			t.Fatalf("the counters were %v, want %v", r.result.IDs, want)
		}
	}
	r.next(9, 1)
	seed(0, 50, 1)
	r.groups[0].Evict()
	seed(0, 70, 0)
	if id, _ := r.next(7, 1); id != 71 {
		t.Errorf("the next ID is %d", id)
	}
}

func TestARepeatedKeyIsServedInOrderAndBlocksNoOther(t *testing.T) {
	r := newRig(t, 1, 2, 1<<30)
	left := r.Do(&Batch{Hashes: []uint64{7, 7, 7, 9, 7}, Count: 1}, &r.result)
	if left != 2 || !slices.Equal(r.result.IDs, []int64{1, 2, 0, 1, 0}) ||
		!slices.Equal(r.result.Outcomes, []Outcome{Done, Done, AtCeiling, Done, AtCeiling}) {
		t.Fatalf("%d left: %v %v", left, r.result.IDs, r.result.Outcomes)
	}
}

func TestACeilingIsUsableOnlyOnceRaised(t *testing.T) {
	r := newRig(t, 1, 10, 1<<30)
	if _, o := r.next(1, 35); o != AtCeiling || r.wakes.Load() != 1 {
		t.Fatalf("outcome %d after %d wakes", o, r.wakes.Load())
	}
	for range 2 { // the store fails, and the raise stays due
		if raises, _ := r.Due(farHorizon, 64); len(raises) != 1 || raises[0].Ceiling < 45 {
			t.Fatalf("due: %v", raises)
		}
		if _, o := r.next(1, 35); o != AtCeiling {
			t.Fatalf("outcome %d before the store answered", o)
		}
	}
	r.raise(farHorizon)
	if id, o := r.next(1, 35); id != 1 || o != Done {
		t.Fatalf("got %d, outcome %d", id, o)
	}
}

func TestNothingIsAnsweredWithoutALeaseOrAfterClose(t *testing.T) {
	r := newRig(t, 1, 10, 1<<30)
	r.next(1, 1)
	r.lease.over = true
	if id, o := r.next(1, 1); id != 0 || o != NoLease {
		t.Fatalf("got %d, outcome %d", id, o)
	}
	r.lease.over = false
	g := r.Close(0)
	if id, o := r.next(1, 1); id != 0 || o != NotOpen || g.High() != 1 {
		t.Fatalf("got %d, outcome %d, high %d", id, o, g.High())
	}
}

func TestTheStepGrowsForAHotGroupAndShrinksAgain(t *testing.T) {
	r := newRig(t, 1, 10, 1<<30)
	run := func(seconds int, perSecond int64) (raises, waits int) {
		for range seconds * 10 {
			r.lease.now += 100 * time.Millisecond
			if _, o := r.next(1, perSecond/10); o == AtCeiling {
				waits++
			}
			raises += len(r.raise(farHorizon))
		}
		return raises, waits
	}
	run(10, 100_000)
	if raises, waits := run(300, 100_000); raises > 12 || waits > 0 {
		t.Errorf("five hot minutes took %d raises and %d waits", raises, waits)
	}
	hot := r.owned[0].step
	run(40_000, 100)
	if cool := r.owned[0].step; hot < 1_000_000 || cool > 10_000 {
		t.Errorf("the step was %d when hot, and is %d when cool", hot, cool)
	}
}

func TestAdvanceDoesNotGrowTheStep(t *testing.T) {
	r := newRig(t, 1, 10, 1<<30)
	b := &Batch{Op: Advance, Hashes: []uint64{1}, IDs: []int64{1 << 40}}
	r.Do(b, &r.result)
	if raises := r.raise(farHorizon); len(raises) != 1 || raises[0].Ceiling != 1<<40+10 || r.Do(b, &r.result) != 0 {
		t.Fatalf("raises %v, outcomes %v", raises, r.result.Outcomes)
	}
	if id, o := r.next(1, 1); id != 1<<40+1 || o != Jumped {
		t.Fatalf("got %d, outcome %d", id, o)
	}
}

func TestNoCeilingPassesTheHorizon(t *testing.T) {
	r := newRig(t, 1, 10_000, 1<<30)
	r.next(1, 50_000)
	if raises, deferred := r.Due(10_001, 64); len(raises) != 0 || !deferred {
		t.Fatalf("raises %v, deferred %v", raises, deferred)
	}
	for _, horizon := range []int64{20_000, 49_999, 60_000} {
		if _, o := r.next(1, 50_000); o != AtCeiling {
			t.Fatalf("outcome %d below the horizon %d", o, horizon)
		}
		if raises := r.raise(horizon); len(raises) != 1 || raises[0].Ceiling != horizon {
			t.Fatalf("horizon %d: %v", horizon, raises)
		}
	}
	if id, _ := r.next(1, 50_000); id != 1 {
		t.Fatalf("got %d", id)
	}
}

func TestTheMemoryCapKeepsOrder(t *testing.T) {
	const limit = 200_000
	r := newRig(t, 100, 1<<30, limit)
	hashes := randomHashes(20_000)
	last, jumps := make([]int64, len(hashes)), 0
	for range 3 {
		for i, hash := range hashes {
			id, o := r.next(hash, 1)
			if id <= last[i] || o == Done && id != last[i]+1 || r.bytes.Load() > limit {
				t.Fatalf("got %d after %d, outcome %d, with %d bytes", id, last[i], o, r.bytes.Load())
			}
			if last[i] = id; o == Jumped {
				jumps++
			}
		}
	}
	if jumps == 0 {
		t.Fatal("nothing was evicted")
	}
	r.cfg.Reserved = func() int64 { return limit / 2 }
	if r.Expire(); r.bytes.Load() > limit/2 {
		t.Errorf("%d bytes are in use, though half of the cap is reserved", r.bytes.Load())
	}
}

func TestConcurrentBatchesShareNoID(t *testing.T) {
	r := newRig(t, 4, 10, 1<<30)
	hashes, got := randomHashes(8), make([][]int64, 4)
	var callers sync.WaitGroup
	var raiser sync.Mutex
	for c := range got {
		callers.Go(func() {
			var result Result
			for len(got[c]) < 2000 {
				if r.Do(&Batch{Hashes: hashes, Count: 1}, &result); result.IDs[0] != 0 {
					got[c] = append(got[c], result.IDs[0])
				}
				raiser.Lock()
				r.raise(farHorizon)
				raiser.Unlock()
			}
		})
	}
	callers.Wait()
	for i, id := range slices.Sorted(slices.Values(slices.Concat(got...))) {
		if id != int64(i+1) {
			t.Fatalf("ID number %d is %d", i+1, id)
		}
	}
}

func TestABatchAllocatesNothing(t *testing.T) {
	r := newRig(t, 10, 1<<30, 1<<30)
	b := &Batch{Hashes: randomHashes(1000), Count: 1}
	r.Do(b, &r.result)
	if n := testing.AllocsPerRun(10, func() { r.Do(b, &r.result) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func BenchmarkBatchOf1000(b *testing.B) {
	r := newRig(b, 1000, 1<<29, 1<<40)
	hashes := randomHashes(1_000_000)
	r.Do(&Batch{Hashes: hashes, Count: 1}, &Result{})
	// Keys are drawn at random, so that counters differ as they do in use.
	for i := range hashes {
		hashes = append(hashes, hashes[rand.IntN(1_000_000)], hashes[rand.IntN(i+1)])
	}
	hashes = hashes[1_000_000:]
	b.ReportAllocs()
	batch := &Batch{Count: 1}
	for i := 0; b.Loop(); i = (i + 1000) % len(hashes) {
		batch.Hashes = hashes[i : i+1000]
		r.Do(batch, &r.result)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1000, "ns/key")
}

func TestARaiseLetsNoRepeatInALongBatchOvertake(t *testing.T) {
	r, done := newRig(t, 1, 3*turn/2, 1<<30), make(chan struct{})
	var raiser sync.WaitGroup
	defer raiser.Wait()
	defer close(done)
	raiser.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				r.raise(farHorizon)
			}
		}
	})
	var last int64
	for range 10 {
		left := r.Do(&Batch{Hashes: slices.Repeat([]uint64{7}, 100*turn), Count: 1}, &r.result)
		for i, id := range r.result.IDs[:100*turn-left] {
			if last++; id != last {
				t.Fatalf("place %d got %d, want %d", i, id, last)
			}
		}
	}
}
