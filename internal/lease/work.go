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
func (s *Session) settled() bool { return s.phase != ended && s.history == s.era.history }

// Read brings records up to date.
func (s *Session) Read(ctx context.Context, records []*Record) error {
	s.mu.Lock()
	settled := s.settled()
	s.mu.Unlock()
	if !settled {
		return ErrUnsettled
	}
	names := append(make([]string, 0, len(records)+2), eraName, s.member.renewCount())
	for _, r := range records {
		names = append(names, r.Name)
	}
	renewed := s.renewed.Load()
	snap, err := s.cfg.Store.Read(ctx, names)
	if err != nil {
		return err
	}
	if err := s.refresh(records, snap.Values[2:], snap.Values[0], snap.History); err != nil {
		return err
	}
	if parseCount(snap.Values[1]) < renewed {
		s.cfg.Wake()
		return ErrUnsettled
	}
	s.readRenewals = snap.Values[1]
	return nil
}

func (s *Session) refresh(records []*Record, values []string, rawEra, history string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rawEra != s.rawEra || history != s.era.history {
		// Each beat has the work tried again, so asking for one with the same news would be a busy loop.
		if news := rawEra + history; news != s.reported {
			s.reported = news
			s.cfg.Wake()
		}
		return ErrUnsettled
	}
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
	}
	return nil
}

// write is every write of records. An entry of next that still has its raw form is left as it is. Only a
// nil error makes what was written usable.
func (s *Session) write(ctx context.Context, records []*Record, next []Record, others ...store.Change) error {
	s.mu.Lock()
	settled, history := s.settled(), s.history
	// Comparing a roster that lists this session is what stops an expelled node from writing.
	changes := append(make([]store.Change, 0, 3+len(records)+len(others)),
		store.Change{Name: eraName, Old: s.rawEra, New: s.rawEra}, s.work.bump(),
		store.Change{Name: rosterName, Old: s.rawRoster, New: s.rawRoster})
	settled = settled && s.rawRoster != ""
	s.mu.Unlock()
	if !settled {
		return ErrUnsettled
	}

	for i, r := range records {
		if next[i].raw == "" && next[i].Epoch > 0 {
			next[i].raw = next[i].encode()
		}
		changes = append(changes, store.Change{Name: r.Name, Old: r.raw, New: next[i].raw})
	}
	err := s.cfg.Store.Swap(ctx, history, append(changes, others...))
	if c, ok := errors.AsType[*store.ConflictError](err); ok {
		return s.conflict(records, c)
	}
	if err != nil {
		return err
	}
	if err := s.acknowledgeWork(history); err != nil {
		return err
	}
	for i, r := range records {
		*r = next[i]
		r.acked.epoch, r.acked.ceiling = r.Epoch, r.Ceiling
	}
	return nil
}

// conflict takes in what a write found instead of what it expected.
func (s *Session) conflict(records []*Record, c *store.ConflictError) error {
	rawEra, workCount, rawRoster := c.Values[0], parseCount(c.Values[1]), c.Values[2]
	if err := s.refresh(records, c.Values[3:], rawEra, c.History); err != nil {
		return err
	}
	roster, _ := parseRoster(rawRoster)
	s.mu.Lock()
	defer s.mu.Unlock()
	if workCount < s.work.acked || !slices.Contains(roster, s.id) {
		s.cfg.Wake()
		return ErrUnsettled
	}
	s.work.stored, s.rawRoster = workCount, rawRoster
	return ErrStale
}

// acknowledgeWork counts the last write, unless the session has moved on from the history that it was in:
//
//	a raise lands on the primary; a replica without it is promoted; this node finds its counts intact
//	there and confirms; the old primary's acknowledgement arrives.
func (s *Session) acknowledgeWork(history string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if history != s.history {
		return ErrUnsettled
	}
	s.work.acknowledge()
	return nil
}
