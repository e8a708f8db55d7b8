package lease

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/router"
)

// Session is a node's membership under one identity in one era.
type Session struct {
	Era   string
	Table *router.Table

	cfg    *Config
	id     string
	member member

	// until is when the lease ends. It is nil before the session may serve, and once it has ended.
	until    atomic.Pointer[Instant]
	resigned atomic.Bool
	renewed  atomic.Int64 // the last renewal count that was acknowledged
	// readRenewals is the renewal count as the last Read found it. It belongs to the work lane.
	readRenewals string

	mu        sync.Mutex
	era       era // as last read
	rawEra    string
	rawRoster string // the last that listed this session
	history   string // the only one whose acknowledgements count
	work      count
	forgot    bool // the work lane found a record older than one it knew
	ended     bool
	reported  string // the last era and history for which the work lane asked for a beat

	// The rest belongs to Node.Beat.
	renewals    count
	heldTill    Instant       // until then, no peer can have expelled this session
	steadySince time.Duration // the first acknowledgement since the last lapse or change of history
	witnessed   bool
	pastFloor   bool
	removing    bool // a write that removes the session's records has been sent
}

// ID returns the session's identity.
func (s *Session) ID() string { return s.id }

// Check reads the monotonic clock, and reports whether the lease runs. It is over when either clock
// says so, since the monotonic one stops while a machine is suspended.
func (s *Session) Check() (now time.Duration, valid bool) {
	t, until := s.cfg.Clock(), s.until.Load()
	return t.Mono, until != nil && t.before(*until)
}

// Margin returns how long the lease would still run without another renewal.
func (s *Session) Margin() time.Duration {
	t, until := s.cfg.Clock(), s.until.Load()
	if until == nil {
		return 0
	}
	return max(0, min(until.Mono-t.Mono, time.Duration(until.Wall-t.Wall)*time.Microsecond))
}

// Horizon returns the highest ceiling that may be stored now.
func (s *Session) Horizon() int64 { return s.cfg.Clock().Wall }

// Resign gives up all groups at once, for a node that can renew but do nothing else. It rejoins, and
// for a while is given groups only if no other node serves.
func (s *Session) Resign() {
	s.resigned.Store(true)
	s.cfg.Wake()
}

// settled reports whether the work lane may use the store. The lock is held.
func (s *Session) settled() bool { return !s.ended && s.history == s.era.history }

func (s *Session) workKnown() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.work.known
}

// observe takes in a poll of the session's own era, and reports whether its write counts are intact.
func (s *Session) observe(p *poll) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := p.workKnown
	if p.history != s.history {
		// A write that was acknowledged while the poll was under way belongs to the old history, so
		// it must be in the poll too. Those acknowledged from here on are ignored.
		known, s.history, s.steadySince = s.work.known, p.history, p.at.Mono
	}
	if s.forgot || p.workCount < known || p.renewCount < s.renewals.known {
		return false
	}
	s.work.known, s.renewals.known = max(s.work.known, p.workCount), p.renewCount
	s.era, s.rawEra = p.era, p.rawEra
	if p.listed(s.id) {
		s.rawRoster = p.rawRoster
	}
	return true
}

// seeRoster takes in a roster, and reports whether it lists this session.
func (s *Session) seeRoster(raw string) bool {
	roster, _ := parseRoster(raw)
	if !slices.Contains(roster, s.id) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rawRoster = raw
	return true
}

func (n *Node) endSession(reason string) {
	s := n.session
	if s == nil {
		return
	}
	s.until.Store(nil)
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	n.session = nil
	if reason != "" {
		n.cfg.Log.Warn("dropping all groups to join again", "reason", reason)
	}
}
