package kinds

import "github.com/osgitops/osgitops/internal/resource"

// Subnet is the spec of a Neutron subnet.
type Subnet struct {
	resource.Meta
	Network         resource.Ref     `json:"network" api:"network_id" ref:"Network" spec:"required,immutable" doc:"The network that it is on."`
	CIDR            string           `json:"cidr" api:"cidr" format:"cidr" spec:"required,immutable" doc:"Its address range, which also gives the IP version."`
	Gateway         string           `json:"gateway" doc:"The gateway's address, or none. Default: the first address of the range."`
	AllocationPools []AllocationPool `json:"allocationPools" api:"allocation_pools" spec:"set" doc:"The ranges from which ports get addresses. Default: all but the gateway."`
	EnableDHCP      *bool            `json:"enableDHCP" api:"enable_dhcp" doc:"Whether servers are given their addresses by DHCP."`
	DNSNameservers  []string         `json:"dnsNameservers" api:"dns_nameservers" format:"ip" spec:"always" doc:"The DNS servers that DHCP announces, in order."`
	HostRoutes      []StaticRoute    `json:"hostRoutes" api:"host_routes" spec:"always,set" doc:"The routes that DHCP announces."`
	IPv6            *IPv6Modes       `json:"ipv6" spec:"immutable" doc:"How an IPv6 subnet's addresses are configured."`
	Router          *resource.Ref    `json:"router" ref:"Router" spec:"parts" doc:"A router to connect it to. This is short for a RouterInterface."`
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
