package ownership

import (
	"context"
	"errors"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

// claim takes the next few groups that should be here, and reports whether there were any.
func (h *holdings) claim(ctx context.Context) (bool, error) {
	var err error
	groups := h.first(lease.MaxRecords, in(claiming))
	if len(groups) > 0 {
		err = h.session.Confirm(ctx, recordsOf(groups))
	} else {
		groups, err = h.sendClaim(ctx)
	}
	if len(groups) == 0 || err != nil {
		return false, err
	}
	h.settledAt = h.cfg.View().Beat + 2
	for _, g := range groups {
		h.endClaim(g)
	}
	h.announce(groups)
	h.cfg.Changed()
	return true, nil
}

func (h *holdings) sendClaim(ctx context.Context) ([]*standing, error) {
	now, valid := h.session.Check()
	if state := h.view.State(); !valid || h.finished || state != lease.Serving && state != lease.Leaving {
		return nil, nil
	}
	groups, err := h.sendTakeover(ctx)
	if len(groups) == 0 {
		groups, err = h.claimWanted(ctx, now)
	}
	if errors.Is(err, lease.ErrStale) {
		for _, g := range groups {
			g.on(notOurs)
		}
	}
	return groups, err
}

func (h *holdings) claimWanted(ctx context.Context, now time.Duration) ([]*standing, error) {
	floor, horizon := h.session.Floor(), h.session.Horizon()
	var lead *standing
	groups := h.first(lease.MaxRecords, func(g *standing) bool {
		if lead != nil && g.record.Owner != lead.record.Owner || !h.wants(g, floor, now) {
			return false
		}
		lead = g
		return true
	})
	if len(groups) == 0 {
		h.forgetSaved()
		return nil, nil
	}
	ceilings := make([]int64, len(groups))
	for i, g := range groups {
		ceilings[i] = h.beginClaim(g, floor, horizon)
	}
	return groups, h.session.Claim(ctx, recordsOf(groups), ceilings)
}

func (h *holdings) wants(g *standing, floor int64, now time.Duration) bool {
	r, me := g.record, h.session.ID()
	if g.stage != elsewhere || r.Err != nil {
		return false
	}
	if g.token != r.Token {
		g.token, g.seenAt = r.Token, now
	}
	placedHere := h.ring.Owner(g.index).ID == me
	switch {
	case r.Token == "":
		_, listed := h.view.Peer(r.Owner)
		return (r.Owner == me || placedHere && !listed) && !h.leftToStandby(g, now)
	case !hasCounters(r, floor):
		return placedHere
	case r.Successor == me || h.savedUnder(r.Token):
		return true
	case now-g.seenAt < h.reservation(r):
		h.explainWait(r)
		return false
	}
	// A draining node takes back what its successor never claimed, or the counters would go with it.
	return placedHere || r.SavedAt == h.cfg.Address || r.Owner == me && h.draining
}

// reservation returns how long a released group is kept for its successor or, if it has none, for
// whichever node comes back with its counters.
func (h *holdings) reservation(r *lease.Record) time.Duration {
	_, listed := h.view.Peer(r.Successor)
	switch {
	case listed:
		return h.cfg.Lease
	case r.Successor != "" || h.cfg.Exclusive:
		return 0
	case r.SavedAt == h.cfg.Address:
		// This is that node, and its file is gone, unless two nodes have swapped addresses.
		return min(h.cfg.Lease, h.cfg.CountersWait)
	}
	return h.cfg.CountersWait
}

func (h *holdings) explainWait(r *lease.Record) {
	if r.Successor == "" && h.awaited != r.Token {
		h.awaited = r.Token
		h.cfg.Log.Info("some groups wait for the node that saved their counters; see --counters-wait",
			"address", r.SavedAt, "at_most", h.reservation(r))
	}
}

func (h *holdings) savedUnder(token string) bool {
	saved := h.cfg.Saved
	return saved != nil && saved.Era == h.session.Era() && saved.Token == token
}

// forgetSaved drops what is left of the File once every group that it could serve has been claimed.
func (h *holdings) forgetSaved() {
	saved := h.cfg.Saved
	if saved == nil {
		return
	}
	if saved.Era == h.session.Era() {
		h.cfg.File.Clear()
	}
	if len(saved.Groups) > 0 {
		h.cfg.Log.Warn("ignoring saved counters that are out of date", "groups", len(saved.Groups))
	}
	h.cfg.Saved = nil
}
