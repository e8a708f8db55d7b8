package group

import (
	"cmp"
	"slices"
	"time"
)

// A hold keeps a key's settled ID below an ID whose message may not be stored yet.
type hold struct {
	id int64
	// expires is on the clock of the holds. It is 0 once the hold has been committed or aborted.
	expires time.Duration
}

type keyedHold struct {
	key uint64
	hold
}

// holds exist only in a group that has been asked for one.
type holds struct {
	// clock never goes back, although callers' readings arrive out of order. So a hold that one call
	// found expired is expired for every later one. It stands still between two owners.
	clock, offset time.Duration
	running       bool

	count int // of the holds in few and open that have not been committed or aborted
	// few takes holds while it has room, in any order. A node's writers are spread over its groups, so
	// most holds end here, and spare the cache misses of a map. A place is free if expires is 0.
	few [4]keyedHold
	// open has each key's other holds by rising ID. An ended one stays until it is the first.
	open  map[uint64][]hold
	spare []hold // the room of the last key to have none left

	// endings maps a key and ID to how its hold ended, and repeats maps a key and idempotency tag to the
	// answer that Next gave.
	endings, repeats memory
}

// How a hold ended.
const (
	aborted = iota
	committed
)

func (h *holds) tick(now time.Duration) {
	if !h.running {
		h.running, h.offset = true, h.clock-now
	}
	h.clock = max(h.clock, now+h.offset)
}

func (h *holds) add(key uint64, id int64, expires time.Duration) {
	h.count++
	for i := range h.few {
		if h.few[i].expires == 0 {
			h.few[i] = keyedHold{key, hold{id, expires}}
			return
		}
	}
	if h.open == nil {
		h.open = map[uint64][]hold{}
	}
	queue := h.open[key]
	if queue == nil {
		queue, h.spare = h.spare, nil
	}
	h.open[key] = append(queue, hold{id, expires})
}

// find returns an open hold, or nil. Unless the hold is in few, it also returns the key's queue.
func (h *holds) find(key uint64, id int64) (*hold, []hold) {
	for i := range h.few {
		if held := &h.few[i]; held.key == key && held.id == id && held.expires > h.clock {
			return &held.hold, nil
		}
	}
	queue := h.open[key]
	i, found := slices.BinarySearchFunc(queue, id, func(h hold, id int64) int { return cmp.Compare(h.id, id) })
	if !found || queue[i].expires <= h.clock {
		return nil, nil
	}
	return &queue[i], queue
}

func (h *holds) endIfExpired(held *hold) {
	if held.expires != 0 && held.expires <= h.clock {
		held.expires = 0
		h.count--
	}
}

// list returns the holds by rising ID, in which order add must get each key's.
func (h *holds) list() (all []memo) {
	for _, held := range h.few {
		all = append(all, memo{subject: subject{held.key, held.id}, expires: held.expires})
	}
	for key, queue := range h.open {
		for _, held := range queue {
			all = append(all, memo{subject: subject{key, held.id}, expires: held.expires})
		}
	}
	slices.SortFunc(all, func(a, b memo) int { return cmp.Compare(a.ref, b.ref) })
	return all
}

// trim drops a key's holds up to the first that is open, and returns the rest.
func (h *holds) trim(key uint64, queue []hold) []hold {
	n := 0
	for ; n < len(queue) && queue[n].expires <= h.clock; n++ {
		if queue[n].expires != 0 {
			h.count--
		}
	}
	if n == 0 {
		return queue
	}
	if n < len(queue) {
		h.open[key] = queue[n:]
	} else if delete(h.open, key); cap(queue) <= 4 {
		h.spare = queue[:0]
	}
	return queue[n:]
}

// Hold is what a writer asks for along with IDs.
type Hold struct {
	// Now is a reading of the monotonic clock, and For is positive.
	Now, For time.Duration
	// Tag, unless 0, lets Repeat find the answer until the hold's expiry time.
	Tag int64
}

// NextHeld is Next, and holds each of the IDs.
func (g *Group) NextHeld(key uint64, count int64, req Hold) (first int64, jumped, ok bool) {
	if first, jumped, ok = g.Next(key, count); !ok {
		return first, false, false
	}
	if g.holds == nil {
		g.holds = new(holds)
	}
	h := g.holds
	h.tick(req.Now)
	for i := range count {
		h.add(key, first+i, h.clock+req.For)
	}
	if req.Tag != 0 {
		answer := first << 1
		if jumped {
			answer |= 1
		}
		h.repeats.add(memo{subject{key, req.Tag}, answer, h.clock + req.For})
	}
	return first, jumped, true
}

// Repeat returns what NextHeld answered for a key and tag, if that is still remembered.
func (g *Group) Repeat(key uint64, tag int64, now time.Duration) (first int64, jumped, found bool) {
	if g.holds == nil {
		return 0, false, false
	}
	g.holds.tick(now)
	answer, found := g.holds.repeats.find(subject{key, tag}, g.holds.clock)
	return answer >> 1, answer&1 != 0, found
}

// End commits or aborts a hold. It reports true if the hold was open, or if it had ended the same way
// and its expiry time has not come.
func (g *Group) End(key uint64, id int64, commit bool, now time.Duration) bool {
	h := g.holds
	if h == nil {
		return false
	}
	h.tick(now)
	ending := int64(aborted)
	if commit {
		ending = committed
	}
	held, queue := h.find(key, id)
	if held == nil {
		earlier, found := h.endings.find(subject{key, id}, h.clock)
		return found && earlier == ending
	}
	h.endings.add(memo{subject{key, id}, ending, held.expires})
	held.expires = 0
	h.count--
	h.trim(key, queue)
	return true
}

// Settled returns the ID just below the key's lowest open hold, or highest if it has none.
func (g *Group) Settled(key uint64, highest int64, now time.Duration) int64 {
	h := g.holds
	if h == nil {
		return highest
	}
	h.tick(now)
	settled := highest
	if queue := h.trim(key, h.open[key]); len(queue) > 0 {
		settled = queue[0].id - 1
	}
	for _, held := range h.few {
		if held.key == key && held.expires > h.clock {
			settled = min(settled, held.id-1)
		}
	}
	return settled
}

// HeldFor returns the time until the hold on an ID expires, or 0 if none is open. It changes nothing.
func (g *Group) HeldFor(key uint64, id int64, now time.Duration) time.Duration {
	h := g.holds
	if h == nil || !h.running {
		return 0
	}
	held, _ := h.find(key, id)
	if held == nil {
		return 0
	}
	return max(held.expires-max(h.clock, now+h.offset), 0)
}

// Expire frees what belongs to holds whose time has passed. Answers do not depend on it.
func (g *Group) Expire(now time.Duration) {
	h := g.holds
	if h == nil {
		return
	}
	h.tick(now)
	for key, queue := range h.open {
		queue = h.trim(key, queue)
		for i := range queue {
			h.endIfExpired(&queue[i])
		}
	}
	for i := range h.few {
		h.endIfExpired(&h.few[i].hold)
	}
	h.endings.forget(h.clock)
	h.repeats.forget(h.clock)
	if open, remembered := g.Holds(); open == 0 && remembered == 0 {
		g.holds = nil
	}
}

// Pause stops the time of the holds until the next reading, which may be of another clock.
func (g *Group) Pause() {
	if g.holds != nil {
		g.holds.running = false
	}
}

// Holds returns how many holds are open, as of the last Expire, and how many memos about holds are
// remembered.
func (g *Group) Holds() (open, remembered int64) {
	if h := g.holds; h != nil {
		return int64(h.count), int64(len(h.endings.log) + len(h.repeats.log))
	}
	return 0, 0
}
