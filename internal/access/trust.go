package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// Trust is a node's TLS. It knows who is at the other end of each connection, so that removing an authority
// also ends the connections that it vouched for. It is safe for concurrent use, with one reload at a time.
type Trust struct {
	mu      sync.Mutex
	current *trusted
	conns   map[*trustedConn]struct{}
}

// trusted is one reading of the files.
type trusted struct {
	pair *keyPair
	// nodes is nil for the system's authorities, and clients if a client needs no certificate.
	nodes, clients *x509.CertPool
}

// NewTrust returns nil if no file is named, and the ports are plain.
func NewTrust(files TLSFiles) (*Trust, error) {
	if files == (TLSFiles{}) {
		return nil, nil
	}
	first, err := files.read()
	if err != nil {
		return nil, err
	}
	return &Trust{current: first, conns: map[*trustedConn]struct{}{}}, nil
}

func (f TLSFiles) read() (t *trusted, err error) {
	t = new(trusted)
	if t.pair, err = f.keyPair(); err != nil {
		return nil, err
	}
	if t.nodes, err = readAuthorities("--tls-ca", f.CA); err != nil {
		return nil, err
	}
	t.clients, err = readAuthorities("--tls-client-ca", f.ClientCA)
	return t, err
}

func (t *Trust) now() *trusted {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

// Prepare reads the files, and returns what puts them in force and counts the connections that this closes.
// On a nil Trust it only checks them.
func (t *Trust) Prepare(files TLSFiles) (apply func() (closed int), err error) {
	if t == nil {
		_, err := NewTrust(files)
		return func() int { return 0 }, err
	}
	switch old := t.now(); {
	case files == TLSFiles{}:
		return nil, errors.New("--tls-cert and --tls-key are gone, which would turn TLS off; if that is meant, restart the node")
	case old.clients != nil && files.ClientCA == "":
		return nil, errors.New("--tls-client-ca is gone, so clients would need no certificate; if that is meant, restart the node")
	case old.nodes != nil && files.CA == "":
		return nil, errors.New("--tls-ca is gone, so any of the system's authorities could vouch for a node; if that is meant, restart the node")
	}
	next, err := files.read()
	if err != nil {
		return nil, err
	}
	return func() int { return t.replace(next) }, nil
}

func (t *Trust) replace(next *trusted) (closed int) {
	t.mu.Lock()
	old, conns := t.current, slices.Collect(maps.Keys(t.conns))
	t.current = next
	t.mu.Unlock()
	if next.nodes.Equal(old.nodes) && next.clients.Equal(old.clients) {
		return 0
	}
	for _, c := range conns {
		if next.verify(c) != nil {
			_ = c.Close()
			closed++
		}
	}
	return closed
}

// verify judges a connection as of its handshake, so that one whose certificate has since expired is not
// closed by a change that has nothing to do with it.
func (t *trusted) verify(c *trustedConn) error {
	options := x509.VerifyOptions{Roots: t.clients, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	if c.dialed {
		options = x509.VerifyOptions{Roots: t.nodes}
	}
	if options.Roots == nil {
		return nil // as it was at the handshake, since a reload never drops a file
	}
	if len(c.chain) == 0 {
		return errors.New("the client has presented no certificate")
	}
	options.CurrentTime, options.Intermediates = c.verifiedAt, x509.NewCertPool()
	for _, cert := range c.chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := c.chain[0].Verify(options)
	return err
}

// Server returns the settings for a port whose listener has passed through Track.
func (t *Trust) Server() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		c, tracked := hello.Conn.(*trustedConn)
		if !tracked {
			return nil, errors.New("the listener is not tracked")
		}
		return c.config(), nil
	}}
}

// Track makes a listener's connections known to the Trust. It comes before TLS.
func (t *Trust) Track(l net.Listener) net.Listener { return trackedListener{l, t} }

type trackedListener struct {
	net.Listener
	trust *Trust
}

func (l trackedListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &trustedConn{Conn: socket, trust: l.trust}, nil
}

// A trustedConn is the socket beneath a TLS connection.
type trustedConn struct {
	net.Conn
	trust  *Trust
	dialed bool

	// These are written under the Trust's lock. The first two do not change once it lists the connection.
	chain      []*x509.Certificate
	verifiedAt time.Time
	closed     bool
}

// config is for one handshake, in either direction. Package tls holds a resumed session to these authorities too.
func (c *trustedConn) config() *tls.Config {
	used := c.trust.now()
	config := used.pair.config()
	config.RootCAs, config.ClientCAs = used.nodes, used.clients
	if used.clients != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		t := c.trust
		t.mu.Lock()
		defer t.mu.Unlock()
		c.chain, c.verifiedAt = state.PeerCertificates, time.Now()
		if !c.closed {
			t.conns[c] = struct{}{}
		}
		if t.current != used { // a reload has overtaken the handshake
			return t.current.verify(c)
		}
		return nil
	}
	return config
}

func (c *trustedConn) Close() error {
	c.trust.mu.Lock()
	c.closed = true
	delete(c.trust.conns, c)
	c.trust.mu.Unlock()
	return c.Conn.Close()
}
