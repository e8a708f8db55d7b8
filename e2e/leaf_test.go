package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestLeafRoutes(t *testing.T) {
	t.Parallel()
	const segment = "leaf-segment-test: {kind: segment, start: 2001}"
	config := newConfig(t, segment)
	n, h := startHTTPNode(t, config.flag())

	head, err := h.try(h.request(http.MethodHead, "/api/segment/get/leaf-segment-test", nil))
	must(t, err)
	head.has(405)
	first := h.get("/api/segment/get/leaf-segment-test")
	first.is("2001")
	if length := first.header.Get("Content-Length"); length != "4" {
		t.Errorf("the ID 2001 came in %s bytes, which Long.parseLong rejects", length)
	}
	h.post("/api/segment/get/leaf-segment-test", "").is("2002")
	h.get("/api/segment/get/other").has(500, "unknown generator")
	h.get("/api/segment/get/default").has(500, "only segments")
	h.get("/api/snowflake/get/default").has(500, "leaf: true")

	// The example in Leaf's source.
	at := time.UnixMilli(1567733700834).Format("2006-01-02 15:04:05.000")
	h.get("/decodeSnowflakeId?snowflakeId=1169786042799259000").is(`{"timestamp":"1567733700834(` + at + `)","sequenceId":"3448","workerId":"39"}`)
	h.get("/decodeSnowflakeId?snowflakeId=abc").has(200, `{"errorMsg":`)
	h.get("/decodeSnowflakeId").has(400, "snowflakeId")

	// The second round moves the binding while the first generator stays.
	for worker, generators := range [][]string{
		{"a: {kind: snowflake, preset: leaf, workers: 512, leaf: true}"},
		{"a: {kind: snowflake, preset: leaf, workers: 512}", "b: {kind: snowflake, preset: leaf, workers: 513, leaf: true}"},
	} {
		config.write(generators...)
		n.reload("reloaded the generators")
		for _, name := range []string{"anything", "default"} {
			before := time.Now().UnixMilli()
			id := parseIDs(t, h.get("/api/snowflake/get/"+name).body)[0]
			if made := id>>22 + 1288834974657; id>>12&1023 != int64(512+worker) || made < before || made > time.Now().UnixMilli() {
				t.Errorf("%d is not an ID of worker %d from just after %d", id, 512+worker, before)
			}
			h.get(fmt.Sprint("/decodeSnowflakeId?snowflakeId=", id)).has(200, fmt.Sprintf(`"workerId":"%d"`, 512+worker))
		}
	}
}

func TestLeafAndTinyidFollowAcceptAndTakeASlash(t *testing.T) {
	t.Parallel()
	_, h := startHTTPNode(t, newConfig(t, "test: {kind: segment, start: 2}", "leaf: {kind: snowflake, preset: leaf, workers: 512, leaf: true}").flag())
	// What Spring's RestTemplate sends when it is asked for a Long.
	const accept = "application/json, application/*+json"
	for _, target := range []string{
		"/api/segment/get/test%s", "/api/snowflake/get/test%s", "/decodeSnowflakeId%s?snowflakeId=1",
		"/tinyid/id/nextId%s?bizType=test", "/tinyid/id/nextIdSimple%s?bizType=test",
		"/tinyid/id/nextSegmentId%s?bizType=test", "/tinyid/id/nextSegmentIdSimple%s?bizType=test",
	} {
		for _, slash := range []string{"", "/"} {
			r := h.request(http.MethodGet, fmt.Sprintf(target, slash), nil)
			r.Header.Set("Accept", accept)
			reply, err := h.try(r)
			must(t, err)
			if got := reply.header.Get("Content-Type"); reply.status != 200 || reply.body == "" || !strings.HasPrefix(got, "application/json") {
				t.Errorf("%s: got %d %q as %s", r.URL, reply.status, reply.body, got)
			}
		}
	}
	head, err := h.try(h.request(http.MethodHead, "/api/segment/get/test/", nil))
	must(t, err)
	head.has(405)
	h.get("/api/segment/get/test/more").has(404)
}

func TestTinyidBatches(t *testing.T) {
	t.Parallel()
	_, h := startHTTPNode(t, newConfig(t, "test: {kind: segment, start: 2}").flag())
	const next, simple = "/tinyid/id/nextId?token=t&bizType=", "/tinyid/id/nextIdSimple?token=t&bizType="
	for _, route := range []string{"nextId", "nextIdSimple", "nextSegmentId", "nextSegmentIdSimple"} {
		head, err := h.try(h.request(http.MethodHead, "/tinyid/id/"+route+"?bizType=test", nil))
		must(t, err)
		head.has(405)
	}
	h.get(next + "test").is(`{"data":[2],"code":200,"message":""}`)
	h.post(next+"test&batchSize=2", "").is(`{"data":[3,4],"code":200,"message":""}`)
	h.get(next + "test&batchSize=0").is(`{"data":[],"code":200,"message":""}`)
	h.get(simple + "test&batchSize=").is("5")
	form := h.request(http.MethodPost, "/tinyid/id/nextIdSimple", strings.NewReader("bizType=test&token=t&batchSize=3"))
	form.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	h.do(form).is("6,7,8")

	for query, phrase := range map[string]string{
		"other": "unknown generator", "": "bizType", "default": "only segments", "test&batchSize=x": "batchSize", "test&batchSize=%zz": "URL-encode",
	} {
		h.get(next+query).has(200, `{"data":null,"code":6,`, phrase)
		reply := h.get(simple + query)
		reply.is("")
		requirePhrases(t, reply.header.Get("Seqd-Error"), phrase)
	}

	capped, err := h.try(h.request(http.MethodGet, simple+"test&batchSize=100001", nil))
	must(t, err)
	if ids := strings.Split(capped.body, ","); len(ids) != 100_000 || ids[0] != "9" {
		t.Errorf("a batch over the cap has %d IDs, from %s", len(ids), ids[0])
	}
}

// useTinyidRange lists the IDs that tinyid's client makes of a simple reply. The client skips a
// currentId that has the remainder, and otherwise starts at the next number that does.
func useTinyidRange(t *testing.T, reply string) (ids []int64) {
	t.Helper()
	fields := parseIDs(t, strings.Split(reply, ",")...)
	current, loading, highest, delta, remainder := fields[0], fields[1], fields[2], fields[3], fields[4]
	if loading < current || loading > highest {
		t.Errorf("%s never has the client fetch ahead", reply)
	}
	for id := current + 1; id <= highest; id++ {
		if id%delta == remainder {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestTinyidRanges(t *testing.T) {
	t.Parallel()
	_, h := startHTTPNode(t, newConfig(t,
		"test: {kind: segment, start: 2, step: 100}",
		"test_odd: {kind: segment, stride: 2, offset: 1, step: 5}").flag())
	h.get("/tinyid/id/nextSegmentId?bizType=test&token=t").is(
		`{"data":{"maxId":101,"loadingId":21,"currentId":1,"delta":1,"remainder":0},"code":200,"message":""}`)
	h.get("/tinyid/id/nextSegmentId?bizType=default").has(200, `"data":null,"code":6`)

	// Ranges and single IDs share one counter. tinyid's client posts an empty body.
	var ids []int64
	for range 20 {
		ids = append(ids, useTinyidRange(t, h.post("/tinyid/id/nextSegmentIdSimple?token=t&bizType=test_odd", "").body)...)
		ids = append(ids, parseIDs(t, h.get("/tinyid/id/nextIdSimple?bizType=test_odd").body)...)
	}
	if len(ids) != 20*6 || ids[0] != 1 || !slices.IsSorted(ids) || len(slices.Compact(slices.Clone(ids))) != len(ids) ||
		slices.ContainsFunc(ids, func(id int64) bool { return id%2 == 0 }) {
		t.Errorf("want 120 odd IDs that rise from 1, got %d", ids)
	}
}
