package neutron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron's default policy lets only some callers set these fields of a port:
//
//	an ip in addresses, macAddress, portSecurityEnabled, allowedAddressPairs   the network's owner, an admin or a service
//	hostID                                                                     an admin or a service
//	trustedVIF                                                                 an admin
//	bindingProfile                                                             a service; before 2024.1, an admin
//
// No API shows a cloud's own policy. So a create or an update simply tries, and so does a replacement that creates first.
// One that must delete first is refused here, since the old port could not be put back either.

// checkPolicy refuses a replacement that the default policy forbids.
func (p *Port) checkPolicy(change resource.Change[*Port], view resource.View) error {
	was, project := change.Have, view.Project()
	switch {
	case project.Service:
		return nil
	case project.Admin && was.profileNeedsService && len(p.BindingProfile) > 0 && p.displaces(change):
		return errors.New("this release of Neutron lets only the role service set bindingProfile, unless the cloud's policy says otherwise; " +
			"give the credentials that role, or set bindingProfile in a commit that does not replace the port")
	case project.Admin:
		return nil
	case p.HostID != "" && was.HostID == "" || len(p.BindingProfile) > 0 && len(was.BindingProfile) == 0:
		return errors.New("most clouds let only admins set hostID and bindingProfile; set them in a commit that does not replace the port")
	case (p.HostServer != nil || valueOf(p.TrustedVIF) && !valueOf(was.TrustedVIF)) && p.displaces(change):
		return errors.New("most clouds let only admins set hostServer and trustedVIF, and the old port would have to go first; leave them out")
	}
	return p.checkGuest(change, view)
}

// checkGuest is checkPolicy for a member's port, which may be on another project's network.
func (p *Port) checkGuest(change resource.Change[*Port], view resource.View) error {
	network, err := view.Target("Network", &p.Network)
	if err != nil || network == nil || !network.Foreign {
		return err
	}
	if network.ID != change.Have.Network.ID && rest.IsOff(network.Spec.(*Network).Shared) {
		return fmt.Errorf("network %s is another project's and is not shared, so it takes no port of this one; choose another, or use a floating IP", p.Network)
	}
	doubtful := slices.DeleteFunc(p.ownersFields(), func(name string) bool { return slices.Contains(change.Accepted, name) })
	if len(doubtful) == 0 || !p.displaces(change) {
		return nil
	}
	words := strings.Replace(strings.Join(doubtful, ", "), "addresses", "an ip in addresses", 1)
	return fmt.Errorf("most clouds let only the owner of network %s set %s, and the old port would have to go first; undo the change, or leave "+
		"that out of the commit that replaces the port, which may then get another address", network.Name, words)
}

// ownersFields names the fields in which a new port asks for what only its network's owner may.
func (p *Port) ownersFields() (names []string) {
	if p.numbered() {
		names = append(names, "addresses")
	}
	if p.MACAddress != "" {
		names = append(names, "macAddress")
	}
	if p.PortSecurityEnabled != nil && !p.inheritsSecurity() {
		names = append(names, "portSecurityEnabled")
	}
	if len(p.AllowedAddressPairs) > 0 {
		names = append(names, "allowedAddressPairs")
	}
	return names
}

// inheritsSecurity reports whether a new port on another project's network gets the port security that it states without asking.
func (p *Port) inheritsSecurity() bool {
	network := resource.SpecOf[Network](&p.Network)
	return network != nil && p.Network.Object.Foreign && network.PortSecurityEnabled != nil && *network.PortSecurityEnabled != p.unfiltered()
}

// displaces reports whether the new port asks for the old one's MAC address or one of its addresses, so that the two cannot exist together.
func (p *Port) displaces(change resource.Change[*Port]) bool {
	if p.Network.ID != change.Have.Network.ID {
		return false
	}
	return p.MACAddress == change.Have.MACAddress || slices.ContainsFunc(p.Addresses, func(wanted PortAddress) bool {
		return slices.ContainsFunc(change.Object.Addresses, func(held resource.Address) bool { return held.IP == wanted.IP })
	})
}

// profileNeedsService reports whether Neutron is of a release that keeps binding:profile from admins. It tells no version, so this
// asks for extensions that 2025.1 has and Zed lacks. If they cannot be read, it may be.
func profileNeedsService(ctx context.Context, s *rest.Session) bool {
	return slices.ContainsFunc([]string{"security-groups-rules-belongs-to-default-sg", "subnet-external-network"}, func(alias string) bool {
		has, err := s.HasExtension(ctx, alias)
		return has || err != nil
	})
}

// explainPolicy adds to a refusal by policy, which names only Neutron's rules, the field of the manifest and what to do.
func explainPolicy(err error) error {
	if !says(err, "PolicyNotAuthorized") {
		return err
	}
	for _, rule := range []struct{ name, advice string }{
		{"_port:binding:profile", "bindingProfile needs the role service, or admin before 2024.1; use such credentials, or leave it out"},
		{"_port:binding:host_id", "hostID needs the role admin; use such credentials, or leave it out"},
		{"_port:trusted", "trustedVIF needs the role admin; use such credentials, or leave it out"},
		{"_port:mac_address", "only the network's owner may set macAddress; leave it out"},
		{"create_port:fixed_ips:ip_address", "only the network's owner may set an ip in addresses; leave it out"},
		{"update_port:fixed_ips", "only the network's owner may change addresses; undo that, or give the port another name to get a new one"},
		{"_port:port_security_enabled", "only the network's owner may change portSecurityEnabled; leave it as the network has it"},
		{"_port:allowed_address_pairs", "only the network's owner may change allowedAddressPairs; list those that the port has, or name the field in policy.ignoreFields"},
	} {
		if says(err, rule.name) {
			return fmt.Errorf("%w; on most clouds, %s", resource.AsClause(err), rule.advice)
		}
	}
	return err
}
