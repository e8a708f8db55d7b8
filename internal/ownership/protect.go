package ownership

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/standby"
)

const (
	// Calls wait behind a snapshot on the same link, so only this much is sent at a time.
	snapshotBytes = 1 << 20
	redialAfter   = 250 * time.Millisecond
)

// A cover is how far an open or closed group has a standby. In all but the first, every answer waits for it.
//
//	bare ──▶ copying ──▶ binding ──▶ bound ──▶ unbinding ──▶ bare
//	            └──▶ bare   └────────────────────▲
type cover uint8

const (
	bare cover = iota
	// copying lasts until the snapshot has arrived. No record names the link yet.
	copying
	// binding and unbinding last until the store has acknowledged a record with the link, or without it.
	binding
	bound
	unbinding
)

// protection is one group's standby, as its owner sees it.
type protection struct {
	cover    cover
	link     *standby.Link
	snapshot allocator.Receipt
}

// An outgoing link goes to each node that could stand by, even if it has no group. Its hello shows the other
// node that this one can reach it.
type outgoing struct {
	*standby.Link
	dialedAt time.Duration
}

func (o *outgoing) finished() bool {
	select {
	case <-o.Done():
		return true
	default:
		return false
	}
}

// unbind lets groups answer alone whose standby is of no more use, and reports whether there were any.
func (h *holdings) unbind(ctx context.Context) (bool, error) {
	if !h.cfg.Standby {
		return false, nil
	}
	h.dial()
	groups := h.first(lease.MaxRecords, func(g *standing) bool {
		if g.cover == copying && g.link.Ended() {
			h.uncover(g, true)
		}
		return g.cover == unbinding || g.cover != bare && g.link.Ended()
	})
	if len(groups) == 0 {
		return false, nil
	}
	if err := h.session.Bind(ctx, recordsOf(groups), "", ""); err != nil {
		return false, err
	}
	for _, g := range groups {
		h.uncover(g, true)
	}
	return true, nil
}

// uncover ends the mirroring of a group. kept is as in Link.Leave.
func (h *holdings) uncover(g *standing, kept bool) {
	if g.cover != bare {
		h.alloc.Unmirror(g.index)
		g.link.Leave(g.index, kept)
		g.protection = protection{}
		h.cfg.Changed()
	}
}

// dial keeps one link to each node that could stand by.
func (h *holdings) dial() {
	now, me := h.now(), h.session.ID()
	links := slices.DeleteFunc(slices.Clone(h.links()), func(l outgoing) bool {
		if _, listed := h.view.Peer(l.To); !listed {
			l.End()
		}
		return l.finished() && now-l.dialedAt > redialAfter
	})
	for _, p := range h.view.Peers {
		if p.Standby && p.ID != me && p.Address != h.cfg.Address && !slices.ContainsFunc(links, func(l outgoing) bool { return l.To == p.ID }) {
			l := standby.NewLink(standby.Hello{ID: h.session.Token(), From: me, To: p.ID}, h.cfg.WakeStep)
			links = append(links, outgoing{l, now})
			h.cfg.Peers.Carry(p, l)
		}
	}
	h.outgoing.Store(&links)
}

func (h *holdings) links() []outgoing {
	if links := h.outgoing.Load(); links != nil {
		return *links
	}
	return nil
}

// placeStandbys works out where the ring would put each group without this node, in another zone if it can.
func (h *holdings) placeStandbys() {
	other := func(p lease.Peer) bool { return p.Standby && p.State == lease.Serving && p.Address != h.cfg.Address }
	apart := func(p lease.Peer) bool { return other(p) && p.Zone != h.cfg.Zone }
	if slices.ContainsFunc(h.view.Peers, apart) {
		h.standbys = h.standbys.Among(h.view.Peers, apart)
	} else {
		h.standbys = h.standbys.Among(h.view.Peers, other)
	}
}

// protect takes each link a step towards having the groups that it should, and reports whether it did.
func (h *holdings) protect(ctx context.Context) (progress bool, err error) {
	// While the store is away, a group that waits for a standby could not be freed of it.
	if !h.cfg.Standby || !h.view.Renewed {
		return false, nil
	}
	h.placeStandbys()
	for _, l := range h.links() {
		if l.Ended() {
			continue
		}
		unbound := h.first(lease.MaxRecords, func(g *standing) bool { return g.link == l.Link && g.stage == open && g.cover < bound })
		switch {
		case len(unbound) == 0:
			progress = h.relieve(l.Link) || h.mirror(l.Link) || progress
		case unbound[len(unbound)-1].snapshot.Arrived():
			progress, err = true, h.bind(ctx, l.Link, unbound)
		}
		if err != nil {
			return false, err
		}
	}
	return progress, nil
}

func (h *holdings) bind(ctx context.Context, l *standby.Link, groups []*standing) error {
	for _, g := range groups {
		g.cover = binding
	}
	if err := h.session.Bind(ctx, recordsOf(groups), l.To, l.ID); err != nil {
		return err
	}
	for _, g := range groups {
		g.cover, g.snapshot = bound, nil
	}
	return nil
}

// mirror sends the next few snapshots, in the order of their groups. A draining node's groups are about to leave.
func (h *holdings) mirror(l *standby.Link) (sent bool) {
	var bytes int64
	spare := l.Room().Spare
	for _, g := range h.first(len(h.groups), h.lacking(l)) {
		if h.draining || bytes >= snapshotBytes {
			break
		}
		size := h.alloc.Bytes(g.index)
		if bytes+size >= spare || !l.Join(g.index) {
			continue
		}
		g.protection = protection{copying, l, h.alloc.Mirror(g.index, l)}
		l.Await(g.snapshot)
		bytes, sent = bytes+max(size, snapshotBytes/lease.MaxRecords+1), true
	}
	return sent
}

// lacking matches the groups that have no standby, and should have the link's.
func (h *holdings) lacking(l *standby.Link) func(*standing) bool {
	return func(g *standing) bool {
		return g.stage == open && g.cover == bare && h.standbys.Owner(g.index).ID == l.To
	}
}

// relieve gives up a few of a link's groups if its standby is leaving or short of memory, or if another is ready
// for them.
func (h *holdings) relieve(l *standby.Link) bool {
	spare := map[string]int64{}
	for _, other := range h.links() {
		if other.Link != l && other.Up() && !h.draining && !h.any(h.lacking(other.Link)) {
			spare[other.To] = other.Room().Spare
		}
	}
	// The standby's next word on its memory comes with the acknowledgement of the last drop.
	short := l.Room().Short && h.now()-h.relievedAt > standby.Pulse
	heir, _ := h.view.Peer(l.To)
	groups := h.first(handoffGroups, func(g *standing) bool {
		if g.link != l || g.cover != bound {
			return false
		}
		next, size := h.standbys.Owner(g.index).ID, int64(0)
		if spare[next] > 0 {
			size = h.alloc.Bytes(g.index)
		}
		fits := size < spare[next]
		if fits {
			spare[next] -= size
		}
		return short || fits || heir.State == lease.Leaving
	})
	for _, g := range groups {
		g.cover, h.relievedAt = unbinding, h.now()
	}
	return len(groups) > 0
}

// countUnprotected counts the groups here that a crash would make jump, and says when that is all of them for
// want of another node.
func (h *holdings) countUnprotected() {
	if !h.cfg.Standby {
		return
	}
	var protected int64
	var without []uint32
	for i := range h.groups {
		if g := &h.groups[i]; g.cover == bound && !g.link.Ended() {
			protected++
		} else if held(g) {
			without = append(without, uint32(i))
		}
	}
	h.counts.unprotected.Store(&without)
	h.counts.Protected.Store(protected)
	alone := len(without) > 0 && len(h.standbys.Nodes()) == 0 && !h.draining
	if alone && !h.alone {
		h.cfg.Log.Warn("serving alone: no other node runs with --standby, so a crash makes IDs jump", "groups", len(without))
	}
	h.alone = alone
}
