package kinds

import (
	"cmp"
	"fmt"

	"github.com/osgitops/osgitops/internal/resource"
)

// CheckSuccession implements resource.Successor. It looks at the listeners too: a new balancer that can have none serves nobody.
func (b *LoadBalancer) CheckSuccession(old any, _ resource.Project) error {
	was := old.(*LoadBalancer)
	return cmp.Or(b.checkFlavorFits(was), b.checkProviderServes(was), b.checkRangesFit())
}

// checkFlavorFits refuses a flavor of another provider. Octavia tells only admins whose a flavor is, but the old balancer
// shows that of its own, and OVN has none.
func (b *LoadBalancer) checkFlavorFits(was *LoadBalancer) error {
	if b.Flavor == nil || b.Provider == "" {
		return nil
	}
	fits := b.Provider != "ovn"
	if was.Flavor != nil && was.Flavor.ID == b.Flavor.ID {
		fits = b.Provider == was.Provider
	}
	if !fits {
		return fmt.Errorf("load balancer flavor %q is not one of provider %q; leave out flavor or provider", b.Flavor, b.Provider)
	}
	return nil
}

// checkProviderServes refuses a move to OVN with listeners that no release of that provider can have.
func (b *LoadBalancer) checkProviderServes(was *LoadBalancer) error {
	if b.Provider != "ovn" || was.Provider == "ovn" {
		return nil
	}
	for _, l := range b.Listeners {
		if l.Protocol == "HTTP" || l.Protocol == "HTTPS" {
			return fmt.Errorf("provider ovn has no %s listeners; use TCP on port %d, or another provider", l.Protocol, l.Port)
		}
		if len(l.AllowedCIDRs) > 0 {
			return fmt.Errorf("provider ovn cannot enforce the allowedCIDRs of port %d; use another provider", l.Port)
		}
	}
	return nil
}

// checkRangesFit refuses allowed ranges of another IP version than the balancer's address.
func (b *LoadBalancer) checkRangesFit() error {
	place := b.VIPAddress
	subnet := specBehind[Subnet](b.Subnet)
	if subnet != nil {
		place = cmp.Or(place, subnet.CIDR)
	}
	for _, l := range b.Listeners {
		if place != "" && len(l.AllowedCIDRs) > 0 && isIPv6(l.AllowedCIDRs[0]) != isIPv6(place) {
			return fmt.Errorf("the allowedCIDRs of port %d are not of the same IP version as %s; change one of them", l.Port, place)
		}
	}
	return nil
}
