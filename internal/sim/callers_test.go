package sim

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/node"
)

const keyCount = 6

// callers use a few keys on any node, stale or not.
type callers struct {
	w    *world
	keys [keyCount]key
	// busy is false in a script, which makes its own calls.
	busy bool
	// With gapless no key may jump and no ID or hold be lost. With unfailing no call that waits may fail.
	// A hasty one may wait only a second.
	gapless, unfailing, hasty bool
	// greedy callers push keys up against the horizon, where a recovery has no margin to spare.
	greedy  bool
	holding bool

	result *allocator.Result
	// provisional has the answers of each result that awaits its standbys, by position.
	provisional map[*allocator.Result][]*answer
	tags        int64
	answered    int
}

type key struct {
	// ledger follows from closed and then open, which are the answers since the oldest that is undecided.
	ledger
	closed ledger
	open   []*answer
	// attempts has the first answer with each tag and ID, whether or not it was given.
	attempts map[[2]int64]*answer
	hash     uint64
	group    int
	// undelivered has the IDs that a node has issued and no caller has got, and when.
	undelivered map[int64]time.Duration
	// repeats has the first answer to each idempotency tag.
	repeats map[int64]*writer
	writers map[int64]*writer
}

func (c *callers) start(w *world) {
	c.w, c.greedy, c.holding = w, w.chance(0.4) && !c.gapless, w.chance(0.5)
	c.result, c.provisional = new(allocator.Result), map[*allocator.Result][]*answer{}
	for i := range c.keys {
		k := &c.keys[i]
		*k = key{
			hash: uint64(i)<<32 | w.rand.Uint64N(64), undelivered: map[int64]time.Duration{},
			repeats: map[int64]*writer{}, writers: map[int64]*writer{}, attempts: map[[2]int64]*answer{},
		}
		k.group, _ = w.table.Locate(k.hash)
	}
	var tick func()
	tick = func() {
		if c.call(); w.chance(0.15) {
			c.callPatiently(pick(w, w.machines...).process, c.anyBatch(0))
		}
		w.after(w.upTo(200*time.Millisecond), tick)
	}
	if c.busy {
		w.after(0, tick)
	}
}

func (c *callers) keyOf(hash uint64) *key { return &c.keys[hash>>32] }

// call tries one batch on every node.
func (c *callers) call() {
	machines := c.w.machines
	for i, from := 0, c.w.rand.IntN(len(machines)); i < len(machines); i++ {
		if p := machines[(from+i)%len(machines)].process; p != nil {
			c.try(p, c.anyBatch(p.offset))
		}
	}
	c.w.orders.call()
}

func (c *callers) everyKey() allocator.Batch {
	b := allocator.Batch{Op: allocator.Next, Count: 1}
	for i := range c.keys {
		b.Hashes = append(b.Hashes, c.keys[i].hash)
	}
	return b
}

func (c *callers) callAll(p *process) {
	c.try(p, c.everyKey())
	c.w.orders.callAll(p)
}

func (c *callers) allServed() bool {
	var served [keyCount]bool
	for _, p := range c.w.processes() {
		if c.try(p, c.everyKey()); p.running() {
			for i, o := range c.result.Outcomes {
				served[i] = served[i] || o.OK()
			}
		}
	}
	return !slices.Contains(served[:], false)
}

// anyBatch may name a key several times. offset is that of the clock which checks an Advance.
func (c *callers) anyBatch(offset time.Duration) allocator.Batch {
	w := c.w
	b := allocator.Batch{Op: allocator.Next, Count: pick[int64](w, 1, 1, 1, 7, 6000), Hashes: make([]uint64, pick(w, 1, 1, 2, 5))}
	for i := range b.Hashes {
		b.Hashes[i] = c.keys[w.rand.IntN(keyCount)].hash
	}
	switch n := w.rand.IntN(10); {
	case n < 2 || n == 9 && c.holding:
		b.Op = allocator.Sync
	case n < 4 && c.holding:
		b.Count, b.Hold, b.Hashes = 1, pick(w, 300*time.Millisecond, 3*time.Second, time.Minute), b.Hashes[:min(len(b.Hashes), 2)]
		for tagged := w.chance(0.5); tagged && len(b.IDs) < len(b.Hashes); c.tags++ {
			b.IDs = append(b.IDs, c.tags+1)
		}
	case n < 7 && c.greedy:
		b.Op = allocator.Advance
		horizon := w.wall() + offset.Microseconds()
		for _, hash := range b.Hashes {
			b.IDs = append(b.IDs, pick(w, horizon, horizon-300_000, c.keyOf(hash).told+50))
		}
	}
	return b
}

// try makes one attempt at one node, and reports whether every key was answered, if only provisionally.
func (c *callers) try(p *process, b allocator.Batch) bool { return c.tryThen(p, b, func(bool) {}) }

// tryThen tells of the end of an attempt that it has reported as answered.
func (c *callers) tryThen(p *process, b allocator.Batch, ended func(answered bool)) bool {
	if !p.running() {
		return false
	}
	if c.w.standby {
		c.result = new(allocator.Result)
	}
	r, began := c.result, c.w.now
	answered := checkedNode{p.node, p}.Answer(&b, r) == 0
	if !answered {
		ended = func(bool) {}
	}
	if !r.Provisional() {
		c.deliver(&b, r, began)
		ended(true)
		return answered
	}
	var withdrawn int
	p.serve(func() {
		withdrawn = p.dispatch.Confirm(context.Background(), 15*time.Second, &b, r)
		c.deliver(&b, r, began)
	}, func(finished bool) { ended(finished && withdrawn == 0) })
	return answered
}

// callPatiently has a node wait and forward.
func (c *callers) callPatiently(p *process, b allocator.Batch) {
	if p == nil || p.node.Lifecycle() != node.Ready || b.Op == allocator.Advance {
		return
	}
	w, began, wait := c.w, c.w.now, pick(c.w, 100*time.Millisecond, time.Second)
	if c.hasty {
		wait = time.Second
	} else if c.gapless {
		wait = 15 * time.Second
	}
	var told [keyCount]int64
	for i := range told {
		told[i] = c.keys[i].told
	}
	p.serve(func() {
		var r allocator.Result
		p.answer(context.Background(), dispatch.Trip{Wait: wait}, &b, &r)
		c.deliver(&b, &r, began)
		for i, o := range r.Outcomes {
			switch k := b.Hashes[i] >> 32; {
			case !o.Answered() && c.unfailing && !p.stopping():
				w.broke(service, "a call at %s failed with no fault", p.address)
			case o.OK() && b.Op == allocator.Sync && (r.IDs[i] < told[k] || r.IDs[i] > c.keys[k].told):
				w.broke(order, "%s, key %d: a forwarded max is %d", p.address, k, r.IDs[i])
			}
		}
	}, func(bool) {})
}

// deliver checks that a caller got IDs that were issued for its keys during its call, and only it.
func (c *callers) deliver(b *allocator.Batch, r *allocator.Result, began time.Duration) {
	var last [keyCount]int64
	for i, o := range r.Outcomes {
		if b.Op != allocator.Next || !o.OK() {
			continue
		}
		n, id := b.Hashes[i]>>32, r.IDs[i]
		at, fresh := c.keys[n].undelivered[id]
		if repeatable := len(b.IDs) > 0; !repeatable && (!fresh || at < began || id <= last[n]) {
			c.w.broke(order, "key %d: a caller got %d, which was not issued for it", n, id)
		}
		last[n] = id
		delete(c.keys[n].undelivered, id)
	}
}

// requireDelivery fails if an ID was burned.
func (c *callers) requireDelivery() {
	for n := range c.keys {
		for id, at := range c.keys[n].undelivered {
			if at < c.w.now-time.Second {
				c.w.broke(gaps, "key %d: %d was burned with no fault", n, id)
			}
		}
	}
}
