package watch

import (
	"context"
	"sync"
	"time"

	"github.com/seqd/seqd/loadtest/internal/drive"
)

// Window holds the calls, of the load and the probes, that ended within some time.
type Window struct{ Apart, Rest Waits }

// Waits describes the calls for some keys. A wait runs from sending a call to its answer. A probe's
// wait goes on through failed calls until it has an ID.
type Waits struct {
	Calls, Errors int64
	Longest       time.Duration
	// Resumed is how long after the window's start the last stall ended. It is zero without one.
	Resumed time.Duration
	// Jumps and Falls count the times that a probe's ID was more than one above its last, or not above it.
	// The load's own keys are asked for too seldom to tell which fault moved them.
	Jumps, Falls int64
}

// timed is a target whose calls are counted into a window.
type timed struct {
	drive.Target

	mu     sync.Mutex
	start  time.Time
	apart  func(key string) bool
	window Window
}

func (t *timed) Next(ctx context.Context, key string) (int64, error) {
	askedAt := time.Now()
	id, err := t.Target.Next(ctx, key)
	t.record(key, askedAt, err)
	return id, err
}

func (t *timed) NextBatch(ctx context.Context, keys []string, buf []int64) ([]int64, error) {
	askedAt := time.Now()
	ids, err := t.Target.NextBatch(ctx, keys, buf)
	t.record(keys[0], askedAt, err)
	return ids, err
}

// waitsOf needs the lock.
func (t *timed) waitsOf(key string) *Waits {
	if t.apart != nil && t.apart(key) {
		return &t.window.Apart
	}
	return &t.window.Rest
}

// recordStep takes the distance between two IDs of a probe.
func (t *timed) recordStep(key string, step int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case step > 1:
		t.waitsOf(key).Jumps++
	case step < 1:
		t.waitsOf(key).Falls++
	}
}

func (t *timed) record(key string, askedAt time.Time, err error) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	waits := t.waitsOf(key)
	waits.Calls++
	if err != nil {
		waits.Errors++
	}
	wait := now.Sub(askedAt)
	waits.Longest = max(waits.Longest, wait)
	if wait > stall {
		waits.Resumed = max(waits.Resumed, now.Sub(t.start))
	}
}

func (t *timed) begin(apart func(key string) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.start, t.apart, t.window = time.Now(), apart, Window{}
}

func (t *timed) snapshot() Window {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.window
}
