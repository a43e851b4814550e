package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"
)

func (c *Cloud) securityGroups() *neutronKind {
	t := c.neutronTable("security_groups")
	t.derive = func(r *record) []indexKey { return []indexKey{{"project and name", r.project + " " + r.str("name")}} }
	t.view = func(r *record) object {
		rules := each(c.where("security_group_rules", "security_group_id", r.id), func(rule *record) object { return rule.f })
		return merged(r.f, object{"security_group_rules": rules, "shared": false})
	}
	checkName := func(in object) {
		if strings.EqualFold(str(in["name"]), "default") {
			refuse(409, "SecurityGroupDefaultAlreadyExists", "Default security group already exists.")
		}
	}
	return &neutronKind{
		singular: "security_group", title: "SecurityGroup",
		fields: withCommonFields(schema{"stateful": {both, boolean, true}}),
		create: func(_ *call, r *record, in object) {
			checkName(in)
			c.defaultGroup(r.project)
			c.checkNeutronQuota(r.project, "security_group_rule", 2)
			c.addDefaultRules(r, object{"direction": "egress"})
		},
		update: func(_ *call, r *record, in object) {
			if r.f["name"] == "default" && has(in, "name") {
				refuse(409, "SecurityGroupCannotUpdateDefault", "Updating default security group not allowed.")
			}
			checkName(in)
			if has(in, "stateful") && in["stateful"] != r.f["stateful"] {
				c.checkGroupUnused(r)
			}
		},
		delete: func(r *record) {
			c.checkGroupUnused(r)
			for _, reference := range []string{"security_group_id", "remote_group_id"} {
				for _, rule := range c.where("security_group_rules", reference, r.id) {
					rule.remove()
				}
			}
			r.remove()
		},
	}
}

func (c *Cloud) checkGroupUnused(r *record) {
	if c.count("ports", "group", r.id) > 0 {
		refuse(409, "SecurityGroupInUse", "Security Group %s in use.", r.id)
	}
}

// defaultGroup is made when a project first needs it.
func (c *Cloud) defaultGroup(project string) *record {
	group := c.first("security_groups", "project and name", project+" default")
	if group == nil {
		group = c.neutronDraft("security_groups", project, object{"name": "default", "description": "Default security group", "stateful": true}).save()
		c.addDefaultRules(group, object{"direction": "egress"})
		c.addDefaultRules(group, object{"direction": "ingress", "remote_group_id": group.id})
	}
	return group
}

func (c *Cloud) addDefaultRules(group *record, rule object) {
	for _, ethertype := range []string{"IPv4", "IPv6"} {
		fields := merged(rule, object{"security_group_id": group.id, "ethertype": ethertype, "description": nil, "normalized_cidr": nil})
		c.neutronDraft("security_group_rules", group.project, ruleFields().filled(fields)).save()
	}
}

func ruleFields() schema {
	return schema{
		"security_group_id": {required, uuid, nil},
		"direction":         {required, oneOf("ingress", "egress"), nil},
		"ethertype":         {post, oneOf("IPv4", "IPv6"), "IPv4"},
		"protocol":          {post, anything, nil},
		"port_range_min":    {post, nullable(integer(0, 65535)), nil},
		"port_range_max":    {post, nullable(integer(0, 65535)), nil},
		"remote_ip_prefix":  {post, nullable(addressOrCIDR), nil},
		"remote_group_id":   {post, nullable(uuid), nil},
		"description":       {post, shortText, ""},
	}
}

func (c *Cloud) securityGroupRules() *neutronKind {
	t := c.neutronTable("security_group_rules", "security_group_id", "remote_group_id")
	t.derive = func(r *record) []indexKey { return []indexKey{{"meaning", ruleMeaning(r)}} }
	return &neutronKind{
		singular: "security_group_rule", title: "SecurityGroupRule", fields: ruleFields(),
		create: func(q *call, r *record, in object) {
			group := c.find(q, "SecurityGroup", in["security_group_id"])
			if q.args = append(q.args, group.id); q.args[0] != group.id { // the first rule of a bulk create names the group
				refuse(400, "SecurityGroupNotSingleGroupRules", "Only allowed to update rules for one security profile at a time")
			}
			if in["remote_group_id"] != nil {
				c.find(q, "SecurityGroup", in["remote_group_id"])
			}
			checkRuleProtocol(r)
			checkRulePorts(r)
			checkRuleRemote(r)
			if twin := c.first("security_group_rules", "meaning", ruleMeaning(r)); twin != nil {
				refuse(409, "SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", twin.id)
			}
			group.set(nil)
		},
		delete: (*record).remove,
	}
}

// protocolNumber gives -1 for what is no protocol.
func protocolNumber(name string) int {
	if n, err := strconv.ParseUint(name, 10, 8); err == nil {
		return int(n)
	}
	for n, names := range [...]string{
		0: "hopopt", 1: "icmp", 2: "igmp", 4: "ipip", 6: "tcp", 8: "egp", 17: "udp", 33: "dccp", 41: "ipv6-encap", 43: "ipv6-route",
		44: "ipv6-frag", 46: "rsvp", 47: "gre", 50: "esp", 51: "ah", 58: "ipv6-icmp", 59: "ipv6-nonxt", 60: "ipv6-opts",
		89: "ospf", 112: "vrrp", 113: "pgm", 132: "sctp", 136: "udplite",
	} {
		if name != "" && name == names {
			return n
		}
	}
	return -1
}

func checkRuleProtocol(r *record) {
	if r.f["protocol"] == nil {
		return
	}
	name, v6 := strings.ToLower(fmt.Sprint(r.f["protocol"])), r.f["ethertype"] == "IPv6"
	switch {
	case name == "icmpv6", v6 && name == "icmp":
		name = "ipv6-icmp"
	case v6 && name == "1":
		name = "58"
	}
	switch n := protocolNumber(name); {
	case n < 0:
		refuse(400, "SecurityGroupRuleInvalidProtocol", "Security group rule protocol %s not supported. Only protocol names and integer representations [0 to 255] are supported.", name)
	case !v6 && (n == 41 || n == 43 || n == 44 || n >= 58 && n <= 60):
		refuse(400, "SecurityGroupEthertypeConflictWithProtocol", "Invalid ethertype IPv4 for protocol %s.", name)
	}
	r.f["protocol"] = name
}

func checkRulePorts(r *record) {
	low, high := r.f["port_range_min"], r.f["port_range_max"]
	if low == nil && high == nil {
		return
	}
	switch protocolNumber(r.str("protocol")) {
	case -1:
		refuse(400, "SecurityGroupProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
	case 6, 17, 33, 132, 136:
		if low != nil && num(low) == 0 || high != nil && num(high) == 0 {
			refuse(400, "SecurityGroupInvalidPortValue", "Invalid value for port 0")
		}
		if low == nil || high == nil || num(low) > num(high) {
			refuse(400, "SecurityGroupInvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max")
		}
		if num(low) == 1 && num(high) == 65535 {
			r.f["port_range_min"], r.f["port_range_max"] = nil, nil
		}
	case 1, 58:
		if num(low) > 255 || num(high) > 255 {
			refuse(400, "SecurityGroupInvalidIcmpValue", "Invalid value for ICMP type or code. It must be 0 to 255.")
		}
		if low == nil {
			refuse(400, "SecurityGroupMissingIcmpType", "ICMP code (port-range-max) %d is provided but ICMP type (port-range-min) is missing.", num(high))
		}
	default:
		refuse(400, "SecurityGroupInvalidProtocolForPort", "Invalid protocol %s for port range, only supported for TCP, UDP, UDPLITE, SCTP and DCCP.", r.str("protocol"))
	}
}

func checkRuleRemote(r *record) {
	r.f["normalized_cidr"] = nil
	remote := r.f["remote_ip_prefix"]
	if remote == nil {
		return
	}
	if r.f["remote_group_id"] != nil {
		refuse(400, "SecurityGroupMultipleRemoteEntites", "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided.")
	}
	block := cmp.Or(prefix(remote), netip.PrefixFrom(addr(remote), addr(remote).BitLen()))
	if block.Addr().Is4() != (r.f["ethertype"] == "IPv4") {
		refuse(400, "SecurityGroupRuleParameterConflict", "Conflicting value ethertype %s for CIDR %s", r.str("ethertype"), block)
	}
	maps.Copy(r.f, object{"remote_ip_prefix": block.String(), "normalized_cidr": block.Masked().String()})
}

// ruleMeaning is equal for the rules that Neutron takes for duplicates.
func ruleMeaning(r *record) string {
	remote := r.str("remote_ip_prefix")
	if remote == "0.0.0.0/0" || remote == "::/0" {
		remote = ""
	}
	return fmt.Sprintln(r.f["security_group_id"], r.f["direction"], r.f["ethertype"], protocolNumber(r.str("protocol")),
		r.f["port_range_min"], r.f["port_range_max"], remote, r.f["remote_group_id"])
}
