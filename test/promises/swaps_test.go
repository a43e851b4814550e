package promises

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestTwoObjectsSwapWhatOnlyOneCanHaveInOnePass(t *testing.T) {
	ports := func(names ...string) (text string) {
		for _, name := range names {
			text += rig.Doc("Port/"+name, "network: n")
		}
		return text
	}
	for name, c := range map[string]struct{ text, one, other string }{
		"the addresses of ports": {
			rig.Doc("Port/a", "network: n, addresses: [{ip: ONE}]") + rig.Doc("Port/b", "network: n, addresses: [{subnet: n, ip: OTHER}]") +
				rig.Doc("FloatingIP/a", "port: a"), "10.0.0.5", "10.0.0.6",
		},
		"the addresses behind floating IPs": {
			rig.Doc("Port/p", "network: n, addresses: [{ip: 10.0.0.5}, {ip: 10.0.0.6}]") +
				rig.Doc("FloatingIP/a", "port: p, fixedIP: ONE") + rig.Doc("FloatingIP/b", "port: p, fixedIP: OTHER"), "10.0.0.5", "10.0.0.6",
		},
		"subports": {
			ports("a", "b", "c", "d") + rig.Doc("Trunk/a", "port: a, subports: [{port: ONE, segmentationID: 1}]") +
				rig.Doc("Trunk/b", "port: b, subports: [{port: OTHER, segmentationID: 1}]"), "c", "d",
		},
		"the MAC addresses of subports": {
			ports("a") + rig.Doc("Port/c", "network: n, macAddress: ONE") + rig.Doc("Port/d", "network: n, macAddress: OTHER") +
				rig.Doc("Trunk/a", "port: a, subports: [{port: c, segmentationID: 1}, {port: d, segmentationID: 2}]"), "fa-16-3e-00-00-01", "fa-16-3e-00-00-02",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground + strings.NewReplacer("ONE", c.one, "OTHER", c.other).Replace(c.text))
			swapped := ground + strings.NewReplacer("ONE", c.other, "OTHER", c.one).Replace(c.text)
			require.NotEmpty(t, p.Apply(swapped).Done)
			p.Idle(swapped)
		})
	}
}

func TestASubnetLeavesItsRouterAlsoWhenAFloatingIPLeadsToAnAddressThatItsPortGaveUp(t *testing.T) {
	text := func(subnet, router string) string {
		return ground + rig.Doc("Subnet/old", "network: n, cidr: 10.0.1.0/24"+router) +
			rig.Doc("Port/p", "network: n, addresses: [{subnet: "+subnet+"}]") + rig.Doc("FloatingIP/f", "port: p")
	}
	p := rig.Simulated(t)
	result := p.Apply(text("old", ", router: r"))
	p.ByHand(client.Network, http.MethodPut, "ports/"+p.ID(result, "Port/p"), object{"port": object{"fixed_ips": []object{{"subnet_id": p.ID(result, "Subnet/n")}}}})
	require.Contains(t, p.StatusOf(p.Plan(text("n", "")), "RouterInterface/old:r").Message, "in use by FloatingIP/f")
	p.Apply(text("n", ""))
	p.Idle(text("n", ""))
}

func TestAFlavorTakesTheNameOfOneThatGoesWhileAServerUsesIt(t *testing.T) {
	text := func(name, ram string) string {
		return ground + rig.Doc("Flavor/"+name, "name: small, vcpus: 1, disk: 5, ram: "+ram) + rig.Doc("Machine/m", "image: debian-12, subnet: n, flavor: "+name)
	}
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{Hosts: 10}})
	p.Apply(text("v1", "512"))
	require.Equal(t, []string{"create Flavor/v2", "delete Flavor/v1", "update Server/m"}, rig.Steps(p.Apply(text("v2", "1024")).Done))
}

func TestABalancerTakesTheAddressThatTheRouterHadInTheReplacedSubnet(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("LoadBalancer/l", "subnet: n"))
	moved := edit(t, ground, "10.0.0.0/24", "10.0.0.0/23, gateway: 10.0.1.254")
	result := p.Approve(moved + rig.Doc("LoadBalancer/l", "subnet: n, vipAddress: 10.0.0.1"))
	require.Equal(t, "10.0.0.1", p.StatusOf(result.Last, "LoadBalancer/l").Object.Addresses[0].IP)
}

func TestAPortKeepsItsAddressRatherThanAskForOneInNoSubnet(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n"))
	keepsAll(p, ground+rig.Doc("Port/p", "network: n, addresses: [{ip: 10.7.0.5}]"), "no subnet of network n has the address 10.7.0.5")
}
