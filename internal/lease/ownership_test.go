package lease

import (
	"errors"
	"testing"
	"time"
)

func TestALeaseEndsATenthEarlyCountedFromTheSend(t *testing.T) {
	r := newRig(t)
	n := r.join()
	sent := r.now
	r.beforeAck = func() { r.now += time.Second }
	n.Beat(t.Context())
	if r.now = sent + 2699*time.Millisecond; !serves(n) {
		t.Error("the lease ended early")
	}
	if r.now = sent + 2700*time.Millisecond; serves(n) {
		t.Error("the lease ran into its margin")
	}
}

func TestAGroupIsClaimedOnlyOnceItsOwnerIsExpelled(t *testing.T) {
	r := newRig(t)
	a := r.join()
	b := r.join(a)
	held, err := r.claim(a, 100)
	r.must(err)
	old := a.View().Session

	r.run(testLease-200*time.Millisecond, b)
	if _, err := r.claim(b, 0); !errors.Is(err, ErrStale) {
		t.Fatalf("a claim from a live owner: %v", err)
	}
	r.run(500*time.Millisecond, b)
	taken, err := r.claim(b, 0)
	if r.must(err); taken[0].Epoch != 2 || taken[0].Ceiling != 100 {
		t.Fatalf("claimed %+v", taken[0])
	}
	if err := old.Raise(t.Context(), held, []int64{200}); !errors.Is(err, ErrUnsettled) || old.Owns(held[0]) {
		t.Fatalf("the old owner's raise: %v", err)
	}

	era := b.View().Era
	if r.run(time.Second, a, b); !serves(a) || a.View().Session == old || a.View().Era != era {
		t.Fatal("the expelled node should rejoin the same era under a new identity")
	}
}

func TestAnOutageExpelsNobody(t *testing.T) {
	r := newRig(t)
	a := r.join()
	b := r.join(a)
	sa, sb := a.View().Session, b.View().Session
	r.now += 10 * testLease
	r.run(time.Second, a)
	if r.run(time.Second, a, b); !serves(a) || !serves(b) || a.View().Session != sa || b.View().Session != sb {
		t.Fatal("both nodes should carry on as they were")
	}
}

// A raise lands on the primary. A replica without it is promoted, and the node confirms there. Then
// the old primary's acknowledgement arrives.
func TestAnAcknowledgementFromAnEarlierHistoryPublishesNothing(t *testing.T) {
	r := newRig(t)
	n := r.join()
	records, err := r.claim(n, 100)
	r.must(err)
	replica, s := r.Clone(), n.View().Session
	r.beforeAck = func() {
		r.Restore(replica)
		r.SetHistory("second")
		r.run(time.Second, n)
	}
	if err := s.Raise(t.Context(), records, []int64{200}); err == nil || records[0].Ceiling != 100 {
		t.Fatalf("the raise counted: %v, %+v", err, records[0])
	}
	if n.View().Session != s || !serves(n) {
		t.Fatal("nothing that counted was lost, so the session should go on")
	}
}

func TestWriteCountsOutliveAnExpelledNodeByADay(t *testing.T) {
	r := newRig(t)
	a := r.join()
	expel := func() member {
		gone := r.join(a).View().Session.member
		r.run(testLease+time.Second, a)
		return gone
	}
	first := expel()
	if expel(); r.get(first.heartbeat()) != "" || r.get(first.renewCount()) == "" {
		t.Fatal("an expelled node should lose its heartbeat and keep its count")
	}
	r.now += countsKept
	r.run(time.Second, a)
	if last := expel(); r.get(first.renewCount()) != "" || r.get(last.renewCount()) == "" {
		t.Fatal("only day-old counts should be erased")
	}
}

func TestANodeThatQuitsLeavesNothing(t *testing.T) {
	r := newRig(t)
	n := r.join()
	_, err := r.claim(n, 1)
	r.must(err)
	m := n.View().Session.member
	n.Quit()
	r.run(time.Second, n)
	if left := r.get(m.heartbeat()) + r.get(m.renewCount()) + r.get(m.workCount()); !n.View().Left || left != "" || len(n.View().Peers) > 0 {
		t.Fatalf("left %q, and %+v", left, n.View())
	}
}

// One renewal is not enough: its reply may be lost, and the node would then not miss it.
func TestANewNodeWorksOnlyOnceEveryOtherHasRenewedTwice(t *testing.T) {
	r := newRig(t)
	a, b := r.join(), New(r.config(0))
	for renewals := range 3 {
		if r.run(500*time.Millisecond, b); serves(b) != (renewals == 2) {
			t.Fatalf("after %d renewals by the other node, serving is %v", renewals, serves(b))
		}
		a.Beat(t.Context())
	}
}

func TestTheFirstClaimAndTheLastWriteBothNoticeARollback(t *testing.T) {
	r := newRig(t)
	beforeJoin := r.Clone()
	n := r.join()
	r.Restore(beforeJoin)
	if _, err := r.claim(n, 100); !errors.Is(err, ErrUnsettled) {
		t.Fatalf("a claim in a store from before the join: %v", err)
	}

	r = newRig(t)
	n = r.join()
	beforeClaim, era := r.Clone(), n.View().Era
	_, err := r.claim(n, 100)
	r.must(err)
	n.Quit()
	r.beforeWrite = func() { r.Restore(beforeClaim) }
	if r.run(time.Second, n); n.View().Era == era {
		t.Fatal("the node left, and took the evidence of a loss with it")
	}
}
