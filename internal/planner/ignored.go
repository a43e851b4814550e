package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// ignoredFields names the fields that Git states, that the object does not have so, and that policy.ignoreFields leaves as they are.
// No record holds an ignored field, so it is not known whether Git or the cloud has moved.
func (n *node) ignoredFields() (names []string) {
	if n.r == nil || len(n.r.Policy.IgnoreFields) == 0 || n.object == nil || !n.resolved || n.borrowed || n.remake || n.isPart() {
		return nil
	}
	comparison := n.comparison()
	comparison.Skip = n.deferred()
	_, differing := n.kind.Diff(n.spec, n.object.Spec, comparison)
	for _, f := range n.kind.Fields() {
		var differs bool
		switch {
		case !slices.Contains(n.r.Policy.IgnoreFields, f.Name) || f.Internal || !f.Stated(n.r.Spec):
		case slices.Contains(n.object.Rewritten, f.Name) || !n.hasValue(f):
		case f.WriteOnly:
			differs = n.ignoredWriteOnlyDiffers(f)
		default:
			differs = slices.Contains(differing, f) || n.ignoredPartsDiffer(f)
		}
		if differs {
			names = append(names, f.Name)
		}
	}
	return names
}

// hasValue reports whether a field's value is known. An ignored reference need not be found, and its service need not be there.
func (n *node) hasValue(f *resource.Field) bool {
	if slices.Contains(n.unavailable, f) || slices.Contains(n.afterApply, f) {
		return false
	}
	return n.isUnknown(f) || !slices.ContainsFunc(n.kind.Refs(n.spec), func(at resource.RefAt) bool { return at.Top == f && at.Ref.ID == "" })
}

func (n *node) ignoredWriteOnlyDiffers(f *resource.Field) bool {
	prior := n.prior()
	if prior == nil || n.action == Adopt || f.FieldDigest(n.spec) == f.FieldDigest(n.object.Spec) {
		return false
	}
	// Another secret key gives another digest of the same value.
	if f.Keyed {
		return false
	}
	return prior.WriteOnlyHashes[f.NameHash()] != n.kind.HashWriteOnly(n.spec, nil, nil)[f.NameHash()]
}

// ignoredPartsDiffer reports whether a part that a field stands for is missing, is not as Git has it, or is one too many.
func (n *node) ignoredPartsDiffer(f *resource.Field) bool {
	d := n.draft
	for _, part := range d.parts[n] {
		if part.kind.PartOf != f.Name || !part.ignored(n) || part.action != "" {
			continue
		}
		if part.object == nil && !part.pinned {
			return true
		}
		if part.object != nil && part.resolved {
			if _, differing := part.kind.Diff(part.spec, part.object.Spec, part.comparison()); len(differing) > 0 {
				return true
			}
		}
	}
	return slices.ContainsFunc(d.planner.users(n.key.Cloud, n.object), func(u use) bool {
		kind := d.planner.kinds[u.object.Kind]
		isOwn := kind.Ownership == resource.Part && kind.PartOf == f.Name && u.field != nil && (u.field.Parent || u.field.Dies)
		return isOwn && d.byObject[u.object] == nil
	})
}
