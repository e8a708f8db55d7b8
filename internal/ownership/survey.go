package ownership

import (
	"context"
	"sync"

	"github.com/seqd/seqd/internal/lease"
)

// nudges are what peers have said of moves since the last survey.
type nudges struct {
	mu     sync.Mutex
	groups map[int]bool
	// unnamed is a nudge that did not say which groups.
	unnamed bool
}

// Nudged is the receiving end of Peers.Nudge.
func (o *Owner) Nudged(groups []int) {
	h := o.holdings.Load()
	if h == nil {
		return
	}
	defer o.cfg.WakeStep()
	h.nudges.mu.Lock()
	defer h.nudges.mu.Unlock()
	if h.nudges.groups == nil {
		h.nudges.groups = map[int]bool{}
	}
	h.nudges.unnamed = h.nudges.unnamed || len(groups) == 0
	for _, g := range groups {
		if g >= 0 && g < len(h.groups) {
			h.nudges.groups[g] = true
		}
	}
}

func (n *nudges) take() (groups map[int]bool, unnamed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	groups, unnamed, n.groups, n.unnamed = n.groups, n.unnamed, nil, false
	return groups, unnamed
}

// survey brings the ring and the records up to date. Records are read only when a group has moved, and
// then only those that are not at rest, so the store's traffic follows what moves and not how many there are.
func (h *holdings) survey(ctx context.Context) error {
	named, unnamed := h.nudges.take()
	ring := h.ring.Among(h.view.Peers, func(lease.Peer) bool { return true })
	all := h.whole != h.view.Whole
	moved := unnamed || ring != h.ring || h.moves != h.view.Moves
	h.ring, h.moves, h.whole = ring, h.view.Moves, h.view.Whole

	stale := h.first(len(h.groups), func(g *standing) bool {
		g.stale = g.stale || all || named[g.index] || moved && !h.atRest(g)
		return g.stale
	})
	if len(stale) == 0 {
		return nil
	}
	if err := h.session.Read(ctx, recordsOf(stale)); err != nil {
		return err
	}
	for _, g := range stale {
		g.stale = false
	}
	h.reconcile()
	return nil
}

// atRest reports whether a group is where the ring places it. It then stays until the ring changes. If
// that happens and is undone between two beats, this node misses the moves, but the group comes back.
func (h *holdings) atRest(g *standing) bool {
	return g.record.Token == "" && g.record.Owner != "" && g.record.Owner == h.ring.Owner(g.index).ID
}
