package octavia

import (
	"encoding/pem"
	"maps"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const owaspCiphers = "TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:DHE-RSA-AES256-GCM-SHA384:" +
	"DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES256-GCM-SHA384:ECDHE-RSA-AES128-GCM-SHA256:DHE-RSA-AES256-SHA256:DHE-RSA-AES128-SHA256:" +
	"ECDHE-RSA-AES256-SHA384:ECDHE-RSA-AES128-SHA256"

// addTLS gives listeners and pools their attributes and checks for TLS.
func (s *service) addTLS() {
	reference := schema.Mutable(schema.Nullable(schema.ShortText), nil)
	names := func(values ...string) schema.Field {
		return schema.Mutable(schema.Nullable(schema.ListOf(schema.OneOf(values...), schema.Unbounded)), nil)
	}
	maps.Copy(s.listener.fields, schema.Fields{
		"default_tls_container_ref":   reference,
		"client_ca_tls_container_ref": reference,
		"sni_container_refs":          schema.Mutable(schema.ListOf(schema.ShortText, schema.Unbounded), []any{}),
		"tls_ciphers":                 schema.Mutable(schema.Nullable(schema.Text(0, 2048)), nil),
		"tls_versions":                names("SSLv3", "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"),
		"alpn_protocols":              names("h2", "http/1.1", "http/1.0"),
	})
	maps.Copy(s.pool.fields, schema.Fields{"tls_enabled": schema.Mutable(schema.Boolean, false), "ca_tls_container_ref": reference})

	checkListener, checkPool := s.listener.check, s.pool.check
	s.listener.check = func(r *core.Record, changed object) {
		s.checkTermination(r, changed)
		checkListener(r, changed)
	}
	s.pool.check = func(r *core.Record, changed object) {
		s.checkAuthority(r, changed["ca_tls_container_ref"])
		checkPool(r, changed)
	}
}

func (s *service) checkTermination(r *core.Record, changed object) {
	presents := r.Fields["default_tls_container_ref"] != nil || len(attr.List(r.Fields["sni_container_refs"])) > 0
	if r.Fields["protocol"] != "TERMINATED_HTTPS" {
		if presents {
			core.Reject(400, "Validation failure: Certificate container references are not allowed on %s protocol listeners.", r.Str("protocol"))
		}
		return
	}
	// An update may take the last certificate away.
	if !presents && attr.Has(changed, "protocol") {
		core.Reject(400, "Validation failure: An SNI or default certificate container reference must be provided for TERMINATED_HTTPS protocol listeners.")
	}
	for _, url := range append([]any{changed["default_tls_container_ref"]}, attr.List(changed["sni_container_refs"])...) {
		if url != nil {
			s.checkCertificate(r, attr.Str(url))
		}
	}
	s.checkAuthority(r, changed["client_ca_tls_container_ref"])
	for name, usual := range (object{
		"tls_ciphers": owaspCiphers, "tls_versions": []any{"TLSv1.2", "TLSv1.3"}, "alpn_protocols": []any{"h2", "http/1.1", "http/1.0"},
	}) {
		if r.Fields[name] == nil {
			changed[name] = usual
		} else if list, isList := r.Fields[name].([]any); isList && len(list) == 0 {
			core.Reject(400, "Validation failure: Empty %s list. Either specify at least one or remove this parameter to use the default.", name)
		}
	}
}

func (s *service) checkCertificate(r *core.Record, url string) {
	if s.barbican.IsCertificateContainer(r.Project, url) {
		return
	}
	if _, _, _, err := pkcs12.DecodeChain(s.payload(r, url), ""); err != nil {
		core.Reject(400, "The PKCS12 bundle is unreadable. Please check the PKCS12 bundle validity. In addition, make sure it does not require a pass phrase.")
	}
}

func (s *service) checkAuthority(r *core.Record, url any) {
	if url == nil {
		return
	}
	if block, _ := pem.Decode(s.payload(r, attr.Str(url))); block == nil || block.Type != "CERTIFICATE" {
		core.Reject(400, "Validation failure: The client authentication CA certificate is invalid. It must be a valid x509 PEM format certificate.")
	}
}

func (s *service) payload(r *core.Record, url string) []byte {
	payload := s.barbican.Payload(r.Project, url)
	if payload == nil {
		core.Reject(400, "Could not retrieve certificate: ['%s']", url)
	}
	return payload
}
