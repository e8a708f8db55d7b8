package seqd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/lease"
)

const (
	// patience bounds Open, beyond the ride-out that a recovery waits for. It outlasts the wait for saved counters.
	patience = 2 * time.Minute
	// lookEvery is how soon Open notices that the node is isolated.
	lookEvery = 20 * time.Millisecond
)

// ErrInUse is the error of [Open] when another node has the data folder, or when one serves the namespace
// and this node has no [Port].
var ErrInUse = host.ErrInUse

// Node is a node that runs in this process. It is safe for concurrent use.
type Node struct {
	client *client.Client
	addr   string
	stop   context.CancelFunc
	// err is set before stopped is closed.
	stopped chan struct{}
	err     error
}

// Open starts a node, and returns once it can answer every key. The context bounds only that wait, which
// on a shared store takes a few seconds after a crash. The node runs until [Node.Close].
//
// An empty embedded store is created. An empty shared one is refused, since it may have been wiped; see [Init].
func Open(ctx context.Context, config Config) (*Node, error) {
	n, err := open(ctx, &config)
	if err != nil {
		return nil, fmt.Errorf("seqd: %w", err)
	}
	return n, nil
}

func open(ctx context.Context, config *Config) (*Node, error) {
	cfg, err := config.resolve()
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h, err := host.New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	n := &Node{stopped: make(chan struct{})}
	if h.GRPC != nil {
		n.addr = h.Config().Advertise
	}
	door := newInnerDoor(h)
	if n.client, err = door.dial(config.ClientOptions); err != nil {
		h.Close()
		return nil, err
	}
	var life context.Context
	life, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(n.stopped)
		defer h.Close()
		// The client goes last, so that the calls in progress get their replies.
		n.err = errors.Join(h.Run(life, door), n.client.Close())
	}()
	ctx, cancel := context.WithTimeout(ctx, patience+max(config.RideOut, 0))
	defer cancel()
	if err := n.awaitReady(ctx, door); err != nil {
		_ = n.Close() // it has issued no ID to this program, and err says more
		return nil, err
	}
	return n, nil
}

func (n *Node) awaitReady(ctx context.Context, door *innerDoor) error {
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for {
		select {
		case <-door.ready:
			return nil
		case <-n.stopped:
			return n.err
		case <-ctx.Done():
			return fmt.Errorf("the node is not ready, and its log says what it waits for: %w", ctx.Err())
		case <-tick.C:
		}
		if running := door.node.Load(); running != nil && running.View().State() == lease.Isolated {
			return n.isolated(running.View())
		}
	}
}

func (n *Node) isolated(view *lease.View) error {
	var others []string
	for _, p := range view.Peers {
		if p.State != lease.Isolated {
			others = append(others, p.Address)
		}
	}
	slices.Sort(others)
	if n.addr == "" {
		return fmt.Errorf("the namespace is %w by the nodes at %q, which cannot call a node that has no port; "+
			"give every node a Port, use package client to call them, or choose another Namespace", ErrInUse, others)
	}
	return fmt.Errorf("this node at %s and those at %q cannot call each other; check that each has a Port, "+
		"and their advertised addresses, peer tokens and TLS", n.addr, others)
}

// Client returns the node's client, which reaches it through memory. [Node.Close] closes it.
func (n *Node) Client() *client.Client { return n.client }

// Addr returns the address at which others reach the node, or "" if it has no [Port].
func (n *Node) Addr() string { return n.addr }

// Close finishes the calls that the node has begun, and hands its counters to its peers or saves them, so that
// no ID jumps. It takes at most 20 seconds, and fails if any keys will jump. Closing again gives the same result.
//
// Other calls fail with [client.ErrClosed]. As with any call that fails, one may have taken an ID.
func (n *Node) Close() error {
	n.stop()
	<-n.stopped
	if n.err != nil {
		return fmt.Errorf("seqd: %w", n.err)
	}
	return nil
}

// Init creates a store in which every key starts at 1, as `seqd init` does, and refuses one that exists. Call it
// once, and never at each start: on a store that has been wiped, it would issue old IDs again.
func Init(ctx context.Context, config Config) error {
	cfg, err := config.resolve()
	if err == nil {
		_, err = host.Init(ctx, cfg.Store, cfg.Users, cfg.Log)
	}
	if err != nil {
		return fmt.Errorf("seqd: %w", err)
	}
	return nil
}
