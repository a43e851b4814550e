// Package trust decides which servers may be given a secret: one whose certificate is trusted, or one on this host.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/netip"

	"github.com/osgitops/osgitops/internal/textfile"
)

// GitTLS returns the TLS settings for the Git remote and its forge. They trust the system's certificates, and those in
// caFile unless that is "".
func GitTLS(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := textfile.ReadKeys(caFile)
	if err != nil {
		return nil, fmt.Errorf("reading the Git CA file: %w", err)
	}
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the Git CA file %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// IsLoopback reports whether a host name or an address, with no port, is this host's own. Only there may a secret go without TLS.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
