package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// StartReplica runs a replica of the server with the given args, and waits until it is in step. Close it when done.
func (r *Redis) StartReplica(ctx context.Context, args ...string) (*Redis, error) {
	host, port, err := net.SplitHostPort(r.addr)
	if err != nil {
		return nil, err
	}
	if err := r.do(ctx, "CONFIG", "SET", "repl-diskless-sync-delay", "0"); err != nil {
		return nil, err
	}
	replica, err := StartRedis(ctx, args...)
	if err != nil {
		return nil, err
	}
	// Not an argument, so that it is a primary if it is started again.
	if err := replica.do(ctx, "REPLICAOF", host, port); err != nil {
		return nil, errors.Join(err, replica.Close())
	}
	conn := redis.NewClient(&redis.Options{Addr: replica.addr, MaxRetries: -1, ReadTimeout: readyTimeout})
	defer func() { _ = conn.Close() }()
	err = replica.await(ctx, func(ctx context.Context) error {
		info := conn.InfoMap(ctx, "replication")
		if info.Item("Replication", "master_link_status") != "up" {
			return errors.Join(errors.New("it is not in step with its primary"), info.Err())
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, replica.Close())
	}
	return replica, nil
}

// Promote makes a replica a primary, which gets no further write from its old one.
func (r *Redis) Promote(ctx context.Context) error { return r.do(ctx, "REPLICAOF", "NO", "ONE") }

// ReplaceWith kills the server and moves another to its address, as a hosted Redis fails over. The two
// values trade processes and folders, so other is left with the dead one. It needs Redis 7.
func (r *Redis) ReplaceWith(ctx context.Context, other *Redis) error {
	r.Kill()
	at := slices.Index(r.argv, "--port") + 1
	if err := other.do(ctx, "CONFIG", "SET", "port", r.argv[at]); err != nil {
		return fmt.Errorf("move %s to %s: %w", other.name, r.addr, err)
	}
	r.argv[at], other.argv[at] = other.argv[at], r.argv[at]
	r.name, other.name = other.name, r.name
	r.process, other.process = other.process, r.process
	r.dir, other.dir = other.dir, r.dir
	return r.await(ctx, r.probe)
}
