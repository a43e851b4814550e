package manifest_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// overlay is a repository whose folder prod builds on a base.
func overlay(kustomization string, more files) files {
	repository := files{
		"base/kustomization.yaml": "resources: [net.yaml, web.yaml]",
		"base/net.yaml":           native("Network", "net", "{description: 22.10, tags: [no, 0123], mtu: 1400}") + "---\n" + native("Subnet", "net", "{network: net, cidr: 10.0.0.0/24}"),
		"base/web.yaml":           native("Machine", "web", "{flavor: small, image: debian, subnet: net, userData: {file: init}, volumes: [{name: data, size: 1}]}"),
		"base/init":               "from base", "prod/init": "from prod",
		"prod/kustomization.yaml": "resources: [../base]\n" + kustomization,
	}
	maps.Copy(repository, more)
	return repository
}

func TestTheEnvironmentsExampleBuilds(t *testing.T) {
	for name, servers := range map[string]int{"staging": 1, "production": 3} {
		manifests, problems := manifest.Load(t.Context(), os.DirFS("../../manifests"), "environments/"+name, manifest.Options{Kinds: compose.Catalog()})
		require.Empty(t, problems)
		resources, problems := compose.Expand(manifests, compose.Clouds{})
		require.Empty(t, problems)
		for _, r := range resources {
			if assert.Contains(t, r.Key.Name, name+"-"); r.Key.Kind == "Server" {
				servers--
			}
		}
		assert.Zero(t, servers, name)
	}
}

func TestPatchesKeepSpellings(t *testing.T) {
	repository := overlay(`
namespace: ignored
commonLabels: {release: 22.10}
patchesStrategicMerge: [merge.yaml]
patches:
  - target: {kind: Network}
    patch: '[{op: add, path: /spec/tags/-, value: 1e5}, {op: test, path: /spec/mtu, value: 1400}]'
  - patch: '{apiVersion: osgitops/v1, kind: Network, metadata: {name: net}, spec: {name: 007, mtu: null}}'
  - patch: '{apiVersion: osgitops/v1, kind: Machine, metadata: {name: web}, $patch: delete}'
`, files{"prod/merge.yaml": native("Network", "net", `{shared: yes, dnsDomain: "\u0085é\ue000."}`)})
	all := repository.load(t, "prod")
	require.Len(t, all, 2)
	got := all[0].Spec.(*neutron.Network)
	assert.Equal(t, map[string]string{"release": "22.10"}, all[0].Labels)
	assert.Equal(t, []any{"007", "22.10", 0, true, "\u0085é\ue000."}, []any{*got.Name, got.Description, got.MTU, *got.Shared, *got.DNSDomain})
	assert.ElementsMatch(t, []string{"no", "0123", "1e5"}, got.Tags)
}

func TestAnErrorIsPlacedInTheFileThatWroteTheValue(t *testing.T) {
	repository := overlay("namePrefix: p-\npatches:\n  - path: patch.yaml\n  - target: {kind: Subnet}\n    patch: |\n      - op: add\n        path: /spec/router\n        value: gone\n", files{
		"prod/patch.yaml": "# why\n" + native("Network", "net", "{mut: 1}"),
		"base/web.yaml":   native("Volume", "web", "{size: -1}"),
	})
	lines := strings.Split(repository.errors("prod"), "\n")
	require.Len(t, lines, 3)
	assert.Contains(t, lines[0], "base/web.yaml:4:14: Volume/p-web: size")
	assert.Contains(t, lines[1], `prod/kustomization.yaml:9: Subnet/p-net: router "gone"`)
	assert.Contains(t, lines[2], `prod/patch.yaml:5:8: Network/p-net: unknown field "mut"`)
}

func TestAFileIsRelativeToWhatNamesIt(t *testing.T) {
	for kustomization, want := range map[string]string{
		"": "from base",
		"patches: [{target: {kind: Machine}, patch: '[{op: replace, path: /metadata/annotations, value: {}}]'}]": "from base",
		"patches: [{path: patch.yaml}]": "from prod",
		"patches: [{target: {kind: Machine}, patch: '[{op: replace, path: /spec/userData/file, value: init}]'}]": "from prod",
	} {
		all := overlay(kustomization, files{"prod/patch.yaml": native("Machine", "web", "{userData: {file: init}}")}).load(t, "prod")
		assert.Equal(t, want, string(userData(all[2]).Text), kustomization)
	}
}

func TestReferencesFollowPrefixesAndSuffixes(t *testing.T) {
	repository := overlay("", files{
		"base/web.yaml": native("Machine", "web", "{flavor: small, image: web-image, subnet: net, userData: {secret: boot}, volumes: [{name: data, size: 1}]}") +
			"policy: {renamedFrom: www}\n---\n" + native("FloatingIP", "ip", "{port: web-0}") + "---\n" + native("Secret", "boot", "{stringData: {value: x}}"),
		"a/kustomization.yaml":    "resources: [../base]\nnamePrefix: a-",
		"b/kustomization.yaml":    "resources: [../base]\nnameSuffix: -b",
		"prod/kustomization.yaml": "resources: [../a, ../b, own.yaml]\nnamePrefix: p-",
		"prod/own.yaml":           native("Port", "own", "{network: a-net, securityGroups: [{existing: net}]}"),
	})
	got := render(t, repository.load(t, "prod"))
	for _, want := range []string{
		"network: p-a-net\n  cidr", "network: p-net-b\n", "subnet: p-net-b", "secret: p-a-boot", "port: p-a-web-0", "port: p-web-b-0",
		"renamedFrom: p-www-b", "image: web-image", "network: p-a-net\n  securityGroups:\n    - {existing: net}",
	} {
		assert.Contains(t, got, want)
	}
	assert.Empty(t, repository.errors("prod"))
}

func TestComponentsGeneratorsAndReplacements(t *testing.T) {
	repository := overlay(`
components: [../jumbo]
configMapGenerator: [{name: settings, envs: [site.env], options: {annotations: {config.kubernetes.io/local-config: "true"}}}]
secretGenerator: [{name: boot, behavior: merge, literals: ['extra="a=b"']}]
replacements:
  - source: {kind: ConfigMap, name: settings, fieldPath: data.SITE}
    targets: [{select: {kind: Subnet}, fieldPaths: [spec.cidr], options: {delimiter: ., index: 1}}]
`, files{
		"prod/site.env": "# site\r\nSITE=7\r\n", "jumbo/boot.gz": "\x1f\x8b\xff",
		"jumbo/kustomization.yaml": "kind: Component\nsecretGenerator: [{name: boot, files: [value=boot.gz]}]\npatches: [{target: {kind: Network}, patch: '[{op: add, path: /spec/mtu, value: 9000}]'}]",
	})
	all := repository.load(t, "prod")
	require.Equal(t, []string{"net", "net", "web", "boot"}, names(all))
	assert.Equal(t, 9000, all[0].Spec.(*neutron.Network).MTU)
	assert.Equal(t, "10.7.0.0/24", all[1].Spec.(*neutron.Subnet).CIDR)
	assert.Equal(t, "\x1f\x8b\xff", string(values(all[3])["value"].Text))
	assert.Equal(t, "a=b", string(values(all[3])["extra"].Text))
}

func TestSOPSFilesAreDecryptedUnderKustomize(t *testing.T) {
	repository := files{"kustomization.yaml": "namePrefix: p-\nresources: [a.yaml]", "a.yaml": fixture(t, "values.yaml")}
	plain := values(decrypt(t, files{"a.yaml": repository["a.yaml"]}, ".")[0])
	assert.Equal(t, plain, values(decrypt(t, repository, ".")[0]))

	keyless, problems := repository.loadWith(".", manifest.Options{Keyless: true})
	require.Empty(t, problems)
	assert.Equal(t, resource.Payload{Digest: plain["value"].Source, Source: plain["value"].Source}, values(keyless[0])["value"])

	repository["a.yaml"] = fixture(t, "whole.yaml")
	assert.Equal(t, []string{"p-one", "p-two"}, names(decrypt(t, repository, ".")))
}

func TestAKustomizationReachesNothingOutsideTheRepository(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for _, form := range []string{
		"resources: [%q]", "bases: [%q]", "components: [%q]", "patches: [{path: %q}]", "patches: [{Path: %q}]", "patchesStrategicMerge: [%q]",
		"patchesJson6902: [{path: %q}]", "replacements: [{path: %q}]", "configurations: [%q]", "secretGenerator: [{name: a, files: [%q]}]",
		"configMapGenerator: [{name: a, envs: [%q]}]", "generators: [%q]", "transformers: [%q]", "validators: [%q]", "crds: [%q]",
		"openapi: {path: %q}", "helmCharts: [{repo: %q}]", "Resources: [%q]",
	} {
		for _, target := range []string{server.URL + "/a/b.git", "../outside.yaml", t.TempDir()} {
			text := fmt.Sprintf(form, target)
			assert.Contains(t, files{"kustomization.yaml": text}.errors("."), "kustomization.yaml:1:", text)
		}
	}
	// A folder may be named like a URL.
	inside := strings.Replace(server.URL, "//", "/", 1) + "/a/b"
	repository := files{"kustomization.yaml": "resources: ['" + server.URL + "/a/b']", inside + "/kustomization.yaml": "resources: [a.yaml]", inside + "/a.yaml": network("a")}
	assert.Equal(t, []string{"a"}, names(repository.load(t, ".")))
	assert.Zero(t, requests.Load())
}

// groups is an overlay whose base has the group web, of two machines, and the group jobs, which states no number.
func groups(kustomization string) files {
	const template = "template: {flavor: small, image: debian, subnet: net}"
	return overlay(kustomization, files{
		"base/kustomization.yaml": "resources: [net.yaml, web.yaml]\nnamePrefix: a-\nreplicas: [{name: web, count: 4}]",
		"base/web.yaml": native("MachineGroup", "web", "{replicas: 2, "+template+"}") + "---\n" + native("MachineGroup", "jobs", "{"+template+"}") +
			"---\n" + native("LoadBalancer", "web", "{subnet: net}") + "---\n" + machine("db", "text"),
	})
}

func TestReplicasSetsTheSizeOfAMachineGroup(t *testing.T) {
	for kustomization, want := range map[string]map[string]int{
		"":                                    {"a-web": 4, "a-jobs": 1},
		"replicas: [{name: a-web, count: 0}]": {"a-web": 0, "a-jobs": 1},
		"namePrefix: b-\nreplicas: [{name: web, count: 5}, {name: jobs, count: 3}]": {"b-a-web": 5, "b-a-jobs": 3},
	} {
		got := map[string]int{}
		for _, m := range groups(kustomization).load(t, "prod") {
			if group, ok := m.Spec.(*compose.MachineGroup); ok {
				got[m.Key.Name] = *cmp.Or(group.Replicas, new(1))
			}
		}
		assert.Equal(t, want, got, kustomization)
	}
}

func TestFaultsInReplicasAreExplained(t *testing.T) {
	for entry, want := range map[string]string{
		"{name: wbe, count: 1}":    `prod/kustomization.yaml:2:19: replicas: no MachineGroup among the resources is named "wbe"; did you mean "web"?`,
		"{name: absent, count: 1}": `named "absent"; give the metadata.name of one, or remove the entry`,
		"{name: db, count: 1}":     "that is a Machine",
		"{name: web}":              "prod/kustomization.yaml:2:12: an entry of replicas needs a name and a count",
		"{name: web, count: }":     "needs a name and a count",
		"{name: web, count: -1}":   "prod/kustomization.yaml:2:31: MachineGroup/a-web: ",
		"{name: web, count: many}": "the kustomization is not valid",
	} {
		assert.Contains(t, groups("replicas: ["+entry+"]").errors("prod"), want)
	}
	repository := groups("")
	repository["base/kustomization.yaml"] = "resources: [net.yaml]\nreplicas: [{name: web, count: 1}]"
	assert.Contains(t, repository.errors("prod"), "base/kustomization.yaml:2:19: replicas: no MachineGroup")
}

func TestFaultsInAKustomizationAreExplained(t *testing.T) {
	for kustomization, want := range map[string]string{
		"patchs: []":         `prod/kustomization.yaml:2:1: unknown field "patchs" in a kustomization; did you mean "patches"?`,
		"bases: [gone.yaml]": `prod/kustomization.yaml:2:9: cannot read "gone.yaml": file does not exist`,
		"bases: [.]":         "which is a loop",
		"bases: [..]":        "exactly one kustomization.yaml",
		"bases: [../base]":   "Network/net is defined twice",
		"bases: [init]":      "prod/init:1:1: a resource needs apiVersion, kind and metadata.name",
		"namePrefix: [a]":    "the kustomization is not valid",
		"patches: [{patch: '{apiVersion: osgitops/v1, kind: Network, metadata: {name: gone}}'}]":  "prod/kustomization.yaml:1:1: kustomize: no resource matches",
		"patches: [{target: {kind: Network}, patch: '[{op: copy, from: /spec, path: /spec/a}]'}]": "op must be add, remove, replace or test",
		"patches: [{patch: '&a [*a]'}]": "an alias is inside the value that it names",
		"replacements: [{source: {kind: Subnet, fieldPath: spec}, targets: [{select: {kind: Subnet}, fieldPaths: [spec.a]}]}]":                                                                            "only a single value",
		"replacements: [" + strings.Repeat("{source: {kind: Subnet, fieldPath: spec.cidr}, targets: [{select: {kind: Subnet}, fieldPaths: [spec.cidr], options: {delimiter: x, index: -1}}]},", 40) + "]": "the build is too large",
	} {
		got := overlay(kustomization, nil).errors("prod")
		assert.Contains(t, got, want)
		assert.NotContains(t, got, "\n")
		assert.NotRegexp(t, `(file|folder)-\d`, got)
	}
}

func TestBasesThatDoubleAreRefused(t *testing.T) {
	repository := files{"40/kustomization.yaml": "resources: [a.yaml]", "40/a.yaml": network("a")}
	for i := range 40 {
		repository[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%[1]d]", i+1)
	}
	assert.Contains(t, repository.errors("0"), "the build is too large")
}

func TestWhatWouldMakeKustomizeSlowIsRefused(t *testing.T) {
	repository := estate(1001, 1001)
	repository["kustomization.yaml"] = "resources: [0.yaml]"
	assert.Contains(t, repository.errors("."), "the build is too large")

	var labels strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&labels, "k%d: v, ", i)
	}
	assert.Contains(t, overlay("commonLabels: {"+labels.String()+"}", nil).errors("prod"), "more than the 1000 keys")
}

func TestReplacementsAndConfigurationsAreReadFromTheirFiles(t *testing.T) {
	repository := overlay("replacements: [{path: copy.yaml}]\nconfigurations: [names.yaml]", files{
		"prod/copy.yaml":  "{source: {kind: Subnet, fieldPath: spec.cidr}, targets: [{select: {kind: Network}, fieldPaths: [spec.description]}]}",
		"prod/names.yaml": "nameReference: []",
	})
	assert.Equal(t, "10.0.0.0/24", repository.load(t, "prod")[0].Spec.(*neutron.Network).Description)

	repository["prod/names.yaml"] = "images: []"
	delete(repository, "prod/copy.yaml")
	assert.Contains(t, repository.errors("prod"), `prod/names.yaml:1:1: "images" is not supported in configurations`)
	assert.Contains(t, repository.errors("prod"), `cannot read "copy.yaml"`)
}
