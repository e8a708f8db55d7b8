package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// There are more segments than one write can give back.
func TestSegmentsGoOnWithNoGapAfterACleanStop(t *testing.T) {
	t.Parallel()
	generators := []string{"invoices: {kind: segment}", "ranges: {kind: segment, step: 100}"}
	const tags = 70
	for i := range tags {
		generators = append(generators, fmt.Sprintf("tag%d: {kind: segment}", i))
	}
	n, h := startHTTPNode(t, newConfig(t, generators...).flag())
	takeEach := func(want string) {
		for i := range tags {
			h.get(fmt.Sprint("/api/segment/get/tag", i)).is(want)
		}
	}
	if ids := n.command("generate", "invoices", "--count=27").succeeds(); !strings.HasSuffix(ids, "\n27\n") {
		t.Fatalf("got %q", ids)
	}
	h.get("/tinyid/id/nextSegmentId?bizType=ranges").has(200, `"maxId":100,`)
	takeEach("1")
	n.stop()
	n.start()
	n.command("generate", "invoices").prints("28\n")
	h.get("/api/segment/get/ranges").is("101")
	takeEach("2")
}
