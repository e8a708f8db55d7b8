// Package redis keeps a node's ceilings in Redis or Valkey.
package redis

import (
	"log/slog"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/redis"
)

// Option says more about a Redis than its URL does.
type Option func(*host.StoreConfig)

// Durable declares that Redis has no replicas and syncs every write, as --redis-durable does.
func Durable() Option { return func(c *host.StoreConfig) { c.RedisDurable = true } }

// Wait makes this many replicas confirm each write, as --redis-wait does.
func Wait(replicas int) Option { return func(c *host.StoreConfig) { c.RedisWait = replicas } }

// Store returns the store at a URL as --store takes it, such as redis://host:6379.
func Store(url string, options ...Option) seqd.Store {
	return func(c *host.StoreConfig) {
		c.URL, c.Drivers.Shared = url, open
		for _, option := range options {
			option(c)
		}
	}
}

// open passes no logger on, since go-redis has one for the whole process.
func open(c host.StoreConfig, _ *slog.Logger) (store.Store, string, error) {
	s, err := redis.Open(c.URL, redis.Options{Namespace: c.Namespace, Wait: c.RedisWait, Durable: c.RedisDurable})
	return s, redis.Redact(c.URL), err
}
