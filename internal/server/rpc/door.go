// Package rpc is the gRPC door. It stands apart from the others so that a program can link it alone.
package rpc

import (
	"context"
	"crypto/tls"
	"runtime"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// A fixed window spares the pings with which gRPC would size one.
	// It is also how much of a request arrives before its turn.
	window = 256 << 10
	// Every connection keeps a read buffer, so it is half of gRPC's default.
	readBufferBytes  = 16 << 10
	maxHeaderBytes   = 16 << 10
	handshakeTimeout = 10 * time.Second
)

// Config sets up the gRPC door.
type Config struct {
	Gate *access.Gate
	// TLS is nil for a plain port.
	TLS *tls.Config
	// MaxStreams caps the node's open streams, and the concurrent calls of each connection.
	MaxStreams int
}

// Door is the gRPC door.
type Door struct {
	*grpc.Server
	guard   *grpcGuard
	health  *health.Server
	closing chan struct{}
}

// New returns a door that reports itself not serving until SetReady.
func New(svc *service.Service, cfg Config) *Door {
	guard := &grpcGuard{service: svc, gate: cfg.Gate, maxStreams: int64(cfg.MaxStreams)}
	transport := insecure.NewCredentials()
	if cfg.TLS != nil {
		transport = credentials.NewTLS(cfg.TLS)
	}
	d := &Door{guard: guard, health: health.NewServer(), closing: make(chan struct{})}
	d.Server = grpc.NewServer(
		grpc.MaxRecvMsgSize(service.MaxRequestBytes),
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		// One more, so that the stream too many is refused and not queued by the client.
		grpc.MaxConcurrentStreams(uint32(cfg.MaxStreams)+1),
		grpc.Creds(transport),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.ReadBufferSize(readBufferBytes),
		grpc.StaticStreamWindowSize(window),
		grpc.StaticConnWindowSize(16*window),
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0))),
		// By default a client that pings more often than every five minutes is cut off.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second, MaxConnectionIdle: time.Hour}),
		grpc.InTapHandle(guard.admit),
		grpc.StreamInterceptor(guard.intercept),
	)
	h := &handlers{Service: svc, closing: d.closing}
	seqdv1.RegisterSequenceServiceServer(d, h)
	seqdv1.RegisterAdminServiceServer(d, h)
	healthv1.RegisterHealthServer(d, d.health)
	reflection.Register(d)
	d.SetReady(false)
	return d
}

type handlers struct {
	*service.Service
	seqdv1.UnsafeSequenceServiceServer
	seqdv1.UnsafeAdminServiceServer
	closing <-chan struct{}
}

// SetReady sets what the health service reports.
func (d *Door) SetReady(ready bool) {
	state := healthv1.HealthCheckResponse_NOT_SERVING
	if ready {
		state = healthv1.HealthCheckResponse_SERVING
	}
	d.health.SetServingStatus("", state)
	d.health.SetServingStatus(seqdv1.SequenceService_ServiceDesc.ServiceName, state)
}

// Shutdown answers what has been begun, and ends every stream. When the context ends it cuts off
// whoever is left, such as a client that does not read.
func (d *Door) Shutdown(ctx context.Context) {
	close(d.closing)
	defer context.AfterFunc(ctx, d.Stop)()
	d.GracefulStop()
}
