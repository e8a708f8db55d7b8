package browser

import "github.com/chromedp/chromedp"

// OpenTab loads a URL in a page that shares this one's cookies and localStorage, and also returns a
// function that closes it.
func (p *Page) OpenTab(url string) (*Page, func()) {
	p.t.Helper()
	ctx, stop := chromedp.NewContext(p.ctx)
	p.t.Cleanup(stop)
	if err := attach(ctx, stop); err != nil {
		p.t.Fatalf("open a tab: %v", err)
	}
	tab := &Page{p.t, ctx}
	tab.Do(chromedp.Navigate(url))
	return tab, stop
}
