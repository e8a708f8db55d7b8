package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv/browser"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

func screenshot(t *testing.T, p *browser.Page, name string) {
	t.Helper()
	if *screenshots != "" {
		must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), browser.Run(p, chromedp.CaptureScreenshot()), 0o600))
	}
}

func TestADraftStaysInItsConversation(t *testing.T) {
	t.Parallel()
	const typed = `document.getElementById("text").value`
	chromium := browser.Start(t)
	alice := chromium.Open(newRig(t).listen(nil) + "/?user=alice")
	open(alice, "bob")
	alice.Type("#text", "for bob")
	open(alice, "carol")
	browser.Await(alice, typed, "")
	say(alice, "for carol")
	browser.Await(alice, texts, []string{"for carol"})
	alice.Click("[data-conversation=bob]")
	browser.Await(alice, typed, "for bob")
	say(alice, "")
	browser.Await(alice, texts, []string{"for bob"})
	open(alice, "carol")
	open(alice, "bob")
	browser.Await(alice, typed, "")
}

func TestAReaderWhoHasScrolledUpStaysThere(t *testing.T) {
	t.Parallel()
	const (
		list  = `document.getElementById("messages")`
		atEnd = list + `.scrollHeight - ` + list + `.scrollTop - ` + list + `.clientHeight < 1`
		tenth = `[...document.querySelectorAll(".text")].find((e) => e.textContent === "10")`
		top   = tenth + `.getBoundingClientRect().top`
	)
	chromium := browser.Start(t)
	r := newRig(t)
	r.sendBy(toBob("late"), client.ErrUnavailable, script{failing: "u:bob"})
	for i := range 30 {
		r.send(toBob(fmt.Sprint(i)))
	}
	bob := chromium.Open(r.listen(nil) + "/?user=bob")
	browser.Await(bob, counts, "alice 30")
	open(bob, "alice")
	browser.Await(bob, counts, "")
	browser.Await(bob, atEnd, true)

	eval(bob, tenth+`.scrollIntoView()`)
	before := browser.Run(bob, chromedp.Evaluate[float64](top))
	r.send(toBob("below"))
	r.send(toBob("late"))
	browser.Await(bob, texts+`.length`, 32)
	browser.Await(bob, `Math.abs(`+top+fmt.Sprintf(` - (%v)) < 2`, before), true)
	browser.Await(bob, texts+`[0]`, "late")
	browser.Await(bob, counts, "alice 2")
	screenshot(t, bob, "scrolled")

	bob.Click("#newer")
	browser.Await(bob, counts, "")
	r.send(toBob("followed"))
	browser.Await(bob, texts+`.at(-1)`, "followed")
	browser.Await(bob, atEnd, true)
	eval(bob, tenth+`.scrollIntoView()`)
	say(bob, "mine")
	browser.Await(bob, atEnd, true)
}

func TestNamesKeepToOneLineAndThePageToItsWidth(t *testing.T) {
	t.Parallel()
	const (
		names   = `[...document.querySelectorAll("#me, #title, .name, .from")]`
		wrapped = names + `.filter((e) => e.offsetHeight > 2 * parseFloat(getComputedStyle(e).fontSize)).map((e) => e.textContent)`
		cut     = names + `.filter((e) => e.textContent.length < 20 && e.scrollWidth > e.clientWidth).map((e) => e.textContent)`
		wide    = `[...document.querySelectorAll("html, header, #messages, li")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)`
	)
	me, room := strings.Repeat("w", 32), "#release-planning-for-next-winter"
	chromium := browser.Start(t)
	r := newRig(t)
	r.send(draft{"1", me, room, "Who has the list?"})
	r.send(draft{"2", "maximiliane-von-und-zu-hohenberg", room, html})
	r.send(draft{"3", strings.Repeat("m", 32), room, "https://example.com/" + strings.Repeat("long", 30)})
	r.send(draft{"4", "anna-katharina", me, "Lunch?"})
	p := chromium.Open(r.listen(nil) + "/?user=" + me)
	browser.Await(p, counts, room+" 2,anna-katharina 1")
	for _, width := range []int64{390, 1200} {
		p.Do(chromedp.EmulateViewport(width, 760))
		for conversation, messages := range map[string]int{"anna-katharina": 1, room: 3} {
			open(p, conversation)
			browser.Await(p, texts+`.length`, messages)
			screenshot(t, p, fmt.Sprint(width, "-", messages))
			for _, broken := range []string{wrapped, cut, wide} {
				browser.Await(p, broken, []string{})
			}
		}
	}
}
