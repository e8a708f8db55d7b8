package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// rigPause, between calls and polls, leaves the machine to the many tests that wait side by side.
const rigPause = 200 * time.Millisecond

// Each set is large enough to reach every group.
var (
	idleKeys    = numberedKeys("idle", 0, 16)
	leapingKeys = numberedKeys("leaping", 0, 16)
)

// storeRig is two nodes under light load, whose store a test is about to disturb.
type storeRig struct {
	t       *testing.T
	history *history
	nodes   []*node
	client  *caller
	load    *load
	leaps   int64
}

// startStoreRig creates the store, and starts both nodes on it.
func startStoreRig(t *testing.T, storeFlag string, flags ...string) *storeRig {
	t.Helper()
	seqd(t, "init", storeFlag, fewUsers).succeeds()
	flags = append([]string{storeFlag}, flags...)
	return rigOfNodes(t, startNode(t, flags...), startNode(t, flags...))
}

func rigOfNodes(t *testing.T, a, b *node) *storeRig {
	t.Helper()
	h := newHistory(t)
	r := &storeRig{t: t, history: h, nodes: []*node{a, b}, client: newCaller(t, h, a.Addr()+","+b.Addr())}
	r.load = startLoadOn(t, h, loadKeys, rigPause, r.client, newRawCaller(h, a), newRawCaller(h, b))
	for _, key := range idleKeys {
		r.client.take(key, 3)
	}
	return r
}

// leap issues IDs far above every stored ceiling. It shows that the store takes writes, and makes
// any earlier copy of the store one from which IDs would be issued again.
func (r *storeRig) leap() {
	r.t.Helper()
	r.leaps++
	must(r.t, r.client.client.Advance(r.t.Context(), leapingKeys, slices.Repeat([]int64{r.leaps << 32}, len(leapingKeys))))
	for _, key := range leapingKeys {
		r.client.take(key, 1)
	}
}

// requireService waits for an answer for every key through each node.
func (r *storeRig) requireService() {
	r.t.Helper()
	for _, n := range r.nodes {
		direct := newRawCaller(r.history, n)
		testenv.Eventually(r.t, "a node to answer every key", func() bool {
			_, err := direct.nextBatch(patient(r.t), slices.Concat(loadKeys, leapingKeys))
			return err == nil
		})
	}
	r.load.awaitProgress()
}

// requireNoJump checks that service has resumed, with every idle key where it was.
func (r *storeRig) requireNoJump() {
	r.t.Helper()
	r.leap()
	r.requireService()
	for _, key := range idleKeys {
		_, last := r.history.issued(key)
		if id := r.client.take(key, 1); id != last+1 {
			r.t.Fatalf("key %q jumped from %d to %d", key, last, id)
		}
	}
}

// requireRepair causes a loss, and checks that the nodes mend it with no jump.
func (r *storeRig) requireRepair(lose func()) {
	r.t.Helper()
	awaitRepair(r.t, lose, r.nodes...)
	r.requireNoJump()
}

// awaitRepair causes a loss, and waits until each node has seen it repaired.
func awaitRepair(t *testing.T, lose func(), nodes ...*node) {
	t.Helper()
	repairs := func(n *node) int { return strings.Count(n.log(), "the store is repaired") }
	before := map[*node]int{}
	for _, n := range nodes {
		before[n] = repairs(n)
	}
	lose()
	for _, n := range nodes {
		testenv.Eventually(t, "a repair", func() bool {
			time.Sleep(clusterPause)
			return repairs(n) > before[n]
		})
	}
}

// requireRecovery checks that service resumes above a floor that is later than the given time.
func (r *storeRig) requireRecovery(after time.Time) {
	r.t.Helper()
	for _, n := range r.nodes {
		testenv.Eventually(r.t, "a new floor", func() bool {
			time.Sleep(rigPause)
			return n.status().GetFloor() > after.UnixMicro()
		})
	}
	r.requireService()
	floor := r.nodes[0].status().GetFloor()
	for _, key := range idleKeys {
		if id := r.client.take(key, 1); id <= floor {
			r.t.Fatalf("key %q got %d, which is not above the floor %d", key, id, floor)
		}
	}
}

// issuesNothing reports whether a node gives no ID within a second.
func (r *storeRig) issuesNothing(n *node) bool {
	r.t.Helper()
	return issuesNothing(r.t, newRawCaller(r.history, n), loadKeys)
}

func issuesNothing(t *testing.T, d door, keys []string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	ids, _ := d.nextBatch(ctx, keys)
	return !slices.ContainsFunc(ids, func(id int64) bool { return id != 0 })
}

// awaitOutage waits until the node has stopped issuing IDs, and its status gives the reason.
func (r *storeRig) awaitOutage(n *node, reason string) {
	r.t.Helper()
	testenv.Eventually(r.t, "the node to stop because of "+reason, func() bool {
		time.Sleep(rigPause)
		status := n.status()
		return strings.Contains(status.GetProblem()+status.GetStore().GetError(), reason) && r.issuesNothing(n)
	})
}

func (r *storeRig) killNodes() {
	for _, n := range r.nodes {
		n.Kill()
	}
}

func (r *storeRig) stopNodes() {
	r.t.Helper()
	for _, n := range r.nodes {
		n.stop()
	}
}

// startNodes begins with the node that stopped last, which holds the counters.
func (r *storeRig) startNodes() {
	r.t.Helper()
	for _, n := range slices.Backward(r.nodes) {
		n.start()
	}
}

// recoverByHand runs `seqd recover`, and returns a time just before the floor that it printed.
func recoverByHand(t *testing.T, storeFlag string) time.Time {
	t.Helper()
	began := time.Now()
	var recovered struct {
		Floor int64 `json:"floor,string"`
	}
	must(t, json.Unmarshal([]byte(seqd(t, "recover", storeFlag, fewUsers, "--json").succeeds()), &recovered))
	if recovered.Floor <= began.UnixMicro() {
		t.Fatalf("the floor %d is in the past", recovered.Floor)
	}
	return time.UnixMicro(recovered.Floor - 1)
}
