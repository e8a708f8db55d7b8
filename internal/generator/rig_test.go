package generator

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/router"
	"github.com/seqd/seqd/snowflake"
)

const (
	testLease = 3 * time.Second
	testBeat  = 100 * time.Millisecond
	// testName is the one generator of a rig.
	testName = "g"
)

var beginning = time.UnixMicro(1_800_000_000_000_000)

var oneGroup = sync.OnceValues(func() (*router.Table, error) { return router.NewTable(1) })

// A rig is nodes on one store, in simulated time, for scripted schedules. Random ones are the
// simulator's. It fails its test if any ID repeats.
type rig struct {
	t testing.TB
	*storetest.Memory
	def   Definition
	began time.Time
	now   time.Duration
	down  bool
	nodes map[int]*testNode
	seen  map[int64]bool
	rand  *rand.Rand
}

type testNode struct {
	*Set
	rig   *rig
	place int
	lease *lease.Node
	// ahead is the error of its wall clock.
	ahead time.Duration
}

// define reads settings such as "kind=segment; step=10". The kind is snowflake unless they name one.
func define(settings string) (Definition, error) {
	values := map[string]string{"kind": "snowflake"}
	for setting := range strings.SplitSeq(settings, ";") {
		if key, value, ok := strings.Cut(setting, "="); ok {
			values[strings.TrimSpace(key)] = value
		}
	}
	return Define(testName, values, beginning)
}

func newRig(t testing.TB, settings string) *rig {
	t.Helper()
	r := &rig{t: t, began: beginning, Memory: storetest.NewMemory(), nodes: map[int]*testNode{}, seen: map[int64]bool{}, rand: rand.New(rand.NewPCG(1, 1))}
	var err error
	r.def, err = define(settings)
	r.must(err)
	table, err := oneGroup()
	r.must(err)
	r.must(lease.Create(t.Context(), lease.Config{Store: r, Random: r.rand.Uint64}, lease.SlotsOf(table)))
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) time() time.Time { return r.began.Add(r.now) }

var errDown = errors.New("the store is down")

func (r *rig) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	if r.down {
		return store.Snapshot{}, errDown
	}
	snap, err := r.Memory.Read(ctx, names)
	snap.Time = r.time()
	return snap, err
}

func (r *rig) Swap(ctx context.Context, history string, changes []store.Change) error {
	if r.down {
		return errDown
	}
	return r.Memory.Swap(ctx, history, changes)
}

// start adds a node whose clock is right, and runs until it has a lease.
func (r *rig) start() *testNode { return r.startAhead(0) }

func (r *rig) startAhead(ahead time.Duration) *testNode {
	n := &testNode{rig: r, ahead: ahead}
	for r.nodes[n.place] != nil {
		n.place++
	}
	address, log := "node:"+strconv.Itoa(n.place), slog.New(slog.DiscardHandler)
	clock := func() lease.Instant { return lease.Instant{Wall: r.time().Add(n.ahead).UnixMicro(), Mono: r.now} }
	n.lease = lease.New(lease.Config{Store: r, Clock: clock, Random: r.rand.Uint64, Log: log, Wake: func() {}, Address: address, Lease: testLease, Groups: 1})
	n.Set = NewSet(Config{
		Node: n.lease, Clock: clock, Monotonic: func() time.Duration { return r.now }, Log: log, Lease: testLease, Address: address, Wake: func() {},
	}, []Definition{r.def})
	r.nodes[n.place] = n
	r.until("the node has a lease", func() bool {
		s := n.lease.View().Session
		if s == nil {
			return false
		}
		_, valid := s.Check()
		return valid
	})
	return n
}

func (n *testNode) kill() { delete(n.rig.nodes, n.place) }

func (n *testNode) stop() {
	n.lease.Quit()
	n.rig.until("the node has left", func() bool { return n.lease.View().Left })
	n.kill()
}

// run lets every node beat and do its store work.
func (r *rig) run(d time.Duration) {
	for end := r.now + d; r.now < end; {
		r.now += testBeat
		for place := range 8 {
			if n := r.nodes[place]; n != nil {
				n.lease.Beat(r.t.Context())
				n.work()
			}
		}
	}
}

func (n *testNode) work() {
	view := n.lease.View()
	n.Survey(view)
	if view.Session != nil {
		_ = view.Session.CatchUp(n.rig.t.Context()) // the next round tries again
	}
	for worked := view.Session != nil; worked; {
		var err error
		worked, err = n.Step(n.rig.t.Context(), view)
		worked = worked && err == nil
	}
}

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for end := r.now + time.Minute; !done(); r.run(testBeat) {
		if r.now > end {
			r.t.Fatalf("after a minute, it is still not so that %s", what)
		}
	}
}

// try makes one attempt on this node alone, in no time.
func (n *testNode) try(count int) ([]int64, Stall, error) {
	n.rig.t.Helper()
	ids := make([]int64, count)
	got, stall, err := n.Generate(ids, Request{Name: testName, Here: true})
	for _, id := range ids[:got] {
		if n.rig.seen[id] || id < 1 {
			n.rig.t.Fatalf("%d was issued twice, or is not positive", id)
		}
		n.rig.seen[id] = true
	}
	return ids[:got], stall, err
}

// now requires IDs with no wait.
func (n *testNode) now(count int) []int64 {
	n.rig.t.Helper()
	ids, stall, err := n.try(count)
	if len(ids) < count {
		n.rig.t.Fatalf("at %v, got %d of %d IDs: %+v, %v", n.rig.now, len(ids), count, stall, err)
	}
	return ids
}

// await waits out stalls, for an ID or an error.
func (n *testNode) await() (id int64, err error) {
	n.rig.t.Helper()
	n.rig.until("the node answers", func() bool {
		var ids []int64
		if ids, _, err = n.try(1); len(ids) > 0 {
			id = ids[0]
		}
		return id != 0 || err != nil
	})
	return id, err
}

func (n *testNode) next() int64 {
	n.rig.t.Helper()
	id, err := n.await()
	n.rig.must(err)
	return id
}

func (n *testNode) refuses(cause error, phrase string) {
	n.rig.t.Helper()
	if id, err := n.await(); !errors.Is(err, cause) || !strings.Contains(err.Error(), phrase) {
		n.rig.t.Fatalf("got %d, %v; want %q with %q", id, err, cause, phrase)
	}
}

func (r *rig) parts(id int64) snowflake.Parts {
	r.t.Helper()
	parts, err := r.def.Layout.Decode(id)
	r.must(err)
	return parts
}

// lead returns how far an ID's timestamp is ahead of the true time.
func (r *rig) lead(id int64) time.Duration { return r.def.Layout.Time(r.parts(id).Tick).Sub(r.time()) }

// flush loses the whole store, and runs until the nodes have recovered.
func (r *rig) flush(witness *testNode) {
	r.Flush()
	r.until("the floor has passed", func() bool {
		floor := witness.lease.View().Floor
		return floor > 0 && r.time().Add(-time.Second).UnixMicro() > floor
	})
}
