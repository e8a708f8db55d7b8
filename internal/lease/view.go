package lease

import (
	"cmp"
	"time"
)

// View is what a node knew at the end of one beat. It is immutable.
type View struct {
	// Beat counts the views of this Node.
	Beat int64
	// Session is nil while the node has no identity.
	Session *Session
	// Peers are the nodes that have a heartbeat, oldest first, this one included.
	Peers []Peer
	// Moves changes whenever a group is claimed or released.
	Moves string
	// History is the last one of the store that is known to be whole.
	History string
	Era     string
	Floor   int64
	// Renewed reports whether the beat renewed the heartbeat.
	Renewed bool
	// Problem says why the node may not serve, unless the reason is Err.
	Problem string
	// Err is what the store answered, if the beat failed.
	Err error
	// Left reports that Quit has taken effect.
	Left bool
	// Recoveries counts the changes of era that this Node has seen, and FailedBeats the views with an Err.
	Recoveries, FailedBeats int64

	agreed  Instant
	lastEra string // outlasts a time in which the store has none
}

// ClockAhead returns how far a reading of this node's clock is ahead of the median of the nodes' clocks
// and the store's. A heartbeat is up to a sixth of a lease old when it is read, and so is that median.
func (v *View) ClockAhead(now Instant) time.Duration {
	if v.agreed == (Instant{}) {
		return 0
	}
	return now.aheadOf(v.agreed)
}

// Peer is a node that has a heartbeat.
type Peer struct {
	ID      string
	Address string
	State   State
	Lease   time.Duration
	// Silent is how long its heartbeat has been watched standing still.
	Silent   time.Duration
	BadClock bool
}

// View returns the latest view.
func (n *Node) View() *View { return n.view.Load() }

// Peer returns the listed node with the given identity.
func (v *View) Peer(id string) (Peer, bool) {
	for _, p := range v.Peers {
		if p.ID == id {
			return p, true
		}
	}
	return Peer{}, false
}

// State returns what this node's own heartbeat says, or Joining if it has none.
func (v *View) State() State {
	if v.Session != nil {
		if self, listed := v.Peer(v.Session.id); listed {
			return self.State
		}
	}
	return Joining
}

// Leased reports whether the node's lease runs.
func (v *View) Leased() bool { return v.Session != nil && v.Session.Margin() > 0 }

func (n *Node) listed() []Peer {
	peers := make([]Peer, len(n.peers))
	for i, p := range n.peers {
		peers[i] = Peer{ID: p.id, Address: p.address, State: p.state, Lease: p.lease, Silent: p.stood, BadClock: p.badClock}
		// Its own heartbeat never changes behind a node's back, and so would seem to stand still for ever.
		if n.session != nil && p.id == n.session.id {
			peers[i].Silent = 0
		}
	}
	return peers
}

func (n *Node) publish(err error) {
	old := n.View()
	v := &View{
		Beat: old.Beat + 1, Session: n.session, Peers: n.listed(), Moves: n.moves, History: n.era.history,
		Era: n.era.id, Floor: n.era.floor, Renewed: n.renewed, Problem: n.problem, Err: err, Left: n.left,
		Recoveries: old.Recoveries, FailedBeats: old.FailedBeats, agreed: n.agreed, lastEra: cmp.Or(n.era.id, old.lastEra),
	}
	if old.lastEra != "" && v.lastEra != old.lastEra {
		v.Recoveries++
	}
	if err != nil {
		v.FailedBeats++
	}
	n.view.Store(v)

	switch {
	case err != nil && old.Err == nil:
		n.cfg.Log.Warn("cannot renew the lease; retrying", "error", err)
	case err == nil && old.Err != nil:
		n.cfg.Log.Info("the store answers again")
	}
}
