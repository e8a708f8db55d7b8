package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/seqd/seqd/internal/store"
)

func concurrentCounter(s subject) {
	const writers, each = 6, 10
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			seen := ""
			// Each conflict means that another writer got on, which bounds the attempts.
			for done, attempts := 0, 0; done < each && attempts <= writers*each; attempts++ {
				n, _ := strconv.Atoi(seen)
				next := strconv.Itoa(n + 1)
				err := s.store.Swap(s.Context(), s.history, []store.Change{change("n", seen, next)})
				if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
					seen = conflict.Values[0]
				} else if err != nil {
					s.Errorf("Swap: %v", err)
					return
				} else {
					seen, done = next, done+1
				}
			}
		})
	}
	wg.Wait()
	s.expect("n", strconv.Itoa(writers*each))
}

func noHalfSwap(s subject) {
	// The pair lies far apart, to catch an adapter that reads in pieces.
	names := slices.Repeat([]string{"filler"}, 1500)
	names[0], names[len(names)-1] = "a", "z"
	ctx, stop := context.WithCancel(s.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() {
		for ctx.Err() == nil {
			snapshot, err := s.store.Read(s.Context(), names)
			if err == nil && snapshot.Values[0] != snapshot.Values[len(names)-1] {
				err = fmt.Errorf("saw half a swap: %q and %q", snapshot.Values[0], snapshot.Values[len(names)-1])
			}
			if err != nil {
				s.Errorf("Read: %v", err)
				return
			}
		}
	})
	old := ""
	for i := range 40 {
		next := strconv.Itoa(i)
		s.apply(change("a", old, next), change("z", old, next))
		old = next
	}
}

// race sends the swaps at once, and returns how many applied.
func (s subject) race(swaps ...[]store.Change) (applied int) {
	s.Helper()
	errs := make([]error, len(swaps))
	var wg sync.WaitGroup
	for i, changes := range swaps {
		wg.Go(func() { errs[i] = s.store.Swap(s.Context(), s.history, changes) })
	}
	wg.Wait()
	for _, err := range errs {
		if err == nil {
			applied++
		} else if !IsConflict(err) {
			s.Fatalf("Swap: %v", err)
		}
	}
	return applied
}

// Each swap writes the record that the other only compares, and that does not exist yet.
func noWriteSkew(s subject) {
	for i := range 20 {
		a, b := "a"+strconv.Itoa(i), "b"+strconv.Itoa(i)
		if n := s.race([]store.Change{change(a, "", ""), change(b, "", "1")}, []store.Change{change(b, "", ""), change(a, "", "1")}); n != 1 {
			s.Fatalf("%d of two swaps that exclude each other applied", n)
		}
	}
}

func noDeadlock(s subject) {
	forward := creations(store.MaxChanges)
	for i := range forward {
		forward[i].Blind = true
	}
	backward := slices.Clone(forward)
	slices.Reverse(backward)
	for range 10 {
		if n := s.race(forward, backward, forward, backward); n != 4 {
			s.Fatalf("%d of four blind swaps applied", n)
		}
	}
}
