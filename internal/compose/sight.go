package compose

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// sight is what a composite's Prepare sees of the clouds, for the few things that manifests alone cannot tell.
type sight struct {
	*kinds.Survey
	// err is the first failed listing that was asked for since it was last cleared.
	err error
}

func newSight(e *resource.Estate) *sight { return &sight{Survey: kinds.NewSurvey(e)} }

func (s *sight) objects(cloud, kind string) []*resource.Object {
	listing := s.Snapshot.Listings[resource.Scope{Cloud: cloud, Kind: kind}]
	if listing.Err != nil && s.err == nil {
		s.err = fmt.Errorf("the %s listing is not known", resource.Lower(kind))
	}
	return listing.Objects
}

// behind returns the object that a bound reference names, or nil.
func (s *sight) behind(cloud, kind string, ref *resource.Ref) *resource.Object {
	if ref == nil || s.objects(cloud, kind) == nil {
		return nil
	}
	return s.Target(cloud, kind, ref)
}

// object returns what a resource has in the cloud, or nil.
func (s *sight) object(key resource.Key) *resource.Object {
	return s.behind(key.Cloud, key.Kind, &resource.Ref{Key: key})
}

// borrowed reports whether a bound reference names something that the manifests do not describe.
func (s *sight) borrowed(ref *resource.Ref) bool {
	r := s.Resource(ref.Key)
	return ref.Existing != nil || r != nil && r.Existing != nil
}

// routers returns those that are connected to a subnet.
func (s *sight) routers(cloud string, subnet *resource.Object) (routers []*resource.Object) {
	for _, o := range s.objects(cloud, "RouterInterface") {
		if link := o.Spec.(*kinds.RouterInterface); link.Subnet.ID == subnet.ID {
			for _, router := range s.objects(cloud, "Router") {
				if router.ID == link.Router.ID {
					routers = append(routers, router)
				}
			}
		}
	}
	return routers
}
