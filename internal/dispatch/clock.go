package dispatch

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Clock is how calls tell the time, wait and run side by side.
type Clock interface {
	// Now is monotonic.
	Now() time.Duration
	// Wait returns when the time has passed, the channel is closed or the context ends.
	Wait(ctx context.Context, changed <-chan struct{}, d time.Duration)
	// Together calls f for each number below n, all at once, and waits for them.
	Together(n int, f func(i int))
}

// SystemClock is the machine's Clock.
type SystemClock struct{}

var started = time.Now()

// Now implements Clock.
func (SystemClock) Now() time.Duration { return time.Since(started) }

// Wait implements Clock.
func (SystemClock) Wait(ctx context.Context, changed <-chan struct{}, d time.Duration) {
	// A timer would fire a millisecond late, which is many ticks of a fine layout.
	if d < 100*time.Microsecond {
		runtime.Gosched()
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Together implements Clock.
func (SystemClock) Together(n int, f func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}
