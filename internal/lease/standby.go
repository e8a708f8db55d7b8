package lease

import (
	"context"

	"github.com/seqd/seqd/internal/store"
)

// Bind names a standby and its link in records that this session owns, or with neither removes them. The
// standby may take the groups over from when a link is sent until its removal is acknowledged.
func (s *Session) Bind(ctx context.Context, records []*Record, standby, link string) error {
	next := make([]Record, len(records))
	for i, r := range records {
		if !s.Owns(r) {
			return ErrStale
		}
		next[i] = *r
		next[i].Standby, next[i].Link, next[i].raw = standby, link, ""
	}
	return s.writeOnce(ctx, records, next)
}

// TakeOver claims records that name a link which this session has sealed. Their owner may well have a lease,
// but cannot answer without this session.
func (s *Session) TakeOver(ctx context.Context, records []*Record) error {
	if _, valid := s.Check(); !valid {
		return ErrUnsettled
	}
	next := make([]Record, len(records))
	for i, r := range records {
		next[i] = r.heldBy(s.id, 0)
	}
	return s.writeOnce(ctx, records, next, s.withMove(records))
}

// writeOnce is write for the swaps that an owner and its standby race with. No lease stands between those, so
// it checks the renewal count as well:
//
//	B takes over and serves; an old dump is restored in place; A, whose work count is as old as the dump,
//	removes B before either has had a beat.
func (s *Session) writeOnce(ctx context.Context, records []*Record, next []Record, others ...store.Change) error {
	if err := s.Read(ctx, nil); err != nil {
		return err
	}
	return s.write(ctx, records, next, append(others, s.readRenewals)...)
}

// SetProtected says how many of this node's groups have a standby, for the next heartbeat to tell.
func (n *Node) SetProtected(groups int64) { n.protected.Store(groups) }
