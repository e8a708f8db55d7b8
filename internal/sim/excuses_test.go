package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
)

// excuses knows what the faults have done, and so which jumps and recoveries "When IDs jump" allows.
type excuses struct {
	w *world
	// eras may end in a recovery.
	eras map[string]bool
	// vouched is the last history that was seen recorded in the era.
	vouched string
	// disturbedTill is the end of the last thing that may keep a node out of a repair, and lostAt is when
	// the store last ceased to have an open era.
	disturbedTill, lostAt time.Duration
	sessions              map[string]*fate
	// unreachable is for how long an address has failed to pull from an identity, since it last could.
	unreachable map[[2]string]time.Duration
	// unpulled is the same for each group's last pull, which others may have overtaken.
	unpulled map[pullOf]failedPull
	// logged has where each group's keys were said to jump to.
	logged map[int]map[int64]bool
}

type pullOf struct {
	address, from string
	group         int
}

type failedPull struct {
	token     string
	failedFor time.Duration
}

// A fate is what became of one identity.
type fate struct {
	process *process
	// lost says that it ended without passing its groups on.
	lost bool
	// unlisted says that another has taken it off the roster, in any history.
	unlisted bool
	// ousted has the records that a standby has claimed from it, in any history.
	ousted             []string
	sentLeave          bool
	savedAt, renewedAt time.Duration
}

func newExcuses(w *world) excuses {
	return excuses{
		w: w, eras: map[string]bool{}, sessions: map[string]*fate{},
		unreachable: map[[2]string]time.Duration{}, unpulled: map[pullOf]failedPull{}, logged: map[int]map[int64]bool{},
	}
}

func (e *excuses) fate(id string) *fate {
	if e.sessions[id] == nil {
		e.sessions[id] = &fate{}
	}
	return e.sessions[id]
}

// current returns the running process that still believes in an identity, or nil.
func (e *excuses) current(id string) *process {
	if p := e.fate(id).process; p != nil && p.process == p && p.identity() == id {
		return p
	}
	return nil
}

// recovery allows the era that some data holds to end.
func (e *excuses) recovery(data *storetest.Memory) {
	if era := fieldsOf(data, "era"); len(era) > 0 {
		e.eras[era[0]] = true
	}
}

func (e *excuses) unlistAllBut(listed []string) {
	for _, p := range e.w.processes() {
		if id := p.identity(); id != "" && !slices.Contains(listed, id) {
			e.fate(id).unlisted = true
		}
	}
}

func (e *excuses) saved(p *process) { e.fate(p.identity()).savedAt = e.w.now }

func (e *excuses) ended(p *process) {
	e.disturb(e.w.now)
	for _, f := range e.sessions {
		f.lost = f.lost || f.process == p && !f.sentLeave
	}
}

// troubled reports whether a fault has struck a process within the time that can get it expelled.
func (e *excuses) troubled(p *process) bool {
	return p.troubledTill > 0 && e.w.now < p.troubledTill+2*lease.Skew
}

// lapsed reports whether a process has not renewed since a fault that outlasted its lease. An outage of
// the store puts off the expulsion or the resignation that follows, for however long it lasts.
func (e *excuses) lapsed(p *process) bool {
	return e.fate(p.identity()).renewedAt < p.lapsedTill && e.w.now < e.w.store.calmSince()+2*lease.Skew
}

// sent sees each write that a process sends.
func (e *excuses) sent(p *process, changes []store.Change) {
	for _, c := range changes[1:min(3, len(changes))] {
		switch {
		case !strings.HasPrefix(c.Name, "b/"):
		case c.New != "":
			e.fate(identityIn(c.Name)).process = p
		case identityIn(c.Name) == p.identity():
			f := e.fate(p.identity())
			// A node resigns only if its writes have failed, and a drain can be overtaken by that.
			if f.sentLeave, f.lost = true, f.lost || e.troubled(p) || e.lapsed(p) || p.lostReplies > 1; !f.lost && !p.stopping() {
				e.w.broke(gaps, "%s resigned with no fault", p.address)
			}
		}
	}
}

// pulled sees the end of each attempt to pull counters.
func (e *excuses) pulled(p *process, from string, want ownership.Pull, took time.Duration, err error) {
	if pair := [2]string{p.address, from}; err == nil {
		delete(e.unreachable, pair)
	} else {
		e.unreachable[pair] += took
	}
	for _, group := range want.Groups {
		of := pullOf{p.address, from, group}
		switch last := e.unpulled[of]; {
		case err == nil:
			delete(e.unpulled, of)
		case last.token == want.Token:
			e.unpulled[of] = failedPull{want.Token, last.failedFor + took}
		default:
			e.unpulled[of] = failedPull{want.Token, took}
		}
	}
}

// watchVouching allows a recovery if the history has changed and a listed node is in no state to vouch.
func (e *excuses) watchVouching(history string) {
	if history == e.vouched || e.w.durable {
		return
	}
	era := fieldsOf(e.w.store.Memory, "era")
	if len(era) == 0 {
		return
	}
	if era[3] == history {
		e.vouched = history
	}
	if run, _, _ := strings.Cut(history, "-"); strings.HasPrefix(era[3], run+"-") {
		return
	}
	listed := fieldsOf(e.w.store.Memory, "nodes")
	if len(listed) == 0 || slices.ContainsFunc(listed, func(id string) bool {
		f := e.fate(id)
		return f.process.process != f.process || f.lost || f.sentLeave || e.troubled(f.process) && e.w.now-f.renewedAt > lease.Skew*9/10
	}) {
		e.eras[era[0]] = true
	}
}

// judgeWrite sees each change that lands. by is nil for an operator.
func (e *excuses) judgeWrite(by *process, c store.Change, old string) {
	switch {
	case c.Name == "era":
		e.judgeEra(by, strings.Fields(old), strings.Fields(c.New))
	case strings.HasPrefix(c.Name, "g/"):
		const owner, standby = 1, 7
		if was, now := strings.Fields(old), strings.Fields(c.New); len(was) > standby && len(now) > owner && was[standby] == now[owner] {
			f := e.fate(was[owner])
			f.ousted = append(f.ousted, c.Name)
		}
	case strings.HasPrefix(c.Name, "b/") && c.New != "":
		e.fate(identityIn(c.Name)).renewedAt = e.w.now
	case strings.HasPrefix(c.Name, "b/") && !c.Blind:
		f := e.fate(identityIn(c.Name))
		f.lost, f.unlisted = true, true
		if victim := e.current(identityIn(c.Name)); victim != nil && !f.sentLeave && !e.troubled(victim) && !e.lapsed(victim) && !e.outlasted(victim) {
			e.w.broke(gaps, "%s was expelled with no fault", victim.address)
		}
	}
}

func (e *excuses) disturb(till time.Duration) { e.disturbedTill = max(e.disturbedTill, till) }

// judgeEra sees the era record change. A loss may always begin an era. That may end at the floor only if
// some node was in no state to repair it.
func (e *excuses) judgeEra(by *process, was, now []string) {
	const id, stage, mark = 1, 2, 5
	w, wasOpen, marked := e.w, len(was) > 0 && was[stage] == "open", func(era []string, with string) bool { return len(era) > mark && era[mark] == with }
	switch {
	case now[stage] != "open" && (len(was) == 0 || was[id] != now[id]):
		e.unlistAllBut(nil)
		e.lostAt = cmp.Or(e.lostAt, w.now)
		if wasOpen && by != nil && !e.eras[was[id]] {
			w.broke(gaps, "%s began an era, though nothing was lost and every node could vouch", by.address)
		}
		if !marked(now, "repairable") {
			e.disturb(w.now + w.rideOut)
		}
	case wasOpen || now[stage] != "open":
	case marked(now, "repaired"):
		for _, p := range w.processes() {
			f := e.fate(p.identity())
			f.unlisted = f.lost
		}
		e.lostAt = 0
	default:
		rides := w.rideOut > 0 && !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.firstRelease })
		if marked(was, "repairable") && rides && max(e.disturbedTill, w.store.calmSince()) < e.lostAt-3*lease.Skew {
			w.broke(gaps, "%s set a floor, though every node could have repaired the store", by.address)
		}
		e.lostAt = 0
		e.disturb(w.now + lease.Skew)
	}
}

// outlasted reports whether an outage, too short for a node with a longer lease to notice, may have cut
// this one off for longer than its own.
func (e *excuses) outlasted(victim *process) bool {
	return e.w.now < e.w.store.calmSince()+2*lease.Skew &&
		slices.ContainsFunc(e.w.processes(), func(p *process) bool { return p.lease > victim.lease })
}

// judgeJump sees each jump that a node logs.
func (e *excuses) judgeJump(p *process, j ownership.Jump) {
	w, owner := e.w, e.fate(j.Owner)
	if e.logged[j.Group] == nil {
		e.logged[j.Group] = map[int64]bool{}
	}
	e.logged[j.Group][j.To] = true
	var allowed bool
	switch j.Cause {
	case ownership.Recovery:
		allowed = j.To == p.node.View().Floor
	case ownership.Crash:
		allowed = owner.lost || j.Owner == "" && p.node.View().Repair.Number > 0
		// Only a loss of the standby's claim leaves the record with an owner that has seen it.
		allowed = allowed || w.store.lostWrites && slices.Contains(owner.ousted, lease.GroupRecord(j.Group).Name)
	case ownership.PullFailed:
		failedFor := max(e.unreachable[[2]string{p.address, j.Owner}], e.unpulled[pullOf{p.address, j.Owner, j.Group}].failedFor)
		allowed = owner.lost || !owner.sentLeave && e.current(j.Owner) == nil || failedFor > p.lease*5/2
	case ownership.FileMissing:
		allowed = owner.process.tampered || w.now-owner.savedAt > w.countersWait*9/10
	case ownership.Evicted:
		allowed = w.maxBytes < 1<<20
	case ownership.Advanced:
		allowed = w.callers.greedy
	}
	if !allowed || w.callers.gapless {
		w.broke(gaps, "%s let group %d jump to %d, and no fault allows it: %s", p.address, j.Group, j.To, j.Cause)
	}
}
