package resp

import (
	"context"
	"sync"
	"time"
)

// queuedBytes of requests behind a wait end it. A client that has gone is only found by reading past them, and with a
// larger buffer the connection would be on a loan from the budget, which is called in before the longest wait is over.
const queuedBytes = 8 << 10

// await resumes the parked command, whose earlier replies have been flushed. It reads on meanwhile, and ends the wait
// when the client goes or the door closes.
func (c *conn) await() {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	if len(c.in) < queuedBytes {
		c.shrink()
	}
	// Shutdown sets closing and then a deadline of its own, so one of the two is seen.
	if len(c.in) >= queuedBytes || c.socket.SetReadDeadline(time.Time{}) != nil || c.door.closing.Load() {
		cancel()
		c.resume(ctx)
		return
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		defer cancel()
		c.readAhead()
	})
	c.resume(ctx)
	_ = c.socket.SetReadDeadline(time.Now())
	reader.Wait()
}

// readAhead leaves any error for the next read to meet again.
func (c *conn) readAhead() {
	for len(c.in) < queuedBytes {
		if len(c.in) == cap(c.in) {
			c.in = append(make([]byte, 0, queuedBytes), c.in...)
		}
		n, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		c.in = c.in[:len(c.in)+n]
		if err != nil {
			return
		}
	}
}
