package ownership

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
)

// pullLeases is for how many leases a pull is tried again. The groups' keys wait meanwhile.
const pullLeases = 3

// An inbox has the claimed groups whose counters are with their last owners.
type inbox struct {
	mu       sync.Mutex
	expected []expectation
	arrived  []arrival
}

// An expectation is some groups whose counters one node holds under one token.
type expectation struct {
	from   lease.Peer
	token  string
	groups []int
	// failedFor leaves out the time spent waiting for other pulls to end.
	failedFor time.Duration
}

// An arrival is a claimed group's counters, or nil if they could not be had.
type arrival struct {
	index    int
	token    string
	counters *group.Group
}

func (b *inbox) expect(from lease.Peer, token string, index int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.expected, func(e expectation) bool { return e.token == token })
	if i < 0 {
		i, b.expected = len(b.expected), append(b.expected, expectation{from: from, token: token})
	}
	b.expected[i].groups = append(b.expected[i].groups, index)
}

func (b *inbox) takeExpected() (expected []expectation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	expected, b.expected = b.expected, nil
	return expected
}

func (b *inbox) retry(e expectation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, e)
}

func (b *inbox) deliver(e expectation, counters *snapshot.Counters) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range e.groups {
		b.arrived = append(b.arrived, arrival{g, e.token, counters.Take(g)})
	}
}

func (b *inbox) collect() (arrived []arrival) {
	b.mu.Lock()
	defer b.mu.Unlock()
	arrived, b.arrived = b.arrived, nil
	return arrived
}

// openArrivals waits for a lease, or a node that has been expelled would log jumps that never happen.
func (h *holdings) openArrivals() {
	if !h.view.Leased() {
		return
	}
	arrived := h.inbox.collect()
	for _, a := range arrived {
		if g := &h.groups[a.index]; g.stage == fetching && g.replaced.Token == a.token {
			h.inherit(g, a.counters)
		}
	}
	if len(arrived) > 0 {
		h.cfg.Changed()
	}
}

// Fetch makes one attempt at each pull, and returns how long the next can wait. They run side by side, or
// the counters behind one that keeps failing would be dropped before their turn.
func (o *Owner) Fetch(ctx context.Context) time.Duration {
	h := o.holdings.Load()
	if h == nil {
		return Idle
	}
	expected := h.inbox.takeExpected()
	if len(expected) == 0 {
		return Idle
	}
	o.cfg.Peers.Together(len(expected), func(i int) { h.pull(ctx, expected[i]) })
	return o.pullPause()
}

func (o *Owner) pullPause() time.Duration { return o.cfg.Lease / 60 }

func (h *holdings) pull(ctx context.Context, e expectation) {
	o := h.Owner
	want, began := Pull{o.cfg.View().Era, e.token, e.groups}, o.now()
	counters, err := o.cfg.Peers.Pull(ctx, e.from, want)
	if err == nil && (counters.Era != want.Era || counters.Token != want.Token) {
		err = errors.New("it sent other counters")
	}
	e.failedFor += o.now() - began + o.pullPause()
	switch _, listed := o.cfg.View().Peer(e.from.ID); {
	case err == nil:
		o.cfg.Peers.Received(e.from, want)
	case listed && e.failedFor < pullLeases*o.cfg.Lease:
		h.inbox.retry(e)
		return
	default:
		o.cfg.Log.Warn("cannot pull counters", "from", e.from.Address, "groups", len(e.groups), "error", err)
		counters = &snapshot.Counters{}
	}
	h.inbox.deliver(e, counters)
	o.cfg.WakeStep()
}
