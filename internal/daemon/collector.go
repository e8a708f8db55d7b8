package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/seqd/seqd/group"
)

const (
	minHeadroom = 32 << 20
	pace        = 250 * time.Millisecond
)

// shareMemoryLimit takes the counters that are outside the Go heap off the collector's limit, which would
// not count them. That also brings on the collection that frees the counters of groups which have left.
func shareMemoryLimit(ctx context.Context) {
	whole := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(whole)
	for current := whole; sleep(ctx, pace) == nil; {
		// Setting it stops the world for a moment, so small changes are passed over.
		if rest := max(whole-group.Mapped(), whole/5); max(rest-current, current-rest) > whole/100 {
			debug.SetMemoryLimit(rest)
			current = rest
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
	for current := 0; sleep(ctx, pace) == nil; {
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
