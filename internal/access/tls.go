package access

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// rereadEvery is how stale a certificate may be after its files were replaced.
const rereadEvery = time.Second

const pemBegin = "-----BEGIN "

// TLSFiles names PEM files. Each field is named after its flag.
type TLSFiles struct {
	// Cert and Key are what this process presents, to its clients and to the nodes that it calls.
	Cert, Key string
	// CA vouches for the nodes that it calls, in place of the system's authorities.
	CA string
	// ClientCA makes every client present a certificate that it vouches for.
	ClientCA string
}

// Client returns the settings for calling a node over TLS.
func (f TLSFiles) Client() (config *tls.Config, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if f.Cert != "" || f.Key != "" {
		pair, err := f.keyPair()
		if err != nil {
			return nil, err
		}
		config = pair.config()
	}
	config.RootCAs, err = readAuthorities("--tls-ca", f.CA)
	return config, err
}

// readAuthorities returns nil if there is no path.
func readAuthorities(flag, path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readPEM(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", flag, path)
	}
	return pool, nil
}

// readPEM refuses a broken block. The standard library passes over one, and so would take the first half of a
// file for a shorter list.
func readPEM(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	whole := 0
	block, rest := pem.Decode(data)
	for ; block != nil; block, rest = pem.Decode(rest) {
		whole++
	}
	begun := 0
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, pemBegin) || strings.HasPrefix(pemBegin, line) {
			begun++
		}
	}
	if whole < begun {
		return nil, fmt.Errorf("%s has a PEM block that is damaged or half written", path)
	}
	return data, nil
}

// A keyPair follows its files, so that a renewed certificate needs no restart.
type keyPair struct {
	files TLSFiles

	mu     sync.Mutex
	cert   *tls.Certificate
	readAt time.Time
}

func (f TLSFiles) keyPair() (*keyPair, error) {
	if f.Cert == "" || f.Key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	if strings.Contains(f.Cert+f.Key, "\n") { // the error below would quote the key
		return nil, errors.New("--tls-cert and --tls-key take the names of files, not their text")
	}
	cert, err := f.certificate()
	if err != nil {
		return nil, fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
	}
	return &keyPair{files: f, cert: cert, readAt: time.Now()}, nil
}

func (f TLSFiles) certificate() (*tls.Certificate, error) {
	chain, err := readPEM(f.Cert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM(f.Key)
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", f.Cert, f.Key, err)
	}
	return &cert, nil
}

// config presents the pair, at either end of a connection.
func (p *keyPair) config() *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.current(), nil },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return p.current(), nil },
	}
}

// current keeps the last good pair while the files do not match, as when only one has been replaced.
func (p *keyPair) current() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.readAt) > rereadEvery {
		p.readAt = time.Now()
		if cert, err := p.files.certificate(); err == nil {
			p.cert = cert
		}
	}
	return p.cert
}
