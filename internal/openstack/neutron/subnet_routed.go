package neutron

import (
	"context"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// In a routed network, each subnet is on one segment. A manifest names that by its physical network, which works for the segment
// that the network was made with too.

func (s *Subnet) segmentLinks() []resource.Link {
	if s.PhysicalNetwork == "" {
		return nil
	}
	return []resource.Link{resource.Needs(segmentOn(s.PhysicalNetwork), s.Network)}
}

func (s *Subnet) checkSegment(change resource.Change[*Subnet], view resource.View) error {
	if s.PhysicalNetwork == "" {
		if change.Replaces() && change.Have.PhysicalNetwork != "" && change.Have.Network.ID == s.Network.ID {
			return fmt.Errorf("it is on the segment on %s, and a new subnet would not be; add physicalNetwork: %[1]s", change.Have.PhysicalNetwork)
		}
		return nil
	}
	if !change.New {
		return nil
	}
	if err := checkAdmin(view, "physicalNetwork"); err != nil {
		return err
	}
	if network := resource.SpecOf[Network](&s.Network); network != nil && !s.hasSegment(network, view) {
		return fmt.Errorf("network %s has no segment on %s; add one to its segments, or name another", s.Network, s.PhysicalNetwork)
	}
	return checkExtension(view, true, "physicalNetwork", segmentExtension)
}

// hasSegment reports whether the network has, or is to get, a segment for the subnet.
func (s *Subnet) hasSegment(network *Network, view resource.View) bool {
	fits := func(segment Segment) bool { return segment.PhysicalNetwork == s.PhysicalNetwork }
	if fits(valueOf(network.Provider)) {
		return true
	}
	for _, r := range view.Resources("Network") {
		if stated := r.Spec.(*Network).Segments; r.Key == s.Network.Key && stated != nil {
			return slices.ContainsFunc(stated, fits)
		}
	}
	return slices.ContainsFunc(network.further, fits)
}

// writeSegment adds to the body of a create the ID of the segment that the subnet is to be on.
func (s *Subnet) writeSegment(ctx context.Context, session *rest.Session, body map[string]any) error {
	if s.PhysicalNetwork == "" {
		return nil
	}
	found, err := segmentsByID(ctx, session, s.Network.ID)
	if err != nil {
		return err
	}
	for id, segment := range found {
		if segment.PhysicalNetwork == s.PhysicalNetwork {
			body["segment_id"] = id
			return nil
		}
	}
	return resource.Errorf(resource.Waiting, "network %s has no segment on %s", s.Network, s.PhysicalNetwork)
}

// readSegment costs a request for each routed network that a manifest could have subnets on, and none for any other.
func readSegment(ctx context.Context, session *rest.Session, a rest.Attributes, o *resource.Object) error {
	own := a.Text("segment_id")
	if own == "" || o.Foreign || !session.Admin {
		return nil
	}
	s := o.Spec.(*Subnet)
	found, err := segmentsByID(ctx, session, s.Network.ID)
	if err != nil {
		return err
	}
	s.PhysicalNetwork = found[own].PhysicalNetwork
	if len(s.HostRoutes) == 0 {
		return nil
	}
	others, err := subnets().Entries(ctx, session, nil)
	for _, other := range others {
		route := StaticRoute{Destination: other.Text("cidr"), NextHop: s.Gateway}
		if other.Text("network_id") == s.Network.ID && other.Text("segment_id") != own && slices.Contains(s.HostRoutes, route) {
			s.peerRoutes = append(s.peerRoutes, route)
		}
	}
	return err
}

// routesWithPeers returns the stated host routes, and those that Neutron adds to reach the subnets on the other segments.
func (s *Subnet) routesWithPeers(have *Subnet) []StaticRoute {
	if s.PhysicalNetwork == "" {
		return s.HostRoutes
	}
	routes := slices.Clip(s.HostRoutes)
	for _, peer := range have.peerRoutes {
		if !slices.ContainsFunc(s.HostRoutes, func(stated StaticRoute) bool { return stated.Destination == peer.Destination }) {
			routes = append(routes, peer)
		}
	}
	return routes
}

func (s *Subnet) exportSegment(d resource.Drafts) {
	s.HostRoutes = slices.DeleteFunc(s.HostRoutes, func(route StaticRoute) bool {
		return s.PhysicalNetwork != "" && slices.Contains(s.peerRoutes, route)
	})
	if len(s.HostRoutes) == 0 {
		s.HostRoutes = nil
	}
	if d.Portable() {
		s.PhysicalNetwork = ""
	}
}
