package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/target"
)

const (
	targetStandbyKeys = 30_000_000
	targetRebuild     = 15 * time.Second
)

// withThree runs use on three nodes that are at rest.
func withThree(ctx context.Context, s settings, use func(*local.Cluster, target.Seqd) ([]row, error), serveArgs ...string) ([]row, error) {
	return withRedis(ctx, nil, func(store *local.Redis) (rows []row, err error) {
		cluster, err := local.StartCluster(ctx, local.Config{Binary: s.seqd, Store: store.URL(), Nodes: 3, ServeArgs: serveArgs})
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, cluster.Close()) }()
		if err := cluster.AwaitBalance(ctx); err != nil {
			return nil, err
		}
		return withClient(cluster, func(seqd target.Seqd) ([]row, error) { return use(cluster, seqd) })
	})
}

// measureStandby compares three nodes with standbys to three without, and to a Redis that waits for a replica.
func measureStandby(ctx context.Context, s settings) (rows []row, err error) {
	for _, l := range []load{batches, crowd} {
		measured, err := withThree(ctx, s, func(_ *local.Cluster, mirrored target.Seqd) ([]row, error) {
			return withThree(ctx, s, func(_ *local.Cluster, alone target.Seqd) ([]row, error) {
				return l.againstReplicated(ctx, s, l.on(s, "seqd", mirrored), l.on(s, "3 nodes without", alone))
			})
		}, "--standby")
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return unplotted(rows, nil)
}

func (l load) againstReplicated(ctx context.Context, s settings, mirrored, alone *side) ([]row, error) {
	return withRedis(ctx, nil, func(primary *local.Redis) (rows []row, err error) {
		replica, err := primary.StartReplica(ctx)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, replica.Close()) }()
		client, err := target.DialRedis(ctx, fmt.Sprint(primary.URL(), "?pool_size=", s.pool), l.callers)
		if err != nil {
			return nil, err
		}
		defer client.Abort()
		client.Replicas = 1
		theirs, what, full := l.on(s, "go-redis, a replica and WAIT 1", client), "3 nodes with standbys, "+l.what, s.keys == targetKeys
		if err := takeTurns(ctx, s.rounds, mirrored, alone, theirs); err != nil {
			return nil, err
		}
		return []row{goal{speedup: 0.45}.row(what, mirrored, alone, full), goal{speedup: 2}.row(what, mirrored, theirs, full)}, nil
	})
}

// measureRebuild kills one of three nodes under load, and times how long some group is without a standby.
func measureRebuild(ctx context.Context, s settings) ([]row, error) {
	keys := s.scaleKeys * 3 / 10
	return withThree(ctx, s, func(cluster *local.Cluster, seqd target.Seqd) ([]row, error) {
		if err := fill(ctx, seqd, keys); err != nil {
			return nil, err
		}
		if err := cluster.AwaitBalance(ctx); err != nil {
			return nil, err
		}
		var took time.Duration
		rebuilt := make(chan error, 1)
		s.warmup, s.duration = 0, 15*s.duration
		time.AfterFunc(s.duration/15, func() {
			killed := time.Now()
			cluster.Nodes()[0].Kill()
			err := awaitStandbys(ctx, cluster.Nodes()[1], 2)
			took = time.Since(killed)
			rebuilt <- err
		})
		steady := load{workload: batches.workload, callers: 8, batch: 100, rate: float64(s.rate)}
		got, err := steady.on(s, "seqd", seqd).trial(ctx, 0)
		if err = errors.Join(err, <-rebuilt); err != nil {
			return nil, err
		}
		return []row{{
			what:   "standbys for " + count(keys) + " keys again after kill -9, at " + count(s.rate) + " IDs/s",
			seqd:   fmt.Sprintf("%.1f s; callers' p99 %.3g ms, %d errors", took.Seconds(), got.p99.Seconds()*1e3, got.errors),
			target: fmt.Sprint("within ", targetRebuild), met: verdict(took <= targetRebuild, keys == targetStandbyKeys),
		}}, nil
	}, "--standby")
}

func awaitStandbys(ctx context.Context, node *local.Node, among int) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, err := node.Status(ctx)
		if err != nil || len(status.GetNodes()) == among && status.GetUnprotectedGroups() == 0 {
			return err
		}
	}
}
