package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) qosPolicies() *collection {
	s.extensions["qos"] = []string{"qos_policy_id"}
	for _, alias := range []string{"qos-fip", "qos-pps", "qos-pps-minimum"} {
		s.extensions[alias] = nil
	}
	rate := schema.Required(schema.Integer(0, schema.Unbounded)).Updatable()
	burst := schema.Mutable(schema.Integer(0, schema.Unbounded), 0)
	direction := schema.Mutable(schema.OneOf("egress", "ingress"), "egress")
	s.qosRuleRoutes("bandwidth_limit", schema.Fields{"max_kbps": rate, "max_burst_kbps": burst, "direction": direction})
	s.qosRuleRoutes("packet_rate_limit", schema.Fields{"max_kpps": rate, "max_burst_kpps": burst, "direction": direction})
	s.qosRuleRoutes("minimum_bandwidth", schema.Fields{"min_kbps": rate, "direction": direction})
	s.qosRuleRoutes("minimum_packet_rate", schema.Fields{"min_kpps": rate, "direction": schema.Mutable(schema.OneOf("egress", "ingress", "any"), "egress")})
	s.qosRuleRoutes("dscp_marking", schema.Fields{"dscp_mark": schema.Required(dscpMark).Updatable()})
	return &collection{
		name: "qos_policies", singular: "policy", plural: "policies", path: "qos/policies", title: "QosPolicy",
		extension: "qos", untagged: true,
		fields:  withCommonFields(schema.Fields{"shared": schema.Mutable(schema.Boolean, false)}),
		visible: func(_ *core.Call, r *core.Record) bool { return r.Fields["shared"] == true },
		create: func(q *core.Call, r *core.Record, _ object) {
			needsAdmin(q, "create_policy")
			r.Fields["rules"], r.Fields["is_default"] = []any{}, false
		},
		update: func(q *core.Call, _ *core.Record, _ object) { needsAdmin(q, "update_policy") },
		delete: func(r *core.Record) {
			for _, users := range []string{"networks", "ports", "floatingips", "routers"} {
				for _, user := range s.All(users) {
					if user.Fields["qos_policy_id"] == r.ID || attr.Obj(user.Fields["external_gateway_info"])["qos_policy_id"] == r.ID {
						core.Refuse(409, "QosPolicyInUse", "QoS Policy %s is used by %s.", r.ID, user.ID)
					}
				}
			}
		},
	}
}

func qosPolicyField() schema.Field { return schema.Mutable(schema.Nullable(schema.UUID), nil) }

// checkQoSPolicy refuses a request that names a policy which the caller cannot see.
func (s *Service) checkQoSPolicy(q *core.Call, in object) {
	if in["qos_policy_id"] != nil {
		s.find(q, "QosPolicy", in["qos_policy_id"])
	}
}

func needsAdmin(q *core.Call, rule string) {
	if !q.IsAdmin() {
		forbidden(rule)
	}
}

func dscpMark(v any) string {
	mark := attr.Int(v)
	return schema.Unless(mark >= 8 && mark <= 40 && mark%2 == 0 || slices.Contains([]int{0, 46, 48, 56}, mark), "%v is not in valid_values", v)
}

// qosRuleRoutes serves the writes to one type of rule. Rules are kept in their policy, which is where clients read them.
func (s *Service) qosRuleRoutes(ruleType string, fields schema.Fields) {
	key := ruleType + "_rule"
	path := "/qos/policies/*/" + key + "s"
	rules := &collection{singular: key, fields: fields, service: s} // only to validate bodies
	writable := func(q *core.Call, verb string) *core.Record {
		policy := s.find(q, "QosPolicy", q.Args[0])
		needsAdmin(q, verb+"_policy_"+key)
		return policy
	}
	s.On("POST "+path, func(q *core.Call) (int, any) {
		policy, in := writable(q, "create"), q.Wrapped(key)
		rules.validate(q, in, schema.Post)
		rule := attr.Merged(fields.WithDefaults(in), object{"id": attr.NewID(), "type": ruleType, "qos_policy_id": policy.ID})
		storeQoSRule(policy, attr.List(policy.Fields["rules"]), rule)
		return 201, object{key: rule}
	})
	s.On("PUT "+path+"/*", func(q *core.Call) (int, any) {
		policy, in := writable(q, "update"), q.Wrapped(key)
		rules.validate(q, in, schema.Put)
		old, others := splitQoSRules(policy, ruleType, q.Args[1])
		rule := attr.Merged(old, in)
		storeQoSRule(policy, others, rule)
		return 200, object{key: rule}
	})
	s.On("DELETE "+path+"/*", func(q *core.Call) (int, any) {
		policy := writable(q, "delete")
		_, others := splitQoSRules(policy, ruleType, q.Args[1])
		policy.Set(object{"rules": others})
		return 204, nil
	})
}

func splitQoSRules(policy *core.Record, ruleType, id string) (named object, others []any) {
	others = []any{}
	for _, rule := range attr.Objects(policy.Fields["rules"]) {
		if rule["id"] == id && rule["type"] == ruleType {
			named = rule
		} else {
			others = append(others, rule)
		}
	}
	if named == nil {
		core.Refuse(404, "QosRuleNotFound", "QoS rule %s for policy %s could not be found.", id, policy.ID)
	}
	return named, others
}

// storeQoSRule compares guarantees with limits whatever their directions, as Zed does.
func storeQoSRule(policy *core.Record, others []any, rule object) {
	above := func(guarantee, limit object) bool {
		return attr.Has(limit, "max_kbps") && attr.Int(guarantee["min_kbps"]) > attr.Int(limit["max_kbps"])
	}
	for _, other := range attr.Objects(others) {
		if above(rule, other) || above(other, rule) {
			core.Refuse(409, "QoSRuleParameterConflict", "Unable to add the rule to the policy %s because of its rule of type %s.", policy.ID, other["type"])
		}
		if other["type"] == rule["type"] && (other["direction"] == "any") != (rule["direction"] == "any") {
			core.Refuse(409, "QoSRuleParameterConflict", "Unable to add the rule with value %s to the policy %s.", rule["direction"], policy.ID)
		}
		if other["type"] == rule["type"] && other["direction"] == rule["direction"] {
			core.Refuse(409, "QoSRulesConflict", "Rule %s conflicts with rule %s which already exists in QoS Policy %s.", rule["type"], other["id"], policy.ID)
		}
	}
	policy.Set(object{"rules": slices.Concat(others, []any{rule})})
}
