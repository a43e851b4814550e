// Package schema describes the manifest format from the kinds' structs, as JSON Schema for editors. Its tests write the
// manual's page on the kinds. It assumes that package manifest reads by the same tags.
package schema

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

type object = map[string]any

// JSON returns a schema for one native manifest, in draft 7, which is the newest that most editors know.
func JSON(kinds resource.Catalog) []byte {
	definitions := map[string]object{}
	v1 := version{name: "v1", definitions: definitions}
	v2 := version{name: "v2", definitions: definitions, evaluates: true}
	definitions[v1.name] = v1.envelope(v1Kinds(kinds))
	definitions[v2.name] = v2.envelope(v2Kinds(kinds))
	definitions[moduleEntry] = v2.moduleEntry(kinds)
	definitions[paramSchema] = v2.paramSchema()
	root := object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "osgitops manifest", "definitions": definitions,
		"type": "object", "required": []string{"apiVersion"},
		"properties": object{"apiVersion": object{"enum": []string{manifest.APIVersion2, manifest.APIVersion}}},
		"if":         has("apiVersion", manifest.APIVersion),
		"then":       v1.oneOf(v1Kinds(kinds)),
		"else":       v2.oneOf(v2Kinds(kinds)),
	}
	data, _ := json.MarshalIndent(root, "", "  ") // plain maps, lists and scalars cannot fail
	return append(data, '\n')
}

func writable(kinds resource.Catalog) resource.Catalog {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *resource.Kind) bool { return k.Internal })
}

// has is the condition that a mapping has a key with a value.
func has(key, value string) object {
	return object{"required": []string{key}, "properties": object{key: object{"const": value}}}
}

func ref(definition string) object { return object{"$ref": "#/definitions/" + definition} }

// version describes the manifests of one apiVersion.
type version struct {
	name string
	// evaluates says that any value or key may be an expression.
	evaluates bool
	// definitions is shared by the versions. It holds each struct that lies inside another, by version and type, as in v1.Rule.
	definitions map[string]object
}

// oneOf is a manifest of one of the kinds.
func (v version) oneOf(kinds resource.Catalog) object {
	var names []string
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	return object{"properties": object{"kind": object{"enum": names}}, "allOf": []object{ref(v.name)}}
}

// envelope is a manifest of any of the kinds. Which apiVersions and kinds it may name depends on where it stands.
func (v version) envelope(kinds resource.Catalog) object {
	schema := v.outline(reflect.TypeFor[manifest.Envelope]())
	schema["properties"].(object)["sops"] = object{"type": "object", "description": "What sops adds to a file that it encrypts."}
	properties := schema["properties"].(object)
	for _, name := range []string{"apiVersion", "kind"} {
		properties[name] = object{"description": properties[name].(object)["description"]}
	}
	if v.evaluates {
		v.addRepetition(properties)
	}
	schema["required"] = []string{"kind", "metadata"}
	var cases []object
	for _, k := range kinds {
		cases = append(cases, object{"if": has("kind", k.Name), "then": v.kind(k)})
	}
	schema["allOf"] = cases
	return schema
}

// kind is what a kind adds to the envelope.
func (v version) kind(k *resource.Kind) object {
	spec := v.outline(k.Spec)
	spec["description"] = k.Doc
	properties := object{"spec": spec}
	schema := object{"properties": properties}
	types := []string{"object"}
	if spec["required"] == nil {
		types = append(types, "null")
		spec["type"] = types
	} else {
		schema["if"] = object{"required": []string{"existing"}}
		schema["else"] = object{"required": []string{"spec"}}
	}
	switch k.Name {
	case manifest.ValuesKind, manifest.ModuleKind, manifest.StackKind:
		v.declaration(k, properties, spec)
	case manifest.OutputKind:
		value := spec["properties"].(object)["value"].(object)
		value["type"] = []string{"string", "number", "boolean", "array", "object"}
	default:
		v.allowComputedKeys(spec)
		maps.Copy(spec, v.collection(types...))
	}
	return schema
}

// outline is a struct that is written out, keys and all, so that only its values may be expressions.
func (v version) outline(t reflect.Type) object {
	properties := object{}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	var required []string
	for _, f := range resource.FieldsOf(t) {
		if !manifest.Writable(f) || f.V2 && !v.evaluates {
			continue
		}
		properties[f.Name] = v.field(f)
		if f.Required {
			required = append(required, f.Name)
			schema["required"] = required
		}
	}
	return schema
}

// inner is a struct that lies inside another.
func (v version) inner(t reflect.Type) object {
	schema := v.outline(t)
	if t == reflect.TypeFor[manifest.Metadata]() {
		return schema // it says which resource this is
	}
	v.allowComputedKeys(schema)
	short := resource.ShortField(t)
	if short == nil {
		maps.Copy(schema, v.collection("object"))
		return schema
	}
	schema["minProperties"] = 1
	// "if" gives editors one precise complaint, where "anyOf" would give one for each form.
	long := object{"type": "object"}
	if short.Ref != "" {
		long["not"] = object{"required": []string{"existing"}}
	}
	return object{"if": long, "then": schema, "else": v.value(short.Type, short)}
}

func (v version) field(f *resource.Field) object {
	schema := v.value(f.Type, f)
	if schema["$ref"] != nil {
		schema = object{"allOf": []object{schema}} // draft 7 ignores what stands beside a $ref
	}
	schema["description"] = describe(f)
	if f.Default != "" {
		schema["default"] = f.Default
		if resource.Elem(f.Type).Kind() != reflect.String {
			schema["default"] = json.RawMessage(f.Default)
		}
	}
	return schema
}

func (v version) value(t reflect.Type, f *resource.Field) object {
	switch t.Kind() {
	case reflect.Interface:
		return object{}
	case reflect.Pointer:
		return v.value(t.Elem(), f)
	case reflect.Struct:
		name := v.name + "." + t.Name()
		if v.definitions[name] == nil {
			v.definitions[name] = v.inner(t)
		}
		switch {
		case f.EmptyEntry != "":
			return object{"allOf": []object{ref(name)}, "minProperties": 1}
		case f.Emptied != "":
			return object{"allOf": []object{ref(name)}, "minLength": 1}
		}
		return ref(name)
	case reflect.Slice:
		list := v.list(v.value(t.Elem(), f))
		if f.Emptied != "" && !f.MayBeNone {
			list["minItems"] = 1
		}
		if f.Many {
			return object{"if": object{"type": "array"}, "then": list, "else": list["items"]}
		}
		return list
	case reflect.Map:
		return v.entries(t.Elem(), f)
	case reflect.Bool:
		return v.scalar("boolean")
	case reflect.String:
		schema := v.text(f)
		if f.Emptied != "" {
			schema["pattern"] = `\S`
		}
		return schema
	}
	return bounded(v.scalar("integer"), f, "minimum", "maximum")
}

func (v version) list(item object) object {
	schema := v.collection("array")
	schema["items"] = item
	return schema
}

func (v version) mapping(entry object) object {
	schema := v.collection("object")
	schema["additionalProperties"] = entry
	return schema
}

// entries is a mapping whose keys are free, and whose values have a type.
func (v version) entries(t reflect.Type, f *resource.Field) object {
	if t.Kind() == reflect.Struct {
		return v.mapping(v.value(t, f))
	}
	if t == reflect.TypeFor[resource.Hidden]() {
		v.evaluates = false // a Secret's values are taken as they are written
	}
	return v.mapping(object{"type": []string{"string", "number", "boolean"}})
}

func (v version) text(f *resource.Field) object {
	switch {
	case len(f.Enum) > 0:
		return v.choice(f.Enum)
	case f.Boolish:
		return object{"type": []string{"string", "boolean"}}
	case f.Format != "" && f.Format != "tag" && f.Format != "description":
		return object{"type": "string"}
	}
	// A text such as 443 or 22.10 needs no quotes.
	schema := v.unlessExpression(bounded(object{}, f, "minLength", "maxLength"))
	schema["type"] = []string{"string", "number"}
	return schema
}

func bounded(schema object, f *resource.Field, least, most string) object {
	for keyword, bound := range map[string]string{least: f.Min, most: f.Max} {
		if n, err := strconv.Atoi(bound); err == nil {
			schema[keyword] = n
		}
	}
	return schema
}

// describe is a field's own sentence, and what its tags add to it.
func describe(f *resource.Field) string {
	notes := []string{f.Doc}
	if f.Default != "" && !strings.Contains(f.Doc, "Default") {
		notes = append(notes, "Default: "+f.Default+".")
	}
	if f.V2 {
		notes = append(notes, "It needs osgitops/v2.")
	}
	if f.Emptied != "" {
		notes = append(notes, "It cannot be left blank.")
	}
	switch {
	case f.Unless != "":
		notes = append(notes, "A change replaces the object, unless "+f.Unless+" is set.")
	case f.Immutable:
		notes = append(notes, "A change replaces the object.")
	case f.Fixed:
		notes = append(notes, "It cannot change.")
	}
	return strings.Join(notes, " ")
}
