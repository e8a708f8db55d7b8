package storeurl

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLSParameters are those that LoadTLS reads.
var TLSParameters = []string{"tls_ca_file", "tls_cert_file", "tls_key_file", "tls_server_name"}

// CheckKeyPair refuses a certificate with no key, and a key with no certificate.
func CheckKeyPair(parameters map[string]string) error {
	if (parameters["tls_cert_file"] == "") != (parameters["tls_key_file"] == "") {
		return errors.New("tls_cert_file and tls_key_file must be given together")
	}
	return nil
}

// LoadTLS reads the files that a URL's parameters name.
func LoadTLS(parameters map[string]string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: parameters["tls_server_name"]}
	if path := parameters["tls_ca_file"]; path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read tls_ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca_file %s holds no PEM certificate", path)
		}
	}
	if path := parameters["tls_cert_file"]; path != "" {
		pair, err := tls.LoadX509KeyPair(path, parameters["tls_key_file"])
		if err != nil {
			return nil, fmt.Errorf("cannot load tls_cert_file and tls_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
