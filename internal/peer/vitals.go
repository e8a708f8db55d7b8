package peer

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

// AskVitals implements service.Peers.
func (p *Pool) AskVitals(to lease.Peer, limit time.Duration, done func(*peerv1.VitalsResponse, error)) {
	p.background(func() {
		var reply *peerv1.VitalsResponse
		err := p.call(p.life, to, limit, func(ctx context.Context, c peerv1.PeerServiceClient) (err error) {
			reply, err = c.Vitals(ctx, &peerv1.VitalsRequest{To: to.ID})
			return err
		})
		done(reply, err)
	})
}

func (s *server) Vitals(_ context.Context, req *peerv1.VitalsRequest) (*peerv1.VitalsResponse, error) {
	return s.answerer.VitalsOf(req.GetTo())
}
