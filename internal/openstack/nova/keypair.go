package nova

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// KeyPair is the spec of a Nova key pair.
type KeyPair struct {
	Name      *string `json:"name" api:"name" spec:"fixed" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	PublicKey string  `json:"publicKey" api:"public_key" spec:"required,immutable" doc:"An OpenSSH public key, or a certificate in PEM. Servers that exist keep the key that they were given, and a warning names them."`
	Type      string  `json:"type" api:"type" spec:"immutable" enum:"ssh,x509" usual:"ssh" doc:"What publicKey holds. Nova's default is ssh."`

	// oldKeyOn names the servers that hold another key. prepareKeyPairs sets it.
	oldKeyOn []string
}

// KeyPairKind defines KeyPair.
func KeyPairKind() rest.Kind {
	return keyPairs().Define(resource.Def[*KeyPair]{
		Doc: "A public key for logging in to servers. It belongs to the user, not the project, and cannot carry a marker: " +
			"one that was there before, with the same name and key, is used and never deleted.",
		Ownership: resource.Recorded, OnDemand: true, Contained: true, PerUser: true,
		Duration: time.Second,
		Offered:  resource.AnyName,
		Outputs:  func(k *KeyPair) resource.Values { return resource.Values{"id": *cmp.Or(k.Name, new(""))} },
		Export:   (*KeyPair).export,
		Prepare:  []func(*resource.Estate){prepareKeyPairs},
		Warning:  (*KeyPair).warning,
		Settings: []string{oldKeySetting},
	}, rest.Driver{List: listKeyPairs, Create: createKeyPair})
}

var _ resource.Normalizer = (*KeyPair)(nil)
var _ resource.Validator = (*KeyPair)(nil)

// Normalize implements resource.Normalizer.
func (k *KeyPair) Normalize() { k.PublicKey = strings.TrimSpace(k.PublicKey) }

var keyPairName = regexp.MustCompile(`^[A-Za-z0-9 @._-]+$`)

// Validate implements resource.Validator. It never quotes the key, which may be a private one by mistake.
func (k *KeyPair) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, k.Name)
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

// A key pair is its user's, and may serve other projects, so it is never adopted.
func (k *KeyPair) export(d resource.Drafts, o *resource.Object) error {
	d.Draft(o).Policy.Adopt = ""
	return nil
}

func keyPairs() rest.Collection[KeyPair] {
	return rest.Collection[KeyPair]{
		Service: service(), Path: "os-keypairs", One: "keypair",
		Prefer: "2.35", // with types, and pages
		Read: func(a rest.Attributes, k *KeyPair, o *resource.Object) {
			k.Type = cmp.Or(k.Type, "ssh")
			o.ID = o.Name
			o.Outputs = resource.Values{"fingerprint": a.Text("fingerprint")}
		},
	}
}

// listKeyPairs unwraps each entry, as this listing alone needs.
func listKeyPairs(ctx context.Context, s *rest.Session) (objects []*resource.Object, err error) {
	c := keyPairs()
	entries, err := s.Entries(ctx, c.Request(http.MethodGet, c.Path, nil), "keypairs")
	for _, wrapped := range entries {
		o := c.Object(s, rest.Get[rest.Attributes](wrapped, c.One))
		if o.ID == "" {
			return nil, resource.Errorf(resource.Transient, "an entry in Nova's listing of key pairs has no name")
		}
		objects = append(objects, o)
	}
	return objects, err
}

func createKeyPair(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	k, c := w.Spec.(*KeyPair), keyPairs()
	r := c.Request(http.MethodPost, c.Path, rest.Body(w))
	r.Prefer = c.Prefer
	if strings.ContainsAny(*k.Name, "@.") {
		r.Version = "2.92"
	} else if k.Type != "" {
		r.Version = "2.2"
	}
	return c.Call(ctx, s, r)
}
