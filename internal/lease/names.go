package lease

import (
	"context"
	"slices"
	"time"
)

// A name is another node that a session knows of. Between them, a session and those that it names know
// every ceiling, and are all that could expel it before its ride ends.
//
// Names change only in an open, whole store:
//
//	A is cut off; the store is flushed; B reads every record of the empty store, stops naming A, and
//	repairs alone.
type name struct {
	id, address string
	// goneAt is 0 while it is listed. Otherwise it stays named until catchUps has reached this.
	goneAt int64
	// promisedTill is when this session's last promise to it ends.
	promisedTill time.Duration
	// expelling says that an expulsion of it has been sent, and may have landed in some history.
	expelling bool
	// Its renewal count at the last poll, and the span of watching that the poll was in.
	count int64
	span  time.Duration
}

// find needs the lock.
func (s *Session) find(id string) *name {
	for i := range s.names {
		if s.names[i].id == id {
			return &s.names[i]
		}
	}
	return nil
}

// nameIDs needs the lock.
func (s *Session) nameIDs() []string {
	ids := make([]string, len(s.names))
	for i := range s.names {
		ids[i] = s.names[i].id
	}
	return ids
}

// updateNames takes in the peers of an open, whole store that lists the session.
func (s *Session) updateNames(peers []peer, span time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed = max(s.owed, 1)
	for i := range s.names {
		known := &s.names[i]
		if known.goneAt == 0 && !slices.ContainsFunc(peers, func(p peer) bool { return p.id == known.id }) {
			s.owed++
			known.goneAt = s.owed
		}
	}
	for _, p := range peers {
		if p.id == s.id {
			continue
		}
		if s.find(p.id) == nil {
			s.names = append(s.names, name{id: p.id, address: p.address})
		}
		known := s.find(p.id)
		// An expulsion compares the heartbeat, so one that has not landed by now never will.
		if known.span == span && known.count != p.count {
			known.expelling = false
		}
		known.goneAt, known.count, known.span = 0, p.count, span
	}
}

// CatchUp reads every ceiling, if that is due: when the session is new, after a repair, and when a node has
// gone, which would otherwise take the knowledge of its own with it. The goroutine that writes records calls
// it before each round of work.
//
// Workers and shards are left out. Their ceilings are times, which Repair.After covers.
func (s *Session) CatchUp(ctx context.Context) error {
	s.mu.Lock()
	owed, done := s.owed, s.catchUps
	s.mu.Unlock()
	if owed == done {
		return nil
	}
	segments, _, err := s.readSegments(ctx)
	if err != nil {
		return err
	}
	var records []*Record
	for g := range s.Table.Groups() {
		records = append(records, GroupRecord(g))
	}
	for _, generator := range segments {
		records = append(records, SegmentRecord(generator))
	}
	if err := s.Read(ctx, records); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUps = owed
	s.names = slices.DeleteFunc(s.names, func(known name) bool { return known.goneAt > 0 && known.goneAt <= owed })
	if done == 0 {
		s.cfg.Wake()
	}
	return nil
}

func (s *Session) informed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catchUps > 0
}

// inDoubt reports whether some named node has gone, or may have. The lock is held.
func (s *Session) inDoubt() bool {
	return slices.ContainsFunc(s.names, func(known name) bool { return known.goneAt > 0 || known.expelling })
}
