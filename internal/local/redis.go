package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Redis is a redis-server that is empty after every start, unless its arguments turn persistence on.
type Redis struct {
	process
	addr string
	dir  string
}

// StartRedis runs the redis-server on the PATH and waits until it answers. Close it when done.
// The args, such as "--appendonly", "yes", override the defaults.
func StartRedis(ctx context.Context, args ...string) (*Redis, error) {
	binary, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("%w; install it with `apt install redis-server` or `brew install redis`", err)
	}
	return StartRedisAt(ctx, binary, args...)
}

// StartRedisAt is StartRedis with another program, such as Valkey.
func StartRedisAt(ctx context.Context, binary string, args ...string) (*Redis, error) {
	addr, err := FreeAddr(ctx)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "seqd-redis-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for redis-server: %w", err)
	}
	r := &Redis{addr: addr, dir: dir, process: process{
		name:    "redis-server at " + addr,
		argv:    append([]string{binary, "--bind", host, "--port", port, "--dir", dir, "--save", "", "--appendonly", "no"}, args...),
		logPath: filepath.Join(dir, "redis.log"),
	}}
	if err := r.Start(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Addr returns the server's host and port.
func (r *Redis) Addr() string { return r.addr }

// URL returns the server's address in the form that --store and --peer take.
func (r *Redis) URL() string { return "redis://" + r.addr }

// Start runs the server again on the same address, and waits until it answers.
func (r *Redis) Start(ctx context.Context) error {
	if err := r.start(); err != nil {
		return err
	}
	return r.await(ctx, r.probe)
}

// probe checks who answers, because another program may have taken the port first.
func (r *Redis) probe(ctx context.Context) error {
	if err := listening(ctx, r.addr); err != nil {
		return err
	}
	conn := redis.NewClient(&redis.Options{Addr: r.addr, MaxRetries: -1, ContextTimeoutEnabled: true})
	defer func() { _ = conn.Close() }()
	info := conn.InfoMap(ctx, "server")
	if err := info.Err(); err != nil {
		return err
	}
	if info.Item("Server", "process_id") != strconv.Itoa(r.PID()) {
		return errors.New("another Redis answers on its port")
	}
	return nil
}

// Flush deletes all the server's data.
func (r *Redis) Flush(ctx context.Context) error { return r.do(ctx, "FLUSHALL", "ASYNC") }

// DeleteLog removes the append-only files of a server that is not running, so that it starts empty.
func (r *Redis) DeleteLog() error { return os.RemoveAll(filepath.Join(r.dir, "appendonlydir")) }

func (r *Redis) do(ctx context.Context, command ...any) error {
	if !r.Running() {
		return fmt.Errorf("%s is not running", r.name)
	}
	conn := redis.NewClient(&redis.Options{Addr: r.addr, MaxRetries: -1, ReadTimeout: readyTimeout})
	defer func() { _ = conn.Close() }()
	return conn.Do(ctx, command...).Err()
}

// CompactLog rewrites the append-only file, and waits until that is done.
func (r *Redis) CompactLog(ctx context.Context) error {
	conn := redis.NewClient(&redis.Options{Addr: r.addr, MaxRetries: -1, ReadTimeout: readyTimeout})
	defer func() { _ = conn.Close() }()
	// The request is refused while a rewrite of the server's own is running, which serves as well.
	refusal := conn.BgRewriteAOF(ctx).Err()
	return r.await(ctx, func(ctx context.Context) error {
		info := conn.InfoMap(ctx, "persistence")
		if info.Item("Persistence", "aof_rewrite_in_progress") != "0" || info.Item("Persistence", "aof_rewrites") == "0" {
			return errors.Join(errors.New("its append-only file is not rewritten yet"), refusal, info.Err())
		}
		return nil
	})
}

// Close kills the server and removes its folder.
func (r *Redis) Close() error {
	r.Kill()
	return os.RemoveAll(r.dir)
}
