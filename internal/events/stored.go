package events

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

// stored is the store's copy, as one read found it.
type stored struct {
	Record
	snapshot store.Snapshot
	faults   [sections]error
}

func load(ctx context.Context, st store.Store) (s stored, err error) {
	if s.snapshot, err = st.Read(ctx, names[:]); err != nil {
		return s, err
	}
	for i, text := range s.snapshot.Values {
		s.sections[i], s.faults[i] = parseSection(text)
	}
	return s, nil
}

// admitDamage has the sections that could not be read say that any of their events may be gone.
func (s *stored) admitDamage(now int64) {
	for i, fault := range s.faults {
		if errors.Is(fault, errDamaged) {
			s.sections[i].Dropped, s.sections[i].Jumped = now, allGroups(router.MaxGroups)
		}
	}
}

// replace writes the sections that differ. It names no record but these, so it can conflict with no other write.
func (s *stored) replace(ctx context.Context, st store.Store, with Record) error {
	var changes []store.Change
	for i, text := range with.Encode() {
		if old := s.snapshot.Values[i]; text != old && !errors.Is(s.faults[i], errLater) {
			changes = append(changes, store.Change{Name: names[i], Old: old, New: text})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return st.Swap(ctx, s.snapshot.History, changes)
}

func mergeInto(ctx context.Context, st store.Store, r Record) error {
	there, err := load(ctx, st)
	if err != nil {
		return err
	}
	return there.replace(ctx, st, there.merge(r))
}

// Begin starts the record of a namespace that has just been made, which shows that nothing came before it.
func Begin(ctx context.Context, st store.Store) error {
	var r Record
	r.sections[jumpsSection].Created = time.Now().UnixMicro()
	return mergeInto(ctx, st, r)
}

// Move describes a namespace's move to another.
type Move struct {
	// ID is the same each time that one move is tried, and differs between moves.
	ID string
	// From says where the namespace was, with no credentials.
	From string
	// The numbers of groups before and after. If they differ, so do the groups' keys.
	GroupsBefore, GroupsAfter int
}

// Carry copies the record to the namespace that takes over from another, and adds the move. No node may
// run on either. It is safe to repeat, and a failure costs only the record.
func Carry(ctx context.Context, from, to store.Store, m Move) error {
	old, err := load(ctx, from)
	if err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	old.admitDamage(now)
	e := &event{ID: "move/" + m.ID, Kind: moved, Began: now, Ended: now, Detail: "from " + strings.ToValidUTF8(m.From[:min(len(m.From), maxText/2)], "")}
	if !e.sound() {
		e.Detail = "from another"
	}
	if m.GroupsBefore != m.GroupsAfter {
		e.Detail += fmt.Sprintf(", and from %d groups to %d", m.GroupsBefore, m.GroupsAfter)
		e.Renumbered = true
		old.renumber(m.GroupsAfter)
	}
	return mergeInto(ctx, to, old.merge(recordOf(e)))
}

// renumber changes events in place, so the record must be one that was just read.
func (r *Record) renumber(groups int) {
	for i := range r.sections {
		s := &r.sections[i]
		if len(s.Jumped) > 0 {
			s.Jumped = allGroups(groups)
		}
		for _, e := range s.events {
			if len(e.Groups) > 0 {
				e.Renumbered, e.Moves = true, nil
				e.Revision++
			}
		}
	}
}
