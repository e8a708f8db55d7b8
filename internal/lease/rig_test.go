package lease

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/router"
)

const testLease = 3 * time.Second

// A rig is a store and a clock for scripted schedules. Random ones are the simulator's.
type rig struct {
	t *testing.T
	*storetest.Memory
	now time.Duration
	// Each of these runs once: before a write lands, and between that and its acknowledgement.
	beforeWrite, beforeAck func()
	// loseReply fails the next write after it has landed.
	loseReply bool
	readOnly  bool
	unbroken  string
	rand      *rand.Rand
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, Memory: storetest.NewMemory(), rand: rand.New(rand.NewPCG(1, 1))}
	r.SetHistory("first")
	table, _ := router.NewTable(2)
	if err := Create(t.Context(), r.config(0), SlotsOf(table)); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) wall() int64 { return 1_800_000_000_000_000 + r.now.Microseconds() }

func (r *rig) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	snap, err := r.Memory.Read(ctx, names)
	snap.Time, snap.Unbroken = time.UnixMicro(r.wall()), r.unbroken
	return snap, err
}

func (r *rig) Swap(ctx context.Context, history string, changes []store.Change) error {
	if r.readOnly {
		return errors.New("read only")
	}
	once(&r.beforeWrite)
	defer once(&r.beforeAck)
	err := r.Memory.Swap(ctx, history, changes)
	if r.loseReply {
		r.loseReply = false
		return context.DeadlineExceeded
	}
	return err
}

func once(hook *func()) {
	if run := *hook; run != nil {
		*hook = nil
		run()
	}
}

func (r *rig) config(ahead time.Duration) Config {
	return Config{
		Store: r, Random: r.rand.Uint64, Log: slog.New(slog.DiscardHandler), Wake: func() {}, Address: "node:1", Lease: testLease, Groups: 2,
		Clock: func() Instant { return Instant{r.wall() + ahead.Microseconds(), r.now} },
	}
}

// run lets the nodes beat for a while.
func (r *rig) run(d time.Duration, nodes ...*Node) {
	for end := r.now + d; r.now < end; r.now += 100 * time.Millisecond {
		for _, n := range nodes {
			n.Beat(r.t.Context())
			if s := n.View().Session; s != nil {
				_ = s.CatchUp(r.t.Context()) // the next round tries again
			}
		}
	}
}

// join starts a node, and runs it with the others until it serves.
func (r *rig) join(others ...*Node) *Node {
	r.t.Helper()
	n := New(r.config(0))
	if r.run(time.Second, append(others, n)...); !serves(n) {
		r.t.Fatalf("the node does not serve: %+v", n.View())
	}
	return n
}

func serves(n *Node) bool {
	if s := n.View().Session; s != nil {
		_, valid := s.Check()
		return valid
	}
	return false
}

// claim reads group 0 and claims it.
func (r *rig) claim(n *Node, ceiling int64) ([]*Record, error) {
	records, s := []*Record{GroupRecord(0)}, n.View().Session
	if err := s.Read(r.t.Context(), records); err != nil {
		return nil, err
	}
	return records, s.Claim(r.t.Context(), records, []int64{ceiling})
}

func (r *rig) get(name string) string {
	snap, _ := r.Read(r.t.Context(), []string{name})
	return snap.Values[0]
}

func (r *rig) put(name, value string) {
	snap, _ := r.Read(r.t.Context(), nil)
	r.must(r.Swap(r.t.Context(), snap.History, []store.Change{{Name: name, New: value, Blind: true}}))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) recover() (int64, error) {
	return Recover(r.t.Context(), r.config(0), false, func(_ context.Context, d time.Duration) error { r.now += d; return nil })
}
