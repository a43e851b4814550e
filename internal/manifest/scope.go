package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/resource"
)

var (
	// errDeferred ends an expression that reads a resource or a secret while only Git is known.
	errDeferred = errors.New("it is not known from Git alone")
	// errReported ends one that reads a value whose own error has been reported.
	errReported = errors.New("it reads a value that has an error")
)

// rootNames returns the names that an expression may start from.
func rootNames(kinds resource.Catalog) []string {
	names := []string{ValuesKind, StackKind, "params", "stack", "each", "self"}
	for _, k := range kinds {
		if !k.Internal && k.Name != OutputKind {
			names = append(names, k.Name)
		}
	}
	return names
}

// scope is what the names in an expression stand for. Each of its parts may be nil.
type scope struct {
	renaming *renaming
	stack    *stack
	each     *entry
	self     *self
	// outer is the same scope without self or, if it has none, without each.
	outer *scope
}

// entry is one of a forEach.
type entry struct{ key, value any }

// listEntry gives a single value itself as its key, and never its position, which would change when an earlier one is removed.
func listEntry(value any) *entry {
	if _, err := expression.Text(value); err != nil {
		return &entry{value: value}
	}
	return &entry{value, value}
}

// self is the resource that an expression is in. In a group's template, it is one machine.
type self struct {
	kind, name string
	index      *int
}

func (s *scope) withEntry(each *entry) *scope {
	if each == nil {
		return s
	}
	return &scope{renaming: s.renaming, stack: s.stack, each: each, outer: s}
}

func (s *scope) withSelf(resource *self) *scope {
	s = s.withoutSelf()
	return &scope{renaming: s.renaming, stack: s.stack, each: s.each, self: resource, outer: s}
}

func (s *scope) withoutSelf() *scope {
	if s.self != nil {
		return s.outer
	}
	return s
}

// narrowedTo returns the scope without what an expression does not use, so that all the machines of a group share one result.
func (s *scope) narrowedTo(e *expression.Expression) *scope {
	if e.Uses("self") {
		return s
	}
	s = s.withoutSelf()
	if s.each != nil && !e.Uses("each") {
		return s.outer
	}
	return s
}

// via is the end of a message, and says which entry and which stacks led to the place that the message points at.
func (s *scope) via() string {
	var steps []string
	for ; s != nil; s = s.stack.callerScope() {
		if s.each != nil && s.each.key != nil {
			steps = append(steps, fmt.Sprintf("for the entry %.64q", fmt.Sprint(s.each.key)))
		} else if s.each != nil {
			steps = append(steps, "for an entry of forEach")
		}
		if s.stack != nil {
			steps = append(steps, fmt.Sprintf("in Stack/%s at %s", s.stack.name, s.stack.place(s.stack.root)))
		}
	}
	if len(steps) == 0 {
		return ""
	}
	return " (" + strings.Join(steps, ", ") + ")"
}

// run is one evaluation, with the values that it has gone into.
type run struct {
	resource.Evaluation
	trail []*lazy
}

func (x *expander) gitRun() run { return run{Evaluation: resource.Evaluation{Budget: &x.budget}} }

// entries is a resource.Mapping made of two functions.
type entries struct {
	get   func(name string) (any, error)
	names func() []string
}

func (e entries) Get(name string) (any, error) { return e.get(name) }

func (e entries) Names() []string { return e.names() }

func sortedKeys[V any](m map[string]V) func() []string {
	return func() []string { return slices.Sorted(maps.Keys(m)) }
}

// roots gives an expression the names that it starts from.
type roots struct {
	x     *expander
	scope *scope
	run   run
}

func (r *roots) Names() []string { return rootNames(r.x.Kinds) }

func (r *roots) Get(name string) (any, error) {
	s := r.scope
	switch {
	case name == ValuesKind:
		return entries{r.valueSet, sortedKeys(r.x.values)}, nil
	case name == StackKind && !r.x.stacksKnown:
		return nil, resource.Missing("which stacks there are cannot rest on a stack's outputs; use Values")
	case name == StackKind:
		return entries{r.stackOutputs, sortedKeys(r.x.stacks)}, nil
	case (name == "params" || name == "stack") && s.stack == nil:
		return nil, resource.Missingf("%s is known only inside a Module; outside one, use Values", name)
	case name == "params":
		return r.lazyEntries(s.stack.params, "the module has no parameter %.64q"), nil
	case name == "stack":
		return expression.Data{"name": s.stack.name}, nil
	case name == "each" && s.each == nil:
		return nil, resource.Missing("each is known only in a manifest that has forEach, beside its kind")
	case name == "each":
		return s.each, nil
	case name == "self" && s.self == nil:
		return nil, resource.Missing("self is the resource itself, so it is not known here; use it in a resource's spec")
	case name == "self":
		return entries{r.ownAttribute, r.ownAttributes}, nil
	case r.run.Resources == nil:
		return nil, errDeferred
	}
	resources := r.run.Resources(name)
	follow := func(written string) (any, error) { return resources.Get(s.renaming.resolve(name, written, false)) }
	return entries{follow, resources.Names}, nil
}

func (e *entry) Names() []string { return []string{"key", "value"} }

func (e *entry) Get(name string) (any, error) {
	switch {
	case name == "value":
		return e.value, nil
	case name != "key":
		return nil, resource.Missingf("each has no %.64q", name)
	case e.key == nil:
		return nil, resource.Missing("this entry of the list has no key; use a field of each.value, or give forEach a mapping")
	}
	return e.key, nil
}

func (r *roots) valueSet(name string) (any, error) {
	set := r.x.values[r.scope.renaming.resolve(ValuesKind, name, true)]
	switch {
	case set == nil:
		return nil, resource.Missingf("no Values are named %.64q", name)
	case set.faulty:
		return nil, errReported
	}
	return r.lazyEntries(set.entries, "Values/"+set.name+" has no %.64q"), nil
}

func (r *roots) stackOutputs(name string) (any, error) {
	s := r.x.stacks[r.scope.renaming.resolve(StackKind, name, true)]
	switch {
	case s == nil:
		return nil, resource.Missingf("stack %.64q is not defined", name)
	case s.module == nil:
		return nil, errReported
	}
	return r.lazyEntries(s.outputs, "the module of Stack/"+s.name+" has no output %.64q"), nil
}

func (r *roots) lazyEntries(all map[string]*lazy, missing string) resource.Mapping {
	get := func(name string) (any, error) {
		if all[name] == nil {
			return nil, resource.Missingf(missing, name)
		}
		return r.x.force(all[name], r.run)
	}
	return entries{get, sortedKeys(all)}
}

func (r *roots) ownAttributes() []string {
	names := []string{"name"}
	if r.scope.self.index != nil {
		names = append(names, "index")
	}
	return names
}

func (r *roots) ownAttribute(name string) (any, error) {
	own := r.scope.self
	switch k := r.x.Kinds.Kind(own.kind); {
	case name == "name":
		return own.name, nil
	case name == "index" && own.index != nil:
		return int64(*own.index), nil
	case name == "index":
		return nil, resource.Missing("only a machine of a group has an index; in a forEach, use each.key or each.value")
	case k == nil || k.Attribute(name) == nil:
		return nil, resource.Missing(noAttribute(k, own.kind, name, r.ownAttributes()...))
	case r.run.Resources == nil:
		return nil, errDeferred
	}
	attributes, err := r.run.Resources(own.kind).Get(own.name)
	if err != nil {
		return nil, err
	}
	return attributes.(resource.Mapping).Get(name)
}

// noAttribute says that a kind, which may be nil, lacks an attribute.
func noAttribute(k *resource.Kind, kind, name string, known ...string) string {
	for i := 0; k != nil && i < len(k.Attributes); i++ {
		known = append(known, k.Attributes[i].Name)
	}
	hint := resource.Suggest(name, slices.Values(known))
	if hint == "" {
		hint = "; it has " + strings.Join(resource.WithoutRepeats(known), ", ")
	}
	return fmt.Sprintf("%s has no attribute %.64q%s", resource.WithArticle(kind), name, hint)
}

// lazy is a value that is evaluated when it is first read: an entry of Values, a stack's parameter, or its output.
type lazy struct {
	// name is as an expression would say it.
	name string
	in   instance
	node *yaml.Node
	// check, if it is set, says what is wrong with the value.
	check func(value any) error

	// These say what Git alone makes of it.
	known, deferred bool
	value           any
	err             error
}

// maxTrail bounds how many values may rest on each other in a row.
const maxTrail = 64

// force returns a lazy value. Every one has been forced before the revision is loaded, so later calls change nothing.
func (x *expander) force(l *lazy, r run) (any, error) {
	switch {
	case l.known:
		return l.value, l.err
	case l.deferred && r.Resources == nil:
		return nil, errDeferred
	case slices.Contains(r.trail, l):
		var names []string
		for _, member := range r.trail[slices.Index(r.trail, l):] {
			names = append(names, member.name)
		}
		return nil, l.in.errorf(l.node, "these values are made of each other: %s → %s", strings.Join(names, " → "), l.name)
	case len(r.trail) == maxTrail:
		return nil, l.in.errorf(l.node, "more than %d values are made of one another in a row; use fewer steps", maxTrail)
	}
	r.trail = append(slices.Clip(r.trail), l)
	value, err := x.data(l.in, l.node, r)
	switch {
	case r.Resources != nil:
		return value, err
	case errors.Is(err, errDeferred):
		l.deferred = true
		return nil, err
	case err == nil && l.check != nil:
		err = l.check(value)
	}
	if err != nil && !l.known {
		x.fail(l.in, err)
		err = errReported
	}
	l.known, l.value, l.err = true, value, err
	return value, err
}
