package sim

import (
	"container/heap"
	"iter"
	"time"
)

// A scheduler runs events in the order of simulated time.
type scheduler struct {
	now     time.Duration
	events  eventHeap
	serial  int
	current *task
}

type event struct {
	at     time.Duration
	serial int
	run    func()
}

type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h eventHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].serial < h[j].serial
}
func (h *eventHeap) Push(e any) { *h = append(*h, e.(*event)) }
func (h *eventHeap) Pop() any {
	e := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return e
}

func (s *scheduler) after(d time.Duration, run func()) {
	s.serial++
	heap.Push(&s.events, &event{s.now + d, s.serial, run})
}

// runUntil reports whether done came true before the deadline.
func (s *scheduler) runUntil(deadline time.Duration, done func() bool) bool {
	for !done() {
		if len(s.events) == 0 || s.events[0].at > deadline {
			s.now = deadline
			return false
		}
		e := heap.Pop(&s.events).(*event)
		s.now = e.at
		e.run()
	}
	return true
}

// A task is a coroutine that can sleep in simulated time.
type task struct {
	*scheduler
	// frozenTill says until when the task's process is not scheduled.
	frozenTill *time.Duration
	resume     func() (struct{}, bool)
	stop       func()
	yield      func(struct{}) bool
	nap        int // counts sleeps, so that the alarm of an earlier one is ignored
	resting    bool
	woken      bool
	awaiting   bool
	// preemptible is a task that holds no lock when it reads the clock.
	preemptible bool
	// yielded, if not nil, runs each time that the task has.
	yielded func()
}

type killed struct{}

func (s *scheduler) spawn(frozenTill *time.Duration, body func(*task)) *task {
	t := &task{scheduler: s, frozenTill: frozenTill}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if r := recover(); r != nil && r != (killed{}) {
				panic(r)
			}
		}()
		t.yield = yield
		body(t)
	})
	t.alarm(0)
	return t
}

func (t *task) alarm(d time.Duration) {
	nap := t.nap
	t.after(d, func() {
		switch {
		case nap != t.nap:
		case *t.frozenTill > t.now:
			t.alarm(*t.frozenTill - t.now)
		default:
			t.nap++
			t.current = t
			t.resume()
			t.current = nil
			if t.yielded != nil {
				t.yielded()
			}
		}
	})
}

func (t *task) sleep(d time.Duration) {
	t.alarm(d)
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// rest is a sleep that wake cuts short.
func (t *task) rest(d time.Duration) {
	if t.woken {
		d = 0
	}
	t.resting = true
	t.sleep(d + 10*time.Microsecond)
	t.resting, t.woken = false, false
}

func (t *task) wake() {
	if !t.woken && t.resting {
		t.alarm(10 * time.Microsecond)
	}
	t.woken = true
}

// await sleeps until a condition holds or the time is up. Whoever makes it hold calls poke.
func (t *task) await(limit time.Duration, done func() bool) {
	t.awaiting = true
	for deadline := t.now + limit; !done() && t.now < deadline; {
		t.sleep(deadline - t.now)
	}
	t.awaiting = false
}

func (t *task) poke() {
	if t.awaiting {
		t.alarm(0)
	}
}
