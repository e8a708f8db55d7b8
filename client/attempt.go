package client

import "time"

// Giving up on a request that a node may yet answer burns IDs, so these are generous. They count
// from when the answer was due, in ticks, so that a pause of this process is not held against a node.
const (
	watchTick = 50 * time.Millisecond
	// suspectAfter is when other nodes are asked whether this one is still listed.
	suspectAfter = 150 * time.Millisecond
	// goneAfter is when a node that is no longer listed is given up on. One that left in good
	// order has answered long before.
	goneAfter = 400 * time.Millisecond
	// stallAfter is when any node is given up on.
	stallAfter = 2 * time.Second
	// forgetAfter is how long the connection to a gone node is kept after its last use. Nodes
	// disagree on the routes for a moment after each change.
	forgetAfter = time.Second
)

// attempt is a request that a node has yet to answer.
type attempt struct {
	// overdue starts below zero for a request that the node may keep waiting.
	overdue time.Duration
	// polling is a long poll, whose silence says nothing. It lasts for as long as the node answers probes.
	polling bool
	// abandon ends the attempt with a transient error. It may be called more than once.
	abandon func()
}

func (n *node) begin(a *attempt) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.attempts[a] = struct{}{}
	n.unusedTicks = 0
	n.startWatching()
}

func (n *node) finish(a *attempt) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.attempts, a)
}

func (n *node) setGone(gone bool) {
	if n.gone.Swap(gone) == gone || !gone {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unusedTicks = 0
	n.startWatching()
}

func (n *node) startWatching() {
	if !n.watching {
		n.watching = true
		time.AfterFunc(watchTick, n.watch)
	}
}

// watch runs every tick while the node has attempts, or is waiting to be forgotten.
func (n *node) watch() {
	gone, limit := n.gone.Load(), stallAfter
	if gone {
		limit = goneAfter
	}
	var suspect, polling, forget bool
	var stalled []*attempt

	n.mu.Lock()
	for a := range n.attempts {
		a.overdue += watchTick
		suspect = suspect || a.overdue >= suspectAfter
		polling = polling || a.polling
		if a.overdue > limit || a.polling && n.health.Load() == down {
			stalled = append(stalled, a)
		}
	}
	n.watching = false
	if len(n.attempts) > 0 {
		n.startWatching()
	} else if n.gone.Load() && n.era != "" && n.client.life.Err() == nil {
		n.unusedTicks++
		if forget = n.unusedTicks >= int(forgetAfter/watchTick); !forget {
			n.startWatching()
		}
	}
	n.mu.Unlock()

	if suspect {
		n.client.refresh(n)
	}
	if polling {
		n.probeIfStale()
	}
	for _, a := range stalled {
		a.abandon()
	}
	if forget {
		n.client.forget(n)
	}
}
