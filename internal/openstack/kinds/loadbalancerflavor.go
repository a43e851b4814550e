package kinds

import (
	"context"
	"reflect"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// LoadBalancerFlavor is what Octavia shows of one of its flavors.
type LoadBalancerFlavor struct {
	Name    *string `json:"name" api:"name" doc:"The name."`
	Enabled bool    `json:"enabled" api:"enabled" doc:"Whether new load balancers may have it."`
}

func loadBalancerFlavorKind() kind {
	return kind{resource.Kind{
		Name: "LoadBalancerFlavor", Spec: reflect.TypeFor[LoadBalancerFlavor](), Service: string(client.LoadBalancer),
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true, Finite: true, Offered: anyNameOffered,
		Doc: "A size of load balancer that the cloud offers.",
	}, balancerFlavorDriver{}}
}

type balancerFlavorDriver struct{ readOnly }

func (balancerFlavorDriver) object(a attributes) *resource.Object {
	spec := &LoadBalancerFlavor{}
	a.decode(spec)
	return &resource.Object{ID: a.text("id"), Name: a.text("name"), Spec: spec, Foreign: true}
}

func (d balancerFlavorDriver) list(ctx context.Context, s *session) (objects []*resource.Object, err error) {
	entries, err := octaviaList(ctx, s, octaviaFlavors.path(), "flavors", nil)
	for _, a := range entries {
		objects = append(objects, d.object(a))
	}
	return objects, err
}

func (d balancerFlavorDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	a, err := octaviaFlavors.entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return d.object(a), nil
}
