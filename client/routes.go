package client

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const slots = 1 << 16

// routes is an immutable view of who owns which keys. A wrong one costs a hop, never order.
type routes struct {
	version uint64
	era     string
	// slotGroups is nil until a node has given routes, and is shared by all routes of an era.
	slotGroups *[slots]uint16
	// groupOwners holds positions in owners, whose first entry is for keys that have no owner.
	groupOwners []int32
	// sole is the position that all groups share, or 0. It spares a cache miss in slotGroups.
	sole   int32
	owners []*lanes
	// nodes is every node worth calling: the seeds, and those that are listed.
	nodes []*node
}

func (r *routes) position(hash uint64) int32 {
	if r.sole > 0 || r.slotGroups == nil {
		return r.sole
	}
	if group := int(r.slotGroups[hash%slots]); group < len(r.groupOwners) {
		return r.groupOwners[group]
	}
	return 0
}

func (r *routes) lookup(hash uint64) *lanes { return r.owners[r.position(hash)] }

// learnedKey includes the era because a connection is tied to it.
type learnedKey struct{ addr, era string }

// parseRoutes reads the answer to a request that named known's era. It returns routes that lack only
// their nodes, or nil if the answer makes no sense.
func parseRoutes(known *routes, resp *seqdv1.RoutesResponse) *routes {
	r := &routes{version: resp.GetVersion(), era: resp.GetEra(), slotGroups: slotTable(known, resp)}
	if r.slotGroups == nil || r.era == "" {
		return nil
	}
	addrs := resp.GetAddresses()
	r.groupOwners = make([]int32, len(resp.GetGroupNodes()))
	for group, i := range resp.GetGroupNodes() {
		if i < -1 || int(i) >= len(addrs) {
			return nil
		}
		r.groupOwners[group] = i + 1
	}
	if len(r.groupOwners) > 0 && slices.Min(r.groupOwners) == slices.Max(r.groupOwners) {
		r.sole = r.groupOwners[0]
	}
	return r
}

// learn completes the routes that from gave and adopts them, unless they may be another cluster's.
func (c *Client) learn(from *node, r *routes, resp *seqdv1.RoutesResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	current, addrs := c.routes.Load(), resp.GetAddresses()
	believed := from.era == "" || from.era == current.era && (r.era == current.era || current.succeededBy(r.era, addrs))
	if c.life.Err() != nil || !believed {
		return
	}
	self := int(resp.GetSelf())
	if self >= 0 && self < len(addrs) {
		from.advertised = addrs[self]
	}
	r.owners, r.nodes = []*lanes{c.stray}, slices.Clone(c.seeds)
	listed := map[*node]bool{}
	for _, addr := range addrs {
		n := c.nodeFor(addr, r.era)
		if n == nil {
			r.owners = append(r.owners, c.stray)
			continue
		}
		r.owners = append(r.owners, n.lanes)
		if n.era != "" && !listed[n] {
			r.nodes = append(r.nodes, n)
		}
		listed[n] = true
	}
	c.routes.Store(r)
	for _, n := range c.seeds {
		n.setGone(!listed[n] && !slices.Contains(addrs, n.advertised))
	}
	for _, n := range c.learned {
		n.setGone(!listed[n])
	}
}

func slotTable(known *routes, resp *seqdv1.RoutesResponse) *[slots]uint16 {
	if resp.GetEra() == known.era {
		return known.slotGroups
	}
	if len(resp.GetSlotGroups()) != slots {
		return nil
	}
	table := new([slots]uint16)
	for slot, group := range resp.GetSlotGroups() {
		if group > math.MaxUint16 {
			return nil
		}
		table[slot] = uint16(group)
	}
	return table
}

// nodeFor returns the way to the node that advertises addr, or nil if there is none. A seed that
// has answered under that name comes first: from here, addr itself may lead elsewhere or nowhere.
func (c *Client) nodeFor(addr, era string) *node {
	var match *node
	for _, n := range c.seeds {
		named := n.advertised == addr || n.advertised == "" && n.addr == addr
		if named && (match == nil || n.health.Load() > match.health.Load()) {
			match = n
		}
	}
	if match != nil {
		return match
	}
	key := learnedKey{addr, era}
	if c.learned[key] == nil {
		n, err := newNode(c, addr, era)
		if err != nil {
			return nil
		}
		c.learned[key] = n
	}
	return c.learned[key]
}

// forget closes the connection to a learned node, if it is still gone and has nothing in flight.
func (c *Client) forget(n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	if key := (learnedKey{n.addr, n.era}); c.learned[key] == n && n.gone.Load() && len(n.attempts) == 0 {
		delete(c.learned, key)
		_ = n.conn.Close() // It fails only if closed already.
	}
}

// pick chooses the node to send an owner's keys to: the owner if it is up, or else one that can
// forward them or wait. owner may be nil.
func (c *Client) pick(owner *node) (*node, error) {
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	if owner != nil {
		if owner.isUp() {
			return owner, nil
		}
		owner.probe()
	}
	if n := c.healthiest(nil); n != nil {
		return n, nil
	}
	const shown = 3
	nodes := c.routes.Load().nodes
	var causes []string
	for _, n := range nodes[:min(len(nodes), shown)] {
		causes = append(causes, n.problem().Error())
	}
	return nil, transientError(strings.Join(causes, "; "))
}

// refresh renews the routes from some node other than the suspect one.
func (c *Client) refresh(suspect *node) {
	if n := c.healthiest(suspect); n != nil {
		n.probe()
	}
}

// healthiest returns one of the best nodes, or nil if all are down. Unless it finds a
// listed node that is up, it probes the others.
func (c *Client) healthiest(except *node) *node {
	nodes := c.routes.Load().nodes
	start := rand.IntN(len(nodes)) //nolint:gosec // It only spreads load.
	var best *node
	bestHealth := down
	for i := range nodes {
		n := nodes[(start+i)%len(nodes)]
		health := n.health.Load()
		if n == except {
			continue
		}
		if health == up && !n.gone.Load() {
			return n
		}
		if health > bestHealth {
			best, bestHealth = n, health
		}
	}
	for _, n := range nodes {
		if n != except && !n.isUp() {
			n.probe()
		}
	}
	return best
}
