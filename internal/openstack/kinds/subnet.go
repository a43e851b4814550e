package kinds

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Subnet is the spec of a Neutron subnet.
type Subnet struct {
	resource.Meta
	Network         resource.Ref     `json:"network" api:"network_id" ref:"Network" spec:"required,immutable" doc:"The network that it is on."`
	CIDR            string           `json:"cidr" api:"cidr" format:"cidr" spec:"required,immutable" doc:"Its address range, which also gives the IP version."`
	Gateway         string           `json:"gateway" doc:"The gateway's address, or none. Default: one at the start of the range."`
	AllocationPools []AllocationPool `json:"allocationPools" api:"allocation_pools" spec:"set" doc:"The ranges from which ports get addresses. Default: all but the gateway."`
	EnableDHCP      *bool            `json:"enableDHCP" api:"enable_dhcp" doc:"Whether servers are given their addresses by DHCP."`
	DNSNameservers  []string         `json:"dnsNameservers" api:"dns_nameservers" format:"ip" spec:"always" doc:"The DNS servers that DHCP announces, in order."`
	HostRoutes      []StaticRoute    `json:"hostRoutes" api:"host_routes" spec:"always,set" doc:"The routes that DHCP announces."`
	IPv6            *IPv6Modes       `json:"ipv6" spec:"immutable" doc:"How an IPv6 subnet's addresses are configured."`
	Router          *resource.Ref    `json:"router" ref:"Router" spec:"parts" doc:"A router to connect it to. This is short for a RouterInterface."`
}

// AllocationPool is a range of a subnet's addresses.
type AllocationPool struct {
	Start string `json:"start" api:"start" format:"ip" spec:"required" doc:"The first address."`
	End   string `json:"end" api:"end" format:"ip" spec:"required" doc:"The last address."`
}

// IPv6Modes says how hosts get their IPv6 addresses.
type IPv6Modes struct {
	AddressMode string `json:"addressMode" api:"ipv6_address_mode" enum:"slaac,dhcpv6-stateful,dhcpv6-stateless" doc:"How ports get their addresses."`
	RAMode      string `json:"raMode" api:"ipv6_ra_mode" enum:"slaac,dhcpv6-stateful,dhcpv6-stateless" doc:"What the router advertises."`
}

const noGateway = "none"

func subnetKind() kind {
	return neutronKind[Subnet](resource.Kind{
		Duration: time.Second, Doc: "A range of addresses on a network.",
	}, subnetDriver{neutronSubnets()})
}

// Normalize implements resource.Normalizer.
func (s *Subnet) Normalize() {
	if strings.EqualFold(s.Gateway, noGateway) {
		s.Gateway = noGateway
	} else if ip, err := resource.Format("ip", s.Gateway); err == nil {
		s.Gateway = ip
	}
	if s.IPv6 != nil && *s.IPv6 == (IPv6Modes{}) {
		s.IPv6 = nil
	}
	s.DNSNameservers, s.HostRoutes = resource.WithoutRepeats(s.DNSNameservers), resource.WithoutRepeats(s.HostRoutes)
}

func (s *Subnet) prefix() netip.Prefix {
	prefix, _ := netip.ParsePrefix(s.CIDR)
	return prefix
}

// automatic reports whether Neutron gives every port of the network an address here, made from its MAC address.
func (s *Subnet) automatic() bool {
	stateless := func(mode string) bool { return mode == "slaac" || mode == "dhcpv6-stateless" }
	return s.IPv6 != nil && (stateless(s.IPv6.AddressMode) || stateless(s.IPv6.RAMode))
}

// usable reports whether a host can have the address: it is neither the subnet's own nor its broadcast address.
func (s *Subnet) usable(ip netip.Addr) bool {
	prefix := s.prefix()
	if prefix.Bits() >= ip.BitLen()-1 {
		return prefix.Contains(ip)
	}
	return prefix.Contains(ip) && ip != prefix.Addr() && (ip.Is6() || prefix.Contains(ip.Next()))
}

// checkPlace refuses an address, which may be left out, in a subnet that is not on the network or does not have it.
func checkPlace(network, subnet *resource.Ref, ip string) error {
	switch spec := specBehind[Subnet](subnet); {
	case spec == nil || spec.CIDR == "":
	case !spec.isOn(network):
		return fmt.Errorf("subnet %s is not on %s", subnet, networkWords(network))
	case ip != "" && !spec.usable(ipOf(ip)):
		return fmt.Errorf("%s is not a host address in subnet %s (%s)", ip, subnet, spec.CIDR)
	}
	return nil
}

// isOn reports whether the subnet is on a network, which may be left out, or yet to be made.
func (s *Subnet) isOn(network *resource.Ref) bool {
	return network == nil || network.IsZero() || s.Network.ID == network.ID && (network.ID != "" || s.Network.Key == network.Key)
}

// addressClaim is that of whatever has an address on a network.
func addressClaim(ip, networkID string) []string {
	return claimOn("address", ip, "on network", networkID)
}

// ipOf reads an address that has passed its check. Anything else is the zero address, which no range contains.
func ipOf(text string) netip.Addr {
	ip, _ := netip.ParseAddr(text)
	return ip
}

func (p AllocationPool) contains(ip netip.Addr) bool {
	return ip.IsValid() && ipOf(p.Start).Compare(ip) <= 0 && ip.Compare(ipOf(p.End)) <= 0
}

// Validate implements resource.Validator.
func (s *Subnet) Validate(errs *resource.FieldErrors) {
	own, dhcp := s.prefix().Addr(), s.EnableDHCP == nil || *s.EnableDHCP
	if dhcp && s.prefix().Bits() > own.BitLen()-2 {
		errs.Add("cidr", "%s is too small for DHCP; use a larger range, or set enableDHCP: false", s.CIDR)
	}
	for _, server := range s.DNSNameservers {
		if ipOf(server).Is4() != own.Is4() {
			errs.Add("dnsNameservers", "the name server %s is not of the same IP version as %s", server, s.CIDR)
		}
	}
	for _, route := range s.HostRoutes {
		if ipOf(route.NextHop).Is4() != own.Is4() {
			errs.Add("hostRoutes", "the route to %s is not of the same IP version as %s", route.Destination, s.CIDR)
		}
	}
	s.validatePools(errs, s.validateGateway(errs))
	switch modes := s.IPv6; {
	case modes == nil:
	case own.Is4():
		errs.Add("ipv6", "ipv6 is set, but %s is an IPv4 range", s.CIDR)
	case !dhcp:
		errs.Add("ipv6", "Neutron takes the modes of ipv6 only with DHCP; remove them, or enableDHCP: false")
	case modes.AddressMode != "" && modes.RAMode != "" && modes.AddressMode != modes.RAMode:
		errs.Add("ipv6.raMode", "addressMode is %s and raMode is %s; make them the same, or leave one out", modes.AddressMode, modes.RAMode)
	case s.automatic() && s.prefix().Bits() != 64:
		errs.Add("cidr", "hosts can make their own addresses only in a /64, and this is %s", s.CIDR)
	}
}

// validateGateway returns the gateway's address, if the spec gives one.
func (s *Subnet) validateGateway(errs *resource.FieldErrors) netip.Addr {
	ip, own := ipOf(s.Gateway), s.prefix().Addr()
	switch {
	case s.Gateway == "":
	case s.Gateway == noGateway:
		if s.Router != nil {
			errs.Add("router", "a router needs the gateway's address; remove router, or gateway: none")
		}
	case !ip.IsValid() || ip.Zone() != "":
		errs.Add("gateway", "gateway: %q is neither an IP address nor none", s.Gateway)
	case own.Is6() && (ip == own || ip.Is6() && ip.IsLinkLocalUnicast()):
	case !s.usable(ip):
		errs.Add("gateway", "the gateway %s is not a host address in %s", ip, s.CIDR)
	}
	return ip
}

func (s *Subnet) validatePools(errs *resource.FieldErrors, gateway netip.Addr) {
	for i, pool := range s.AllocationPools {
		start, end, at := ipOf(pool.Start), ipOf(pool.End), entryPath("allocationPools", i)
		switch {
		case !s.usable(start) || !s.usable(end):
			errs.Add(at, "the pool %s to %s is not within the host addresses of %s", start, end, s.CIDR)
		case end.Less(start):
			errs.Add(at, "the pool %s to %s ends before it starts", start, end)
		case pool.contains(gateway):
			errs.Add(at, "the pool %s to %s holds the gateway %s; leave that address out", start, end, gateway)
		case slices.ContainsFunc(s.AllocationPools[:i], func(o AllocationPool) bool { return o.contains(start) || pool.contains(ipOf(o.Start)) }):
			errs.Add(at, "the pool %s to %s overlaps an earlier one", start, end)
		}
	}
}

// The defaults of Neutron's max_dns_nameservers and max_subnet_host_routes.
const (
	usualNameservers = 5
	usualHostRoutes  = 20
)

// CheckSuccession implements resource.Successor.
func (s *Subnet) CheckSuccession(old any, _ resource.Project) error {
	if s.ipVersion() == 4 && s.prefix().Bits() == 31 && s.Gateway == "" {
		return fmt.Errorf("%s has no room for the gateway that Neutron would choose; set gateway: none", s.CIDR)
	}
	was := old.(*Subnet)
	return cmp.Or(
		checkUsualLimit("dnsNameservers", len(s.DNSNameservers), len(was.DNSNameservers), usualNameservers),
		checkUsualLimit("hostRoutes", len(s.HostRoutes), len(was.HostRoutes), usualHostRoutes),
	)
}

// Check implements resource.Checker.
func (s *Subnet) Check(have *resource.Object) error {
	own := s.prefix().Addr()
	dhcp := !isOff(s.EnableDHCP)
	if have == nil && dhcp && (own.IsMulticast() || own.IsLoopback()) {
		return fmt.Errorf("%s is a multicast or loopback range, where Neutron offers no DHCP; choose another range", s.CIDR)
	}
	return nil
}

// Parts implements resource.Parter.
func (s *Subnet) Parts(r *resource.Resource) []*resource.Resource {
	if s.Router == nil {
		return nil
	}
	return []*resource.Resource{r.Part("RouterInterface", ":"+s.Router.String(), &RouterInterface{Subnet: r.Ref(), Router: *s.Router})}
}

// Claims implements resource.Claimer.
func (s *Subnet) Claims() []string { return claimOn("network", s.Network.ID) }

// Clashes implements resource.Clasher.
func (s *Subnet) Clashes(other any) bool { return s.prefix().Overlaps(other.(*Subnet).prefix()) }

// Cost implements resource.Coster.
func (*Subnet) Cost() map[string]int { return map[string]int{"subnet": 1} }

// Summary implements resource.Summarizer.
func (s *Subnet) Summary() string { return s.CIDR }

// subnetsOn is the name that all subnets of a network provide.
func subnetsOn(networkID string) string { return "subnets:" + networkID }

// subnetKeys returns the desired subnets of a network.
func subnetKeys(network *resource.Ref, all *resource.Index) (keys []resource.Key) {
	if network != nil {
		for _, subnet := range all.Referrers(network.Key, "Subnet") {
			keys = append(keys, subnet.Key)
		}
	}
	return keys
}

func neutronSubnets() neutron[Subnet] {
	return neutron[Subnet]{
		path: "subnets", one: "subnet", shared: true, extra: []string{"gateway_ip", "ipv6_address_mode", "ipv6_ra_mode"},
		read: func(a attributes, s *Subnet, o *resource.Object) {
			s.Gateway, s.IPv6 = cmp.Or(a.text("gateway_ip"), noGateway), new(IPv6Modes)
			a.decode(s.IPv6)
			o.Unusual = append(o.Unusual, s.unusualGateway()...)
			o.Provides = []string{subnetsOn(s.Network.ID)}
			o.Facts = map[string]any{"cidr": s.CIDR, "gateway": s.Gateway, "ipVersion": s.ipVersion()}
		},
		write: func(w resource.Write, s *Subnet, attrs map[string]any) {
			if w.Object == nil {
				attrs["ip_version"] = s.ipVersion()
			}
			if w.Object == nil && s.IPv6 != nil {
				maps.Copy(attrs, body(resource.Write{Spec: s.IPv6}))
			}
			if w.Object == nil && s.Gateway != "" || changes(w, "gateway") {
				if attrs["gateway_ip"] = s.Gateway; s.Gateway == noGateway {
					attrs["gateway_ip"] = nil
				}
			}
		},
	}
}

func (s *Subnet) ipVersion() int {
	if s.prefix().Addr().Is6() {
		return 6
	}
	return 4
}

type subnetDriver struct{ neutron[Subnet] }

// list gives the subnets of the networks that the project can use. An admin sees more than those. A member sees no more
// of an external network's subnets than their IDs, which is enough to take a floating IP from one.
func (d subnetDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	subnets, err := d.neutron.list(ctx, s)
	if err != nil {
		return nil, err
	}
	networks, err := neutronNetworks().entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	usable := map[string]bool{}
	for _, a := range networks {
		network := neutronNetworks().object(s, a)
		n := network.Spec.(*Network)
		usable[network.ID] = !network.Foreign || *n.Shared || *n.External
		for _, id := range attribute[[]string](a, "subnets") {
			if network.Foreign && *n.External && objectWithID(subnets, id) == nil {
				subnets = append(subnets, &resource.Object{ID: id, Foreign: true, Spec: &Subnet{Meta: resource.Meta{Name: new("")}, Network: resource.Ref{ID: network.ID}}})
			}
		}
	}
	return slices.DeleteFunc(subnets, func(o *resource.Object) bool {
		return s.Admin && o.Foreign && !usable[o.Spec.(*Subnet).Network.ID]
	}), nil
}
