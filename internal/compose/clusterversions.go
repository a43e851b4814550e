package compose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// allowOtherVersion gives a cluster's groups their rules for the IP version that clusterGroups did not know of: the second one of a
// dual-stack network, or that of a subnet which is looked up.
//
// That version gets only the rules for traffic within the cluster. An IPv6 address needs no floating IP to be reached, so
// the rules that let anyone in would open an API or a bastion that is private.
func (c observedCluster) allowOtherVersion() {
	c.err = nil
	subnet := c.subnetSpec(c.subnetRef())
	if subnet == nil {
		c.err = cmp.Or(c.err, fmt.Errorf("the cloud has no subnet %q, or more than one", c.subnetRef()))
		subnet = &neutron.Subnet{}
	}
	groups := map[string]resource.Ref{}
	for _, role := range c.spec.roles() {
		groups[role] = c.Get(c.part("SecurityGroup", groupSuffix(role))).Ref()
	}
	neighbours := c.rangesOn(&subnet.Network)
	ranges := slices.Concat(neighbours, c.rangesOfMachines(groups))
	for _, role := range c.spec.roles() {
		var rules []neutron.Rule
		for _, version := range versionsOf(ranges) {
			rules = append(rules, c.spec.peerRules(role, version, groups)...)
		}
		for _, cidr := range neighbours {
			switch {
			case ipVersion(cidr) == ipVersion(subnet.CIDR):
			case role == roleControlPlane:
				rules = append(rules, apiRules(&c.spec.API, cidr)...)
			case role == roleWorker:
				rules = append(rules, nodePortRules(cidr)...)
			}
		}
		c.addRules(role, rules)
	}
}

func versionsOf(ranges []string) (versions []string) {
	for _, cidr := range ranges {
		versions = append(versions, ipVersion(cidr))
	}
	return resource.WithoutRepeats(versions)
}

// subnetSpec returns a subnet as Git has it or, if it is looked up, as the cloud does. It is nil if there is none.
func (s *observed) subnetSpec(ref *resource.Ref) *neutron.Subnet {
	if r := s.Get(ref.Key); r != nil && r.Existing == nil {
		return s.withRange(r)
	}
	if o := s.target("Subnet", ref); o != nil {
		return o.Spec.(*neutron.Subnet)
	}
	return nil
}

// withRange returns a desired subnet with the range that its pool has given it, if Git states none and the subnet is made.
func (s *observed) withRange(r *resource.Resource) *neutron.Subnet {
	subnet := *r.Spec.(*neutron.Subnet)
	if subnet.CIDR != "" {
		return &subnet
	}
	if o := cmp.Or(s.object(r.Key), s.view.Adopting(r.Key)); o != nil {
		subnet.CIDR = o.Spec.(*neutron.Subnet).CIDR
	}
	return &subnet
}

// rangesOn returns the ranges that a network will have: those of its subnets in Git, and of those that others have made.
// One that a pool is yet to give is left out, since a rule with no range would let anyone in.
func (s *observed) rangesOn(network *resource.Ref) (ranges []string) {
	object := s.target("Network", network)
	isOn := func(subnet *neutron.Subnet) bool {
		if !network.Key.IsZero() && subnet.Network.Key == network.Key {
			return true
		}
		its, _ := s.view.Target("Network", &subnet.Network) // what is wrong with another network stops no cluster
		return object != nil && its == object
	}
	for _, r := range s.view.Resources("Subnet") {
		if !isOn(r.Spec.(*neutron.Subnet)) {
			continue
		}
		if subnet := s.withRange(r); subnet.CIDR != "" {
			ranges = append(ranges, subnet.CIDR)
		}
	}
	for _, o := range s.objects("Subnet") {
		ours := o.Marker != nil && o.Marker.Owner == s.Owner
		if subnet := o.Spec.(*neutron.Subnet); !ours && subnet.CIDR != "" && isOn(subnet) {
			ranges = append(ranges, subnet.CIDR)
		}
	}
	return ranges
}

// rangesOfMachines returns those of every network on which a port has one of the cluster's groups.
func (s *observed) rangesOfMachines(groups map[string]resource.Ref) (ranges []string) {
	isMembership := func(group resource.Ref) bool {
		return group.Key == groups[roleControlPlane].Key || group.Key == groups[roleWorker].Key
	}
	seen := map[string]bool{}
	for _, r := range s.view.Resources("Port") {
		port := r.Spec.(*neutron.Port)
		if !slices.ContainsFunc(port.SecurityGroups, isMembership) {
			continue
		}
		network := s.networkOf(port)
		if network == nil {
			continue
		}
		if identity := network.ID + resource.Written(*network); !seen[identity] {
			seen[identity] = true
			ranges = append(ranges, s.rangesOn(network)...)
		}
	}
	return ranges
}

// networkOf returns a port's network, which a subnet may have to tell, or nil.
func (s *observed) networkOf(port *neutron.Port) *resource.Ref {
	if !port.Network.IsZero() {
		return &port.Network
	}
	for _, address := range port.Addresses {
		if address.Subnet == nil {
			continue
		}
		if subnet := s.subnetSpec(address.Subnet); subnet != nil {
			return &subnet.Network
		}
	}
	return nil
}
