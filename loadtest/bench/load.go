package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/check"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

const targetKeys = 1_000_000

// A load is callers in this process, whose every ID is checked.
type load struct {
	name, what     string
	workload       string
	callers, batch int
	// rate is in IDs per second, and 0 for as many as possible.
	rate float64
	goal goal
}

var (
	crowd   = load{name: "callers-1024", what: "1,024 callers", workload: workload.Uniform, callers: 1024, batch: 1, goal: goal{speedup: 18, p99: 0.2}}
	batches = load{name: "batch", what: "batches of 1,000, 8 callers", workload: workload.Uniform, callers: 8, batch: 1000, goal: goal{speedup: 5}}
	lone    = load{name: "callers-1", what: "1 caller", workload: workload.Uniform, callers: 1, batch: 1, goal: goal{p50: 1.6}}

	loads = []load{
		batches,
		{name: "room", what: "rooms of 100, 64 callers", workload: workload.Room, callers: 64, batch: 100},
		crowd,
		{name: "zipf", what: "1,024 callers, Zipf", workload: workload.Zipf, callers: 1024, batch: 1},
		{name: "hot", what: "1,024 callers, one hot key", workload: workload.Hot, callers: 1024, batch: 1},
		{name: "callers-64", what: "64 callers", workload: workload.Uniform, callers: 64, batch: 1, goal: goal{speedup: 3}},
		lone,
	}
)

func (l load) measure(ctx context.Context, s settings) ([]row, error) {
	return withServers(ctx, s, func(on servers) ([]row, error) { return l.againstRedis(ctx, s, on.cluster, on.peers) })
}

func (l load) againstRedis(ctx context.Context, s settings, cluster *local.Cluster, peers []peer) ([]row, error) {
	return withClient(cluster, func(seqd target.Seqd) ([]row, error) {
		var theirs []*side
		for _, p := range peers {
			client, err := target.DialRedis(ctx, fmt.Sprint(p.URL(), "?pool_size=", s.pool), l.callers)
			if err != nil {
				return nil, err
			}
			defer client.Abort()
			theirs = append(theirs, l.on(s, "go-redis on "+p.name, client))
		}
		return l.against(ctx, s, l.on(s, "seqd", seqd), theirs...)
	})
}

// against compares seqd with the fastest of the peers.
func (l load) against(ctx context.Context, s settings, seqd *side, peers ...*side) ([]row, error) {
	if err := takeTurns(ctx, s.rounds, append([]*side{seqd}, peers...)...); err != nil {
		return nil, err
	}
	return []row{l.goal.row(l.what, seqd, fastest(peers), s.keys == targetKeys)}, nil
}

// on puts the load on a target. One checker follows all its rounds.
func (l load) on(s settings, name string, to drive.Target) *side {
	var checker *check.Checker
	return &side{name: name, trial: func(ctx context.Context, round int) (sample, error) {
		plan := l.plan(s, round)
		plan.Checker = checker
		result, err := drive.Run(ctx, to, plan)
		checker = result.Checker
		return sampleOf(result, err)
	}}
}

func (l load) plan(s settings, round int) drive.Plan {
	plan := drive.Plan{
		Keys: workload.NewKeys("u:", s.keys), Workload: l.workload, Seed: uint64(round + 1),
		Callers: l.callers, Batch: l.batch, Rate: l.rate, Warmup: s.warmup, Duration: s.duration,
		Progress: func(drive.Progress) {},
	}
	if l.workload == workload.Hot {
		plan.Keys = workload.NewKeys("u:", 1)
	}
	return plan
}

func sampleOf(r drive.Result, err error) (sample, error) {
	if err = cmp.Or(violation(r), err); err != nil {
		return sample{}, err
	}
	if r.Calls == 0 {
		return sample{}, errors.Join(errors.New("no call was measured"), r.FirstError)
	}
	return sample{rate: idsPerSecond(r), p50: r.P50, p99: r.P99, errors: r.Errors, unsent: r.Unsent}, nil
}

func violation(r drive.Result) error {
	if r.Violations == 0 {
		return nil
	}
	return fmt.Errorf("%d violations; first, %s", r.Violations, r.Examples[0])
}

func idsPerSecond(r drive.Result) float64 { return float64(r.IDs) / r.Elapsed.Seconds() }
