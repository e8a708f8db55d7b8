package service

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

const (
	// askVitalsEvery keeps a crowd of readers from becoming a crowd of calls to the peers.
	askVitalsEvery = 250 * time.Millisecond
	// awaitVitalsFor is how long after a call began readers wait for it.
	awaitVitalsFor = 250 * time.Millisecond
	// vitalsLast is how long a call may take, and how long after it began its answer is believed. It is longer
	// than the status page's period, so that a peer which is only slow does not flicker there.
	vitalsLast = 2 * time.Second
)

var errNoVitals = status.Error(codes.DeadlineExceeded, "no answer in time")

type vitalsAsker interface {
	// AskVitals does not block. It calls done from another goroutine within the limit, unless this node is stopping.
	AskVitals(to lease.Peer, limit time.Duration, done func(*peerv1.VitalsResponse, error))
}

// A rollCall asks the peers how they stand, since a heartbeat says "serving" until its dead node is expelled, and
// cannot be read while the store is away. It asks only while someone reads, with at most one call to each peer.
type rollCall struct {
	mu     sync.Mutex
	byNode map[string]*inquiry
}

// An answer has either vitals or an error.
type answer struct {
	vitals *peerv1.VitalsResponse
	err    error
}

// An inquiry is the latest call to one peer, and the last one to have ended.
type inquiry struct {
	began   time.Time
	pending chan struct{} // nil once the call has ended

	last                 answer
	lastBegan, lastEnded time.Time
}

// hangs reports whether the last call has only just timed out, so that the next is not worth waiting for.
func (q *inquiry) hangs() bool {
	return status.Code(q.last.err) == codes.DeadlineExceeded && time.Since(q.lastEnded) < vitalsLast
}

// take returns each peer's answer, by identity.
func (r *rollCall) take(ctx context.Context, asker vitalsAsker, peers []lease.Peer) map[string]answer {
	inquiries, waits := r.begin(asker, peers)
	for pending, until := range waits {
		select {
		case <-pending:
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	answers := make(map[string]answer, len(inquiries))
	for id, q := range inquiries {
		answers[id] = q.last
		if time.Since(q.lastBegan) > vitalsLast {
			answers[id] = answer{err: errNoVitals}
		}
	}
	return answers
}

// begin makes the calls that are due, forgets the nodes that are not listed, and says what to wait for until when.
func (r *rollCall) begin(asker vitalsAsker, peers []lease.Peer) (map[string]*inquiry, map[chan struct{}]time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	listed, waits := map[string]*inquiry{}, map[chan struct{}]time.Time{}
	for _, p := range peers {
		q := r.byNode[p.ID]
		if q == nil {
			q = &inquiry{}
		}
		listed[p.ID] = q
		if q.pending == nil && time.Since(q.began) >= askVitalsEvery {
			q.began, q.pending = time.Now(), make(chan struct{})
			asker.AskVitals(p, vitalsLast, func(vitals *peerv1.VitalsResponse, err error) {
				r.mu.Lock()
				defer r.mu.Unlock()
				close(q.pending)
				q.pending, q.last, q.lastBegan, q.lastEnded = nil, answer{vitals, err}, q.began, time.Now()
			})
		}
		if q.pending != nil && !q.hangs() {
			waits[q.pending] = q.began.Add(awaitVitalsFor)
		}
	}
	r.byNode = listed
	return listed, waits
}
