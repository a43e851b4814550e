package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestTheReferencePageIsCurrent(t *testing.T) {
	const page = "../../../docs/kinds.md"
	want := reference(compose.Catalog())
	if os.Getenv("UPDATE") == "1" {
		require.NoError(t, os.WriteFile(page, want, 0o644))
	}
	have, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(have), "run: UPDATE=1 go test ./internal/manifest/schema")
}

func TestEachLinkOfTheReferencePageLeadsToOneHeading(t *testing.T) {
	text := string(reference(compose.Catalog()))
	headings := map[string]int{}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(text, -1) {
		headings[strings.ToLower(link(heading[1]))]++
	}
	for _, found := range regexp.MustCompile(`\[[^]]+\]\(#[^)]+\)`).FindAllString(text, -1) {
		assert.Equal(t, 1, headings[strings.ToLower(found)], found)
	}
}

const introduction = `<!-- Generated from the specs' structs. To write it again: UPDATE=1 go test ./internal/manifest/schema -->
# Kinds

The fields of each kind's ` + "`spec`" + `. A field in **bold** is required. [Manifests](manifests.md) describes what surrounds a spec,
how references are written, and what it means to leave a field out. In ` + "`osgitops/v2`" + `, a text with an expression can stand for
a value of any type. A kind's **attributes** are what expressions can read of its resources, as in ` + "`${{ Machine.db.address }}`" + `.

`

// reference returns the manual's page on the kinds, in Markdown.
func reference(kinds resource.Catalog) []byte {
	p := page{kinds: v2Kinds(kinds)}
	p.WriteString(introduction)
	for _, k := range p.kinds {
		fmt.Fprintf(&p, "%s ·\n", link(k.Name))
	}
	fmt.Fprintf(&p, "%s ·\n%s ·\n%s\n", link("forEach and when"), link("Policy"), link("Nested types"))
	for _, k := range p.kinds {
		fmt.Fprintf(&p, "\n## %s\n\n%s\n", k.Name, escape(k.Doc))
		p.table(k.Spec)
		p.attributes(k)
	}
	p.WriteString("\n## forEach and when\n\nThese stand beside `spec`, in any `osgitops/v2` manifest but Values and a Module. They must be known from Git alone.\n")
	p.table(reflect.TypeFor[repetition]())
	p.WriteString("\n## Policy\n\nThe fields of any manifest's `policy`.\n")
	p.table(reflect.TypeFor[resource.Policy]())
	p.WriteString("\n## Nested types\n\nThe mappings that appear inside specs.\n")
	p.mention(reflect.TypeFor[resource.Filter]())
	for i := 0; i < len(p.mentioned); i++ {
		t := p.mentioned[i]
		fmt.Fprintf(&p, "\n### %s\n", t.Name())
		for _, f := range resource.FieldsOf(t) {
			if f.Short && manifest.Writable(f) {
				fmt.Fprintf(&p, "\nA single value is short for `%s`.\n", f.Name)
			} else if f.Short {
				fmt.Fprintf(&p, "\nIt can also be a single value. %s\n", escape(f.Doc))
			}
		}
		p.table(t)
	}
	return p.Bytes()
}

type page struct {
	bytes.Buffer
	kinds resource.Catalog
	// mentioned holds the structs that need a section of their own.
	mentioned []reflect.Type
}

func (p *page) table(t reflect.Type) {
	if len(resource.FieldsOf(t)) == 0 {
		return
	}
	p.WriteString("\n| field | type | meaning |\n|---|---|---|\n")
	for _, f := range resource.FieldsOf(t) {
		if name := "`" + f.Name + "`"; manifest.Writable(f) {
			if f.Required {
				name = "**" + name + "**"
			}
			fmt.Fprintf(p, "| %s | %s | %s |\n", name, cmp.Or(freeType(t, f), p.typeOf(f.Type, f)), escape(describe(f)))
		}
	}
}

// freeType returns the type of a field that the reader takes apart by itself, so that its struct does not say.
func freeType(in reflect.Type, f *resource.Field) string {
	return map[string]string{
		"Output.value": "any value", "Stack.params": "mapping", "repetition.forEach": "list or mapping",
		"Module.params": "mapping: JSON Schema", "Module.resources": "list: manifest", "Module.outputs": "mapping",
	}[in.Name()+"."+f.Name]
}

func (p *page) attributes(k *resource.Kind) {
	switch {
	case k.Name == "Secret":
		p.WriteString("\nIts attributes are its keys, as in `Secret.db.password`.\n")
	case k.Name == manifest.StackKind:
		p.WriteString("\nIts attributes are its module's outputs, as in `Stack.shop.address`.\n")
	case len(k.Attributes) > 0:
		p.WriteString("\n| attribute | meaning |\n|---|---|\n")
		for _, a := range k.Attributes {
			fmt.Fprintf(p, "| `%s` | %s |\n", a.Name, escape(a.Doc))
		}
	}
}

func (p *page) mention(t reflect.Type) string {
	if i := slices.IndexFunc(p.kinds, func(k *resource.Kind) bool { return k.Spec == t }); i >= 0 {
		return "the spec of a " + link(p.kinds[i].Name)
	}
	if !slices.Contains(p.mentioned, t) {
		p.mentioned = append(p.mentioned, t)
	}
	return link(t.Name())
}

func (p *page) typeOf(t reflect.Type, f *resource.Field) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return p.typeOf(t.Elem(), f)
	case t.Kind() == reflect.Slice && f.Many:
		return p.typeOf(t.Elem(), f) + ", or a list"
	case t.Kind() == reflect.Slice:
		return "list: " + p.typeOf(t.Elem(), f)
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
		return "mapping: " + p.typeOf(t.Elem(), f)
	case t.Kind() == reflect.Map:
		return "mapping of texts"
	case t == resource.RefType && p.kinds.Kind(f.Ref) != nil:
		return "reference to " + link(f.Ref)
	case t == resource.RefType:
		return "name or ID"
	case t.Kind() == reflect.Struct:
		return p.mention(t)
	case t.Kind() == reflect.Bool:
		return "boolean"
	case len(f.Enum) > 0:
		return "`" + strings.Join(f.Enum, "`, `") + "`"
	case f.Boolish:
		return "boolean or text"
	case t.Kind() != reflect.String && f.Min != "" && f.Max != "":
		return "number, " + f.Min + " to " + f.Max
	case t.Kind() != reflect.String && f.Min != "":
		return "number, from " + f.Min
	case t.Kind() != reflect.String:
		return "number"
	}
	if name, ok := map[string]string{"ip": "IP address", "cidr": "address range", "mac": "MAC address", "duration": "duration"}[f.Format]; ok {
		return name
	}
	return "text"
}

func link(heading string) string {
	return "[" + heading + "](#" + strings.ReplaceAll(strings.ToLower(heading), " ", "-") + ")"
}

func escape(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(text)
}
