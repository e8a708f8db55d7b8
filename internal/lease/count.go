package lease

import "github.com/seqd/seqd/internal/store"

// A count is one of a session's two write counts. Each attempt writes a number of its own, so that one
// which lands late is never taken for another.
type count struct {
	name string
	// acked is the highest that was acknowledged, and so the least that a whole store can show. stored
	// may be higher: a write that was only read back is one that a failover is free to lose.
	acked, stored, tried int64
}

func encodeCount(n int64) string {
	if n == 0 {
		return ""
	}
	return encode(decimal(n))
}

// parseCount takes a record that is missing or unreadable for 0, which is below any acknowledged count.
func parseCount(raw string) int64 {
	if raw == "" {
		return 0
	}
	f := scan("", raw)
	return f.number()
}

func (c *count) bump() store.Change {
	c.tried++
	return store.Change{Name: c.name, Old: encodeCount(c.stored), New: encodeCount(c.tried)}
}

func (c *count) acknowledge() { c.acked, c.stored = c.tried, c.tried }

func (s *Session) workAcked() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.work.acked
}

// observe takes in a poll of the session's own era, and reports whether its write counts are intact.
func (s *Session) observe(p *poll) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	acked := p.workAcked
	if p.history != s.history {
		// A write that was acknowledged while the poll was under way belongs to the old history, so
		// it must be in the poll too. Those acknowledged from here on are ignored.
		acked, s.history, s.steadySince = s.work.acked, p.history, p.at.Mono
	}
	if s.forgot || p.workCount < acked || p.renewCount < s.renewals.acked {
		return false
	}
	s.renewals.stored = p.renewCount
	s.era, s.rawEra = p.era, p.rawEra
	if p.era.open() {
		s.lastOpen = p.era
	}
	if p.listed(s.id) {
		s.rawRoster = p.rawRoster
	}
	return true
}
