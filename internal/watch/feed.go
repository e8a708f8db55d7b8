package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/router"
)

// pulse is how often a feed reports at least, looks for evictions, and retries keys that had no answer.
const pulse = 250 * time.Millisecond

var errNoLease = errors.New("this node has no lease")

// A feed reports on one node's watched keys, for one session of this one.
type feed struct {
	feeds *Feeds
	bit   uint64
	alloc *allocator.Allocator
	table *router.Table
	wake  bell

	mu    sync.Mutex
	stale map[uint64]struct{}

	// The rest belongs to Serve. The keys in due were stale once the request numbered after had arrived.
	due            []uint64
	arrived, after uint64
	upsets         uint64
	expiries       expiries
	astray         map[uint64]struct{}
	result         allocator.Result
}

// Serve runs a feed until it fails or the context ends. next is called from another goroutine, and must fail
// once Serve has returned.
func (s *Feeds) Serve(ctx context.Context, next func() (Request, error), send func(Report) error) error {
	routes := s.node.Routes()
	if routes.Allocator == nil {
		return errNoLease
	}
	f := &feed{feeds: s, alloc: routes.Allocator, table: routes.Table, wake: newBell(), stale: map[uint64]struct{}{}, astray: map[uint64]struct{}{}}
	if admitted := s.admit(f); !admitted {
		return ErrRefused
	}
	defer s.dismiss(f)
	_, f.upsets = f.alloc.Upset(0)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	requests := make(chan Request)
	go func() {
		for ctx.Err() == nil {
			req, err := next()
			if err != nil {
				cancel(err)
				return
			}
			select {
			case requests <- req:
			case <-ctx.Done():
			}
		}
	}()
	return f.run(ctx, requests, send)
}

func (f *feed) run(ctx context.Context, requests <-chan Request, send func(Report) error) error {
	n, timer := f.feeds.node, time.NewTimer(0)
	defer timer.Stop()
	for pulseAt := now(); ; {
		changed := n.Changed()
		if n.Routes().Allocator != f.alloc || !n.View().Leased() || n.Lifecycle() == node.Stopped {
			return errNoLease
		}
		beat := now() >= pulseAt
		if beat {
			pulseAt = now() + pulse
			f.retry()
		}
		wasAstray := len(f.astray) > 0
		if report := f.read(ctx); beat || len(report.Hashes) > 0 || report.Astray != wasAstray {
			if err := send(report); err != nil {
				return err
			}
		}
		if len(f.due) > 0 {
			continue
		}
		timer.Reset(f.expiries.firstOr(pulseAt) - now())
		select {
		case req := <-requests:
			f.feeds.change(f, req)
			f.reread(req.Add...)
			f.arrived = req.Number
		case <-f.wake:
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *feed) reread(hashes ...uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, hash := range hashes {
		f.stale[hash] = struct{}{}
	}
	f.wake.ring()
}

// gather finds the keys to read next.
func (f *feed) gather() {
	var groups []bool
	if groups, f.upsets = f.alloc.Upset(f.upsets); groups != nil {
		f.feeds.each(f, func(_ *shard, hash uint64) {
			if group, _ := f.table.Locate(hash); groups[group] {
				f.reread(hash)
			}
		})
	}
	for hash := range f.expiries.until(now()) {
		if f.feeds.has(f, hash) {
			f.reread(hash)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.due, f.after = slices.Collect(maps.Keys(f.stale)), f.arrived
	if len(f.stale) > piece {
		f.stale = map[uint64]struct{}{}
	}
	clear(f.stale)
}

func (f *feed) retry() {
	for hash := range f.astray {
		if f.feeds.has(f, hash) {
			f.reread(hash)
		} else {
			delete(f.astray, hash)
		}
	}
	if len(f.astray) == 0 {
		f.astray = map[uint64]struct{}{} // a map never shrinks
	}
}

func (f *feed) read(ctx context.Context) Report {
	if len(f.due) == 0 {
		f.gather()
	}
	n := min(len(f.due), piece)
	if n == 0 {
		return Report{Astray: len(f.astray) > 0}
	}
	b := &allocator.Batch{Op: allocator.Sync, Hashes: f.due[:n]}
	f.due = f.due[n:]
	f.alloc.Do(b, &f.result)
	f.feeds.dispatch.Confirm(ctx, 0, b, &f.result)
	for i, hash := range b.Hashes {
		if delete(f.astray, hash); !f.result.Outcomes[i].Answered() {
			f.astray[hash] = struct{}{}
		}
	}
	report := reportOf(b, &f.result, f.after)
	report.Astray = len(f.astray) > 0
	for i, hash := range report.Hashes {
		if settled := report.Settled[i]; settled < report.Max[i] {
			held := f.alloc.HeldFor(hash, settled+1)
			f.expiries.add(hash, now()+held)
		}
	}
	return report
}
