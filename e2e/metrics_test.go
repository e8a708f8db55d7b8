package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// samples are one scrape's values, by series as the text format writes them.
type samples struct {
	t      *testing.T
	values map[string]float64
}

func (h *httpCaller) scrape() samples {
	h.t.Helper()
	reply := h.get("/metrics")
	reply.has(http.StatusOK)
	s := samples{h.t, map[string]float64{}}
	for _, sample := range regexp.MustCompile(`(?m)^(\w.*) (\S+)$`).FindAllStringSubmatch(reply.body, -1) {
		value, err := strconv.ParseFloat(sample[2], 64)
		must(h.t, err)
		s.values[sample[1]] = value
	}
	return s
}

func (s samples) of(series string) float64 {
	s.t.Helper()
	value, found := s.values[series]
	if !found {
		s.t.Fatalf("there is no series %s", series)
	}
	return value
}

func (s samples) are(want map[string]float64) {
	s.t.Helper()
	for series, value := range want {
		if got := s.of(series); got != value {
			s.t.Errorf("%s is %v, want %v", series, got, value)
		}
	}
}

func (s samples) arePositive(series ...string) {
	s.t.Helper()
	for _, one := range series {
		if got := s.of(one); got <= 0 {
			s.t.Errorf("%s is %v, want more than 0", one, got)
		}
	}
}

func (h *httpCaller) awaitSample(series string, want float64) {
	h.t.Helper()
	testenv.Eventually(h.t, fmt.Sprint(series, " is ", want), func() bool { return h.scrape().of(series) == want })
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, "promtool", "apt-get install prometheus"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	config := newConfig(t, "invoices: {kind: segment}")
	n, h := startHTTPNode(t, config.flag(), longLease, "--step=100", "--max-holds=2", "--max-memory=1MiB")
	h.post("/v1/next", `{"key":"a","count":5000}`).has(http.StatusOK)
	h.post("/v1/next-batch", `{"keys":["b","b","b"],"hold_ms":60000}`).has(http.StatusOK, "RESOURCE_EXHAUSTED")
	h.post("/v1/commit", `{"keys":["b","b"],"ids":["1","77"]}`).has(http.StatusOK, "ABORTED")
	h.post("/v1/advance", `{"keys":["c"],"ids":["7"]}`).has(http.StatusOK)
	h.post("/v1/next", `{"key":"c"}`).has(http.StatusOK, `"jumped":true`)
	h.post("/v1/next", `{"key":""}`).has(http.StatusBadRequest)
	h.post("/v1/next", `{"key":"a","count":100001}`).has(http.StatusRequestEntityTooLarge)
	h.post("/v1/generate", `{"count":3}`).has(http.StatusOK)
	h.post("/v1/generate", `{"name":"invoices","count":2}`).has(http.StatusOK)
	h.post("/v1/generate", `{"name":"none"}`).has(http.StatusNotFound)
	// Most of these are not timed, and all must be counted.
	for range 40 {
		h.post("/v1/sync", `{"keys":["a","b"]}`).has(http.StatusOK)
	}
	s := h.scrape()
	s.are(map[string]float64{
		`seqd_calls_total{op="next"}`: 3, `seqd_call_keys_total{op="next"}`: 5, `seqd_ids_total`: 5003, `seqd_jumps_total`: 1,
		`seqd_calls_total{op="sync"}`: 40, `seqd_call_keys_total{op="sync"}`: 80, `seqd_call_keys_total{op="generate"}`: 5,
		`seqd_ceiling_waits_total`: 1, `seqd_keys`: 3, `seqd_holds`: 1, `seqd_holds_limit`: 2, `seqd_keys_memory_limit_bytes`: 1 << 20,
		`seqd_evictions_total`: 0, `seqd_takeovers_total`: 0, `seqd_recoveries_total`: 0, `seqd_forwards_total`: 0,
		`seqd_groups_owned`: s.of("seqd_groups"), `seqd_groups_unowned`: 0, `seqd_ready`: 1, `seqd_connections{port="http"}`: 1,

		`seqd_call_duration_seconds_bucket{op="sync",le="10"}`:          40,
		`seqd_key_failures_total{code="RESOURCE_EXHAUSTED",op="next"}`:  1,
		`seqd_key_failures_total{code="ABORTED",op="commit"}`:           1,
		`seqd_key_failures_total{code="UNAVAILABLE",op="next"}`:         0,
		`seqd_call_refusals_total{code="INVALID_ARGUMENT",op="next"}`:   1,
		`seqd_call_refusals_total{code="RESOURCE_EXHAUSTED",op="next"}`: 1,
		`seqd_call_refusals_total{code="NOT_FOUND",op="generate"}`:      1,

		`seqd_generator_ids_total{generator="default",kind="snowflake"}`:               3,
		`seqd_generator_ids_total{generator="invoices",kind="segment"}`:                2,
		`seqd_generator_capacity_ids_per_second{generator="default",kind="snowflake"}`: 4_096_000,
	})
	s.arePositive(`seqd_groups`, `seqd_lease_margin_seconds`, `seqd_ceiling_raises_total`, `seqd_keys_memory_bytes`,
		`seqd_call_duration_seconds_sum{op="next"}`, `seqd_store_calls_total{op="write",result="ok"}`,
		`seqd_generator_stock_ids{generator="invoices",kind="segment"}`)

	t.Run("names", func(t *testing.T) { checkMetricNames(t, h.get("/metrics").body+"\n") })

	hashes := make([]uint64, 100_000)
	for i := range hashes {
		hashes[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	_, err := n.rpc().NextBatch(patient(t), &seqdv1.NextBatchRequest{KeyHashes: hashes})
	must(t, err)
	h.scrape().arePositive("seqd_evictions_total")
}

func TestRefusedHoldsNameTheMemoryForEndedOnes(t *testing.T) {
	t.Parallel()
	n, h := startHTTPNode(t, longLease, "--max-memory=64MiB")
	rpc, hashes := n.rpc(), make([]uint64, 20_000)
	for i := range hashes {
		hashes[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	for range 14 {
		held, err := rpc.NextBatch(patient(t), &seqdv1.NextBatchRequest{KeyHashes: hashes, HoldMs: 60_000})
		must(t, err)
		if refusal := firstFailure(held.GetFailures()); refusal != nil {
			requirePhrases(t, refusal.Error(), "ResourceExhausted", "memory for remembering ended holds", "--max-memory")
			s := h.scrape()
			s.are(map[string]float64{"seqd_holds_memory_bytes": 16 << 20, "seqd_holds_memory_limit_bytes": 16 << 20})
			if open := s.of("seqd_holds") / s.of("seqd_holds_limit"); open > 0.02 {
				t.Errorf("%.2f of --max-holds are open", open)
			}
			return
		}
		_, err = rpc.Commit(patient(t), &seqdv1.CommitRequest{KeyHashes: hashes, Ids: held.GetIds()})
		must(t, err)
	}
	t.Error("280,000 holds fitted in 16 MiB")
}

// checkMetricNames holds the docs, the alerts and the dashboard to what a node exports.
func checkMetricNames(t *testing.T, exported string) {
	read := func(path string) string {
		text, err := os.ReadFile("../" + path)
		must(t, err)
		return string(text)
	}
	docs, dashboard := read("docs/monitoring.md"), read("deploy/grafana/seqd.json")
	for _, family := range regexp.MustCompile(`# TYPE (seqd_\w+)`).FindAllStringSubmatch(exported, -1) {
		if !strings.Contains(docs, "`"+family[1]+"`") {
			t.Errorf("the docs do not list %s", family[1])
		}
	}
	for _, name := range regexp.MustCompile(`\b(seqd|go|process)_\w+`).FindAllString(docs+dashboard+read("deploy/prometheus/alerts.yml"), -1) {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(exported) {
			t.Errorf("a node does not export %s", name)
		}
	}
	promtool(t, exported, "check", "metrics")

	var parsed struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(dashboard), &parsed))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range parsed.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: query_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	requirePhrases(t, rules, "seqd_calls_total")
	path := filepath.Join(t.TempDir(), "queries.yml")
	must(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", path)
}

func TestMetricsFollowAClusterThroughFaults(t *testing.T) {
	t.Parallel()
	h := newHTTPCaller(t)
	c := startCluster(t, 1, h.flag(), longLease)
	first, second := c.nodes[0], c.join(longLease)
	c.settle(c.nodes...)
	moved := clusterGroups - h.scrape().of("seqd_groups_owned")
	_, err := first.raw.nextBatch(patient(t), c.quiet)
	must(t, err)
	s := h.scrape()
	s.are(map[string]float64{`seqd_handoffs_total{direction="out"}`: moved, "seqd_nodes": 2, "seqd_ids_total": clusterGroups})
	s.arePositive("seqd_forwards_total", "seqd_forwarded_keys_total")

	// With no way to the second node, the counters that it hands over cannot be pulled.
	second.front.inner.Stop()
	must(t, second.Signal(syscall.SIGTERM))
	h.awaitSample("seqd_handoff_failures_total", moved)
	second.Kill()

	first.link.blackHole()
	h.awaitSample("seqd_lease_margin_seconds", 0)
	h.awaitSample("seqd_store_healthy", 0)
	h.scrape().arePositive("seqd_lease_renewal_failures_total")
	c.redis.Do("FLUSHALL")
	first.link.heal()
	h.awaitSample("seqd_recoveries_total", 1)
	s = h.scrape()
	if s.of(`seqd_store_calls_total{op="read",result="error"}`)+s.of(`seqd_store_calls_total{op="write",result="error"}`) == 0 {
		t.Error("the outage left no store error")
	}
}

func TestMetricsFollowARideAndARepair(t *testing.T) {
	t.Parallel()
	h := newHTTPCaller(t)
	c := startCluster(t, 1, h.flag(), longLease, "--ride-out=10m")
	h.scrape().are(map[string]float64{"seqd_ride_out_seconds": 600, "seqd_repairs_total": 0, "seqd_repair_timestamp_seconds": 0})

	c.nodes[0].link.blackHole()
	testenv.Eventually(t, "the store has been away for over a lease", func() bool { return h.scrape().of("seqd_store_away_seconds") > 5 })
	_, err := c.nodes[0].raw.nextBatch(patient(t), c.quiet)
	must(t, err)
	s := h.scrape()
	s.are(map[string]float64{"seqd_ids_total": clusterGroups, "seqd_store_healthy": 0, "seqd_ready": 1})
	s.arePositive("seqd_lease_margin_seconds")
	if ride := s.of("seqd_store_away_seconds") + s.of("seqd_ride_left_seconds"); ride < 539 || ride > 541 {
		t.Errorf("the ride lasts %v s in all, want nine tenths of 600", ride)
	}

	flushed := time.Now()
	c.redis.Do("FLUSHALL")
	c.nodes[0].link.heal()
	h.awaitSample("seqd_repairs_total", 1)
	h.awaitSample("seqd_store_away_seconds", 0)
	s = h.scrape()
	s.are(map[string]float64{"seqd_recoveries_total": 0, "seqd_floor_timestamp_seconds": 0})
	s.arePositive("seqd_repair_records")
	if at := int64(s.of("seqd_repair_timestamp_seconds")); at < flushed.Unix() || at > time.Now().Unix() {
		t.Errorf("the repair is dated %d, and the flush was at %d", at, flushed.Unix())
	}
}

func TestStatusAdvisesALongRideOnAStoreWithReplicas(t *testing.T) {
	t.Parallel()
	alone, primary := testenv.StartRedis(t), testenv.StartRedis(t)
	testenv.StartRedis(t, "--replicaof", "127.0.0.1", fmt.Sprint(primary.Port))
	testenv.Eventually(t, "the replica", func() bool { return primary.Info("connected_slaves") == "1" })
	for i, c := range []struct {
		store, rideOut string
		advised        bool
	}{{primary.URL(), "59s", true}, {primary.URL(), "60s", false}, {alone.URL(), "5s", false}} {
		started, err := local.StartCluster(t.Context(), local.Config{
			Binary: binary, Store: c.store, Namespace: fmt.Sprint("n", i), ServeArgs: []string{"--ride-out", c.rideOut},
		})
		must(t, err)
		t.Cleanup(func() { must(t, started.Close()) })
		if report := seqd(t, "status", "--addr", started.Addrs()).succeeds(); strings.Contains(report, "Set --ride-out 60s") != c.advised {
			t.Errorf("with --ride-out %s, want advice: %v; got\n%s", c.rideOut, c.advised, report)
		}
	}
}

func TestMetricsCountRestarts(t *testing.T) {
	t.Parallel()
	n, h := startHTTPNode(t)
	groups := h.scrape().of("seqd_groups")
	n.stop()
	n.start()
	h.scrape().are(map[string]float64{`seqd_handoffs_total{direction="in"}`: groups, "seqd_handoff_failures_total": 0, "seqd_takeovers_total": 0})
	n.Kill()
	n.start()
	h.scrape().are(map[string]float64{`seqd_handoffs_total{direction="in"}`: 0, "seqd_handoff_failures_total": 0, "seqd_takeovers_total": groups})
	h.get("/debug/pprof/heap").has(http.StatusNotFound, "--pprof")
}

// startGuardedNode starts a node whose tokens are named after their roles.
func startGuardedNode(t *testing.T, flags ...string) *httpCaller {
	h := newHTTPCaller(t)
	started, err := local.StartCluster(t.Context(), local.Config{Binary: binary, Token: "read-secret", ServeArgs: append(flags,
		fewUsers, h.flag(), "--read-token=read-secret", "--write-token=write-secret", "--admin-token=admin-secret")})
	must(t, err)
	t.Cleanup(func() {
		rejectCrashes(t, started.Nodes()[0].Log())
		must(t, started.Close())
	})
	return h
}

func TestMetricsAndProfilesNeedTheirTokens(t *testing.T) {
	t.Parallel()
	h := startGuardedNode(t, "--pprof")
	for _, c := range []struct {
		path, token string
		status      int
		phrase      string
	}{
		{"/metrics", "", http.StatusUnauthorized, "token"},
		{"/metrics", "wrong", http.StatusUnauthorized, "token"},
		{"/metrics", "read-secret", http.StatusOK, "seqd_ready 1"},
		{"/page/live", "", http.StatusUnauthorized, "token"},
		{"/page/live", "read-secret", http.StatusOK, "heat"},
		{"/debug/pprof/goroutine?debug=1", "", http.StatusUnauthorized, "token"},
		{"/debug/pprof/goroutine?debug=1", "write-secret", http.StatusForbidden, "admin"},
		{"/debug/pprof/goroutine?debug=1", "admin-secret", http.StatusOK, "goroutine profile"},
		{"/debug/pprof/", "admin-secret", http.StatusOK, "heap"},
		{"/debug/pprof/cmdline", "admin-secret", http.StatusNotFound, "secrets"},
	} {
		r := h.request(http.MethodGet, c.path, nil)
		if c.token != "" {
			r.Header.Set("Authorization", "Bearer "+c.token)
		}
		reply := h.do(r)
		if reply.has(c.status, c.phrase); strings.Contains(reply.body, "-secret") {
			t.Errorf("%s reveals a token", c.path)
		}
	}
}
