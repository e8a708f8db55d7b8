// Package browser gives tests pages in a real, headless Chromium.
package browser

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/internal/testenv"
)

// patience bounds each step. It is long because it only matters when a test fails.
const patience = 60 * time.Second

// Browser is one Chromium process. It ends with the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start runs the program that SEQD_TEST_CHROMIUM names, or else chromium from PATH. Without one it
// skips the test as [testenv.Need] does.
func Start(t testing.TB) *Browser {
	t.Helper()
	path := testenv.Need(t, cmp.Or(os.Getenv("SEQD_TEST_CHROMIUM"), "chromium"),
		"apt-get install chromium, or set SEQD_TEST_CHROMIUM to the path of Chromium or Chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		// Chromium looks up its maker's hosts whatever else is turned off.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		// As root it does not start with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, free := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(free)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := attach(ctx, stop); err != nil {
		t.Fatalf("start %s: %v", path, err)
	}
	return &Browser{t, ctx}
}

// attach makes the first call on a context. A deadline on it would also end the browser or the tab.
func attach(ctx context.Context, stop context.CancelFunc) error {
	defer time.AfterFunc(patience, stop).Stop()
	return chromedp.Do(ctx)
}

// For returns the same Chromium for a subtest, whose pages then end with it.
func (b *Browser) For(t testing.TB) *Browser { return &Browser{t, b.ctx} }

// Page is a window that shares no cookies or storage with another. Its methods fail the test on an
// error, so they belong on the test's goroutine.
type Page struct {
	t   testing.TB
	ctx context.Context
}

// Open loads a URL in a new page.
func (b *Browser) Open(url string) *Page {
	b.t.Helper()
	ctx, stop := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	b.t.Cleanup(stop)
	if err := attach(ctx, stop); err != nil {
		b.t.Fatalf("open a page: %v", err)
	}
	p := &Page{b.t, ctx}
	p.Do(chromedp.EmulateViewport(1000, 640), chromedp.Navigate(url))
	return p
}

// Run returns the result of any action.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("in the browser: %v", err)
	}
	return result
}

// Do runs actions in order.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	Run(p, chromedp.Steps(actions...))
}

// Click waits for the element that a CSS selector names, and clicks it.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a submit button, and waits for the page that it leads to.
func (p *Page) Follow(selector string) {
	p.t.Helper()
	p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector)))
		return err
	}))
}

// Type waits for an element, and types into it. "\n" is the Enter key.
func (p *Page) Type(selector, keys string) {
	p.t.Helper()
	p.Do(chromedp.SendKeys(chromedp.CSS(selector), keys, chromedp.NodeVisible))
}

// Await waits until a JavaScript expression has the wanted value.
func Await[T any](p *Page, expression string, want T) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		got := Run(p, chromedp.Evaluate[T](expression))
		if reflect.DeepEqual(got, want) {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\n is %#v\nwant %#v", expression, got, want)
		}
	}
}
