package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/service"
)

const (
	probe    = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	halfCall = "POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n\r\n{\"kye\""
)

// connect starts a door in memory, so that time can be simulated, and sends it some text. The service
// has no node: no request may get as far as needing one.
func connect(t *testing.T, text string) (*HTTP, net.Conn) {
	t.Helper()
	listener := bufconn.Listen(1024)
	gate, _ := access.NewGate(access.Config{})
	d := NewHTTP(listener, "", gate, Monitor{}, slog.New(slog.DiscardHandler))
	d.Open(new(service.Service))
	go func() {
		if err := d.Serve(); err != nil {
			t.Error(err)
		}
	}()
	conn, err := listener.Dial()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = conn.Close()
		d.Shutdown(context.Background())
	})
	_, _ = io.WriteString(conn, text)
	synctest.Wait()
	return d, conn
}

// readToEnd requires the door to close the connection within a time.
func readToEnd(t *testing.T, conn net.Conn, within time.Duration) string {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(within + time.Second))
	got, err := io.ReadAll(conn)
	if err != nil {
		t.Fatalf("the connection is still open after %v: %v", within, err)
	}
	return string(got)
}

func TestSlowAndIdleConnectionsAreClosed(t *testing.T) {
	for name, c := range map[string]struct {
		sent, reply string
		within      time.Duration
	}{
		"silent":       {"", "", headerTimeout},
		"half a head":  {probe[:30], "", headerTimeout},
		"half a body":  {halfCall, "did not arrive within 30s", readTimeout},
		"after a call": {probe, "200 OK", idleTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, conn := connect(t, c.sent)
				if got := readToEnd(t, conn, c.within); !strings.Contains(got, c.reply) {
					t.Errorf("got %q, want %q", got, c.reply)
				}
			})
		})
	}
}

func TestAnIdleConnectionOutlastsALoadBalancers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := connect(t, probe)
		time.Sleep(601 * time.Second)
		_, _ = io.WriteString(conn, probe)
		if got := readToEnd(t, conn, idleTimeout); strings.Count(got, "200 OK") != 2 {
			t.Errorf("got %q", got)
		}
	})
}

func TestAClientThatDoesNotReadIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := connect(t, strings.Replace(probe, "/healthz", "/openapi.yaml", 1))
		time.Sleep(writeTimeout + time.Second)
		if got := readToEnd(t, conn, 0); len(got) >= len(openAPI) {
			t.Errorf("the door waited to deliver all %d bytes", len(got))
		}
	})
}

func TestADrainingDoorEndsConnectionsWithAReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, conn := connect(t, "")
		d.Drain()
		_, _ = io.WriteString(conn, probe)
		if got := readToEnd(t, conn, 0); !strings.Contains(got, "200 OK") || !strings.Contains(got, "Connection: close") {
			t.Errorf("got %q", got)
		}
	})
}

func TestShutdownAnswersWhatHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, conn := connect(t, halfCall)
		go d.Shutdown(t.Context())
		time.Sleep(time.Second)
		_, _ = io.WriteString(conn, `:"u1"}`)
		if got := readToEnd(t, conn, 0); !strings.Contains(got, "unknown field") {
			t.Errorf("got %q", got)
		}
	})
}

func TestShutdownCutsOffAStalledCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, conn := connect(t, halfCall)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		d.Shutdown(ctx)
		readToEnd(t, conn, 0)
	})
}
