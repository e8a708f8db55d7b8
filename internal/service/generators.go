package service

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/generator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Generators returns how each generator stands on this node.
func (s *Service) Generators() []generator.State { return s.cfg.Node.Generators().States() }

// Definition returns a generator's settings. An empty name does not stand for the default here.
func (s *Service) Definition(name string) (*generator.Definition, error) {
	def, err := s.cfg.Node.Generators().Definition(name)
	return def, generatorStatus(err)
}

// ListGenerators is AdminService.ListGenerators.
func (s *Service) ListGenerators(context.Context, *seqdv1.ListGeneratorsRequest) (*seqdv1.ListGeneratorsResponse, error) {
	reply := &seqdv1.ListGeneratorsResponse{}
	for _, st := range s.Generators() {
		g := &seqdv1.Generator{
			Name: st.Name, Kind: string(st.Kind), Opaque: st.Opaque(), Worker: st.Worker, OpenShards: int32(st.Shards),
			NextId: st.Next, Stock: st.Stock, MaxId: st.Max, Issued: st.Issued, ClockSteps: st.ClockSteps,
		}
		if st.Problem != nil {
			g.Problem = st.Problem.Error()
		}
		if l := st.Layout; l != nil {
			g.Layout, g.Epoch, g.Expires = l.String(), l.Epoch().Format(time.RFC3339Nano), l.Expiry().Format(time.RFC3339)
			g.UnitUs, g.IdsPerSecond = l.Unit().Microseconds(), int64(min(float64(l.PerTick())/l.Unit().Seconds(), 1<<62))
			if left := time.Until(l.Expiry()); left <= 0 {
				g.Problem = "its layout has expired"
			} else if left < generator.WarnAhead {
				g.Warning = fmt.Sprintf("its layout expires in %.0f days", left.Hours()/24)
			}
		} else if st.Next > 0 && st.Max-st.Next < (st.Max-st.Start)/10 {
			g.Warning = "under a tenth of its IDs are left"
		}
		reply.Generators = append(reply.Generators, g)
	}
	return reply, nil
}

// AdvanceGenerator is AdminService.AdvanceGenerator.
func (s *Service) AdvanceGenerator(ctx context.Context, req *seqdv1.AdvanceGeneratorRequest) (*seqdv1.AdvanceGeneratorResponse, error) {
	if err := access.Allow(ctx, access.Admin, 0); err != nil {
		return nil, err
	}
	if err := s.advanceHere(ctx, req); err != nil {
		return nil, err
	}
	view := s.cfg.Node.View()
	trip := dispatch.Trip{Era: view.Era, Limit: tripOf(ctx).Wait}
	var others errgroup.Group
	for _, p := range view.Peers {
		if p.Address == s.cfg.Address {
			continue
		}
		others.Go(func() error {
			// A node that lacks the generator has no stock of it.
			if err := s.cfg.Peers.AdvanceGenerator(ctx, p, trip, req); err != nil && status.Code(err) != codes.NotFound {
				return status.Errorf(codes.Unavailable, "the store is advanced, but %s may still hand out lower IDs that it has in stock; try again: %s",
					p.Address, status.Convert(err).Message())
			}
			return nil
		})
	}
	if err := others.Wait(); err != nil {
		return nil, err
	}
	return &seqdv1.AdvanceGeneratorResponse{}, nil
}

func (s *Service) advanceHere(ctx context.Context, req *seqdv1.AdvanceGeneratorRequest) error {
	return s.generatorFailure(req.GetName(), s.dispatch.Advance(ctx, tripOf(ctx), req.GetName(), req.GetId()))
}
