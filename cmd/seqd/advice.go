package main

import (
	"fmt"
	"net/http"
	"net/url"
)

const noNodeAdvice = `Start a node with "seqd serve", or name a running one with --addr; add --tls if it has a certificate.`

// adviceFor says what to do when no node answered at addrs. That is usual, unless gRPC went through a proxy.
func adviceFor(addrs []string, usual string) string {
	for _, addr := range addrs {
		proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: addr}})
		if err == nil && proxy != nil {
			// The rest of the URL may hold a password.
			return fmt.Sprintf("Calls to %s go through the proxy %s, which HTTPS_PROXY names. To go around it, add the nodes to NO_PROXY.", addr, proxy.Host)
		}
	}
	return usual
}
