package manifest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// The kinds that only osgitops/v2 has.
const (
	ValuesKind = "Values"
	ModuleKind = "Module"
	StackKind  = "Stack"
	OutputKind = "Output"
)

func v2Kinds() []string { return []string{ValuesKind, ModuleKind, StackKind, OutputKind} }

// Module is the spec of manifests that are written once, and made for each Stack that names them.
type Module struct {
	Description string `json:"description" doc:"What the module is for."`
	Params      any    `json:"params" doc:"Its parameters, with a JSON Schema for each. One with no default is required."`
	Resources   any    `json:"resources" spec:"required" doc:"Its manifests, in a list. They need no apiVersion, and may be Stacks."`
	Outputs     any    `json:"outputs" doc:"Values by name, which others read as Stack.NAME.OUTPUT."`
}

// valueSet is one Values manifest.
type valueSet struct {
	instance
	name    string
	entries map[string]*lazy
}

// module is one Module manifest.
type module struct {
	instance
	name      string
	params    map[string]*param
	resources []*pattern
	outputs   *yaml.Node
}

// envelope decodes a document of a kind that is no resource. It returns nil if that has errors.
func (x *expander) envelope(in instance, root *yaml.Node, spec any) *Envelope {
	e := &Envelope{Spec: spec}
	d := decoder{inputResult: in.from, document: in.document, m: &resource.Manifest{Position: in.place(in.root), Via: in.scope.via()}}
	d.m.Key = resource.Key{Kind: in.kind, Name: yamltree.Text(root, "metadata", "name")}
	d.m.Locate = d.index(root)
	d.value(root, reflect.ValueOf(e).Elem(), nil)
	switch name := e.Metadata.Name; {
	case d.failed:
	case name == "":
		d.fail(root, "metadata.name is required")
	case !resource.IsName(name):
		d.fail(yamltree.Get(root, "metadata", "name"), "the name %.64q is not valid: %s", name, resource.NameRule)
	case e.Project != nil:
		d.fail(yamltree.Get(root, "project"), "%s is in no project; give project to the resources that are", resource.WithArticle(in.kind))
	case e.Existing != nil:
		d.fail(yamltree.Get(root, "existing"), "%s is no object of the cloud, so it cannot be looked up", resource.WithArticle(in.kind))
	}
	before := in.from.errors
	d.check("policy", &e.Policy)
	if d.failed || in.from.errors > before {
		in.hide()
		return nil
	}
	return e
}

// declare checks a Values or a Module manifest, and returns its name if no other has that.
func (x *expander) declare(in instance, spec any, first *pattern) (name string, ok bool) {
	name = yamltree.Text(in.root, "metadata", "name")
	in.faulty = x.envelope(in, in.root, spec) == nil
	for _, key := range []string{"policy", "cloud"} {
		if n := yamltree.Get(in.root, key); n != nil && !isEmptyMapping(n) {
			x.fail(in, in.errorf(n, "%s means nothing on %s/%s; give it to a Stack or to a resource", key, in.kind, name))
		}
	}
	if first != nil {
		x.fail(in, in.errorf(in.root, "%s/%s is already defined at %s; remove or rename one of them", in.kind, name, first.place(first.root)))
		return name, false
	}
	in.renaming.declare(resource.Key{Kind: in.kind, Name: name}, in.former)
	return name, true
}

// mappingUnder returns the mapping under a path of keys, which may be left out.
func (x *expander) mappingUnder(in instance, keys ...string) *yaml.Node {
	n := yamltree.Get(in.root, keys...)
	if n != nil && n.Kind != yaml.MappingNode {
		x.fail(in, in.errorf(n, "%s must be a mapping whose keys are written out, not %s", strings.Join(keys, "."), yamltree.TypeName(n)))
		in.faulty = true
	}
	for key := range yamltree.Pairs(n) {
		if strings.Contains(key.Value, expression.Open) {
			x.fail(in, in.errorf(key, "a key of %s is a name that expressions use, so it must be written out", strings.Join(keys, ".")))
			in.faulty = true
		}
	}
	return n
}

func (x *expander) declareValues(in instance) {
	var first *pattern
	if other := x.values[yamltree.Text(in.root, "metadata", "name")]; other != nil {
		first = other.pattern
	}
	name, ok := x.declare(in, nil, first)
	if !ok {
		return
	}
	x.prepare(in.pattern)
	set := &valueSet{in, name, map[string]*lazy{}}
	x.values[name] = set
	for key, value := range yamltree.Pairs(x.mappingUnder(in, "spec")) {
		set.entries[key.Value] = &lazy{name: ValuesKind + "." + name + "." + key.Value, in: in, node: value}
	}
}

// checkValues evaluates all Values, whether or not they are used.
func (x *expander) checkValues() {
	for _, name := range slices.Sorted(maps.Keys(x.values)) {
		set := x.values[name]
		for _, key := range slices.Sorted(maps.Keys(set.entries)) {
			if set.faulty || x.ended() {
				break
			}
			value := set.entries[key]
			if _, err := x.force(value, x.gitRun()); errors.Is(err, errDeferred) {
				x.fail(set.instance, set.errorf(value.node, "%s %s; write the expression where it is used", value.name, readsTheCloud))
				value.known, value.err = true, errReported
			}
		}
	}
}

func (x *expander) declareModule(in instance) {
	var first *pattern
	if other := x.modules[yamltree.Text(in.root, "metadata", "name")]; other != nil {
		first = other.pattern
	}
	name, ok := x.declare(in, &Module{}, first)
	if !ok {
		return
	}
	m := &module{instance: in, name: name, params: map[string]*param{}, outputs: x.mappingUnder(in, "spec", "outputs")}
	x.modules[name] = m
	params := x.mappingUnder(in, "spec", "params")
	for _, n := range []*yaml.Node{params, m.outputs} {
		if n != nil {
			part := m.part(yamltree.List(n, n)) // in a list, its keys do not pass for those of a manifest
			x.prepare(part)
			in.faulty = in.faulty || part.faulty
		}
	}
	for key, schema := range yamltree.Pairs(params) {
		var err error
		m.params[key.Value], err = x.compileParam(in, schema)
		if err != nil {
			x.fail(in, in.errorf(key, "the parameter %.64q: %v", key.Value, err))
			in.faulty = true
		}
	}
	x.declareResources(m)
}

// part returns a pattern for a node inside the module.
func (m *module) part(n *yaml.Node) *pattern {
	return &pattern{document: document{n, m.file, m.moved}, from: m.from, kind: yamltree.Text(n, "kind")}
}

func (x *expander) declareResources(m *module) {
	list := yamltree.Get(m.root, "spec", "resources")
	// An emptied key must not pass for a module with no resources, which would delete those of all its stacks.
	if list == nil || list.Kind != yaml.SequenceNode {
		x.fail(m.instance, m.errorf(m.root, "Module/%s needs a list of manifests under spec.resources; for none, write []", m.name))
		m.faulty = true
	}
	for _, n := range yamltree.Items(list) {
		p := m.part(n)
		if p.kind == ValuesKind || p.kind == ModuleKind {
			x.fail(m.instance, m.errorf(n, "a module cannot hold %s manifest; put that beside it", resource.WithArticle(p.kind)))
			continue
		}
		x.prepare(p)
		m.resources = append(m.resources, p)
	}
}

func (x *expander) undefinedModule(name string) string {
	hint := resource.Suggest(name, maps.Keys(x.modules))
	if hint == "" {
		hint = "; its Module manifest must be in the folder that is read, or linked from there"
	}
	return fmt.Sprintf("module %.64q is not defined%s", name, hint)
}
