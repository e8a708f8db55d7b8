package lease

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/router"
)

// A phase is where a session stands. Only a working one has a lease.
//
//	           witnessed               past the floor
//	joining ─────────────▶ recovering ───────────────▶ working
//	   ▲                       │                          │
//	   └──────── lapse ────────┴──────────────────────────┘
//
//	any ── leave sent ──▶ leaving          any ── removed, expelled, or a loss ──▶ ended
type phase uint8

const (
	// joining lasts until every other node has witnessed the session.
	joining phase = iota
	// recovering lasts until the era is open and the clock has passed its floor: usually no time at all.
	recovering
	working
	// leaving begins when a write that removes the session's records is sent, since it may land unheard.
	leaving
	ended
)

// Session is a node's membership under one identity in one era.
type Session struct {
	Era   string
	Table *router.Table

	cfg    *Config
	id     string
	member member

	// until is when the lease ends. It is nil unless the session is working.
	until    atomic.Pointer[Instant]
	resigned atomic.Bool
	renewed  atomic.Int64 // the last renewal count that was acknowledged

	// These belong to the goroutine that writes records.
	readRenewals string // the renewal count as the last Read found it

	mu        sync.Mutex
	phase     phase // written by Node.Beat alone
	era       era   // as last read
	rawEra    string
	rawRoster string // the last that listed this session
	history   string // the only one whose acknowledgements count
	work      count
	forgot    bool   // a record was found older than it had been written
	reported  string // the last era and history for which a record's write asked for a beat

	// The rest belongs to Node.Beat.
	renewals    count
	heldTill    Instant       // until then, no peer can have expelled this session
	steadySince time.Duration // the first acknowledgement since the last lapse or change of history
}

func (n *Node) newSession(p *poll) *Session {
	id := n.cfg.token()
	m := memberOf(p.era.id, id)
	return &Session{
		Era: p.era.id, Table: n.slots.table, cfg: &n.cfg, id: id, member: m,
		era: p.era, rawEra: p.rawEra, history: p.history,
		work: count{name: m.workCount()}, renewals: count{name: m.renewCount()},
	}
}

func (s *Session) enter(next phase) {
	if next != working {
		s.until.Store(nil)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase = next
}

// acknowledged takes in a heartbeat that was sent and then acknowledged, and reports whether the session
// had lapsed in between. For all that it can tell it is then new, or was expelled in writes that the
// store has lost, so it must be witnessed again.
func (s *Session) acknowledged(sent, now Instant) (lapsed bool) {
	if lapsed = !now.before(s.heldTill); lapsed {
		s.enter(joining)
		s.steadySince = now.Mono
	}
	// A peer counts the whole lease from when it first read this heartbeat, which is after it was
	// sent. The tenth allows for a difference in the rates of the two clocks.
	s.heldTill = sent.add(s.cfg.Lease - s.cfg.Lease/10)
	return lapsed
}

// witnessed ends the wait for the other nodes.
func (s *Session) witnessed() {
	if s.phase == joining {
		s.enter(recovering)
	}
}

// extend lets the lease run, after a heartbeat that was sent at the given time to a store that is whole.
func (s *Session) extend(e era, sent Instant) {
	if s.phase == recovering && e.stage == eraOpen && sent.Wall > e.floor {
		s.enter(working)
	}
	if s.phase == working {
		s.until.Store(new(s.heldTill))
	}
}

func (n *Node) endSession(reason string) {
	if n.session == nil {
		return
	}
	n.session.enter(ended)
	n.session = nil
	if reason != "" {
		n.cfg.Log.Warn("dropping all groups to join again", "reason", reason)
	}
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

// Floor returns the least that any ceiling counts as. It is settled once the lease has run.
func (s *Session) Floor() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.era.floor
}

// Resign gives up all groups at once, for a node that can renew but do nothing else. It rejoins, and
// for a while is given groups only if no other node serves.
func (s *Session) Resign() {
	s.resigned.Store(true)
	s.cfg.Wake()
}
