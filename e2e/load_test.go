package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

const (
	callersPerDoor = 4
	// The load is there to meet faults in the middle of calls, not to fill the machine.
	loadPause = 5 * time.Millisecond
)

// loadKeys are few, so that calls for one key overlap all the time.
var loadKeys = numberedKeys("load", 0, 12)

func numberedKeys(prefix string, from, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = fmt.Sprint(prefix, ":", from+i)
	}
	return keys
}

// load makes mixed calls in the background. An error that an outage cannot explain fails the test.
type load struct {
	t       *testing.T
	history *history
	keys    []string
	running context.Context
	finish  context.CancelFunc
	callers sync.WaitGroup

	mu       sync.Mutex
	failures []error
}

// startLoad returns once every key has been served.
func startLoad(t *testing.T, h *history, doors ...door) *load {
	t.Helper()
	return startLoadOn(t, h, loadKeys, loadPause, doors...)
}

// startLoadOn is startLoad with other keys, and another pause between a caller's calls.
func startLoadOn(t *testing.T, h *history, keys []string, pause time.Duration, doors ...door) *load {
	t.Helper()
	running, finish := context.WithCancel(t.Context())
	l := &load{t: t, history: h, keys: keys, running: running, finish: finish}
	t.Cleanup(func() { l.stop() })
	for i := range callersPerDoor * len(doors) {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		l.callers.Go(func() {
			for running.Err() == nil {
				l.call(doors[i%len(doors)], random)
				time.Sleep(pause)
			}
		})
	}
	l.awaitProgress()
	return l
}

func (l *load) call(d door, random *rand.Rand) {
	// stop does not cancel a call, because that would burn its IDs.
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	defer cancel()
	key := func() string { return l.keys[random.IntN(len(l.keys))] }
	var err error
	switch random.IntN(6) {
	case 0:
		_, err = d.max(ctx, key())
	case 1:
		_, err = d.next(ctx, key(), 2+random.IntN(5))
	case 2:
		_, err = d.nextBatch(ctx, []string{key(), key(), key(), key()})
	default:
		_, err = d.next(ctx, key(), 1)
	}
	if err == nil || l.t.Context().Err() != nil {
		return
	}
	if !retryable(err) {
		l.t.Errorf("a call under load failed for good: %v", err)
		l.finish()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = append(l.failures, err)
}

// awaitProgress waits until every key has had an ID from a call that began after now, a few times over.
func (l *load) awaitProgress() {
	l.t.Helper()
	for range 3 {
		since := l.history.now()
		testenv.Eventually(l.t, "every key is served", func() bool {
			return !slices.ContainsFunc(l.keys, func(key string) bool { return !l.history.issuedSince(key, since) })
		})
	}
}

// stop waits for the calls in flight, and returns the errors of all that failed.
func (l *load) stop() []error {
	l.finish()
	l.callers.Wait()
	return l.failures
}

// stopWithoutFailures fails the test if any call failed.
func (l *load) stopWithoutFailures() {
	l.t.Helper()
	if failures := l.stop(); len(failures) > 0 {
		l.t.Fatalf("%d calls failed, the first with: %v", len(failures), failures[0])
	}
}
