package lease

import (
	"context"
	"slices"

	"github.com/seqd/seqd/internal/store"
)

// benchLeases is for how many leases a node that resigned asks for no group.
const benchLeases = 10

// join adds a heartbeat. A join that timed out is tried again under the same identity, so that it
// leaves no stranger on the roster if it did land.
func (n *Node) join(ctx context.Context, p *poll) error {
	n.problem = "joining"
	if n.intends(quit) {
		n.endSession("")
		return nil
	}
	if n.session == nil {
		if err := n.loadTable(ctx, p); err != nil {
			return err
		}
		n.session = n.newSession(p)
		n.forgetWitnesses()
	}
	roster := encode(append(slices.Clone(p.roster), n.session.id)...)
	return n.write(ctx, p, store.Change{Name: rosterName, Old: p.rawRoster, New: roster})
}

// writeHeartbeat is every write of a beat: a new heartbeat and count, along with any other changes. It
// returns when the write was sent.
func (n *Node) writeHeartbeat(ctx context.Context, p *poll, confirmed string, others ...store.Change) (Instant, error) {
	s, sent := n.session, n.cfg.Clock()
	bump := s.renewals.bump()
	beat := heartbeat{
		count: s.renewals.tried, acked: s.renewals.acked, lease: n.cfg.Lease, wall: sent.Wall,
		state: n.state(sent), address: n.cfg.Address, confirmed: confirmed, badClock: n.badClock.Load(), revision: revision,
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

	s.renewals.acknowledge()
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
func (n *Node) write(ctx context.Context, p *poll, others ...store.Change) error {
	s := n.session
	sent, err := n.writeHeartbeat(ctx, p, p.history, others...)
	if err != nil {
		return err
	}
	if lapsed := s.acknowledged(sent, n.cfg.Clock()); lapsed {
		n.forgetWitnesses()
	}
	if p.era.history == p.history {
		s.extend(p.era, sent)
	}
	return nil
}

// state is what the next heartbeat says.
func (n *Node) state(now Instant) State {
	s := n.session
	self := slices.IndexFunc(n.peers, func(p peer) bool { return p.id == s.id })
	switch {
	case n.intends(drain):
		return Leaving
	case self >= 0 && n.peers[self].state == Serving:
		return Serving
	case now.Mono < n.benchedTill && slices.ContainsFunc(n.peers, func(p peer) bool { return p.state == Serving }):
		return Joining
	}
	state := Serving
	if n.cfg.Standing != nil {
		state = n.cfg.Standing(s, n.listed())
	}
	if state == Serving && s.phase == joining {
		return Joining
	}
	return state
}

// renew writes the heartbeat, which extends the lease if the session may serve.
func (n *Node) renew(ctx context.Context, p *poll) error {
	if n.witnessed() {
		n.session.witnessed()
	}
	return n.write(ctx, p)
}

// leave ends the lease, and then removes the session's records. Groups that it still owns are free
// to claim from then on.
func (n *Node) leave(ctx context.Context, p *poll) error {
	s := n.session
	n.problem = "leaving"
	s.enter(leaving)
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
