package neutron

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// usualAddressPairs is the default of Neutron's max_allowed_address_pair.
const usualAddressPairs = 10

// checkMACs refuses the two MAC addresses that Neutron takes nowhere.
func (p *Port) checkMACs() error {
	macs := []string{p.MACAddress}
	for _, pair := range p.AllowedAddressPairs {
		macs = append(macs, pair.MAC)
	}
	for _, mac := range macs {
		if mac == "00:00:00:00:00:00" || mac == "ff:ff:ff:ff:ff:ff" {
			return fmt.Errorf("no interface can have the MAC address %s; choose another, or leave it out", mac)
		}
	}
	return nil
}

func (p *Port) preflight(change resource.Change[*Port], view resource.View) error {
	for _, address := range p.Addresses {
		if err := CheckPlace(&p.Network, address.Subnet, address.IP); err != nil {
			return err
		}
	}
	err := cmp.Or(
		p.checkSubnetsExist(view, change.Object),
		p.checkNotReserved(view, change.Object),
		p.checkMACs(),
		p.checkSecurity(change),
		p.checkExtensions(change, view),
	)
	if err != nil || !change.Replaces() {
		return err
	}
	was := change.Have
	return cmp.Or(
		p.checkVNICType(was),
		rest.CheckUsualLimit("allowedAddressPairs", len(p.AllowedAddressPairs), len(was.AllowedAddressPairs), usualAddressPairs),
		p.checkGroupsAgree(),
		p.checkPolicy(change, view),
	)
}

// checkExtensions asks only for those that the step uses, so that other steps cost no request.
func (p *Port) checkExtensions(change resource.Change[*Port], view resource.View) error {
	was, uplink := change.Have, "uplink-status-propagation-updatable"
	if change.New {
		was, uplink = &Port{}, "uplink-status-propagation"
	}
	return cmp.Or(
		checkExtension(view, valueOf(p.DNSName) != valueOf(was.DNSName), "dnsName", "dns-integration"),
		checkExtension(view, valueOf(p.DNSDomain) != valueOf(was.DNSDomain), "dnsDomain", "dns-domain-ports"),
		checkExtension(view, !slices.Equal(p.ExtraDHCPOptions, was.ExtraDHCPOptions), "extraDHCPOptions", "extra_dhcp_opt"),
		checkExtension(view, valueOf(p.TrustedVIF) != valueOf(was.TrustedVIF), "trustedVIF", "port-trusted-vif"),
		checkExtension(view, !reflect.DeepEqual(p.PropagateUplinkStatus, was.PropagateUplinkStatus), "propagateUplinkStatus", uplink),
	)
}

// valueOf is the value of an optional field, or the zero value if that is left out.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// checkSubnetsExist keeps a port that exists from giving up its addresses for one that it cannot get. o may be nil.
func (p *Port) checkSubnetsExist(view resource.View, o *resource.Object) error {
	for _, address := range p.Addresses {
		if o == nil || address.Subnet != nil {
			continue
		}
		if err := CheckSubnetExists(view, o, &p.Network, address.IP); err != nil {
			return err
		}
	}
	return nil
}

// checkNotReserved does the same for an address that the cloud is about to take. A port that does not exist may simply try.
func (p *Port) checkNotReserved(view resource.View, o *resource.Object) error {
	if o == nil {
		return nil
	}
	for _, address := range p.Addresses {
		if err := CheckNotReserved(view, &p.Network, address.Subnet, address.IP); err != nil {
			return err
		}
	}
	return nil
}

func (p *Port) checkSecurity(change resource.Change[*Port]) error {
	network := resource.SpecOf[Network](&p.Network)
	switch {
	case !p.needsFiltering():
	case !change.New && change.Have.unfiltered() && p.unfiltered():
		return errors.New("its port security is off, so it takes no security groups or address pairs; take portSecurityEnabled out of policy.ignoreFields")
	case change.New && p.PortSecurityEnabled == nil && network != nil && rest.IsOff(network.PortSecurityEnabled):
		return fmt.Errorf("network %s has port security off, so its ports take no security groups or address pairs; "+
			"set portSecurityEnabled on the port: true to use them, or false to go without", p.Network)
	}
	return nil
}

func (p *Port) checkVNICType(was *Port) error {
	known := []string{
		"normal", "direct", "direct-physical", "macvtap", "baremetal", "virtio-forwarder", "smart-nic", "vdpa",
		"accelerator-direct", "accelerator-direct-physical", "remote-managed",
	}
	if p.VNICType == "" || p.VNICType == was.VNICType || slices.Contains(known, p.VNICType) {
		return nil
	}
	return fmt.Errorf("vnicType %q is not one that Neutron knows; choose among %s", p.VNICType, strings.Join(known, ", "))
}

// checkGroupsAgree refuses a stateful and a stateless security group on one port.
func (p *Port) checkGroupsAgree() error {
	var stateful, stateless *resource.Ref
	for _, ref := range p.SecurityGroups {
		group := resource.SpecOf[SecurityGroup](&ref)
		switch {
		case group == nil:
		case rest.IsOff(group.Stateful):
			stateless = &ref
		default:
			stateful = &ref
		}
	}
	if stateful != nil && stateless != nil {
		return fmt.Errorf("security group %s is stateful and %s is not, and a port takes only one sort; remove one of them", stateful, stateless)
	}
	return nil
}

// LacksAddress reports whether a port that exists will have no address once the plan is done, although it needs one.
func LacksAddress(ref *resource.Ref) bool {
	port := resource.SpecOf[Port](ref)
	if port == nil || ref.Object.ID == "" || port.addressless || len(port.Addresses) > 0 {
		return false
	}
	// An address from SLAAC is in no spec.
	return !slices.ContainsFunc(ref.Object.Addresses, func(address resource.Address) bool { return rest.IsIPv6(address.IP) })
}
