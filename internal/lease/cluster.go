package lease

import (
	"time"

	"github.com/seqd/seqd/internal/store"
)

// The names of the records that a namespace has one of.
const (
	eraName    = "era"
	slotsName  = "slots" // the encoded router.Table
	rosterName = "nodes"
	goneName   = "gone"
	movesName  = "moves" // a token that every claim and release of a group rewrites
)

// A member is an identity within an era, as "era/identity". Its three records are named after it.
type member string

func memberOf(era, id string) member { return member(era + "/" + id) }

func (m member) heartbeat() string  { return "b/" + string(m) }
func (m member) renewCount() string { return "r/" + string(m) }
func (m member) workCount() string  { return "w/" + string(m) }

func (m member) erase() []store.Change {
	return []store.Change{
		{Name: m.heartbeat(), Blind: true},
		{Name: m.renewCount(), Blind: true},
		{Name: m.workCount(), Blind: true},
	}
}

// The stages of an era.
const (
	eraHalted  = "halted"  // no floor, until an operator begins another era
	eraWaiting = "waiting" // no floor yet
	eraOpen    = "open"
)

type era struct {
	id    string
	stage string
	// floor is the era's own once it is open. Until then it is the previous era's, if that is known.
	floor int64
	// history is the store's history for which the era's records are known to be whole.
	history string
}

func (e era) encode() string { return encode(e.id, e.stage, decimal(e.floor), e.history) }

func parseEra(raw string) (era, error) {
	f := scan(eraName, raw)
	e := era{id: f.text(), stage: f.text(), floor: f.number(), history: f.text()}
	if e.id == "" || e.stage != eraHalted && e.stage != eraWaiting && e.stage != eraOpen {
		f.fail()
	}
	return e, f.err
}

// The roster lists the identities that have a heartbeat, oldest first. The two change together.
func parseRoster(raw string) (ids []string, err error) {
	if raw == "" {
		return nil, nil
	}
	f := scan(rosterName, raw)
	for f.more() {
		ids = append(ids, f.text())
	}
	return ids, f.err
}

// State is a node's word on whether groups should be placed on it.
type State string

// The states of a node.
const (
	Joining State = "joining"
	// Isolated is Joining for a node that cannot exchange calls with the others, so nobody waits for it.
	Isolated State = "isolated"
	Serving  State = "serving"
	Leaving  State = "leaving"
)

// revision is that of the rules which this release follows.
const revision = 1

type heartbeat struct {
	// count is the renewal count that was written with it, and acked is the last that the store had
	// acknowledged before. The node would miss acked, whereas it may never learn that count landed.
	count, acked int64
	lease        time.Duration
	wall         int64
	state        State
	address      string
	// confirmed is the last history in which the node found its write counts intact.
	confirmed string
	badClock  bool
	// revision is 0 for the first release, which ends its heartbeat before this.
	revision int64
}

func (h heartbeat) encode() string {
	clock := "ok"
	if h.badClock {
		clock = "bad"
	}
	return encode(decimal(h.count), decimal(h.acked), decimal(h.lease.Microseconds()), decimal(h.wall),
		string(h.state), h.address, h.confirmed, clock, decimal(h.revision))
}

func parseHeartbeat(name, raw string) (heartbeat, error) {
	f := scan(name, raw)
	h := heartbeat{
		count: f.number(), acked: f.number(), lease: time.Duration(f.number()) * time.Microsecond,
		wall: f.number(), state: State(f.text()), address: f.text(), confirmed: f.text(),
		badClock: f.text() == "bad",
	}
	if f.more() {
		h.revision = f.number()
	}
	return h, f.err
}

// countsKept is how long an expelled node's write counts stay. With them it can tell, should it come
// back, that it was expelled and not forgotten.
const countsKept = 24 * time.Hour

// listAsGone returns the changes that add members to the list of those gone, whose value is raw, and
// that erase a few who have been on it long enough. An unreadable list costs only stray records.
func listAsGone(raw string, now int64, members ...member) []store.Change {
	const mostErased = 16
	var changes []store.Change
	var kept []string
	for f := scan(goneName, raw); f.more(); {
		m, at := member(f.text()), f.number()
		if now-at > countsKept.Microseconds() && len(changes) < mostErased*3 {
			changes = append(changes, m.erase()...)
		} else {
			kept = append(kept, string(m), decimal(at))
		}
	}
	for _, m := range members {
		kept = append(kept, string(m), decimal(now))
	}
	return append(changes, store.Change{Name: goneName, Old: raw, New: encode(kept...)})
}

// lastGone returns when the list of those gone, whose value is raw, was last added to.
func lastGone(raw string) (last int64) {
	for f := scan(goneName, raw); f.more(); {
		f.text()
		last = max(last, f.number())
	}
	return last
}
