package peer

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

// Forward implements dispatch.Peers.
func (p *Pool) Forward(ctx context.Context, to lease.Peer, trip dispatch.Trip, b *allocator.Batch, r *allocator.Result) error {
	ctx, cancel := p.whileOwner(ctx, to)
	defer cancel()
	var reply *peerv1.ForwardResponse
	err := p.call(ctx, to, trip.Limit, func(ctx context.Context, c peerv1.PeerServiceClient) (err error) {
		reply, err = c.Forward(ctx, &peerv1.ForwardRequest{
			Era: trip.Era, Hops: uint32(trip.Hops), TimeoutMs: uint32(trip.Wait.Milliseconds()),
			Op: uint32(b.Op), Hashes: b.Hashes, Ids: b.IDs, Count: b.Count, HoldMs: int32(b.Hold.Milliseconds()), IfMissing: b.IfMissing,
		})
		return err
	})
	if err != nil {
		return err
	}
	n := len(b.Hashes)
	r.Reset(b, allocator.NotOpen)
	if len(reply.GetIds()) != n || len(reply.GetOutcomes()) != n || len(reply.GetSettled()) != len(r.Settled) {
		return fmt.Errorf("%s answered %d of %d keys", to.Address, len(reply.GetIds()), n)
	}
	copy(r.Settled, reply.GetSettled())
	copy(r.IDs, reply.GetIds())
	for i, o := range reply.GetOutcomes() {
		r.Outcomes[i] = allocator.Outcome(o)
	}
	return nil
}

func (s *server) Forward(ctx context.Context, req *peerv1.ForwardRequest) (*peerv1.ForwardResponse, error) {
	b := &allocator.Batch{
		Op: allocator.Op(req.GetOp()), Hashes: req.GetHashes(), IDs: req.GetIds(), Count: req.GetCount(),
		Hold: time.Duration(req.GetHoldMs()) * time.Millisecond, IfMissing: req.GetIfMissing(),
	}
	if uint32(b.Op) != req.GetOp() {
		return nil, status.Error(codes.InvalidArgument, "unknown operation")
	}
	var r allocator.Result
	if err := s.answerer.Forwarded(ctx, tripOf(req), b, &r); err != nil {
		return nil, err
	}
	outcomes := make([]byte, len(r.Outcomes))
	for i, o := range r.Outcomes {
		outcomes[i] = byte(o)
	}
	return &peerv1.ForwardResponse{Ids: r.IDs, Outcomes: outcomes, Settled: r.Settled}, nil
}

type forwarded interface {
	GetEra() string
	GetHops() uint32
	GetTimeoutMs() uint32
}

func tripOf(req forwarded) dispatch.Trip {
	return dispatch.Trip{Era: req.GetEra(), Hops: max(int(req.GetHops()), 1), Wait: time.Duration(req.GetTimeoutMs()) * time.Millisecond}
}
