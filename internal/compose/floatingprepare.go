package compose

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// prepareAddresses decides what only the cloud can tell of the floating IPs of machines, load balancers and clusters.
func prepareAddresses(e *resource.Estate) {
	for _, r := range e.Resources {
		if _, ok := r.Spec.(*neutron.FloatingIPAssociation); !ok || len(r.Path) < 2 || r.Blocked != "" {
			continue
		}
		s := observe(e, r.Key.Cloud)
		s.choosePort(r)
		s.adoptAddress(s.Get(r.Key).Spec.(*neutron.FloatingIPAssociation))
	}
}

// choosePort gives a machine's floating IP to its first port that a router connects, where networks are looked up.
func (s *observed) choosePort(r *resource.Resource) {
	link, machine := r.Spec.(*neutron.FloatingIPAssociation), r.Path[len(r.Path)-2]
	if machine.Kind != "Machine" {
		return
	}
	ports := s.Get(machine.Sibling("Server", machine.Name)).Spec.(*nova.Server).Ports
	if _, place := placeOf(s.Get(link.Port.Key)); len(ports) < 2 || !s.borrowed(place) {
		return
	}
	address := s.Get(link.FloatingIP.Key).Spec.(*neutron.FloatingIP)
	network := address.FloatingNetwork
	if address.Pool != nil {
		network = s.Get(address.Pool.Key).Spec.(*neutron.FloatingIPPool).FloatingNetwork
	}
	external := s.target("Network", network)
	i := slices.IndexFunc(ports, func(p nova.ServerPort) bool { return s.reaches(s.Get(p.Port.Key), external) })
	if s.err != nil {
		s.Edit(r.Key).Blocked = s.err.Error()
	} else if i >= 0 {
		s.Edit(r.Key).Spec.(*neutron.FloatingIPAssociation).Port = &ports[i].Port
	}
}

// reaches reports whether a router connects a port to an external network, or to any if that is nil.
func (s *observed) reaches(port *resource.Resource, external *resource.Object) bool {
	kind, place := placeOf(port)
	on := s.target(kind, place)
	return on != nil && slices.ContainsFunc(s.objects("Subnet"), func(subnet *resource.Object) bool {
		return (subnet == on || subnet.Spec.(*neutron.Subnet).Network.ID == on.ID) &&
			slices.ContainsFunc(s.routers(subnet), func(router *resource.Object) bool {
				gateway := router.Spec.(*neutron.Router).ExternalNetwork
				return gateway != nil && (external == nil || gateway.ID == external.ID)
			})
	})
}

// adoptAddress lets `adopt: true` reach a floating IP, which has no name: it takes the one that is already in its place.
func (s *observed) adoptAddress(link *neutron.FloatingIPAssociation) {
	address := s.Get(link.FloatingIP.Key)
	spec := address.Spec.(*neutron.FloatingIP)
	if address.Policy.Adopt != resource.AdoptByName || spec.Pool != nil || spec.FloatingIP != "" || s.object(address.Key) != nil {
		return
	}
	target := cmp.Or(link.Balancer, link.Port).Key
	holder := cmp.Or(s.object(target), s.view.Adopting(target))
	if s.err != nil {
		s.Edit(address.Key).Blocked = s.err.Error()
		return
	}
	for _, o := range s.objects("FloatingIP") {
		port := neutron.PortOfAddress(o)
		if holder != nil && o.Marker == nil && !o.Foreign && (port == holder.ID || slices.Contains(resource.Subjects(holder.Links, resource.LinkOffers), port)) {
			s.Edit(address.Key).Policy.Adopt = o.ID
			return
		}
	}
}
