package kinds

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Trim implements Trimmer. The usual MTUs are Ethernet's, and what GRE, VXLAN and Geneve leave of it over IPv4 and IPv6.
func (n *Network) Trim(Drafts, *resource.Object) {
	omit(&n.MTU, 1500, 1458, 1450, 1442, 1438, 1430, 1422)
	omitOptional(&n.AdminStateUp, true)
	omitOptional(&n.PortSecurityEnabled, true)
	omitOptional(&n.DNSDomain, "")
	omitOptional(&n.Shared, false)
	omitOptional(&n.External, false)
}

// Trim implements Trimmer.
func (s *Subnet) Trim(Drafts, *resource.Object) {
	omitOptional(&s.EnableDHCP, true)
	own := s.prefix().Addr()
	first, gateway := own.Next(), own.Next()
	if own.Is6() {
		gateway = own // where Neutron puts it
	}
	if s.Gateway == first.String() {
		first = first.Next()
	}
	if len(s.AllocationPools) == 1 && ipOf(s.AllocationPools[0].Start) == first && s.endsWith(ipOf(s.AllocationPools[0].End)) {
		s.AllocationPools = nil
	}
	omit(&s.Gateway, gateway.String())
}

func (s *Subnet) endsWith(ip netip.Addr) bool { return s.usable(ip) && !s.usable(ip.Next()) }

// Trim implements Trimmer.
func (router *Router) Trim(Drafts, *resource.Object) {
	omitOptional(&router.AdminStateUp, true)
	omitOptional(&router.Distributed, false)
}

// Fold implements Folder.
func (r *Route) Fold(d Drafts, _ *resource.Object) error {
	if router := draftOf[Router](d, "Router", r.Router); router != nil {
		router.Routes = append(router.Routes, r.StaticRoute)
	}
	return nil
}

// Fold implements Folder.
func (i *RouterInterface) Fold(d Drafts, o *resource.Object) error {
	subnet, observed := draftOf[Subnet](d, "Subnet", i.Subnet), observedOf[Subnet](d, "Subnet", &i.Subnet)
	switch {
	case observed == nil || !slices.ContainsFunc(o.Addresses, func(a resource.Address) bool { return ipOf(a.IP) == ipOf(observed.Gateway) }):
		return errors.New("the router does not have the subnet's gateway address")
	case subnet != nil:
		subnet.Router = new(i.Router)
	case draftOf[Router](d, "Router", i.Router) != nil:
		d.Add(o, "RouterInterface", "", new(*i))
	}
	return nil
}

// Fold implements Folder.
func (r *SecurityGroupRule) Fold(d Drafts, _ *resource.Object) error {
	rule := Rule{Direction: r.Direction, Protocol: r.Protocol, RemoteGroup: resource.Clone(r.RemoteGroup), Description: r.Description}
	if protocolIsICMP(r.Protocol) {
		rule.ICMPType, rule.ICMPCode = r.Min, r.Max
	} else if r.Min != nil {
		rule.Ports = []string{spanText(*r.Min, *cmp.Or(r.Max, r.Min))}
	}
	if r.RemoteIPPrefix != "" {
		rule.RemoteIPPrefix = []string{r.RemoteIPPrefix}
	}
	if rule.ethertypeOf(r.RemoteIPPrefix) != r.Ethertype {
		rule.Ethertype = r.Ethertype
	}
	if r.RemoteAddressGroup != "" || !writable(&rule) {
		return errors.New("a manifest cannot hold such a rule")
	}
	if group := draftOf[SecurityGroup](d, "SecurityGroup", r.Group); group != nil {
		group.Rules = append(group.Rules, rule)
	}
	return nil
}

// Trim implements Trimmer. Every project has a group named default, which cannot be made or deleted.
func (g *SecurityGroup) Trim(d Drafts, o *resource.Object) {
	omitOptional(&g.Stateful, true)
	others := slices.DeleteFunc(slices.Clone(g.Rules), func(r Rule) bool { return r.expand()[0].isDefaultEgress() })
	allowsEgress := func(ethertype string) bool {
		return slices.ContainsFunc(g.Rules, func(r Rule) bool {
			return r.expand()[0].allowsTheSame(&SecurityGroupRule{Direction: "egress", Ethertype: ethertype})
		})
	}
	if allowsEgress("IPv4") && allowsEgress("IPv6") {
		g.Rules = others
	} else {
		g.DefaultEgress = new(false)
	}
	if m := d.Draft(o); o.Name == "default" {
		if m.Policy.OnDelete = resource.Keep; d.Portable() {
			m.Policy.Adopt = resource.AdoptByName
		}
		if o.Marker == nil && g.asNeutronMadeIt(o.ID) {
			d.Drop(o)
		}
	}
	g.Rules = joinRules(g.Rules, func(r *Rule) *[]string { return &r.Ports })
	for _, r := range g.Rules {
		slices.SortFunc(r.Ports, func(a, b string) int {
			first, _, _ := portSpan(a)
			second, _, _ := portSpan(b)
			return cmp.Or(first-second, cmp.Compare(a, b))
		})
	}
	g.Rules = joinRules(g.Rules, func(r *Rule) *[]string { return &r.RemoteIPPrefix })
}

// asNeutronMadeIt reports whether the default group allows all egress, all ingress from itself, and nothing else.
func (g *SecurityGroup) asNeutronMadeIt(id string) bool {
	return g.DefaultEgress == nil && len(g.Rules) == 2 && !slices.ContainsFunc(g.Rules, func(r Rule) bool {
		return r.Direction != "ingress" || r.Protocol != "" || r.RemoteGroup == nil || r.RemoteGroup.ID != id
	})
}

// joinRules makes one entry of those that differ only in a list.
func joinRules(rules []Rule, list func(*Rule) *[]string) (joined []Rule) {
	places := map[string]int{}
	for _, r := range rules {
		values, rest := *list(&r), r
		*list(&rest) = nil
		if i, seen := places[resource.Written(rest)]; seen && len(values) > 0 {
			*list(&joined[i]) = append(*list(&joined[i]), values...)
			continue
		} else if len(values) > 0 { // an empty list stands for all
			places[resource.Written(rest)] = len(joined)
		}
		joined = append(joined, r)
	}
	return joined
}

// neutronMACs is how the addresses start that Neutron makes up, unless a cloud chooses otherwise.
const neutronMACs = "fa:16:3e:"

// Trim implements Trimmer. Private addresses stay, as other hosts may have them written down.
func (p *Port) Trim(d Drafts, o *resource.Object) {
	for i := range p.AllowedAddressPairs {
		omit(&p.AllowedAddressPairs[i].MAC, p.MACAddress)
	}
	if d.Portable() || strings.HasPrefix(p.MACAddress, neutronMACs) {
		p.MACAddress = ""
	}
	if _, bound := o.Facts["deviceID"]; bound {
		p.HostID, p.BindingProfile = "", nil
	}
	if len(o.Addresses) == 0 {
		p.Addresses = []PortAddress{}
	} else if len(p.Addresses) == 0 || d.Portable() && draftOf[Network](d, "Network", p.Network) == nil {
		p.Addresses = nil
	}
	if p.unfiltered() {
		p.SecurityGroups = nil
	} else if p.SecurityGroups == nil {
		p.SecurityGroups = []resource.Ref{}
	}
	if network := observedOf[Network](d, "Network", &p.Network); network != nil {
		omitOptional(&p.PortSecurityEnabled, *cmp.Or(network.PortSecurityEnabled, new(true)))
	}
	omitOptional(&p.AdminStateUp, true)
	omit(&p.VNICType, "normal")
}

// Trim implements Trimmer.
func (t *Trunk) Trim(Drafts, *resource.Object) { omitOptional(&t.AdminStateUp, true) }

// Trim implements Trimmer.
func (f *FloatingIP) Trim(d Drafts, o *resource.Object) { f.setOrigin(d, o) }

// setOrigin says where the address comes from. One that a pool gave out stays that pool's, or it would be replaced.
func (f *FloatingIP) setOrigin(d Drafts, o *resource.Object) {
	external := slices.DeleteFunc(slices.Clone(d.Objects("Network")), func(o *resource.Object) bool { return !*o.Spec.(*Network).External })
	if len(external) == 1 && external[0].Foreign {
		f.FloatingNetwork = nil
	}
	if f.FloatingSubnet = nil; d.Portable() {
		f.FloatingIP = ""
	}
	if f.ClaimedFrom != noPool {
		d.Add(nil, "FloatingIPPool", f.ClaimedFrom, &FloatingIPPool{FloatingNetwork: f.FloatingNetwork})
		d.Note(o, "it is of a pool, whose preAllocated, maxIPs and reclaimPolicy the cloud does not hold; add them by hand")
		f.Pool, f.FloatingNetwork, f.FloatingIP = &resource.Ref{Name: f.ClaimedFrom}, nil, ""
	}
}

// Fold implements Folder. A load balancer's port has no manifest, so its floating IP becomes a field of the balancer.
func (a *FloatingIPAssociation) Fold(d Drafts, _ *resource.Object) error {
	f, address := draftOf[FloatingIP](d, "FloatingIP", a.FloatingIP), d.Object("FloatingIP", a.FloatingIP.ID)
	if f == nil {
		return nil
	}
	for _, holder := range d.Providers(a.Port.ID) {
		if balancer := draftOf[LoadBalancer](d, "LoadBalancer", resource.Ref{ID: holder.ID}); balancer != nil {
			f.setOrigin(d, address)
			balancer.FloatingIP = &PublicAddress{Address: f.FloatingIP, FloatingNetwork: f.FloatingNetwork, Pool: f.Pool}
			if *balancer.FloatingIP == (PublicAddress{}) {
				balancer.FloatingIP.Address = "true"
			}
			d.Drop(address)
			return nil
		}
	}
	if f.Port = new(*a.Port); firstOfSeveralIPv4(d.Object("Port", a.Port.ID)) != "" {
		f.FixedIP = a.FixedIP
	}
	return nil
}
