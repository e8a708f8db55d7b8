package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// proxy carries TCP connections to one address, and can slow or swallow their traffic.
type proxy struct {
	t     *testing.T
	inner *toxiproxy.Proxy
}

func startProxy(t *testing.T, upstream string) *proxy {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	inner := toxiproxy.NewProxy(server, t.Name(), "127.0.0.1:0", upstream)
	must(t, inner.Start())
	t.Cleanup(inner.Stop)
	return &proxy{t, inner}
}

func (p *proxy) addr() string { return p.inner.Listen }

// delay makes every reply late.
func (p *proxy) delay(by time.Duration) {
	p.t.Helper()
	p.add(fmt.Sprintf(`{"type": "latency", "stream": "downstream", "attributes": {"latency": %d}}`, by.Milliseconds()))
}

// blackHole keeps connections open and accepts new ones, but delivers no request.
func (p *proxy) blackHole() {
	p.t.Helper()
	p.add(`{"type": "timeout", "stream": "upstream", "attributes": {"timeout": 0}}`)
}

// loseReplies delivers every request, and no reply.
func (p *proxy) loseReplies() {
	p.t.Helper()
	p.add(`{"type": "timeout", "stream": "downstream", "attributes": {"timeout": 0}}`)
}

// heal ends every fault. Connections that lost data are closed.
func (p *proxy) heal() { p.inner.Toxics.ResetToxics(p.t.Context()) }

func (p *proxy) add(toxic string) {
	p.t.Helper()
	_, err := p.inner.Toxics.AddToxicJson(strings.NewReader(toxic))
	must(p.t, err)
}

// leadTo drops every connection, and sends new ones to another address.
func (p *proxy) leadTo(upstream string) {
	p.t.Helper()
	must(p.t, p.inner.Update(&toxiproxy.Proxy{Listen: p.addr(), Upstream: upstream, Enabled: true}))
}
