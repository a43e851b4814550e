package kinds

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// KeyPair is the spec of a Nova key pair.
type KeyPair struct {
	Name      *string `json:"name" api:"name" spec:"fixed" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	PublicKey string  `json:"publicKey" api:"public_key" spec:"required,immutable" doc:"An OpenSSH public key, or a certificate in PEM. Servers that exist keep the key that they were given."`
	Type      string  `json:"type" api:"type" spec:"immutable" enum:"ssh,x509" doc:"What publicKey holds. Nova's default is ssh."`
}

func keyPairKind() kind {
	return kind{resource.Kind{
		Name: "KeyPair", Spec: reflect.TypeFor[KeyPair](), Service: string(client.Compute), Duration: time.Second,
		Ownership: resource.Recorded, OnDemand: true, Contained: true, Offered: anyNameOffered,
		Doc: "A public key for logging in to servers. It belongs to the user, not the project, and cannot carry a marker: " +
			"one that was there before, with the same name and key, is used and never deleted.",
	}, keyPairDriver{}}
}

// Normalize implements resource.Normalizer.
func (k *KeyPair) Normalize() { k.PublicKey = strings.TrimSpace(k.PublicKey) }

var keyPairName = regexp.MustCompile(`^[A-Za-z0-9 @._-]+$`)

// Validate implements resource.Validator. It never quotes the key, which may be a private one by mistake.
func (k *KeyPair) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, k.Name)
	if k.Name != nil && !keyPairName.MatchString(*k.Name) {
		errs.Add("name", "name %q is not valid for a key pair: use letters, digits, spaces and @._-", *k.Name)
	}
	_, _, _, _, notSSH := ssh.ParseAuthorizedKey([]byte(k.PublicKey))
	switch {
	case strings.Contains(k.PublicKey, "PRIVATE KEY-----"):
		errs.Add("publicKey", "publicKey holds a private key; make a new pair if it was pushed, and give the content of the .pub file")
	case k.Type == "x509" && !strings.Contains(k.PublicKey, "-----BEGIN CERTIFICATE-----"):
		errs.Add("publicKey", "publicKey is not a certificate in PEM, which the type x509 needs")
	case k.Type != "x509" && notSSH != nil:
		errs.Add("publicKey", "publicKey is not an OpenSSH public key; give the content of a .pub file")
	}
}

// Identify implements resource.Identifier.
func (k *KeyPair) Identify() string {
	if k.Name == nil {
		return ""
	}
	return *k.Name
}

type keyPairDriver struct{ neverUpdated }

func keyPairRequest(method, path string, body any) client.Request {
	r := novaRequest(method, "os-keypairs"+path, body)
	r.Prefer = "2.35" // with types, and pages
	return r
}

func keyPairObject(_ *session, a attributes) *resource.Object {
	spec := &KeyPair{}
	a.decode(spec)
	spec.Type = cmp.Or(spec.Type, "ssh")
	return &resource.Object{ID: a.text("name"), Name: a.text("name"), Spec: spec, Facts: map[string]any{"fingerprint": a.text("fingerprint")}}
}

func (keyPairDriver) list(ctx context.Context, s *session) (objects []*resource.Object, err error) {
	entries, err := s.list(ctx, keyPairRequest(http.MethodGet, "", nil), "keypairs")
	for _, wrapped := range entries {
		o := keyPairObject(s, attribute[attributes](wrapped, "keypair"))
		if o.ID == "" {
			return nil, resource.Errorf(resource.Transient, "an entry in Nova's listing of key pairs has no name")
		}
		objects = append(objects, o)
	}
	return objects, err
}

func (keyPairDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	return oneObject(ctx, s, keyPairRequest(http.MethodGet, "/"+url.PathEscape(id), nil), "keypair", keyPairObject)
}

func (keyPairDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	k := w.Spec.(*KeyPair)
	r := keyPairRequest(http.MethodPost, "", map[string]any{"keypair": body(w)})
	if strings.ContainsAny(k.Identify(), "@.") {
		r.Version = "2.92"
	} else if k.Type != "" {
		r.Version = "2.2"
	}
	return oneObject(ctx, s, r, "keypair", keyPairObject)
}

func (keyPairDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, keyPairRequest(http.MethodDelete, "/"+url.PathEscape(o.ID), nil), nil)
}
