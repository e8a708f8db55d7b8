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
	targetScaleKeys    = 100_000_000
	targetScaleBytes   = 13
	targetScaleRestart = 10 * time.Second
)

// measureScale compares a node that has many keys with one that has a tenth of them, and then restarts it.
func measureScale(ctx context.Context, s settings) (rows []row, err error) {
	var sides [2]*side
	var nodes [2]*local.Node
	for i, keys := range []int{s.scaleKeys, s.scaleKeys / 10} {
		cluster, startErr := local.StartCluster(ctx, local.Config{Binary: s.seqd})
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, cluster.Close()) }()
		seqd, err := target.NewSeqd(cluster.Addrs(), "")
		if err != nil {
			return nil, err
		}
		defer seqd.Abort()
		sized := s
		sized.keys, sized.warmup = keys, max(s.warmup, time.Millisecond) // a warm-up creates the keys
		nodes[i], sides[i] = cluster.Nodes()[0], batches.on(sized, "seqd at "+count(keys)+" keys", seqd)
	}
	if err := takeTurns(ctx, s.rounds, sides[:]...); err != nil {
		return nil, err
	}
	full, at := s.scaleKeys == targetScaleKeys, " at "+count(s.scaleKeys)+" keys"
	rows, _ = unplotted([]row{goal{speedup: 0.75}.row("batches of 1,000"+at, sides[0], sides[1], full)}, nil)

	bytes, err := bytesPerKey(ctx, nodes[0], s.scaleKeys)
	if err != nil {
		return nil, err
	}
	took, err := timeRestart(ctx, nodes[0], true)
	return append(rows, row{
		what: "resident memory" + at, seqd: fmt.Sprintf("%.1f bytes a key", bytes),
		target: fmt.Sprintf("at most %d bytes", targetScaleBytes), met: verdict(bytes <= targetScaleBytes, full),
	}, row{
		what: "first ID after a clean stop" + at, seqd: fmt.Sprintf("%.1f s", took.Seconds()),
		target: fmt.Sprint("within ", targetScaleRestart), met: verdict(took <= targetScaleRestart, full),
	}), err
}
