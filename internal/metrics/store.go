package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seqd/seqd/internal/store"
)

// AddStore shows the calls to the store. It is called once, before the first of them.
func (r *Registry) AddStore(reads, writes *store.Tally) {
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "seqd_store_call_duration_seconds", Help: "Time of a round trip to the store.",
		Buckets: []float64{.00025, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5},
	}, []string{"op"})
	r.registry.MustRegister(durations)
	for op, tally := range map[string]*store.Tally{"read": reads, "write": writes} {
		histogram := durations.WithLabelValues(op)
		tally.Timed = func(took time.Duration) { histogram.Observe(took.Seconds()) }
	}
	r.collect(func(s scrape) {
		calls := func(op, result string, count int64) {
			s.counter("seqd_store_calls_total", "Round trips to the store. A conflict is a write that lost a race, which is normal.",
				count, "op", op, "result", result)
		}
		calls("read", "ok", reads.OK.Load())
		calls("read", "error", reads.Failed.Load())
		calls("write", "ok", writes.OK.Load())
		calls("write", "error", writes.Failed.Load())
		calls("write", "conflict", writes.Conflicts.Load())
	})
}
