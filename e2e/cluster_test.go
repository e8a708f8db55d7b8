package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

const (
	clusterGroups = 12
	// A cluster has more doors than a node, and each call costs more.
	clusterPause = 8 * loadPause
	// longLease is for tests in which a busy machine must not get a node expelled.
	longLease = "--lease=5s"
	// noRideOut is for tests of the floor, which live nodes otherwise avoid by repairing the store.
	noRideOut = "--ride-out=0"
	// longRideOut is for tests in which a busy machine must not make a repair too late.
	longRideOut = "--ride-out=10m"
)

var clusterUsers = fmt.Sprint("--users=", clusterGroups*100_000)

// racingClusters bounds how many clusters run at once under the race detector. Their proxies live in
// this process, and a starved proxy looks like a failing store.
var racingClusters = make(chan struct{}, 4)

// member is a node of a cluster.
type member struct {
	*node
	// link is its way to the store, and front is the way that the client and its peers take to it.
	link, front *proxy
	// raw goes around front.
	raw *rawCaller
}

func (m *member) advertised() string {
	if m.front == nil {
		return m.Addr()
	}
	return m.front.addr()
}

// cluster is nodes on one Redis, with a proxy on every path.
type cluster struct {
	t       *testing.T
	redis   *redisServer
	history *history
	nodes   []*member
	client  *caller
	// busy and quiet have a key for each group, by number. The load uses only the busy ones.
	busy, quiet []string
}

// startCluster returns once every group is where it belongs.
func startCluster(t *testing.T, size int, flags ...string) *cluster {
	t.Helper()
	return startClusterOf(t, clusterGroups, slices.Repeat([][]string{flags}, size))
}

// startClusterOf starts a node for each set of flags.
func startClusterOf(t *testing.T, groups int, flags [][]string) *cluster {
	t.Helper()
	if raceEnabled {
		racingClusters <- struct{}{}
		t.Cleanup(func() { <-racingClusters })
	}
	c := &cluster{t: t, redis: startRedis(t, fmt.Sprint("--users=", groups*100_000)), history: newHistory(t)}
	for _, own := range flags {
		c.join(own...)
	}
	c.connect(groups)
	return c
}

// connect makes the client and the keys, and waits until every group is where it belongs.
func (c *cluster) connect(groups int) {
	c.t.Helper()
	c.client = newCaller(c.t, c.history, c.advertised())
	slots := c.nodes[0].routes("").GetSlotGroups()
	c.busy, c.quiet = keyForEachGroup("busy", groups, slots), keyForEachGroup("quiet", groups, slots)
	c.settle(c.nodes...)
}

func keyForEachGroup(prefix string, groups int, slots []uint32) []string {
	keys := make([]string, groups)
	for i := 0; slices.Contains(keys, ""); i++ {
		key := fmt.Sprint(prefix, ":", i)
		keys[slots[router.Hash(key)%router.Slots]] = key
	}
	return keys
}

func (c *cluster) join(flags ...string) *member {
	c.t.Helper()
	addr := testenv.FreeAddr(c.t)
	link, store := c.redis.behindProxy(c.t)
	m := &member{link: link, front: startProxy(c.t, addr)}
	m.node = startNodeAt(c.t, addr, slices.Concat([]string{store, "--advertise=" + m.front.addr()}, flags)...)
	m.raw = newRawCaller(c.history, m.node)
	c.nodes = append(c.nodes, m)
	return m
}

func (c *cluster) without(m *member) []*member {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *member) bool { return other == m })
}

// doors returns the Go client and raw gRPC at every node.
func (c *cluster) doors() []door {
	doors := []door{c.client}
	for _, m := range c.nodes {
		doors = append(doors, m.raw)
	}
	return doors
}

func (c *cluster) load(doors ...door) *load {
	c.t.Helper()
	return startLoadOn(c.t, c.history, c.busy, clusterPause, doors...)
}

// routes leaves the slot table out if it is given the node's era.
func (n *node) routes(era string) *seqdv1.RoutesResponse {
	n.t.Helper()
	conn := n.dial()
	defer conn.Close()
	routes, err := seqdv1.NewAdminServiceClient(conn).Routes(patient(n.t), &seqdv1.RoutesRequest{Era: era})
	must(n.t, err)
	return routes
}

// placement returns the address at which each group belongs while just these nodes serve.
func (c *cluster) placement(serving []*member) []string {
	addrs := make([]string, len(serving))
	for i, m := range serving {
		addrs[i] = m.advertised()
	}
	return router.Place(len(c.busy), addrs)
}

// settle waits until these nodes list only each other, and agree that every group is open where it belongs.
func (c *cluster) settle(serving ...*member) {
	c.t.Helper()
	want := c.placement(serving)
	for _, m := range serving {
		testenv.Eventually(c.t, "every group is where it belongs", func() bool {
			time.Sleep(clusterPause) // each look costs the node a connection
			status := m.status()
			if !status.GetReady() || status.GetUnownedGroups() > 0 || len(status.GetNodes()) != len(serving) {
				return false
			}
			routes := m.routes(status.GetEra())
			return slices.EqualFunc(routes.GetGroupNodes(), want, func(at int32, addr string) bool {
				return at >= 0 && routes.GetAddresses()[at] == addr
			})
		})
	}
}

// owner returns the node on which a group belongs while all serve. Addresses are random and a node
// may get no group, so a test picks its victim this way.
func (c *cluster) owner(group int) *member {
	addr := c.placement(c.nodes)[group]
	return c.nodes[slices.IndexFunc(c.nodes, func(m *member) bool { return m.advertised() == addr })]
}

// stored returns a group's owner and ceiling as Redis has them.
func (c *cluster) stored(group int) (owner string, ceiling int64) {
	c.t.Helper()
	fields := strings.Fields(fmt.Sprint(c.redis.Do("HGET", redisKey, fmt.Sprint("g/", group))))
	ceiling, err := strconv.ParseInt(fields[3], 10, 64)
	must(c.t, err)
	return fields[1], ceiling
}

// passCeiling takes IDs in the background until one needed a raise, and returns a wait for that.
func (c *cluster) passCeiling(group int) (wait func()) {
	c.t.Helper()
	const count = 100_000
	_, ceiling := c.stored(group)
	ctx := patient(c.t)
	var taker sync.WaitGroup
	c.t.Cleanup(taker.Wait)
	taker.Go(func() {
		for last := int64(0); last <= ceiling; {
			first, err := c.client.next(ctx, c.busy[group], count)
			if err != nil {
				c.t.Errorf("no ID above the ceiling %d: %v", ceiling, err)
				return
			}
			last = first + count - 1
		}
	})
	return taker.Wait
}

// takeQuiet gives each quiet key an ID, and returns the groups in which it was not the very next one.
func (c *cluster) takeQuiet() (jumped []int) {
	c.t.Helper()
	for group, key := range c.quiet {
		if _, highest := c.history.issued(key); c.client.take(key, 1) != highest+1 {
			jumped = append(jumped, group)
		}
	}
	return jumped
}

func (c *cluster) requireNoJump() {
	c.t.Helper()
	if jumped := c.takeQuiet(); len(jumped) > 0 {
		c.t.Fatalf("keys jumped in the groups %v", jumped)
	}
}

// together does something to every node at once.
func (c *cluster) together(do func(*member) error) {
	c.t.Helper()
	errs := make([]error, len(c.nodes))
	var all sync.WaitGroup
	for i, m := range c.nodes {
		all.Go(func() { errs[i] = do(m) })
	}
	all.Wait()
	must(c.t, errors.Join(errs...))
}
