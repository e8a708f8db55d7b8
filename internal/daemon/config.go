package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/host"
)

// StoreConfig names a store. This package supplies its drivers.
type StoreConfig = host.StoreConfig

// Config holds the settings of `seqd serve`. Each is named after its flag.
type Config struct {
	Store       StoreConfig
	Users       int64
	IfEmpty     string
	OnStoreLoss string

	Standby bool
	Zone    string

	GRPC, Advertise string
	// HTTP is off if empty.
	HTTP string
	RedisPort

	Access access.Config
	NoAuth bool
	TLS    access.TLSFiles
	Pprof  bool

	Lease, DrainTimeout, CountersWait time.Duration
	Step, MaxMemory, MaxAdvance       int64
	host.Limits

	Generators    []generator.Definition
	NewGenerators <-chan []generator.Definition

	Version string
	Log     *slog.Logger
}

func (c *Config) node() host.Config {
	return host.Config{
		Store: withDrivers(c.Store), Users: c.Users, IfEmpty: c.IfEmpty, OnStoreLoss: c.OnStoreLoss, Standby: c.Standby, Zone: c.Zone,
		GRPC: c.GRPC, Advertise: c.Advertise, Access: c.Access, NoAuth: c.NoAuth, TLS: c.TLS,
		Lease: c.Lease, DrainTimeout: c.DrainTimeout, CountersWait: c.CountersWait, Step: c.Step, MaxMemory: c.MaxMemory, MaxAdvance: c.MaxAdvance,
		Limits: c.Limits, Generators: c.Generators, NewGenerators: c.NewGenerators, Version: c.Version, Log: c.Log,
	}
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
