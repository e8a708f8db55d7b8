package service

import (
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
)

// opGenerate stands beside the allocator's operations in the meter, and nowhere else.
const opGenerate = allocator.Abort + 1

// OpNames names the operations, in the order of Traffic.Ops.
var OpNames = [...]string{
	allocator.Next: "next", allocator.Sync: "sync", allocator.Advance: "advance",
	allocator.Commit: "commit", allocator.Abort: "abort", opGenerate: "generate",
}

// LatencyBounds are the upper ends of the buckets of latency. One more bucket takes the rest.
var LatencyBounds = [...]time.Duration{
	time.Microsecond, 2500 * time.Nanosecond, 10 * time.Microsecond, 25 * time.Microsecond, 100 * time.Microsecond,
	250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

const codeCount = codes.Unauthenticated + 1

// A meter counts calls at the node whose door they came through, so that sums over nodes count each once.
type meter struct {
	shards [32]shard
	dealt  atomic.Uint32

	failures, refusals [len(OpNames)][codeCount]atomic.Int64
}

// A shard has the counts that every call changes. A pooled Call keeps to one shard, and the pool keeps a
// Call to one core, so cores seldom share a cache line.
type shard struct {
	ops [len(OpNames)]struct {
		keys, nanos atomic.Int64
		buckets     [len(LatencyBounds) + 1]atomic.Int64
	}
	ids, jumps atomic.Int64
	_          [64]byte
}

func (m *meter) nextShard() *shard { return &m.shards[m.dealt.Add(1)%uint32(len(m.shards))] }

func (s *shard) observe(op allocator.Op, keys int, took time.Duration) {
	bucket := 0
	for bucket < len(LatencyBounds) && took > LatencyBounds[bucket] {
		bucket++
	}
	counts := &s.ops[op]
	counts.keys.Add(int64(keys))
	counts.nanos.Add(int64(took))
	counts.buckets[bucket].Add(1)
}

// count gives the meter a call whose outcomes are final. Unless the call waited, its unanswered keys have
// not failed: the client asked to have them back at once, and sends them again.
func (c *Call) count(took time.Duration, waited bool) {
	c.uncounted = false
	op, outcomes := c.batch.Op, c.result.Outcomes
	var ended [allocator.HoldsFull + 1]int64
	if slices.ContainsFunc(outcomes, func(o allocator.Outcome) bool { return o != allocator.Done }) {
		for _, o := range outcomes {
			ended[min(o, allocator.HoldsFull)]++ // a newer peer may know more outcomes
		}
	} else {
		ended[allocator.Done] = int64(len(outcomes))
	}
	ok := ended[allocator.Done] + ended[allocator.Jumped]
	keys := int64(len(outcomes))
	if ok < keys {
		unanswered := keys - ok - ended[allocator.NotHeld] - ended[allocator.HoldsFull]
		failures := &c.service.meter.failures[op]
		failures[codes.Aborted].Add(ended[allocator.NotHeld])
		failures[codes.ResourceExhausted].Add(ended[allocator.HoldsFull])
		switch {
		case !waited:
			keys -= unanswered
		case c.overloaded:
			failures[codes.ResourceExhausted].Add(unanswered)
		default:
			failures[codes.Unavailable].Add(unanswered)
		}
	}
	c.shard.observe(op, int(keys), took)
	if op == allocator.Next {
		c.shard.ids.Add(ok * c.batch.Count)
		if jumps := ended[allocator.Jumped]; jumps > 0 {
			c.shard.jumps.Add(jumps)
		}
	}
}

// refuse counts a call that is refused whole, and returns the error.
func (m *meter) refuse(op allocator.Op, err error) error {
	if int(op) < len(OpNames) {
		m.refusals[op][codeOf(err)].Add(1)
	}
	return err
}

func (m *meter) generated(began time.Duration, count int, err error) {
	m.shards[0].observe(opGenerate, count, monotonic()-began)
	if err != nil {
		m.failures[opGenerate][codeOf(err)].Add(int64(count))
	}
}

func codeOf(err error) codes.Code {
	if code := status.Code(err); code < codeCount {
		return code
	}
	return codes.Unknown
}

// Traffic is what has come through this node's doors since it started.
type Traffic struct {
	Ops [len(OpNames)]OpTraffic
	// IDs are per-key IDs, and Jumps counts those that were marked as jumped.
	IDs, Jumps int64
	// These include keys that peers forwarded.
	CeilingWaits, Forwards, ForwardedKeys, ForwardFailures int64
}

// OpTraffic is one operation's share. Each global ID that is asked for counts as a key.
type OpTraffic struct {
	Calls, Keys int64
	Seconds     float64
	// Buckets counts the calls by latency, each in one bucket.
	Buckets [len(LatencyBounds) + 1]int64
	// Failures counts keys, and Refusals whole calls, by code. A refused call is in no other count.
	Failures, Refusals [codeCount]int64
}

// Traffic reads the meter.
func (s *Service) Traffic() *Traffic {
	m, waits := &s.meter, s.dispatch.Counts()
	t := &Traffic{
		CeilingWaits: waits.CeilingWaits.Load(), Forwards: waits.Forwards.Load(),
		ForwardedKeys: waits.ForwardedKeys.Load(), ForwardFailures: waits.ForwardFailures.Load(),
	}
	for i := range m.shards {
		t.IDs += m.shards[i].ids.Load()
		t.Jumps += m.shards[i].jumps.Load()
	}
	for op := range t.Ops {
		sum := &t.Ops[op]
		for code := range codeCount {
			sum.Failures[code], sum.Refusals[code] = m.failures[op][code].Load(), m.refusals[op][code].Load()
		}
		for i := range m.shards {
			counts := &m.shards[i].ops[op]
			sum.Keys += counts.keys.Load()
			sum.Seconds += time.Duration(counts.nanos.Load()).Seconds()
			for bucket := range counts.buckets {
				n := counts.buckets[bucket].Load()
				sum.Buckets[bucket] += n
				sum.Calls += n
			}
		}
	}
	return t
}
