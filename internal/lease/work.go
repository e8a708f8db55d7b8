package lease

import (
	"context"
	"errors"
	"slices"

	"github.com/seqd/seqd/internal/store"
)

var (
	// ErrStale says that nothing was written because the records had changed. They are now up to date.
	ErrStale = errors.New("the records had changed")
	// ErrUnsettled says that the session cannot work now. The next beats find out why.
	ErrUnsettled = errors.New("the session is not in a state to work")
)

// settled reports whether records may be read and written. The lock is held.
func (s *Session) settled() bool {
	return s.phase != ended && s.era.open() && s.history == s.era.history
}

// Read brings records up to date.
func (s *Session) Read(ctx context.Context, records []*Record) error {
	s.mu.Lock()
	settled, renewals, renewed := s.settled(), s.member.renewCount(), s.renewed
	s.mu.Unlock()
	if !settled {
		return ErrUnsettled
	}
	names := append(make([]string, 0, len(records)+2), eraName, renewals)
	for _, r := range records {
		names = append(names, r.Name)
	}
	snap, err := s.cfg.Store.Read(ctx, names)
	if err != nil {
		return err
	}
	if parseCount(snap.Values[1]) < renewed {
		s.report(snap)
		return ErrUnsettled
	}
	if err := s.refresh(records, snap.Values[2:], snap); err != nil {
		return err
	}
	s.readRenewals = store.Change{Name: renewals, Old: snap.Values[1], New: snap.Values[1]}
	return nil
}

// report asks for a beat after a snapshot, whose first value is the era, has shown that one is needed. Each
// beat has the work tried again, so asking with the same news would be a busy loop.
func (s *Session) report(snap store.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if news := snap.Values[0] + snap.History; news != s.reported {
		s.reported = news
		s.cfg.Wake()
	}
}

// refresh takes the records' values from a snapshot whose first value is the era.
func (s *Session) refresh(records []*Record, values []string, snap store.Snapshot) error {
	s.mu.Lock()
	if !s.settled() || snap.Values[0] != s.rawEra || snap.History != s.history {
		s.mu.Unlock()
		s.report(snap)
		return ErrUnsettled
	}
	defer s.mu.Unlock()
	s.hasRead = true
	for i, r := range records {
		if values[i] == r.raw {
			continue
		}
		fresh := r.parse(values[i])
		if fresh.Err == nil && (fresh.Epoch < r.acked.epoch || fresh.Ceiling < r.acked.ceiling) {
			s.forgot = true
			s.cfg.Wake()
			return ErrUnsettled
		}
		*r = fresh
		s.knowledge.noteRead(r)
	}
	return nil
}

// write is every write of records. An entry of next that still has its raw form is left as it is. Only a
// nil error makes what was written usable.
func (s *Session) write(ctx context.Context, records []*Record, next []Record, others ...store.Change) error {
	changes, in, err := s.prepare(records, next)
	if err != nil {
		return err
	}
	err = s.cfg.Store.Swap(ctx, in.history, append(changes, others...))
	if c, ok := errors.AsType[*store.ConflictError](err); ok {
		return s.conflict(records, c)
	}
	if err != nil {
		return err
	}
	return s.acknowledgeWork(in, records, next)
}

// prepare returns a write's changes, and the place that they are meant for.
func (s *Session) prepare(records []*Record, next []Record) ([]store.Change, place, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.settled() || s.rawRoster == "" || !s.hasRead {
		return nil, place{}, ErrUnsettled
	}
	// Comparing a roster that lists this session is what stops an expelled node from writing.
	changes := append(make([]store.Change, 0, 5+len(records)),
		store.Change{Name: eraName, Old: s.rawEra, New: s.rawEra}, s.work.bump(),
		store.Change{Name: rosterName, Old: s.rawRoster, New: s.rawRoster})
	for i, r := range records {
		if next[i].raw == "" && next[i].Epoch > 0 {
			next[i].raw = next[i].encode()
		}
		s.knowledge.noteSent(&next[i], s.id)
		changes = append(changes, store.Change{Name: r.Name, Old: r.raw, New: next[i].raw})
	}
	return changes, s.place, nil
}

// conflict takes in what a write found instead of what it expected.
func (s *Session) conflict(records []*Record, c *store.ConflictError) error {
	workCount, rawRoster := parseCount(c.Values[1]), c.Values[2]
	if err := s.refresh(records, c.Values[3:], c.Snapshot); err != nil {
		return err
	}
	roster, _ := parseRoster(rawRoster)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Values[0] != s.rawEra || workCount < s.work.acked || !slices.Contains(roster, s.id) {
		s.cfg.Wake()
		return ErrUnsettled
	}
	s.work.stored, s.rawRoster = workCount, rawRoster
	return ErrStale
}

// acknowledgeWork counts the last write, unless the session has moved on from the history or era that it was in:
//
//	a raise lands on the primary; a replica without it is promoted; this node finds its counts intact
//	there and confirms; the old primary's acknowledgement arrives.
func (s *Session) acknowledgeWork(in place, records []*Record, next []Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.history != s.history || in.era.id != s.era.id {
		return ErrUnsettled
	}
	s.work.acknowledge()
	for i, r := range records {
		*r = next[i]
		s.knowledge.noteAcknowledged(r, s.id)
		if r.Owner == s.id {
			r.acked.epoch, r.acked.ceiling = r.Epoch, r.Ceiling
		}
	}
	return nil
}
