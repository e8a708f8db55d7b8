package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	segmentName = "orders"
	// No range of the segment comes near this unless it leaps.
	segmentReach = 10_000_000
	crowdBatch   = 200
)

// A meter sums up what callers saw.
type meter struct {
	mu       sync.Mutex
	calls    int
	failures []error
	slowest  time.Duration
}

func (m *meter) note(began time.Time, err error) {
	took := time.Since(began)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls, m.slowest = m.calls+1, max(m.slowest, took)
	if err != nil {
		m.failures = append(m.failures, fmt.Errorf("at %s, after %v: %w", began.Format("15:04:05.000"), took, err))
	}
}

// meteredDoor tells a meter of every call.
type meteredDoor struct {
	door
	meter *meter
}

func (d meteredDoor) next(ctx context.Context, key string, count int) (first int64, err error) {
	defer func(began time.Time) { d.meter.note(began, err) }(time.Now())
	return d.door.next(ctx, key, count)
}

func (d meteredDoor) nextBatch(ctx context.Context, keys []string) (ids []int64, err error) {
	defer func(began time.Time) { d.meter.note(began, err) }(time.Now())
	return d.door.nextBatch(ctx, keys)
}

func (d meteredDoor) max(ctx context.Context, key string) (highest int64, err error) {
	defer func(began time.Time) { d.meter.note(began, err) }(time.Now())
	return d.door.max(ctx, key)
}

// A crowd is more keys than a history could hold. One goroutine at a time calls them, so the last ID of
// each is enough to check the next.
type crowd struct {
	t     *testing.T
	last  []int64
	at    int
	jumps int
}

// take gives an ID to each of the next keys in turn.
func (c *crowd) take(ctx context.Context, from *caller, count int) error {
	count = min(count, len(c.last)-c.at)
	ids, err := from.client.NextBatch(ctx, numberedKeys("crowd", c.at, count))
	for i, id := range ids {
		switch last := c.last[c.at+i]; {
		case id == 0:
			continue
		case id <= last:
			return fmt.Errorf("crowd:%d got %d after %d", c.at+i, id, last)
		case id > last+1:
			c.jumps++
		}
		c.last[c.at+i] = id
	}
	c.at = (c.at + count) % len(c.last)
	return err
}

func (c *crowd) takeAll(from *caller) {
	c.t.Helper()
	for c.at = 0; ; {
		if must(c.t, c.take(patient(c.t), from, 20_000)); c.at == 0 {
			return
		}
	}
}

// rideLoad is a steady load on keys through the Go client, HTTP and the Redis port, and on a segment.
type rideLoad struct {
	*load
	meter    *meter
	crowd    *crowd
	segments *idLedger
}

func (r *rideRig) startLoad() *rideLoad {
	r.t.Helper()
	l := &rideLoad{meter: &meter{}, crowd: &crowd{t: r.t, last: make([]int64, rideSize().keys)}, segments: &idLedger{}}
	l.crowd.takeAll(r.client)
	goClient := meteredDoor{r.client, l.meter}
	l.load = startLoadOn(r.t, r.history, r.busy, rigPause, goClient, meteredDoor{r.http, l.meter}, meteredDoor{r.resp, l.meter})

	l.repeat(func(ctx context.Context) error { return l.crowd.take(ctx, r.client, crowdBatch) })
	l.repeat(func(ctx context.Context) error {
		_, err := r.client.next(ctx, hotKey, rideSize().hotCount)
		return err
	})
	l.repeat(func(ctx context.Context) error {
		batch, err := r.client.client.GenerateBatch(ctx, segmentName, rideSize().segmentCount)
		if err != nil {
			return err
		}
		return l.segments.add(0, 0, batch.IDs)
	})
	l.repeat(func(ctx context.Context) error { return l.takeSegment(ctx, r.http.rpc, rideSize().segmentCount) })
	l.awaitProgress()
	return l
}

// repeat adds a metered caller.
func (l *rideLoad) repeat(call func(context.Context) error) {
	l.callers.Go(func() {
		for ; l.running.Err() == nil; time.Sleep(rigPause) {
			ctx, cancel := context.WithTimeout(l.t.Context(), patience)
			began := time.Now()
			err := call(ctx)
			cancel()
			l.meter.note(began, err)
			if err != nil && !retryable(err) && l.t.Context().Err() == nil {
				l.t.Errorf("a call under load failed for good: %v", err)
				return
			}
		}
	})
}

func (l *rideLoad) takeSegment(ctx context.Context, from seqdv1.SequenceServiceClient, count int) error {
	reply, err := from.Generate(ctx, &seqdv1.GenerateRequest{Name: segmentName, Count: int64(count)})
	if err != nil {
		return err
	}
	return l.segments.add(0, 0, reply.GetIds())
}

// segmentLeaps counts the runs of IDs that no steady growth explains. No call may be in flight.
func (l *rideLoad) segmentLeaps() int {
	return len(slices.DeleteFunc(slices.Clone(l.segments.runs), func(r idRun) bool { return r.last < segmentReach }))
}
