package main

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestBadRequestsAreRefusedAndStoreNothing(t *testing.T) {
	r := newRig(t)
	routes := r.chat.routes(r.devices)
	for _, tc := range []struct {
		call, body, site string
		status           int
		says             string
	}{
		{"send", `{"uid":"a","from":"alice","to":"bob","text":"');--\u0000é"}`, "", 200, "{}"},
		{"send", `{"uid":"a","from":"carol","to":"bob","text":"x"}`, "", 409, "uid"},
		{"send", `{"uid":"b","from":"alice","to":"bob","text":"x"}`, "cross-site", 403, "cross-origin"},
		{"send", `{"from":"alice","to":"bob","text":"x"}`, "", 400, "uid must"},
		{"send", `{"uid":"b","from":"#go","to":"bob","text":"x"}`, "", 400, "a name is"},
		{"send", `{"uid":"b","from":"alice","to":"#","text":"x"}`, "", 400, "a name is"},
		{"send", `{"uid":"b","from":"alice","to":"bob","txet":"x"}`, "", 400, "txet"},
		{"send", `{"uid":"b","from":"alice","to":"bob","text":"` + strings.Repeat("x", maxText+1) + `"}`, "", 400, "text must"},
		{"send", `{"text":"` + strings.Repeat("x", maxBody) + `"}`, "", 400, "too large"},
		{"sync", `{"user":"bob","cursor":-1}`, "", 400, "cursor must"},
		{"sync", `{"user":"bob","wait_ms":-1}`, "", 400, "wait_ms must"},
		{"sync", `{"user":"bob","wait_ms":30001}`, "", 400, "wait_ms must"},
		{"sync", `{}`, "", 400, "a name is"},
		{"read", `{"uids":["a"]}`, "", 400, "a name is"},
		{"read", `{"user":"carol","uids":["a"]}`, "", 200, "{}"},
	} {
		req, reply := httptest.NewRequest(http.MethodPost, "/api/"+tc.call, strings.NewReader(tc.body)), httptest.NewRecorder()
		req.Header.Set("Sec-Fetch-Site", tc.site)
		routes.ServeHTTP(reply, req)
		if reply.Code != tc.status || !strings.Contains(reply.Body.String(), tc.says) {
			t.Errorf("%s %.80s: got %d %q, want %d with %q", tc.call, tc.body, reply.Code, reply.Body, tc.status, tc.says)
		}
	}
	r.device("bob").shows("');--\x00é [{alice 1}]")
}

func TestABackendSweepsWhatAnEarlierOneLeft(t *testing.T) {
	r := newRig(t)
	r.sendBy(toBob("a"), errCrash, script{held: func(func() error) error { return errCrash }})
	_, err := r.chat.db.Exec(`UPDATE messages SET sent_ms = sent_ms - ?`, sweepAfter.Milliseconds()+1)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ended := make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	go func() { ended <- serve(ctx, listener, r.database, r.seq) }()
	defer func() { stop(); must(t, <-ended) }()
	phone := r.device("bob")
	for deadline := time.Now().Add(patience); len(phone.messages) == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		phone.catchUp()
	}
	phone.shows("a [{alice 1}]")
}
