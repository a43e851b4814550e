package neutron

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// forwardingRoutes serves the port forwardings of floating IPs.
func (s *Service) forwardingRoutes() {
	s.NewTable("port_forwardings", core.Census{Exemption: "its floating IP cannot go before it"}, "floatingip_id", "internal_port_id")
	s.extensions["floating-ip-port-forwarding"] = []string{"port_forwardings"}
	s.extensions["floating-ip-port-forwarding-port-ranges"] = []string{"external_port_range", "internal_port_range"}
	if s.Lacks("floating-ip-port-forwarding") {
		return
	}
	const path = "/floatingips/*/port_forwardings"
	find := func(q *core.Call) *core.Record {
		address, r := s.find(q, "FloatingIP", q.Args[0]), s.Get("port_forwardings", q.Args[1])
		if r == nil || r.Fields["floatingip_id"] != address.ID {
			core.Refuse(404, "PortForwardingNotFound", "Port Forwarding %s could not be found.", q.Args[1])
		}
		return r
	}
	s.On("GET "+path, func(q *core.Call) (int, any) {
		address := s.find(q, "FloatingIP", q.Args[0])
		return 200, object{"port_forwardings": attr.Each(s.Where("port_forwardings", "floatingip_id", address.ID), showForwarding)}
	})
	s.On("GET "+path+"/*", func(q *core.Call) (int, any) { return 200, object{"port_forwarding": showForwarding(find(q))} })
	s.On("POST "+path, func(q *core.Call) (int, any) {
		return 201, object{"port_forwarding": showForwarding(s.createForwarding(q))}
	})
	s.On("DELETE "+path+"/*", func(q *core.Call) (int, any) {
		s.removeForwarding(find(q))
		return 204, nil
	})
}

func showForwarding(r *core.Record) object {
	return attr.Pick(r.Fields, "id", "protocol", "external_port", "external_port_range",
		"internal_port_id", "internal_ip_address", "internal_port", "internal_port_range")
}

// viewFloatingIP shows an address with its forwardings, less their ranges.
func (s *Service) viewFloatingIP(r *core.Record) object {
	brief := func(forwarding *core.Record) object {
		return attr.Pick(forwarding.Fields, "id", "protocol", "external_port", "internal_port_id", "internal_ip_address", "internal_port")
	}
	return attr.Merged(object{"port_forwardings": attr.Each(s.Where("port_forwardings", "floatingip_id", r.ID), brief)}, r.Fields)
}

func badForwardingRequest(format string, args ...any) {
	core.Refuse(400, "BadRequest", "Bad port_forwarding request: "+format+".", args...)
}

func refuseForwarded(address *core.Record) {
	core.Refuse(409, "FipInUseByPortForwarding", "Floating IP %s in use by Port Forwarding resources.", address.ID)
}

// forwardedPorts gives the first and last port at one end of a forwarding, which is "external" or "internal".
func forwardedPorts(in object, end string) (first, last int) {
	first = attr.Int(in[end+"_port"])
	last = first
	if text := attr.Str(in[end+"_port_range"]); text != "" {
		_, _ = fmt.Sscanf(text, "%d:%d", &first, &last)
	}
	return first, last
}

func (s *Service) createForwarding(q *core.Call) *core.Record {
	number, span := schema.CreateOnly(schema.Integer(1, 65535), nil), schema.CreateOnly(schema.Matches(`^\d+:\d+$`), nil)
	forwardings := &collection{singular: "port_forwarding", service: s, fields: schema.Fields{
		"protocol":         schema.Required(schema.OneOf("tcp", "udp", "sctp", "dccp", "icmp", "ipv6-icmp")),
		"internal_port_id": schema.Required(schema.UUID), "internal_ip_address": schema.Required(schema.IPAddress),
		"external_port": number, "external_port_range": span, "internal_port": number, "internal_port_range": span,
	}}
	in := q.Wrapped("port_forwarding")
	forwardings.validate(q, in, schema.Post)
	address, port := s.find(q, "FloatingIP", q.Args[0]), s.find(q, "Port", in["internal_port_id"])
	first, last := forwardedPorts(in, "external")
	from, to := forwardedPorts(in, "internal")
	if first == 0 || from == 0 || to > from && to-from != last-first {
		badForwardingRequest("Invalid ranges of internal and/or external ports")
	}
	sameAddress := func(other *core.Record) bool { return other.Fields["internal_ip_address"] == in["internal_ip_address"] }
	checkCollisions(core.Filter(s.Where("port_forwardings", "internal_port_id", port.ID), sameAddress), in, "internal")
	checkCollisions(s.Where("port_forwardings", "floatingip_id", address.ID), in, "external")
	if own := s.First("floatingips", "port_id", port.ID); own != nil {
		core.Refuse(409, "PortHasBindingFloatingIP", "Cannot create port forwarding with port %s, as that port already has floating IP %s.", port.ID, own.ID)
	}
	if address.Fields["port_id"] != nil {
		core.Refuse(409, "FloatingIPPortAlreadyAssociated", "Floating IP %s is associated with port %s.", address.ID, address.Str("port_id"))
	}
	address.Set(object{"router_id": s.forwardingRouter(address, port, attr.Str(in["internal_ip_address"])).ID})
	in["floatingip_id"] = address.ID
	in["external_port_range"], in["internal_port_range"] = fmt.Sprintf("%d:%d", first, last), fmt.Sprintf("%d:%d", from, to)
	return s.Draft("port_forwardings", address.Project, in).Save()
}

func checkCollisions(others []*core.Record, in object, end string) {
	first, last := forwardedPorts(in, end)
	for _, other := range others {
		from, to := forwardedPorts(other.Fields, end)
		if strings.EqualFold(other.Str("protocol"), attr.Str(in["protocol"])) && first <= to && from <= last {
			badForwardingRequest("There is a port collision with the %s_port_range", end)
		}
	}
}

// forwardingRouter gives the router by which a floating IP reaches an address of a port. All its forwardings must use the same one.
func (s *Service) forwardingRouter(address, port *core.Record, ip string) *core.Record {
	fixed := attr.Objects(port.Fields["fixed_ips"])
	i := slices.IndexFunc(fixed, func(a object) bool { return a["ip_address"] == ip })
	if i < 0 || !attr.Addr(ip).Is4() {
		badForwardingRequest("Requested internal IP address %s is not suitable for internal neutron port %s", ip, port.ID)
	}
	router := s.routerBetween(attr.Str(fixed[i]["subnet_id"]), address.Str("floating_network_id"))
	if router == nil {
		badForwardingRequest("External network %s is not reachable from subnet %s", address.Str("floating_network_id"), fixed[i]["subnet_id"])
	}
	if used := address.Str("router_id"); used != "" && used != router.ID {
		badForwardingRequest("The Floating IP %s had been set on router %s, the internal Neutron port %s can not reach it", address.ID, used, port.ID)
	}
	return router
}

func (s *Service) removeForwarding(r *core.Record) {
	address := s.Get("floatingips", r.Fields["floatingip_id"])
	r.Remove()
	if s.Count("port_forwardings", "floatingip_id", address.ID) == 0 {
		address.Set(object{"router_id": nil})
	}
}

// dropForwardings removes those that lead to a port, but for the ones to the addresses that it keeps.
func (s *Service) dropForwardings(port *core.Record, kept []object) {
	for _, r := range s.Where("port_forwardings", "internal_port_id", port.ID) {
		if !slices.ContainsFunc(kept, func(a object) bool { return a["ip_address"] == r.Fields["internal_ip_address"] }) {
			s.removeForwarding(r)
		}
	}
}

// forwardsInto reports whether a floating IP has a forwarding to an address of a subnet.
func (s *Service) forwardsInto(address, subnet *core.Record) bool {
	return slices.ContainsFunc(s.Where("port_forwardings", "floatingip_id", address.ID), func(r *core.Record) bool {
		return attr.Prefix(subnet.Fields["cidr"]).Contains(attr.Addr(r.Fields["internal_ip_address"]))
	})
}
