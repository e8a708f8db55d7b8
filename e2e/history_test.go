package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// call is one answer for one key: the IDs first to last, or a max held in both fields.
type call struct {
	isMax        bool
	first, last  int64
	began, ended int64
}

func (c call) String() string {
	if c.isMax {
		return fmt.Sprintf("max %d during [%d, %d]", c.last, c.began, c.ended)
	}
	return fmt.Sprintf("IDs %d..%d during [%d, %d]", c.first, c.last, c.began, c.ended)
}

// history holds every answer that one store's nodes gave in a test. Its clock is a counter, so no
// two events tie and no clock step can reorder them.
type history struct {
	clock atomic.Int64
	mu    sync.Mutex
	calls map[string][]call
}

// newHistory returns a history that is checked when the test ends.
func newHistory(t *testing.T) *history {
	h := &history{calls: map[string][]call{}}
	t.Cleanup(func() {
		if len(h.calls) == 0 && !t.Failed() && !t.Skipped() {
			t.Error("the history is empty, so it shows nothing")
		}
		for key, calls := range h.calls {
			if err := checkCalls(calls); err != nil {
				t.Errorf("key %q: %v", key, err)
			}
		}
	})
	return h
}

// now must be read before a call is sent, and passed to addIDs or addMax once it has returned.
func (h *history) now() int64 { return h.clock.Add(1) }

func (h *history) addIDs(began int64, key string, first, count int64) {
	h.add(key, call{first: first, last: first + count - 1, began: began})
}

// addBatch passes over the keys that got no ID.
func (h *history) addBatch(began int64, keys []string, ids []int64) {
	for i, id := range ids {
		if id != 0 {
			h.addIDs(began, keys[i], id, 1)
		}
	}
}

func (h *history) addMax(began int64, key string, highest int64) {
	h.add(key, call{isMax: true, first: highest, last: highest, began: began})
}

func (h *history) add(key string, c call) {
	c.ended = h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls[key] = append(h.calls[key], c)
}

// issued returns how many IDs a key got, and the highest.
func (h *history) issued(key string) (count, highest int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.calls[key] {
		if !c.isMax {
			count += c.last - c.first + 1
			highest = max(highest, c.last)
		}
	}
	return count, highest
}

// issuedSince reports whether a key got an ID from a call that began after the given time.
func (h *history) issuedSince(key string, since int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.calls[key], func(c call) bool { return !c.isMax && c.began > since })
}

// requireNoGaps fails unless every key got exactly the IDs from 1 up. No call may be in flight.
func (h *history) requireNoGaps(t *testing.T) {
	t.Helper()
	for _, key := range slices.Sorted(maps.Keys(h.calls)) {
		if count, highest := h.issued(key); count != highest {
			t.Fatalf("key %q got %d IDs, but the highest is %d", key, count, highest)
		}
	}
}

// checkCalls returns the first broken promise among one key's calls.
func checkCalls(calls []call) error {
	var previous call
	for _, c := range sortedBy(calls, func(c call) int64 { return c.first }) {
		switch {
		case c.first < 0 || c.first == 0 && !c.isMax || c.last >= 1<<53:
			return fmt.Errorf("out of range: %v", c)
		case c.isMax:
		case c.first <= previous.last:
			return fmt.Errorf("issued twice: %v and %v", previous, c)
		default:
			previous = c
		}
	}

	// Each call is compared with the highest answer that had returned before it began.
	var highest call
	ended := sortedBy(calls, func(c call) int64 { return c.ended })
	for _, c := range sortedBy(calls, func(c call) int64 { return c.began }) {
		for ; len(ended) > 0 && ended[0].ended < c.began; ended = ended[1:] {
			if ended[0].last > highest.last {
				highest = ended[0]
			}
		}
		if c.first < highest.last || c.first == highest.last && !c.isMax {
			return fmt.Errorf("out of order: %v came after %v", c, highest)
		}
	}

	// A range is taken in one step, so no max can show a part of it.
	ranges := slices.DeleteFunc(sortedBy(calls, func(c call) int64 { return c.first }), func(c call) bool { return c.isMax })
	for _, c := range calls {
		i, _ := slices.BinarySearchFunc(ranges, c.last+1, func(r call, id int64) int { return cmp.Compare(r.last, id) })
		if c.isMax && i < len(ranges) && ranges[i].first <= c.last {
			return fmt.Errorf("inside a range: %v and %v", c, ranges[i])
		}
	}
	return nil
}

func sortedBy(calls []call, field func(call) int64) []call {
	return slices.SortedFunc(slices.Values(calls), func(a, b call) int { return cmp.Compare(field(a), field(b)) })
}
