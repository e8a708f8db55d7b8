package server

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// originGuard keeps web pages from using a visitor's browser to reach the node.
type originGuard struct {
	crossOrigin http.CrossOriginProtection
	loopback    bool
	// name is the host in --http, which the operator chose and so trusts.
	name string
	// open is false while every guarded route needs a token, which a stranger's page does not have.
	open func() bool
}

func newOriginGuard(listening net.Addr, address string, open func() bool) *originGuard {
	tcp, ok := listening.(*net.TCPAddr)
	return &originGuard{loopback: ok && tcp.IP.IsLoopback(), name: hostname(address), open: open}
}

func (g *originGuard) check(r *http.Request) error {
	// The library lets every GET pass, but a route may issue IDs whatever its method.
	asPost := http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	if g.crossOrigin.Check(&asPost) != nil {
		return status.Error(codes.PermissionDenied, "a web page of another origin may not call seqd; call it from your backend")
	}
	// DNS rebinding: a page points its own name at this node, and is then of the same origin. Only the
	// name in Host gives it away. On loopback no caller needs such a name. Elsewhere backends do, so
	// only what a page has marked as its own is refused; a page on HTTPS cannot rebind to this door.
	if !g.trusts(hostname(r.Host)) {
		if g.loopback {
			return status.Errorf(codes.PermissionDenied,
				"this node listens on loopback, and does not answer to the name %q; call it as localhost or by its IP, "+
					"or have it listen on another address with --http", brief(r.Host))
		}
		if g.open() && strings.HasPrefix(r.Header.Get("Origin"), "http:") {
			return status.Error(codes.PermissionDenied,
				"a web page may not call seqd by a host name while it has no tokens; call it from your backend, or open its status page by its IP")
		}
	}
	return nil
}

// trusts reports whether no stranger can choose where a host points. HTTP/1.0 probes name none.
func (g *originGuard) trusts(host string) bool {
	return host == "" || host == g.name || host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host) != nil
}

func hostname(hostport string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostport}).Hostname(), "."))
}
