package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/internal/testenv/browser"
)

const (
	html = `<img src=x onerror="document.title='run'"><b>bold</b> &amp;`

	texts  = `[...document.querySelectorAll("#messages li:not(.draft) .text")].map((e) => e.textContent)`
	drafts = `[...document.querySelectorAll("#messages .draft .text")].map((e) => e.textContent)`
	counts = `[...document.querySelectorAll(".unread")].map((e) => e.parentNode.dataset.conversation + " " + e.textContent).join()`
	status = `document.getElementById("status").textContent`
)

func open(p *browser.Page, conversation string) { p.Type("#to", conversation+"\n") }
func say(p *browser.Page, text string)          { p.Type("#text", text+"\n") }
func eval(p *browser.Page, script string)       { p.Do(chromedp.Evaluate[chromedp.Void](script)) }

func TestDevicesAgreeAfterOneWasOfflineWhileSeqdCrashed(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	var loseReply atomic.Bool
	url := r.listen(func(w http.ResponseWriter, req *http.Request) bool {
		lose := req.URL.Path == "/api/send" && loseReply.Swap(false)
		if lose {
			r.chat.routes(r.devices).ServeHTTP(httptest.NewRecorder(), req)
			http.Error(w, "the reply was lost", http.StatusBadGateway)
		}
		return lose
	})

	alice := chromium.Open(url)
	alice.Type("[name=user]", "alice")
	alice.Follow("#login button")
	laptop, phone := chromium.Open(url+"/?user=bob"), chromium.Open(url+"/?user=bob")
	open(alice, "bob")
	say(alice, "one")
	browser.Await(phone, counts, "alice 1")
	open(phone, "#lunch")
	browser.Await(phone, texts, []string{"joined the room"})
	phone.Click("#online")
	say(phone, "written offline")
	browser.Await(phone, drafts, []string{"written offline"})

	// seqd dies between a message's store and its commit. The laptop reads it under the ID that was
	// lost, and the phone will only ever see the new one.
	open(laptop, "alice")
	r.sendBy(toBob("renumbered"), nil, script{held: func(store func() error) error {
		must(t, store())
		r.node.Kill()
		say(alice, "two")
		browser.Await(alice, drafts, []string{"two"})
		must(t, r.node.Start(t.Context()))
		browser.Await(laptop, texts, []string{"one", "renumbered", "two"})
		return nil
	}})
	want := []string{"one", "renumbered", "two"}
	browser.Await(laptop, texts, want)
	browser.Await(laptop, counts, "")

	open(laptop, "#lunch")
	loseReply.Store(true)
	say(alice, html)
	say(alice, "three")
	want = append(want, html, "three")
	browser.Await(alice, texts, want)
	browser.Await(laptop, counts, "alice 2")
	browser.Await(phone, status, "offline")
	browser.Await(phone, counts, "alice 1")

	// A reload brings the phone back online, with its cursor and its outbox.
	phone.Do(chromedp.Reload())
	browser.Await(phone, counts, "alice 2")
	browser.Await(laptop, texts, []string{"joined the room", "written offline"})
	phone.Click("[data-conversation=alice]")
	browser.Await(phone, texts, want)
	browser.Await(laptop, counts, "")
	laptop.Click("[data-conversation=alice]")
	browser.Await(laptop, texts, want)
	for _, p := range []*browser.Page{alice, laptop, phone} {
		browser.Await(p, `document.querySelectorAll(".text *, img, .draft").length`, 0)
	}
}

func TestADeviceWithAForeignCursorStartsOver(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	url := r.listen(nil)
	r.send(toBob("a"))
	phone := chromium.Open(url)
	eval(phone, `sessionStorage.setItem("chat:bob", JSON.stringify({cursor: 9999,
		messages: [{uid: "x", id: 9999, position: 1, conversation: "alice", from: "alice", text: "foreign", read: true}]}))`)
	phone.Do(chromedp.Navigate(url + "/?user=bob"))
	browser.Await(phone, counts, "alice 1")
	phone.Click("[data-conversation=alice]")
	browser.Await(phone, texts, []string{"a"})
}

// Both send while seqd is away. When it is back each inbox takes the two in an order of its own,
// here because each message fails at first for the other member's inbox.
func TestMembersSeeOneOrderAfterAnOutage(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	url := r.listen(nil)
	alice, bob := chromium.Open(url+"/?user=alice"), chromium.Open(url+"/?user=bob")
	open(alice, "bob")
	open(bob, "alice")
	a, b := toBob("a"), draft{"b", "bob", "alice", "b"}
	r.sendBy(a, client.ErrUnavailable, script{failing: "u:bob"})
	r.sendBy(b, client.ErrUnavailable, script{failing: "u:alice"})
	browser.Await(alice, texts, []string{"a"})
	browser.Await(bob, texts, []string{"b"})
	r.crashSeqd()
	r.send(b)
	r.sweep() // as after a crash of the backend that had a

	laptop := chromium.Open(url + "/?user=bob")
	open(laptop, "alice")
	for _, p := range []*browser.Page{alice, bob, laptop} {
		browser.Await(p, texts, []string{"a", "b"})
	}
}

func TestAPageIsWokenWhenADeadWritersHoldExpires(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	var syncs atomic.Int64
	url := r.listen(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/api/sync" {
			syncs.Add(1)
		}
		return false
	})
	phone := chromium.Open(url + "/?user=bob")
	r.send(toBob("a"))
	browser.Await(phone, counts, "alice 1")

	before := syncs.Load()
	r.holdAndDie("u:bob", 6*time.Second)
	r.send(toBob("b"))
	browser.Await(phone, counts, "alice 2")
	// Two may be left over from connecting, and on a slow machine the hold ends before the send does.
	if n := syncs.Load() - before; n > 4 {
		t.Errorf("the page synced %d times for one message", n)
	}
}

func TestAPageGoesOnAfterItsBackendRestarts(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	r := newRig(t)
	dir, port := t.TempDir(), testenv.FreePort(t)
	stop := startBackend(t, port, dir, r.node.Addr())
	phone := chromium.Open(fmt.Sprintf("http://127.0.0.1:%d/?user=bob", port))
	open(phone, "alice")
	say(phone, "before")
	browser.Await(phone, texts, []string{"before"})
	stop()
	browser.Await(phone, status+`.startsWith("retrying")`, true)
	say(phone, "during")
	startBackend(t, port, dir, r.node.Addr())
	browser.Await(phone, texts, []string{"before", "during"})
	call(t, port, "send", `{"uid":"a","from":"alice","to":"bob","text":"after"}`)
	browser.Await(phone, texts, []string{"before", "during", "after"})
	browser.Await(phone, status+`.startsWith("cursor")`, true)
}
