package server

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestOriginGuard(t *testing.T) {
	open := func() bool { return true }
	loopback := newOriginGuard(&net.TCPAddr{IP: net.IPv4(127, 0, 1, 1)}, "laptop:7401", open)
	wildcard := newOriginGuard(&net.TCPAddr{IP: net.IPv6unspecified}, ":7401", open)
	for _, c := range []struct {
		name, host, origin, site string
		onLoopback, onWildcard   bool
	}{
		{"a program", "127.0.0.1:7401", "", "", true, true},
		{"a program, by IPv6", "[::1]:7401", "", "", true, true},
		{"a program, by localhost", "LocalHost.:7401", "", "", true, true},
		{"a program, by the name in --http", "laptop:7401", "", "", true, true},
		{"a program that names no host", "", "", "", true, true},
		{"a program, by a service's name", "seqd.test:7401", "", "", false, true},
		{"a name that only starts like localhost", "localhost.page.test", "", "", false, true},
		{"the address bar", "localhost:7401", "", "none", true, true},
		{"the node's own page", "localhost:7401", "http://localhost:7401", "same-origin", true, true},
		{"a page behind the same TLS proxy", "app.test", "https://app.test", "same-origin", false, true},
		{"another site", "localhost:7401", "https://page.test", "cross-site", false, false},
		{"another site's image", "localhost:7401", "", "cross-site", false, false},
		{"another port", "localhost:7401", "http://localhost:3000", "same-site", false, false},
		{"another site, with no fetch metadata", "127.0.0.1:7401", "http://page.test", "", false, false},
		{"a sandboxed frame", "127.0.0.1:7401", "null", "", false, false},
		{"a rebound name", "page.test:7401", "http://page.test:7401", "", false, false},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			r := httptest.NewRequest(method, "/v1/next", nil)
			r.Host = c.host
			r.Header.Set("Origin", c.origin)
			r.Header.Set("Sec-Fetch-Site", c.site)
			for guard, allowed := range map[*originGuard]bool{loopback: c.onLoopback, wildcard: c.onWildcard} {
				want := codes.PermissionDenied
				if allowed {
					want = codes.OK
				}
				if got := status.Code(guard.check(r)); got != want {
					t.Errorf("%s, %s, loopback %v: %v, want %v", c.name, method, guard.loopback, got, want)
				}
			}
		}
	}
}

func TestTheStatusPageMayUseAHostNameWhereTokensAreNeeded(t *testing.T) {
	guard := newOriginGuard(&net.TCPAddr{IP: net.IPv6unspecified}, ":7401", func() bool { return false })
	for origin, want := range map[string]codes.Code{"http://seqd.test:7401": codes.OK, "http://page.test": codes.PermissionDenied} {
		r := httptest.NewRequest(http.MethodPost, "http://seqd.test:7401/v1/sync", nil)
		r.Header.Set("Origin", origin)
		if got := status.Code(guard.check(r)); got != want {
			t.Errorf("from %s: %v, want %v", origin, got, want)
		}
	}
}
