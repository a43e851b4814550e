package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

type attrs = map[string]any

// neutronKey is what wraps one object of a collection in a body.
func neutronKey(collection string) string {
	return strings.ReplaceAll(strings.TrimSuffix(collection, "s"), "-", "_")
}

func neutronGet(p *rig.Project, collection, id string) attrs {
	return p.ByHand(client.Network, http.MethodGet, collection+"/"+id, nil)[neutronKey(collection)].(attrs)
}

func neutronPut(p *rig.Project, collection, id string, changed attrs) {
	p.ByHand(client.Network, http.MethodPut, collection+"/"+id, attrs{neutronKey(collection): changed})
}

func neutronMake(p *rig.Project, collection string, object attrs) string {
	return p.Make(client.Network, collection, neutronKey(collection), object)
}

func publicNetwork(p *rig.Project) attrs {
	return p.ByHand(client.Network, http.MethodGet, "networks?name=public", nil)["networks"].([]any)[0].(attrs)
}

// neutronHas checks attributes of an object, each as fmt prints it.
func neutronHas(collection string, want fields) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		object := neutronGet(p, collection, id)
		for name, value := range want {
			assert.Equal(p.T, value, fmt.Sprint(object[name]), name)
		}
	}
}

func neutronEdit(collection string, changed attrs) func(*rig.Project, string) {
	return func(p *rig.Project, id string) { neutronPut(p, collection, id, changed) }
}

// column gives some attributes of each entry of a list, as sorted lines.
func column(list any, names ...string) (lines []string) {
	for _, entry := range list.([]any) {
		var words []string
		for _, name := range names {
			if value := entry.(attrs)[name]; value != nil {
				words = append(words, fmt.Sprint(value))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Sort(lines)
	return lines
}

func rulesIn(p *rig.Project, group string) []string {
	return column(neutronGet(p, "security-groups", group)["security_group_rules"], "direction", "ethertype", "protocol", "port_range_min", "port_range_max", "remote_ip_prefix")
}

func listHas(collection, list string, names []string, want ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		assert.Equal(p.T, want, column(neutronGet(p, collection, id)[list], names...))
	}
}

// routed is a network whose subnet "a" a router connects to the external one.
func routed() string {
	return rig.Doc("Network/net", "") + rig.Doc("Router/edge", "externalNetwork: public") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24, router: edge")
}

func networkRows() []row {
	return slices.Concat(layer2Rows(), routerRows(), portRows(), floatingIPRows(), []row{securityGroupRow(), addressGroupRow(), qosPolicyRow()})
}

func layer2Rows() []row {
	return []row{{
		kind:  "Network",
		spec:  fields{"description": "first", "tags": "[b, a]", "mtu": "1400", "shared": "false", "external": "false", "availabilityZoneHints": "[]", "dnsDomain": "Example.ORG"},
		check: neutronHas("networks", fields{"mtu": "1400", "dns_domain": "example.org."}),
		changes: []change{
			{set: fields{"name": "renamed", "description": "", "tags": "[a]"}, check: neutronHas("networks", fields{"name": "renamed", "tags": "[a]"})},
			{
				set:   fields{"mtu": "1300", "adminStateUp": "false", "portSecurityEnabled": "false", "dnsDomain": `""`},
				check: neutronHas("networks", fields{"mtu": "1300", "admin_state_up": "false", "port_security_enabled": "false", "dns_domain": ""}),
			},
		},
		drift: neutronEdit("networks", attrs{"mtu": 1200}),
	}, {
		kind: "Network", title: "of an admin", admin: true, spec: fields{"shared": "true"},
		check:   neutronHas("networks", fields{"shared": "true"}),
		changes: []change{{set: fields{"shared": "false"}, check: neutronHas("networks", fields{"shared": "false"})}},
	}, {
		kind:    "Subnet",
		context: rig.Doc("Network/net", "") + rig.Doc("Network/other", "") + rig.Doc("Router/one", "") + rig.Doc("Router/two", ""),
		spec: fields{
			"network": "net", "cidr": "10.0.0.9/24", "gateway": "none", "allocationPools": "[{start: 10.0.0.50, end: 10.0.0.59}, {start: 10.0.0.10, end: 10.0.0.19}]",
			"dnsNameservers": "[9.9.9.9, 1.1.1.1]", "tags": "[a]",
		},
		check: neutronHas("subnets", fields{"cidr": "10.0.0.0/24", "gateway_ip": "<nil>", "dns_nameservers": "[9.9.9.9 1.1.1.1]"}),
		changes: []change{
			{
				set: fields{
					"name": "renamed", "description": "text", "gateway": "10.0.0.254", "enableDHCP": "false", "dnsNameservers": "[1.1.1.1, 9.9.9.9]", "router": "one",
					"allocationPools": "[{start: 10.0.0.10, end: 10.0.0.99}]", "hostRoutes": "[{destination: 10.9.0.0/16, nextHop: 10.0.0.2}]",
				},
				check: neutronHas("subnets", fields{
					"gateway_ip": "10.0.0.254", "enable_dhcp": "false", "dns_nameservers": "[1.1.1.1 9.9.9.9]",
					"host_routes": "[map[destination:10.9.0.0/16 nexthop:10.0.0.2]]", "allocation_pools": "[map[end:10.0.0.99 start:10.0.0.10]]",
				}),
			},
			{set: fields{"router": "two", "hostRoutes": "", "dnsNameservers": ""}, check: neutronHas("subnets", fields{"host_routes": "[]", "dns_nameservers": "[]"})},
			{set: fields{"network": "other"}, replaces: true},
			{set: fields{"cidr": "'FD00:0:1::/64'", "gateway": "", "allocationPools": "", "enableDHCP": "", "router": ""}, replaces: true},
			{set: fields{"ipv6": "{addressMode: slaac, raMode: slaac}"}, replaces: true, check: neutronHas("subnets", fields{"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"})},
		},
		drift: neutronEdit("subnets", attrs{"dns_nameservers": []string{"2001:db8::53"}}),
	}}
}

func routerRows() []row {
	routes := func(want ...string) func(*rig.Project, string) {
		return listHas("routers", "routes", []string{"destination", "nexthop"}, want...)
	}
	return []row{{
		kind:    "Router",
		context: rig.Doc("Network/net", ""),
		spec:    fields{"distributed": "false", "availabilityZoneHints": "[]", "tags": "[a]"},
		changes: []change{
			{set: fields{"externalNetwork": "public", "name": "renamed", "description": "text", "adminStateUp": "false"}, check: func(p *rig.Project, id string) {
				assert.Equal(p.T, publicNetwork(p)["id"], neutronGet(p, "routers", id)["external_gateway_info"].(attrs)["network_id"])
			}},
			{set: fields{"externalNetwork": ""}, check: neutronHas("routers", fields{"external_gateway_info": "<nil>", "admin_state_up": "false"})},
		},
		drift: func(p *rig.Project, id string) {
			neutronPut(p, "routers", id, attrs{"external_gateway_info": attrs{"network_id": publicNetwork(p)["id"]}})
		},
	}, {
		kind: "Router", title: "with routes", noAdoption: "its subnet names it",
		context: rig.Doc("Network/net", "") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24, router: NAME"),
		spec:    fields{"routes": "[{destination: 10.8.0.1/16, nextHop: 10.0.0.8}, {destination: 10.9.0.0/16, nextHop: 10.0.0.9}]"},
		check:   routes("10.8.0.0/16 10.0.0.8", "10.9.0.0/16 10.0.0.9"),
		changes: []change{{set: fields{"routes": "[{destination: 10.9.0.0/16, nextHop: 10.0.0.7}]"}, check: routes("10.9.0.0/16 10.0.0.7")}},
		drift:   neutronEdit("routers", attrs{"routes": []attrs{{"destination": "0.0.0.0/0", "nexthop": "10.0.0.66"}}}),
	}, {
		kind: "Router", title: "of an admin", admin: true, spec: fields{"distributed": "false"},
	}, {
		kind: "RouterInterface", noAdoption: "it carries no marker",
		context: rig.Doc("Network/net", "") + rig.Doc("Router/one", "") + rig.Doc("Router/two", "") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24") +
			rig.Doc("Subnet/b", "network: net, cidr: 10.0.1.0/24"),
		spec:    fields{"router": "one", "subnet": "a"},
		changes: []change{{set: fields{"router": "two"}, replaces: true}, {set: fields{"subnet": "b"}, replaces: true}},
		drift: func(p *rig.Project, id string) {
			router, subnet, _ := strings.Cut(id, "/")
			p.ByHand(client.Network, http.MethodPut, "routers/"+router+"/remove_router_interface", attrs{"subnet_id": subnet})
		},
	}}
}

func securityGroupRow() row {
	has := func(want ...string) func(*rig.Project, string) {
		return func(p *rig.Project, id string) { assert.Equal(p.T, want, rulesIn(p, id)) }
	}
	return row{
		kind:    "SecurityGroup",
		context: rig.Doc("SecurityGroup/peer", "stateful: true"),
		spec: fields{"tags": "[a]", "rules": `[
   {protocol: TCP, ports: [22, 8000-8100], remoteIPPrefix: [10.1.2.3/8, '2001:DB8:0::1/64'], description: text},
   {protocol: 6, ports: 22, remoteIPPrefix: 10.0.0.0/8}, {protocol: udp, ports: 1-65535, remoteIPPrefix: 10.1.2.3},
   {protocol: icmp, icmpType: 0, icmpCode: 0}, {protocol: icmpv6}, {protocol: 112, remoteGroup: peer}, {remoteGroup: NAME},
   {direction: egress, remoteIPPrefix: 0.0.0.0/0}]`},
		check: has("egress IPv4", "egress IPv6", "ingress IPv4", "ingress IPv4 icmp 0 0", "ingress IPv4 tcp 22 22 10.0.0.0/8", "ingress IPv4 tcp 8000 8100 10.0.0.0/8",
			"ingress IPv4 udp 10.1.2.3/32", "ingress IPv4 vrrp", "ingress IPv6 ipv6-icmp", "ingress IPv6 tcp 22 22 2001:db8::/64", "ingress IPv6 tcp 8000 8100 2001:db8::/64"),
		changes: []change{
			{set: fields{"name": "renamed", "description": "text", "stateful": "false"}, check: neutronHas("security-groups", fields{"name": "renamed", "stateful": "false"})},
			{set: fields{"defaultEgress": "false", "rules": "[{protocol: tcp, ports: 443, remoteGroup: default}]"}, check: has("ingress IPv4 tcp 443 443")},
			{set: fields{"defaultEgress": "", "rules": ""}, check: has("egress IPv4", "egress IPv6")},
		},
		drift: func(p *rig.Project, id string) {
			neutronMake(p, "security-group-rules", attrs{"security_group_id": id, "direction": "ingress", "protocol": "tcp"})
		},
	}
}

func addressGroupRow() row {
	has := func(want ...any) func(*rig.Project, string) {
		return func(p *rig.Project, id string) {
			assert.ElementsMatch(p.T, want, neutronGet(p, "address-groups", id)["addresses"])
		}
	}
	return row{
		kind:  "AddressGroup",
		spec:  fields{"description": "first", "addresses": "[10.1.2.3/8, 192.0.2.7, '2001:DB8:0::1/64']"},
		check: has("10.0.0.0/8", "192.0.2.7/32", "2001:db8::/64"),
		changes: []change{
			{set: fields{"name": "renamed", "addresses": "[10.0.0.0/8, 198.51.100.0/24]"}, check: has("10.0.0.0/8", "198.51.100.0/24")},
			{set: fields{"addresses": ""}, check: has()},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Network, http.MethodPut, "address-groups/"+id+"/add_addresses", attrs{"addresses": []string{"0.0.0.0/0"}})
		},
	}
}

func portRows() []row {
	addresses := func(want ...string) func(*rig.Project, string) {
		return listHas("ports", "fixed_ips", []string{"ip_address"}, want...)
	}
	subports := func(want ...string) func(*rig.Project, string) {
		return listHas("trunks", "sub_ports", []string{"segmentation_type", "segmentation_id"}, want...)
	}
	const only50 = "enableDHCP: false, allocationPools: [{start: 10.0.0.50, end: 10.0.0.50}]" // with DHCP, OVN's metadata port would take it
	return []row{{
		kind: "Port",
		context: rig.Doc("Network/net", "") + rig.Doc("Network/other", "") + rig.Doc("Subnet/a", "network: net, cidr: 10.0.0.0/24, "+only50) +
			rig.Doc("Subnet/b", "network: net, cidr: 10.0.1.0/24") + rig.Doc("SecurityGroup/one", "") + rig.Doc("SecurityGroup/two", ""),
		spec: fields{
			"network": "net", "addresses": "[{subnet: a}]", "securityGroups": "[two, one]", "vnicType": "normal", "bindingProfile": "{}", "tags": "[a]",
			"allowedAddressPairs": "[{ip: 10.0.0.200/32}, {ip: 10.7.0.1/16, mac: 'FA:16:3E:00:00:07'}]",
		},
		check: addresses("10.0.0.50"),
		changes: []change{
			{set: fields{"addresses": "[{subnet: b, ip: 10.0.1.7}, {subnet: a}]"}, check: addresses("10.0.0.50", "10.0.1.7")},
			{
				set:   fields{"name": "renamed", "description": "text", "adminStateUp": "false", "securityGroups": "[default]", "allowedAddressPairs": "[10.0.0.201]"},
				check: listHas("ports", "allowed_address_pairs", []string{"ip_address"}, "10.0.0.201"),
			},
			{
				set:   fields{"portSecurityEnabled": "false", "securityGroups": "", "allowedAddressPairs": ""},
				check: neutronHas("ports", fields{"port_security_enabled": "false", "security_groups": "[]"}),
			},
			{set: fields{"macAddress": "'FA:16:3E:00:00:09'"}, replaces: true, check: addresses("10.0.0.50", "10.0.1.7")},
			{set: fields{"vnicType": "direct"}, replaces: true, check: neutronHas("ports", fields{"binding:vnic_type": "direct", "mac_address": "fa:16:3e:00:00:09"})},
			{set: fields{"network": "other", "addresses": "", "portSecurityEnabled": "", "securityGroups": "[]"}, replaces: true, check: neutronHas("ports", fields{"security_groups": "[]"})},
		},
		drift: neutronEdit("ports", attrs{"allowed_address_pairs": []attrs{{"ip_address": "0.0.0.0/0"}}}),
	}, {
		kind: "Port", title: "of an admin", admin: true, context: rig.Doc("Network/NAME", ""),
		spec:  fields{"network": "NAME", "hostID": "one", "bindingProfile": `{slot: "0000:01", capabilities: '[ "switchdev" ]'}`},
		check: neutronHas("ports", fields{"binding:host_id": "one", "binding:profile": "map[capabilities:[switchdev] slot:0000:01]"}),
		changes: []change{{
			set:   fields{"hostID": "two", "bindingProfile": `{slot: "0000:02"}`},
			check: neutronHas("ports", fields{"binding:host_id": "two", "binding:profile": "map[slot:0000:02]"}),
		}},
	}, {
		kind: "Trunk",
		context: rig.Doc("Network/net", "") + rig.Doc("Port/parent", "network: net") + rig.Doc("Port/next", "network: net") +
			rig.Doc("Port/one", "network: net") + rig.Doc("Port/two", "network: net"),
		spec:  fields{"port": "parent", "subports": "[{port: one, segmentationID: 101}]", "tags": "[a]"},
		check: subports("vlan 101"),
		changes: []change{
			{set: fields{"name": "renamed", "description": "text", "adminStateUp": "false"}, check: neutronHas("trunks", fields{"name": "renamed", "admin_state_up": "false"})},
			{set: fields{"subports": "[{port: two, segmentationID: 101}, {port: one, segmentationType: vlan, segmentationID: 102}]"}, check: subports("vlan 101", "vlan 102")},
			{set: fields{"port": "next", "adminStateUp": "true"}, replaces: true, check: subports("vlan 101", "vlan 102")},
		},
		drift: func(p *rig.Project, id string) {
			port := column(neutronGet(p, "trunks", id)["sub_ports"], "port_id")[0]
			p.ByHand(client.Network, http.MethodPut, "trunks/"+id+"/remove_subports", attrs{"sub_ports": []attrs{{"port_id": port}}})
		},
	}}
}

func floatingIPRows() []row {
	leadsTo := func(ip string) func(*rig.Project, string) {
		return neutronHas("floatingips", fields{"fixed_ip_address": ip})
	}
	return []row{{
		kind: "FloatingIP",
		context: routed() + rig.Doc("Port/one", "network: net, addresses: [{ip: 10.0.0.11}]") + rig.Doc("FloatingIPPool/pool", "reclaimPolicy: delete") +
			rig.Doc("Port/two", "network: net, addresses: [{ip: 10.0.0.21}, {ip: 10.0.0.22}]"),
		spec:  fields{"port": "one", "tags": "[a]"},
		check: leadsTo("10.0.0.11"),
		changes: []change{
			{set: fields{"description": "text", "tags": "[b]", "floatingNetwork": "public"}, check: neutronHas("floatingips", fields{"tags": "[b]", "fixed_ip_address": "10.0.0.11"})},
			{set: fields{"port": "two"}, check: func(p *rig.Project, id string) {
				assert.Contains(p.T, []string{"10.0.0.21", "10.0.0.22"}, neutronGet(p, "floatingips", id)["fixed_ip_address"])
			}},
			{set: fields{"port": "one", "fixedIP": "10.0.0.11"}, check: leadsTo("10.0.0.11")},
			{set: fields{"port": "two", "fixedIP": "10.0.0.22"}, check: leadsTo("10.0.0.22")},
			{set: fields{"fixedIP": "10.0.0.21"}, check: leadsTo("10.0.0.21")},
			{set: fields{"pool": "pool", "floatingNetwork": ""}, replaces: true, check: leadsTo("10.0.0.21")},
			{set: fields{"pool": ""}, replaces: true, check: leadsTo("10.0.0.21")},
			{set: fields{"port": "", "fixedIP": ""}, check: leadsTo("<nil>")},
		},
		drift: func(p *rig.Project, id string) {
			ports := p.ByHand(client.Network, http.MethodGet, "ports?name=one", nil)["ports"]
			neutronPut(p, "floatingips", id, attrs{"port_id": column(ports, "id")[0]})
		},
	}, {
		kind: "FloatingIP", title: "of an admin", admin: true,
		prepare: func(p *rig.Project) string { // a run that was cut short may have left the addresses behind
			left := p.ByHand(client.Network, http.MethodGet, "floatingips?floating_ip_address=198.18.63.251&floating_ip_address=198.18.63.252", nil)["floatingips"]
			for _, line := range column(left, "id", "description") {
				if id, description, _ := strings.Cut(line, " "); strings.Contains(description, " k=FloatingIP/test-") {
					p.ByHand(client.Network, http.MethodDelete, "floatingips/"+id, nil)
				}
			}
			return ""
		},
		spec:  fields{"floatingIP": "198.18.63.251"},
		check: neutronHas("floatingips", fields{"floating_ip_address": "198.18.63.251"}),
		changes: []change{
			{set: fields{"floatingIP": "198.18.63.252"}, replaces: true, check: neutronHas("floatingips", fields{"floating_ip_address": "198.18.63.252"})},
			{set: fields{"floatingIP": "", "floatingSubnet": "{existing: {fields: {cidr: 198.18.0.0/18}}}"}, replaces: true},
		},
	}}
}
