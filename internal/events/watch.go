package events

import (
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

// watch is what a Recorder remembers of the views so far.
type watch struct {
	viewedAt int64
	self     string
	groups   int
	peers    map[string]sighting
	// gone are the last few peers to have gone, whose groups may yet be claimed.
	gone []lease.Peer
	// settled says that the peers have been compared with a view under a lease.
	settled, renewed bool
	whole            string
	floor, repairs   int64
	// away is the outage that is going on.
	away *event
}

// A sighting is a listed node as last seen.
type sighting struct {
	lease.Peer
	floor int64
	own   bool
	// since is when it was first seen, and is 0 once that has been dealt with.
	since int64
}

// Viewed is node.Config.Viewed.
func (r *Recorder) Viewed(v *lease.View) {
	leased := v.Leased()
	var away time.Duration
	if v.Session != nil && v.Err != nil {
		away, _ = v.Session.Outage()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if v.Session != nil {
		r.self, r.groups = v.Session.ID(), v.Session.Table.Groups()
	}
	now := r.cfg.Clock().Wall
	r.viewedAt = now
	r.watchStore(v, away, leased)
	for _, p := range v.Peers {
		seen, known := r.peers[p.ID]
		if !known {
			seen.since = now
		}
		r.peers[p.ID] = sighting{Peer: p, floor: v.Floor, own: seen.own || p.ID == r.self, since: seen.since}
	}
	// Only such a view lists everyone. After a loss the nodes come back one by one.
	if !v.Renewed || !leased {
		return
	}
	r.watchPeers(v, now)
	if v.Floor > 0 {
		r.noteFloor(v.Floor)
	}
	if v.Repair.Number > 0 && v.Repair.After != r.repairs {
		r.repairs = v.Repair.After
		r.note(&event{
			ID: fmt.Sprint("repair/", v.Repair.After), Kind: repair, Began: v.Repair.After - lease.Skew.Microseconds(),
			Detail: plural(v.Repair.Nodes, "node") + " wrote back " + plural(v.Repair.Records, "record"),
		})
	}
}

// watchStore follows outages, and has the store's copy looked at whenever it may have lost something.
func (r *Recorder) watchStore(v *lease.View, away time.Duration, leased bool) {
	if v.Renewed && (v.Whole != r.whole || !r.renewed && r.due != never) {
		r.whole = v.Whole
		r.ask(soon)
		r.rouse()
	}
	r.renewed = v.Renewed
	now := r.viewedAt
	if r.away == nil && away >= r.cfg.Lease/3 {
		r.away = r.extend(outage, "")
		r.away.Began = min(r.away.Began, now-away.Microseconds())
	}
	e := r.away
	if e == nil {
		return
	}
	if !leased {
		e.Detail = "stopped serving"
	}
	e.Ended, r.fresh[e.ID] = max(e.Ended, now), e
	e.Revision++
	if v.Err == nil {
		r.away = nil
		r.ask(later)
	}
}

func (r *Recorder) watchPeers(v *lease.View, now int64) {
	var rejoined []string
	for id, p := range r.peers {
		if _, listed := v.Peer(id); listed {
			continue
		}
		delete(r.peers, id)
		r.gone = append(r.gone[max(0, len(r.gone)-maxEvents):], p.Peer)
		recovered := p.floor != v.Floor
		switch {
		case recovered && !r.cfg.Exclusive && slices.ContainsFunc(v.Peers, func(q lease.Peer) bool { return q.Address == p.Address }):
			// A recovery gives every node a new identity.
			if p.since == 0 {
				rejoined = append(rejoined, p.Address)
			}
		case p.own:
		case recovered || r.cfg.Exclusive || p.Silent > p.Lease/2:
			// It outranks the report of a node that missed the silence, and the node's own that it was leaving.
			r.note(&event{ID: "end/" + id, Revision: 1, Kind: lost, Began: p.fellSilent(now), Node: id, Address: p.Address})
		default:
			r.note(&event{ID: "end/" + id, Kind: left, Began: now, Node: id, Address: p.Address})
		}
	}
	for id, p := range r.peers {
		// Those that were there before this node joined at some unknown time.
		if p.since != 0 && (r.settled || p.own) && !slices.Contains(rejoined, p.Address) {
			r.note(&event{ID: "join/" + id, Kind: joined, Began: p.since, Node: id, Address: p.Address})
		}
		p.since = 0
		r.peers[id] = p
	}
	r.settled = true
}

// fellSilent puts the loss of a node that was dead from the first sight of it just before this one's join.
func (p sighting) fellSilent(now int64) int64 {
	if p.since != 0 {
		return p.since - 1
	}
	return now - p.Silent.Microseconds()
}

// Leaving says that the node has begun to drain. It has whatever is not yet stored written at once, alongside
// the drain, which does not wait for that.
func (r *Recorder) Leaving() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settled {
		r.note(&event{ID: "end/" + r.self, Kind: left, Began: r.cfg.Clock().Wall, Node: r.self, Address: r.cfg.Address})
	}
	r.ask(atOnce)
}

func (r *Recorder) addressOf(id string) string {
	if i := slices.IndexFunc(r.gone, func(p lease.Peer) bool { return p.ID == id }); i >= 0 {
		return r.gone[i].Address
	}
	return r.peers[id].Address
}
