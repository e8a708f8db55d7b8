// Package storetest holds the contract that every store adapter passes, and a store in memory.
package storetest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store"
)

// Run checks the contract. Each call of open must return an empty store in a namespace of its own,
// on the same server where there is one. Run closes the stores.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"AbsentIsEmpty", absentIsEmpty},
		{"ValuesAreExact", valuesAreExact},
		{"NumbersAreNotRounded", numbersAreNotRounded},
		{"ReadsManyNames", readsManyNames},
		{"AllOrNothing", allOrNothing},
		{"CompareOnly", compareOnly},
		{"Blind", blind},
		{"Delete", deletes},
		{"WrongHistory", wrongHistory},
		{"BadSwapsAreRefused", badSwapsAreRefused},
		{"EndedContext", endedContext},
		{"ConcurrentCounter", concurrentCounter},
		{"NoHalfSwap", noHalfSwap},
		{"NoWriteSkew", noWriteSkew},
		{"NoDeadlock", noDeadlock},
		{"NamesAreData", namesAreData},
		{"Safety", safety},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newSubject(t, open)) })
	}
	t.Run("ListsItsOwnRecords", func(t *testing.T) { listsItsOwnRecords(newSubject(t, open), newSubject(t, open)) })
	t.Run("NamespacesApart", func(t *testing.T) {
		a, b := newSubject(t, open), newSubject(t, open)
		a.apply(change("x", "", "a"))
		b.expect("x", "")
		b.apply(change("x", "", "b"))
		a.expect("x", "a")
	})
}

type subject struct {
	*testing.T
	store   store.Store
	history string
}

func newSubject(t *testing.T, open func(*testing.T) store.Store) subject {
	s := subject{T: t, store: open(t)}
	t.Cleanup(func() {
		if err := s.store.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	s.history = s.read().History
	return s
}

func change(name, from, to string) store.Change { return store.Change{Name: name, Old: from, New: to} }

func (s subject) read(names ...string) store.Snapshot {
	s.Helper()
	snapshot, err := s.store.Read(s.Context(), names)
	if err != nil || len(snapshot.Values) != len(names) {
		s.Fatalf("Read of %d names: %d values, error %v", len(names), len(snapshot.Values), err)
	}
	return snapshot
}

func (s subject) expect(name, want string) {
	s.Helper()
	if got := s.read(name).Values[0]; got != want {
		s.Fatalf("%s holds %.40q (%d bytes), want %.40q (%d bytes)", name, got, len(got), want, len(want))
	}
}

func (s subject) apply(changes ...store.Change) {
	s.Helper()
	if err := s.store.Swap(s.Context(), s.history, changes); err != nil {
		s.Fatalf("Swap: %v", err)
	}
}

// conflict wants a Swap to change nothing, and to report what the records hold.
func (s subject) conflict(history string, changes ...store.Change) {
	s.Helper()
	names := store.Names(changes)
	before := s.read(names...)
	err := s.store.Swap(s.Context(), history, changes)
	conflict, ok := errors.AsType[*store.ConflictError](err)
	if !ok {
		s.Fatalf("Swap returned %v, want a conflict", err)
	}
	if !slices.Equal(conflict.Values, before.Values) || conflict.History != before.History || conflict.Time.IsZero() != before.Time.IsZero() {
		s.Fatalf("the conflict reports %.40q, want %.40q", conflict.Snapshot, before)
	}
	if after := s.read(names...); !slices.Equal(after.Values, before.Values) {
		s.Fatalf("a conflict changed %.40q to %.40q", before.Values, after.Values)
	}
}

func absentIsEmpty(s subject) {
	s.expect("x", "")
	s.conflict(s.history, change("x", "something", "1"))
	s.apply()
	s.apply(change("x", "", "1"))
	s.conflict(s.history, change("x", "", "2"))
	if got := s.read("x", "y", "x").Values; !slices.Equal(got, []string{"1", "", "1"}) {
		s.Errorf("got %q", got)
	}
}

func valuesAreExact(s subject) {
	large := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	old := ""
	for _, value := range []string{"\x00", "a\x00b", "\r\n$-1\r\n", "\xff\xfe'\"]]", string(large), " ", "0", "false", string(large[1:])} {
		s.apply(change("x", old, value))
		s.expect("x", value)
		last := len(value) - 1
		s.conflict(s.history, change("x", value[:last]+string([]byte{value[last] ^ 1}), "other"))
		old = value
	}
}

func numbersAreNotRounded(s subject) {
	for _, pair := range [][2]string{{"1800000000000001", "1800000000000002"}, {"9007199254740993", "9007199254740992"}, {"1", "1.0"}, {"007", "7"}} {
		s.apply(store.Change{Name: "n", New: pair[0], Blind: true})
		s.expect("n", pair[0])
		s.conflict(s.history, change("n", pair[1], "other"))
	}
}

func readsManyNames(s subject) {
	names, want := make([]string, 10_000), make([]string, 10_000)
	var changes []store.Change
	for i := range names {
		names[i] = "g/" + strconv.Itoa(i)
		if i%37 == 0 || i%1000 == 0 || i%1000 == 999 {
			want[i] = strconv.Itoa(i)
			changes = append(changes, change(names[i], "", want[i]))
		}
	}
	for batch := range slices.Chunk(changes, store.MaxChanges) {
		s.apply(batch...)
	}
	if !slices.Equal(s.read(names...).Values, want) {
		s.Error("values are missing or out of place")
	}
}

func creations(n int) []store.Change {
	changes := make([]store.Change, n)
	for i := range changes {
		changes[i] = change("r"+strconv.Itoa(i), "", "v"+strconv.Itoa(i))
	}
	return changes
}

func allOrNothing(s subject) {
	s.apply(change("taken", "", "1"))
	for _, at := range []int{0, 31, store.MaxChanges - 1} {
		changes := creations(store.MaxChanges)
		changes[at] = change("taken", "0", "2")
		s.conflict(s.history, changes...)
	}
	s.apply(creations(store.MaxChanges)...)
	for _, c := range creations(store.MaxChanges) {
		s.expect(c.Name, c.New)
	}
}

func compareOnly(s subject) {
	s.apply(change("absent", "", ""))
	s.apply(change("era", "", "1"))
	s.apply(change("era", "1", "1"))
	s.apply(change("era", "1", "1"), change("absent", "", ""), change("x", "", "a"))
	s.conflict(s.history, change("era", "2", "2"), change("x", "a", "b"))
	s.conflict(s.history, change("era", "", ""), change("x", "a", "b"))
	s.expect("era", "1")
	s.expect("absent", "")
	s.expect("x", "a")
}

func blind(s subject) {
	for _, c := range []store.Change{{New: "1"}, {Old: "wrong", New: "2"}, {Old: "3", New: "3"}, {}} {
		c.Name, c.Blind = "x", true
		s.apply(c)
		s.expect("x", c.New)
	}
	s.conflict(s.history, store.Change{Name: "x", New: "4", Blind: true}, change("y", "wrong", "1"))
}

func deletes(s subject) {
	s.apply(change("x", "", "1"), change("y", "", "2"))
	s.conflict(s.history, change("x", "2", ""))
	s.apply(change("x", "1", ""), change("y", "2", "3"))
	s.expect("x", "")
	s.expect("y", "3")
	s.apply(change("y", "3", ""))
	s.apply(change("x", "", "again"))
	s.expect("y", "")
}

func wrongHistory(s subject) {
	if strings.ContainsFunc(s.history, func(r rune) bool { return r <= ' ' || r > '~' }) {
		s.Errorf("the history %q is not printable ASCII without spaces", s.history)
	}
	s.conflict(s.history+"x", change("x", "", "1"))
	s.conflict(s.history+"x", store.Change{Name: "x", New: "1", Blind: true})
	s.conflict(s.history + "x")
	if s.history != "" {
		s.conflict("", change("x", "", "1"))
	}
}

func badSwapsAreRefused(s subject) {
	for what, changes := range map[string][]store.Change{
		"too many records": creations(store.MaxChanges + 1),
		"a repeated name":  append(creations(2), change("r0", "", "again")),
		"an empty name":    append(creations(2), change("", "", "1")),
	} {
		err := s.store.Swap(s.Context(), s.history, changes)
		if err == nil || IsConflict(err) {
			s.Errorf("a swap with %s returned %v", what, err)
		}
		s.expect("r0", "")
	}
}

func endedContext(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, readErr := s.store.Read(ctx, []string{"x"})
	swapErr := s.store.Swap(ctx, s.history, creations(1))
	if !errors.Is(readErr, context.Canceled) || !errors.Is(swapErr, context.Canceled) {
		s.Errorf("Read returned %v, and Swap %v", readErr, swapErr)
	}
}

func namesAreData(s subject) {
	names := []string{"a", "A", "a/", "a/b", "a ", "NULL", "%", "$1", `{"x",\}`, "'); DROP TABLE seqd_records; --", strings.Repeat("n", 255)}
	for _, name := range names {
		s.apply(change(name, "", name))
	}
	if got := s.read(names...).Values; !slices.Equal(got, names) {
		s.Errorf("got %q", got)
	}
}

func safety(s subject) {
	if got, err := s.store.Safety(s.Context()); err != nil || got.Summary == "" {
		s.Errorf("Safety returned %+v, %v", got, err)
	}
}
