package lease

import (
	"context"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/store"
)

// MaxRecords is the most records in one Claim, Raise or Release. The other changes go to the era,
// the write count, the roster, the moves token and one earlier owner's heartbeat.
const MaxRecords = store.MaxChanges - 5

// Owns reports whether the record says that it is this session's.
func (s *Session) Owns(r *Record) bool { return r.Owner == s.id && r.Token == "" }

// Claim takes records that are released, or this session's own, or whose owner has no heartbeat. Each
// gets a new epoch and at least its entry in ceilings. MaxRecords fit only if they have one Owner.
func (s *Session) Claim(ctx context.Context, records []*Record, ceilings []int64) error {
	if _, valid := s.Check(); !valid {
		return ErrUnsettled
	}
	next := make([]Record, len(records))
	others := []store.Change{s.withMove(records)}
	for i, r := range records {
		if r.Err != nil {
			return r.Err
		}
		next[i] = r.heldBy(s.id, ceilings[i])
		if r.Token != "" || r.Owner == "" || r.Owner == s.id {
			continue
		}
		if absent := (store.Change{Name: memberOf(s.opened().id, r.Owner).heartbeat()}); !slices.Contains(others, absent) {
			others = append(others, absent)
		}
	}
	return s.write(ctx, records, next, others...)
}

// Confirm settles writes whose replies were lost. After it has succeeded none of them can still land,
// and the store has acknowledged the records as they are.
func (s *Session) Confirm(ctx context.Context, records []*Record) error {
	next := make([]Record, len(records))
	for i, r := range records {
		next[i] = *r
	}
	return s.write(ctx, records, next)
}

// Raise stores higher ceilings for records that this session owns.
func (s *Session) Raise(ctx context.Context, records []*Record, ceilings []int64) error {
	next := make([]Record, len(records))
	for i, r := range records {
		if !s.Owns(r) {
			return ErrStale
		}
		next[i] = *r
		next[i].Ceiling, next[i].raw = max(r.Ceiling, ceilings[i]), ""
	}
	return s.write(ctx, records, next)
}

// Token returns a fresh token for Release.
func (s *Session) Token() string { return s.cfg.token() }

// Release gives up records that this session owns and has stopped issuing from. With no successor, a
// group's counters are on this node's disk.
func (s *Session) Release(ctx context.Context, records []*Record, token, successor string) error {
	next := make([]Record, len(records))
	for i, r := range records {
		if !s.Owns(r) {
			return ErrStale
		}
		next[i] = *r
		next[i].Token, next[i].Successor, next[i].raw = token, successor, ""
		next[i].Standby, next[i].Link = "", ""
		if successor == "" && r.kind == announced {
			next[i].SavedAt = s.cfg.Address
		}
	}
	if s.cfg.Standby && len(records) > 0 && records[0].kind == announced {
		return s.writeOnce(ctx, records, next, s.withMove(records))
	}
	return s.write(ctx, records, next, s.withMove(records))
}

// Take raises the ceiling of a record that nobody owns, straight after a Read of it. What lies between
// the old ceiling and the new is then the caller's alone. The mark is stored in place of an owner.
func (s *Session) Take(ctx context.Context, r *Record, ceiling int64, mark string) error {
	if _, valid := s.Check(); !valid {
		return ErrUnsettled
	}
	if r.Err != nil {
		return r.Err
	}
	records := []*Record{r}
	return s.write(ctx, records, []Record{r.heldBy(mark, ceiling)}, s.withMove(records))
}

// GiveBack lowers the ceilings of records whose last write was this session's Take, straight after a Read
// of them. The caller has issued nothing above the new ceilings, and never will, whatever this returns.
// Each record gets a new epoch, so that a write which rests on an earlier reading fails even if the ceiling
// comes back to where it was. Knowledge keeps the higher ceiling, which is safe.
func (s *Session) GiveBack(ctx context.Context, records []*Record, ceilings []int64) error {
	if _, valid := s.Check(); !valid {
		return ErrUnsettled
	}
	next := make([]Record, len(records))
	for i, r := range records {
		next[i] = r.heldBy(r.Owner, 0)
		next[i].Ceiling = ceilings[i]
	}
	return s.write(ctx, records, next, s.withMove(records))
}

// Pin stores a generator's definition, a line of words, unless it has one already, and returns the line
// that is stored.
func (s *Session) Pin(ctx context.Context, generator, words string) (pinned string, err error) {
	r := Record{Name: "d/" + generator, kind: opaque}
	if err := s.Read(ctx, []*Record{&r}); err != nil {
		return "", err
	}
	if r.raw != "" {
		return strings.TrimPrefix(r.raw, format+" "), nil
	}
	return words, s.write(ctx, nil, nil, store.Change{Name: r.Name, New: encode(words)})
}

// withMove returns the change that goes with a move of records, which are of one kind. The move of one
// that is taken on demand checks that the renewal count is still the one that was read with it:
//
//	A takes a range; an old dump is restored in place; B, whose work count is as old as the dump, takes
//	the same range before either has had a beat.
func (s *Session) withMove(records []*Record) store.Change {
	if len(records) > 0 && records[0].kind == announced {
		return store.Change{Name: movesName, New: encode(s.cfg.token()), Blind: true}
	}
	return s.readRenewals
}
