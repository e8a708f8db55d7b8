package lease

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// beginEra is the first step of recovery.
func (n *Node) beginEra(ctx context.Context, p *poll) error {
	n.problem = "recovering from a loss of the store's data"
	next := era{id: n.cfg.token(), stage: eraWaiting, floor: p.era.floor, history: p.history}
	if n.cfg.Halt || p.era.stage == eraHalted {
		next.stage = eraHalted
	}
	snap, err := n.cfg.Store.Read(ctx, []string{slotsName, goneName})
	if err != nil {
		return err
	}
	slots, err := n.slotsToKeep(snap.Values[0])
	if err != nil {
		return err
	}
	members := make([]member, len(p.roster))
	for i, id := range p.roster {
		members[i] = memberOf(p.era.id, id)
	}
	sent := n.cfg.Clock()
	changes := append(listAsGone(snap.Values[1], sent.Wall, members...),
		store.Change{Name: eraName, Old: p.rawEra, New: next.encode()},
		store.Change{Name: rosterName, Blind: true},
		store.Change{Name: slotsName, New: slots, Blind: true})
	if err := n.cfg.Store.Swap(ctx, p.history, changes); err != nil {
		return err
	}
	n.wrote.era, n.wrote.wall = next.id, sent.Wall
	if next.stage == eraHalted {
		n.cfg.Log.Error("halted until an operator runs `seqd recover`", "era", next.id)
	} else {
		n.cfg.Log.Warn("recovering: IDs resume above every earlier one in about "+(2*Skew).String(), "era", next.id)
	}
	return nil
}

// finishRecovery writes the floor when it is time to, and returns how long the next beat can wait.
func (n *Node) finishRecovery(ctx context.Context, p *poll) (time.Duration, error) {
	s, now := n.session, n.cfg.Clock()
	switch {
	case s.phase == working || p.era.stage == eraOpen && now.Wall > p.era.floor && s.phase == joining:
		return n.period(), nil
	case p.era.stage == eraHalted:
		n.problem = "the store lost writes; halted until an operator runs `seqd recover`"
		return n.period(), nil
	case p.era.stage == eraOpen:
		n.problem = "recovering from a loss of the store's data: waiting for the clock to pass the floor"
		return time.Duration(max(p.era.floor-now.Wall, 0)+1000) * time.Microsecond, nil
	}
	n.problem = "recovering from a loss of the store's data: waiting for old leases to end"
	if left := s.steadySince + Skew - now.Mono; left > 0 {
		return left, nil
	}
	if !n.clockAgrees(p) {
		n.problem = "recovering from a loss of the store's data, but this clock is too far from the others to set the floor"
		return n.period(), nil
	}
	return 0, n.setFloor(ctx, p, now)
}

// setFloor opens the era. now must have been read after the old leases ended.
func (n *Node) setFloor(ctx context.Context, p *poll, now Instant) error {
	open := p.era
	open.stage, open.floor = eraOpen, max(now.add(Skew).Wall, p.era.floor)
	if err := n.cfg.Store.Swap(ctx, p.history, []store.Change{{Name: eraName, Old: p.rawEra, New: open.encode()}}); err != nil {
		return err
	}
	n.era = open
	n.cfg.Log.Info("set the floor", "floor", open.floor)
	return nil
}

// clockAgrees reports whether this node's clock is within Skew of the median of the nodes' clocks and
// the store's. One that is behind would set an unsafe floor, and one that is ahead would stop service
// until the others caught up.
func (n *Node) clockAgrees(p *poll) bool { return p.at.aheadOf(n.agreed).Abs() <= Skew }
