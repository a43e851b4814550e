package compose

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/barbican"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// A certificate is a resource of its own, so that a Secret which cannot be read makes only that wait, and so that renewing it
// changes nothing of the load balancer's marker. The listeners of one balancer share one for each Secret.

// termination returns the TLS fields of a listener.
func (b *balancerExpansion) termination(l octavia.ListenerTLS) octavia.Termination {
	t := octavia.Termination{TLSVersions: l.TLSVersions, TLSCiphers: strings.Join(l.TLSCiphers, ":"), ALPNProtocols: l.ALPNProtocols}
	t.Certificate = b.x.certificate(b.balancer, b.at+".certificate", l.Certificate, false)
	for i := range l.SNICertificates {
		at := b.at + "." + resource.EntryPath("sniCertificates", i)
		t.SNICertificates = append(t.SNICertificates, *b.x.certificate(b.balancer, at, &l.SNICertificates[i], false))
	}
	return t
}

// encryption returns the TLS fields of the pool of a listener, or of one of its routes.
func (b *balancerExpansion) encryption(l *octavia.Listener, m *octavia.MemberTLS) octavia.Encryption {
	if m == nil {
		return octavia.Encryption{}
	}
	at := b.at
	if i := slices.IndexFunc(l.Routes, func(route octavia.Route) bool { return route.MemberTLS == m }); i >= 0 {
		at += "." + resource.EntryPath("routes", i)
	}
	return octavia.Encryption{TLSEnabled: m.Enabled, CA: b.x.certificate(b.balancer, at+".memberTLS.ca", m.CA, true)}
}

// certificate returns the reference for a source at a path of the balancer, and adds the resource that a Secret stands for.
func (x *expansion) certificate(balancer *resource.Resource, at string, source *octavia.CertificateSource, isAuthority bool) *resource.Ref {
	switch {
	case source == nil:
		return nil
	case source.Existing != nil:
		return &resource.Ref{Existing: resource.Clone(source.Existing)}
	}
	from := func(key string) *resource.Payload { return &resource.Payload{Secret: source.Secret, Key: key} }
	suffix, spec := ":"+source.Secret, &barbican.Certificate{Chain: from(barbican.ChainKey), PrivateKey: from(barbican.PrivateKeyKey)}
	if isAuthority {
		suffix, spec = suffix+":ca", &barbican.Certificate{Chain: from(barbican.AuthorityKey)}
	}
	part := barbican.PartOf(balancer, suffix, spec)
	if x.byKey[part.Key] == nil && x.add(part) {
		part.Blocked = balancer.Blocked
		x.bindCertificate(balancer, part, at)
	}
	return new(part.Ref())
}

// bindCertificate gives a certificate its content, and checks that unless it is still encrypted.
func (x *expansion) bindCertificate(balancer, part *resource.Resource, at string) {
	spec := part.Spec.(*barbican.Certificate)
	name := spec.Chain.Secret
	var secret *Secret
	if m := x.manifests[resource.Key{Kind: secretKindName, Name: name}]; m != nil {
		secret, _ = m.Spec.(*Secret)
	}
	// Problems are reported at the balancer's own field, while only the certificate waits.
	user := *balancer
	user.Blocked = ""
	readable := secret != nil
	resource.EachPayload(spec, func(p *resource.Payload, _ resource.Place) {
		if user.Blocked != "" || x.faulty[balancer.Origin()] {
			readable = false
			return
		}
		if secret != nil && slices.Contains(secret.Keys(), p.Key) && secret.Values[p.Key].Source == "" {
			x.failField(&user, at, "the key %s of secret %q is generated, and a certificate cannot be; put it under stringData", p.Key, name)
			return
		}
		x.bindPayload(&user, p, at, false)
		readable = readable && (p.Text != "" || !secret.Encrypted[p.Key])
	})
	if user.Blocked != "" {
		part.Blocked = user.Blocked
	}
	if !readable || user.Blocked != "" || x.faulty[balancer.Origin()] {
		return
	}
	if err := spec.Check(); err != nil {
		x.failField(balancer, at, "secret %q: %v", name, err)
	}
}
