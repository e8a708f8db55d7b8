package intake

import (
	"context"
	"errors"
	"testing"
	"time"
)

func (r rig) meter() Meter { return MeterAt(r.sending(0).LocalAddr()) }

// hasRoom does not wait.
func hasRoom(m Meter, bytes int) bool {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	room, err := m.Reserve(ended, bytes)
	room.Release()
	return !errors.Is(err, ErrNoRoom)
}

func TestWorkAndUnreadRepliesShareTheRoom(t *testing.T) {
	r := newRig(t)
	worker, reader, other := r.meter(), r.meter(), r.meter()
	room, err := worker.Reserve(t.Context(), testLimit*3/4)
	if err != nil || !hasRoom(other, testLimit) {
		t.Fatalf("there is no room while a quarter is left: %v", err)
	}
	reader.Hold(testLimit / 3)
	if hasRoom(other, smallCall+1) || hasRoom(reader, 1) {
		t.Error("a large call, or one whose client does not read, passed a full budget")
	}
	if !hasRoom(other, smallCall) {
		t.Error("a small call was refused")
	}
	room.Release()
	room.Release()
	reader.Sent(testLimit / 3)
	if b := r.budget; b.working != 0 || b.held != 0 || b.queue.Len() != 0 || len(b.debts) != 0 {
		t.Errorf("%d and %d bytes are still counted", b.working, b.held)
	}
}

func TestTheLargestSlowReaderIsCutOffForAnotherCall(t *testing.T) {
	r := newRig(t)
	deaf, slow := r.meter(), r.meter()
	deaf.Hold(testLimit)
	slow.Hold(testLimit / 4)
	if _, err := r.meter().Reserve(t.Context(), testLimit/2); err != nil {
		t.Fatal(err)
	}
	if !deaf.conn.closed.Load() || slow.conn.closed.Load() {
		t.Error("the wrong connection was closed")
	}
	if hasRoom(deaf, 1) {
		t.Error("a closed connection can still add to its replies")
	}
}

func TestAReaderThatPaysIsNotCutOff(t *testing.T) {
	r := newRig(t)
	busy := r.meter()
	busy.Hold(testLimit * 3 / 2)
	r.budget.mu.Lock()
	r.budget.debts[busy.conn] = debt{bytes: r.budget.held, due: r.budget.held, since: time.Now().Add(-time.Hour)}
	r.budget.mu.Unlock()
	// It is never out of debt, but has read all that it owed an hour ago.
	for range 6 {
		busy.Hold(testLimit / 4)
		busy.Sent(testLimit / 4)
	}
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	if age := time.Since(r.budget.debts[busy.conn].since); age >= time.Hour {
		t.Errorf("its debt counts as %v old", age)
	}
}

// The lock stays taken, so whatever needs it hangs the test.
func TestSmallCallsTakeNoLockAndAllocateNothing(t *testing.T) {
	r := newRig(t)
	c := r.sending(200 << 10)
	m, buffer := MeterAt(c.LocalAddr()), make([]byte, 1<<10)
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	allocations := testing.AllocsPerRun(100, func() {
		n, _ := c.Read(buffer)
		room, _ := m.Reserve(context.Background(), smallCall)
		m.Received(n)
		m.Keep(freeBytes/2, true)
		m.Hold(freeBytes)
		room.Release()
		m.Sent(freeBytes)
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAPeerPassesAFullBudget(t *testing.T) {
	r := newRig(t)
	caller, peer := r.sending(testLimit), r.sending(2*testLimit)
	if err := read(caller, testLimit); err != nil {
		t.Fatal(err)
	}
	MeterAt(caller.LocalAddr()).Occupy(testLimit)
	m := MeterAt(peer.LocalAddr())
	m.Peer()
	if err := read(peer, 2*testLimit); err != nil || !hasRoom(m, testLimit) {
		t.Fatalf("the peer was held up: %v", err)
	}
	m.Hold(testLimit)
	if open, _, _ := r.Connections(); open != 2 || r.budget.held != 0 {
		t.Errorf("%d connections are open, and %d of the peer's bytes are counted", open, r.budget.held)
	}
}

func TestMeasuredBuffersAreLentLikeReadBytes(t *testing.T) {
	r := newRig(t)
	m := r.meter()
	if !m.Keep(testLimit, false) || !m.Tight() {
		t.Error("the buffers were refused, or not counted")
	}
	if !m.Keep(0, false) || m.Tight() {
		t.Error("the buffers were not given back")
	}
	if m.Keep(2*testLimit, false) {
		t.Error("one connection passed the limit")
	}
}
