package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// maxReplyBytes leaves room for a full batch in which every key fails with a long message.
	maxReplyBytes = 64 << 20
	// A fixed window turns off gRPC's bandwidth probing, which adds a ping to a lone call.
	windowBytes = 16 << 20
)

// redial makes each pause a tenth longer than the last, and so about a tenth of the outage so far. A node
// that restarts is found at once, and one that stays away costs a dial a second.
var redial = backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.1, Jitter: 0.2, MaxDelay: time.Second}

// dial prepares a connection, which is made on first use. era is empty for a seed.
func (o *options) dial(addr, era string) (*grpc.ClientConn, error) {
	transport := insecure.NewCredentials()
	if o.tls != nil {
		transport = credentials.NewTLS(o.tls)
	}
	h := headers{routes: map[string]string{}, others: map[string]string{}}
	if o.token != "" {
		h.routes["authorization"] = "Bearer " + o.token
		h.others["authorization"] = "Bearer " + o.token
	}
	if era != "" {
		h.others["seqd-era"] = era
	}
	// Passthrough looks the name up at every dial. gRPC's own resolver keeps an answer for 30 s,
	// too long for a node that comes back under a new IP.
	target := url.URL{Scheme: "passthrough", Path: "/" + addr}
	return grpc.NewClient(target.String(), append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(h),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           redial,
			MinConnectTimeout: 3 * time.Second,
		}),
		// This ends the redialling of a dead node that no call needs.
		grpc.WithIdleTimeout(30 * time.Second),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
	}, o.extra...)...)
}

// describeRoute names addr in errors, with the proxy that gRPC takes to it, which it finds in the same way.
func describeRoute(addr string) string {
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: addr}})
	if err != nil || proxy == nil {
		return addr
	}
	// The rest of the URL may hold a password.
	return fmt.Sprintf("%s (through the proxy %s of HTTPS_PROXY)", addr, proxy.Host)
}

// headers is the metadata of a connection's RPCs. Routes goes without the era: it takes no ID, and its
// answer is how the client sees that the era has changed.
type headers struct{ routes, others map[string]string }

func (h headers) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if info, _ := credentials.RequestInfoFromContext(ctx); info.Method == seqdv1.AdminService_Routes_FullMethodName {
		return h.routes, nil
	}
	return h.others, nil
}

func (headers) RequireTransportSecurity() bool { return false }
