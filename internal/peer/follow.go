package peer

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/watch"
)

// Follow implements watch.Peers.
func (p *Pool) Follow(ctx context.Context, to lease.Peer, era string, next func() (watch.Request, error), send func(watch.Report) error) error {
	err := p.use(to, func(c peerv1.PeerServiceClient) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := c.Follow(ctx)
		if err != nil {
			return err
		}
		go sendRequests(stream, era, next)
		return receiveReports(stream, send)
	})
	if code := status.Code(err); code == codes.Unimplemented || code == codes.ResourceExhausted {
		return watch.ErrRefused
	}
	return err
}

// sendRequests leaves it to Recv to say why the stream broke.
func sendRequests(stream peerv1.PeerService_FollowClient, era string, next func() (watch.Request, error)) {
	for err := stream.Send(&peerv1.FollowRequest{Era: era}); err == nil; {
		var req watch.Request
		if req, err = next(); err == nil {
			err = stream.Send(&peerv1.FollowRequest{Add: req.Add, Remove: req.Remove, Number: req.Number})
		}
	}
}

func receiveReports(stream peerv1.PeerService_FollowClient, send func(watch.Report) error) error {
	for {
		r, err := stream.Recv()
		if err != nil {
			return err
		}
		if n := len(r.GetHashes()); len(r.GetMax()) != n || len(r.GetSettled()) != n || len(r.GetExact()) != n {
			return fmt.Errorf("a report on %d keys lacks some of their values", n)
		}
		err = send(watch.Report{Hashes: r.GetHashes(), Max: r.GetMax(), Settled: r.GetSettled(), Exact: r.GetExact(), After: r.GetAfter(), Astray: r.GetAstray()})
		if err != nil {
			return err
		}
	}
}

func (s *server) Follow(stream grpc.BidiStreamingServer[peerv1.FollowRequest, peerv1.FollowResponse]) error {
	hello, err := stream.Recv()
	if err != nil {
		return err
	}
	next := func() (watch.Request, error) {
		req, err := stream.Recv()
		return watch.Request{Add: req.GetAdd(), Remove: req.GetRemove(), Number: req.GetNumber()}, err
	}
	send := func(r watch.Report) error {
		return stream.Send(&peerv1.FollowResponse{Hashes: r.Hashes, Max: r.Max, Settled: r.Settled, Exact: r.Exact, After: r.After, Astray: r.Astray})
	}
	err = s.answerer.Feed(stream.Context(), hello.GetEra(), next, send)
	if errors.Is(err, watch.ErrRefused) {
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return err
}
