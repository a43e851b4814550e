package kinds

import "github.com/osgitops/osgitops/internal/resource"

// Port is the spec of a Neutron port.
type Port struct {
	resource.Meta
	Network             resource.Ref      `json:"network" api:"network_id" ref:"Network" spec:"required,immutable" doc:"The network that it is on."`
	Addresses           []PortAddress     `json:"addresses" api:"fixed_ips" spec:"set" doc:"Its addresses. Default: one for each IP version that the network has."`
	SecurityGroups      []resource.Ref    `json:"securityGroups" api:"security_groups" ref:"SecurityGroup" spec:"set" doc:"The groups that filter its traffic; [] for none. Default: the project's default group."`
	AllowedAddressPairs []AddressPair     `json:"allowedAddressPairs" api:"allowed_address_pairs" spec:"always,set" doc:"Further addresses that it may send from."`
	PortSecurityEnabled *bool             `json:"portSecurityEnabled" api:"port_security_enabled" doc:"Whether its traffic is filtered. Without that it can have no groups and no address pairs. Default: as the network says."`
	AdminStateUp        *bool             `json:"adminStateUp" api:"admin_state_up" doc:"Whether the port is switched on."`
	VNICType            string            `json:"vnicType" api:"binding:vnic_type" spec:"immutable" max:"64" doc:"The kind of interface, such as normal, direct or macvtap."`
	MACAddress          string            `json:"macAddress" api:"mac_address" format:"mac" spec:"immutable" doc:"Its MAC address."`
	HostID              string            `json:"hostID" api:"binding:host_id" max:"255" doc:"The host to bind it to. Admins only."`
	BindingProfile      map[string]string `json:"bindingProfile" api:"binding:profile" spec:"additive" doc:"Settings for the back end that binds it. Admins only."`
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
