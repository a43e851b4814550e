package kinds

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Choice is a value that a service takes for some field, such as a zone. It is nothing but its object's name.
type Choice struct{}

func computeZoneKind() kind { return novaStyleZones("ComputeZone", client.Compute) }

func volumeZoneKind() kind { return novaStyleZones("VolumeZone", client.Volume) }

func novaStyleZones(name string, service client.Service) kind {
	return choiceKind(name, choiceDriver{
		service: service, path: "os-availability-zone", key: "availabilityZoneInfo", name: "zoneName",
		closed: func(a attributes) bool { return !attribute[bool](attribute[attributes](a, "zoneState"), "available") },
	})
}

// networkZoneKind has the zones of networks and of routers alike: OVN takes any for both, whatever its listing says.
func networkZoneKind() kind {
	return choiceKind("NetworkZone", choiceDriver{service: client.Network, path: "availability_zones", key: "availability_zones", name: "name"})
}

func loadBalancerZoneKind() kind {
	return choiceKind("LoadBalancerZone", choiceDriver{
		service: client.LoadBalancer, path: "lbaas/availabilityzones", key: "availability_zones", name: "name",
		closed: func(a attributes) bool { return !attribute[bool](a, "enabled") },
	})
}

func loadBalancerProviderKind() kind {
	return choiceKind("LoadBalancerProvider", choiceDriver{service: client.LoadBalancer, path: "lbaas/providers", key: "providers", name: "name"})
}

func choiceKind(name string, d choiceDriver) kind {
	return kind{resource.Kind{
		Name: name, Spec: reflect.TypeFor[Choice](), Service: string(d.service),
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true, Advisory: true,
	}, d}
}

type choiceDriver struct {
	readOnly
	service client.Service
	// key holds the entries in the reply, and name is the attribute that names one.
	path, key, name string
	// closed reports whether an entry takes no new objects for now.
	closed func(attributes) bool
}

var errUndisclosed = errors.New("the cloud does not list them")

func (d choiceDriver) list(ctx context.Context, s *session) (objects []*resource.Object, err error) {
	entries, err := s.list(ctx, client.Request{Service: d.service, Path: d.path}, d.key)
	refused := slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, client.Status(err))
	if err == nil && len(entries) == 0 && d.service == client.Network {
		refused, err = neutronHasZones(ctx, s)
	}
	if refused {
		return nil, errUndisclosed
	}
	for _, a := range entries {
		o := &resource.Object{ID: a.text(d.name), Name: a.text(d.name), Spec: &Choice{}, Foreign: true}
		if d.closed != nil && d.closed(a) {
			o.State = resource.Stalled
		}
		objects = append(objects, o)
	}
	return objects, err
}

// neutronHasZones tells a cloud without zones from one whose policy hides them, as both give an empty listing.
func neutronHasZones(ctx context.Context, s *session) (bool, error) {
	networks, networksErr := neutronNetworks().entries(ctx, s, nil)
	routers, routersErr := neutronRouters().entries(ctx, s, nil)
	return slices.ContainsFunc(slices.Concat(networks, routers), func(a attributes) bool {
		return len(a.inUse("availability_zones", "availability_zone_hints")) > 0
	}), cmp.Or(networksErr, routersErr)
}

func (d choiceDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	objects, err := d.list(ctx, s)
	return objectWithID(objects, id), err
}
