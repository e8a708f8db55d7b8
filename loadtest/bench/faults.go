package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/target"
	"github.com/seqd/seqd/loadtest/internal/watch"
	"github.com/seqd/seqd/loadtest/internal/workload"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

const (
	faultNodes   = 3
	faultCallers = 256
	longRide     = "--ride-out=60s"
	// By default nodes have 5 seconds to vouch for a store or repair it, so a jump can come this late.
	vouching = 7 * time.Second

	targetBeyondLease = time.Second
	targetSlowestCall = 100 * time.Millisecond
	targetUnnoticed   = time.Second
	targetRecovery    = 12 * time.Second
)

// outcome is what a fault did to the load.
type outcome struct {
	watch.Window
	drive.Result
}

// withCluster runs use on nodes that have shared out the groups.
func withCluster(ctx context.Context, s settings, store string, nodes int, use func(*local.Cluster) ([]row, error), serveArgs ...string) (rows []row, err error) {
	cluster, err := local.StartCluster(ctx, local.Config{Binary: s.seqd, Store: store, Nodes: nodes, ServeArgs: serveArgs})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := cluster.AwaitBalance(ctx); err != nil {
		return nil, err
	}
	return use(cluster)
}

func withRedis(ctx context.Context, args []string, use func(*local.Redis) ([]row, error)) (rows []row, err error) {
	server, err := local.StartRedis(ctx, args...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	return use(server)
}

// withPersistentStore runs use on three nodes whose Redis keeps its data through a restart.
func withPersistentStore(ctx context.Context, s settings, use func(*local.Cluster, *local.Redis) ([]row, error)) ([]row, error) {
	return withRedis(ctx, []string{"--appendonly", "yes", "--appendfsync", "everysec"}, func(store *local.Redis) ([]row, error) {
		return withCluster(ctx, s, store.URL(), faultNodes, func(c *local.Cluster) ([]row, error) { return use(c, store) })
	})
}

func startLoad(ctx context.Context, s settings, cluster *local.Cluster, plan drive.Plan, probes int) (*watch.Load, error) {
	seqd, err := target.NewSeqd(cluster.Addrs(), "")
	if err != nil {
		return nil, err
	}
	// With a warm-up every key has an ID beforehand, without which its jump would go unseen.
	plan.Keys, plan.Seed, plan.Warmup = workload.NewKeys("u:", s.keys), 1, time.Second
	return watch.Start(ctx, seqd, plan, probes)
}

// underLoad causes a fault, and watches for at least aftermath and until service is steady.
func underLoad(ctx context.Context, s settings, cluster *local.Cluster, apart func(string) bool, aftermath time.Duration, fault func() error) (outcome, error) {
	plan := drive.Plan{Workload: workload.Uniform, Callers: faultCallers, Batch: 1, Rate: float64(s.rate)}
	load, err := startLoad(ctx, s, cluster, plan, watch.Probes)
	if err != nil {
		return outcome{}, err
	}
	var o outcome
	if err = watch.Sleep(ctx, time.Second); err == nil {
		load.Begin(apart)
		err = fault()
	}
	if err == nil {
		o.Window, err = load.Settle(ctx, aftermath)
	}
	o.Result = load.Stop()
	return o, errors.Join(violation(o.Result), err)
}

func (o outcome) rows(s settings, what, measured, goal string, met bool) []row {
	return []row{{
		what: what, seqd: fmt.Sprintf("%s; %d violations", measured, o.Violations),
		target: goal, met: verdict(met, s.keys == targetKeys),
	}}
}

func (o outcome) smoothness() string {
	return fmt.Sprintf("%d failed calls, %s jumps, slowest call %d ms", o.Errors, count(int(o.Jumps)), o.Rest.Longest.Milliseconds())
}

func (o outcome) unnoticedRows(s settings, what string) []row {
	return o.rows(s, what, o.smoothness(), fmt.Sprintf("0 failed calls, 0 jumps, no call over %v", targetUnnoticed),
		o.Errors == 0 && o.Jumps == 0 && o.Rest.Longest <= targetUnnoticed)
}

// measureCalm shows how slow a call gets on this machine with no fault at all.
func measureCalm(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, _ *local.Redis) ([]row, error) {
		o, err := underLoad(ctx, s, cluster, nil, vouching, func() error { return nil })
		return []row{{what: "no fault, for comparison", seqd: fmt.Sprintf("%s; %d violations", o.smoothness(), o.Violations)}}, err
	})
}

func measureKill(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, _ *local.Redis) ([]row, error) {
		victim := cluster.Nodes()[0]
		status, err := victim.Status(ctx)
		if err != nil {
			return nil, err
		}
		limit := time.Duration(status.GetNodes()[0].GetLeaseMs())*time.Millisecond + targetBeyondLease
		owned, err := keysOf(ctx, victim)
		if err != nil {
			return nil, err
		}
		o, err := underLoad(ctx, s, cluster, owned, 0, func() error { victim.Kill(); return nil })
		if err == nil && (o.Apart.Resumed == 0 || o.Rest.Calls == 0) {
			err = errors.New("the load did not reach both the killed node's keys and others")
		}
		return o.rows(s, "`kill -9` of a node",
			fmt.Sprintf("its keys served after %.2f s, with %d errors; other keys: %d errors, slowest call %d ms",
				o.Apart.Resumed.Seconds(), o.Apart.Errors, o.Rest.Errors, o.Rest.Longest.Milliseconds()),
			fmt.Sprintf("within %v (the lease plus %v); no error on other keys", limit, targetBeyondLease),
			o.Apart.Resumed <= limit && o.Rest.Errors == 0), err
	})
}

// keysOf returns a test for the keys that the node owns now.
func keysOf(ctx context.Context, node *local.Node) (func(key string) bool, error) {
	conn, err := grpc.NewClient("passthrough:///"+node.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	routes, err := seqdv1.NewAdminServiceClient(conn).Routes(ctx, &seqdv1.RoutesRequest{})
	if err != nil {
		return nil, err
	}
	return func(key string) bool {
		return routes.GetGroupNodes()[routes.GetSlotGroups()[router.Hash(key)%router.Slots]] == routes.GetSelf()
	}, nil
}

func measureRollingRestart(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, _ *local.Redis) ([]row, error) {
		o, err := underLoad(ctx, s, cluster, nil, 0, func() error {
			// Like an orchestrator, it goes on as soon as a node is ready.
			for _, node := range cluster.Nodes() {
				if err := cmp.Or(node.Stop(ctx), node.Start(ctx)); err != nil {
					return err
				}
			}
			return cluster.AwaitBalance(ctx)
		})
		return o.rows(s, "rolling restart of every node", o.smoothness(),
			fmt.Sprintf("0 failed calls, 0 jumps, no call over %v", targetSlowestCall),
			o.Errors == 0 && o.Jumps == 0 && o.Rest.Longest <= targetSlowestCall), err
	})
}

func measureRedisRestart(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, store *local.Redis) ([]row, error) {
		o, err := underLoad(ctx, s, cluster, nil, vouching, func() error { return cmp.Or(store.Stop(ctx), store.Start(ctx)) })
		return o.unnoticedRows(s, "clean restart of Redis"), err
	})
}

func measureFlush(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, store *local.Redis) ([]row, error) {
		o, err := underLoad(ctx, s, cluster, nil, vouching, func() error { return store.Flush(ctx) })
		if err != nil {
			return nil, err
		}
		status, err := cluster.Nodes()[0].Status(ctx)
		if err == nil && status.GetStore().GetRepairs() == 0 && status.GetFloor() == 0 {
			err = errors.New("the nodes neither repaired the flush nor recovered from it")
		}
		return o.unnoticedRows(s, "Redis flushed"), err
	})
}

// measureOutage keeps Redis down for many leases.
func measureOutage(ctx context.Context, s settings) ([]row, error) {
	const outage = 20 * time.Second
	return withRedis(ctx, nil, func(store *local.Redis) ([]row, error) {
		return withCluster(ctx, s, store.URL(), faultNodes, func(cluster *local.Cluster) ([]row, error) {
			o, err := underLoad(ctx, s, cluster, nil, 0, func() error {
				store.Kill()
				return cmp.Or(watch.Sleep(ctx, outage), store.Start(ctx), awaitStore(ctx, cluster))
			})
			return o.unnoticedRows(s, fmt.Sprintf("Redis down for %v and back empty, with `%s`", outage, longRide)), err
		}, longRide)
	})
}

// awaitStore waits until every node has its store back, before which a ride could still end in a jump.
func awaitStore(ctx context.Context, cluster *local.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for _, node := range cluster.Nodes() {
		for healthy := false; !healthy; {
			if err := watch.Sleep(ctx, time.Second); err != nil {
				return fmt.Errorf("wait for %s to have its store back: %w", node.Addr(), err)
			}
			status, err := node.Status(ctx)
			healthy = err == nil && status.GetStore().GetHealthy()
		}
	}
	return nil
}

// measureRecovery takes a node away with the store's data, so that the others cannot repair it.
func measureRecovery(ctx context.Context, s settings) ([]row, error) {
	return withPersistentStore(ctx, s, func(cluster *local.Cluster, store *local.Redis) ([]row, error) {
		o, err := underLoad(ctx, s, cluster, nil, vouching, func() error {
			cluster.Nodes()[0].Kill()
			return store.Flush(ctx)
		})
		if err == nil && o.Jumps == 0 {
			err = errors.New("no ID jumped, so the nodes never recovered from the flush")
		}
		return o.rows(s, "Redis flushed as a node is killed", fmt.Sprintf("serving again after %.2f s, with %d failed calls", o.Rest.Resumed.Seconds(), o.Errors),
			fmt.Sprintf("within %v, unaided", targetRecovery), o.Rest.Resumed <= targetRecovery), err
	})
}
