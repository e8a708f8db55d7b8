package lease

import "context"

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
	return s.write(ctx, records, next)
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
	return s.write(ctx, records, next, s.withMove(records))
}

// SetProtected says how many of this node's groups have a standby, for the next heartbeat to tell.
func (n *Node) SetProtected(groups int64) { n.protected.Store(groups) }
