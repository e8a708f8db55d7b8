package allocator

import (
	"time"

	"github.com/seqd/seqd/group"
)

const (
	// memoBytes is about what a remembered memo costs, with the slack in its log.
	memoBytes = 64
	// What is remembered of ended holds may take a quarter as much as the counters, or this much.
	minMemoMemory = 16 << 20
)

// roomForHolds returns how many more holds may be opened. Batches that run at the same time may each
// use it.
func (a *Allocator) roomForHolds() int64 {
	used, limit := a.HoldMemory()
	return min(a.cfg.MaxHolds-a.holds.Load(), (limit-used)/memoBytes)
}

// HoldMemory returns the bytes that holds take, and how many they may. A hold that has ended is
// remembered until its expiry time, so that a retried commit gets the same answer. An open one counts
// too, since it will end.
func (a *Allocator) HoldMemory() (used, limit int64) {
	return (a.holds.Load() + a.memos.Load()) * memoBytes, max(a.cfg.MaxBytes/4, minMemoMemory)
}

func (s *ownedGroup) nextHeld(e group.Key, b *Batch, now time.Duration, room *int64) (int64, Outcome) {
	hold := group.Hold{Now: now, For: b.Hold}
	if len(b.IDs) > 0 && b.IDs[e.Position] != 0 {
		hold.Tag = b.IDs[e.Position]
		if first, jumped, found := s.group.Repeat(e.Key, hold.Tag, now); found {
			return first, answer(jumped)
		}
	}
	if *room < b.Count {
		return 0, HoldsFull
	}
	first, jumped, ok := s.group.NextHeld(e.Key, b.Count, hold)
	if ok {
		*room -= b.Count
	}
	return s.taken(first, b.Count, jumped, ok)
}

// Expire frees the room of holds whose time has passed, and the memory that has been reserved since the
// last batch. Call it a few times a second.
func (a *Allocator) Expire() {
	a.shed()
	if a.holds.Load()+a.memos.Load() == 0 {
		return
	}
	now, _ := a.cfg.Lease.Check()
	for i := range a.owned {
		s, mu := a.lock(i)
		if s.group != nil && s.holds+s.memos > 0 {
			s.group.Expire(s.at(now))
			a.note(entryExpire, i, int64(s.clock))
			a.account(s)
		}
		mu.Unlock()
	}
}

// OpenHolds returns the number of open holds, which may include some that have just expired.
func (a *Allocator) OpenHolds() int64 { return a.holds.Load() }
