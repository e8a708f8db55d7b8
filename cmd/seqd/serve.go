package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seqd/seqd/internal/daemon"
	"github.com/seqd/seqd/internal/host"
)

func newServeCommand() *cobra.Command {
	var settings *serveSettings
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node",
		Long: `Run a node until it gets SIGTERM or SIGINT.

On the first signal the node finishes the calls it has begun, and hands its
counters to its peers, or with none saves them, so that no ID jumps. A second
signal ends it at once; IDs then stay in order, but jump. A stop that could not
hand over or save every counter exits with 1.

SIGHUP rereads the generators and tokens in the --config file, and the TLS files.
The log says what changed, and which other changes need a restart.`,
		Example: `  # One node, with its store in ./seqd-data
  seqd serve

  # On Redis, reachable from other hosts. Variables keep secrets out of ps.
  export SEQD_STORE=redis://:PASSWORD@redis.internal:6379
  export SEQD_WRITE_TOKEN=... SEQD_ADMIN_TOKEN=...
  seqd init
  seqd serve --grpc 0.0.0.0:7400 --http 0.0.0.0:7401

  seqd serve --config seqd.yaml --log-format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, since it may be a token
				return errors.New("serve takes only flags; separate the items of a list by commas, with no space")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := configFileOf(cmd)
			if err != nil {
				return usageError{err}
			}
			config, err := settings.complete(file)
			if err != nil {
				return usageError{err}
			}
			if usable, known := usableMemory(); known && os.Getenv("GOMEMLIMIT") == "" {
				// Near the limit, garbage is collected sooner. The rest is for the program and the kernel's buffers.
				debug.SetMemoryLimit(max(usable/4*3, config.MaxMemory/4*5))
			}
			config.UsersGiven = cmd.Flags().Changed("users")
			config.Version = version()
			config.Log = newLogger(cmd)
			var stop func()
			config.Reloading, stop = reloadOnHangup(cmd, file)
			defer stop()
			defer tuneCollector()()
			return daemon.Run(cmd.Context(), config)
		},
	}
	settings = newServeSettings(cmd.Flags())
	return cmd
}

// serveSettings is where the flags of serve put their values.
type serveSettings struct {
	config               daemon.Config
	maxMemory            byteSize
	ifEmpty, onStoreLoss *choice
}

// complete adds what no flag sets directly.
func (s *serveSettings) complete(file *configFile) (config daemon.Config, err error) {
	config = s.config
	config.MaxMemory, config.IfEmpty, config.OnStoreLoss = int64(s.maxMemory), s.ifEmpty.value, s.onStoreLoss.value
	if s.maxMemory == 0 {
		usable, known := usableMemory()
		if !known {
			return config, errors.New("cannot tell how much memory this process may use; set --max-memory")
		}
		config.MaxMemory = usable / 2
	}
	config.Generators, err = file.allGenerators()
	return config, err
}

func newServeSettings(flags *pflag.FlagSet) *serveSettings {
	defaults := host.Defaults()
	s := &serveSettings{
		config:  daemon.Config{Config: defaults},
		ifEmpty: newChoice("", "refuse", "create", "recover"), onStoreLoss: newChoice("recover", "recover", "halt"),
	}
	config := &s.config
	addStoreFlags(flags, &config.Store, &config.Users)
	flags.StringVar(&config.GRPC, "grpc", defaultAddr, "`address` to serve gRPC on")
	flags.StringVar(&config.HTTP, "http", "127.0.0.1:7401", "`address` to serve HTTP and JSON on, or off")
	addRedisPortFlags(flags, &config.RedisPort)
	flags.StringVar(&config.Advertise, "advertise", "", "`address` at which others reach this node (default --grpc, with this host's IP for a wildcard)")
	flags.DurationVar(&config.Lease, "lease", defaults.Lease, "how long the others wait before they replace a silent node, at most 5s")
	addRideOutFlag(flags, &config.Store)
	flags.DurationVar(&config.DrainTimeout, "drain-timeout", defaults.DrainTimeout, "how long a stopping node may take to hand its groups over and finish its calls")
	flags.DurationVar(&config.CountersWait, "counters-wait", defaults.CountersWait, "after all nodes have stopped, how long keys wait for the node that saved their counters")
	flags.Int64Var(&config.Step, "step", defaults.Step, "least `number` by which a ceiling rises; without a standby, a crash moves every key past its group's busiest, which can be far more")
	flags.BoolVar(&config.Standby, "standby", false, "keep a copy of every counter on a second node, so that a crash moves no ID; doubles the memory and adds a round trip")
	flags.StringVar(&config.Zone, "zone", "", "`name` of this node's rack or zone; a standby is in another zone where there is one")
	flags.Var(&s.maxMemory, "max-memory", "cap on the counters, such as 512MiB (default half of what the process may use)")
	flags.Int64Var(&config.MaxAdvance, "max-advance", defaults.MaxAdvance, "highest `ID` that Advance accepts, as a guard against mistakes")
	flags.Int64Var(&config.MaxHolds, "max-holds", defaults.MaxHolds, "greatest `number` of holds that may be open on this node")
	flags.IntVar(&config.MaxConnections, "max-connections", defaults.MaxConnections, "greatest `number` of connections to each port")
	flags.IntVar(&config.MaxStreams, "max-streams", defaults.MaxStreams, "greatest `number` of open gRPC streams")
	flags.Int64Var(&config.MaxWaiting, "max-waiting", defaults.MaxWaiting, "greatest `number` of keys that may wait for an answer")
	flags.Int64Var(&config.MaxWatches, "max-watches", 0, "greatest `number` of keys that may be watched or waited for on this node (default one for each KiB of --max-memory)")
	flags.Var((*byteSize)(&config.MaxRequestMemory), "max-request-memory", "cap on the memory of large requests and their replies")
	addAccessFlags(flags, config)
	flags.BoolVar(&config.Pprof, "pprof", false, "serve Go profiles at /debug/pprof/ on the HTTP port, to admin tokens only")
	flags.Var(s.ifEmpty, "if-empty", "`action` on an empty store: refuse, create or recover (default create on the embedded store, else refuse)")
	flags.Var(s.onStoreLoss, "on-store-loss", "`action` when the store has lost writes: recover, or halt until \"seqd recover\"")
	return s
}
