package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestPortsAndAddressesThatOpenStackWouldRefuseAreInvalid(t *testing.T) {
	port := func(fields string) string { return native("Port", "q", "{network: n, "+fields+"}") }
	address := func(fields string) string { return native("FloatingIP", "f", "{"+fields+"}") }
	forwarding := func(entries string) string { return address("portForwardings: [" + entries + "]") }
	machine := func(fields string) string {
		return native("Machine", "m", "{flavor: a, image: b, network: n, "+fields+"}") + "\n---\n"
	}
	for _, c := range [][2]string{
		{port("dnsName: a_b"), `"a_b" is not a DNS name`},
		{port("extraDHCPOptions: [{name: mtu}]"), "the DHCP option mtu needs a value"},
		{port("extraDHCPOptions: [{name: mtu, value: 1, ipVersion: 5}]"), "ipVersion 5 is neither 4 nor 6"},
		{port("extraDHCPOptions: [{name: mtu, value: 1}, {name: mtu, value: 2}]"), "the DHCP option mtu is listed twice"},
		{port("qosPolicy: "), "qosPolicy" + widens},
		{address("qosPolicy: "), "qosPolicy" + widens},
		{native("Network", "a", "{qosPolicy: }"), "qosPolicy" + widens},
		{native("QoSPolicy", "a", "{egressPackets: }"), "egressPackets" + widens},
		{native("QoSPolicy", "a", "{ingressPackets: {maxKpps: , minKpps: 1}}"), "ingressPackets.maxKpps" + widens},
		{port("hostID: a, hostServer: {existing: b}"), "remove hostID or hostServer"},
		{port("valueSpecs: {description: x}"), "use the field description"},
		{port("valueSpecs: {qos_policy_id: x}"), "use the field qosPolicy"},
		{port("valueSpecs: {project_id: x}"), `valueSpecs cannot set "project_id"`},
		{machine("ports: [{dnsName: www}]"), `Nova gives the ports of server m the dnsName "m"`},
		{address("dnsName: www"), "needs the dnsDomain"},
		{address("dnsDomain: example.org"), "needs a dnsName"},
		{address("dnsName: www.example.org., dnsDomain: example.org"), "ends in a dot"},
		{address("port: p, portForwardings: [{externalPort: 22, port: p}]"), "remove one of the two"},
		{forwarding("{externalPort: 22}"), "needs either a port or a machine"},
		{forwarding("{externalPort: 0, port: p}"), `"0" is neither a port`},
		{forwarding("{externalPort: 1-3, internalPort: 1-2, port: p}"), "is not as long as externalPort 1-3"},
		{forwarding("{externalPort: 1-3, port: p}, {externalPort: 3, internalPort: 9, port: p}"), "tcp 3 overlaps 1-3"},
		{forwarding("{externalPort: 1-3, port: p}, {externalPort: 9, internalPort: 3, port: p}"), "leads there too"},
		{forwarding("{externalPort: 22, machine: none}"), `machine "none" is not defined`},
		{machine("floatingIP: true") + forwarding("{externalPort: 22, machine: m}"), "port m-0 has a floating IP from Machine/m"},
	} {
		got := files{"a.yaml": c[0], "n.yaml": native("Network", "n", "{}"), "p.yaml": native("Port", "p", "{network: n}")}.errors(".")
		assert.Contains(t, got, c[1])
		assert.NotContains(t, got, "\n")
	}
}

func TestAllFieldsOfORCsPortCarryOver(t *testing.T) {
	all := files{
		"a.yaml": orc("Port", "a", "resource: {networkRef: n, hostID: {serverRef: s}, trustedVIF: true, propagateUplinkStatus: false, valueSpecs: [{key: k, value: v}]}"),
	}.load(t, ".")
	port := all[0].Spec.(*neutron.Port)
	assert.Equal(t, &resource.Ref{Name: "s"}, port.HostServer)
	assert.Equal(t, []*bool{new(true), new(false)}, []*bool{port.TrustedVIF, port.PropagateUplinkStatus})
	assert.Equal(t, map[string]string{"k": "v"}, port.ValueSpecs)
}
