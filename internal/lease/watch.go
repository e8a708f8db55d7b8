package lease

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// clockBlur is the most by which a reading of another clock may be out of date when it is taken in.
const clockBlur = Skew / 4

// A peer is what this node has seen of one listed node.
type peer struct {
	id string
	heartbeat
	// stood is how long the heartbeat has stood still while this node's own renewals succeeded. Time
	// in which nobody could renew does not count, or an outage would end with everyone expelled.
	stood time.Duration
	// clock is a reading of its wall clock beside this node's monotonic one, or zero if there is none.
	clock Instant
	// baseline is its count in the first poll since this session joined or lapsed: 0 until that poll,
	// and -1 for a peer that joined later.
	baseline int64
}

// watched is the span over which peers are watched: one era record in one history.
type watched struct {
	history, rawEra string
	began           time.Duration
	// writable is how much of the time since then this node could write.
	writable time.Duration
}

// watch brings the peers up to date with a poll, and reports whether one of them is new.
func (n *Node) watch(p *poll, renewing bool) (newcomer bool) {
	// A heartbeat tells the time only if it was written between two polls that are close together.
	timely := p.at.Mono-n.polled <= clockBlur
	// Most of a long gap may be a pause that all nodes shared, but a slow store must not stop the count.
	elapsed := min(p.at.Mono-n.polled, n.cfg.Lease/2)
	if n.polled = p.at.Mono; !renewing {
		elapsed = 0
	}
	if w := &n.watched; w.history != p.history || w.rawEra != p.rawEra {
		*w, elapsed = watched{history: p.history, rawEra: p.rawEra, began: p.at.Mono}, 0
		for i := range n.peers {
			n.peers[i].stood = 0
		}
	}
	n.watched.writable += elapsed
	needBaselines := len(n.peers) == 0 || n.peers[0].baseline == 0
	peers := make([]peer, len(p.roster))
	for i, id := range p.roster {
		now := peer{id: id, heartbeat: p.beats[i], baseline: -1}
		if j := slices.IndexFunc(n.peers, func(old peer) bool { return old.id == id }); j < 0 {
			newcomer = true
		} else if old := n.peers[j]; old.count == now.count {
			now.baseline, now.clock, now.stood = old.baseline, old.clock, old.stood+elapsed
		} else {
			now.baseline, now.clock = old.baseline, old.clock
			if timely {
				now.clock = Instant{Wall: now.wall, Mono: p.at.Mono}
			}
		}
		if needBaselines {
			now.baseline = now.count
		}
		peers[i], n.longestRide = now, max(n.longestRide, now.rideOut)
	}
	n.peers = peers
	if p.at.Mono-p.asked <= clockBlur || n.agreed == (Instant{}) {
		n.agreed = Instant{Wall: n.medianClock(p), Mono: p.at.Mono}
	}
	return newcomer
}

// medianClock returns the median of what the nodes' wall clocks and the store's read at a poll. A silent
// node has no say: nobody is expelled from a repairable era, where the dead could outvote the living for ever.
func (n *Node) medianClock(p *poll) int64 {
	walls := []int64{p.at.Wall}
	for _, other := range n.peers {
		if other.clock != (Instant{}) && other.stood <= other.lease && (n.session == nil || other.id != n.session.id) {
			walls = append(walls, other.clock.Wall+(p.at.Mono-other.clock.Mono).Microseconds())
		}
	}
	if !p.storeTime.IsZero() {
		walls = append(walls, p.storeTime.UnixMicro())
	}
	slices.Sort(walls)
	return (walls[(len(walls)-1)/2] + walls[len(walls)/2]) / 2
}

func (n *Node) forgetWitnesses() {
	for i := range n.peers {
		n.peers[i].baseline = 0
	}
}

// witnessed reports whether every other node knows of a write of its own that is later than this
// session's join, or has been expelled. Until then the session does no work:
//
//	A renews; B joins, claims and issues; the store fails over to a replica that has only A's renewal.
//
// A would find its counts intact and vouch for a store that has forgotten B's ceilings. Once A knows
// of a later write, B's work cannot be lost without A noticing. A must name B too, or it could repair
// a loss without it.
func (n *Node) witnessed() bool {
	return !slices.ContainsFunc(n.peers, func(p peer) bool {
		return p.id != n.session.id && (p.acked <= p.baseline || p.revision >= 2 && !slices.Contains(p.names, n.session.id))
	})
}

// expel deletes one heartbeat that has stood still for long enough, and then returns 0. Otherwise it
// returns how long the next beat can wait.
func (n *Node) expel(ctx context.Context, p *poll) (time.Duration, error) {
	wait := n.period()
	for i, other := range n.peers {
		if other.id == n.session.id {
			continue
		}
		left := max(n.patienceFor(&other)-other.stood, n.session.promiseLeft(other.id, p.at.Mono, false))
		if left > 0 && !n.cfg.Exclusive {
			if other.stood > other.lease {
				n.countDown(p, left, "a silent node that does not know this one may be riding out")
			}
			wait = min(wait, left)
			continue
		}
		gone, err := n.cfg.Store.Read(ctx, []string{goneName})
		if err != nil {
			return 0, err
		}
		if left := n.session.promiseLeft(other.id, n.cfg.Clock().Mono, true); left > 0 {
			return min(wait, left), nil
		}
		m := memberOf(p.era.id, other.id)
		changes := append(listAsGone(gone.Values[0], p.at.Wall, m),
			p.rosterWithout(other.id), store.Change{Name: m.heartbeat(), Old: p.rawBeats[i]})
		if err := n.write(ctx, p, changes...); err != nil {
			return 0, err
		}
		if n.cfg.Exclusive {
			n.cfg.Log.Warn("the last run did not stop cleanly; keys resume from their groups' ceilings")
		} else {
			n.cfg.Log.Warn("expelled a node that stopped renewing its lease", "node", other.id, "address", other.address)
		}
		return 0, nil
	}
	return wait, nil
}
