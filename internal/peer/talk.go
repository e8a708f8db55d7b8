package peer

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

// Greet implements node.Peers.
func (p *Pool) Greet(ctx context.Context, from string, to []lease.Peer) []node.Greeting {
	greetings := make([]node.Greeting, len(to))
	p.Together(len(to), func(i int) { greetings[i] = p.greet(ctx, from, to[i]) })
	return greetings
}

func (p *Pool) greet(ctx context.Context, from string, to lease.Peer) (greeting node.Greeting) {
	err := p.call(ctx, to, p.timeout/2, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.Greet(ctx, &peerv1.GreetRequest{From: from, To: to.ID})
		greeting.Mutual = reply.GetMutual()
		return err
	})
	switch st := status.Convert(err); st.Code() {
	case codes.OK:
	case codes.Unimplemented: // a release that has no greetings, and that has let this node's token in
		greeting.Mutual = true
	default:
		greeting.Err = errors.New(st.Message())
	}
	return greeting
}

func (s *server) Greet(_ context.Context, req *peerv1.GreetRequest) (*peerv1.GreetResponse, error) {
	mutual, err := s.node.Greeted(req.GetFrom(), req.GetTo())
	if err != nil {
		return nil, status.Error(codes.NotFound, err.Error())
	}
	return &peerv1.GreetResponse{Mutual: mutual}, nil
}

// AskPromises implements node.Peers.
func (p *Pool) AskPromises(ctx context.Context, q lease.Question, to []lease.Peer) bool {
	var all errgroup.Group
	for _, peer := range to {
		all.Go(func() error {
			return p.call(ctx, peer, p.timeout/3, func(ctx context.Context, c peerv1.PeerServiceClient) error {
				_, err := c.Promise(ctx, &peerv1.PromiseRequest{From: q.From, To: peer.ID, DurationUs: q.For.Microseconds(), WritesTo: q.WritesTo})
				return err
			})
		})
	}
	return all.Wait() == nil
}

func (s *server) Promise(_ context.Context, req *peerv1.PromiseRequest) (*peerv1.PromiseResponse, error) {
	q := lease.Question{From: req.GetFrom(), For: time.Duration(req.GetDurationUs()) * time.Microsecond, WritesTo: req.GetWritesTo()}
	if err := s.node.Promise(q, req.GetTo()); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return &peerv1.PromiseResponse{}, nil
}

// AskRoutes implements node.Peers.
func (p *Pool) AskRoutes(ctx context.Context, era, from string, to lease.Peer) (nodes []lease.Peer, owners []int32, err error) {
	err = p.call(ctx, to, p.timeout/6, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.Routes(ctx, &peerv1.RoutesRequest{Era: era, From: from})
		for _, n := range reply.GetNodes() {
			nodes = append(nodes, lease.Peer{ID: n.GetId(), Address: n.GetAddress(), State: lease.State(n.GetState()), BadClock: n.GetBadClock()})
		}
		owners = reply.GetOwners()
		return err
	})
	return nodes, owners, err
}

func (s *server) Routes(_ context.Context, req *peerv1.RoutesRequest) (*peerv1.RoutesResponse, error) {
	reply := &peerv1.RoutesResponse{}
	if routes := s.node.RoutesWithout(req.GetEra(), req.GetFrom()); routes != nil {
		for _, n := range routes.Nodes {
			reply.Nodes = append(reply.Nodes, &peerv1.RoutesResponse_Node{Id: n.ID, Address: n.Address, State: string(n.State), BadClock: n.BadClock})
		}
		reply.Owners = routes.Owners
	}
	return reply, nil
}
