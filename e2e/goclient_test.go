package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

func TestGoClientOutlivesItsSeedAndAFlush(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, longLease, noRideOut)
	seed := c.owner(0)
	caller := newCaller(t, c.history, seed.front.addr())
	before := caller.take(c.quiet[0], 1)
	seed.stop()
	c.settle(c.without(seed)...)
	caller.take(c.quiet[0], 1)

	era := c.without(seed)[0].status().GetEra()
	c.redis.Do("FLUSHALL")
	for _, m := range c.without(seed) {
		testenv.Eventually(t, "the node is in a new era", func() bool {
			time.Sleep(clusterPause)
			now := m.status().GetEra()
			return now != "" && now != era
		})
	}
	if after := caller.take(c.quiet[0], 1); after <= before+2 {
		t.Errorf("got %d after %d, so the store lost nothing", after, before)
	}
}

func TestErrorsNameTheProxyThatCallsWentThrough(t *testing.T) {
	t.Parallel()
	var tunnels atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	addr := proxy.Listener.Addr().String()
	env := []string{"HTTPS_PROXY=http://user:hunter2@" + addr, "NO_PROXY=", "no_proxy="}

	// Loopback is never proxied. The proxy is given this name, which nothing looks up.
	const node = "seqd.invalid:7400"
	for command, phrase := range map[string]string{
		"next u:1": node + " (through the proxy " + addr, // the Go client's own error
		"status":   "the proxy " + addr,
	} {
		result := seqdWithEnv(t, env, append(strings.Fields(command), "--addr="+node, "--timeout=2s")...)
		result.fails(1, phrase, "NO_PROXY")
		if strings.Contains(result.stderr, "hunter2") || strings.Contains(result.stderr, "Start a node") {
			t.Errorf("seqd %s shows the password, or advises starting a node", command)
		}
	}
	if tunnels.Load() == 0 {
		t.Error("no call went through the proxy")
	}
}
