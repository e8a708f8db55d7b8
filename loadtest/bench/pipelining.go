package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/target"
)

// coldStep makes ceilings rise within a round, which at the default step would take an hour.
const coldStep = "--step=16"

// A pipelining client folds concurrent INCRs into pipelines, as seqd's client folds calls into batches.
type pipelining struct {
	// The plain client creates the keys.
	*target.Redis
	incr  func(ctx context.Context, key string) (int64, error)
	close func()
}

func (p pipelining) Next(ctx context.Context, key string) (int64, error) { return p.incr(ctx, key) }

func (p pipelining) Abort() {
	p.close()
	p.Redis.Abort()
}

const viaRueidis, viaAutoPipeline = "rueidis", "go-redis `AutoPipeline`"

func dialPipelining(ctx context.Context, name string, server *local.Redis) (drive.Target, error) {
	plain, err := target.DialRedis(ctx, server.URL(), 1)
	if err != nil {
		return nil, err
	}
	if name == viaRueidis {
		c, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr()}, DisableCache: true, ForceSingleClient: true})
		return pipelining{plain, func(ctx context.Context, key string) (int64, error) {
			return c.Do(ctx, c.B().Incr().Key(key).Build()).AsInt64()
		}, func() { c.Close() }}, err
	}
	c := redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1})
	auto, err := c.AutoPipeline()
	return pipelining{plain, func(ctx context.Context, key string) (int64, error) {
		return auto.Incr(ctx, key).Result()
	}, func() { _ = c.Close() }}, err
}

// A setup is a pipelining client, and a position among the peers.
type setup struct {
	client string
	peer   int
}

// measurePipelining finds the peaks of seqd and of the fastest such client, and then their latency at half
// of the lower.
func measurePipelining(ctx context.Context, s settings) ([]row, error) {
	var ours, theirs *side
	setups := map[*side]setup{}
	rows, err := withServers(ctx, s, func(on servers) ([]row, error) {
		return withClient(on.cluster, func(seqd target.Seqd) ([]row, error) {
			var peers []*side
			for name, servers := range map[string][]peer{viaRueidis: on.peers, viaAutoPipeline: on.spares} {
				for i, server := range servers {
					client, err := dialPipelining(ctx, name, server.Redis)
					if err != nil {
						return nil, err
					}
					defer client.Abort()
					peers = append(peers, crowd.on(s, name+" on "+server.name, client))
					setups[peers[len(peers)-1]] = setup{name, i}
				}
			}
			l := crowd
			l.what, l.goal, ours = "1,024 callers, auto-pipelining", goal{speedup: 2.5}, crowd.on(s, "seqd", seqd)
			rows, err := l.against(ctx, s, ours, peers...)
			if err == nil {
				theirs = fastest(peers)
			}
			return rows, err
		})
	})
	if err != nil {
		return nil, err
	}

	shared := crowd
	shared.rate = theirs.median(rate) / 2
	ours, theirs = shared.coldSeqd(s), shared.coldRedis(s, theirs.name, setups[theirs])
	if err := takeTurns(ctx, s.rounds, ours, theirs); err != nil {
		return nil, err
	}
	cold, _ := unplotted([]row{goal{p99: 0.5}.row("cold start, both at half of the peer's peak", ours, theirs, s.keys == targetKeys)}, nil)
	return append(rows, cold...), nil
}

// cold runs one round with no key created and no warm-up.
func (l load) cold(ctx context.Context, s settings, round int, to drive.Target) (sample, error) {
	s.warmup, s.duration = 0, 3*s.duration
	return sampleOf(drive.Run(ctx, to, l.plan(s, round)))
}

func (l load) coldSeqd(s settings) *side {
	return &side{name: "seqd", trial: func(ctx context.Context, round int) (got sample, err error) {
		_, err = withNode(ctx, s.seqd, func(on servers) ([]row, error) {
			return withClient(on.cluster, func(seqd target.Seqd) (_ []row, err error) {
				got, err = l.cold(ctx, s, round, seqd)
				return nil, err
			})
		}, coldStep)
		return got, err
	}}
}

func (l load) coldRedis(s settings, name string, with setup) *side {
	return &side{name: name, trial: func(ctx context.Context, round int) (got sample, err error) {
		_, err = withPeers(ctx, s, func(peers []peer) ([]row, error) {
			client, err := dialPipelining(ctx, with.client, peers[with.peer].Redis)
			if err != nil {
				return nil, fmt.Errorf("connect: %w", err)
			}
			defer client.Abort()
			got, err = l.cold(ctx, s, round, client)
			return nil, err
		})
		return got, err
	}}
}
