package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

// uncheckedCallers keep about as many keys in flight as redis-benchmark's 50 pipelines of 256.
const uncheckedCallers = 12

// unchecked is batches through the Go client, with no look at the IDs, as redis-benchmark takes none.
func unchecked(s settings, name string, on servers, seqd target.Seqd) *side {
	keys := workload.NewKeys("u:", s.keys)
	run := func(ctx context.Context, d time.Duration) (sample, error) {
		var callers errgroup.Group
		var taken atomic.Int64
		began, before := time.Now(), on.node.ProcessorTime()
		for caller := range uncheckedCallers {
			callers.Go(func() (err error) {
				// As in redis-benchmark, each call draws its keys and spells their names.
				picker, namer := workload.NewPicker(workload.Uniform, s.keys, rand.Uint64(), caller), keys.NewNamer(batches.batch)
				for drawn := make([]uint32, batches.batch); err == nil && time.Since(began) < d; taken.Add(int64(len(drawn))) {
					picker.Pick(drawn)
					_, err = seqd.NextBatch(ctx, namer.Name(drawn), nil)
				}
				return err
			})
		}
		err, ids := callers.Wait(), float64(taken.Load())
		return sample{rate: ids / time.Since(began).Seconds(), cpu: float64(on.node.ProcessorTime()-before) / ids}, err
	}
	return &side{name: name, trial: func(ctx context.Context, round int) (_ sample, err error) {
		if round == 0 {
			err = fill(ctx, seqd, s.keys)
		}
		if err == nil {
			_, err = run(ctx, s.warmup)
		}
		if err != nil {
			return sample{}, err
		}
		return run(ctx, s.duration)
	}}
}

// withUnchecked runs use on the unchecked load of a new node, or on none if there is no such program.
func withUnchecked(ctx context.Context, s settings, name, binary string, use func(...*side) ([]row, error)) ([]row, error) {
	if binary == "" {
		return use()
	}
	return withNode(ctx, binary, func(on servers) ([]row, error) {
		return withClient(on.cluster, func(seqd target.Seqd) ([]row, error) { return use(unchecked(s, name, on, seqd)) })
	})
}

// measureBestRedis compares batches with Redis at whichever depth of pipeline suits it best, and with the
// last release.
func measureBestRedis(ctx context.Context, s settings) ([]row, error) {
	return withPeers(ctx, s, func(peers []peer) ([]row, error) {
		return withUnchecked(ctx, s, "seqd", s.seqd, func(ours ...*side) ([]row, error) {
			return withUnchecked(ctx, s, "the released node", s.released, func(released ...*side) ([]row, error) {
				theirs, full := benchmarksOf(s, peers, 64, 256, 1024), s.keys == targetKeys
				if err := takeTurns(ctx, s.rounds, slices.Concat(ours, released, theirs)...); err != nil {
					return nil, err
				}
				rows := []row{goal{speedup: 7, cpu: 0.125}.row("batches of 1,000, unchecked, against the best depth", ours[0], fastest(theirs), full)}
				for _, old := range released {
					earlier, _ := unplotted([]row{goal{cpu: 1}.row("the same, against the last release", ours[0], old, full)}, nil)
					rows = append(rows, earlier...)
				}
				return rows, nil
			})
		})
	})
}
