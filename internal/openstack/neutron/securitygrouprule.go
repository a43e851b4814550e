package neutron

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// SecurityGroupRule is the spec of one rule as Neutron has it.
type SecurityGroupRule struct {
	Group              resource.Ref  `json:"group" api:"security_group_id" ref:"SecurityGroup,parent,dies" spec:"required,immutable" doc:"The group."`
	Direction          string        `json:"direction" api:"direction" spec:"immutable" doc:"ingress or egress."`
	Ethertype          string        `json:"ethertype" api:"ethertype" spec:"immutable" doc:"IPv4 or IPv6."`
	Protocol           string        `json:"protocol" api:"protocol" spec:"immutable" doc:"The IP protocol; none for any."`
	Min                *int          `json:"min" api:"port_range_min" spec:"immutable" doc:"The first port, or the ICMP type."`
	Max                *int          `json:"max" api:"port_range_max" spec:"immutable" doc:"The last port, or the ICMP code."`
	RemoteIPPrefix     string        `json:"remoteIPPrefix" api:"remote_ip_prefix" format:"cidr" spec:"immutable" doc:"The address range at the other end."`
	RemoteGroup        *resource.Ref `json:"remoteGroup" api:"remote_group_id" ref:"SecurityGroup,dies" spec:"immutable" doc:"The group at the other end."`
	RemoteAddressGroup *resource.Ref `json:"remoteAddressGroup" api:"remote_address_group_id" ref:"AddressGroup" spec:"immutable" doc:"The address group at the other end."`
	Description        string        `json:"description" api:"description" spec:"local" doc:"Free text."`
}

// SecurityGroupRuleKind defines SecurityGroupRule.
func SecurityGroupRuleKind() rest.Kind {
	return securityGroupRules().Define(resource.Def[*SecurityGroupRule]{
		Doc:       "One of a security group's rules.",
		Ownership: resource.Part, Internal: true, PartOf: "rules",
		Contained: true,
		Duration:  time.Second / 2,
		Quota:     resource.CountsAs[SecurityGroupRule]("security_group_rule"),
		Batch:     func(r *SecurityGroupRule) string { return r.Group.ID }, // Neutron takes the rules of only one group in a call
		Summary:   (*SecurityGroupRule).summary,
		Export:    (*SecurityGroupRule).export,
	}, rest.Driver{List: listRules})
}

// protocolNumbers has the names that Neutron knows.
func protocolNumbers() map[string]int {
	return map[string]int{
		"icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33, "ipv6-encap": 41, "ipv6-route": 43, "ipv6-frag": 44,
		"rsvp": 46, "gre": 47, "esp": 50, "ah": 51, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ospf": 89, "vrrp": 112,
		"pgm": 113, "sctp": 132, "udplite": 136,
	}
}

// protocolName is the one spelling of a protocol: its name if it has one, and nothing for any protocol.
func protocolName(text string) string {
	text = strings.ToLower(text)
	switch text {
	case "any":
		return ""
	case "icmpv6":
		return "ipv6-icmp"
	case "ip", "hopopt":
		return "0"
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		return text
	}
	for name, known := range protocolNumbers() {
		if known == number {
			return name
		}
	}
	return strconv.Itoa(number)
}

func protocolHasPorts(name string) bool {
	return slices.Contains([]string{"tcp", "udp", "sctp", "dccp", "udplite"}, name)
}

func protocolIsICMP(name string) bool { return name == "icmp" || name == "ipv6-icmp" }

func spanText(first, last int) string {
	if first == last {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

var _ resource.Normalizer = (*SecurityGroupRule)(nil)

// Normalize implements resource.Normalizer.
func (r *SecurityGroupRule) Normalize() {
	r.Protocol = protocolName(r.Protocol)
	if prefix, err := netip.ParsePrefix(r.RemoteIPPrefix); err == nil && prefix.Addr().Is6() {
		r.Ethertype = "IPv6"
	}
	if r.Protocol == "icmp" && r.Ethertype == "IPv6" {
		r.Protocol = "ipv6-icmp"
	}
	if r.Min != nil && r.Max != nil && *r.Min <= 1 && *r.Max == 65535 {
		r.Min, r.Max = nil, nil
	}
	if strings.HasSuffix(r.RemoteIPPrefix, "/0") {
		r.RemoteIPPrefix = ""
	}
}

// isDefaultEgress reports whether the rule is one of the two that Neutron gives a new group.
func (r *SecurityGroupRule) isDefaultEgress() bool {
	return r.allowsTheSame(&SecurityGroupRule{Direction: "egress", Ethertype: r.Ethertype})
}

// allowsTheSame compares two rules of one group, both in canonical form and with their references resolved.
func (r *SecurityGroupRule) allowsTheSame(other *SecurityGroupRule) bool {
	traffic := func(rule SecurityGroupRule) SecurityGroupRule {
		rule.Group, rule.Description = resource.Ref{}, ""
		if rule.RemoteGroup != nil {
			rule.RemoteGroup = &resource.Ref{ID: rule.RemoteGroup.ID}
		}
		if rule.RemoteAddressGroup != nil {
			rule.RemoteAddressGroup = &resource.Ref{ID: rule.RemoteAddressGroup.ID}
		}
		return rule
	}
	return reflect.DeepEqual(traffic(*r), traffic(*other))
}

// summary also names the part, so two rules never share one.
func (r *SecurityGroupRule) summary() string {
	text := r.Direction + " " + cmp.Or(r.Protocol, "any")
	switch {
	case r.Min == nil:
	case !protocolIsICMP(r.Protocol):
		text += " " + spanText(*r.Min, *cmp.Or(r.Max, r.Min))
	case r.Max == nil:
		text += fmt.Sprintf(" type %d", *r.Min)
	default:
		text += fmt.Sprintf(" type %d code %d", *r.Min, *r.Max)
	}
	way, anywhere, version := " from ", "0.0.0.0/0", ""
	if r.Direction == "egress" {
		way = " to "
	}
	if r.Ethertype == "IPv6" {
		anywhere, version = "::/0", " over IPv6"
	}
	switch {
	case r.RemoteGroup != nil:
		return text + way + "group " + r.RemoteGroup.String() + version
	case r.RemoteAddressGroup != nil:
		return text + way + "address group " + r.RemoteAddressGroup.String() + version
	}
	return text + way + cmp.Or(r.RemoteIPPrefix, anywhere)
}

func securityGroupRules() rest.Collection[SecurityGroupRule] {
	return rest.Collection[SecurityGroupRule]{
		Service: service(), Path: "security-group-rules", One: "security_group_rule",
		Write: func(_ resource.Write, rule *SecurityGroupRule, body map[string]any) {
			// Neutron would count the rule against the caller's project, and keep the group's own users from deleting it.
			if group := rule.Group.Object; group != nil && group.Project != "" {
				body["project_id"] = group.Project
			}
		},
	}
}

// rulesOf returns the rules in a group's attributes.
func rulesOf(s *rest.Session, group rest.Attributes) (rules []*resource.Object) {
	c := securityGroupRules()
	for _, a := range rest.Get[[]rest.Attributes](group, "security_group_rules") {
		o := c.Object(s, a)
		o.Foreign = isForeign(s, group) // whoever added the rule
		rules = append(rules, o)
	}
	return rules
}

func listRules(ctx context.Context, s *rest.Session) (rules []*resource.Object, err error) {
	groups, err := securityGroups().Entries(ctx, s, nil)
	for _, group := range groups {
		rules = append(rules, rulesOf(s, group)...)
	}
	return rules, err
}
