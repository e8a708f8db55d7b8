package lease

import (
	"context"
	"slices"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

// benchLeases is for how many leases a node that resigned asks for no group.
const benchLeases = 10

// join adds a heartbeat. A join that timed out is tried again under the same identity, so that it
// leaves no stranger on the roster if it did land.
func (n *Node) join(ctx context.Context, p *poll) error {
	n.problem = "joining"
	if n.quitting.Load() {
		n.endSession("")
		return nil
	}
	if n.session == nil {
		if err := n.loadTable(ctx, p); err != nil {
			return err
		}
		id := n.cfg.token()
		m := memberOf(p.era.id, id)
		n.session = &Session{
			Era: p.era.id, Table: n.table, cfg: &n.cfg, id: id, member: m,
			era: p.era, rawEra: p.rawEra, history: p.history,
			work: count{name: m.workCount(), tried: 1}, renewals: count{name: m.renewCount()},
		}
		n.forgetWitnesses()
	}
	roster := encode(append(slices.Clone(p.roster), n.session.id)...)
	// The work count exists from the start, or a first claim would pass in a store from before the join.
	_, err := n.write(ctx, p,
		store.Change{Name: rosterName, Old: p.rawRoster, New: roster},
		store.Change{Name: n.session.member.workCount(), New: encodeCount(1)})
	return err
}

func (n *Node) loadTable(ctx context.Context, p *poll) error {
	snap, err := n.cfg.Store.Read(ctx, []string{eraName, slotsName})
	if err != nil {
		return err
	}
	if snap.Values[0] != p.rawEra {
		return &store.ConflictError{}
	}
	if slots := snap.Values[1]; n.table == nil || slots != n.slots {
		table, err := router.DecodeTable([]byte(slots))
		if err != nil {
			return damaged(err)
		}
		n.table, n.slots = table, slots
	}
	return nil
}

// writeHeartbeat is every write of a beat: a new heartbeat and count, along with any other changes. It
// returns when the write was sent.
func (n *Node) writeHeartbeat(ctx context.Context, p *poll, confirmed string, others ...store.Change) (Instant, error) {
	s, sent := n.session, n.cfg.Clock()
	bump := s.renewals.bump()
	beat := heartbeat{
		count: s.renewals.tried, replaced: s.renewals.known, lease: n.cfg.Lease, wall: sent.Wall,
		state: n.state(sent), address: n.cfg.Address, confirmed: confirmed, badClock: n.badClock.Load(),
	}
	// Comparing the heartbeat is what stops an expelled node from renewing.
	mine := store.Change{Name: s.member.heartbeat(), New: beat.encode()}
	self := slices.Index(p.roster, s.id)
	if self >= 0 {
		mine.Old = p.rawBeats[self]
	}
	changes := append([]store.Change{{Name: eraName, Old: p.rawEra, New: p.rawEra}, bump, mine}, others...)
	if err := n.cfg.Store.Swap(ctx, p.history, changes); err != nil {
		return sent, err
	}

	s.renewals.known = beat.count
	s.renewed.Store(beat.count)
	if self >= 0 {
		p.rawBeats[self], p.beats[self], n.peers[self].heartbeat = mine.New, beat, beat
		n.peers[self].stood = 0
	}
	if n.wrote.era != s.Era || n.wrote.wall < sent.Wall {
		n.wrote.era, n.wrote.wall = s.Era, sent.Wall
	}
	return sent, nil
}

// write is a heartbeat that confirms the poll's history, and keeps peers from expelling the session.
func (n *Node) write(ctx context.Context, p *poll, others ...store.Change) (Instant, error) {
	s := n.session
	sent, err := n.writeHeartbeat(ctx, p, p.history, others...)
	if err != nil {
		return sent, err
	}
	if now := n.cfg.Clock(); !now.before(s.heldTill) {
		// For all this node can tell it is new, or was expelled in writes that the store then lost.
		s.until.Store(nil)
		s.witnessed, s.steadySince = false, now.Mono
		n.forgetWitnesses()
	}
	// A peer counts the whole lease from when it first read this heartbeat, which is after it was
	// sent. The tenth allows for a difference in the rates of the two clocks.
	s.heldTill = sent.add(n.cfg.Lease - n.cfg.Lease/10)
	return sent, nil
}

func (n *Node) state(now Instant) State {
	s := n.session
	self := slices.IndexFunc(n.peers, func(p peer) bool { return p.id == s.id })
	switch {
	case n.draining.Load():
		return Leaving
	case self >= 0 && n.peers[self].state == Serving:
		return Serving
	case !s.witnessed:
		return Joining
	case now.Mono < n.benchedTill && slices.ContainsFunc(n.peers, func(p peer) bool { return p.state == Serving }):
		return Joining
	}
	return Serving
}

// renew writes the heartbeat, and extends the lease if the session may serve.
func (n *Node) renew(ctx context.Context, p *poll) error {
	s := n.session
	s.witnessed = s.witnessed || n.witnessed()
	sent, err := n.write(ctx, p)
	if err != nil {
		return err
	}
	s.pastFloor = s.pastFloor || p.era.stage == eraOpen && sent.Wall > p.era.floor
	if s.witnessed && s.pastFloor {
		until := s.heldTill
		s.until.Store(&until)
	}
	return nil
}

// leave ends the lease, and then removes the session's records. Groups that it still owns are free
// to claim from then on.
func (n *Node) leave(ctx context.Context, p *poll) error {
	s := n.session
	n.problem = "leaving"
	s.until.Store(nil)
	s.removing = true
	n.benchedTill = p.at.Mono + benchLeases*n.cfg.Lease
	// The counts are compared, because they are the last evidence of a loss since the poll.
	changes := []store.Change{
		{Name: eraName, Old: p.rawEra, New: p.rawEra},
		{Name: s.member.heartbeat(), Blind: true},
		{Name: s.member.renewCount(), Old: encodeCount(p.renewCount)},
		{Name: s.member.workCount(), Old: encodeCount(p.workCount)},
		p.rosterWithout(s.id),
	}
	if err := n.cfg.Store.Swap(ctx, p.history, changes); err != nil {
		return err
	}
	n.endSession("")
	return nil
}
