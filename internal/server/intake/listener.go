// Package intake bounds what clients can make a node hold: connections, and the memory of their calls from
// the first byte of a request to the last of its reply.
package intake

import (
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Port describes one listener.
type Port struct {
	Name           string
	MaxConnections int
	// Refusal, if not nil, words a message in the port's protocol, for a connection over the limit.
	Refusal func(message string) string
	// Budget is shared by all ports.
	Budget *Budget
	Log    *slog.Logger
}

// Listener closes connections over the limit at once. Left in the backlog they would hang instead.
type Listener struct {
	net.Listener
	port          Port
	open, refused atomic.Int64
	warnings      rate.Sometimes
}

// Limit puts a port's limits on a TCP listener.
func Limit(l net.Listener, port Port) *Listener {
	return &Listener{Listener: l, port: port, warnings: rate.Sometimes{Interval: 10 * time.Second}}
}

// Name is the port's.
func (l *Listener) Name() string { return l.port.Name }

// Connections returns how many are open, how many may be, and how many have been refused.
func (l *Listener) Connections() (open, limit, refused int64) {
	return l.open.Load(), int64(l.port.MaxConnections), l.refused.Load()
}

// Accept returns the next connection that is within the limit.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if tcp, ok := socket.(*net.TCPConn); ok && l.open.Load() < int64(l.port.MaxConnections) {
			l.open.Add(1)
			return &conn{TCPConn: tcp, listener: l, gone: make(chan struct{}), turns: make(chan struct{}, turns)}, nil
		}
		l.refuse(socket)
	}
}

func (l *Listener) refuse(socket net.Conn) {
	l.refused.Add(1)
	message := fmt.Sprintf("this node has too many connections: the limit is %d on each port; see --max-connections", l.port.MaxConnections)
	l.warn(message)
	if l.port.Refusal != nil {
		_, _ = socket.Write([]byte(l.port.Refusal(message))) // a new socket has room, so this does not block
	}
	_ = socket.Close()
}

func (l *Listener) warn(message string) {
	l.warnings.Do(func() { l.port.Log.Warn(message, "port", l.port.Name) })
}
