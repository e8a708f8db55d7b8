package lease

import "slices"

// judge compares a poll with what this node knows to have been written. It ends the session if that
// is over, carries it into an era that is to be repaired, and dooms an era that has lost writes.
func (n *Node) judge(p *poll) {
	if p.era.id != n.era.id {
		n.peers = nil
	}
	n.era, n.moves = p.era, p.moves
	s := n.session
	n.wrote.outlived = n.wrote.outlived || p.era.id != n.wrote.era.id
	switch {
	case p.rawEra == "":
		n.doom(p, "the namespace is gone")
	case n.isBack(p.era):
		n.doom(p, "an era that had ended is back")
	case s != nil && s.hasLeft(p.era), p.era.id != n.wrote.era.id && p.era.open() && !n.follows(p.era):
		n.doom(p, "the store was initialised again or restored from another era")
	case s == nil:
	case p.era.id != s.era.id:
		n.enterEra(p)
	case s.era.repair.Number > 0 && !p.era.open():
		n.doom(p, "the end of its repair is missing")
	case s.era.repairable && p.era.open() && (p.era.repair.Number == 0 || s.statement == "" || !p.listed(s.id)):
		n.endSession(either(s.worked, "the store was recovered without it", ""))
	case s.phase == leaving && !p.listed(s.id):
		n.endSession("") // the write that removed it, counts and all, has landed
	case !p.listed(s.id) && lastGone(p.rawGone) > n.forgottenAt():
		n.endSession("it was away for so long that the other nodes have forgotten it")
	default:
		n.judgeCounts(p)
	}
}

// isBack reports whether an era that this node has seen end is there again, while the write counts that could tell
// an old copy of it from a whole one have gone with their session.
func (n *Node) isBack(e era) bool {
	s := n.session
	counted := s != nil && (s.era.id == e.id || slices.Contains(s.left, e.id))
	return n.wrote.outlived && e.id == n.wrote.era.id && n.wrote.era.open() && !counted
}

// hasLeft tells an era from a later one of the same name by its floor:
//
//	A sets the floor of a waiting era; a failover loses that, and A goes back to waiting; B sets the floor again.
//
// A floor that another primary got while this session worked may be higher too, and still below its ceilings.
func (s *Session) hasLeft(e era) bool {
	refloored := e.open() && e.id == s.era.floorID() && e.floor > max(s.lastOpen.floor, s.renewedAt.Wall)
	return slices.Contains(s.left, e.id) && !refloored
}

// follows reports whether an open era is above all that this node has written in others. A recovery would
// have set its floor above every earlier reading of this clock. A repair that did without this node had
// expelled it, and read its ceilings. So had a move.
func (n *Node) follows(e era) bool {
	last := n.wrote.open
	repaired := e.repair.After >= n.wrote.wall && (last.id == "" || e.origin == last.public() && e.repair.Number > last.repair.Number)
	moved := e.former != "" && e.former == last.public() && e.movedAfter >= n.wrote.wall
	return e.floor >= n.wrote.wall || repaired || moved || e.id == n.wrote.era.floorID()
}

func (n *Node) enterEra(p *poll) {
	carried := p.era.repairable && n.session.carry(p)
	if carried {
		n.forgetWitnesses()
	} else {
		n.endSession(either(n.session.worked, "a new era has begun", ""))
	}
}

// forgottenAt is the earliest time at which others may erase this node's counts. Its own clock shows only
// that it was away so long, and the store may have been too; an expulsion after that time shows more.
func (n *Node) forgottenAt() int64 { return n.wrote.wall + (countsKept - 2*Skew).Microseconds() }

func (n *Node) judgeCounts(p *poll) {
	switch intact := n.session.observe(p); {
	case !intact:
		n.doom(p, "writes that it acknowledged to this node are missing")
	case p.renewCount > 0 && !p.listed(n.session.id):
		n.endSession("the other nodes expelled this one")
	}
}

// doom has the next write end the poll's era. The session goes on only if it can be part of a repair.
func (n *Node) doom(p *poll, reason string) {
	if n.View().Problem != problemLost {
		n.cfg.Log.Error("the store has lost writes", "reason", reason)
	}
	n.doomed, n.problem = p.era.id, problemLost
	if s := n.session; s != nil && (!n.mayRepair(p) || !s.canCarry()) {
		n.endSession("")
	}
}

// mayRepair reports whether the era that replaces a poll's may be repaired. One that replaces an open,
// whole store may not, since the nodes in it found nothing wrong:
//
//	A vouches wrongly; B, which A has forgotten, objects; A repairs the objection away.
//
// That cannot be an era which this node has left for a repair, such as an old primary still has.
func (n *Node) mayRepair(p *poll) bool {
	if s := n.session; s != nil && s.worked && s.hasLeft(p.era) {
		return s.canCarry()
	}
	return p.rawEra == "" || p.era.repairable || p.era.open() && !p.whole()
}
