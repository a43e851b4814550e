package octavia

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestARouteThatCannotWorkIsAnError(t *testing.T) {
	pool, api := Backend{Members: []Member{}}, Conditions{PathPrefix: "/api"}
	redirect := func(r Redirect) Listener { return Listener{Redirect: &r} }
	routes := func(list ...Route) Listener { return Listener{Routes: list} }
	rejecting := func(c Conditions) Listener { return routes(Route{Conditions: c, Reject: true}) }
	var many []Route
	for i := range 5 {
		many = append(many, Route{Conditions: Conditions{Headers: map[string]string{fmt.Sprint("A", i): "x", fmt.Sprint("B", i): "x"}}, Backend: pool})
	}
	for want, listener := range map[string]Listener{
		"exactly one of members, redirect and reject": routes(Route{Conditions: api, Reject: true, Backend: pool}),
		"a route needs a condition":                   rejecting(Conditions{}),
		"is not a path such as /api":                  rejecting(Conditions{PathPrefix: "/api/*"}),
		"is not a name such as shop.example.org":      rejecting(Conditions{Host: "https://a.test"}),
		"is not a regular expression":                 rejecting(Conditions{PathRegex: "(a"}),
		"printable ASCII with no spaces":              rejecting(Conditions{Headers: map[string]string{"A": "b c"}}),
		"is not a name such as X-Version":             rejecting(Conditions{Cookies: map[string]string{"a b": "c"}}),
		"a rule needs a key":                          rejecting(Conditions{Rules: []L7Rule{{Type: headerRule, Value: "a"}}}),
		"no request can meet":                         rejecting(Conditions{Path: "/a", PathPrefix: "/b"}),
		"algorithm is for a route with members":       routes(Route{Conditions: api, Reject: true, Backend: Backend{Algorithm: "SOURCE_IP"}}),
		"routes[1] never applies":                     routes(Route{Conditions: api, Backend: pool}, Route{Conditions: Conditions{Path: "/api/keys"}, Reject: true}),
		"more than 16 L7 policies":                    routes(append(many, Route{Conditions: api, Reject: true})...),
		`already known as "a.test"`:                   routes(Route{Name: "a.test", Conditions: api, Backend: pool}, Route{Conditions: Conditions{Host: "a.test"}, Backend: pool}),
		"cannot speak TCP to its members":             {Backend: Backend{MemberProtocol: "TCP"}},
		"is not a URL such as":                        redirect(Redirect{URL: "example.org"}),
		"so it cannot end in /":                       redirect(Redirect{URL: "https://example.org/"}),
		"cannot have the code 200":                    redirect(Redirect{URL: "https://example.org", Code: 200}),
		"sends no request to its members":             {Redirect: &Redirect{URL: "https://example.org"}, Backend: pool},
		"monitor is for the listener's own members":   {Routes: []Route{{Conditions: api, Backend: pool}}, Backend: Backend{Monitor: &Monitor{}}},
		"a HTTPS listener does not read requests":     {Protocol: "HTTPS", Routes: []Route{{Conditions: api, Reject: true}}},
		"a TCP listener cannot insert":                {Protocol: "TCP", InsertHeaders: []string{"X-Forwarded-For"}},
		"only a TERMINATED_HTTPS listener can insert": {InsertHeaders: []string{"X-SSL-Issuer"}},
	} {
		listener.Port = 80
		if listener.Protocol == "" {
			listener.Protocol = "HTTP"
		}
		faults := resource.Check(&listener)
		if assert.Len(t, faults, 1, want) {
			assert.Contains(t, faults[0].Message, want)
		}
	}
}

// meets is a reading of rules that shares nothing with the code under test.
func meets(request map[string]string, rules []L7Rule) bool {
	return !slices.ContainsFunc(rules, func(r L7Rule) bool {
		text := request[r.Type]
		passes := map[string]bool{
			equalTo: text == r.Value, startsWith: strings.HasPrefix(text, r.Value), endsWith: strings.HasSuffix(text, r.Value), contains: strings.Contains(text, r.Value),
		}
		return passes[r.Compare] == r.Invert
	})
}

func TestOctaviasOrderOfPoliciesGivesEveryRequestToTheFirstRouteThatMatches(t *testing.T) {
	texts := []string{"/", "/a", "/ab", "/b", "/ba"}
	rule := rapid.Custom(func(t *rapid.T) L7Rule {
		return L7Rule{
			Type:    rapid.SampledFrom([]string{pathRule, hostRule}).Draw(t, "type"),
			Compare: rapid.SampledFrom([]string{equalTo, startsWith, endsWith, contains}).Draw(t, "compare"),
			Value:   rapid.SampledFrom(texts).Draw(t, "value"), Invert: rapid.Bool().Draw(t, "invert"),
		}
	})
	poolOf := func(r *Route) *resource.Ref { return &resource.Ref{Name: r.Name} }
	rapid.Check(t, func(t *rapid.T) {
		var listener Listener
		for i, action := range rapid.SliceOfN(rapid.IntRange(0, 2), 1, 8).Draw(t, "actions") {
			route := Route{Name: fmt.Sprint(i), Conditions: Conditions{Rules: rapid.SliceOfN(rule, 1, 2).Draw(t, "rules")}, Reject: action == 0}
			if action == 1 {
				route.Redirect = &Redirect{URL: route.Name}
			}
			longer := Listener{Routes: append(slices.Clone(listener.Routes), route)}
			if _, fault := longer.policies(poolOf); fault == nil {
				listener = longer
			}
		}
		policies := listener.Policies(poolOf)
		for _, host := range texts {
			for _, path := range texts {
				request := map[string]string{hostRule: host, pathRule: path}
				i := slices.IndexFunc(listener.Routes, func(r Route) bool { return meets(request, r.Rules) })
				j := slices.IndexFunc(policies, func(p Policy) bool { return meets(request, p.Rules) })
				require.Equal(t, i < 0, j < 0, request)
				if i >= 0 {
					want, got := listener.Routes[i].policy(poolOf), policies[j]
					want.Rules, got.Rules = nil, nil
					require.Equal(t, want, got, request)
				}
			}
		}
	})
}
