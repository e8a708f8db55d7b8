package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
)

// claim takes the next few groups that should be here, and reports whether there were any.
func (t *term) claim(ctx context.Context) (bool, error) {
	now, valid := t.session.Check()
	var groups []int
	for g, r := range t.records {
		if s := &t.seats[g]; s.token != r.Token {
			s.token, s.seenAt = r.Token, now
		}
		fits := len(groups) == 0 || len(groups) < lease.MaxRecords && r.Owner == t.records[groups[0]].Owner
		if valid && fits && t.wants(g, now) {
			groups = append(groups, g)
		}
	}
	if len(groups) == 0 {
		if valid && t.cfg.Shelved != nil {
			t.forgetShelved()
		}
		return false, nil
	}

	before := make([]lease.Record, len(groups))
	records, ceilings := make([]*lease.Record, len(groups)), make([]int64, len(groups))
	floor, horizon := t.session.Floor(), t.session.Horizon()
	for i, g := range groups {
		records[i], before[i] = t.records[g], *t.records[g]
		before[i].Ceiling = max(before[i].Ceiling, floor)
		// A group that starts from its ceiling gets its first raise in the same write.
		if ceilings[i] = before[i].Ceiling; before[i].Token == "" {
			ceilings[i] = max(ceilings[i], min(ceilings[i]+t.cfg.Step, horizon))
		}
	}
	if err := t.session.Claim(ctx, records, ceilings); err != nil {
		return false, err
	}
	t.settledAt = t.View().Beat + 2
	for i, g := range groups {
		t.adopt(g, &before[i])
	}
	t.cfg.Wake(Fetch)
	t.changed.raise()
	return true, nil
}

func (t *term) wants(g int, now time.Duration) bool {
	if t.seats[g].stage != absent || t.shelved || t.records[g].Err != nil {
		return false
	}
	r, me := t.records[g], t.session.ID()
	if r.Token == "" {
		if r.Owner == me {
			return true // a claim landed and its reply was lost
		}
		if _, alive := t.view.Peer(r.Owner); alive {
			return false
		}
	} else {
		if r.Successor == me || t.onShelf(r.Token) {
			return true
		}
		// A release with no successor is reserved for whichever node comes back with the counters.
		_, alive := t.view.Peer(r.Successor)
		reserved := alive || r.Successor == "" && !t.cfg.Lease.Exclusive
		if reserved && now-t.seats[g].seenAt < t.cfg.Lease.Lease {
			return false
		}
		if r.Owner == me && t.leaving.Load() {
			return true // its successor has gone, and the counters must not go with this node
		}
	}
	p, _ := t.placedOn(g)
	return p.ID == me
}

func (t *term) onShelf(token string) bool {
	p := t.cfg.Shelved
	return p != nil && p.Era == t.session.Era && p.Token == token
}

func (t *term) forgetShelved() {
	if t.cfg.Shelved.Era == t.session.Era {
		t.cfg.Shelf.Clear()
	}
	if n := len(t.cfg.Shelved.Groups); n > 0 {
		t.cfg.Lease.Log.Warn("ignoring saved counters that are out of date; their keys jump", "groups", n)
	}
	t.cfg.Shelved = nil
}

// adopt opens a group that was just claimed, or has its counters fetched first. was is the record
// that the claim replaced: its token is gone from the store, so those counters are used only once.
func (t *term) adopt(g int, was *lease.Record) {
	owner, alive := t.view.Peer(was.Owner)
	switch {
	case was.Token != "" && t.onShelf(was.Token):
		t.inherit(g, t.cfg.Shelved.Take(g), was.Ceiling)
	case was.Token != "" && was.Owner == t.session.ID():
		t.inherit(g, t.takeBack(was.Token, g), was.Ceiling)
	case was.Token != "" && alive:
		t.seats[g].stage = fetching
		t.mu.Lock()
		i := slices.IndexFunc(t.fetches, func(f fetch) bool { return f.token == was.Token })
		if i < 0 {
			i, t.fetches = len(t.fetches), append(t.fetches, fetch{from: owner, token: was.Token})
		}
		t.fetches[i].groups = append(t.fetches[i].groups, g)
		t.mu.Unlock()
	case was.Token != "":
		t.inherit(g, nil, was.Ceiling)
	default:
		if was.Owner != "" {
			t.counts.Takeovers.Add(1)
		}
		t.open(g, group.New(was.Ceiling))
	}
}

// inherit ends a handoff. The group starts from its counters, or from base if there are none.
func (t *term) inherit(index int, g *group.Group, base int64) {
	if g == nil || g.High() > base {
		t.counts.FailedHandoffs.Add(1)
		g = group.New(base)
	} else {
		t.counts.Received.Add(1)
	}
	t.open(index, g)
}

func (t *term) open(index int, g *group.Group) {
	g.Raise(t.records[index].Ceiling)
	t.alloc.Open(index, g)
	t.seats[index].stage = open
}
