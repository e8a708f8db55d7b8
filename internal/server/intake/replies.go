package intake

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const sweepEvery = patience / 4

// A debt is the memory, beyond freeBytes, that is freed only when a client reads.
type debt struct {
	bytes int64
	// due is what is left of the debt as it stood at since. A busy client is always in debt, but soon pays that.
	due   int64
	since time.Time
}

// Hold counts memory that stays until the client reads. It never waits, since the memory is in use already.
func (m Meter) Hold(bytes int) {
	c := m.conn
	if c == nil {
		return
	}
	held := c.held.Add(int64(bytes))
	if held > freeBytes && !c.exempt() {
		c.budget().reckon(c, 0)
	}
}

// Sent undoes Hold.
func (m Meter) Sent(bytes int) {
	c := m.conn
	if c == nil || bytes == 0 {
		return
	}
	was := c.held.Add(-int64(bytes)) + int64(bytes)
	if was > freeBytes {
		c.budget().reckon(c, int64(bytes))
	}
}

func (b *Budget) reckon(c *conn, paid int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := max(c.held.Load()-freeBytes, 0)
	if c.exempt() {
		bytes = 0
	}
	b.setDebt(c, bytes, paid)
}

func (b *Budget) setDebt(c *conn, bytes, paid int64) {
	d := b.debts[c]
	b.held += bytes - d.bytes
	d.bytes, d.due = bytes, d.due-paid
	if d.due <= 0 {
		d.due, d.since = bytes, time.Now()
	}
	if bytes == 0 {
		delete(b.debts, c)
	} else {
		b.debts[c] = d
	}
	b.advance()
}

// mostlyDebts says that readers, and not the node's own work, are what would fill the room.
func (b *Budget) mostlyDebts() bool { return b.held > b.half/2 }

func (b *Budget) watchDebts() {
	if b.full() && b.mostlyDebts() && !b.sweeping {
		b.sweeping = true
		time.AfterFunc(sweepEvery, b.sweep)
	}
}

// sweep cuts off slow readers, the largest first. Small calls add to debts without asking, so past the
// whole budget no reader is given time.
func (b *Budget) sweep() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.full() {
		largestFirst := func(x, y *conn) int { return cmp.Compare(b.debts[y].bytes, b.debts[x].bytes) }
		for _, c := range slices.SortedFunc(maps.Keys(b.debts), largestFirst) {
			if b.mostlyDebts() && (time.Since(b.debts[c].since) >= patience || b.held > 2*b.half) {
				b.cutOff(c, "that was slow to read its replies")
			}
		}
	}
	b.sweeping = false
	b.watchDebts()
}
