// Package neutron has the kinds of OpenStack's network service, each in a file with its spec, its definition and its driver.
package neutron

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// service holds the habits of Neutron's collections. Tags are not sent with a create, as many clouds refuse them there.
func service() rest.Service {
	return rest.Service{
		Type: client.Network, Foreign: isForeign, Status: "status", Marker: rest.InDescription(), Selects: true, Bulk: true, TagsApart: true,
		CheckEmpty: checkNotHidden,
	}
}

func isForeign(s *rest.Session, a rest.Attributes) bool {
	return a.Text("project_id") != s.ProjectID && a.Text("tenant_id") != s.ProjectID
}

// says reports whether Neutron refused a call with an error of that type, or with that phrase in its message.
func says(err error, phrase string) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && (e.Type == phrase || strings.Contains(e.Message, phrase))
}

func watchQoS() rest.Watch { return rest.Watching("qosPolicy", "qos_policy_id", nil) }

const zoneList = "network zone"

// zones are those of networks and of routers alike: OVN takes any for both, whatever its listing says.
func zones() []rest.ChoiceList {
	return []rest.ChoiceList{{Name: zoneList, Service: client.Network, Path: "availability_zones", Key: "availability_zones", Attribute: "name", Hidden: usesZones}}
}

// usesZones tells a cloud whose policy hides its zones from one that has none, as both give an empty listing.
func usesZones(ctx context.Context, s *rest.Session) (bool, error) {
	networkEntries, networksErr := networks().Entries(ctx, s, nil)
	routerEntries, routersErr := routers().Entries(ctx, s, nil)
	if rest.IsUnavailable(routersErr) {
		routersErr = nil
	}
	inZone := func(a rest.Attributes) bool { return len(a.InUse("availability_zones", "availability_zone_hints")) > 0 }
	return slices.ContainsFunc(slices.Concat(networkEntries, routerEntries), inZone), cmp.Or(networksErr, routersErr)
}

// objectOf returns the object that a desired resource has or is about to adopt by its ID, or nil, also if that is not known.
func objectOf(view resource.View, r *resource.Resource) *resource.Object {
	o, _ := view.Target(r.Key.Kind, new(r.Ref()))
	return o
}
