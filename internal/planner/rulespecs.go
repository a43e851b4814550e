package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// filledSpec returns the spec that rules see, with every value that this draft knows.
func (s *ruledStep) filledSpec() any {
	d, n := s.draft, s.own
	if n == nil {
		n = d.bySlot[d.planner.principalOf(s.Key)]
	}
	switch {
	case n == nil, s.own == nil && n.object == nil:
		return nil
	case s.own == nil, n.r == nil:
		return d.planner.linked(n.key.Cloud, n.object)
	}
	s.sources = slices.Clone(n.sources)
	spec := resource.Clone(cmp.Or(n.spec, n.r.Spec))
	for _, f := range n.unavailable {
		if !n.isPart() { // resolving has left these out
			f.Of(reflect.ValueOf(spec)).Set(f.Of(reflect.ValueOf(resource.Clone(n.written))))
		}
	}
	s.fillForParts(spec)
	return spec
}

// fillForParts evaluates the formulas that a spec only passes on to its parts. It never evaluates one that may be secret.
func (s *ruledStep) fillForParts(spec any) {
	n := s.own
	if len(n.r.Formulas)+len(n.r.PassedOn) == 0 {
		return
	}
	reader := &node{match: n.match, draft: s.draft}
	reader.inputs = map[*resource.Field]map[string]string{}
	resource.Fill(spec, func(slot resource.Slot) any {
		formula := n.r.PassedOn[slot.Placeholder]
		if slot.Top.Parts {
			formula = cmp.Or(formula, n.r.Formulas[slot.Placeholder])
		}
		if formula == nil || slot.Shape == resource.UserData {
			return nil
		}
		value, err := s.draft.evaluate(reader, formula, slot.Top)
		if err == nil {
			value, err = slot.Fit(value)
		}
		if err != nil {
			return nil // the part that has the field reports it
		}
		return value
	})
	resource.Normalize(spec)
	s.sources = append(s.sources, reader.sources...)
}

// underivedFields names the fields that will be derived from objects which are yet to be made.
func (s *ruledStep) underivedFields() (names []string) {
	if s.own == nil || s.own.r == nil {
		return nil
	}
	for _, f := range s.own.unknown {
		if f.Derived && !f.Stated(s.own.r.Spec) {
			names = append(names, f.Name)
		}
	}
	return names
}

// target says what a reference leads to. A name in Git proves nothing, since a lookup can be called anything.
func (s *ruledStep) target(at resource.RefAt) Target {
	d, ref := s.draft, at.Ref
	if ref.ID == "" && ref.Existing != nil {
		ref = s.resolvedByParts(at)
	}
	object := ref.Object
	if named := d.bySlot[ref.Key]; named != nil && named.r != nil {
		named = cmp.Or(named.standsFor, named)
		if !named.borrowed {
			return named.asTarget()
		}
		object = cmp.Or(object, named.object)
	}
	if object == nil {
		return Target{Name: ref.String(), ID: ref.ID}
	}
	t := Target{Name: object.Name, ID: object.ID, Public: object.Public}
	if owner := d.planner.owners[object]; owner != nil {
		t.Name = cmp.Or(t.Name, owner.key.Name)
		t.Managed = true
	}
	t.Name = cmp.Or(t.Name, t.ID)
	return t
}

// resolvedByParts returns a lookup of a composite or a parent as the resources under it have resolved it. They may keep an earlier
// result, or a newer one than the others have, so those that have a step are asked first.
func (s *ruledStep) resolvedByParts(at resource.RefAt) *resource.Ref {
	p := s.draft.planner
	filter := resource.Written(at.Ref.Existing)
	for _, n := range slices.Concat(s.acting, p.rules.members()[s.Key]) {
		for _, own := range resource.AllRefs(n.spec) {
			if own.Field.Ref == at.Field.Ref && own.Ref.Existing != nil && own.Ref.Object != nil && resource.Written(own.Ref.Existing) == filter {
				return own.Ref
			}
		}
	}
	ref := *at.Ref
	ref.Object, _ = p.lookup(resource.Scope{Cloud: s.Key.Cloud, Kind: at.Field.Ref}, p.askedBy(s.own.r, at.Ref.Existing))
	return &ref
}

// asTarget describes a desired resource as the draft will leave it.
func (n *node) asTarget() Target {
	t := Target{Name: n.key.Name, Managed: true}
	name := n.kind.Field("name")
	if name != nil && name.Stated(n.r.Spec) {
		t.Name = reflect.Indirect(name.Of(reflect.ValueOf(cmp.Or(n.written, n.r.Spec)))).String()
	}
	if n.object == nil || n.fresh() {
		return t
	}
	t.ID, t.Public = n.object.ID, n.object.Public
	if n.action == "" || !slices.Contains(n.fields, name) {
		t.Name = cmp.Or(n.object.Name, t.Name)
	}
	return t
}
