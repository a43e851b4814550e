package planner

import "github.com/osgitops/osgitops/internal/resource"

// A part carries no marker, and mostly no policy. One that has a manifest of its own, as a role assignment may, can still be kept.
// Only its record says so, and without a record it is nobody's anyway.

// partFlags returns what the record of a desired part holds of its policy.
func (n *node) partFlags() resource.Flags {
	return resource.Flags{Keep: len(n.r.Path) == 0 && n.r.Policy.OnDelete == resource.Keep, Temporary: n.r.Temporary()}
}

// isKeptPart reports whether an extra part had a manifest of its own, which is gone and said to keep it.
func (n *node) isKeptPart() bool {
	p := n.draft.planner
	if n.record == nil || len(n.path) > 0 || p.desired[n.key] != nil {
		return false
	}
	return n.record.Policy.Keep || p.Guards.Former[n.key].OnDelete == resource.Keep
}
