package events

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/embedded"
	"github.com/seqd/seqd/internal/store/storetest"
)

// countingStore is a real store that counts its calls, and can refuse writes.
type countingStore struct {
	store.Store
	reads, writes atomic.Int64
	refusing      atomic.Bool
}

func openStore(t *testing.T) *countingStore {
	t.Helper()
	st, err := embedded.Open(t.TempDir(), "test")
	must(t, err)
	t.Cleanup(func() { must(t, st.Close()) })
	return &countingStore{Store: st}
}

func (s *countingStore) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	s.reads.Add(1)
	return s.Store.Read(ctx, names)
}

func (s *countingStore) Swap(ctx context.Context, history string, changes []store.Change) error {
	if s.writes.Add(1); s.refusing.Load() {
		return errors.New("refused")
	}
	return s.Store.Swap(ctx, history, changes)
}

var must = storetest.Must

type rig struct {
	*Recorder
	t     *testing.T
	store *countingStore
	now   atomic.Int64
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, store: openStore(t)}
	r.now.Store(1e15)
	r.Recorder = New(Config{
		Store: r.store, Log: slog.New(slog.DiscardHandler), Address: "here:1", Lease: time.Second,
		Clock: func() lease.Instant { return lease.Instant{Wall: r.now.Add(1)} },
	})
	r.pass(0)
	return r
}

// pass moves the clock, and ends with a beat.
func (r *rig) pass(d time.Duration) {
	r.now.Add(d.Microseconds())
	r.Viewed(&lease.View{Renewed: true, Whole: "whole"})
}

func (r *rig) run() {
	ctx, stop := context.WithCancel(r.t.Context())
	r.t.Cleanup(func() { stop(); synctest.Wait() })
	go r.Run(ctx)
	synctest.Wait()
}

func (r *rig) requireKinds(want ...kind) {
	r.t.Helper()
	requireKinds(r.t, r.Record(), want...)
}

func requireKinds(t *testing.T, r Record, want ...kind) {
	t.Helper()
	var got []kind
	for _, e := range r.all() {
		got = append(got, e.Kind)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the record has %v, want %v", got, want)
	}
}

func loaded(t *testing.T, st store.Store) Record {
	t.Helper()
	s, err := load(t.Context(), st)
	must(t, err)
	return s.Record
}

func TestStoreTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.run()
		storm := func(seconds int, each func()) (reads, writes int64) {
			reads, writes = r.store.reads.Load(), r.store.writes.Load()
			for range seconds * 10 {
				each()
				r.pass(100 * time.Millisecond)
				time.Sleep(100 * time.Millisecond)
			}
			return r.store.reads.Load() - reads, r.store.writes.Load() - writes
		}
		if reads, writes := storm(120, func() {}); reads+writes != 0 {
			t.Errorf("an idle node made %d reads and %d writes", reads, writes)
		}
		evict := func() { r.Jumped(ownership.Jump{Cause: ownership.Evicted, To: r.now.Load()}) }
		if _, writes := storm(60, evict); writes < 6 || writes > 7 {
			t.Errorf("a minute of evictions took %d writes", writes)
		}
		r.store.refusing.Store(true)
		r.Jumped(ownership.Jump{Cause: ownership.Crash, To: 9})
		if _, writes := storm(300, func() {}); writes > 12 {
			t.Errorf("five minutes of refusals took %d writes", writes)
		}
		r.store.refusing.Store(false)
		storm(62, func() {})
		requireKinds(t, loaded(t, r.store), eviction, takeover)
	})
}

func TestLeavingWritesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.run()
		r.Jumped(ownership.Jump{Cause: ownership.Advanced, To: 9})
		synctest.Wait()
		requireKinds(t, loaded(t, r.store))
		r.Leaving()
		synctest.Wait()
		requireKinds(t, loaded(t, r.store), advance)
	})
}

func TestDamageIsAdmittedAndALaterFormatLeftAlone(t *testing.T) {
	r := newRig(t)
	must(t, Begin(t.Context(), r.store))
	must(t, r.store.Swap(t.Context(), "", []store.Change{{Name: names[evictionsSection], New: "junk"}, {Name: names[advancesSection], New: "2 later"}}))
	r.Jumped(ownership.Jump{Cause: ownership.Advanced, To: 9})
	r.Jumped(ownership.Jump{Cause: ownership.Crash, To: 20})
	must(t, r.exchange(t.Context(), true))
	s, err := load(t.Context(), r.store)
	must(t, err)
	if s.faults[evictionsSection] != nil || s.snapshot.Values[advancesSection] != "2 later" {
		t.Errorf("the store has %q", s.snapshot.Values)
	}
	if got := s.Explain(Key{Key: 1, Max: 20, Base: 20}); got.GetComplete() || len(got.GetCauses()) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestCarry(t *testing.T) {
	for groups, traced := range map[int]bool{10: true, 1000: false} {
		r, to := newRig(t), openStore(t)
		must(t, Begin(t.Context(), r.store))
		r.Jumped(ownership.Jump{Cause: ownership.Crash, Group: 3, To: 500})
		must(t, r.exchange(t.Context(), true))
		for range 2 {
			must(t, Carry(t.Context(), r.store, to, Move{ID: "m", From: "redis://old", GroupsBefore: 10, GroupsAfter: groups}))
		}
		record := loaded(t, to)
		requireKinds(t, record, moved, takeover)
		if got := record.Explain(Key{Group: 3, Key: 1, Max: 500, Base: 500}); got.GetComplete() != traced || (len(got.GetCauses()) == 1) != traced {
			t.Errorf("with %d groups: %v", groups, got)
		}
		// A key that kept its counter beside slots that had jumped.
		got := record.Explain(Key{Group: 4, Key: 1, Max: 600, Exact: true, Base: 500})
		if strings.HasPrefix(got.GetSummary(), "It has jumped") != traced {
			t.Errorf("with %d groups: %v", groups, got)
		}
	}
}
