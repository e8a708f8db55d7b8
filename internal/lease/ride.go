package lease

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Question asks a peer not to expel the asker for a while. If every node that could has promised that, the
// asker's groups are still its own, whatever the store does.
type Question struct {
	From string
	For  time.Duration
	// WritesTo is the history of the store in which the asker can write, if there is any.
	WritesTo string
}

// Asker puts a question to each of the nodes at once, and reports whether all of them promised.
type Asker func(ctx context.Context, q Question, to []Peer) bool

// Ride asks for promises if the lease is not being renewed, and returns how long the next call can wait
// unless a beat fails. One goroutine calls it, and not the one that may be waiting for the store.
func (n *Node) Ride(ctx context.Context, ask Asker) time.Duration {
	view := n.View()
	s := view.Session
	if s == nil {
		return n.cfg.Lease
	}
	asked := n.cfg.Clock()
	peers, due := s.toAsk(asked, view.Renewed, n.period())
	if due > 0 {
		return due
	}
	if !ask(ctx, Question{From: s.id, For: n.cfg.Lease, WritesTo: view.writesTo}, peers) {
		return n.hurried()
	}
	s.promised(asked)
	return max(0, asked.Mono+n.period()-n.cfg.Clock().Mono)
}

// toAsk returns the nodes to ask, or else how long it is until that may be due.
func (s *Session) toAsk(now Instant, renewing bool, period time.Duration) (peers []Peer, due time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != working || !now.before(s.rideTill) {
		return nil, period
	}
	next := s.askedAt + period
	if renewing {
		next = max(next, s.renewedAt.Mono+period*3/2) // the beat that would say otherwise may be hanging
	}
	for _, known := range s.names {
		peers = append(peers, Peer{ID: known.id, Address: known.address})
	}
	return peers, next - now.Mono
}

// Promise is the receiving end of an Asker, for the identity to. A nil error is the promise.
func (n *Node) Promise(q Question, to string) error {
	view := n.View()
	if view.Session == nil || view.Session.id != to || q.For > Skew {
		return errors.New("this is not the node that was meant")
	}
	if view.Renewed {
		// The asker may know of a loss. And if it writes to another server, this node may be the one that is behind.
		n.cfg.Wake()
		asker, _ := view.Peer(q.From)
		if elsewhere := q.WritesTo != "" && q.WritesTo != view.writesTo; !elsewhere && asker.Silent >= asker.Lease/2 {
			return errors.New("the store works for this node, so the asker's groups should move")
		}
	}
	return view.Session.promise(q.From, n.cfg.Clock().Mono+q.For)
}

// promise refuses a node that it has tried to expel:
//
//	B expels A; the store loses that; B promises again, and A serves from its old counters.
func (s *Session) promise(id string, till time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.find(id)
	if s.phase == ended || known == nil || known.goneAt > 0 || known.expelling {
		return errors.New("the asker has been expelled, or may have been")
	}
	known.promisedTill = max(known.promisedTill, till)
	return nil
}

// promiseLeft returns how long this session is still bound not to expel a node. If it is not, and the
// expulsion is about to be sent, it gives that node no more promises.
func (s *Session) promiseLeft(id string, now time.Duration, sending bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.find(id)
	if known == nil {
		return 0
	}
	left := max(0, known.promisedTill-now)
	known.expelling = known.expelling || left == 0 && sending
	return left
}

// patienceFor returns how long this node must watch another's heartbeat stand still. A node that is named
// would have been asked for a promise, and one that has the other's folder knows that it is dead.
func (n *Node) patienceFor(other *peer) time.Duration {
	if slices.Contains(other.names, n.session.id) || other.folder != "" && other.folder == n.cfg.Folder {
		return other.lease
	}
	return other.patience
}

// allRide reports whether every listed node would give promises, and wait out a ride.
func (n *Node) allRide() bool {
	return n.cfg.RideOut > 0 && !slices.ContainsFunc(n.peers, func(p peer) bool { return p.rideOut == 0 })
}

// Outage returns how long the session has gone without a renewal in an open, whole store, and how much
// longer it can serve without one, if its peers stay up.
func (s *Session) Outage() (away, left time.Duration) {
	now, margin := s.cfg.Clock(), s.Margin()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.worked {
		return 0, 0
	}
	if margin > 0 && now.before(s.rideTill) {
		margin = max(margin, s.rideTill.Mono-now.Mono)
	}
	return now.Mono - s.renewedAt.Mono, margin
}
