package octavia

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// provider is the driver that runs a load balancer. No API tells what one can do, so this file says what the two that come with
// OpenStack refuse. Any other, and one that is not known yet, is taken to accept everything.
type provider string

const ovn provider = "ovn"

// providerOf returns the provider of a part's balancer. Once that exists, it is known even if the cloud chose it.
func providerOf(balancer *resource.Ref) provider {
	if spec := resource.SpecOf[LoadBalancer](balancer); spec != nil {
		return provider(spec.Provider)
	}
	return ""
}

func (p provider) isAmphora() bool {
	return slices.Contains([]provider{"amphora", "amphorav1", "amphorav2", "octavia"}, p)
}

// checkListener refuses an entry of listeners if the provider lacks anything that its listener, its pool or its members need.
func (p provider) checkListener(l Listener, vip vipPlace) error {
	if p == ovn && l.Protocol == TerminatedHTTPS {
		return fmt.Errorf("provider ovn cannot terminate TLS; use TCP on port %d and give the members the certificate, or use another provider", l.Port)
	}
	if p == ovn && (l.readsHTTP() || l.Protocol == "HTTPS") {
		return fmt.Errorf("provider ovn has no %s listeners; use TCP on port %d, or another provider", l.Protocol, l.Port)
	}
	if p == ovn && len(l.AllowedCIDRs) > 0 {
		return fmt.Errorf("provider ovn cannot enforce the allowedCIDRs of port %d, and a listener is never made without its allowedCIDRs; "+
			"use another provider, or filter in the members' security groups", l.Port)
	}
	err := p.checkBackend(l.Backend, l.Protocol, vip)
	for _, route := range l.Routes {
		err = cmp.Or(err, p.checkBackend(route.Backend, l.Protocol, vip))
	}
	if err != nil {
		return fmt.Errorf("port %d: %w", l.Port, err)
	}
	return nil
}

func (p provider) checkBackend(b Backend, listener string, vip vipPlace) error {
	err := cmp.Or(p.checkPool(b.PoolProtocol(listener), b.Algorithm, b.SessionPersistence), p.checkMemberTLS(b.MemberTLS.isOn()))
	for _, member := range b.Members {
		err = cmp.Or(err, p.checkMember(member.Address, false, listener, vip), p.checkMonitorTarget(member.MonitorAddress, member.MonitorPort))
	}
	return err
}

// checkPool takes an empty algorithm for the provider's default.
func (p provider) checkPool(protocol, algorithm string, persistence *SessionPersistence) error {
	switch {
	case p == ovn && protocol != "TCP" && !isDatagrams(protocol):
		return fmt.Errorf("provider ovn cannot speak %s to members; leave memberProtocol out, or use another provider", protocol)
	case p == ovn && algorithm != "" && algorithm != "SOURCE_IP_PORT":
		return fmt.Errorf("provider ovn has no algorithm %s; leave algorithm out, or use another provider", algorithm)
	case p.isAmphora() && algorithm == "SOURCE_IP_PORT":
		return fmt.Errorf("provider %s has no algorithm SOURCE_IP_PORT; use SOURCE_IP, or leave algorithm out", p)
	case p == ovn && persistence != nil && persistence.Type != "SOURCE_IP" && persistence.Type != None:
		return fmt.Errorf("provider ovn has no sessionPersistence of type %s; use SOURCE_IP, or another provider", persistence.Type)
	}
	return nil
}

// checkMonitor takes an empty type for the listener's default.
func (p provider) checkMonitor(monitorType string) error {
	if p == ovn && !slices.Contains([]string{"", None, "TCP", "UDP-CONNECT"}, monitorType) {
		return fmt.Errorf("provider ovn has no %s monitors; use TCP, UDP-CONNECT or none, or another provider", monitorType)
	}
	return nil
}

func (p provider) checkMonitorTarget(address string, port *int) error {
	if p == ovn && (address != "" || port != nil) {
		return errors.New("provider ovn checks a member only where it serves; leave out monitorPort and monitorAddress, or use another provider")
	}
	return nil
}

// checkMember passes an address that is not known yet. hasSubnet says that the member's subnet is sent with it, as a server's is.
func (p provider) checkMember(address string, hasSubnet bool, protocol string, vip vipPlace) error {
	ip := rest.IP(address)
	if !ip.IsValid() || !vip.subnet.IsValid() {
		return nil
	}
	mixed := ip.Is6() != vip.subnet.Addr().Is6() && !vip.several
	switch {
	case mixed && (p == ovn || p.isAmphora() && isDatagrams(protocol)):
		return fmt.Errorf("provider %s cannot pass %s from %s to the member %s, which is of the other IP version; give it an address of the same",
			p, protocol, vip.subnet, address)
	case p == ovn && !hasSubnet && !vip.subnet.Contains(ip):
		return fmt.Errorf("provider ovn takes a member by address only in the load balancer's subnet, and %s is not in %s; "+
			"name its server, or use another provider", address, vip.subnet)
	}
	return nil
}

// vipPlace is where a load balancer's address is.
type vipPlace struct {
	// subnet is not valid while it is not known.
	subnet netip.Prefix
	// several says that someone gave the balancer further addresses, which may be of the other IP version.
	several bool
}

// place returns where the balancer's address is, or will be.
func (b *LoadBalancer) place(view resource.View) (place vipPlace) {
	subnet := resource.SpecOf[neutron.Subnet](b.Subnet)
	if subnet == nil {
		// Without the subnet these checks pass. The planner itself holds what rests on a listing that failed.
		o, _ := view.Target("Subnet", b.Subnet)
		subnet = resource.SpecOf[neutron.Subnet](&resource.Ref{Object: o})
	}
	if subnet != nil {
		place.subnet, _ = netip.ParsePrefix(subnet.CIDR)
	}
	return place
}

// placeOf is place for the balancer of a part.
func placeOf(balancer *resource.Ref, view resource.View) vipPlace {
	spec := resource.SpecOf[LoadBalancer](balancer)
	if spec == nil {
		return vipPlace{}
	}
	place := spec.place(view)
	place.several = slices.Contains(balancer.Object.Unsupported, "additional_vips")
	return place
}
