package ownership

import (
	"context"
	"errors"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// Keys wait while their group moves, so groups move a few at a time.
const (
	handoffGroups = 16
	handoffBytes  = 2 << 20
	holdBytes     = 32
)

// release takes the next step in passing on groups that should be elsewhere, and reports whether it
// took one.
func (h *holdings) release(ctx context.Context) (bool, error) {
	if !h.any(in(closed)) {
		h.closeNext()
	}
	var to *handoff
	var indexes []int
	groups := h.first(lease.MaxRecords, func(g *standing) bool {
		if g.stage != closed || to != nil && g.handoff != to {
			return false
		}
		to, indexes = g.handoff, append(indexes, g.index)
		return true
	})
	if len(groups) == 0 {
		return h.confirmReleases(ctx)
	}
	err := h.session.Release(ctx, recordsOf(groups), to.counters.Token, to.successor.ID)
	for _, g := range groups {
		if g.doubted = err != nil; !g.doubted {
			h.uncover(g, true)
		}
	}
	// A release whose reply was lost makes the next attempt stale.
	if to.successor.ID != "" && (err == nil || errors.Is(err, lease.ErrStale)) {
		h.cfg.Peers.Nudge(to.successor, indexes)
	}
	return true, err
}

// closeNext closes the next few groups that should leave, if it is time to.
func (h *holdings) closeNext() {
	now := h.now()
	recent, left := h.sweepOutbox(now)
	// A view from before a claim may not yet show why the group came here, and would send it back.
	// And while the store is away, a group that was closed could not be released.
	if recent || !h.view.Renewed || !h.draining && h.view.Beat < h.settledAt {
		return
	}
	moved := h.closeMisplaced(now)
	if h.draining && !moved && !left {
		h.finishDrain(now)
	}
}

// closeMisplaced closes a few open groups that belong on one other node, and reports whether there were any.
func (h *holdings) closeMisplaced(now time.Duration) bool {
	var to *handoff
	var bytes int64
	for i := 0; i < len(h.groups) && bytes < handoffBytes && (to == nil || len(to.counters.Groups) < handoffGroups); i++ {
		g, placed := &h.groups[i], h.ring.Owner(i).ID
		if g.stage != open || placed == h.session.ID() || to != nil && placed != to.successor.ID {
			continue
		}
		if to == nil {
			successor, listed := h.view.Peer(placed)
			if !listed || successor.Silent > successor.Lease/2 || !h.inTouch(successor) {
				continue
			}
			to = h.newHandoff(successor, now)
		}
		bytes += h.close(g, to)
	}
	if to != nil {
		h.outbox.add(to)
	}
	return to != nil
}

func (h *holdings) newHandoff(successor lease.Peer, now time.Duration) *handoff {
	counters := &snapshot.Counters{Era: h.session.Era(), Token: h.session.Token(), Groups: map[int]*group.Group{}}
	return &handoff{counters: counters, successor: successor, closedAt: now, keptSince: now, sent: map[int]bool{}}
}
