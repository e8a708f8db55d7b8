package watch

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/router"
)

// remote is a node whose one group is on a peer. The test plays that peer's feeds.
type remote struct {
	Node
	routes *ownership.Routes
	feeds  chan *playedFeed
}

type playedFeed struct {
	next  func() (Request, error)
	send  func(Report) error
	ended <-chan struct{}
}

func (r *remote) Routes() *ownership.Routes { return r.routes }
func (*remote) Changed() <-chan struct{}    { return nil }
func (*remote) Lifecycle() node.Lifecycle   { return node.Ready }
func (*remote) Poll()                       {}

func (r *remote) Follow(ctx context.Context, _ lease.Peer, _ string, next func() (Request, error), send func(Report) error) error {
	_ = send(Report{})
	select {
	case r.feeds <- &playedFeed{next, send, ctx.Done()}:
	case <-ctx.Done():
	}
	<-ctx.Done()
	return ctx.Err()
}

func startHub(t *testing.T) (*Hub, <-chan *playedFeed) {
	table, err := router.NewTable(1)
	must(t, err)
	r := &remote{feeds: make(chan *playedFeed), routes: &ownership.Routes{Table: table, Nodes: []lease.Peer{{ID: "b", Address: "b:1"}}, Owners: []int32{0}}}
	h := NewHub(Config{Node: r, Peers: r, Dispatch: dispatch.New(dispatch.Config{Node: r, Clock: dispatch.SystemClock{}}), Max: 1000, Patience: time.Hour})
	var running sync.WaitGroup
	running.Go(func() { h.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return h, r.feeds
}

func watcherOf(t *testing.T, h *Hub, hash uint64, cursor int64) *Watcher {
	w, err := h.Open(0)
	must(t, err)
	must(t, w.Add([]uint64{hash}, nil, []int64{cursor}))
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The key is read at 5. It reaches 7, and two watchers are added, before that reading arrives.
func TestOnlyAReadingMadeAfterTheAddSaysAhead(t *testing.T) {
	h, feeds := startHub(t)
	watcherOf(t, h, 1, 0)
	feed := <-feeds
	before, err := feed.next()
	must(t, err)
	good, foreign := watcherOf(t, h, 1, 7), watcherOf(t, h, 1, 99)
	after, err := feed.next()
	must(t, err)
	for _, r := range []struct {
		at      int64
		request Request
	}{{5, before}, {7, after}, {8, after}} {
		must(t, feed.send(Report{Hashes: []uint64{1}, Max: []int64{r.at}, Settled: []int64{r.at}, Exact: []bool{true}, After: r.request.Number}))
	}
	for w, state := range map[*Watcher]State{good: Behind, foreign: Ahead} {
		if got, _ := w.Take(); !slices.Equal(got, []Change{{Hash: 1, Settled: 8, State: state}}) {
			t.Errorf("got %+v, want the state %d at 8", got, state)
		}
	}
}

func TestKeysThatComeAndGoFasterThanAFeedReadsDoNotPileUp(t *testing.T) {
	h, feeds := startHub(t)
	w := watcherOf(t, h, 1, 0)
	stuck := <-feeds
	for hash := range uint64(backlog) {
		must(t, w.Add([]uint64{hash + 2}, []string{"name"}, nil))
		must(t, w.Remove([]uint64{hash + 2}))
	}
	h.mu.Lock()
	unsent, names := len(h.links["b"].unsent), len(w.names)
	h.mu.Unlock()
	if unsent > backlog+4 || names > 1000 {
		t.Errorf("%d keys are unsent, and %d bytes of names are kept", unsent, names)
	}
	<-stuck.ended
	for feed := range feeds {
		if req, err := feed.next(); err == nil && slices.Contains(req.Add, 1) {
			break
		}
	}
	if w.Close(); h.Weight() != 0 {
		t.Errorf("a weight of %d is left", h.Weight())
	}
}
