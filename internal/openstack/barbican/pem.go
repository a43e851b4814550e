package barbican

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// No error of this file quotes its input or passes on a parser's message, since a private key may be in the wrong place.

// The keys of a Secret that hold a certificate, as Kubernetes names them.
const (
	ChainKey      = "tls.crt"
	PrivateKeyKey = "tls.key"
	AuthorityKey  = "ca.crt"
)

// blocks returns the PEM blocks of a payload. Text around them is allowed, but a damaged block is not passed over.
func blocks(p *resource.Payload) (found []*pem.Block, err error) {
	for block, rest := pem.Decode([]byte(p.Text)); block != nil; block, rest = pem.Decode(rest) {
		found = append(found, block)
	}
	begun := max(strings.Count(string(p.Text), "-----BEGIN"), strings.Count(string(p.Text), "-----END"))
	switch {
	case begun == 0:
		return nil, fmt.Errorf("%s is not PEM; put the text that starts with -----BEGIN under stringData, or its base64 under data", p.Key)
	case begun != len(found):
		return nil, fmt.Errorf("%s has a damaged PEM block; copy the whole file again, and keep its line breaks with |", p.Key)
	}
	return found, nil
}

// parseChain returns the certificates of a payload, of which there is at least one.
func parseChain(p *resource.Payload) (chain []*x509.Certificate, err error) {
	found, err := blocks(p)
	if err != nil {
		return nil, err
	}
	for i, block := range found {
		if block.Type != "CERTIFICATE" {
			return nil, fmt.Errorf("block %d of %s is no certificate; keep only certificates there", i+1, p.Key)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d of %s cannot be read; copy the whole file again", i+1, p.Key)
		}
		chain = append(chain, certificate)
	}
	return chain, nil
}

// parseKey returns the private key of a certificate, if Octavia can use it.
func parseKey(p *resource.Payload, of *x509.Certificate) (any, error) {
	found, err := blocks(p)
	if err != nil {
		return nil, err
	}
	for _, block := range found {
		if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
			return nil, fmt.Errorf("%s has a passphrase; remove that with openssl pkey, and encrypt the Secret with sops", p.Key)
		}
	}
	pair, err := tls.X509KeyPair(encodeChain([]*x509.Certificate{of}), []byte(p.Text))
	if err != nil {
		return nil, fmt.Errorf("%s is not the private key of the first certificate in %s, which is for %s; "+
			"check that the two belong together, and that the server's certificate comes before its issuers", p.Key, ChainKey, subject(of))
	}
	if _, is := pair.PrivateKey.(ed25519.PrivateKey); is {
		return nil, errors.New("it has an Ed25519 key, which Octavia cannot load; use RSA or ECDSA")
	}
	return pair.PrivateKey, nil
}

func encodeChain(chain []*x509.Certificate) (text []byte) {
	for _, certificate := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

// subject says in quotes whom a certificate is for.
func subject(c *x509.Certificate) string {
	if len(c.DNSNames) > 0 {
		return fmt.Sprintf("%q", c.DNSNames[0])
	}
	return fmt.Sprintf("%q", c.Subject.CommonName)
}
