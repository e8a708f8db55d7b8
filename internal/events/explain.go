package events

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Unknown stands for a number that the key's owner did not give.
const Unknown = -1

// Key is where a key stands now.
type Key struct {
	// Group and Key are what router.Table.Locate returns.
	Group int
	Key   uint64
	// Max and Exact are as in a Sync. Base is the group's, and is read after them. Either number may be Unknown.
	Max, Base int64
	Exact     bool
}

// A cause is an event that moved a key, or may have. to is 0 if the record does not say where.
type cause struct {
	*event
	to      int64
	certain bool
}

// An inquiry holds the record against a key. The key's own numbers rule events out, and show when one is missing.
type inquiry struct {
	Key
	causes []cause
	// gaps say why the causes may not be all.
	gaps, notes []string
	// baseFound says that an event accounts for the base, and baseSetAt is when that began.
	baseFound bool
	baseSetAt int64
	// inherited is a base that may have come from other keys' groups in a move, and so shows nothing of this key.
	inherited int64
	// above is a base that is higher than the key.
	above int64
}

// Explain returns the events that made a key jump, and what may be missing from them.
func (r Record) Explain(k Key) *seqdv1.ExplainResponse {
	q, events, base := inquiry{Key: k}, r.all(), k.Base
	if k.Max != Unknown && k.Base > k.Max {
		q.Base, q.above = Unknown, base
	}
	for _, e := range events {
		if e.Kind != advance {
			q.tryGroupEvent(e)
		}
	}
	if base > 0 && !q.baseFound && slices.ContainsFunc(events, func(e *event) bool { return e.Kind == moved && e.Renumbered }) {
		q.Base, q.inherited = Unknown, base
	}
	q.tryAdvances(events)
	q.findGaps(r, events)
	slices.SortStableFunc(q.causes, func(a, b cause) int {
		// A key only rises, which orders its jumps whatever the nodes' clocks say.
		if a.to != 0 && b.to != 0 {
			return cmp.Compare(b.to, a.to)
		}
		return cmp.Compare(b.Ended, a.Ended)
	})
	reply := &seqdv1.ExplainResponse{Group: int32(k.Group), Summary: q.verdict(), Complete: len(q.gaps) == 0, Notes: append(q.gaps, q.notes...)}
	for _, c := range q.causes {
		reply.Causes = append(reply.Causes, &seqdv1.Cause{Event: c.message(), Effect: c.effect(), To: c.to, Certain: c.certain})
	}
	return reply
}

func bound(n int64) int64 {
	if n == Unknown {
		return math.MaxInt64
	}
	return n
}

// tryGroupEvent looks at an event that moves whole groups, by raising their bases.
func (q *inquiry) tryGroupEvent(e *event) {
	if e.Kind != recovery && (e.Renumbered || !e.Groups.has(q.Group)) {
		return
	}
	if e.Kind == standbyTakeover {
		q.notes = append(q.notes, fmt.Sprintf("The group's standby took over at %s. That made no jump, though calls in flight may have left gaps.", date(e.Began)))
	}
	var m move
	if i := slices.IndexFunc(e.Moves, func(m move) bool { return m.Group == q.Group }); i >= 0 {
		m = e.Moves[i]
	} else if e.Low == e.High {
		m.To = e.Low
	} else if !q.baseFound && e.Low <= q.Base && q.Base <= e.High {
		m.To = q.Base
	}
	if !e.Kind.jumps() || cmp.Or(m.To, e.Low) > min(bound(q.Max), bound(q.Base)) {
		return
	}
	if m.To == q.Base {
		q.baseFound, q.baseSetAt = true, e.Began
	}
	if e.Kind == eviction && m.Key == q.Key.Key {
		q.notes = append(q.notes, fmt.Sprintf("The group's counters were evicted at %s. This key was its highest, and stayed where it was.", date(e.Began)))
		return
	}
	q.causes = append(q.causes, cause{e, m.To, true})
}

// advanced reports whether the key stands where an advance put it: above the base, at an ID that was never issued.
func (q *inquiry) advanced() bool { return q.Base != Unknown && q.Max > q.Base && !q.Exact }

func (q *inquiry) maxFound() bool {
	return slices.ContainsFunc(q.causes, func(c cause) bool { return c.to == q.Max })
}

// tryAdvances names those that list the key, and then those that are too large to say.
func (q *inquiry) tryAdvances(events []*event) {
	var large []*event
	for _, e := range events {
		if e.Kind != advance || e.Renumbered || !e.Groups.has(q.Group) || e.Low > bound(q.Max) {
			continue
		}
		switch to := q.listedIn(e); {
		case to != 0:
			q.causes = append(q.causes, cause{e, to, true})
		case e.Partial:
			large = append(large, e)
		default:
			q.noteNeighbour(e)
		}
	}
	large = slices.DeleteFunc(large, q.passedBy)
	reaching := slices.DeleteFunc(slices.Clone(large), func(e *event) bool { return e.High < q.Max })
	only := q.advanced() && !q.maxFound() && len(reaching) == 1
	for _, e := range large {
		if only && e == reaching[0] {
			q.causes = append(q.causes, cause{e, q.Max, true})
		} else {
			q.causes = append(q.causes, cause{event: e})
		}
	}
}

func (q *inquiry) listedIn(e *event) (to int64) {
	for _, m := range e.Moves {
		if m.Group == q.Group && m.Key == q.Key.Key && m.To <= bound(q.Max) {
			to = m.To
		}
	}
	return to
}

// passedBy reports whether an earlier jump had put the key where it still is, or above all that an advance did.
func (q *inquiry) passedBy(e *event) bool {
	return slices.ContainsFunc(q.causes, func(c cause) bool { return c.Ended < e.Began && c.to != 0 && c.to >= min(bound(q.Max), e.High) })
}

// noteNeighbour says when an advance of another key accounts for most of the height of the group's last jump.
func (q *inquiry) noteNeighbour(e *event) {
	i := slices.IndexFunc(e.Moves, func(m move) bool { return m.Group == q.Group && m.To <= q.Base && m.To > q.Base/2 })
	if i >= 0 && q.baseFound && e.Began < q.baseSetAt && slices.ContainsFunc(q.causes, func(c cause) bool { return c.to == q.Base && c.Kind != recovery }) {
		q.notes = append(q.notes, fmt.Sprintf("It went so high because another key of its group had been advanced to %d, at %s.", e.Moves[i].To, date(e.Began)))
	}
}

func (q *inquiry) findGaps(r Record, events []*event) {
	if q.Max == 0 {
		return // it has never moved
	}
	gap := func(format string, args ...any) { q.gaps = append(q.gaps, fmt.Sprintf(format, args...)) }
	switch {
	case q.inherited > 0:
		gap("Keys of its group that have no counter stand at %d. `seqd move` may have brought that from another group.", q.inherited)
	case q.above > 0:
		gap("Keys of its group that have no counter stand above it, at %d. Either `seqd move` put it in that group, or the group has just jumped.", q.above)
	case q.Base > 0 && !q.baseFound:
		gap("Every key of its group jumped to %d, in an event that the record does not have.", q.Base)
	case q.Base == Unknown:
		gap("Its owner gave no account of the group, so a jump may be missing from the record.")
	}
	if q.advanced() && !q.maxFound() && !slices.ContainsFunc(q.causes, func(c cause) bool { return !c.certain && c.High >= q.Max }) {
		gap("It was advanced to %d, in an event that the record does not have.", q.Max)
	}
	// While the base is 0 no whole group has jumped.
	matters := func(section int) bool { return q.Base != 0 || section == advancesSection }
	for i, s := range r.sections {
		if i != nodesSection && i != outagesSection && matters(i) && s.Jumped.has(q.Group) {
			gap("The record no longer has the %s up to %s, and some of them may have moved this key.", subjects[i], date(s.Dropped))
		}
	}
	if slices.ContainsFunc(events, func(e *event) bool {
		return e.Renumbered && e.Kind.jumps() && e.Kind != recovery && matters(e.Kind.section())
	}) {
		gap("`seqd move` has changed the groups, so the events before it cannot be traced to keys.")
	}
	if r.sections[jumpsSection].Created == 0 {
		gap("%s", beganLate)
	}
}

func (q *inquiry) verdict() string {
	i := slices.IndexFunc(q.causes, func(c cause) bool { return c.certain })
	switch {
	case i >= 0 && q.Base > 0 && !q.baseFound && q.causes[i].to < q.Base:
		return "It has jumped, and the record does not have the last cause."
	case i >= 0:
		return fmt.Sprintf("It has jumped. The last cause on record is %s, at %s.", reasons[q.causes[i].Kind], date(q.causes[i].Began))
	case q.advanced() && len(q.causes) > 0:
		return "It was advanced, and the record cannot tell in which event."
	case q.Base > 0 && !q.baseFound || q.advanced():
		return "It has jumped, and the record does not have the cause."
	case len(q.causes) > 0:
		return "No event is known to have moved it, but a large advance may have."
	case len(q.gaps) > 0:
		return "No event on record has moved it, but the record may lack one."
	}
	return "No event has made it jump."
}

var reasons = map[kind]string{
	takeover: "a crash of its owner", failedHandoff: "a failed handoff", countersMissing: "the loss of saved counters",
	recovery: "a recovery of the store", eviction: "an eviction at --max-memory", advance: "an advance",
}

func (c cause) effect() string {
	to := fmt.Sprint(c.to)
	if c.to == 0 {
		to = fmt.Sprintf("an ID between %d and %d", c.Low, c.High)
	}
	switch {
	case !c.certain:
		return "This key may have been among them; there were too many to list."
	case c.Kind == advance:
		return "This key was advanced to " + to + "."
	case c.Kind == recovery:
		return "This key, used or not, went on from the floor, " + to + "."
	case c.Kind == eviction:
		return "This key, used or not, went on from its group's highest counter, " + to + ", unless it stood there already."
	}
	return "This key, used or not, went on from its group's ceiling, " + to + "."
}
