package neutron

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) securityGroups() *collection {
	checkName := func(in object) {
		if strings.EqualFold(attr.Str(in["name"]), "default") {
			core.Refuse(409, "SecurityGroupDefaultAlreadyExists", "Default security group already exists.")
		}
	}
	return &collection{
		name: "security_groups", singular: "security_group", title: "SecurityGroup", extension: "security-group",
		censusName: func(listed object) (string, bool) { return attr.Str(listed["name"]), listed["name"] != "default" },
		beforeList: func(q *core.Call) {
			p := s.ProjectsByID[cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id"), q.Caller.ID)]
			if p == q.Caller || p != nil && q.IsAdmin() {
				s.defaultGroup(p.ID)
			}
		},
		keys: func(r *core.Record) []core.Key {
			return []core.Key{{Name: "project and name", Value: r.Project + " " + r.Str("name")}}
		},
		view: func(r *core.Record) object {
			rules := attr.Each(s.Where("security_group_rules", "security_group_id", r.ID), func(rule *core.Record) object { return rule.Fields })
			return attr.Merged(r.Fields, object{"security_group_rules": rules, "shared": false})
		},
		fields: withCommonFields(schema.Fields{"stateful": schema.Mutable(schema.Boolean, true)}),
		create: func(_ *core.Call, r *core.Record, in object) {
			checkName(in)
			s.defaultGroup(r.Project)
			s.checkQuota(r.Project, "SecurityGroupRule", 2)
			s.addDefaultRules(r, object{"direction": "egress"})
		},
		update: func(_ *core.Call, r *core.Record, in object) {
			if r.Fields["name"] == "default" && attr.Has(in, "name") {
				core.Refuse(409, "SecurityGroupCannotUpdateDefault", "Updating default security group not allowed.")
			}
			checkName(in)
			if attr.Has(in, "stateful") && in["stateful"] != r.Fields["stateful"] {
				s.checkGroupUnused(r)
			}
		},
		delete: func(r *core.Record) {
			s.checkGroupUnused(r)
			for _, reference := range []string{"security_group_id", "remote_group_id"} {
				for _, rule := range s.Where("security_group_rules", reference, r.ID) {
					rule.Remove()
				}
			}
		},
	}
}

func (s *Service) checkGroupUnused(r *core.Record) {
	if s.Count("ports", "group", r.ID) > 0 {
		core.Refuse(409, "SecurityGroupInUse", "Security Group %s in use.", r.ID)
	}
}

// MakeSecurityGroup makes a group on a service's behalf.
func (s *Service) MakeSecurityGroup(project, name string) *core.Record {
	group := s.draft("security_groups", project, object{"name": name, "description": "", "stateful": true}).Save()
	s.addDefaultRules(group, object{"direction": "egress"})
	return group
}

// defaultGroup is made when a project first needs it.
func (s *Service) defaultGroup(project string) *core.Record {
	group := s.First("security_groups", "project and name", project+" default")
	if group == nil {
		group = s.draft("security_groups", project, object{"name": "default", "description": "Default security group", "stateful": true}).Save()
		s.addDefaultRules(group, object{"direction": "egress"})
		s.addDefaultRules(group, object{"direction": "ingress", "remote_group_id": group.ID})
	}
	return group
}

func (s *Service) addDefaultRules(group *core.Record, rule object) {
	for _, ethertype := range []string{"IPv4", "IPv6"} {
		fields := attr.Merged(rule, object{"security_group_id": group.ID, "ethertype": ethertype, "description": nil, "normalized_cidr": nil})
		s.draft("security_group_rules", group.Project, ruleFields().WithDefaults(fields)).Save()
	}
}

func ruleFields() schema.Fields {
	return schema.Fields{
		"security_group_id": schema.Required(schema.UUID),
		"direction":         schema.Required(schema.OneOf("ingress", "egress")),
		"ethertype":         schema.CreateOnly(schema.OneOf("IPv4", "IPv6"), "IPv4"),
		"protocol":          schema.CreateOnly(schema.Anything, nil),
		"port_range_min":    schema.CreateOnly(schema.Nullable(schema.Integer(0, 65535)), nil),
		"port_range_max":    schema.CreateOnly(schema.Nullable(schema.Integer(0, 65535)), nil),
		"remote_ip_prefix":  schema.CreateOnly(schema.Nullable(schema.AddressOrCIDR), nil),
		"remote_group_id":   schema.CreateOnly(schema.Nullable(schema.UUID), nil),
		"description":       schema.CreateOnly(schema.ShortText, ""),

		"remote_address_group_id": schema.CreateOnly(schema.Nullable(schema.UUID), nil),
	}
}

func (s *Service) securityGroupRules() *collection {
	return &collection{
		name: "security_group_rules", singular: "security_group_rule", title: "SecurityGroupRule", extension: "security-group",
		untagged: true, censusExemption: "a rule is deleted with its group",
		indexed: []string{"security_group_id", "remote_group_id", "remote_address_group_id"},
		keys:    func(r *core.Record) []core.Key { return []core.Key{{Name: "identity", Value: ruleIdentity(r)}} },
		fields:  ruleFields(),
		create: func(q *core.Call, r *core.Record, in object) {
			group := s.find(q, "SecurityGroup", in["security_group_id"])
			q.Args = append(q.Args, group.ID)
			if q.Args[0] != group.ID { // the first rule of a bulk create names the group
				core.Refuse(400, "SecurityGroupNotSingleGroupRules", "Only allowed to update rules for one security profile at a time")
			}
			if in["remote_group_id"] != nil {
				s.find(q, "SecurityGroup", in["remote_group_id"])
			}
			if in["remote_address_group_id"] != nil {
				s.find(q, "AddressGroup", in["remote_address_group_id"])
			}
			checkRuleProtocol(r)
			checkRulePorts(r)
			checkRuleRemote(r)
			if duplicate := s.First("security_group_rules", "identity", ruleIdentity(r)); duplicate != nil {
				core.Refuse(409, "SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", duplicate.ID)
			}
			group.Set(nil)
		},
	}
}

// protocolNumber gives -1 for what is no protocol.
func protocolNumber(name string) int {
	if n, err := strconv.ParseUint(name, 10, 8); err == nil {
		return int(n)
	}
	if name == "" {
		return -1
	}
	return slices.Index([]string{
		0: "hopopt", 1: "icmp", 2: "igmp", 4: "ipip", 6: "tcp", 8: "egp", 17: "udp", 33: "dccp", 41: "ipv6-encap", 43: "ipv6-route",
		44: "ipv6-frag", 46: "rsvp", 47: "gre", 50: "esp", 51: "ah", 58: "ipv6-icmp", 59: "ipv6-nonxt", 60: "ipv6-opts",
		89: "ospf", 112: "vrrp", 113: "pgm", 132: "sctp", 136: "udplite",
	}, name)
}

func checkRuleProtocol(r *core.Record) {
	if r.Fields["protocol"] == nil {
		return
	}
	name, v6 := strings.ToLower(fmt.Sprint(r.Fields["protocol"])), r.Fields["ethertype"] == "IPv6"
	switch {
	case name == "icmpv6", v6 && name == "icmp":
		name = "ipv6-icmp"
	case v6 && name == "1":
		name = "58"
	}
	switch n := protocolNumber(name); {
	case n < 0:
		core.Refuse(400, "SecurityGroupRuleInvalidProtocol", "Security group rule protocol %s not supported. Only protocol names and integer representations [0 to 255] are supported.", name)
	case !v6 && (n == 41 || n == 43 || n == 44 || n >= 58 && n <= 60):
		core.Refuse(400, "SecurityGroupEthertypeConflictWithProtocol", "Invalid ethertype IPv4 for protocol %s.", name)
	}
	r.Fields["protocol"] = name
}

func checkRulePorts(r *core.Record) {
	low, high := r.Fields["port_range_min"], r.Fields["port_range_max"]
	if low == nil && high == nil {
		return
	}
	switch protocolNumber(r.Str("protocol")) {
	case -1:
		core.Refuse(400, "SecurityGroupProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
	case 6, 17, 33, 132, 136:
		if low != nil && attr.Int(low) == 0 || high != nil && attr.Int(high) == 0 {
			core.Refuse(400, "SecurityGroupInvalidPortValue", "Invalid value for port 0")
		}
		if low == nil || high == nil || attr.Int(low) > attr.Int(high) {
			core.Refuse(400, "SecurityGroupInvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max")
		}
		if attr.Int(low) == 1 && attr.Int(high) == 65535 {
			r.Fields["port_range_min"], r.Fields["port_range_max"] = nil, nil
		}
	case 1, 58:
		if attr.Int(low) > 255 || attr.Int(high) > 255 {
			core.Refuse(400, "SecurityGroupInvalidIcmpValue", "Invalid value for ICMP type or code. It must be 0 to 255.")
		}
		if low == nil {
			core.Refuse(400, "SecurityGroupMissingIcmpType", "ICMP code (port-range-max) %d is provided but ICMP type (port-range-min) is missing.", attr.Int(high))
		}
	default:
		core.Refuse(400, "SecurityGroupInvalidProtocolForPort", "Invalid protocol %s for port range, only supported for TCP, UDP, UDPLITE, SCTP and DCCP.", r.Str("protocol"))
	}
}

func checkRuleRemote(r *core.Record) {
	r.Fields["normalized_cidr"] = nil
	remote := r.Fields["remote_ip_prefix"]
	if remote == nil {
		return
	}
	if r.Fields["remote_group_id"] != nil || r.Fields["remote_address_group_id"] != nil {
		core.Refuse(400, "SecurityGroupMultipleRemoteEntites", "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided.")
	}
	block := cmp.Or(attr.Prefix(remote), netip.PrefixFrom(attr.Addr(remote), attr.Addr(remote).BitLen()))
	if block.Addr().Is4() != (r.Fields["ethertype"] == "IPv4") {
		core.Refuse(400, "SecurityGroupRuleParameterConflict", "Conflicting value ethertype %s for CIDR %s", r.Str("ethertype"), block)
	}
	maps.Copy(r.Fields, object{"remote_ip_prefix": block.String(), "normalized_cidr": block.Masked().String()})
}

// ruleIdentity is equal for the rules that Neutron takes for duplicates.
func ruleIdentity(r *core.Record) string {
	remote := r.Str("remote_ip_prefix")
	if remote == "0.0.0.0/0" || remote == "::/0" {
		remote = ""
	}
	return fmt.Sprintln(r.Fields["security_group_id"], r.Fields["direction"], r.Fields["ethertype"], protocolNumber(r.Str("protocol")),
		r.Fields["port_range_min"], r.Fields["port_range_max"], remote, r.Fields["remote_group_id"], r.Fields["remote_address_group_id"])
}
