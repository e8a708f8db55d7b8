package generator

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
)

// stepBack returns a node whose clock has just stepped back, and its last ID from before.
func stepBack(t *testing.T, settings string, by time.Duration) (*rig, *testNode, int64) {
	t.Helper()
	r := newRig(t, settings)
	n := r.start()
	last := n.next()
	r.now += longestStreak // a step is noticed when the streak ends
	n.ahead = -by - longestStreak
	return r, n, last
}

func TestASmallStepBackIsWaitedOut(t *testing.T) {
	r, n, last := stepBack(t, "on-clock-fault=refuse", waitOut)
	ids, stall, err := n.try(1)
	if len(ids) > 0 || stall.For != waitOut || err != nil {
		t.Fatalf("got %v, %+v, %v", ids, stall, err)
	}
	r.now += stall.For
	if id, st := n.now(1)[0], n.States()[0]; id <= last || st.ClockWaits != 1 || st.ClockSteps != 0 {
		t.Errorf("got %d after %d, and %+v", id, last, st)
	}
}

func TestAStepBackIsNoticedWithinALongTick(t *testing.T) {
	_, n, _ := stepBack(t, "on-clock-fault=refuse; unit=1s; layout=time:32 worker:4 sequence:8; epoch=2021-01-01", time.Second)
	if ids, _, err := n.try(1); !errors.Is(err, ErrClock) {
		t.Errorf("got %v, %v", ids, err)
	}
}

func TestLogicalTimeGoesOnWithNoWait(t *testing.T) {
	r, n, last := stepBack(t, "", 10*time.Second)
	ids := n.now(10_000)
	if ids[0] <= last || r.parts(ids[9999]).Worker != r.parts(last).Worker || n.States()[0].ClockSteps != 1 {
		t.Errorf("got %d after %d, and %+v", ids[0], last, n.States())
	}
}

func TestASpareWorkerFollowsTheNewTime(t *testing.T) {
	r, n, last := stepBack(t, "on-clock-fault=spare; workers=0-1", time.Second)
	if id := n.next(); r.parts(id).Worker == r.parts(last).Worker || r.lead(id) != n.ahead {
		t.Errorf("got %+v after %+v", r.parts(id), r.parts(last))
	}
	if id := r.start().next(); r.parts(id).Worker != r.parts(last).Worker {
		t.Error("the first worker ID was not released")
	}
}

func TestWithNoSpareLogicalTimeHasToDo(t *testing.T) {
	r, n, last := stepBack(t, "on-clock-fault=spare; workers=0; layout=time:41 worker:1 sequence:1; epoch=2021-01-01; unit=1s", 2*time.Second)
	if id := n.next(); id <= last {
		t.Errorf("got %d after %d", id, last)
	}
	r.run(time.Second)
	// Reaching the ceiling is then a wait for a raise, not a lack of workers.
	if _, _, err := n.try(1000); err != nil || n.States()[0].Problem != nil {
		t.Errorf("got %v, and the problem %v", err, n.States()[0].Problem)
	}
}

func TestRefusalLastsUntilTheClockHasCaughtUp(t *testing.T) {
	r, n, last := stepBack(t, "on-clock-fault=refuse", time.Second)
	n.refuses(ErrClock, "refuses for the 1s")
	r.run(time.Second)
	if id := n.now(1)[0]; id <= last {
		t.Errorf("got %d after %d", id, last)
	}
}

// It must be a clock fault, since only that brings a healthy peer or the fallback in.
func TestAWorkerStrandedByItsClockSaysSoUntilThatIsCorrected(t *testing.T) {
	r, n, _ := stepBack(t, "workers=0; layout=time:41 worker:1 sequence:1; epoch=2021-01-01; unit=1s", time.Hour)
	_, _, _ = n.try(1000) // uses its grant up
	n.refuses(ErrClock, "correct it")
	n.ahead = 0
	r.run(2 * time.Second)
	if n.next(); n.States()[0].Problem != nil {
		t.Errorf("it serves, yet reports %v", n.States()[0].Problem)
	}
}

func TestABadClockSendsCallsAndShardsToAPeer(t *testing.T) {
	for _, settings := range []string{"", oneShard} {
		for _, ahead := range []time.Duration{-time.Hour, time.Hour} {
			r := newRig(t, settings)
			bad, good := owning(r)
			last := bad.next()
			bad.ahead = ahead
			r.run(time.Second)
			if n, stall, err := bad.Generate(make([]int64, 1), Request{Name: testName}); n > 0 || stall.Via.Address != good.cfg.Address {
				t.Fatalf("%q, %v ahead: got %d IDs, %+v, %v", settings, ahead, n, stall, err)
			}
			if id := good.next(); id <= last || r.lead(id).Abs() > testLease {
				t.Errorf("%q, %v ahead: got %d after %d, leading by %v", settings, ahead, id, last, r.lead(id))
			}
		}
	}
}

func TestUUIDsHaveTheVersionAskedFor(t *testing.T) {
	for settings, want := range map[string]uuid.Version{"kind=uuid": 7, "kind=uuid; version=4": 4, "fallback=uuid4": 4, "fallback=uuid7": 7} {
		ids, err := newRig(t, settings).def.UUIDs(2)
		if err != nil || ids[0] == ids[1] || uuid.MustParse(ids[1]).Version() != want {
			t.Errorf("%s: got %v, %v", settings, ids, err)
		}
	}
}
