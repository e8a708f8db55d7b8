package ownership

import (
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// keepLeases is for how many leases the counters of a claimed group are kept: longer than they are asked for.
const keepLeases = pullLeases + 2

// A handoff is some closed groups on their way to one successor, or to the File.
type handoff struct {
	successor lease.Peer
	closedAt  time.Duration

	// Once the handoff is in the outbox, its lock guards the rest.
	counters *snapshot.Counters
	// keptSince is the last time at which a group could not yet have been asked for.
	keptSince time.Duration
	sending   int
	// sent has the groups that were asked for, of which only word of their arrival may be missing.
	sent map[int]bool
}

// An outbox keeps the counters of released groups until their new owners have them.
type outbox struct {
	mu       sync.Mutex
	handoffs []*handoff
}

func (b *outbox) add(h *handoff) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handoffs = append(b.handoffs, h)
}

// with calls f, under the lock, on the handoff that has a token.
func (b *outbox) with(token string, f func(*handoff)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, h := range b.handoffs {
		if h.counters.Token == token {
			f(h)
		}
	}
}

// takeBack returns a group's counters, for this node's own claim of it, or nil.
func (b *outbox) takeBack(token string, index int) (counters *group.Group) {
	b.with(token, func(h *handoff) {
		if h.sending == 0 || !h.sent[index] {
			counters = h.counters.Take(index)
		}
	})
	return counters
}

// Give is the receiving end of Peers.Pull. It sends the counters that this node released under a token,
// for as many of the groups as it still has. They stay until Received, so that a pull can be tried again.
func (o *Owner) Give(to io.Writer, want Pull) error {
	given := &snapshot.Counters{Era: want.Era, Token: want.Token, Groups: map[int]*group.Group{}}
	h := o.holdings.Load()
	if h == nil {
		return given.Encode(to)
	}
	h.outbox.with(want.Token, func(from *handoff) {
		from.sending++
		for _, index := range want.Groups {
			if counters := from.counters.Groups[index]; counters != nil {
				given.Groups[index], from.sent[index] = counters, true
			}
		}
	})
	defer o.cfg.WakeStep()
	defer h.outbox.with(want.Token, func(from *handoff) { from.sending-- })
	return given.Encode(to)
}

// Received is the receiving end of Peers.Received.
func (o *Owner) Received(got Pull) {
	if h := o.holdings.Load(); h != nil {
		h.outbox.with(got.Token, func(from *handoff) {
			for _, index := range got.Groups {
				from.counters.Take(index)
			}
		})
		o.cfg.WakeStep()
	}
}

// sweepOutbox drops the counters that nobody can ask for any more. It reports whether a recent handoff is
// still under way, and whether any is.
func (h *holdings) sweepOutbox(now time.Duration) (recent, left bool) {
	h.outbox.mu.Lock()
	defer h.outbox.mu.Unlock()
	h.outbox.handoffs = slices.DeleteFunc(h.outbox.handoffs, func(from *handoff) bool {
		maps.DeleteFunc(from.counters.Groups, func(index int, _ *group.Group) bool {
			wanted := h.stillWanted(&h.groups[index], from, now)
			if !wanted && !from.sent[index] && h.draining {
				h.counts.Abandoned.Add(1)
			}
			return !wanted
		})
		return len(from.counters.Groups) == 0 && from.sending == 0
	})
	recent = slices.ContainsFunc(h.outbox.handoffs, func(from *handoff) bool { return now-from.closedAt < h.cfg.Lease })
	return recent, len(h.outbox.handoffs) > 0
}

// stillWanted reports whether a group's counters can be of use to its next owner.
func (h *holdings) stillWanted(g *standing, from *handoff, now time.Duration) bool {
	if g.handoff != from || g.record.Epoch > g.closedIn+1 {
		return false
	}
	// The next owner asks once the store has acknowledged its claim, so an outage does not count.
	if g.record.Epoch == g.closedIn || !h.view.Renewed {
		from.keptSince = now
		return true
	}
	// This node has witnessed whoever can claim, so one that it does not list has gone.
	next, listed := h.view.Peer(g.record.Owner)
	return listed && now-from.keptSince < keepLeases*next.Lease
}
