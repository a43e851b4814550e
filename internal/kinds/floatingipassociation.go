package kinds

import "github.com/osgitops/osgitops/internal/resource"

// FloatingIPAssociation is the spec of the link between a floating IP and a port.
type FloatingIPAssociation struct {
	FloatingIP resource.Ref  `json:"floatingIP" ref:"FloatingIP,parent,dies" spec:"required,immutable" doc:"The floating IP."`
	Port       *resource.Ref `json:"port" ref:"Port,dies" spec:"immutable" doc:"The port that it leads to."`
	FixedIP    string        `json:"fixedIP" format:"ip" doc:"The port's address that it leads to."`
	Balancer   *resource.Ref `json:"balancer" ref:"LoadBalancer" spec:"local" doc:"The load balancer whose port it is."`
}
