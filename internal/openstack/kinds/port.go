package kinds

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Port is the spec of a Neutron port.
type Port struct {
	resource.Meta
	Network             resource.Ref      `json:"network" api:"network_id" ref:"Network" spec:"immutable" doc:"The network that it is on. It is required, unless one of addresses names a subnet."`
	Addresses           []PortAddress     `json:"addresses" api:"fixed_ips" spec:"set" doc:"Its addresses. Default: one for each IP version that the network has. Neutron always adds one for each SLAAC subnet."`
	SecurityGroups      []resource.Ref    `json:"securityGroups" api:"security_groups" ref:"SecurityGroup" spec:"set,maybenone" emptied:"list the groups, or write [] for none; without the key, a port keeps the groups that it has and a new one gets the default group" doc:"The groups that filter its traffic; [] for none. Default: the project's default group."`
	AllowedAddressPairs []AddressPair     `json:"allowedAddressPairs" api:"allowed_address_pairs" spec:"always,set" doc:"Further addresses that it may send from."`
	PortSecurityEnabled *bool             `json:"portSecurityEnabled" api:"port_security_enabled" emptied:"write true or false; to do as the network says, leave the key out" doc:"Whether its traffic is filtered. Without that it can have no groups and no address pairs. Default: as the network says."`
	AdminStateUp        *bool             `json:"adminStateUp" api:"admin_state_up" doc:"Whether the port is switched on."`
	VNICType            string            `json:"vnicType" api:"binding:vnic_type" spec:"immutable" max:"64" doc:"The kind of interface, such as normal, direct or macvtap."`
	MACAddress          string            `json:"macAddress" api:"mac_address" format:"mac" spec:"immutable" doc:"Its MAC address."`
	HostID              string            `json:"hostID" api:"binding:host_id" max:"255" doc:"The host to bind it to. Admins only."`
	BindingProfile      map[string]string `json:"bindingProfile" spec:"additive,opaque" doc:"Settings for the back end that binds it. A value that is JSON, such as true or a list, is sent as JSON. Admins only."`

	// addressless says that Neutron means an observed port to have no address, for good or until it is bound.
	addressless bool
	// bare says that an observed port has no address, not even one from SLAAC, which Addresses leaves out.
	bare bool
}

// PortAddress is one address of a port.
type PortAddress struct {
	Subnet *resource.Ref `json:"subnet" api:"subnet_id" ref:"Subnet" doc:"The subnet to take it from."`
	IP     string        `json:"ip" api:"ip_address" format:"ip" doc:"The address. Default: any that is free."`
}

// AddressPair is a further address that a port may send from.
type AddressPair struct {
	IP  string `json:"ip" api:"ip_address" spec:"required,short" doc:"An address, or an address range."`
	MAC string `json:"mac" api:"mac_address" format:"mac" doc:"The MAC address that goes with it. Default: the port's."`
}

func portKind() kind {
	return neutronKind[Port](resource.Kind{
		Duration: time.Second, Prepare: preparePorts, Doc: "A network interface, with its addresses and its security groups.",
	}, portDriver())
}

// Normalize implements resource.Normalizer.
func (p *Port) Normalize() {
	p.AllowedAddressPairs = resource.WithoutRepeats(p.AllowedAddressPairs)
	for name, value := range p.BindingProfile {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(value)) == nil && compact.String() != value {
			p.BindingProfile[name] = compact.String()
		}
	}
}

// Normalize implements resource.Normalizer. A range of one address is written as that address.
func (p *AddressPair) Normalize() {
	if text, err := resource.Format("cidr", p.IP); err == nil {
		if p.IP = text; netip.MustParsePrefix(text).IsSingleIP() {
			p.IP, _, _ = strings.Cut(text, "/")
		}
	}
}

// Validate implements resource.Validator.
func (p *AddressPair) Validate(errs *resource.FieldErrors) {
	if _, err := resource.Format("cidr", p.IP); err != nil {
		errs.Add("ip", "%q is neither an IP address nor a range such as 10.0.0.0/24", p.IP)
	}
}

// Validate implements resource.Validator.
func (p *Port) Validate(errs *resource.FieldErrors) {
	if p.Network.IsZero() && !slices.ContainsFunc(p.Addresses, func(address PortAddress) bool { return address.Subnet != nil }) {
		errs.Add("", "network is required")
	}
	for i, address := range p.Addresses {
		switch {
		case address.Subnet == nil && address.IP == "":
			errs.Add(entryPath("addresses", i), "an entry of addresses needs a subnet, an ip or both")
		case address.IP != "" && slices.ContainsFunc(p.Addresses[:i], func(o PortAddress) bool { return o.IP == address.IP }):
			errs.Add(entryPath("addresses", i), "the address %s is listed twice", address.IP)
		}
	}
	if p.unfiltered() && p.needsFiltering() {
		errs.Add("portSecurityEnabled", "a port without port security can have no securityGroups and no allowedAddressPairs")
	}
}

// ExcusesEmpty implements resource.Excuser.
func (p *Port) ExcusesEmpty(field string) bool { return field == "securityGroups" && p.unfiltered() }

func (p *Port) unfiltered() bool { return isOff(p.PortSecurityEnabled) }

func (p *Port) needsFiltering() bool { return len(p.SecurityGroups)+len(p.AllowedAddressPairs) > 0 }

// Implied implements resource.Implier. Groups and address pairs cannot be had without port security.
func (p *Port) Implied(have any, skipped []string) any {
	groups := len(p.SecurityGroups) > 0 && !slices.Contains(skipped, "securityGroups")
	pairs := len(p.AllowedAddressPairs) > 0 && !slices.Contains(skipped, "allowedAddressPairs")
	if p.PortSecurityEnabled != nil || !have.(*Port).unfiltered() || !groups && !pairs {
		return p
	}
	filtered := *p
	filtered.PortSecurityEnabled = new(true)
	return &filtered
}

// Complete implements resource.Completer. Addresses in SLAAC subnets come with every port, so neither the desired nor
// the observed spec lists them.
func (p *Port) Complete() error {
	p.Addresses = slices.DeleteFunc(slices.Clone(p.Addresses), func(address PortAddress) bool {
		subnet := specBehind[Subnet](address.Subnet)
		if subnet != nil && p.Network.IsZero() {
			p.Network.ID = subnet.Network.ID
		}
		return subnet != nil && subnet.automatic() && subnet.Network.ID == p.Network.ID
	})
	return nil
}

// Check implements resource.Checker.
func (p *Port) Check(have *resource.Object) error {
	for _, address := range p.Addresses {
		if err := checkPlace(&p.Network, address.Subnet, address.IP); err != nil {
			return err
		}
	}
	err := p.checkMACs()
	if err != nil {
		return err
	}
	if have != nil && have.Spec.(*Port).unfiltered() && p.unfiltered() && p.needsFiltering() {
		return errors.New("its port security is off, so it takes no security groups or address pairs; take portSecurityEnabled out of policy.ignoreFields")
	}
	if have == nil && p.PortSecurityEnabled == nil && p.needsFiltering() && p.Network.Object != nil {
		if isOff(p.Network.Object.Spec.(*Network).PortSecurityEnabled) {
			return fmt.Errorf("network %s has port security off, so its ports take no security groups or address pairs; "+
				"set portSecurityEnabled on the port: true to use them, or false to go without", p.Network)
		}
	}
	return nil
}

// Follows implements resource.Follower.
func (p *Port) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return subnetKeys(&p.Network, all)
}

func (p *Port) numbered() bool {
	return slices.ContainsFunc(p.Addresses, func(address PortAddress) bool { return address.IP != "" })
}

// Claims implements resource.Claimer.
func (p *Port) Claims() []string {
	claims := claimOn("MAC address", p.MACAddress, "on network", p.Network.ID)
	for _, address := range p.Addresses {
		claims = append(claims, addressClaim(address.IP, p.Network.ID)...)
	}
	return claims
}

// Yield implements resource.Yielder.
func (p *Port) Yield(claim string) any {
	less := resource.Clone(p)
	less.Addresses = slices.DeleteFunc(less.Addresses, func(address PortAddress) bool {
		return slices.Contains(addressClaim(address.IP, p.Network.ID), claim)
	})
	return less
}

// Batch implements resource.Batcher. A port that asks for what may be taken or forbidden goes alone, because one
// refusal fails a whole call.
func (p *Port) Batch() string {
	if p.numbered() || p.MACAddress != "" || p.HostID != "" || len(p.BindingProfile) > 0 {
		return ""
	}
	return p.Network.ID
}

// Cost implements resource.Coster.
func (*Port) Cost() map[string]int { return map[string]int{"port": 1} }

// Summary implements resource.Summarizer.
func (p *Port) Summary() string {
	var words []string
	for _, address := range p.Addresses {
		if address.IP != "" {
			words = append(words, address.IP)
		}
	}
	if p.Network.IsZero() {
		return strings.Join(words, ", ")
	}
	return strings.TrimSpace(strings.Join(words, ", ") + " on network " + p.Network.String())
}

// preparePorts puts the new ports that take any address after those of their network that ask for one by number.
// Follows could not do that on a network that is only looked up.
func preparePorts(e *resource.Estate) {
	seen, numbered := survey(e), map[[2]string][]resource.Key{}
	network := func(r *resource.Resource) [2]string {
		return [2]string{r.Key.Cloud, resource.Written(r.Spec.(*Port).Network)}
	}
	for i, r := range e.Resources {
		p, ok := r.Spec.(*Port)
		if !ok || !p.numbered() {
			continue
		}
		for _, address := range p.Addresses {
			if address.Subnet == nil {
				seen.requireSubnet(i, "addresses", &p.Network, address.IP)
			}
		}
		if mayGetItsNumber(seen, e.Resources[i]) {
			numbered[network(r)] = append(numbered[network(r)], r.Key)
		}
	}
	if len(numbered) == 0 {
		return
	}
	for i, r := range e.Resources {
		if p, ok := r.Spec.(*Port); ok && r.Existing == nil && !p.numbered() && seen.objectOf(r) == nil {
			seen.edit(i).After = slices.Concat(r.After, numbered[network(r)])
		}
	}
}

// mayGetItsNumber reports whether a port is worth waiting for: it can be written, and an address that it asks for is free.
func mayGetItsNumber(v *surveyed, r *resource.Resource) bool {
	if r.Policy.Paused || r.Blocked != "" || v.record(r).Failure != nil {
		return false
	}
	p := r.Spec.(*Port)
	network := v.target(r.Key.Cloud, networkKind(), &p.Network)
	return network == nil || slices.ContainsFunc(p.Addresses, func(address PortAddress) bool {
		return address.IP != "" && !v.scope(r.Key.Scope()).addresses[resource.Address{IP: address.IP, Network: network.ID}]
	})
}

// fixedAddresses reads a list of addresses with their subnets, from the attributes of what is on a network.
func fixedAddresses(a attributes, name string) (addresses []resource.Address) {
	for _, entry := range attribute[[]attributes](a, name) {
		addresses = append(addresses, resource.Address{IP: entry.text("ip_address"), Subnet: entry.text("subnet_id"), Network: a.text("network_id")})
	}
	return addresses
}

// madeFromMAC reports whether an address ends in the EUI-64 form of a MAC address, as those of SLAAC do.
func madeFromMAC(ip netip.Addr, text string) bool {
	mac, _ := net.ParseMAC(text)
	return ip.Is6() && len(mac) == 6 && bytes.Equal(ip.AsSlice()[8:], []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
}

func portDriver() neutron[Port] {
	return neutron[Port]{
		path: "ports", one: "port", extra: []string{"device_id", "device_owner", "binding:profile", "ip_allocation"},
		beyond: []string{"qos_policy_id", "extra_dhcp_opts"}, read: readPort, write: writePort,
	}
}

func readPort(a attributes, p *Port, o *resource.Object) {
	p.VNICType = cmp.Or(p.VNICType, "normal")
	p.bare = len(p.Addresses) == 0
	p.addressless = a.text("ip_allocation") == "deferred" || a.text("ip_allocation") == "none"
	p.Addresses = slices.DeleteFunc(p.Addresses, func(address PortAddress) bool { return madeFromMAC(ipOf(address.IP), p.MACAddress) })
	profile := attribute[attributes](a, "binding:profile")
	for name, raw := range profile {
		if p.BindingProfile == nil {
			p.BindingProfile = map[string]string{}
		}
		if p.BindingProfile[name] = string(raw); raw[0] == '"' {
			p.BindingProfile[name] = profile.text(name)
		}
	}
	owner := a.text("device_owner")
	o.Incidental = o.Marker == nil && (strings.HasPrefix(owner, "network:") || strings.HasPrefix(owner, "Octavia") || strings.HasPrefix(owner, "neutron:LOADBALANCER"))
	o.Addresses, o.Facts = fixedAddresses(a, "fixed_ips"), map[string]any{"macAddress": p.MACAddress}
	if device := a.text("device_id"); device != "" || owner != "" {
		o.Facts["deviceID"], o.Facts["deviceOwner"] = device, owner
	}
}

func writePort(w resource.Write, p *Port, body map[string]any) {
	omitDefaults(w, body, map[string]any{"binding:vnic_type": "normal", "allowed_address_pairs": []any{}})
	if groups, ok := body["security_groups"].([]any); ok { // two references may lead to one group
		body["security_groups"] = resource.WithoutRepeats(groups)
	}
	if w.Object == nil && len(p.BindingProfile) > 0 || changes(w, "bindingProfile") {
		profile := map[string]any{}
		for name, value := range p.BindingProfile {
			if profile[name] = value; json.Valid([]byte(value)) {
				profile[name] = json.RawMessage(value)
			}
		}
		body["binding:profile"] = profile
	}
	// Under a drift policy that leaves port security off, groups that Git changes must still apply, and they need it.
	if !changes(w, "portSecurityEnabled") && changes(w, "securityGroups", "allowedAddressPairs") && p.unfiltered() && p.needsFiltering() {
		body["port_security_enabled"] = true
	}
	// Neutron turns port security off only along with what needs it, such as the default group that it added itself.
	if changes(w, "portSecurityEnabled") && p.unfiltered() {
		if len(p.SecurityGroups) > 0 {
			body["security_groups"] = []any{}
		}
		if len(p.AllowedAddressPairs) > 0 {
			body["allowed_address_pairs"] = []any{}
		}
	}
}
