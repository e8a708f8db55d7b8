package host

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/server/rpc"
	"github.com/seqd/seqd/internal/service"
)

// Off in place of an address closes a door.
const Off = "off"

// Ports are a node's listeners, which share its tokens, TLS and memory budget. They listen from before the
// store is opened.
type Ports struct {
	Gate *access.Gate
	// GRPC is nil for a node with no port.
	GRPC *intake.Listener

	cfg      *Config
	trust    *access.Trust // nil for plain ports
	identity *access.Identity
	budget   *intake.Budget
	all      []*intake.Listener
	closed   []string // the names of those that are off
	door     *rpc.Door
	serving  sync.WaitGroup
	// failed ends if a port stops accepting connections, or the namespace is fenced.
	failed context.Context
	fail   context.CancelCauseFunc
}

func newPorts(cfg *Config) *Ports {
	p := &Ports{cfg: cfg, budget: intake.NewBudget(cfg.MaxRequestMemory)}
	p.failed, p.fail = context.WithCancelCause(context.Background())
	return p
}

// listenOnGRPC also settles the address that the node advertises.
func (p *Ports) listenOnGRPC(ctx context.Context) (err error) {
	cfg := p.cfg
	if p.Gate, err = access.NewGate(cfg.Access); err != nil {
		return bad("%v", err)
	}
	if p.trust, err = access.NewTrust(cfg.TLS); err != nil {
		return bad("%v", err)
	}
	p.identity = access.NewIdentity(cfg.Access.OwnToken(), p.trust)
	p.GRPC, err = p.Listen(ctx, cfg.GRPC, intake.Port{Name: "grpc"})
	switch {
	case err != nil:
	case p.GRPC == nil:
		cfg.Advertise = noAddress(cfg.Store.DataDir)
	case cfg.Advertise == "":
		cfg.Advertise, err = advertised(p.GRPC)
	}
	return err
}

// Listen returns nil for an address that is empty or Off. It is called before Run.
func (p *Ports) Listen(ctx context.Context, address string, port intake.Port) (*intake.Listener, error) {
	if address == "" || address == Off {
		p.closed = append(p.closed, port.Name)
		return nil, nil
	}
	flag := "--" + port.Name
	l, err := listen(ctx, flag, address)
	if err != nil {
		if port.Name != "grpc" {
			err = fmt.Errorf("%w, or use %s off", err, flag)
		}
		return nil, err
	}
	if !onLoopback(l) && p.cfg.Access.Open() && !p.cfg.NoAuth {
		_ = l.Close()
		return nil, bad("%s %s can be reached from other hosts, and no token is set, so anyone there could take and advance IDs; "+
			"set --admin-token and --write-token, or pass --no-auth if the network is trusted", flag, address)
	}
	port.Budget, port.Log, port.MaxConnections = p.budget, p.cfg.Log, connectionLimit(p.cfg.MaxConnections)
	if p.HasTLS() {
		port.Refusal = nil
	}
	limited := intake.Limit(l, port)
	p.all = append(p.all, limited)
	return limited, nil
}

// HasTLS is the same for all ports, and for as long as the node runs.
func (p *Ports) HasTLS() bool { return p.trust != nil }

// Secure puts the node's TLS, if it has any, on a port.
func (p *Ports) Secure(l net.Listener) net.Listener {
	if !p.HasTLS() {
		return l
	}
	return tls.NewListener(p.trust.Track(l), p.trust.Server())
}

// Serve runs a door's loop in the background. If that fails, the node drains.
func (p *Ports) Serve(accept func() error) {
	p.serving.Go(func() {
		if err := accept(); err != nil {
			p.fail(fmt.Errorf("cannot accept connections: %w", err))
		}
	})
}

// openGRPC starts answering calls. register adds the peers' service.
func (p *Ports) openGRPC(svc *service.Service, register func(*rpc.Door)) {
	if p.GRPC == nil {
		return
	}
	cfg, port := rpc.Config{Gate: p.Gate, MaxStreams: p.cfg.MaxStreams}, net.Listener(p.GRPC)
	if p.HasTLS() { // gRPC makes its own handshakes
		cfg.TLS, port = p.trust.Server(), p.trust.Track(port)
	}
	p.door = rpc.New(svc, cfg)
	register(p.door)
	p.Serve(func() error { return p.door.Serve(port) })
}

func (p *Ports) setReady(ready bool) {
	if p.door != nil {
		p.door.SetReady(ready)
	}
}

func (p *Ports) shutdown(ctx context.Context) {
	if p.door != nil {
		p.door.Shutdown(ctx)
	}
}

func (p *Ports) close() {
	for _, port := range p.all {
		_ = port.Close()
	}
	p.serving.Wait()
}

// addresses returns each port's name and address, for the log.
func (p *Ports) addresses() (pairs []any) {
	for _, port := range p.all {
		pairs = append(pairs, port.Name(), port.Addr().String())
	}
	for _, name := range p.closed {
		pairs = append(pairs, name, Off)
	}
	return pairs
}

// memory is what a crowd of connections takes from the counters. Eviction makes keys jump, but so would
// the crash for want of memory. It allocates nothing, since it runs with every batch.
func (p *Ports) memory() int64 {
	const free, each = 1000, 48 << 10
	var total int64
	for _, port := range p.all {
		open, _, _ := port.Connections()
		total += open
	}
	return min(max(total-free, 0)*each, p.cfg.MaxMemory/4*3)
}
