package intake

import (
	"container/list"
	"time"
)

const (
	// A connection that borrows must finish a request every loanTime.
	loanTime = 30 * time.Second
	// While calls queue, the room is taken by whole requests and not by slow senders, so a loan waits longer.
	queuePatience = 5 * time.Second
)

// A loan is the memory of a connection's requests, beyond freeBytes. While too much is lent, borrowers are
// not read. The oldest loan is exempt, or large requests could all stall half read, and it is called in
// when another has run out of patience.
type loan struct {
	conn    *conn
	bytes   int64
	place   *list.Element
	overdue *time.Timer
	wake    chan struct{}
}

// borrow accounts for what has been read, and returns when the connection may be read further.
func (b *Budget) borrow(c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := c.unfinished.Load() - freeBytes
	if c.exempt() || bytes <= 0 {
		return // finished meanwhile, so nobody would repay
	}
	if c.loan == nil {
		c.loan = &loan{conn: c, wake: make(chan struct{}, 1), overdue: time.AfterFunc(loanTime, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.callIn(c)
		})}
		c.loan.place = b.loans.PushBack(c.loan)
	}
	l := c.loan
	b.resize(l, bytes)
	if l.bytes > b.half {
		b.callIn(c)
	}
	blocked := func() bool { return c.loan == l && b.lent > b.half && b.oldest() != l }
	for began := time.Now(); blocked(); {
		c.delayed.Store(true)
		woken := b.await(l)
		if !woken && blocked() && (b.queue.Len() == 0 || time.Since(began) >= queuePatience) {
			b.callIn(b.oldest().conn)
		}
	}
}

// await drops the lock, and reports whether the loan was woken within patience.
func (b *Budget) await(l *loan) bool {
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-l.wake:
		return true
	case <-time.After(patience):
		return false
	}
}

func (b *Budget) oldest() *loan {
	l, _ := b.loans.Front().Value.(*loan)
	return l
}

// callIn ends a loan by closing its connection, unless the bytes may be gone already.
func (b *Budget) callIn(c *conn) {
	if c.loan == nil {
		return
	}
	c.unfinished.Store(0)
	b.lower(c.loan, 0)
	forgiven := c.doubtful.Swap(false)
	if !forgiven {
		b.cutOff(c, "whose requests were too slow or too many at once")
	}
}

// repay renews a loan, since its connection has finished a request.
func (b *Budget) repay(c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.delayed.Store(false)
	if l := c.loan; l != nil {
		l.overdue.Reset(loanTime)
		b.loans.MoveToBack(l.place)
		b.lower(l, min(l.bytes, max(c.unfinished.Load()-freeBytes, 0)))
	}
}

func (b *Budget) resize(l *loan, bytes int64) {
	l.bytes, b.lent = bytes, b.lent+bytes-l.bytes
	b.tight.Store(b.lent > b.half/4*3)
}

// lower shrinks or ends a loan, and wakes those that may now go on.
func (b *Budget) lower(l *loan, bytes int64) {
	wasOver := b.lent > b.half
	b.resize(l, bytes)
	if bytes == 0 {
		l.conn.loan = nil
		l.overdue.Stop()
		b.loans.Remove(l.place)
		l.rouse()
	}
	for e := b.loans.Front(); e != nil && wasOver; e = e.Next() {
		next, _ := e.Value.(*loan)
		next.rouse()
		if b.lent > b.half {
			return
		}
	}
}

func (l *loan) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
