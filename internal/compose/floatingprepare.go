package compose

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// prepareAddresses settles what only the cloud can tell of the floating IPs of machines, load balancers and clusters.
func prepareAddresses(e *resource.Estate) {
	var s *sight
	for _, r := range e.Resources {
		if _, ok := r.Spec.(*kinds.FloatingIPAssociation); !ok || len(r.Path) < 2 || r.Blocked != "" {
			continue
		}
		if s == nil {
			s = newSight(e)
		}
		s.err = nil
		s.choosePort(r)
		s.adoptAddress(s.Resource(r.Key).Spec.(*kinds.FloatingIPAssociation))
	}
}

// choosePort gives a machine's floating IP to its first port that a router connects, where networks are looked up.
func (s *sight) choosePort(r *resource.Resource) {
	link, machine := r.Spec.(*kinds.FloatingIPAssociation), r.Path[len(r.Path)-2]
	if machine.Kind != "Machine" {
		return
	}
	ports := s.Resource(machine.Sibling("Server", machine.Name)).Spec.(*kinds.Server).Ports
	if _, place := placeOf(s.Resource(link.Port.Key)); len(ports) < 2 || !s.borrowed(place) {
		return
	}
	address := s.Resource(link.FloatingIP.Key).Spec.(*kinds.FloatingIP)
	network := address.FloatingNetwork
	if address.Pool != nil {
		network = s.Resource(address.Pool.Key).Spec.(*kinds.FloatingIPPool).FloatingNetwork
	}
	external := s.behind(r.Key.Cloud, "Network", network)
	i := slices.IndexFunc(ports, func(p kinds.ServerPort) bool { return s.reaches(s.Resource(p.Port.Key), external) })
	if s.err != nil {
		s.Edit(r.Key).Blocked = s.err.Error()
	} else if i >= 0 {
		s.Edit(r.Key).Spec.(*kinds.FloatingIPAssociation).Port = &ports[i].Port
	}
}

// reaches reports whether a router connects a port to an external network, or to any if that is nil.
func (s *sight) reaches(port *resource.Resource, external *resource.Object) bool {
	cloud := port.Key.Cloud
	kind, place := placeOf(port)
	on := s.behind(cloud, kind, place)
	return on != nil && slices.ContainsFunc(s.objects(cloud, "Subnet"), func(subnet *resource.Object) bool {
		return (subnet == on || subnet.Spec.(*kinds.Subnet).Network.ID == on.ID) &&
			slices.ContainsFunc(s.routers(cloud, subnet), func(router *resource.Object) bool {
				gateway := router.Spec.(*kinds.Router).ExternalNetwork
				return gateway != nil && (external == nil || gateway.ID == external.ID)
			})
	})
}

// adoptAddress lets `adopt: true` reach a floating IP, which has no name: it takes the one that is already in its place.
func (s *sight) adoptAddress(link *kinds.FloatingIPAssociation) {
	address := s.Resource(link.FloatingIP.Key)
	spec := address.Spec.(*kinds.FloatingIP)
	if address.Policy.Adopt != resource.AdoptByName || spec.Pool != nil || spec.FloatingIP != "" || s.object(address.Key) != nil {
		return
	}
	target := cmp.Or(link.Balancer, link.Port).Key
	holder := s.object(target)
	if holder == nil {
		holder = s.namesake(s.Resource(target))
	}
	if s.err != nil {
		s.Edit(address.Key).Blocked = s.err.Error()
		return
	}
	for _, o := range s.objects(target.Cloud, "FloatingIP") {
		port, _ := o.Facts["portID"].(string)
		if holder != nil && o.Marker == nil && !o.Foreign && (port == holder.ID || slices.Contains(holder.Provides, port)) {
			s.Edit(address.Key).Policy.Adopt = o.ID
			return
		}
	}
}

// namesake returns the unowned object that a resource is about to adopt, or nil.
func (s *sight) namesake(r *resource.Resource) *resource.Object {
	name := r.Key.Name
	switch spec := r.Spec.(type) {
	case *kinds.Port:
		name = *cmp.Or(spec.Name, &name)
	case *kinds.LoadBalancer:
		name = *cmp.Or(spec.Name, &name)
	}
	o := s.behind(r.Key.Cloud, r.Key.Kind, &resource.Ref{Existing: &resource.Filter{Name: name}})
	if o == nil || o.Marker != nil || r.Policy.Adopt != resource.AdoptByName {
		return nil
	}
	return o
}
