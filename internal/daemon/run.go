// Package daemon assembles a node from its settings, runs it, and stops it in order.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/metrics"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/peer"
	"github.com/seqd/seqd/internal/server"
	"github.com/seqd/seqd/internal/service"
)

const (
	// linger is how long a node that has left goes on forwarding, while peers and clients learn new routes.
	linger = 250 * time.Millisecond
	// closeGrace is how long the doors wait for clients to take their last replies.
	closeGrace = 2 * time.Second
	// minStoreTimeout keeps a short lease from making every store call fail on a busy machine.
	minStoreTimeout = 250 * time.Millisecond
)

type daemon struct {
	cfg     *Config
	node    *node.Node
	pool    *peer.Pool
	service *service.Service
	doors   *doors
}

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, cfg Config) error {
	cfg.Limits = cfg.WithDefaults()
	if err := cfg.check(); err != nil {
		return err
	}
	dir, err := lockDataDir(cfg.Store.DataDir, cfg.Log)
	if err != nil {
		return err
	}
	defer dir.unlock()
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	d := &daemon{cfg: &cfg}
	if d.doors, err = listenOnAll(ctx, &cfg, fail); err != nil {
		return err
	}
	defer d.doors.close()
	st, err := openStore(cfg.Store, max(cfg.Lease/3, minStoreTimeout), cfg.Log)
	if err != nil {
		return err
	}
	defer st.Close()
	groups, err := st.prepare(ctx, &cfg, dir)
	if err != nil {
		return err
	}
	if err := d.assemble(st, dir, groups); err != nil {
		return err
	}

	// The node must outlive the context, since draining is its work.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() { d.node.Run(running) })
	tasks.Go(func() { d.pool.Run(running, d.node.View, func() []string { return d.node.Routes().Ousted }) })
	tasks.Go(func() { d.service.Run(running) })
	tasks.Go(func() { st.watchSafety(running) })
	tasks.Go(func() { dir.trackUse(running, st.place(), d.node.View) })
	tasks.Go(func() { paceCollector(running) })
	tasks.Go(func() { shareMemoryLimit(running) })
	tasks.Go(func() { d.reconfigure(running) })

	d.doors.open(d.service, func(door *server.GRPC) { peer.Register(door, d.node, d.service) })
	cfg.Log.Info("listening", "grpc", addressOf(d.doors.grpcPort), "http", addressOf(d.doors.httpPort), "resp", addressOf(d.doors.respPort),
		"store", st.location, "groups", groups, "version", cfg.Version)
	if d.await(serving, d.service.Ready) {
		d.doors.grpc.SetReady(true)
		cfg.Log.Info("ready")
	}
	<-serving.Done()

	cause := context.Cause(serving)
	err = d.drain(running)
	if errors.Is(cause, errAccept) {
		return cause
	}
	return err
}

func (d *daemon) assemble(st *openedStore, dir *dataDir, groups int) (err error) {
	cfg := d.cfg
	if cfg.Advertise == "" {
		if cfg.Advertise, err = advertised(d.doors.grpcPort); err != nil {
			return err
		}
	}
	var peerTLS *tls.Config
	if d.doors.tls != nil {
		if peerTLS, err = cfg.TLS.Client(); err != nil {
			return bad("%v", err)
		}
	}
	d.pool = peer.NewPool(cfg.Lease, cfg.Access.OwnToken(), peerTLS)
	leasing := st.leaseConfig()
	leasing.Store = d.doors.metrics.AddStore(leasing.Store)
	leasing.Address, leasing.Lease, leasing.Groups, leasing.Halt = cfg.Advertise, cfg.Lease, groups, cfg.OnStoreLoss == "halt"
	leasing.Folder, leasing.Standby, leasing.Zone = dir.identity(), cfg.Standby, cfg.Zone
	d.node = node.New(node.Config{
		Lease: leasing, Monotonic: lease.Monotonic, Peers: d.pool, Generators: cfg.Generators, File: dir, Saved: dir.load(), CountersWait: cfg.CountersWait,
		Limits: ownership.Limits{Step: cfg.Step, MaxBytes: cfg.MaxMemory, Reserved: d.doors.memory, MaxHolds: cfg.MaxHolds},
	})
	d.service = service.New(service.Config{
		Node: d.node, Peers: d.pool, MaxAdvance: cfg.MaxAdvance, MaxWaiting: cfg.MaxWaiting, MaxWatches: cmp.Or(cfg.MaxWatches, cfg.MaxMemory/memoryPerWatch),
		Version: cfg.Version, Address: cfg.Advertise, Lease: cfg.Lease, Store: st.status,
	})
	d.doors.metrics.AddNode(&metrics.Node{Cluster: d.node, Service: d.service, Lease: cfg.Lease, MaxMemory: cfg.MaxMemory, MaxHolds: cfg.MaxHolds})
	return nil
}

// reconfigure applies each new set of generators. One that is refused leaves the last in place.
func (d *daemon) reconfigure(ctx context.Context) {
	for {
		select {
		case defs := <-d.cfg.NewGenerators:
			if err := d.node.Generators().Configure(defs); err != nil {
				d.cfg.Log.Error("keeping the generators as they were", "error", err)
			} else {
				d.cfg.Log.Info("reloaded the generators", "count", len(defs))
			}
		case <-ctx.Done():
			return
		}
	}
}

// await reports whether a condition on the node came true before the context ended.
func (d *daemon) await(ctx context.Context, condition func() bool) bool {
	for {
		changed := d.node.Changed()
		if condition() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// drain hands the groups over while it still answers and forwards, and only then closes the doors. It
// fails if any keys will jump.
func (d *daemon) drain(ctx context.Context) (err error) {
	log, timeout := d.cfg.Log, d.cfg.DrainTimeout
	log.Info("draining")
	d.node.Drain()
	d.doors.drain()

	// The last tenth of the time is for exiting.
	grace := min(closeGrace, timeout/4)
	ctx, cancel := context.WithTimeout(ctx, timeout-timeout/10)
	defer cancel()
	leaving, cancel := context.WithTimeout(ctx, timeout-timeout/10-grace)
	defer cancel()
	left := d.await(leaving, func() bool { return d.node.Lifecycle() == node.Left })
	switch abandoned := d.node.Groups().Counts().Abandoned.Load(); {
	case !left:
		err = errors.New("could not hand every group over and leave within --drain-timeout; the keys of those that are left will jump")
	case abandoned > 0:
		err = fmt.Errorf("could neither hand over nor save the counters of %d groups; their keys will jump", abandoned)
	}
	if peers := d.node.View().Peers; len(peers) > 0 {
		for _, p := range peers {
			d.pool.Nudge(p, nil)
		}
		_ = sleep(leaving, linger)
	}

	d.node.Stop()
	closing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	d.doors.shutdown(closing)
	log.Info("stopped")
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
