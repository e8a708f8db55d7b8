package resp

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"time"
)

const (
	// A connection starts with ownBytes for requests, and grows to pipelineBytes while reads fill it. Only
	// a single request makes it larger. It shrinks again after a quiet lookEvery.
	ownBytes      = 2 << 10
	pipelineBytes = 64 << 10
	// replyBytes is how much is answered before it is written.
	replyBytes = 256 << 10

	lookEvery = 500 * time.Millisecond
	// A stranger must send a token, and anyone the rest of a request, within these.
	admitTimeout   = 10 * time.Second
	requestTimeout = 30 * time.Second
	// Redis clients expect a pooled connection to last. Dead ones are found by TCP keepalive.
	idleTimeout = time.Hour
)

// A conn moves bytes between a socket and its session.
type conn struct {
	socket net.Conn
	*session
	// writeNow, if not nil, writes what fits without waiting. backlog is nil while that is all.
	writeNow func([]byte) int
	backlog  *backlog

	// in holds what has been read and not yet answered.
	in []byte
	// heard says that bytes came since the last look, and answered that a request was completed.
	heard, answered bool
	// idle says that the read deadline is the end of the connection's time, and not the next look.
	idle bool
}

// loop sets deadlines once for each look, since one for each request would cost as much as answering it.
func (c *conn) loop() {
	defer c.socket.Close()
	defer c.finishWriting()
	opened := time.Now()
	// TLS keeps a handshake's error for good, so it must not meet the deadline of a look.
	if secure, ok := c.socket.(*tls.Conn); ok {
		if secure.SetDeadline(opened.Add(admitTimeout)) != nil || c.door.closing.Load() || secure.HandshakeContext(c.door.life) != nil {
			return
		}
	}
	c.in = make([]byte, 0, ownBytes)
	for lastAnswer := opened; ; {
		now := time.Now()
		if c.answered || c.idle {
			lastAnswer = now
			c.meter.Keep(c.footprint(), true)
		}
		giveUp := lastAnswer.Add(idleTimeout)
		if !c.admitted {
			giveUp = opened.Add(admitTimeout)
		} else if len(c.in) > 0 || c.transaction != nil {
			giveUp = lastAnswer.Add(requestTimeout)
		}
		if now.After(giveUp) {
			return
		}
		if c.backlog != nil && c.backlog.size() == 0 && !c.finishWriting() {
			return
		}
		c.idle = !c.heard && c.admitted && len(c.in) == 0 && c.transaction == nil && c.backlog == nil
		if c.heard, c.answered = false, false; c.idle {
			c.shrink()
		} else {
			giveUp = now.Add(lookEvery)
		}
		// Shutdown sets closing and then a deadline of its own, so one of the two is seen.
		if c.socket.SetReadDeadline(giveUp) != nil || c.door.closing.Load() {
			return
		}
		err := c.pump()
		for c.isParked() && !c.quit {
			c.await()
			c.answered = true
			c.received(0)
		}
		if c.quit || err != nil && (c.idle || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
	}
}

// pumpPlainly reads and answers until received says to stop, or a read fails.
func (c *conn) pumpPlainly() error {
	for {
		n, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		if n > 0 && !c.received(n) || err != nil {
			return err
		}
	}
}

// received answers what n more bytes complete, and reports whether to read on under the same deadlines.
func (c *conn) received(n int) bool {
	c.patience = 0
	c.heard, c.in = true, c.in[:len(c.in)+n]
	full, done := len(c.in) == cap(c.in), 0
	for more := true; more && !c.quit && !c.isParked(); {
		used := c.serve(c.in[done:])
		done, more = done+used, len(c.out.data) >= replyBytes
		c.flush()
		c.keepPace()
	}
	if done > 0 {
		c.in, c.answered = c.in[:copy(c.in, c.in[done:])], true
	}
	switch {
	case len(c.in) == cap(c.in), full && cap(c.in) < pipelineBytes && !c.meter.Tight():
		c.grow()
	case len(c.in) == 0 && (c.footprint() > 4*replyBytes || c.meter.Tight()):
		c.shrink()
	}
	c.keep(c.footprint())
	return !c.quit && !c.idle && !c.isParked()
}

// keepPace makes a client that does not read wait its turn, once the node is short of room.
func (c *conn) keepPace() {
	if c.backlog == nil || c.quit {
		return
	}
	room, err := c.meter.Reserve(c.door.life, 0)
	room.Release()
	if err != nil {
		c.hangUp(err)
		c.flush()
	}
}

func (c *conn) flush() {
	data := c.out.data
	c.out.data = data[:0]
	if cap(data) > 2*replyBytes {
		c.out.data = nil // or it would stay, uncounted, while its copy waits in the backlog
	}
	if len(data) > 0 && c.writeNow != nil && (c.backlog == nil || c.backlog.size() == 0 && c.finishWriting()) {
		data = data[c.writeNow(data):]
	}
	if len(data) > 0 {
		if c.backlog == nil {
			c.backlog = newBacklog(c.door.life, c.socket, c.meter)
		}
		c.quit = !c.backlog.add(slices.Clone(data)) || c.quit
	}
}

// finishWriting waits for the backlog, and reports whether the client got all of it.
func (c *conn) finishWriting() bool {
	if c.backlog != nil && c.backlog.wait() {
		c.backlog = nil
	}
	return c.backlog == nil
}

func (c *conn) grow() {
	c.keep(c.footprint() + cap(c.in))
	if !c.quit {
		c.in = append(make([]byte, 0, 2*cap(c.in)), c.in...)
	}
}

// shrink gives back the buffers of a connection that is between requests.
func (c *conn) shrink() {
	if c.footprint() > 2*ownBytes {
		c.in, c.out.data, c.run = append(make([]byte, 0, ownBytes), c.in...), nil, run{}
		c.parser = parser{maxArgs: c.parser.maxArgs, maxBytes: c.parser.maxBytes}
		c.keep(c.footprint())
	}
}

// footprint leaves out the backlog, which keeps its own count.
func (c *conn) footprint() int {
	p := &c.parser
	// An argument's slice and hash are counted from when its span is known, since they come all at once.
	const perArgument = 8 + 24 + 8
	bytes := cap(c.in) + cap(c.out.data) + 8*(cap(c.run.hashes)+cap(c.run.ids)) + perArgument*max(cap(p.args), cap(p.spans)) + cap(p.unquoted)
	if c.transaction != nil {
		bytes += c.transaction.bytes
	}
	return bytes
}

// keep waits until the budget has room for the connection's buffers.
func (c *conn) keep(bytes int) {
	open := c.meter.Keep(bytes, false)
	c.quit = c.quit || !open
}
