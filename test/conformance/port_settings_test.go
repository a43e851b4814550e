package conformance

import (
	"net/http"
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

var _ = addRows(portSettingRows)

func portSettingRows() []row {
	options := func(want ...string) func(*rig.Project, string) {
		return listHas("ports", "extra_dhcp_opts", []string{"ip_version", "opt_name", "opt_value"}, want...)
	}
	return []row{{
		kind: "Port", title: "with DHCP options", context: rig.Doc("Network/net", ""),
		spec:  fields{"network": "net", "dnsName": "Web", "extraDHCPOptions": "[{name: mtu, value: 1400}, {name: router}]"},
		check: options("4 mtu 1400", "4 router "),
		changes: []change{
			{
				set:   fields{"extraDHCPOptions": "[{name: mtu, value: 1300}, {name: dns-server, value: 'fd00::1', ipVersion: 6}]"},
				check: options("4 mtu 1300", "6 dns-server fd00::1"),
			},
			{set: fields{"extraDHCPOptions": "", "dnsName": ""}, check: neutronHas("ports", fields{"extra_dhcp_opts": "[]", "dns_name": ""})},
			{
				set:      fields{"extraDHCPOptions": "[]", "vnicType": "direct", "valueSpecs": "{device_owner: mine}"},
				replaces: true, check: neutronHas("ports", fields{"device_owner": "mine"}),
			},
		},
		drift: neutronEdit("ports", attrs{"extra_dhcp_opts": []attrs{{"opt_name": "router", "opt_value": "10.0.0.9"}}}),
	}, {
		kind: "Port", title: "for SR-IOV", admin: true, extension: "port-trusted-vif",
		context: rig.Doc("Network/NAME", "") + rig.Doc("Subnet/NAME", "network: NAME, cidr: 10.0.0.0/24") +
			rig.Doc("Machine/NAME-host", "flavor: m1.tiny, image: debian-12, network: NAME"),
		spec: fields{"network": "NAME", "trustedVIF": "true", "propagateUplinkStatus": "false", "hostServer": "NAME-host", "dnsDomain": "Example.ORG"},
		check: func(p *rig.Project, id string) {
			neutronHas("ports", fields{"trusted": "true", "propagate_uplink_status": "false", "dns_domain": "example.org."})(p, id)
			ports := p.ByHand(client.Network, http.MethodGet, "ports?name="+p.Name+"-host-0", nil)["ports"]
			require.NotEmpty(p.T, neutronGet(p, "ports", id)["binding:host_id"])
			assert.Contains(p.T, column(ports, "binding:host_id"), neutronGet(p, "ports", id)["binding:host_id"])
		},
		changes: []change{{
			set:   fields{"trustedVIF": "", "propagateUplinkStatus": "", "dnsDomain": ""},
			check: neutronHas("ports", fields{"trusted": "false", "propagate_uplink_status": "true", "dns_domain": ""}),
		}},
	}}
}

func TestWhatOthersSetOnAPortStaysUntilAManifestHasHadTheField(t *testing.T) {
	p := onSimulator(t)
	with := func(spec string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net, "+spec)
	}
	id := p.ID(p.Apply(with("")), "Port/p")
	neutronPut(p, "ports", id, attrs{"dns_name": "theirs", "extra_dhcp_opts": []attrs{{"opt_name": "mtu", "opt_value": "1200"}}})
	reportsOnly(p, with(""), "Port/p extraDHCPOptions")

	stated := with("dnsName: ours, extraDHCPOptions: [{name: mtu, value: 1400}]")
	p.Apply(stated)
	p.LoseState()
	p.Idle(stated)
	p.Apply(with(""))
	neutronHas("ports", fields{"dns_name": "", "extra_dhcp_opts": "[]"})(p, id)

	neutronPut(p, "ports", id, attrs{"dns_name": "again"})
	p.Idle(with(""))
}

func TestAPortIsNotReplacedForAFieldThatTheCloudLacks(t *testing.T) {
	for alias, field := range map[string]string{
		"dns-integration": "dnsName: web", "dns-domain-ports": "dnsDomain: example.org", "extra_dhcp_opt": "extraDHCPOptions: [{name: router}]",
		"port-trusted-vif": "trustedVIF: true", "uplink-status-propagation": "propagateUplinkStatus: false", "qos": "qosPolicy: gold",
	} {
		t.Run(alias, func(t *testing.T) {
			p := onSimulator(t, alias)
			p.StopTranscript()
			with := func(spec string) string {
				return rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net, macAddress: 'fa:16:3e:00:00:01', "+spec)
			}
			p.Apply(with(""))
			before := p.Writes()
			assert.Contains(t, p.StatusOf(p.Try(with("vnicType: direct, "+field)).Last, "Port/p").Message, `extension "`+alias+`"`)
			assert.Equal(t, before, p.Writes())
		})
	}
}

func TestUplinkStatusChangesOnlyWhereNeutronCanChangeIt(t *testing.T) {
	p := onSimulator(t, "uplink-status-propagation-updatable")
	with := func(value string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net, propagateUplinkStatus: "+value)
	}
	p.Apply(with("false"))
	p.StaysUnwritten(with("true"), "Port/p", planner.Failed, "cannot set propagateUplinkStatus")
}

func TestAMemberIsToldThatOnlyAnAdminTrustsAPort(t *testing.T) {
	p := onSimulator(t)
	result := p.Try(rig.Doc("Network/net", "") + rig.Doc("Port/p", "network: net, trustedVIF: true") + rig.Doc("Port/q", "network: net, trustedVIF: false"))
	assert.Contains(t, p.StatusOf(result.Last, "Port/p").Message, "trustedVIF needs the role admin")
	assert.Equal(t, planner.Ready, p.StatusOf(result.Last, "Port/q").State)
}

func TestAMachinesPortTakesTheFieldsOfAPort(t *testing.T) {
	p := onSimulator(t)
	policy := sharedQoSPolicy(p)
	text := routed() + rig.Doc("Machine/Web.1", "flavor: m1.tiny, image: debian-12, network: net, "+
		"ports: [{dnsName: web-1, dnsDomain: example.org, qosPolicy: "+p.Name+", extraDHCPOptions: [{name: mtu, value: 1400}]}]")
	id := p.ID(p.Apply(text), "Port/Web.1-0")
	neutronHas("ports", fields{"dns_name": "web-1", "dns_domain": "example.org.", "qos_policy_id": policy})(p, id)
	p.Idle(text)
}

// sharedQoSPolicy has an admin publish a policy with the project's name, and returns its ID.
func sharedQoSPolicy(p *rig.Project) string {
	admin := rig.New(p.T, rig.Options{Beside: p, Admin: true})
	name := "QoSPolicy/" + p.Name
	return admin.ID(admin.Apply(rig.Doc(name, "shared: true")), name)
}

func TestAnExportOfPortSettingsAndForwardingsOnlyAdopts(t *testing.T) {
	p := anyCloud(t)
	p.NeedsExtension("floating-ip-port-forwarding-port-ranges")
	sharedQoSPolicy(p)
	shaped := "qosPolicy: " + p.Name
	estate := strings.Replace(routed(), "spec: {}", "spec: {"+shaped+"}", 1) +
		rig.Doc("Port/p", "network: net, addresses: [{ip: 10.0.0.21}, {ip: 10.0.0.22}], dnsName: web, dnsDomain: example.org, "+
			"propagateUplinkStatus: false, extraDHCPOptions: [{name: mtu, value: 1400}], "+shaped) +
		rig.Doc("FloatingIP/f", "dnsName: www, dnsDomain: example.org, "+shaped+", portForwardings: "+
			"[{externalPort: 2222, internalPort: 22, port: p}, {protocol: udp, externalPort: 6000-6010, port: p, fixedIP: 10.0.0.22}]")
	p.Apply(estate)
	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.Empty(t, result.Notes)
	for _, line := range []string{"dnsName: www", "dnsName: web", "6000-6010", "fixedIP: 10.0.0.22", "name: mtu", "propagateUplinkStatus: false"} {
		assert.Contains(t, text, line)
	}
	assert.Equal(t, 3, strings.Count(text, "qosPolicy"))
	for _, step := range p.Apply(text).Done {
		assert.Empty(t, step.Changes, step.Key)
		assert.False(t, step.Part, step.Key)
	}
	p.Destroy()
}

func TestAnImportFindsTheFloatingIPOfAPort(t *testing.T) {
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}})
	base := routed() + rig.Doc("Port/p", "network: net")
	port := p.ID(p.Apply(base), "Port/p")
	allocate(p)
	id, _ := allocate(p)
	neutronPut(p, "floatingips", id, attrs{"port_id": port})
	imported := func(filter string) string {
		return base + "--- {apiVersion: openstack.k-orc.cloud/v1alpha1, kind: FloatingIP, metadata: {name: f}, " +
			"spec: {managementPolicy: unmanaged, import: {filter: {" + filter + "}}}}\n"
	}
	waitsFor(p, p.Plan(imported("portRef: p, status: ACTIVE")), "FloatingIP/f", "the cloud has no floating IP")
	assert.Equal(t, id, p.ID(p.Apply(imported("portRef: p, status: DOWN")), "FloatingIP/f"))
}
