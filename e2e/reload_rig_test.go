package e2e

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

const (
	reloaded      = "reloaded the generators, tokens and authorities"
	reloadRefused = "reload refused"
	// The test's own looks at a node use this token.
	readerLine = "read-token: r-secret"
)

// reloadable is a node with all its ports on, and its tokens and TLS in a config file.
type reloadable struct {
	*guarded
	path string
}

func startReloadable(t *testing.T, secure *tls.Config, lines []string, flags ...string) *reloadable {
	t.Helper()
	r := &reloadable{&guarded{http: testenv.FreeAddr(t), resp: testenv.FreeAddr(t), tls: secure}, filepath.Join(t.TempDir(), "seqd.yaml")}
	writeText(t, r.path, asLines(lines...))
	r.node = startNodeWith(t, local.Config{
		Token: "r-secret", TLS: secure, ServeArgs: append([]string{"--config=" + r.path, "--http=" + r.http, "--resp=" + r.resp, longLease}, flags...),
	})
	t.Cleanup(func() {
		if strings.Contains(r.log(), "secret") {
			t.Error("a secret is in the log")
		}
	})
	return r
}

func asLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

func writeText(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func textOf(t *testing.T, paths ...string) (text string) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		text += string(data)
	}
	return text
}

// signal returns what the node logs of a reload from this text.
func (r *reloadable) signal(text, outcome string) string {
	r.t.Helper()
	writeText(r.t, r.path, text)
	before := len(r.log())
	r.reload(outcome)
	return r.log()[before:]
}

func (r *reloadable) accepts(lines ...string) string {
	r.t.Helper()
	return r.signal(asLines(lines...), reloaded)
}

// A wire is one connection to the Redis or the HTTP port, which nothing opens again.
type wire struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func (g *guarded) wire(addr string) wire {
	g.t.Helper()
	conn := dialTCP(g.t, addr)
	if g.tls != nil {
		config := g.tls.Clone()
		config.ServerName = "localhost"
		conn = tls.Client(conn, config)
	}
	return wire{g.t, conn, bufio.NewReader(conn)}
}

func (w wire) says(send, want string) wire {
	w.t.Helper()
	converse(w.t, w.conn, w.replies, send, want)
	return w
}

func (w wire) requireClosed() {
	w.t.Helper()
	if line, err := w.replies.ReadString('\n'); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatalf("the connection is still open: %q, %v", line, err)
	}
}
