package peer

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

// AskRedisPort implements service.Peers.
func (p *Pool) AskRedisPort(ctx context.Context, to lease.Peer, era string, limit time.Duration) (address string, err error) {
	err = p.call(ctx, to, limit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.RedisPort(ctx, &peerv1.RedisPortRequest{Era: era})
		address = reply.GetAddress()
		return err
	})
	return address, err
}

func (s *server) RedisPort(_ context.Context, req *peerv1.RedisPortRequest) (*peerv1.RedisPortResponse, error) {
	address, err := s.answerer.RedisPort(req.GetEra())
	return &peerv1.RedisPortResponse{Address: address}, err
}
