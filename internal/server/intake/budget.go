package intake

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// freeBytes of requests, and as many of replies, are a connection's own. Small calls never meet the lock.
	freeBytes = 16 << 10
	// patience is how long a slow client may keep memory that others need.
	patience = time.Second
)

// Budget is the memory that callers can make a node hold, on all of its ports. A call uses it in stages:
//
//	stage      counted as  when there is no room       paced by
//	arriving   lent        its connection is not read  the client, so it may be cut off
//	answering  working     it queues                   the node
//	leaving    held        others queue                the client, so it may be cut off
//
// The first stage has one half and the other two share the other. In one pool, requests could take all
// the room that is needed to answer them.
type Budget struct {
	half int64
	// tight says that lent is near its half.
	tight atomic.Bool

	mu                  sync.Mutex
	lent, working, held int64
	loans               list.List // of *loan, oldest first
	queue               list.List // of *waiter, oldest first
	debts               map[*conn]debt
	sweeping            bool
}

// NewBudget returns a Budget of this many bytes. One loan and one call may pass it, so that the largest
// requests get through.
func NewBudget(limit int64) *Budget { return &Budget{half: limit / 2, debts: map[*conn]debt{}} }

// forget stops counting a connection that has become exempt.
func (b *Budget) forget(c *conn) {
	if c.unfinished.Load() <= freeBytes && c.held.Load() <= freeBytes {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.writeOff(c)
}

func (b *Budget) writeOff(c *conn) {
	if c.loan != nil {
		b.lower(c.loan, 0)
	}
	b.setDebt(c, 0, 0)
}

func (b *Budget) cutOff(c *conn, why string) {
	c.markClosed()
	b.writeOff(c)
	// Closing waits for a read in progress, which may be this caller's or may be waiting for the lock.
	go func() {
		_ = c.SetLinger(0) // or the kernel would keep what is unsent
		_ = c.TCPConn.Close()
		c.listener.warn("closed a connection " + why + "; see --max-request-memory")
	}()
}
