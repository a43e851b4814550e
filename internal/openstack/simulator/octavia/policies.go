package octavia

import (
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const maxRules = 50

func (s *service) policies() *collection {
	s.table("l7policies", core.Census{Exemption: partExemption}, func(r *core.Record) object {
		return object{"rules": idList(s.Where("rules", "l7policy_id", r.ID)...)}
	}, "listener_id", "redirect_pool_id")
	address := schema.Nullable(schema.Matches(`^https?://[^\s/]\S{0,246}$`))
	return &collection{
		singular: "l7policy", title: "L7Policy", quota: "l7policy",
		fields: withCommonFields(schema.Fields{
			"description":        schema.Mutable(schema.Nullable(schema.ShortText), ""),
			"listener_id":        schema.Required(schema.UUID),
			"action":             schema.Required(schema.OneOf("REJECT", "REDIRECT_TO_URL", "REDIRECT_PREFIX", "REDIRECT_TO_POOL")).Updatable(),
			"position":           schema.Mutable(schema.Integer(1, schema.Unbounded), nil),
			"redirect_pool_id":   schema.Mutable(schema.Nullable(schema.UUID), nil),
			"redirect_url":       schema.Mutable(address, nil),
			"redirect_prefix":    schema.Mutable(address, nil),
			"redirect_http_code": schema.Mutable(schema.Nullable(schema.Integer(301, 308)), nil),
		}),
		parent: func(q *core.Call, in object) *core.Record { return s.find(q, s.listener, in["listener_id"]) },
		link:   func(*core.Call, *core.Record, object) {},
		check:  s.checkPolicy,
	}
}

// checkPolicy also clears the attributes that belong to another action.
func (s *service) checkPolicy(r *core.Record, changed object) {
	refusedByOVN(r, true, "no L7 policies")
	for action, target := range map[string]string{
		"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url", "REDIRECT_PREFIX": "redirect_prefix",
	} {
		switch {
		case r.Fields["action"] != action:
			changed[target] = nil
		case attr.Has(changed, "action") && changed[target] == nil:
			core.Reject(400, "Invalid L7 Policy arguments: %s must not be None", target)
		}
	}
	switch code := attr.Int(changed["redirect_http_code"]); {
	case r.Fields["action"] == "REJECT" || r.Fields["action"] == "REDIRECT_TO_POOL":
		changed["redirect_http_code"] = nil
	case code == 0 && attr.Has(changed, "action"):
		changed["redirect_http_code"] = 302
	case code >= 304 && code <= 306:
		core.Reject(400, "Invalid input for field/attribute redirect_http_code. Value: '%d'.", code)
	}
	if id := changed["redirect_pool_id"]; id != nil {
		pool := s.Get("pools", id)
		if pool == nil || pool.Root != r.Root {
			core.Reject(404, "Pool %s not found.", id)
		}
		checkProtocolsFit(s.Get("listeners", r.Fields["listener_id"]), pool)
	}
}

// policiesOf returns a listener's, by position.
func (s *service) policiesOf(listener string) []*core.Record {
	return slices.SortedStableFunc(slices.Values(s.Where("l7policies", "listener_id", listener)), func(a, b *core.Record) int {
		return attr.Int(a.Fields["position"]) - attr.Int(b.Fields["position"])
	})
}

// placePolicy puts a policy that was just written at the position that it asks for, or a new one at the end. Other parts pass.
func (s *service) placePolicy(k *collection, r *core.Record, in object) {
	if k != s.policy || r.Fields["position"] != nil && in["position"] == nil {
		return
	}
	others := slices.DeleteFunc(s.policiesOf(r.Str("listener_id")), func(other *core.Record) bool { return other.ID == r.ID })
	index := len(others)
	if in["position"] != nil {
		index = min(index, attr.Int(in["position"])-1)
	}
	renumber(slices.Insert(others, index, r))
}

func renumber(policies []*core.Record) {
	for i, policy := range policies {
		if attr.Int(policy.Fields["position"]) != i+1 {
			policy.Set(object{"position": i + 1})
		}
	}
}

// listenersOf returns the listener whose default a pool is, and those with a policy in force that leads to it.
func (s *service) listenersOf(pool *core.Record) []*core.Record {
	listeners := slices.Clone(s.Where("listeners", "default_pool_id", pool.ID))
	for _, policy := range s.Where("l7policies", "redirect_pool_id", pool.ID) {
		listener := s.Get("listeners", policy.Fields["listener_id"])
		if policy.Fields["admin_state_up"] == true && s.Count("rules", "l7policy_id", policy.ID) > 0 && !slices.Contains(listeners, listener) {
			listeners = append(listeners, listener)
		}
	}
	return listeners
}

func (s *service) rules() *collection {
	s.table("rules", core.Census{Exemption: partExemption}, func(*core.Record) object { return nil }, "l7policy_id")
	fields := withCommonFields(schema.Fields{
		"type": schema.Required(schema.OneOf(
			"HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE", "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT", "SSL_DN_FIELD")).Updatable(),
		"compare_type": schema.Required(schema.OneOf("EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REGEX")).Updatable(),
		"key":          schema.Mutable(schema.Nullable(schema.ShortText), nil),
		"value":        schema.Required(schema.Text(1, 255)).Updatable(),
		"invert":       schema.Mutable(schema.Boolean, false),
	})
	delete(fields, "name")
	return &collection{
		singular: "rule", title: "L7Rule", quota: "l7rule", fields: fields,
		parent: func(q *core.Call, _ object) *core.Record { return s.find(q, s.policy, q.Args[0]) },
		link: func(q *core.Call, r *core.Record, _ object) {
			if s.Count("rules", "l7policy_id", q.Args[0]) >= maxRules {
				core.Reject(409, "Too many rules on L7 policy %s", q.Args[0])
			}
			r.Fields["l7policy_id"] = q.Args[0]
		},
		check: checkRule,
	}
}

var plainValue = regexp.MustCompile(`^([!-~]+|"[ -~]*")$`)

func checkRule(r *core.Record, _ object) {
	kind, compare := r.Str("type"), r.Str("compare_type")
	switch {
	case (kind == "HEADER" || kind == "COOKIE" || kind == "SSL_DN_FIELD") && r.Str("key") == "":
		core.Reject(400, "Invalid L7 Rule: L7 rule type requires a key")
	case kind == "FILE_TYPE" && compare != "EQUAL_TO" && compare != "REGEX":
		core.Reject(400, "Invalid L7 Rule: invalid comparison type for rule type")
	case compare != "REGEX" && kind != "SSL_DN_FIELD" && !plainValue.MatchString(r.Str("value")):
		core.Reject(400, "Invalid characters in comparison value")
	}
}

// checkHeaders refuses the headers that a listener cannot insert.
func checkHeaders(listener *core.Record, headers object) {
	var known string
	switch listener.Fields["protocol"] {
	case "TERMINATED_HTTPS":
		known = "X-SSL-Client-Verify X-SSL-Client-Has-Cert X-SSL-Client-DN X-SSL-Client-CN X-SSL-Issuer X-SSL-Client-SHA1 " +
			"X-SSL-Client-Not-Before X-SSL-Client-Not-After "
		fallthrough
	case "HTTP":
		known += "X-Forwarded-For X-Forwarded-Port X-Forwarded-Proto X-Forwarded-IP X-Client-IP X-Real-IP"
	}
	for name := range headers {
		if !slices.Contains(strings.Fields(known), name) {
			core.Reject(400, "%s is not a valid option for a %s protocol listener.", name, listener.Str("protocol"))
		}
	}
}
