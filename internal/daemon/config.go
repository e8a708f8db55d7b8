package daemon

import (
	"fmt"
	"net"

	"github.com/seqd/seqd/internal/host"
)

// StoreConfig names a store. This package supplies its drivers.
type StoreConfig = host.StoreConfig

// Config holds the settings of `seqd serve`. Each is named after its flag.
type Config struct {
	host.Config
	// HTTP is off if empty.
	HTTP string
	RedisPort
	Pprof bool
}

// HostConfig checks this package's own settings, and returns the rest with the drivers of the stores.
func HostConfig(cfg Config) (host.Config, error) {
	cfg.Store = withDrivers(cfg.Store)
	return cfg.Config, cfg.check()
}

// check covers what package host does not.
func (c *Config) check() error {
	if c.GRPC == "" {
		return fmt.Errorf(`%w: --grpc "": use host:port`, host.ErrConfig)
	}
	for flag, address := range map[string]string{"--http": c.HTTP, "--resp": c.RESP} {
		if _, _, err := net.SplitHostPort(address); err != nil && address != "" && address != host.Off {
			return fmt.Errorf("%w: %s %q: use host:port, or off", host.ErrConfig, flag, address)
		}
	}
	return nil
}
