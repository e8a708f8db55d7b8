package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// presenting returns a client's settings, with a cache of sessions to resume.
func presenting(t *testing.T, own testenv.Certs, authorities string) *tls.Config {
	t.Helper()
	config, err := access.TLSFiles{CA: authorities, Cert: own.CertFile, Key: own.KeyFile}.Client()
	must(t, err)
	config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	return config
}

func (g *guarded) as(config *tls.Config) *guarded {
	other := *g
	other.tls = config
	return &other
}

func (g *guarded) nextOnEachPort() []error {
	_, overHTTP := g.web("w-secret", "/v1/next", `{"key":"k"}`)
	return []error{g.nextWith("w-secret"), overHTTP, g.redis("w-secret").Incr(patient(g.t), "k").Err()}
}

func tlsLines(own testenv.Certs, more ...string) []string {
	return append([]string{readerLine, "write-token: w-secret", "peer-token: p-secret", "tls-cert: " + own.CertFile, "tls-key: " + own.KeyFile}, more...)
}

func TestReloadChangesTheClientsAuthorities(t *testing.T) {
	t.Parallel()
	own, other, bundle := testenv.NewCerts(t), testenv.NewCerts(t), filepath.Join(t.TempDir(), "clients.pem")
	n := startReloadable(t, presenting(t, own, own.CAFile), tlsLines(own, "tls-ca: "+own.CAFile))
	mutual := tlsLines(own, "tls-ca: "+own.CAFile, "tls-client-ca: "+bundle)
	insider := n.wire(n.resp).says("AUTH r-secret\n", "+OK")
	writeText(t, bundle, textOf(t, own.CAFile))
	n.accepts(mutual...)
	insider.requireClosed() // it was not asked for its certificate
	insider = n.wire(n.resp).says("AUTH r-secret\n", "+OK")

	guest := n.as(presenting(t, other, own.CAFile))
	requireRefused := func(when string) {
		t.Helper()
		if errs := guest.nextOnEachPort(); slices.Contains(errs, nil) {
			t.Fatalf("%s: %v", when, errs)
		}
	}
	both := textOf(t, own.CAFile, other.CAFile)
	for _, cut := range []int{0, len(textOf(t, own.CAFile)) + 3, len(both) - 100} {
		writeText(t, bundle, both[:cut])
		requirePhrases(t, n.signal(asLines(mutual...), reloadRefused), bundle)
	}
	writeText(t, bundle, both)
	for reason, lines := range map[string][]string{
		"--tls-client-ca is gone": tlsLines(own, "tls-ca: "+own.CAFile),
		"--tls-ca is gone":        tlsLines(own, "tls-client-ca: "+bundle),
		"would turn TLS off":      {readerLine},
		"does not match":          tlsLines(testenv.Certs{CertFile: own.CertFile, KeyFile: other.KeyFile}, mutual[len(mutual)-2:]...),
	} {
		requirePhrases(t, n.signal(asLines(lines...), reloadRefused), reason)
	}
	requireRefused("before its authority is added")

	requirePhrases(t, n.accepts(mutual...), "connections_closed=0")
	must(t, errors.Join(guest.nextOnEachPort()...))
	stream := guest.nextOnStream("w-secret")
	must(t, stream())
	web := guest.wire(guest.http).says("HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", "HTTP/1.1 200")
	for line := ""; line != "\r\n"; {
		var err error
		line, err = web.replies.ReadString('\n')
		must(t, err)
	}
	var resumed []wire
	var tickets []*tls.Config
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config := presenting(t, other, own.CAFile)
		config.MaxVersion = version
		n.as(config).wire(n.resp).says("AUTH r-secret\n", "+OK")
		again := n.as(config).wire(n.resp).says("AUTH r-secret\n", "+OK")
		if conn, _ := again.conn.(*tls.Conn); !conn.ConnectionState().DidResume {
			t.Fatalf("%s did not resume", tls.VersionName(version))
		}
		resumed, tickets = append(resumed, again), append(tickets, config)
	}

	writeText(t, bundle, textOf(t, own.CAFile))
	n.accepts(mutual...)
	for _, w := range append(resumed, web) {
		w.requireClosed()
	}
	requireStatus(t, "a stream that the authority vouched for", stream(), codes.Unavailable)
	for _, config := range tickets {
		w := n.as(config).wire(n.resp)
		_, _ = w.conn.Write([]byte("AUTH r-secret\n"))
		w.requireClosed()
	}
	requireRefused("after its authority is removed")
	insider.says("PING\n", "+PONG")
}

func TestReloadMovesAClusterToAnotherAuthority(t *testing.T) {
	t.Parallel()
	old, next, both := testenv.NewCerts(t), testenv.NewCerts(t), filepath.Join(t.TempDir(), "both.pem")
	writeText(t, both, textOf(t, old.CAFile, next.CAFile))
	store, nodes := startRedis(t, "--users=4000000"), make([]*reloadable, 2)
	for i := range nodes {
		nodes[i] = startReloadable(t, presenting(t, testenv.Certs{}, both), tlsLines(old, "tls-ca: "+old.CAFile), store.flag())
	}
	// Keys of every group, so that each node forwards some.
	var calls int
	forwardBothWays := func() {
		t.Helper()
		for _, n := range nodes {
			calls++
			reply, err := n.sequence("w-secret").NextBatch(patient(t), &seqdv1.NextBatchRequest{Keys: numberedKeys(fmt.Sprint("k", calls), 0, 500)})
			if err != nil || len(reply.GetFailures()) > 0 {
				t.Fatalf("%v, and %d keys failed", err, len(reply.GetFailures()))
			}
		}
	}
	testenv.Eventually(t, "both nodes have groups", func() bool {
		return !slices.ContainsFunc(nodes[1].status().GetNodes(), func(n *seqdv1.NodeStatus) bool { return n.GetGroups() == 0 })
	})
	for _, lines := range [][]string{tlsLines(old, "tls-ca: "+both), tlsLines(next, "tls-ca: "+both)} {
		for _, n := range nodes {
			requirePhrases(t, n.accepts(lines...), "connections_closed=0")
			forwardBothWays()
		}
	}
	for _, n := range nodes {
		if log := n.accepts(tlsLines(next, "tls-ca: "+next.CAFile)...); !strings.Contains(log, "connections_closed=1") {
			t.Errorf("the connection to the peer was made under the old authority:\n%s", log)
		}
		forwardBothWays()
		must(t, errors.Join(n.as(presenting(t, testenv.Certs{}, next.CAFile)).nextOnEachPort()...))
	}
}
