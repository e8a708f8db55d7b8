package target

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/loadtest/internal/workload"
)

const (
	// On loopback, 1,024 callers get more from Redis over this many connections than over 20
	// (go-redis's default on two cores) or over one each. A distant Redis needs more.
	maxPoolSize  = 64
	redisTimeout = 10 * time.Second
	redialPause  = 20 * time.Millisecond
	deleteBatch  = 1000
)

// Redis numbers keys with INCR, through go-redis.
type Redis struct {
	options redis.Options
	conn    *redis.Client
	// Replicas, if positive, is for how many each call then waits, with WAIT in the same pipeline.
	Replicas int
}

// ParseRedisURL reads a redis:// or rediss:// URL. Its error repeats no part of the URL, because
// in a malformed one any part may be the password.
func ParseRedisURL(url string) (*redis.Options, error) {
	options, err := redis.ParseURL(url)
	if err != nil || options.Network != "tcp" || strings.Contains(options.Addr, ",") || misplacedAt(url) {
		return nil, errors.New("the peer must be one server, as redis://[user:password@]host:port[/db] or rediss://; percent-encode special characters in the password")
	}
	return options, nil
}

// misplacedAt spots a password with an unescaped /, ? or #, whose start would be read as the host.
func misplacedAt(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	end := strings.IndexAny(rest, "/?#")
	return end >= 0 && strings.Contains(rest[end:], "@")
}

// DialRedis connects to the server at url, with a pool for that many callers unless the URL sets pool_size.
func DialRedis(ctx context.Context, url string, callers int) (*Redis, error) {
	options, err := ParseRedisURL(url)
	if err != nil {
		return nil, err
	}
	return dialRedis(ctx, options, callers)
}

// DialRestartingRedis is DialRedis, without TLS, for a server that will go away and come back. Once
// connections have been refused, go-redis tries only once a second, which would count as the
// server's downtime. Here a call waits for the server instead, as one to seqd does.
func DialRestartingRedis(ctx context.Context, url string, callers int) (*Redis, error) {
	options, err := ParseRedisURL(url)
	if err != nil {
		return nil, err
	}
	options.DialTimeout = redisTimeout
	options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, redisTimeout)
		defer cancel()
		for {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil || ctx.Err() != nil {
				return conn, err
			}
			time.Sleep(redialPause)
		}
	}
	return dialRedis(ctx, options, callers)
}

func dialRedis(ctx context.Context, options *redis.Options, callers int) (*Redis, error) {
	if options.PoolSize == 0 {
		options.PoolSize = min(callers, maxPoolSize)
	}
	// A retry would hide a failure, and a busy pool is queueing rather than an error.
	options.MaxRetries = -1
	options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = redisTimeout, redisTimeout, redisTimeout
	r := &Redis{options: *options, conn: redis.NewClient(options)}
	if err := r.conn.Ping(ctx).Err(); err != nil {
		r.Abort()
		return nil, fmt.Errorf("the peer at %s does not answer: %w; check its address and password", r.Addr(), err)
	}
	return r, nil
}

// Addr returns the server's host and port.
func (r *Redis) Addr() string { return r.options.Addr }

// PoolSize returns how many connections the callers share.
func (r *Redis) PoolSize() int { return r.options.PoolSize }

// Next sends one INCR.
func (r *Redis) Next(ctx context.Context, key string) (int64, error) {
	if r.Replicas > 0 {
		var id [1]int64
		_, err := r.NextBatch(ctx, []string{key}, id[:])
		return id[0], err
	}
	return r.conn.Incr(ctx, key).Result()
}

// NextBatch sends one pipeline with an INCR for each key.
func (r *Redis) NextBatch(ctx context.Context, keys []string, ids []int64) ([]int64, error) {
	pipe := r.conn.Pipeline()
	for _, key := range keys {
		pipe.Incr(ctx, key)
	}
	if r.Replicas > 0 {
		pipe.Do(ctx, "WAIT", r.Replicas, 0)
	}
	replies, err := pipe.Exec(ctx)
	replies = replies[:min(len(replies), len(keys))]
	for i, reply := range replies {
		ids[i] = reply.(*redis.IntCmd).Val()
	}
	return ids[:len(replies)], err
}

// Abort closes every connection.
func (r *Redis) Abort() { _ = r.conn.Close() }

// Delete removes exactly these keys. It connects anew, so that it works after Abort.
func (r *Redis) Delete(ctx context.Context, keys workload.Keys) error {
	options := r.options
	conn := redis.NewClient(&options)
	defer conn.Close()
	namer, batch := keys.NewNamer(deleteBatch), make([]uint32, 0, deleteBatch)
	for key := range keys.Len() {
		batch = append(batch, uint32(key))
		if len(batch) == deleteBatch || key == keys.Len()-1 {
			if err := conn.Del(ctx, namer.Name(batch)...).Err(); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}
