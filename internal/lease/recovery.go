package lease

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/store"
)

const problemLost = "the store has lost writes"

// Recovery is a wait for a new floor, or for the clock to pass it.
type Recovery struct {
	// Floor is the floor, or what it will be about, and so the Unix time in microseconds at which IDs resume.
	// It is 0 while that is up to an operator, or to a node with a better clock.
	Floor int64
}

// beginEra is the first step of a repair or a recovery.
func (n *Node) beginEra(ctx context.Context, p *poll, repairable bool) error {
	n.problem = problemLost
	next := era{id: n.cfg.token(), stage: eraWaiting, floor: p.era.floor, history: p.history, repairable: repairable}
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
	sent := n.cfg.Clock()
	changes := append(listAsGone(snap.Values[1], sent.Wall, membersOf(p.era.id, p.roster)...),
		store.Change{Name: eraName, Old: p.rawEra, New: next.encode()},
		store.Change{Name: rosterName, Blind: true},
		store.Change{Name: slotsName, New: slots, Blind: true})
	if err := n.cfg.Store.Swap(ctx, p.history, changes); err != nil {
		return err
	}
	n.noteWrite(next, sent)
	switch s := n.session; {
	case s != nil && s.worked:
		n.cfg.Log.Warn("repairing: the nodes write back what the store has lost", "era", next.id)
	case next.stage != eraHalted:
		n.cfg.Log.Warn("recovering: IDs resume above every earlier one in about "+(n.floorWait()+Skew).String(), "era", next.id)
	}
	return nil
}

// floorWait is how long every old lease takes to end, with promises or without.
func (n *Node) floorWait() time.Duration { return max(Skew, n.longestRide) }

// countDown logs now and then how much is left of a wait that a long ride-out causes.
func (n *Node) countDown(p *poll, left time.Duration, why string) {
	const every = 10 * time.Second
	if left > Skew && p.at.Mono-n.countedDown >= every {
		n.countedDown = p.at.Mono
		n.cfg.Log.Warn("waiting, since "+why+"; if every node is stopped, `seqd recover --nodes-stopped` is quicker, but makes all keys jump",
			"left", left.Round(time.Second))
	}
}

// repairOrRecover takes the next step in a repairable era. Nobody is expelled from one, since it ends with
// a new roster either way.
func (n *Node) repairOrRecover(ctx context.Context, p *poll) (time.Duration, error) {
	opened, err := n.repair(ctx, p)
	if opened || err != nil {
		return 0, err
	}
	if n.session.repairing() {
		n.problem = fmt.Sprintf("repairing a loss of the store's data: waiting for %d nodes", len(n.awaited(p)))
		return n.hurried() / 2, nil
	}
	wait, err := n.finishRecovery(ctx, p)
	return min(wait, n.period()), err
}

// finishRecovery writes the floor when it is time to, and returns how long the next beat can wait.
func (n *Node) finishRecovery(ctx context.Context, p *poll) (time.Duration, error) {
	s, now := n.session, n.cfg.Clock()
	switch {
	case p.era.open() && (s.phase == working || s.phase == joining && now.Wall > p.era.floor):
		return n.period(), nil
	case p.era.stage == eraHalted:
		n.recovery = &Recovery{}
		n.problem = "the store lost writes; halted until an operator runs `seqd recover`"
		if n.View().Problem != n.problem {
			n.cfg.Log.Error("halted until an operator runs `seqd recover`", "era", p.era.id)
		}
		return n.period(), nil
	case p.era.open():
		n.recovery = &Recovery{Floor: p.era.floor}
		n.problem = "recovering from a loss of the store's data: waiting for the clock to pass the floor"
		return time.Duration(max(p.era.floor-now.Wall, 0)+1000) * time.Microsecond, nil
	}
	n.problem = "recovering from a loss of the store's data: waiting for old leases to end"
	left := max(0, s.steadySince+n.floorWait()-now.Mono)
	n.recovery = &Recovery{Floor: max(now.add(left+Skew).Wall, p.era.floor)}
	if left > 0 {
		n.problem += fmt.Sprintf(", %v more", left.Round(time.Second))
		n.countDown(p, left, "nodes may be riding out the loss of the store's data")
		return left, nil
	}
	if !n.clockAgrees(p) {
		n.recovery = &Recovery{}
		n.problem = "recovering from a loss of the store's data, but this clock is too far from the others to set the floor"
		return n.period(), nil
	}
	return 0, n.setFloor(ctx, p, now)
}

// setFloor opens the era. now must have been read after the old leases ended.
func (n *Node) setFloor(ctx context.Context, p *poll, now Instant) error {
	open := era{id: p.era.id, stage: eraOpen, floor: max(now.add(Skew).Wall, p.era.floor), history: p.era.history}
	changes := []store.Change{completeList()}
	if p.era.repairable {
		// The sessions that were carried into it are over, and their heartbeats must not keep their groups.
		gone, err := n.cfg.Store.Read(ctx, []string{goneName})
		if err != nil {
			return err
		}
		open.id = p.era.floorID()
		changes = append(listAsGone(gone.Values[0], now.Wall, membersOf(p.era.id, p.roster)...), completeList(), store.Change{Name: rosterName, Blind: true})
	}
	if err := n.cfg.Store.Swap(ctx, p.history, append(changes, store.Change{Name: eraName, Old: p.rawEra, New: open.encode()})); err != nil {
		return err
	}
	n.era, n.peers = open, slices.DeleteFunc(n.peers, func(peer) bool { return p.era.repairable })
	n.cfg.Log.Info("set the floor", "floor", open.floor)
	return nil
}

// clockAgrees reports whether this node's clock is within Skew of the median of the nodes' clocks and
// the store's. One that is behind would set an unsafe floor, and one that is ahead would stop service
// until the others caught up.
func (n *Node) clockAgrees(p *poll) bool { return p.at.aheadOf(n.agreed).Abs() <= Skew }
