package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
)

// simStore is a store that remembers its past, so that it can go back to it.
type simStore struct {
	lostWrites bool
	*storetest.Memory
	w       *world
	journal []*write
	// A history is a run and a number within it. Only a change of run can lose anything.
	run, backups int

	// Until these times it is down; holds calls back; refuses writes; applies writes but cannot have them
	// replicated; and takes slow over each call.
	downTill, pausedTill, readOnlyTill, aloneTill, slowTill time.Duration
	slow                                                    time.Duration
}

// A write is one entry of the journal: a Swap, or something done to the whole store.
type write struct {
	at time.Duration
	// by is the identity that made it, if any.
	by string
	// One of these two undoes it.
	undo   []store.Change
	before *storetest.Memory
	// acknowledged says that the writer will hear of it, and heard that it has.
	acknowledged, heard bool
}

// A moment is the store as it was after so many entries of the journal.
type moment struct {
	entries int
	data    *storetest.Memory
}

func newStore(w *world) *simStore {
	s := &simStore{Memory: storetest.NewMemory(), w: w}
	if !w.embedded {
		s.restart()
	}
	return s
}

func (s *simStore) restart() {
	s.run++
	s.backUp()
}

func (s *simStore) backUp() {
	s.backups++
	s.SetHistory(fmt.Sprint("h", s.run, "-", s.backups))
}

func fieldsOf(m *storetest.Memory, name string) []string {
	snap, _ := m.Read(context.Background(), []string{name})
	if fields := strings.Fields(snap.Values[0]); len(fields) > 0 {
		return fields[1:]
	}
	return nil
}

func (s *simStore) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	snap, err := s.Memory.Read(ctx, names)
	if !s.w.embedded {
		snap.Time, snap.Unbroken = time.UnixMicro(s.w.wall()), snap.History[:strings.IndexByte(snap.History, '-')+1]
		s.w.excuses.watchVouching(snap.History)
	}
	return snap, err
}

// Swap is an operator's.
func (s *simStore) Swap(ctx context.Context, history string, changes []store.Change) error {
	return s.apply(ctx, history, changes, nil, &write{acknowledged: true})
}

func (s *simStore) apply(ctx context.Context, history string, changes []store.Change, by *process, entry *write) error {
	before, _ := s.Memory.Read(ctx, store.Names(changes))
	if err := s.Memory.Swap(ctx, history, changes); err != nil {
		return err
	}
	entry.at = s.w.now
	for i, c := range changes {
		if c.New == before.Values[i] {
			continue
		}
		entry.undo = append(entry.undo, store.Change{Name: c.Name, New: before.Values[i], Blind: true})
		if c.Name != "slots" && s.w.trace != nil {
			s.w.logf("    %s = %s", c.Name, c.New)
		}
		if !c.Blind && (strings.HasPrefix(c.Name, "r/") || strings.HasPrefix(c.Name, "w/")) {
			entry.by = identityIn(c.Name)
		}
		s.w.excuses.judgeWrite(by, c, before.Values[i])
	}
	s.journal = append(s.journal, entry)
	return nil
}

func identityIn(record string) string { return record[strings.LastIndexByte(record, '/')+1:] }

// before returns the store as it was at least d ago, or at its start.
func (s *simStore) before(d time.Duration) moment {
	m := moment{len(s.journal), s.Clone()}
	m.data.SetHistory("")
	for ; m.entries > 1 && s.journal[m.entries-1].at > s.w.now-d; m.entries-- {
		if last := s.journal[m.entries-1]; last.before != nil {
			m.data.Restore(last.before)
		} else if err := m.data.Swap(context.Background(), "", last.undo); err != nil {
			panic(err)
		}
	}
	return m
}

// since reports whether any write after a moment matches.
func (s *simStore) since(m moment, match func(*write) bool) bool {
	return slices.ContainsFunc(s.journal[m.entries:], match)
}

func (s *simStore) restore(m moment) {
	if s.since(m, func(lost *write) bool { return lost.acknowledged }) {
		s.w.excuses.recovery(m.data)
	}
	s.replace(m.data)
}

func (s *simStore) flush() { s.replace(storetest.NewMemory()) }

func (s *simStore) replace(data *storetest.Memory) {
	s.w.excuses.unlistAllBut(fieldsOf(data, "nodes"))
	s.journal = append(s.journal, &write{at: s.w.now, before: s.Clone(), acknowledged: true})
	s.Restore(data)
	s.lostWrites = true
}

// calmSince returns the end of the last fault of the whole store.
func (s *simStore) calmSince() time.Duration {
	return max(s.downTill, s.pausedTill, s.readOnlyTill, s.aloneTill, s.slowTill)
}
