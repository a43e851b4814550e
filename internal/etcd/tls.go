package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"

	"google.golang.org/grpc/credentials"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/textfile"
)

// fileCredentials reads the TLS files anew for each connection, so that a renewed certificate costs no restart and no term.
type fileCredentials struct {
	credentials.TransportCredentials
	caFile, certFile, keyFile string
}

func newFileCredentials(s *config.Settings) (credentials.TransportCredentials, error) {
	f := fileCredentials{caFile: s.EtcdCAFile, certFile: s.EtcdCertFile, keyFile: s.EtcdKeyFile}
	var err error
	f.TransportCredentials, err = f.read()
	return f, err
}

// ClientHandshake secures a connection with the files as they are now.
func (f fileCredentials) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	current, err := f.read()
	if err != nil {
		return nil, nil, err
	}
	return current.ClientHandshake(ctx, authority, conn)
}

// Clone returns f, which never changes.
func (f fileCredentials) Clone() credentials.TransportCredentials { return f }

func (f fileCredentials) read() (credentials.TransportCredentials, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.caFile != "" {
		authorities, err := textfile.ReadKeys(f.caFile)
		if err != nil {
			return nil, fmt.Errorf("--etcd-ca-file: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--etcd-ca-file: %s holds no certificate in PEM form", f.caFile)
		}
	}
	if f.certFile != "" {
		certificate, err := textfile.ReadKeys(f.certFile)
		if err != nil {
			return nil, fmt.Errorf("--etcd-cert-file: %w", err)
		}
		key, err := textfile.ReadKeys(f.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--etcd-key-file: %w", err)
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a certificate and its key in PEM form: %w", f.certFile, f.keyFile, err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(secure), nil
}
