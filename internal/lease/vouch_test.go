package lease

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// A is paused. B expels it and works. The store restarts from a dump that lists only A, and A reaches it
// well before B does.
func TestANodeWhoseLeaseLapsedGivesItsReplacementTimeToObject(t *testing.T) {
	r := newRig(t)
	a := r.join()
	dump, era := r.Clone(), a.View().Era
	b := New(r.config(0))
	r.run(2*testLease, b)
	_, err := r.claim(b, 10_000)
	r.must(err)
	r.Restore(dump)
	r.SetHistory("second")
	if r.run(Skew-200*time.Millisecond, a); serves(a) {
		t.Fatal("the lapsed node vouched early")
	}
	if r.run(time.Second, b, a); a.View().Era == era {
		t.Fatal("the loss went unnoticed")
	}
}

func TestNodesWhoseLeasesLapsedStillVouchForAStoreThatLostNothing(t *testing.T) {
	r := newRig(t)
	a := r.join()
	b := r.join(a)
	sa, sb := a.View().Session, b.View().Session
	r.now += time.Minute
	r.SetHistory("second")
	r.run(2*time.Second, a)
	if r.run(Skew+time.Second, a, b); !serves(a) || !serves(b) || a.View().Session != sa || b.View().Session != sb {
		t.Fatal("both nodes should carry on as they were")
	}
}

// B pauses inside the take of a range, and is expelled. If the take landed, a failover could lose it, and
// no listed node would miss it.
func TestAnExpelledNodeWritesNothing(t *testing.T) {
	r := newRig(t)
	a := r.join()
	s, record := r.join(a).View().Session, SegmentRecord("orders")
	r.must(s.Read(t.Context(), []*Record{record}))
	r.beforeWrite = func() { r.run(2*testLease, a) }
	if err := s.Take(t.Context(), record, 1000, s.ID()); !errors.Is(err, ErrUnsettled) || r.get(record.Name) != "" {
		t.Fatalf("the take gave %v, and stored %q", err, r.get(record.Name))
	}
}

// A's leave lands. Before A hears of that, B joins, claims and dies, and the store goes back to before
// the leave.
func TestANodeNeverVouchesAfterSendingItsLeave(t *testing.T) {
	r := newRig(t)
	a := r.join()
	replica, era := r.Clone(), a.View().Era
	a.View().Session.Resign()
	r.loseReply = true
	a.Beat(t.Context())
	_, err := r.claim(r.join(), 10_000)
	r.must(err)
	r.Restore(replica)
	r.SetHistory("second")
	if r.run(Skew+time.Second, a); a.View().Era == era {
		t.Fatal("the loss went unnoticed")
	}
}

func TestTimeInWhichTheStoreRefusesWritesIsNotHeldAgainstTheNodes(t *testing.T) {
	r := newRig(t)
	a := r.join()
	b := r.join(a)
	era := a.View().Era
	r.SetHistory("second")
	r.readOnly = true
	r.run(3*Skew, a, b)
	r.readOnly = false
	if r.run(Skew+time.Second, a, b); !serves(a) || !serves(b) || a.View().Era != era {
		t.Fatalf("%+v", a.View())
	}
}

func TestAStoreThatKnowsItLostNothingNeedsNobodyToVouch(t *testing.T) {
	for unbroken, kept := range map[string]bool{"fir": true, "other": false, "": false} {
		r := newRig(t)
		r.SetHistory("first-again")
		r.unbroken = unbroken
		n := New(r.config(0))
		if r.run(time.Second, n); serves(n) != kept {
			t.Errorf("unbroken since %q: %+v", unbroken, n.View())
		}
	}
}

// The heartbeats that a node first reads after an outage are as old as the outage.
func TestAnOutageIsNotBlamedOnTheClock(t *testing.T) {
	r := newRig(t)
	a := r.join()
	b := r.join(a)
	c := r.join(a, b)
	r.run(100*time.Millisecond, b, c)
	r.now += time.Minute
	a.Beat(t.Context())
	if ahead := a.View().ClockAhead(a.cfg.Clock()); ahead.Abs() > time.Second {
		t.Fatalf("the clock seems %v ahead", ahead)
	}
}

// B replaces A. The store is then away for a day, and comes back without B.
func TestALossIsNoticedAfterTheStoreWasAwayForADay(t *testing.T) {
	r := newRig(t)
	a := r.join()
	dump, era, b := r.Clone(), a.View().Era, New(r.config(0))
	r.run(2*testLease, b)
	r.now += countsKept + time.Hour
	r.Restore(dump)
	r.SetHistory("second")
	if r.run(time.Second, b, a); a.View().Era == era {
		t.Fatal("the loss went unnoticed")
	}
}

func TestALapsedNodeConfirmsBeforeTheFirstReleaseGivesUpOnIt(t *testing.T) {
	r := newRig(t)
	a := r.join()
	old := r.join(a).View().Session.member.heartbeat()
	r.put(old, strings.Join(strings.Fields(r.get(old))[:9], " "))
	r.now += time.Minute
	r.SetHistory("second")
	r.run(2*time.Second, a)
	if own := r.get(a.View().Session.member.heartbeat()); !strings.Contains(own, " second ") {
		t.Fatalf("the heartbeat is %q", own)
	}
}
