package peer

import (
	"context"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
)

// slowOwner answers a forwarded batch once it is told to.
type slowOwner struct {
	Answerer
	asked, answer chan struct{}
}

func (o slowOwner) Forwarded(ctx context.Context, _ dispatch.Trip, b *allocator.Batch, r *allocator.Result) error {
	close(o.asked)
	select {
	case <-o.answer:
	case <-ctx.Done():
	}
	r.Reset(b, allocator.Done)
	return nil
}

func TestAForwardOutlivesANodeThatLeftButNotOneThatWasExpelled(t *testing.T) {
	for silent, finishes := range map[time.Duration]bool{0: true, 3 * time.Second: false} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		owner, door := slowOwner{asked: make(chan struct{}), answer: make(chan struct{})}, grpc.NewServer()
		Register(door, nil, owner)
		go func() { _ = door.Serve(listener) }()
		defer door.Stop()
		pool := NewPool(time.Second, access.NewIdentity("", nil))
		defer pool.close()

		to := lease.Peer{ID: "owner", Address: listener.Addr().String(), Lease: 3 * time.Second, Silent: silent}
		ended := make(chan error)
		go func() {
			batch := &allocator.Batch{Hashes: []uint64{1}, Count: 1}
			ended <- pool.Forward(t.Context(), to, dispatch.Trip{Limit: time.Minute}, batch, &allocator.Result{})
		}()
		<-owner.asked
		pool.sweep(&lease.View{Peers: []lease.Peer{to}})
		for range 10 {
			pool.sweep(&lease.View{})
		}
		close(owner.answer)
		if err := <-ended; (err == nil) != finishes {
			t.Errorf("after a silence of %v: %v", silent, err)
		}
		if pool.sweep(&lease.View{}); len(pool.links) > 0 {
			t.Error("an idle connection to a node that has gone was kept")
		}
	}
}
