package rpc

import (
	"context"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/service"
)

// A grpcGuard stands before every method of the gRPC door.
type grpcGuard struct {
	service    *service.Service
	gate       *access.Gate
	maxStreams int64
	// Anyone may watch the node's health, so those streams must not use up the callers'.
	streams, watches atomic.Int64
}

func isHealth(method string) bool { return strings.HasPrefix(method, "/grpc.health.v1.") }
func isPeers(method string) bool  { return strings.Contains(method, "seqd.peer.") }

func leastRole(method string) access.Role {
	if isPeers(method) {
		return access.Peer
	}
	return access.Read
}

// rechecked reports whether each message of a call is held to its token, which may have been removed since the
// headers. The service does that itself for the callers' busy methods.
func rechecked(method string) bool {
	return !strings.HasPrefix(method, "/seqd.v1.SequenceService/") && !isHealth(method)
}

// admit sees only a call's headers, so a stranger's request is refused before it is read.
func (g *grpcGuard) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	if isHealth(call.FullMethodName) {
		return ctx, nil
	}
	var token string
	if values := call.Header["authorization"]; len(values) > 0 {
		token = access.Bearer(values[0])
	}
	ctx, _ = g.gate.Admit(ctx, token)
	role := leastRole(call.FullMethodName)
	err := access.Allow(ctx, role, 0)
	if err != nil {
		meterOf(ctx).Dropped()
	} else if role == access.Peer {
		meterOf(ctx).Peer()
	}
	return ctx, err
}

// intercept sees unary calls too; see Door.RegisterService.
func (g *grpcGuard) intercept(server any, rpc grpc.ServerStream, call *grpc.StreamServerInfo, next grpc.StreamHandler) (err error) {
	m := newMetered(rpc, g.service, call)
	defer func() { m.end(err) }()
	if era := metadata.ValueFromIncomingContext(rpc.Context(), "seqd-era"); len(era) > 0 {
		if err := g.service.CheckEra(era[0]); err != nil {
			return err
		}
	}
	// Peers are not counted, since their handoffs must go through an overload.
	if (call.IsClientStream || call.IsServerStream) && !isPeers(call.FullMethod) {
		open := &g.streams
		if isHealth(call.FullMethod) {
			open = &g.watches
		}
		defer open.Add(-1)
		if open.Add(1) > g.maxStreams {
			return status.Errorf(codes.ResourceExhausted, "this node has too many open streams: the limit is %d; see --max-streams", g.maxStreams)
		}
	}
	return next(server, m)
}
