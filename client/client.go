package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
)

const (
	defaultTimeout = 15 * time.Second
	defaultHold    = 5 * time.Second
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	options
	// life ends at Close, and with it every request and goroutine of the client.
	life context.Context
	end  context.CancelFunc

	seeds []*node
	// stray carries the keys that have no known owner.
	stray  *lanes
	routes atomic.Pointer[routes]
	retry  pulse

	mu      sync.Mutex // taken before a node's
	learned map[learnedKey]*node
}

type options struct {
	token   string
	tls     *tls.Config
	timeout time.Duration
	hold    time.Duration
	extra   []grpc.DialOption
}

// Option changes how [New] sets up a client.
type Option func(*options)

// WithToken sends a bearer token with every call. Without [WithTLS] it travels in the clear.
func WithToken(token string) Option { return func(o *options) { o.token = token } }

// WithTLS connects to every node over TLS. Unless config sets ServerName, a node's certificate
// must be valid for the address by which it is reached. A nil config means no TLS.
func WithTLS(config *tls.Config) Option { return func(o *options) { o.tls = config } }

// WithTimeout bounds calls whose context has no deadline. The default is 15 seconds, which is long
// enough to ride out a failover or a recovery from a store loss.
func WithTimeout(d time.Duration) Option { return func(o *options) { o.timeout = d } }

// WithHold sets for how long [Client.Write] and [Client.WriteBatch] hold an ID, from 1 millisecond
// to 1 minute. The default is 5 seconds. A write that takes longer is renumbered, and a writer that
// dies keeps its key's readers waiting this long.
func WithHold(d time.Duration) Option { return func(o *options) { o.hold = d } }

// WithDialOptions adds gRPC options to every connection, such as OpenTelemetry's stats handler or
// interceptors. They come after the client's own, and so replace those that set the same thing.
func WithDialOptions(opts ...grpc.DialOption) Option {
	return func(o *options) { o.extra = append(o.extra, opts...) }
}

// New returns a client for the cluster behind addrs, a comma-separated list of host:port. One
// reachable node is enough, as the client learns of the others. New does no I/O: the first call
// connects.
func New(addrs string, opts ...Option) (*Client, error) {
	c := &Client{options: options{timeout: defaultTimeout, hold: defaultHold}, learned: map[learnedKey]*node{}}
	for _, opt := range opts {
		opt(&c.options)
	}
	if c.timeout <= 0 {
		return nil, fmt.Errorf("%w: the timeout is %v; it must be positive", ErrInvalid, c.timeout)
	}
	if c.hold < time.Millisecond || c.hold > maxHold {
		return nil, fmt.Errorf("%w: the hold is %v; it must be 1ms to %v", ErrInvalid, c.hold, maxHold)
	}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, fmt.Errorf("%w: the token must be printable ASCII; look for a trailing newline", ErrInvalid)
	}
	seeds, err := parseSeeds(addrs)
	if err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancel(context.Background())
	for _, addr := range seeds {
		n, err := newNode(c, addr, "")
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.seeds = append(c.seeds, n)
	}
	c.stray = newLanes(c, nil)
	c.routes.Store(&routes{owners: []*lanes{c.stray}, nodes: c.seeds})
	return c, nil
}

func parseSeeds(addrs string) ([]string, error) {
	var seeds []string
	for i, addr := range strings.Split(addrs, ",") {
		addr = strings.TrimSpace(addr)
		if strings.ContainsAny(addr, "@/?") {
			// A URL may hold a password, so it is not quoted.
			return nil, fmt.Errorf("%w: address %d looks like a URL; write host:port, such as 127.0.0.1:7400", ErrInvalid, i+1)
		}
		_, port, err := net.SplitHostPort(addr)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: address %q is not host:port, such as 127.0.0.1:7400", ErrInvalid, addr)
		}
		if !slices.Contains(seeds, addr) {
			seeds = append(seeds, addr)
		}
	}
	return seeds, nil
}

// Close drops every connection. Calls in progress and later ones fail with [ErrClosed].
// Closing again does nothing.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil
	}
	c.end()
	var err error
	for _, n := range c.seeds {
		err = errors.Join(err, n.conn.Close())
	}
	for _, n := range c.learned {
		err = errors.Join(err, n.conn.Close())
	}
	clear(c.learned)
	return err
}
