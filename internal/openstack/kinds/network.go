package kinds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Network is the spec of a Neutron network.
type Network struct {
	resource.Meta
	AdminStateUp          *bool    `json:"adminStateUp" api:"admin_state_up" doc:"Whether the network is switched on."`
	MTU                   int      `json:"mtu" api:"mtu" min:"68" max:"65535" doc:"The largest packet, in bytes."`
	PortSecurityEnabled   *bool    `json:"portSecurityEnabled" api:"port_security_enabled" doc:"The default for the network's new ports."`
	DNSDomain             *string  `json:"dnsDomain" api:"dns_domain" max:"255" doc:"The DNS domain of its ports."`
	Shared                *bool    `json:"shared" api:"shared" doc:"Whether every project may use it. Admins only."`
	External              *bool    `json:"external" api:"router:external" doc:"Whether routers may use it as their gateway. Admins only."`
	AvailabilityZoneHints []string `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" among:"NetworkZone" doc:"The zones in which to run its DHCP servers."`

	// subnets counts those of an observed network.
	subnets int
}

func networkKind() kind {
	return neutronKind[Network](resource.Kind{Duration: time.Second, Doc: "A layer 2 network."}, networkDriver{neutronNetworks()})
}

// Normalize implements resource.Normalizer.
func (n *Network) Normalize() {
	if n.DNSDomain != nil && *n.DNSDomain != "" {
		n.DNSDomain = new(strings.TrimSuffix(strings.ToLower(*n.DNSDomain), ".") + ".")
	}
}

// Cost implements resource.Coster.
func (*Network) Cost() map[string]int { return map[string]int{"network": 1} }

// checkExternal refuses a network that is known not to be external.
func checkExternal(network *resource.Ref) error {
	if spec := specBehind[Network](network); spec != nil && (spec.External == nil || !*spec.External) {
		return fmt.Errorf("network %s is not external; name one that is", network)
	}
	return nil
}

// checkGivesAddresses refuses another project's network that has no subnet. One of this project's may be about to get one.
func checkGivesAddresses(network *resource.Ref) error {
	spec := specBehind[Network](network)
	if spec != nil && network.Object.Foreign && spec.subnets == 0 {
		return fmt.Errorf("%s has no subnet to take an address from; choose another", networkWords(network))
	}
	return nil
}

func neutronNetworks() neutron[Network] {
	return neutron[Network]{
		path: "networks", one: "network", shared: true, extra: []string{"subnets", "availability_zones"}, beyond: []string{"qos_policy_id"},
		read: func(a attributes, n *Network, o *resource.Object) {
			n.subnets = len(attribute[[]string](a, "subnets"))
			n.Shared, n.External = cmp.Or(n.Shared, new(false)), cmp.Or(n.External, new(false))
			n.DNSDomain = cmp.Or(n.DNSDomain, new(""))
			o.Facts = map[string]any{"mtu": n.MTU}
		},
		write: func(w resource.Write, _ *Network, body map[string]any) {
			omitDefaults(w, body, map[string]any{"shared": false, "router:external": false, "dns_domain": "", "availability_zone_hints": []any{}})
		},
	}
}

type networkDriver struct{ neutron[Network] }

// list leaves out other projects' private networks, which an admin sees too.
func (d networkDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	networks, err := d.neutron.list(ctx, s)
	return slices.DeleteFunc(networks, func(o *resource.Object) bool {
		n := o.Spec.(*Network)
		return s.Admin && o.Foreign && !*n.Shared && !*n.External
	}), err
}
