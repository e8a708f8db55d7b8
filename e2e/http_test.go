package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func TestHTTPCalls(t *testing.T) {
	t.Parallel()
	n, h := startHTTPNode(t, "--max-holds=2", newConfig(t, "invoices: {kind: segment}").flag())
	h.post("/v1/next", `{"key":"u:1","count":7}`).is(`{"id":"1","count":7,"jumped":false}`)
	h.post("/v1/next", `{"key":"u:1"}`).is(`{"id":"8","count":1,"jumped":false}`)
	h.post("/v1/next-batch", `{"keys":["u:1","u:2"]}`).is(`{"ids":["9","1"],"jumped":[],"failures":[]}`)
	h.post("/v1/sync", `{"keys":["u:1","u:2","u:3"],"cursors":["7",1,5]}`).is(`{"results":[` +
		`{"state":"STATE_BEHIND","max":"9","settled":"9","exact":true},` +
		`{"state":"STATE_CURRENT","max":"1","settled":"1","exact":true},` +
		`{"state":"STATE_AHEAD","max":"0","settled":"0","exact":true}],"failures":[]}`)

	for range 2 {
		h.post("/v1/next", `{"key":"u:1","hold_ms":60000,"idempotency_key":"m1"}`).is(`{"id":"10","count":1,"jumped":false}`)
	}
	h.post("/v1/next-batch", `{"keys":["u:1"],"hold_ms":60000}`).is(`{"ids":["11"],"jumped":[],"failures":[]}`)
	h.post("/v1/next", `{"key":"u:1","hold_ms":60000}`).has(429, "RESOURCE_EXHAUSTED", "--max-holds")
	h.post("/v1/commit", `{"keys":["u:1"],"ids":["11"],"abort":true}`).is(`{"failures":[]}`)
	h.post("/v1/sync", `{"keys":["u:1"]}`).has(200, `"max":"11","settled":"9"`)
	h.post("/v1/commit", `{"keys":["u:1","u:1"],"ids":["10","11"]}`).has(200, `{"failures":[{"index":1,"code":"ABORTED"`)
	h.post("/v1/sync", `{"keys":["u:1"]}`).has(200, `"max":"11","settled":"11"`)

	h.post("/v1/advance", `{"keys":["u:1"],"ids":["500"]}`).is(`{"failures":[]}`)
	h.post("/v1/next", `{"key":"u:1"}`).has(200, `"id":"501"`)
	seqd(t, "next", "u:1", "--addr", n.Addr()).prints("502\n")
	h.get("/v1/status").has(200, `"ready":true`, `"problem":""`, `"open_holds":"0"`)

	// A float would round this number down to 2^53.
	h.post("/v1/advance", `{"keys":["u:1"],"ids":[9007199254740993]}`).has(400, "is 9007199254740993")
	h.post("/v1/next", `{"key_hash":18446744073709551615}`).has(200, `"id":"1"`)
	h.post("/v1/next", `{"key_hash":"18446744073709551615"}`).has(200, `"id":"2"`)

	n.Kill()
	n.start()
	h.client.CloseIdleConnections()
	h.post("/v1/sync", `{"keys":["u:2"],"cursors":[1]}`).has(200, `"STATE_UNKNOWN"`, `"exact":false`)
	h.post("/v1/next-batch", `{"keys":["u:2"]}`).has(200, `"jumped":[0]`)

	doc, err := h.description()
	must(t, err)
	for path, item := range doc.Paths.Map() {
		// The routes of other services take no JSON.
		if item.Post != nil && item.Post.RequestBody != nil {
			example, err := json.Marshal(item.Post.RequestBody.Value.Content["application/json"].Example)
			must(t, err)
			h.post(path, string(example)).has(200)
		}
	}
}

func TestHTTPRefusesBadInputAndTakesNoID(t *testing.T) {
	t.Parallel()
	_, h := startHTTPNode(t)
	for _, c := range []struct{ path, body, phrase string }{
		{"next", `{"key":"k","cuont":5}`, `unknown field \"cuont\"`},
		{"next", `{"key":"k","key":"j"}`, `duplicate field \"key\"`},
		{"next", `{"key":"k","hold_ms":"soon"}`, "field hold_ms:"},
		{"next", `{"key":"k","count":1.5}`, "field count:"},
		{"next", `{"key":"k","count":9223372036854775808}`, "field count:"},
		{"next", `{"key":"k","count":-1}`, "count is -1"},
		{"next", `{"key":"k","hold_ms":60001}`, "60000"},
		{"next", `{"key":"k"} {"key":"k"}`, "JSON object"},
		{"next", `{"key":"k"`, "JSON object"},
		{"next", `key=k`, "JSON object"},
		{"next", ``, "empty"},
		{"next", `{}`, "0 bytes"},
		{"next", "{\"key\":\"\xff\"}", "UTF-8"},
		{"next", `{"` + strings.Repeat("é", 5000) + `":1}`, "é…"},
		{"next?count=5", `{"key":"k"}`, "no query"},
		{"next-batch", `{"keys":"k"}`, "JSON object"},
		{"next-batch", `{"keys":["k",""]}`, "key 1"},
		{"sync", `{"keys":["k"],"cursors":[1,2]}`, "one for each key"},
		{"commit", `{"keys":["k"]}`, "one for each key"},
	} {
		h.post("/v1/"+c.path, c.body).has(400, "INVALID_ARGUMENT", c.phrase)
	}

	h.post("/v1/nxet", `{"key":"k"}`).has(404, "NOT_FOUND", "/v1/nxet")
	wrongMethod := h.get("/v1/next")
	wrongMethod.has(405, "takes POST")
	requirePhrases(t, wrongMethod.header.Get("Allow"), "POST")

	h.post("/v1/next", `{"key":"k","count":100001}`).has(413, "RESOURCE_EXHAUSTED", "100000")
	h.post("/v1/next-batch", `{"keys":["k"`+strings.Repeat(`,"k"`, 100_000)+`]}`).has(413, "100000")
	// The limit holds for a body of unstated length, and a stated one is refused before it is sent.
	full := `{"key":"full"}`
	full += strings.Repeat(" ", 16<<20-len(full))
	h.post("/v1/next", full).has(200)
	h.do(h.request(http.MethodPost, "/v1/next", io.MultiReader(strings.NewReader(full+" ")))).has(413, "16 MiB")
	conn := dialAndSend(t, h.addr, fmt.Sprintf("POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", 16<<20+1))
	reply, _ := io.ReadAll(conn)
	requirePhrases(t, string(reply), "HTTP/1.1 413", "16 MiB")

	fromPage := h.request(http.MethodPost, "/v1/next", strings.NewReader(`{"key":"k"}`))
	fromPage.Header.Set("Origin", "https://page.test")
	h.do(fromPage).has(403, "PERMISSION_DENIED", "another origin")
	for path, status := range map[string]int{"/v1/status": 403, "/healthz": 200, "/readyz": 200} {
		byName := h.request(http.MethodGet, path, nil)
		byName.Host = "page.test"
		h.do(byName).has(status)
	}

	h.post("/v1/next", `{"key":"k"}`).is(`{"id":"1","count":1,"jumped":false}`)
}

func dialAndSend(t *testing.T, addr, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	must(t, err)
	return conn
}

func TestHTTPWithPlainCurl(t *testing.T) {
	t.Parallel()
	curl := testenv.Need(t, "curl", "apt install curl")
	_, h := startHTTPNode(t)
	url := strings.Replace(h.addr, "127.0.0.1", "localhost", 1) + "/v1/next"
	out, err := exec.CommandContext(patient(t), curl, "-q", "--noproxy", "*", url, "-d", `{"key":"a&b=c+%20"}`).Output()
	must(t, err)
	if want := `{"id":"1","count":1,"jumped":false}` + "\n"; string(out) != want {
		t.Errorf("curl printed %q, want %q", out, want)
	}
	h.post("/v1/next", `{"key":"a&b=c+%20"}`).has(200, `"id":"2"`)
}

func TestHTTPFlag(t *testing.T) {
	t.Parallel()
	_, h := startHTTPNode(t)
	seqd(t, "serve", anyPort, h.flag()).fails(1, h.addr, "in use", "--http off")
	seqd(t, "serve", anyPort, "--http=7401").fails(2, "--http", "host:port")
	requirePhrases(t, startNode(t, "--http=off").log(), "http=off")
}

func TestHTTPProbesThroughStartOutageAndDrain(t *testing.T) {
	t.Parallel()
	link, store := startRedis(t).behindProxy(t)
	n, h := startHTTPNode(t, store, "--lease=1s")
	n.stop()

	link.blackHole()
	started := make(chan error, 1)
	go func() { started <- n.Start(t.Context()) }()
	testenv.Eventually(t, "the node is alive without its store", func() bool { return h.answers("/healthz", 200) })
	h.get("/readyz").has(503, "UNAVAILABLE", "starting")
	h.post("/v1/next", `{"key":"k"}`).has(503, "UNAVAILABLE", "starting")
	link.heal()
	must(t, <-started)
	h.get("/readyz").is(`{"status":"ok"}`)

	link.blackHole()
	testenv.Eventually(t, "the lease has run out", func() bool { return n.status().GetProblem() != "" })
	h.get("/v1/status").has(200, `"healthy":false`)
	h.get("/healthz").is(`{"status":"ok"}`)
	h.get("/readyz").is(`{"status":"ok"}`)

	// Without its store the node cannot leave, so it is seen draining for as long as the test likes.
	must(t, n.Signal(syscall.SIGTERM))
	testenv.Eventually(t, "the node is unready", func() bool { return h.answers("/readyz", 503) })
	h.get("/healthz").is(`{"status":"ok"}`)
	link.heal()
	testenv.Eventually(t, "the node has stopped", func() bool { return !n.Running() })
	if stops := strings.Count(n.log(), "stopped"); stops != 2 {
		t.Errorf("the node stopped cleanly %d times, want 2", stops)
	}
}

func TestHTTPDrainAnswersAWaitingCallAndOutlastsNoStalledOne(t *testing.T) {
	t.Parallel()
	link, store := startRedis(t).behindProxy(t)
	n, h := startHTTPNode(t, store, "--lease=1s", "--drain-timeout=4s")
	link.blackHole()
	testenv.Eventually(t, "the lease has run out", func() bool { return n.status().GetProblem() != "" })

	// "100 Continue" shows that the node has begun the call.
	begin := func() net.Conn {
		conn := dialAndSend(t, h.addr, "POST /v1/next HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n")
		_, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n")))
		must(t, err)
		return conn
	}
	waiting, stalled := begin(), begin()
	_, err := io.WriteString(waiting, `{"key":"k"}`)
	must(t, err)
	if err := n.Stop(t.Context()); err == nil || n.ExitCode() != 1 {
		t.Errorf("a drain that was cut short exited with %d: %v", n.ExitCode(), err)
	}
	requirePhrases(t, n.log(), "--drain-timeout", "will jump")
	reply, _ := io.ReadAll(waiting)
	requirePhrases(t, string(reply), "HTTP/1.1 503", "UNAVAILABLE")
	// Had the node waited for the read timeout, it would have said so.
	if reply, _ := io.ReadAll(stalled); len(reply) > 0 {
		t.Errorf("the stalled call got %q", reply)
	}
}

func TestHTTPForwardsToTheOwner(t *testing.T) {
	t.Parallel()
	doors := []*httpCaller{newHTTPCaller(t), newHTTPCaller(t)}
	c := startClusterOf(t, clusterGroups, [][]string{{longLease, doors[0].flag()}, {longLease, doors[1].flag()}})
	keys, err := json.Marshal(c.quiet)
	must(t, err)
	// With a key in every group, each key goes through a node that does not own it.
	for round := range 4 {
		take, commit := doors[round%2], doors[1-round%2]
		ids, err := json.Marshal(slices.Repeat([]string{fmt.Sprint(round + 1)}, len(c.quiet)))
		must(t, err)
		take.post("/v1/next-batch", fmt.Sprintf(`{"keys":%s,"hold_ms":60000}`, keys)).is(fmt.Sprintf(`{"ids":%s,"jumped":[],"failures":[]}`, ids))
		commit.post("/v1/commit", fmt.Sprintf(`{"keys":%s,"ids":%s}`, keys, ids)).is(`{"failures":[]}`)
	}
	if id, err := c.client.next(patient(t), c.quiet[0], 1); err != nil || id != 5 {
		t.Errorf("over gRPC the next ID is %d, %v; want 5", id, err)
	}
	for _, h := range doors {
		reply := h.post("/v1/sync", fmt.Sprintf(`{"keys":%s}`, keys))
		if strings.Count(reply.body, `"max":"4","settled":"4"`) != len(c.quiet)-1 {
			t.Errorf("not every other key has settled at 4: %s", reply.body)
		}
	}
}
