package released

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
)

// jsonFields takes fields from the types, since no one output has all those that are left out when empty. What the types do not
// show, the top of a plan and the facts of each kind, comes from real output.
func jsonFields(t *testing.T, r recording) []string {
	lines := fieldsOf("status ", reflect.TypeFor[report.Status](), nil)

	s := r.restore(t, held)
	entries := map[string]reflect.Type{
		"steps":   reflect.TypeFor[[]report.Step](),
		"blocked": reflect.TypeFor[[]report.Resource](),
		"drifted": reflect.TypeFor[[]report.Resource](),
	}
	for name := range decode[object](t, s.run(0, "plan", "--output", "json", s.repo.work)) {
		lines = append(lines, "plan ."+name)
		if entries[name] != nil {
			lines = append(lines, fieldsOf("plan ."+name, entries[name], nil)...)
		}
	}

	s.run(3, "run", "--once")
	for _, resource := range s.status().Resources {
		for fact := range resource.Facts {
			lines = append(lines, fmt.Sprintf("status .resources[].facts.%s of a %s", fact, resource.Kind))
		}
	}
	return lines
}

// fieldsOf lists the fields below path with their JSON types. It does not enter a struct again from inside it, as with a step's parts.
func fieldsOf(path string, t reflect.Type, inside []reflect.Type) []string {
	switch t.Kind() {
	case reflect.Pointer:
		return fieldsOf(path, t.Elem(), inside)
	case reflect.Slice:
		return fieldsOf(path+"[]", t.Elem(), inside)
	case reflect.String:
		return []string{path + " is a string"}
	case reflect.Bool:
		return []string{path + " is a boolean"}
	case reflect.Map:
		return []string{path + " is an object"}
	case reflect.Interface:
		return []string{path + " is any value"}
	case reflect.Struct:
		return fieldsOfStruct(path, t, inside)
	default:
		return []string{path + " is a number"}
	}
}

func fieldsOfStruct(path string, t reflect.Type, inside []reflect.Type) []string {
	lines := []string{path + " is an object"}
	if slices.Contains(inside, t) {
		return lines
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if !strings.Contains(options, "omit") {
			lines = append(lines, path+"."+name+" is always there")
		}
		lines = append(lines, fieldsOf(path+"."+name, field.Type, append(inside, t))...)
	}
	return lines
}

// statesActionsAndReasons reads the constants from the source, since no estate shows them all at once.
func statesActionsAndReasons(t *testing.T, _ recording) []string {
	var lines []string
	for _, constant := range constantsOf(t, "../../internal/report") {
		if constant.typeName == "State" {
			lines = append(lines, "state of the whole "+constant.literal)
		}
	}
	for _, constant := range constantsOf(t, "../../internal/planner") {
		switch {
		case constant.typeName == "State":
			lines = append(lines, "state of a resource "+constant.literal)
		case constant.typeName == "Action":
			lines = append(lines, "action "+constant.literal)
		case strings.HasPrefix(constant.name, "Reason"):
			lines = append(lines, "reason "+constant.literal)
		}
	}
	return lines
}

type constant struct{ name, typeName, literal string }

// constantsOf finds the declarations in a package that give one name a literal, such as `Held State = "held"`.
func constantsOf(t *testing.T, folder string) []constant {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	require.NoError(t, err)
	var found []constant
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			literal, ok := spec.Values[0].(*ast.BasicLit)
			if ok {
				found = append(found, constant{name: spec.Names[0].Name, typeName: fmt.Sprint(spec.Type), literal: literal.Value})
			}
		}
	}
	return found
}
