package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

// rawWatch is one Watch stream, which nothing opens again.
type rawWatch struct {
	t      *testing.T
	stream seqdv1.SequenceService_WatchClient
	heard  map[string]*seqdv1.Change
}

func startWatch(t *testing.T, rpc seqdv1.SequenceServiceClient, keys ...string) *rawWatch {
	t.Helper()
	stream, err := rpc.Watch(patient(t))
	must(t, err)
	w := &rawWatch{t, stream, map[string]*seqdv1.Change{}}
	w.send(&seqdv1.WatchRequest{Keys: keys})
	return w
}

func (w *rawWatch) send(req *seqdv1.WatchRequest) {
	w.t.Helper()
	if err := w.stream.Send(req); !errors.Is(err, io.EOF) { // Recv has the reason for that
		must(w.t, err)
	}
}

func (w *rawWatch) receive() error {
	reply, err := w.stream.Recv()
	for _, c := range reply.GetChanges() {
		if last := w.heard[c.GetKey()]; c.GetSettled() <= last.GetSettled() && c.GetState() != seqdv1.State_STATE_AHEAD {
			w.t.Errorf("heard %v after %v", c, last)
		}
		w.heard[c.GetKey()] = c
	}
	return err
}

// await returns the first change that takes a key to at least an ID.
func (w *rawWatch) await(key string, settled int64) *seqdv1.Change {
	w.t.Helper()
	for w.heard[key] == nil || w.heard[key].GetSettled() < settled {
		if err := w.receive(); err != nil {
			w.t.Fatalf("%s is at %v, and not %d: %v", key, w.heard[key], settled, err)
		}
	}
	return w.heard[key]
}

func (w *rawWatch) requireEnd(code codes.Code, phrases ...string) {
	w.t.Helper()
	err := w.receive()
	for err == nil {
		err = w.receive()
	}
	if status.Code(err) != code {
		w.t.Fatalf("the stream ended with %v, want %v", err, code)
	}
	requirePhrases(w.t, err.Error(), phrases...)
}

// hearsEveryGroup gives each quiet key an ID, which the stream must then hear of.
func (w *rawWatch) hearsEveryGroup(c *cluster) {
	w.t.Helper()
	for _, key := range c.quiet {
		w.await(key, c.client.take(key, 1))
	}
}

func holdFor(t *testing.T, rpc seqdv1.SequenceServiceClient, key string, d time.Duration) int64 {
	t.Helper()
	reply, err := rpc.Next(patient(t), &seqdv1.NextRequest{Key: key, HoldMs: int32(d.Milliseconds())})
	must(t, err)
	return reply.GetId()
}

func endHold(t *testing.T, rpc seqdv1.SequenceServiceClient, key string, id int64, abort bool) {
	t.Helper()
	reply, err := rpc.Commit(patient(t), &seqdv1.CommitRequest{Keys: []string{key}, Ids: []int64{id}, Abort: abort})
	must(t, errors.Join(err, firstFailure(reply.GetFailures())))
}

func TestWatchersOnAnyNodeHearOfEveryWayToSettle(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, longLease)
	for group, front := range []*member{c.owner(0), c.without(c.owner(1))[0]} {
		key, rpc := c.quiet[group], front.rpc()
		w := startWatch(t, rpc, key)
		w.await(key, c.client.take(key, 1))
		for _, abort := range []bool{false, true} {
			id := holdFor(t, rpc, key, time.Minute)
			endHold(t, rpc, key, id, abort)
			w.await(key, id)
		}

		// A writer dies with 4, and another commits 5. Nothing happens after that.
		const hold = 700 * time.Millisecond
		began := time.Now()
		holdFor(t, rpc, key, hold)
		endHold(t, rpc, key, holdFor(t, rpc, key, time.Minute), false)
		woken, err := rpc.Sync(patient(t), &seqdv1.SyncRequest{Keys: []string{c.busy[group], key}, Cursors: []int64{0, 3}, WaitMs: 60_000})
		must(t, err)
		if got := woken.GetResults(); got[0].GetState() != seqdv1.State_STATE_CURRENT || got[1].GetState() != seqdv1.State_STATE_BEHIND || time.Since(began) < hold {
			t.Errorf("after %v, Sync gave %v", time.Since(began), got)
		}
		if got := w.await(key, 5); got.GetState() != seqdv1.State_STATE_BEHIND || got.GetKeyHash() != router.Hash(key) {
			t.Errorf("heard %v", got)
		}

		must(t, w.stream.CloseSend())
		_, err = rpc.Advance(patient(t), &seqdv1.AdvanceRequest{Keys: []string{key}, Ids: []int64{500}})
		must(t, err)
		w.await(key, 500)
	}
}

func TestWatchJudgesCursorsAndRemovesKeys(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	c, w := newCaller(t, newHistory(t), n.Addr()), startWatch(t, n.rpc())
	keys := []string{"current", "behind", "ahead", "removed"}
	for _, key := range keys {
		c.take(key, 7)
	}
	w.send(&seqdv1.WatchRequest{Keys: keys, Cursors: []int64{7, 3, 8, 7}})
	for key, want := range map[string]seqdv1.State{"behind": seqdv1.State_STATE_BEHIND, "ahead": seqdv1.State_STATE_AHEAD} {
		if got := w.await(key, 7); got.GetState() != want {
			t.Errorf("heard %v, want %v", got, want)
		}
	}
	// Enough come and go to make the node compact its names.
	crowd := numberedKeys("crowd", 0, 500)
	w.send(&seqdv1.WatchRequest{Keys: crowd})
	w.send(&seqdv1.WatchRequest{Keys: append(crowd, "removed"), Remove: true})
	w.send(&seqdv1.WatchRequest{KeyHashes: []uint64{router.Hash("by hash")}})
	w.await("", c.take("by hash", 1))
	c.take("removed", 1)
	if got := w.await("ahead", c.take("ahead", 1)); got.GetState() != seqdv1.State_STATE_BEHIND || w.heard["current"] != nil || w.heard["removed"] != nil {
		t.Errorf("heard %v", w.heard)
	}

	for phrase, bad := range map[string]*seqdv1.WatchRequest{
		"1 to 512": {Keys: []string{""}}, "one for each": {Keys: keys, Cursors: []int64{1}}, "negative": {Keys: keys[:1], Cursors: []int64{-1}},
	} {
		w := startWatch(t, n.rpc())
		w.send(bad)
		w.requireEnd(codes.InvalidArgument, phrase)
	}
	n.stop()
	w.requireEnd(codes.Unavailable, "stopping")
}

func TestSyncWaitsOverHTTPAndFromTheCommandLine(t *testing.T) {
	t.Parallel()
	n, web := startHTTPNode(t)
	web.post("/v1/sync", `{"keys":["a"],"wait_ms":60001}`).has(400, "wait_ms", "60000")
	web.post("/v1/sync", `{"keys":["a"],"cursors":[5],"wait_ms":60000}`).has(200, "STATE_AHEAD")
	began := time.Now()
	web.post("/v1/sync", `{"keys":["a"],"wait_ms":200}`).has(200, "STATE_CURRENT")
	if took := time.Since(began); took < 200*time.Millisecond {
		t.Errorf("it waited for only %v", took)
	}
	c := newCaller(t, newHistory(t), n.Addr())
	c.take("a", 2)

	// Of a key that is listed twice, the lower cursor counts.
	rpc := n.rpc()
	holdFor(t, rpc, "a", 300*time.Millisecond)
	holdFor(t, rpc, "a", time.Minute)
	web.post("/v1/sync", `{"keys":["a","a"],"cursors":[2,4],"wait_ms":60000}`).has(200, "STATE_BEHIND")

	holdFor(t, rpc, "b", time.Second)
	seqd(t, "sync", "b", "0", "--wait=1m", "--addr", n.Addr()).prints("BEHIND max=1 settled=1\n")

	// A stop does not wait for the wait.
	answered := make(chan error, 1)
	go func() {
		_, err := rpc.Sync(t.Context(), &seqdv1.SyncRequest{Keys: []string{"c"}, WaitMs: 60_000})
		answered <- err
	}()
	testenv.Eventually(t, "the call waits", func() bool { return web.scrape().of("seqd_watches") > 0 })
	n.stop()
	must(t, <-answered)
}

func TestWatchFollowsKeysThroughFaults(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"alone": {"--lease=2s", longRideOut}, "with standbys": {"--lease=2s", longRideOut, "--standby"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 2, flags...)
			victim := c.owner(0)
			w := startWatch(t, c.without(victim)[0].rpc(), c.quiet...)
			w.hearsEveryGroup(c)

			// The hold expires on a node that the key has moved to.
			held := holdFor(t, victim.rpc(), c.quiet[0], 1500*time.Millisecond)
			victim.stop()
			w.await(c.quiet[0], held)
			victim.start()
			c.settle(c.nodes...)
			w.hearsEveryGroup(c)

			c.redis.Do("FLUSHALL")
			testenv.Eventually(t, "the store is repaired", func() bool { return victim.status().GetStore().GetRepairs() > 0 })
			w.hearsEveryGroup(c)

			// Without a standby the crash settles the hold, and with one its expiry does.
			if len(flags) > 2 {
				c.awaitStandbys(c.nodes...)
			}
			held = holdFor(t, victim.rpc(), c.quiet[0], 3*time.Second)
			victim.Kill()
			w.await(c.quiet[0], held)
			w.hearsEveryGroup(c)
		})
	}
}

// Until the store lets it remove its dead standby, the owner has no answer for groups that are open.
func TestWatchHearsOfAnExpiryWhileTheStandbyIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, longLease, "--standby")
	c.awaitStandbys(c.nodes...)
	owner, key := c.owner(0), c.quiet[0]
	w := startWatch(t, owner.rpc(), key)
	w.await(key, c.client.take(key, 1))
	const hold = 700 * time.Millisecond
	held := holdFor(t, owner.rpc(), key, hold)
	owner.link.blackHole()
	c.without(owner)[0].Kill()
	time.Sleep(hold + 200*time.Millisecond)
	owner.link.heal()
	w.await(key, held)
}

func TestWatchHearsOfAnEviction(t *testing.T) {
	t.Parallel()
	n := startNode(t, "--max-memory=1MiB", "--users=100000")
	c, w := newCaller(t, newHistory(t), n.Addr()), startWatch(t, n.rpc(), "quiet")
	w.await("quiet", c.take("quiet", 1))
	c.take("busy", 50)
	for from := 0; c.sync("quiet", 0).Exact; from += 20_000 {
		_, err := c.client.NextBatch(t.Context(), numberedKeys("crowd", from, 20_000))
		must(t, err)
	}
	if got := w.await("quiet", 50); got.GetState() != seqdv1.State_STATE_UNKNOWN {
		t.Errorf("heard %v", got)
	}
}

func TestWatchesAreCappedAndASlowOneDelaysNobody(t *testing.T) {
	t.Parallel()
	n, web := startHTTPNode(t, "--max-watches=5000")
	c, keys := newCaller(t, newHistory(t), n.Addr()), numberedKeys(strings.Repeat("k", 50), 0, 2000)
	small := seqdv1.NewSequenceServiceClient(n.dial(grpc.WithStaticStreamWindowSize(64<<10), grpc.WithStaticConnWindowSize(64<<10)))
	slow, quick := startWatch(t, small, keys...), startWatch(t, n.rpc(), keys...)
	const rounds = 20
	for round := range int64(rounds) {
		_, err := c.nextBatch(t.Context(), keys)
		must(t, err)
		for _, key := range keys {
			quick.await(key, round+1)
		}
	}
	changes := 0
	for last := 0; last < len(keys); {
		reply, err := slow.stream.Recv()
		must(t, err)
		for _, change := range reply.GetChanges() {
			if changes++; change.GetSettled() == rounds {
				last++
			}
		}
	}
	if changes > rounds*len(keys)/4 {
		t.Errorf("%d changes were kept for a watcher that did not read", changes)
	}

	before := web.scrape().of("seqd_watches")
	startWatch(t, n.rpc(), keys...).requireEnd(codes.ResourceExhausted, "--max-watches", "5000")
	_, err := n.rpc().Sync(patient(t), &seqdv1.SyncRequest{Keys: keys, WaitMs: 60_000})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a Sync over the limit got %v", err)
	}
	over := c.client.Watch()
	for _, key := range keys {
		_ = over.Add(key, rounds) // Next has the error too
	}
	if _, err := over.Next(patient(t)); !errors.Is(err, client.ErrLimit) {
		t.Errorf("a Watcher over the limit got %v", err)
	}
	web.awaitSample("seqd_watches", before)
}

func TestWatchWaitsForItsRateLimit(t *testing.T) {
	t.Parallel()
	n := startNode(t, "--rate-limit=1000")
	rpc := n.rpc()
	holdFor(t, rpc, "last", time.Millisecond)
	w := startWatch(t, rpc, numberedKeys("first", 0, 1500)...)
	w.send(&seqdv1.WatchRequest{Keys: []string{"last"}})
	w.await("last", 1)
}

// awaitChange returns once a Watcher has heard that a key has reached an ID.
func awaitChange(ctx context.Context, w *client.Watcher, key string, id int64) error {
	for {
		changes, err := w.Next(ctx)
		if err != nil {
			return fmt.Errorf("%s has not reached %d: %w", key, id, err)
		}
		for _, c := range changes {
			if c.Key == key && c.Settled >= id {
				return nil
			}
		}
	}
}

func TestWatchersLeaveANodeThatHangsOrHearsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--lease=1s")
	key := c.quiet[0]
	var watchers []*client.Watcher
	for _, m := range c.nodes {
		watchers = append(watchers, newCaller(t, c.history, m.advertised()).client.Watch())
		must(t, watchers[len(watchers)-1].Add(key, 0))
	}
	hearAll := func() {
		t.Helper()
		id := c.client.take(key, 1)
		for _, w := range watchers {
			must(t, awaitChange(patient(t), w, key, id))
		}
	}
	hearAll()
	for _, m := range c.nodes {
		must(t, m.Signal(syscall.SIGSTOP))
		hearAll()
		must(t, m.Signal(syscall.SIGCONT))
		c.settle(c.nodes...)
	}

	owner := c.owner(0)
	w := startWatch(t, c.without(owner)[0].rpc(), key)
	w.await(key, 1)
	owner.front.blackHole()
	owner.front.loseReplies()
	w.requireEnd(codes.Unavailable, "does not hear from the owner")

	watchers[0].Close()
	if _, err := watchers[0].Next(t.Context()); !errors.Is(err, client.ErrClosed) {
		t.Errorf("a closed Watcher gave %v", err)
	}
}

func TestWatchBesideReleasedNodes(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	c := startReleasedCluster(t, released, 1, longLease)
	old := c.client.client
	held := holdFor(t, c.nodes[0].rpc(), "waited", 300*time.Millisecond)
	if got, err := old.SyncWait(patient(t), "waited", 0, time.Minute); err != nil || got.Settled != held {
		t.Errorf("SyncWait on a released node gave %+v, %v", got, err)
	}

	watcher := old.Watch()
	must(t, watcher.Add(c.busy[0], 0))
	today := c.join(longLease)
	c.settle(c.nodes...)
	startWatch(t, today.rpc(), c.quiet...).hearsEveryGroup(c)
	must(t, awaitChange(patient(t), watcher, c.busy[0], c.client.take(c.busy[0], 1)))
}
