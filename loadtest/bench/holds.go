package main

import (
	"context"
	"fmt"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

const fanOutNodes = 3

var (
	holds  = load{what: "take and commit, 1,024 callers", workload: workload.Uniform, callers: 1024, batch: 1, goal: goal{speedup: 0.4}}
	fanOut = load{what: "a room of 5,000 on 3 nodes, 1 caller", workload: workload.Room, callers: 1, batch: 5000, goal: goal{speedup: 4}}
)

// measureHolds has plain Next on the same node where other rows have Redis.
func measureHolds(ctx context.Context, s settings) ([]row, error) {
	return withServers(ctx, s, func(on servers) ([]row, error) {
		return withClient(on.cluster, func(seqd target.Seqd) ([]row, error) {
			return unplotted(holds.against(ctx, s, holds.on(s, "Write", target.Held{Seqd: seqd}), holds.on(s, "seqd's plain `Next`", seqd)))
		})
	})
}

func measureFanOut(ctx context.Context, s settings) ([]row, error) {
	if s.keys < fanOut.batch {
		return nil, fmt.Errorf("the room needs --keys of at least %d", fanOut.batch)
	}
	return withRedis(ctx, nil, func(store *local.Redis) ([]row, error) {
		return withPeers(ctx, s, func(peers []peer) ([]row, error) {
			return withCluster(ctx, s, store.URL(), fanOutNodes, func(cluster *local.Cluster) ([]row, error) {
				return fanOut.againstRedis(ctx, s, cluster, peers)
			})
		})
	})
}
