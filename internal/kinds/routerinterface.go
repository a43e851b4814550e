package kinds

import "github.com/osgitops/osgitops/internal/resource"

// RouterInterface is the spec of the connection between a subnet and a router.
type RouterInterface struct {
	Subnet resource.Ref `json:"subnet" ref:"Subnet,parent" spec:"required,immutable" doc:"The subnet. The router takes its gateway address."`
	Router resource.Ref `json:"router" ref:"Router,parent" spec:"required,immutable" doc:"The router."`
}
