package node

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
)

// Greeting is how one node answered a greeting.
type Greeting struct {
	// Mutual says that it has greeted this node too, or is of a release that greets nobody.
	Mutual bool
	Err    error
}

// A greeter keeps a node from taking groups until it and its peers have called each other. One that they
// cannot reach, for a wrong address, token or certificate, would otherwise keep its keys from them.
type greeter struct {
	mu      sync.Mutex
	session *lease.Session
	known   map[string]*acquaintance // by identity
}

type acquaintance struct {
	reached, mutual bool
	// since is when it was first greeted. problem is why the greetings have failed for too long, if they have.
	since   time.Duration
	problem string
}

// Greeted is the receiving end of Peers.Greet.
func (n *Node) Greeted(from, to string) (mutual bool, err error) {
	view := n.View()
	if view.Session == nil || view.Session.ID() != to {
		return false, fmt.Errorf("the node at this address is not %s; check that node's --advertise", to)
	}
	if _, listed := view.Peer(from); !listed {
		n.Poll()
	}
	g := &n.greeter
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.session == view.Session && g.known[from] != nil && g.known[from].reached, nil
}

// standing is lease.Config.Standing. A node waits for those that have groups, and for older ones that are
// about to, so that two which start together do not both go ahead.
func (g *greeter) standing(s *lease.Session, listed []lease.Peer) lease.State {
	g.mu.Lock()
	defer g.mu.Unlock()
	state, older := lease.Serving, true
	for _, p := range listed {
		older = older && p.ID != s.ID()
		known := g.known[p.ID]
		switch {
		case p.ID == s.ID() || p.State == lease.Isolated || p.State == lease.Joining && !older:
		case g.session != s || known == nil || !known.mutual && known.problem == "":
			state = lease.Joining
		case !known.mutual:
			return lease.Isolated
		}
	}
	return state
}

// greet calls the listed nodes that have yet to answer, or to call back.
func (n *Node) greet(ctx context.Context) time.Duration {
	view := n.View()
	if view.Session == nil {
		return ownership.Idle
	}
	strangers := n.greeter.strangers(view, n.now())
	if len(strangers) == 0 {
		return ownership.Idle
	}
	rest := ownership.Idle // every beat wakes this task
	for i, greeting := range n.cfg.Peers.Greet(ctx, view.Session.ID(), strangers) {
		rest = min(rest, n.takeIn(strangers[i], greeting))
	}
	return rest
}

func (g *greeter) strangers(view *lease.View, now time.Duration) (strangers []lease.Peer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.session != view.Session {
		g.session, g.known = view.Session, map[string]*acquaintance{}
	}
	maps.DeleteFunc(g.known, func(id string, _ *acquaintance) bool {
		_, listed := view.Peer(id)
		return !listed
	})
	for _, p := range view.Peers {
		if p.ID == view.Session.ID() {
			continue
		}
		if g.known[p.ID] == nil {
			g.known[p.ID] = &acquaintance{since: now}
		}
		if !g.known[p.ID].mutual {
			strangers = append(strangers, p)
		}
	}
	return strangers
}

// takeIn returns how soon to greet the node again.
func (n *Node) takeIn(p lease.Peer, greeting Greeting) time.Duration {
	now, view, log := n.now(), n.View(), n.cfg.Lease.Log
	n.greeter.mu.Lock()
	defer n.greeter.mu.Unlock()
	known := n.greeter.known[p.ID]
	known.reached, known.mutual = known.reached || greeting.Err == nil, greeting.Mutual
	if known.mutual {
		if known.problem != "" {
			log.Info("this node and a peer now reach each other", "node", p.ID, "address", p.Address)
		}
		if view.State() != lease.Serving {
			n.Poll()
		}
		return ownership.Idle
	}
	// A node that has died is soon expelled, and is no news here.
	if seen, listed := view.Peer(p.ID); !listed || now-known.since < p.Lease || seen.Silent > p.Lease/2 || !view.Renewed {
		return n.cfg.Lease.Lease / 100
	}
	problem := "it cannot call this node at " + n.cfg.Lease.Address + "; its log says why"
	if greeting.Err != nil {
		problem = greeting.Err.Error()
	}
	if known.problem != problem {
		known.problem = problem
		log.Error("this node and a peer cannot call each other, so the newer takes no groups; check --advertise, the peer token and TLS",
			"node", p.ID, "address", p.Address, "error", problem)
	}
	return ownership.Idle
}
