package compose

import (
	"cmp"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// observed is what a composite's Prepare sees of one cloud, for the few things that manifests alone cannot tell.
type observed struct {
	*resource.Estate
	view resource.View
	// err is the first failed listing that was asked for since it was last cleared.
	err error
}

func observe(e *resource.Estate, cloud string) *observed {
	return &observed{Estate: e, view: e.View(cloud)}
}

func (s *observed) objects(kind string) []*resource.Object {
	objects, err := s.view.All(kind)
	s.err = cmp.Or(s.err, err)
	return objects
}

// target returns the object that a reference names, or nil.
func (s *observed) target(kind string, ref *resource.Ref) *resource.Object {
	o, err := s.view.Target(kind, ref)
	s.err = cmp.Or(s.err, err)
	return o
}

// object returns what a resource has in the cloud, or nil.
func (s *observed) object(key resource.Key) *resource.Object {
	return s.target(key.Kind, &resource.Ref{Key: key})
}

// borrowed reports whether a bound reference names something that the manifests do not describe.
func (s *observed) borrowed(ref *resource.Ref) bool {
	r := s.Get(ref.Key)
	return ref.Existing != nil || r != nil && r.Existing != nil
}

// routers returns those that are connected to a subnet.
func (s *observed) routers(subnet *resource.Object) (routers []*resource.Object) {
	for _, o := range s.objects("RouterInterface") {
		link := o.Spec.(*neutron.RouterInterface)
		if link.Subnet.ID != subnet.ID {
			continue
		}
		if router := s.target("Router", &link.Router); router != nil {
			routers = append(routers, router)
		}
	}
	return routers
}
