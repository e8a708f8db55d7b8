// Package daemon is what `seqd serve` adds to the node of package host: every store, the HTTP and Redis
// ports, and metrics.
package daemon

import (
	"context"
	"log/slog"

	"github.com/seqd/seqd/internal/host"
)

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, cfg Config) error {
	hosted, err := HostConfig(cfg)
	if err != nil {
		return err
	}
	h, err := host.New(ctx, hosted)
	if err != nil {
		return err
	}
	cfg.Config = h.Config()
	d := newDoors(h, &cfg)
	defer d.close()
	if err := d.listen(ctx); err != nil {
		return err
	}
	return h.Run(ctx, d)
}

// Init is host.Init on any store.
func Init(ctx context.Context, cfg StoreConfig, users int64, log *slog.Logger) (groups int, err error) {
	return host.Init(ctx, withDrivers(cfg), users, log)
}

// Recover is host.Recover on any store.
func Recover(ctx context.Context, cfg StoreConfig, users int64, nodesStopped bool, log *slog.Logger) (floor int64, err error) {
	return host.Recover(ctx, withDrivers(cfg), users, nodesStopped, log)
}

// Move is host.Move between any stores.
func Move(ctx context.Context, cfg host.MoveConfig) (host.Moved, error) {
	cfg.From, cfg.To = withDrivers(cfg.From), withDrivers(cfg.To)
	return host.Move(ctx, cfg)
}
