package chaos

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/loadtest/internal/watch"
)

const (
	killNode      = "kill-node"
	restartNode   = "restart-node"
	killRedis     = "kill-redis"
	restartRedis  = "restart-redis"
	flushRedis    = "flush-redis"
	hangRedis     = "hang-redis"
	wipeRedis     = "wipe-redis"
	failOverRedis = "failover-redis"
)

var kinds = []string{killNode, restartNode, killRedis, restartRedis, flushRedis, hangRedis, wipeRedis, failOverRedis}

// replicaLag is how much of the primary's last writes a promoted replica lacks. It is longer than the time
// between a node's renewals, so that seqd's store loses some.
const replicaLag = 600 * time.Millisecond

type fault struct {
	kind string
	node int
	// after is the quiet before the fault, and down is how long a killed or frozen process stays away.
	after, down time.Duration
}

// schedule yields rounds without end. Each has every kind of fault once.
func schedule(seed uint64) iter.Seq[fault] {
	return func(yield func(fault) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		tenths := func(low, high int) time.Duration {
			return time.Duration(low+random.IntN(high-low+1)) * time.Second / 10
		}
		for {
			for _, i := range random.Perm(len(kinds)) {
				f := fault{kind: kinds[i], node: random.IntN(nodes), after: tenths(2, 10)}
				switch f.kind {
				case killNode:
					// Longer than a lease, so that the other nodes must take over.
					f.down = tenths(40, 50)
				case killRedis, hangRedis:
					// Longer than a lease, so that the nodes must ride it out.
					f.down = tenths(50, 80)
				}
				if !yield(f) {
					return
				}
			}
		}
	}
}

func (f fault) String() string {
	switch f.kind {
	case killNode:
		return fmt.Sprintf("kill -9 node %d, start it after %v", f.node+1, f.down)
	case restartNode:
		return fmt.Sprintf("restart node %d cleanly", f.node+1)
	case killRedis:
		return fmt.Sprintf("kill -9 Redis, start it after %v", f.down)
	case restartRedis:
		return "restart Redis cleanly"
	case hangRedis:
		return fmt.Sprintf("Redis hangs for %v", f.down)
	case wipeRedis:
		return "restart Redis with no persistence"
	case failOverRedis:
		return fmt.Sprintf("fail over to a replica that is %v behind", replicaLag)
	default:
		return "FLUSHALL: Redis loses its data"
	}
}

func (f fault) strikesRedis() bool { return f.kind != killNode && f.kind != restartNode }

func (s *stage) cause(ctx context.Context, f fault) error {
	if !f.strikesRedis() {
		return f.bounce(ctx, s.cluster.Nodes()[f.node])
	}
	if f.kind == failOverRedis {
		return s.failOver(ctx)
	}
	return s.onBoth(func(_ int, server *local.Redis) error { return f.strike(ctx, server) })
}

func (s *stage) onBoth(do func(i int, server *local.Redis) error) error {
	var group errgroup.Group
	for i, server := range []*local.Redis{s.store, s.peer} {
		group.Go(func() error { return do(i, server) })
	}
	return group.Wait()
}

func (f fault) strike(ctx context.Context, server *local.Redis) error {
	switch f.kind {
	case flushRedis:
		return server.Flush(ctx)
	case hangRedis:
		if err := server.Pause(); err != nil {
			return err
		}
		return errors.Join(watch.Sleep(ctx, f.down), server.Resume())
	case wipeRedis:
		server.Kill()
		if err := server.DeleteLog(); err != nil {
			return err
		}
		return server.Start(ctx)
	default:
		return f.bounce(ctx, server)
	}
}

// failOver starts replicas only now, so that every other fault strikes a single Redis.
func (s *stage) failOver(ctx context.Context) (err error) {
	var replicas [2]*local.Redis
	defer func() {
		for _, replica := range replicas {
			if replica != nil {
				err = errors.Join(err, replica.Close())
			}
		}
	}()
	err = s.onBoth(func(i int, server *local.Redis) (err error) {
		if replicas[i], err = server.StartReplica(ctx, persistenceArgs...); err != nil {
			return err
		}
		// Until its log is written, a later kill would lose everything.
		return replicas[i].CompactLog(ctx)
	})
	if err != nil {
		return err
	}
	return s.onBoth(func(i int, server *local.Redis) error {
		if err := errors.Join(replicas[i].Promote(ctx), watch.Sleep(ctx, replicaLag)); err != nil {
			return err
		}
		return server.ReplaceWith(ctx, replicas[i])
	})
}

type process interface {
	Kill()
	Stop(context.Context) error
	Start(context.Context) error
}

func (f fault) bounce(ctx context.Context, p process) error {
	if f.kind == killNode || f.kind == killRedis {
		p.Kill()
	} else if err := p.Stop(ctx); err != nil {
		return err
	}
	if err := watch.Sleep(ctx, f.down); err != nil {
		return err
	}
	return p.Start(ctx)
}
