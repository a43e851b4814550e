package promises

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/rig"
)

func TestNumberedPortsMayShareTheAddressOfOneThatTakesAny(t *testing.T) {
	p := rig.Simulated(t)
	result := p.Apply(ground + rig.Doc2("Port/vip", "network: n") +
		rig.Doc2("Port/a", `network: n, addresses: [{ip: 10.0.0.200}], allowedAddressPairs: ["${{ Port.vip.address }}"]`))
	requireValues(p, result.Last, []expectation{{"Port/a", "allowedAddressPairs", []string{"${{ Port.vip.address }}"}}})
}

func TestASubnetsNameServerMayBeInAnotherSubnetOfItsNetwork(t *testing.T) {
	p := rig.Simulated(t)
	result := p.Apply(ground + rig.Doc2("Machine/dns", "flavor: m1.tiny, image: debian-12, subnet: n") +
		rig.Doc2("Subnet/o", `network: n, cidr: 10.0.1.0/24, dnsNameservers: ["${{ Machine.dns.address }}"]`))
	requireValues(p, result.Last, []expectation{{"Subnet/o", "dnsNameservers", []string{"${{ Machine.dns.address }}"}}})
}

func TestASubnetIsReplacedUnderWhatReadsItsAddresses(t *testing.T) {
	const address = "${{ Port.a.address }}"
	text := rig.Doc2("Router/r", `routes: [{destination: 192.0.2.0/24, nextHop: "`+address+`"}]`) + rig.Doc2("Network/n", "") + rig.Doc2("Network/o", "") +
		rig.Doc2("Subnet/s", "network: n, cidr: 10.0.0.0/24, router: r") +
		rig.Doc2("Port/a", `network: n, addresses: [{subnet: s, ip: "${{ cidrHost(Subnet.s.cidr, 200) }}"}]`) +
		rig.Doc2("Port/b", `network: n, addresses: [{subnet: s}], allowedAddressPairs: ["`+address+`"]`) +
		rig.Doc2("Server/b", `flavor: m1.tiny, image: debian-12, ports: [b], userData: "`+address+`"`)
	for name, edits := range map[string][]string{
		"another range":   {"10.0.0.0/24", "10.0.1.0/24"},
		"another network": {"10.0.0.0/24", "10.0.1.0/24", "network: n", "network: o"},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.Simulated(t)
			p.Apply(text)
			boots := countBoots(p)
			requireValues(p, p.Approve(edit(t, text, edits...)).Last, []expectation{
				{"Port/a", "addresses", []string{"10.0.1.200"}},
				{"Port/b", "allowedAddressPairs", []string{address}},
				{"Router/r", "routes", []string{address}},
				{"Server/b", "userData", []string{address}},
			})
			require.Equal(t, map[string]int{"b": 1}, boots())
		})
	}
}

func TestARouteStaysWhileTheReplacementThatItWouldYieldToIsHeld(t *testing.T) {
	p := rig.Simulated(t)
	p.UseSecretKey(hostKey)
	p.Apply(wired)
	before := p.Writes()
	require.NotEmpty(t, p.Try(edit(t, wired, "10.0.0.0/24", "10.0.2.0/23", "10.0.0.200", "10.0.2.200")).Last.Held)
	require.Equal(t, before, p.Writes())
}
