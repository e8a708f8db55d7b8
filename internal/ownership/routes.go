package ownership

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/placement"
	"github.com/seqd/seqd/router"
)

// Routes says where to take a key. It is immutable, and only a hint: the allocator is what refuses a
// key that is not this node's.
type Routes struct {
	// Allocator is nil while the node has no session, and Table until it has had one.
	Allocator *allocator.Allocator
	Table     *router.Table
	Era       string
	// Version is the same on nodes that have the same routes.
	Version uint64
	// Nodes are the listed nodes, and Self is this one's position among them, or -1.
	Nodes []lease.Peer
	Self  int
	// Owners has, for each group, the position of the node that has it or is about to, or -1.
	Owners []int32
	// Ring says where the groups should be.
	Ring *placement.Ring
	// Ousted are listed nodes that fell silent and have lost all their groups to standbys. A call that hangs
	// at one is better made again.
	Ousted []string
	// Unowned counts the groups that no listed node has yet opened, as far as this one can tell.
	Unowned int
	// Saved counts those of them whose counters are in the File of a node that has yet to come back.
	Saved int
	// Damage says why some group's record cannot be read. That group is served by nobody.
	Damage error
}

// Routes returns the latest routes.
func (o *Owner) Routes() *Routes { return o.routes.Load() }

// Replaced returns the routes with another node's knowledge of who is listed and who has each group, or
// nil if that does not fit them.
func (r *Routes) Replaced(nodes []lease.Peer, owners []int32) *Routes {
	if len(owners) != len(r.Owners) || slices.ContainsFunc(owners, func(at int32) bool { return at < -1 || int(at) >= len(nodes) }) {
		return nil
	}
	next := *r
	next.Nodes, next.Owners, next.Self, next.Ousted = nodes, owners, -1, nil
	return next.versioned()
}

// Unprotected counts the cluster's groups that have no standby, by the heartbeats of the listed nodes. Those that
// have yet to move count too, since they will lose theirs for a moment. So do those of a node that is silent.
func (r *Routes) Unprotected(listed []lease.Peer) int {
	inPlace := map[string]int64{}
	for group, at := range r.Owners {
		if at >= 0 && r.Nodes[at].ID == r.Ring.Owner(group).ID {
			inPlace[r.Nodes[at].ID]++
		}
	}
	unprotected := int64(len(r.Owners))
	for _, p := range listed {
		if p.Silent < p.Lease/2 {
			unprotected -= min(p.Protected, inPlace[p.ID])
		}
	}
	return int(unprotected)
}

func (r *Routes) versioned() *Routes {
	data := []byte(r.Era)
	for _, p := range r.Nodes {
		data = append(data, p.ID...)
	}
	for _, id := range r.Ousted {
		data = append(data, id...)
	}
	for _, at := range r.Owners {
		data = binary.LittleEndian.AppendUint16(data, uint16(at))
	}
	r.Version = xxhash.Sum64(data)
	return r
}

func (h *holdings) publish() {
	old := h.Routes()
	r := Routes{Allocator: h.alloc, Table: h.session.Table, Era: h.view.Era, Nodes: h.view.Peers, Owners: old.Owners, Ring: h.ring}
	position := func(id string) int { return slices.IndexFunc(r.Nodes, func(p lease.Peer) bool { return p.ID == id }) }
	r.Self = position(h.session.ID())

	same := old.Allocator == r.Allocator && old.Era == r.Era && old.Self == r.Self &&
		slices.EqualFunc(old.Nodes, r.Nodes, func(a, b lease.Peer) bool { return a.ID == b.ID && a.State == b.State && a.BadClock == b.BadClock })
	if !same {
		r.Owners = make([]int32, len(h.groups))
	}
	for i := range h.groups {
		g := &h.groups[i]
		r.Damage = cmp.Or(r.Damage, g.record.Err)
		at := position(g.record.Owner)
		if g.record.Token != "" {
			at = position(g.record.Successor)
		}
		if at < 0 || g.record.Token != "" || at == r.Self && g.stage != open {
			r.Unowned++
		}
		if g.record.Token != "" && g.record.Successor == "" {
			r.Saved++
		}
		if at < 0 {
			at = position(h.ring.Owner(i).ID)
		}
		if same && r.Owners[i] != int32(at) {
			same, r.Owners = false, slices.Clone(r.Owners)
		}
		if !same {
			r.Owners[i] = int32(at)
		}
	}
	for _, p := range r.Nodes {
		if slices.Contains(h.lapsed, p.ID) && !slices.Contains(r.Owners, int32(position(p.ID))) {
			r.Ousted = append(r.Ousted, p.ID)
		}
	}
	if r.Damage != nil && old.Damage == nil {
		h.cfg.Log.Error("a group cannot be served", "error", r.Damage)
	}
	if !same || r.Ring != old.Ring || !slices.Equal(r.Ousted, old.Ousted) || r.Unowned != old.Unowned || r.Saved != old.Saved || (r.Damage == nil) != (old.Damage == nil) {
		h.setRoutes(r)
	}
}

// retire drops the allocator of a session that has ended. Within an era the routes are still good for
// forwarding, which a node that has left does until its doors close.
func (o *Owner) retire(view *lease.View) {
	r := *o.Routes()
	if r.Allocator == nil && (r.Era == "" || r.Era == view.Era) {
		return
	}
	r.Allocator = nil
	if r.Era != view.Era {
		r = Routes{}
	}
	o.setRoutes(r)
}

func (o *Owner) setRoutes(r Routes) {
	o.routes.Store(r.versioned())
	o.cfg.Changed()
}
