package barbican

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// A create cannot carry metadata, and nothing else of a secret can change. So the first marker travels in the attribute "mode",
// which is free text, and any later one is an entry of the metadata that overrides it.
//
// The expiry is in the name. Barbican's own "expiration" would hide the secret from that moment on, and Octavia could then
// no longer rebuild the load balancer.
const (
	expiryInName = " until "
	// released is the entry of metadata that takes the first marker back.
	released = "released"
	// urlOutput holds the URL that Octavia knows a certificate by.
	urlOutput = "url"
)

// Certificate is the spec of a TLS certificate in Barbican. An observed one is empty.
type Certificate struct {
	Chain      *resource.Payload `json:"chain" spec:"immutable,writeonly" doc:"A server's certificate and its issuers or, with no key, authorities to trust."`
	PrivateKey *resource.Payload `json:"privateKey" spec:"immutable,writeonly" doc:"The server's private key."`
}

// CertificateKind defines Certificate.
func CertificateKind() rest.Kind {
	return rest.Define(client.KeyManager, resource.Def[*Certificate]{
		Doc:      "A TLS certificate that a load balancer uses, as Barbican has it.",
		Internal: true, PartOf: "listeners", OnDemand: true, Contained: true,
		Duration:  time.Second,
		Summary:   (*Certificate).summary,
		Preflight: (*Certificate).preflight,
		Prepare:   []func(*resource.Estate){keepNamed, orderReplacements},
		// Its content cannot be exported, so the listeners that use it look it up.
		Export: func(_ *Certificate, d resource.Drafts, o *resource.Object) error {
			d.Drop(o)
			return nil
		},
	}, rest.Driver{
		List: listCertificates, Get: getCertificate, Find: findContainers,
		Create: createCertificate, Update: updateCertificate, Delete: deleteCertificate,
	})
}

func (c *Certificate) summary() string {
	if c.Chain == nil {
		return ""
	}
	chain, err := parseChain(c.Chain)
	if err != nil {
		return "from Secret " + c.Chain.Secret // it is not decrypted
	}
	return fmt.Sprintf("for %s until %s", subject(chain[0]), expiry(chain).Format(time.DateOnly))
}

// Check returns why Octavia could not use the content. It needs both payloads in the clear.
func (c *Certificate) Check() error {
	_, _, err := c.parse()
	return err
}

func (c *Certificate) parse() (chain []*x509.Certificate, key any, err error) {
	chain, err = parseChain(c.Chain)
	if err != nil || c.PrivateKey == nil {
		return chain, nil, err
	}
	key, err = parseKey(c.PrivateKey, chain[0])
	if err == nil && len(chain[0].DNSNames) == 0 && chain[0].Subject.CommonName == "" {
		err = fmt.Errorf("the first certificate in %s has neither a common name nor a DNS name, and Octavia needs one", c.Chain.Key)
	}
	return chain, key, err
}

// expiry is that of the first certificate. An issuer that expires sooner may be a cross-signature which no client needs.
func expiry(chain []*x509.Certificate) time.Time { return chain[0].NotAfter.UTC() }

// createCertificate stores PKCS#12 with no password, the only form that Octavia reads, or authorities as PEM. It sets no ACL:
// Octavia adds its own user with the caller's token when a listener or a pool names the secret.
func createCertificate(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c := w.Spec.(*Certificate)
	if c.Chain == nil {
		return nil, resource.Errorf(resource.Terminal, "no Secret gives its content; write {secret: name} where it is used")
	}
	chain, key, err := c.parse()
	if err != nil {
		return nil, resource.Errorf(resource.Terminal, "%w", err)
	}
	payload := encodeChain(chain)
	if key != nil {
		payload, err = pkcs12.Passwordless.Encode(key, chain[0], chain[1:], "")
		if err != nil {
			return nil, resource.Errorf(resource.Terminal, "its key cannot be written as PKCS#12; use RSA or ECDSA")
		}
	}
	reply, err := secrets().call(ctx, s, request(http.MethodPost, secrets().path, map[string]any{
		"name": w.Marker.Key.Name + expiryInName + expiry(chain).Format(time.RFC3339), "mode": w.Marker.String(), "secret_type": "opaque",
		"payload": base64.StdEncoding.EncodeToString(payload), "payload_content_type": "application/octet-stream", "payload_content_encoding": "base64",
	}))
	if err != nil {
		return nil, err
	}
	return &resource.Object{ID: IDOf(reply.Text(secrets().urlAttribute)), Spec: &Certificate{}, Marker: w.Marker, State: resource.Busy}, nil
}

// updateCertificate writes the marker, which is all that can change.
func updateCertificate(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	entry := map[string]string{"key": rest.MarkerKey, "value": cmp.Or(resource.Mark("", w.Marker), released)}
	path := secrets().at(w.Object.ID) + "/metadata"
	err := s.Do(ctx, request(http.MethodPut, path+"/"+rest.MarkerKey, entry), nil)
	if client.IsNotFound(err) {
		err = s.Do(ctx, request(http.MethodPost, path, entry), nil)
	}
	return nil, err
}

func deleteCertificate(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return s.Do(ctx, request(http.MethodDelete, secrets().at(o.ID), nil), nil)
}

// listCertificates returns all of the project's secrets, since only the payload would show which are certificates.
func listCertificates(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := secrets().list(ctx, s, url.Values{"sort": {"created:asc"}})
	if err != nil {
		return nil, err
	}
	return rest.ReadEach(ctx, entries, func(ctx context.Context, a rest.Attributes) (*resource.Object, error) {
		return readSecret(ctx, s, a)
	})
}

func getCertificate(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	a, err := secrets().get(ctx, s, id)
	if err == nil {
		return readSecret(ctx, s, a)
	}
	if !client.IsNotFound(err) {
		return nil, err
	}
	a, err = containers().get(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return object(containers(), a), nil
}

// findContainers returns the containers in which older tools keep a certificate and its key apart. They can only be looked up.
func findContainers(ctx context.Context, s *rest.Session, filters []*resource.Filter) (objects []*resource.Object, err error) {
	if len(filters) == 0 {
		return nil, nil
	}
	entries, err := containers().list(ctx, s, url.Values{"type": {"certificate"}})
	for _, a := range entries {
		objects = append(objects, object(containers(), a))
	}
	return objects, err
}

func object(c collection, a rest.Attributes) *resource.Object {
	reference := a.Text(c.urlAttribute)
	o := &resource.Object{
		ID: IDOf(reference), Name: a.Text("name"), Spec: &Certificate{}, Created: a.Time("created"), Status: a.Text("status"),
		Outputs: resource.Values{urlOutput: reference},
	}
	if o.Status != "ACTIVE" {
		o.State = resource.Stalled
	}
	return o
}

// readSecret makes a further request only for a secret that osgitops has made.
func readSecret(ctx context.Context, s *rest.Session, a rest.Attributes) (*resource.Object, error) {
	o := object(secrets(), a)
	_, o.Marker = resource.Unmark(a.Text("mode"))
	if o.Marker == nil {
		return o, nil
	}
	_, written, _ := strings.Cut(o.Name, expiryInName)
	if _, err := time.Parse(time.RFC3339, written); err == nil {
		o.Outputs[resource.ExpiresAt] = written
	}
	var reply rest.Attributes
	if err := s.Do(ctx, request(http.MethodGet, secrets().at(o.ID)+"/metadata", nil), &reply); err != nil {
		return nil, err
	}
	if reply["metadata"] == nil {
		return nil, resource.Errorf(resource.Transient, "Barbican answered without the metadata of %s", o.ID)
	}
	if metadata := rest.Get[rest.Attributes](reply, "metadata"); metadata[rest.MarkerKey] != nil {
		o.Marker = rest.MarkerAmong(metadata, "Certificate")
	}
	return o, nil
}

// URL returns what Octavia knows a certificate by. It asks Barbican only if the reference has no more than an ID.
func URL(ctx context.Context, s *rest.Session, ref resource.Ref) (reference string, err error) {
	o := ref.Object
	if o == nil || o.Outputs[urlOutput] == nil {
		o, err = getCertificate(ctx, s, ref.ID)
		if err != nil {
			return "", fmt.Errorf("cannot read the certificate %s: %w", ref.ID, err)
		}
	}
	reference, _ = o.Outputs[urlOutput].(string)
	return reference, nil
}
