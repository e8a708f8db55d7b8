package lease

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

// A phase is where a session stands. Only a working one has a lease.
//
//	           witnessed               past the floor
//	joining ─────────────▶ recovering ───────────────▶ working
//	   ▲                       │                          │
//	   └──────── lapse ────────┴──────────────────────────┘
//
//	any ── leave sent ──▶ leaving          any ── removed, expelled, or a floor ──▶ ended
//
// A session keeps its phase while it rides out an outage, and through a repair.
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

// Session is a node's membership under one identity: in one era, and in those that repair it.
type Session struct {
	Table *router.Table

	cfg   *Config
	id    string
	slots Slots

	// until is when the lease ends. It is nil unless the session is working, and written under mu.
	until    atomic.Pointer[Instant]
	resigned atomic.Bool

	// readRenewals is the renewal count as the last Read found it. It belongs to the goroutine that writes records.
	readRenewals store.Change

	// Node.Beat reads without the lock what it alone writes.
	mu     sync.Mutex
	phase  phase
	worked bool // it has had a lease
	place
	lastOpen era

	heldTill  Instant // until then, no peer can have expelled this session
	renewedAt Instant // when the last renewal in an open, whole store was sent
	rideTill  Instant // promises extend the lease no further; zero unless the stored heartbeat allows for a ride
	askedAt   time.Duration

	names     []name
	knowledge knowledge
	// Every ceiling is to be read when catchUps is behind owed.
	owed, catchUps int64

	// The rest belongs to Node.Beat.
	renewals    count
	steadySince time.Duration // the first acknowledgement since the last lapse or change of era or history
	joinInDoubt bool          // an attempt to join got no answer
	serving     bool          // its heartbeat has said so
	statement   string        // from its entry into a repairable era until it has cleared that up
	sentRepair  int64         // the number of the last repair that it tried to end, which others may have seen
	left        []string      // the eras that it has been carried out of
}

// A place is where a session stands in the store, as last read.
type place struct {
	era       era
	member    member
	rawEra    string
	rawRoster string // the last that listed this session
	history   string // the only one whose acknowledgements count
	work      count
	renewed   int64  // the last renewal count that was acknowledged
	hasRead   bool   // records have been read in this era, so no write rests on a reading from the last
	forgot    bool   // a record was found older than it had been written
	reported  string // the last era and history for which a record's write asked for a beat
}

func (n *Node) newSession(p *poll) *Session {
	s := &Session{Table: n.slots.table, cfg: &n.cfg, id: n.cfg.token(), slots: n.slots}
	s.moveTo(p)
	return s
}

// moveTo starts the session's records afresh in a poll's era. The lock is held, if others can see the session.
func (s *Session) moveTo(p *poll) {
	m := memberOf(p.era.id, s.id)
	s.place = place{era: p.era, member: m, rawEra: p.rawEra, history: p.history, work: count{name: m.workCount()}}
	s.renewals = count{name: m.renewCount()}
}

func (s *Session) enter(next phase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setPhase(next)
}

func (s *Session) setPhase(next phase) {
	if next != working {
		s.until.Store(nil)
	}
	s.phase, s.worked = next, s.worked || next == working
}

// safely returns the part of a span that this node may count on. Peers count all of it, from a later
// start. The tenth allows for a difference in the rates of the two clocks.
func safely(d time.Duration) time.Duration { return d - d/10 }

// acknowledged takes in a heartbeat that was sent and then acknowledged, and reports whether the session
// had lapsed in between. For all that it can tell it is then new, or was expelled in writes that the
// store has lost, so it must be witnessed again.
func (s *Session) acknowledged(sent, now Instant, first bool) (lapsed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lapsed = !now.before(s.heldTill)
	if lapsed {
		s.setPhase(joining)
	}
	if lapsed || first {
		s.steadySince = now.Mono
	}
	s.heldTill = later(s.heldTill, sent.add(safely(s.cfg.Lease)))
	return lapsed
}

// witnessed ends the wait for the other nodes.
func (s *Session) witnessed() {
	if s.phase == joining {
		s.enter(recovering)
	}
}

// extend lets the lease run, after a heartbeat that was sent at the given time to an open, whole store.
func (s *Session) extend(e era, sent Instant, rides bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renewedAt = sent
	if rides {
		s.rideTill = sent.add(safely(s.cfg.RideOut))
	}
	if s.phase == recovering && sent.Wall > e.floor {
		s.setPhase(working)
	}
	if s.phase == working {
		s.until.Store(new(s.heldTill))
	}
}

// promised lets the lease run, after every named node has answered a question that was asked at the given time.
func (s *Session) promised(asked Instant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askedAt = asked.Mono
	till := asked.add(safely(s.cfg.Lease)).capped(s.rideTill)
	if until := s.until.Load(); until != nil && till.Mono > until.Mono {
		s.heldTill = later(s.heldTill, till)
		s.until.Store(&till)
	}
}

// stopRiding comes before a heartbeat that lets strangers expel the session after one lease.
func (s *Session) stopRiding() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rideTill = Instant{}
}

func (s *Session) heldAt(now Instant) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.before(s.heldTill)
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

func (s *Session) opened() era {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastOpen
}

// Era returns the era that set the floor. This and the two floors are settled once the lease has run.
func (s *Session) Era() string { return s.opened().public() }

// Floor returns the least that any ceiling counts as.
func (s *Session) Floor() int64 { return s.opened().floor }

// TimeFloor is Floor for ceilings that are times. A repair restores only those that its nodes had read.
func (s *Session) TimeFloor() int64 {
	e := s.opened()
	return max(e.floor, e.repair.After)
}

// Resign gives up all groups at once, for a node that can renew but do nothing else. It rejoins, and
// for a while is given groups only if no other node serves.
func (s *Session) Resign() {
	s.resigned.Store(true)
	s.cfg.Wake()
}
