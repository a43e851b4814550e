package neutron

import (
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) floatingIPs() *collection {
	s.forwardingRoutes()
	return &collection{
		name: "floatingips", singular: "floatingip", title: "FloatingIP", extension: "router",
		indexed: []string{"port_id", "router_id", "floating_ip_address"},
		fields: schema.Fields{
			"floating_network_id": schema.Required(schema.UUID),
			"subnet_id":           schema.CreateOnly(schema.Nullable(schema.UUID), nil),
			"floating_ip_address": schema.CreateOnly(schema.IPAddress, nil).AdminOnly(),
			"port_id":             schema.Mutable(schema.Nullable(schema.UUID), nil),
			"fixed_ip_address":    schema.Mutable(schema.Nullable(schema.IPAddress), nil),
			"description":         schema.Mutable(schema.ShortText, ""),
			"qos_policy_id":       qosPolicyField(),
			"dns_name":            schema.CreateOnly(schema.Matches(`^([A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*)?$`), ""),
			"dns_domain":          schema.CreateOnly(domainName, ""),
		},
		view:    s.viewFloatingIP,
		create:  s.createFloatingIP,
		created: s.publish,
		update: func(q *core.Call, r *core.Record, in object) {
			s.checkQoSPolicy(q, in)
			if s.Count("port_forwardings", "floatingip_id", r.ID) > 0 {
				if in["port_id"] != nil {
					refuseForwarded(r)
				}
				return
			}
			if len(in) > 0 && !attr.Has(in, "port_id") && in["fixed_ip_address"] == nil {
				in["port_id"] = r.Fields["port_id"] // Neutron works the association out anew, without the address that it has
			}
			maps.Copy(in, s.association(q, r, in))
		},
		delete: func(r *core.Record) {
			if s.Count("port_forwardings", "floatingip_id", r.ID) > 0 {
				refuseForwarded(r)
			}
			s.unpublish(r)
			for _, port := range s.Where("ports", "device_id", r.ID) {
				port.Remove()
			}
		},
	}
}

func badFloatingIPRequest(format string, args ...any) {
	core.Refuse(400, "BadRequest", "Bad floatingip request: "+format+".", args...)
}

func (s *Service) createFloatingIP(q *core.Call, r *core.Record, in object) {
	network := s.find(q, "Network", in["floating_network_id"])
	if network.Fields["router:external"] != true {
		badFloatingIPRequest("Network %s is not a valid external network", network.ID)
	}
	if !slices.ContainsFunc(s.Where("subnets", "network_id", network.ID), func(subnet *core.Record) bool { return attr.Int(subnet.Fields["ip_version"]) == 4 }) {
		badFloatingIPRequest("Network %s does not contain any IPv4 subnet", network.ID)
	}
	s.checkQoSPolicy(q, in)
	if (r.Str("dns_name") == "") != (r.Str("dns_domain") == "") {
		badFloatingIPRequest("dns_name and dns_domain cannot be specified without each other")
	}
	if s.Lacks("external_dns_driver") {
		r.Fields["dns_name"], r.Fields["dns_domain"] = "", ""
	}
	lowerDNS(r.Fields)
	maps.Copy(r.Fields, s.association(q, r, in))
	request, want := object{"network_id": network.ID, "device_id": r.ID, "device_owner": floatingOwner}, object{}
	for from, to := range map[string]string{"subnet_id": "subnet_id", "floating_ip_address": "ip_address"} {
		if in[from] != nil {
			want[to], request["fixed_ips"] = in[from], []any{want}
		}
	}
	for _, ip := range attr.Objects(s.MakePort("", request).Fields["fixed_ips"]) {
		if attr.Addr(ip["ip_address"]).Is4() {
			r.Fields["floating_ip_address"] = ip["ip_address"]
		}
	}
	delete(r.Fields, "subnet_id")
}

func dissociated() object {
	return object{"port_id": nil, "fixed_ip_address": nil, "router_id": nil, "status": "DOWN"}
}

// association gives the fields of a floating IP that is put on the port that the request names, if any. The status stays
// DOWN, as it does wherever no agent reports.
func (s *Service) association(q *core.Call, r *core.Record, in object) object {
	if in["port_id"] == nil {
		if in["fixed_ip_address"] != nil {
			badFloatingIPRequest("fixed_ip_address cannot be specified without a port_id")
		}
		return dissociated()
	}
	port := s.find(q, "Port", in["port_id"])
	if port.Project != r.Project && !q.IsAdmin() {
		badFloatingIPRequest("Port %s is associated with a different tenant than Floating IP %s and therefore cannot be bound", port.ID, r.ID)
	}
	ips := slices.DeleteFunc(attr.Objects(port.Fields["fixed_ips"]), func(ip object) bool {
		return !attr.Addr(ip["ip_address"]).Is4() || in["fixed_ip_address"] != nil && in["fixed_ip_address"] != ip["ip_address"]
	})
	switch {
	case len(ips) == 0 && in["fixed_ip_address"] != nil:
		badFloatingIPRequest("Port %s does not have fixed ip %s", port.ID, in["fixed_ip_address"])
	case len(ips) == 0:
		badFloatingIPRequest("Cannot add floating IP to port %s that has no fixed IPv4 addresses", port.ID)
	case len(ips) > 1:
		badFloatingIPRequest("Port %s has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address when assigning a floating IP", port.ID)
	}
	ip, external := ips[0], r.Str("floating_network_id")
	for _, other := range s.Where("floatingips", "port_id", port.ID) {
		if other != r && other.Fields["fixed_ip_address"] == ip["ip_address"] && other.Fields["floating_network_id"] == external {
			core.Refuse(409, "FloatingIPPortAlreadyAssociated", "Cannot associate floating IP %s (%s) with port %s using fixed IP %s, as that fixed IP already has a floating IP on external network %s.",
				r.Str("floating_ip_address"), r.ID, port.ID, ip["ip_address"], external)
		}
	}
	if router := s.routerBetween(attr.Str(ip["subnet_id"]), external); router != nil {
		return object{"port_id": port.ID, "fixed_ip_address": ip["ip_address"], "router_id": router.ID, "status": "DOWN"}
	}
	core.Refuse(404, "ExternalGatewayForFloatingIPNotFound", "External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.", external, ip["subnet_id"], port.ID)
	return nil
}

// routerBetween gives a router that connects a subnet to an external network, or nil.
func (s *Service) routerBetween(subnet, external string) *core.Record {
	for _, port := range s.Where("ports", "routed subnet", subnet) {
		router := s.Get("routers", port.Fields["device_id"])
		if router != nil && attr.Obj(router.Fields["external_gateway_info"])["network_id"] == external {
			return router
		}
	}
	return nil
}
