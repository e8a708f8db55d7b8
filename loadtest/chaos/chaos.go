// Package chaos shows what faults do to a seqd cluster and to Redis INCR under the same load.
//
// It starts every process that it harms: three nodes, a Redis as their store, and a Redis as the
// peer. The loads run at the same time, and a fault of Redis strikes both servers at once.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/watch"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

const (
	nodes   = 3
	rideOut = time.Minute
)

// With this setup a killed Redis loses nothing: it hands each write to the kernel before it replies.
const persistence = "appendonly yes, appendfsync everysec"

var persistenceArgs = []string{"--appendonly", "yes", "--appendfsync", "everysec"}

type stage struct {
	cluster            *local.Cluster
	store, peer        *local.Redis
	seqdLoad, peerLoad *watch.Load
	narration          io.Writer
}

// Run starts nodes of the seqd program at binary, and causes one fault after another until
// cfg.Duration has passed and the last is over. cfg.Seed fixes the faults too, and cfg.Progress is
// told of each. cfg.Addr and cfg.Peer must be empty.
//
// The error is nil if the run was complete and no ID of seqd's broke a rule, whatever the peer's
// did. The report is nil only if the load never began.
func Run(ctx context.Context, binary string, cfg loadtest.Config) (report *Report, err error) {
	if cfg.Addr != "" || cfg.Peer != "" {
		return nil, errors.New("a chaos run harms only servers that it starts itself; leave out the address and the peer")
	}
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg.Workload == workload.Hot {
		cfg.Keys = 1
	}
	s := &stage{narration: cfg.Progress}
	if s.narration == nil {
		s.narration = io.Discard
	}
	if s.store, err = local.StartRedis(ctx, persistenceArgs...); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.peer, err = local.StartRedis(ctx, persistenceArgs...); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.peer.Close()) }()
	cluster := local.Config{Binary: binary, Store: s.store.URL(), Nodes: nodes, ServeArgs: []string{"--ride-out", rideOut.String()}}
	if s.cluster, err = local.StartCluster(ctx, cluster); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.cluster.Close()) }()
	fmt.Fprintf(s.narration, "started nodes at %s, their store at %s, and a Redis for INCR at %s; warming up\n", s.cluster.Addrs(), s.store.Addr(), s.peer.Addr())
	if err := s.startLoads(ctx, cfg); err != nil {
		return nil, err
	}

	report = newReport(cfg)
	err = s.play(ctx, cfg, report)
	report.Seqd.finish(s.seqdLoad.Stop())
	report.Peer.finish(s.peerLoad.Stop())
	return report, errors.Join(report.verdict(), err)
}

func (s *stage) startLoads(ctx context.Context, cfg loadtest.Config) error {
	plan := drive.Plan{
		Keys: workload.NewKeys("u:", cfg.Keys), Workload: cfg.Workload, Seed: cfg.Seed,
		Callers: cfg.Callers, Batch: cfg.Batch, Rate: float64(cfg.Rate), Warmup: cfg.Warmup,
	}
	peer, err := target.DialRestartingRedis(ctx, s.peer.URL(), cfg.Callers+watch.Probes)
	if err != nil {
		return err
	}
	if s.peerLoad, err = watch.Start(ctx, peer, plan, watch.Probes); err != nil {
		return fmt.Errorf("load the peer: %w", err)
	}
	seqd, err := target.NewSeqd(s.cluster.Addrs(), "")
	if err == nil {
		s.seqdLoad, err = watch.Start(ctx, seqd, plan, watch.Probes)
	}
	if err != nil {
		s.peerLoad.Stop()
		return fmt.Errorf("load seqd: %w", err)
	}
	return nil
}

// play lets each fault pass before the next, so that every wait has one cause.
func (s *stage) play(ctx context.Context, cfg loadtest.Config, report *Report) error {
	// A Redis that has run for a while starts from a snapshot, and does not replay each key's creation.
	if err := errors.Join(s.store.CompactLog(ctx), s.peer.CompactLog(ctx)); err != nil {
		return err
	}
	start := time.Now()
	say := func(text string) { fmt.Fprintf(s.narration, "%5.1fs  %s\n", time.Since(start).Seconds(), text) }
	for f := range schedule(cfg.Seed) {
		if err := watch.Sleep(ctx, f.after); err != nil {
			return fmt.Errorf("the run was cut short: %w", err)
		}
		event := Event{AtSeconds: seconds(time.Since(start)), Kind: f.kind, What: f.String()}
		say(event.What)
		s.seqdLoad.Begin(nil)
		s.peerLoad.Begin(nil)
		if err := s.cause(ctx, f); err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
		event.Seqd = s.settleSeqd(ctx)
		if f.strikesRedis() {
			event.Peer = settle(ctx, s.peerLoad)
		}
		if ctx.Err() != nil {
			return fmt.Errorf("the run was cut short: %w", ctx.Err())
		}
		say("  " + event.outcome())
		report.add(event)
		if !event.Seqd.Resumed || time.Since(start) >= cfg.Duration {
			break
		}
	}
	return nil
}

// settleSeqd also waits for the nodes to have their store back. Until then, steady service may be a ride
// that has yet to end.
func (s *stage) settleSeqd(ctx context.Context) *Effect {
	for giveUp := time.Now().Add(2 * rideOut); ; {
		effect := settle(ctx, s.seqdLoad)
		if !effect.Resumed || s.storeIsBack(ctx) {
			return effect
		}
		if time.Now().After(giveUp) {
			effect.Resumed = false
			return effect
		}
	}
}

func (s *stage) storeIsBack(ctx context.Context) bool {
	for _, node := range s.cluster.Nodes() {
		if status, err := node.Status(ctx); err != nil || !status.GetStore().GetHealthy() {
			return false
		}
	}
	return true
}

func settle(ctx context.Context, load *watch.Load) *Effect {
	window, err := load.Settle(ctx, 0)
	waits := window.Rest
	return &Effect{DowntimeSeconds: seconds(waits.Longest), Errors: waits.Errors, Jumps: waits.Jumps, WentBack: waits.Falls, Resumed: err == nil}
}
