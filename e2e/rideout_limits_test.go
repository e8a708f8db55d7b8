package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

// floorBound is the longest that a recovery takes with no ride-out: 5 s each for vouching, for old leases
// and for the floor, and a second to start a node and call it.
const floorBound = 16 * time.Second

// A lone node is started again in its folder, which tells it that its last run is dead.
func TestRideOutDoesNotDelayTheKeysOfAKilledNode(t *testing.T) {
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		r := startRideRig(t, size, startEmptyRedis(t).flag(), rideFlags(rideSize().rideOut)...)
		r.warmUp()
		r.leap()
		r.requireWithin("the wait of the killed node's keys", r.killOwner(), rideSize().lease+time.Second)
		r.finish()
	})
}

func TestRideOutDoesNotKeepGroupsOnANodeThatAloneIsCutOff(t *testing.T) {
	t.Parallel()
	redis := startEmptyRedis(t)
	links, nodes := make([]*proxy, 3), make([]local.Config, 3)
	for i := range nodes {
		var store string
		links[i], store = redis.behindProxy(t)
		nodes[i].ServeArgs = append(rideFlags(rideSize().rideOut), store)
	}
	r := startRideRigOf(t, redis.flag(), nodes)
	r.warmUp()
	r.leap()
	cut := r.owner(0)
	link := links[slices.Index(r.nodes, cut)]
	link.blackHole()
	began := time.Now()
	// A new owner starts from the ceiling, which the leap has put far above the quiet keys.
	placed := r.placement(r.nodes)
	testenv.Eventually(t, "other nodes to serve its groups", func() bool {
		time.Sleep(clusterPause)
		ids, _ := r.client.nextBatch(patient(t), r.quiet)
		return slices.EqualFunc(ids, placed, func(id int64, addr string) bool { return id > leapBy || addr != cut.advertised() })
	})
	r.requireWithin("the move", time.Since(began), 2*rideSize().lease+time.Second)
	r.settle(r.without(cut)...)
	link.heal()
	r.settle(r.nodes...)
	r.finish()
}

func TestRideOutEndsInALongerOutageAndServiceResumes(t *testing.T) {
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		redis := startEmptyRedis(t)
		r := startRideRig(t, size, redis.flag(), rideFlags(rideSize().shortRideOut)...)
		r.warmUp()
		redis.Pause()
		time.Sleep(rideSize().shortRideOut + time.Second)
		for _, m := range r.nodes {
			if !issuesNothing(t, m.raw, r.busy) {
				t.Errorf("%s serves beyond --ride-out", m.Addr())
			}
		}
		redis.Resume()
		resumed := time.Now()
		r.requireNoJump()
		r.requireWithin("the return of service", time.Since(resumed), rideSize().lease)
		r.leap()
		r.finish()
	})
}

// loseNodeAndData kills a node, and takes Redis back to a dump. A lone node is started again, which an
// empty store would refuse.
func (r *rideRig) loseNodeAndData(redis *redisServer) (lost time.Time) {
	r.t.Helper()
	redis.Do("SAVE")
	r.leap()
	r.requireFreshSegments()
	victim := r.owner(0)
	victim.Kill()
	redis.Kill()
	redis.Start()
	lost = time.Now()
	if len(r.nodes) == 1 {
		// Start may give up before a long ride-out is over. The node goes on.
		if err := victim.Start(r.t.Context()); !victim.Running() {
			r.t.Fatal(err)
		}
	}
	return lost
}

func TestRideOutEndsAtTheFloorWhenANodeDiesWithTheData(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags []string
		// wait is what the ride-out adds to a recovery.
		wait time.Duration
	}{
		"default flags":   {},
		"a long ride-out": {rideFlags(rideSize().shortRideOut), rideSize().shortRideOut - 5*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withThreeNodesAndOne(t, func(t *testing.T, size int) {
				redis := startEmptyRedis(t)
				r := startRideRig(t, size, redis.flag(), c.flags...)
				r.warmUp()
				r.requireWithin("the recovery", r.requireFloor(r.loseNodeAndData(redis), c.wait), c.wait+floorBound)
				r.finish()
			})
		})
	}
}

func TestRideOutIsSkippedByRecoverWithTheNodesStopped(t *testing.T) {
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		redis := startEmptyRedis(t)
		r := startRideRig(t, size, redis.flag(), rideFlags(rideSize().rideOut)...)
		r.warmUp()
		r.leap()
		for _, m := range r.nodes {
			m.Kill()
		}
		flush(redis)
		lost := time.Now()
		seqd(t, "recover", redis.flag(), clusterUsers, "--ride-out="+rideSize().rideOut.String(), "--nodes-stopped").succeeds()
		r.together(func(m *member) error { return m.Start(patient(t)) })
		r.requireWithin("the recovery", r.requireFloor(lost, 0), floorBound)
		r.finish()
	})
}

// The released node gives no promise, and sets a floor without waiting for anyone's ride.
func TestRideOutIsOffBesideAReleasedNode(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		redis := startEmptyRedis(t)
		nodes := slices.Repeat([]local.Config{{ServeArgs: rideFlags(rideSize().rideOut)}}, max(size-1, 1))
		r := startRideRigOf(t, redis.flag(), append(nodes, local.Config{Binary: released, ServeArgs: []string{"--lease=" + rideSize().lease.String()}}))
		r.warmUp()
		redis.Pause()
		time.Sleep(rideSize().lease + time.Second)
		for _, m := range r.nodes {
			if !issuesNothing(t, m.raw, r.busy) {
				t.Errorf("%s serves beyond its lease", m.Addr())
			}
		}
		redis.Resume()
		r.requireNoJump()

		r.leap()
		flush(redis)
		r.requireWithin("the recovery", r.requireFloor(time.Now(), 0), floorBound)
		r.finish()
	})
}

// The released client ties its routes to the era, and after the repair it needs new ones.
func TestRideOutDoesNotStrandAReleasedClient(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	withThreeNodesAndOne(t, func(t *testing.T, size int) {
		redis := startEmptyRedis(t)
		r := startRideRig(t, size, redis.flag(), rideFlags(rideSize().rideOut)...)
		stop := r.startReleasedLoad(released)
		r.requireNoJump()
		r.repaired(func() { flush(redis) })
		r.awaitReleasedProgress()
		if size > 1 {
			leaver := r.owner(0)
			leaver.stop()
			r.settle(r.without(leaver)...)
			r.awaitReleasedProgress()
		}
		r.requireNoJump()
		stop()
	})
}

// awaitReleasedProgress needs the released load to be the only one. Its few callers would all be stuck
// well within this many IDs if any group were out of their reach.
func (r *rideRig) awaitReleasedProgress() {
	r.t.Helper()
	issued := func() (total float64) {
		for i, m := range r.nodes {
			if m.Running() {
				total += r.webs[i].scrape().of("seqd_ids_total")
			}
		}
		return total
	}
	goal := issued() + 400
	testenv.Eventually(r.t, "the released client to be served", func() bool {
		time.Sleep(rigPause)
		return issued() >= goal
	})
}
