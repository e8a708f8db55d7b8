package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Next is SequenceService.Next.
func (s *Service) Next(ctx context.Context, req *seqdv1.NextRequest) (*seqdv1.NextResponse, error) {
	count := cmp.Or(req.GetCount(), 1)
	one := &seqdv1.NextBatchRequest{IdempotencyKey: req.GetIdempotencyKey()}
	if req.KeyHash != nil {
		one.KeyHashes = []uint64{req.GetKeyHash()}
	}
	if req.KeyHash == nil || req.GetKey() != "" {
		one.Keys = []string{req.GetKey()}
	}
	c, err := s.run(ctx, one, taking(req, count))
	if err != nil {
		return nil, err
	}
	defer c.Release()
	o := c.result.Outcomes[0]
	if !o.OK() {
		return nil, c.explain(o)
	}
	return &seqdv1.NextResponse{Id: c.result.IDs[0], Count: int32(count), Jumped: o == allocator.Jumped}, nil
}

// NextBatch is SequenceService.NextBatch.
func (s *Service) NextBatch(ctx context.Context, req *seqdv1.NextBatchRequest) (*seqdv1.NextBatchResponse, error) {
	c, err := s.run(ctx, req, taking(req, 1))
	if err != nil {
		return nil, err
	}
	defer c.Release()
	return &seqdv1.NextBatchResponse{Ids: slices.Clone(c.result.IDs), Jumped: c.jumped(), Failures: c.failures()}, nil
}

// BeginStreamed answers what it can of one request of a stream, without blocking.
func (s *Service) BeginStreamed(ctx context.Context, req *seqdv1.StreamRequest) (*Call, error) {
	return s.begin(ctx, req, taking(req, 1))
}

// Fill puts the call's answers into a reply, which is good until Release.
func (c *Call) Fill(reply *seqdv1.StreamResponse) {
	reply.Ids, reply.Jumped, reply.Failures = c.result.IDs, c.jumped(), c.failures()
	reply.RoutesVersion = c.service.cfg.Node.Routes().Version
}

// Advance is SequenceService.Advance.
func (s *Service) Advance(ctx context.Context, req *seqdv1.AdvanceRequest) (*seqdv1.AdvanceResponse, error) {
	if err := checkAdvance(req.GetIds(), time.Now().UnixMicro(), s.cfg.MaxAdvance); err != nil {
		return nil, s.meter.refuse(allocator.Advance, err)
	}
	c, err := s.run(ctx, req, allocator.Batch{Op: allocator.Advance, IDs: req.GetIds()})
	if err != nil {
		return nil, err
	}
	defer c.Release()
	return &seqdv1.AdvanceResponse{Failures: c.failures()}, nil
}
