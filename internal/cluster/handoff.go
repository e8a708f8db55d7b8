package cluster

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// Keys wait while their group moves, so groups move a few at a time.
const (
	handoffGroups = 16
	handoffBytes  = 2 << 20
	holdBytes     = 32
	// keepLeases is for how many leases counters wait to be pulled: one for the successor's
	// reservation, and the rest for another node to claim and pull them.
	keepLeases = 3
)

// A handoff is a set of closed groups on their way to one successor, or to the shelf.
type handoff struct {
	// parcel loses groups, under term.mu, as they are pulled.
	parcel    *snapshot.Counters
	successor lease.Peer
	pending   []int // not yet released in the store
	closedAt  time.Duration
	epochs    map[int]int64 // in which the groups were closed
}

// release takes the next step in passing on groups that should be elsewhere, and reports whether it
// took one.
func (t *term) release(ctx context.Context) (bool, error) {
	if t.releasing == nil {
		t.releasing = t.nextHandoff()
	}
	h := t.releasing
	if h == nil {
		return false, nil
	}
	// A release whose reply was lost shows up as a record that is no longer this node's.
	h.pending = slices.DeleteFunc(h.pending, func(g int) bool {
		gone := !t.session.Owns(t.records[g])
		if gone {
			t.seats[g].stage = absent
		}
		return gone
	})
	if len(h.pending) == 0 {
		t.releasing = nil
		if h.successor.ID != "" {
			t.cfg.Peers.Nudge(h.successor)
		}
		return true, nil
	}
	records := make([]*lease.Record, min(len(h.pending), lease.MaxRecords))
	for i := range records {
		records[i] = t.records[h.pending[i]]
	}
	return true, t.session.Release(ctx, records, h.parcel.Token, h.successor.ID)
}

func (t *term) nextHandoff() *handoff {
	now, leaving := t.now(), t.leaving.Load()
	waiting, kept := t.sweepOutbox(now)
	// A view from before a claim may not yet show why the group came here, and would send it back.
	if waiting || !leaving && t.view.Beat < t.settledAt {
		return nil
	}
	if h := t.closeMisplaced(now); h != nil || !leaving || kept {
		return h
	}
	if _, valid := t.session.Check(); valid && t.cfg.Shelved != nil {
		return nil // saved counters are still being claimed, and saving now would drop the rest
	}
	held := func(s seat) bool { return s.stage != absent }
	if !slices.ContainsFunc(t.seats, held) {
		t.shelved = true
		t.lease.Quit()
		return nil
	}
	// This node's own heartbeat must say so too, or a peer might still release groups to it.
	allLeaving := !slices.ContainsFunc(t.view.Peers, func(p lease.Peer) bool { return p.State != lease.Leaving })
	if !allLeaving || slices.ContainsFunc(t.seats, func(s seat) bool { return s.stage == fetching }) {
		return nil
	}
	return t.shelve(now)
}

// sweepOutbox drops handoffs that are pulled or too old. It reports whether the last one is
// still worth waiting for, and whether any is left at all.
func (t *term) sweepOutbox(now time.Duration) (waiting, kept bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outbox = slices.DeleteFunc(t.outbox, func(h *handoff) bool {
		// A claim whose reply was lost is made again, without the token. Nobody will pull that group.
		maps.DeleteFunc(h.parcel.Groups, func(g int, _ *group.Group) bool { return t.records[g].Epoch > h.epochs[g]+1 })
		return len(h.parcel.Groups) == 0 || now-h.closedAt > keepLeases*t.cfg.Lease.Lease
	})
	busy := t.sending > 0 || slices.ContainsFunc(t.outbox, func(h *handoff) bool { return h.closedAt == t.closedAt })
	return busy && now-t.closedAt < t.cfg.Lease.Lease, t.sending > 0 || len(t.outbox) > 0
}

// closeMisplaced closes a few open groups that belong on one other node.
func (t *term) closeMisplaced(now time.Duration) *handoff {
	var h *handoff
	var bytes int64
	for g := range t.seats {
		if t.seats[g].stage != open {
			continue
		}
		p, ok := t.placedOn(g)
		if !ok || p.ID == t.session.ID() || p.Silent > p.Lease/2 || h != nil && p.ID != h.successor.ID {
			continue
		}
		if h == nil {
			h = t.newHandoff(p, now)
		}
		if bytes += t.close(g, h); bytes >= handoffBytes || len(h.pending) == handoffGroups {
			break
		}
	}
	if h != nil {
		t.closedAt = now
		t.mu.Lock()
		t.outbox = append(t.outbox, h)
		t.mu.Unlock()
	}
	return h
}

// shelve closes every group and saves the counters for this node's next start.
func (t *term) shelve(now time.Duration) *handoff {
	t.shelved = true
	h := t.newHandoff(lease.Peer{}, now)
	for g := range t.seats {
		if t.seats[g].stage == open {
			t.close(g, h)
		}
	}
	if err := t.cfg.Shelf.Save(h.parcel); err != nil {
		t.cfg.Lease.Log.Error("cannot save the counters; keys jump at the next start", "error", err)
	}
	return h
}

func (t *term) newHandoff(successor lease.Peer, now time.Duration) *handoff {
	parcel := &snapshot.Counters{Era: t.session.Era, Token: t.session.Token(), Groups: map[int]*group.Group{}}
	return &handoff{parcel: parcel, successor: successor, closedAt: now, epochs: map[int]int64{}}
}

// close is final for the group's epoch. However the release turns out, the counters in the parcel may
// already be in use elsewhere, so the group comes back only through a new claim.
func (t *term) close(index int, h *handoff) (bytes int64) {
	g := t.alloc.Close(index)
	t.seats[index].stage = closed
	h.parcel.Groups[index], h.epochs[index] = g, t.records[index].Epoch
	h.pending = append(h.pending, index)
	t.counts.Given.Add(1)
	_, bytes = g.Size()
	holds, facts := g.Holds()
	return bytes + (holds+facts)*holdBytes
}

// Give is the receiving end of Peers.Pull. It sends, once, the counters that this node released under
// a token, for as many of the groups as it still has.
func (n *Node) Give(to io.Writer, era, token string, groups []int) error {
	given := &snapshot.Counters{Era: era, Token: token, Groups: map[int]*group.Group{}}
	if t := n.term.Load(); t != nil && t.session.Era == era {
		t.countSending(1)
		defer n.cfg.Wake(Work)
		defer t.countSending(-1)
		for _, index := range groups {
			if g := t.takeBack(token, index); g != nil {
				given.Groups[index] = g
			}
		}
	}
	return given.Encode(to)
}

func (t *term) countSending(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sending += n
}

func (t *term) takeBack(token string, index int) *group.Group {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.outbox {
		if h.parcel.Token == token {
			return h.parcel.Take(index)
		}
	}
	return nil
}
