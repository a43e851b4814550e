package conformance

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(tlsRows)

func tlsSubnet() string {
	return rig.Doc("Network/net", "") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24")
}

// terminating is a balancer named shop, with one listener that has the given fields too.
func terminating(listener string, policy ...string) string {
	return rig.Doc("LoadBalancer/shop", "subnet: net, listeners: [{port: 443, protocol: TERMINATED_HTTPS, monitor: none, "+listener+"}]", policy...)
}

// storedSecrets returns the names of the project's secrets by their IDs, less the balancer's name and the expiry.
func storedSecrets(p *rig.Project) map[string]string {
	names := map[string]string{}
	for _, secret := range entriesAt(p, client.KeyManager, "secrets") {
		name := strings.TrimSuffix(fmt.Sprint(secret["name"]), " until "+rig.CertificateExpiry)
		names[path.Base(fmt.Sprint(secret["secret_ref"]))] = name[strings.Index(name, ":")+1:]
	}
	return names
}

// certificatesInUse says which secrets the only listener and its pool name, and checks that Barbican has no others.
func certificatesInUse(p *rig.Project) string {
	stored, listener := storedSecrets(p), octavia(p, "listeners")[0]
	var used []string
	names := func(urls ...any) (names []string) {
		for _, url := range urls {
			if url != nil {
				used = append(used, path.Base(fmt.Sprint(url)))
				names = append(names, stored[used[len(used)-1]])
			}
		}
		slices.Sort(names)
		return names
	}
	text := fmt.Sprint(names(listener["default_tls_container_ref"]), names(listener["sni_container_refs"].([]any)...),
		names(octavia(p, "pools")[0]["ca_tls_container_ref"]))
	assert.Len(p.T, stored, len(resource.WithoutRepeats(used)), "secrets in Barbican")
	return text
}

func tlsRows() []row {
	listener := func(more string) string {
		return "[{port: 443, protocol: TERMINATED_HTTPS, monitor: none, " + more + "}]"
	}
	return []row{{
		kind: "LoadBalancer", title: "TLS", service: client.KeyManager, context: tlsSubnet(),
		prepare: func(p *rig.Project) string {
			return rig.NewCertificate(p.T, "shop.example.org", 1).Secret("shop") + rig.NewCertificate(p.T, "api.example.org", 1).Secret("api")
		},
		spec: fields{"subnet": "net", "listeners": listener("certificate: {secret: shop}")},
		check: func(p *rig.Project, _ string) {
			assert.Equal(p.T, "[shop] [] []", certificatesInUse(p))
			assert.Equal(p.T, []string{"HTTP false"}, columns(octavia(p, "pools"), "protocol", "tls_enabled"))
		},
		changes: []change{{
			set: fields{"listeners": listener(`certificate: {secret: shop}, sniCertificates: [{secret: api}, {secret: shop}], tlsVersions: TLSv1.3,
  tlsCiphers: [TLS_AES_256_GCM_SHA384, TLS_AES_128_GCM_SHA256], alpnProtocols: [http/1.1], memberTLS: {ca: {secret: api}}`)},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, "[shop] [api shop] [api:ca]", certificatesInUse(p))
				assert.Equal(p.T, []string{"[TLSv1.3] TLS_AES_256_GCM_SHA384:TLS_AES_128_GCM_SHA256 [http/1.1]"},
					columns(octavia(p, "listeners"), "tls_versions", "tls_ciphers", "alpn_protocols"))
				assert.Equal(p.T, []string{"true"}, columns(octavia(p, "pools"), "tls_enabled"))
			},
		}, {
			set: fields{"listeners": listener("sniCertificates: [{secret: api}], memberTLS: true")},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, "[] [api] []", certificatesInUse(p))
				assert.Equal(p.T, []string{"[TLSv1.2 TLSv1.3] [h2 http/1.1 http/1.0]"}, columns(octavia(p, "listeners"), "tls_versions", "alpn_protocols"))
				assert.Contains(p.T, octavia(p, "listeners")[0]["tls_ciphers"], "ECDHE-RSA")
			},
		}, {
			set: fields{"listeners": listener("certificate: {secret: shop}")},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, "[shop] [] []", certificatesInUse(p))
				assert.Equal(p.T, []string{"false"}, columns(octavia(p, "pools"), "tls_enabled"))
			},
		}},
		drift: func(p *rig.Project, _ string) {
			for id := range storedSecrets(p) {
				p.ByHand(client.KeyManager, http.MethodDelete, "secrets/"+id, nil)
			}
		},
		noAdoption: "a certificate that was released stays in Barbican; TestAReleasedCertificateStaysAndCanBeLookedUp has that",
	}}
}

func TestARenewedCertificateNeedsNoApprovalAndKeepsTheListener(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.NeedsService(client.KeyManager)
	p.StopTranscript() // an RSA key cannot be made the same twice
	site := tlsSubnet() + terminating("certificate: {secret: tls}", "protect: true", "replace: approve", "onDelete: approve")
	first := p.Apply(site + rig.NewCertificate(t, "shop.example.org", 1).Secret("tls"))
	assert.Equal(t, rig.CertificateExpiry, p.StatusOf(first.Last, "Certificate/shop:tls").Object.Outputs[resource.ExpiresAt])

	p.LoseState()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	renewed := rig.CertificateWithKey(t, "shop.example.org", key)
	second := p.Apply(site + renewed.Secret("tls"))
	assert.Equal(t, []string{"replace Certificate/shop:tls", "update BalancerListener/shop:terminated_https-443"}, rig.Steps(second.Done))
	assert.NotEqual(t, p.ID(first, "Certificate/shop:tls"), p.ID(second, "Certificate/shop:tls"))
	assert.Equal(t, "[tls] [] []", certificatesInUse(p))
	p.LoseState()
	p.Idle(site + renewed.Secret("tls"))

	// A generator of kustomize gives each new content a new name.
	site = strings.Replace(site, "secret: tls", "secret: tls-2", 1) + rig.NewCertificate(t, "shop.example.org", 3).Secret("tls-2")
	third := p.Apply(site)
	assert.Equal(t, "[tls-2] [] []", certificatesInUse(p))
	assert.Equal(t, p.ID(first, "BalancerListener/shop:terminated_https-443"), p.ID(third, "BalancerListener/shop:terminated_https-443"))

	renamed := strings.NewReplacer(`"shop"`, `"store"`, "protect: true", "protect: false, renamedFrom: shop").Replace(site)
	assert.Equal(t, p.ID(third, "Certificate/shop:tls-2"), p.ID(p.Apply(renamed), "Certificate/store:tls-2"))
	p.LoseState()
	p.Idle(renamed)
	p.Destroy()
	assert.Empty(t, storedSecrets(p))
}

func TestAReleasedCertificateStaysAndCanBeLookedUp(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.NeedsService(client.KeyManager)
	certificate := rig.NewCertificate(t, "shop.example.org", 1)
	const listener = "certificate: {secret: tls}, tlsVersions: TLSv1.3, memberTLS: {ca: {secret: tls}}"
	p.Apply(tlsSubnet() + certificate.Secret("tls") + terminating(listener, "onDelete: keep"))
	stored := storedSecrets(p)

	// While it is ours, an export names it, and applying that keeps it.
	_, text := exported(p, export.Options{Owner: p.Owner})
	assert.Contains(t, text, "certificate: {existing: 'shop:tls until "+rig.CertificateExpiry+"'}")
	assert.Empty(t, slices.DeleteFunc(p.Apply(text).Done, func(s *planner.Step) bool { return s.Action == planner.Update && len(s.Changes) == 0 }))
	p.Idle(text)

	assert.Equal(t, []string{"release Certificate/shop:tls", "release Certificate/shop:tls:ca", "release LoadBalancer/shop"},
		rig.Steps(p.Apply(tlsSubnet()).Done))

	// Older tools keep a certificate and its key apart, in a container.
	store := func(text string) any {
		return p.ByHand(client.KeyManager, http.MethodPost, "secrets", map[string]any{
			"payload": base64.StdEncoding.EncodeToString([]byte(text)), "payload_content_type": "application/octet-stream", "payload_content_encoding": "base64",
		})["secret_ref"]
	}
	container := p.ByHand(client.KeyManager, http.MethodPost, "containers", map[string]any{"name": "legacy", "type": "certificate", "secret_refs": []any{
		map[string]any{"name": "certificate", "secret_ref": store(certificate.Chain)}, map[string]any{"name": "private_key", "secret_ref": store(certificate.Key)},
	}})["container_ref"]
	p.ByHand(client.LoadBalancer, http.MethodPut, fmt.Sprint("lbaas/listeners/", octavia(p, "listeners")[0]["id"]),
		map[string]any{"listener": map[string]any{"sni_container_refs": []any{container}}})
	awaitBalancer(p)

	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.Empty(t, result.Notes)
	assert.Contains(t, text, "{existing: legacy}")
	assert.Contains(t, text, "tlsVersions: TLSv1.3")
	assert.NotContains(t, text, "tlsCiphers")
	assert.Contains(t, text, "ca: {existing: ")
	done := slices.DeleteFunc(p.Apply(text).Done, func(s *planner.Step) bool { return s.Action == planner.Update && len(s.Changes) == 0 })
	assert.Equal(t, []string{"adopt LoadBalancer/shop"}, rig.Steps(done))
	p.Destroy()
	assert.Subset(t, storedSecrets(p), stored)
}
