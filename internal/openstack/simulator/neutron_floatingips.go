package simulator

import (
	"maps"
	"slices"
)

func (c *Cloud) floatingIPs() *neutronKind {
	c.neutronTable("floatingips", "port_id", "router_id", "floating_ip_address").view = func(r *record) object {
		view := merged(r.f, object{"port_details": nil})
		if port := c.get("ports", r.f["port_id"]); port != nil {
			view["port_details"] = pick(port.f, "name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")
		}
		return view
	}
	return &neutronKind{
		singular: "floatingip", title: "FloatingIP",
		fields: schema{
			"floating_network_id": {required, uuid, nil},
			"subnet_id":           {post, nullable(uuid), nil},
			"floating_ip_address": {post | adminOnly, ipAddress, nil},
			"port_id":             {both, nullable(uuid), nil},
			"fixed_ip_address":    {both, nullable(ipAddress), nil},
			"description":         {both, shortText, ""},
		},
		create: c.createFloatingIP,
		update: func(q *call, r *record, in object) {
			if len(in) > 0 && !has(in, "port_id") && in["fixed_ip_address"] == nil {
				in["port_id"] = r.f["port_id"] // Neutron works the association out anew, without the address that it has
			}
			maps.Copy(in, c.association(q, r, in))
		},
		delete: func(r *record) {
			for _, port := range c.where("ports", "device_id", r.id) {
				port.remove()
			}
			r.remove()
		},
	}
}

func badFloatingIPRequest(format string, args ...any) {
	refuse(400, "BadRequest", "Bad floatingip request: "+format+".", args...)
}

func (c *Cloud) createFloatingIP(q *call, r *record, in object) {
	network := c.find(q, "Network", in["floating_network_id"])
	if network.f["router:external"] != true {
		badFloatingIPRequest("Network %s is not a valid external network", network.id)
	}
	if !slices.ContainsFunc(c.where("subnets", "network_id", network.id), func(s *record) bool { return num(s.f["ip_version"]) == 4 }) {
		badFloatingIPRequest("Network %s does not contain any IPv4 subnet", network.id)
	}
	maps.Copy(r.f, c.association(q, r, in))
	request, want := object{"network_id": network.id, "device_id": r.id, "device_owner": floatingOwner}, object{}
	for from, to := range map[string]string{"subnet_id": "subnet_id", "floating_ip_address": "ip_address"} {
		if in[from] != nil {
			want[to], request["fixed_ips"] = in[from], []any{want}
		}
	}
	for _, ip := range objects(c.makePort("", request).f["fixed_ips"]) {
		if addr(ip["ip_address"]).Is4() {
			r.f["floating_ip_address"] = ip["ip_address"]
		}
	}
	delete(r.f, "subnet_id")
}

func dissociated() object {
	return object{"port_id": nil, "fixed_ip_address": nil, "router_id": nil, "status": "DOWN"}
}

// association gives the fields of a floating IP that is put on the port that the request names, if any. The status stays
// DOWN, as it does wherever no agent reports.
func (c *Cloud) association(q *call, r *record, in object) object {
	if in["port_id"] == nil {
		if in["fixed_ip_address"] != nil {
			badFloatingIPRequest("fixed_ip_address cannot be specified without a port_id")
		}
		return dissociated()
	}
	port := c.find(q, "Port", in["port_id"])
	if port.project != r.project && !q.isAdmin() {
		badFloatingIPRequest("Port %s is associated with a different tenant than Floating IP %s and therefore cannot be bound", port.id, r.id)
	}
	ips := slices.DeleteFunc(objects(port.f["fixed_ips"]), func(ip object) bool {
		return !addr(ip["ip_address"]).Is4() || in["fixed_ip_address"] != nil && in["fixed_ip_address"] != ip["ip_address"]
	})
	switch {
	case len(ips) == 0 && in["fixed_ip_address"] != nil:
		badFloatingIPRequest("Port %s does not have fixed ip %s", port.id, in["fixed_ip_address"])
	case len(ips) == 0:
		badFloatingIPRequest("Cannot add floating IP to port %s that has no fixed IPv4 addresses", port.id)
	case len(ips) > 1:
		badFloatingIPRequest("Port %s has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address when assigning a floating IP", port.id)
	}
	ip, external := ips[0], r.str("floating_network_id")
	for _, other := range c.where("floatingips", "port_id", port.id) {
		if other != r && other.f["fixed_ip_address"] == ip["ip_address"] && other.f["floating_network_id"] == external {
			refuse(409, "FloatingIPPortAlreadyAssociated", "Cannot associate floating IP %s (%s) with port %s using fixed IP %s, as that fixed IP already has a floating IP on external network %s.",
				r.str("floating_ip_address"), r.id, port.id, ip["ip_address"], external)
		}
	}
	for _, leg := range c.where("ports", "routed subnet", str(ip["subnet_id"])) {
		if router := c.get("routers", leg.f["device_id"]); router != nil && obj(router.f["external_gateway_info"])["network_id"] == external {
			return object{"port_id": port.id, "fixed_ip_address": ip["ip_address"], "router_id": router.id, "status": "DOWN"}
		}
	}
	refuse(404, "ExternalGatewayForFloatingIPNotFound", "External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.", external, ip["subnet_id"], port.id)
	return nil
}
