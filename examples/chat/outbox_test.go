package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/internal/testenv/browser"
)

func TestQueuedMessagesOutliveTheirTabsAndAreSentOnce(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	var down atomic.Bool
	url := r.listen(func(w http.ResponseWriter, req *http.Request) bool {
		refuse := req.URL.Path == "/api/send" && down.Load()
		if refuse {
			http.Error(w, "down", http.StatusServiceUnavailable)
		}
		return refuse
	})
	down.Store(true)
	window := chromium.Open(url)
	tab := func() (*browser.Page, func()) {
		p, closeTab := window.OpenTab(url + "/?user=alice")
		open(p, "bob")
		return p, closeTab
	}
	left, closeLeft := tab()
	right, closeRight := tab()
	var want []string
	for i, p := range []*browser.Page{left, right, left, right} {
		want = append(want, fmt.Sprint(i))
		say(p, want[i])
		browser.Await(left, drafts, want)
		browser.Await(right, drafts, want)
	}
	closeLeft()
	closeRight()

	left, _ = tab()
	right, _ = tab()
	browser.Await(left, drafts, want)
	down.Store(false)
	for _, p := range []*browser.Page{left, right} {
		browser.Await(p, texts, want)
		browser.Await(p, drafts, []string{})
		browser.Await(p, `localStorage.length`, 0)
	}
	r.device("bob").shows("0 1 2 3 [{alice 4}]")

	// A tab that is open already takes over from one that closes.
	last, closeLast := tab()
	last.Click("#online")
	say(last, "4")
	closeLast()
	browser.Await(left, texts, append(want, "4"))
}

func TestARefusedMessageIsKeptAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	alice := chromium.Open(newRig(t).listen(nil) + "/?user=alice")
	open(alice, "bob")
	eval(alice, fmt.Sprintf(`document.getElementById("text").value = "x".repeat(%d); document.getElementById("compose").requestSubmit()`, maxText+1))
	say(alice, "short")
	browser.Await(alice, texts, []string{"short"})
	alice.Do(chromedp.Reload())
	open(alice, "bob")
	browser.Await(alice, drafts, []string{strings.Repeat("x", maxText+1)})
	browser.Await(alice, `document.querySelector(".draft .note").textContent.includes("text must")`, true)
	alice.Click(".discard")
	browser.Await(alice, drafts, []string{})
}

func TestATabOfTheFirstReleaseKeepsItsOutboxAndGetsPositions(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	url := r.listen(nil)
	r.send(toBob("a"))
	r.send(toBob("b"))
	r.send(draft{"c", "bob", "alice", "c"})
	phone := chromium.Open(url)
	eval(phone, `sessionStorage.setItem("chat:bob", JSON.stringify({cursor: 2, unread: [],
		messages: ["b", "a"].map((text, i) => ({uid: text, id: i + 1, conversation: "alice", from: "alice", text, read: true})),
		outbox: ["c", "d", "e"].map((text) => ({uid: text, to: "alice", text, sent: text === "c"}))}))`)
	phone.Do(chromedp.Navigate(url + "/?user=bob"))
	open(phone, "alice")
	browser.Await(phone, texts, []string{"a", "b", "c", "d", "e"})
}
