package neutron

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// SecurityGroup is the spec of a Neutron security group.
type SecurityGroup struct {
	resource.InProject
	resource.Meta
	Stateful      *bool  `json:"stateful" api:"stateful" usual:"true" doc:"Whether replies to allowed traffic pass without a rule of their own. It cannot change while ports use the group."`
	DefaultEgress *bool  `json:"defaultEgress" spec:"parts" default:"true" emptied:"write false, or true to allow all outgoing traffic" doc:"Whether all outgoing traffic is allowed, over IPv4 and IPv6."`
	Rules         []Rule `json:"rules" spec:"parts,set,always" emptyEntry:"fill the rule in or remove it; to allow all traffic from anywhere, write remoteIPPrefix: 0.0.0.0/0" doc:"The traffic to allow. Any other rule is drift."`
	Sharing
}

// Rule is an entry of a group's rules. It stands for one of Neutron's rules for each of its ports and prefixes.
type Rule struct {
	Direction          string        `json:"direction" enum:"ingress,egress" default:"ingress" emptied:"write ingress or egress, or remove the rule" doc:"Whether the traffic comes in or goes out."`
	Protocol           string        `json:"protocol" spec:"fromgit" emptied:"name the protocol or remove the rule; to allow every protocol, write any or leave the key out" doc:"An IP protocol's name or number, such as tcp, udp, icmp or 112. Default: any."`
	Ports              []string      `json:"ports" spec:"fromgit,many,set" emptied:"list the ports or remove the rule; to allow every port, leave the key out" doc:"A port such as 443, a range such as 8000-8100, or a list of those. Default: all."`
	ICMPType           *int          `json:"icmpType" min:"0" max:"255" emptied:"give the type or remove the rule; to allow every type, leave the key out" doc:"The ICMP type. Default: all."`
	ICMPCode           *int          `json:"icmpCode" min:"0" max:"255" emptied:"give the code or remove the rule; to allow every code, leave the key out" doc:"The ICMP code, which needs a type. Default: all."`
	RemoteIPPrefix     []string      `json:"remoteIPPrefix" format:"cidr" spec:"many,set" emptied:"list the ranges or remove the rule; to allow every address, write 0.0.0.0/0 or leave the key out" doc:"The address range at the other end, or a list of them. Default: anywhere."`
	RemoteGroup        *resource.Ref `json:"remoteGroup" ref:"SecurityGroup" emptied:"name the group or remove the rule; to allow every address, leave the key out" doc:"The group whose ports are at the other end. It may be this group."`
	RemoteAddressGroup *resource.Ref `json:"remoteAddressGroup" ref:"AddressGroup" emptied:"name the address group or remove the rule; to allow every address, leave the key out" doc:"The address group whose ranges are at the other end. Only those of the rule's ethertype count. Ask your cloud's operator first: Zed's OVN back end takes such a rule, ignores the group, and lets every address in."`
	Ethertype          string        `json:"ethertype" enum:"IPv4,IPv6" emptied:"write IPv4 or IPv6, or remove the rule" doc:"The IP version. Default: the prefix's or the protocol's, else IPv4."`
	Description        string        `json:"description" max:"255" doc:"Free text. It is set when the rule is made, and not compared."`
}

// SecurityGroupKind defines SecurityGroup.
func SecurityGroupKind() rest.Kind {
	return securityGroups().Define(resource.Def[*SecurityGroup]{
		Doc:       "A set of firewall rules for ports. Traffic that no rule allows is dropped.",
		Contained: true,
		Duration:  time.Second,
		Offered:   func(name string) bool { return name == "default" },
		Parts:     (*SecurityGroup).parts,
		Quota:     resource.CountsAs[SecurityGroup]("security_group"),
		Export:    (*SecurityGroup).export,
	}, rest.Driver{Create: createSecurityGroup})
}

var _ resource.Normalizer = (*Rule)(nil)
var _ resource.Validator = (*Rule)(nil)
var _ resource.Excuser = (*Rule)(nil)

// Normalize implements resource.Normalizer.
func (r *Rule) Normalize() {
	r.Protocol = protocolName(r.Protocol)
	for i, text := range r.Ports {
		if first, last, ok := portSpan(text); ok {
			r.Ports[i] = spanText(first, last)
		}
	}
}

// ExcusesEmpty implements resource.Excuser.
func (r *Rule) ExcusesEmpty(field string) bool {
	protocol := protocolName(r.Protocol)
	hasPrefix := len(r.RemoteIPPrefix) > 0 && r.RemoteIPPrefix[0] != ""
	switch field {
	case "remoteIPPrefix":
		return r.RemoteGroup != nil || r.RemoteAddressGroup != nil
	case "remoteGroup":
		return hasPrefix || r.RemoteAddressGroup != nil
	case "remoteAddressGroup":
		return hasPrefix || r.RemoteGroup != nil
	case "ethertype":
		return hasPrefix
	case "ports":
		return protocol != "" && !protocolHasPorts(protocol)
	case "icmpType":
		return !protocolIsICMP(protocol)
	case "icmpCode":
		return r.ICMPType == nil
	}
	return false
}

// portSpan reads a port, or a range of ports.
func portSpan(text string) (first, last int, ok bool) {
	from, to, ranged := strings.Cut(text, "-")
	if !ranged {
		to = from
	}
	a, errA := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
	b, errB := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
	return int(a), int(b), errA == nil && errB == nil && a >= 1 && a <= b
}

// Validate implements resource.Validator.
func (r *Rule) Validate(errs *resource.FieldErrors) {
	if _, err := strconv.ParseUint(r.Protocol, 10, 8); err != nil && r.Protocol != "" && protocolNumbers()[r.Protocol] == 0 {
		errs.Add("protocol", "protocol: %q is neither a protocol's name nor a number up to 255%s", r.Protocol, resource.Suggest(r.Protocol, maps.Keys(protocolNumbers())))
		return
	}
	for i, text := range r.Ports {
		if _, _, ok := portSpan(text); !ok {
			errs.Add(resource.EntryPath("ports", i), "ports: %q is neither a port from 1 to 65535 nor a rising range such as 8000-8100", text)
		}
	}
	switch {
	case len(r.Ports) > 0 && !protocolHasPorts(r.Protocol):
		errs.Add("ports", "ports need the protocol tcp, udp, sctp, dccp or udplite")
	case (r.ICMPType != nil || r.ICMPCode != nil) && !protocolIsICMP(r.Protocol):
		errs.Add("protocol", "icmpType and icmpCode need the protocol icmp or ipv6-icmp")
	case r.ICMPCode != nil && r.ICMPType == nil:
		errs.Add("icmpCode", "icmpCode needs an icmpType")
	}
	if r.RemoteGroup != nil && len(r.RemoteIPPrefix) > 0 {
		errs.Add("remoteGroup", "a rule has either remoteGroup or remoteIPPrefix; write two rules for both")
	}
	if r.RemoteAddressGroup != nil && (r.RemoteGroup != nil || len(r.RemoteIPPrefix) > 0) {
		errs.Add("remoteAddressGroup", "a rule with remoteAddressGroup has no remoteGroup or remoteIPPrefix; write a rule for each")
	}
	for _, prefix := range r.prefixes() {
		switch ethertype := r.ethertypeOf(prefix); {
		case r.Ethertype != "" && r.Ethertype != ethertype:
			errs.Add("ethertype", "ethertype is %s, but %s is an %s range", r.Ethertype, prefix, ethertype)
		case ethertype == "IPv4" && strings.HasPrefix(r.Protocol, "ipv6-"):
			errs.Add("protocol", "the protocol %s needs IPv6, and this rule is for IPv4", r.Protocol)
		}
	}
}

func (r *Rule) prefixes() []string {
	if len(r.RemoteIPPrefix) == 0 {
		return []string{""}
	}
	return r.RemoteIPPrefix
}

func (r *Rule) ethertypeOf(prefix string) string {
	switch {
	case resource.IsPlaceholder(prefix): // the rule itself settles it, once the prefix is known
		return cmp.Or(r.Ethertype, "IPv4")
	case strings.Contains(prefix, ":"):
		return "IPv6"
	case prefix != "":
		return "IPv4"
	case strings.HasPrefix(r.Protocol, "ipv6-"):
		return cmp.Or(r.Ethertype, "IPv6")
	}
	return cmp.Or(r.Ethertype, "IPv4")
}

// expand returns the rules that Neutron needs for the entry, without their group.
func (r *Rule) expand() (rules []*SecurityGroupRule) {
	bounds := [][2]*int{{r.ICMPType, r.ICMPCode}}
	if len(r.Ports) > 0 {
		bounds = nil
	}
	for _, text := range r.Ports {
		first, last, _ := portSpan(text)
		bounds = append(bounds, [2]*int{&first, &last})
	}
	for _, bound := range bounds {
		for _, prefix := range r.prefixes() {
			rule := resource.Clone(&SecurityGroupRule{
				Direction: cmp.Or(r.Direction, "ingress"), Ethertype: r.ethertypeOf(prefix), Protocol: r.Protocol, Min: bound[0], Max: bound[1],
				RemoteIPPrefix: prefix, RemoteGroup: r.RemoteGroup, RemoteAddressGroup: r.RemoteAddressGroup, Description: r.Description,
			})
			rule.Normalize()
			rules = append(rules, rule)
		}
	}
	return rules
}

func (g *SecurityGroup) expand() (rules []*SecurityGroupRule) {
	for i := range g.Rules {
		rules = append(rules, g.Rules[i].expand()...)
	}
	if g.DefaultEgress == nil || *g.DefaultEgress {
		rules = append(rules, &SecurityGroupRule{Direction: "egress", Ethertype: "IPv4"}, &SecurityGroupRule{Direction: "egress", Ethertype: "IPv6"})
	}
	return rules
}

func (g *SecurityGroup) parts(r *resource.Resource) (parts []*resource.Resource) {
	seen := map[string]bool{}
	for _, rule := range g.expand() {
		detail := ":" + rule.summary()
		if remote := cmp.Or(rule.RemoteGroup, rule.RemoteAddressGroup); remote != nil && remote.Existing != nil {
			detail += " (existing)" // a manifest may have the same name
		}
		if !seen[detail] {
			seen[detail], rule.Group = true, r.Ref()
			part := r.Part("SecurityGroupRule", detail, rule)
			part.Implied = rule.isDefaultEgress()
			parts = append(parts, part)
		}
	}
	return append(parts, sharingParts[SecurityGroupAccess](g, r)...)
}

func securityGroups() rest.Collection[SecurityGroup] {
	return rest.Collection[SecurityGroup]{
		Service: service(), Path: "security-groups", One: "security_group", Extension: "security-group", Extra: []string{"security_group_rules"},
		Watch: []rest.Watch{rest.Watching("stateful", "stateful", true)},
		Read: func(_ rest.Attributes, g *SecurityGroup, o *resource.Object) {
			g.Stateful = cmp.Or(g.Stateful, new(true))
			o.Incidental = o.Marker == nil && amphoraGroupName.MatchString(o.Name)
			o.ComesWithProject = o.Marker == nil && o.Name == "default"
		},
		Write: func(w resource.Write, _ *SecurityGroup, body map[string]any) {
			rest.OmitDefaults(w, body, map[string]any{"stateful": true})
		},
	}
}

// createSecurityGroup takes out unwanted egress rules at once, before a port can join the group. If that fails they are ordinary
// unwanted parts, which the next round removes.
func createSecurityGroup(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c := securityGroups()
	a, err := s.One(ctx, c.Request(http.MethodPost, c.Path, c.Body(s, w)), c.One)
	if err != nil {
		return nil, err
	}
	wanted := w.Spec.(*SecurityGroup).expand()
	for _, o := range rulesOf(s, a) {
		rule := o.Spec.(*SecurityGroupRule)
		rule.Normalize()
		if rule.isDefaultEgress() && !slices.ContainsFunc(wanted, rule.allowsTheSame) {
			_ = securityGroupRules().Delete(ctx, s, o)
		}
	}
	return c.Object(s, a), nil
}
