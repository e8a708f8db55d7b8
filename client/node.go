package client

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// probeRest is the least time between two probes of one node.
	probeRest = 10 * time.Millisecond
	// routesMaxAge is how often unary calls renew the routes, as their replies carry no version.
	routesMaxAge = time.Second

	noAnswer = "no answer"
)

// A node's health, from worst to best. It starts down, so that no call is spent on finding out
// that an address leads nowhere.
const (
	down int32 = iota
	// doubtful is a node that answers but has no routes. It is a last resort.
	doubtful
	up
)

// node is the connection to one address, and what is known about its health.
type node struct {
	client *Client
	addr   string
	// route is addr as errors name it.
	route string
	// era is that of the routes which named addr. It is empty for a seed.
	era      string
	conn     *grpc.ClientConn
	sequence seqdv1.SequenceServiceClient
	lanes    *lanes
	// Requests that may wait or are large have their own streams, so they hold up no prompt one. A
	// node answers each stream on one core, so they take turns on several.
	prompt  streamSlot
	patient [patientStreams]streamSlot
	turn    atomic.Uint32

	health atomic.Int32
	cause  atomic.Pointer[error]
	// gone is true while the routes do not list the node.
	gone atomic.Bool
	// routeless is true if the node will not give routes, however often it is asked.
	routeless atomic.Bool
	probing   atomic.Bool
	probedAt  atomic.Pointer[time.Time]
	seen      atomic.Pointer[sighting]
	// advertised is the name that a seed has in the routes. The client's mutex guards it.
	advertised string

	mu       sync.Mutex
	attempts map[*attempt]struct{}
	watching bool
	// unusedTicks counts how long a gone node has had no attempt.
	unusedTicks int
}

func newNode(c *Client, addr, era string) (*node, error) {
	conn, err := c.dial(addr, era)
	if err != nil {
		return nil, fmt.Errorf("%w: address %q: %w", ErrInvalid, addr, err)
	}
	n := &node{
		client: c, addr: addr, route: describeRoute(addr), era: era, conn: conn,
		sequence: seqdv1.NewSequenceServiceClient(conn),
		attempts: map[*attempt]struct{}{},
	}
	n.prompt.node = n
	for i := range n.patient {
		n.patient[i].node = n
	}
	n.lanes = newLanes(c, n)
	n.setHealth(down, n.transient(noAnswer))
	n.probedAt.Store(new(time.Time))
	// Until a probe says otherwise, the node is in the era of the routes that named it.
	n.seen.Store(&sighting{era: era})
	return n, nil
}

func (n *node) isUp() bool { return n.health.Load() == up }

// problem says why the node was last not up.
func (n *node) problem() error { return *n.cause.Load() }

func (n *node) setHealth(health int32, cause error) {
	if cause != nil {
		n.cause.Store(&cause)
	}
	if n.health.Swap(health) < health {
		n.client.retry.fire()
	}
}

// fail turns calls away from the node until a probe succeeds.
func (n *node) fail(cause error) {
	n.setHealth(down, cause)
	n.client.refresh(n)
}

// probe asks the node for routes in the background, which also shows how healthy it is. It does
// nothing if a probe is under way or has just ended: whoever still needs one will ask again.
func (n *node) probe() {
	if n.probing.Load() || n.client.life.Err() != nil || n.probing.Swap(true) {
		return
	}
	n.probedAt.Store(new(time.Now()))
	go func() {
		n.setHealth(n.fetchRoutes())
		time.AfterFunc(probeRest, func() { n.probing.Store(false) })
	}()
}

func (n *node) probeIfStale() {
	if time.Since(*n.probedAt.Load()) > routesMaxAge {
		n.probe()
	}
}

func (n *node) fetchRoutes() (health int32, cause error) {
	ctx, cancel := context.WithTimeout(n.client.life, stallAfter)
	defer cancel()
	known := n.client.routes.Load()
	if seen := n.seen.Load(); seen.foreign != nil {
		known = &routes{era: seen.era, slotGroups: seen.foreign}
	}
	var link peer.Peer
	resp, err := seqdv1.NewAdminServiceClient(n.conn).Routes(ctx, &seqdv1.RoutesRequest{Era: known.era}, grpc.Peer(&link))
	r := parseRoutes(known, resp)
	n.sight(r, link.LocalAddr)
	if r != nil {
		n.client.learn(n, r, resp)
	}
	if err == nil {
		if n.era != "" && resp.GetEra() != n.era {
			return down, n.transient("the address now belongs to another era, and perhaps to another cluster; only an address given to the client can tell")
		}
		n.routeless.Store(r == nil)
		return up, nil
	}
	switch cause = n.rpcError(err); {
	case !isTransient(cause):
		// Calls either work without routes, or bring the same refusal to their callers.
		n.routeless.Store(true)
		return up, nil
	case n.responsive(err):
		return doubtful, cause
	default:
		return down, cause
	}
}

// responsive reports whether a transient error was the node's own answer.
func (n *node) responsive(err error) bool {
	return status.Code(err) == codes.Unavailable && n.conn.GetState() == connectivity.Ready
}

// unary makes one bounded attempt at an RPC.
func unary[Req, Resp any](ctx context.Context, n *node, rpc func(context.Context, Req, ...grpc.CallOption) (*Resp, error), req Req) (*Resp, error) {
	return unaryWaiting(ctx, n, rpc, req, 0)
}

// unaryWaiting is unary for a request that asks the node to wait.
func unaryWaiting[Req, Resp any](ctx context.Context, n *node, rpc func(context.Context, Req, ...grpc.CallOption) (*Resp, error), req Req, wait time.Duration) (*Resp, error) {
	if !n.routeless.Load() {
		n.probeIfStale()
	}
	// The node reads this deadline and answers shortly before it, so it may wait nearly that long.
	bounded, cancel := context.WithTimeout(ctx, wait+stallAfter)
	defer cancel()
	a := &attempt{overdue: -wait, polling: wait > 0, abandon: cancel}
	n.begin(a)
	defer n.finish(a)
	resp, err := rpc(bounded, req)
	if err == nil {
		if batch, ok := any(resp).(interface{ GetFailures() []*seqdv1.Failure }); ok && anyRefused(batch.GetFailures()...) {
			n.refused()
		}
		return resp, nil
	}
	cause := n.rpcError(err)
	switch {
	case !isTransient(cause) || expired(ctx):
	case n.responsive(err):
		n.refused()
	default:
		n.fail(cause)
	}
	return nil, cause
}

const patientStreams = 4

func (n *node) nextPatient() *streamSlot { return &n.patient[n.turn.Add(1)%patientStreams] }
