package lease

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

func TestRecoveryWaitsSetsTheFloorAndWaitsAgain(t *testing.T) {
	r := newRig(t)
	n := r.join()
	flushed := r.wall()
	r.Flush()
	for !serves(n) || r.wall() == flushed {
		if r.run(100*time.Millisecond, n); r.wall() > flushed+11_000_000 {
			t.Fatalf("still not serving: %+v", n.View())
		}
	}
	s := n.View().Session
	if s.Floor() < flushed+2*Skew.Microseconds() || r.wall() <= s.Floor() || s.Horizon() != r.wall() {
		t.Fatalf("flushed at %d; serving at %d with floor %d and horizon %d", flushed, r.wall(), s.Floor(), s.Horizon())
	}
}

func TestARecoveryForetellsItsEnd(t *testing.T) {
	for _, rideOut := range []time.Duration{0, time.Minute} {
		r := newRig(t)
		cfg := r.config(0)
		cfg.RideOut = rideOut
		r.Flush()
		n := New(cfg)
		var foretold []int64
		for r.run(time.Second, n); !serves(n); r.run(time.Second, n) {
			if recovery := n.View().Recovery; recovery != nil {
				foretold = append(foretold, recovery.Floor)
			}
			if r.now > 2*time.Minute {
				t.Fatalf("still not serving: %+v", n.View())
			}
		}
		if len(foretold) < int(r.now.Seconds())-2 || n.View().Recovery != nil {
			t.Errorf("a recovery of %v was shown for %d seconds, and is now %v", r.now, len(foretold), n.View().Recovery)
		}
		for _, floor := range foretold {
			if off := time.Duration(floor-n.View().Floor) * time.Microsecond; off.Abs() > time.Second/2 {
				t.Fatalf("with a ride-out of %v, a forecast was %v off", rideOut, off)
			}
		}
	}
}

func TestHaltWaitsForTheOperator(t *testing.T) {
	r := newRig(t)
	cfg := r.config(0)
	cfg.Halt = true
	n := New(cfg)
	r.run(time.Second, n)
	r.Flush()
	if r.run(time.Minute, n); serves(n) {
		t.Fatal("a halted node serves")
	}
	if recovery := n.View().Recovery; recovery == nil || recovery.Floor != 0 {
		t.Errorf("a halted node foretells %v", recovery)
	}
	floor, err := r.recover()
	r.must(err)
	if r.run(Skew+time.Second, n); !serves(n) || n.View().Floor != floor {
		t.Fatalf("after recover: %+v", n.View())
	}
}

func TestAClockFarFromTheOthersDoesNotSetTheFloor(t *testing.T) {
	for _, ahead := range []time.Duration{-time.Hour, time.Hour} {
		r := newRig(t)
		r.Flush()
		wrong, right := New(r.config(ahead)), New(r.config(0))
		if r.run(time.Minute, wrong); wrong.View().Floor != 0 {
			t.Fatalf("a clock %v ahead set the floor", ahead)
		}
		if r.run(11*time.Second, wrong, right); !serves(right) || right.View().Floor < r.wall()-2_000_000 {
			t.Fatalf("beside a clock %v ahead: %+v", ahead, right.View())
		}
	}
}

func TestARestartWithNobodyToVouchIsALossUnlessDurable(t *testing.T) {
	for _, durable := range []bool{false, true} {
		r := newRig(t)
		r.join()
		r.SetHistory("second")
		cfg := r.config(0)
		cfg.Durable = durable
		n := New(cfg)
		if r.run(16*time.Second, n); !serves(n) || (n.View().Floor == 0) != durable {
			t.Errorf("durable %v: %+v", durable, n.View())
		}
	}
}

func TestDamageIsRefusedUntilRecover(t *testing.T) {
	for _, name := range []string{eraName, slotsName, rosterName, GroupRecord(0).Name} {
		r := newRig(t)
		r.put(name, "1  nonsense")
		n := New(r.config(0))
		r.run(time.Second, n)
		err := n.View().Err
		if err == nil {
			_, err = r.claim(n, 1)
		}
		if !errors.Is(err, store.ErrDamaged) {
			t.Fatalf("%s: %v", name, err)
		}
		_, err = r.recover()
		r.must(err)
		r.run(Skew+time.Second, n)
		_, err = r.claim(n, 1)
		r.must(err)
	}
}

func TestALaterFormatIsNeverOverwritten(t *testing.T) {
	r := newRig(t)
	r.put(eraName, "2 whatever")
	_, inspected := Inspect(t.Context(), r)
	if _, err := r.recover(); !errors.Is(err, ErrFormat) || !errors.Is(inspected, ErrFormat) {
		t.Fatalf("recover: %v; inspect: %v", err, inspected)
	}
}

func TestCreateRefusesAStoreThatExists(t *testing.T) {
	r := newRig(t)
	table, _ := router.NewTable(1)
	if err := Create(t.Context(), r.config(0), SlotsOf(table)); !errors.Is(err, ErrExists) {
		t.Fatal(err)
	}
}

func TestRecoverWaitsOutTheRideThatTheNodesShow(t *testing.T) {
	for nodesStopped, want := range map[bool]time.Duration{false: time.Minute, true: Skew} {
		r := newRig(t)
		cfg := r.config(0)
		cfg.RideOut = time.Minute
		r.run(time.Second, New(cfg))
		began := r.now
		_, err := Recover(t.Context(), r.config(0), nodesStopped, func(_ context.Context, d time.Duration) error { r.now += d; return nil })
		if r.must(err); r.now-began != want {
			t.Errorf("it waited %v, and not %v", r.now-began, want)
		}
	}
}

func TestRecoverMendsTheListOfSegments(t *testing.T) {
	r := newRig(t)
	r.put(segmentsName, "junk")
	_, err := r.recover()
	r.must(err)
	r.now += Skew
	r.join()
}
