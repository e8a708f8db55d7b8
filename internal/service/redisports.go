package service

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
)

const (
	// askPortsEvery keeps a crowd of clients from becoming a crowd of calls to the peers.
	askPortsEvery = 100 * time.Millisecond
	// askPortsFor is half of what ioredis waits for a slot map.
	askPortsFor = 500 * time.Millisecond
)

// redisPorts is where the nodes want cluster-mode Redis clients. The peers are asked whenever a client asks, and
// not once: a client does so when it has lost a node, and that is seconds before the store lists it no more.
type redisPorts struct {
	own atomic.Pointer[string]

	mu     sync.Mutex
	asked  time.Time
	byNode map[string]string
}

// AnnounceRedisPort sets where cluster-mode Redis clients reach this node. It is empty if they do not.
func (s *Service) AnnounceRedisPort(address string) { s.redis.own.Store(&address) }

// RedisPort implements peer.Answerer. A node that is starting or draining wants no clients.
func (s *Service) RedisPort(era string) (string, error) {
	own, err := s.redis.own.Load(), s.CheckEra(era)
	if err != nil || own == nil || !s.Ready() {
		return "", err
	}
	return *own, nil
}

// RedisPorts returns the announced addresses of the nodes that are well, sorted. Nodes that can call each other
// give the same.
func (s *Service) RedisPorts(ctx context.Context) []string {
	r := &s.redis
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.asked) > askPortsEvery {
		r.byNode = s.askRedisPorts(ctx, r.byNode)
		r.asked = time.Now()
	}
	return slices.Compact(slices.Sorted(maps.Values(r.byNode)))
}

func (s *Service) askRedisPorts(ctx context.Context, before map[string]string) map[string]string {
	routes, view := s.cfg.Node.Routes(), s.cfg.Node.View()
	nodes := slices.DeleteFunc(slices.Clone(routes.Nodes), func(p lease.Peer) bool {
		seen, _ := view.Peer(p.ID) // the routes do not follow a silence
		return p.State != lease.Serving || seen.Silent > seen.Lease/2 || slices.Contains(routes.Ousted, p.ID)
	})
	addresses := make([]string, len(nodes))
	dispatch.SystemClock{}.Together(len(nodes), func(i int) {
		var err error
		if nodes[i].Address == s.cfg.Address {
			addresses[i], err = s.RedisPort(routes.Era)
		} else {
			addresses[i], err = s.cfg.Peers.AskRedisPort(ctx, nodes[i], routes.Era, askPortsFor)
		}
		// A node that is only slow keeps its place. Any other failure is that of a dead node, or of the first release.
		if status.Code(err) == codes.DeadlineExceeded {
			addresses[i] = before[nodes[i].ID]
		}
	})
	byNode := map[string]string{}
	for i, address := range addresses {
		if address != "" {
			byNode[nodes[i].ID] = address
		}
	}
	return byNode
}
