package schema

import (
	"maps"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/manifest/orc"
	"github.com/osgitops/osgitops/internal/resource"
)

// The names of two definitions that no struct describes.
const (
	moduleEntry = "moduleEntry"
	paramSchema = "paramSchema"
)

// declarations returns the kinds that the reader expands by itself, and that no catalog has.
func declarations() resource.Catalog {
	declare := func(name string, spec reflect.Type, doc string) *resource.Kind {
		k := &resource.Kind{Name: name, Spec: spec}
		k.Doc = doc + " It needs osgitops/v2."
		return k
	}
	return resource.Catalog{
		declare(manifest.ValuesKind, reflect.TypeFor[struct{}](), "Data that expressions read as Values.NAME.KEY. Its spec is a mapping with any keys and values. "+
			"They may use other Values, but no resource and no secret."),
		declare(manifest.ModuleKind, reflect.TypeFor[manifest.Module](), "Manifests that are written once, and made for each Stack that names the module."),
		declare(manifest.StackKind, reflect.TypeFor[manifest.Stack](), "One use of a Module. Its policy and its cloud are the defaults of the module's resources."),
	}
}

func v1Kinds(kinds resource.Catalog) resource.Catalog {
	return without(writable(kinds), manifest.OutputKind)
}

func v2Kinds(kinds resource.Catalog) resource.Catalog {
	return slices.Concat(writable(kinds), declarations())
}

func without(kinds resource.Catalog, names ...string) resource.Catalog {
	return slices.DeleteFunc(kinds, func(k *resource.Kind) bool { return slices.Contains(names, k.Name) })
}

// repetition is what osgitops/v2 adds to manifest.Envelope.
type repetition struct {
	ForEach any  `json:"forEach" doc:"Makes the manifest once for each entry, which expressions read as each.key and each.value. In a list, each.key is the entry itself, unless that is a list or a mapping."`
	When    bool `json:"when" doc:"Whether the manifest is made. With forEach, it is asked for each entry."`
}

func (v version) addRepetition(envelope object) {
	maps.Copy(envelope, v.outline(reflect.TypeFor[repetition]())["properties"].(object))
	maps.Copy(envelope["forEach"].(object), v.collection("array", "object"))
	maps.Copy(envelope["when"].(object), v.typed(oneExpression, "boolean"))
}

// declaration adds what the struct of such a kind cannot say, to the fields of its envelope and to its spec.
func (v version) declaration(k *resource.Kind, envelope, spec object) {
	fields := spec["properties"].(object)
	envelope["existing"] = false
	if k.Name == manifest.StackKind {
		maps.Copy(fields["params"].(object), v.collection("object", "null"))
		return
	}
	// Values and modules are found by their names before anything is evaluated.
	for _, name := range []string{"cloud", "policy", "forEach", "when"} {
		envelope[name] = false
	}
	envelope["metadata"] = object{"properties": object{"name": writtenOut()}}
	if k.Name == manifest.ValuesKind {
		spec["additionalProperties"] = true
		spec["propertyNames"] = writtenOut()
		return
	}
	named := object{"type": []string{"object", "null"}, "propertyNames": writtenOut()}
	maps.Copy(fields["outputs"].(object), named)
	maps.Copy(fields["params"].(object), named)
	fields["params"].(object)["additionalProperties"] = object{"type": "object", "allOf": []object{ref(paramSchema)}}
	maps.Copy(fields["resources"].(object), object{"type": "array", "items": ref(moduleEntry)})
}

// moduleEntry is a manifest among a module's resources. Those of Kubernetes and of ORC are left to the reader.
func (v version) moduleEntry(kinds resource.Catalog) object {
	foreign := []string{"v1", orc.APIVersion}
	return object{
		"type":       "object",
		"properties": object{"apiVersion": object{"enum": append([]string{manifest.APIVersion2, manifest.APIVersion}, foreign...)}},
		"if":         has("apiVersion", manifest.APIVersion),
		"then":       version{name: "v1"}.oneOf(v1Kinds(kinds)),
		"else": object{
			"if":   object{"required": []string{"apiVersion"}, "properties": object{"apiVersion": object{"enum": foreign}}},
			"else": v.oneOf(without(v2Kinds(kinds), manifest.ValuesKind, manifest.ModuleKind)),
		},
	}
}

// paramSchema is the JSON Schema of a module's parameter. It describes the usual keywords, and lets the others pass. JSON Schema's
// own description of itself would not do: editors would have to fetch it, and it allows no expressions.
func (v version) paramSchema() object {
	types := []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	typeName := v.choice(types)
	count := v.collection("integer")
	count["minimum"] = 0
	text := object{"type": "string"}
	keywords := object{"$ref": false, "$dynamicRef": false, "$recursiveRef": false, "$schema": false}
	for _, k := range []struct {
		name, doc string
		schema    object
	}{
		{"type", "The value's type, or a list of those allowed.", object{"if": object{"type": "array"}, "then": v.list(typeName), "else": typeName, "examples": types}},
		{"default", "The value if a Stack gives none. With null, the parameter is optional.", object{}},
		{"description", "What the parameter is for.", text},
		{"enum", "The values allowed.", v.collection("array")},
		{"minimum", "The least that a number may be.", v.collection("number")},
		{"maximum", "The most that a number may be.", v.collection("number")},
		{"pattern", "A regular expression that a text must match.", text},
		{"minLength", "The fewest characters of a text.", count},
		{"maxLength", "The most characters of a text.", count},
		{"items", "The schema of a list's entries.", object{"allOf": []object{ref(paramSchema)}}},
		{"minItems", "The fewest entries of a list.", count},
		{"maxItems", "The most entries of a list.", count},
		{"properties", "The schema of each key of a mapping.", v.mapping(ref(paramSchema))},
		{"additionalProperties", "The schema of a mapping's other keys, or false for none.", object{"allOf": []object{ref(paramSchema)}}},
		{"required", "The keys that a mapping must have.", v.list(text)},
	} {
		keyword := maps.Clone(k.schema)
		keyword["description"] = k.doc
		keywords[k.name] = keyword
	}
	schema := v.collection("object", "boolean")
	schema["properties"] = keywords
	return schema
}
