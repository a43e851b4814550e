// Package schema describes the manifest format from the kinds' structs, as JSON Schema for editors. Its tests write the
// manual's page on the kinds. It assumes that package manifest reads by the same tags.
package schema

import (
	"encoding/json"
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
	defs := definitions{}
	root := defs.structure(reflect.TypeFor[manifest.Envelope]())
	var names []string
	var cases []object
	for _, k := range writable(kinds) {
		spec := defs.structure(k.Spec)
		spec["description"] = k.Doc
		then := object{"properties": object{"spec": spec}}
		if spec["required"] == nil {
			spec["type"] = []string{"object", "null"}
		} else {
			then["if"] = object{"required": []string{"existing"}}
			then["else"] = object{"required": []string{"spec"}}
		}
		names = append(names, k.Name)
		cases = append(cases, object{"if": object{"required": []string{"kind"}, "properties": object{"kind": object{"const": k.Name}}}, "then": then})
	}
	properties := root["properties"].(object)
	properties["apiVersion"].(object)["enum"] = []string{manifest.APIVersion2, manifest.APIVersion}
	properties["kind"].(object)["enum"] = names
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "osgitops manifest"
	root["allOf"] = cases
	root["definitions"] = defs
	data, _ := json.MarshalIndent(root, "", "  ") // plain maps, lists and scalars cannot fail
	return append(data, '\n')
}

func writable(kinds resource.Catalog) resource.Catalog {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *resource.Kind) bool { return k.Internal })
}

// definitions holds each struct that lies inside another, by its type's name.
type definitions map[string]object

func (d definitions) structure(t reflect.Type) object {
	properties := object{}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	var required []string
	var short *resource.Field
	for _, f := range resource.FieldsOf(t) {
		if f.Short {
			short = f
		}
		if !manifest.Writable(f) {
			continue
		}
		properties[f.Name] = d.field(f)
		if f.Required {
			required = append(required, f.Name)
			schema["required"] = required
		}
	}
	if short == nil {
		return schema
	}
	schema["minProperties"] = 1
	// "if" gives editors one precise complaint, where "anyOf" would give one for each form.
	long := object{"type": "object"}
	if short.Ref != "" {
		long["not"] = object{"required": []string{"existing"}}
	}
	return object{"if": long, "then": schema, "else": d.value(short.Type, short)}
}

func (d definitions) field(f *resource.Field) object {
	schema := d.value(f.Type, f)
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

func (d definitions) value(t reflect.Type, f *resource.Field) object {
	switch t.Kind() {
	case reflect.Interface:
		return object{}
	case reflect.Pointer:
		return d.value(t.Elem(), f)
	case reflect.Struct:
		if d[t.Name()] == nil {
			d[t.Name()] = d.structure(t)
		}
		named := object{"$ref": "#/definitions/" + t.Name()}
		switch {
		case f.EmptyEntry != "":
			return object{"allOf": []object{named}, "minProperties": 1}
		case f.Emptied != "":
			return object{"allOf": []object{named}, "minLength": 1}
		}
		return named
	case reflect.Slice:
		list := object{"type": "array", "items": d.value(t.Elem(), f)}
		if f.Emptied != "" && !f.MayBeNone {
			list["minItems"] = 1
		}
		if f.Many {
			return object{"if": object{"type": "array"}, "then": list, "else": list["items"]}
		}
		return list
	case reflect.Map:
		return object{"type": "object", "additionalProperties": object{"type": []string{"string", "number", "boolean"}}}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		schema := text(f)
		if f.Emptied != "" {
			schema["pattern"] = `\S`
		}
		return schema
	}
	return bounded(object{"type": "integer"}, f, "minimum", "maximum")
}

func text(f *resource.Field) object {
	switch {
	case len(f.Enum) > 0:
		return object{"enum": f.Enum}
	case f.Boolish:
		return object{"type": []string{"string", "boolean"}}
	case f.Format != "" && f.Format != "tag" && f.Format != "description":
		return object{"type": "string"}
	}
	// A text such as 443 or 22.10 needs no quotes.
	return bounded(object{"type": []string{"string", "number"}}, f, "minLength", "maxLength")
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
	if f.Emptied != "" {
		notes = append(notes, "It cannot be left blank.")
	}
	switch {
	case f.Immutable:
		notes = append(notes, "A change replaces the object.")
	case f.Fixed:
		notes = append(notes, "It cannot change.")
	}
	return strings.Join(notes, " ")
}
