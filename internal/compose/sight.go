package compose

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// sight is what a composite's Prepare sees of the clouds, for the few things that manifests alone cannot tell.
type sight struct {
	*resource.Estate
	catalog resource.Catalog
	at      map[resource.Key]int
	marked  map[resource.Key]*resource.Object
	// err is the first failed listing that was asked for since it was last cleared.
	err error
}

func newSight(e *resource.Estate) *sight {
	s := &sight{Estate: e, catalog: kinds.Catalog(), at: make(map[resource.Key]int, len(e.Resources)), marked: map[resource.Key]*resource.Object{}}
	for i, r := range e.Resources {
		s.at[r.Key] = i
	}
	for scope, listing := range e.Snapshot.Listings {
		for _, o := range listing.Objects {
			if s.owns(o) {
				key, _ := o.Marker.In(scope.Cloud)
				s.marked[key] = o
			}
		}
	}
	return s
}

func (s *sight) owns(o *resource.Object) bool { return o.Marker != nil && o.Marker.Owner == s.Owner }

func (s *sight) resource(key resource.Key) *resource.Resource {
	if i, ok := s.at[key]; ok {
		return s.Resources[i]
	}
	return nil
}

// edit replaces a resource with a copy that may be changed, and returns that.
func (s *sight) edit(key resource.Key) *resource.Resource {
	own := *s.resource(key)
	own.Spec = resource.Clone(own.Spec)
	s.Resources[s.at[key]] = &own
	return &own
}

func (s *sight) objects(cloud, kind string) []*resource.Object {
	listing := s.Snapshot.Listings[resource.Scope{Cloud: cloud, Kind: kind}]
	if listing.Err != nil && s.err == nil {
		s.err = fmt.Errorf("the %s listing is not known", resource.Lower(kind))
	}
	return listing.Objects
}

// object returns what a resource has in the cloud, or nil.
func (s *sight) object(key resource.Key) *resource.Object {
	r, objects := s.resource(key), s.objects(key.Cloud, key.Kind)
	switch {
	case r == nil:
		return nil
	case r.Existing != nil:
		return s.lookup(key.Cloud, key.Kind, r.Existing)
	case s.marked[key] != nil:
		return s.marked[key]
	case s.marked[r.Former] != nil:
		return s.marked[r.Former]
	}
	if record := s.Records[key]; record != nil {
		if i := slices.IndexFunc(objects, func(o *resource.Object) bool { return o.ID == record.ID }); i >= 0 {
			return objects[i]
		}
	}
	return nil
}

// lookup returns the one object that passes a filter, or nil.
func (s *sight) lookup(cloud, kind string, filter *resource.Filter) (found *resource.Object) {
	k := s.catalog.Kind(kind)
	for _, o := range s.objects(cloud, kind) {
		if !s.owns(o) && filter.Matches(k, o) {
			if found != nil {
				return nil
			}
			found = o
		}
	}
	return found
}

// behind returns the object that a bound reference names, or nil.
func (s *sight) behind(cloud, kind string, ref *resource.Ref) *resource.Object {
	switch {
	case ref == nil:
		return nil
	case ref.Existing != nil:
		return s.lookup(cloud, kind, ref.Existing)
	}
	return s.object(ref.Key)
}

// borrowed reports whether a bound reference names something that the manifests do not describe.
func (s *sight) borrowed(ref *resource.Ref) bool {
	r := s.resource(ref.Key)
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
