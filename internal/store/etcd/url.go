package etcd

import (
	"crypto/tls"
	"errors"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/seqd/seqd/internal/store/storeurl"
)

// parseURL also loads the TLS files. The configuration is nil for a URL without TLS.
func parseURL(rawURL string) (*storeurl.URL, *tls.Config, error) {
	u, err := storeurl.Parse(rawURL, "2379", storeurl.TLSParameters)
	switch {
	case err != nil:
	case u.Scheme != "etcd" && u.Scheme != "etcds":
		err = errors.New("it must start with etcd://, or etcds:// for TLS")
	case len(u.Hosts) == 0:
		err = errors.New("it names no host")
	case u.Path != "":
		err = errors.New("it takes no path; use --namespace to keep deployments apart")
	case (u.User == "") != (u.Password == ""):
		err = errors.New("write its credentials as user:password@")
	case u.Scheme == "etcd" && len(u.Parameters) > 0:
		err = errors.New("its TLS parameters need etcds://")
	default:
		err = storeurl.CheckKeyPair(u.Parameters)
	}
	if err != nil || u.Scheme == "etcd" {
		return u, nil, err
	}
	config, err := transport.TLSInfo{
		TrustedCAFile: u.Parameters["tls_ca_file"],
		CertFile:      u.Parameters["tls_cert_file"], KeyFile: u.Parameters["tls_key_file"],
	}.ClientConfig()
	return u, config, err
}
