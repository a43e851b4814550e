package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Some objects are used through their attributes alone, as a credential is by the guests that have it in their user data. No
// listing shows that use. So the replacement of such an object only makes the new one. The old one is then an orphan, which a
// later round deletes once every reader has the new values.

// withCurrentSpec returns those of a resource's objects that were made from the spec as it is now, or all if there is none. After a
// revert, the readers that still have the old object then need not change.
func (m *match) withCurrentSpec(objects []*resource.Object) []*resource.Object {
	spec := resource.Clone(m.r.Spec)
	resource.Fill(spec, func(slot resource.Slot) any {
		value, err := m.r.Formulas[slot.Placeholder].Evaluate(func(*resource.Input) (any, error) { return nil, errAfterApply })
		if err != nil {
			return nil
		}
		return value
	})
	digest := m.kind.Digest(spec, m.r.Policy.IgnoreFields)
	fitting := slices.DeleteFunc(slices.Clone(objects), func(o *resource.Object) bool { return o.Marker.Digest != digest })
	if len(fitting) == 0 {
		return objects
	}
	return fitting
}

// readers pins the deletion of an object whose values something may still have.
func (d *draft) readers() pins {
	out := pins{}
	for _, old := range d.nodes {
		if old.action != Delete || !old.kind.KeptForReaders {
			continue
		}
		marked, _ := old.marker.In(old.key.Cloud) // after a rename, a reader may know it by this key alone
		i := slices.IndexFunc(d.nodes, func(n *node) bool { return n.mayStillHave(old.key) || n.mayStillHave(marked) })
		if i < 0 {
			continue
		}
		reader := d.nodes[i]
		why := dependency.because(fmt.Sprintf("it stays until %s no longer has it", reader.key))
		if reader.cause == rolling {
			why.cause = rolling
		}
		why.inherited = reader.awaited().inherited
		out[old.slot] = why
	}
	return out
}

// mayStillHave reports whether the node's object may have been made with values of a resource's former object.
func (n *node) mayStillHave(source resource.Key) bool {
	reads := n.r != nil && slices.Contains(n.r.Sources, source)
	switch {
	case !reads && !n.hasRead(source), n.kind.Ownership == resource.Virtual, n.action == Delete:
		return false
	case n.object == nil:
		return n.cause == unknownListing
	case n.r == nil:
		return n.action != Release && n.cause != none
	}
	behind := func(f *resource.Field) bool {
		if slices.Contains(n.r.Policy.IgnoreFields, f.Name) {
			return n.inputs[f] != nil
		}
		return slices.Contains(n.fields, f) && (n.inputs[f] != nil || f.WriteOnly)
	}
	return !n.resolved || n.awaitsValues() || slices.ContainsFunc(n.kind.Fields(), behind)
}

// hasRead reports whether the node's object was last written with an attribute of a resource, which may have left Git since.
func (n *node) hasRead(source resource.Key) bool {
	if n.record == nil || n.record.Applied == nil {
		return false
	}
	for input := range n.record.Applied.Inputs {
		if strings.HasPrefix(input, source.Kind+"."+source.Name+".") || strings.HasPrefix(input, source.Kind+"['"+source.Name+"'].") {
			return true
		}
	}
	return false
}
