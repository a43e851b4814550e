package neutron

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Subnet is the spec of a Neutron subnet.
type Subnet struct {
	resource.InProject
	resource.Meta
	Network         resource.Ref     `json:"network" api:"network_id" ref:"Network" spec:"required,immutable" doc:"The network that it is on."`
	CIDR            string           `json:"cidr" api:"cidr" format:"cidr" spec:"immutable" doc:"Its address range, which also gives the IP version. It is required, unless subnetPool gives one."`
	SubnetPool      *resource.Ref    `json:"subnetPool" api:"subnetpool_id" ref:"SubnetPool" spec:"immutable" doc:"The pool that its range is from. Without cidr, Neutron chooses the range, which stays until the subnet is replaced."`
	PrefixLength    int              `json:"prefixLength" spec:"immutable" min:"1" max:"128" doc:"The size of the range to take from subnetPool, such as 24. Default: the pool's defaultPrefixLength."`
	Gateway         string           `json:"gateway" doc:"The gateway's address, or none. Default: one at the start of the range. To change it, the subnet's router is disconnected for a moment."`
	AllocationPools []AllocationPool `json:"allocationPools" api:"allocation_pools" spec:"set" doc:"The ranges from which ports get addresses. Default: all but the gateway."`
	EnableDHCP      *bool            `json:"enableDHCP" api:"enable_dhcp" usual:"true" doc:"Whether servers are given their addresses by DHCP."`
	DNSNameservers  []string         `json:"dnsNameservers" api:"dns_nameservers" format:"ip" spec:"always" doc:"The DNS servers that DHCP announces, in order."`
	HostRoutes      []StaticRoute    `json:"hostRoutes" api:"host_routes" spec:"always,set" doc:"The routes that DHCP announces."`
	IPv6            *IPv6Modes       `json:"ipv6" spec:"immutable" doc:"How an IPv6 subnet's addresses are configured."`
	Router          *resource.Ref    `json:"router" ref:"Router" spec:"parts" doc:"A router to connect it to. This is short for a RouterInterface."`

	DNSPublishFixedIP *bool `json:"dnsPublishFixedIP" api:"dns_publish_fixed_ip" spec:"revocable" usual:"false" doc:"Whether Neutron publishes its ports' addresses in the cloud's DNS service, under their DNS names."`

	PhysicalNetwork string `json:"physicalNetwork" spec:"fromgit,immutable" max:"64" emptied:"name the segment's physical network, or leave the key out" doc:"In a routed network: the physical network of the segment that it is on. Admins only."`

	// peerRoutes are the host routes that Neutron has given an observed subnet, to those on its network's other segments.
	peerRoutes []StaticRoute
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

// SubnetKind defines Subnet.
func SubnetKind() rest.Kind {
	return subnets().Define(resource.Def[*Subnet]{
		Doc:        "A range of addresses on a network.",
		Duration:   time.Second,
		Settings:   []string{"gateway"},
		Attributes: subnetAttributes(),
		Parts:      (*Subnet).parts,
		Links:      (*Subnet).links,
		Outputs:    (*Subnet).outputs,
		Implies:    (*Subnet).implies,
		Preflight:  (*Subnet).preflight,
		Unusual:    (*Subnet).unusualGateway,
		Quota:      resource.CountsAs[Subnet]("subnet"),
		Summary:    (*Subnet).summary,
		Export:     (*Subnet).export,
	}, rest.Driver{List: listSubnets, Create: createSubnet})
}

var _ resource.Normalizer = (*Subnet)(nil)
var _ resource.Validator = (*Subnet)(nil)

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

func (p AllocationPool) contains(ip netip.Addr) bool {
	return ip.IsValid() && rest.IP(p.Start).Compare(ip) <= 0 && ip.Compare(rest.IP(p.End)) <= 0
}

// Validate implements resource.Validator.
func (s *Subnet) Validate(errs *resource.FieldErrors) {
	if s.CIDR == "" {
		s.validateWithoutRange(errs)
		return
	}
	if s.PrefixLength != 0 {
		errs.Add("prefixLength", "cidr gives the prefix length already; remove one of the two")
	}
	own, dhcp := s.prefix().Addr(), s.EnableDHCP == nil || *s.EnableDHCP
	if dhcp && s.prefix().Bits() > own.BitLen()-2 {
		errs.Add("cidr", "%s is too small for DHCP; use a larger range, or set enableDHCP: false", s.CIDR)
	}
	for _, server := range s.DNSNameservers {
		if rest.IP(server).Is4() != own.Is4() {
			errs.Add("dnsNameservers", "the name server %s is not of the same IP version as %s", server, s.CIDR)
		}
	}
	for _, route := range s.HostRoutes {
		if rest.IP(route.NextHop).Is4() != own.Is4() {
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
	ip, own := rest.IP(s.Gateway), s.prefix().Addr()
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
		start, end, at := rest.IP(pool.Start), rest.IP(pool.End), resource.EntryPath("allocationPools", i)
		switch {
		case !s.usable(start) || !s.usable(end):
			errs.Add(at, "the pool %s to %s is not within the host addresses of %s", start, end, s.CIDR)
		case end.Less(start):
			errs.Add(at, "the pool %s to %s ends before it starts", start, end)
		case pool.contains(gateway):
			errs.Add(at, "the pool %s to %s holds the gateway %s; leave that address out", start, end, gateway)
		case slices.ContainsFunc(s.AllocationPools[:i], func(o AllocationPool) bool { return o.contains(start) || pool.contains(rest.IP(o.Start)) }):
			errs.Add(at, "the pool %s to %s overlaps an earlier one", start, end)
		}
	}
}

// The defaults of Neutron's max_dns_nameservers and max_subnet_host_routes.
const (
	usualNameservers = 5
	usualHostRoutes  = 20
)

func (s *Subnet) preflight(change resource.Change[*Subnet], view resource.View) error {
	publishes := s.DNSPublishFixedIP != nil && *s.DNSPublishFixedIP
	if err := checkExtension(view, publishes, "dnsPublishFixedIP", "subnet-dns-publish-fixed-ip"); err != nil {
		return err
	}
	if err := s.checkSegment(change, view); err != nil {
		return err
	}
	own := s.prefix().Addr()
	switch {
	case !change.New:
		return s.checkUpdate(change, view)
	case !rest.IsOff(s.EnableDHCP) && (own.IsMulticast() || own.IsLoopback()):
		return fmt.Errorf("%s is a multicast or loopback range, where Neutron offers no DHCP; choose another range", s.CIDR)
	case !change.Replaces():
		return s.checkPool(change, view)
	case s.IPVersion() == 4 && s.prefix().Bits() == 31 && s.Gateway == "":
		return fmt.Errorf("%s has no room for the gateway that Neutron would choose; set gateway: none", s.CIDR)
	}
	return cmp.Or(checkMove(change.Object, s.SubnetPool, resource.SpecOf[SubnetPool](s.SubnetPool), view),
		s.checkUsualLimits(change.Have), s.checkPool(change, view), s.checkNeighbours(change.Object, view), checkPortsCanLeave(change.Object, view))
}

func (s *Subnet) checkUsualLimits(was *Subnet) error {
	return cmp.Or(
		rest.CheckUsualLimit("dnsNameservers", len(s.DNSNameservers), len(was.DNSNameservers), usualNameservers),
		rest.CheckUsualLimit("hostRoutes", len(s.HostRoutes), len(was.HostRoutes), usualHostRoutes),
	)
}

func (s *Subnet) parts(r *resource.Resource) []*resource.Resource {
	if s.Router == nil {
		return nil
	}
	return []*resource.Resource{r.Part("RouterInterface", ":"+s.Router.String(), &RouterInterface{Subnet: r.Ref(), Router: *s.Router})}
}

// links keeps the ranges of a network's subnets from overlapping.
func (s *Subnet) links(*resource.Index) []resource.Link {
	if s.awaitsRange() {
		return append(s.segmentLinks(), resource.Offers("subnet", s.Network))
	}
	return append(s.segmentLinks(),
		resource.Offers("subnet", s.Network).Within(s.prefix()),
		resource.Holds("range", s.Network).Within(s.prefix()),
		offersGateway(s.Network, s.Gateway),
	)
}

func (s *Subnet) outputs() resource.Values {
	if s.CIDR == "" { // all that a member sees of an external network's subnet is its ID
		return nil
	}
	return resource.Values{"cidr": s.CIDR, "gateway": s.Gateway, "ipVersion": s.IPVersion()}
}

// unusualGateway returns a gateway that is gone, or is not where Neutron puts it: at the start of the range.
func (s *Subnet) unusualGateway() []resource.Setting {
	own, usual := s.prefix().Addr(), s.usualGateway()
	gateway := rest.IP(s.Gateway)
	// Neutron's releases differ on the first two addresses of an IPv6 range, and on the gateway of a range that has only two.
	if gateway == usual || gateway == own.Next() || s.prefix().Bits() >= own.BitLen()-1 {
		return nil
	}
	return []resource.Setting{{Field: "gateway", Value: s.Gateway, Default: usual.String()}}
}

func (s *Subnet) export(d resource.Drafts, _ *resource.Object) error {
	s.exportSegment(d)
	s.PrefixLength = 0
	first := s.prefix().Addr().Next()
	if s.Gateway == first.String() {
		first = first.Next()
	}
	if len(s.AllocationPools) == 1 && rest.IP(s.AllocationPools[0].Start) == first && s.endsWith(rest.IP(s.AllocationPools[0].End)) {
		s.AllocationPools = nil
	}
	resource.Omit(&s.Gateway, s.usualGateway().String())
	return nil
}

func (s *Subnet) endsWith(ip netip.Addr) bool { return s.usable(ip) && !s.usable(ip.Next()) }

func subnets() rest.Collection[Subnet] {
	return rest.Collection[Subnet]{
		Service: service(), Path: "subnets", One: "subnet", Shared: true,
		Extra: []string{"gateway_ip", "ipv6_address_mode", "ipv6_ra_mode", "segment_id"},
		Watch: []rest.Watch{rest.Watching("enableDHCP", "enable_dhcp", true)},
		Read: func(a rest.Attributes, s *Subnet, _ *resource.Object) {
			s.Gateway, s.IPv6 = cmp.Or(a.Text("gateway_ip"), noGateway), new(IPv6Modes)
			a.Decode(s.IPv6)
			s.PrefixLength = max(s.prefix().Bits(), 0)
			if s.isFrom(delegatedPool) {
				s.SubnetPool = nil
			}
			s.DNSPublishFixedIP = cmp.Or(s.DNSPublishFixedIP, new(false))
		},
		ReadMore: readSegment,
		Write: func(w resource.Write, s *Subnet, attrs map[string]any) {
			rest.OmitDefaults(w, attrs, map[string]any{"dns_publish_fixed_ip": false})
			if w.Object == nil {
				attrs["ip_version"] = s.IPVersion()
			}
			if w.Object == nil && s.awaitsRange() && s.PrefixLength != 0 {
				attrs["prefixlen"] = s.PrefixLength
			}
			if w.Object == nil && s.IPv6 != nil {
				maps.Copy(attrs, rest.Body(resource.Write{Spec: s.IPv6}))
			}
			if w.Object == nil && s.Gateway != "" || w.Changes("gateway") {
				s.writeGateway(w, attrs)
			}
		},
	}
}

// IPVersion is 4 or 6. Of a subnet that is yet to get its range from a pool, it is known once that reference is resolved.
func (s *Subnet) IPVersion() int {
	if pool := resource.SpecOf[SubnetPool](s.SubnetPool); pool != nil && s.CIDR == "" {
		return pool.ipVersion()
	}
	if s.prefix().Addr().Is6() {
		return 6
	}
	return 4
}

// listSubnets gives the subnets of the networks that the project can use. An admin sees more than those. A member sees no more
// of an external network's subnets than their IDs, which is enough to take a floating IP from one.
func listSubnets(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	all, err := subnets().List(ctx, s)
	if err != nil {
		return nil, err
	}
	entries, err := networks().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	usable, private := map[string]bool{}, map[string]bool{}
	for _, a := range entries {
		network := networks().Object(s, a)
		n := network.Spec.(*Network)
		usable[network.ID] = !network.Foreign || *n.Shared || *n.External
		private[network.ID] = network.Private
		for _, id := range rest.Get[[]string](a, "subnets") {
			if network.Foreign && *n.External && rest.WithID(all, id) == nil {
				all = append(all, &resource.Object{ID: id, Foreign: true, Spec: &Subnet{Meta: resource.Meta{Name: new("")}, Network: resource.Ref{ID: network.ID}}})
			}
		}
	}
	for _, o := range all {
		o.Private = o.Private && private[o.Spec.(*Subnet).Network.ID]
	}
	return slices.DeleteFunc(all, func(o *resource.Object) bool {
		return s.Admin && o.Foreign && !usable[o.Spec.(*Subnet).Network.ID]
	}), nil
}
