package kinds

import "github.com/osgitops/osgitops/internal/resource"

// SecurityGroup is the spec of a Neutron security group.
type SecurityGroup struct {
	resource.Meta
	Stateful      *bool  `json:"stateful" api:"stateful" doc:"Whether replies to allowed traffic pass without a rule of their own. It cannot change while ports use the group."`
	DefaultEgress *bool  `json:"defaultEgress" spec:"parts" default:"true" doc:"Whether all outgoing traffic is allowed, over IPv4 and IPv6."`
	Rules         []Rule `json:"rules" spec:"parts,set" doc:"The traffic to allow. Any other rule is drift."`
}

// Rule is an entry of a group's rules. It stands for one of Neutron's rules for each of its ports and prefixes.
type Rule struct {
	Direction      string        `json:"direction" enum:"ingress,egress" default:"ingress" doc:"Whether the traffic comes in or goes out."`
	Protocol       string        `json:"protocol" doc:"An IP protocol's name or number, such as tcp, udp, icmp or 112. Default: any."`
	Ports          []string      `json:"ports" spec:"many,set" doc:"A port such as 443, a range such as 8000-8100, or a list of those. Default: all."`
	ICMPType       *int          `json:"icmpType" min:"0" max:"255" doc:"The ICMP type. Default: all."`
	ICMPCode       *int          `json:"icmpCode" min:"0" max:"255" doc:"The ICMP code, which needs a type. Default: all."`
	RemoteIPPrefix []string      `json:"remoteIPPrefix" format:"cidr" spec:"many,set" doc:"The address range at the other end, or a list of them. Default: anywhere."`
	RemoteGroup    *resource.Ref `json:"remoteGroup" ref:"SecurityGroup" doc:"The group whose ports are at the other end. It may be this group."`
	Ethertype      string        `json:"ethertype" enum:"IPv4,IPv6" doc:"The IP version. Default: the prefix's, else IPv4."`
	Description    string        `json:"description" max:"255" doc:"Free text. It is set when the rule is made, and not compared."`
}
