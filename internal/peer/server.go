package peer

import (
	"context"

	"google.golang.org/grpc"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/watch"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Answerer answers calls that another node forwarded.
type Answerer interface {
	Forwarded(ctx context.Context, trip dispatch.Trip, b *allocator.Batch, r *allocator.Result) error
	ForwardedGenerate(ctx context.Context, trip dispatch.Trip, req *seqdv1.GenerateRequest) ([]int64, error)
	ForwardedAdvance(ctx context.Context, era string, req *seqdv1.AdvanceGeneratorRequest) error
	Feed(ctx context.Context, era string, next func() (watch.Request, error), send func(watch.Report) error) error
	RedisPort(era string) (address string, err error)
	KnownEvents(era string, known uint64) (sections []string, err error)
	DescribeGroup(era string, group int) (ownership.Description, error)
	VitalsOf(id string) (*peerv1.VitalsResponse, error)
}

type server struct {
	peerv1.UnimplementedPeerServiceServer
	node     *node.Node
	answerer Answerer
}

// Register adds the receiving end of a Pool's calls to a gRPC server.
func Register(to grpc.ServiceRegistrar, n *node.Node, answerer Answerer) {
	peerv1.RegisterPeerServiceServer(to, &server{node: n, answerer: answerer})
}
