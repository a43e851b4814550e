package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func gatewayOf(p *rig.Project, router string) attrs {
	gateway, _ := neutronGet(p, "routers", router)["external_gateway_info"].(attrs)
	require.NotNil(p.T, gateway, "the router has no gateway")
	return gateway
}

// gatewayIs checks a gateway's addresses and settings, written as "[198.18.0.9] snat limited".
func gatewayIs(want string) func(*rig.Project, string) {
	return func(p *rig.Project, router string) {
		gateway := gatewayOf(p, router)
		got := fmt.Sprint(column(gateway["external_fixed_ips"], "ip_address"))
		if gateway["enable_snat"] == true {
			got += " snat"
		}
		if gateway["qos_policy_id"] != nil {
			got += " limited"
		}
		assert.Equal(p.T, want, got)
	}
}

var _ = addRows(func() []row {
	return []row{{
		kind: "Router", title: "with a chosen gateway", admin: true, extension: "qos-gateway-ip",
		context: rig.Doc("QoSPolicy/NAME", "egress: {maxKbps: 1000}"),
		spec:    fields{"externalNetwork": "public", "enableSNAT": "false", "externalAddresses": "[{ip: 198.18.63.241}]"},
		check:   gatewayIs("[198.18.63.241]"),
		changes: []change{
			{set: fields{"qosPolicy": "NAME", "externalAddresses": ""}, check: gatewayIs("[198.18.63.241] limited")},
			{set: fields{"externalAddresses": "[{ip: 198.18.63.242}]"}, check: gatewayIs("[198.18.63.242] limited")},
			{set: fields{"qosPolicy": "", "enableSNAT": ""}, check: gatewayIs("[198.18.63.242] snat")},
		},
	}, {
		kind: "RouterInterface", title: "by port", noAdoption: "it carries no marker",
		context: rig.Doc("Network/net", "") + rig.Doc("Router/one", "") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24, router: one") +
			rig.Doc("Router/two", "") + rig.Doc("Port/leg", "network: net, addresses: [{ip: 10.0.0.254}]"),
		spec: fields{"router": "two", "port": "leg"},
		check: func(p *rig.Project, _ string) {
			ports := p.ByHand(client.Network, http.MethodGet, "ports?name=leg", nil)["ports"]
			assert.Equal(p.T, []string{"network:router_interface"}, column(ports, "device_owner"))
		},
		drift: func(p *rig.Project, id string) {
			router, subnet, _ := strings.Cut(id, "/")
			p.ByHand(client.Network, http.MethodPut, "routers/"+router+"/remove_router_interface", attrs{"subnet_id": subnet})
		},
	}}
})

func TestAMemberWhoIsRefusedKeepsTheGatewayAsItIs(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	id := p.ID(p.Apply(rig.Doc("Router/edge", "externalNetwork: public, enableSNAT: true")), "Router/edge")
	before := gatewayOf(p, id)
	for field, value := range rig.Sorted(map[string]string{"enableSNAT": "false", "externalAddresses": "[{ip: 198.18.63.240}]"}) {
		result := p.Try(rig.Doc("Router/edge", "externalNetwork: public, "+field+": "+value))
		assert.Contains(t, p.StatusOf(result.Last, "Router/edge").Message, "these credentials")
		assert.Contains(t, p.StatusOf(result.Last, "Router/edge").Message, field)
		assert.Equal(t, before, gatewayOf(p, id))
	}
}

func TestAGatewaysPolicyDoesNotSwitchSNATBackOn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	admin := rig.New(t, rig.Options{Admin: true, Neighbour: p})
	admin.Make(client.Network, "qos/policies", "policy", attrs{"name": "slow", "shared": true})
	id := p.ID(p.Apply(rig.Doc("Router/edge", "externalNetwork: public")), "Router/edge")
	neutronPut(admin, "routers", id, attrs{"external_gateway_info": attrs{"network_id": publicNetwork(p)["id"], "enable_snat": false}})

	result := p.Try(rig.Doc("Router/edge", "externalNetwork: public, qosPolicy: slow"))
	assert.Contains(t, p.StatusOf(result.Last, "Router/edge").Message, "keep enableSNAT as it is")
	gatewayIs("[198.18.0.2]")(p, id)

	p.Apply(rig.Doc("Router/edge", "externalNetwork: public, qosPolicy: slow, enableSNAT: true"))
	gatewayIs("[198.18.0.2] snat limited")(p, id)
}

func TestARouterThatMovesToATakenAddressStillHasAGateway(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	context := rig.Doc("Network/other", "external: true") + rig.Doc("Subnet/other", "network: other, enableDHCP: false, cidr: 203.0.113.0/24")
	made := p.Apply(context + rig.Doc("Router/edge", "externalNetwork: public, enableSNAT: false"))
	neutronMake(p, "ports", attrs{"network_id": p.ID(made, "Network/other"), "fixed_ips": []attrs{{"ip_address": "203.0.113.9"}}})

	outside := context + rig.Doc("Router/edge", "externalNetwork: public, enableSNAT: false, externalAddresses: [{subnet: other}]")
	p.StaysUnwritten(outside, "Router/edge", planner.Failed, "is not on")

	result := p.Try(context + rig.Doc("Router/edge", "externalNetwork: other, enableSNAT: false, externalAddresses: [{ip: 203.0.113.9}]"))
	assert.Contains(t, p.StatusOf(result.Last, "Router/edge").Message, "already allocated")
	gatewayIs("[203.0.113.2]")(p, p.ID(made, "Router/edge"))

	p.Apply(context + rig.Doc("Router/edge", "externalNetwork: other, enableSNAT: false, externalAddresses: [{subnet: other}, {ip: 203.0.113.10}]"))
	gatewayIs("[203.0.113.10 203.0.113.2]")(p, p.ID(made, "Router/edge"))
}

func TestAMembersRouterIsNotReplacedForAnAddressThatItCannotAskFor(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(rig.Doc("Router/edge", "externalNetwork: public"))
	const stated = "externalNetwork: public, externalAddresses: [{ip: 198.18.0.2}]"
	p.Apply(rig.Doc("Router/edge", stated))
	p.StaysUnwritten(rig.Doc("Router/edge", stated+", availabilityZoneHints: [a]"), "Router/edge", planner.Failed, "only an admin may set externalAddresses")
}

// twoRouters has a subnet whose gateway is on one router. The other is connected by what follows.
func twoRouters() string {
	return routed() + rig.Doc("Router/second", "") + rig.Doc("Router/third", "")
}

func throughPort(port, router string) string {
	return rig.Doc("Port/"+port, "addresses: [{subnet: a, ip: 10.0.0.254}]") + rig.Doc("RouterInterface/leg", "port: "+port+", router: "+router)
}

func TestAnInterfaceGoesOnlyTogetherWithItsPort(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	before := p.Census()
	p.Apply(twoRouters() + throughPort("leg", "second"))
	p.LoseState()
	p.Idle(twoRouters() + throughPort("leg", "second"))

	for _, text := range []string{rig.Doc("Port/leg", "addresses: [{subnet: a, ip: 10.0.0.254}]"), throughPort("leg", "third")} {
		writes := p.Writes()
		assert.Contains(t, fmt.Sprint(rig.Troubles(p.Try(twoRouters()+text).Last)), "along with it")
		assert.Equal(t, writes, p.Writes())
	}

	moved := p.Apply(twoRouters() + throughPort("other-leg", "third"))
	assert.Equal(t, p.ID(moved, "Router/third"), neutronGet(p, "ports", p.ID(moved, "Port/other-leg"))["device_id"])
	removed := p.Apply(twoRouters())
	assert.Equal(t, []string{"delete Port/other-leg", "delete RouterInterface/leg"}, rig.Steps(removed.Done))
	p.Destroy()
	assert.Equal(t, before, p.Census())
}

func TestAnInterfaceChangesBetweenASubnetAndAPortUnderItsFloatingIP(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	context := rig.Doc("Network/net", "") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24") + rig.Doc("Router/edge", "externalNetwork: public") +
		rig.Doc("Port/web", "addresses: [{subnet: a}]") + rig.Doc("FloatingIP/web", "floatingNetwork: public, port: web")
	byPort, bySubnet := context+throughPort("leg", "edge"), context+rig.Doc("RouterInterface/leg", "subnet: a, router: edge")
	address := p.ID(p.Apply(byPort), "FloatingIP/web")
	for _, text := range []string{bySubnet, byPort} {
		result := p.Apply(text)
		assert.Equal(t, p.ID(result, "Port/web"), neutronGet(p, "floatingips", address)["port_id"])
	}
}

func TestASubnetGrowsUnderAnInterfaceWhosePortGetsAnotherName(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	estate := func(cidr, port string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Subnet/a", "network: net, cidr: "+cidr) + throughPort(port, "edge") +
			rig.Doc("Router/edge", "routes: [{destination: 0.0.0.0/0, nextHop: 10.0.0.1}]")
	}
	p.Apply(estate("10.0.0.0/24", "leg"))
	writes := p.Writes()
	assert.Contains(t, fmt.Sprint(rig.Troubles(p.Try(estate("10.0.0.0/23", "leg")).Last)), "along with it")
	assert.Equal(t, writes, p.Writes())
	grown := p.Apply(estate("10.0.0.0/23", "other-leg"))
	assert.Equal(t, p.ID(grown, "Router/edge"), neutronGet(p, "ports", p.ID(grown, "Port/other-leg"))["device_id"])
	listHas("routers", "routes", []string{"nexthop"}, "10.0.0.1")(p, p.ID(grown, "Router/edge"))
}

func TestARoutersPortThatAlsoGetsAnIPv6AddressIsNotConnected(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	slaac := twoRouters() + rig.Doc("Subnet/six", "network: net, cidr: 'fd00::/64', ipv6: {addressMode: slaac, raMode: slaac}")
	p.Apply(slaac)
	result := p.Try(slaac + throughPort("leg", "second"))
	assert.Contains(t, p.StatusOf(result.Last, "RouterInterface/leg").Message, "has an address outside subnet a")
	assert.Empty(t, neutronGet(p, "ports", p.ID(result, "Port/leg"))["device_id"])
}

// connectByHand makes a network, a subnet and a router, and connects them through a port with that address.
func connectByHand(p *rig.Project, ip string) (port string) {
	network := neutronMake(p, "networks", attrs{"name": "net"})
	neutronMake(p, "subnets", attrs{"name": "a", "network_id": network, "ip_version": 4, "cidr": "10.0.0.0/24"})
	router := neutronMake(p, "routers", attrs{"name": "edge"})
	port = neutronMake(p, "ports", attrs{"name": "leg", "network_id": network, "fixed_ips": []attrs{{"ip_address": ip}}})
	p.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", attrs{"port_id": port})
	return port
}

func TestASubnetsRouterFieldAcceptsAnInterfaceOnAPortThatWasMadeByHand(t *testing.T) {
	t.Parallel()
	context := rig.Doc("Network/net", "", "adopt: true") + rig.Doc("Router/edge", "", "adopt: true")
	connected := context + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24, router: edge", "adopt: true")
	disconnected := context + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24")
	for ip, stays := range map[string]bool{"10.0.0.1": false, "10.0.0.254": true} {
		t.Run(ip, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			connectByHand(p, ip)
			assert.Equal(t, []string{"adopt Network/net", "adopt Router/edge", "adopt Subnet/a"}, rig.Steps(p.Apply(connected).Done))
			p.Idle(connected)
			p.Try(disconnected)
			assert.Equal(t, stays, len(p.ByHand(client.Network, http.MethodGet, "ports?name=leg", nil)["ports"].([]any)) == 1)
		})
	}
}

func TestAnInterfaceByPortIsExported(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	connectByHand(p, "10.0.0.254")
	assert.Contains(t, exportsAsAdoptions(p), "port: leg")
}

func TestAGatewaysSettingsAreExported(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	admin := rig.New(t, rig.Options{Admin: true, Neighbour: p})
	policy := admin.Make(client.Network, "qos/policies", "policy", attrs{"name": "slow", "shared": true})
	neutronPut(admin, "routers", neutronMake(p, "routers", attrs{"name": "edge"}), attrs{"external_gateway_info": attrs{
		"network_id": publicNetwork(p)["id"], "enable_snat": false, "qos_policy_id": policy,
		"external_fixed_ips": []attrs{{"ip_address": "198.18.0.8"}, {"ip_address": "198.18.0.9"}},
	}})
	text := exportsAsAdoptions(p)
	for _, line := range []string{"enableSNAT: false", "qosPolicy: slow", "ip: 198.18.0.9"} {
		assert.Contains(t, text, line)
	}
}
