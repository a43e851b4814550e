package manifest

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// An empty value is mostly read as a field that is left out. Where that means "any", it is an error: who deletes the last
// address under remoteIPPrefix means to close the port, and must not open it to the world.

// emptiedField is a key whose value is empty, of a field where that can widen access.
type emptiedField struct {
	key   *yaml.Node
	field *resource.Field
}

// adviceIfEmptied returns what to write in place of an empty value of the field, or "" if that widens nothing.
func (d *decoder) adviceIfEmptied(f *resource.Field) string {
	// A bastion has a Machine's fields, but unlike a Machine it gets a floating IP by default.
	if f.Name == "floatingIP" && string(d.path) == ".spec.bastion" {
		return "write false for no public address, or true for one"
	}
	return f.Emptied
}

// isBlank reports whether a node is null, "" or only spaces.
func isBlank(n *yaml.Node) bool {
	return yamltree.IsNull(n) || n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == ""
}

// isEmptied reports whether a field's value is blank, or a list of nothing but blanks.
func isEmptied(n *yaml.Node, f *resource.Field) bool {
	if n.Kind != yaml.SequenceNode {
		return isBlank(n)
	}
	filled := slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return !isBlank(item) })
	return !filled && !f.MayBeNone
}

// isEmptyMapping reports whether a node is a mapping none of whose keys has a value.
func isEmptyMapping(n *yaml.Node) bool {
	for _, value := range yamltree.Pairs(n) {
		if !isBlank(value) && (value.Kind == yaml.ScalarNode || len(value.Content) > 0) {
			return false
		}
	}
	return n.Kind == yaml.MappingNode
}

// refuseEmptied reports the emptied fields of a struct whose other fields have been decoded.
func (d *decoder) refuseEmptied(v reflect.Value, emptied []emptiedField) {
	for _, e := range emptied {
		excuser, canExcuse := v.Addr().Interface().(resource.Excuser)
		if canExcuse && excuser.ExcusesEmpty(e.field.Name) {
			continue
		}
		name := strings.TrimPrefix(d.here()+"."+e.field.Name, "spec.")
		d.refuseEmpty(e.key, name, d.adviceIfEmptied(e.field))
	}
}

func (d *decoder) refuseEmpty(at *yaml.Node, name, advice string) {
	d.fail(at, "%s is empty, which can widen access; %s", name, advice)
}

// guardedKeys returns the names of all fields that must not be emptied, in native manifests and in ORC's.
func guardedKeys(kinds resource.Catalog) map[string]bool {
	keys := map[string]bool{"portRange": true, "portSecurity": true}
	var visit func(t reflect.Type)
	visit = func(t reflect.Type) {
		for _, f := range resource.FieldsOf(t) {
			if f.Emptied != "" {
				keys[f.Name] = true
			}
			inner := resource.Elem(f.Type)
			if inner.Kind() == reflect.Struct {
				visit(inner)
			}
		}
	}
	for _, k := range kinds {
		visit(k.Spec)
	}
	return keys
}
