package kinds

import "github.com/osgitops/osgitops/internal/resource"

// Router is the spec of a Neutron router.
type Router struct {
	resource.Meta
	ExternalNetwork       *resource.Ref `json:"externalNetwork" ref:"Network,external" spec:"always" doc:"The external network that its gateway is on. Left out, it has no gateway."`
	AdminStateUp          *bool         `json:"adminStateUp" api:"admin_state_up" doc:"Whether the router is switched on."`
	Routes                []StaticRoute `json:"routes" spec:"parts,set" doc:"Static routes. Each next hop must be on a subnet that the router is connected to."`
	Distributed           *bool         `json:"distributed" api:"distributed" spec:"immutable,writeonly" doc:"Whether it runs on every compute host. Admins only."`
	AvailabilityZoneHints []string      `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" doc:"The zones in which to run it."`
}
