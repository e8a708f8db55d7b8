// Package watch tells watchers on any node when their keys' settled IDs rise.
//
//	Watcher ── Hub ── link ══ feed ── Feeds ── allocator
//	   the watcher's node       the key's owner
//
// It has no truth of its own. All that a watcher hears is what a Sync said on the key's owner, so the only
// duty here is to make a Sync after the last change. A feed reads a key
//
//   - after it has been added, and so after every move and every broken link;
//   - after a batch has named it;
//   - when the hold that keeps it unsettled expires;
//   - after its group has been opened, closed or evicted;
//   - at each pulse, for as long as it has no answer.
//
// Changes wait as sets of keys and not as queues of events, so a slow reader costs a bounded amount for each
// key. The large tables have no pointers, which spares them the collector's headroom.
package watch

import (
	"context"
	"errors"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
)

// piece is the most keys in one message, and so in one hold of a lock.
const piece = 2048

// ErrRefused says that an owner will not open a feed, being of the first release or at its limit. Its keys
// are polled instead.
var ErrRefused = errors.New("this node feeds no more peers")

// A Request changes which keys a feed reports on.
type Request struct {
	Add, Remove []uint64
	Number      uint64
}

// A Report is what Sync said of some keys.
type Report struct {
	Hashes       []uint64
	Max, Settled []int64
	Exact        []bool
	// After is the Number of a Request that had arrived before the keys were read.
	After uint64
	// Astray says that some key has no answer there for now.
	Astray bool
}

func reportOf(b *allocator.Batch, r *allocator.Result, after uint64) Report {
	report := Report{After: after}
	for i, o := range r.Outcomes {
		if !o.Answered() {
			continue
		}
		report.Hashes, report.Exact = append(report.Hashes, b.Hashes[i]), append(report.Exact, o == allocator.Done)
		report.Max, report.Settled = append(report.Max, r.IDs[i]), append(report.Settled, r.Settled[i])
	}
	return report
}

// Peers reaches the feeds of other nodes.
type Peers interface {
	// Follow runs Feeds.Serve on another node.
	Follow(ctx context.Context, to lease.Peer, era string, next func() (Request, error), send func(Report) error) error
}

// Node is the part of a node.Node that watches need.
type Node interface {
	dispatch.Node
	View() *lease.View
	Observe(touched func(hashes []uint64))
}

func now() time.Duration { return dispatch.SystemClock{}.Now() }

// A bell wakes one goroutine, however often it is rung.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
