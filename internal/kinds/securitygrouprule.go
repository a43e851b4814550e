package kinds

import "github.com/osgitops/osgitops/internal/resource"

// SecurityGroupRule is the spec of one rule as Neutron has it.
type SecurityGroupRule struct {
	Group          resource.Ref  `json:"group" api:"security_group_id" ref:"SecurityGroup,parent,dies" spec:"required,immutable" doc:"The group."`
	Direction      string        `json:"direction" api:"direction" spec:"immutable" doc:"ingress or egress."`
	Ethertype      string        `json:"ethertype" api:"ethertype" spec:"immutable" doc:"IPv4 or IPv6."`
	Protocol       string        `json:"protocol" api:"protocol" spec:"immutable" doc:"The IP protocol; none for any."`
	Min            *int          `json:"min" api:"port_range_min" spec:"immutable" doc:"The first port, or the ICMP type."`
	Max            *int          `json:"max" api:"port_range_max" spec:"immutable" doc:"The last port, or the ICMP code."`
	RemoteIPPrefix string        `json:"remoteIPPrefix" api:"remote_ip_prefix" format:"cidr" spec:"immutable" doc:"The address range at the other end."`
	RemoteGroup    *resource.Ref `json:"remoteGroup" api:"remote_group_id" ref:"SecurityGroup,dies" spec:"immutable" doc:"The group at the other end."`
	Description    string        `json:"description" api:"description" spec:"local" doc:"Free text."`
}
