package compose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

const secretKindName = "Secret"

// Secret is the spec of values that are kept out of every output. A Secret's resource has an empty one.
type Secret struct {
	StringData map[string]resource.Hidden `json:"stringData" doc:"Texts by key, plain or encrypted by SOPS with age."`
	Data       map[string]resource.Hidden `json:"data" doc:"The same, in base64."`
	Generate   map[string]Generator       `json:"generate" spec:"v2" doc:"Values by key that are derived from the host's --secret-key-file, and stored nowhere."`
	Seed       string                     `json:"seed" spec:"opaque,v2" doc:"Any text. Changing it gives each generated key a new value. Default: metadata.name."`

	// Values holds the content of stringData and data, as the reader decoded and decrypted it.
	Values map[string]resource.Payload
	// Locked says why the values cannot be used, such as that there is no key.
	Locked string
	// Encrypted has the keys whose values Git holds only in encrypted form.
	Encrypted map[string]bool
	// Key is the host's, or says why there is none.
	Key *secretkey.Key
}

func secretKind() *resource.Kind {
	return resource.Define(resource.Def[*Secret]{
		Doc:       "Values for servers' user data and load balancers' certificates: written, encrypted or generated. It is no cloud object, and its values appear in no plan, log, status or state file.",
		Ownership: resource.Virtual,
	})
}

func (x *expansion) bindPayload(r *resource.Resource, p *resource.Payload, path string, keyed bool) {
	if p.Secret == "" {
		return
	}
	key := resource.Key{Kind: secretKindName, Name: p.Secret}
	if x.manifests[key] == nil {
		x.await(r, path, key)
		return
	}
	secret, ok := x.manifests[key].Spec.(*Secret)
	if !ok {
		secret = &Secret{Locked: "its manifest has errors"}
	}
	entry := cmp.Or(p.Key, "value")
	value, found := secret.Values[entry]
	p.Text, p.Digest, p.Source = value.Text, value.Digest, value.Source
	switch {
	case !found && slices.Contains(secret.Keys(), entry), found && keyed:
		p.Text, p.Digest, p.Source = "", "", ""
		x.deferSecret(r, p, entry)
	case !found && (secret.Locked == "" || len(secret.Values) > 0):
		x.failField(r, path, "secret %q has no key %q%s", p.Secret, entry, resource.Suggest(entry, slices.Values(secret.Keys())))
	case secret.Locked != "" && value.Digest == "":
		x.block(r, path, fmt.Sprintf("secret %q cannot be read: %s", p.Secret, secret.Locked))
	}
}
