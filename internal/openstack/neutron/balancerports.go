package neutron

import (
	"regexp"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The names that Octavia's providers give to what they make in Neutron. Each ends in the ID of the load balancer.
var (
	ovnVIPName        = regexp.MustCompile(`^ovn-lb-vip-[0-9a-f-]{36}$`)
	ovnFurtherVIPName = regexp.MustCompile(`^ovn-lb-vip-additional-\d+-[0-9a-f-]{36}$`)
	amphoraGroupName  = regexp.MustCompile(`^lb-[0-9a-f]{8}-[0-9a-f-]{27}$`)
)

// OffersBalancing is the link of a load balancer, or of a member, for which a provider may keep ports on a subnet.
func OffersBalancing(subnetID string) resource.Link {
	return resource.Offers("balancing", resource.Literal(subnetID))
}

// madeByProvider reports whether Manila or a provider of load balancers made a port, and returns what the port is there for.
//
//	provider  name                  device_owner           what it is
//	amphora   octavia-lb-ID         Octavia                the VIP
//	amphora   octavia-lb-vrrp-ID    compute:ZONE           an amphora's own port beside the VIP
//	amphora   octavia-lb-member-ID  compute:ZONE           an amphora's port on a member's network
//	ovn       ovn-lb-vip-ID         none                   the VIP
//	ovn       ovn-lb-hm-SUBNET      ovn-lb-hm:distributed  the source of the checks on a subnet
//
// Older OVN providers gave the last one the owner network:distributed, with which Neutron deletes it by itself.
func madeByProvider(a rest.Attributes, o *resource.Object) (serves []string, made bool) {
	owner := a.Text("device_owner")
	if owner == ShareServerOwner {
		return servedByShareServer(o), true
	}
	isVIP := owner == "Octavia" && strings.HasPrefix(a.Text("device_id"), "lb-") || owner == "" && ovnVIPName.MatchString(o.Name)
	if isVIP {
		return []string{o.ID}, true // a load balancer offers its port
	}
	amphoraName := strings.HasPrefix(o.Name, "octavia-lb-vrrp-") || strings.HasPrefix(o.Name, "octavia-lb-member-")
	// Nova empties the owner of a port when it detaches it.
	ofAmphora := amphoraName && (owner == "" || owner == "Octavia" || strings.HasPrefix(owner, "compute:"))
	ofOVN := strings.HasPrefix(owner, "ovn-lb") || owner == "" && (ovnFurtherVIPName.MatchString(o.Name) || strings.HasPrefix(o.Name, "ovn-lb-hm-"))
	if !ofAmphora && !ofOVN {
		return nil, strings.HasPrefix(owner, "Octavia") || strings.HasPrefix(owner, "neutron:LOADBALANCER")
	}
	for _, address := range o.Addresses {
		serves = append(serves, OffersBalancing(address.Subnet).Subject())
	}
	return serves, true
}
