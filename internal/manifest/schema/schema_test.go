package schema_test

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/manifest/schema"
	"github.com/osgitops/osgitops/internal/resource"
)

func compile(t *testing.T) *jsonschema.Schema {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema.JSON(compose.Catalog())))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("osgitops.json", doc))
	compiled, err := compiler.Compile("osgitops.json")
	require.NoError(t, err)
	return compiled
}

func documents(t *testing.T, text []byte) (all []any) {
	t.Helper()
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc any
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		all = append(all, doc)
	}
}

func TestTheSchemaAcceptsEveryExample(t *testing.T) {
	compiled, examples, checked := compile(t), os.DirFS("../../../manifests"), 0
	check := func(name string, text []byte) {
		for _, doc := range documents(t, text) {
			if fields, ok := doc.(map[string]any); ok && fields["apiVersion"] == manifest.APIVersion2 {
				assert.NoError(t, compiled.Validate(doc), name)
				checked++
			}
		}
	}
	require.NoError(t, fs.WalkDir(examples, ".", func(name string, entry fs.DirEntry, err error) error {
		// An overlay's files are patches, so it is checked as it is built.
		if _, missing := fs.Stat(examples, name+"/kustomization.yaml"); err == nil && entry.IsDir() && missing == nil {
			built, problems := manifest.Load(t.Context(), examples, name, manifest.Options{Kinds: compose.Catalog(), Keyless: true})
			require.Empty(t, problems)
			text, err := manifest.Marshal(built)
			check(name, text)
			return cmp.Or(err, fs.SkipDir)
		}
		if err != nil || !strings.HasSuffix(name, ".yaml") {
			return err
		}
		text, err := fs.ReadFile(examples, name)
		check(name, text)
		return err
	}))
	assert.Greater(t, checked, 20)
}

func TestTheSchemaTellsRightFromWrong(t *testing.T) {
	compiled := compile(t)
	const server = "kind: Server\nspec: {flavor: m1, image: debian, "
	for text, complaint := range map[string]string{
		"kind: Network":                                                        "",
		"kind: Network\nspec:":                                                 "",
		"kind: Subnet\nexisting: {tags: [a]}":                                  "",
		"kind: Network\npolicy: {adopt: true}":                                 "",
		server + "ports: [a, {existing: b}, {port: c}]}":                       "",
		server + "userData: {file: a}, metadata: {v: 1.0}}":                    "",
		"kind: SecurityGroup\nspec: {rules: [{ports: 22}, {ports: [1, 2-3]}]}": "",

		"kind: Netwrok":                          "/kind",
		"kind: Route":                            "/kind",
		"kind: Network\nspec: {mut: 1500}":       "mut",
		"kind: Network\nspec: {mtu: big}":        "/spec/mtu",
		"kind: Network\nspec: {mtu: 1}":          "minimum",
		"kind: Network\nspec: {tags: one}":       "/spec/tags",
		"kind: Network\npolicy: {drift: undo}":   "/policy/drift",
		"kind: Network\nspecs: {}":               "specs",
		"kind: Subnet":                           "spec",
		"kind: Subnet\nspec: {cidr: 10.0.0.0/8}": "network",
		"kind: FloatingIP\nspec: {balancer: a}":  "balancer",
		server + "ports: [{prot: a}]}":           "prot",
		server + "keypair: {existing: {}}}":      "/spec/keypair/existing",
		server + "userData: [a]}":                "/spec/userData",
	} {
		err := compiled.Validate(documents(t, []byte("apiVersion: osgitops/v1\nmetadata: {name: a}\n"+text))[0])
		if complaint == "" {
			assert.NoError(t, err, text)
		} else {
			assert.ErrorContains(t, err, complaint, text)
		}
	}
}

func TestEveryFieldIsDescribedAndNoTwoStructsShareAName(t *testing.T) {
	seen := map[string]reflect.Type{}
	var visit func(reflect.Type)
	visit = func(structure reflect.Type) {
		for _, f := range resource.FieldsOf(structure) {
			if f.Internal {
				continue
			}
			assert.NotEmpty(t, f.Doc, "%s.%s", structure, f.Name)
			inner := resource.Elem(f.Type)
			if inner.Kind() == reflect.Map {
				inner = inner.Elem()
			}
			if inner.Kind() == reflect.Struct && seen[inner.Name()] != inner {
				require.Nil(t, seen[inner.Name()], "%s has a namesake", inner)
				seen[inner.Name()] = inner
				visit(inner)
			}
		}
	}
	for _, k := range compose.Catalog() {
		if !k.Internal {
			assert.NotEmpty(t, k.Doc, k.Name)
			visit(k.Spec)
		}
	}
}

func TestEveryAttributeIsDescribedAndEveryOneThatIsReadHasAnExample(t *testing.T) {
	for _, k := range compose.Catalog() {
		for i, a := range k.Attributes {
			assert.NotEmpty(t, a.Doc, "%s.%s has no Doc", k.Name, a.Name)
			assert.Same(t, &k.Attributes[i], k.Attribute(a.Name), "%s.%s is there twice", k.Name, a.Name)
			if a.Read != nil {
				assert.NotEmpty(t, a.Example, "%s.%s has no Example, so validate cannot check what uses it", k.Name, a.Name)
			}
		}
	}
}
