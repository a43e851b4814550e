package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// With another secret key, every generated value and every keyed digest differs, which would look like a change in Git and replace
// servers. So the marker of an object that rests on the key has the key's ID, and one marker with another ID stops every use of it.

// checkKey returns why a formula must wait for the host's secret key, or nil.
func (p *planner) checkKey(f *resource.Formula) error {
	if f.Unavailable != "" {
		return lacksKey("%s", f.Unavailable)
	}
	if f.Key == nil {
		return nil
	}
	users := p.keyUsers()
	for _, id := range slices.Sorted(maps.Keys(users)) {
		switch {
		case id == f.Key.ID || id == f.Key.Replaces:
		case f.Key.ID == "":
			return lacksKey("%s was made with a secret key, and %s", users[id], f.Key.Absent)
		default:
			return lacksKey("%s was made with the secret key %s, and --secret-key-file has the key %s; "+
				"put the right file back or, to give every generated secret a new value, set --former-secret-key %s", users[id], id, f.Key.ID, id)
		}
	}
	return nil
}

// lacksKey is an error that only a person can end, so that plan exits with 1.
func lacksKey(format string, args ...any) error {
	return statusError{notFound.because(fmt.Sprintf(format, args...))}
}

// keyUsers returns, for the ID of each key that is in use, the first resource whose object rests on it.
func (p *planner) keyUsers() map[string]resource.Key {
	if p.keys == nil {
		p.keys = map[string]resource.Key{}
		for _, m := range slices.Concat(p.matches, p.orphans) {
			if prior := m.prior(); prior != nil && prior.KeyID() != "" && p.keys[prior.KeyID()].IsZero() {
				p.keys[prior.KeyID()] = m.key
			}
		}
	}
	return p.keys
}

// markKey puts the ID of the key that the node's fields rest on into its marker. While they wait, the marker keeps what it has.
func (n *node) markKey() {
	if !n.awaitsValues() && len(n.afterApply) == 0 {
		n.marker.SetKeyID(n.keyID)
	}
}

// hadUnkeyed reports whether a write-only field has the content that it had before its digest was keyed. Encrypting a Secret,
// or making a template of the same user data, then replaces nothing.
func (n *node) hadUnkeyed(f *resource.Field, prior *resource.Marker) bool {
	if n.keyID == "" {
		return false
	}
	spec := resource.Clone(n.spec)
	resource.EachPayload(spec, func(p *resource.Payload, _ resource.Place) {
		if p.Unkeyed != "" {
			p.Digest = p.Unkeyed
		}
	})
	return prior.WriteOnlyHashes[f.NameHash()] == n.kind.HashWriteOnly(spec, nil, nil)[f.NameHash()]
}
