package manifest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	maxStacks     = 5000
	maxStackDepth = 8
	tooManyStacks = "with this, there are more than the limit of 5000 stacks; split them between several owners"
)

// Stack is the spec of one use of a module.
type Stack struct {
	Module string `json:"module" spec:"required" doc:"The name of the Module."`
	Params any    `json:"params" doc:"The values of the module's parameters."`
}

// stack is one copy of a Stack manifest.
type stack struct {
	instance
	name string
	// former is its name before kustomize changed that.
	former string
	// module is nil if the stack has errors.
	module          *module
	policy          resource.Policy
	cloud           string
	params, outputs map[string]*lazy
	// checks are the parameters and outputs that read the cloud. They are validated whether or not something uses them.
	checks []*resource.Term
}

// callerScope is the scope of the Stack manifest itself. The stack may be nil.
func (s *stack) callerScope() *scope {
	if s == nil {
		return nil
	}
	return s.scope
}

// makeStack adds a stack and its module's resources, and reports whether the Stack manifest has no errors.
func (x *expander) makeStack(in instance) bool {
	e := &evaluation{expander: x, instance: in}
	root := e.document()
	if e.failed {
		in.hide()
		return false
	}
	s := &stack{instance: in, name: e.key.Name, former: in.formerOf(e.key.Name)}
	if first := x.stacks[s.name]; first != nil {
		x.fail(in, in.errorf(in.root, "Stack/%s is already defined at %s%s; remove or rename one of them", s.name, first.place(first.root), first.scope.via()))
		return false
	}
	x.stacks[s.name] = s
	x.allStacks = append(x.allStacks, s)
	if !x.isAside {
		in.scope.renaming.declare(e.key, s.former)
	}

	spec := &Stack{}
	envelope := x.envelope(in, root, spec)
	if envelope == nil {
		return false
	}
	s.cloud, s.policy = envelope.Cloud, envelope.Policy
	x.inherit(in, root, &s.policy, nil)
	if in.scope.stack == nil {
		s.policy.RenamedFrom = in.scope.renaming.affixed(s.policy.RenamedFrom)
	}
	m, err := x.moduleOf(s, spec.Module, root)
	if err != nil {
		x.report(in, e.key, err)
	}
	inside := &scope{renaming: in.scope.renaming, stack: s}
	if err != nil || !x.bindParams(s, m, inside) || !x.spend(in, in.root, len(m.resources)+len(m.params)+countValues(m.root)/8) {
		in.hide()
		return false
	}
	s.module = m
	s.outputs = map[string]*lazy{}
	for key, value := range yamltree.Pairs(m.outputs) {
		s.outputs[key.Value] = &lazy{name: StackKind + "." + s.name + "." + key.Value, in: instance{m.pattern, inside}, node: value}
	}
	resources := make([]instance, len(m.resources))
	for i, p := range m.resources {
		resources[i] = instance{p, inside}
	}
	x.place(resources)
	return true
}

func (x *expander) moduleOf(s *stack, name string, root *yaml.Node) (*module, error) {
	at := yamltree.Get(root, "spec", "module")
	if at == nil {
		return nil, s.errorf(s.root, "spec.module is required")
	}
	m := x.modules[s.scope.renaming.resolve(ModuleKind, name, true)]
	switch {
	case m == nil:
		return nil, s.errorf(at, "%s", x.undefinedModule(name))
	case m.faulty:
		return nil, errReported
	}
	chain := []string{m.name}
	for outer := s.scope.stack; outer != nil; outer = outer.scope.stack {
		chain = slices.Insert(chain, 0, outer.module.name)
		if outer.module == m {
			return nil, s.errorf(at, "the module %q uses itself: %s; take out one of these stacks", m.name, strings.Join(chain, " → "))
		}
	}
	if len(chain) > maxStackDepth {
		return nil, s.errorf(at, "modules are nested more than the limit of %d deep: %s", maxStackDepth, strings.Join(chain, " → "))
	}
	return m, nil
}

// bindParams gives each of the module's parameters the stack's value or its default, and reports whether all have one.
func (x *expander) bindParams(s *stack, m *module, inside *scope) bool {
	key := resource.Key{Kind: StackKind, Name: s.name}
	given, err := x.givenParams(s)
	if err != nil {
		x.report(s.instance, key, err)
		return false
	}
	sound := true
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if m.params[name] == nil {
			hint := resource.Suggest(name, maps.Keys(m.params))
			if hint == "" {
				hint = "; its parameters are: " + strings.Join(slices.Sorted(maps.Keys(m.params)), ", ")
			}
			x.report(s.instance, key, s.errorf(given[name].node, "the module %q has no parameter %.64q%s", m.name, name, hint))
			sound = false
		}
	}
	s.params = given
	for _, name := range slices.Sorted(maps.Keys(m.params)) {
		p := m.params[name]
		if given[name] == nil && p.fallback == nil {
			x.report(s.instance, key, s.errorf(s.root, "the module %q needs the parameter %q; give it under spec.params", m.name, name))
			sound = false
			continue
		}
		if given[name] == nil {
			given[name] = &lazy{in: instance{m.pattern, inside}, node: p.fallback}
		}
		x.checkParam(s, name, p)
	}
	return sound
}

// checkParam has a parameter's value checked against its schema, now or when it is evaluated.
func (x *expander) checkParam(s *stack, name string, p *param) {
	value := s.params[name]
	value.name = fmt.Sprintf("params.%s of Stack/%s", name, s.name)
	value.check = func(given any) error {
		if given == nil && value.node == p.fallback { // "default: null" makes a parameter optional
			return nil
		}
		if err := p.check(given, &x.budget); err != nil {
			return value.in.errorf(value.node, "%s does not fit the module: %v", value.name, err)
		}
		return nil
	}
	if value.known {
		if err := value.check(value.value); err != nil {
			x.fail(value.in, err)
			value.err = errReported
		}
	}
}

// givenParams returns the values under a stack's params, which may also be one expression that gives a mapping.
func (x *expander) givenParams(s *stack) (map[string]*lazy, error) {
	given := map[string]*lazy{}
	n := yamltree.Get(s.root, "spec", "params")
	if n == nil || n.Kind == yaml.MappingNode {
		for key, value := range yamltree.Pairs(n) {
			given[key.Value] = &lazy{in: s.instance, node: value}
		}
		return given, nil
	}
	whole, err := x.fromGit(s.instance, n, "params that are one expression")
	values, isMapping := whole.(map[string]any)
	if err == nil && !isMapping {
		err = s.errorf(n, "params must be a mapping, not %s", describe(whole))
	}
	for name, value := range values {
		given[name] = &lazy{in: s.instance, node: n, known: true, value: value}
	}
	return given, err
}

// checkStacks evaluates all parameters and outputs, whether or not they are used.
func (x *expander) checkStacks() {
	for _, s := range x.allStacks {
		if s.module == nil {
			continue
		}
		for _, values := range []map[string]*lazy{s.params, s.outputs} {
			for _, name := range slices.Sorted(maps.Keys(values)) {
				value := values[name]
				if _, err := x.force(value, x.gitRun()); errors.Is(err, errDeferred) {
					s.checks = append(s.checks, x.term(value.in.place(value.node), value.name, func(r run) (any, error) { return x.force(value, r) }))
				}
			}
		}
	}
}

// inherit gives a policy what it leaves out and its stack's states. kind is nil for a stack inside a module.
func (x *expander) inherit(in instance, root *yaml.Node, policy *resource.Policy, kind *resource.Kind) {
	s := in.scope.stack
	if s == nil {
		return
	}
	policy.RenamedFrom = s.renamed(policy.RenamedFrom)
	defaults := resource.Clone(s.policy)
	defaults.RenamedFrom = x.formerName(in)
	if kind != nil {
		defaults.IgnoreFields = x.ignorable(kind, defaults.IgnoreFields)
	}
	for _, f := range resource.FieldsOf(reflect.TypeFor[resource.Policy]()) {
		if yamltree.Get(root, "policy", f.Name) == nil {
			f.Of(reflect.ValueOf(policy)).Set(f.Of(reflect.ValueOf(defaults)))
		}
	}
}

// ignorable returns those of a stack's ignoreFields that a kind has. A machine's field also stands for that of a group's template.
func (x *expander) ignorable(kind *resource.Kind, fields []string) (own []string) {
	for _, name := range fields {
		top, _, _ := strings.Cut(name, ".")
		if kind.Field(top) != nil {
			own = append(own, name)
		} else if holder := compose.MachineField(kind.Name); holder != "" && x.Kinds.Kind("Machine").Field(name) != nil {
			own = append(own, holder+"."+name)
		}
	}
	return own
}

// formerName returns the name that a module's resource had while its stack had the name in renamedFrom, if that is another.
func (x *expander) formerName(in instance) string {
	s := in.scope.stack
	if s.policy.RenamedFrom == "" {
		return ""
	}
	before := *s
	before.name = s.policy.RenamedFrom
	now, _ := x.nameOf(in)
	in.scope = &scope{renaming: in.scope.renaming, stack: &before, each: in.scope.each}
	former, err := x.nameOf(in)
	if err != nil || former == now {
		return ""
	}
	return former
}

// namesake returns the outermost stack whose name is a part of a name in the module, which is the one that a user would rename.
// It returns no stack that kustomize has renamed, since its renamedFrom is written without the prefix and the suffix.
func (s *stack) namesake(name string) (key resource.Key) {
	for ; s != nil && s.name == s.former && strings.Contains(name, s.name); s = s.scope.stack {
		key = resource.Key{Kind: StackKind, Name: s.name}
	}
	return key
}

// renamed gives a name in a module the prefix and the suffix of kustomize, unless it has them through the stack's name.
// The stack may be nil.
func (s *stack) renamed(name string) string {
	if s == nil || strings.Contains(name, s.name) {
		return name
	}
	return s.scope.renaming.affixed(name)
}

// formerOf returns the name that a manifest would have without kustomize.
func (in instance) formerOf(name string) string {
	if s := in.scope.stack; s != nil && strings.Contains(name, s.name) {
		return strings.Replace(name, s.name, s.former, 1)
	}
	return in.scope.renaming.bare(name)
}
