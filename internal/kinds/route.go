package kinds

import "github.com/osgitops/osgitops/internal/resource"

// StaticRoute is an entry of a router's routes or of a subnet's host routes.
type StaticRoute struct {
	Destination string `json:"destination" api:"destination" format:"cidr" spec:"required,immutable" doc:"The address range to reach."`
	NextHop     string `json:"nextHop" api:"nexthop" format:"ip" spec:"required,immutable" doc:"The address to send its packets to."`
}

// Route is the spec of one of a router's static routes.
type Route struct {
	Router resource.Ref `json:"router" ref:"Router,parent,dies" spec:"required,immutable" doc:"The router."`
	StaticRoute
}
