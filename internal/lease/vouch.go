package lease

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// vouch takes one step towards deciding whether a change of history lost anything. Most do not: a
// clean restart, a planned failover, a first replica. If every listed node finds its write counts
// intact the new history is recorded, and no ID moves. Until then only heartbeats are written.
//
// Its waits count only while this node can write, since nobody else can answer in the meantime either.
func (n *Node) vouch(ctx context.Context, p *poll) (time.Duration, error) {
	n.problem = "the store restarted or failed over; checking that it lost nothing"
	if n.watched.began == p.at.Mono {
		n.cfg.Log.Warn(n.problem)
	}
	unconfirmed := func(other peer) bool { return other.confirmed != p.history }
	absent := func(other peer) bool { return unconfirmed(other) && other.stood >= Skew }

	switch {
	case n.cfg.Durable, p.unbroken != "" && strings.HasPrefix(p.era.history, p.unbroken):
		return 0, n.recordHistory(ctx, p)
	case len(n.peers) > 0 && !slices.ContainsFunc(n.peers, unconfirmed):
		return 0, n.recordHistory(ctx, p)
	case len(n.peers) == 0 || slices.ContainsFunc(n.peers, absent):
		n.doom(p, "it restarted or failed over, and not every node could vouch for it")
		return 0, nil
	}
	confirmed, err := n.confirm(ctx, p)
	n.writable = err == nil
	if confirmed {
		return 0, err
	}
	return n.hurried(), err
}

func (n *Node) recordHistory(ctx context.Context, p *poll) error {
	vouched := p.era
	vouched.history = p.history
	err := n.cfg.Store.Swap(ctx, p.history, []store.Change{{Name: eraName, Old: p.rawEra, New: vouched.encode()}})
	if err == nil {
		n.cfg.Log.Info("the store lost nothing")
	}
	return err
}

// confirm makes this node's write of one step of vouching, and reports whether that was its first
// confirmation. Its counts are intact, or the poll would have ended the session.
func (n *Node) confirm(ctx context.Context, p *poll) (first bool, err error) {
	s := n.session
	// A session that has sent its leave witnesses nobody who joined after it, so its counts prove nothing.
	if s == nil || !p.listed(s.id) || s.phase == leaving {
		return false, n.cfg.Store.Swap(ctx, p.history, []store.Change{{Name: eraName, Old: p.rawEra, New: p.rawEra}})
	}
	last := p.beats[slices.Index(p.roster, s.id)].confirmed
	// A node whose lease lapsed may have been replaced by one that this store no longer lists. That one
	// finds its own counts gone, and is given until its own lease has ended to say so.
	if last != p.history && !s.heldAt(p.at) && n.watched.writable < n.objectionTime() {
		_, err = n.writeHeartbeat(ctx, p, last)
		return false, err
	}
	return last != p.history, n.write(ctx, p)
}

// objectionTime is shorter beside the first release. That waits as little itself, and would take the
// full time for a loss.
func (n *Node) objectionTime() time.Duration {
	if slices.ContainsFunc(n.peers, func(p peer) bool { return p.revision == 0 }) {
		return Skew / 5
	}
	return Skew
}
