package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/target"
)

const (
	// The default layout allows a node 4 million IDs a second. This one trades workers for 65 million.
	wideConfig      = `generators: {wide: {kind: snowflake, layout: "time:41 worker:6 sequence:16", epoch: 2021-01-01}}`
	generateCallers = 4
	generateBatch   = 10_000
	generateTarget  = 10_000_000
)

// A batchSource returns a batch of increasing IDs, in buf or in a slice of its own.
type batchSource func(ctx context.Context, buf []int64) ([]int64, error)

// measureGenerate does without package drive, whose checks by key would cost more than the IDs do.
func measureGenerate(ctx context.Context, s settings) ([]row, error) {
	config, err := os.CreateTemp("", "seqd-*.yaml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(config.Name())
	_, err = config.WriteString(wideConfig)
	if err = errors.Join(err, config.Close()); err != nil {
		return nil, err
	}
	return withServers(ctx, s, func(on servers) ([]row, error) { return compareGenerate(ctx, s, on.node, on.peers[0].Redis) }, "--config", config.Name())
}

func compareGenerate(ctx context.Context, s settings, node *local.Node, redis *local.Redis) ([]row, error) {
	seqd, err := client.New(node.Addr())
	if err != nil {
		return nil, err
	}
	defer seqd.Close()
	peer, err := target.DialRedis(ctx, redis.URL(), generateCallers)
	if err != nil {
		return nil, err
	}
	defer peer.Abort()
	keys := slices.Repeat([]string{"id"}, generateBatch)
	pumping := func(name string, source batchSource) *side {
		return &side{name: name, trial: func(ctx context.Context, _ int) (got sample, err error) {
			if _, err = pump(ctx, source, s.warmup); err == nil {
				got.rate, err = pump(ctx, source, s.duration)
			}
			return got, err
		}}
	}
	ours := pumping("seqd", func(ctx context.Context, _ []int64) ([]int64, error) {
		batch, err := seqd.GenerateBatch(ctx, "wide", generateBatch)
		return batch.IDs, err
	})
	theirs := pumping("go-redis", func(ctx context.Context, buf []int64) ([]int64, error) { return peer.NextBatch(ctx, keys, buf) })
	return load{what: "snowflakes, batches of " + count(generateBatch), goal: goal{least: generateTarget}}.against(ctx, s, ours, theirs)
}

// pump returns the IDs per second of callers that each make at least one call, and whose IDs must increase.
func pump(ctx context.Context, source batchSource, duration time.Duration) (float64, error) {
	var total atomic.Int64
	callers, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for caller := range generateCallers {
		callers.Go(func() error {
			buf := make([]int64, generateBatch)
			for last := int64(0); last == 0 || time.Since(began) < duration; {
				ids, err := source(ctx, buf)
				if err != nil {
					return err
				}
				for _, id := range ids {
					if id <= last {
						return fmt.Errorf("caller %d got %d after %d", caller, id, last)
					}
					last = id
				}
				total.Add(int64(len(ids)))
			}
			return nil
		})
	}
	err := callers.Wait()
	return float64(total.Load()) / time.Since(began).Seconds(), err
}
