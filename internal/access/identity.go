package access

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// Identity is what a node presents to its peers. Each call takes the token that is then in force, and each
// connection the certificate and authorities.
type Identity struct {
	trust *Trust
	token atomic.Pointer[ownToken]
}

type ownToken struct {
	text     string
	header   bearer
	replaced chan struct{}
}

// NewIdentity takes an empty token and a nil Trust for a node that has neither.
func NewIdentity(token string, trust *Trust) *Identity {
	id := &Identity{trust: trust}
	id.token.Store(newOwnToken(token))
	return id
}

func newOwnToken(text string) *ownToken {
	return &ownToken{text: text, header: bearerOf(text), replaced: make(chan struct{})}
}

// Present changes the token, and reports whether it was another. One goroutine calls it at a time.
func (id *Identity) Present(token string) (changed bool) {
	if id.token.Load().text == token {
		return false
	}
	close(id.token.Swap(newOwnToken(token)).replaced)
	return true
}

// Replaced is closed when the token is no longer the one that is presented now.
func (id *Identity) Replaced() <-chan struct{} { return id.token.Load().replaced }

// DialOptions make a gRPC connection present the identity.
func (id *Identity) DialOptions() []grpc.DialOption {
	options := append(DialOptions("", nil), grpc.WithPerRPCCredentials(currentToken{id: id}))
	if id.trust != nil {
		options[0] = grpc.WithTransportCredentials(currentTLS{credentials.NewTLS(nil), id.trust})
	}
	return options
}

type currentToken struct {
	bearer
	id *Identity
}

func (c currentToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return c.id.token.Load().header, nil
}

type currentTLS struct {
	credentials.TransportCredentials
	trust *Trust
}

func (c currentTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn := &trustedConn{Conn: socket, trust: c.trust, dialed: true}
	return credentials.NewTLS(conn.config()).ClientHandshake(ctx, authority, conn)
}

func (c currentTLS) Clone() credentials.TransportCredentials { return c }
