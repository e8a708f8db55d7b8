package sim

import (
	"cmp"
	"time"

	"github.com/seqd/seqd/allocator"
)

// A writer is a backend that has taken a held ID.
type writer struct {
	c       *callers
	id      int64
	expires time.Duration
	// skipped says that a reader was told that the ID had settled before its message was stored.
	skipped bool
	// ending is the operation that has succeeded, if over.
	ending allocator.Op
	over   bool
}

// write plays a writer. It may repeat its call, stalls, and then commits or aborts at whichever node will
// answer. Now and then it goes on to try the other.
func (c *callers) write(k *key, a *answer) {
	w, id := c.w, a.id
	me := &writer{c: c, id: id, expires: cmp.Or(a.original, a).at + a.hold}
	k.writers[id] = me
	if a.arg != 0 {
		if k.repeats[a.arg] == nil && c.busy {
			again := allocator.Batch{Op: allocator.Next, Count: 1, Hold: a.hold, Hashes: []uint64{k.hash}, IDs: []int64{a.arg}}
			w.after(w.upTo(2*time.Second), func() { c.insist(again, func() {}) })
		}
		k.repeats[a.arg] = me
	}
	if !c.busy {
		return
	}
	ops := pick(w, []allocator.Op{allocator.Commit, allocator.Abort}, []allocator.Op{allocator.Commit, allocator.Commit}, []allocator.Op{allocator.Abort, allocator.Commit})
	ending := func(op allocator.Op) allocator.Batch {
		return allocator.Batch{Op: op, Hashes: []uint64{k.hash}, IDs: []int64{id}}
	}
	w.after(w.upTo(pick(w, 10*time.Millisecond, time.Second, 8*time.Second)), func() {
		me.skipped = k.settled >= id
		c.insist(ending(ops[0]), func() {
			if w.chance(0.3) {
				w.after(w.upTo(time.Second), func() { c.insist(ending(ops[1]), func() {}) })
			}
		})
	})
}

// insist tries a batch of one key on every node until one answers.
func (c *callers) insist(b allocator.Batch, then func()) {
	ended := func(answered bool) {
		if answered {
			then()
		} else {
			c.w.after(c.w.upTo(2*time.Second), func() { c.insist(b, then) })
		}
	}
	for _, p := range c.w.processes() {
		if c.tryThen(p, b, ended) {
			return
		}
	}
	ended(false)
}

// repeated reports whether an answer to a tagged call is the one that it had before.
func (c *callers) repeated(k *key, a *answer) bool {
	first := k.repeats[a.arg]
	if first != nil && first.id != a.id && c.gapless && a.at < first.expires {
		c.w.broke(gaps, "a repeated call got %d and not %d, with no fault", a.id, first.id)
	}
	return first != nil && first.id == a.id
}

func (me *writer) ended(a *answer) {
	switch w, op, ok := me.c.w, a.op, a.outcome.OK(); {
	case ok && op == allocator.Commit && me.skipped:
		w.broke(order, "%d was committed, and a reader has skipped it", me.id)
	case ok && me.over && op != me.ending:
		w.broke(order, "%d was both committed and aborted", me.id)
	case ok:
		me.ending, me.over = op, true
	case me.c.gapless && a.at < me.expires && (!me.over || op == me.ending):
		w.broke(gaps, "the hold on %d was lost with no fault", me.id)
	}
}
