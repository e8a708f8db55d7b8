package sim

import (
	"errors"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/node"
)

// An answer is what a node made of one key. If it is given, now or after a standby has acknowledged it, it must
// be right as of the instant at which it was made.
type answer struct {
	p  *process
	at time.Duration

	op         allocator.Op
	arg, count int64
	hold       time.Duration

	id, settled int64
	outcome     allocator.Outcome
	// original is an earlier answer with the same tag and ID.
	original *answer

	given, withdrawn bool
}

// A checkedNode has every answer checked.
type checkedNode struct {
	*node.Node
	p *process
}

func (n checkedNode) Answer(b *allocator.Batch, r *allocator.Result) int {
	c, unanswered := &n.p.w.callers, n.Node.Answer(b, r)
	if r.Provisional() {
		c.provisional[r] = make([]*answer, len(b.Hashes))
	}
	for i, o := range r.Outcomes {
		if !o.Answered() || o == allocator.HoldsFull {
			continue
		}
		if a := c.made(n.p, b, r, i); r.Provisional() {
			c.provisional[r][i] = a
		} else {
			c.give(c.keyOf(b.Hashes[i]), a)
		}
	}
	n.p.pump()
	return unanswered
}

func (n checkedNode) Conclude(b *allocator.Batch, r *allocator.Result) int {
	c, withdrawn := &n.p.w.callers, n.Node.Conclude(b, r)
	if withdrawn > 0 && c.unfailing {
		c.w.broke(gaps, "%s took an answer back with no fault", n.p.address)
	}
	for i, a := range c.provisional[r] {
		switch {
		case a == nil:
		case r.Outcomes[i].Answered():
			c.give(c.keyOf(b.Hashes[i]), a)
		default:
			a.withdrawn = true
		}
	}
	delete(c.provisional, r)
	return withdrawn
}

func (c *callers) made(p *process, b *allocator.Batch, r *allocator.Result, i int) *answer {
	k := c.keyOf(b.Hashes[i])
	a := &answer{p: p, at: c.w.now, op: b.Op, count: b.Count, hold: b.Hold, id: r.IDs[i], outcome: r.Outcomes[i]}
	if len(b.IDs) > 0 {
		a.arg = b.IDs[i]
	}
	if b.Op == allocator.Sync {
		a.settled = r.Settled[i]
	}
	if attempt := [2]int64{a.arg, a.id}; b.Op == allocator.Next && a.arg != 0 {
		if a.original = k.attempts[attempt]; a.original == nil {
			k.attempts[attempt] = a
		}
	}
	if c.w.trace != nil {
		c.w.logf("%s key %d in group %d: op %d %v gives %d, outcome %d, provisional %v", p.address, k.hash>>32, k.group, b.Op, b.IDs, a.id, a.outcome, r.Provisional())
	}
	k.open = append(k.open, a)
	return a
}

func (c *callers) give(k *key, a *answer) {
	c.answered++
	a.given = true
	w, n, stood, err := c.w, k.hash>>32, a.id, k.review()
	switch a.op {
	case allocator.Next:
		if stood--; a.arg != 0 && c.repeated(k, a) {
			return
		}
		if k.undelivered[a.id] = a.at; a.hold > 0 {
			c.write(k, a)
		}
	case allocator.Commit, allocator.Abort:
		k.writers[a.arg].ended(a)
	default:
	}
	switch {
	case errors.Is(err, errUnmarked):
		w.broke(gaps, "%s, key %d: %v", a.p.address, n, err)
	case err != nil:
		w.broke(order, "%s, key %d: %v", a.p.address, n, err)
	case a.outcome == allocator.Jumped && !w.excuses.logged[k.group][stood]:
		w.broke(gaps, "%s, key %d: a jump to %d has no log line", a.p.address, n, stood)
	}
}

// review goes through the open answers in the order in which they were made.
func (k *key) review() (err error) {
	k.ledger = k.closed
	decided := 0
	for i, a := range k.open {
		err = errors.Join(err, k.enter(a))
		if i == decided && (a.given || a.withdrawn || a.p.process != a.p) {
			k.closed, decided = k.ledger, i+1
		}
	}
	k.open = k.open[decided:]
	return err
}

func (l *ledger) enter(a *answer) error {
	jumped := a.outcome == allocator.Jumped
	switch {
	case a.op == allocator.Next && !a.given:
		l.burn(a.id + a.count - 1)
	case !a.given:
	case a.original != nil:
		l.told = max(l.told, a.id)
	case a.op == allocator.Next:
		return l.issued(a.id, a.count, jumped)
	case a.op == allocator.Sync:
		return l.synced(a.id, a.settled, !jumped)
	case a.op == allocator.Advance:
		l.told = max(l.told, a.arg)
	}
	return nil
}
