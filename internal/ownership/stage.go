package ownership

import (
	"fmt"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/standby"
)

// A stage is where one group stands on this node. Only an open one answers.
//
//	            claimSent            claimStored            countersReady         givenUp
//	elsewhere ────────────▶ claiming ───────────▶ fetching ──────────────▶ open ─────────▶ closed
//	  ▲  │                     │                     │                      │              │  ▲
//	  └──│─────────────────────┴─────────────────────┴────── notOurs ───────┴──────────────┘  │
//	     └──────────────────────────────────── releaseLost ───────────────────────────────────┘
type stage uint8

const (
	elsewhere stage = iota
	// claiming lasts until the store has acknowledged the claim, or that it never landed.
	claiming
	// fetching waits for the last owner's counters, if there are any to wait for.
	fetching
	open
	// closed is final for the group's epoch. However the release turns out, its counters may already be in
	// use elsewhere, so the group opens again only through a new claim.
	closed
)

type event uint8

const (
	claimSent event = iota
	claimStored
	countersReady
	givenUp
	// notOurs is a record that is not this session's: it was released, or a claim failed, or another node
	// has taken it.
	notOurs
	// releaseLost is a release that was read back and then lost in a failover.
	releaseLost
)

func (s stage) after(e event) stage {
	switch {
	case s == elsewhere && e == claimSent:
		return claiming
	case s == claiming && e == claimStored:
		return fetching
	case s == fetching && e == countersReady:
		return open
	case s == open && e == givenUp, s == elsewhere && e == releaseLost:
		return closed
	case s != elsewhere && e == notOurs:
		return elsewhere
	}
	panic(fmt.Sprintf("ownership: event %d in stage %d", e, s))
}

// A standing is all that this node knows of one group.
type standing struct {
	index  int
	stage  stage
	record *lease.Record
	// stale says that the record is to be read again.
	stale bool
	// token is the last release seen of the group, and seenAt is when.
	token  string
	seenAt time.Duration
	// replaced is the record that the last claim replaced. The claim takes its token out of the store, so
	// that the counters are used once, and only this remembers it.
	replaced lease.Record
	// handoff is the last that the group left in, and closedIn the epoch that this ended.
	handoff  *handoff
	closedIn int64
	// doubted says that the store has not acknowledged the last release.
	doubted bool

	protection
	// copies are sealed, and have this group as another node had it.
	copies []*standby.Copy
	// orphanedLink is the last that a record named when its owner had lost the group, and orphanedAt is since when.
	orphanedLink string
	orphanedAt   time.Duration
}

func (g *standing) on(e event) { g.stage = g.stage.after(e) }

func in(s stage) func(*standing) bool { return func(g *standing) bool { return g.stage == s } }

// beginClaim returns the ceiling to claim the group with.
func (h *holdings) beginClaim(g *standing, floor, horizon int64) (ceiling int64) {
	g.on(claimSent)
	g.replaced = *g.record
	base := max(g.record.Ceiling, floor)
	if hasCounters(g.record, floor) {
		return base
	}
	// A group that starts from its ceiling gets its first raise in the same write.
	return max(base, min(base+h.cfg.Step, horizon))
}

// hasCounters reports whether a record is a release in this era. Any from before it is below the floor.
func hasCounters(r *lease.Record, floor int64) bool { return r.Token != "" && r.Ceiling >= floor }

// endClaim takes in a record that the store has acknowledged since the claim was sent.
func (h *holdings) endClaim(g *standing) {
	was := &g.replaced
	if !h.session.Owns(g.record) || g.record.Epoch != was.Epoch+1 {
		g.on(notOurs)
		return
	}
	g.on(claimStored)
	owner, listed := h.view.Peer(was.Owner)
	switch {
	case was.Ceiling < h.session.Floor():
		h.openAtCeiling(g, Recovery)
	case was.Ceiling == 0 && was.Owner == "":
		h.open(g, group.New(0))
	case g.copyFor(was) != nil:
		h.counts.Promotions.Add(1)
		if h.cfg.Promoted != nil {
			h.cfg.Promoted(g.index, was.Owner)
		}
		h.open(g, g.copyFor(was).Take(g.index))
	case was.Token == "":
		h.counts.Takeovers.Add(1)
		h.openAtCeiling(g, Crash)
	case h.savedUnder(was.Token):
		h.inherit(g, h.cfg.Saved.Take(g.index))
	case was.Owner == h.session.ID():
		h.inherit(g, h.outbox.takeBack(was.Token, g.index))
	case listed && was.Successor != "":
		h.inbox.expect(owner, was.Token, g.index)
		h.cfg.WakeFetch()
	default:
		h.inherit(g, nil)
	}
}

// inherit ends a planned move. The group starts from its counters, or from its ceiling if there are none.
func (h *holdings) inherit(g *standing, counters *group.Group) {
	if counters != nil && counters.High() <= g.replaced.Ceiling {
		h.counts.Received.Add(1)
		h.open(g, counters)
		return
	}
	h.counts.FailedHandoffs.Add(1)
	if g.replaced.Successor == "" {
		h.openAtCeiling(g, FileMissing)
	} else {
		h.openAtCeiling(g, PullFailed)
	}
}

func (h *holdings) openAtCeiling(g *standing, why Cause) {
	base := max(g.replaced.Ceiling, h.session.Floor())
	h.jumps.note(Jump{Group: g.index, Cause: why, Owner: g.replaced.Owner, From: g.replaced.Ceiling, To: base})
	h.open(g, group.New(base))
}

func (h *holdings) open(g *standing, counters *group.Group) {
	g.on(countersReady)
	counters.Raise(g.record.Ceiling)
	h.alloc.Open(g.index, counters)
}

// close moves an open group's counters into a handoff, and returns about how much memory they take.
func (h *holdings) close(g *standing, to *handoff) (bytes int64) {
	g.on(givenUp)
	counters := h.alloc.Close(g.index)
	g.handoff, g.closedIn = to, g.record.Epoch
	to.counters.Groups[g.index] = counters
	h.counts.Given.Add(1)
	_, bytes = counters.Size()
	holds, remembered := counters.Holds()
	return bytes + (holds+remembered)*holdBytes
}

// reconcile follows the records. An open group that is another's has long lost its lease, or waits for a
// standby that has taken it. Dropping it keeps its raises from blocking the others'.
func (h *holdings) reconcile() {
	for i := range h.groups {
		g := &h.groups[i]
		switch ours := h.session.Owns(g.record); {
		case !ours && g.stage > claiming:
			h.alloc.Close(g.index)
			h.uncover(g, false)
			g.on(notOurs)
		case ours && g.stage == elsewhere && g.handoff != nil && g.record.Epoch == g.closedIn:
			g.on(releaseLost)
		}
	}
}
