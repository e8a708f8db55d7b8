package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestASyncWaitsOutADeadWritersHold(t *testing.T) {
	r := newRig(t)
	r.holdAndDie("u:bob", time.Second)
	r.send(toBob("a"))
	req := httptest.NewRequest(http.MethodPost, "/api/sync", strings.NewReader(`{"user":"bob","wait_ms":30000}`))
	reply := httptest.NewRecorder()
	r.chat.routes(r.devices).ServeHTTP(reply, req)
	if !strings.Contains(reply.Body.String(), `"text":"a"`) {
		t.Errorf("got %d %s", reply.Code, reply.Body)
	}
}

func TestADeviceThatLeavesOrStallsCostsTheOthersNothing(t *testing.T) {
	r := newRig(t)
	connect := func() chan struct{} {
		bell, err := r.devices.connect("u:bob")
		must(t, err)
		return bell
	}
	leaves, _, listens := connect(), connect(), connect()
	r.devices.disconnect("u:bob", leaves)
	for _, text := range []string{"a", "b", "c", "d"} {
		select {
		case <-listens:
		case <-time.After(patience):
			t.Fatalf("no ring before %q", text)
		}
		r.send(toBob(text))
	}
}

func TestSocketsAreCheckedAndCounted(t *testing.T) {
	r := newRig(t)
	r.devices.room = 1
	url := r.listen(nil)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	dial := func(user, origin string, want int) *websocket.Conn {
		t.Helper()
		//nolint:bodyclose // Dial does
		socket, reply, err := websocket.Dial(ctx, url+"/api/watch?user="+user, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
		if reply == nil || reply.StatusCode != want {
			t.Fatalf("%s from %s: got %v, want the status %d", user, origin, err, want)
		}
		return socket
	}
	awaitNoDevice := func() {
		t.Helper()
		for empty := false; !empty; time.Sleep(time.Millisecond) {
			must(t, ctx.Err())
			r.devices.mu.Lock()
			empty = len(r.devices.bells) == 0
			r.devices.mu.Unlock()
		}
	}
	dial("Bob", url, http.StatusBadRequest)
	dial("bob", "http://elsewhere.example", http.StatusForbidden)
	for range 2 {
		awaitNoDevice()
		socket := dial("bob", url, http.StatusSwitchingProtocols)
		_, word, err := socket.Read(ctx)
		if err != nil || string(word) != "sync" {
			t.Fatalf("a new socket said %q, %v", word, err)
		}
		dial("carol", url, http.StatusServiceUnavailable)
		must(t, socket.CloseNow())
	}
}
