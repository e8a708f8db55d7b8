// Package service is what the front doors share: limits, access, hashing and the protobuf messages.
// Its errors are gRPC statuses, which the other doors translate.
package service

import (
	"context"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/events"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/watch"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Peers reaches other nodes.
type Peers interface {
	dispatch.Peers
	watch.Peers
	vitalsAsker
	AdvanceGenerator(ctx context.Context, to lease.Peer, trip dispatch.Trip, req *seqdv1.AdvanceGeneratorRequest) error
	AskRedisPort(ctx context.Context, to lease.Peer, era string, limit time.Duration) (address string, err error)
	AskEvents(ctx context.Context, to lease.Peer, era string, known uint64, limit time.Duration) (sections []string, err error)
	AskGroup(ctx context.Context, to lease.Peer, era string, group int, limit time.Duration) (ownership.Description, error)
}

// Config sets up a Service.
type Config struct {
	Node   *node.Node
	Peers  Peers
	Events *events.Recorder
	// MaxAdvance is the highest ID that Advance accepts.
	MaxAdvance int64
	// MaxWaiting caps the keys that wait for an owner, a ceiling or a peer.
	MaxWaiting int64
	// MaxWatches caps the keys that are watched from this node.
	MaxWatches int64

	// The rest is for Status.
	MaxMemory int64
	Version   string
	Address   string
	Lease     time.Duration
	Store     func() *seqdv1.StoreStatus
}

// Service answers calls. It is safe for concurrent use.
type Service struct {
	cfg      Config
	calls    sync.Pool
	dispatch *dispatch.Dispatcher
	feeds    *watch.Feeds
	hub      *watch.Hub
	meter    meter
	roll     rollCall
	redis    redisPorts
	recalled recollection
}

// New returns a Service over a node.
func New(cfg Config) *Service {
	s := &Service{cfg: cfg, dispatch: dispatch.New(dispatch.Config{
		Node: cfg.Node, Generators: cfg.Node.Generators(), Peers: cfg.Peers, Clock: dispatch.SystemClock{},
		Address: cfg.Address, MaxWaiting: cfg.MaxWaiting,
	})}
	s.feeds = watch.NewFeeds(cfg.Node, s.dispatch)
	s.hub = watch.NewHub(watch.Config{
		Node: cfg.Node, Feeds: s.feeds, Peers: cfg.Peers, Dispatch: s.dispatch,
		Address: cfg.Address, Max: cfg.MaxWatches, Patience: deafLeases * max(cfg.Lease, time.Second),
	})
	s.calls.New = func() any { return &Call{service: s, shard: s.meter.nextShard()} }
	return s
}

// Run serves watchers until the node stops or the context ends.
func (s *Service) Run(ctx context.Context) { s.hub.Run(ctx) }

// Ready is true from when the node can first answer every key until it drains.
func (s *Service) Ready() bool { return s.cfg.Node.Lifecycle() == node.Ready }
