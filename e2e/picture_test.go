package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/internal/testenv/browser"
)

var picture = flag.String("picture", "", "save a picture of the status page in this file")

// TestPictureOfThePage remakes docs/status-page.png:
//
//	go test ./e2e -run PictureOfThePage -picture ../docs/status-page.png
func TestPictureOfThePage(t *testing.T) {
	if *picture == "" {
		t.Skip("it needs -picture")
	}
	c, p := startShowCluster(t)
	time.Sleep(8 * time.Second)
	c.nodes[2].Kill()
	awaitCard(p, c.nodes[2], "lost")
	c.nodes[2].start()
	c.awaitStandbys(c.nodes...)
	time.Sleep(10 * time.Second)
	awaitText(p, "#state", "^Serving$")

	height := browser.Run(p, chromedp.Evaluate[int64](`Math.round(document.querySelector("#events").parentNode.getBoundingClientRect().bottom) + 11`))
	p.Do(chromedp.EmulateViewport(1100, height))
	browser.Await(p, `document.documentElement.style.overflow = "hidden"`, "hidden")
	time.Sleep(1500 * time.Millisecond)
	must(t, os.WriteFile(*picture, browser.Run(p, chromedp.CaptureScreenshot()), 0o600))
}

// startShowCluster starts three nodes with standbys, under the load of a chat in which a few rooms are busy.
func startShowCluster(t *testing.T) (*cluster, *browser.Page) {
	h := newHTTPCaller(t)
	const rideOut = "--ride-out=20s"
	c := startClusterOf(t, 120, [][]string{
		{withStandby, rideOut, "--zone=a", h.flag()}, {withStandby, rideOut, "--zone=b"}, {withStandby, rideOut, "--zone=c"},
	})
	c.awaitStandbys(c.nodes...)
	c.takeQuiet()
	running, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	t.Cleanup(func() { stop(); callers.Wait() })
	for i := range 4 {
		users := rand.NewZipf(rand.New(rand.NewPCG(uint64(i), 0)), 1.1, 8, 1_000_000)
		callers.Go(func() {
			for keys := make([]string, 100); running.Err() == nil; time.Sleep(clusterPause) {
				for k := range keys {
					keys[k] = fmt.Sprint("u:", users.Uint64())
				}
				// The page shows what fails.
				_, _ = c.client.client.NextBatch(running, keys)
				_, _ = c.client.client.SyncBatch(running, keys[:30], make([]int64, 30))
			}
		})
	}
	p := browser.Start(t).Open("http://" + h.addr + "/")
	p.Do(chromedp.EmulateViewport(1100, 900))
	return c, p
}
