package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// anyCloud is a project for a scenario that holds on the simulator and on the lab.
func anyCloud(t *testing.T) *rig.Project {
	t.Parallel()
	return rig.New(t, rig.Options{})
}

// onSimulator is a project for a scenario that reads the requests, injects a fault, or would disturb others on the lab.
func onSimulator(t *testing.T, without ...string) *rig.Project {
	t.Parallel()
	return rig.New(t, rig.Options{Simulator: &simulator.Options{Without: without}})
}

// neutronWrites gives the writes since the log was last reset, as "METHOD collection attributes".
func neutronWrites(p *rig.Project) (lines []string) {
	for _, r := range p.Sim.Requests() {
		if !r.Writes() || r.Service != simulator.Network {
			continue
		}
		collection := strings.Split(r.Path, "/")[2]
		var body map[string]attrs
		_ = json.Unmarshal(r.Body, &body)
		words := append([]string{r.Method, collection}, slices.Sorted(maps.Keys(body[neutronKey(collection)]))...)
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func waitsFor(p *rig.Project, plan *planner.Plan, name, words string) {
	p.T.Helper()
	status := p.StatusOf(plan, name)
	assert.Equal(p.T, planner.Waiting, status.State, "%s: %s", name, status.Message)
	assert.Contains(p.T, status.Message, words)
}

func TestRulesMadeByHandMatchHoweverTheyAreSpelled(t *testing.T) {
	p := anyCloud(t)
	group := neutronMake(p, "security-groups", attrs{"name": "web"})
	for _, rule := range []attrs{
		{"protocol": "6", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "10.1.2.3/8"},
		{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "10.0.0.0/8"},
		{"protocol": "17", "port_range_min": 1, "port_range_max": 65535, "remote_ip_prefix": "0.0.0.0/0"},
		{"protocol": "icmpv6", "ethertype": "IPv6", "remote_ip_prefix": "2001:DB8:0::1/64"},
	} {
		rule["security_group_id"], rule["direction"] = group, "ingress"
		neutronMake(p, "security-group-rules", rule)
	}
	text := rig.Doc("SecurityGroup/web", "rules: [{protocol: TCP, ports: 22, remoteIPPrefix: 10.9.9.9/8}, {protocol: udp}, {protocol: 58, remoteIPPrefix: '2001:db8::/64'}]", "adopt: true")
	assert.NotContains(t, strings.Join(rig.Steps(p.Apply(text).Done), "\n"), "create")
	assert.Len(t, rulesIn(p, group), 5, "of the two spellings one is left")
	p.Idle(text)
}

func TestTwoNamesForOneRemoteGroupMakeOneRule(t *testing.T) {
	p := anyCloud(t)
	peer := neutronMake(p, "security-groups", attrs{"name": "peer"})
	text := rig.Doc("SecurityGroup/web", "defaultEgress: false, rules: [{remoteGroup: {existing: peer}}, {remoteGroup: {existing: "+peer+"}}, {protocol: tcp}]")
	assert.Equal(t, []string{"ingress IPv4", "ingress IPv4 tcp"}, rulesIn(p, p.ID(p.Apply(text), "SecurityGroup/web")))
	p.Idle(text)
}

func TestAGroupsRulesGoInOneCallAndItsDefaultEgressInNone(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("SecurityGroup/web", "rules: [{protocol: tcp, ports: [22, 80, 443]}, {direction: egress}]"))
	assert.Equal(t, []string{"POST security-groups description name", "POST security-group-rules"}, neutronWrites(p))
}

func TestUnwantedEgressIsGoneBeforeAPortJoinsTheGroup(t *testing.T) {
	p := onSimulator(t)
	text := rig.Doc("SecurityGroup/closed", "defaultEgress: false, rules: [{direction: egress, ethertype: IPv6}]") +
		rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net, securityGroups: [closed]")
	assert.Equal(t, []string{"egress IPv6"}, rulesIn(p, p.ID(p.Apply(text), "SecurityGroup/closed")))
	writes := slices.DeleteFunc(neutronWrites(p), func(line string) bool { return strings.Contains(line, "networks") })
	assert.Equal(t, []string{"POST security-groups description name", "DELETE security-group-rules", "POST ports description name network_id security_groups"}, writes)
}

func TestUnwantedEgressThatSurvivesTheCreateGoesInTheSamePass(t *testing.T) {
	p := onSimulator(t)
	var deletes atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodDelete && deletes.Add(1) <= 2 {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	assert.Empty(t, rulesIn(p, p.ID(p.Apply(rig.Doc("SecurityGroup/closed", "defaultEgress: false")), "SecurityGroup/closed")))
}

func TestLosingTheRaceForTheDefaultGroupIsNoFailure(t *testing.T) {
	p := onSimulator(t)
	var groups, rules, ports atomic.Bool
	first := map[string]*atomic.Bool{"/v2.0/security-groups": &groups, "/v2.0/security-group-rules": &rules, "/v2.0/ports": &ports}
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if seen := first[r.Path]; seen != nil && r.Method == http.MethodPost && !seen.Swap(true) {
			return &simulator.Reply{Status: http.StatusInternalServerError, Body: []byte(`{"NeutronError": {"type": "HTTPInternalServerError", "message": "Request Failed"}}`)}
		}
		return forward()
	})
	p.Apply(rig.Doc("SecurityGroup/web", "rules: [{protocol: tcp, ports: [80, 443]}]") + rig.Doc("Network/net", "") + rig.Doc("Port/a", "network: net") + rig.Doc("Port/b", "network: net"))
	assert.Equal(t, []string{"networks net", "ports a", "ports b", "security_groups web"}, p.Census())
	assert.True(t, groups.Load() && rules.Load() && ports.Load())
}

func TestGroupsThatNameEachOtherAreMadeAndDeleted(t *testing.T) {
	p := anyCloud(t)
	a, b := rig.Doc("SecurityGroup/a", "rules: [{remoteGroup: b}]"), rig.Doc("SecurityGroup/b", "rules: [{remoteGroup: a}]")
	p.Apply(a + b)
	p.Idle(a + b)
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestAPortLeavesAGroupThatIsDeletedInTheSameCommit(t *testing.T) {
	p := anyCloud(t)
	in := func(group string) string {
		return rig.Doc("Network/net", "") + rig.Doc("SecurityGroup/"+group, "") + rig.Doc("Port/p", "network: net, securityGroups: ["+group+"]")
	}
	port := p.ID(p.Apply(in("old")), "Port/p")
	assert.Equal(t, port, p.ID(p.Apply(in("new")), "Port/p"))
	assert.Equal(t, []string{"networks net", "ports p", "security_groups new"}, p.Census())
}

func TestListsInAnotherOrderAreNoChange(t *testing.T) {
	p := onSimulator(t)
	with := func(a, b string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Subnet/s", "network: net, cidr: 10.0.0.0/24") + rig.Doc("SecurityGroup/g5", "") + rig.Doc("SecurityGroup/g6", "") +
			rig.Doc("SecurityGroup/web", fmt.Sprintf("rules: [{remoteIPPrefix: [10.%s.0.0/16, 10.%s.0.0/16]}, {protocol: tcp, ports: [%[1]s, %[2]s]}]", a, b)) +
			rig.Doc("Port/p", fmt.Sprintf("network: net, tags: [t%s, t%s], securityGroups: [g%[1]s, g%[2]s], addresses: [{ip: 10.0.0.%[1]s}, {ip: 10.0.0.%[2]s}], "+
				"allowedAddressPairs: [{ip: 10.1.0.%[1]s}, {ip: 10.1.0.%[2]s}]", a, b))
	}
	p.Apply(with("5", "6"))
	p.Idle(with("6", "5"))
}

func TestAnUpdateCarriesOnlyWhatChangedAndKeepsWhatTheCloudAssigned(t *testing.T) {
	p := onSimulator(t)
	with := func(mtu, addresses string) string {
		return rig.Doc("Network/net", "adminStateUp: true, mtu: "+mtu) + rig.Doc("Subnet/s", "network: net, cidr: 10.0.0.0/24") +
			rig.Doc("Port/p", "network: net, securityGroups: [default], addresses: "+addresses)
	}
	port := p.ID(p.Apply(with("1400", "[{subnet: s}]")), "Port/p")
	assigned := column(neutronGet(p, "ports", port)["fixed_ips"], "ip_address")
	p.Sim.ResetRequests()
	p.Apply(with("1300", "[{ip: 10.0.0.99}, {subnet: s}]"))
	assert.Equal(t, []string{"PUT networks description mtu", "PUT ports description fixed_ips"}, neutronWrites(p), "the description holds the marker")
	assert.ElementsMatch(t, append(assigned, "10.0.0.99"), column(neutronGet(p, "ports", port)["fixed_ips"], "ip_address"))
}

func TestAMemberSendsNoAdminOnlyFieldAtItsDefault(t *testing.T) {
	p := onSimulator(t)
	text := rig.Doc("Network/net", "shared: false, external: false") + rig.Doc("Router/r", "distributed: false, externalNetwork: public") +
		rig.Doc("Port/p", `network: net, vnicType: normal, hostID: "", bindingProfile: {}`)
	p.Apply(text)
	assert.ElementsMatch(t, []string{
		"POST networks description name", "POST routers description external_gateway_info name", "POST ports description name network_id",
	}, neutronWrites(p))
	p.Idle(text)

	result := p.Try(strings.Replace(text, "distributed: false", "distributed: true", 1))
	waitsFor(p, result.Last, "Router/r", "remove distributed")
	assert.Empty(t, result.Done, "the router is not deleted for one that cannot be made")
}

func TestOtherZoneHintsReplaceANetworkAndARouter(t *testing.T) {
	p := onSimulator(t)
	in := func(zones string) string {
		return rig.Doc("Network/net", "availabilityZoneHints: "+zones) + rig.Doc("Router/r", "availabilityZoneHints: "+zones)
	}
	result := p.Apply(in("[]"))
	p.Sim.Patch("networks", p.ID(result, "Network/net"), attrs{"availability_zone_hints": []any{"a", "b"}})
	p.Sim.Patch("routers", p.ID(result, "Router/r"), attrs{"availability_zone_hints": []any{"a", "b"}})
	assert.NotContains(t, strings.Join(rig.Steps(p.Plan(in("[b, a]")).Steps), " "), "replace")
	assert.Equal(t, []string{"replace Network/net", "replace Router/r"}, rig.Steps(p.Plan(in("[a]")).Steps))
}

func TestOneOfTwoIPv6SubnetsLeavesARouterAndTheOtherStays(t *testing.T) {
	p := anyCloud(t)
	with := func(second string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Router/r", "") + rig.Doc("Subnet/a", "network: net, cidr: 'fd00:a::/64', gateway: 'fd00:a::1', router: r") +
			rig.Doc("Subnet/b", "network: net, cidr: 'fd00:b::/64'"+second)
	}
	router := p.ID(p.Apply(with(", router: r")), "Router/r")
	addresses := func() []string {
		ports := p.ByHand(client.Network, http.MethodGet, "ports?device_id="+router, nil)["ports"].([]any)
		require.Len(t, ports, 1)
		return column(ports[0].(attrs)["fixed_ips"], "ip_address")
	}
	require.Len(t, addresses(), 2)
	assert.Equal(t, []string{"delete RouterInterface/b:r", "update Subnet/b"}, rig.Steps(p.Apply(with("")).Done))
	assert.Equal(t, []string{"fd00:a::1"}, addresses())
}

func TestAddressesThatSLAACAddsAreNoDriftAndKeepNoSubnet(t *testing.T) {
	p := anyCloud(t)
	ipv4 := rig.Doc("Network/net", "") + rig.Doc("Subnet/four", "network: net, cidr: 10.0.0.0/24") + rig.Doc("Port/p", "network: net, addresses: [{subnet: four}]")
	both := ipv4 + rig.Doc("Subnet/six", "network: net, cidr: 'fd00:6::/64', ipv6: {addressMode: slaac, raMode: slaac}") +
		rig.Doc("Port/q", "network: net, addresses: [{subnet: six}]")
	result := p.Apply(both)
	assert.Len(t, p.StatusOf(result.Last, "Port/p").Object.Addresses, 2)
	assert.Len(t, p.StatusOf(result.Last, "Port/q").Object.Addresses, 1)
	p.Idle(both)
	assert.Len(t, p.StatusOf(p.Apply(ipv4).Last, "Port/p").Object.Addresses, 1)
}

func TestAPortThatAsksForAnAddressIsMadeBeforeThoseThatTakeAny(t *testing.T) {
	p := anyCloud(t)
	const pool = "enableDHCP: false, allocationPools: [{start: 10.0.0.10, end: 10.0.0.12}]" // with DHCP, OVN's metadata port would take one
	network := neutronMake(p, "networks", attrs{"name": "given"})
	text := rig.Doc("Network/net", "") + rig.Doc("Subnet/s", "network: net, cidr: 10.0.0.0/24, "+pool) +
		rig.Doc("Subnet/given", "network: {existing: "+network+"}, cidr: 10.0.0.0/24, "+pool)
	for name, on := range map[string]string{"s": "net", "given": "{existing: given}"} {
		for _, port := range []string{"a", "b"} {
			text += rig.Doc("Port/"+name+"-"+port, "network: "+on+", addresses: [{subnet: "+name+"}]")
		}
		text += rig.Doc("Port/"+name+"-z", "network: "+on+", addresses: [{subnet: "+name+", ip: 10.0.0.10}], securityGroups: [slow]")
	}
	result := p.Apply(text + rig.Doc("SecurityGroup/slow", "defaultEgress: false, tags: [a]"))
	assert.Equal(t, "10.0.0.10", p.StatusOf(result.Last, "Port/given-z").Object.Addresses[0].IP)
}

func TestAPortWhoseAddressIsTakenWaitsAloneAndNamesTheHolder(t *testing.T) {
	p := onSimulator(t)
	base := rig.Doc("Network/net", "") + rig.Doc("Subnet/s", "network: net, cidr: 10.0.0.0/24")
	neutronMake(p, "ports", attrs{"name": "squatter", "network_id": p.ID(p.Apply(base), "Network/net"), "fixed_ips": []attrs{{"ip_address": "10.0.0.5"}}})
	p.Sim.ResetRequests()
	result := p.Try(base + rig.Doc("Port/fixed", "network: net, addresses: [{ip: 10.0.0.5}]") + rig.Doc("Port/a", "network: net") + rig.Doc("Port/b", "network: net"))
	waitsFor(p, result.Last, "Port/fixed", `port "squatter"`)
	assert.Equal(t, []string{"create Port/a", "create Port/b"}, rig.Steps(result.Done))
	assert.Equal(t, []string{"POST ports"}, neutronWrites(p), "the others go in one call")
}

func TestAPortFollowsAReplacedSubnetOnlyIfItNamesIt(t *testing.T) {
	p := anyCloud(t)
	on := func(cidr, addresses string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Router/r", "") + rig.Doc("Subnet/s", "network: net, router: r, cidr: "+cidr) +
			rig.Doc("Port/p", "network: net, "+addresses)
	}
	port := p.ID(p.Apply(on("10.0.0.0/24", "")), "Port/p")
	waiting := p.Try(on("10.0.1.0/24", ""))
	waitsFor(p, waiting.Last, "Subnet/s", "Port/p")
	assert.Empty(t, waiting.Done)

	moved := p.StatusOf(p.Apply(on("10.0.1.0/24", "addresses: [{subnet: s}]")).Last, "Port/p").Object
	assert.Equal(t, port, moved.ID)
	require.Len(t, moved.Addresses, 1)
	assert.Contains(t, moved.Addresses[0].IP, "10.0.1.")
}

func TestASubnetTakesThePlaceOfAnotherWithItsRange(t *testing.T) {
	p := onSimulator(t)
	with := func(subnet, network string) string {
		return rig.Doc("Network/one", "") + rig.Doc("Network/two", "") + rig.Doc("Router/r", "") + rig.Doc("Subnet/"+subnet, "router: r, cidr: 10.0.0.0/24, network: "+network)
	}
	p.Apply(with("a", "one"))
	p.Apply(with("b", "one"))
	p.Apply(with("c", "two"))
	assert.Equal(t, []string{"networks one", "networks two", "ports (network:router_interface)", "routers r", "subnets c"}, p.Census())
}

func TestAPortThatCannotBeMadeKeepsItsOldObject(t *testing.T) {
	p := onSimulator(t)
	base := rig.Doc("Network/net", "") + rig.Doc("Network/open", "portSecurityEnabled: false") + rig.Doc("Subnet/s", "network: net, cidr: 10.0.0.0/24")
	port := p.ID(p.Apply(base+rig.Doc("Port/p", "network: net")), "Port/p")
	for spec, want := range rig.Sorted(map[string]string{
		"network: open, addresses: [{subnet: s}]":                                "subnet s is not on network open",
		"network: open, securityGroups: [default]":                               "network open has port security off",
		"network: net, vnicType: direct, addresses: [{subnet: s, ip: 10.0.1.5}]": "10.0.1.5 is not a host address in subnet s",
	}) {
		result := p.Try(base + rig.Doc("Port/p", spec))
		assert.Contains(t, p.StatusOf(result.Last, "Port/p").Message, want)
		assert.Equal(t, port, p.ID(result, "Port/p"))
	}
}

func TestANetworkWithAForeignPortWaitsAndNamesIt(t *testing.T) {
	p := anyCloud(t)
	stays := rig.Doc("SecurityGroup/stays", "")
	port := neutronMake(p, "ports", attrs{"name": "visitor", "network_id": p.ID(p.Apply(stays+rig.Doc("Network/net", "")), "Network/net")})
	waitsFor(p, p.Try(stays).Last, "Network/net", `port "visitor" (`+port+")")
	p.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
	assert.Equal(t, []string{"delete Network/net"}, rig.Steps(p.Apply(stays).Done))
}

func TestAnEstateInUseIsRemovedInAnOrderThatWorks(t *testing.T) {
	p := anyCloud(t)
	text := strings.Replace(routed(), "externalNetwork: public", "externalNetwork: public, routes: [{destination: 10.9.0.0/16, nextHop: 10.0.0.9}]", 1) +
		rig.Doc("Port/parent", "network: net") + rig.Doc("Port/child", "network: net") + rig.Doc("FloatingIP/f", "port: parent") +
		rig.Doc("Trunk/t", "port: parent, adminStateUp: false, subports: [{port: child, segmentationID: 7}]") +
		rig.Doc("Server/s", "flavor: m1.tiny, image: debian-12, ports: [parent]")
	p.Apply(text)
	var refused atomic.Int32
	if p.Sim != nil {
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			reply := forward()
			if r.Writes() && reply.Status >= http.StatusBadRequest {
				refused.Add(1)
			}
			return reply
		})
	}
	p.Destroy()
	assert.Empty(t, p.Census())
	assert.Zero(t, refused.Load())
}

func TestAFloatingIPKeepsItsWayOutUntilItGoes(t *testing.T) {
	p := anyCloud(t)
	port, address := rig.Doc("Port/p", "network: net"), rig.Doc("FloatingIP/f", "port: p")
	p.Apply(routed() + port + address)
	waitsFor(p, p.Try(strings.Replace(routed(), ", router: edge", "", 1)+port+address).Last, "RouterInterface/a:edge", "FloatingIP/f")

	closed := strings.Replace(routed(), "externalNetwork: public", "", 1)
	waitsFor(p, p.Try(closed+port+address).Last, "Router/edge", "floating IPs")
	p.Apply(closed + port)

	waitsFor(p, p.Try(closed+port+address).Last, "FloatingIPAssociation/f:p", "no router connects")
	p.Apply(routed() + port + address)
}

func TestRoutesChangeOneAtATimeOnACloudWithoutTheAtomicCalls(t *testing.T) {
	p := onSimulator(t, "extraroute-atomic")
	with := func(hops ...string) string {
		var routes []string
		for _, hop := range hops {
			routes = append(routes, fmt.Sprintf("{destination: 10.%s.0.0/16, nextHop: 10.0.0.%[1]s}", hop))
		}
		return strings.Replace(routed(), "externalNetwork: public", "routes: ["+strings.Join(routes, ", ")+"]", 1)
	}
	assert.Len(t, p.Apply(with("5", "6", "7", "8")).Done, 8, "no route was lost and made again")
	router := p.ID(p.Apply(with("6", "8", "9")), "Router/edge")
	assert.Equal(t, []string{"10.0.0.6", "10.0.0.8", "10.0.0.9"}, column(neutronGet(p, "routers", router)["routes"], "nexthop"))
	assert.False(t, slices.ContainsFunc(p.Sim.Requests(), func(r simulator.Request) bool { return strings.Contains(r.Path, "extraroutes") }))
}

func TestOnlyATrunkFailsOnACloudWithoutTrunks(t *testing.T) {
	p := onSimulator(t, "trunk")
	base := rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net")
	troubles := rig.Troubles(p.Try(base + rig.Doc("Trunk/t", "port: p")).Last)
	assert.Equal(t, []string{`Trunk/t failed: this cloud's Neutron lacks the extension "trunk"`}, troubles)
	p.Idle(base)
}

func TestAnAdminLooksUpNoPrivateNetworkOfAnotherProject(t *testing.T) {
	member := onSimulator(t)
	member.Apply(rig.Doc("Network/net", "") + rig.Doc("Subnet/sub", "network: net, cidr: 10.0.0.0/24") + rig.Doc("SecurityGroup/web", ""))
	before := member.Census()
	admin := rig.New(t, rig.Options{Beside: member, Admin: true, Owner: member.Owner})
	result := admin.Try(rig.Doc("Port/p", "network: {existing: net}") + rig.Doc("Router/r", "") + rig.Doc("RouterInterface/i", "router: r, subnet: {existing: sub}") +
		rig.Doc("SecurityGroup/web", "rules: [{remoteGroup: default}]"))
	waitsFor(admin, result.Last, "Port/p", `no network "net"`)
	waitsFor(admin, result.Last, "RouterInterface/i", `no subnet "sub"`)
	assert.Len(t, rig.Troubles(result.Last), 2)
	admin.Destroy()
	assert.Equal(t, before, member.Census())
}

func TestAnAdminsExternalNetworkIsMadeAndRemovedWithWhatUsesIt(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	text := rig.Doc("Network/out", "external: true") + rig.Doc("Subnet/out", "network: out, cidr: 203.0.113.0/24") + rig.Doc("Router/r", "externalNetwork: out") +
		rig.Doc("FloatingIP/any", "floatingNetwork: out") + rig.Doc("FloatingIP/of-subnet", "floatingSubnet: out")
	result := p.Apply(text)
	for _, name := range []string{"Router/r", "FloatingIP/any", "FloatingIP/of-subnet"} {
		assert.Contains(t, p.StatusOf(result.Last, name).Object.Addresses[0].IP, "203.0.113.", name)
	}
	text += rig.Doc("FloatingIP/numbered", "floatingIP: 203.0.113.99")
	p.Apply(text)
	p.Idle(text)
	p.Destroy()
}
