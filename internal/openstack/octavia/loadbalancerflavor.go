package octavia

import (
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// LoadBalancerFlavor is what Octavia shows of one of its flavors.
type LoadBalancerFlavor struct {
	Name    *string `json:"name" api:"name" doc:"The name."`
	Enabled bool    `json:"enabled" api:"enabled" doc:"Whether new load balancers may have it."`
}

// LoadBalancerFlavorKind defines LoadBalancerFlavor.
func LoadBalancerFlavorKind() rest.Kind {
	flavors := collection[LoadBalancerFlavor]("flavor")
	flavors.Query, flavors.States = nil, nil // a flavor is no project's, and has no status
	return flavors.Define(resource.Def[*LoadBalancerFlavor]{
		Doc:       "A size of load balancer that the cloud offers.",
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true, Finite: true,
		Offered: resource.AnyName,
	}, rest.Driver{})
}
