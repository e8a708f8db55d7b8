package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
)

// Tokens are looked up by their digest, so that the time of a lookup says nothing about one.
type digest = [sha256.Size]byte

// Gate knows the callers. It is safe for concurrent use, with one reload at a time.
type Gate struct {
	rateLimit int
	roster    atomic.Pointer[roster]
}

// A roster does not change once it is published.
type roster struct {
	// callers include those whose token was removed, so that one that comes back still has its debts.
	callers map[digest]*caller
	anyone  *caller // nil if a token is needed
}

// NewGate checks the tokens. Its errors never quote one.
func NewGate(cfg Config) (*Gate, error) {
	roles, err := cfg.roles()
	if err != nil {
		return nil, err
	}
	g, first := &Gate{rateLimit: cfg.RateLimit}, &roster{callers: map[digest]*caller{}}
	if cfg.Open() {
		first.anyone = newCaller(cfg.RateLimit)
		first.anyone.roles.Store(uint32(Read | Write | Admin | Peer))
	}
	g.roster.Store(first)
	g.assign(roles)
	return g, nil
}

// roles checks the settings, and returns what each token allows.
func (c *Config) roles() (map[digest]Role, error) {
	if c.RateLimit < 0 {
		return nil, fmt.Errorf("--rate-limit is %d: it must not be negative", c.RateLimit)
	}
	roles := map[digest]Role{}
	for _, list := range []struct {
		role, roles Role
		tokens      []string
	}{
		{Read, Read, c.ReadTokens}, {Write, Read | Write, c.WriteTokens},
		{Admin, Read | Write | Admin, c.AdminTokens}, {Peer, Read | Peer, c.peerTokens()},
	} {
		for i, token := range list.tokens {
			if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
				return nil, fmt.Errorf("token %d of --%s-token must be printable ASCII with no space; look for a stray comma or newline", i+1, roleNames[list.role])
			}
			key := sha256.Sum256([]byte(token))
			if roles[key] != 0 && list.role != Peer {
				return nil, fmt.Errorf("token %d of --%s-token is listed twice; give each token one role", i+1, roleNames[list.role])
			}
			roles[key] |= list.roles
		}
	}
	return roles, nil
}

// Changes counts tokens.
type Changes struct{ Added, Removed, NewRole int }

// Prepare checks other tokens, and returns what puts them in force, for contexts that were admitted earlier too.
// The rate limit stays as it was.
func (g *Gate) Prepare(cfg Config) (apply func() Changes, err error) {
	roles, err := cfg.roles()
	if err != nil {
		return nil, err
	}
	if cfg.Open() && !g.Open() {
		return nil, errors.New("no token is left, so anyone could call this node; if that is meant, restart it")
	}
	return func() Changes { return g.assign(roles) }, nil
}

func (g *Gate) assign(roles map[digest]Role) (changes Changes) {
	if len(roles) == 0 {
		return changes // the gate is open, and stays so
	}
	old := g.roster.Load()
	callers := maps.Clone(old.callers)
	for key := range roles {
		if callers[key] == nil {
			callers[key] = newCaller(g.rateLimit)
		}
	}
	for key, c := range callers {
		switch was := Role(c.roles.Swap(uint32(roles[key]))); {
		case was == roles[key]:
		case was == 0:
			changes.Added++
		case roles[key] == 0:
			changes.Removed++
		default:
			changes.NewRole++
		}
	}
	g.roster.Store(&roster{callers: callers})
	if old.anyone != nil {
		old.anyone.roles.Store(0)
	}
	return changes
}

// Open reports whether no token is needed.
func (g *Gate) Open() bool { return g.roster.Load().anyone != nil }

// Admit returns a context that speaks for the holder of a token. If there is an error, Allow repeats it
// for that context. An open gate takes any token, so that clients can be given theirs before the nodes
// ask for them.
func (g *Gate) Admit(ctx context.Context, token string) (context.Context, error) {
	switch r := g.roster.Load(); {
	case r.anyone != nil && token == "":
		return context.WithValue(ctx, callerKey{}, r.anyone), nil
	case r.anyone != nil:
		return context.WithValue(ctx, callerKey{}, &earlyBearer{g, token}), nil
	case token == "":
		return ctx, errNoToken
	default:
		ctx = context.WithValue(ctx, callerKey{}, r.holderOf(token))
		return ctx, Allow(ctx, Read, 0)
	}
}

func (r *roster) holderOf(token string) *caller {
	if r.anyone != nil {
		return r.anyone
	}
	if c := r.callers[sha256.Sum256([]byte(token))]; c != nil {
		return c
	}
	return stranger
}

// An earlyBearer sent a token to an open gate. Its streams go on if the gate comes to ask for that token.
type earlyBearer struct {
	gate  *Gate
	token string
}

func callerOf(ctx context.Context) *caller {
	switch v := ctx.Value(callerKey{}).(type) {
	case *caller:
		return v
	case *earlyBearer:
		return v.gate.roster.Load().holderOf(v.token)
	}
	return nil
}
