package lease

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/store"
)

// MaxRecords is the most records in one Claim, Raise or Release. The other changes go to the era,
// the write count, the roster, the moves token and one earlier owner's heartbeat.
const MaxRecords = store.MaxChanges - 5

var (
	// ErrStale says that nothing was written because the records had changed. They are now up to date.
	ErrStale = errors.New("the records had changed")
	// ErrUnsettled says that the session cannot work now. The next beats find out why.
	ErrUnsettled = errors.New("the session is not in a state to work")
)

// Record is the last known state of something that has one owner and a ceiling. The methods of
// Session keep it up to date. One goroutine calls them.
type Record struct {
	Name string
	// Owner is the identity that last claimed it.
	Owner   string
	Epoch   int64
	Ceiling int64
	// Token is set from a release until the next claim. It names the counters that Owner left.
	Token string
	// Successor is the identity for which a release reserves it, if any.
	Successor string
	// Err says why the record cannot be read. Nobody owns or claims such a one.
	Err error

	raw string
}

func (r *Record) encode() string {
	if r.Token == "" {
		return encode(r.Owner, decimal(r.Epoch), decimal(r.Ceiling))
	}
	return encode(r.Owner, decimal(r.Epoch), decimal(r.Ceiling), r.Token, r.Successor)
}

func parseRecord(name, raw string) Record {
	r := Record{Name: name, raw: raw}
	if raw == "" {
		return r
	}
	f := scan(name, raw)
	r.Owner, r.Epoch, r.Ceiling = f.text(), f.number(), f.number()
	if f.more() {
		r.Token, r.Successor = f.text(), f.text()
	}
	if r.Ceiling >= 1<<53 {
		f.fail()
	}
	if f.err != nil {
		return Record{Name: name, Err: f.err, raw: raw}
	}
	return r
}

// Owns reports whether the record says that it is this session's.
func (s *Session) Owns(r *Record) bool { return r.Owner == s.id && r.Token == "" }

// Floor returns the least that any ceiling counts as. It is settled once the lease has run.
func (s *Session) Floor() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.era.floor
}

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
		// Each beat wakes this lane, so waking one for the same news again would be a busy loop.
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
		fresh := parseRecord(r.Name, values[i])
		if r.Owner == s.id && fresh.Err == nil && (fresh.Epoch < r.Epoch || fresh.Ceiling < r.Ceiling) {
			s.forgot = true
			s.cfg.Wake()
			return ErrUnsettled
		}
		*r = fresh
	}
	return nil
}

// Claim takes records that are released, or this session's own, or whose owner has no heartbeat. Each
// gets a new epoch and at least its entry in ceilings. MaxRecords fit only if they have one Owner.
func (s *Session) Claim(ctx context.Context, records []*Record, ceilings []int64) error {
	if _, valid := s.Check(); !valid {
		return ErrUnsettled
	}
	next := make([]Record, len(records))
	others := []store.Change{s.beside(records)}
	for i, r := range records {
		if r.Err != nil {
			return r.Err
		}
		next[i] = Record{Name: r.Name, Owner: s.id, Epoch: r.Epoch + 1, Ceiling: max(r.Ceiling, ceilings[i])}
		if r.Token != "" || r.Owner == "" || r.Owner == s.id {
			continue
		}
		if absent := (store.Change{Name: memberOf(s.Era, r.Owner).heartbeat()}); !slices.Contains(others, absent) {
			others = append(others, absent)
		}
	}
	return s.write(ctx, records, next, others...)
}

// Raise stores higher ceilings for records that this session owns.
func (s *Session) Raise(ctx context.Context, records []*Record, ceilings []int64) error {
	next := make([]Record, len(records))
	for i, r := range records {
		if !s.Owns(r) {
			return ErrStale
		}
		next[i] = *r
		next[i].Ceiling = max(r.Ceiling, ceilings[i])
	}
	return s.write(ctx, records, next)
}

// Token returns a fresh token for Release.
func (s *Session) Token() string { return s.cfg.token() }

// Release gives up records that this session owns and has stopped issuing from.
func (s *Session) Release(ctx context.Context, records []*Record, token, successor string) error {
	next := make([]Record, len(records))
	for i, r := range records {
		if !s.Owns(r) {
			return ErrStale
		}
		next[i] = *r
		next[i].Token, next[i].Successor = token, successor
	}
	return s.write(ctx, records, next, s.beside(records))
}

// beside returns the change that goes with a move of records. A group's move rewrites the token that
// nodes poll. Other records are taken on demand, straight after a Read, and their move checks that the
// renewal count is still the one that was read:
//
//	A takes a range; an old dump is restored in place; B, whose work count is as old as the dump, takes
//	the same range before either has had a beat.
func (s *Session) beside(records []*Record) store.Change {
	if len(records) > 0 && strings.HasPrefix(records[0].Name, groupPrefix) {
		return store.Change{Name: movesName, New: encode(s.cfg.token()), Blind: true}
	}
	return store.Change{Name: s.member.renewCount(), Old: s.readRenewals, New: s.readRenewals}
}

// write is every write of the work lane. Only a nil error makes what it wrote usable.
func (s *Session) write(ctx context.Context, records []*Record, next []Record, others ...store.Change) error {
	s.mu.Lock()
	rawEra, rawRoster, history := s.rawEra, s.rawRoster, s.history
	settled := s.settled()
	bump, tried := s.work.bump(), s.work.tried
	s.mu.Unlock()
	if !settled {
		return ErrUnsettled
	}

	// Comparing a roster that lists this session is what stops an expelled node from writing.
	changes := append(make([]store.Change, 0, 3+len(records)+len(others)),
		store.Change{Name: eraName, Old: rawEra, New: rawEra}, bump, store.Change{Name: rosterName, Old: rawRoster, New: rawRoster})
	for i, r := range records {
		next[i].raw = next[i].encode()
		changes = append(changes, store.Change{Name: r.Name, Old: r.raw, New: next[i].raw})
	}
	err := s.cfg.Store.Swap(ctx, history, append(changes, others...))
	if c, ok := errors.AsType[*store.ConflictError](err); ok {
		if err := s.refresh(records, c.Values[3:], c.Values[0], c.History); err != nil {
			return err
		}
		if !s.seeRoster(c.Values[2]) {
			s.cfg.Wake()
			return ErrUnsettled
		}
		if c.Values[1] != bump.Old && (parseCount(c.Values[1]) < parseCount(bump.Old) || !s.learn(history, parseCount(c.Values[1]))) {
			s.cfg.Wake()
			return ErrUnsettled
		}
		return ErrStale
	}
	if err != nil {
		return err
	}
	if !s.learn(history, tried) {
		return ErrUnsettled
	}
	for i, r := range records {
		*r = next[i]
	}
	return nil
}

// learn notes that the work count reached n in a history. It reports false if the session has moved on
// from that history:
//
//	a raise lands on the primary; a replica without it is promoted; this node finds its counts intact
//	there and confirms; the old primary's acknowledgement arrives.
func (s *Session) learn(history string, n int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if history != s.history {
		return false
	}
	s.work.known = max(s.work.known, n)
	return true
}
