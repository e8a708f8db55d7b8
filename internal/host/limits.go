package host

import (
	"cmp"

	"github.com/seqd/seqd/internal/service"
)

// memoryPerWatch of --max-memory allows one watched key by default, so that watches take about a fifth as much.
const memoryPerWatch = 1 << 10

// Limits cap what callers can make a node hold. Each is named after its flag, and zero means its default.
type Limits struct {
	MaxHolds, MaxWaiting, MaxRequestMemory int64
	MaxConnections, MaxStreams             int
	// MaxWatches has a default that follows --max-memory.
	MaxWatches int64
}

func (l Limits) withDefaults() Limits {
	return Limits{
		MaxHolds:         cmp.Or(l.MaxHolds, 1_000_000),
		MaxWaiting:       cmp.Or(l.MaxWaiting, 4_000_000),
		MaxRequestMemory: cmp.Or(l.MaxRequestMemory, 128<<20),
		MaxConnections:   cmp.Or(l.MaxConnections, 12_000),
		MaxStreams:       cmp.Or(l.MaxStreams, 10_000),
		MaxWatches:       l.MaxWatches,
	}
}

func (l Limits) check() error {
	switch {
	case l.MaxHolds < 0:
		return bad("--max-holds must not be negative")
	case l.MaxWaiting < 0:
		return bad("--max-waiting must not be negative")
	case l.MaxWatches < 0:
		return bad("--max-watches must not be negative")
	case l.MaxConnections < 0:
		return bad("--max-connections must not be negative")
	case l.MaxStreams < 0 || l.MaxStreams > 1<<30:
		return bad("--max-streams must be 1 to %d", 1<<30)
	case l.MaxRequestMemory < 8*service.MaxRequestBytes:
		return bad("--max-request-memory must be at least %dMiB, to fit the largest requests", 8*service.MaxRequestBytes>>20)
	}
	return nil
}
