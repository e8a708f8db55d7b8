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
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/internal/testenv/browser"
)

// awaitText waits until an element's text, as it is shown and with its spacing collapsed, matches a pattern.
func awaitText(p *browser.Page, selector, pattern string) {
	text := fmt.Sprintf(`(document.querySelector(%q)?.innerText ?? "").replace(/\s+/g, " ").trim()`, selector)
	browser.Await(p, fmt.Sprintf(`new RegExp(%q).test(%s) ? "a match" : %[2]s`, pattern, text), "a match")
}

// awaitCard waits until the card of the node at an address matches a pattern, which begins after the address.
func awaitCard(p *browser.Page, m *member, pattern string) {
	cards := `[...document.querySelectorAll("#nodes article")].map((card) => card.innerText.replace(/\s+/g, " "))`
	pattern = "^" + regexp.QuoteMeta(m.advertised()) + " " + pattern
	browser.Await(p, fmt.Sprintf(`%s.some((text) => new RegExp(%q).test(text)) ? "a match" : %[1]s.join(" | ")`, cards, pattern), "a match")
}

// requireNoneServing looks once, since no moment of the states that it is used in may show a node as serving.
func requireNoneServing(t *testing.T, p *browser.Page) {
	t.Helper()
	if shown := browser.Run(p, chromedp.Evaluate[[]string](`[...document.querySelectorAll("#nodes .badge")].map((b) => b.innerText)`)); slices.Contains(shown, "serving") {
		t.Errorf("the nodes are shown as %q", shown)
	}
}

// awaitNothingClipped finds what sticks out of a phone's screen, or out of its own box.
func awaitNothingClipped(p *browser.Page) {
	p.Do(chromedp.EmulateViewport(320, 640))
	browser.Await(p, `[...document.querySelectorAll("body, body *:not(input, option, optgroup)")].filter((e) => {
		const { left, right } = e.getBoundingClientRect();
		return left < 0 || right > 320 || e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0;
	}).map((e) => e.outerHTML.slice(0, 80)).join()`, "")
	p.Do(chromedp.EmulateViewport(1000, 640))
}

func TestStatusPage(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	// They share one Chromium, which is slow to start. Each closes its page and its nodes before the next.
	for name, test := range map[string]func(*testing.T, *browser.Browser){
		"token": testPageAsksForAToken, "cluster": testPageOfACluster, "tools": testPageTools,
		"crash": testPageOfACrash, "ride": testPageOfARide, "recovery": testPageOfARecovery,
	} {
		t.Run(name, func(t *testing.T) { test(t, chromium.For(t)) })
	}
}

func testPageOfACluster(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), longLease}, {longLease}})
	own, other := c.nodes[0], c.nodes[1]

	// To a browser, localhost and 127.0.0.1 are different sites.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="http://%s/">seqd</a>`, h.addr)
	}))
	t.Cleanup(elsewhere.Close)
	p := chromium.Open(strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1))
	p.Follow("a")
	awaitText(p, "#state", "^Serving$")
	awaitCard(p, own, `this node serving \d+ groups? · 0 keys/s`)
	awaitCard(p, other, `serving \d+ groups? · 0 keys/s`)
	awaitText(p, "#store", "redis://.* answering Safety ")
	awaitText(p, "#figures", "on both nodes .* Standbys off")

	// No key of this load touches the page's own node.
	hot := slices.Index(c.placement(c.nodes), other.advertised())
	load := startLoadOn(t, c.history, c.busy[hot:hot+1], clusterPause, other.raw)
	awaitText(p, "#rate-legend", "next [1-9]")
	awaitText(p, "#latency-legend", `median \d.*s 99th percentile \d`)
	awaitText(p, "#hottest", fmt.Sprintf("^group %d: [1-9]", hot))
	awaitCard(p, other, `serving \d+ groups? · [1-9]\d* keys/s`)
	awaitCard(p, own, `this node serving \d+ groups? · 0 keys/s`)
	load.stop()

	// Its heartbeat goes on, so the node stays listed for as long as it hangs.
	other.front.blackHole()
	awaitCard(p, other, `not answering \d+ groups? · not counted`)
	awaitText(p, "#figures", "on 1 of 2 nodes .* Nodes 1 of 2")
	awaitText(p, "#state", "^Degraded$")
	requirePhrases(t, own.command("status").succeeds(), "NOT ANSWERING")
	other.front.heal()
	awaitText(p, "#state", "^Serving$")

	must(t, own.Signal(syscall.SIGSTOP))
	awaitText(p, "#banner", "This node is not answering")
	requireNoneServing(t, p)
	awaitText(p, "#store", "Health not known")
	must(t, own.Signal(syscall.SIGCONT))
	browser.Await(p, `document.querySelector("main").className`, "")
}

func testPageTools(t *testing.T, chromium *browser.Browser) {
	const (
		invoices = "invoices: {kind: segment, start: 1000000}"
		orders   = "orders_of_the_whole_shop_with_a_long_name: {kind: snowflake, layout: 'time:41 datacenter:5 worker:5 sequence:12', epoch: 1288834974657, datacenter: 3}"
	)
	redis := startRedis(t, fewUsers)
	redis.Do("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	config := newConfig(t, invoices, orders)
	n, h := startHTTPNode(t, redis.flag(), config.flag(), longLease, "--zone=a_zone_whose_name_is_wider_than_a_small_phone")
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#warnings", "^Store With maxmemory-policy allkeys-lru")
	browser.Await(p, `document.querySelector("#warnings").getBoundingClientRect().bottom <= document.querySelector("main").offsetTop`, true)
	awaitText(p, "#generators", "default snowflake .* invoices segment")
	awaitText(p, "#nodes", "zone a_zone")

	// The key is pasted, since no keyboard has the invisible characters.
	explain := func(key string) {
		browser.Await(p, fmt.Sprintf(`document.querySelector("#key").value = %q`, key), key)
		p.Type("#key", "\n")
	}
	const markup = `<img/src=x/onerror=alert(1)><b>&amp;`
	next := fmt.Sprintf(`{"key":%q}`, markup)
	h.post("/v1/advance", fmt.Sprintf(`{"keys":[%q],"ids":["40"]}`, markup)).has(http.StatusOK)
	h.post("/v1/next", next).has(http.StatusOK, `"id":"41"`)
	explain(markup)
	awaitText(p, "#lookup-result", `^Key "`+regexp.QuoteMeta(markup)+`" Group \d+, on \S+ Standby none Max 41 Settled 41 Verdict .* Jumps .*[Aa]dvance`)
	browser.Await(p, `document.querySelectorAll("#lookup-result :is(img, b, mark)").length`, 0)
	h.post("/v1/next", next).has(http.StatusOK, `"id":"42"`)

	explain("u:1 ")
	awaitText(p, "#lookup-result", `^Key "u:1 " .* Note .*space`)
	browser.Await(p, `document.querySelector("#lookup-result mark").offsetWidth > 4`, true)
	explain("u:\u200b1" + strings.Repeat("0", 60))
	awaitText(p, "#lookup-result", `^Key "u:U\+200B10+" `)

	// No float holds this one: 2^62 + worker 5 + sequence 1.
	p.Type("#id", "4611686018427408385\n")
	awaitText(p, "#decode-result", "^Read as generator default Layout time:41 .* Plain ID 4611686018427408385 Time 2055-.* Worker 5 Sequence 1$")
	browser.Await(p, `document.querySelector("#layout").selectedIndex = 2`, 2)
	for _, step := range []struct {
		generators []string
		table      string
		result     string
	}{
		{[]string{"first: {kind: segment}", invoices, orders}, "first", "^Read as generator orders_.* Datacenter 0 Worker 5 "},
		{[]string{invoices}, "^(?!.*orders)", "^Error .*orders_"},
	} {
		awaitNothingClipped(p)
		config.write(step.generators...)
		n.reload("reloaded the generators")
		awaitText(p, "#generators", step.table)
		p.Type("#id", "\n")
		awaitText(p, "#decode-result", step.result)
	}
}

func testPageOfACrash(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), longLease, withStandby, "--zone=a"}, {longLease, withStandby, "--zone=b"}})
	own, victim := c.nodes[0], c.nodes[1]
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#figures", "in 2 zones With a standby 12 of 12 groups")
	awaitCard(p, victim, "serving zone b")
	awaitText(p, "#warnings", "^$")

	c.takeQuiet()
	victim.Kill()
	// It stays listed for a lease, unless this machine is too busy to look that soon.
	for listed := true; listed; {
		time.Sleep(time.Second)
		text := own.command("status").succeeds()
		line := regexp.MustCompile(`(?m)^.*` + regexp.QuoteMeta(victim.advertised()) + `.*$`).FindString(text)
		if listed = line != ""; listed {
			requirePhrases(t, line, "NOT ANSWERING")
			awaitCard(p, victim, "(not answering|lost)")
		}
	}
	awaitCard(p, victim, `lost At \d\d:\d\d:\d\d\. Standbys took over \d+ groups?, with no jump`)
	awaitText(p, "#events", regexp.QuoteMeta(victim.advertised()))
	awaitCard(p, own, `this node serving zone a · 12 groups .* No standby for groups 0–11\.`)
	awaitText(p, "#warnings", `^Standbys Missing for 12 groups \(0–11\)`)
	awaitNothingClipped(p)
	c.requireNoJump()

	p.Do(chromedp.Reload())
	awaitCard(p, victim, "lost")
	victim.start()
	awaitCard(p, victim, "serving zone b")
	browser.Await(p, `document.querySelectorAll("#nodes article").length`, 2)
	p.Click("#more-events")
	browser.Await(p, `document.querySelectorAll("#events li").length > 4`, true)
}

func testPageOfARide(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), longLease, longRideOut}, {longLease, longRideOut}})
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#state", "^Serving$")

	c.together(func(m *member) error { m.link.blackHole(); return nil })
	awaitText(p, "#state", "^Riding out$")
	awaitText(p, "#banner", `away for \d+ s\. This node is serving, and can for up to \d{3} s more`)
	awaitCard(p, c.nodes[0], "this node riding out")
	awaitCard(p, c.nodes[1], "riding out")
	_, err := c.nodes[0].raw.nextBatch(patient(t), c.quiet)
	must(t, err)

	c.redis.Do("FLUSHALL")
	c.together(func(m *member) error { m.link.heal(); return nil })
	awaitText(p, "#store", `answering Repair At 20\S+ the store had lost writes, and 2 nodes wrote back [1-9]\d* records`)
	awaitText(p, "#state", "^Serving$")
}

func testPageOfARecovery(t *testing.T, chromium *browser.Browser) {
	h := newHTTPCaller(t)
	c := startClusterOf(t, clusterGroups, [][]string{{h.flag(), noRideOut}, {noRideOut}})
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#state", "^Serving$")

	c.takeQuiet()
	c.redis.Kill()
	awaitText(p, "#state", "^Not serving$")
	awaitCard(p, c.nodes[1], "not serving")
	requireNoneServing(t, p)
	if text := c.nodes[0].command("status").succeeds(); strings.Contains(text, " serving ") {
		t.Errorf("with no store, seqd status says:\n%s", text)
	}

	c.redis.Start()
	awaitText(p, "#banner", `IDs resume in about \d+ s\. None will repeat, but every key and segment jumps to about \d\.\d × 10¹⁵`)
	requireNoneServing(t, p)
	awaitNothingClipped(p)
	awaitText(p, "#state", "^Serving$")
	p.Type("#key", "u:1\n")
	awaitText(p, "#lookup-result", `Max \d{16} \(only a bound\) .* Jumps .*([Rr]ecover|floor)`)
}

func TestStatusPageBesideTheRelease(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	chromium, h := browser.Start(t), newHTTPCaller(t)
	c := startReleasedCluster(t, released, 1, longLease)
	c.join(h.flag(), longLease)
	p := chromium.Open("http://" + h.addr + "/")
	awaitText(p, "#state", "^Serving$")
	awaitCard(p, c.nodes[0], `serving \d+ groups? · not counted: an older release`)
	awaitText(p, "#figures", "on 1 of 2 nodes")
	c.takeQuiet()
	c.redis.Kill()
	awaitCard(p, c.nodes[0], "unknown")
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
