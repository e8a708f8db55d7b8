package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/internal/testenv/browser"
)

// awaitText waits until an element's text, as it is shown and with its spacing collapsed, matches a pattern.
func awaitText(p *browser.Page, selector, pattern string) {
	text := fmt.Sprintf(`(document.querySelector(%q)?.innerText ?? "").replace(/\s+/g, " ").trim()`, selector)
	browser.Await(p, fmt.Sprintf(`new RegExp(%q).test(%s) ? "a match" : %[2]s`, pattern, text), "a match")
}

func TestStatusPage(t *testing.T) {
	t.Parallel()
	// They share one Chromium, which is slow to start.
	chromium := browser.Start(t)
	testPageAsksForAToken(t, chromium)
	testPageOfACluster(t, chromium)
	testPageOfARide(t, chromium)
}

func testPageOfARide(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), longLease, "--ride-out=10m"}})
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#state", "^Serving$")

	c.nodes[0].link.blackHole()
	awaitText(p, "#state", "^Riding out$")
	awaitText(p, "#banner", `away for \d+ s\. This node is serving, and can for up to \d{3} s more`)
	awaitText(p, "#nodes", `\(this\) riding out`)
	_, err := c.nodes[0].raw.nextBatch(patient(t), c.quiet)
	must(t, err)

	c.redis.Do("FLUSHALL")
	c.nodes[0].link.heal()
	awaitText(p, "#store", `answering Repair At 20\S+ the store had lost writes, and 1 node wrote back [1-9]\d* records`)
	awaitText(p, "#state", "^Serving$")
}

func testPageOfACluster(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	config := newConfig(t, "invoices: {kind: segment, start: 1000000}")
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), config.flag(), longLease}, {longLease}})
	load := c.load(c.doors()...)

	// To a browser, localhost and 127.0.0.1 are different sites.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="http://%s/">seqd</a>`, h.addr)
	}))
	t.Cleanup(elsewhere.Close)
	p := chromium.Open(strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1))
	p.Follow("a")
	awaitText(p, "#state", "^Serving$")
	awaitText(p, "#nodes", c.nodes[0].front.addr()+` \(this\) serving \d+ 0 s `+c.nodes[1].front.addr()+" serving")
	awaitText(p, "#map", `groups?, this node .* groups?$`)
	awaitText(p, "#store", "redis://.* answering Safety ")
	awaitText(p, "#generators", "default snowflake .* invoices segment")
	awaitText(p, "#rate-legend", "next [1-9]")
	awaitText(p, "#latency-legend", `median \d.*s 99th percentile \d`)
	load.stop()

	hot := 0
	for c.owner(hot) != c.nodes[0] {
		hot++
	}
	// The batches go through the other node, since heat is counted where keys are answered.
	testenv.Eventually(t, "the page shows the hot group", func() bool {
		_, err := c.nodes[1].raw.nextBatch(patient(t), slices.Repeat(c.quiet[hot:hot+1], 500))
		must(t, err)
		return strings.Contains(browser.Run(p, chromedp.Evaluate[string](`document.querySelector("#hottest").innerText`)), fmt.Sprintf("group %d:", hot))
	})

	const markup = `<img src=x onerror=alert(1)><b>&amp;`
	next := fmt.Sprintf(`{"key":%q}`, markup)
	h.post("/v1/advance", fmt.Sprintf(`{"keys":[%q],"ids":["40"]}`, markup)).has(http.StatusOK)
	h.post("/v1/next", next).has(http.StatusOK, `"id":"41"`)
	p.Type("#key", markup+"\n")
	awaitText(p, "#lookup-result", "^Key "+regexp.QuoteMeta(markup)+` Group \d+, on \S+ Max 41 Settled 41$`)
	browser.Await(p, `document.querySelectorAll("#lookup-result dd *").length`, 0)
	h.post("/v1/next", next).has(http.StatusOK, `"id":"42"`)

	// No float holds this one: 2^62 + worker 5 + sequence 1.
	p.Type("#id", "4611686018427408385\n")
	awaitText(p, "#decode-result", "^Plain ID 4611686018427408385 Time 2055-.* Worker 5 Sequence 1$")

	p.Do(chromedp.EmulateViewport(360, 740))
	browser.Await(p, `document.documentElement.scrollWidth <= innerWidth`, true)

	must(t, c.nodes[0].Signal(syscall.SIGSTOP))
	awaitText(p, "#banner", "This node is not answering")
	must(t, c.nodes[0].Signal(syscall.SIGCONT))
	browser.Await(p, `document.querySelector("main").className`, "")
}

func testPageAsksForAToken(t *testing.T, chromium *browser.Browser) {
	address := "http://" + startGuardedNode(t).addr + "/"
	p := chromium.Open(address)
	p.Type("#token", "wrong\n")
	awaitText(p, "#login-error", "does not know that token")
	p.Type("#token", "read-secret\n")
	awaitText(p, "#state", "^Serving$")
	p.Do(chromedp.Reload())
	p.Type("#key", "u:1\n")
	awaitText(p, "#lookup-result", `Max 0 \(no ID yet\)`)
	browser.Await(p, `location.href`, address)
	browser.Await(p, `performance.getEntries().some((entry) => entry.name.includes("secret"))`, false)
	p.Follow("#forget")
	awaitText(p, "#state", "^Locked$")
}

func TestOnlyThePagesFilesAreOpenToOtherSites(t *testing.T) {
	t.Parallel()
	h := startGuardedNode(t)
	ask := func(method, path string, headers ...string) httpReply {
		r := h.request(method, path, strings.NewReader(`{"keys":["u:1"]}`))
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		return h.do(r)
	}
	page := ask(http.MethodGet, "/", "Sec-Fetch-Site", "cross-site")
	page.has(http.StatusOK, "<title>seqd")
	requirePhrases(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	for _, path := range []string{"/page/live", "/metrics", "/v1/status"} {
		ask(http.MethodGet, path, "Sec-Fetch-Site", "cross-site", "Authorization", "Bearer read-secret").has(http.StatusForbidden, "another origin")
	}
	ask(http.MethodPost, "/page/locate").has(http.StatusUnauthorized)
	ask(http.MethodGet, "/static/page.go").has(http.StatusNotFound)
}
