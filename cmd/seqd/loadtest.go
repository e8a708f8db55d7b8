package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest"
)

const (
	defaultRoomSize = 100
	maxLocalNodes   = 32
	// ownRedis is the --store that stands for a redis-server started for the run.
	ownRedis = "redis"
)

func newLoadtestCommand() *cobra.Command {
	var (
		secure   tlsFlags
		config   loadtest.Config
		cluster  local.Config
		addrs    []string
		chaos    bool
		workload = newChoice("uniform", "uniform", "zipf", "hot", "room")
	)
	cmd := &cobra.Command{
		Use:   "loadtest",
		Short: "Measure a cluster and check every ID it gives",
		Long: `Put a cluster under load, and check the order and uniqueness of every ID.
Without --addr, a cluster is started for the run and removed afterwards.

Workloads:
  uniform  every key is equally likely
  zipf     a few keys get most calls
  hot      one key gets all calls
  room     each call asks for all --batch members of one room

The keys begin with "lt:" and a random word, so they are nobody else's. They are
deleted from the peer afterwards. In a running cluster their counters stay in
memory, and they raise the ceilings that real keys jump to after a crash.

The exit code is 1 if an ID broke a rule or no call succeeded.

--chaos starts three nodes, their Redis, and a second Redis that gets the same
load as INCR. The nodes run with --ride-out 60s. It kills and restarts nodes,
and has both Redis servers hang, die, restart with and without their data, be
flushed and fail over, in an order that --seed fixes. Then it compares
violations, jumps and downtime: the longest that any key waited for an ID after
each fault. Unless set, --rate is 5000 and --duration 70s; the last fault is
always seen through.
The violations of Redis INCR do not change the exit code.`,
		Example: `  seqd loadtest
  seqd loadtest --chaos
  seqd loadtest --store redis --callers 1024 --peer redis://127.0.0.1:6379
  seqd loadtest --addr 10.0.0.5:7400 --workload room --batch 500 --rate 200000 --json`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config.Workload, config.Progress = workload.value, cmd.ErrOrStderr()
			if config.Workload == "room" && !cmd.Flags().Changed("batch") {
				config.Batch = min(defaultRoomSize, max(config.Keys, 1))
			}
			if chaos {
				return runChaos(cmd, config)
			}
			if err := config.Validate(); err != nil {
				return usageError{err}
			}
			if cmd.Flags().Changed("addr") {
				remote := remoteFlags{addrs: addrs, timeout: config.Duration}
				if err := remote.check(); err != nil {
					return err
				}
				config.Addr = strings.Join(remote.addrs, ",")
				if config.TLS, err = secure.config(); err != nil {
					return err
				}
			}
			switch {
			case config.Addr == "":
				addr, stop, startErr := startOwnCluster(cmd, cluster)
				if startErr != nil {
					return startErr
				}
				defer func() { err = errors.Join(err, stop()) }()
				config.Addr = addr
			case cmd.Flags().Changed("nodes"):
				return usagef("--nodes starts a cluster and --addr names a running one; give only one of them")
			case cluster.Store != "":
				// Not an error: a config file shared with the nodes sets it.
				cmd.PrintErrln("the store setting is not used, since --addr names a running cluster")
			}

			report, err := loadtest.Run(cmd.Context(), config)
			if report == nil {
				if errors.Is(err, client.ErrUnavailable) && len(addrs) > 0 {
					return fmt.Errorf("%w\n%s", err, adviceFor(addrs, "Check --addr, or leave it out to start a cluster for the run"))
				}
				return err
			}
			return errors.Join(err, printResult(cmd, report, report.String()))
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&addrs, "addr", nil, "gRPC `addresses` of a running cluster, separated by commas (default start one)")
	flags.StringVar(&config.Token, "token", "", "access `token`; SEQD_TOKEN keeps it out of ps")
	secure.add(flags)
	flags.Var(workload, "workload", "`name` of the way keys are chosen: uniform, zipf, hot or room")
	flags.IntVar(&config.Callers, "callers", 64, "`number` of callers, each making one call at a time")
	flags.IntVar(&config.Batch, "batch", 1, "`number` of keys in a call; 100 unless set for the room workload")
	flags.IntVar(&config.Keys, "keys", 1_000_000, "`number` of different keys")
	flags.IntVar(&config.Rate, "rate", 0, "`IDs` per second to ask for; latencies then include queueing (default as many as possible)")
	flags.DurationVar(&config.Duration, "duration", 10*time.Second, "how long to measure")
	flags.DurationVar(&config.Warmup, "warmup", time.Second, "how long to run unmeasured first, after giving every key an ID; 0 skips both")
	flags.Uint64Var(&config.Seed, "seed", 1, "`number` that fixes which keys each caller asks for")
	flags.StringVar(&config.Peer, "peer", "", "`URL` of a Redis that gets the same load as INCR; ?pool_size=N sets its connections")
	flags.StringVar(&cluster.Store, "store", "", "store of the started cluster: a `URL`, or \"redis\" to start a redis-server (default embedded, or redis for several nodes)")
	flags.BoolVar(&chaos, "chaos", false, "cause faults in a cluster started for the run, and compare with Redis INCR")
	flags.IntVar(&cluster.Nodes, "nodes", 1, "`number` of nodes to start")
	return cmd
}

// startOwnCluster runs nodes of this program for one load test.
func startOwnCluster(cmd *cobra.Command, config local.Config) (addrs string, stop func() error, err error) {
	if config.Nodes < 1 || config.Nodes > maxLocalNodes {
		return "", nil, usagef("--nodes must be from 1 to %d, but is %d", maxLocalNodes, config.Nodes)
	}
	if config.Binary, err = os.Executable(); err != nil {
		return "", nil, fmt.Errorf("cannot find this program to start a cluster (%w); start one and give --addr", err)
	}

	where, stopStore := "the embedded store", func() error { return nil }
	switch {
	case config.Store == ownRedis || config.Store == "" && config.Nodes > 1:
		redis, err := local.StartRedis(cmd.Context())
		if err != nil {
			return "", nil, err
		}
		config.Store, where, stopStore = redis.URL(), "a redis-server of its own", redis.Close
	case config.Store != "":
		// In the usual namespace these nodes would join a real cluster and take over its groups.
		config.Namespace = "loadtest-" + strings.ToLower(rand.Text()[:8])
		where = fmt.Sprintf("the new namespace %q, which stays in the store until you delete it", config.Namespace)
	}
	cluster, err := local.StartCluster(cmd.Context(), config)
	if err != nil {
		return "", nil, errors.Join(err, stopStore())
	}
	cmd.PrintErrf("started a cluster at %s, on %s\n", cluster.Addrs(), where)
	return cluster.Addrs(), func() error {
		var ended []error
		for _, node := range cluster.Nodes() {
			if !node.Running() {
				ended = append(ended, fmt.Errorf("the node at %s ended during the run; its log ends:\n%s", node.Addr(), node.LogTail()))
			}
		}
		return errors.Join(errors.Join(ended...), cluster.Close(), stopStore())
	}, nil
}
