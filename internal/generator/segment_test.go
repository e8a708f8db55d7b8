package generator

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestASegmentKeepsItsStartStrideOffsetAndMax(t *testing.T) {
	r := newRig(t, "kind=segment; start=100; stride=10; offset=3; max=135; step=2")
	n := r.start()
	if got := []int64{n.next(), n.next(), n.next(), n.next()}; !slices.Equal(got, []int64{103, 113, 123, 133}) {
		t.Errorf("got %v", got)
	}
	n.refuses(ErrRefused, "reached its max")
}

// The outage begins at every point of the cycle of fetches.
func TestASteadilyLoadedSegmentRidesOutAStoreOutage(t *testing.T) {
	t.Parallel()
	for before := 5 * time.Second; before < 3*rangeLasts/2; before += 14 * time.Second {
		r := newRig(t, "kind=segment; step=20")
		n := r.start()
		n.next()
		for began := r.now; r.now < began+before+30*time.Second; r.run(testBeat) {
			r.down = r.now >= began+before
			n.now(5)
		}
	}
}

func TestAfterAStoreLossASegmentResumesAboveTheFloor(t *testing.T) {
	r := newRig(t, "kind=segment")
	first := r.start()
	first.next()
	r.flush(first)
	if id := r.start().next(); id <= first.lease.View().Floor || id > r.time().UnixMicro() {
		t.Errorf("got %d, and the floor is %d", id, first.lease.View().Floor)
	}
}

// advancedAfterAFlush returns a node whose segment ends below the floor, and has waited for an operator to advance it to 500.
func advancedAfterAFlush(r *rig) *testNode {
	n := r.start()
	n.next()
	r.flush(n)
	n.refuses(ErrRefused, "seqd generator advance")
	r.until("the store has acknowledged", func() bool {
		stall, err := n.Advance(testName, 500)
		r.must(err)
		return stall.Reason == ""
	})
	return n
}

func TestASegmentWhoseMaxIsBelowTheFloorWaitsForAnOperator(t *testing.T) {
	n := advancedAfterAFlush(newRig(t, "kind=segment; max=1000000"))
	if id := n.next(); id != 501 {
		t.Errorf("got %d", id)
	}
}

// The dump has B's last write of work, so only its renewals show B that the store went back.
func TestARangeIsNotTakenFromARestoredDump(t *testing.T) {
	r := newRig(t, "kind=segment")
	a, b := r.start(), r.start()
	dump := r.Clone()
	a.next()
	r.run(time.Second)
	r.Restore(dump)
	_, _, _ = b.try(1) // asks for a range
	b.work()
	if ids := firstOf(b.try(1)); len(ids) > 0 {
		t.Errorf("got %v", ids)
	}
}

// leave is a clean stop.
func (n *testNode) leave() {
	n.Close(n.rig.t.Context(), n.lease.View())
	n.stop()
}

func TestACleanStopLeavesNoGapInASegment(t *testing.T) {
	t.Setenv("KEY", strings.Repeat("a1", 16))
	for settings, stride := range map[string]int64{
		"": 1, "step=1": 1, "step=30; max-step=30": 1, "start=500; max=600": 1, "stride=10; offset=3": 10, "opaque-key-env=KEY": 1,
	} {
		r := newRig(t, "kind=segment; "+settings)
		var last int64
		for range 3 {
			n := r.start()
			for range 27 {
				id := r.def.Reveal(n.next())
				if last > 0 && id != last+stride {
					t.Fatalf("%s: %d follows %d", settings, id, last)
				}
				last = id
				n.work() // fetches ahead
			}
			n.leave()
		}
	}
}

func TestASegmentBelowTheFloorGivesBackAndKeepsItsAdvance(t *testing.T) {
	r := newRig(t, "kind=segment; max=1000000")
	n := advancedAfterAFlush(r)
	n.next()
	n.leave()
	if id := r.start().next(); id != 502 {
		t.Errorf("got %d", id)
	}
}

func TestANodeThatHasGivenBackSendsCallersOn(t *testing.T) {
	r := newRig(t, "kind=segment")
	a, b := r.start(), r.start()
	a.next()
	a.Close(t.Context(), a.lease.View())
	_, stall, err := a.Generate(make([]int64, 5), Request{Name: testName, Consecutive: true})
	if r.run(time.Second); err != nil || stall.Via.Address != b.cfg.Address || len(firstOf(a.try(1))) > 0 {
		t.Errorf("got %+v, %v", stall, err)
	}
	if id := b.next(); id != 2 {
		t.Errorf("got %d", id)
	}
}
