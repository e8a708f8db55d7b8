package sim

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/seqd/seqd/internal/cluster"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
	"github.com/seqd/seqd/internal/store/storetest"
)

// maxOffset keeps every wall clock within lease.Skew of every other's earlier readings.
const maxOffset = lease.Skew/2 - time.Millisecond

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

	files   [][]byte // every counters file that it ever saved
	present bool     // the last of them is still there
}

func newMachine(w *world, address string) *machine { return &machine{w: w, address: address, rate: 1} }

func (m *machine) clock() lease.Instant {
	w := m.w
	if w.current != nil && w.flaky > 0 && w.chance(0.02) {
		w.current.sleep(w.upTo(20 * time.Millisecond))
	}
	return lease.Instant{Wall: w.wall() + m.offset.Microseconds(), Mono: time.Duration(float64(w.now-m.suspended) * m.rate)}
}

func (m *machine) Save(p *snapshot.Counters) error {
	var file bytes.Buffer
	err := p.Encode(&file)
	m.files, m.present = append(m.files, file.Bytes()), true
	return err
}

func (m *machine) Clear() { m.present = false }

// A process is one run of a node.
type process struct {
	*machine
	node     *cluster.Node
	lease    time.Duration
	lanes    [cluster.Lanes]*task
	stopping bool

	frozenTill, cutTill, stuckTill time.Duration
	// slowThenCut makes the next acknowledgement late, and cuts the process off after it.
	slowThenCut bool
	// visiting marks a process whose crash is already scheduled.
	visiting bool
	// Until deposedTill, the process reaches deposed: a primary that cannot get a majority.
	deposed     *storetest.Memory
	deposedTill time.Duration
	lastAck     time.Duration
}

func (m *machine) start(leaseFor time.Duration) *process {
	w := m.w
	w.logf("%s starts with a lease of %v", m.address, leaseFor)
	p := &process{machine: m, lease: leaseFor}
	var shelved *snapshot.Counters
	if m.present {
		var err error
		if shelved, err = snapshot.Decode(bytes.NewReader(m.files[len(m.files)-1])); err != nil {
			w.failf("%s cannot read its counters: %v", m.address, err)
		}
	}
	p.node = cluster.New(cluster.Config{
		Lease: lease.Config{
			Store: link{w.store.direct(), p}, Clock: m.clock, Random: w.rand.Uint64, Log: w.logger(m.address),
			Address: m.address, Lease: leaseFor, Groups: w.table.Groups(), Durable: w.durable, Halt: w.halt,
		},
		Step: w.step, MaxBytes: w.maxBytes, MaxHolds: 1000, Peers: p, Shelf: m, Shelved: shelved, Generators: w.orders.defs,
		Wake: func(lane cluster.Lane) { p.lanes[lane].wake() },
	})
	for lane := range cluster.Lanes {
		p.lanes[lane] = w.spawn(&p.frozenTill, func(t *task) {
			for {
				rest := p.node.Step(context.Background(), lane)
				// The moments after a step are when ownership has just changed.
				if w.chance(0.3) {
					w.after(0, w.callers.call)
				}
				if p.node.View().Left {
					w.after(0, p.kill)
				}
				t.rest(time.Duration(float64(rest) / m.rate))
			}
		})
		w.tasks = append(w.tasks, p.lanes[lane])
	}
	m.process = p
	return p
}

func (p *process) kill() {
	if p.process != p {
		return
	}
	p.w.logf("%s is gone", p.address)
	p.process = nil
	for _, t := range p.lanes {
		t.stop()
	}
}

func (p *process) stop() {
	p.w.logf("%s drains", p.address)
	p.stopping = true
	p.node.Leave()
	p.w.after(20*time.Second, p.kill)
}

func (p *process) running() bool { return p.process == p && p.frozenTill <= p.w.now }

func (p *process) reach(to lease.Peer) *process {
	for _, other := range p.w.processes() {
		if other.address == to.Address && other.running() && !p.w.chance(p.w.flaky) {
			return other
		}
	}
	return nil
}

func (p *process) Nudge(to lease.Peer) {
	p.w.after(p.w.upTo(2*time.Millisecond), func() {
		if other := p.reach(to); other != nil {
			other.node.Nudged()
		}
	})
}

func (p *process) Pull(_ context.Context, from lease.Peer, era, token string, groups []int) (*snapshot.Counters, error) {
	t := p.w.current
	t.sleep(p.w.latency())
	other := p.reach(from)
	if other == nil {
		t.sleep(p.w.upTo(p.lease))
		return nil, errors.New("unreachable")
	}
	var wire bytes.Buffer
	if err := other.node.Give(&wire, era, token, groups); err != nil {
		return nil, err
	}
	t.sleep(p.w.latency())
	return snapshot.Decode(&wire)
}
