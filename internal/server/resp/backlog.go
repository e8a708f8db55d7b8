package resp

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/server/intake"
)

const (
	writeTimeout = 30 * time.Second
	// Above maxBacklog the client is no longer read.
	maxBacklog = 32 << 20
)

// A backlog writes replies in the background. Clients send a whole pipeline before they read, so a node that
// waited for room to write would never get the end of a long one.
type backlog struct {
	socket net.Conn
	life   context.Context
	meter  intake.Meter

	mu      sync.Mutex
	changed sync.Cond
	chunks  [][]byte
	bytes   int // queued, or being written
	failed  bool
}

func newBacklog(life context.Context, socket net.Conn, meter intake.Meter) *backlog {
	b := &backlog{socket: socket, life: life, meter: meter}
	b.changed.L = &b.mu
	return b
}

func (b *backlog) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes
}

// add takes data over, and reports whether the client can still be written to.
func (b *backlog) add(data []byte) bool {
	b.meter.Hold(len(data))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes == 0 {
		go b.write()
	}
	b.chunks, b.bytes = append(b.chunks, data), b.bytes+len(data)
	for b.bytes > maxBacklog {
		b.changed.Wait()
	}
	return !b.failed
}

func (b *backlog) write() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.bytes > 0 {
		data, failed := b.chunks[0], b.failed
		b.chunks[0], b.chunks = nil, b.chunks[1:]
		b.mu.Unlock()
		// Shutdown ends life and then sets a deadline of its own, so one of the two is seen.
		if failed = failed || b.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || b.life.Err() != nil; !failed {
			_, err := b.socket.Write(data)
			failed = err != nil
		}
		b.meter.Sent(len(data))
		b.mu.Lock()
		b.bytes, b.failed = b.bytes-len(data), failed
		b.changed.Broadcast()
	}
}

// wait returns once everything is written or given up, and reports which.
func (b *backlog) wait() (written bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.bytes > 0 {
		b.changed.Wait()
	}
	return !b.failed
}
