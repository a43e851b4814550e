package neutron

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The device owners of the ports that take the first free address of each subnet with DHCP.
const (
	metadataOwner = "network:distributed"
	dhcpOwner     = "network:dhcp"
)

const (
	chooseAnother     = "choose another address"
	chooseOutsidePool = "it takes the first free address of each subnet with DHCP, so choose another, best one outside the subnet's allocationPools"
)

// purposeOf explains a port that the cloud made for itself, from its device's owner and ID. Other ports have no purpose.
func purposeOf(owner, device string) resource.Purpose {
	switch {
	case owner == metadataOwner, owner == dhcpOwner && strings.HasPrefix(device, "ovnmeta"): // OVN once used the agents' owner
		return resource.Purpose{Name: "OVN's metadata port", Advice: chooseOutsidePool}
	case owner == dhcpOwner:
		return resource.Purpose{Name: "a DHCP agent's port", Advice: chooseOutsidePool}
	case isInterfaceOwner(owner):
		return resource.Purpose{Name: "the interface of router " + device, Advice: chooseAnother + ", or give the subnet another gateway first"}
	case owner == "network:router_gateway":
		return resource.Purpose{Name: "the gateway port of router " + device, Advice: chooseAnother}
	case owner == "network:router_centralized_snat":
		return resource.Purpose{Name: "the SNAT port of distributed router " + device, Advice: chooseAnother}
	case owner == "network:floatingip":
		return resource.Purpose{Name: "the port of floating IP " + device, Advice: chooseAnother}
	case strings.HasPrefix(owner, "network:"):
		return resource.Purpose{Name: "Neutron's own " + owner + " port", Advice: chooseAnother}
	case strings.HasPrefix(owner, "ovn-lb-hm"):
		return resource.Purpose{Name: "the port from which OVN checks the members of load balancers", Advice: chooseAnother}
	}
	return resource.Purpose{}
}

// CheckNotReserved refuses the address that a service port will take as soon as the plan has made a subnet, such as 10.0.0.2 in
// 10.0.0.0/24. An object that asked for it would give up its old address, and get none. The network and the subnet may be nil.
func CheckNotReserved(view resource.View, network, subnet *resource.Ref, ip string) error {
	address := rest.IP(ip)
	if !address.Is4() {
		return nil
	}
	for _, r := range view.Resources("Subnet") {
		spec := r.Spec.(*Subnet)
		named := subnet != nil && subnet.Key == r.Key || network != nil && sameNetwork(view, network, &spec.Network)
		if !named || rest.IsOff(spec.EnableDHCP) || spec.firstFree() != address || !spec.isMadeAnew(view, r) {
			continue
		}
		if taker := firstTaker(view); taker != "" {
			return fmt.Errorf("%s will go to %s once subnet %s is made; %s", ip, taker, r.Key.Name, chooseOutsidePool)
		}
	}
	return nil
}

// firstTaker names the sort of port that takes a new subnet's first address, if the project's ports show that the cloud has one.
func firstTaker(view resource.View) string {
	ports, _ := view.All("Port") // a failed listing stops the replacement of a subnet anyway
	for _, o := range ports {
		if o.Purpose.Advice == chooseOutsidePool {
			return o.Purpose.Name
		}
	}
	return ""
}

// sameNetwork reports whether two references name one network, which may be yet to be made.
func sameNetwork(view resource.View, a, b *resource.Ref) bool {
	if !a.Key.IsZero() && a.Key == b.Key {
		return true
	}
	first, _ := view.Target("Network", a)
	second, _ := view.Target("Network", b)
	return first != nil && first == second
}

// isMadeAnew reports whether a desired subnet has no object yet, or one with another range or on another network.
func (s *Subnet) isMadeAnew(view resource.View, r *resource.Resource) bool {
	o := objectOf(view, r)
	if o == nil {
		return view.Adopting(r.Key) == nil
	}
	was := o.Spec.(*Subnet)
	return was.CIDR != s.CIDR || !sameNetwork(view, &was.Network, &s.Network)
}

// firstFree is the lowest address in the pools of a new IPv4 subnet.
func (s *Subnet) firstFree() netip.Addr {
	if len(s.AllocationPools) > 0 {
		lowest := slices.MinFunc(s.AllocationPools, func(a, b AllocationPool) int { return rest.IP(a.Start).Compare(rest.IP(b.Start)) })
		return rest.IP(lowest.Start)
	}
	first := s.prefix().Addr().Next()
	if s.Gateway == "" || rest.IP(s.Gateway) == first {
		return first.Next()
	}
	return first
}
