package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// resolve fills in the references of a copy of n's spec. With a prior marker, lookups stay as they were resolved for it.
// It returns why that cannot be done yet, or nil.
func (d *draft) resolve(n *node, prior *resource.Marker) *status {
	n.spec = n.knownSpec()
	n.unknown, n.needs, n.marker.Lookups = nil, nil, nil
	if n.isPart() { // nothing can be derived from a placeholder
		n.unknown = slices.Concat(n.afterApply, n.unavailable)
	}
	n.kind.SetName(n.spec, n.defaultName())
	var blocked *status
	for _, at := range n.kind.Refs(n.spec) {
		var why *status
		if at.Ref.Key.IsZero() || at.Ref.Existing.Picks() {
			why = d.resolveLookup(n, at, prior)
		} else {
			why = d.resolveKey(n, at)
		}
		if blocked == nil && (n.object == nil || n.remake || !slices.Contains(n.r.Policy.IgnoreFields, at.Top.Name)) {
			blocked = why
		}
	}
	d.dropOwnProject(n)
	n.underived = n.spec
	switch {
	case n.kind.Derive == nil:
	case n.hasUnknown() && !n.knowsAllButAccessories():
		for _, f := range n.kind.Fields() {
			if f.Derived {
				n.unknown = append(n.unknown, f)
			}
		}
	case blocked == nil:
		n.spec = resource.Clone(n.spec)
		blocked = refusal(n.kind.Derive(n.spec))
	}
	n.resolved = blocked == nil
	n.keepLookups()
	return blocked
}

func (n *node) defaultName() string {
	if f := n.kind.Field("name"); f != nil && f.Fixed && n.object != nil {
		return n.object.Name
	}
	return n.key.Name
}

func (d *draft) resolveKey(n *node, at resource.RefAt) *status {
	target := d.bySlot[at.Ref.Key]
	if target == nil {
		return &status{cause: dependency, waitsFor: at.Ref.Key}
	}
	if target.standsFor != nil {
		target = target.standsFor
		at.Ref.Key = target.key
	}
	n.needs = append(n.needs, target)
	if at.Field.Parent && n.parent == nil {
		n.parent = target
	}
	if target.kind.Ownership == resource.Virtual {
		return nil
	}
	at.Ref.Object = d.planner.seenFrom(n.key.Cloud, target.key, target.plannedObject())
	if at.Ref.Object == nil {
		return target.awaited()
	}
	at.Ref.ID = at.Ref.Object.ID
	if target.fresh() || at.Field.Drains && target.disrupts() {
		n.unknown = append(n.unknown, at.Top)
	}
	return nil
}

// plannedObject is the node's object as this draft will leave it, or nil. One that is yet to be made is Busy, and has the outputs
// that follow from its spec. It has an ID only if that is one of them, as a key pair's is.
func (n *node) plannedObject() *resource.Object {
	switch {
	case n.fresh():
		outputs := n.kind.Outputs(n.spec)
		id, _ := outputs["id"].(string)
		return &resource.Object{Kind: n.kind.Name, ID: id, Spec: n.spec, State: resource.Busy, Outputs: outputs}
	case n.action != "" && len(n.fields) > 0:
		changed := *n.object
		changed.Spec = n.merged
		return &changed
	}
	return n.object
}
