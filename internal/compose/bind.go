package compose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// bind gives each reference of r a key or a lookup, and each payload its secret's content.
func (x *expansion) bind(r *resource.Resource) {
	if r.Existing != nil {
		r.Existing.Refs = maps.Clone(r.Existing.Refs)
		for field, key := range r.Existing.Refs {
			key = x.reach(r.Key.Sibling(key.Kind, key.Name))
			r.Existing.Refs[field] = key
			if x.byKey[key] == nil {
				x.fail(r, "spec", "%s", x.undefined(key))
			}
		}
	}
	for _, at := range resource.AllRefs(r.Spec) { // a lookup has none but its project
		x.bindRef(r, at)
	}
	if r.Existing != nil {
		return
	}
	resource.EachPayload(r.Spec, func(p *resource.Payload, at resource.Place) { x.bindPayload(r, p, at.Path, at.Field.Keyed) })
	x.bindHeldSecret(r)
}

func (x *expansion) bindRef(r *resource.Resource, at resource.RefAt) {
	ref, target := at.Ref, x.kinds[at.Field.Ref]
	key := r.Key.Sibling(at.Field.Ref, ref.Name)
	// A name that needs no manifest stays a lookup here. Only the planner can tell whether it means another entry's manifest.
	offered := target != nil && target.Offered != nil && target.Offered(ref.Name)
	if !offered && !at.Field.External {
		key = x.reach(key)
	}
	switch {
	case ref.Existing != nil && (target == nil || target.Ownership == resource.Virtual):
		x.failField(r, at.Path, "%s is no object of the cloud, so it cannot be looked up; name its manifest", resource.WithArticle(key.Kind))
	case ref.Existing != nil && resource.Written(ref.Existing) == "{}":
		x.failField(r, at.Path, "%s: existing is empty; give a name, an ID or a filter", at.Path)
	case ref.Existing != nil:
		for _, e := range target.CheckFilter(ref.Existing) {
			x.failField(r, at.Path+".existing."+e.Path, "%s", e.Message)
		}
	case !ref.Key.IsZero(), ref.ID != "":
	case x.byKey[key] != nil:
		ref.Key = key
		if lookup := x.byKey[key]; lookup.Existing.Picks() && !x.faulty[key] {
			ref.Existing = lookup.Existing // each user keeps a result of its own, as with a filter that it has inline
		}
	case at.Field.External:
		ref.Existing = &resource.Filter{NameOrID: ref.Name, Fields: map[string]string{"external": "true"}}
	case offered:
		ref.Existing = &resource.Filter{NameOrID: ref.Name}
	case x.unknownNames:
		r.Blocked, x.faulty[r.Origin()] = x.undefined(key), true
	case key.Kind == "Cluster":
		x.await(r, at.Path, key)
	case len(r.Path) == 0 || len(x.faulty) == 0: // a part's reference is a copy of some manifest's
		x.failField(r, at.Path, "%s", x.undefined(key))
	}
}

// maxSuggestions bounds the search for near misses, each of which reads all names of a kind.
const maxSuggestions = 200

// nearMiss returns the defined name that key's is most likely a misspelling of, or "".
func (x *expansion) nearMiss(key resource.Key) string {
	name, known := x.closest[key]
	if !known && len(x.closest) < maxSuggestions {
		name = resource.Closest(key.Name, slices.Values(x.names[key.Scope()]))
		x.closest[key] = name
	}
	return name
}

// undefined says that no manifest has the key, and what may have been meant.
func (x *expansion) undefined(key resource.Key) string {
	message := fmt.Sprintf("%s %q is not defined", resource.Lower(key.Kind), key.Name)
	var places []string
	for _, other := range x.elsewhere(key) {
		places = append(places, x.place(other))
	}
	switch {
	case len(places) > 1:
		return fmt.Sprintf("%s in this cloud, and several others have one: %s; give them different names", message, strings.Join(places, ", "))
	case len(places) == 1:
		return fmt.Sprintf("%s in this cloud; this reference cannot reach %s in another", message, places[0])
	}
	if name := x.nearMiss(key); name != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, name)
	}
	if k := x.kinds[key.Kind]; k == nil || k.Internal || k.Ownership == resource.Virtual {
		return message
	}
	return fmt.Sprintf("%s; to use one that the cloud already has, write {existing: %q}", message, key.Name)
}

// await makes r wait for a manifest that a later commit may bring, unless its name looks like a typing mistake.
func (x *expansion) await(r *resource.Resource, path string, key resource.Key) {
	if x.nearMiss(key) != "" {
		x.failField(r, path, "%s", x.undefined(key))
	} else {
		x.block(r, path, x.undefined(key))
	}
}

// block makes r wait, with a warning at the manifest's own field.
func (x *expansion) block(r *resource.Resource, path, reason string) {
	if len(r.Path) == 0 {
		x.warn(r, specPath(path), "%s; what needs it waits", reason)
	}
	// A cluster's bastion waits by itself.
	if _, isCluster := r.Spec.(*Cluster); r.Blocked == "" && !isCluster {
		r.Blocked = reason
	}
}
