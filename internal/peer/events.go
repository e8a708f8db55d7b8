package peer

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

// AskEvents implements service.Peers.
func (p *Pool) AskEvents(ctx context.Context, to lease.Peer, era string, known uint64, limit time.Duration) (sections []string, err error) {
	err = p.call(ctx, to, limit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.Events(ctx, &peerv1.EventsRequest{Era: era, Known: known})
		sections = reply.GetSections()
		return err
	})
	return sections, err
}

func (s *server) Events(_ context.Context, req *peerv1.EventsRequest) (*peerv1.EventsResponse, error) {
	sections, err := s.answerer.KnownEvents(req.GetEra(), req.GetKnown())
	return &peerv1.EventsResponse{Sections: sections}, err
}

// AskGroup implements service.Peers.
func (p *Pool) AskGroup(ctx context.Context, to lease.Peer, era string, group int, limit time.Duration) (d ownership.Description, err error) {
	err = p.call(ctx, to, limit, func(ctx context.Context, c peerv1.PeerServiceClient) error {
		reply, err := c.DescribeGroup(ctx, &peerv1.DescribeGroupRequest{Era: era, Group: uint32(group)})
		d = ownership.Description{Base: reply.GetBase(), Standby: reply.GetStandby()}
		return err
	})
	return d, err
}

func (s *server) DescribeGroup(_ context.Context, req *peerv1.DescribeGroupRequest) (*peerv1.DescribeGroupResponse, error) {
	d, err := s.answerer.DescribeGroup(req.GetEra(), int(req.GetGroup()))
	return &peerv1.DescribeGroupResponse{Base: d.Base, Standby: d.Standby}, err
}
