package peer

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/snapshot"
)

const chunkBytes = 256 << 10

// Nudge implements cluster.Peers.
func (p *Pool) Nudge(to lease.Peer) {
	l, err := p.link(to)
	if err != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil {
		return
	}
	p.nudges.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), p.timeout)
		defer cancel()
		_, _ = l.Nudge(ctx, &peerv1.NudgeRequest{}) // its next poll does the same
	})
}

func (s *server) Nudge(context.Context, *peerv1.NudgeRequest) (*peerv1.NudgeResponse, error) {
	s.node.Nudged()
	return &peerv1.NudgeResponse{}, nil
}

// Pull implements cluster.Peers.
func (p *Pool) Pull(ctx context.Context, from lease.Peer, era, token string, groups []int) (*snapshot.Counters, error) {
	l, err := p.link(from)
	if err != nil {
		return nil, err
	}
	l.pulls.Add(1)
	defer l.pulls.Add(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(p.timeout, cancel)
	defer stalled.Stop()

	req := &peerv1.PullRequest{Era: era, Token: token}
	for _, g := range groups {
		req.Groups = append(req.Groups, uint32(g))
	}
	stream, err := l.Pull(ctx, req)
	if err != nil {
		return nil, err
	}
	return snapshot.Decode(&chunkReader{next: func() ([]byte, error) {
		stalled.Reset(p.timeout)
		reply, err := stream.Recv()
		return reply.GetChunk(), err
	}})
}

func (s *server) Pull(req *peerv1.PullRequest, stream grpc.ServerStreamingServer[peerv1.PullResponse]) error {
	groups := make([]int, len(req.GetGroups()))
	for i, g := range req.GetGroups() {
		groups[i] = int(g)
	}
	return s.node.Give(chunkWriter{stream}, req.GetEra(), req.GetToken(), groups)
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
