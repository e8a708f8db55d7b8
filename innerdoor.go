package seqd

import (
	"context"
	"net"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/server/rpc"
	"github.com/seqd/seqd/internal/service"
	"github.com/seqd/seqd/internal/store"
)

const pipeBytes = 256 << 10

// innerDoor is the host.Front of a program: a gRPC door in memory, which asks for no token.
type innerDoor struct {
	host  *host.Host
	pipes *bufconn.Listener
	door  *rpc.Door
	node  atomic.Pointer[node.Node]
	ready chan struct{}
}

func newInnerDoor(h *host.Host) *innerDoor {
	return &innerDoor{host: h, pipes: bufconn.Listen(pipeBytes), ready: make(chan struct{})}
}

// dial returns a client for which every address leads here. The node forwards its peers' keys, so the client
// needs neither their tokens nor their TLS.
func (d *innerDoor) dial(options []client.Option) (*client.Client, error) {
	here := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return d.pipes.DialContext(ctx) })
	return client.New("localhost:0", append(slices.Clone(options), client.WithTLS(nil), client.WithDialOptions(here))...)
}

func (*innerDoor) Measure(_, _ *store.Tally) {}

func (d *innerDoor) Open(n *node.Node, svc *service.Service) {
	anyone, _ := access.NewGate(access.Config{}) // only a token can be wrong
	d.door = rpc.New(svc, rpc.Config{Gate: anyone, MaxStreams: d.host.Config().MaxStreams})
	d.host.Serve(func() error { return d.door.Serve(d.pipes) })
	d.node.Store(n)
}

func (d *innerDoor) Ready() { close(d.ready) }

func (*innerDoor) Drain() {}

func (d *innerDoor) Shutdown(ctx context.Context) { d.door.Shutdown(ctx) }
