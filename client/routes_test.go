package client

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// blackHole returns an address that accepts connections and never says a word.
func blackHole(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestKeysFollowTheirOwner(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 3)
	c := f.connect(t, WithToken("secret"))
	key := f.key(1, 0)
	if mustNext(t, c, key); f.nodes[1].served.Load() != 1 {
		t.Error("the key did not go to its owner")
	}
	f.edit(func() { f.owners[1] = 2 })
	eventually(t, "the key goes to its new owner", func() bool {
		mustNext(t, c, key)
		return f.nodes[2].served.Load() > 0
	})
	mustNext(t, c, f.key(0, 0))

	f.mu.Lock()
	defer f.mu.Unlock()
	var slotTables int64
	for i, n := range f.nodes {
		slotTables += n.slotTables.Load()
		if era := n.metadata.Get("seqd-era"); slices.Equal(era, []string{"era-1"}) != (i > 0) {
			t.Errorf("node %d got era %q; only learned nodes should get one", i, era)
		}
		if got := n.metadata.Get("authorization"); !slices.Equal(got, []string{"Bearer secret"}) {
			t.Errorf("node %d got authorization %q", i, got)
		}
	}
	if slotTables != 1 {
		t.Errorf("the slot table was sent %d times", slotTables)
	}
}

func TestUnreachableAddressesAreServedThroughTheSeed(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 2)
	f.edit(func() { f.nodes[0].advertised, f.nodes[1].advertised = blackHole(t), blackHole(t) })
	seed := f.nodes[0]
	c := connect(t, blackHole(t)+", "+seed.addr)
	for want := range int64(20) {
		if a, b := mustNext(t, c, f.key(0, 0)), mustNext(t, c, f.key(1, 0)); a != want+1 || b != want+1 {
			t.Fatalf("got %d and %d, want %d", a, b, want+1)
		}
	}
	if owner := c.routes.Load().owners[1].owner; owner != c.seeds[1] {
		t.Errorf("the seed's own keys go to %s", owner.addr)
	}
}

func TestWorksWithoutRoutes(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 2)
	f.edit(func() { f.noRoutes = true })
	c := connect(t, f.nodes[0].addr)
	keys := []string{f.key(0, 0), f.key(1, 0)}
	if a, b := mustNext(t, c, keys[0]), mustNext(t, c, keys[1]); a != 1 || b != 1 {
		t.Errorf("got %d and %d", a, b)
	}
	if ids, err := c.NextBatch(t.Context(), keys); err != nil || !slices.Equal(ids, []int64{2, 2}) {
		t.Errorf("got %v, %v", ids, err)
	}
}

func TestNonsenseRoutesAreIgnored(t *testing.T) {
	t.Parallel()
	for name, resp := range map[string]*seqdv1.RoutesResponse{
		"empty":              {},
		"short slot table":   {Era: "e", SlotGroups: []uint32{0}},
		"owner not in range": {Era: "e", SlotGroups: make([]uint32, slots), GroupNodes: []int32{3}},
	} {
		if parseRoutes(&routes{}, resp) != nil {
			t.Errorf("%s: adopted", name)
		}
	}
}

func TestNodeThatLeavesIsHeardOutAndThenDropped(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 2)
	c, leaving, key := f.connect(t), f.nodes[1], f.key(1, 0)
	held, release := leaving.holdReplies(anyRequest)
	result := startNext(t, c, key)
	eventually(t, "the reply is held", func() bool { return held.Load() == 1 })

	// Keep the attempt young, so that a busy machine cannot turn it into a stall.
	n := c.routes.Load().owners[2].owner
	n.mu.Lock()
	for a := range n.attempts {
		a.overdue = -time.Minute
	}
	n.mu.Unlock()

	f.edit(func() { f.owners[1], leaving.unlisted = 0, true })
	eventually(t, "the client knows", func() bool {
		mustNext(t, c, f.key(0, 0))
		return n.gone.Load()
	})
	c.forget(n)
	release()
	if first, second := <-result, mustNext(t, c, key); first != 1 || second != 2 {
		t.Errorf("got %d and %d, want no gap", first, second)
	}
	eventually(t, "the connection is closed", func() bool { return leaving.open.Load() == 0 })
}

func TestDeadNodeDelaysOnlyItsOwnKeys(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*fakeNode){
		"killed":  func(n *fakeNode) { n.frozen.Store(true); n.server.Stop() },
		"stopped": func(n *fakeNode) { n.frozen.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t, 3)
			c, key := f.connect(t), f.key(1, 0)
			fail(f.nodes[1])
			result := startNext(t, c, key)
			others := make(chan error, 1)
			go func() {
				_, err := c.NextBatch(context.Background(), []string{f.key(1, 1)})
				if err == nil {
					_, err = c.Max(context.Background(), key)
				}
				others <- err
			}()
			for want := range int64(50) {
				if a, b := mustNext(t, c, f.key(0, 0)), mustNext(t, c, f.key(2, 0)); a != want+1 || b != want+1 {
					t.Fatalf("got %d and %d, want %d", a, b, want+1)
				}
			}
			f.edit(func() { f.owners[1], f.nodes[1].unlisted = 2, true })
			if id, err := <-result, <-others; id != 1 || err != nil {
				t.Errorf("got %d, %v", id, err)
			}
		})
	}
}

func TestStalledSeedThatStaysListedIsBypassed(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 2)
	c := f.connect(t)
	f.nodes[0].holdReplies(anyRequest)
	// The first ID is burnt with the reply that never comes.
	if id := mustNext(t, c, f.key(0, 0)); id < 2 || f.nodes[1].forwarded.Load() != 1 {
		t.Errorf("got %d, and the other node forwarded %d keys", id, f.nodes[1].forwarded.Load())
	}
}

func TestRestartedNodeIsFoundAgain(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t, 1)
	c, n := f.connect(t), f.nodes[0]
	mustNext(t, c, "k")
	n.server.Stop()
	result := startNext(t, c, "k")
	eventually(t, "the client has noticed", func() bool { return !c.seeds[0].isUp() })
	n.start(t)
	if id := <-result; id != 2 {
		t.Errorf("got %d", id)
	}
}
