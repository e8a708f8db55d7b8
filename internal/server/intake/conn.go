package intake

import (
	"net"
	"sync/atomic"
	"time"
)

const (
	// chatterBytes is a read too small to count. The pings of a quiet connection would otherwise add up to a loan.
	chatterBytes = 128
	// maxRead bounds what a borrower takes before it can be made to wait.
	maxRead = 64 << 10
	// A connection receives this many requests at once. Others get in once nothing large has come for turnTime,
	// so that stalled clients behind a proxy do not hold up the rest for long.
	turns    = 3
	turnTime = 5 * time.Second
)

type conn struct {
	*net.TCPConn
	listener     *Listener
	closed, peer atomic.Bool
	gone         chan struct{} // closed with the connection
	turns        chan struct{}
	reads        atomic.Int64 // beyond freeBytes, which show that a large request is still coming
	// unfinished counts the bytes read that are not known to belong to a whole request.
	unfinished atomic.Int64
	// doubtful says that some of them may have been thrown away.
	doubtful atomic.Bool
	// delayed says that it has waited for room since it last finished a request.
	delayed atomic.Bool
	loan    *loan // under the budget's lock
	// held counts the bytes that wait for the client to read.
	held atomic.Int64
}

// exempt reports whether the budget leaves the connection out.
func (c *conn) exempt() bool { return c.closed.Load() || c.peer.Load() }

func (c *conn) budget() *Budget { return c.listener.port.Budget }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p[:min(len(p), maxRead)])
	if n <= chatterBytes {
		return n, err
	}
	unfinished := c.unfinished.Add(int64(n))
	if unfinished > freeBytes {
		c.reads.Add(1)
		c.budget().borrow(c)
	}
	if c.closed.Load() {
		return 0, net.ErrClosed // cut off, though the socket may not know yet
	}
	return n, err
}

// Write keeps a door from answering a read that was cut off as if the request were at fault.
func (c *conn) Write(p []byte) (int, error) {
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	return c.TCPConn.Write(p)
}

func (c *conn) Close() error {
	c.markClosed()
	c.budget().forget(c)
	return c.TCPConn.Close()
}

func (c *conn) markClosed() {
	already := c.closed.Swap(true)
	if !already {
		c.listener.open.Add(-1)
		close(c.gone)
	}
}

// The address is all of a connection that TLS, gRPC and net/http each pass on to a handler.
type address struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return address{c.TCPConn.LocalAddr(), c} }

// Meter is how a door says what became of a connection's bytes. The zero Meter does nothing.
type Meter struct{ conn *conn }

// MeterAt returns the Meter of the connection with this local address.
func MeterAt(local net.Addr) Meter {
	a, _ := local.(address)
	return Meter{a.conn}
}

// Received says that a request of this size has arrived whole.
func (m Meter) Received(size int) {
	c := m.conn
	if c == nil {
		return
	}
	// Headers, frames and TLS records are not in the size.
	framed := int64(size + size/128 + 1024)
	for {
		was := c.unfinished.Load()
		if was == 0 || c.unfinished.CompareAndSwap(was, max(was-framed, 0)) {
			if was > freeBytes {
				c.budget().repay(c)
			}
			return
		}
	}
}

// ReceivedAll says that no request is unfinished.
func (m Meter) ReceivedAll() { m.Keep(0, true) }

// Keep is for a door that measures its own buffers: it sets what the connection's requests take. If that
// has grown it waits for room, and it reports false if the connection has been closed. progress says
// that a request has been finished, which renews the loan, as shrinking it does.
func (m Meter) Keep(bytes int, progress bool) bool {
	c := m.conn
	if c == nil {
		return true
	}
	was := c.unfinished.Swap(int64(bytes))
	if was > freeBytes && (progress || int64(bytes) < was) {
		c.budget().repay(c)
	}
	if bytes > freeBytes && int64(bytes) > was {
		c.budget().borrow(c)
	}
	return !c.closed.Load()
}

// Delayed says that the budget has held up the unfinished request, so that its lateness is not the client's fault.
func (m Meter) Delayed() bool { return m.conn != nil && m.conn.delayed.Load() }

// Tight says that a door should do without buffers that only make it faster.
func (m Meter) Tight() bool { return m.conn != nil && m.conn.budget().tight.Load() }

// Peer takes another node's connection out of the budget, since forwards and handoffs must get through an
// overload. What a peer sends is bounded by its own --max-waiting.
func (m Meter) Peer() {
	if c := m.conn; c != nil && !c.peer.Load() {
		c.peer.Store(true)
		c.budget().forget(c)
	}
}

// Dropped says that a request of unknown size was refused or cancelled, and that its bytes are not kept.
func (m Meter) Dropped() {
	if m.conn != nil {
		m.conn.doubtful.Store(true)
	}
}

// InTurn runs receive when few others on the connection do. A client interleaves the requests that it sends
// together, so if all were asked for at once they could fill the budget before any was whole.
func (m Meter) InTurn(receive func()) {
	if m.conn != nil && m.conn.awaitTurn() {
		defer func() { <-m.conn.turns }()
	}
	receive()
}

// awaitTurn reports false if it gave up.
func (c *conn) awaitTurn() bool {
	for before := int64(-1); ; {
		select {
		case c.turns <- struct{}{}:
			return true
		default:
		}
		reads := c.reads.Load()
		if reads == before {
			return false
		}
		select {
		case c.turns <- struct{}{}:
			return true
		case <-time.After(turnTime):
			before = reads
		}
	}
}
