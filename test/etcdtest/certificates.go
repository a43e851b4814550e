package etcdtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"
)

// writeCertificates makes an authority, and certificates for the members and for a client. It returns the members' flags.
func (c *Cluster) writeCertificates(folder string) []string {
	authority := c.issue(filepath.Join(folder, "ca"), nil, &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	server := filepath.Join(folder, "server")
	c.issue(server, &authority, &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		// A member is also a client of itself.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	client := c.issue(filepath.Join(folder, "client"), &authority, &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})

	c.CA = filepath.Join(folder, "ca.crt")
	c.Cert = filepath.Join(folder, "client.crt")
	c.Key = filepath.Join(folder, "client.key")
	c.TLS = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{client}}
	c.TLS.RootCAs.AddCert(authority.Leaf)
	return []string{"--cert-file", server + ".crt", "--key-file", server + ".key", "--trusted-ca-file", c.CA, "--client-cert-auth"}
}

// issue writes path.crt and path.key. Without an authority, the certificate signs itself.
func (c *Cluster) issue(path string, authority *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(c.t, err)
	template.Subject = pkix.Name{CommonName: filepath.Base(path)}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	require.NoError(c.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(c.t, err)
	require.NoError(c.t, os.WriteFile(path+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	require.NoError(c.t, os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pair, err := tls.LoadX509KeyPair(path+".crt", path+".key")
	require.NoError(c.t, err)
	return pair
}
