package compose

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// floatingIP adds the floating IP that r asks for under the field at. It leads nowhere yet.
func (x *expansion) floatingIP(r *resource.Resource, suffix, at string, want *neutron.PublicAddress, c *cluster, tags []string) *resource.Resource {
	want = resource.Clone(want)
	spec := &neutron.FloatingIP{Tags: slices.Clone(tags), FloatingNetwork: want.FloatingNetwork, FloatingIP: want.Borrowed(), Pool: want.Pool}
	if c != nil && spec.Pool == nil && spec.FloatingIP == "" {
		spec.FloatingNetwork = cmp.Or(spec.FloatingNetwork, resource.Clone(c.spec.ExternalNetwork))
	}
	spec.Project = resource.Clone(resource.ProjectOf(r.Spec))
	part := r.Part("FloatingIP", suffix, spec)
	const origin = "floatingNetwork floatingIP"
	x.addPart(part, at+".floatingIP", shapes{"floatingIP": origin, "api": origin, "externalNetwork": "floatingNetwork", "tags": "tags"})
	return part
}

// routes holds the routers that the manifests connect each subnet to, and each network through its subnets.
type routes map[resource.Key][]resource.Ref

func newRoutes(resources []*resource.Resource) routes {
	connected := routes{}
	for _, r := range resources {
		if link, ok := r.Spec.(*neutron.RouterInterface); ok && r.Existing == nil {
			subnet := named(r, "Subnet", &link.Subnet)
			connected[subnet] = append(connected[subnet], link.Router)
		}
	}
	for _, r := range resources {
		if subnet, ok := r.Spec.(*neutron.Subnet); ok && r.Existing == nil {
			if subnet.Router != nil {
				connected[r.Key] = append(connected[r.Key], *subnet.Router)
			}
			network := named(r, "Network", &subnet.Network)
			connected[network] = append(connected[network], connected[r.Key]...)
		}
	}
	delete(connected, resource.Key{})
	return connected
}

// routedPort returns the first port that the manifests are surest a router connects to the floating IP's network.
// Where they cannot tell, prepareAddresses asks the cloud.
func (x *expansion) routedPort(r *resource.Resource, ports []*resource.Resource, ip *neutron.FloatingIP) *resource.Resource {
	const (
		unrouted = iota
		unknown
		routed
		routedThere
	)
	external := ip.FloatingNetwork
	if pool := specOf[neutron.FloatingIPPool](x, named(r, "FloatingIPPool", ip.Pool)); pool != nil {
		external = pool.FloatingNetwork
	}
	rank := func(port *resource.Resource) int {
		kind, ref := placeOf(port)
		place := named(r, kind, ref)
		best := unrouted
		if defined := x.byKey[place]; defined == nil || defined.Existing != nil {
			best = unknown
		}
		for _, ref := range x.routes[place] {
			switch router := specOf[neutron.Router](x, named(r, "Router", &ref)); {
			case router == nil:
				best = max(best, routed)
			case router.ExternalNetwork == nil:
			case external == nil || external.String() == router.ExternalNetwork.String():
				best = routedThere
			default:
				best = max(best, unknown)
			}
		}
		return best
	}
	return slices.MaxFunc(ports, func(a, b *resource.Resource) int { return rank(a) - rank(b) })
}

// placeOf returns a port's first subnet, else its network.
func placeOf(port *resource.Resource) (kind string, ref *resource.Ref) {
	spec := port.Spec.(*neutron.Port)
	for _, address := range spec.Addresses {
		if address.Subnet != nil {
			return "Subnet", address.Subnet
		}
	}
	return "Network", &spec.Network
}
