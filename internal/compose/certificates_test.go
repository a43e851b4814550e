package compose_test

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const presentsTLS = "protocol: TERMINATED_HTTPS, certificate: {secret: tls}"

func balancerWith(listener string) string {
	return rig.Doc2("LoadBalancer/shop", "subnet: {existing: net}, listeners: [{port: 443, "+listener+"}]")
}

func expandFiles(t *testing.T, files map[string]string) (estate, resource.Problems) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	manifests, problems := manifest.Load(t.Context(), tree, ".", manifest.Options{Kinds: compose.Catalog()})
	resources, more := compose.Expand(manifests, compose.Clouds{})
	return index(resources), append(problems, more...)
}

func TestACertificateThatOctaviaCouldNotUseIsAnErrorAtItsField(t *testing.T) {
	good, other := rig.NewCertificate(t, "shop.example.org", 1), rig.NewCertificate(t, "shop.example.org", 2)
	leaf := strings.TrimSuffix(good.Chain, good.Authority)
	keyLine := strings.Split(good.Key, "\n")[2]
	pair := func(chain, key string) string { return rig.Certificate{Chain: chain, Key: key}.Secret("tls") }
	for name, c := range map[string]struct{ secret, message string }{
		"another's key":       {pair(good.Chain, other.Key), `tls.key is not the private key of the first certificate in tls.crt, which is for "shop.example.org"`},
		"the issuer first":    {pair(good.Authority+leaf, good.Key), "comes before its issuers"},
		"the two swapped":     {pair(good.Key, good.Chain), "block 1 of tls.crt is no certificate"},
		"the key in both":     {pair(good.Chain+good.Key, good.Key), "block 3 of tls.crt is no certificate"},
		"an empty value":      {pair("", good.Key), "tls.crt is not PEM"},
		"a key with no armor": {pair(good.Chain, keyLine), "tls.key is not PEM"},
		"folded lines":        {pair(good.Chain, strings.ReplaceAll(good.Key, "\n", " ")), "tls.key has a damaged PEM block"},
		"a chain cut short":   {pair(good.Chain[:len(good.Chain)-40], good.Key), "tls.crt has a damaged PEM block"},
		"a lost line":         {pair(strings.Replace(good.Chain, strings.Split(leaf, "\n")[2]+"\n", "", 1), good.Key), "certificate 1 of tls.crt cannot be read"},
		"a passphrase":        {pair(good.Chain, strings.ReplaceAll(good.Key, "PRIVATE", "ENCRYPTED PRIVATE")), "tls.key has a passphrase"},
		"Ed25519":             {rig.CertificateWithKey(t, "shop.example.org", ed25519.NewKeyFromSeed(make([]byte, 32))).Secret("tls"), "use RSA or ECDSA"},
		"no key":              {rig.Doc("Secret/tls", fmt.Sprintf("stringData: {tls.crt: %q}", good.Chain)), `secret "tls" has no key "tls.key"`},
		"a generated key": {
			rig.Doc2("Secret/tls", fmt.Sprintf("stringData: {tls.crt: %q}, generate: {tls.key: {type: ssh}}", good.Chain)), `tls.key of secret "tls" is generated`,
		},
		"a misspelt name": {good.Secret("tsl"), `did you mean "tsl"?`},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := expandFiles(t, map[string]string{"shop.yaml": balancerWith(presentsTLS), "tls.yaml": c.secret})
			errs, _ := problems.Split()
			require.Len(t, errs, 1, problems.Error())
			assert.Contains(t, errs.Error(), "shop.yaml:7:")
			assert.Contains(t, errs.Error(), c.message)
			assert.NotContains(t, problems.Error(), keyLine)
		})
	}
}

func TestTLSFieldsThatCannotWorkAreErrors(t *testing.T) {
	for listener, message := range map[string]string{
		"protocol: TERMINATED_HTTPS":                                        "needs a certificate",
		"protocol: HTTPS, certificate: {secret: tls}":                       "certificate needs protocol: TERMINATED_HTTPS",
		"protocol: HTTP, tlsVersions: TLSv1.3":                              "tlsVersions needs protocol: TERMINATED_HTTPS",
		"protocol: TERMINATED_HTTPS, certificate: {}":                       "either {secret: name} or {existing: name}",
		"protocol: TERMINATED_HTTPS, certificate: {secret: a, existing: b}": "either {secret: name} or {existing: name}",
		presentsTLS + ", tlsVersions: []":                                   "tlsVersions is empty",
		presentsTLS + ", tlsVersions: TLSv1.4":                              "is not one of",
		presentsTLS + ", tlsCiphers: " + strings.Repeat("A", 2049):          "2048 characters",
		"protocol: UDP, memberTLS: true":                                    "cannot encrypt",
		"memberTLS: {enabled: false, ca: {secret: tls}}":                    "memberTLS is off",
	} {
		_, problems := expandFiles(t, map[string]string{"shop.yaml": balancerWith(listener)})
		errs, _ := problems.Split()
		assert.Contains(t, errs.Error(), message, listener)
	}
}

func TestListenersFindTheSecretThatKustomizeGeneratesAndRenames(t *testing.T) {
	c := rig.NewCertificate(t, "shop.example.org", 1)
	resources, problems := expandFiles(t, map[string]string{
		"kustomization.yaml": `{namePrefix: prod-, resources: [shop.yaml], secretGenerator: [{name: tls, type: kubernetes.io/tls, files: [tls.crt, tls.key, ca.crt]}]}`,
		"shop.yaml":          balancerWith(presentsTLS + ", sniCertificates: [tls], routes: [{path: /a, members: [], memberTLS: {ca: {secret: tls}}}]"),
		"tls.crt":            "# a comment of openssl's\r\n" + strings.ReplaceAll(c.Chain, "\n", "\r\n"), "tls.key": c.Key, "ca.crt": c.Authority,
	})
	require.Empty(t, problems.Error())
	assert.Regexp(t, `^prod-shop:prod-tls[-\w]* prod-shop:prod-tls[-\w]*:ca$`, strings.Join(resources.names("Certificate"), " "))
}
