package neutron_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// expandLines reads manifests that are written as "Kind/name {spec}", and returns their resources and their faults.
func expandLines(t *testing.T, lines ...string) ([]*resource.Resource, resource.Problems) {
	t.Helper()
	var text strings.Builder
	for _, line := range lines {
		key, spec, _ := strings.Cut(line, " ")
		kind, name, _ := strings.Cut(key, "/")
		text.WriteString("---\napiVersion: osgitops/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec + "\n")
	}
	manifests, problems := manifest.Load(t.Context(), fstest.MapFS{"all.yaml": {Data: []byte(text.String())}}, ".", manifest.Options{Kinds: compose.Catalog()})
	resources, more := compose.Expand(manifests, compose.Clouds{Any: true})
	errs, _ := append(problems, more...).Split()
	return resources, errs
}

func validLines(t *testing.T, lines ...string) []*resource.Resource {
	t.Helper()
	resources, problems := expandLines(t, lines...)
	require.Empty(t, problems)
	return resources
}

func resourceCalled(resources []*resource.Resource, key string) *resource.Resource {
	for _, r := range resources {
		if r.Key.String() == key {
			return r
		}
	}
	return nil
}

func TestWhatNeutronWouldRefuseIsFoundWithoutACloud(t *testing.T) {
	const subnet, rule = "Subnet/x {network: n, cidr: ", "SecurityGroup/x {rules: [{"
	for line, want := range map[string]string{
		subnet + "10.0.0.0/24, gateway: 10.0.1.1}":                                                                     "not a host address in 10.0.0.0/24",
		subnet + "10.0.0.0/24, gateway: 10.0.0.255}":                                                                   "not a host address",
		subnet + "10.0.0.0/24, gateway: first}":                                                                        "neither an IP address nor none",
		subnet + "10.0.0.0/24, gateway: none, router: r}":                                                              "a router needs the gateway's address",
		subnet + "10.0.0.0/31}":                                                                                        "too small for DHCP",
		subnet + "10.0.0.0/24, dnsNameservers: ['2001:db8::53']}":                                                      "not of the same IP version",
		subnet + "10.0.0.0/24, hostRoutes: [{destination: '::/0', nextHop: 'fd00::1'}]}":                               "not of the same IP version",
		subnet + "10.0.0.0/24, allocationPools: [{start: 10.0.0.0, end: 10.0.0.9}]}":                                   "not within the host addresses",
		subnet + "10.0.0.0/24, allocationPools: [{start: 10.0.0.9, end: 10.0.0.2}]}":                                   "ends before it starts",
		subnet + "10.0.0.0/24, gateway: 10.0.0.5, allocationPools: [{start: 10.0.0.2, end: 10.0.0.9}]}":                "holds the gateway",
		subnet + "10.0.0.0/24, allocationPools: [{start: 10.0.0.5, end: 10.0.0.6}, {start: 10.0.0.2, end: 10.0.0.9}]}": "overlaps an earlier one",
		subnet + "10.0.0.0/24, ipv6: {addressMode: slaac}}":                                                            "is an IPv4 range",
		subnet + "'fd00::/56', ipv6: {addressMode: slaac}}":                                                            "only in a /64",
		subnet + "'fd00::/64', ipv6: {addressMode: slaac, raMode: dhcpv6-stateful}}":                                   "make them the same",
		subnet + "'fd00::/64', enableDHCP: false, ipv6: {raMode: slaac}}":                                              "only with DHCP",
		"Router/x {routes: [{destination: 10.9.0.0/16, nextHop: 'fd00::1'}]}":                                          "not of the same IP version",
		rule + "protocol: tpc}]}":                                                                                      `did you mean "tcp"?`,
		rule + "protocol: 256}]}":                                                                                      "a number up to 255",
		rule + "ports: 22}]}":                                                                                          "ports need the protocol",
		rule + "protocol: tcp, ports: 0}]}":                                                                            "from 1 to 65535",
		rule + "protocol: tcp, ports: [80, 90-80]}]}":                                                                  `"90-80"`,
		rule + "protocol: tcp, icmpType: 8}]}":                                                                         "need the protocol icmp",
		rule + "protocol: icmp, icmpCode: 0}]}":                                                                        "needs an icmpType",
		rule + "remoteGroup: x, remoteIPPrefix: 10.0.0.0/8}]}":                                                         "either remoteGroup or remoteIPPrefix",
		rule + "ethertype: IPv4, remoteIPPrefix: '::/0'}]}":                                                            "is an IPv6 range",
		rule + "protocol: 58, remoteIPPrefix: 10.0.0.0/8}]}":                                                           "needs IPv6",
		"Port/x {network: n, addresses: [{ip: 10.0.0.5}, {ip: 10.0.0.5}]}":                                             "listed twice",
		"Port/x {network: n, addresses: [{}]}":                                                                         "needs a subnet, an ip or both",
		"Port/x {network: n, allowedAddressPairs: [{ip: vip}]}":                                                        "neither an IP address nor a range",
		"Port/x {network: n, portSecurityEnabled: false, securityGroups: [default]}":                                   "can have no securityGroups",
		"Trunk/x {port: p, subports: [{port: p, segmentationID: 5}]}":                                                  "in this trunk twice",
		"Trunk/x {port: p, subports: [{port: q}]}":                                                                     "needs a segmentationID",
		"Trunk/x {port: p, subports: [{port: q, segmentationType: inherit, segmentationID: 5}]}":                       "takes no segmentationID",
		"Trunk/x {port: p, subports: [{port: q, segmentationID: 5}, {port: {existing: z}, segmentationID: 5}]}":        "two subports have the segmentationID 5",
		"FloatingIP/x {pool: pool, floatingIP: 203.0.113.9}":                                                           "the pool chooses the address",
		"FloatingIP/x {fixedIP: 10.0.0.5}":                                                                             "needs the port",
		"FloatingIP/x {floatingIP: '2001:db8::1'}":                                                                     "for IPv4 only",
		"FloatingIPPool/x {preAllocated: ['2001:db8::1']}":                                                             "for IPv4 only",
	} {
		_, problems := expandLines(t, "Network/n {}", "Router/r {}", "Port/p {network: n}", "Port/q {network: n}", "FloatingIPPool/pool {}", line)
		assert.Contains(t, problems.Error(), want, line)
	}
}

func TestSubnetsAtTheEdgeOfWhatNeutronTakesAreValid(t *testing.T) {
	validLines(t, "Network/n {}",
		"Subnet/link {network: n, cidr: 10.0.0.0/31, enableDHCP: false, gateway: 10.0.0.0, allocationPools: [{start: 10.0.0.1, end: 10.0.0.1}]}",
		"Subnet/anycast {network: n, cidr: 'fd00:1::/64', gateway: 'fd00:1::'}",
		"Subnet/local {network: n, cidr: 'fd00:2::/64', gateway: 'FE80::1', allocationPools: [{start: 'fd00:2::1', end: 'fd00:2::ffff:ffff:ffff:ffff'}]}",
		"Subnet/bare {network: n, cidr: 10.0.1.0/24, gateway: None, ipv6: {}}")
}

func TestARuleIsOnePartHoweverItIsSpelled(t *testing.T) {
	for rules, want := range map[string][]string{
		"{protocol: TCP, ports: 22}, {protocol: 6, ports: [22-22], description: again}":                 {"ingress tcp 22 from 0.0.0.0/0"},
		"{protocol: udp, ports: 1-65535, remoteIPPrefix: 0.0.0.0/0}, {protocol: udp}":                   {"ingress udp from 0.0.0.0/0"},
		"{protocol: icmpv6}, {protocol: 58, remoteIPPrefix: '::/0'}, {protocol: icmp, ethertype: ipv6}": {"ingress ipv6-icmp from ::/0"},
		"{protocol: icmp, icmpType: 0}, {protocol: 1, icmpType: 0, icmpCode: 0}": {
			"ingress icmp type 0 from 0.0.0.0/0", "ingress icmp type 0 code 0 from 0.0.0.0/0",
		},
		"{protocol: any, remoteIPPrefix: [10.1.2.3, 10.1.2.3/8, '2001:DB8:0::1/64']}": {
			"ingress any from 10.1.2.3/32", "ingress any from 10.0.0.0/8", "ingress any from 2001:db8::/64",
		},
		"{direction: egress, protocol: tcp, ports: [80, 8000-8100], remoteIPPrefix: [10.0.0.0/8, 'fd00::/8']}": {
			"egress tcp 80 to 10.0.0.0/8", "egress tcp 80 to fd00::/8", "egress tcp 8000-8100 to 10.0.0.0/8", "egress tcp 8000-8100 to fd00::/8",
		},
		"{protocol: 112, remoteGroup: g}, {protocol: vrrp, remoteGroup: g, ethertype: IPv6}, {protocol: 253, remoteGroup: {existing: g}}": {
			"ingress vrrp from group g", "ingress vrrp from group g over IPv6", "ingress 253 from group g (existing)",
		},
	} {
		var got []string
		for _, r := range validLines(t, "SecurityGroup/g {defaultEgress: false, rules: ["+rules+"]}")[1:] {
			got = append(got, strings.TrimPrefix(r.Key.Name, "g:"))
		}
		assert.ElementsMatch(t, want, got, rules)
	}
}

func TestOnlyTheRulesThatNeutronAddsItselfAreImplied(t *testing.T) {
	implied := map[string]bool{}
	for _, r := range validLines(t, "SecurityGroup/g {rules: [{direction: egress, remoteIPPrefix: 0.0.0.0/0}, {direction: egress, protocol: tcp}, {direction: ingress}]}")[1:] {
		implied[r.Key.Name] = r.Implied
	}
	assert.Equal(t, map[string]bool{
		"g:egress any to 0.0.0.0/0": true, "g:egress any to ::/0": true, "g:egress tcp to 0.0.0.0/0": false, "g:ingress any from 0.0.0.0/0": false,
	}, implied)
}

func TestNeutronResourcesFollowWhatNoReferenceNames(t *testing.T) {
	resources := validLines(t, "Network/n {}", "Subnet/a {network: n, cidr: 10.0.0.0/24, router: r}", "Subnet/b {network: n, cidr: 10.0.1.0/24, router: other}",
		"Router/r {externalNetwork: public, routes: [{destination: 10.9.0.0/16, nextHop: 10.0.0.9}]}", "Router/other {}",
		"Port/p {network: n, addresses: [{subnet: a}]}", "FloatingIP/f {port: p}", "LoadBalancer/lb {subnet: a, floatingIP: true}")
	follows := map[string][]string{}
	for _, r := range resources {
		for _, key := range r.After {
			follows[r.Key.Kind] = append(follows[r.Key.Kind], key.String())
		}
	}
	assert.Equal(t, []string{"Subnet/a", "Subnet/b"}, follows["Port"])
	assert.Equal(t, []string{"RouterInterface/a:r"}, follows["Route"])
	assert.Equal(t, []string{"Router/r", "RouterInterface/a:r", "Router/r", "RouterInterface/a:r"}, follows["FloatingIPAssociation"])
}
