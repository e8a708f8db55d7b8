package sim

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/router"
)

// The simulated world begins in 2027.
const beginning = 1_800_000_000_000_000

// longRide is long beside every other wait, and costs less to simulate than a minute.
const longRide = 16 * time.Second

// manyGroups is more than fit in one write, or in one handoff to each of three nodes.
const manyGroups = 130

// A layout is a slot table that all worlds share, since making one takes longer than a run.
type layout struct {
	table *router.Table
	slots lease.Slots
}

var layouts = sync.OnceValue(func() (layouts []layout) {
	for _, groups := range []int{1, 3, 8, manyGroups} {
		table, err := router.NewTable(groups)
		if err != nil {
			panic(err)
		}
		layouts = append(layouts, layout{table, lease.SlotsOf(table)})
	}
	return layouts
})

// A world is one run.
type world struct {
	scheduler
	rand  *rand.Rand
	trace io.Writer

	settings
	// flaky is the chance that a message is lost or very late.
	flaky float64

	machines []*machine
	store    *simStore
	network  network
	callers  callers
	orders   orders
	excuses  excuses
	tasks    []*task
	never    time.Duration // the frozenTill of what is never frozen

	// calmTill holds faults back while an assumption is owed time.
	calmTill time.Duration
	// busyTill is when the last fault that is under way will have struck.
	busyTill time.Duration
	failure  error
}

// settings are what an operator chooses.
type settings struct {
	layout
	step, maxBytes                   int64
	countersWait, rideOut            time.Duration
	durable, halt, embedded, standby bool
}

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func (w *world) wall() int64 { return beginning + w.now.Microseconds() }

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%12.6f  %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) logger(who string) *slog.Logger {
	if w.trace == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(w.trace, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Float64("at", w.now.Seconds())
		}
		return a
	}})).With("on", who)
}

// A promise is a row of docs/guarantees.md, or a few that stand or fall together.
type promise string

const (
	// order is Order, Max, Settled, Size and Global IDs: what no fault excuses.
	order   promise = "order"
	gaps    promise = "gaps"
	service promise = "service"
)

func (w *world) broke(p promise, format string, args ...any) {
	message := fmt.Sprintf("broken promise of %s: %s", p, fmt.Sprintf(format, args...))
	w.logf("%s", message)
	if w.failure == nil && (*onlyPromise == "" || promise(*onlyPromise) == p) {
		w.failure = fmt.Errorf("at %v: %s", w.now, message)
	}
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0x5e9d)), trace: trace}
	w.settings = settings{
		layout: pick(w, layouts()[:3]...), step: pick[int64](w, 1, 10, 10_000, 10_000, 1<<32), maxBytes: 1 << 30,
		countersWait: pick(w, 10*time.Second, 30*time.Second), rideOut: pick(w, 0, lease.Skew, longRide, longRide),
	}
	if w.chance(0.06) {
		w.layout = layouts()[3]
	}
	return w
}

// build makes the store and the machines, once the settings are final.
func (w *world) build(machines int) {
	w.network, w.excuses = newNetwork(), newExcuses(w)
	w.store = newStore(w)
	w.create()
	for i := range machines {
		w.machines = append(w.machines, newMachine(w, fmt.Sprintf("%c:7400", 'a'+i)))
	}
	w.callers.start(w)
	w.orders.start(w)
}

// operator is the configuration of a command run on a machine with a true clock.
func (w *world) operator() lease.Config {
	return lease.Config{
		Store: w.store, Random: w.rand.Uint64, Log: w.logger("operator"), Slots: w.slots,
		Clock: func() lease.Instant { return lease.Instant{Wall: w.wall(), Mono: w.now} },
	}
}

func (w *world) create() {
	if err := lease.Create(context.Background(), w.operator(), w.slots); err != nil {
		panic(err)
	}
}

func (w *world) recover(nodesStopped bool) {
	w.logf("the operator runs recover")
	w.excuses.recovery(w.store.Memory)
	w.tasks = append(w.tasks, w.spawn(&w.never, func(t *task) {
		cfg := w.operator()
		cfg.RideOut = w.rideOut
		_, err := lease.Recover(context.Background(), cfg, nodesStopped, func(_ context.Context, d time.Duration) error {
			t.sleep(d)
			return nil
		})
		w.logf("recover ended: %v", err)
	}))
}

// wait lets time pass, and stops early at a failure.
func (w *world) wait(d time.Duration) { w.runUntil(w.now+d, func() bool { return w.failure != nil }) }

// settle fails the run unless every key is served, by the node that the ring names, within the limit.
func (w *world) settle(limit time.Duration) {
	for deadline := w.now + limit; w.failure == nil; w.wait(100 * time.Millisecond) {
		if w.balanced() && w.protected() && w.callers.allServed() && w.orders.allServed() {
			return
		}
		if w.now > deadline {
			w.broke(service, "it did not resume within %v", limit)
			return
		}
	}
}

func (w *world) balanced() bool {
	var addresses []string
	running := w.processes()
	for _, p := range running {
		addresses = append(addresses, p.address)
	}
	for _, p := range running {
		if r := p.node.Routes(); p.node.Lifecycle() != node.Ready || r.Allocator == nil || r.Unowned > 0 || len(r.Nodes) != len(addresses) {
			return false
		}
	}
	for g, address := range router.Place(w.table.Groups(), addresses) {
		for _, p := range running {
			if r := p.node.Routes(); r.Owners[g] < 0 || r.Nodes[r.Owners[g]].Address != address {
				return false
			}
		}
	}
	return true
}

// protected reports whether every group that can have a standby has one, by its owner and by what status says.
func (w *world) protected() bool {
	running := w.processes()
	willing := slices.DeleteFunc(slices.Clone(running), func(p *process) bool { return !w.standby || p.plain || p.firstRelease })
	if len(willing) < 2 || w.maxBytes < 1<<20 {
		return true
	}
	return !slices.ContainsFunc(willing, func(p *process) bool {
		return len(p.node.Groups().Counts().UnprotectedGroups()) > 0 || len(willing) == len(running) && p.node.Routes().Unprotected(p.node.View().Peers) > 0
	})
}

func (w *world) processes() (running []*process) {
	for _, m := range w.machines {
		if m.process != nil {
			running = append(running, m.process)
		}
	}
	return running
}

func (w *world) close() {
	for _, t := range w.tasks {
		t.stop()
	}
	for _, p := range w.processes() {
		p.endTasks()
	}
}
