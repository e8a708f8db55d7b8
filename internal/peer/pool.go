// Package peer carries node-to-node traffic: forwarded calls, greetings, the counters of groups that move, the
// links to standbys, and news of watched keys.
package peer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
)

const (
	maxMessageBytes = 16 << 20
	window          = 4 << 20
	sweepEvery      = 100 * time.Millisecond
)

var errClosed = errors.New("this node is stopping")

// Pool holds a connection to each peer. They are kept by identity, so a restarted node is not made to
// wait out the backoff that its predecessor earned.
type Pool struct {
	dispatch.SystemClock
	timeout  time.Duration
	identity *access.Identity
	life     context.Context
	end      context.CancelFunc

	mu      sync.Mutex
	links   map[string]*link // nil once closed
	notices sync.WaitGroup
}

type link struct {
	conn *grpc.ClientConn
	peerv1.PeerServiceClient
	// calls are under way, and used says that there has been one since the last sweep.
	calls int
	used  bool
	// silent says that the node had stopped renewing when it was last listed.
	silent bool
	// forwards ends when the node has lost its groups to standbys.
	forwards context.Context
	oust     context.CancelFunc
}

// NewPool returns a Pool that gives up on a notice, or on a pull that has stalled, after the timeout.
func NewPool(timeout time.Duration, identity *access.Identity) *Pool {
	p := &Pool{timeout: timeout, identity: identity, links: map[string]*link{}}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Run closes the connections to nodes that are no longer listed, and all of them when the context ends.
func (p *Pool) Run(ctx context.Context, view func() *lease.View, ousted func() []string) {
	tick := time.NewTicker(sweepEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			p.sweep(view())
			p.abandonForwards(ousted())
		case <-ctx.Done():
			p.close()
			return
		}
	}
}

// sweep lets a node that has left finish its calls, since cutting one off burns IDs and orphans holds.
// Calls that are stuck on one that was expelled are freed at once.
func (p *Pool) sweep(view *lease.View) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, l := range p.links {
		switch peer, listed := view.Peer(id); {
		case listed:
			l.silent = peer.Silent > peer.Lease/2
		case l.silent || l.calls == 0 && !l.used:
			_ = l.conn.Close()
			l.oust()
			delete(p.links, id)
		}
		l.used = false
	}
}

// abandonForwards frees the calls that hang at some nodes, to be made again at their groups' new owners.
func (p *Pool) abandonForwards(ids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range ids {
		if l := p.links[id]; l != nil {
			l.oust()
			l.forwards, l.oust = context.WithCancel(p.life)
		}
	}
}

// whileOwner returns a context that abandonForwards ends too.
func (p *Pool) whileOwner(ctx context.Context, to lease.Peer) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	l, err := p.link(to)
	if err != nil {
		return ctx, cancel
	}
	l.used = true
	stop := context.AfterFunc(l.forwards, cancel)
	return ctx, func() { stop(); cancel() }
}

func (p *Pool) close() {
	p.end()
	p.mu.Lock()
	for _, l := range p.links {
		_ = l.conn.Close()
	}
	p.links = nil
	p.mu.Unlock()
	p.notices.Wait()
}

// call runs one call to a node, within a limit.
func (p *Pool) call(ctx context.Context, to lease.Peer, limit time.Duration, do func(context.Context, peerv1.PeerServiceClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.use(to, func(c peerv1.PeerServiceClient) error { return do(ctx, c) })
}

// use counts something as a call for as long as it runs.
func (p *Pool) use(to lease.Peer, do func(peerv1.PeerServiceClient) error) error {
	p.mu.Lock()
	l, err := p.link(to)
	if err == nil {
		l.calls, l.used = l.calls+1, true
	}
	p.mu.Unlock()
	if err != nil {
		return err
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		l.calls--
	}()
	return do(l)
}

// notify makes a call in the background, and ignores how it ends.
func (p *Pool) notify(to lease.Peer, do func(context.Context, peerv1.PeerServiceClient) error) {
	p.background(func() { _ = p.call(context.Background(), to, p.timeout, do) })
}

func (p *Pool) background(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links != nil {
		p.notices.Go(f)
	}
}

// link needs the lock.
func (p *Pool) link(to lease.Peer) (*link, error) {
	if p.links == nil {
		return nil, errClosed
	}
	if l := p.links[to.ID]; l != nil {
		return l, nil
	}
	conn, err := p.dial(to)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, PeerServiceClient: peerv1.NewPeerServiceClient(conn)}
	l.forwards, l.oust = context.WithCancel(p.life)
	p.links[to.ID] = l
	return l, nil
}

func (p *Pool) dial(to lease.Peer) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+to.Address, slices.Concat(p.identity.DialOptions(), []grpc.DialOption{
		grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 2 * time.Second,
		}),
	})...)
}
