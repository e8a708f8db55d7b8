package lease

import (
	"context"
	"errors"
	"slices"

	"github.com/seqd/seqd/internal/store"
)

// benchLeases is for how many leases a node that resigned asks for no group.
const benchLeases = 10

// join adds a heartbeat. A join that timed out is tried again under the same identity, so that it
// leaves no stranger on the roster if it did land.
func (n *Node) join(ctx context.Context, p *poll) error {
	n.problem = "joining"
	if n.intends(quit) && (n.session == nil || !n.session.repairing()) {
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
	s := n.session
	err := n.write(ctx, p,
		store.Change{Name: rosterName, Old: p.rawRoster, New: encode(append(slices.Clone(p.roster), s.id)...)},
		store.Change{Name: s.member.statement(), New: s.statement, Blind: true})
	s.joinInDoubt = s.joinInDoubt || err != nil && !errors.As(err, new(*store.ConflictError))
	return err
}

// writeHeartbeat is every write of a beat: a new heartbeat and count, along with any other changes. It
// returns when the write was sent.
func (n *Node) writeHeartbeat(ctx context.Context, p *poll, confirmed string, others ...store.Change) (Instant, error) {
	s, sent := n.session, n.cfg.Clock()
	bump := s.renewals.bump()
	s.mu.Lock()
	names := s.nameIDs()
	s.mu.Unlock()
	beat := heartbeat{
		count: s.renewals.tried, acked: s.renewals.acked, patience: n.cfg.Lease, wall: sent.Wall,
		state: n.state(sent), address: n.cfg.Address, confirmed: confirmed, badClock: n.badClock.Load(),
		revision: revision, lease: n.cfg.Lease, rideOut: n.cfg.RideOut, folder: n.cfg.Folder, names: names, restated: s.statement != "",
		standby: n.cfg.Standby, zone: n.cfg.Zone, protected: n.protected.Load(),
	}
	if n.rides(p) {
		beat.patience = max(n.cfg.Lease, n.cfg.RideOut)
	} else {
		s.stopRiding()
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
	s.serving = s.serving || beat.state == Serving
	s.mu.Lock()
	s.renewed = beat.count
	s.mu.Unlock()
	if self >= 0 {
		p.rawBeats[self], p.beats[self], n.peers[self].heartbeat = mine.New, beat, beat
		n.peers[self].stood = 0
	}
	n.noteWrite(p.era, sent)
	return sent, nil
}

func (n *Node) noteWrite(in era, sent Instant) {
	if n.wrote.era.id != in.id || n.wrote.wall < sent.Wall {
		n.wrote.wall = sent.Wall
	}
	n.wrote.era, n.wrote.outlived = in, false
	if in.open() {
		n.wrote.open = in
	}
}

// rides reports whether the next heartbeat is to make strangers wait out a ride. Only an open, whole store
// shows who is there to ask, and a session that has no lease yet keeps nobody waiting.
func (n *Node) rides(p *poll) bool {
	s := n.session
	if !p.whole() {
		return s.rideTill != Instant{}
	}
	return n.allRide() && (s.worked || s.phase == recovering)
}

// write is a heartbeat that confirms the poll's history, and keeps peers from expelling the session.
func (n *Node) write(ctx context.Context, p *poll, others ...store.Change) error {
	s := n.session
	first, rides := s.renewals.acked == 0, n.rides(p)
	sent, err := n.writeHeartbeat(ctx, p, p.history, others...)
	if err != nil {
		return err
	}
	if lapsed := s.acknowledged(sent, n.cfg.Clock(), first); lapsed {
		n.forgetWitnesses()
	}
	if p.whole() {
		s.extend(p.era, sent, rides)
	}
	return nil
}

// state is what the next heartbeat says.
func (n *Node) state(now Instant) State {
	s := n.session
	switch {
	case n.intends(drain):
		return Leaving
	case s.serving:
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
	s := n.session
	if p.era.open() && n.witnessed() && s.informed() {
		s.witnessed()
	}
	if s.statement == "" || !p.era.open() {
		return n.write(ctx, p)
	}
	err := n.write(ctx, p, store.Change{Name: s.member.statement(), Blind: true})
	if err == nil {
		s.statement = ""
	}
	return err
}

// leave ends the lease, and then removes the session's records. Groups that it still owns are free
// to claim from then on.
func (n *Node) leave(ctx context.Context, p *poll) error {
	s := n.session
	n.problem = "leaving"
	s.enter(leaving)
	n.benchedTill = p.at.Mono + benchLeases*n.cfg.Lease
	// The counts are compared, because they are the last evidence of a loss since the poll.
	renewals := store.Change{Name: s.member.renewCount(), Old: encodeCount(p.renewCount)}
	if s.joinInDoubt {
		renewals.New = renewals.Old // or a join that timed out could still land, and look like a rollback
	}
	changes := []store.Change{
		{Name: eraName, Old: p.rawEra, New: p.rawEra},
		{Name: s.member.heartbeat(), Blind: true},
		renewals,
		{Name: s.member.workCount(), Old: encodeCount(p.workCount)},
		{Name: s.member.statement(), Blind: true},
		p.rosterWithout(s.id),
	}
	if err := n.cfg.Store.Swap(ctx, p.history, changes); err != nil {
		return err
	}
	n.endSession("")
	return nil
}
