package sim

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/snapshot"
)

// maxOffset keeps every wall clock within lease.Skew of every other's earlier readings.
const maxOffset = lease.Skew/2 - time.Millisecond

// These are the daemon's.
const (
	drainTimeout = 20 * time.Second
	linger       = 250 * time.Millisecond
	closeGrace   = 2 * time.Second
)

// A machine has an address, clocks and a disk, and runs at most one process.
type machine struct {
	w       *world
	address string
	process *process

	rate      float64 // of the monotonic clock
	offset    time.Duration
	suspended time.Duration // in all, so far
	// steadyTill keeps the wall clock from stepping while it is the only one that knows of a suspension.
	steadyTill time.Duration

	// folder counts its disks. firstRelease hides from the store all that the first release did not write.
	folder       int
	firstRelease bool
	// plain runs without --standby in a world that has it.
	plain bool
	zone  string

	files    [][]byte // every counters file that it ever saved
	present  bool     // the last of them is still there
	tampered bool     // an old one was put back
}

func newMachine(w *world, address string) *machine { return &machine{w: w, address: address, rate: 1} }

func (m *machine) clock() lease.Instant {
	w := m.w
	if w.current != nil && w.current.preemptible && w.flaky > 0 && w.chance(0.02) {
		w.current.sleep(w.upTo(20 * time.Millisecond))
	}
	return lease.Instant{Wall: w.wall() + m.offset.Microseconds(), Mono: m.Now()}
}

func (m *machine) Now() time.Duration { return time.Duration(float64(m.w.now-m.suspended) * m.rate) }

// real converts a span of the machine's monotonic clock.
func (m *machine) real(d time.Duration) time.Duration { return time.Duration(float64(d)/m.rate) + 1 }

func (m *machine) Save(counters *snapshot.Counters) error {
	var file bytes.Buffer
	err := counters.Encode(&file)
	m.files, m.present = append(m.files, file.Bytes()), true
	m.w.excuses.saved(m.process)
	return err
}

func (m *machine) Clear() { m.present = false }

// A process is one run of a node.
type process struct {
	*machine
	storeLink
	node     *node.Node
	dispatch *dispatch.Dispatcher
	lease    time.Duration

	tasks    [node.Tasks]*task
	calls    []*task
	waiters  []waiter
	carriers []*carrier

	frozenTill time.Duration
	// troubledTill is the end of the last fault that struck this process, rather than the whole store.
	troubledTill time.Duration
	// lapsedTill is the end of the last such fault that was longer than its lease.
	lapsedTill time.Duration
	// visiting marks a process whose crash is already scheduled.
	visiting bool
	// advanced is the ID that it has promised its segment will exceed.
	advanced int64
}

// A waiter is a call that waits for the node to change.
type waiter struct {
	changed <-chan struct{}
	task    *task
}

func (m *machine) start(leaseFor time.Duration) *process {
	w := m.w
	w.logf("%s starts with a lease of %v", m.address, leaseFor)
	w.excuses.disturb(w.now)
	p := &process{machine: m, lease: leaseFor}
	p.storeLink = storeLink{Store: w.store, p: p}
	var saved *snapshot.Counters
	if m.present {
		var err error
		if saved, err = snapshot.Decode(bytes.NewReader(m.files[len(m.files)-1])); err != nil {
			panic(err)
		}
	}
	p.node = node.New(node.Config{
		Lease: lease.Config{
			Store: &p.storeLink, Clock: m.clock, Random: w.rand.Uint64, Log: w.logger(m.address),
			Address: m.address, Lease: leaseFor, Slots: w.slots, Durable: w.durable, Halt: w.halt, Exclusive: w.embedded,
			RideOut: w.rideOut, Folder: fmt.Sprint(m.address, "/", m.folder), Standby: w.standby && !m.plain && !m.firstRelease, Zone: m.zone,
		},
		Limits:    ownership.Limits{Step: w.step, MaxBytes: w.maxBytes, MaxHolds: 1000},
		Monotonic: m.Now, Peers: peers{p}, File: m, Saved: saved, CountersWait: w.countersWait, Generators: w.orders.defs,
		Jumped: func(j ownership.Jump) { w.excuses.judgeJump(p, j) },
		Wake:   func(task node.Task) { p.tasks[task].wake() },
	})
	p.dispatch = dispatch.New(dispatch.Config{
		Node: checkedNode{p.node, p}, Generators: checkedGenerators{p.node.Generators(), p}, Peers: peers{p}, Clock: p,
		Address: m.address, MaxWaiting: 1 << 20,
	})
	for task := range node.Tasks {
		p.tasks[task] = w.spawn(&p.frozenTill, p.stepper(task))
		p.tasks[task].preemptible, p.tasks[task].yielded = true, p.notifyWaiters
	}
	m.process = p
	return p
}

func (p *process) stepper(which node.Task) func(*task) {
	return func(t *task) {
		for {
			rest := p.node.Step(context.Background(), which)
			// The moments after these steps are when ownership has just changed.
			if which <= node.Work && p.w.callers.busy && p.w.chance(0.25) {
				p.w.after(0, p.w.callers.call)
			}
			t.rest(p.real(rest))
		}
	}
}

// serve runs a call in the process, and then ended, whether or not the process lived that long.
func (p *process) serve(call func(), ended func(finished bool)) {
	var t *task
	t = p.w.spawn(&p.frozenTill, func(*task) {
		finished := false
		defer func() { ended(finished) }()
		call()
		finished, p.calls = true, slices.DeleteFunc(p.calls, func(other *task) bool { return other == t })
	})
	p.calls = append(p.calls, t)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (p *process) Wait(_ context.Context, changed <-chan struct{}, d time.Duration) {
	t := p.w.current
	p.waiters = append(p.waiters, waiter{changed, t})
	t.sleep(time.Microsecond)
	t.await(p.real(d), func() bool { return isClosed(changed) })
	p.waiters = slices.DeleteFunc(p.waiters, func(w waiter) bool { return w.task == t })
}

func (p *process) notifyWaiters() {
	p.pump()
	for _, w := range p.waiters {
		if isClosed(w.changed) {
			w.task.poke()
		}
	}
}

func (p *process) Together(n int, f func(int)) {
	t, left := p.w.current, n
	for i := range n {
		p.serve(func() { f(i) }, func(bool) { left--; t.poke() })
	}
	t.await(time.Hour, func() bool { return left == 0 })
}

func (p *process) kill() {
	if p.process != p {
		return
	}
	p.w.logf("%s is gone", p.address)
	p.w.excuses.ended(p)
	p.process = nil
	p.endTasks()
	if p.w.standby && p.w.chance(0.7) { // or the machine has gone too
		p.resetLinks()
	}
}

func (p *process) endTasks() {
	for _, t := range slices.Concat(p.tasks[:], p.calls) {
		t.stop()
	}
}

// stop drains the process as the daemon does.
func (p *process) stop() {
	if p.stopping() {
		return
	}
	w := p.w
	w.logf("%s drains", p.address)
	w.excuses.disturb(w.now + drainTimeout)
	p.node.Drain()
	w.tasks = append(w.tasks, w.spawn(&p.frozenTill, func(t *task) {
		until := func(limit time.Duration, done func() bool) {
			for deadline := w.now + limit; !done() && w.now < deadline && p.process == p; {
				t.sleep(20 * time.Millisecond)
			}
		}
		until(drainTimeout, func() bool { return p.node.Lifecycle() == node.Left })
		if others := p.node.View().Peers; len(others) > 0 && p.process == p {
			for _, other := range others {
				peers{p}.Nudge(other, nil)
			}
			t.sleep(linger)
		}
		p.node.Stop()
		p.notifyWaiters()
		until(closeGrace, func() bool { return len(p.calls) == 0 })
		w.after(0, p.kill)
	}))
}

func (p *process) stopping() bool { return p.node.Lifecycle() >= node.Draining }

func (p *process) running() bool { return p.process == p && p.frozenTill <= p.w.now }

func (p *process) trouble(till time.Duration) {
	p.troubledTill = max(p.troubledTill, till)
	if till-p.w.now > p.lease {
		p.lapsedTill = max(p.lapsedTill, till)
	}
	p.w.excuses.disturb(till)
}

// identity is empty while the process has no session.
func (p *process) identity() string {
	if s := p.node.View().Session; s != nil {
		return s.ID()
	}
	return ""
}
