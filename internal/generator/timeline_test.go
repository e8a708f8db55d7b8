package generator

import (
	"slices"
	"testing"
	"time"
)

func TestLowBitsAreEvenAtLowTraffic(t *testing.T) {
	for settings, modulus := range map[string]int64{"": 16, "preset=butterfly": 2, "layout=time:41 sequence:4; epoch=2021-01-01": 16} {
		r := newRig(t, settings)
		n, buckets := r.start(), make([]int, modulus)
		for range 1600 {
			r.now += time.Duration(2+r.rand.IntN(5)) * time.Millisecond
			buckets[n.next()%modulus]++
		}
		if slices.Max(buckets)-slices.Min(buckets) > 1 {
			t.Errorf("%q: the buckets are %v", settings, buckets)
		}
	}
}

func TestAUsedUpTickIsWaitedOut(t *testing.T) {
	r := newRig(t, "")
	n := r.start()
	r.run(time.Second)
	r.now += 300 * time.Microsecond
	if ids, stall, err := n.try(5000); len(ids) != 4096 || stall.For != 700*time.Microsecond || err != nil {
		t.Fatalf("got %d IDs, %+v, %v", len(ids), stall, err)
	}
	r.now += 700 * time.Microsecond
	n.now(4096)
}

func TestBorrowSpendsOnlyTicksThatPassedUnusedSinceTheClaim(t *testing.T) {
	r := newRig(t, "borrow=true; layout=time:41 worker:4 sequence:2; epoch=2021-01-01")
	n := r.start()
	n.next()
	claimed := r.now
	r.run(time.Second)
	ids, stall, _ := n.try(10_000)
	if len(ids) < 999*4 || stall.For != time.Millisecond {
		t.Fatalf("a second's worth is 4,000 IDs; got %d, and %+v", len(ids), stall)
	}
	if oldest, newest := r.lead(slices.Min(ids)), r.lead(slices.Max(ids)); oldest < claimed-r.now || newest > 0 {
		t.Errorf("the timestamps lead by %v to %v", oldest, newest)
	}
}

func TestMoreStretchesThanAreKeptRepeatNothing(t *testing.T) {
	r := newRig(t, "borrow=true; layout=time:41 worker:4 sequence:1; epoch=2021-01-01")
	n := r.start()
	for i := range 2 * maxUnused {
		r.now += time.Duration(2+i%3) * time.Millisecond
		n.next()
	}
	if ids := firstOf(n.try(100_000)); len(ids) < maxUnused {
		t.Errorf("only %d IDs could be borrowed", len(ids))
	}
}

func TestALayoutExpiresBeforeItWraps(t *testing.T) {
	// Each has 16 seconds to live, of which 10 have passed. The second would then set the sign.
	for _, layout := range []string{"time:4 worker:1 sequence:1", "time:5 worker:1 sequence:58"} {
		r := newRig(t, "unit=1s; layout="+layout+"; epoch="+beginning.Add(-10*time.Second).Format(time.RFC3339))
		n := r.start()
		r.run(5 * time.Second)
		n.next()
		r.run(time.Second)
		n.refuses(ErrRefused, "expired")
	}
}

// One node takes its IDs singly, and so in streaks. The other never takes fewer than two.
func TestSingleIDsAreThoseOfABatch(t *testing.T) {
	for _, settings := range []string{"", "preset=butterfly", "borrow=true; layout=sequence:2 time:41 worker:4 sequence:2; epoch=2021-01-01"} {
		r, other := newRig(t, settings), newRig(t, settings)
		single, batched := r.start(), other.start()
		r.run(time.Second)
		other.run(time.Second)
		for range 2000 {
			passed := time.Duration(r.rand.IntN(700)) * time.Microsecond
			r.now, other.now = r.now+passed, other.now+passed
			count := 2 + r.rand.IntN(12)
			var got []int64
			for range count {
				got = append(got, firstOf(single.try(1))...)
			}
			if want := firstOf(batched.try(count)); !slices.Equal(got, want) {
				t.Fatalf("%q at %v: got %v, want %v", settings, r.now, got, want)
			}
		}
	}
}
