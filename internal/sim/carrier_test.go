package sim

import (
	"bytes"
	"slices"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/standby"
)

// A carrier is the connection of one link. A message that is lost leaves it hanging.
type carrier struct {
	link *standby.Link
	from *process
	to   string
	// These are nil until the first frame has arrived.
	remote *process
	copy   *standby.Copy
}

func (p peers) Carry(to lease.Peer, l *standby.Link) {
	p.carriers = append(p.carriers, &carrier{link: l, from: p.process, to: to.Address})
}

// pump sends the frames that are due.
func (p *process) pump() {
	p.carriers = slices.DeleteFunc(p.carriers, func(c *carrier) bool {
		if isClosed(c.link.Done()) {
			c.hangUp()
			return true
		}
		if frame, due := c.link.Next(); due {
			frame = bytes.Clone(frame)
			p.w.send(p.address, c.to, func() { c.arrive(frame) })
		}
		return false
	})
}

func (c *carrier) arrive(frame []byte) {
	other := c.from.w.listener(c.to)
	if other == nil || c.remote != nil && c.remote != other {
		c.reply(c.link.End)
		return
	}
	other.whenRunning(func() {
		var room standby.Room
		var err error
		if c.remote == nil {
			c.remote = other
			c.copy, err = other.node.Groups().Accept(c.link.Hello)
		}
		if err == nil {
			room, err = c.copy.Apply(frame)
		}
		if err != nil {
			c.reply(c.link.End)
		} else {
			c.reply(func() { c.link.Acknowledged(room) })
		}
	})
}

func (c *carrier) reply(arrive func()) {
	c.from.w.send(c.to, c.from.address, func() {
		c.from.whenRunning(func() {
			arrive()
			c.from.notifyWaiters()
		})
	})
}

func (c *carrier) hangUp() {
	c.from.w.send(c.from.address, c.to, func() {
		if c.copy != nil {
			c.remote.whenRunning(c.copy.Seal)
		}
	})
}

// resetLinks is what the kernel does for a process that has died.
func (p *process) resetLinks() {
	for _, c := range p.carriers {
		c.hangUp()
	}
	for _, other := range p.w.processes() {
		for _, c := range other.carriers {
			if c.remote == p {
				c.reply(c.link.End)
			}
		}
	}
}

func (p *process) whenRunning(do func()) {
	if p.running() {
		do()
	} else if p.process == p {
		p.w.after(p.frozenTill-p.w.now, func() { p.whenRunning(do) })
	}
}
