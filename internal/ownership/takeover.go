package ownership

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/standby"
)

// copies are the links that come to this node, until they are sealed and Step has taken them in.
type copies struct {
	mu    sync.Mutex
	all   []*standby.Copy
	bytes atomic.Int64
}

func (c *copies) list() []*standby.Copy {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.all)
}

// Accept is the receiving end of Peers.Carry. The carrier seals the Copy when the link breaks.
func (o *Owner) Accept(hello standby.Hello) (*standby.Copy, error) {
	h := o.holdings.Load()
	if _, listed := o.cfg.View().Peer(hello.From); h == nil || !o.cfg.Standby || hello.To != h.session.ID() || !listed {
		return nil, errors.New("this node does not stand by for the caller")
	}
	c := standby.NewCopy(hello, standby.Host{Lease: h.session, Groups: len(h.groups), Grown: h.grown, Wake: o.cfg.WakeStep})
	h.copies.mu.Lock()
	defer h.copies.mu.Unlock()
	h.copies.all = append(h.copies.all, c)
	o.cfg.WakeStep()
	return c, nil
}

// grown gives copies the memory that this node's own counters leave. The margin keeps them from coming and
// going as those grow.
func (h *holdings) grown(bytes int64) standby.Room {
	free := h.cfg.MaxBytes - h.alloc.Used() - h.copies.bytes.Add(bytes)
	if h.cfg.Reserved != nil {
		free -= h.cfg.Reserved()
	}
	return standby.Room{Spare: free - h.cfg.MaxBytes/16, Short: free < 0}
}

// CopiedBytes returns the memory that the copies of other nodes' groups take.
func (o *Owner) CopiedBytes() int64 {
	if h := o.holdings.Load(); h != nil {
		return h.copies.bytes.Load()
	}
	return 0
}

// Watch looks for silence at both ends of the links, and returns how long the next look can wait. One
// goroutine calls it.
func (o *Owner) Watch() time.Duration {
	if !o.cfg.Standby {
		return Idle
	}
	// If this node has stalled, it has not been listening. And without the store, giving up gains nothing.
	now := o.now()
	waited := min(now-o.watchedAt, standby.Pulse*3/2)
	if o.watchedAt = now; !o.cfg.View().Renewed {
		waited = 0
	}
	if h := o.holdings.Load(); h != nil {
		for _, l := range h.links() {
			l.Watch(waited)
			if l.finished() && now-l.dialedAt > redialAfter {
				o.cfg.WakeStep()
			}
		}
		for _, c := range h.copies.list() {
			c.Watch(waited)
		}
	}
	return standby.Pulse
}

// collectSealed hands each group of a sealed link its copy, and has its record read.
func (h *holdings) collectSealed() {
	h.reachedBy = h.reachedBy[:0]
	for _, c := range h.copies.list() {
		if h.doomed(c.From) {
			c.Seal()
		}
		if !c.Sealed() {
			h.reachedBy = append(h.reachedBy, c.From)
			continue
		}
		for _, index := range c.Groups() {
			g := &h.groups[index]
			g.copies, g.stale = append(g.copies, c), true
		}
		if c.Lapsed() {
			h.lapsed = append(h.lapsed, c.From)
		}
		h.copies.mu.Lock()
		h.copies.all = slices.DeleteFunc(h.copies.all, func(other *standby.Copy) bool { return other == c })
		h.copies.mu.Unlock()
	}
	h.lapsed = slices.DeleteFunc(h.lapsed, func(id string) bool {
		_, listed := h.view.Peer(id)
		return !listed || slices.Contains(h.reachedBy, id)
	})
}

// doomed reports whether an owner, which may still reach this node, is expelled or about to be. A node of the first
// release would not leave its groups to their standby afterwards. Beside no such node a silent owner may be riding:
//
//	A moves to the new primary; B still renews on the old one, sees A silent there, and takes over; A can neither
//	answer nor hear of that.
func (h *holdings) doomed(id string) bool {
	view := h.cfg.View()
	owner, listed := view.Peer(id)
	return !listed || view.Renewed && view.ListsFirstRelease() && owner.Silent > owner.Lease*2/3
}

// copyFor returns the sealed copy that a record names, or nil.
func (g *standing) copyFor(r *lease.Record) *standby.Copy {
	for _, c := range g.copies {
		if c.ID == r.Link {
			return c
		}
	}
	return nil
}

// dropCopies frees the sealed copies that their records do not name. It follows a survey.
func (h *holdings) dropCopies() {
	for i := range h.groups {
		g := &h.groups[i]
		if len(g.copies) == 0 || g.stage == claiming {
			continue
		}
		named := g.copyFor(g.record)
		g.copies = slices.DeleteFunc(g.copies, func(c *standby.Copy) bool {
			if c == named {
				return false
			}
			if counters := c.Take(i); counters != nil {
				counters.Evict()
			}
			return true
		})
	}
}

// sendTakeover claims the next few groups whose records name a sealed link.
func (h *holdings) sendTakeover(ctx context.Context) ([]*standing, error) {
	groups := h.first(lease.MaxRecords, func(g *standing) bool { return g.stage == elsewhere && g.copyFor(g.record) != nil })
	if len(groups) == 0 {
		return nil, nil
	}
	for _, g := range groups {
		h.beginClaim(g, 0, 0)
	}
	return groups, h.session.TakeOver(ctx, recordsOf(groups))
}

// announce tells every node of takeovers, since none reads the record of a group that is where the ring puts it.
func (h *holdings) announce(groups []*standing) {
	var taken []int
	for _, g := range groups {
		if g.stage == open && g.replaced.Standby == h.session.ID() {
			taken = append(taken, g.index)
		}
	}
	if len(taken) == 0 {
		return
	}
	h.publish()
	h.cfg.Log.Info("took groups over as their standby", "groups", Runs(taken), "from", groups[0].replaced.Owner)
	for _, p := range h.view.Peers {
		if p.ID != h.session.ID() {
			h.cfg.Peers.Nudge(p, taken)
		}
	}
}

// leftToStandby reports whether a group whose owner has lost it should still wait for its standby.
func (h *holdings) leftToStandby(g *standing, now time.Duration) bool {
	heir, listed := h.view.Peer(g.record.Standby)
	if !listed {
		return false
	}
	if g.orphanedLink != g.record.Link || !h.view.Renewed {
		g.orphanedLink, g.orphanedAt = g.record.Link, now
	}
	return now-g.orphanedAt < heir.Lease
}

// inTouch reports whether calls pass both ways between this node and another, as far as the links show.
// Otherwise groups would be sent back to a node that they have just been taken from. It must be renewing too:
//
//	C is cut off, and B takes over; C's links come back while its renewal still hangs; B hands the groups back;
//	C is expelled before they have a standby.
func (h *holdings) inTouch(p lease.Peer) bool {
	up := func(l outgoing) bool { return l.To == p.ID && l.Up() }
	return !h.cfg.Standby || !p.Standby || p.Silent <= p.Lease/4 && slices.Contains(h.reachedBy, p.ID) && slices.ContainsFunc(h.links(), up)
}
