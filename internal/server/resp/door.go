// Package resp is the door for Redis clients: INCR and its kin, the SEQ commands, and what stock clients
// send unasked, over RESP2 and RESP3. The commands that arrive together are answered as one batch.
package resp

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
)

// Config sets up a Door.
type Config struct {
	Gate    *access.Gate
	Version string
	// IgnoreExpire accepts EXPIRE and its kin, which then do nothing.
	IgnoreExpire bool
	// ClusterAddress is the host:port at which cluster-mode clients reach this node. If it is empty they are refused.
	ClusterAddress string
	TLS            bool
}

// Refusal is the whole reply to a connection that is over the limit. Clients know its first words.
func Refusal(message string) string { return "-ERR max number of clients reached: " + message + "\r\n" }

// Door accepts Redis clients.
type Door struct {
	service  *service.Service
	cfg      Config
	commands commands

	// life ends when Shutdown gives up, and with it every call that still waits.
	life context.Context
	end  context.CancelFunc
	// closing makes each connection end once it has answered what it has read.
	closing atomic.Bool

	mu      sync.Mutex
	conns   map[*conn]struct{}
	serving sync.WaitGroup
}

// New returns a door that is not yet serving.
func New(svc *service.Service, cfg Config) *Door {
	d := &Door{service: svc, cfg: cfg, commands: cfg.commands(), conns: map[*conn]struct{}{}}
	d.life, d.end = context.WithCancel(context.Background())
	svc.AnnounceRedisPort(cfg.ClusterAddress)
	return d
}

// Serve accepts connections until the listener is closed.
func (d *Door) Serve(listener net.Listener) {
	for id := int64(1); ; id++ {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of file descriptors, or the client has gone
			continue
		}
		d.start(&conn{socket: socket, session: d.newSession(id, intake.MeterAt(socket.LocalAddr()))})
	}
}

func (d *Door) start(c *conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing.Load() {
		_ = c.socket.Close()
		return
	}
	d.conns[c] = struct{}{}
	d.serving.Go(func() {
		c.loop()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.conns, c)
	})
}

func (d *Door) each(do func(net.Conn) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for c := range d.conns {
		_ = do(c.socket)
	}
}

// Shutdown answers what has been read, and closes every connection. When the context ends it cuts off
// whoever is left.
func (d *Door) Shutdown(ctx context.Context) {
	d.closing.Store(true)
	d.each(func(socket net.Conn) error { return socket.SetReadDeadline(time.Now()) })
	defer d.end()
	defer context.AfterFunc(ctx, func() {
		d.end()
		d.each(func(socket net.Conn) error { return socket.SetWriteDeadline(time.Now()) })
	})()
	d.serving.Wait()
}
