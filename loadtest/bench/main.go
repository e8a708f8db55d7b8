// Command bench measures seqd against its targets and against Redis INCR, on servers that it starts
// itself, and prints a Markdown table.
//
//	go run ./loadtest/bench --seqd bin/seqd [--only callers-1024,memory]
//	go run ./loadtest/bench --seqd bin/seqd --cluster [--only kill,flush]
//
// It exits 1 if an ID broke a rule or a row could not be measured. A missed target only shows in
// the table, since speed depends on the machine.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/seqd/seqd/loadtest/internal/watch"
)

// Redis needs about 3 GB for this many.
const maxMemoryKeys = 50_000_000

type settings struct {
	seqd               string
	released, valkey   string
	plot, clients      string
	keys, memoryKeys   int
	scaleKeys          int
	rate, pool, rounds int
	cluster            bool
	warmup, duration   time.Duration
	window, timeout    time.Duration
}

// A measurement starts its own servers, so that none inherits the keys or the heap of another.
type measurement struct {
	name string
	run  func(context.Context, settings) ([]row, error)
}

func measurements(cluster bool) []measurement {
	if cluster {
		return []measurement{
			{"calm", measureCalm}, {"kill", measureKill}, {"rolling", measureRollingRestart},
			{"redis-restart", measureRedisRestart}, {"failover", measureFailover}, {"flush", measureFlush},
			{"outage", measureOutage}, {"recovery", measureRecovery},
			{"traffic-3", measureTraffic(3)}, {"traffic-30", measureTraffic(30)},
		}
	}
	all := []measurement{{"best-redis", measureBestRedis}}
	for _, l := range loads {
		all = append(all, measurement{l.name, l.measure})
	}
	return append(all, []measurement{
		{"pipelining", measurePipelining}, {"redis-port", measureRedisPort}, {"fan-out", measureFanOut}, {"holds", measureHolds},
		{"generate", measureGenerate}, {"import", measureImport}, {"memory", measureMemory}, {"scale", measureScale},
		{"store", measureStore}, {"restart", measureRestart}, {"standby", measureStandby}, {"rebuild", measureRebuild},
		{"push", measurePush}, {"typescript", typescript.measure}, {"java", java.measure},
	}...)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	s, chosen, err := parse(args, stderr)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return 2
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	machine, err := describeMachine(ctx, s)
	if err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return 1
	}

	code := 0
	var rows []row
	for _, m := range chosen {
		if ctx.Err() != nil {
			fmt.Fprintf(stderr, "bench: stopped before %s: %v; see --timeout and --only\n", m.name, ctx.Err())
			code = 1
			break
		}
		fmt.Fprintln(stderr, "measuring", m.name)
		measured, err := m.run(ctx, s)
		if err != nil {
			fmt.Fprintf(stderr, "bench: %s: %v\n", m.name, err)
			measured, code = []row{{what: m.name, met: "**failed**"}}, 1
		}
		rows = append(rows, measured...)
	}
	fmt.Fprintf(stdout, "%s\n%s\n\n%s", machine, s.method(), table(rows, !s.cluster))
	if s.plot != "" {
		if err := os.WriteFile(s.plot, []byte(plot(rows)), 0o600); err != nil {
			fmt.Fprintln(stderr, "bench:", err)
			return 1
		}
	}
	return code
}

func (s settings) method() string {
	if s.cluster {
		return fmt.Sprintf("Faults strike %d nodes with %s keys, under %s IDs/s from %d callers and %d probes that each ask every %v. "+
			"Redis has appendonly yes and appendfsync everysec, except for the failover, the outage and the traffic, where it has no persistence. "+
			"Store traffic is that of all nodes, over %v.",
			faultNodes, count(s.keys), count(s.rate), faultCallers, watch.Probes, watch.ProbeInterval, s.window)
	}
	return fmt.Sprintf("seqd, on the Redis store, and Redis, with no persistence, take turns for %d rounds of %v, each after a warm-up of %v, over %s keys. "+
		"Figures are medians, with the range of the rounds' ratios in brackets.", s.rounds, s.duration, s.warmup, count(s.keys))
}

func namesOf(all []measurement) []string {
	var names []string
	for _, m := range all {
		names = append(names, m.name)
	}
	return names
}

func parse(args []string, stderr io.Writer) (settings, []measurement, error) {
	var s settings
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&s.seqd, "seqd", "bin/seqd", "`path` of the seqd program")
	valkey, _ := exec.LookPath("valkey-server")
	flags.StringVar(&s.valkey, "valkey", valkey, "`path` of Valkey, which then runs with I/O threads as a second peer")
	flags.StringVar(&s.released, "released", "", "`path` of the last release of seqd, to measure beside this one")
	flags.StringVar(&s.clients, "clients", "clients", "`folder` of the clients in other languages")
	flags.BoolVar(&s.cluster, "cluster", false, "measure a cluster's faults and store traffic instead")
	only := flags.StringSlice("only", nil, "`rows` to measure, of "+strings.Join(namesOf(measurements(false)), ",")+
		", or with --cluster of "+strings.Join(namesOf(measurements(true)), ",")+" (default all)")
	flags.IntVar(&s.rounds, "rounds", 5, "`number` of turns that seqd and Redis each get in a load")
	flags.DurationVar(&s.window, "window", 10*time.Second, "how long store traffic is counted at each rate")
	flags.IntVar(&s.keys, "keys", targetKeys, "`number` of keys in the loads and at a restart")
	flags.IntVar(&s.memoryKeys, "memory-keys", targetMemoryKeys, "`number` of keys in the memory row; Redis needs about 60 bytes for each")
	flags.IntVar(&s.scaleKeys, "scale-keys", targetScaleKeys, "`number` of keys in the scale rows, which need about 30 bytes for each")
	flags.StringVar(&s.plot, "plot", "", "SVG `file` to draw the ratios in")
	flags.IntVar(&s.rate, "rate", 20_000, "`IDs` per second during faults")
	flags.IntVar(&s.pool, "pool", 0, "`number` of connections to Redis (default one for each caller, up to 64)")
	flags.DurationVar(&s.warmup, "warmup", 200*time.Millisecond, "unmeasured load before each round")
	flags.DurationVar(&s.duration, "duration", time.Second, "how long each round is measured")
	flags.DurationVar(&s.timeout, "timeout", 20*time.Minute, "when to give up and print the rows so far")
	if err := flags.Parse(args); err != nil {
		return s, nil, err
	}
	all := measurements(s.cluster)
	names := namesOf(all)
	if !flags.Changed("only") {
		*only = names
	}
	switch {
	case flags.NArg() > 0:
		return s, nil, errors.New("it takes only flags; choose rows with --only")
	case min(s.keys, s.memoryKeys) < fillBatch || max(s.keys, s.memoryKeys) > maxMemoryKeys:
		return s, nil, fmt.Errorf("--keys and --memory-keys must be from %d to %d", fillBatch, maxMemoryKeys)
	case s.scaleKeys < 10*fillBatch || s.scaleKeys > 10*targetScaleKeys:
		return s, nil, fmt.Errorf("--scale-keys must be from %d to %d", 10*fillBatch, 10*targetScaleKeys)
	case s.rate < 1 || s.rounds < 1 || s.window <= 0 || s.duration <= 0 || s.timeout <= 0 || s.warmup < 0 || s.pool < 0:
		return s, nil, errors.New("--rate, --rounds, --window, --duration and --timeout must be above zero, and --warmup and --pool not below")
	case len(*only) == 0 || slices.ContainsFunc(*only, func(name string) bool { return !slices.Contains(names, name) }):
		return s, nil, fmt.Errorf("--only takes some of %s", strings.Join(names, ","))
	}
	return s, slices.DeleteFunc(all, func(m measurement) bool { return !slices.Contains(*only, m.name) }), nil
}
