package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/seqd/seqd/group"
)

const (
	minHeadroom = 32 << 20
	pace        = 250 * time.Millisecond
)

// tuneCollector adjusts the garbage collector to a node's memory, until stop.
func tuneCollector() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var tuners sync.WaitGroup
	tuners.Go(func() { paceCollector(ctx) })
	tuners.Go(func() { shareMemoryLimit(ctx) })
	return func() { cancel(); tuners.Wait() }
}

// rest reports false if the context ends first.
func rest(ctx context.Context) bool {
	select {
	case <-time.After(pace):
		return true
	case <-ctx.Done():
		return false
	}
}

// shareMemoryLimit takes the counters that are outside the Go heap off the collector's limit, which would
// not count them. That also brings on the collection that frees the counters of groups which have left.
func shareMemoryLimit(ctx context.Context) {
	whole := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(whole)
	for current := whole; rest(ctx); {
		// Setting it stops the world for a moment, so small changes are passed over.
		if left := max(whole-group.Mapped(), whole/5); max(left-current, current-left) > whole/100 {
			debug.SetMemoryLimit(left)
			current = left
		}
	}
}

// paceCollector keeps the garbage collector's headroom in proportion to the memory that it has to
// scan. By default it would let the heap double, although the holds and buffers that fill it have
// few pointers and cost a collection little. An operator's GOGC takes precedence.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	for current := 0; rest(ctx); {
		metrics.Read(samples)
		live, scanned := max(samples[0].Value.Uint64(), 8<<20), samples[1].Value.Uint64()
		percent := int(max(minHeadroom, scanned, live/25) * 100 / live)
		// Setting it stops the world for a moment, so small changes are passed over.
		if percent*4 < current*3 || percent*3 > current*4 {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}
