package e2e

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

var fullRide = flag.Bool("rideout", false, "run the ride-out tests at full size, and hold them to their time bounds")

const (
	hotKey = "hot"
	// leapBy is more than the largest step, so each leap needs a raise.
	leapBy = 1 << 33
)

// rideScale is the size of the ride-out tests.
type rideScale struct {
	lease time.Duration
	// rideOut is for tests in which nothing may wait for it, and shortRideOut for those that outlast it.
	rideOut, shortRideOut time.Duration
	// warmUp lets the nodes measure the traffic, by which they size steps and ranges.
	warmUp, outage, restart time.Duration
	keys, failovers         int
	// hotCount and segmentCount are the IDs of one call.
	hotCount, segmentCount int
}

func rideSize() rideScale {
	if *fullRide {
		// In one outage, the hot key and the segment each use several times their least step.
		return rideScale{
			lease: 3 * time.Second, rideOut: time.Minute, shortRideOut: time.Minute,
			warmUp: 12 * time.Second, outage: 45 * time.Second, restart: 2 * time.Second,
			keys: 1_000_000, failovers: 10, hotCount: 200, segmentCount: 20,
		}
	}
	// A wait for this ride-out exhausts the tests' patience, so it fails with no timed check.
	return rideScale{
		lease: 5 * time.Second, rideOut: 10 * time.Minute, shortRideOut: 6 * time.Second,
		outage: 6 * time.Second, keys: 1000, failovers: 1, hotCount: 2, segmentCount: 1,
	}
}

// longestRange lasts the segment's callers for minutes, and yet one call can take more than a node's stock.
func longestRange() int { return 2000 * rideSize().segmentCount }

func rideFlags(rideOut time.Duration) []string {
	return []string{"--lease=" + rideSize().lease.String(), "--ride-out=" + rideOut.String()}
}

// rideRig is a cluster on any store, with every door open.
type rideRig struct {
	*cluster
	webs    []*httpCaller
	http    *rawCaller
	resp    respCaller
	traffic *rideLoad
	// leaping has a key for each group.
	leaping []string
	leaps   int64
}

func withThreeNodesAndOne(t *testing.T, test func(t *testing.T, size int)) {
	t.Helper()
	for _, size := range []int{3, 1} {
		t.Run(fmt.Sprint("nodes=", size), func(t *testing.T) {
			t.Parallel()
			test(t, size)
		})
	}
}

// startRideRig creates the store and starts the nodes, with no load yet.
func startRideRig(t *testing.T, size int, store string, flags ...string) *rideRig {
	t.Helper()
	return startRideRigOf(t, store, slices.Repeat([]local.Config{{ServeArgs: flags}}, size))
}

// startRideRigOf calls the first node over HTTP, and the last on its Redis port.
func startRideRigOf(t *testing.T, store string, nodes []local.Config) *rideRig {
	t.Helper()
	seqd(t, "init", store, clusterUsers).succeeds()
	r := &rideRig{cluster: &cluster{t: t, history: newHistory(t)}}
	port := testenv.FreeAddr(t)
	shared := []string{store, clusterUsers, newConfig(t, fmt.Sprintf("%s: {kind: segment, max-step: %d}", segmentName, longestRange())).flag()}
	for i, config := range nodes {
		r.webs = append(r.webs, newHTTPCaller(t))
		config.Addr, config.ServeArgs = testenv.FreeAddr(t), slices.Concat(shared, config.ServeArgs, []string{r.webs[i].flag()})
		if i == len(nodes)-1 {
			config.ServeArgs = append(config.ServeArgs, "--resp="+port)
		}
		m := &member{node: startNodeWith(t, config)}
		m.raw = newRawCaller(r.history, m.node)
		r.nodes = append(r.nodes, m)
	}
	r.http, r.resp = r.webs[0].door(r.history), respCaller{redisClient(t, redis.Options{Addr: port, MaxRetries: -1}), r.history}
	r.connect(clusterGroups)
	r.leaping = keyForEachGroup("leaping", clusterGroups, r.nodes[0].routes("").GetSlotGroups())
	return r
}

func (r *rideRig) warmUp() {
	r.t.Helper()
	r.requireNoJump()
	r.traffic = r.startLoad()
	time.Sleep(rideSize().warmUp)
}

// leap raises every ceiling. It shows that the store takes writes, and makes any earlier copy of the
// store one from which IDs would be issued again.
func (r *rideRig) leap() {
	r.t.Helper()
	r.leaps++
	must(r.t, r.client.client.Advance(r.t.Context(), r.leaping, slices.Repeat([]int64{r.leaps * leapBy}, len(r.leaping))))
	_, err := r.client.nextBatch(r.t.Context(), r.leaping)
	must(r.t, err)
}

// serveThroughOutage needs the store to be away, and shows that keys are served after a lease has run out.
func (r *rideRig) serveThroughOutage() {
	r.t.Helper()
	time.Sleep(rideSize().outage)
	r.traffic.awaitProgress()
}

// repaired causes a loss, and waits until every node has seen it repaired.
func (c *cluster) repaired(lose func()) {
	c.t.Helper()
	var nodes []*node
	for _, m := range c.nodes {
		nodes = append(nodes, m.node)
	}
	awaitRepair(c.t, lose, nodes...)
}

// finish ends the load once all is served, and logs what callers saw. It returns how many keys and runs
// of the segment jumped. The IDs that a failed call burnt count as a jump.
func (r *rideRig) finish() (jumps int) {
	r.t.Helper()
	l := r.traffic
	l.awaitProgress()
	l.stop()
	l.crowd.takeAll(r.client)
	r.takeQuiet()
	r.requireFreshSegments()
	jumps = l.crowd.jumps + l.segmentLeaps()
	for _, key := range slices.Concat(r.busy, r.quiet, []string{hotKey}) {
		if count, highest := r.history.issued(key); count != highest {
			jumps++
		}
	}
	r.t.Logf("measured: %d calls, %d failed, %d jumps, the slowest %v", l.meter.calls, len(l.meter.failures), jumps, l.meter.slowest.Round(time.Millisecond))
	return jumps
}

// requireFreshSegments takes more than any node has in stock, so that each fetches a range from the store.
func (r *rideRig) requireFreshSegments() {
	r.t.Helper()
	for _, m := range r.nodes {
		if m.Running() {
			testenv.Eventually(r.t, "a new range of the segment", func() bool {
				return r.traffic.takeSegment(patient(r.t), m.raw.rpc, longestRange()*5/2) == nil
			})
		}
	}
	if repeats := r.traffic.segments.repeats(); repeats > 0 {
		r.t.Errorf("the segment issued %d IDs twice", repeats)
	}
}

// requireUnnoticed ends the load, which must have had no failed call, no jump and no slow call.
func (r *rideRig) requireUnnoticed() {
	r.t.Helper()
	jumps, seen := r.finish(), r.traffic.meter
	if len(seen.failures) > 0 {
		r.t.Errorf("%d calls failed, the first %v", len(seen.failures), seen.failures[0])
	}
	if jumps > 0 {
		r.t.Errorf("there were %d jumps", jumps)
	}
	r.requireWithin("the slowest call", seen.slowest, time.Second)
}

// requireWithin only logs at the small size, which has to pass on a busy machine.
func (c *cluster) requireWithin(what string, took, bound time.Duration) {
	c.t.Helper()
	c.t.Logf("timed: %s took %v, of %v allowed", what, took.Round(time.Millisecond), bound)
	if *fullRide && took > bound {
		c.t.Errorf("%s took too long", what)
	}
}

// killOwner kills the owner of group 0, and starts it again if it was alone. Its keys, and no others, must
// resume from ceilings that cover the last leap. It returns how long they waited.
func (r *rideRig) killOwner() time.Duration {
	r.t.Helper()
	victim, placed := r.owner(0), r.placement(r.nodes)
	r.takeQuiet()
	victim.Kill()
	killed := time.Now()
	if len(r.nodes) == 1 {
		victim.start()
	}
	jumped := r.takeQuiet()
	waited := time.Since(killed)
	for group, addr := range placed {
		_, id := r.history.issued(r.quiet[group])
		_, top := r.history.issued(r.leaping[group])
		if moved := addr == victim.advertised(); moved != slices.Contains(jumped, group) || moved && (id <= top || id > top+leapBy) {
			r.t.Errorf("group %d (of the killed node: %v) went on at %d, and its highest ID was %d", group, moved, id, top)
		}
	}
	return waited
}

// requireTrueCeilings shows what the store holds, by making the nodes depend on it.
func (r *rideRig) requireTrueCeilings() {
	r.t.Helper()
	r.t.Logf("timed: a killed node's keys then waited %v", r.killOwner().Round(time.Millisecond))
	if r.requireFreshSegments(); r.traffic.segmentLeaps() > 0 {
		r.t.Error("the segment leapt")
	}
}

// requireFloor waits until every quiet key has resumed above the time of a loss, and returns how long that
// took. The floor cannot come before the wait is over.
func (r *rideRig) requireFloor(lost time.Time, wait time.Duration) time.Duration {
	r.t.Helper()
	time.Sleep(time.Until(lost.Add(wait)))
	testenv.Eventually(r.t, "every key to resume from the floor", func() bool {
		time.Sleep(clusterPause)
		ids, err := r.client.nextBatch(patient(r.t), slices.Concat(r.quiet, r.leaping))
		return err == nil && slices.Min(ids) > lost.UnixMicro()
	})
	return time.Since(lost)
}
