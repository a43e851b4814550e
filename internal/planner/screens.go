package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A screen is a part that keeps traffic from its parent's other parts, as routes that reject do from a listener's pool; see
// resource.Def.Screens. Manifests give that order by Resource.After. This file gives it to what is put back.

// screens reports whether another saved object must wait for this one.
func (s *savedObject) screens(other *savedObject) bool {
	if other.kind == s.kind || !s.kind.Screens(s.specs[0]) {
		return false
	}
	refs := s.kind.Refs(s.specs[0])
	i := slices.IndexFunc(refs, func(at resource.RefAt) bool { return at.Field.Parent })
	return i >= 0 && refersTo(other.kind, other.specs[0], &resource.Object{ID: refs[i].Ref.ID})
}

// screensFirst returns the saved objects with each after those that it refers to, and after its screens.
func screensFirst(saved []*savedObject) (sorted []*savedObject) {
	seen := map[*savedObject]bool{}
	var add func(*savedObject)
	add = func(s *savedObject) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, first := range saved {
			if first.screens(s) || refersTo(s.kind, s.specs[0], &resource.Object{ID: first.ID}) {
				add(first)
			}
		}
		sorted = append(sorted, s)
	}
	for _, s := range saved {
		add(s)
	}
	return sorted
}

// followScreens makes the node that puts an object back need those of its screens. It returns why it must wait, or nil.
func (n *node) followScreens(s *savedObject, byFormerID map[string]*node) (blocked *status) {
	for _, screen := range n.restores.saved {
		if first := byFormerID[screen.ID]; first != nil && screen.screens(s) {
			n.needs = append(n.needs, first)
			if first.action == "" {
				blocked = first.awaited()
			}
		}
	}
	return blocked
}

// completeScreen goes on with a screen whose putting back was cut off. It returns the screen's node, or nil if that is complete.
func (d *draft) completeScreen(refusedOne *node, s *savedObject) *node {
	n := d.byObject[s.object]
	if n == nil || n.r != nil && n.restores == nil {
		return nil
	}
	spec := d.planner.linked(n.key.Cloud, &resource.Object{Spec: s.specs[0]})
	merged, fields := s.kind.Diff(spec, s.object.Spec, resource.Comparison{})
	if len(fields) == 0 {
		return nil
	}
	n.r = &resource.Resource{Key: n.key, Path: n.path, Spec: spec}
	n.spec, n.underived, n.merged, n.fields = spec, spec, merged, fields
	n.restores, n.restoresUnrecorded, n.pinned = refusedOne, s.Unrecorded, false
	if s.object.State == resource.Busy {
		n.status = stateOf(s.object)
	} else {
		n.do(Update, "it is put back, and not complete yet")
	}
	d.applyPins(n)
	return n
}
