package kinds

import (
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// Network is the spec of a Neutron network.
type Network struct {
	resource.Meta
	AdminStateUp          *bool    `json:"adminStateUp" api:"admin_state_up" doc:"Whether the network is switched on."`
	MTU                   int      `json:"mtu" api:"mtu" min:"68" max:"65535" doc:"The largest packet, in bytes."`
	PortSecurityEnabled   *bool    `json:"portSecurityEnabled" api:"port_security_enabled" doc:"The default for the network's new ports."`
	DNSDomain             *string  `json:"dnsDomain" api:"dns_domain" max:"255" doc:"The DNS domain of its ports, ending in a dot."`
	Shared                *bool    `json:"shared" api:"shared" doc:"Whether every project may use it. Admins only."`
	External              *bool    `json:"external" api:"router:external" doc:"Whether routers may use it as their gateway. Admins only."`
	AvailabilityZoneHints []string `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" doc:"The zones in which to run its DHCP servers."`
}

func networkKind() kind {
	return kind{resource.Kind{
		Name: "Network", Spec: reflect.TypeFor[Network](), Service: string(cloud.Network), Duration: time.Second,
		Doc: "A layer 2 network.",
	}, neutron[Network]{path: "networks", one: "network", shared: true}}
}

// Cost implements resource.Coster.
func (*Network) Cost() map[string]int { return map[string]int{"network": 1} }
