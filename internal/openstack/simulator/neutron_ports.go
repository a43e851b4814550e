package simulator

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
)

// The device owners of the ports that Neutron makes for itself.
const (
	interfaceOwner = "network:router_interface"
	gatewayOwner   = "network:router_gateway"
	floatingOwner  = "network:floatingip"
)

func portFields() schema {
	return withCommonFields(schema{
		"network_id":            {required, uuid, nil},
		"admin_state_up":        {both, boolean, true},
		"mac_address":           {post, macAddress, nil},
		"fixed_ips":             {both, listOf(dict(map[string]check{"subnet_id": uuid, "ip_address": ipAddress}), unbounded), nil},
		"device_id":             {both, shortText, ""},
		"device_owner":          {both, shortText, ""},
		"dns_name":              {both, shortText, ""},
		"security_groups":       {both, nullable(setOf(uuid, unbounded)), nil},
		"port_security_enabled": {both, boolean, nil},
		"allowed_address_pairs": {both, nullable(setOf(dict(map[string]check{"ip_address": addressOrCIDR, "mac_address": macAddress}, "ip_address"), 10)), nil},
		"binding:vnic_type":     {both, oneOf("normal", "direct", "direct-physical", "macvtap", "baremetal", "virtio-forwarder", "smart-nic", "vdpa", "remote-managed"), "normal"},
		"binding:host_id":       {both | adminOnly, nullable(shortText), ""},
		"binding:profile":       {both | adminOnly, nullable(anyObject), object{}},
	})
}

func (c *Cloud) ports() *neutronKind {
	t := c.neutronTable("ports", "network_id", "device_id", "mac_address")
	t.derive = func(r *record) (keys []indexKey) {
		for _, ip := range objects(r.f["fixed_ips"]) {
			keys = append(keys, indexKey{"subnet", str(ip["subnet_id"])}, indexKey{"address", str(ip["subnet_id"]) + " " + str(ip["ip_address"])})
			if r.f["device_owner"] == interfaceOwner {
				keys = append(keys, indexKey{"routed subnet", str(ip["subnet_id"])})
			}
		}
		for _, group := range list(r.f["security_groups"]) {
			keys = append(keys, indexKey{"group", str(group)})
		}
		return keys
	}
	t.view = func(r *record) object {
		view := merged(r.f, object{"binding:vif_type": "unbound"})
		if r.str("binding:host_id") != "" {
			view["binding:vif_type"] = "ovs"
		}
		if trunk := c.first("trunks", "port_id", r.id); trunk != nil {
			view["trunk_details"] = object{"trunk_id": trunk.id, "sub_ports": trunk.f["sub_ports"]}
		}
		return view
	}
	return &neutronKind{
		singular: "port", title: "Port", fields: portFields(),
		create: c.createPort,
		update: c.updatePort,
		delete: func(r *record) {
			owner, device := r.str("device_owner"), r.f["device_id"]
			if (owner == interfaceOwner || owner == gatewayOwner) && c.get("routers", device) != nil || owner == floatingOwner && c.get("floatingips", device) != nil {
				refuse(409, "ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", r.id, owner)
			}
			c.deletePort(r)
		},
	}
}

// makePort makes a port on a service's behalf.
func (c *Cloud) makePort(project string, in object) *record {
	c.checkNeutronQuota(project, "port", 1)
	port := c.neutronDraft("ports", project, portFields().filled(in))
	c.createPort(&call{caller: c.admin}, port, in)
	return port.save()
}

func (c *Cloud) createPort(q *call, r *record, in object) {
	network := c.find(q, "Network", in["network_id"])
	if !q.owns(network) {
		if network.f["shared"] != true {
			forbidden("create_port")
		}
		checkGuestPort(in, "create")
	}
	r.f["mac_address"] = fmt.Sprintf("fa:16:3e:%02x:%02x:%02x", r.serial>>16&0xff, r.serial>>8&0xff, r.serial&0xff)
	if mac, err := net.ParseMAC(str(in["mac_address"])); err == nil {
		r.f["mac_address"] = mac.String()
	}
	for _, other := range c.where("ports", "mac_address", r.str("mac_address")) {
		if other.f["network_id"] == network.id {
			refuse(409, "MacAddressInUse", "Unable to complete operation for network %s. The mac address %s is in use.", network.id, r.str("mac_address"))
		}
	}
	if !has(in, "port_security_enabled") {
		r.f["port_security_enabled"] = network.f["port_security_enabled"] == true && !strings.HasPrefix(r.str("device_owner"), "network:")
	}
	if !has(in, "security_groups") && r.f["port_security_enabled"] == true {
		r.f["security_groups"] = []any{c.defaultGroup(r.project).id}
	}
	r.f["status"], r.f["fixed_ips"] = "DOWN", nil
	c.checkPortSecurity(q, r, r.f)
	r.f["fixed_ips"] = c.allocate(r, in["fixed_ips"])
}

// checkGuestPort refuses what only a network's owner may ask for.
func checkGuestPort(in object, verb string) {
	for _, name := range []string{"mac_address", "port_security_enabled", "allowed_address_pairs"} {
		if has(in, name) {
			forbidden(verb + "_port:" + name)
		}
	}
	if slices.ContainsFunc(objects(in["fixed_ips"]), func(ip object) bool { return has(ip, "ip_address") }) {
		forbidden(verb + "_port:fixed_ips:ip_address")
	}
}

func (c *Cloud) updatePort(q *call, r *record, in object) {
	if !q.owns(c.get("networks", r.f["network_id"])) {
		checkGuestPort(in, "update")
	}
	if has(in, "binding:vnic_type") && in["binding:vnic_type"] != r.f["binding:vnic_type"] && r.str("binding:host_id") != "" {
		refuse(409, "PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.", r.id, r.str("network_id"), r.str("device_id"))
	}
	c.checkPortSecurity(q, r, in)
	if has(in, "fixed_ips") {
		in["fixed_ips"] = c.allocate(r, in["fixed_ips"])
	}
	if has(in, "binding:host_id") {
		in["binding:host_id"] = str(in["binding:host_id"])
	}
	if has(in, "binding:profile") {
		in["binding:profile"] = merged(obj(in["binding:profile"]))
	}
}

// checkPortSecurity refuses groups and address pairs that the port cannot have, and completes them in changed.
func (c *Cloud) checkPortSecurity(q *call, r *record, changed object) {
	port := merged(r.f, changed)
	groups, stateful := []any{}, map[bool]bool{}
	for _, id := range list(port["security_groups"]) {
		if has(changed, "security_groups") && !slices.Contains(groups, id) {
			stateful[c.find(q, "SecurityGroup", id).f["stateful"] == true] = true
			groups = append(groups, id)
		}
	}
	switch off := port["port_security_enabled"] == false; {
	case len(stateful) > 1:
		refuse(409, "SecurityGroupConflict", "Error Cannot apply both stateful and stateless security groups on the same port at the same time while attempting the operation.")
	case off && len(groups) > 0:
		refuse(400, "PortSecurityAndIPRequiredForSecurityGroups", "Port security must be enabled and port must have an IP address in order to use security groups.")
	case off && len(list(port["allowed_address_pairs"])) > 0:
		refuse(409, "AddressPairAndPortSecurityRequired", "Port Security must be enabled in order to have allowed address pairs on a port.")
	case off && len(list(port["security_groups"])) > 0:
		refuse(409, "PortSecurityPortHasSecurityGroup", "Port has security group associated. Cannot disable port security or IP address until security group is removed.")
	}
	if has(changed, "security_groups") {
		slices.SortFunc(groups, func(a, b any) int { return strings.Compare(str(a), str(b)) })
		changed["security_groups"] = groups
	}
	if has(changed, "allowed_address_pairs") {
		changed["allowed_address_pairs"] = each(objects(changed["allowed_address_pairs"]), func(pair object) object {
			return merged(pair, object{"mac_address": strings.ToLower(cmp.Or(str(pair["mac_address"]), r.str("mac_address")))})
		})
	}
}

func (c *Cloud) deletePort(r *record) {
	if trunk := c.first("trunks", "port_id", r.id); trunk != nil {
		refuse(409, "PortInUseAsTrunkParent", "Port %s is currently a parent port for trunk %s.", r.id, trunk.id)
	}
	if trunk := c.first("trunks", "subport", r.id); trunk != nil {
		refuse(409, "PortInUseAsSubPort", "Port %s is currently a subport for trunk %s.", r.id, trunk.id)
	}
	for _, ip := range c.where("floatingips", "port_id", r.id) {
		ip.set(dissociated())
	}
	r.remove()
}
