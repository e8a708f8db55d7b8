// Package access decides who a caller is, what it may do, and how fast.
//
// A door turns a token into a caller and puts that in the context. The service asks the context before
// it takes or changes anything, so a door that forgets can only refuse.
package access

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Role is a set of things that a token allows.
type Role uint8

const (
	// Read covers Sync, Decode, routes, status and metrics. Every token allows it.
	Read Role = 1 << iota
	// Write covers taking and committing IDs.
	Write
	// Admin covers advancing keys and generators, and profiling.
	Admin
	// Peer covers node-to-node calls, which can do all of that.
	Peer
)

var roleNames = map[Role]string{Read: "read", Write: "write", Admin: "admin", Peer: "peer"}

// Config lists the tokens. With none, everyone may do everything.
type Config struct {
	ReadTokens, WriteTokens, AdminTokens []string
	// PeerTokens are AdminTokens if empty. A node presents the first and accepts any.
	PeerTokens []string
	// RateLimit is how many keys or IDs each token may ask this node for in a second, or 0.
	RateLimit int
}

// Open reports whether no token is needed.
func (c *Config) Open() bool {
	return len(c.ReadTokens)+len(c.WriteTokens)+len(c.AdminTokens)+len(c.PeerTokens) == 0
}

func (c *Config) peerTokens() []string {
	if len(c.PeerTokens) > 0 {
		return c.PeerTokens
	}
	return c.AdminTokens
}

// OwnToken returns what this node presents to its peers, if anything.
func (c *Config) OwnToken() string {
	if tokens := c.peerTokens(); len(tokens) > 0 {
		return tokens[0]
	}
	return ""
}

var (
	errNoToken    = status.Error(codes.Unauthenticated, "this node needs an access token")
	errWrongToken = status.Error(codes.Unauthenticated, "this node does not know the access token")
)

// Bearer returns the token in the value of an Authorization header, or "".
func Bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// A caller is everyone who holds one token.
type caller struct {
	roles  atomic.Uint32 // a Role, which is empty while the token is not listed
	bucket *rate.Limiter // nil for no limit
	mu     sync.Mutex
}

type callerKey struct{}

// stranger holds a token that is not known.
var stranger = &caller{}

func newCaller(perSecond int) *caller {
	if perSecond == 0 {
		return &caller{}
	}
	return &caller{bucket: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

// Allow fails unless the context's caller has the role, and room within its rate for n more keys or IDs.
func Allow(ctx context.Context, role Role, n int64) error {
	c := callerOf(ctx)
	if c == nil {
		return errNoToken
	}
	switch roles := Role(c.roles.Load()); {
	case roles == 0:
		return errWrongToken
	case roles&role == 0:
		return status.Errorf(codes.PermissionDenied, "this call needs a token with the %s role", roleNames[role])
	case c.bucket == nil || n == 0:
		return nil
	case !c.spend(n):
		return status.Errorf(codes.ResourceExhausted, "over the rate limit of %d a second for this token; see --rate-limit", c.bucket.Burst())
	}
	return nil
}

// spend lets the bucket go into debt. Otherwise a batch larger than a second's worth could never pass, and
// callers do not choose how many of their calls a client folds into one.
func (c *caller) spend(n int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, burst := time.Now(), int64(c.bucket.Burst())
	if c.bucket.TokensAt(now) < 1 {
		return false
	}
	for ; n > 0; n -= burst {
		c.bucket.ReserveN(now, int(min(n, burst)))
	}
	return true
}
