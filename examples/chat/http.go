package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/coder/websocket"
)

const maxText, maxBody = 16 << 10, 128 << 10

// maxWaitMs leaves time to answer within the server's WriteTimeout.
const maxWaitMs = 30_000

//go:embed web/*.html web/*.css web/*.js
var web embed.FS

var (
	errInput   = errors.New("bad request")
	isName     = regexp.MustCompile(`^[a-z0-9_-]{1,32}$`).MatchString
	isUID      = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString
	errBadName = fmt.Errorf("%w: a name is 1 to 32 of a-z, 0-9, _ and -, and a room's has # in front", errInput)
)

// routes believes whatever user a request names. A real backend takes the user from a session.
func (c *chat) routes(devices *waker) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		http.ServeFileFS(w, r, web, path.Join("web", r.URL.Path))
	})
	mux.Handle("POST /api/send", api(func(ctx context.Context, d draft) (any, error) {
		switch {
		case !isName(d.From) || !isName(strings.TrimPrefix(d.To, "#")):
			return nil, errBadName
		case !isUID(d.UID):
			return nil, fmt.Errorf("%w: uid must be 1 to 64 letters, digits, _ and -, such as a UUID", errInput)
		case d.Text == "" || len(d.Text) > maxText:
			return nil, fmt.Errorf("%w: text must be 1 to %d bytes", errInput, maxText)
		}
		return struct{}{}, c.send(ctx, d)
	}))
	mux.Handle("POST /api/sync", api(func(ctx context.Context, req struct {
		User   string
		Cursor int64
		WaitMs int64 `json:"wait_ms"`
	}) (any, error) {
		switch {
		case !isName(req.User):
			return nil, errBadName
		case req.Cursor < 0:
			return nil, fmt.Errorf("%w: cursor must not be negative", errInput)
		case req.WaitMs < 0 || req.WaitMs > maxWaitMs:
			return nil, fmt.Errorf("%w: wait_ms must be 0 to %d", errInput, maxWaitMs)
		}
		return c.sync(ctx, req.User, req.Cursor, time.Duration(req.WaitMs)*time.Millisecond)
	}))
	mux.Handle("POST /api/read", api(func(ctx context.Context, req struct {
		User string
		UIDs []string
	}) (any, error) {
		if !isName(req.User) {
			return nil, errBadName
		}
		return struct{}{}, c.markRead(ctx, req.User, req.UIDs)
	}))
	mux.HandleFunc("GET /api/watch", devices.serveSocket)
	return http.NewCrossOriginProtection().Handler(mux)
}

// serveSocket keeps a WebSocket open to one device.
func (w *waker) serveSocket(reply http.ResponseWriter, r *http.Request) {
	user := r.URL.Query().Get("user")
	if !isName(user) {
		http.Error(reply, errBadName.Error(), http.StatusBadRequest)
		return
	}
	bell, err := w.connect(keyPrefix + user)
	if err != nil {
		http.Error(reply, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer w.disconnect(keyPrefix+user, bell)
	socket, err := websocket.Accept(reply, r, nil) // refuses pages of other origins
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	relay(r.Context(), bell, socket)
}

// api serves a function as JSON. A 4xx status is final, and a 503 is to be retried.
func api[Request any](call func(context.Context, Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var req Request
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
		body.DisallowUnknownFields()
		if err := body.Decode(&req); err != nil {
			http.Error(w, "cannot read the JSON body: "+err.Error(), http.StatusBadRequest)
			return
		}
		switch reply, err := call(r.Context(), req); {
		case errors.Is(err, errInput):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, errUIDTaken):
			http.Error(w, err.Error(), http.StatusConflict)
		case err != nil:
			if r.Context().Err() == nil {
				slog.Warn("a request failed", "path", r.URL.Path, "error", err)
			}
			http.Error(w, "seqd or the database is unavailable; try again", http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply) // a device that misses a reply asks again
		}
	}
}
