//go:build unix

package resp

import (
	"cmp"
	"io"
	"syscall"
)

// pump is pumpPlainly with a third fewer system calls. A plain Read tries the socket before it waits, and
// after a reply that try nearly always finds nothing. A read that did not fill the buffer has shown the
// socket to be empty, so this waits at once. The runtime remembers bytes that arrive in between, for as
// long as the one call of RawConn.Read lasts. A close that came with the last bytes is seen at the next look.
func (c *conn) pump() error {
	socket, ok := c.socket.(syscall.Conn)
	if !ok {
		return c.pumpPlainly()
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	var open int // good for as long as the read lasts, and only reads lead to writes
	c.writeNow = func(data []byte) int {
		n, _ := syscall.Write(open, data) // the backlog meets any error again
		return max(n, 0)
	}
	defer func() { c.writeNow = nil }()
	err = raw.Read(func(fd uintptr) (stop bool) {
		open = int(fd)
		room := c.in[len(c.in):cap(c.in)]
		n, err := syscall.Read(open, room)
		switch {
		case err == syscall.EAGAIN:
			return false
		case err == syscall.EINTR:
			return true
		case n <= 0:
			failed = cmp.Or(err, io.EOF)
			return true
		}
		return !c.received(n) || n == len(room)
	})
	return cmp.Or(failed, err)
}
