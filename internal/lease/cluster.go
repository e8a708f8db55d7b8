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
	// segmentsName lists the segments that have a record, since a node cannot list records.
	segmentsName = "segments"
	// lineageName lists the eras and attempts of the moves that brought the namespace here.
	lineageName = "lineage"
)

// A member is an identity within an era, as "era/identity". Its records are named after it.
type member string

func memberOf(era, id string) member { return member(era + "/" + id) }

func membersOf(era string, ids []string) []member {
	members := make([]member, len(ids))
	for i, id := range ids {
		members[i] = memberOf(era, id)
	}
	return members
}

func (m member) heartbeat() string  { return "b/" + string(m) }
func (m member) renewCount() string { return "r/" + string(m) }
func (m member) workCount() string  { return "w/" + string(m) }
func (m member) statement() string  { return "c/" + string(m) }

func (m member) erase() []store.Change {
	return []store.Change{
		{Name: m.heartbeat(), Blind: true},
		{Name: m.renewCount(), Blind: true},
		{Name: m.workCount(), Blind: true},
		{Name: m.statement(), Blind: true},
	}
}

// The roster lists the identities that have a heartbeat, oldest first. The two change together.
func parseRoster(raw string) (ids []string, err error) { return parseList(rosterName, raw) }

func parseList(name, raw string) (items []string, err error) {
	if raw == "" {
		return nil, nil
	}
	f := scan(name, raw)
	for f.more() {
		items = append(items, f.text())
	}
	return items, f.err
}

// countsKept is how long an expelled node's write counts stay. With them it can tell, should it come
// back, that it was expelled and not forgotten.
const countsKept = 24 * time.Hour

// listAsGone returns the changes that add members to the list of those gone, whose value is raw, and
// that erase a few who have been on it long enough. An unreadable list costs only stray records.
func listAsGone(raw string, now int64, members ...member) []store.Change {
	const mostErased = 48 // records
	var changes []store.Change
	var kept []string
	for f := scan(goneName, raw); f.more(); {
		m, at := member(f.text()), f.number()
		if now-at > countsKept.Microseconds() && len(changes) < mostErased {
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
