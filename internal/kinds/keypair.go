package kinds

import (
	"reflect"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/cloud"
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
		Name: "KeyPair", Spec: reflect.TypeFor[KeyPair](), Service: string(cloud.Compute), Duration: time.Second,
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
