package manila

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const networkNotFound = "Share network %v could not be found."

func (s *Service) networkRoutes() {
	network := func(q *core.Call) *core.Record { return s.Find(q, "share_networks", q.Args[0], 404, networkNotFound) }
	s.serveListing("share-networks", "share_networks", func(q *core.Call) []*core.Record {
		records := s.newestFirst(q, "share_networks")
		return records[:min(len(records), s.Options.PageSize)] // with no sign that there are more
	})
	s.On("GET /share-networks/*", func(q *core.Call) (int, any) { return 200, object{"share_network": network(q).Fields} })
	s.On("POST /share-networks", s.createNetwork)
	s.On("PUT /share-networks/*", func(q *core.Call) (int, any) {
		r := network(q)
		r.Set(attr.Pick(q.Wrapped("share_network"), "name", "description"))
		return 200, object{"share_network": r.Fields}
	})
	s.On("DELETE /share-networks/*", func(q *core.Call) (int, any) {
		r := network(q)
		if n := s.Count("shares", "share_network_id", r.ID); n > 0 {
			core.Reject(409, "Can not delete share network %s, it has %d share(s).", r.ID, n)
		}
		for _, port := range s.serverPorts(r) {
			s.After(s.Options.ChangeTime, port, port.Remove)
		}
		r.Remove()
		return 202, nil
	})
}

// createNetwork asks Neutron nothing, as Manila does not.
func (s *Service) createNetwork(q *core.Call) (int, any) {
	in := q.Wrapped("share_network")
	if (in["neutron_net_id"] == nil) != (in["neutron_subnet_id"] == nil) {
		core.Reject(400, "When creating a new share network subnet you need to specify both neutron_net_id and neutron_subnet_id or none of them.")
	}
	if in["availability_zone"] != nil && in["availability_zone"] != zone {
		core.Reject(400, "The provided availability zone %v does not exist.", in["availability_zone"])
	}
	now := attr.Now(attr.BareMicros)
	subnet := attr.Merged(attr.Pick(in, "neutron_net_id", "neutron_subnet_id", "availability_zone"), object{"id": attr.NewID(), "created_at": now})
	r := s.Draft("share_networks", q.Caller.ID, object{
		"name": in["name"], "description": in["description"], "project_id": q.Caller.ID, "status": "active", "created_at": now,
		"share_network_subnets": []any{subnet},
	})
	return 200, object{"share_network": r.Save().Fields}
}

func (s *Service) serverPorts(network *core.Record) (ports []*core.Record) {
	for _, id := range attr.List(network.Hidden["ports"]) {
		if port := s.neutron.Get("ports", id); port != nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// serverAddresses gives those of a share network's server, which gets two ports with the first share and keeps them after the last.
func (s *Service) serverAddresses(network *core.Record) []any {
	subnet := attr.Objects(network.Fields["share_network_subnets"])[0]
	if s.neutron.Get("subnets", subnet["neutron_subnet_id"]) == nil {
		core.Reject(400, "The share network has no subnet.")
	}
	for len(s.serverPorts(network)) < 2 {
		port := s.neutron.MakePort(network.Project, object{
			"network_id": subnet["neutron_net_id"], "fixed_ips": []any{object{"subnet_id": subnet["neutron_subnet_id"]}},
			"device_owner": "manila:share", "device_id": subnet["id"],
		})
		network.Hidden["ports"] = append(attr.List(network.Hidden["ports"]), port.ID)
	}
	return attr.Each(s.serverPorts(network), func(port *core.Record) any { return attr.Objects(port.Fields["fixed_ips"])[0]["ip_address"] })
}
