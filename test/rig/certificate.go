package rig

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// CertificateExpiry is when the certificates of tests expire. It is fixed, since plans show it.
const CertificateExpiry = "2099-01-01T00:00:00Z"

// Certificate is a server's certificate from an authority of its own, in PEM. Chain has the server's and then the authority's.
type Certificate struct{ Chain, Key, Authority string }

// NewCertificate returns a certificate for a host, with an ECDSA key. The same host and edition give the same one in every run,
// since golden plans hold digests of it.
func NewCertificate(t testing.TB, host string, edition int) Certificate {
	t.Helper()
	seed := sha256.Sum256(fmt.Append(nil, host, edition))
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:])
	require.NoError(t, err)
	return CertificateWithKey(t, host, key)
}

// CertificateWithKey is NewCertificate for a given key.
func CertificateWithKey(t testing.TB, host string, key crypto.Signer) Certificate {
	t.Helper()
	until, err := time.Parse(time.RFC3339, CertificateExpiry)
	require.NoError(t, err)
	return CertificateUntil(t, host, key, until)
}

// CertificateUntil is CertificateWithKey for a given expiry.
func CertificateUntil(t testing.TB, host string, key crypto.Signer, until time.Time) Certificate {
	t.Helper()
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, NotBefore: time.Unix(0, 0), NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, NotBefore: time.Unix(0, 0), NotAfter: until}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	seed := sha256.Sum256(der)
	signer := ed25519.NewKeyFromSeed(seed[:]) // its signatures have nothing random
	sign := func(template *x509.Certificate, key crypto.Signer) string {
		template.SerialNumber = big.NewInt(1)
		der, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), signer)
		require.NoError(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	c := Certificate{Authority: sign(authority, signer), Key: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))}
	c.Chain = sign(server, key) + c.Authority
	return c
}

// Secret returns the manifest of a Secret with the keys tls.crt, tls.key and ca.crt.
func (c Certificate) Secret(name string) string {
	return Doc("Secret/"+name, fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q, ca.crt: %q}", c.Chain, c.Key, c.Authority))
}
