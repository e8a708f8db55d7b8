package sim

import (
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
func (c *callers) write(k *key, id int64, b *allocator.Batch, i int) {
	w, me := c.w, &writer{c: c, id: id, expires: c.w.now + b.Hold}
	k.writers[id] = me
	if len(b.IDs) > 0 {
		if k.repeats[b.IDs[i]] == nil && c.busy {
			again := allocator.Batch{Op: allocator.Next, Count: 1, Hold: b.Hold, Hashes: []uint64{k.hash}, IDs: []int64{b.IDs[i]}}
			w.after(w.upTo(2*time.Second), func() { c.insist(again, func() {}) })
		}
		k.repeats[b.IDs[i]] = me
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
	for _, p := range c.w.processes() {
		if c.try(p, b) {
			then()
			return
		}
	}
	c.w.after(c.w.upTo(2*time.Second), func() { c.insist(b, then) })
}

// repeated reports whether an answer to a tagged call is the one that it had before.
func (c *callers) repeated(k *key, tag, id int64) bool {
	first := k.repeats[tag]
	if first != nil && first.id != id && c.gapless && c.w.now < first.expires {
		c.w.broke(gaps, "a repeated call got %d and not %d, with no fault", id, first.id)
	}
	return first != nil && first.id == id
}

func (me *writer) ended(op allocator.Op, ok bool) {
	switch w := me.c.w; {
	case ok && op == allocator.Commit && me.skipped:
		w.broke(order, "%d was committed, and a reader has skipped it", me.id)
	case ok && me.over && op != me.ending:
		w.broke(order, "%d was both committed and aborted", me.id)
	case ok:
		me.ending, me.over = op, true
	case me.c.gapless && w.now < me.expires && (!me.over || op == me.ending):
		w.broke(gaps, "the hold on %d was lost with no fault", me.id)
	}
}
