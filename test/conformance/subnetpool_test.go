package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	prefixes := func(want ...any) func(*rig.Project, string) {
		return func(p *rig.Project, id string) {
			assert.ElementsMatch(p.T, want, neutronGet(p, "subnetpools", id)["prefixes"])
		}
	}
	return []row{{
		kind:    "AddressScope",
		spec:    fields{"ipVersion": "4", "shared": "false"},
		changes: []change{{set: fields{"ipVersion": "6"}, replaces: true}, {set: fields{"name": "renamed"}, check: neutronHas("address-scopes", fields{"name": "renamed"})}},
		drift:   neutronEdit("address-scopes", attrs{"name": "by hand"}),
	}, {
		kind:    "SubnetPool",
		context: rig.Doc("AddressScope/office", "ipVersion: 4"),
		spec:    fields{"prefixes": "[10.0.1.0/24, 10.0.0.9/24, 10.0.0.0/25]", "tags": "[a]", "shared": "false", "isDefault": "false"},
		check:   prefixes("10.0.0.0/23"),
		changes: []change{
			{
				set:   fields{"name": "renamed", "description": "text", "minPrefixLength": "24", "maxPrefixLength": "29", "defaultQuota": "512", "addressScope": "office"},
				check: neutronHas("subnetpools", fields{"min_prefixlen": "24", "default_prefixlen": "24", "max_prefixlen": "29", "default_quota": "512"}),
			},
			{set: fields{"prefixes": "[10.0.0.0/24, 10.8.0.0/16]", "defaultPrefixLength": "26", "addressScope": ""}, check: prefixes("10.0.0.0/24", "10.8.0.0/16")},
		},
		drift: neutronEdit("subnetpools", attrs{"prefixes": []string{"10.0.0.0/8"}}),
	}, {
		kind: "Subnet", title: "from a pool",
		context: rig.Doc("Network/net", "") + rig.Doc("SubnetPool/one", "prefixes: [10.1.0.0/16], defaultPrefixLength: 26") +
			rig.Doc("SubnetPool/two", "prefixes: ['fd00:2::/48']"),
		spec:  fields{"network": "net", "subnetPool": "one"},
		check: neutronHas("subnets", fields{"cidr": "10.1.0.0/26"}),
		changes: []change{
			{set: fields{"prefixLength": "26", "gateway": "none"}, check: neutronHas("subnets", fields{"cidr": "10.1.0.0/26", "gateway_ip": "<nil>"})},
			{set: fields{"prefixLength": "24", "gateway": ""}, replaces: true, check: neutronHas("subnets", fields{"cidr": "10.1.1.0/24"})},
			{set: fields{"prefixLength": "", "cidr": "10.1.1.0/24"}},
			{set: fields{"subnetPool": "two", "cidr": ""}, replaces: true, check: neutronHas("subnets", fields{"cidr": "fd00:2::/64"})},
		},
	}, {
		kind: "Subnet", title: "that publishes addresses", extension: "subnet-dns-publish-fixed-ip",
		context: rig.Doc("Network/net", ""),
		spec:    fields{"network": "net", "cidr": "10.0.0.0/24", "dnsPublishFixedIP": "true"},
		check:   neutronHas("subnets", fields{"dns_publish_fixed_ip": "true"}),
		changes: []change{{set: fields{"dnsPublishFixedIP": ""}, check: neutronHas("subnets", fields{"dns_publish_fixed_ip": "false"})}},
	}}
})

// pooled has a routed subnet with a port, whose range a rule reads. The subnet's spec ends with the given fields.
func pooled(prefixes, subnet string) string {
	return rig.Doc("Network/net", "") + rig.Doc("Router/edge", "") + rig.Doc("SubnetPool/stock", "prefixes: "+prefixes+", minPrefixLength: 22") +
		rig.Doc("Subnet/app", "network: net, router: edge, "+subnet) + rig.Doc("Port/web", "addresses: [{subnet: app}]") +
		rig.Doc2("SecurityGroup/db", `defaultEgress: false, rules: [{protocol: tcp, ports: 5432, remoteIPPrefix: "${{ Subnet.app.cidr }}"}]`)
}

// exportsAsAdoptions exports a project that was made by hand or released, and returns the manifests. Nothing may be left out.
func exportsAsAdoptions(p *rig.Project) string {
	exported, err := export.Project(p.T.Context(), p.Observer, export.Options{})
	require.NoError(p.T, err)
	var text string
	for _, name := range slices.Sorted(maps.Keys(exported.Files)) {
		require.True(p.T, strings.HasSuffix(name, ".yaml"), "%s: %s", name, exported.Files[name])
		text += "\n---\n" + string(exported.Files[name])
	}
	p.StopTranscript()
	steps := rig.Steps(p.Apply(text).Done)
	require.NotEmpty(p.T, steps)
	for _, step := range steps {
		assert.True(p.T, strings.HasPrefix(step, "adopt "), step)
	}
	return text
}

func TestARangeFromAPoolReachesARuleInOneApplyAndStays(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	before := p.Census()
	first := pooled("[10.1.0.0/24]", "subnetPool: stock, prefixLength: 25")
	result := p.Apply(first)
	group := p.ID(result, "SecurityGroup/db")
	assert.Equal(t, []string{"ingress IPv4 tcp 5432 5432 10.1.0.0/25"}, rulesIn(p, group))
	p.LoseState()
	p.Idle(first)

	grown := p.Apply(pooled("[10.0.0.0/24, 10.1.0.0/24]", "subnetPool: stock, prefixLength: 25"))
	assert.Equal(t, []string{"update SubnetPool/stock"}, rig.Steps(grown.Done))

	larger := p.Apply(pooled("[10.0.0.0/24, 10.1.0.0/24]", "subnetPool: stock, prefixLength: 24"))
	assert.Equal(t, []string{"ingress IPv4 tcp 5432 5432 10.0.0.0/24"}, rulesIn(p, group))
	assert.Equal(t, p.ID(result, "Port/web"), p.ID(larger, "Port/web"))

	p.Destroy()
	assert.Equal(t, before, p.Census())
}

func TestWhatAPoolCannotGiveIsRefusedBeforeAnyDelete(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	const stock = "[10.1.0.0/24]"
	p.Apply(pooled(stock, "subnetPool: stock, prefixLength: 25"))
	for subnet, want := range rig.Sorted(map[string]string{
		"prefixLength: 20":  "gives ranges from /22 to /32",
		"prefixLength: 31":  "too small for DHCP",
		"prefixLength: 23":  "has no free /23",
		"cidr: 10.2.0.0/24": "10.2.0.0/24 is not free in pool stock",
		"prefixLength: 26, dnsNameservers: ['2001:db8::53']": "not of the same IP version",
	}) {
		writes := p.Writes()
		result := p.Try(pooled(stock, "subnetPool: stock, "+subnet))
		assert.Contains(t, p.StatusOf(result.Last, "Subnet/app").Message, want)
		assert.Equal(t, writes, p.Writes(), subnet)
	}
	p.StaysUnwritten(pooled("[10.1.0.128/25]", "subnetPool: stock, prefixLength: 25"), "SubnetPool/stock", planner.Waiting, "would lose 10.1.0.0/25")
	p.StaysUnwritten(pooled("['fd00::/48']", "subnetPool: stock, prefixLength: 25"), "SubnetPool/stock", planner.Failed, "IP version of a pool cannot change")
}

func TestASubnetThatStandsInItsSuccessorsWayGoesFirst(t *testing.T) {
	t.Parallel()
	for title, specs := range map[string][2]string{
		"into a pool":      {"cidr: 192.168.0.0/24", "subnetPool: stock, prefixLength: 24"},
		"the pool is full": {"subnetPool: stock, prefixLength: 25", "subnetPool: stock, prefixLength: 24"},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{})
			p.Apply(pooled("[10.1.0.0/24]", specs[0]))
			result := p.Apply(pooled("[10.1.0.0/24]", specs[1]))
			assert.Equal(t, []string{"ingress IPv4 tcp 5432 5432 10.1.0.0/24"}, rulesIn(p, p.ID(result, "SecurityGroup/db")))
		})
	}
}

func TestASubnetDoesNotMoveToAPoolThatItsNeighbourLacks(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	neighbour := rig.Doc("Subnet/other", "network: net, cidr: 192.168.1.0/24")
	p.Apply(pooled("[10.1.0.0/24]", "cidr: 192.168.0.0/24") + neighbour)
	p.StaysUnwritten(pooled("[10.1.0.0/24]", "subnetPool: stock, prefixLength: 24")+neighbour, "Subnet/app", planner.Waiting, "not from the same pool")
}

func TestACloudWithoutTheExtensionsSaysSoBeforeItWrites(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{"subnetpool-prefix-ops", "subnet-dns-publish-fixed-ip"}}})
	p.Apply(pooled("[10.1.0.0/23]", "cidr: 10.0.0.0/24, dnsPublishFixedIP: false"))
	p.StaysUnwritten(pooled("[10.1.0.0/24]", "cidr: 10.0.0.0/24, dnsPublishFixedIP: false"), "SubnetPool/stock", planner.Failed, "can only grow")
	p.StaysUnwritten(pooled("[10.1.0.0/23]", "cidr: 10.0.0.0/23, dnsPublishFixedIP: true"), "Subnet/app", planner.Failed, "subnet-dns-publish-fixed-ip")
}

func TestAnAddressScopeWithNoRecordIsUsedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := rig.Doc("AddressScope/office", "ipVersion: 4") + rig.Doc("SubnetPool/stock", "prefixes: [10.1.0.0/16], addressScope: office")
	id := p.ID(p.Apply(text), "AddressScope/office")
	p.LoseState()
	p.Idle(text)
	p.Destroy()
	assert.Equal(t, "office", neutronGet(p, "address-scopes", id)["name"])
}

func TestAClusterOnASubnetFromAPoolLetsInOnlyThatRange(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := rig.Doc("Network/net", "") + rig.Doc("Router/edge", "externalNetwork: public") +
		rig.Doc("SubnetPool/four", "prefixes: [10.1.0.0/24], defaultPrefixLength: 24") + rig.Doc("SubnetPool/six", "prefixes: ['fd00:6::/64']") +
		rig.Doc("Subnet/a", "network: net, subnetPool: four, router: edge") + rig.Doc("Subnet/b", "network: net, subnetPool: six") +
		rig.Doc("Cluster/c", "subnet: a, api: {allowedCIDRs: [192.0.2.0/24], loadBalancer: none, floatingIP: false}")
	p.StopTranscript()
	result := p.Apply(text)
	p.Idle(text)
	api := slices.DeleteFunc(rulesIn(p, p.ID(result, "SecurityGroup/c-control-plane")), func(rule string) bool { return !strings.Contains(rule, "6443") })
	assert.Equal(t, []string{
		"ingress IPv4 tcp 6443 6443 10.1.0.0/24", "ingress IPv4 tcp 6443 6443 192.0.2.0/24",
		"ingress IPv4 tcp 6443 6443 198.18.0.2/32", // the router
		"ingress IPv6 tcp 6443 6443 fd00:6::/64",
	}, api)
	var opened []string
	for _, r := range p.Sim.Requests() {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "security-group-rules") {
			opened = append(opened, string(r.Body))
		}
	}
	assert.Equal(t, len(api), strings.Count(strings.Join(opened, ""), `"port_range_min":6443`), "no other rule was there on the way")
}

func TestPoolsAndScopesAreExported(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	scope := neutronMake(p, "address-scopes", attrs{"name": "office", "ip_version": 4})
	pool := neutronMake(p, "subnetpools", attrs{"name": "stock", "prefixes": []string{"10.1.0.0/16"}, "default_prefixlen": 24, "address_scope_id": scope})
	network := neutronMake(p, "networks", attrs{"name": "net"})
	neutronMake(p, "subnets", attrs{"name": "app", "network_id": network, "ip_version": 4, "subnetpool_id": pool})
	text := exportsAsAdoptions(p)
	for _, line := range []string{"addressScope: office", "subnetPool: stock", "cidr: 10.1.0.0/24", "defaultPrefixLength: 24"} {
		assert.Contains(t, text, line)
	}
	assert.NotContains(t, text, "minPrefixLength")
	p.Destroy()
	assert.Equal(t, "[]", fmt.Sprint(p.ByHand(client.Network, http.MethodGet, "address-scopes?id="+scope, nil)["address_scopes"]))
}

// inPool has a subnet with a port, in the pool of that name. The pools' manifests are left to the caller.
func inPool(name string) string {
	return rig.Doc("AddressScope/corp", "ipVersion: 4") + rig.Doc("Network/net", "") +
		rig.Doc("Subnet/app", "network: net, subnetPool: "+name) + rig.Doc("Port/web", "addresses: [{subnet: app}]")
}

func TestAPoolThatIsRenamedWithoutSayingSoTakesNothingDown(t *testing.T) {
	t.Parallel()
	for title, scope := range map[string]string{"in a scope": ", addressScope: corp", "in none": ""} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{})
			spec := "prefixes: [10.64.0.0/22], defaultPrefixLength: 24" + scope
			first := inPool("office") + rig.Doc("SubnetPool/office", spec)
			made := p.Apply(first)
			for _, renamed := range []string{spec, spec + ", shared: true", strings.Replace(spec, "10.64", "10.65", 1)} {
				p.StaysUnwritten(inPool("hq")+rig.Doc("SubnetPool/hq", renamed), "SubnetPool/hq", planner.Waiting, "policy.renamedFrom: office")
			}
			p.Idle(first)
			renamed := p.Apply(inPool("hq") + rig.Doc("SubnetPool/hq", spec, "renamedFrom: office"))
			assert.Equal(t, p.ID(made, "Subnet/app"), p.ID(renamed, "Subnet/app"))
		})
	}
}

func TestASubnetMovesOnlyToOtherPrefixesAndWhileItsPoolStays(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	office := rig.Doc("SubnetPool/office", "prefixes: [10.64.0.0/22], defaultPrefixLength: 24")
	others := rig.Doc("SubnetPool/twin", "prefixes: [10.64.0.0/22], defaultPrefixLength: 24") +
		rig.Doc("SubnetPool/far", "prefixes: [10.65.0.0/22], defaultPrefixLength: 24")
	p.Apply(inPool("office") + office + others)
	p.StaysUnwritten(inPool("twin")+office+others, "Subnet/app", planner.Failed, "their prefixes overlap")
	p.StaysUnwritten(inPool("far")+others, "Subnet/app", planner.Failed, "keep office until it has moved")
	moved := p.Apply(inPool("far") + office + others)
	neutronHas("subnets", fields{"cidr": "10.65.0.0/24"})(p, p.ID(moved, "Subnet/app"))
	assert.Equal(t, []string{"delete SubnetPool/office"}, rig.Steps(p.Apply(inPool("far")+others).Done))
}

func TestAPoolIsNotReplacedUnderItsSubnets(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{", addressScope: corp", ""} {
		p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
		spec := "prefixes: [10.64.0.0/22], defaultPrefixLength: 24" + scope
		p.Apply(inPool("office") + rig.Doc("SubnetPool/office", spec))
		shared := rig.Doc("SubnetPool/office", spec+", shared: true")
		p.StaysUnwritten(inPool("office")+shared, "SubnetPool/office", planner.Waiting, `subnet "app"`)
		emptied := p.Apply(rig.Doc("AddressScope/corp", "ipVersion: 4") + shared)
		neutronHas("subnetpools", fields{"shared": "true"})(p, p.ID(emptied, "SubnetPool/office"))
	}
}
