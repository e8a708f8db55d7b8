package peer

import (
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/standby"
)

// A muteStandby tells of each link's token, and then of its end.
type muteStandby struct {
	peerv1.UnimplementedPeerServiceServer
	heard chan string
}

func (s muteStandby) Mirror(stream grpc.BidiStreamingServer[peerv1.MirrorRequest, peerv1.MirrorResponse]) error {
	s.heard <- metadata.ValueFromIncomingContext(stream.Context(), "authorization")[0]
	<-stream.Context().Done()
	s.heard <- "hung up"
	return nil
}

// A link that was left open would be cut when the standby drops the old token, and the two would race for its groups.
func TestReloadOfThePeerTokenEndsALinkInGoodOrder(t *testing.T) {
	port, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	heard, door := make(chan string, 8), grpc.NewServer()
	peerv1.RegisterPeerServiceServer(door, muteStandby{heard: heard})
	go func() { _ = door.Serve(port) }()
	defer door.Stop()
	identity := access.NewIdentity("old", nil)
	pool := NewPool(time.Second, identity)
	defer pool.close()
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-heard:
			if got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(10 * time.Second):
			t.Fatalf("no %q", want)
		}
	}
	carry := func() *standby.Link {
		l := standby.NewLink(standby.Hello{}, func() { heard <- "the owner is woken" })
		l.Join(0)
		pool.Carry(lease.Peer{Address: port.Addr().String()}, l)
		return l
	}

	first := carry()
	expect("Bearer old")
	identity.Present("new")
	expect("the owner is woken")
	if !first.Ended() {
		t.Fatal("the link goes on under the old token")
	}
	carry()
	expect("Bearer new")
	first.Leave(0, true)
	expect("hung up")
}
