package peer

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"context"
	"fmt"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Generate implements dispatch.Peers.
func (p *Pool) Generate(ctx context.Context, to lease.Peer, trip dispatch.Trip, order dispatch.Order) (ids []int64, err error) {
	req := &seqdv1.GenerateRequest{Name: order.Name, Count: int64(order.Count)}
	if layout := order.Definition.Layout; layout != nil && layout.Shards() > 0 {
		req.Shard = &order.Shard
	}
	err = p.call(ctx, to, trip.Limit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.Generate(ctx, &peerv1.GenerateRequest{
			Era: trip.Era, Hops: uint32(trip.Hops), TimeoutMs: uint32(trip.Wait.Milliseconds()), Request: req,
		})
		ids = reply.GetIds()
		return err
	})
	switch st := status.Convert(err); {
	case st.Code() == codes.FailedPrecondition || st.Code() == codes.NotFound:
		return nil, &dispatch.RefusedError{Err: status.Errorf(st.Code(), "at %s: %s", to.Address, st.Message())}
	case len(ids) > order.Count:
		return nil, fmt.Errorf("%s answered with %d of %d IDs", to.Address, len(ids), order.Count)
	}
	return ids, err
}

func (s *server) Generate(ctx context.Context, req *peerv1.GenerateRequest) (*peerv1.GenerateResponse, error) {
	ids, err := s.answerer.ForwardedGenerate(ctx, tripOf(req), req.GetRequest())
	return &peerv1.GenerateResponse{Ids: ids}, err
}

// AdvanceGenerator has another node advance its own stock of a segment.
func (p *Pool) AdvanceGenerator(ctx context.Context, to lease.Peer, trip dispatch.Trip, req *seqdv1.AdvanceGeneratorRequest) error {
	return p.call(ctx, to, trip.Limit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		_, err := c.AdvanceGenerator(ctx, &peerv1.AdvanceGeneratorRequest{Era: trip.Era, Request: req})
		return err
	})
}

func (s *server) AdvanceGenerator(ctx context.Context, req *peerv1.AdvanceGeneratorRequest) (*peerv1.AdvanceGeneratorResponse, error) {
	return &peerv1.AdvanceGeneratorResponse{}, s.answerer.ForwardedAdvance(ctx, req.GetEra(), req.GetRequest())
}
