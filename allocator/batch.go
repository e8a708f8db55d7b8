package allocator

import (
	"slices"
	"time"

	"github.com/seqd/seqd/group"
)

// Op is what a batch does with each of its keys. The values travel between nodes.
type Op uint8

const (
	// Next takes Count IDs for each key. The result is the first of them. With Hold, a key's entry in
	// IDs, if there is one and it is not 0, is a tag: a repeat of it gets the same answer.
	Next Op = iota
	// Sync reads each key's max and settled ID.
	Sync
	// Advance raises each key to at least its entry in IDs.
	Advance
	// Commit ends the hold on each key's entry in IDs, whose message is stored.
	Commit
	// Abort ends the hold on each key's entry in IDs, which will have no message.
	Abort
)

// Batch is one operation on many keys. A hash may repeat, and is then served in order.
type Batch struct {
	Op     Op
	Hashes []uint64
	// IDs has an entry for each hash if the Op takes one.
	IDs []int64
	// Count is at least 1 for Next.
	Count int64
	// Hold, if positive, is for how long Next holds the IDs.
	Hold time.Duration
}

// Outcome is what became of one key. The values travel between nodes.
type Outcome uint8

const (
	// Done is a plain answer.
	Done Outcome = iota
	// Jumped is an answer from a key that stood at an ID which may never have been issued.
	Jumped
	// AtCeiling means that the key must wait for a raise, which is now due.
	AtCeiling
	// NotOpen means that the key's group is not open here.
	NotOpen
	// NoLease means that the lease is not running.
	NoLease
	// NotHeld refuses to end a hold that expired, was lost, or ended the other way.
	NotHeld
	// HoldsFull refuses a hold, and takes no ID, because the node has too many.
	HoldsFull
)

// Answered reports whether the key needs no further attempt.
func (o Outcome) Answered() bool { return o < AtCeiling || o > NoLease }

// OK reports whether the key got what was asked for.
func (o Outcome) OK() bool { return o <= Jumped }

// Result holds an entry for each key of a batch. Reusing one makes a batch free of allocation.
type Result struct {
	// IDs is 0 for a key that was not answered.
	IDs      []int64
	Outcomes []Outcome
	// Settled is filled by Sync only.
	Settled []int64

	sorter
	warmer group.Warmer
}

// Reset gives each key of a batch the outcome o and no ID.
func (r *Result) Reset(b *Batch, o Outcome) {
	n := len(b.Hashes)
	r.IDs, r.Outcomes, r.Settled = resize(r.IDs, n), resize(r.Outcomes, n), r.Settled[:0]
	if b.Op == Sync {
		r.Settled = resize(r.Settled, n)
		clear(r.Settled)
	}
	clear(r.IDs)
	for i := range r.Outcomes {
		r.Outcomes[i] = o
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Do answers what it can of a batch, and returns the number of keys left unanswered.
//
// The lease is checked here, after the batch has been received. A process that stalls after the check
// may answer late, but only calls that began while it was still the owner.
func (a *Allocator) Do(b *Batch, r *Result) (unanswered int) {
	n := len(b.Hashes)
	now, valid := a.cfg.Lease.Check()
	if !valid {
		r.Reset(b, NoLease)
		return n
	}
	r.Reset(b, NotOpen)
	unanswered = n
	groups, entries := r.sort(a.cfg.Table, b.Hashes)
	for _, index := range groups {
		a.owned[index].bytes.Load() // a lock that missed the cache would wait alone
	}
	for done := int32(0); len(groups) > 0; {
		window := a.lockSome(groups)
		end := r.ends[window[len(window)-1]]
		unanswered -= a.serve(entries[done:end], b, r, now)
		var change usage
		for _, index := range window {
			a.unlock(int(index), r.ends[index]-done, &change)
			done, r.ends[index] = r.ends[index], 0
		}
		a.apply(change)
		groups = groups[len(window):]
	}
	a.shed()
	return unanswered
}

// windowSize is how many groups are locked together. Their cache misses overlap. With many more, what was
// warmed is out of the nearest cache again before it is used.
const windowSize = 32

// lockSome locks and returns the first few of the groups. It waits only while it holds none, so two
// batches cannot deadlock.
func (a *Allocator) lockSome(groups []int32) []int32 {
	a.owned[groups[0]].mu.Lock()
	n := 1
	for n < min(len(groups), windowSize) && a.owned[groups[n]].mu.TryLock() {
		n++
	}
	return groups[:n]
}

// serve runs keys whose groups are locked, and returns how many it answered.
func (a *Allocator) serve(entries []entry, b *Batch, r *Result, now time.Duration) (answered int) {
	room := a.roomForHolds()
	if len(entries) > 1 && b.Op != Commit && b.Op != Abort {
		for _, e := range entries {
			if g := a.owned[e.group].group; g != nil {
				r.warmer.Add(g, e.key)
			}
		}
		r.warmer.Warm()
	}
	for _, e := range entries {
		s, i := &a.owned[e.group], e.position
		if s.group == nil {
			continue
		}
		switch b.Op {
		case Next:
			if b.Hold > 0 {
				r.IDs[i], r.Outcomes[i] = s.nextHeld(e, b, now, &room)
			} else {
				first, jumped, ok := s.group.Next(e.key, b.Count)
				r.IDs[i], r.Outcomes[i] = s.taken(first, b.Count, jumped, ok)
			}
		case Sync:
			id, exact := s.group.Max(e.key)
			r.IDs[i], r.Settled[i], r.Outcomes[i] = id, s.group.Settled(e.key, id, now), answer(!exact)
		case Commit, Abort:
			if r.Outcomes[i] = NotHeld; s.group.End(e.key, b.IDs[i], b.Op == Commit, now) {
				r.Outcomes[i] = Done
			}
		case Advance:
			from, _ := s.group.Max(e.key)
			r.Outcomes[i] = s.advance(e.key, b.IDs[i])
			if r.Outcomes[i] == Done {
				a.jumped(Jump{Group: int(e.group), From: from, To: b.IDs[i]})
			}
		}
		if r.Outcomes[i].Answered() {
			answered++
		}
	}
	return answered
}

func (a *Allocator) unlock(index int, keys int32, change *usage) {
	s := &a.owned[index]
	if s.group != nil {
		s.heat += uint32(keys)
		if s.top() > s.mark {
			a.enqueue(index)
		}
	}
	s.recount(change)
	s.mu.Unlock()
}

func answer(jumped bool) Outcome {
	if jumped {
		return Jumped
	}
	return Done
}

// taken turns what a group's Next returned into an answer.
func (s *ownedGroup) taken(first, count int64, jumped, ok bool) (int64, Outcome) {
	if !ok {
		s.want = max(s.want, first+count-1)
		return 0, AtCeiling
	}
	return first, answer(jumped)
}

func (s *ownedGroup) advance(key uint64, id int64) Outcome {
	// A leap says nothing about how fast the group is, so it must not grow the step.
	leap := max(0, id-s.top())
	s.since, s.sampled = s.since+leap, s.sampled+leap
	if !s.group.Advance(key, id) {
		s.want = max(s.want, id)
		return AtCeiling
	}
	return Done
}
