package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/metrics"
	"github.com/seqd/seqd/internal/server"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/server/resp"
	"github.com/seqd/seqd/internal/service"
)

// doors are a node's ports. They listen, and HTTP answers, from before the store is opened.
type doors struct {
	cfg     *Config
	gate    *access.Gate
	tls     *tls.Config // nil for plain ports
	budget  *intake.Budget
	metrics *metrics.Registry
	// fail is called if a door stops accepting connections.
	fail context.CancelCauseFunc

	grpcPort, httpPort, respPort *intake.Listener // nil if off
	grpc                         *server.GRPC
	http                         *server.HTTP
	resp                         *resp.Door
	serving                      sync.WaitGroup
}

func listenOnAll(ctx context.Context, cfg *Config, fail context.CancelCauseFunc) (_ *doors, err error) {
	d := &doors{cfg: cfg, fail: fail, budget: intake.NewBudget(cfg.MaxRequestMemory), metrics: metrics.New(cfg.Version)}
	if d.gate, err = access.NewGate(cfg.Access); err != nil {
		return nil, bad("%v", err)
	}
	if d.tls, err = cfg.TLS.Server(); err != nil {
		return nil, bad("%v", err)
	}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	if d.grpcPort, err = d.listen(ctx, cfg.GRPC, intake.Port{Name: "grpc"}); err != nil {
		return nil, err
	}
	if isOn(cfg.RESP) {
		if d.respPort, err = d.listen(ctx, cfg.RESP, intake.Port{Name: "resp", Refusal: resp.Refusal}); err != nil {
			return nil, err
		}
	}
	if isOn(cfg.HTTP) {
		if d.httpPort, err = d.listen(ctx, cfg.HTTP, intake.Port{Name: "http", Refusal: server.HTTPRefusal}); err != nil {
			return nil, err
		}
		d.http = server.NewHTTP(d.secure(d.httpPort), cfg.HTTP, d.gate, server.Monitor{Metrics: d.metrics, Pprof: cfg.Pprof}, cfg.Log)
		d.serve(d.http.Serve)
	}
	return d, nil
}

func (d *doors) listen(ctx context.Context, address string, port intake.Port) (*intake.Listener, error) {
	flag := "--" + port.Name
	l, err := listen(ctx, flag, address)
	if err != nil {
		if port.Name != "grpc" {
			err = fmt.Errorf("%w, or use %s off", err, flag)
		}
		return nil, err
	}
	if !onLoopback(l) && d.cfg.Access.Open() && !d.cfg.NoAuth {
		_ = l.Close()
		return nil, bad("%s %s can be reached from other hosts, and no token is set, so anyone there could take and advance IDs; "+
			"set --admin-token and --write-token, or pass --no-auth if the network is trusted", flag, address)
	}
	port.Budget, port.Log, port.MaxConnections = d.budget, d.cfg.Log, connectionLimit(d.cfg.MaxConnections)
	if d.tls != nil {
		port.Refusal = nil
	}
	limited := intake.Limit(l, port)
	d.metrics.AddPort(limited)
	return limited, nil
}

func (d *doors) secure(l net.Listener) net.Listener {
	if d.tls == nil {
		return l
	}
	return tls.NewListener(l, d.tls)
}

func (d *doors) serve(accept func() error) {
	d.serving.Go(func() {
		if err := accept(); err != nil {
			d.fail(fmt.Errorf("%w: %w", errAccept, err))
		}
	})
}

var errAccept = errors.New("cannot accept connections")

// open starts answering calls. register adds the peers' service to the gRPC door.
func (d *doors) open(svc *service.Service, register func(*server.GRPC)) {
	d.grpc = server.NewGRPC(svc, server.GRPCConfig{Gate: d.gate, TLS: d.tls, MaxStreams: d.cfg.MaxStreams})
	register(d.grpc)
	d.serve(func() error { return d.grpc.Serve(d.grpcPort) })
	if d.http != nil {
		d.http.Open(svc)
	}
	if d.respPort != nil {
		d.openRESP(svc)
	}
}

func (d *doors) drain() {
	d.grpc.SetReady(false)
	if d.http != nil {
		d.http.Drain()
	}
}

// shutdown waits for replies until the context ends.
func (d *doors) shutdown(ctx context.Context) {
	var closing sync.WaitGroup
	closing.Go(func() { d.grpc.Shutdown(ctx) })
	if d.http != nil {
		closing.Go(func() { d.http.Shutdown(ctx) })
	}
	if d.resp != nil {
		_ = d.respPort.Close()
		closing.Go(func() { d.resp.Shutdown(ctx) })
	}
	closing.Wait()
}

// close ends what a start that failed has left running.
func (d *doors) close() {
	if d.http != nil {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		d.http.Shutdown(ended)
	}
	for _, port := range d.ports() {
		if port != nil {
			_ = port.Close()
		}
	}
	d.serving.Wait()
}

// memory is what a crowd of connections takes from the counters. Eviction makes keys jump, but so would
// the crash for want of memory.
func (d *doors) memory() int64 {
	const free, each = 1000, 48 << 10
	var total int64
	for _, port := range d.ports() {
		if port != nil {
			open, _, _ := port.Connections()
			total += open
		}
	}
	return min(max(total-free, 0)*each, d.cfg.MaxMemory/4*3)
}

// ports has nil for each that is off. It allocates nothing, since memory runs with every batch.
func (d *doors) ports() [3]*intake.Listener {
	return [...]*intake.Listener{d.grpcPort, d.httpPort, d.respPort}
}

func addressOf(port *intake.Listener) string {
	if port == nil {
		return off
	}
	return port.Addr().String()
}

func isOn(address string) bool { return cmp.Or(address, off) != off }
