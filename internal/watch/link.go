package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
)

const (
	// silence outlasts a feed's wait for its standby.
	silence = 2 * time.Second
	// minRest is the least time between two attempts to open a feed, and between two polls.
	minRest = 100 * time.Millisecond
	// A feed that is this far behind, beyond twice its keys, is quicker to open again.
	backlog = 64 * piece
)

// A link keeps one owner's feed in step with the keys that are watched here.
type link struct {
	hub  *Hub
	to   lease.Peer
	wake bell
	end  context.CancelFunc

	// The rest is under the hub's lock.
	keys  int
	heard time.Duration
	// While a feed is open, hangUp ends it, and unsent has the keys to add or remove there.
	hangUp context.CancelFunc
	unsent []uint64
	// polled has all the keys, unless they have changed since the last poll.
	polled []uint64
}

func (h *Hub) newLink(to lease.Peer) *link { return &link{hub: h, to: to, wake: newBell()} }

// note says that a key has come, has gone, or needs a new reading.
func (l *link) note(hash uint64, change int) {
	if l.keys == 0 {
		l.heard = now()
	}
	l.keys, l.polled = l.keys+change, nil
	if l.hangUp != nil {
		l.unsent = append(l.unsent, hash)
		if len(l.unsent) > 2*l.keys+backlog {
			l.hangUp()
			l.hangUp, l.unsent = nil, nil
		}
	}
	l.wake.ring()
}

func (l *link) wanted() bool {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	return l.keys > 0
}

func (l *link) run(ctx context.Context) {
	for ctx.Err() == nil {
		if !l.wanted() {
			select {
			case <-l.wake:
			case <-ctx.Done():
			}
			continue
		}
		rest := minRest
		if err := l.follow(ctx); errors.Is(err, ErrRefused) {
			began := now()
			l.poll(ctx)
			rest = max(rest, 3*(now()-began))
		} else {
			l.hub.cfg.Dispatch.Poll()
		}
		dispatch.SystemClock{}.Wait(ctx, nil, rest)
	}
}

// follow sends the keys only after the feed's first report, so that an attempt which fails costs little.
func (l *link) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer l.close(cancel)
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	cfg, opened := &l.hub.cfg, make(chan struct{})
	next := func() (Request, error) { return l.next(ctx, opened) }
	first, pollAt := true, now()
	receive := func(report Report) error {
		if watchdog.Reset(silence); first {
			first = false
			l.begin(cancel)
			close(opened)
		}
		if report.Astray && now() >= pollAt {
			pollAt = now() + pulse
			cfg.Dispatch.Poll()
		}
		l.hub.deliver(l, report)
		return nil
	}
	if l.to.Address == cfg.Address {
		return cfg.Feeds.Serve(ctx, next, receive)
	}
	return cfg.Peers.Follow(ctx, l.to, cfg.Node.Routes().Era, next, receive)
}

func (l *link) begin(hangUp context.CancelFunc) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	l.hangUp, l.unsent = hangUp, l.hub.keysOf(l)
}

// close cancels under the lock, so that what is left of one feed takes no keys from the next.
func (l *link) close(cancel context.CancelFunc) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	cancel()
	l.hangUp, l.unsent = nil, nil
}

// next waits until there is something to tell the feed.
func (l *link) next(ctx context.Context, opened <-chan struct{}) (Request, error) {
	for wake := opened; ; wake = l.wake {
		if req, due := l.request(ctx); due {
			return req, nil
		}
		if err := ctx.Err(); err != nil {
			l.wake.ring() // the last may have been meant for the next feed
			return Request{}, err
		}
		select {
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (l *link) request(ctx context.Context) (req Request, due bool) {
	h := l.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	n := min(len(l.unsent), piece)
	if n == 0 || ctx.Err() != nil {
		return req, false
	}
	for _, hash := range l.unsent[:n] {
		if _, watched := h.first[hash]; watched && h.owner(hash) == l {
			req.Add = append(req.Add, hash)
		} else {
			req.Remove = append(req.Remove, hash)
		}
	}
	if l.unsent = l.unsent[n:]; len(l.unsent) == 0 {
		l.unsent = nil
	}
	h.asked++
	req.Number = h.asked
	return req, true
}

// poll forwards a Sync for every key.
func (l *link) poll(ctx context.Context) {
	h := l.hub
	h.mu.Lock()
	h.asked++
	if l.polled == nil {
		l.polled = h.keysOf(l)
	}
	hashes, after := l.polled, h.asked
	h.mu.Unlock()
	var r allocator.Result
	for some := range slices.Chunk(hashes, piece) {
		b := &allocator.Batch{Op: allocator.Sync, Hashes: some}
		r.Reset(b, allocator.NotOpen)
		_ = h.cfg.Dispatch.Finish(ctx, dispatch.Trip{Wait: time.Second}, b, &r) // the next poll asks again
		if report := reportOf(b, &r, after); len(report.Hashes) > 0 {
			h.deliver(l, report)
		}
	}
}
