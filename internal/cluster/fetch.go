package cluster

import (
	"context"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// A fetch is a set of claimed groups whose counters one earlier owner holds under one token.
type fetch struct {
	from   lease.Peer
	token  string
	groups []int
}

// An arrival is a claimed group's counters, or nil if they could not be had.
type arrival struct {
	index int
	group *group.Group
}

func (t *term) openFetched() {
	t.mu.Lock()
	arrivals := t.fetched
	t.fetched = nil
	t.mu.Unlock()
	for _, a := range arrivals {
		if r := t.records[a.index]; t.session.Owns(r) {
			t.inherit(a.index, a.group, r.Ceiling)
		} else {
			t.seats[a.index].stage = absent
		}
	}
	if len(arrivals) > 0 {
		t.changed.raise()
	}
}

func (n *Node) fetch(ctx context.Context) time.Duration {
	t := n.term.Load()
	if t == nil {
		return idle
	}
	t.mu.Lock()
	if len(t.fetches) == 0 {
		t.mu.Unlock()
		return idle
	}
	f := t.fetches[0]
	t.fetches = t.fetches[1:]
	t.mu.Unlock()

	parcel, err := n.cfg.Peers.Pull(ctx, f.from, t.session.Era, f.token, f.groups)
	if err != nil || parcel.Era != t.session.Era || parcel.Token != f.token {
		n.cfg.Lease.Log.Warn("cannot pull counters; their keys jump", "from", f.from.Address, "groups", len(f.groups), "error", err)
		parcel = &snapshot.Counters{}
	}
	t.mu.Lock()
	for _, g := range f.groups {
		t.fetched = append(t.fetched, arrival{g, parcel.Take(g)})
	}
	t.mu.Unlock()
	n.cfg.Wake(Work)
	return 0
}
