package compose

import (
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// The secret of a resource such as ApplicationCredential/backup is a generated password, in a Secret that no manifest has. Its seed
// begins with the resource's key.

// heldSecretLength stays under the 54 bytes to which Keystone may cut a secret.
const heldSecretLength = 48

// heldSecret returns the Secret of a resource that holds one, or nil.
func (x *expansion) heldSecret(r *resource.Resource) *Secret {
	holder, holds := r.Spec.(resource.SecretHolder)
	key, hasKey := x.manifest(r).SecretKey.(*secretkey.Key)
	if !holds || !hasKey || r.Existing != nil || holder.SecretSeed() == nil {
		return nil
	}
	seed := append([]string{r.Key.Cloud, r.Key.Kind, r.Key.Name}, holder.SecretSeed()...)
	return &Secret{
		Seed: strings.Join(seed, "\x00"), Key: key,
		Generate: map[string]Generator{resource.GeneratedSecret: {Length: heldSecretLength}},
	}
}

// bindHeldSecret gives a resource the formula of its own secret.
func (x *expansion) bindHeldSecret(r *resource.Resource) {
	if x.heldSecret(r) == nil {
		return
	}
	term := &resource.Term{Position: x.manifest(r).Position, Source: r.Key.String()}
	term.Evaluate = func(e resource.Evaluation) (any, error) {
		self, err := e.Resources(r.Key.Kind).Get(r.Key.Name)
		if err != nil {
			return nil, err
		}
		// A plan then gives the reason "secret changed with its settings or the key".
		return self.(attributes).deriveSecret("its settings or the key")
	}
	r.Spec.(resource.SecretHolder).SetSecret(&resource.Payload{Placeholder: x.deferTerm(term)})
}

// heldSecret returns the attribute secret. It first reads the object, so that the expression waits for one that has this secret.
func (a attributes) heldSecret() (any, error) {
	const name = resource.GeneratedSecret
	if a.held[a.of.Key] == nil {
		return nil, resource.Missingf("%s is only looked up or has secretFrom, so its secret is not derived here; read that from a Secret", a.as)
	}
	if _, err := a.read(name, name); err != nil {
		return nil, err
	}
	return a.deriveSecret(step(step(a.as.Kind, a.as.Name), name))
}

func (a attributes) deriveSecret(shownAs string) (any, error) {
	secret := a.held[a.of.Key]
	value, _ := secret.Value(a.of.Key.String(), resource.GeneratedSecret)
	return a.secret(shownAs, secret, value)
}
