// Package allocator is the hot path: it answers batches of keys from the groups that a node owns,
// with no I/O and no waiting.
//
// It keeps its half of "persist, then publish". Due says which ceilings should rise, the caller
// stores them, and only Raised makes them usable. A key that cannot be answered now gets an Outcome
// that says why, and the caller waits or forwards outside any lock.
package allocator

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/router"
)

// Lease is a node's right to answer for its groups.
type Lease interface {
	// Check reads the monotonic clock, and reports whether the lease runs at that reading.
	Check() (now time.Duration, valid bool)
}

// Config sets up an Allocator.
type Config struct {
	Table *router.Table
	Lease Lease
	// Step is the least by which a ceiling is raised above its group's highest counter.
	Step int64
	// Outlast, if positive, is for how long steady traffic should be able to go on with no raise. It needs Forecast.
	Outlast time.Duration
	// MaxBytes caps the memory of all counters together.
	MaxBytes int64
	// Reserved, if not nil, says how much of that is needed elsewhere for now. It must be quick.
	Reserved func() int64
	// MaxHolds caps the open holds.
	MaxHolds int64
	// Mirrors allows Mirror, at some cost to every batch.
	Mirrors bool
	// Wake is called when Due has something new. It must not block.
	Wake func()
	// Evicted, if not nil, is called each time a group drops its counters. It must not block.
	Evicted func()
	// Jumped, if not nil, is told of each eviction or Advance that moves keys. It must not block.
	Jumped func(Jump)
}

// Jump is keys of one group moving up, past IDs that were never issued.
type Jump struct {
	Group int
	// From is where the lowest of them stood.
	From, To int64
	// Evicted is false for an Advance.
	Evicted bool
	// Key is the one that an Advance moved, or one that an eviction did not, since it stood at To already.
	Key uint64
}

func (a *Allocator) jumped(j Jump) {
	if a.cfg.Jumped != nil && j.To > j.From {
		a.cfg.Jumped(j)
	}
}

// Allocator holds the groups that one lease covers. It is safe for concurrent use.
type Allocator struct {
	cfg Config
	// These have an entry for each group, under the lock of its stripe. groups has nil for one that is not open.
	groups   []*group.Group
	journals []Journal
	owned    []ownedGroup
	stripes  []stripe

	bytes, holds, memos atomic.Int64 // the sums over the groups
	evicting            sync.Mutex
	upsets              atomic.Uint64 // rises under the lock of the group concerned

	forecastAt time.Duration // belongs to Forecast

	dueMu sync.Mutex // taken after a group's lock
	due   []int      // exactly the groups that are queued
}

// An ownedGroup is what is kept beside a group while this node owns it. A plain Next does not touch it.
type ownedGroup struct {
	group        *group.Group // as in Allocator.groups
	bytes        atomic.Int64 // of the group, written under the lock
	holds, memos int64
	clock        time.Duration
	upset        uint64 // the count of upsets as of this group's last
	pace
}

// at returns the time to give the group. Batches bring their readings out of order, and a Replica can
// follow the holds only on a clock that never goes back.
func (s *ownedGroup) at(now time.Duration) time.Duration {
	s.clock = max(s.clock, now)
	return s.clock
}

// New returns an Allocator with no group open.
func New(cfg Config) *Allocator {
	now, _ := cfg.Lease.Check()
	n := cfg.Table.Groups()
	return &Allocator{
		cfg: cfg, forecastAt: now, stripes: newStripes(n),
		groups: make([]*group.Group, n), journals: make([]Journal, n), owned: make([]ownedGroup, n),
	}
}

// Open starts answering for a group, which the Allocator then owns. Its ceiling must be one that the
// store has acknowledged.
func (a *Allocator) Open(index int, g *group.Group) {
	now, _ := a.cfg.Lease.Check()
	s, mu := a.lock(index)
	a.groups[index], s.group, s.want, s.rate, s.sampled = g, g, 0, 0, g.High()
	s.upset = a.upsets.Add(1)
	g.Expire(s.at(now)) // the time of its holds runs from here
	s.restart(now, max(a.cfg.Step, g.Ceiling()-g.High()))
	if g.Ceiling()-g.High() < (a.cfg.Step+1)/2 {
		a.enqueue(index)
	}
	a.account(s)
	mu.Unlock()
	a.shed()
}

// Close stops answering for a group and returns it, or nil if it was not open. No batch touches the
// group afterwards, so its counters and holds are final.
func (a *Allocator) Close(index int) *group.Group {
	now, _ := a.cfg.Lease.Check()
	s, mu := a.lock(index)
	defer mu.Unlock()
	g := s.group
	if g != nil {
		g.Expire(s.at(now))
	}
	a.groups[index], s.group, s.upset = nil, nil, a.upsets.Add(1)
	a.account(s)
	return g
}

// Peek returns a group's base and the journal that mirrors it, if the group is open.
func (a *Allocator) Peek(index int) (base int64, mirror Journal, open bool) {
	s, mu := a.lock(index)
	defer mu.Unlock()
	if s.group == nil {
		return 0, nil, false
	}
	return s.group.Base(), a.journals[index], true
}

// Used returns the memory that the counters take, without a lock.
func (a *Allocator) Used() int64 { return a.bytes.Load() }

// Size returns the number of counters in open groups, and the memory that they take.
func (a *Allocator) Size() (keys, bytes int64) {
	for i := range a.owned {
		s, mu := a.lock(i)
		if s.group != nil {
			n, _ := s.group.Size()
			keys += n
		}
		mu.Unlock()
	}
	return keys, a.bytes.Load()
}

// Heat returns, for each group, how many keys have been asked of it while it was open here. The counts
// wrap, so only the difference between two readings has a meaning.
func (a *Allocator) Heat() []uint32 {
	heat := make([]uint32, len(a.owned))
	for i := range a.owned {
		_, mu := a.lock(i)
		heat[i] = a.stripes[i%len(a.stripes)].heat[i/len(a.stripes)]
		mu.Unlock()
	}
	return heat
}

// usage is what groups take up, or a change in that.
type usage struct{ bytes, holds, memos int64 }

// account brings the totals up to date with a group, whose lock is held.
func (a *Allocator) account(s *ownedGroup) {
	var change usage
	s.recount(&change)
	a.apply(change)
}

// recount adds what has changed since the last time. The group's lock is held.
func (s *ownedGroup) recount(change *usage) {
	var bytes, holds, memos int64
	if s.group != nil {
		_, bytes = s.group.Size()
		holds, memos = s.group.Holds()
	}
	if holds != s.holds || memos != s.memos {
		change.holds += holds - s.holds
		change.memos += memos - s.memos
		s.holds, s.memos = holds, memos
	}
	if old := s.bytes.Load(); old != bytes {
		s.bytes.Store(bytes)
		change.bytes += bytes - old
	}
}

// apply writes to memory that all cores share, so a batch does it once for many groups.
func (a *Allocator) apply(change usage) {
	if change != (usage{}) {
		a.bytes.Add(change.bytes)
		a.holds.Add(change.holds)
		a.memos.Add(change.memos)
	}
}

// shed evicts the largest groups until memory is under the cap, which frees the most for the fewest
// evictions.
func (a *Allocator) shed() {
	limit := a.cfg.MaxBytes
	if a.cfg.Reserved != nil {
		limit -= a.cfg.Reserved()
	}
	if a.bytes.Load() <= limit {
		return
	}
	a.evicting.Lock()
	defer a.evicting.Unlock()
	for range a.owned {
		if a.bytes.Load() <= limit {
			return
		}
		index := 0
		for i := range a.owned {
			if a.owned[i].bytes.Load() > a.owned[index].bytes.Load() {
				index = i
			}
		}
		largest, mu := a.lock(index)
		if largest.group != nil {
			a.jumped(Jump{Group: index, From: largest.group.Base(), To: largest.group.High(), Evicted: true, Key: largest.group.Highest()})
			largest.group.Evict()
			largest.upset = a.upsets.Add(1)
			a.note(entryEvict, index)
			a.account(largest)
			if a.cfg.Evicted != nil {
				a.cfg.Evicted()
			}
		}
		mu.Unlock()
	}
}
