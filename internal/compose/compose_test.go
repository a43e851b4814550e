package compose_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// load takes one document to a line, written as `Kind name fields`, so that a problem's line is its document's number.
func load(t *testing.T, docs ...string) ([]*resource.Manifest, resource.Problems) {
	t.Helper()
	var text strings.Builder
	for _, doc := range docs {
		words := append(strings.SplitN(doc, " ", 3), "")
		fmt.Fprintf(&text, "--- {apiVersion: osgitops/v1, kind: %s, metadata: {name: %s}, %s}\n", words[0], words[1], words[2])
	}
	return manifest.Load(t.Context(), fstest.MapFS{"m.yaml": {Data: []byte(text.String())}}, ".", manifest.Options{Kinds: compose.Catalog()})
}

func read(t *testing.T, docs ...string) []*resource.Manifest {
	t.Helper()
	manifests, problems := load(t, docs...)
	require.Empty(t, problems)
	return manifests
}

func hostClouds() compose.Clouds { return compose.Clouds{Default: "home", Extra: []string{"away"}} }

// estate holds resources by "Kind/name".
type estate map[string]*resource.Resource

func index(resources []*resource.Resource) estate {
	e := estate{}
	for _, r := range resources {
		e[r.Key.String()] = r
	}
	return e
}

func expand(t *testing.T, docs ...string) estate {
	t.Helper()
	resources, problems := compose.Expand(read(t, docs...), hostClouds())
	errs, _ := problems.Split()
	require.Empty(t, errs)
	return index(resources)
}

func (e estate) names(kind string) (names []string) {
	for _, r := range e {
		if r.Key.Kind == kind {
			names = append(names, r.Key.Name)
		}
	}
	slices.Sort(names)
	return names
}

func spec[S any](t *testing.T, e estate, key string) *S {
	t.Helper()
	require.Contains(t, e, key)
	return e[key].Spec.(*S)
}

func loadExample(t *testing.T, name string) []*resource.Manifest {
	t.Helper()
	manifests, problems := manifest.Load(t.Context(), os.DirFS("../../manifests"), name, manifest.Options{Kinds: compose.Catalog()})
	require.Empty(t, problems)
	return manifests
}

func TestExamplesExpandAsRecordedAndAreLeftUnchanged(t *testing.T) {
	for _, name := range []string{"web", "tiers", "cluster"} {
		t.Run(name, func(t *testing.T) {
			manifests := loadExample(t, name)
			resources, problems := compose.Expand(manifests, hostClouds())
			require.Empty(t, problems)
			for i, pristine := range loadExample(t, name) {
				assert.Equal(t, pristine.Spec, manifests[i].Spec)
			}

			var got strings.Builder
			for _, r := range resources {
				fmt.Fprintf(&got, "%s %s", r.Key, resource.Show(r.Spec))
				if len(r.After) > 0 {
					fmt.Fprintf(&got, " after %v", r.After)
				}
				got.WriteString("\n")
				for _, above := range r.Path {
					assert.True(t, strings.HasPrefix(r.Key.Name, above.Name), "%s is under %s", r.Key, above)
				}
			}
			golden := filepath.Join("testdata", name+".golden")
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o600))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), got.String())
		})
	}
}

const (
	network = "Network net"
	subnet  = "Subnet net spec: {network: net, cidr: 10.0.0.0/24}"
	port    = "Port web spec: {network: net}"
	cluster = "Cluster k8s spec: {cidr: 10.0.0.0/24}"
	boots   = "flavor: small, image: debian"
	onNet   = boots + ", network: net"
)

func TestEachFaultGetsOneErrorWithItsPlace(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct {
		want string
		docs []string
	}{
		{`2:\d+: Subnet/a: network "nte" is not defined; did you mean "net"\?`, []string{network, "Subnet a spec: {network: nte, cidr: 10.0.0.0/24}"}},
		{`1:\d+: Port/a: network "shared" is not defined; .*{existing: "shared"}`, []string{"Port a spec: {network: shared}"}},
		{`2:\d+: Network/net: it is already defined at m.yaml:1`, []string{network, "Network net cloud: home"}},
		{`the name "a/b" is not valid`, []string{"Network a/b"}},
		{`cloud "far" is not one that this host allows; pass --extra-cloud far`, []string{"Network a cloud: far"}},
		{`policy.onDelete: "retain" is not one of`, []string{"Network a policy: {onDelete: retain}"}},
		{`ignoreFields names "mut".*did you mean "mtu"`, []string{"Network a policy: {ignoreFields: [mut]}"}},
		{`did you mean "template.image"`, []string{network, "MachineGroup a policy: {ignoreFields: [image]}, spec: {template: {" + onNet + "}}"}},
		{`ignoreFields names "replicas", which no object`, []string{network, "MachineGroup a policy: {ignoreFields: [replicas]}, spec: {template: {" + onNet + "}}"}},
		{`former name Network/net is still in use by Network/net \(m.yaml:1`, []string{network, "Network b policy: {renamedFrom: net}"}},
		{`2:\d+: Network/b: Network/a .* is also renamed from Network/old`, []string{"Network a policy: {renamedFrom: old}", "Network b policy: {renamedFrom: old}"}},
		{`renamedFrom is the manifest's own name`, []string{"Network a policy: {renamedFrom: a}"}},
		{`also adopts 42`, []string{"Network a policy: {adopt: '42'}", "Network b policy: {adopt: '42'}"}},
		{`adopt cannot be one ID`, []string{"Cluster a policy: {adopt: '42'}, spec: {cidr: 10.0.0.0/24}"}},
		{`the description has 200 characters, and the ownership marker leaves room for \d+`, []string{"Network a spec: {description: " + long + "}"}},
		{`4:\d+: Server/b: port web is also given to Server/a \(m.yaml:3`, []string{network, port, "Server a spec: {ports: [web], " + boots + "}", "Server b spec: {ports: [web], " + boots + "}"}},
		{`volume v is also given to Server/a`, []string{"Volume v spec: {size: 1}", "Server a spec: {volumes: [v], " + boots + "}", "Server b spec: {bootVolume: v, flavor: small}"}},
		{`the interface of router r on subnet s is also given`, []string{network, "Router r", "Subnet s spec: {network: net, cidr: 10.0.0.0/24, router: r}", "RouterInterface i spec: {router: r, subnet: s}"}},
		{`address 192.0.2.1 is also given`, []string{network, "FloatingIP a spec: {floatingIP: 192.0.2.1}", "Machine m spec: {floatingIP: 192.0.2.1, " + onNet + "}"}},
		{`Server/a → Server/b → Server/a`, []string{"Server a spec: {schedulerHints: {sameHostServers: [b]}, " + boots + "}", "Server b spec: {schedulerHints: {sameHostServers: [a]}, " + boots + "}"}},
		{`its part Port/m-0 has the same name as the manifest at m.yaml:2`, []string{network, "Port m-0 spec: {network: net}", "Machine m spec: {" + onNet + "}"}},
		{`its part Volume/a-b-c has the same name as a part of Machine/a `, []string{network, "Machine a spec: {volumes: [{name: b-c, size: 1}], " + onNet + "}", "Machine a-b spec: {volumes: [{name: c, size: 1}], " + onNet + "}"}},
		{`secret "init" has no key "value"`, []string{"Secret init spec: {stringData: {other: x}}", "Server a spec: {userData: {secret: init}, " + boots + "}"}},
		{`secret "inti" is not defined; did you mean "init"`, []string{"Secret init spec: {stringData: {value: x}}", "Server a spec: {userData: {secret: inti}, " + boots + "}"}},
		{`cluster "k8" is not defined; did you mean "k8s"`, []string{cluster, "MachineGroup a spec: {replicas: 9, template: {cluster: k8, " + boots + "}}"}},
		{`a Cluster is no object of the cloud`, []string{"Machine a spec: {cluster: {existing: k8s}, " + onNet + "}", network}},
		{`2:\d+: MachineGroup/a: security group "web" is not defined`, []string{network, "MachineGroup a spec: {replicas: 9, template: {securityGroups: [web], " + onNet + "}}"}},
		{`a machine's port needs a network`, []string{"Machine a spec: {" + boots + "}"}},
		{`its Server/a: give either image or bootVolume`, []string{network, "Machine a spec: {flavor: small, network: net}"}},
		{`a role needs a cluster`, []string{network, "Machine a spec: {role: worker, " + onNet + "}"}},
		{`already has a volume named "root"`, []string{network, "Machine a spec: {rootVolume: {size: 1}, volumes: [{name: root, size: 1}], " + onNet + "}"}},
		{`floatingIP "public" is not true, false`, []string{network, "Machine a spec: {floatingIP: public, " + onNet + "}"}},
		{`template.ports\[0\].addresses\[0\].ip can be one machine's only`, []string{network, "MachineGroup a spec: {replicas: 2, template: {ports: [{addresses: [{ip: 10.0.0.5}]}], " + onNet + "}}"}},
		{`with maxUnavailable: 0 no machine could ever be replaced; add maxSurge: 1`, []string{network, "MachineGroup a spec: {maxUnavailable: 0, template: {" + onNet + "}}"}},
		{`maxSurge: -1 is less`, []string{network, "MachineGroup a spec: {maxSurge: -1, template: {" + onNet + "}}"}},
		{`ip can be one machine's only, and maxSurge adds a second`, []string{network, "MachineGroup a spec: {maxSurge: 1, template: {ports: [{addresses: [{ip: 10.0.0.5}]}], " + onNet + "}}"}},
		{`Port/a-surge-0-0 exists only while MachineGroup/a rolls`, []string{network, "MachineGroup a spec: {maxSurge: 1, template: {" + onNet + "}}", "FloatingIP f spec: {port: a-surge-0-0}"}},
		{`its part Machine/a-surge-0 has the same name`, []string{network, "MachineGroup a spec: {maxSurge: 1, template: {" + onNet + "}}", "Machine a-surge-0 spec: {" + onNet + "}"}},
		{`replicas: -1 is less`, []string{network, "MachineGroup a spec: {replicas: -1, template: {" + onNet + "}}"}},
		{`more than 50000 resources`, []string{network, "MachineGroup a spec: {replicas: 1000000000, template: {" + onNet + "}}"}},
		{`follow needs pick: newest`, []string{"Volume a spec: {size: 1, image: {existing: {name: a, follow: true}}}"}},
		{`1:\d+: Image/a: follow needs pick: newest`, []string{"Image a existing: {name: a, follow: true}", "Volume a spec: {size: 1, image: a}"}},
		{`namePattern "a\*\[" is not a valid pattern`, []string{"Image a existing: {namePattern: 'a*[', pick: newest}", "Volume a spec: {size: 1, image: a}"}},
		{`not a regular expression`, []string{"Image a existing: {namePattern: '^debian.*'}"}},
		{`give name or namePattern, not both`, []string{"Image a existing: {name: a, namePattern: 'a*'}"}},
		{`give owner or fields.owner, not both`, []string{"Image a existing: {owner: a, fields: {owner: b}}"}},
		{`"oldest" is not one of newest`, []string{"Image a existing: {name: a, pick: oldest}"}},
		{`there is nothing to pick`, []string{"Image a existing: {id: a, pick: newest}"}},
		{`pick alone would take the newest of all`, []string{"Image a existing: {pick: newest, follow: true}"}},
		{`pick cannot choose a network`, []string{"Network a existing: {name: a, pick: newest}", "Port a spec: {network: a}"}},
		{`pick cannot choose a flavor`, []string{network, "MachineGroup a spec: {replicas: 3, template: {network: net, image: a, flavor: {existing: {name: a, pick: newest}}}}"}},
		{`a network cannot be looked up by owner`, []string{"Port a spec: {network: {existing: {owner: a}}}"}},
		{`give either cidr`, []string{"Cluster a"}},
		{`remoteRole names the bastion, and the cluster has none`, []string{"Cluster a spec: {cidr: 10.0.0.0/24, securityGroups: {rules: [{remoteRole: bastion}]}}"}},
		{`subnet or network is required`, []string{"LoadBalancer a"}},
		{`"10.0.0.300" is not an IP address or a host name`, []string{network, "LoadBalancer a spec: {network: net, vipAddress: 10.0.0.300}"}},
		{`listeners\[0\] already has TCP port 80`, []string{network, "LoadBalancer a spec: {network: net, listeners: [{port: 80}, {port: 80, protocol: http}]}"}},
		{`a member needs exactly one of`, []string{network, "LoadBalancer a spec: {network: net, listeners: [{port: 80, members: [{port: 1}]}]}"}},
		{`need a monitor of type HTTP`, []string{network, "LoadBalancer a spec: {network: net, listeners: [{port: 80, monitor: {urlPath: /}}]}"}},
		{`gives BalancerMember/a:tcp-80:10.0.0.1:80 twice`, []string{network, "LoadBalancer a spec: {network: net, listeners: [{port: 80, members: [{address: 10.0.0.1}, {address: 10.0.0.1, weight: 2}]}]}"}},
		{`machine group "app" is not defined$`, []string{network, "LoadBalancer a spec: {network: net, listeners: [{port: 80, members: [{machineGroup: app}]}]}"}},
	} {
		t.Run(c.want, func(t *testing.T) {
			manifests, refused := load(t, c.docs...)
			resources, problems := compose.Expand(manifests, hostClouds())
			assert.True(t, resources == nil || len(refused) > 0, "an error leaves nothing to apply")
			problems, _ = append(problems, refused...).Split()
			require.Len(t, problems, 1)
			assert.Regexp(t, `^m.yaml:\d+:\d+: `, problems[0].Error())
			assert.Regexp(t, c.want, problems[0].Error())
		})
	}
}

func TestAllManifestsErrorsComeAtOnce(t *testing.T) {
	_, problems := compose.Expand(read(t, "Network a cloud: far", "Port b spec: {network: none, securityGroups: [none]}"), hostClouds())
	assert.Len(t, problems, 3)
}

func TestAManifestThatCouldNotBeReadCausesNoFurtherErrors(t *testing.T) {
	manifests := read(t, network, "Machine db spec: {"+onNet+"}", "LoadBalancer a spec: {network: net, listeners: [{port: 1, members: [{machine: db}]}]}", "Trunk t spec: {port: db-storage}")
	manifests[0].Spec, manifests[1].Spec = nil, nil
	resources, problems := compose.Expand(manifests, hostClouds())
	assert.Empty(t, problems)
	assert.NotEmpty(t, index(resources)["Trunk/t"].Blocked)
}

func TestMillionsOfRulesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	rule := neutron.Rule{Protocol: "tcp"}
	for i := range 5000 {
		rule.Ports, rule.RemoteIPPrefix = append(rule.Ports, fmt.Sprint(i+1)), append(rule.RemoteIPPrefix, fmt.Sprintf("10.0.%d.%d", i/256, i%256))
	}
	group := &resource.Manifest{Key: resource.Key{Kind: "SecurityGroup", Name: "a"}, Spec: &neutron.SecurityGroup{Rules: []neutron.Rule{rule}}}
	_, problems := compose.Expand([]*resource.Manifest{group}, hostClouds())
	assert.ErrorContains(t, problems, "more than 50000 resources")
}

func TestPlainNamesBindToManifestsOrToWhatCloudsOffer(t *testing.T) {
	e := expand(t, "Network net cloud: home", "Router r spec: {externalNetwork: public}", "Flavor small spec: {vcpus: 1, ram: 1, disk: 1}",
		"Machine m spec: {securityGroups: [default], "+onNet+"}", "Trunk t spec: {port: m-0}", "Network shared existing: shared")
	assert.Equal(t, &resource.Filter{NameOrID: "public", Fields: map[string]string{"external": "true"}}, spec[neutron.Router](t, e, "Router/r").ExternalNetwork.Existing)
	server, port := spec[nova.Server](t, e, "Server/m"), spec[neutron.Port](t, e, "Port/m-0")
	assert.Equal(t, e["Flavor/small"].Key, server.Flavor.Key)
	assert.Equal(t, &resource.Filter{NameOrID: "debian"}, server.Image.Existing)
	assert.Equal(t, resource.Key{Kind: "Network", Name: "net"}, port.Network.Key)
	assert.Equal(t, &resource.Filter{NameOrID: "default"}, port.SecurityGroups[0].Existing)
	assert.Equal(t, e["Port/m-0"].Key, spec[neutron.Trunk](t, e, "Trunk/t").Port.Key)
	assert.Equal(t, "shared", e["Network/shared"].Existing.NameOrID)
}

func TestAMultiattachVolumeMayBeOnTwoServers(t *testing.T) {
	e := expand(t, "VolumeType multi spec: {extraSpecs: {multiattach: '<is> True'}}", "Volume v spec: {size: 1, volumeType: multi}",
		"Server a spec: {volumes: [v], "+boots+"}", "Server b spec: {volumes: [v], "+boots+"}")
	assert.Equal(t, []string{"a:v", "b:v"}, e.names("VolumeAttachment"))
}

func TestASecretReachesServersOfEveryCloudAndKeepsNoValues(t *testing.T) {
	e := expand(t, "Secret init spec: {stringData: {value: hunter2}}", "Server a cloud: away, spec: {userData: {secret: init}, "+boots+"}")
	assert.Equal(t, resource.Hidden("hunter2"), spec[nova.Server](t, e, "Server/a").UserData.Text)
	assert.Equal(t, &compose.Secret{}, e["Secret/init"].Spec)
}

func TestWhatIsNotThereYetBlocksOnlyWhatNeedsIt(t *testing.T) {
	manifests := read(t, network, "Secret sealed spec: {stringData: {value: x}}",
		"Machine a spec: {userData: {secret: init}, "+onNet+"}", "Machine b spec: {cluster: production, "+boots+"}",
		"Server c spec: {userData: {secret: sealed}, "+boots+"}", "Cluster k8s spec: {cidr: 10.0.0.0/24, bastion: {userData: {secret: init}, "+boots+"}}")
	manifests[1].Spec = &compose.Secret{Locked: "there is no age key", Values: map[string]resource.Payload{"value": {Source: "s"}}}
	resources, problems := compose.Expand(manifests, hostClouds())
	errs, warnings := problems.Split()
	require.Empty(t, errs)
	assert.Len(t, warnings, 4)
	e := index(resources)
	for key, want := range map[string]string{
		"Machine/a": `secret "init" is not defined`, "Server/a": `secret "init" is not defined`, "Port/b-0": `cluster "production" is not defined`,
		"Server/c": `secret "sealed" cannot be read: there is no age key`, "Machine/k8s-bastion": `secret "init" is not defined`,
		"Network/net": "", "Cluster/k8s": "", "Network/k8s": "",
	} {
		assert.Equal(t, want, e[key].Blocked, key)
	}
}

func BenchmarkTenThousandResources(b *testing.B) {
	template := compose.Machine{Image: &resource.Ref{Name: "debian"}, Network: &resource.Ref{Name: "net"}}
	template.Flavor.Name = "small"
	manifests := []*resource.Manifest{
		{Key: resource.Key{Kind: "Network", Name: "net"}, Spec: &neutron.Network{}},
		{Key: resource.Key{Kind: "MachineGroup", Name: "app"}, Spec: &compose.MachineGroup{Replicas: new(2500), Template: template}},
	}
	for b.Loop() {
		resources, _ := compose.Expand(manifests, compose.Clouds{})
		require.Len(b, resources, 10_002)
	}
}
