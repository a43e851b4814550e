package schema_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// beside is what the documents under test can use.
const beside = `
apiVersion: osgitops/v2
kind: Values
metadata: {name: site}
spec: {n: 1500, ok: true, list: [x], map: {k: v}, spec: {mtu: 1500}}
---
apiVersion: osgitops/v2
kind: Module
metadata: {name: tier}
spec: {params: {size: {type: integer, default: 1}}, resources: []}
`

func read(t *testing.T, text string) resource.Problems {
	files := fstest.MapFS{"a.yaml": {Data: []byte(text)}, "beside.yaml": {Data: []byte(beside)}, "boot.txt": {Data: []byte("${{ self.name }}")}}
	_, problems := manifest.Load(t.Context(), files, ".", manifest.Options{Kinds: compose.Catalog(), Keyless: true})
	errs, _ := problems.Split()
	return errs
}

// complaints returns what an editor would underline.
func complaints(err error) (all []string) {
	fault, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil
	}
	if len(fault.Causes) == 0 {
		return []string{fault.Error()}
	}
	for _, cause := range fault.Causes {
		all = append(all, complaints(cause)...)
	}
	return all
}

// agree checks that the schema and the reader both accept a document or, if there is a complaint, that both refuse it.
func agree(t *testing.T, compiled *jsonschema.Schema, text, complaint string) {
	t.Helper()
	found := complaints(compiled.Validate(documents(t, []byte(text))[0]))
	if complaint == "" {
		assert.Empty(t, read(t, text), "the reader refuses:\n%s", text)
		assert.Empty(t, found, "the schema refuses:\n%s", text)
		return
	}
	assert.NotEmpty(t, read(t, text), "the reader accepts:\n%s", text)
	if assert.Len(t, found, 1, "one mistake must get one complaint:\n%s", text) {
		assert.Contains(t, found[0], complaint, text)
	}
}

// document completes a text, which starts with its kind. An empty apiVersion is left out.
func document(apiVersion, text string) string {
	text = "kind: " + text
	if !strings.Contains(text, "\nmetadata:") {
		text += "\nmetadata: {name: a}"
	}
	if apiVersion != "" {
		text += "\napiVersion: " + apiVersion
	}
	return text + "\n"
}

// inModule returns a module that holds a document, and a stack that makes the reader look at it.
func inModule(text string) string {
	return document(manifest.APIVersion2, "Module\nspec:\n  resources:\n  - "+strings.ReplaceAll(text, "\n", "\n    ")) +
		"---\n" + document(manifest.APIVersion2, "Stack\nmetadata: {name: outer}\nspec: {module: a}")
}

const server = "Server\nspec:\n  flavor: m1\n  image: debian\n  ports: [a]\n  "

// resources holds documents with the schema's complaint in v1 and in v2, which is empty for a good one.
func resources() []struct{ text, v1, v2 string } {
	return []struct{ text, v1, v2 string }{
		{"Network", "", ""},
		{"Network\nspec:", "", ""},
		{"Network\nspec: {description: '${{ Values.site.n }}'}", "", ""},
		{"Subnet\nexisting: {tags: [a]}", "", ""},
		{"Secret\nspec: {stringData: {a: '${{ not evaluated'}}", "", ""},

		{"Network\nspec: {mtu: '${{ Values.site.n }}'}", "/spec/mtu", ""},
		{"Network\nspec: {mtu: '1${{ 500 }}'}", "/spec/mtu", ""},
		{"Network\nspec: {shared: '${{ Values.site.ok }}'}", "/spec/shared", ""},
		{"Network\nspec: {tags: '${{ Values.site.list }}'}", "/spec/tags", ""},
		{"Network\nspec:\n  tags: >-\n    ${{ Values.site.list\n      + ['y'] }}", "/spec/tags", ""},
		{"Network\nspec: ${{ Values.site.spec }}", "/spec", ""},
		{"Network\nspec: {name: '${{ " + strings.Repeat(" ", 255) + "1 }}'}", "maxLength", ""},
		{"Network\nspec:\n  ${{ 'mtu' }}: 1500", "additional", ""},
		{"Network\npolicy:\n  drift: ${{ 'report' }}", "/policy/drift", ""},
		{"Network\npolicy: ${{ {} }}", "/policy", ""},
		{"Network\nmetadata: {name: a, labels: '${{ Values.site.map }}'}", "/metadata/labels", ""},
		{"SecurityGroup\nspec:\n  rules:\n  - \"${{ {'protocol': 'tcp'} }}\"", "/spec/rules/0", ""},
		{server + "metadata: ${{ Values.site.map }}", "/spec/metadata", ""},
		{server + "userData: {template: boot.txt}", "template", ""},
		{"Network\nwhen: true", "when", ""},
		{"Network\nwhen: ${{ Values.site.ok }}", "when", ""},
		{"Network\nforEach: [x]", "forEach", ""},
		{"Network\nforEach: {x: 1}", "forEach", ""},
		{"Network\nforEach: ${{ Values.site.map }}", "forEach", ""},
		{"Secret\nspec: {generate: {a: {type: password, length: 16}, b: {type: ssh}}}", "generate", ""},
		{"Secret\nspec: {generate: {a: {type: password, length: '${{ 16 }}'}}}", "generate", ""},
		{"Output\nspec: {value: a}", "/kind", ""},
		{"Output\nspec: {value: false}", "/kind", ""},
		{"Output\nspec: {value: [1, {a: b}], description: c}", "/kind", ""},
		{"Stack\nspec: {module: tier}", "/kind", ""},
		{"Stack\nspec: {module: tier, params: }", "/kind", ""},
		{"Stack\nspec: {module: tier, params: {size: 2}}\npolicy: {protect: true}", "/kind", ""},
		{"Stack\nspec: {module: tier, params: '${{ {} }}'}", "/kind", ""},

		{"Netwrok", "/kind", "/kind"},
		{"${{ 'Network' }}", "/kind", "/kind"},
		{"Network\n${{ 'spec' }}: {}", "additional", "additional"},
		{"Network\nmetadata: ${{ Values.site.map }}", "/metadata", "/metadata"},
		{"Output\nspec: \"${{ {'value': 1} }}\"", "/kind", "/spec"},
		{"Network\nspecs: {}", "specs", "specs"},
		{"Network\nspec: big", "/spec", "/spec"},
		{"Network\nspec: {mut: 1500}", "mut", "mut"},
		{"Network\nspec: {mtu: big}", "/spec/mtu", "/spec/mtu"},
		{"Network\nspec: {mtu: '${ Values.site.n }'}", "/spec/mtu", "/spec/mtu"},
		{"Network\nspec: {mtu: 1}", "minimum", "minimum"},
		{"Network\nspec: {shared: perhaps}", "/spec/shared", "/spec/shared"},
		{"Network\nspec: {tags: one}", "/spec/tags", "/spec/tags"},
		{"Network\nspec: {tags: 'a ${{ 1 }}'}", "/spec/tags", "/spec/tags"},
		{"Network\nspec: {name: " + strings.Repeat("a", 256) + "}", "maxLength", "maxLength"},
		{"Network\npolicy: {drift: undo}", "/policy/drift", "/policy/drift"},
		{"Network\nmetadata: {}", "name", "name"},
		{"Subnet", "spec", "spec"},
		{"Subnet\nspec: {cidr: 10.0.0.0/24}", "network", "network"},
		{"SecurityGroup\nspec: {rules: [{}]}", "/spec/rules/0", "/spec/rules/0"},
		{"SecurityGroup\nspec: {rules: [{remoteIPPrefix: []}]}", "remoteIPPrefix", "remoteIPPrefix"},
		{"SecurityGroup\nspec: {rules: [{ports: ''}]}", "ports", "ports"},
		{server + "keypair: {existing: {}}", "/spec/keypair/existing", "/spec/keypair/existing"},
		{server + "userData: [a]", "/spec/userData", "/spec/userData"},
		{"Network\nforEach:", "forEach", "/forEach"},
		{"Network\nforEach: 3", "forEach", "/forEach"},
		{"Network\nforEach: Values.site.list", "forEach", "/forEach"},
		{"Network\nwhen:", "when", "/when"},
		{"Network\nwhen: ${{ 1 }} == 1", "when", "/when"},
		{"Secret\nspec: {stringData: '${{ Values.site.map }}'}", "/spec/stringData", "/spec/stringData"},
		{"Secret\nspec: {generate: {a: password}}", "generate", "/spec/generate/a"},
		{"Secret\nspec: {generate: {a: {length: 16}}}", "generate", "type"},
		{"Secret\nspec: {generate: {a: {type: pin}}}", "generate", "/spec/generate/a/type"},
		{"Secret\nspec: {generate: {a: {type: password, length: 4}}}", "generate", "minimum"},
		{"Output\nspec: {description: a}", "/kind", "value"},
		{"Output\nspec: {value: }", "/kind", "/spec/value"},
		{"Stack", "/kind", "spec"},
		{"Stack\nspec: {params: {}}", "/kind", "module"},
		{"Stack\nspec: {module: tier, size: 2}", "/kind", "size"},
		{"Stack\nspec: {module: tier, params: [a]}", "/kind", "/spec/params"},
		{"Stack\nspec: \"${{ {'module': 'tier'} }}\"", "/kind", "/spec"},
		{"Stack\nexisting: a", "/kind", "/existing"},
	}
}

func TestTheSchemaAndTheReaderAgreeOnEachVersion(t *testing.T) {
	compiled := compile(t)
	for _, c := range resources() {
		agree(t, compiled, document(manifest.APIVersion, c.text), c.v1)
		agree(t, compiled, document(manifest.APIVersion2, c.text), c.v2)
	}
	agree(t, compiled, document("", "Network"), "apiVersion")
	agree(t, compiled, document("osgitops/v3", "Network"), "/apiVersion")
	agree(t, compiled, document(manifest.APIVersion2, "Subnet\nspec:\n  network: a\n  ${{ 'cidr' }}: 10.0.0.0/24"), "")
}

func TestAModulesResourcesAreCheckedLikeAnyOthers(t *testing.T) {
	compiled := compile(t)
	for _, c := range resources() {
		agree(t, compiled, inModule(document("", c.text)), c.v2)
		agree(t, compiled, inModule(document(manifest.APIVersion2, c.text)), c.v2)
		agree(t, compiled, inModule(document(manifest.APIVersion, c.text)), c.v1)
	}
	agree(t, compiled, inModule(document("v1", "Secret\nstringData: {a: b}")), "")
	agree(t, compiled, inModule(document("osgitops/v3", "Network")), "/spec/resources/0/apiVersion")
	agree(t, compiled, inModule(document("", "Values")), "/spec/resources/0/kind")
	agree(t, compiled, inModule(document("", "Module\nspec: {resources: []}")), "/spec/resources/0/kind")
	agree(t, compiled, inModule("${{ {} }}"), "/spec/resources/0")
}

func TestTheSchemaAndTheReaderAgreeOnValuesAndModules(t *testing.T) {
	compiled := compile(t)
	const module = "Module\nspec:\n  resources: []\n  "
	for text, complaint := range map[string]string{
		"Values":        "",
		"Values\nspec:": "",
		"Values\nspec: {a: 1, b: [{c: null}], d: '${{ Values.site.n }}'}": "",

		"Values\nspec: [a]":                    "/spec",
		"Values\nspec: ${{ Values.site.map }}": "/spec",
		"Values\nspec: {'${{ 1 }}': a}":        "${{ 1 }}",
		"Values\nmetadata: {name: '${{ 1 }}'}": "/metadata/name",
		"Values\nforEach: [a]":                 "/forEach",
		"Values\nwhen: true":                   "/when",
		"Values\npolicy: {protect: true}":      "/policy",
		"Values\ncloud: other":                 "/cloud",
		"Values\nexisting: a":                  "/existing",

		module + "description: a":                                                       "",
		module + "params:":                                                              "",
		module + "outputs: {a: [1], b: '${{ stack.name }}'}":                            "",
		module + "params: {a: {}, b: {type: [string, 'null'], default: null}}":          "",
		module + "params: {a: {type: integer, maximum: '${{ Values.site.n }}'}}":        "",
		module + "params: {a: {type: array, items: {enum: '${{ Values.site.list }}'}}}": "",
		module + "params: {a: {properties: {b: true}, additionalProperties: false}}":    "",
		module + "params: {a: {oneOf: [{const: 1}], default: {$ref: a}}}":               "",

		"Module":                                    "spec",
		"Module\nspec: {}":                          "resources",
		"Module\nspec: {resources: }":               "/spec/resources",
		"Module\nspec: {resources: '${{ [] }}'}":    "/spec/resources",
		"Module\nspec: {resources: []}\nwhen: true": "/when",
		module + "parameters: {}":                   "parameters",
		module + "outputs: [a]":                     "/spec/outputs",
		module + "params: [a]":                      "/spec/params",
		module + "params: {a: 3}":                   "/spec/params/a",
		module + "params: {a: string}":              "/spec/params/a",
		module + "params: {a: {type: int}}":         "/spec/params/a/type",
		module + "params: {a: {minimum: one}}":      "/spec/params/a/minimum",
		module + "params: {a: {required: true}}":    "/spec/params/a/required",
		module + "params: {a: {items: {$ref: b}}}":  "/spec/params/a/items/$ref",
	} {
		agree(t, compiled, document(manifest.APIVersion2, text), complaint)
	}
	agree(t, compiled, document(manifest.APIVersion, "Values"), "/kind")
	agree(t, compiled, document(manifest.APIVersion, "Module\nspec: {resources: []}"), "/kind")
}

func TestInV2EveryFieldOfEveryKindMayBeAnExpression(t *testing.T) {
	compiled, checked := compile(t), 0
	const expression = "'${{ Values.site.n }}'"
	// visit puts the expression in the place of a value, and of each value inside it. around has %s in that place.
	var visit func(kind, around string, value reflect.Type)
	visit = func(kind, around string, value reflect.Type) {
		if value.Kind() == reflect.Pointer {
			value = value.Elem()
		}
		if value == reflect.TypeFor[map[string]resource.Hidden]() {
			return
		}
		text := document(manifest.APIVersion2, kind+"\nspec: "+fmt.Sprintf(around, expression))
		for _, complaint := range complaints(compiled.Validate(documents(t, []byte(text))[0])) {
			require.Contains(t, complaint, "missing propert", text)
		}
		checked++
		switch value.Kind() {
		case reflect.Slice:
			visit(kind, fmt.Sprintf(around, "[%s]"), value.Elem())
		case reflect.Map:
			visit(kind, fmt.Sprintf(around, "{a: %s}"), value.Elem())
		case reflect.Struct:
			for _, f := range resource.FieldsOf(value) {
				if manifest.Writable(f) {
					visit(kind, fmt.Sprintf(around, "{"+f.Name+": %s}"), f.Type)
				}
			}
		}
	}
	for _, k := range compose.Catalog() {
		if !k.Internal && k.Name != "Output" { // an Output's spec must be written out
			visit(k.Name, "%s", k.Spec)
		}
	}
	assert.Greater(t, checked, 1000)
}
