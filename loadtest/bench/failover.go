package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/watch"
)

const replicationTimeout = 20 * time.Second

// measureFailover swaps a primary and its replica with FAILOVER, which pauses writes until the
// replica has them all. The nodes use an address that follows the primary, as with a hosted Redis.
func measureFailover(ctx context.Context, s settings) ([]row, error) {
	return withRedis(ctx, []string{"--repl-diskless-sync-delay", "0"}, func(primary *local.Redis) ([]row, error) {
		host, port, err := net.SplitHostPort(primary.Addr())
		if err != nil {
			return nil, err
		}
		return withRedis(ctx, []string{"--replicaof", host, port}, func(replica *local.Redis) ([]row, error) {
			if err := awaitReplication(ctx, replica, "master_link_status", "up"); err != nil {
				return nil, err
			}
			front, err := newEndpoint(ctx, primary.Addr())
			if err != nil {
				return nil, err
			}
			defer front.close()
			return withCluster(ctx, s, "redis://"+front.addr(), faultNodes, func(cluster *local.Cluster) ([]row, error) {
				o, err := underLoad(ctx, s, cluster, nil, 0, func() error {
					conn := redis.NewClient(&redis.Options{Addr: primary.Addr()})
					defer conn.Close()
					if err := conn.Do(ctx, "FAILOVER").Err(); err != nil {
						return err
					}
					if err := awaitReplication(ctx, replica, "role", "master"); err != nil {
						return err
					}
					front.moveTo(replica.Addr())
					return awaitStore(ctx, cluster)
				})
				return o.unnoticedRows(s, "`FAILOVER` to a replica, with `"+longRide+"`"), err
			}, longRide)
		})
	})
}

func awaitReplication(ctx context.Context, server *local.Redis, field, want string) error {
	ctx, cancel := context.WithTimeout(ctx, replicationTimeout)
	defer cancel()
	conn := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer conn.Close()
	for conn.InfoMap(ctx, "replication").Item("Replication", field) != want {
		if err := watch.Sleep(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("wait for %s:%s at %s: %w", field, want, server.Addr(), err)
		}
	}
	return nil
}
