package neutron

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// The device owners of the ports that Neutron makes for itself.
const (
	interfaceOwner = "network:router_interface"
	gatewayOwner   = "network:router_gateway"
	floatingOwner  = "network:floatingip"
)

func portFields() schema.Fields {
	return withCommonFields(schema.Fields{
		"network_id":              schema.Required(schema.UUID),
		"admin_state_up":          schema.Mutable(schema.Boolean, true),
		"mac_address":             schema.CreateOnly(schema.MACAddress, nil),
		"fixed_ips":               schema.Mutable(schema.ListOf(schema.Dict(map[string]schema.Check{"subnet_id": schema.UUID, "ip_address": schema.IPAddress}), schema.Unbounded), nil),
		"device_id":               schema.Mutable(schema.ShortText, ""),
		"device_owner":            schema.Mutable(schema.ShortText, ""),
		"dns_name":                schema.Mutable(schema.ShortText, ""),
		"dns_domain":              schema.Mutable(domainName, ""),
		"qos_policy_id":           qosPolicyField(),
		"extra_dhcp_opts":         schema.Mutable(schema.ListOf(dhcpOption, schema.Unbounded), []any{}),
		"trusted":                 schema.Mutable(schema.Boolean, nil).AdminOnly(),
		"propagate_uplink_status": schema.Mutable(schema.Boolean, true),
		"security_groups":         schema.Mutable(schema.Nullable(schema.SetOf(schema.UUID, schema.Unbounded)), nil),
		"port_security_enabled":   schema.Mutable(schema.Boolean, nil),
		"allowed_address_pairs":   schema.Mutable(schema.Nullable(schema.SetOf(schema.Dict(map[string]schema.Check{"ip_address": schema.AddressOrCIDR, "mac_address": schema.MACAddress}, "ip_address"), 10)), nil),
		"binding:vnic_type":       schema.Mutable(schema.OneOf("normal", "direct", "direct-physical", "macvtap", "baremetal", "virtio-forwarder", "smart-nic", "vdpa", "remote-managed"), "normal"),
		"binding:host_id":         schema.Mutable(schema.Nullable(schema.ShortText), "").AdminOnly(),
		"binding:profile":         schema.Mutable(schema.Nullable(schema.AnyObject), object{}).AdminOnly(),
	})
}

func (s *Service) ports() *collection {
	maps.Copy(s.extensions, map[string][]string{
		"dns-domain-ports": nil, "extra_dhcp_opt": {"extra_dhcp_opts"}, "port-trusted-vif": {"trusted"},
		"uplink-status-propagation": {"propagate_uplink_status"}, "uplink-status-propagation-updatable": nil,
	})
	return &collection{
		name: "ports", singular: "port", title: "Port",
		visible:          func(q *core.Call, r *core.Record) bool { return q.Owns(s.Get("networks", r.Fields["network_id"])) },
		anyViewerDeletes: true,
		censusName: func(listed object) (string, bool) {
			if servesNetwork(listed["device_owner"]) { // it cannot outlive its network
				return "", false
			}
			if listed["name"] == "" || listed["device_owner"] == "Octavia" { // Octavia's names hold an ID
				return "(" + attr.Str(listed["device_owner"]) + ")", true
			}
			if name := attr.Str(listed["name"]); strings.HasPrefix(name, "octavia-lb-") || strings.HasPrefix(name, "ovn-lb-") {
				return "(of a load balancer)", true
			}
			return attr.Str(listed["name"]), true
		},
		indexed: []string{"network_id", "device_id", "mac_address"},
		keys: func(r *core.Record) (keys []core.Key) {
			for _, ip := range attr.Objects(r.Fields["fixed_ips"]) {
				keys = append(keys, core.Key{Name: "subnet", Value: attr.Str(ip["subnet_id"])}, core.Key{Name: "address", Value: attr.Str(ip["subnet_id"]) + " " + attr.Str(ip["ip_address"])})
				if r.Fields["device_owner"] == interfaceOwner {
					keys = append(keys, core.Key{Name: "routed subnet", Value: attr.Str(ip["subnet_id"])})
				}
			}
			for _, group := range attr.List(r.Fields["security_groups"]) {
				keys = append(keys, core.Key{Name: "group", Value: attr.Str(group)})
			}
			return keys
		},
		fields: portFields(),
		create: s.createPort,
		update: s.updatePort,
		delete: func(r *core.Record) {
			owner, device := r.Str("device_owner"), r.Fields["device_id"]
			if (owner == interfaceOwner || owner == gatewayOwner) && s.Get("routers", device) != nil || owner == floatingOwner && s.Get("floatingips", device) != nil {
				core.Refuse(409, "ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", r.ID, owner)
			}
			s.DeletePort(r)
		},
	}
}

// MakePort makes a port on a service's behalf.
func (s *Service) MakePort(project string, in object) *core.Record {
	s.checkQuota(project, "Port", 1)
	port := s.draft("ports", project, portFields().WithDefaults(in))
	s.createPort(&core.Call{Caller: s.Admin}, port, in)
	return port.Save()
}

func (s *Service) createPort(q *core.Call, r *core.Record, in object) {
	network := s.find(q, "Network", in["network_id"])
	if !q.Owns(network) {
		if !s.IsSharedWith(network, q.Caller.ID) {
			forbidden("create_port")
		}
		s.checkNonOwnerPort(in, "create")
	}
	s.checkProfile(in, "create")
	s.checkQoSPolicy(q, in)
	lowerDNS(r.Fields)
	r.Fields["extra_dhcp_opts"] = changedDHCPOptions(nil, in["extra_dhcp_opts"])
	r.Fields["mac_address"] = macOf("fa:16:3e", r)
	if mac, err := net.ParseMAC(attr.Str(in["mac_address"])); err == nil {
		r.Fields["mac_address"] = mac.String()
	}
	for _, other := range s.Where("ports", "mac_address", r.Str("mac_address")) {
		if other.Fields["network_id"] == network.ID {
			core.Refuse(409, "MacAddressInUse", "Unable to complete operation for network %s. The mac address %s is in use.", network.ID, r.Str("mac_address"))
		}
	}
	if !attr.Has(in, "port_security_enabled") {
		r.Fields["port_security_enabled"] = network.Fields["port_security_enabled"] == true && !strings.HasPrefix(r.Str("device_owner"), "network:")
	}
	if !attr.Has(in, "security_groups") && r.Fields["port_security_enabled"] == true && !s.Lacks("security-group") {
		r.Fields["security_groups"] = []any{s.defaultGroup(r.Project).ID}
	}
	r.Fields["status"], r.Fields["fixed_ips"] = "DOWN", nil
	s.checkPortSecurity(q, r, r.Fields)
	r.Fields["fixed_ips"] = s.allocate(r, in["fixed_ips"])
}

// checkNonOwnerPort refuses what only a network's owner may ask for.
func (s *Service) checkNonOwnerPort(in object, verb string) {
	if s.Has(LetsGuestsChoose) {
		return
	}
	if verb == "update" && attr.Has(in, "fixed_ips") {
		forbidden("update_port:fixed_ips")
	}
	for _, name := range []string{"mac_address", "port_security_enabled", "allowed_address_pairs"} {
		if attr.Has(in, name) {
			forbidden(verb + "_port:" + name)
		}
	}
	if slices.ContainsFunc(attr.Objects(in["fixed_ips"]), func(ip object) bool { return attr.Has(ip, "ip_address") }) {
		forbidden(verb + "_port:fixed_ips:ip_address")
	}
}

// checkProfile refuses a binding profile where that needs the service role, which nobody here has.
func (s *Service) checkProfile(in object, verb string) {
	if s.Has(ProfileNeedsServiceRole) && attr.Has(in, "binding:profile") {
		forbidden(verb + "_port:binding:profile")
	}
}

func (s *Service) updatePort(q *core.Call, r *core.Record, in object) {
	if !q.Owns(s.Get("networks", r.Fields["network_id"])) {
		s.checkNonOwnerPort(in, "update")
	}
	s.checkProfile(in, "update")
	s.checkQoSPolicy(q, in)
	if attr.Has(in, "propagate_uplink_status") && s.Lacks("uplink-status-propagation-updatable") {
		core.Refuse(400, "HTTPBadRequest", "Cannot update read-only attribute propagate_uplink_status")
	}
	lowerDNS(in)
	if attr.Has(in, "extra_dhcp_opts") {
		in["extra_dhcp_opts"] = changedDHCPOptions(r.Fields["extra_dhcp_opts"], in["extra_dhcp_opts"])
	}
	if attr.Has(in, "binding:vnic_type") && in["binding:vnic_type"] != r.Fields["binding:vnic_type"] && r.Str("binding:host_id") != "" {
		core.Refuse(409, "PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.", r.ID, r.Str("network_id"), r.Str("device_id"))
	}
	s.checkPortSecurity(q, r, in)
	if attr.Has(in, "fixed_ips") {
		in["fixed_ips"] = s.allocate(r, in["fixed_ips"])
		s.checkKeepsFloatingAddress(r, attr.Objects(in["fixed_ips"]))
		s.dropForwardings(r, attr.Objects(in["fixed_ips"]))
	}
	if attr.Has(in, "binding:host_id") {
		in["binding:host_id"] = attr.Str(in["binding:host_id"])
	}
	if attr.Has(in, "binding:profile") {
		in["binding:profile"] = attr.Merged(attr.Obj(in["binding:profile"]))
	}
}

// checkKeepsFloatingAddress refuses addresses that lack the one to which the port's floating IP leads. Neutron looks only at the first.
func (s *Service) checkKeepsFloatingAddress(port *core.Record, addresses []object) {
	floating := s.First("floatingips", "port_id", port.ID)
	if floating == nil || !s.Has(KeepsAddressOfFloatingIP) {
		return
	}
	if !slices.ContainsFunc(addresses, func(a object) bool { return a["ip_address"] == floating.Fields["fixed_ip_address"] }) {
		core.Refuse(400, "BadRequest", "Bad port request: Cannot update the fixed_ips of the port %s, because its original fixed_ip has been associated to a floating ip.", port.ID)
	}
}

// checkPortSecurity refuses groups and address pairs that the port cannot have, and completes them in changed.
func (s *Service) checkPortSecurity(q *core.Call, r *core.Record, changed object) {
	port := attr.Merged(r.Fields, changed)
	groups, stateful := []any{}, map[bool]bool{}
	for _, id := range attr.List(port["security_groups"]) {
		if attr.Has(changed, "security_groups") && !slices.Contains(groups, id) {
			stateful[s.find(q, "SecurityGroup", id).Fields["stateful"] == true] = true
			groups = append(groups, id)
		}
	}
	switch off := port["port_security_enabled"] == false; {
	case len(stateful) > 1:
		core.Refuse(409, "SecurityGroupConflict", "Error Cannot apply both stateful and stateless security groups on the same port at the same time while attempting the operation.")
	case off && len(groups) > 0:
		core.Refuse(400, "PortSecurityAndIPRequiredForSecurityGroups", "Port security must be enabled and port must have an IP address in order to use security groups.")
	case off && len(attr.List(port["allowed_address_pairs"])) > 0:
		core.Refuse(409, "AddressPairAndPortSecurityRequired", "Port Security must be enabled in order to have allowed address pairs on a port.")
	case off && len(attr.List(port["security_groups"])) > 0:
		core.Refuse(409, "PortSecurityPortHasSecurityGroup", "Port has security group associated. Cannot disable port security or IP address until security group is removed.")
	}
	if attr.Has(changed, "security_groups") {
		changed["security_groups"] = attr.SortedSet(groups)
	}
	if attr.Has(changed, "allowed_address_pairs") {
		changed["allowed_address_pairs"] = attr.Each(attr.Objects(changed["allowed_address_pairs"]), func(pair object) object {
			return attr.Merged(pair, object{"mac_address": strings.ToLower(cmp.Or(attr.Str(pair["mac_address"]), r.Str("mac_address")))})
		})
	}
}

// DeletePort deletes a port, whoever owns its device.
func (s *Service) DeletePort(r *core.Record) {
	if trunk := s.First("trunks", "port_id", r.ID); trunk != nil {
		core.Refuse(409, "PortInUseAsTrunkParent", "Port %s is currently a parent port for trunk %s.", r.ID, trunk.ID)
	}
	if trunk := s.First("trunks", "subport", r.ID); trunk != nil {
		core.Refuse(409, "PortInUseAsSubPort", "Port %s is currently a subport for trunk %s.", r.ID, trunk.ID)
	}
	for _, ip := range s.Where("floatingips", "port_id", r.ID) {
		ip.Set(dissociated())
	}
	s.dropForwardings(r, nil)
	r.Remove()
}
