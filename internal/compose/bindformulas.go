package compose

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/resource"
)

// bindFormulas gives each placeholder its formula, and checks that on example values. Composites have been expanded by then, and
// fields have not yet become parts.
func (x *expansion) bindFormulas() {
	for _, r := range x.resources {
		m := x.manifest(r)
		if x.full || x.budget.Exhausted() || len(x.deferred)+len(m.Checks) == 0 {
			continue
		}
		if x.estate == nil {
			x.estate = x.newEstate()
		}
		if output, ok := r.Spec.(*Output); ok && output.Value != "" {
			x.bindOutput(r, output)
		} else if x.kinds[r.Key.Kind].Ownership != resource.Virtual && r.Existing == nil && !x.faulty[r.Origin()] {
			resource.Fill(r.Spec, func(slot resource.Slot) any { return x.bindSlot(r, slot) })
			x.linkFormulas(r)
		}
		for i := 0; i < len(m.Checks) && len(r.Path) == 0; i++ {
			if _, err := x.try(m.Checks[i], r.Key.Cloud); err != nil {
				x.failFormula(r, m.Checks[i].Position, err)
			}
		}
	}
	for _, r := range x.resources {
		passOnToTemplate(r)
	}
}

// formulaOf returns the formula of a placeholder, or nil if it has errors.
func (x *expansion) formulaOf(r *resource.Resource, placeholder string) *formula {
	d := x.deferred[placeholder]
	key := formulaKey{d, r.Key.Cloud}
	f, known := x.formulas[key]
	if !known {
		var err error
		f, err = x.newFormula(d, r.Key.Cloud)
		if err != nil {
			x.failFormula(r, d.Position, err)
		}
		x.formulas[key] = f
	}
	if f == nil {
		x.faulty[r.Origin()] = true
	}
	return f
}

type formulaKey struct {
	*resource.Deferred
	cloud string
}

func (x *expansion) failFormula(r *resource.Resource, at resource.Position, err error) {
	m := x.manifest(r)
	x.faulty[r.Origin()] = true
	fault, located := errors.AsType[*expression.Error](err)
	if located && fault.Position.File != "" {
		at = fault.Position
	}
	// What is missing may be in a manifest that has errors, and those have been reported.
	if located && fault.Missing && x.estate.unread {
		return
	}
	if !x.faultsAt[at] {
		x.faultsAt[at] = true
		x.problems = append(x.problems, resource.Problem{Position: at, Key: m.Key, Message: err.Error() + m.Via})
	}
}

// bindSlot returns what a slot holds from now on: a placeholder that does not say where its text was written, or one for each
// entry of a list that stands for parts.
func (x *expansion) bindSlot(r *resource.Resource, slot resource.Slot) any {
	f := x.formulaOf(r, slot.Placeholder)
	if f == nil {
		return nil
	}
	if err := f.fits(slot); err != nil {
		x.failFormula(r, f.deferred.Position, fmt.Errorf("%s: %w", slot.Path, err))
		return nil
	}
	if r.Formulas == nil {
		r.Formulas = map[string]*resource.Formula{}
	}
	x.passOn(r, slot, f)
	shown := resource.Readable(slot.Placeholder)
	list, isList := f.example.([]any)
	if isList && slot.Top.Parts {
		return x.bindEntries(r, f, shown, len(list))
	}
	bound := f.Formula
	if slot.Shape == resource.UserData {
		bound.Evaluate, shown = f.userData, ""
	}
	if slot.Field.Keyed {
		bound = f.keyed()
	}
	placeholder := resource.Placeholder(shown, f.id)
	r.Formulas[placeholder] = &bound
	return slot.StandIn(placeholder)
}

// passOn gives the composites above r the formula of a placeholder that they have too, so that the host's rules can read its value.
func (x *expansion) passOn(r *resource.Resource, slot resource.Slot, f *formula) {
	for _, key := range r.Path {
		if slot.Shape == resource.UserData || x.kinds[key.Kind].Ownership != resource.Virtual {
			continue
		}
		above := x.byKey[key]
		if above.PassedOn == nil {
			above.PassedOn = map[string]*resource.Formula{}
		}
		above.PassedOn[slot.Placeholder] = &f.Formula
	}
}

// passOnToTemplate gives a template that uses self the formulas of the group's first machine, whose placeholders are its own.
func passOnToTemplate(r *resource.Resource) {
	group, isGroup := r.Spec.(*MachineGroup)
	if !isGroup || len(group.Machines) == 0 || r.PassedOn == nil {
		return
	}
	first := resource.Slots(group.Machines[0])
	for i, slot := range resource.Slots(&group.Template) {
		if i < len(first) && first[i].Path == slot.Path {
			r.PassedOn[slot.Placeholder] = r.PassedOn[first[i].Placeholder]
		}
	}
}

func (x *expansion) bindEntries(r *resource.Resource, f *formula, shown string, length int) any {
	if other, _ := f.terms[0].otherExample(&x.budget).([]any); len(other) != length {
		x.failFormula(r, f.deferred.Position, errors.New(lengthFromCloud))
		return nil
	}
	placeholders := []string{}
	for i := range length {
		number := strconv.Itoa(i)
		placeholders = append(placeholders, resource.Placeholder(shown+"["+number+"]", resource.PlaceholderID(f.id, number)))
		r.Formulas[placeholders[i]] = f.entry(i, length)
	}
	return placeholders
}

// fits returns why a slot cannot take the formula's result, as far as its example shows.
func (f *formula) fits(slot resource.Slot) error {
	switch {
	case slot.Shape != resource.UserData && f.secret:
		return f.errSecret()
	case !f.hasExample:
		return nil
	case slot.Shape == resource.UserData:
		_, err := expression.Text(f.example)
		return err
	}
	value, err := slot.Fit(f.example)
	if err != nil || !slices.Contains([]string{"ip", "cidr", "mac"}, slot.Field.Format) {
		return err
	}
	texts, isList := value.([]string)
	if !isList {
		texts = []string{fmt.Sprint(value)}
	}
	for _, text := range texts {
		if _, err := resource.Format(slot.Field.Format, text); err != nil {
			return fmt.Errorf("with example values, %w", err)
		}
	}
	return nil
}

func (f *formula) errSecret() error {
	names := strings.Join(slices.Sorted(maps.Keys(f.Secrets)), ", ")
	return fmt.Errorf("it is computed from %s, and whatever is computed from a secret can go only into user data; "+
		"the public half of an SSH key, as in Secret.NAME['KEY.pub'], can go anywhere", names)
}

func (x *expansion) bindOutput(r *resource.Resource, output *Output) {
	f := x.formulaOf(r, output.Value)
	switch {
	case f == nil:
	case f.secret:
		x.failFormula(r, f.deferred.Position, f.errSecret())
	default:
		r.Output = &resource.Output{Description: output.Description, Formula: &f.Formula}
		r.Sources = sourcesOf(&f.Formula)
	}
}

// linkFormulas makes a resource depend on what its own fields read. A part finds its formulas with those above it.
func (x *expansion) linkFormulas(r *resource.Resource) {
	var own []*resource.Formula
	for _, slot := range resource.Slots(r.Spec) {
		f := r.Formulas[slot.Placeholder]
		for i := len(r.Path) - 1; f == nil && i >= 0; i-- {
			f = x.byKey[r.Path[i]].Formulas[slot.Placeholder]
		}
		if f == nil {
			continue // it has an error
		}
		if r.Formulas == nil {
			r.Formulas = map[string]*resource.Formula{}
		}
		r.Formulas[slot.Placeholder] = f
		if !slot.Top.Parts {
			own = append(own, f)
		}
	}
	r.Sources = sourcesOf(own...)
}

func sourcesOf(formulas ...*resource.Formula) (keys []resource.Key) {
	for _, f := range formulas {
		for _, in := range f.Inputs {
			keys = append(keys, in.Key)
		}
	}
	return resource.WithoutRepeats(keys)
}

// deferSecret makes a payload that is one generated value, or that needs a keyed digest, into a formula, so that it too is tied to the host's key.
func (x *expansion) deferSecret(r *resource.Resource, p *resource.Payload, key string) {
	name := p.Secret
	term := &resource.Term{Position: x.manifest(r).Position, Source: step(step(secretKindName, name), key)}
	term.Evaluate = func(e resource.Evaluation) (any, error) {
		secret, err := e.Resources(secretKindName).Get(name)
		if err != nil {
			return nil, err
		}
		return secret.(resource.Mapping).Get(key)
	}
	p.Placeholder = x.deferTerm(term)
}

// deferTerm returns a placeholder that stands for the value of one term.
func (x *expansion) deferTerm(term *resource.Term) string {
	placeholder := resource.Placeholder("", resource.PlaceholderID(term.Source))
	x.deferred[placeholder] = &resource.Deferred{Position: term.Position, Pieces: []resource.Piece{{Term: term}}}
	return placeholder
}
