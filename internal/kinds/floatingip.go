package kinds

import "github.com/osgitops/osgitops/internal/resource"

// FloatingIP is the spec of a floating IP. It has no name: its object is called by its address.
type FloatingIP struct {
	Description     string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Tags            []string      `json:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
	FloatingNetwork *resource.Ref `json:"floatingNetwork" api:"floating_network_id" ref:"Network,external" spec:"immutable" doc:"The external network to take it from. Default: the only one."`
	FloatingSubnet  *resource.Ref `json:"floatingSubnet" api:"subnet_id" ref:"Subnet" spec:"immutable,writeonly" doc:"The subnet of that network to take it from."`
	FloatingIP      string        `json:"floatingIP" api:"floating_ip_address" format:"ip" spec:"immutable" doc:"The address. One that the project already has is borrowed: associated, but never marked or released. Only admins can ask for one that the project lacks."`
	Pool            *resource.Ref `json:"pool" ref:"FloatingIPPool" spec:"parts" doc:"The pool to claim it from, in place of the three fields above."`
	Port            *resource.Ref `json:"port" ref:"Port" spec:"parts" doc:"The port that it leads to. Left out, it leads nowhere."`
	FixedIP         string        `json:"fixedIP" format:"ip" spec:"parts" doc:"Which of that port's addresses it leads to. Default: the first IPv4 one."`

	Balancer   *resource.Ref `json:"balancer" ref:"LoadBalancer" spec:"parts,internal" doc:"The load balancer that it leads to, in place of a port."`
	Candidates []Candidate   `json:"candidates" spec:"parts,internal" doc:"In place of a port, several: it stays on the one that has it, and otherwise goes to the first."`
}

// Candidate is a port that may hold a floating IP.
type Candidate struct {
	Port   resource.Ref  `json:"port" ref:"Port" spec:"required" doc:"The port."`
	Server *resource.Ref `json:"server" ref:"Server" doc:"The server that must be ready before the port gets the address."`
}
