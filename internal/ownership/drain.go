package ownership

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/standby"
)

// finishDrain saves the groups that no peer can take. The outbox is empty.
func (h *holdings) finishDrain(now time.Duration) {
	if h.cfg.Saved != nil && (h.view.Leased() || h.any(held)) {
		return // saved counters are still being claimed, and saving now would drop the rest
	}
	if !h.any(held) {
		h.finished = true
		return
	}
	// This node's own heartbeat must say so too, or a peer might still release groups to it.
	mayTake := func(p lease.Peer) bool { return p.State != lease.Leaving && p.State != lease.Isolated }
	if slices.ContainsFunc(h.view.Peers, mayTake) || h.any(in(claiming)) || h.any(in(fetching)) {
		return
	}
	h.finished = true
	to := h.newHandoff(lease.Peer{}, now)
	for _, g := range h.first(len(h.groups), in(open)) {
		h.close(g, to)
	}
	if err := h.cfg.File.Save(to.counters); err != nil {
		h.counts.Abandoned.Add(int64(len(to.counters.Groups)))
		h.cfg.Log.Error("cannot save the counters; keys jump at the next start", "error", err)
	}
}

// confirmReleases ends a drain, and reports whether it had anything to do. A failover may lose a release that was
// only read back, and a node that has left cannot make it again.
func (h *holdings) confirmReleases(ctx context.Context) (bool, error) {
	if !h.finished || !h.any(doubted) {
		return false, nil
	}
	groups := h.first(lease.MaxRecords, doubted)
	err := h.session.Confirm(ctx, recordsOf(groups))
	for _, g := range groups {
		g.doubted = err != nil
	}
	return true, err
}

func held(g *standing) bool    { return g.stage != elsewhere }
func doubted(g *standing) bool { return g.doubted }

// Drained reports, to the goroutine that calls Step, whether a drain has passed on or saved every group.
func (o *Owner) Drained() bool {
	h := o.holdings.Load()
	return h == nil || h.finished && !h.any(held) && !h.any(doubted) && h.relieved()
}

// relieved gives owners a lease to remove this node as their standby. If it left first, their calls would wait
// for the store, and burn their IDs if that is slow.
func (h *holdings) relieved() bool {
	h.emptiedAt = cmp.Or(h.emptiedAt, h.now())
	needed := func(c *standby.Copy) bool { return !c.Sealed() && len(c.Groups()) > 0 }
	return !slices.ContainsFunc(h.copies.list(), needed) || h.now()-h.emptiedAt > h.cfg.Lease
}

// abandon ends the holdings of a session that is over.
func (h *holdings) abandon(draining bool) {
	// The links end first, or the standbys would hear that they can drop their copies.
	for _, l := range h.links() {
		l.End()
	}
	for i := range h.groups {
		if g := &h.groups[i]; g.cover != bare {
			h.alloc.Close(i)
			h.uncover(g, false)
		}
	}
	for _, c := range h.copies.list() {
		c.Seal()
	}
	h.counts.Protected.Store(0)
	h.counts.unprotected.Store(nil)
	if draining {
		h.counts.Abandoned.Add(int64(len(h.first(len(h.groups), held))))
	}
}
