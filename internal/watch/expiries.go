package watch

import (
	"container/heap"
	"iter"
	"time"
)

// expiries says when keys must be read again. A key is added only for a time before its last, so a busy one
// has a single entry, which outlives the hold that it was made for.
type expiries struct {
	soonest map[uint64]time.Duration
	queue   expiryQueue
}

type expiry struct {
	hash uint64
	at   time.Duration
}

func (e *expiries) add(hash uint64, at time.Duration) {
	if soonest, found := e.soonest[hash]; found && soonest <= at {
		return
	}
	if e.soonest == nil {
		e.soonest = map[uint64]time.Duration{}
	}
	e.soonest[hash] = at
	heap.Push(&e.queue, expiry{hash, at})
}

func (e *expiries) firstOr(latest time.Duration) time.Duration {
	if len(e.queue) == 0 {
		return latest
	}
	return min(e.queue[0].at, latest)
}

// until removes the keys whose time has come.
func (e *expiries) until(now time.Duration) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for len(e.queue) > 0 && e.queue[0].at <= now {
			first, _ := heap.Pop(&e.queue).(expiry)
			if delete(e.soonest, first.hash); !yield(first.hash) {
				return
			}
		}
	}
}

type expiryQueue []expiry

func (q *expiryQueue) Len() int           { return len(*q) }
func (q *expiryQueue) Less(i, j int) bool { return (*q)[i].at < (*q)[j].at }
func (q *expiryQueue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }

func (q *expiryQueue) Push(x any) {
	added, _ := x.(expiry)
	*q = append(*q, added)
}

func (q *expiryQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
