package service

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/generator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

func (s *Service) newOrder(req *seqdv1.GenerateRequest) (dispatch.Order, error) {
	name, count := cmp.Or(req.GetName(), generator.DefaultName), cmp.Or(req.GetCount(), 1)
	def, err := s.cfg.Node.Generators().Definition(name)
	if err != nil {
		return dispatch.Order{}, generatorStatus(err)
	}
	if err := checkCount(count); err != nil {
		return dispatch.Order{}, err
	}
	var shard *int64
	if req != nil {
		shard = req.Shard
	}
	var keyHash *uint64
	if key := req.GetShardKey(); len(key) > maxKeyBytes {
		return dispatch.Order{}, invalid("shard_key has %d bytes: a key has 1 to %d", len(key), maxKeyBytes)
	} else if key != "" {
		keyHash = new(router.Hash(key))
	}
	o := dispatch.Order{Request: generator.Request{Name: name}, Definition: def, Count: int(count)}
	o.Shard, err = def.ShardOf(shard, keyHash)
	return o, generatorStatus(err)
}

// Generate is SequenceService.Generate.
func (s *Service) Generate(ctx context.Context, req *seqdv1.GenerateRequest) (*seqdv1.GenerateResponse, error) {
	began := monotonic()
	o, err := s.newOrder(req)
	if err != nil {
		return nil, s.meter.refuse(opGenerate, err)
	}
	err = access.Allow(ctx, access.Write, int64(o.Count))
	fallsBack := o.Definition.Kind != generator.UUID && o.Definition.UUIDVersion != 0
	if err == nil && o.Definition.Kind == generator.UUID || fallsBack && status.Code(err) == codes.ResourceExhausted {
		s.meter.generated(began, o.Count, nil)
		return uuids(o)
	}
	if err != nil {
		return nil, s.meter.refuse(opGenerate, err)
	}
	ids, err := s.dispatch.Fill(ctx, tripOf(ctx), o)
	if errors.Is(err, generator.ErrClock) && fallsBack {
		s.meter.generated(began, o.Count, nil)
		return uuids(o)
	}
	err = s.generatorFailure(o.Name, err)
	s.meter.generated(began, o.Count, err)
	if err != nil {
		return nil, err
	}
	return &seqdv1.GenerateResponse{Ids: ids, Ordered: o.Definition.Kind == generator.Ordered}, nil
}

func uuids(o dispatch.Order) (*seqdv1.GenerateResponse, error) {
	made, err := o.Definition.UUIDs(o.Count)
	if err != nil {
		return nil, status.Errorf(codes.Internal, "cannot make a UUID: %v", err)
	}
	return &seqdv1.GenerateResponse{Uuids: made, Fallback: o.Definition.Kind != generator.UUID}, nil
}

// tripOf is the trip of a call that came through this node's own doors.
func tripOf(ctx context.Context) dispatch.Trip { return dispatch.Trip{Wait: patience(timeoutOf(ctx))} }

// generatorFailure is generatorStatus for a call that may have waited.
func (s *Service) generatorFailure(name string, err error) error {
	if stalled, ok := errors.AsType[*dispatch.StalledError](err); ok {
		return status.Errorf(codes.Unavailable, "generator %s: %s", name, cmp.Or(s.trouble(), stalled.Reason))
	}
	if errors.Is(err, dispatch.ErrOverloaded) {
		return s.overloaded()
	}
	return generatorStatus(err)
}

// generatorStatus turns an error of package generator into a status, and leaves any other as it is.
func generatorStatus(err error) error {
	for cause, code := range generatorCodes {
		if errors.Is(err, cause) {
			return status.Error(code, err.Error())
		}
	}
	return err
}

var generatorCodes = map[error]codes.Code{
	generator.ErrUnknown:  codes.NotFound,
	generator.ErrInvalid:  codes.InvalidArgument,
	generator.ErrRefused:  codes.FailedPrecondition,
	generator.ErrNoWorker: codes.FailedPrecondition,
	generator.ErrClock:    codes.Unavailable,
}

// Range is IDs from First to Last, a Stride apart.
type Range struct{ First, Last, Stride int64 }

// GenerateRange takes a step's worth of a segment's IDs, for a caller who hands them out itself.
func (s *Service) GenerateRange(ctx context.Context, name string) (Range, error) {
	began := monotonic()
	o, err := s.newOrder(&seqdv1.GenerateRequest{Name: name})
	if err != nil {
		return Range{}, s.meter.refuse(opGenerate, err)
	}
	if o.Definition.Kind != generator.Segment || o.Definition.Opaque() {
		return Range{}, s.meter.refuse(opGenerate, invalid("generator %s has no ranges: only a segment that is not opaque does", o.Name))
	}
	// A range counts as one against the rate, since its size is not the caller's choice.
	if err := access.Allow(ctx, access.Write, 1); err != nil {
		return Range{}, s.meter.refuse(opGenerate, err)
	}
	o.Count, o.Consecutive = int(min(o.Definition.Step, MaxCount)), true
	ids, err := s.dispatch.Fill(ctx, tripOf(ctx), o)
	err = s.generatorFailure(o.Name, err)
	s.meter.generated(began, o.Count, err)
	if err != nil {
		return Range{}, err
	}
	return lastRange(ids, o.Definition.Stride), nil
}

// lastRange returns the IDs after the last gap. Those of a node that stops come from a peer, which may
// have taken them from several ranges.
func lastRange(ids []int64, stride int64) Range {
	first := len(ids) - 1
	for first > 0 && ids[first-1]+stride == ids[first] {
		first--
	}
	return Range{ids[first], ids[len(ids)-1], stride}
}
