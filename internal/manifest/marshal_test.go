package manifest_test

import (
	"os"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestMarshalWritesAsAPersonWould(t *testing.T) {
	const text = `apiVersion: osgitops/v1
kind: SecurityGroup
metadata:
  name: web
policy:
  adopt: true
spec:
  tags: ["22.10", "no"]
  rules:
    - {protocol: tcp, ports: 443, remoteGroup: {existing: ops}}
---
apiVersion: osgitops/v1
kind: Port
metadata:
  name: web
cloud: two
spec:
  network: shared
  securityGroups: []
---
apiVersion: osgitops/v1
kind: Network
metadata:
  name: shared
existing:
  tags: [prod]
---
apiVersion: osgitops/v1
kind: Network
metadata:
  name: bare
`
	assert.Equal(t, text, render(t, files{"a.yaml": text}.load(t, ".")))
}

func TestMarshalKeepsTheVersionAndEscapesExpressionsOnlyInV2(t *testing.T) {
	spec := &cinder.Volume{Size: 1, Metadata: map[string]string{"${{ key }}": "${{ a }} ${b} ${{"}}
	m := &resource.Manifest{Key: resource.Key{Kind: "Volume", Name: "a"}, Spec: spec}
	for version, want := range map[string]string{
		manifest.APIVersion:  `{"${{ key }}": "${{ a }} ${b} ${{"}`,
		manifest.APIVersion2: `{"${{ '${{' }} key }}": "${{ '${{' }} a }} ${b} ${{ '${{' }}"}`,
	} {
		m.APIVersion = version
		assert.YAMLEq(t, "{apiVersion: "+version+", kind: Volume, metadata: {name: a}, spec: {size: 1, metadata: "+want+"}}", render(t, []*resource.Manifest{m}))
	}
}

func TestTheDefaultOnDeleteOfV2IsNeitherWrittenNorRead(t *testing.T) {
	const text = "apiVersion: osgitops/v2\nkind: Network\nmetadata:\n  name: a\n"
	manifests := files{"a.yaml": text}.load(t, ".")
	assert.Equal(t, resource.ApproveLosses, manifests[0].Policy.OnDelete)
	assert.Equal(t, text, render(t, manifests))
	assert.Contains(t, files{"a.yaml": text + "policy: {onDelete: " + resource.ApproveLosses + "}"}.errors("."), "policy.onDelete")
}

func TestMarshalHidesUserData(t *testing.T) {
	got := render(t, files{"a.yaml": machine("a", "hunter2"), "b.yaml": machine("b", "{file: init}"), "init": "hunter2"}.load(t, "."))
	assert.Contains(t, got, "userData: (hidden)\n")
	assert.Contains(t, got, "userData: {file: init}\n")
	assert.NotContains(t, got, "hunter2")
}

func TestAnyTextReadsBackTheSame(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"", "~", "null", "<<", "0123", "1:20", " a", "a: b", "a #b", "- a", "a,b", "\n", "\ufeff", "*a", "!a", "---", "=", "?"})
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.OneOf(tricky, rapid.String()).Filter(utf8.ValidString).Draw(rt, "text")
		want := &cinder.Volume{Size: 1, Name: &text, Metadata: map[string]string{"k" + text: text, text: "v"}}
		written := render(t, []*resource.Manifest{{Key: resource.Key{Kind: "Volume", Name: "a"}, Spec: want}})
		back, _ := files{"a.yaml": written}.loadWith(".", manifest.Options{})
		require.Equal(rt, want, back[0].Spec, written)
	})
}

// FuzzLoad checks that no input panics, that an unread manifest always comes with an error, and that Marshal's output
// for a valid one reads back the same.
func FuzzLoad(f *testing.F) {
	orcs, err := os.ReadFile("testdata/orc/orc.yaml")
	require.NoError(f, err)
	for _, seed := range []string{
		string(orcs), fixture(f, "values.json"), fixture(f, "inline.yaml"), machine("a", "{file: b.yaml}"), overlay("", nil)["base/net.yaml"],
		native("SecurityGroup", "a", "{rules: [&r {protocol: tcp, ports: [1, 2-3]}, {<<: *r, remoteGroup: {existing: {tags: [a]}}}]}"),
		orc("Subnet", "a", "managementPolicy: unmanaged\n  import: {filter: {networkRef: a, ipVersion: 4}}"),
		"resources: [b.yaml]\nnamePrefix: a\npatches: [{target: {kind: Network}, patch: '[{op: add, path: /metadata/labels, value: {a: b}}]'}]\n" +
			"replacements: [{source: {name: b}, targets: [{select: {name: b}, fieldPaths: [spec.name], options: {create: true}}]}]\nsecretGenerator: [{name: s, literals: [a=b]}]",
	} {
		for form := range uint8(4) {
			f.Add(seed, form)
		}
	}
	f.Fuzz(func(t *testing.T, text string, form uint8) {
		repository := []files{
			{"a.yaml": text}, {"a.json": text}, {"kustomization.yaml": text, "b.yaml": network("b")}, {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": text},
		}[form%4]
		manifests, problems := repository.loadWith(".", manifest.Options{AgeKeyFile: keyFile})
		_, _ = compose.Expand(manifests, compose.Clouds{Any: true})
		if errs, _ := problems.Split(); len(errs) > 0 {
			return
		}
		for _, m := range manifests {
			require.NotNil(t, m.Spec)
			if m.Existing == nil && m.Key.Kind != "Secret" && userData(m) == (resource.Payload{}) {
				written := render(t, []*resource.Manifest{m})
				assert.Equal(t, resource.Written(m.Spec), resource.Written(files{"a.yaml": written}.load(t, ".")[0].Spec), written)
			}
		}
	})
}
