package daemon

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/embedded"
	"github.com/seqd/seqd/internal/store/etcd"
	"github.com/seqd/seqd/internal/store/mysql"
	"github.com/seqd/seqd/internal/store/postgres"
	"github.com/seqd/seqd/internal/store/redis"
)

var schemes = []string{
	"redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster", "postgres", "postgresql", "mysql", "mariadb", "etcd", "etcds",
}

// withDrivers links every store.
func withDrivers(cfg StoreConfig) StoreConfig {
	cfg.Drivers = host.Drivers{Clock: lease.SystemClock, Embedded: host.Embedded(embedded.Open, embedded.SetAside, embedded.HasSetAside)}
	if cfg.URL != "" {
		cfg.Drivers.Shared = openShared
	}
	return cfg
}

// openShared picks the adapter by the URL's scheme, and also returns a form of the URL that is safe to log.
func openShared(cfg StoreConfig, log *slog.Logger) (store.Store, string, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(cfg.URL), "://")
	switch {
	case !slices.Contains(schemes, scheme) || !strings.Contains(cfg.URL, "://"):
		// What stands in place of a scheme may be a password.
		return nil, "", fmt.Errorf("the URL must start with one of %s://; leave it out for the embedded store", strings.Join(schemes, "://, "))
	case strings.HasPrefix(scheme, "redis"):
		s, err := redis.Open(cfg.URL, redis.Options{Namespace: cfg.Namespace, Wait: cfg.RedisWait, Durable: cfg.RedisDurable, Log: log})
		return s, redis.Redact(cfg.URL), err
	case cfg.RedisDurable || cfg.RedisWait > 0:
		return nil, "", fmt.Errorf("--redis-durable and --redis-wait need a Redis, not %s://", scheme)
	case strings.HasPrefix(scheme, "postgres"):
		return host.Shared(postgres.Open)(cfg, log)
	case scheme == "mysql" || scheme == "mariadb":
		return host.Shared(mysql.Open)(cfg, log)
	default:
		return host.Shared(etcd.Open)(cfg, log)
	}
}
