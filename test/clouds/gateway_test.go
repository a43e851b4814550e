package clouds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	interfaceOwner = "network:router_interface"
	lowGateway     = "gateway: 10.0.0.1, allocationPools: [{start: 10.0.0.10, end: 10.0.0.254}]"
	highGateway    = "gateway: 10.0.0.254, allocationPools: [{start: 10.0.0.1, end: 10.0.0.200}]"
)

// routedSubnet returns a subnet with the given fields, whose router's interface is needed by a route and by a floating IP.
func routedSubnet(fields string, policy ...string) string {
	return rig.Doc("Router/r", "externalNetwork: public, routes: [{destination: 192.0.2.0/24, nextHop: 10.0.0.60}]") +
		rig.Doc("Network/n", "") +
		rig.Doc("Subnet/n", "network: n, router: r, cidr: 10.0.0.0/24, "+fields, policy...) +
		rig.Doc("Port/p", "addresses: [{subnet: n, ip: 10.0.0.50}]") +
		rig.Doc("FloatingIP/f", "port: p")
}

// requireRouted checks that the router of routedSubnet has an address, its route, and the floating IP.
func requireRouted(t *testing.T, p *rig.Project, gateway string) {
	t.Helper()
	require.Equal(t, []string{gateway}, portAddresses(p, interfaceOwner))
	require.Len(t, firstInNeutron(p, "routers")["routes"], 1)
	require.Equal(t, "10.0.0.50", firstInNeutron(p, "floatingips")["fixed_ip_address"])
}

func firstInNeutron(p *rig.Project, collection string) map[string]any {
	return p.ByHand(client.Network, http.MethodGet, collection, nil)[collection].([]any)[0].(map[string]any)
}

func TestTheGatewayOfASubnetWithARouterChanges(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	first := p.Apply(routedSubnet(lowGateway))
	for _, step := range []struct{ fields, gateway string }{{highGateway, "10.0.0.254"}, {lowGateway, "10.0.0.1"}} {
		planned := rig.Steps(p.Plan(routedSubnet(step.fields)).Steps)
		result := p.Apply(routedSubnet(step.fields))
		assert.Equal(t, planned, rig.Steps(result.Done))
		requireRouted(t, p, step.gateway)
		for _, name := range []string{"Subnet/n", "Port/p", "FloatingIP/f"} {
			assert.Equal(t, p.ID(first, name), p.ID(result, name), name)
		}
	}
	p.Idle(routedSubnet(lowGateway))
}

func TestAGatewayOrAPoolThatIsLeftOutGivesWayToTheOther(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, gateway, pools string }{
		"the default pool":  {"", "gateway: 10.0.0.254", "10.0.0.254", "10.0.0.1-10.0.0.253"},
		"in the middle":     {"gateway: 10.0.0.254", "gateway: 10.0.0.100", "10.0.0.100", "10.0.0.1-10.0.0.99 10.0.0.101-10.0.0.254"},
		"a chosen pool":     {lowGateway, "gateway: 10.0.0.254", "10.0.0.254", "10.0.0.10-10.0.0.253"},
		"outside the pool":  {lowGateway, "gateway: 10.0.0.5", "10.0.0.5", "10.0.0.10-10.0.0.254"},
		"the pool alone":    {"", "allocationPools: [{start: 10.0.0.20, end: 10.0.0.30}]", "10.0.0.1", "10.0.0.20-10.0.0.30"},
		"back to a default": {highGateway, "allocationPools: [{start: 10.0.0.10, end: 10.0.0.254}]", "10.0.0.1", "10.0.0.10-10.0.0.254"},
	} {
		for _, drift := range []string{"correct", "report", "ignore"} {
			t.Run(name+"/"+drift, func(t *testing.T) {
				t.Parallel()
				p := rig.Simulated(t)
				p.Apply(routedSubnet(c.before, "drift: "+drift))
				p.Apply(routedSubnet(c.after, "drift: "+drift))
				p.Idle(routedSubnet(c.after, "drift: "+drift))
				requireRouted(t, p, c.gateway)
				var pools []string
				for _, entry := range p.Sim.Objects(p.Name, "subnets")[0]["allocation_pools"].([]any) {
					pool := entry.(map[string]any)
					pools = append(pools, pool["start"].(string)+"-"+pool["end"].(string))
				}
				assert.Equal(t, c.pools, strings.Join(pools, " "))
			})
		}
	}
}

func TestTheGatewaysOfIPv6SubnetsThatShareARoutersPortChange(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	text := func(stateful, slaac string) string {
		return ground("10.0.0.0/24") +
			rig.Doc("Subnet/stateful", "network: n, router: r, cidr: 'fd00:1::/64', "+stateful) +
			rig.Doc("Subnet/slaac", "network: n, router: r, cidr: 'fd00:2::/64', ipv6: {addressMode: slaac, raMode: slaac}, "+slaac)
	}
	p.Apply(text("", ""))
	changed := text("gateway: 'fd00:1::ff'", "gateway: 'fd00:2::1'")
	p.Apply(changed)
	p.Idle(changed)
	assert.ElementsMatch(t, []string{"10.0.0.1", "fd00:1::ff", "fd00:2::1"}, portAddresses(p, interfaceOwner))
}

func TestAGatewayGoesWithItsRouterAndComesBack(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, neutron.KeepsGatewayOfRouter)
	p.Apply(ground("10.0.0.0/24"))
	unrouted := rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, gateway: none")
	before := p.Writes()
	p.Apply(unrouted)
	assert.Equal(t, 2, p.Writes()-before, "no write is refused")
	assert.Empty(t, portAddresses(p, interfaceOwner))

	p.Apply(ground("10.0.0.0/24"))
	assert.Equal(t, []string{"10.0.0.1"}, portAddresses(p, interfaceOwner))
}

func TestARouterStaysIfItCouldNotReturn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, neutron.MetadataPort)
	p.Apply(routedSubnet(""))
	for fields, message := range map[string]string{
		"gateway: 10.0.0.2":  "taken by OVN's metadata port",
		"gateway: 10.0.0.50": `taken by port "p"`,
		"gateway: 10.0.0.60": "cannot be its own next hop",
		"gateway: 10.0.0.9, dnsNameservers: [10.9.0.1, 10.9.0.2, 10.9.0.3, 10.9.0.4, 10.9.0.5, 10.9.0.6]": "dnsNameservers",
		"allocationPools: [{start: 10.0.0.1, end: 10.0.0.9}]":                                             "would lie in its allocationPools",
	} {
		before := p.Writes()
		result := p.Try(routedSubnet(fields))
		assert.Contains(t, p.StatusOf(result.Last, "Subnet/n").Message, message)
		assert.Equal(t, before, p.Writes(), fields)
	}
}

func TestARouterWithAManifestOfItsInterfaceKeepsTheGateway(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := func(gateway string) string {
		return rig.Doc("Router/r", "") + rig.Doc("Network/n", "") + rig.Doc("RouterInterface/i", "subnet: n, router: r") +
			rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, gateway: "+gateway)
	}
	p.Apply(text("10.0.0.1"))
	assert.Contains(t, p.StatusOf(p.Try(text("none")).Last, "Subnet/n").Message, "router r needs a gateway")
	assert.Equal(t, []string{"10.0.0.1"}, portAddresses(p, interfaceOwner))
	p.Apply(text("10.0.0.254"))
	assert.Equal(t, []string{"10.0.0.254"}, portAddresses(p, interfaceOwner))
}

func TestAGatewayWaitsForAFloatingIPThatIsNotOurs(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	result := p.Apply(routedSubnet(lowGateway))
	port := p.Make(client.Network, "ports", "port", map[string]any{"network_id": p.ID(result, "Network/n")})
	public := firstInNeutron(p, "floatingips")["floating_network_id"]
	address := p.Make(client.Network, "floatingips", "floatingip", map[string]any{"floating_network_id": public, "port_id": port})

	before := p.Writes()
	result = p.Try(routedSubnet(highGateway))
	assert.Contains(t, p.StatusOf(result.Last, "Subnet/n").Message, address)
	assert.Equal(t, before, p.Writes())

	p.ByHand(client.Network, http.MethodDelete, "floatingips/"+address, nil)
	p.Apply(routedSubnet(highGateway))
	requireRouted(t, p, "10.0.0.254")
}

func TestAGatewayWaitsForARouterThatIsNotOurs(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := func(fields string) string {
		return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, "+fields)
	}
	subnet := p.ID(p.Apply(text(lowGateway)), "Subnet/n")
	router := p.Make(client.Network, "routers", "router", map[string]any{"name": "theirs"})
	p.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", map[string]any{"subnet_id": subnet})

	before := p.Writes()
	assert.Contains(t, p.StatusOf(p.Try(text(highGateway)).Last, "Subnet/n").Message, "router theirs")
	assert.Equal(t, before, p.Writes())
}

func TestARouterReturnsIfTheNewGatewayIsRefused(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusConflict, http.StatusInternalServerError} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(routedSubnet(lowGateway))
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.Method == http.MethodPut && strings.Contains(r.Path, "/subnets/") {
					return &simulator.Reply{Status: status, Body: []byte(`{"NeutronError": {"type": "Refused", "message": "not today"}}`)}
				}
				return forward()
			})
			result := p.Try(routedSubnet(highGateway))
			assert.Contains(t, p.StatusOf(result.Last, "Subnet/n").Message, "not today")
			requireRouted(t, p, "10.0.0.1")

			p.Sim.SetHook(nil)
			p.Apply(routedSubnet(highGateway))
			requireRouted(t, p, "10.0.0.254")
		})
	}
}
