package lease

import (
	"slices"
	"time"
)

// View is what a node knew at the end of one beat. It is immutable.
type View struct {
	// Beat counts the views of this Node.
	Beat int64
	// Session is nil while the node has no identity.
	Session *Session
	// Peers are the nodes that have a heartbeat, oldest first, this one included. While a session that has
	// worked waits for the store to be whole, they are those from before.
	Peers []Peer
	// Moves changes whenever a group is claimed or released.
	Moves string
	// Whole changes each time that the store is open and whole again, after which any record may differ.
	Whole string
	// Era is what clients and peers know the era by.
	Era   string
	Floor int64
	// Repair is the last since the floor was set.
	Repair Repair
	// Renewed reports whether the beat renewed the heartbeat, other than to vouch or repair.
	Renewed bool
	// Problem says why the node may not serve, unless the reason is Err.
	Problem string
	// Recovery is nil unless one is under way.
	Recovery *Recovery
	// Err is what the store answered, if the beat failed.
	Err error
	// Left reports that Quit has taken effect.
	Left bool
	// These count what this Node has seen: new floors, repairs, and views with an Err.
	Recoveries, Repairs, FailedBeats int64

	agreed   Instant
	lastOpen era
	writesTo string // the history in which the beat wrote, if it did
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
	// Standby says that it keeps its groups on standbys, and is one.
	Standby bool
	Zone    string
	// Protected counts its groups that have a standby.
	Protected int64

	firstRelease bool // it knows an era only by its own ID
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

// ListsFirstRelease reports whether any of the Peers is of the first release.
func (v *View) ListsFirstRelease() bool {
	return slices.ContainsFunc(v.Peers, func(p Peer) bool { return p.firstRelease })
}

// Leased reports whether the node's lease runs.
func (v *View) Leased() bool { return v.Session != nil && v.Session.Margin() > 0 }

func (n *Node) listed() []Peer {
	peers := make([]Peer, len(n.peers))
	for i, p := range n.peers {
		peers[i] = Peer{
			ID: p.id, Address: p.address, State: p.state, Lease: p.lease, Silent: p.stood, BadClock: p.badClock,
			Standby: p.standby, Zone: p.zone, Protected: p.protected, firstRelease: p.revision == 0,
		}
		// Its own heartbeat never changes behind a node's back, and so would seem to stand still for ever.
		if n.session != nil && p.id == n.session.id {
			peers[i].Silent = 0
		}
	}
	return peers
}

// noteOpen counts and logs how an open, whole store came to be.
func (n *Node) noteOpen(v *View, e era) {
	switch last := v.lastOpen; {
	case last.id == "" || last.id == e.id:
	case e.repair.Number > 0 && e.floor == last.floor:
		v.Repairs++
		n.cfg.Log.Warn("the store is repaired, and no ID has moved", "records", e.repair.Records, "nodes", e.repair.Nodes)
	default:
		v.Recoveries++
	}
	v.lastOpen, v.Whole = e, e.id+" "+e.history
}

func (n *Node) publish(err error) {
	old := n.View()
	v := &View{
		Beat: old.Beat + 1, Session: n.session, Peers: n.listed(), Moves: n.moves, Whole: old.Whole,
		Renewed: n.renewed, Problem: n.problem, Recovery: n.recovery, Err: err, Left: n.left,
		Recoveries: old.Recoveries, Repairs: old.Repairs, FailedBeats: old.FailedBeats, agreed: n.agreed, lastOpen: old.lastOpen,
	}
	if n.writable {
		v.writesTo = n.watched.history
	}
	e := n.era
	whole := e.open() && e.history == n.watched.history && e.id != n.doomed
	if s := n.session; s != nil && s.worked && !whole {
		e, v.Peers, v.Moves = s.lastOpen, n.lastWhole, old.Moves
	}
	v.Era, v.Floor, v.Repair = e.public(), e.floor, e.repair
	if v.ListsFirstRelease() {
		v.Era = e.id
	}
	if whole {
		n.noteOpen(v, e)
	}
	if err != nil {
		v.FailedBeats++
	}
	n.view.Store(v)

	switch {
	case err != nil && old.Err == nil && n.fenced == nil:
		n.cfg.Log.Warn("cannot renew the lease; retrying", "error", err)
	case err == nil && old.Err != nil:
		n.cfg.Log.Info("the store answers again")
	}
}
