package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

const (
	fillBatch   = 1000
	fillCallers = 4
)

// servers is one node with a Redis as its store, and others to compare it with.
type servers struct {
	cluster *local.Cluster
	node    *local.Node
	// resp is the address of the node's Redis port.
	resp  string
	store *local.Redis
	// Clients that name their keys differently get separate servers. Each list has Redis first.
	peers, spares []peer
}

type peer struct {
	name string
	*local.Redis
}

// withPeers runs use on a new Redis, and a new Valkey if there is one.
func withPeers(ctx context.Context, s settings, use func([]peer) ([]row, error)) ([]row, error) {
	return withRedis(ctx, nil, func(redis *local.Redis) (rows []row, err error) {
		if s.valkey == "" {
			return use([]peer{{"Redis", redis}})
		}
		valkey, err := local.StartRedisAt(ctx, s.valkey, "--io-threads", strconv.Itoa(max(runtime.GOMAXPROCS(0), 2)))
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, valkey.Close()) }()
		return use([]peer{{"Redis", redis}, {"Valkey", valkey}})
	})
}

func withServers(ctx context.Context, s settings, use func(servers) ([]row, error), serveArgs ...string) ([]row, error) {
	return withPeers(ctx, s, func(peers []peer) ([]row, error) {
		return withPeers(ctx, s, func(spares []peer) ([]row, error) {
			return withNode(ctx, s.seqd, func(on servers) ([]row, error) {
				on.peers, on.spares = peers, spares
				return use(on)
			}, serveArgs...)
		})
	})
}

// withNode runs use on servers that have no peers.
func withNode(ctx context.Context, binary string, use func(servers) ([]row, error), serveArgs ...string) ([]row, error) {
	return withRedis(ctx, nil, func(store *local.Redis) (rows []row, err error) {
		resp, err := local.FreeAddr(ctx)
		if err != nil {
			return nil, err
		}
		config := local.Config{Binary: binary, Store: store.URL(), ServeArgs: append([]string{"--resp", resp}, serveArgs...)}
		cluster, err := local.StartCluster(ctx, config)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, cluster.Close()) }()
		return use(servers{cluster: cluster, node: cluster.Nodes()[0], resp: resp, store: store})
	})
}

func withClient(cluster *local.Cluster, use func(target.Seqd) ([]row, error)) ([]row, error) {
	seqd, err := target.NewSeqd(cluster.Addrs(), "")
	if err != nil {
		return nil, err
	}
	defer seqd.Abort()
	return use(seqd)
}

// withEmbedded runs use on a node with the embedded store and s.keys keys.
func withEmbedded(ctx context.Context, s settings, use func(*local.Node) ([]row, error)) (rows []row, err error) {
	cluster, err := local.StartCluster(ctx, local.Config{Binary: s.seqd})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	node := cluster.Nodes()[0]
	if err := fillNode(ctx, node, s.keys); err != nil {
		return nil, err
	}
	return use(node)
}

func fillNode(ctx context.Context, node *local.Node, keys int) error {
	seqd, err := target.NewSeqd(node.Addr(), "")
	if err != nil {
		return err
	}
	defer seqd.Abort()
	return fill(ctx, seqd, keys)
}

// fill takes one ID for each key. The names, such as u:000042, are as short as real ones, because
// Redis stores them.
func fill(ctx context.Context, to drive.Target, keys int) error {
	group, ctx := errgroup.WithContext(ctx)
	for caller := range fillCallers {
		group.Go(func() error {
			namer, numbers, buf := workload.NewKeys("u:", keys).NewNamer(fillBatch), make([]uint32, fillBatch), make([]int64, fillBatch)
			for first := caller * fillBatch; first < keys; first += fillCallers * fillBatch {
				n := min(fillBatch, keys-first)
				for i := range n {
					numbers[i] = uint32(first + i)
				}
				if _, err := to.NextBatch(ctx, namer.Name(numbers[:n]), buf[:n]); err != nil {
					return fmt.Errorf("create keys: %w", err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}
