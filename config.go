package seqd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/lease"
)

// defaultMaxMemory is fixed, because the rest of the process's memory is the program's.
const defaultMaxMemory = 256 << 20

// Store is where a node keeps its ceilings. The packages under store each return one.
type Store func(*host.StoreConfig)

// Config sets up a node. Only Store is needed. A field that is zero has the default of its flag of
// `seqd serve`, unless it names another.
type Config struct {
	Store Store
	// DataDir holds the embedded store, and the counters that Close saves. Each node needs its own. The
	// default is ./seqd-data.
	DataDir string
	// Namespace keeps this node or cluster apart from others in one store. The default is seqd.
	Namespace string
	// Users is how many keys to expect. It fixes the groups when a store is created. The default is 100 million.
	Users int64
	// MaxMemory caps the counters and recent holds, in bytes. Past it, keys jump or writes are refused. The
	// default is 256 MiB.
	MaxMemory int64
	// Generators of global IDs, by name. There is always one named default.
	Generators map[string]Generator
	// Logger is [slog.Default] if nil.
	Logger *slog.Logger
	// ClientOptions set up [Node.Client]. It needs no token, and uses no TLS.
	ClientOptions []client.Option

	// Lease is how long the others wait before they replace a silent node.
	Lease time.Duration
	// RideOut is how long the node may serve without its store. A negative one turns that off.
	RideOut time.Duration
	// Port lets other nodes and processes call this one. Without it the node must be alone in its namespace.
	Port *Port
}

// Generator holds a generator's settings as the config file names them, such as
// {"kind": "segment", "start": "1000"}.
type Generator map[string]string

// Port is a node's gRPC port, and what it needs to join a cluster.
type Port struct {
	// Address is the host:port to listen on. Port 0 picks a free one, which [Node.Addr] returns.
	Address string
	// Advertise is where others reach this node. The default is Address, with this host's IP for a wildcard.
	Advertise string
	// With no token, the port must be on loopback, unless NoAuth is set. The node presents its first peer
	// token to other nodes, or else its first admin token.
	ReadTokens, WriteTokens, AdminTokens, PeerTokens []string
	NoAuth                                           bool
	// These name PEM files: the certificate to present and its key, the authorities that vouch for nodes,
	// and those that must vouch for every caller.
	TLSCert, TLSKey, TLSCA, TLSClientCA string
	// Standby keeps a copy of every counter on a second node, in another Zone where there is one.
	Standby bool
	Zone    string
}

func (c *Config) resolve() (cfg host.Config, err error) {
	if c.Store == nil {
		return cfg, errors.New("the Config needs a Store, such as embedded.Store()")
	}
	cfg = host.Defaults()
	cfg.Store.Drivers.Clock = lease.SystemClock
	c.Store(&cfg.Store)
	cfg.Store.DataDir, cfg.Store.Namespace = cmp.Or(c.DataDir, cfg.Store.DataDir), cmp.Or(c.Namespace, cfg.Store.Namespace)
	cfg.Users, cfg.MaxMemory, cfg.Lease = cmp.Or(c.Users, cfg.Users), cmp.Or(c.MaxMemory, defaultMaxMemory), cmp.Or(c.Lease, cfg.Lease)
	cfg.Log, cfg.Version, cfg.UsersGiven = cmp.Or(c.Logger, slog.Default()), version(), c.Users != 0
	if c.RideOut != 0 {
		cfg.Store.RideOut = new(max(c.RideOut, 0))
	}
	if p := c.Port; p != nil {
		if p.Address == "" {
			return cfg, errors.New("the Port needs an Address, such as 127.0.0.1:7400")
		}
		cfg.GRPC, cfg.Advertise, cfg.NoAuth, cfg.Standby, cfg.Zone = p.Address, p.Advertise, p.NoAuth, p.Standby, p.Zone
		cfg.Access = access.Config{ReadTokens: p.ReadTokens, WriteTokens: p.WriteTokens, AdminTokens: p.AdminTokens, PeerTokens: p.PeerTokens}
		cfg.TLS = access.TLSFiles{Cert: p.TLSCert, Key: p.TLSKey, CA: p.TLSCA, ClientCA: p.TLSClientCA}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Generators)) {
		def, err := generator.Define(name, c.Generators[name], time.Now())
		if err != nil {
			return cfg, fmt.Errorf("%w: %w", host.ErrConfig, err)
		}
		cfg.Generators = append(cfg.Generators, def)
	}
	cfg.Generators, err = host.WithDefaultGenerator(cfg.Generators)
	return cfg, err
}

// version is that of this module in the program, for Status.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == "github.com/seqd/seqd" {
				return dep.Version
			}
		}
	}
	return "devel"
}
