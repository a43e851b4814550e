package kinds

import "github.com/osgitops/osgitops/internal/resource"

// FloatingIPPool is the spec of a set of floating IPs that pass from claim to claim. It is no cloud object.
type FloatingIPPool struct {
	FloatingNetwork *resource.Ref `json:"floatingNetwork" ref:"Network,external" doc:"The external network to take new addresses from. Default: the only one."`
	PreAllocated    []string      `json:"preAllocated" format:"ip" doc:"Addresses that the project already has. They are handed out first and never released; a missing one is skipped and reported."`
	MaxIPs          *int          `json:"maxIPs" min:"0" doc:"How many addresses may be claimed at once, pre-allocated ones included. Further claims wait. Default: no limit."`
	ReclaimPolicy   string        `json:"reclaimPolicy" enum:"retain,delete" default:"retain" doc:"Whether an address that comes back is kept for the next claim, or released."`
}
