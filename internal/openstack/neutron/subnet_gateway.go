package neutron

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron changes no gateway that a router has. So a subnet offers its gateway and a router's interface needs it, and the planner
// removes the interface for the change. Giving the router's port the new address would be gentler, and Neutron accepts that, but
// neither OVN in 2025.1 nor an L3 agent is told of it.

func offersGateway(network resource.Ref, ip string) resource.Link {
	return resource.Offers("gateway", network, resource.Literal(ip))
}

func needsGateway(address resource.Address) resource.Link {
	return resource.Needs("gateway", resource.Literal(address.Network), resource.Literal(address.IP))
}

// usualGateway is where Neutron puts the gateway of a new subnet.
func (s *Subnet) usualGateway() netip.Addr {
	own := s.prefix().Addr()
	if own.Is6() {
		return own
	}
	return own.Next()
}

func (s *Subnet) inPool(ip netip.Addr) bool {
	return slices.ContainsFunc(s.AllocationPools, func(pool AllocationPool) bool { return pool.contains(ip) })
}

// implies keeps the gateway out of the pools where a manifest states only one of the two. The other gives way, as it would in a
// new subnet. A router asks for a gateway, too.
func (s *Subnet) implies(have *Subnet, ignored []string) *Subnet {
	implied := *s
	implied.HostRoutes = s.routesWithPeers(have)
	unfit := s.inPool(rest.IP(have.Gateway)) || have.Gateway == noGateway && s.Router != nil
	usual := s.usualGateway()
	if s.CIDR == "" {
		usual = have.usualGateway()
	}
	if s.Gateway == "" && unfit && !s.inPool(usual) && !slices.Contains(ignored, "gateway") {
		implied.Gateway = usual.String()
	}
	if s.AllocationPools == nil && have.inPool(rest.IP(implied.Gateway)) && !slices.Contains(ignored, "gateway") {
		implied.AllocationPools = have.poolsAround(rest.IP(implied.Gateway))
	}
	return &implied
}

// poolsAround returns the pools of an observed subnet as they must be for another gateway. Pools that were all but the gateway
// stay so: 10.0.0.2-254 becomes 10.0.0.1-253 for the gateway 10.0.0.254. Others only lose that address.
func (s *Subnet) poolsAround(gateway netip.Addr) []AllocationPool {
	pools := slices.SortedFunc(slices.Values(s.AllocationPools), func(a, b AllocationPool) int { return rest.IP(a.Start).Compare(rest.IP(b.Start)) })
	whole := []AllocationPool{s.hostAddresses()}
	if slices.Equal(pools, withoutAddress(whole, rest.IP(s.Gateway))) {
		pools = whole
	}
	return withoutAddress(pools, gateway)
}

// hostAddresses is the pool of a subnet that has no gateway.
func (s *Subnet) hostAddresses() AllocationPool {
	bytes := s.prefix().Addr().AsSlice()
	for bit := s.prefix().Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 1 << (7 - bit%8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	if !s.usable(last) {
		last = last.Prev()
	}
	return AllocationPool{Start: s.prefix().Addr().Next().String(), End: last.String()}
}

func withoutAddress(pools []AllocationPool, ip netip.Addr) []AllocationPool {
	left := []AllocationPool{}
	for _, pool := range pools {
		if !pool.contains(ip) {
			left = append(left, pool)
			continue
		}
		if rest.IP(pool.Start) != ip {
			left = append(left, AllocationPool{Start: pool.Start, End: ip.Prev().String()})
		}
		if rest.IP(pool.End) != ip {
			left = append(left, AllocationPool{Start: ip.Next().String(), End: pool.End})
		}
	}
	return left
}

// writeGateway adds the gateway to a create or an update. Pools that only give way to it are drift to the planner, and a drift
// policy may have left them as they are, so they are worked out here too.
func (s *Subnet) writeGateway(w resource.Write, attrs map[string]any) {
	attrs["gateway_ip"] = s.Gateway
	if s.Gateway == noGateway {
		attrs["gateway_ip"] = nil
	}
	if w.Object == nil || w.Changes("allocationPools") || !s.inPool(rest.IP(s.Gateway)) {
		return
	}
	pools := w.Object.Spec.(*Subnet).poolsAround(rest.IP(s.Gateway))
	attrs["allocation_pools"] = rest.Body(resource.Write{Spec: &Subnet{AllocationPools: pools}})["allocation_pools"]
}

// checkUpdate refuses an update that Neutron would refuse, or after which a router could not return. The router has left by then.
func (s *Subnet) checkUpdate(change resource.Change[*Subnet], view resource.View) error {
	if s.inPool(rest.IP(s.Gateway)) {
		return fmt.Errorf("its gateway %s would lie in its allocationPools; state both, with the gateway outside the pools, "+
			"and list neither in policy.ignoreFields", s.Gateway)
	}
	if s.Gateway == change.Have.Gateway {
		return nil
	}
	for _, r := range view.Resources("RouterInterface") {
		link := r.Spec.(*RouterInterface)
		subnet, _ := view.Target("Subnet", &link.Subnet)
		if link.Port != nil || cmp.Or(subnet, view.Adopting(link.Subnet.Key)) != change.Object {
			continue
		}
		if err := cmp.Or(s.checkRouterCanReturn(link.Router, change.Object.ID, view), s.checkUsualLimits(change.Have)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Subnet) checkRouterCanReturn(router resource.Ref, subnetID string, view resource.View) error {
	if !s.prefix().Contains(rest.IP(s.Gateway)) {
		return fmt.Errorf("router %s needs a gateway within %s, and it would be %s; choose one, or disconnect the router", router, s.CIDR, s.Gateway)
	}
	for _, r := range view.Resources("Route") {
		route := r.Spec.(*Route)
		if route.Router.Key == router.Key && route.NextHop == s.Gateway {
			return fmt.Errorf("router %s has a route to %s, and cannot be its own next hop; change the route, or choose another gateway", router, route)
		}
	}
	ports, err := view.All("Port")
	if err != nil {
		return err
	}
	isGateway := func(a resource.Address) bool { return a.Subnet == subnetID && rest.IP(a.IP) == rest.IP(s.Gateway) }
	for _, port := range ports {
		if !slices.ContainsFunc(port.Addresses, isGateway) || isInterfaceOf(port, router, view) {
			continue
		}
		holder := fmt.Sprintf("port %q (%s); free that address, or choose another", port.Name, port.ID)
		if port.Purpose.Name != "" {
			holder = fmt.Sprintf("%s (%s); %s", port.Purpose.Name, port.ID, chooseAnother)
		}
		return resource.Errorf(resource.Waiting, "router %s needs the gateway %s, which is taken by %s", router, s.Gateway, holder)
	}
	return nil
}

func isInterfaceOf(port *resource.Object, router resource.Ref, view resource.View) bool {
	o, _ := view.Target("Router", &router)
	return o != nil && port.Outputs["deviceID"] == o.ID
}
