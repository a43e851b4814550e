package octavia

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/barbican"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// TerminatedHTTPS is the protocol of a listener that decrypts, and speaks HTTP to its members.
const TerminatedHTTPS = "TERMINATED_HTTPS"

// ListenerTLS holds the fields of a listener's entry that are about TLS.
type ListenerTLS struct {
	Certificate     *CertificateSource  `json:"certificate" doc:"For TERMINATED_HTTPS: what it presents, from the keys tls.crt and tls.key of a Secret, or from Barbican."`
	SNICertificates []CertificateSource `json:"sniCertificates" spec:"set" doc:"Further certificates, each for the clients that ask for one of its names."`
	TLSVersions     []string            `json:"tlsVersions" spec:"many,set" enum:"SSLv3,TLSv1,TLSv1.1,TLSv1.2,TLSv1.3" doc:"The versions that clients may use. Default: the cloud's, usually TLSv1.2 and TLSv1.3."`
	TLSCiphers      []string            `json:"tlsCiphers" spec:"many" doc:"The ciphers that clients may use, in OpenSSL's names and the best first. Default: the cloud's."`
	ALPNProtocols   []string            `json:"alpnProtocols" spec:"many" enum:"h2,http/1.1,http/1.0" doc:"The protocols that clients are offered, the best first. Default: the cloud's."`
}

// CertificateSource says where a certificate comes from.
type CertificateSource struct {
	Secret   string           `json:"secret" spec:"short,fromgit" doc:"The name of a Secret, whose content osgitops stores in Barbican."`
	Existing *resource.Filter `json:"existing" doc:"A secret or a certificate container that Barbican has: its name or its ID."`
}

// MemberTLS says how connections to members are encrypted.
type MemberTLS struct {
	Enabled *bool              `json:"enabled" spec:"short" default:"true" doc:"Whether they are."`
	CA      *CertificateSource `json:"ca" doc:"The authorities that must have signed the members' certificates, from the key ca.crt of a Secret, or from Barbican. Default: any certificate passes."`
}

var (
	_ resource.Validator = (*CertificateSource)(nil)
	_ resource.Validator = (*MemberTLS)(nil)
)

// Validate implements resource.Validator.
func (c *CertificateSource) Validate(errs *resource.FieldErrors) {
	if (c.Secret == "") == (c.Existing == nil) {
		errs.Add("", "a certificate is either {secret: name} or {existing: name}")
	}
}

// Validate implements resource.Validator.
func (m *MemberTLS) Validate(errs *resource.FieldErrors) {
	if m.CA != nil && !m.isOn() {
		errs.Add("ca", "memberTLS is off, so nothing is checked against its ca; remove one of the two")
	}
}

func (m *MemberTLS) isOn() bool { return m != nil && !rest.IsOff(m.Enabled) }

// maxCiphers is the length of the longest list of ciphers that Octavia takes.
const maxCiphers = 2048

func (t *ListenerTLS) validateTLS(protocol string, errs *resource.FieldErrors) {
	if protocol == TerminatedHTTPS && t.Certificate == nil && len(t.SNICertificates) == 0 {
		errs.Add("protocol", "a %s listener needs a certificate; add certificate: {secret: name}", protocol)
	}
	for _, f := range []struct {
		name          string
		stated, empty bool
	}{
		{"certificate", t.Certificate != nil, false},
		{"sniCertificates", len(t.SNICertificates) > 0, false},
		{"tlsVersions", t.TLSVersions != nil, len(t.TLSVersions) == 0},
		{"tlsCiphers", t.TLSCiphers != nil, len(t.TLSCiphers) == 0 || slices.Contains(t.TLSCiphers, "")},
		{"alpnProtocols", t.ALPNProtocols != nil, len(t.ALPNProtocols) == 0},
	} {
		switch {
		case !f.stated:
		case protocol != TerminatedHTTPS:
			errs.Add(f.name, "%s needs protocol: %s, as a %s listener decrypts nothing", f.name, TerminatedHTTPS, protocol)
		case f.empty:
			errs.Add(f.name, "%s is empty, so no client could connect; list some, or leave the key out", f.name)
		}
	}
	if len(strings.Join(t.TLSCiphers, ":")) > maxCiphers {
		errs.Add("tlsCiphers", "tlsCiphers is longer than the %d characters that Octavia takes; list fewer", maxCiphers)
	}
}

// SecretNames returns the places where the balancer names a Secret.
func (b *LoadBalancer) SecretNames() (names []*string) {
	add := func(c *CertificateSource) {
		if c != nil && c.Secret != "" {
			names = append(names, &c.Secret)
		}
	}
	for _, l := range b.Listeners {
		add(l.Certificate)
		for i := range l.SNICertificates {
			add(&l.SNICertificates[i])
		}
		if l.MemberTLS != nil {
			add(l.MemberTLS.CA)
		}
		for _, route := range l.Routes {
			if route.MemberTLS != nil {
				add(route.MemberTLS.CA)
			}
		}
	}
	return names
}

// checkMemberTLS refuses what the OVN provider would accept, and then send in the clear.
func (p provider) checkMemberTLS(on bool) error {
	if p == ovn && on {
		return errors.New("provider ovn cannot encrypt connections to members; remove memberTLS, or use another provider")
	}
	return nil
}

// Termination holds the fields with which a listener decrypts, as Octavia has them. The usual values are Octavia's own defaults.
type Termination struct {
	Certificate     *resource.Ref  `json:"certificate" ref:"Certificate" spec:"always" doc:"What it presents."`
	SNICertificates []resource.Ref `json:"sniCertificates" ref:"Certificate" spec:"always,set" doc:"What it presents for other names."`
	TLSVersions     []string       `json:"tlsVersions" api:"tls_versions" spec:"set,revocable" usual:"TLSv1.2,TLSv1.3" doc:"The versions of TLS."`
	TLSCiphers      string         `json:"tlsCiphers" api:"tls_ciphers" spec:"revocable" usual:"TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:DHE-RSA-AES256-GCM-SHA384:DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES256-GCM-SHA384:ECDHE-RSA-AES128-GCM-SHA256:DHE-RSA-AES256-SHA256:DHE-RSA-AES128-SHA256:ECDHE-RSA-AES256-SHA384:ECDHE-RSA-AES128-SHA256" doc:"The ciphers, with colons between them."`
	ALPNProtocols   []string       `json:"alpnProtocols" api:"alpn_protocols" spec:"revocable" usual:"h2,http/1.1,http/1.0" doc:"The protocols that clients are offered."`
}

// Encryption holds the fields with which a pool encrypts, as Octavia has them.
type Encryption struct {
	TLSEnabled *bool         `json:"tlsEnabled" api:"tls_enabled" spec:"revocable" usual:"false" doc:"Whether connections to the members are encrypted."`
	CA         *resource.Ref `json:"ca" ref:"Certificate" spec:"revocable" doc:"What the members' certificates are checked against."`
}

func (e *Encryption) isOn() bool { return e.TLSEnabled != nil && *e.TLSEnabled }

func certificateAt(url string) *resource.Ref { return resource.ByID(barbican.IDOf(url)) }

// readOtherSecrets notes the attributes that name a secret and have no field, so that such a secret is not deleted.
func readOtherSecrets(a rest.Attributes, o *resource.Object, names ...string) {
	for _, name := range a.InUse(names...) {
		o.Unsupported = append(o.Unsupported, name)
		o.Links = append(o.Links, resource.Needs("", *certificateAt(a.Text(name))))
	}
}

func (t *Termination) readTLS(a rest.Attributes, o *resource.Object) {
	t.Certificate = certificateAt(a.Text("default_tls_container_ref"))
	for _, url := range rest.Get[[]string](a, "sni_container_refs") {
		t.SNICertificates = append(t.SNICertificates, resource.Ref{ID: barbican.IDOf(url)})
	}
	readOtherSecrets(a, o, "client_ca_tls_container_ref", "client_crl_container_ref")
	o.Unsupported = append(o.Unsupported, a.InUse("hsts_max_age")...)
}

func (e *Encryption) readTLS(a rest.Attributes, o *resource.Object) {
	e.CA = certificateAt(a.Text("ca_tls_container_ref"))
	readOtherSecrets(a, o, "tls_container_ref", "crl_container_ref")
}

// Create is the collection's, with the certificates that the part names.
func (p parts[S]) Create(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := p.Body(s, w)
	if err := addCertificates(ctx, s, w, body); err != nil {
		return nil, err
	}
	return p.Post(ctx, s, w, body)
}

// Update is the collection's too. A listener goes from its old certificates to its new ones in this one call.
func (p parts[S]) Update(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := p.Body(s, w)
	if err := addCertificates(ctx, s, w, body); err != nil {
		return nil, err
	}
	return p.Put(ctx, s, w.Object.ID, body)
}

// addCertificates puts into the body of a listener or a pool the URLs of the certificates that a write sets.
func addCertificates(ctx context.Context, s *rest.Session, w resource.Write, body map[string]any) error {
	urls := map[string][]string{}
	for _, at := range resource.AllRefs(w.Spec) {
		if at.Field.Ref != "Certificate" || w.Object != nil && !w.Changes(at.Top.Name) {
			continue
		}
		url, err := barbican.URL(ctx, s, *at.Ref)
		if err != nil {
			return err
		}
		urls[at.Top.Name] = append(urls[at.Top.Name], url)
	}
	for field, attribute := range map[string]string{"certificate": "default_tls_container_ref", "ca": "ca_tls_container_ref"} {
		if len(urls[field]) > 0 {
			body[attribute] = urls[field][0]
		} else if w.Changes(field) {
			body[attribute] = nil
		}
	}
	if sni := urls["sniCertificates"]; len(sni) > 0 || w.Changes("sniCertificates") {
		body["sni_container_refs"] = append([]string{}, resource.WithoutRepeats(sni)...)
	}
	return nil
}

// exportTLS returns the fields of the listener's entry, less those that have Octavia's defaults.
func (t *Termination) exportTLS(d resource.Drafts, protocol string) (entry ListenerTLS) {
	if protocol != TerminatedHTTPS {
		return entry
	}
	entry.Certificate = exportCertificate(d, t.Certificate)
	for _, ref := range t.SNICertificates {
		entry.SNICertificates = append(entry.SNICertificates, *exportCertificate(d, &ref))
	}
	kind := resource.Kind{Spec: reflect.TypeFor[Termination]()}
	if versions := slices.Sorted(slices.Values(t.TLSVersions)); !slices.Equal(versions, kind.Field("tlsVersions").Usual) {
		entry.TLSVersions = versions
	}
	if !slices.Equal(t.ALPNProtocols, kind.Field("alpnProtocols").Usual) {
		entry.ALPNProtocols = append(entry.ALPNProtocols, t.ALPNProtocols...)
	}
	if t.TLSCiphers != "" && t.TLSCiphers != kind.Field("tlsCiphers").Usual[0] {
		entry.TLSCiphers = strings.Split(t.TLSCiphers, ":")
	}
	return entry
}

func (e *Encryption) exportTLS(d resource.Drafts) *MemberTLS {
	if !e.isOn() {
		return nil
	}
	return &MemberTLS{Enabled: new(true), CA: exportCertificate(d, e.CA)}
}

// exportCertificate looks a certificate up by its name, or by its ID if the name does not tell it from the others.
func exportCertificate(d resource.Drafts, ref *resource.Ref) *CertificateSource {
	if ref == nil {
		return nil
	}
	filter := &resource.Filter{NameOrID: ref.ID}
	o := d.Object("Certificate", ref.ID)
	if o != nil && o.Name != "" && !slices.ContainsFunc(d.Objects("Certificate"), func(other *resource.Object) bool { return other != o && other.Name == o.Name }) {
		filter.NameOrID = o.Name
	}
	return &CertificateSource{Existing: filter}
}
