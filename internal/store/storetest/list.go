package storetest

import (
	"slices"

	"github.com/seqd/seqd/internal/store"
)

func listsItsOwnRecords(s, neighbour subject) {
	lister, ok := s.store.(store.Lister)
	if !ok {
		s.Fatal("the store cannot list its records")
	}
	expect := func(want ...string) {
		s.Helper()
		names, err := lister.List(s.Context())
		if slices.Sort(names); err != nil || !slices.Equal(names, want) {
			s.Fatalf("List = %q, %v; want %q", names, err, want)
		}
	}
	expect()
	neighbour.apply(change("theirs", "", "1"))
	s.apply(change("k/A/0", "", "1"), change("k/a/0", "", "1"), change("gone", "", "1"), change("compared", "", ""))
	s.apply(change("gone", "1", ""))
	expect("k/A/0", "k/a/0")
}
