package intake

import (
	"io"
	"log/slog"
	"net"
	"sync"
	"testing"
)

const testLimit = 1 << 20

type rig struct {
	*Listener
	t      *testing.T
	budget *Budget
}

func newRig(t *testing.T) rig {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	budget := NewBudget(2 * testLimit)
	return rig{Limit(l, Port{MaxConnections: 100, Budget: budget, Log: slog.New(slog.DiscardHandler)}), t, budget}
}

// sending returns the node's end of a connection whose client sends that many bytes.
func (r rig) sending(size int) net.Conn {
	client, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", r.Addr().String())
	if err != nil {
		r.t.Fatal(err)
	}
	accepted, err := r.Accept()
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _, _ = client.Close(), accepted.Close() })
	go func() { _, _ = client.Write(make([]byte, size)) }()
	return accepted
}

func read(c net.Conn, size int) error {
	_, err := io.CopyN(io.Discard, c, int64(size))
	return err
}

func TestLargeRequestsTakeTurns(t *testing.T) {
	r := newRig(t)
	var readers sync.WaitGroup
	for range 4 {
		c := r.sending(3 * testLimit * 3 / 4)
		readers.Go(func() {
			for range 3 {
				if err := read(c, testLimit*3/4); err != nil {
					t.Error(err)
				}
				MeterAt(c.LocalAddr()).Received(testLimit * 3 / 4)
			}
		})
	}
	readers.Wait()
	if r.budget.lent != 0 || r.budget.loans.Len() != 0 {
		t.Errorf("%d bytes are still lent", r.budget.lent)
	}
}

func TestAStalledRequestIsCutOffForAnother(t *testing.T) {
	r := newRig(t)
	stalled, small, large := r.sending(testLimit), r.sending(freeBytes), r.sending(testLimit/2)
	for _, err := range []error{read(stalled, testLimit), read(small, freeBytes)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if open, _, _ := r.Connections(); open != 3 {
		t.Fatalf("%d connections are open before any had to wait", open)
	}
	if err := read(large, testLimit/2); err != nil {
		t.Fatal(err)
	}
	if open, _, _ := r.Connections(); open != 2 || read(stalled, 1) == nil {
		t.Errorf("%d connections are open; the stalled one should be closed", open)
	}
	if !MeterAt(large.LocalAddr()).Delayed() || MeterAt(small.LocalAddr()).Delayed() {
		t.Error("only the request that waited should count as delayed")
	}
}

func TestOneConnectionCannotPassTheLimit(t *testing.T) {
	c := newRig(t).sending(2 * testLimit)
	if read(c, 2*testLimit) == nil {
		t.Error("it was read to the end")
	}
	if _, err := c.Write([]byte("400")); err == nil {
		t.Error("it can still be answered")
	}
}

func TestASmallRequestDoesNotClearALargeOne(t *testing.T) {
	c := newRig(t).sending(2 * testLimit)
	var err error
	for i := 0; i < 8 && err == nil; i++ {
		err = read(c, testLimit/4)
		MeterAt(c.LocalAddr()).Received(10)
	}
	if err == nil {
		t.Error("it was read to the end")
	}
}

func TestTheBytesOfARefusedRequestAreForgiven(t *testing.T) {
	r := newRig(t)
	refused, large := r.sending(testLimit+1), r.sending(testLimit/2)
	MeterAt(refused.LocalAddr()).Dropped()
	for _, err := range []error{read(refused, testLimit), read(large, testLimit/2), read(refused, 1)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}
