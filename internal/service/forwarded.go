package service

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/watch"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// CheckEra refuses a caller who came here by the routes of another era, and so perhaps of another cluster.
func (s *Service) CheckEra(era string) error {
	if era != s.cfg.Node.Routes().Era {
		return status.Error(codes.Unavailable, "the routes that led here are of another era")
	}
	return nil
}

// Forwarded implements peer.Answerer.
func (s *Service) Forwarded(ctx context.Context, trip dispatch.Trip, b *allocator.Batch, r *allocator.Result) error {
	if err := check(b); err != nil {
		return err
	}
	// The first node has applied its own --max-advance, and its clock may be ahead of this one.
	if horizon := time.Now().Add(lease.Skew).UnixMicro(); b.Op == allocator.Advance {
		if err := checkAdvance(b.IDs, horizon, horizon); err != nil {
			return err
		}
	}
	if err := s.CheckEra(trip.Era); err != nil {
		return err
	}
	if unanswered := s.cfg.Node.Answer(b, r); unanswered > 0 || r.Provisional() {
		_ = s.dispatch.Finish(ctx, trip, b, r) // the reply has those that were answered, and the first node tries again
	}
	return nil
}

// ForwardedGenerate implements peer.Answerer. It returns as many as it could make in the time.
func (s *Service) ForwardedGenerate(ctx context.Context, trip dispatch.Trip, req *seqdv1.GenerateRequest) ([]int64, error) {
	if err := s.CheckEra(trip.Era); err != nil {
		return nil, err
	}
	o, err := s.newOrder(req)
	if err != nil {
		return nil, err
	}
	o.Here = true
	ids, err := s.dispatch.Fill(ctx, trip, o)
	if len(ids) > 0 {
		return ids, nil
	}
	return nil, s.generatorFailure(o.Name, err)
}

// ForwardedAdvance implements peer.Answerer.
func (s *Service) ForwardedAdvance(ctx context.Context, era string, req *seqdv1.AdvanceGeneratorRequest) error {
	if err := s.CheckEra(era); err != nil {
		return err
	}
	return s.advanceHere(ctx, req)
}

// Feed implements peer.Answerer.
func (s *Service) Feed(ctx context.Context, era string, next func() (watch.Request, error), send func(watch.Report) error) error {
	if err := s.CheckEra(era); err != nil {
		return err
	}
	return s.feeds.Serve(ctx, next, send)
}
