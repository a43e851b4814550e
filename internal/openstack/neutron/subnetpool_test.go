package neutron_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
)

func TestAPoolsPrefixesAreMergedAsNeutronMergesThem(t *testing.T) {
	for written, want := range map[string][]string{
		"10.0.1.0/24, 10.0.0.0/24":                    {"10.0.0.0/23"},
		"10.0.1.0/24, 10.0.2.0/24":                    {"10.0.1.0/24", "10.0.2.0/24"},
		"10.0.3.0/24, 10.0.0.0/23, 10.0.2.0/24":       {"10.0.0.0/22"},
		"10.0.0.0/25, 10.0.0.9/8, 10.200.0.1":         {"10.0.0.0/8"},
		"0.0.0.0/1, 128.0.0.0/1":                      {"0.0.0.0/0"},
		"'fd00:0:0:1::/64', 'FD00::/64', 'fd01::/48'": {"fd00::/63", "fd01::/48"},
	} {
		pool := validLines(t, "SubnetPool/p {prefixes: ["+written+"]}")[0]
		assert.Equal(t, want, pool.Spec.(*neutron.SubnetPool).Prefixes, written)
	}
}

func TestMistakesInPoolsGatewaysAndInterfacesAreFoundWithoutACloud(t *testing.T) {
	const subnet, router = "Subnet/x {network: n, subnetPool: stock, ", "Router/x {externalNetwork: public, externalAddresses: "
	for _, c := range [][2]string{
		{"Subnet/x {network: n, prefixLength: 24}", "cidr is required, unless"},
		{subnet + "cidr: 10.0.0.0/24, prefixLength: 24}", "remove one of the two"},
		{subnet + "gateway: 10.0.0.1}", "needs a known range"},
		{subnet + "gateway: none, router: r}", "a router needs the gateway's address"},
		{subnet + "allocationPools: [{start: 10.0.0.5, end: 10.0.0.9}]}", "need a known range"},
		{"SubnetPool/x {prefixes: []}", "prefixes is required"},
		{"SubnetPool/x {prefixes: ['fd00::/48', 10.0.0.0/8]}", "not of the same IP version"},
		{"SubnetPool/x {prefixes: ['fd00::/48'], defaultPrefixLength: 56}", "would be 64, 56 and 128"},
		{"SubnetPool/x {prefixes: [10.0.0.0/8], maxPrefixLength: 64}", "or more than 32"},
		{"AddressScope/x {ipVersion: 5}", "write 4 or 6"},
		{"Router/x {enableSNAT: false}", "add externalNetwork"},
		{router + "[]}", "cannot be without an address"},
		{router + "[{}]}", "needs a subnet, an ip or both"},
		{router + "[{ip: 192.0.2.1}, {ip: 192.0.2.1}]}", "listed twice"},
		{router + "[{subnet: a}, {subnet: a, ip: 10.0.0.9}]}", "picks no second address"},
		{"RouterInterface/x {router: r}", "subnet is required, unless port"},
		{"RouterInterface/x {router: r, port: {existing: theirs}}", "only looked up"},
		{"RouterInterface/x {router: r, port: missing}", "is not defined"},
		{"RouterInterface/x {router: r, port: anywhere}", "cannot tell which one subnet"},
		{"RouterInterface/x {router: r, port: taken}", "port taken is also given to"},
	} {
		_, problems := expandLines(t, "Network/n {}", "Router/r {}", "Router/other {}", "SubnetPool/stock {prefixes: [10.0.0.0/8]}",
			"Subnet/a {network: n, cidr: 10.0.0.0/24}", "Subnet/b {network: n, cidr: 10.0.1.0/24}", "Port/anywhere {network: n}",
			"Port/taken {addresses: [{subnet: a}]}", "RouterInterface/first {router: other, port: taken}", c[0])
		if assert.Len(t, problems, 1, c[0]) {
			assert.Contains(t, problems.Error(), c[1], c[0])
		}
	}
}
