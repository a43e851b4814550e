package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// A network keeps its segments hidden, in order, and its view shows them as provider attributes.

// segmentsOf gives a network's segments. One that was stored without any has a single one.
func segmentsOf(network *core.Record) []object {
	if network.Hidden["segments"] == nil {
		first := object{"id": attr.NewID(), "network_id": network.ID}
		for _, name := range segmentFields() {
			first[name] = network.Fields["provider:"+name]
		}
		network.Hidden["segments"] = []any{first}
	}
	return attr.Objects(network.Hidden["segments"])
}

func setSegments(network *core.Record, segments []object) {
	network.Hidden["segments"] = attr.Each(segments, func(segment object) any { return segment })
}

func segmentFields() []string { return []string{"network_type", "physical_network", "segmentation_id"} }

// withProvider puts a network's segments into its view.
func withProvider(network *core.Record, view object) object {
	var shown []any
	for _, segment := range segmentsOf(network) {
		provider := object{}
		for _, name := range segmentFields() {
			provider["provider:"+name] = segment[name]
			delete(view, "provider:"+name)
		}
		shown = append(shown, provider)
	}
	if len(shown) == 1 {
		return attr.Merged(view, attr.Obj(shown[0]))
	}
	return attr.Merged(view, object{"segments": shown})
}

// firstFreeVLAN is where the lab's range begins.
const firstFreeVLAN = 4000

// reserve refuses a segment that is not valid or is taken, and chooses a VLAN for one that names none.
func (s *Service) reserve(segment object) {
	kind, wire, id := attr.Str(segment["network_type"]), attr.Str(segment["physical_network"]), attr.Int(segment["segmentation_id"])
	switch {
	case !slices.Contains([]string{"flat", "vlan", "vxlan"}, kind):
		invalidInput("network_type value '%s' not supported", kind)
	case kind == "flat" && (wire == "" || id != 0):
		invalidInput("a flat provider network needs physical_network, and takes no segmentation_id")
	case kind == "vxlan" && wire != "":
		invalidInput("provider:physical_network specified for vxlan network")
	case kind == "vlan" && wire != "physnet1" && wire != "physnet2":
		invalidInput("physical_network '%s' unknown for VLAN provider network", wire)
	case kind == "vlan" && id > 4094:
		invalidInput("segmentation_id out of range (1 through 4094)")
	case kind == "vlan" && id == 0:
		id = firstFreeVLAN
		for s.isTaken(kind, wire, id) {
			id++
		}
		segment["segmentation_id"] = id
	case kind == "vxlan" && id == 0 || !s.isTaken(kind, wire, id):
	case kind == "flat":
		core.Refuse(409, "FlatNetworkInUse", "Unable to create the flat network. Physical network %s is in use.", wire)
	case kind == "vlan":
		core.Refuse(409, "VlanIdInUse", "Unable to create the network. The VLAN %d on physical network %s is in use.", id, wire)
	default:
		core.Refuse(409, "TunnelIdInUse", "Unable to create the network. The tunnel ID %d is in use.", id)
	}
}

func (s *Service) isTaken(kind, wire string, id int) bool {
	return slices.ContainsFunc(s.allSegments(), func(other object) bool {
		return other["network_type"] == kind && attr.Str(other["physical_network"]) == wire && attr.Int(other["segmentation_id"]) == id
	})
}

func (s *Service) allSegments() (all []object) {
	for _, network := range s.All("networks") {
		all = append(all, segmentsOf(network)...)
	}
	return all
}

func (s *Service) findSegment(id any) object {
	all := s.allSegments()
	i := slices.IndexFunc(all, func(segment object) bool { return segment["id"] == id })
	if i < 0 {
		core.Refuse(404, "SegmentNotFound", "Segment %v could not be found.", id)
	}
	return all[i]
}

func (s *Service) segmentRoutes() {
	if s.Lacks("segment") {
		return
	}
	s.On("GET /segments", func(q *core.Call) (int, any) {
		network := q.Query.Get("network_id")
		hidden := func(segment object) bool { return !q.IsAdmin() || network != "" && segment["network_id"] != network }
		return 200, object{"segments": slices.DeleteFunc(s.allSegments(), hidden)}
	})
	s.On("POST /segments", func(q *core.Call) (int, any) {
		needsAdmin(q, "create_segment")
		segment := attr.Merged(q.Wrapped("segment"), object{"id": attr.NewID()})
		network := s.find(q, "Network", segment["network_id"])
		s.reserve(segment)
		setSegments(network, append(segmentsOf(network), segment))
		return 201, object{"segment": segment}
	})
	s.On("DELETE /segments/*", func(q *core.Call) (int, any) {
		needsAdmin(q, "delete_segment")
		id := q.Args[0]
		network := s.Get("networks", s.findSegment(id)["network_id"])
		for _, subnet := range s.Where("subnets", "network_id", network.ID) {
			if subnet.Fields["segment_id"] == id {
				core.Refuse(409, "SegmentInUse", "Segment '%s' cannot be deleted: The segment is still associated with subnet(s) %s.", id, subnet.ID)
			}
		}
		setSegments(network, slices.DeleteFunc(segmentsOf(network), func(segment object) bool { return segment["id"] == id }))
		return 204, nil
	})
}

// checkSegment refuses a new subnet unless all or none of its network's are then on segments.
func (s *Service) checkSegment(subnet, network *core.Record) {
	id := subnet.Fields["segment_id"]
	if id != nil && s.findSegment(id)["network_id"] != network.ID {
		core.Refuse(400, "NetworkIdsDontMatch", "The subnet's network id, '%s', doesn't match the network_id of segment '%s'", network.ID, id)
	}
	for _, other := range s.Where("subnets", "network_id", network.ID) {
		if (other.Fields["segment_id"] == nil) != (id == nil) {
			core.Refuse(400, "SubnetsNotAllAssociatedWithSegments",
				"All of the subnets on network '%s' must either all be associated with segments or all not associated with any segment.", network.ID)
		}
	}
}

// routePeers gives each subnet of a routed network a route to those on its other segments, but for one that is going.
func (s *Service) routePeers(changed *core.Record, going bool) {
	if changed.Fields["segment_id"] == nil {
		return
	}
	subnets := s.Where("subnets", "network_id", changed.Str("network_id"))
	for _, subnet := range subnets {
		routes := attr.Objects(subnet.Fields["host_routes"])
		for _, peer := range subnets {
			toPeer := func(route object) bool { return route["destination"] == peer.Fields["cidr"] }
			switch {
			case peer.Fields["segment_id"] == subnet.Fields["segment_id"] || attr.Int(peer.Fields["ip_version"]) != attr.Int(subnet.Fields["ip_version"]):
			case going && peer == changed:
				routes = slices.DeleteFunc(routes, toPeer)
			case subnet.Fields["gateway_ip"] != nil && !slices.ContainsFunc(routes, toPeer):
				routes = append(routes, object{"destination": peer.Fields["cidr"], "nexthop": subnet.Fields["gateway_ip"]})
			}
		}
		subnet.Fields["host_routes"] = attr.Each(routes, func(route object) any { return route })
	}
}
