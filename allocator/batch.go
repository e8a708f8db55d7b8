package allocator

import (
	"math/bits"
	"slices"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/router"
)

// Op is what a batch does with each of its keys. The values travel between nodes.
type Op uint8

const (
	// Next takes Count IDs for each key. The result is the first of them. With Hold, a key's entry in
	// IDs, if there is one and it is not 0, is a tag: a repeat of it gets the same answer.
	Next Op = iota
	// Sync reads each key's max and settled ID.
	Sync
	// Advance raises each key to at least its entry in IDs. The result is its counter from before, or 0 if it had none.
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
	// IfMissing makes Advance leave alone a key that has a counter.
	IfMissing bool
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

	sorter sorter
	warmer group.Warmer

	debts    []debt
	mirrored []group.Key
	table    *router.Table
}

// Reset gives each key of a batch the outcome o and no ID.
func (r *Result) Reset(b *Batch, o Outcome) {
	n := len(b.Hashes)
	r.forgetDebts()
	r.IDs, r.Outcomes, r.Settled = resize(r.IDs, n), resize(r.Outcomes, n), r.Settled[:0]
	if b.Op == Sync {
		r.Settled = resize(r.Settled, n)
		clear(r.Settled)
	}
	clear(r.IDs)
	clear(r.Outcomes)
	if o != Done {
		for i := range r.Outcomes {
			r.Outcomes[i] = o
		}
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Do answers what it can of a batch, and returns the number of keys left unanswered. If any group is
// mirrored, the result may be Provisional.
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
	r.Reset(b, Done)
	for waiting := r.sorter.sort(a.cfg.Table, b.Hashes, len(a.stripes)); waiting != 0; {
		index := a.lockAny(waiting)
		waiting &^= 1 << index
		unanswered += a.serveInTurns(index, r.sorter.keysOf(index), b, r, now)
		a.stripes[index].mu.Unlock()
	}
	a.shed()
	return unanswered
}

// turn is how many keys a batch answers before it lets others have their stripe.
const turn = 1024

// serveInTurns keeps the lock once a key is unanswered, or a raise could let a repeat of that key overtake it.
func (a *Allocator) serveInTurns(stripe int, keys []group.Key, b *Batch, r *Result, now time.Duration) (unanswered int) {
	for mu := &a.stripes[stripe].mu; len(keys) > turn && unanswered == 0; keys = keys[turn:] {
		if unanswered = a.serve(stripe, keys[:turn], b, r, now); unanswered == 0 {
			mu.Unlock()
			mu.Lock() // A waiter that has starved gets the lock in between.
		}
	}
	return unanswered + a.serve(stripe, keys, b, r, now)
}

// serve runs the keys of a stripe, whose lock is held, and returns how many it left unanswered.
func (a *Allocator) serve(stripe int, keys []group.Key, b *Batch, r *Result, now time.Duration) (unanswered int) {
	if a.cfg.Mirrors {
		return a.serveMirrored(stripe, keys, b, r, now)
	}
	return a.serveAlone(stripe, keys, b, r, now)
}

func (a *Allocator) serveAlone(stripe int, keys []group.Key, b *Batch, r *Result, now time.Duration) (unanswered int) {
	heat, shift := a.stripes[stripe].heat, bits.TrailingZeros(uint(len(a.stripes)))
	for _, k := range keys {
		heat[k.Group>>shift]++
	}
	if b.Op == Next && b.Hold <= 0 {
		keys = r.warmer.NextEach(a.groups, keys, b.Count, r.IDs)
	} else if len(keys) > 1 && b.Op != Commit && b.Op != Abort {
		for _, k := range keys {
			if g := a.groups[k.Group]; g != nil {
				r.warmer.Add(g, k.Key)
			}
		}
		r.warmer.Warm()
	}
	if len(keys) == 0 {
		return 0
	}

	var change usage
	room := a.roomForHolds()
	for _, k := range keys {
		s := &a.owned[k.Group]
		if s.group == nil {
			r.Outcomes[k.Position] = NotOpen
			heat[k.Group>>shift]--
			unanswered++
			continue
		}
		r.Outcomes[k.Position] = a.serveOne(k, b, r, s.at(now), &room)
		if !r.Outcomes[k.Position].Answered() {
			unanswered++
		}
		if s.top() > s.mark {
			a.enqueue(int(k.Group))
		}
		s.recount(&change)
	}
	a.apply(change)
	return unanswered
}

// serveOne does anything at all for a key whose group is open.
func (a *Allocator) serveOne(k group.Key, b *Batch, r *Result, now time.Duration, room *int64) (o Outcome) {
	s, i := &a.owned[k.Group], k.Position
	switch {
	case b.Op == Next && b.Hold > 0:
		r.IDs[i], o = s.nextHeld(k, b, now, room)
	case b.Op == Next:
		first, jumped, ok := s.group.Next(k.Key, b.Count)
		r.IDs[i], o = s.taken(first, b.Count, jumped, ok)
	case b.Op == Sync:
		id, exact := s.group.Max(k.Key)
		r.IDs[i], r.Settled[i], o = id, s.group.Settled(k.Key, id, now), answer(!exact)
	case b.Op == Advance:
		r.IDs[i], o = a.advance(k, b)
	case b.Op == Commit || b.Op == Abort:
		if ended := s.group.End(k.Key, b.IDs[i], b.Op == Commit, now); !ended {
			o = NotHeld
		}
	default:
		o = NotOpen
	}
	return o
}

func (a *Allocator) advance(k group.Key, b *Batch) (counter int64, o Outcome) {
	s, to := &a.owned[k.Group], b.IDs[k.Position]
	from, _ := s.group.Max(k.Key)
	counter = s.group.Counter(k.Key)
	if b.skips(counter) {
		return counter, Done
	}
	if o = s.advance(k.Key, to); o != Done {
		return 0, o
	}
	a.jumped(Jump{Group: int(k.Group), From: from, To: to, Key: k.Key})
	return counter, Done
}

// skips reports whether an Advance leaves alone a key with this counter.
func (b *Batch) skips(counter int64) bool { return b.IfMissing && counter > 0 }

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
