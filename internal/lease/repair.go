package lease

import (
	"context"
	"maps"
	"slices"

	"github.com/seqd/seqd/internal/store"
)

// mostLeft bounds the eras that a session remembers having left. An older one is told by its number of repairs.
const mostLeft = 16

// canCarry reports whether the session can keep its identity through a repair.
func (s *Session) canCarry() bool {
	_, valid := s.Check()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.carriable(valid)
}

// carriable needs the lock. A session that has never worked knows nothing that a repair needs. Any other
// can speak only while its lease shows that nobody has replaced it.
func (s *Session) carriable(leased bool) bool {
	return s.phase != leaving && (!s.worked || leased && s.rideTill != Instant{} && !s.inDoubt())
}

// carry moves the session into a repairable era, if it can go. From here on it ignores acknowledgements
// from the last, so its statement has all that it will ever have used.
func (s *Session) carry(p *poll) (carried bool) {
	_, valid := s.Check()
	s.mu.Lock()
	defer s.mu.Unlock()
	st, complete := s.knowledge.statement()
	if !s.carriable(valid) || s.worked && !complete {
		return false
	}
	if s.worked {
		st.origin, st.floor, st.repairs, st.names = s.lastOpen.public(), s.lastOpen.floor, max(s.lastOpen.repair.Number, s.sentRepair), s.nameIDs()
		s.statement = st.encode()
		s.owed++
	}
	s.left = append(s.left[max(0, len(s.left)-mostLeft):], s.era.id)
	s.moveTo(p)
	return true
}

// repairing reports whether the session has restated, and could still see the era opened.
func (s *Session) repairing() bool {
	_, valid := s.Check()
	return s.statement != "" && !s.era.open() && valid
}

// repair opens the era with the old floor once everyone is here, and reports whether it has. The first
// node to have restated does that for all, so that only one writes records.
func (n *Node) repair(ctx context.Context, p *poll) (opened bool, err error) {
	s := n.session
	var restaters, others []string
	for _, listed := range n.peers {
		if listed.restated {
			restaters = append(restaters, listed.id)
		} else {
			others = append(others, listed.id)
		}
	}
	if !s.repairing() || restaters[0] != s.id || len(n.awaited(p)) > 0 || !n.clockAgrees(p) {
		return false, nil
	}
	statements, rawGone, err := n.readStatements(ctx, p, restaters)
	if err != nil || !agree(statements) {
		return false, err
	}
	changes, err := merge(statements)
	if err != nil {
		return false, err
	}
	for chunk := range slices.Chunk(changes, store.MaxChanges-3) {
		if err := n.write(ctx, p, chunk...); err != nil {
			return false, err
		}
	}

	own, segments := statements[s.id], map[string]bool{}
	open := era{id: p.era.id, stage: eraOpen, floor: own.floor, history: p.history, origin: own.origin}
	open.repair = Repair{After: n.cfg.Clock().add(Skew).Wall, Records: int64(len(changes)), Nodes: int64(len(statements))}
	for _, st := range statements {
		open.repair.Number = max(open.repair.Number, st.repairs+1)
		for _, generator := range st.segments {
			segments[generator] = true
		}
	}
	// A lease that runs shows that no floor has been set, not even in writes that the store has lost since.
	if !s.repairing() {
		return false, nil
	}
	s.sentRepair = open.repair.Number
	// The others join anew, since they may have come with another slot table.
	err = n.cfg.Store.Swap(ctx, p.history, append(listAsGone(rawGone, p.at.Wall, membersOf(p.era.id, others)...),
		store.Change{Name: eraName, Old: p.rawEra, New: open.encode()},
		store.Change{Name: s.renewals.name, Old: encodeCount(s.renewals.acked), New: encodeCount(s.renewals.acked)},
		store.Change{Name: rosterName, Old: p.rawRoster, New: encode(restaters...)},
		store.Change{Name: slotsName, New: s.slots.encoded, Blind: true},
		store.Change{Name: segmentsName, New: encode(slices.Sorted(maps.Keys(segments))...), Blind: true}))
	return err == nil, err
}

// awaited returns the nodes that a restater names, and that are not listed yet. One that has worked comes
// into the era only with its statement, and its names do not change there.
func (n *Node) awaited(p *poll) (ids []string) {
	for _, listed := range n.peers {
		for _, id := range listed.names {
			if listed.restated && id != "" && !p.listed(id) && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (n *Node) readStatements(ctx context.Context, p *poll, ids []string) (statements map[string]statement, rawGone string, err error) {
	names := []string{eraName, goneName}
	for _, m := range membersOf(p.era.id, ids) {
		names = append(names, m.statement())
	}
	snap, err := n.cfg.Store.Read(ctx, names)
	if err != nil {
		return nil, "", err
	}
	if snap.Values[0] != p.rawEra || snap.History != p.history {
		return nil, "", &store.ConflictError{}
	}
	statements = map[string]statement{}
	for i, id := range ids {
		if statements[id], err = parseStatement(names[2+i], snap.Values[2+i]); err != nil {
			return nil, "", err
		}
	}
	return statements, snap.Values[1], nil
}

// agree reports whether the statements are of one cluster, in which nobody has been replaced:
//
//	there are two primaries; A restates in the new; B expels A in the old, takes its groups, and restates.
func agree(statements map[string]statement) bool {
	for id, st := range statements {
		for other, theirs := range statements {
			if theirs.origin != st.origin || other != id && !slices.Contains(theirs.names, id) {
				return false
			}
		}
	}
	return true
}
