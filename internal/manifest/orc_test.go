package manifest_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// orc is one of ORC's manifests, whose spec's own fields start on line 6, at column 3.
func orc(kind, name, fields string) string {
	return fmt.Sprintf("apiVersion: openstack.k-orc.cloud/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: infra}\nspec:\n"+
		"  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}\n  %s\n", kind, name, fields)
}

func TestORCManifestsMeanWhatTheirNativeTwinsDo(t *testing.T) {
	load := func(name string) ([]*resource.Manifest, resource.Problems) {
		text, err := os.ReadFile("testdata/orc/" + name)
		require.NoError(t, err)
		return files{name: string(text)}.loadWith(".", manifest.Options{})
	}
	translated, problems := load("orc.yaml")
	require.Empty(t, problems.Error())
	twins, problems := load("native.yaml")
	require.Empty(t, problems.Error())
	require.Equal(t, names(twins), names(translated))
	for i, m := range translated {
		assert.Equal(t, twins[i].Spec, m.Spec, m.Key)
		assert.Equal(t, "openstack", m.Key.Cloud, m.Key)
		if m.Key.Kind != "RouterInterface" {
			assert.Equal(t, resource.AdoptIfFits, m.Policy.Adopt, m.Key)
		}
	}
	_, problems = compose.Expand(translated, compose.Clouds{Default: "openstack"})
	assert.Empty(t, problems)
}

func TestORCImportsAreNamedLookups(t *testing.T) {
	const unmanaged = "managementPolicy: unmanaged\n  import: "
	all := files{
		"a.yaml": orc("Network", "a", unmanaged+"{id: 3f9c}"),
		"b.yaml": orc("Subnet", "b", unmanaged+"{filter: {networkRef: a}}"),
		"c.yaml": orc("Subnet", "c", unmanaged+"{filter: {cidr: '2001:DB8:0::/64', ipv6: {raMode: slaac}, notTags: [old], projectRef: d}}"),
		"d.yaml": orc("Project", "d", unmanaged+"{filter: {name: shop}}"),
		"e.yaml": native("Port", "e", "{network: a}"),
	}.load(t, ".")
	assert.Equal(t, &resource.Filter{ID: "3f9c", AlsoManaged: true}, all[0].Existing)
	assert.Equal(t, &resource.Filter{Refs: map[string]resource.Key{"network": {Kind: "Network", Name: "a"}}, AlsoManaged: true}, all[1].Existing)
	fields := map[string]string{"cidr": "2001:db8::/64", "ipv6.raMode": "slaac"}
	assert.Equal(t, &resource.Filter{NotTags: []string{"old"}, Own: true, Fields: fields, AlsoManaged: true}, all[2].Existing)

	resources, problems := compose.Expand(all, compose.Clouds{Default: "openstack"})
	require.Empty(t, problems)
	subnet := resource.NewIndex(compose.Catalog(), resources).Get(resource.Key{Kind: "Subnet", Name: "c"})
	assert.Equal(t, resource.Key{Kind: "Project", Name: "d"}, resource.ProjectOf(subnet.Spec).Key)
}

func TestORCLookupsSurviveBeingMarkedLocal(t *testing.T) {
	all := files{
		"kustomization.yaml": "namePrefix: p-\nresources: [a.yaml, b.yaml]\npatches: [{target: {kind: Network}, patch: '[{op: add, path: /metadata/annotations/config.kubernetes.io~1local-config, value: \"true\"}]'}]",
		"a.yaml":             orc("Network", "a", "managementPolicy: unmanaged\n  import: {id: 3f9c}") + "---\n" + orc("Network", "local", "resource: {}"),
		"b.yaml":             orc("Subnet", "b", "managementPolicy: unmanaged\n  import: {filter: {networkRef: a}}"),
	}.load(t, ".")
	require.Equal(t, []string{"p-a", "p-b"}, names(all))
	assert.Equal(t, "p-a", all[1].Existing.Refs["network"].Name)
}

func TestCloudNamesThatAreAliasesCanReferToEachOther(t *testing.T) {
	all := files{"a.yaml": orc("Network", "a", "resource: {}"), "b.yaml": native("Port", "b", "{network: a}")}.load(t, ".")
	_, problems := compose.Expand(all, compose.Clouds{Default: "prod", Aliases: []string{"openstack"}})
	assert.Empty(t, problems)
}

func TestORCPolicies(t *testing.T) {
	all, problems := files{
		"a.yaml": orc("FloatingIP", "a", "resource: {}\n  managedOptions: {onDelete: detach}\nstatus: {id: 3f9c}"),
		"b.yaml": orc("Project", "b", "resource: {}\nstatus: {id: 77aa}"),
	}.loadWith(".", manifest.Options{})
	assert.Equal(t, resource.Policy{OnDelete: resource.Keep, Adopt: "3f9c"}, all[0].Policy)
	assert.Equal(t, resource.Policy{Adopt: resource.AdoptIfFits}, all[1].Policy)
	assert.Empty(t, problems)
}

func TestWhatORCHasAndIsNotSupportedIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		orc("Quota", "a", "resource: {}"):                                                               `a.yaml:2:7: ORC's kind "Quota" is not supported`,
		orc("OpenStackServer", "a", "resource: {}"):                                                     `"OpenStackServer" is a kind of ORC's early prototype`,
		orc("Network", "a", "resource: {mut: 1}"):                                                       `a.yaml:6:14: Network/a: "spec.resource.mut" is not a field of ORC's that is supported; did you mean "mtu"?`,
		orc("Network", "a", "resource: {mtu: 1}"):                                                       `a.yaml:6:19: Network/a: mtu: 1 is less than the minimum`,
		orc("Network", "a", "resource: {projectRef: p}"):                                                `project "p" is not defined`,
		orc("Network", "a", "resyncPeriod: 1h"):                                                         "a managed object needs resource",
		orc("Network", "a", "import: {id: x}"):                                                          "import needs managementPolicy: unmanaged",
		orc("Network", "a", "managementPolicy: unmanaged"):                                              "an unmanaged object needs import",
		orc("Network", "a", "managementPolicy: Unmanaged\n  resource: {}"):                              `"Unmanaged" is not one of managed, unmanaged`,
		orc("Network", "a", "managementPolicy: unmanaged\n  import: {filter: {}}"):                      "a filter that is not empty",
		orc("Project", "a", "resource: {enabled: }"):                                                    "write false, or true",
		orc("Subnet", "a", "resource: {networkRef: n, ipVersion: 6, cidr: 10.0.0.0/8}"):                 "ipVersion 6 does not fit",
		orc("Subnet", "a", "resource: {networkRef: n, cidr: 10.0.0.0/8, gateway: {type: IP}}"):          "a gateway has an ip if",
		orc("Router", "a", "resource: {externalGateways: [{networkRef: a}, {networkRef: b}]}"):          "takes one entry",
		orc("Volume", "a", "resource: {size: 1, metadata: [{name: a, value: b}, {name: a, value: c}]}"): "needs a name of its own",
		orc("SecurityGroup", "a", "resource: {rules: [{protocol: tcp, portRange: {min: 1}}]}"):          "portRange needs min and max",
	} {
		got := files{"a.yaml": text}.errors(".")
		assert.Contains(t, got, want)
		assert.NotContains(t, got, "\n")
	}
}
