package client

import (
	"context"
	"sync"
	"testing"
	"time"
)

func TestFoldedSyncsGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	const callers = 100
	f := newFakeCluster(t, 2)
	c := f.connect(t)
	keys, ids := make([]string, callers), make([]int64, callers)
	for i := range keys {
		keys[i], ids[i] = f.key(i%2, i), int64(1000+i)
	}
	if err := c.Advance(t.Context(), keys, ids); err != nil {
		t.Fatal(err)
	}
	results, err := c.SyncBatch(t.Context(), keys, ids)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range results {
		if r.Max != ids[i] || r.Settled != ids[i] {
			t.Errorf("key %d of the batch got %+v", i, r)
		}
	}

	n := f.nodes[0]
	n.syncs.Store(0)
	n.frozen.Store(true)
	var wg sync.WaitGroup
	for i := 0; i < callers; i += 2 {
		wg.Go(func() {
			if r, err := c.Sync(t.Context(), keys[i], int64(i)); err != nil || r.Max != ids[i] || r.Settled != int64(i) {
				t.Errorf("key %d got %+v, %v", i, r, err)
			}
		})
	}
	eventually(t, "every call has joined", func() bool { return waiting(c.seeds[0].lanes.sync) == callers/2 })
	n.frozen.Store(false)
	wg.Wait()
	if got := n.syncs.Load(); got > unaryDepth+1 {
		t.Errorf("%d calls took %d requests", callers/2, got)
	}
}

func TestSyncWaitLeavesANodeThatHangs(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 2)
	c := f.connect(t)
	key := f.key(0, 0)
	id := mustNext(t, c, key)
	f.nodes[0].frozen.Store(true)
	f.edit(func() { f.owners[0] = 1 })
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(30*time.Second, cancel).Stop()
	if r, err := c.SyncWait(ctx, key, 0, time.Minute); err != nil || r.Max != id {
		t.Errorf("got %+v, %v; want the other node's answer, with max %d", r, err, id)
	}
}
