package neutron

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Port is the spec of a Neutron port.
type Port struct {
	resource.InProject
	resource.Meta
	Network             resource.Ref      `json:"network" api:"network_id" ref:"Network" spec:"immutable" doc:"The network that it is on. It is required, unless one of addresses names a subnet."`
	Addresses           []PortAddress     `json:"addresses" api:"fixed_ips" spec:"set,restricted" doc:"Its addresses. Default: one for each IP version that the network has. Neutron always adds one for each SLAAC subnet."`
	SecurityGroups      []resource.Ref    `json:"securityGroups" api:"security_groups" ref:"SecurityGroup" spec:"set,maybenone" emptied:"list the groups, or write [] for none; without the key, a port keeps the groups that it has and a new one gets the default group" doc:"The groups that filter its traffic; [] for none. Default: the project's default group."`
	AllowedAddressPairs []AddressPair     `json:"allowedAddressPairs" api:"allowed_address_pairs" spec:"always,set,restricted" doc:"Further addresses that it may send from."`
	PortSecurityEnabled *bool             `json:"portSecurityEnabled" api:"port_security_enabled" spec:"restricted" emptied:"write true or false; to do as the network says, leave the key out" doc:"Whether its traffic is filtered. Without that it can have no groups and no address pairs. Default: as the network says."`
	AdminStateUp        *bool             `json:"adminStateUp" api:"admin_state_up" usual:"true" doc:"Whether the port is switched on."`
	VNICType            string            `json:"vnicType" api:"binding:vnic_type" spec:"immutable" max:"64" usual:"normal" doc:"The kind of interface, such as normal, direct or macvtap."`
	MACAddress          string            `json:"macAddress" api:"mac_address" format:"mac" spec:"immutable,restricted" doc:"Its MAC address. Ironic and Nova replace it with that of the hardware, so another address is no drift on a port that is in use, bare metal or direct-physical."`
	HostID              string            `json:"hostID" api:"binding:host_id" max:"255" doc:"The host to bind it to. Admins only."`
	BindingProfile      map[string]string `json:"bindingProfile" spec:"additive,opaque" doc:"Settings for the back end that binds it. A value that is JSON, such as true or a list, is sent as JSON. It needs the role service or, before 2024.1, admin."`

	QoSPolicy             *resource.Ref     `json:"qosPolicy" api:"qos_policy_id" ref:"QoSPolicy" spec:"revocable" emptied:"name the policy; for none, leave the key out" doc:"The policy that shapes its traffic, in place of its network's."`
	DNSName               *string           `json:"dnsName" api:"dns_name" spec:"revocable,fromgit" usual:"" doc:"Its host name. On a server's port it must be the server's, which Nova sets by itself."`
	DNSDomain             *string           `json:"dnsDomain" api:"dns_domain" spec:"revocable,fromgit" usual:"" doc:"The zone in which Neutron publishes dnsName, in place of its network's."`
	ExtraDHCPOptions      []DHCPOption      `json:"extraDHCPOptions" api:"extra_dhcp_opts" spec:"revocable,set" doc:"What DHCP tells this port, beyond what its subnet says. If the field is there, others are drift."`
	HostServer            *resource.Ref     `json:"hostServer" ref:"Server" spec:"local" doc:"In place of hostID, the server on whose host to bind it when it is made. Admins only."`
	TrustedVIF            *bool             `json:"trustedVIF" api:"trusted" spec:"revocable" usual:"false" doc:"Whether its SR-IOV function may change its MAC address and see all traffic. Admins only."`
	PropagateUplinkStatus *bool             `json:"propagateUplinkStatus" api:"propagate_uplink_status" spec:"revocable" usual:"true" doc:"Whether its SR-IOV function goes down with the physical link. Before 2025.1, only a new port takes it."`
	ValueSpecs            map[string]string `json:"valueSpecs" spec:"local" doc:"Further attributes for the request that makes it, such as those of a vendor's extension. A change reaches only the next port. A JSON list or object is sent as JSON."`

	// addressless says that Neutron means an observed port to have no address, for good or until it is bound.
	addressless bool
	// cloudLacksGroups says that it was read from a Neutron without the extension security-group.
	cloudLacksGroups bool
	// bare says that an observed port has no address, not even one from SLAAC, which Addresses leaves out.
	bare bool
	// bound says that an observed port has a device.
	bound bool
	// profileNeedsService says that the cloud of a listed port is of a release that keeps bindingProfile from admins.
	profileNeedsService bool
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

// PortKind defines Port.
func PortKind() rest.Kind {
	return Ports().Define(resource.Def[*Port]{
		Doc:        "A network interface, with its addresses and its security groups.",
		Duration:   time.Second,
		Settings:   []string{"portSecurityEnabled", "securityGroups", "addresses"},
		Attributes: portAttributes(),
		Links:      (*Port).links,
		Outputs:    func(p *Port) resource.Values { return resource.Values{"macAddress": p.MACAddress} },
		Derive:     (*Port).derive,
		Implies:    (*Port).implies,
		Preflight:  (*Port).preflight,
		Unusual:    (*Port).unusual,
		Quota:      resource.CountsAs[Port]("port"),
		Batch:      (*Port).batch,
		Summary:    (*Port).summary,
		Export:     (*Port).export,
		Prepare:    []func(*resource.Estate){putNumberedPortsFirst},
	}, rest.Driver{List: listPorts, Create: createPort, Update: updatePort})
}

var _ = []resource.Normalizer{(*Port)(nil), (*AddressPair)(nil)}
var _ = []resource.Validator{(*AddressPair)(nil), (*Port)(nil)}
var _ resource.Excuser = (*Port)(nil)

// Normalize implements resource.Normalizer.
func (p *Port) Normalize() {
	p.AllowedAddressPairs = resource.WithoutRepeats(p.AllowedAddressPairs)
	p.ExtraDHCPOptions = resource.WithoutRepeats(p.ExtraDHCPOptions)
	if p.DNSName != nil {
		p.DNSName = new(strings.ToLower(*p.DNSName))
	}
	if p.DNSDomain != nil {
		p.DNSDomain = new(absoluteDomain(*p.DNSDomain))
	}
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
		p.IP = text
		if netip.MustParsePrefix(text).IsSingleIP() {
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
			errs.Add(resource.EntryPath("addresses", i), "an entry of addresses needs a subnet, an ip or both")
		case address.IP != "" && slices.ContainsFunc(p.Addresses[:i], func(o PortAddress) bool { return o.IP == address.IP }):
			errs.Add(resource.EntryPath("addresses", i), "the address %s is listed twice", address.IP)
		}
	}
	if p.unfiltered() && p.needsFiltering() {
		errs.Add("portSecurityEnabled", "a port without port security can have no securityGroups and no allowedAddressPairs")
	}
	if p.HostID != "" && p.HostServer != nil {
		errs.Add("hostServer", "a port is bound to one host; remove hostID or hostServer")
	}
	validateDNSName(errs, "dnsName", valueOf(p.DNSName))
	validateDNSName(errs, "dnsDomain", valueOf(p.DNSDomain))
	p.validateDHCPOptions(errs)
	p.validateValueSpecs(errs)
}

// ExcusesEmpty implements resource.Excuser.
func (p *Port) ExcusesEmpty(field string) bool { return field == "securityGroups" && p.unfiltered() }

func (p *Port) unfiltered() bool { return rest.IsOff(p.PortSecurityEnabled) }

func (p *Port) needsFiltering() bool { return len(p.SecurityGroups)+len(p.AllowedAddressPairs) > 0 }

func (p *Port) implies(have *Port, skipped []string) *Port {
	return p.withHardwareMAC(have).withFiltering(have, skipped)
}

// Groups and address pairs cannot be had without port security.
func (p *Port) withFiltering(have *Port, skipped []string) *Port {
	groups := len(p.SecurityGroups) > 0 && !slices.Contains(skipped, "securityGroups")
	pairs := len(p.AllowedAddressPairs) > 0 && !slices.Contains(skipped, "allowedAddressPairs")
	if p.PortSecurityEnabled != nil || !have.unfiltered() || !groups && !pairs {
		return p
	}
	filtered := *p
	filtered.PortSecurityEnabled = new(true)
	return &filtered
}

// Addresses in SLAAC subnets come with every port, so neither the desired nor
// the observed spec lists them.
func (p *Port) derive() error {
	p.Addresses = slices.DeleteFunc(slices.Clone(p.Addresses), func(address PortAddress) bool {
		subnet := resource.SpecOf[Subnet](address.Subnet)
		if subnet != nil && p.Network.IsZero() {
			p.Network.ID = subnet.Network.ID
		}
		return subnet != nil && subnet.automatic() && subnet.Network.ID == p.Network.ID
	})
	return nil
}

func (p *Port) numbered() bool {
	return slices.ContainsFunc(p.Addresses, func(address PortAddress) bool { return address.IP != "" })
}

// portAddress names the link by which a floating IP needs the address that it leads to. Since Zed, Neutron has come to refuse an
// update that takes that address from the port.
const portAddress = "address of a port"

func (p *Port) links(*resource.Index) []resource.Link {
	links := []resource.Link{resource.Holds("MAC address", resource.Literal(p.MACAddress), p.Network), followsZone(valueOf(p.DNSDomain))}
	for i, address := range p.Addresses {
		links = append(links, HoldsAddress(address.IP, p.Network).At("addresses", i), resource.Follows("subnet", p.Network).Within(only(address.IP)))
		links = append(links, resource.Offers(portAddress, p.Network, resource.Literal(address.IP)))
	}
	// A port that is yet to be made may take any address. One that exists and lists none has only SLAAC's, which keep no subnet.
	if len(p.Addresses) == 0 && p.Network.ID == "" {
		links = append(links, FollowsSubnets(&p.Network)...)
	}
	return links
}

// A port that asks for what may be taken or forbidden goes alone, because one
// refusal fails a whole call.
func (p *Port) batch() string {
	if p.numbered() || p.MACAddress != "" || p.HostID != "" || len(p.BindingProfile) > 0 {
		return ""
	}
	if p.HostServer != nil || valueOf(p.TrustedVIF) || p.QoSPolicy != nil || valueOf(p.DNSName) != "" || len(p.ValueSpecs) > 0 {
		return ""
	}
	return p.Network.ID
}

func (p *Port) summary() string {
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

// unusual returns the settings that differ from a new port's. What a new port would have depends on its network.
func (p *Port) unusual() []resource.Setting {
	network := resource.SpecOf[Network](&p.Network)
	if network == nil {
		return nil
	}
	var settings []resource.Setting
	if p.unfiltered() && !rest.IsOff(network.PortSecurityEnabled) {
		settings = append(settings, resource.Setting{Field: "portSecurityEnabled", Value: false, Default: true})
	}
	filtered := p.PortSecurityEnabled != nil && *p.PortSecurityEnabled && !p.cloudLacksGroups
	if filtered && !slices.ContainsFunc(p.SecurityGroups, mayBeDefaultGroup) {
		settings = append(settings, resource.Setting{Field: "securityGroups", Value: resource.Encode(p.SecurityGroups), Default: []string{"default"}})
	}
	if p.bare && !p.addressless && network.subnets > 0 {
		settings = append(settings, resource.Setting{Field: "addresses", Default: "any that is free"})
	}
	return settings
}

// mayBeDefaultGroup errs toward yes for a group that is not listed, so that a failed listing raises no alarm.
func mayBeDefaultGroup(group resource.Ref) bool {
	return group.Object == nil || group.Object.Name == "default"
}

// neutronMACs is how the addresses start that Neutron makes up, unless a cloud chooses otherwise.
const neutronMACs = "fa:16:3e:"

// Private addresses stay, as other hosts may have them written down.
func (p *Port) export(d resource.Drafts, o *resource.Object) error {
	for i := range p.AllowedAddressPairs {
		resource.Omit(&p.AllowedAddressPairs[i].MAC, p.MACAddress)
	}
	if d.Portable() || strings.HasPrefix(p.MACAddress, neutronMACs) || o.Spec.(*Port).isHardware() {
		p.MACAddress = ""
	}
	if _, bound := o.Outputs["deviceID"]; bound {
		p.HostID, p.BindingProfile = "", nil
	}
	if o.UsedBy == "Server" {
		p.DNSName = nil // it is Nova's
	}
	if p.BindingProfile["trusted"] == strconv.FormatBool(valueOf(p.TrustedVIF)) {
		delete(p.BindingProfile, "trusted") // Neutron's copy of trustedVIF
	}
	for i := range p.ExtraDHCPOptions {
		resource.Omit(&p.ExtraDHCPOptions[i].IPVersion, 4)
	}
	if len(o.Addresses) == 0 {
		p.Addresses = []PortAddress{}
	} else if len(p.Addresses) == 0 || d.Portable() && resource.DraftOf[Network](d, p.Network) == nil {
		p.Addresses = nil
	}
	if p.unfiltered() {
		p.SecurityGroups = nil
	} else if p.SecurityGroups == nil && !p.cloudLacksGroups {
		p.SecurityGroups = []resource.Ref{}
	}
	if network := resource.ObservedOf[Network](d, &p.Network); network != nil {
		resource.OmitOptional(&p.PortSecurityEnabled, *cmp.Or(network.PortSecurityEnabled, new(true)))
	}
	return nil
}
