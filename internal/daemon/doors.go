package daemon

import (
	"context"
	"sync"

	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/metrics"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/server"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/server/resp"
	"github.com/seqd/seqd/internal/service"
	"github.com/seqd/seqd/internal/store"
)

// doors are the host.Front of `seqd serve`. They listen, and HTTP answers, from before the store is opened.
type doors struct {
	host    *host.Host
	cfg     *Config
	metrics *metrics.Registry

	grpcPort, httpPort, respPort *intake.Listener // nil if off
	http                         *server.HTTP
	resp                         *resp.Door
	serving                      sync.WaitGroup
}

func newDoors(h *host.Host, cfg *Config) *doors {
	return &doors{host: h, cfg: cfg, grpcPort: h.GRPC, metrics: metrics.New(cfg.Version)}
}

func (d *doors) listen(ctx context.Context) (err error) {
	cfg := d.cfg
	if d.respPort, err = d.host.Listen(ctx, cfg.RESP, intake.Port{Name: "resp", Refusal: resp.Refusal}); err != nil {
		return err
	}
	if d.httpPort, err = d.host.Listen(ctx, cfg.HTTP, intake.Port{Name: "http", Refusal: server.HTTPRefusal}); err != nil {
		return err
	}
	for _, port := range []*intake.Listener{d.grpcPort, d.respPort, d.httpPort} {
		if port != nil {
			d.metrics.AddPort(port)
		}
	}
	if d.httpPort != nil {
		d.http = server.NewHTTP(d.host.Secure(d.httpPort), cfg.HTTP, d.host.Gate, server.Monitor{Metrics: d.metrics, Pprof: cfg.Pprof}, cfg.Log)
		d.host.Serve(d.http.Serve)
	}
	return nil
}

func (d *doors) Measure(reads, writes *store.Tally) { d.metrics.AddStore(reads, writes) }

func (d *doors) Open(n *node.Node, svc *service.Service) {
	d.metrics.AddNode(&metrics.Node{Cluster: n, Service: svc, Lease: d.cfg.Lease, MaxMemory: d.cfg.MaxMemory, MaxHolds: d.cfg.MaxHolds})
	if d.http != nil {
		d.http.Open(svc)
	}
	if d.respPort != nil {
		d.openRESP(svc)
	}
}

// Ready has nothing to do, since the HTTP door asks the service.
func (*doors) Ready() {}

func (d *doors) Drain() {
	if d.http != nil {
		d.http.Drain()
	}
}

func (d *doors) Shutdown(ctx context.Context) {
	var closing sync.WaitGroup
	if d.http != nil {
		closing.Go(func() { d.http.Shutdown(ctx) })
	}
	if d.resp != nil {
		_ = d.respPort.Close()
		closing.Go(func() { d.resp.Shutdown(ctx) })
	}
	closing.Wait()
}

// close closes the host, and ends what a start that failed has left running.
func (d *doors) close() {
	if d.http != nil {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		d.http.Shutdown(ended)
	}
	d.host.Close()
	d.serving.Wait()
}
