package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// A field can be computed from other objects, as user data is from a port's address. Only the planner evaluates it, so the
// executor never writes a value that no preflight has seen.
//
// The drafts that are shown and approved look ahead: a value that a step will give is "known after apply", and counts as a change.
// The draft that is executed takes only values that are there. An object whose field must wait gets its other changes, since
// the step that gives the value may need those; one that is new or replaced waits for the next round.

// computation is a resource's spec with its formulas evaluated.
type computation struct {
	// written has its references as Git has them. It has placeholders for the values that are not known.
	written any
	// afterApply are the fields whose values a step of this draft will give.
	afterApply []*resource.Field
	// unavailable are those that have no value in this draft, and lack says why.
	unavailable []*resource.Field
	lack        *status
	// sources are the resources that it reads.
	sources []*node
	// inputs has a digest of each value that a field reads, by name. It is empty for one that is not known.
	inputs map[*resource.Field]map[string]string
	// comingInputs names those that a step of this draft may change.
	comingInputs []string
	// keyID is that of the secret key which its fields rest on.
	keyID string
}

// errAfterApply ends an evaluation that reads what a step has yet to give.
var errAfterApply = errors.New("it is known after apply")

// compute evaluates the formulas in a node's own fields. Those in fields that stand for parts are the parts' to evaluate.
func (d *draft) compute(n *node) {
	n.written = n.r.Spec
	if len(n.r.Formulas) == 0 {
		return
	}
	n.written = resource.Clone(n.r.Spec)
	n.inputs = map[*resource.Field]map[string]string{}
	resource.Fill(n.written, func(slot resource.Slot) any {
		if slot.Top.Parts {
			return nil
		}
		value, err := d.evaluate(n, n.r.Formulas[slot.Placeholder], slot.Top)
		if err == nil {
			value, err = slot.Fit(value)
		}
		switch {
		case err == nil:
			return value
		case errors.Is(err, errAfterApply):
			n.afterApply = append(n.afterApply, slot.Top)
		default:
			n.lacks(slot.Top, fmt.Errorf("%s: %w", slot.Path, err))
		}
		return nil
	})
	if faults := resource.Check(n.written); len(faults) > 0 {
		for _, f := range n.kind.Fields() {
			if n.inputs[f] != nil {
				n.lacks(f, errors.New("once its expressions are evaluated, "+faults[0].Message))
			}
		}
	}
}

func (n *node) lacks(f *resource.Field, err error) {
	n.unavailable = append(n.unavailable, f)
	if n.lack == nil {
		n.lack = new(*refusal(err))
		n.lack.awaitsValue = true
	}
}

// evaluate returns a formula's value for a field, which is nil for an output.
func (d *draft) evaluate(n *node, f *resource.Formula, field *resource.Field) (any, error) {
	if n.inputs[field] == nil {
		n.inputs[field] = map[string]string{}
	}
	for name, source := range f.Secrets {
		n.inputs[field][name] = resource.ShortHash(source + f.Key.ID)
	}
	read := func(in *resource.Input) (any, error) { return d.read(n, in) }

	// Every input is read first, so that the plan can name each one that changes.
	var ahead, obstacle error
	for _, in := range f.Inputs {
		value, err := read(in)
		_, missing := errors.AsType[resource.Missing](err)
		switch {
		case err == nil || missing:
			n.inputs[field][in.Name] = resource.ShortHash(fmt.Sprint(n.inputs[field][in.Name], value))
		case errors.Is(err, errAfterApply):
			n.inputs[field][in.Name] = ""
			ahead = err
		default:
			obstacle = cmp.Or(obstacle, err)
		}
	}
	if f.Unknown {
		d.looksAhead = true
		ahead = errAfterApply
		if d.knownOnly {
			ahead = resource.Errorf(resource.Waiting, "a preview does not generate keys")
		}
	}
	if err := cmp.Or(d.planner.checkKey(f), obstacle, ahead); err != nil {
		return nil, err
	}
	if f.Key != nil && field != nil && !slices.Contains(n.r.Policy.IgnoreFields, field.Name) {
		n.keyID = f.Key.ID
	}
	return f.Evaluate(read)
}

// read returns an input as the draft has it.
func (d *draft) read(n *node, in *resource.Input) (any, error) {
	source := d.decided(in.Key)
	if source == nil {
		return nil, fmt.Errorf("it reads %s, which in turn needs %s", in.Name, n.key)
	}
	if len(n.sources) == 0 || n.sources[len(n.sources)-1] != source {
		n.sources = append(n.sources, source)
	}
	affects := func(f *resource.Field) bool { return slices.Contains(in.Attribute.Fields, f.Name) }
	changes := source.fresh() || source.remake || slices.ContainsFunc(source.fields, affects)
	coming := changes && source.action != ""
	if coming {
		n.comingInputs = append(n.comingInputs, in.Name)
	}
	d.looksAhead = d.looksAhead || coming
	toCome := func() error {
		if d.knownOnly {
			return statusError{dependency.because(fmt.Sprintf("it needs %s, which %s gives", in.Name, source.key))}
		}
		return errAfterApply
	}
	switch {
	// A write that follows the source's by a reference may take what that one's spec foretells, as a port does the range of its
	// new subnet, since it is not sent if the other fails.
	case coming && d.knownOnly && !namesResource(n.kind, n.r.Spec, source.key):
		return nil, toCome()
	case coming:
	case source.object == nil, source.object.State == resource.Failed, !source.borrowed && !source.resolved,
		slices.ContainsFunc(source.unavailable, affects) && source.awaitsValues():
		return nil, statusError{*source.awaited()}
	case changes && !source.held() && !source.paused():
		// The value is about to change, and what is made of the old one would be made twice.
		return nil, statusError{*source.awaited()}
	case source.mayYetBeReplaced():
		return nil, statusError{*source.awaited()}
	case !changes && slices.ContainsFunc(source.drifted, affects):
		// Someone has changed it by hand, and the policy is only to report that.
		return nil, statusError{*source.awaited()}
	}
	value, err := in.Attribute.Read(source.subject(coming))
	switch {
	case value != nil || err != nil:
		return value, err
	case coming:
		return nil, toCome()
	case source.object.State == resource.Busy:
		return nil, statusError{*source.awaited()}
	}
	return nil, resource.Missingf("%s has no %s in the cloud; give it one, or test for it with has()", source.key, in.Attribute.Name)
}

// mayYetBeReplaced reports whether a step of this draft gives a value on which it depends whether the node's object stays.
func (n *node) mayYetBeReplaced() bool {
	decides := func(f *resource.Field) bool { return f.Immutable && slices.Contains(n.deferred(), f.Name) }
	return n.draft.knownOnly && !n.pinned && len(n.comingInputs) > 0 && slices.ContainsFunc(n.unavailable, decides)
}

// subject returns what the node's attributes are read from. If its step changes them, the object has only what the spec foretells.
func (n *node) subject(changing bool) resource.Subject {
	s := resource.Subject{Object: n.object, View: view{n.draft.planner, n.key.Cloud}}
	if !n.borrowed {
		s.Want = n.spec
	}
	if changing {
		planned := n.plannedObject()
		s.Object = &resource.Object{Kind: planned.Kind, ID: planned.ID, Spec: n.spec, State: resource.Busy}
	}
	return s
}

// decided returns the node of a desired resource, first deciding about it if need be. That is so only if an expression reads it
// in a branch that validation did not take. It returns nil if the resource in turn needs the one that is being decided.
func (d *draft) decided(key resource.Key) *node {
	m := d.planner.desired[key]
	if n := d.bySlot[key]; n != nil || m == nil || d.deciding[m] {
		return n
	}
	d.deciding[m] = true
	for _, first := range m.kind.Dependencies(m.r) {
		d.decided(first)
	}
	d.add(d.decideDesired(m))
	return d.bySlot[key]
}

// deferred returns the fields that an existing object is left to have as they are, for want of their values.
func (n *node) deferred() (names []string) {
	for _, f := range n.unavailable {
		if !slices.Contains(n.r.Policy.IgnoreFields, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (n *node) awaitsValues() bool { return len(n.deferred()) > 0 }

// knownSpec returns a copy of the spec for resolving. A whole object's leaves out the fields that have no value.
func (n *node) knownSpec() any {
	spec := resource.Clone(n.written)
	for i := 0; i < len(n.unavailable) && !n.isPart(); i++ {
		n.unavailable[i].Of(reflect.ValueOf(spec)).SetZero()
	}
	return spec
}

// specDigest identifies what the manifest asks for. It is the same whether a value is written out or computed, and wherever its
// expression is written, so moving a manifest into a module changes no marker.
func (n *node) specDigest() string {
	if prior := n.priorOfObject(); prior != nil && n.awaitsValues() {
		return prior.Digest
	}
	spec := n.written
	if len(n.r.Formulas) > 0 {
		spec = resource.Clone(spec)
		resource.Fill(spec, func(slot resource.Slot) any { return slot.StandIn(resource.KnownAfterApply) })
	}
	return n.kind.Digest(spec, n.r.Policy.IgnoreFields)
}

// keepLookups leaves in the marker those of the fields that wait.
func (n *node) keepLookups() {
	if prior := n.priorOfObject(); prior != nil && n.awaitsValues() && len(prior.Lookups) > 0 {
		all := maps.Clone(prior.Lookups)
		maps.Copy(all, n.marker.Lookups)
		n.marker.Lookups = all
	}
}

// awaitValues stops a step that needs all of the spec while some of it has no value.
func (n *node) awaitValues() {
	unowned := (n.method == byName || n.method == byPolicy) && !n.borrowed
	switch {
	case n.lack == nil, !unowned && n.yields():
	case n.pinned && n.cause == dependency && n.inYieldingDeadlock():
		n.status = *n.lack // a server whose new root volume waits for the same value can still give up its ports
	case n.fresh() || n.startsAnew() || unowned && n.awaitsValues():
		n.stop(*n.lack)
	case n.action == "" && !n.pinned && n.awaitsValues() && (n.cause == none || n.cause == drifted):
		n.status = *n.lack
	}
}

// maxRecordedInputs keeps the records small where every machine reads all the others.
const maxRecordedInputs = 128

// recordedInputs returns the digests that tell a later plan which input has changed.
func (n *node) recordedInputs() map[string]string {
	all := map[string]string{}
	for _, f := range n.kind.Fields() {
		maps.Copy(all, n.inputs[f])
	}
	if len(all) == 0 || len(all) > maxRecordedInputs {
		return nil
	}
	return all
}

// changedInputs names the inputs that make a field change. Without a record of them, it knows only of those that a step changes.
func (n *node) changedInputs(f *resource.Field) []string {
	var before map[string]string
	if n.recorded() && n.record.Applied != nil {
		before = n.record.Applied.Inputs
	}
	var changed []string
	for name, digest := range n.inputs[f] {
		if before != nil && before[name] != digest || before == nil && slices.Contains(n.comingInputs, name) {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	const most = 5
	if len(changed) > most {
		return append(changed[:most], fmt.Sprintf("%d more", len(changed)-most))
	}
	return changed
}

// valuesFingerprint makes an approval code cover the values that are known. It is not stored with the approval, so a step that was
// approved with a value "known after apply" stays approved once it has that.
func (n *node) valuesFingerprint() string {
	texts := []string{"values", n.key.String(), resource.Written(n.written)}
	for _, f := range n.kind.Fields() {
		if n.inputs[f] != nil {
			texts = append(texts, fmt.Sprint(n.inputs[f]))
		}
	}
	return resource.ContentDigest(texts...)
}

// decideOutput evaluates what a resource publishes.
func (d *draft) decideOutput(n *node) {
	n.inputs = map[*resource.Field]map[string]string{}
	value, err := d.evaluate(n, n.r.Output.Formula, nil)
	n.output = value
	if errors.Is(err, errAfterApply) {
		n.status = dependency.because(err.Error())
	} else if err != nil {
		n.status = *refusal(err)
	}
}

func (d *draft) outputs() (outputs []Output) {
	for _, n := range d.nodes {
		if n.r == nil || n.r.Output == nil {
			continue
		}
		output := Output{Name: n.key.Name, Description: n.r.Output.Description, Value: n.output}
		if n.cause != none && n.cause != paused {
			output.Value, output.Waits = nil, n.message()
		}
		outputs = append(outputs, output)
	}
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs
}
