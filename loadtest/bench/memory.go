package main

import (
	"context"
	"fmt"
	"math"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/target"
)

const (
	targetMemoryKeys  = 30_000_000
	targetBytesPerKey = 14
)

// measureMemory divides what each process's resident memory has grown by, right after the last key, by the keys.
func measureMemory(ctx context.Context, s settings) ([]row, error) {
	return withServers(ctx, s, func(on servers) ([]row, error) {
		idle, err := on.node.ResidentBytes(ctx)
		if err == nil {
			err = fillNode(ctx, on.node, s.memoryKeys)
		}
		if err != nil {
			return nil, err
		}
		seqd, err := bytesPerKey(ctx, on.node, s.memoryKeys)
		if err != nil {
			return nil, err
		}
		seqd -= float64(idle) / float64(s.memoryKeys)
		on.node.Kill()

		least, name := math.Inf(1), ""
		for _, p := range on.peers {
			bytes, err := p.growth(ctx, s.memoryKeys)
			if err != nil {
				return nil, err
			}
			if each := float64(bytes) / float64(s.memoryKeys); each < least {
				least, name = each, p.name
			}
		}
		return []row{{
			what: "resident memory at " + count(s.memoryKeys) + " keys, above idle",
			seqd: fmt.Sprintf("%.1f bytes a key", seqd), redis: fmt.Sprintf("%s: %.1f bytes a key", name, least),
			ratio:  fmt.Sprintf("%.2f×", seqd/least),
			target: fmt.Sprintf("at most %d bytes", targetBytesPerKey),
			met:    verdict(seqd <= targetBytesPerKey, s.memoryKeys == targetMemoryKeys),
		}}, nil
	})
}

// growth fills the server, and then ends it.
func (p peer) growth(ctx context.Context, keys int) (int64, error) {
	defer p.Kill()
	idle, err := p.ResidentBytes(ctx)
	if err != nil {
		return 0, err
	}
	client, err := target.DialRedis(ctx, p.URL(), fillCallers)
	if err != nil {
		return 0, err
	}
	defer client.Abort()
	if err := fill(ctx, client, keys); err != nil {
		return 0, err
	}
	full, err := p.ResidentBytes(ctx)
	return full - idle, err
}

func bytesPerKey(ctx context.Context, node *local.Node, keys int) (float64, error) {
	bytes, err := node.ResidentBytes(ctx)
	if err != nil {
		return 0, err
	}
	status, err := node.Status(ctx)
	// Two keys may share a hash, but more than a few missing counters were dropped at the cap.
	if held := status.GetKeys(); err == nil && held < int64(keys)-10 {
		err = fmt.Errorf("the node holds only %d of %d keys, so it reached its memory cap; ask for fewer", held, keys)
	}
	return float64(bytes) / float64(keys), err
}
