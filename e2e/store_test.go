package e2e

import (
	"slices"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

// fewUsers makes four groups: enough to cross groups, and quick to set up under the race detector.
const fewUsers = "--users=400000"

// oneGroup puts every key under the same ceiling.
const oneGroup = "--users=1"

// redisKey is the hash of the default namespace.
const redisKey = "seqd:{seqd}"

type redisServer struct{ *testenv.Redis }

// startEmptyRedis starts a Redis with no persistence.
func startEmptyRedis(t *testing.T, args ...string) *redisServer {
	t.Helper()
	return &redisServer{testenv.StartRedis(t, args...)}
}

// startRedis also creates the store in it. Later flags win.
func startRedis(t *testing.T, initFlags ...string) *redisServer {
	t.Helper()
	r := startEmptyRedis(t)
	seqd(t, slices.Concat([]string{"init", r.flag(), fewUsers}, initFlags)...).succeeds()
	return r
}

func (r *redisServer) flag() string { return "--store=" + r.URL() }

// behindProxy returns a way to this Redis that can be made to fail, and the flag that takes it.
func (r *redisServer) behindProxy(t *testing.T) (*proxy, string) {
	t.Helper()
	p := startProxy(t, r.Addr)
	return p, "--store=redis://" + p.addr()
}

// onEachStore runs a test in parallel on every kind of store. start runs a node on a new store.
func onEachStore(t *testing.T, test func(t *testing.T, start func(flags ...string) *node)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, func(flags ...string) *node { return startNode(t, flags...) })
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, func(flags ...string) *node { return startNode(t, append(flags, startRedis(t).flag())...) })
	})
}

// redisEndpoint is an address that follows failovers, as that of a managed Redis does.
type redisEndpoint struct{ *proxy }

func startRedisEndpoint(t *testing.T, r *testenv.Redis) redisEndpoint {
	t.Helper()
	return redisEndpoint{startProxy(t, r.Addr)}
}

func (e redisEndpoint) flag() string { return "--store=redis://" + e.addr() }

func (e redisEndpoint) leadTo(r *testenv.Redis) { e.proxy.leadTo(r.Addr) }
