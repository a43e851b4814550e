package octavia

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

const providerList, zoneList, featureList = "load balancer provider", "load balancer zone", "load balancer feature"

// features lists those of the fields that are newer than Zed which this Octavia has.
func features(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	has, err := s.Supports(ctx, client.LoadBalancer, "2.29")
	if !has {
		return nil, err
	}
	return []rest.Attributes{{"name": []byte(`"securityGroups"`)}}, nil
}

func choices() []rest.ChoiceList {
	return []rest.ChoiceList{
		{Name: providerList, Service: client.LoadBalancer, Path: "lbaas/providers", Key: "providers", Attribute: "name"},
		{Name: featureList, Attribute: "name", Entries: features},
		{
			Name: zoneList, Service: client.LoadBalancer, Path: "lbaas/availabilityzones", Key: "availability_zones", Attribute: "name",
			Open: func(a rest.Attributes) bool { return rest.Get[bool](a, "enabled") },
		},
	}
}

// preflight of a replacement looks at the listeners too: a new balancer that can have none serves nobody.
func (b *LoadBalancer) preflight(change resource.Change[*LoadBalancer], view resource.View) error {
	if err := b.checkSecurityGroups(change.Have, view); err != nil || !change.New {
		return err
	}
	if flavor := resource.SpecOf[LoadBalancerFlavor](b.Flavor); flavor != nil && !flavor.Enabled {
		return fmt.Errorf("load balancer flavor %q is disabled; choose another", b.Flavor)
	}
	ip, err := b.address()
	err = cmp.Or(err, neutron.CheckPlace(b.Network, b.Subnet, ip))
	if err == nil && change.Replaces() && b.Subnet == nil {
		err = neutron.CheckSubnetExists(view, change.Object, b.Network, b.VIPAddress)
	}
	if err != nil || !change.Replaces() {
		return err
	}
	return cmp.Or(
		neutron.CheckNotReserved(view, b.Network, b.Subnet, ip),
		b.checkFlavorFits(change.Have),
		b.checkProviderServes(change.Have, view),
		b.checkRangesFit(),
		view.CheckChoice(providerList, b.Provider),
		view.CheckChoice(zoneList, b.AvailabilityZone),
	)
}

// checkSecurityGroups refuses groups that Octavia does not know, or that the provider would take and not apply.
func (b *LoadBalancer) checkSecurityGroups(was *LoadBalancer, view resource.View) error {
	if len(b.SecurityGroups) == 0 {
		return nil
	}
	if b.providerAfter(was) == ovn {
		return errors.New("provider ovn does not apply securityGroups; filter in the members' security groups, or use another provider")
	}
	return view.CheckChoice(featureList, "securityGroups")
}

// providerAfter returns the provider of a balancer that follows another, which may be nil. If nothing chooses one, the cloud's
// default does. No API tells that, so it is taken to be the old balancer's.
func (b *LoadBalancer) providerAfter(was *LoadBalancer) provider {
	if b.Provider != "" || was == nil {
		return provider(b.Provider)
	}
	sameFlavor := b.Flavor != nil && was.Flavor != nil && b.Flavor.ID == was.Flavor.ID
	if sameFlavor || b.Flavor == nil && was.Flavor == nil {
		return provider(was.Provider)
	}
	return ""
}

// checkFlavorFits refuses a flavor of another provider. Octavia tells only admins whose a flavor is, but the old balancer
// shows that of its own, and OVN has none.
func (b *LoadBalancer) checkFlavorFits(was *LoadBalancer) error {
	if b.Flavor == nil || b.Provider == "" {
		return nil
	}
	fits := provider(b.Provider) != ovn
	if was.Flavor != nil && was.Flavor.ID == b.Flavor.ID {
		fits = b.Provider == was.Provider
	}
	if !fits {
		return fmt.Errorf("load balancer flavor %q is not one of provider %q; leave out flavor or provider", b.Flavor, b.Provider)
	}
	return nil
}

// checkProviderServes refuses listeners that the new balancer's provider cannot have.
func (b *LoadBalancer) checkProviderServes(was *LoadBalancer, view resource.View) error {
	p := b.providerAfter(was)
	for _, l := range b.Listeners {
		err := p.checkListener(l, b.place(view))
		if err == nil && l.Monitor != nil {
			err = p.checkMonitor(l.Monitor.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRangesFit refuses allowed ranges of another IP version than the balancer's address.
func (b *LoadBalancer) checkRangesFit() error {
	place := b.VIPAddress
	subnet := resource.SpecOf[neutron.Subnet](b.Subnet)
	if subnet != nil {
		place = cmp.Or(place, subnet.CIDR)
	}
	for _, l := range b.Listeners {
		if place != "" && len(l.AllowedCIDRs) > 0 && rest.IsIPv6(l.AllowedCIDRs[0]) != rest.IsIPv6(place) {
			return fmt.Errorf("the allowedCIDRs of port %d are not of the same IP version as %s; change one of them", l.Port, place)
		}
	}
	return nil
}
