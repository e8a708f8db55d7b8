package peer

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/snapshot"
)

const (
	chunkBytes = 256 << 10
	// pullLimit bounds a pull that keeps making progress.
	pullLimit = time.Minute
)

func convert[To, From int | uint32](from []From) []To {
	to := make([]To, len(from))
	for i, n := range from {
		to[i] = To(n)
	}
	return to
}

// Nudge implements ownership.Peers.
func (p *Pool) Nudge(to lease.Peer, groups []int) {
	p.notify(to, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		_, err := c.Nudge(ctx, &peerv1.NudgeRequest{Groups: convert[uint32](groups)})
		return err
	})
}

func (s *server) Nudge(_ context.Context, req *peerv1.NudgeRequest) (*peerv1.NudgeResponse, error) {
	s.node.Nudged(convert[int](req.GetGroups()))
	return &peerv1.NudgeResponse{}, nil
}

func pullRequest(pull ownership.Pull) *peerv1.PullRequest {
	return &peerv1.PullRequest{Era: pull.Era, Token: pull.Token, Groups: convert[uint32](pull.Groups), Acknowledges: true}
}

func pullOf(req *peerv1.PullRequest) ownership.Pull {
	return ownership.Pull{Era: req.GetEra(), Token: req.GetToken(), Groups: convert[int](req.GetGroups())}
}

// Pull implements ownership.Peers.
func (p *Pool) Pull(ctx context.Context, from lease.Peer, want ownership.Pull) (counters *snapshot.Counters, err error) {
	err = p.call(ctx, from, pullLimit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stalled := time.AfterFunc(p.timeout, cancel)
		defer stalled.Stop()
		stream, err := c.Pull(ctx, pullRequest(want))
		if err != nil {
			return err
		}
		counters, err = snapshot.Decode(&chunkReader{next: func() ([]byte, error) {
			stalled.Reset(p.timeout)
			reply, err := stream.Recv()
			return reply.GetChunk(), err
		}})
		return err
	})
	return counters, err
}

func (s *server) Pull(req *peerv1.PullRequest, stream grpc.ServerStreamingServer[peerv1.PullResponse]) error {
	if !req.GetAcknowledges() {
		defer s.node.Groups().Received(pullOf(req))
	}
	return s.node.Groups().Give(chunkWriter{stream}, pullOf(req))
}

// Received implements ownership.Peers.
func (p *Pool) Received(from lease.Peer, got ownership.Pull) {
	p.notify(from, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		_, err := c.Received(ctx, &peerv1.ReceivedRequest{Pull: pullRequest(got)})
		return err
	})
}

func (s *server) Received(_ context.Context, req *peerv1.ReceivedRequest) (*peerv1.ReceivedResponse, error) {
	s.node.Groups().Received(pullOf(req.GetPull()))
	return &peerv1.ReceivedResponse{}, nil
}

type chunkReader struct {
	next func() ([]byte, error)
	rest []byte
}

func (r *chunkReader) Read(p []byte) (n int, err error) {
	if len(r.rest) == 0 {
		r.rest, err = r.next()
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, err
}

type chunkWriter struct {
	stream grpc.ServerStreamingServer[peerv1.PullResponse]
}

func (w chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkBytes) {
		if err := w.stream.Send(&peerv1.PullResponse{Chunk: chunk}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
