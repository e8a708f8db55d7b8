// Package server is the HTTP door, and its folders hold the others. They are thin: what they share is in
// package service.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	// It runs from the end of the headers, so it covers reading the body and waiting for the keys too.
	writeTimeout = 75 * time.Second
	// Longer than the usual idle time of clients and load balancers, so that they close first and
	// never send a request into a connection that is being closed. Google Cloud's is fixed at 600 s.
	idleTimeout    = 620 * time.Second
	maxHeaderBytes = 16 << 10
)

// HTTP is the HTTP/JSON door.
type HTTP struct {
	server   http.Server
	listener net.Listener
	origins  *originGuard
	monitor  Monitor
	gate     *access.Gate
	// service is nil until Open. The door listens before that, so that /healthz does not wait for the store.
	service  atomic.Pointer[service.Service]
	draining atomic.Bool
}

// NewHTTP returns a door that refuses calls as unavailable until Open. The address is the listener's
// as the operator wrote it.
func NewHTTP(listener net.Listener, address string, gate *access.Gate, monitor Monitor, log *slog.Logger) *HTTP {
	d := &HTTP{listener: listener, gate: gate, origins: newOriginGuard(listener.Addr(), address, gate.Open), monitor: monitor}
	mux := d.mux()
	d.server = http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if d.draining.Load() {
				w.Header().Set("Connection", "close")
			}
			local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
			ctx, _ := gate.Admit(r.Context(), access.Bearer(r.Header.Get("Authorization")))
			// A copy, because the server must know its own body, or it waits for one that was refused unread.
			r = r.WithContext(ctx)
			x := &exchange{ResponseWriter: w, service: d.service.Load(), meter: intake.MeterAt(local)}
			defer x.end()
			mux.ServeHTTP(x, r)
		}),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return d
}

// HTTPRefusal is the whole reply to a connection that is over the limit.
func HTTPRefusal(message string) string {
	body := fmt.Sprintf(`{"code":"RESOURCE_EXHAUSTED","message":%q}`+"\n", message)
	return fmt.Sprintf("HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// Serve accepts connections until Shutdown.
func (d *HTTP) Serve() error {
	if err := d.server.Serve(d.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Open starts answering calls.
func (d *HTTP) Open(svc *service.Service) { d.service.Store(svc) }

// Drain ends each connection with its next reply, so that busy clients leave before Shutdown closes
// a connection under them.
func (d *HTTP) Drain() { d.draining.Store(true) }

// Shutdown answers what has been begun. When the context ends it cuts off whoever is left.
func (d *HTTP) Shutdown(ctx context.Context) {
	if d.server.Shutdown(ctx) != nil {
		_ = d.server.Close()
	}
}
