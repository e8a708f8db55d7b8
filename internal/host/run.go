// Package host assembles a node from its settings, runs it, and stops it in order. `seqd serve` and seqd.Open
// share it, so it links no store, no door but gRPC, and leaves the process's settings alone.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/events"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/peer"
	"github.com/seqd/seqd/internal/server/rpc"
	"github.com/seqd/seqd/internal/service"
	"github.com/seqd/seqd/internal/store"
)

const (
	// linger is how long a node that has left goes on forwarding, while peers and clients learn new routes.
	linger = 250 * time.Millisecond
	// closeGrace is how long the doors wait for clients to take their last replies.
	closeGrace = 2 * time.Second
	// minStoreTimeout keeps a short lease from making every store call fail on a busy machine.
	minStoreTimeout = 250 * time.Millisecond
)

// A Front is what the process adds to a node: further doors, and whatever watches it.
type Front interface {
	// Measure is shown the counts of the store's calls, before the first is made.
	Measure(reads, writes *store.Tally)
	// Open starts answering calls, once the node runs.
	Open(*node.Node, *service.Service)
	// Ready says that the node can answer every key.
	Ready()
	// Drain says that the node has begun to leave.
	Drain()
	// Shutdown waits for replies until the context ends.
	Shutdown(context.Context)
}

// Host is one node with its folder, its store and its gRPC port.
type Host struct {
	*Ports
	cfg     *Config
	dir     *dataDir
	node    *node.Node
	pool    *peer.Pool
	service *service.Service
	events  *events.Recorder
	front   Front
}

// New checks the settings, locks the data folder and listens. Close undoes that.
func New(ctx context.Context, cfg Config) (*Host, error) {
	cfg.Limits = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, err
	}
	dir, err := lockDataDir(cfg.Store.DataDir, cfg.Log)
	if err != nil {
		return nil, err
	}
	h := &Host{Ports: newPorts(&cfg), cfg: &cfg, dir: dir}
	if err := h.listenOnGRPC(ctx); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Config returns the settings, with those that New has filled in.
func (h *Host) Config() Config { return *h.cfg }

// Close frees the ports and the folder. It follows Run, if that is called.
func (h *Host) Close() {
	h.close()
	h.dir.unlock()
}

// Run serves until the context ends, a port fails or the namespace is fenced, and then drains.
func (h *Host) Run(ctx context.Context, front Front) error {
	cfg := h.cfg
	h.front = front
	st, err := openStore(cfg.Store, max(cfg.Lease/3, minStoreTimeout), cfg.Log)
	if err != nil {
		return err
	}
	// Closing the store ends a write of the record that hangs, so that it cannot hold up the exit.
	var recording sync.WaitGroup
	defer recording.Wait()
	defer st.Close()
	front.Measure(&st.reads, &st.writes)
	groups, err := st.prepare(ctx, cfg, h.dir)
	if err != nil {
		return err
	}
	h.assemble(st, groups)

	// The node must outlive the context, since draining is its work.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	recording.Go(func() { h.events.Run(running) })
	tasks.Go(func() { h.node.Run(running) })
	tasks.Go(func() { h.pool.Run(running, h.node.View, func() []string { return h.node.Routes().Ousted }) })
	tasks.Go(func() { h.service.Run(running) })
	tasks.Go(func() { st.watchSafety(running) })
	tasks.Go(func() { h.dir.trackUse(running, st.place(), h.node.View) })
	tasks.Go(func() { h.reloadWhenAsked(running) })

	serving, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.failed, cancel)()
	tasks.Go(func() {
		if h.await(running, func() bool { return errors.Is(h.node.View().Err, lease.ErrFenced) }) {
			h.fail(h.node.View().Err)
		}
	})
	h.openGRPC(h.service, func(door *rpc.Door) { peer.Register(door, h.node, h.service) })
	front.Open(h.node, h.service)
	cfg.Log.Info("listening", append(h.addresses(), "store", st.location, "groups", groups, "version", cfg.Version)...)
	if h.await(serving, h.service.Ready) {
		h.setReady(true)
		front.Ready()
		cfg.Log.Info("ready")
	}
	<-serving.Done()

	failure := context.Cause(h.failed)
	return cmp.Or(failure, h.drain(running))
}

func (h *Host) assemble(st *openedStore, groups int) {
	cfg := h.cfg
	h.pool = peer.NewPool(cfg.Lease, h.identity)
	var peers node.Peers = h.pool
	if h.GRPC == nil {
		peers = unreachable{peers}
	}
	leasing := st.leaseConfig()
	leasing.Address, leasing.Lease, leasing.Groups, leasing.Halt = cfg.Advertise, cfg.Lease, groups, cfg.OnStoreLoss == "halt"
	leasing.Folder, leasing.Standby, leasing.Zone = h.dir.identity(), cfg.Standby, cfg.Zone
	h.events = events.New(events.Config{
		Store: leasing.Store, Clock: leasing.Clock, Log: cfg.Log, Address: cfg.Advertise, Lease: cfg.Lease, Exclusive: leasing.Exclusive,
	})
	h.node = node.New(node.Config{
		Jumped: h.events.Jumped, Promoted: h.events.Promoted, Viewed: h.events.Viewed,
		Lease: leasing, Monotonic: lease.Monotonic, Peers: peers, Generators: cfg.Generators, File: h.dir, Saved: h.dir.load(), CountersWait: cfg.CountersWait,
		Limits: ownership.Limits{Step: cfg.Step, MaxBytes: cfg.MaxMemory, Reserved: h.memory, MaxHolds: cfg.MaxHolds},
	})
	h.service = service.New(service.Config{
		Node: h.node, Peers: h.pool, MaxAdvance: cfg.MaxAdvance, MaxWaiting: cfg.MaxWaiting, MaxWatches: cmp.Or(cfg.MaxWatches, cfg.MaxMemory/memoryPerWatch),
		Version: cfg.Version, Address: cfg.Advertise, Lease: cfg.Lease, Store: st.status, Events: h.events, MaxMemory: cfg.MaxMemory,
	})
}

// await reports whether a condition on the node came true before the context ended.
func (h *Host) await(ctx context.Context, condition func() bool) bool {
	for {
		changed := h.node.Changed()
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
func (h *Host) drain(ctx context.Context) (err error) {
	log, timeout := h.cfg.Log, h.cfg.DrainTimeout
	log.Info("draining")
	h.events.Leaving()
	h.node.Drain()
	h.setReady(false)
	h.front.Drain()

	// The last tenth of the time is for exiting.
	grace := min(closeGrace, timeout/4)
	ctx, cancel := context.WithTimeout(ctx, timeout-timeout/10)
	defer cancel()
	leaving, cancel := context.WithTimeout(ctx, timeout-timeout/10-grace)
	defer cancel()
	left := h.await(leaving, func() bool { return h.node.Lifecycle() == node.Left })
	switch abandoned := h.node.Groups().Counts().Abandoned.Load(); {
	case !left:
		err = errors.New("could not hand every group over and leave within --drain-timeout; the keys of those that are left will jump, and so may those of a release that the store has not acknowledged")
	case abandoned > 0:
		err = fmt.Errorf("could neither hand over nor save the counters of %d groups; their keys will jump", abandoned)
	}
	if peers := h.node.View().Peers; len(peers) > 0 {
		for _, p := range peers {
			h.pool.Nudge(p, nil)
		}
		_ = sleep(leaving, linger)
	}

	h.node.Stop()
	closing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	var doors sync.WaitGroup
	doors.Go(func() { h.shutdown(closing) })
	doors.Go(func() { h.front.Shutdown(closing) })
	doors.Wait()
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
