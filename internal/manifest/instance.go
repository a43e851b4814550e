package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// evaluation makes one plain document of an instance. Expressions are evaluated in parsed values, so no result can add a field.
type evaluation struct {
	*expander
	instance
	key resource.Key
	// deferred holds what each placeholder in the document stands for.
	deferred map[string]*resource.Deferred
	failed   bool
	// template is the node of a group's template, before it was evaluated.
	template *yaml.Node
	// temporary is the name of the temporary machine for which the template is being evaluated, if it is.
	temporary string
}

// decode adds the manifest that an instance stands for, and reports whether it has no errors.
func (x *expander) decode(in instance) bool {
	errorsBefore := in.from.errors
	e := &evaluation{expander: x, instance: in}
	root := e.document()
	m := &resource.Manifest{Position: in.place(in.root), Via: in.scope.via()}
	if e.failed {
		m.Key = e.key
	} else {
		d := decoder{inputResult: in.from, document: in.document, m: m, evaluation: e}
		d.root = root
		if !d.read(nil) {
			return true
		}
		m.Deferred = e.deferred
	}
	if s := in.scope.stack; s != nil {
		m.Checks, s.checks = s.checks, nil
		m.NamedAfter = s.namesake(m.Key.Name)
	}
	in.from.keep(m)
	in.scope.renaming.add(m, in.formerOf(m.Key.Name), in.scope.stack != nil)
	return !e.failed && in.from.errors == errorsBefore
}

func (e *evaluation) fail(err error) {
	e.failed = true
	if e.temporary != "" {
		err = fmt.Errorf("%w; this is for %s, which maxSurge adds with the next self.index", err, e.temporary)
	}
	e.report(e.instance, e.key, err)
}

// document returns the evaluated document, without forEach and when.
func (e *evaluation) document() *yaml.Node {
	version := yamltree.Text(e.root, "apiVersion")
	if version != "" && version != APIVersion2 {
		return e.root // a module's resource may be v1, and is then taken as it is written
	}
	name, err := e.nameOf(e.instance)
	if err != nil {
		e.fail(err)
		return nil
	}
	if name != "" && (e.Kinds.Kind(e.kind) != nil || e.kind == StackKind) {
		e.key = resource.Key{Kind: e.kind, Name: name}
	}
	e.scope = e.scope.withSelf(&self{kind: e.kind, name: name})
	e.sawSelf = false
	root := e.mapping(e.root, func(key string, value *yaml.Node) *yaml.Node {
		switch key {
		case "forEach", "when":
			return nil
		case "metadata":
			return e.metadata(value, name)
		case "spec":
			return e.spec(value)
		}
		return e.tree(value)
	})
	if version == "" && root.Kind == yaml.MappingNode {
		yamltree.Set(root, "apiVersion", yamltree.Scalar(root, APIVersion2))
	}
	if s := e.scope.stack; s != nil && s.cloud != "" && root.Kind == yaml.MappingNode && yamltree.Get(root, "cloud") == nil {
		yamltree.Set(root, "cloud", yamltree.Scalar(root, s.cloud))
	}
	return root
}

// nameOf returns the name of what an instance makes. It is empty if the pattern gives none, which the decoder reports.
func (x *expander) nameOf(in instance) (string, error) {
	n := yamltree.Get(in.root, "metadata", "name")
	if n == nil || n.Kind != yaml.ScalarNode {
		return "", nil
	}
	in.scope = in.scope.withoutSelf()
	name, err := x.keyText(in, n, x.gitRun())
	if errors.Is(err, errDeferred) {
		err = in.errorf(n, "metadata.name %s", mustComeFromGit)
	}
	return in.scope.stack.renamed(name), err
}

func (e *evaluation) metadata(n *yaml.Node, name string) *yaml.Node {
	return e.mapping(n, func(key string, value *yaml.Node) *yaml.Node {
		if key == "name" && name != "" {
			return e.result(name, value)
		}
		return e.tree(value)
	})
}

// spec evaluates a spec, in which a few fields have rules of their own.
func (e *evaluation) spec(n *yaml.Node) *yaml.Node {
	machineField := compose.MachineField(e.kind)
	spec := e.mapping(n, func(key string, value *yaml.Node) *yaml.Node {
		switch {
		case e.isSecretValues(value), key == machineField, e.kind == StackKind && key == "params":
			return value
		case e.kind == OutputKind && key == "value" && !yamltree.IsNull(value):
			return e.output(value)
		}
		return e.tree(value)
	})
	if machineField == "" {
		return spec
	}
	// From here on, self is the machine.
	first, _ := strconv.Atoi(yamltree.Text(spec, "firstIndex"))
	e.scope = e.scope.withSelf(machineSelf(compose.MachineName(e.key, first), e.key, first))
	e.sawSelf = false
	e.template = yamltree.Get(n, machineField)
	if e.template != nil {
		spec.Content[slices.Index(spec.Content, e.template)] = e.tree(e.template)
	}
	return spec
}

func machineSelf(name string, of resource.Key, index int) *self {
	machine := &self{kind: "Machine", name: name}
	if of.Kind == "MachineGroup" {
		machine.index = &index
	}
	return machine
}

// complete adds to a decoded manifest what its document alone does not say.
func (e *evaluation) complete(d *decoder, spec any) {
	e.inherit(e.instance, d.root, &d.m.Policy, d.kind)
	if group, ok := spec.(*compose.MachineGroup); ok {
		e.decodeMachines(d, group)
	}
}

// decodeMachines gives each machine of a group a spec of its own, if the template uses self.
func (e *evaluation) decodeMachines(d *decoder, group *compose.MachineGroup) {
	if !e.sawSelf || d.failed || group.Replicas == nil || group.Size() > maxManifests/compose.LeastResources("Machine") {
		return
	}
	evaluated := yamltree.Get(d.root, "spec", "template")
	if !e.spend(e.instance, evaluated, group.Size()*countValues(evaluated)) {
		d.failed = true
	}
	for i := 0; i < group.Size() && !d.failed; i++ {
		e.scope = e.scope.withSelf(machineSelf(e.key.Name+group.Suffix(i), e.key, group.FirstIndex+i))
		if i >= *group.Replicas {
			e.temporary = e.scope.self.name
		}
		if e.template != nil {
			evaluated = e.tree(e.template)
		}
		if e.failed {
			d.failed = true
			return
		}
		machine := &compose.Machine{}
		d.under(".spec.template", evaluated, reflect.ValueOf(machine).Elem(), nil)
		group.Machines = append(group.Machines, machine)
	}
}

// output returns a placeholder for the whole of an output's value, which may be a list or a mapping.
func (e *evaluation) output(n *yaml.Node) *yaml.Node {
	value := &lazy{name: e.key.String(), in: e.instance, node: n}
	known, err := e.force(value, e.gitRun())
	text := cmp.Or(n.Value, "("+yamltree.TypeName(n)+")")
	if err == nil {
		text, err = expression.Text(known)
		if err != nil {
			written, _ := json.Marshal(known) // plain data cannot fail
			text = string(written)
		}
	} else if !errors.Is(err, errDeferred) {
		e.failed = true
	}
	term := e.term(e.pattern.place(n), text, func(r run) (any, error) { return e.force(value, r) })
	return e.placeholder(&resource.Deferred{Position: term.Position, Pieces: []resource.Piece{{Term: term}}}, text, n)
}

// tree returns a node with its expressions evaluated. What has none is shared with the pattern.
func (e *evaluation) tree(n *yaml.Node) *yaml.Node {
	switch n.Kind {
	case yaml.MappingNode:
		return e.mapping(n, func(_ string, value *yaml.Node) *yaml.Node { return e.tree(value) })
	case yaml.SequenceNode:
		list := e.copyOf(n)
		for _, item := range n.Content {
			list.Content = append(list.Content, e.tree(item))
		}
		return list
	}
	t := e.textOf(e.pattern, n)
	if t == nil {
		return n
	}
	value, deferred, err := e.reduce(t, e.scope)
	switch {
	case err != nil:
		e.fail(err)
		return n
	case deferred != nil:
		return e.placeholder(deferred, shown(deferred), n)
	}
	return e.result(value, n)
}

// mapping returns a node whose keys are evaluated, and whose values are as the function makes them. For nil, the key is left out.
func (e *evaluation) mapping(n *yaml.Node, evaluate func(key string, value *yaml.Node) *yaml.Node) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return e.tree(n)
	}
	out := e.copyOf(n)
	computedKeys := false
	for key, value := range yamltree.Pairs(n) {
		if e.textOf(e.pattern, key) != nil {
			computedKeys = true
			key = e.computedKey(key)
		}
		value = evaluate(key.Value, value)
		if value != nil {
			out.Content = append(out.Content, key, value)
		}
	}
	seen := map[string]bool{}
	for i := 0; computedKeys && i < len(out.Content); i += 2 {
		key := out.Content[i]
		if seen[key.Value] {
			e.fail(e.errorf(key, repeatedKey, key.Value))
		}
		seen[key.Value] = true
	}
	return out
}

func (e *evaluation) computedKey(key *yaml.Node) *yaml.Node {
	for _, s := range e.textOf(e.pattern, key).spans {
		e.sawSelf = e.sawSelf || s.expression != nil && s.expression.Uses("self")
	}
	name, err := e.keyText(e.instance, key, e.gitRun())
	if errors.Is(err, errDeferred) {
		err = e.errorf(key, "a key %s", mustComeFromGit)
	}
	if err != nil {
		e.fail(err)
		return key
	}
	return e.result(name, key)
}

// copyOf returns an empty list or mapping in the place of one.
func (e *evaluation) copyOf(n *yaml.Node) *yaml.Node {
	empty := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Line: n.Line, Column: n.Column, Content: make([]*yaml.Node, 0, len(n.Content))}
	e.placeLike(empty, n)
	return empty
}

// result returns plain data as nodes, in the place of the expression that gave it.
func (e *evaluation) result(value any, at *yaml.Node) *yaml.Node {
	const stepsPerNode = 8 // to make it, and to decode and check it
	n := nodeOf(value, at, func(made *yaml.Node) {
		e.placeLike(made, at)
		e.budget.Spend(stepsPerNode)
	})
	if e.budget.Exhausted() {
		e.fail(e.errorf(at, "%s", resource.BudgetExhausted))
	}
	return n
}

// placeLike puts a new node in the file of another, which a patch may have brought from elsewhere.
func (e *evaluation) placeLike(n, other *yaml.Node) {
	if file, moved := e.moved[other]; moved {
		e.moved[n] = file
	}
}

func (e *evaluation) placeholder(d *resource.Deferred, shown string, at *yaml.Node) *yaml.Node {
	return e.result(e.register(d, shown), at)
}

// register returns a new placeholder for a deferred text.
func (e *evaluation) register(d *resource.Deferred, shown string) string {
	e.placeholders++
	placeholder := resource.Placeholder(shown, resource.PlaceholderID(strconv.Itoa(e.placeholders)))
	if e.deferred == nil {
		e.deferred = map[string]*resource.Deferred{}
	}
	e.deferred[placeholder] = d
	return placeholder
}
