package octavia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Octavia does not go by position alone. It applies every policy that rejects before any that redirects, and those before any
// that leads to a pool. So that the first route to match wins all the same, a policy that would overtake an earlier route gets
// further rules, which leave that route's requests out.

// Policy is an L7 policy with its rules.
type Policy struct {
	Action string        `json:"action" spec:"always" doc:"What is done with a request that meets all rules."`
	Pool   *resource.Ref `json:"pool" ref:"BalancerPool" spec:"always" doc:"The pool that gets it."`
	URL    string        `json:"url" spec:"always" doc:"Where it is redirected to."`
	Code   int           `json:"code" spec:"always" doc:"The status of the redirect."`
	Rules  []L7Rule      `json:"rules" spec:"always,set" doc:"The conditions."`
	Off    bool          `json:"off" spec:"always" doc:"Whether it is switched off."`
}

const reject, toURL, toPrefix, toPool = "REJECT", "REDIRECT_TO_URL", "REDIRECT_PREFIX", "REDIRECT_TO_POOL"

// maxRules is Octavia's limit for one policy. maxPolicies is ours for one route.
const maxRules, maxPolicies = 50, 16

// rank is lower for the policies that Octavia applies first.
func (p Policy) rank() int { return map[string]int{toURL: 1, toPrefix: 1, toPool: 2}[p.Action] }

var _ resource.Worded = Policy{}

// Words implements resource.Worded: "PATH STARTS_WITH /admin: reject".
func (p Policy) Words() string {
	action := "reject"
	switch p.Action {
	case toPool:
		action = "pool " + resource.Show(p.Pool)
	case toURL:
		action = fmt.Sprintf("%d to %s", p.Code, resource.Show(p.URL))
	case toPrefix:
		action = fmt.Sprintf("%d to %s + path", p.Code, resource.Show(p.URL))
	}
	if p.Off {
		action += " (off)"
	}
	return cmp.Or(p.conditions(), "no rules") + ": " + action
}

func (p Policy) conditions() string {
	conditions := make([]string, len(p.Rules))
	for i, rule := range p.Rules {
		conditions[i] = rule.describe()
	}
	return strings.Join(conditions, " and ")
}

func byRank(a, b Policy) int { return cmp.Compare(a.rank(), b.rank()) }

// Policies returns those that the routes and the redirect of a valid listener stand for, in the order in which they apply.
func (l *Listener) Policies(poolOf func(*Route) *resource.Ref) []Policy {
	policies, _ := l.policies(poolOf)
	return policies
}

func (l *Listener) policies(poolOf func(*Route) *resource.Ref) (policies []Policy, fault *resource.FieldError) {
	routes := slices.Clone(l.Routes)
	if l.Redirect != nil {
		routes = append(routes, Route{Conditions: Conditions{Rules: []L7Rule{everyRequest()}}, Redirect: l.Redirect})
	}
	var earlier []Policy
	for i := range routes {
		policy := routes[i].policy(poolOf)
		ways, why := policy.after(earlier)
		if why != "" {
			at := "redirect"
			if i < len(l.Routes) {
				at = resource.EntryPath("routes", i)
			}
			return nil, &resource.FieldError{Path: at, Message: at + " " + why}
		}
		// Amphora passes over a policy whose pool is switched off, so later routes must not leave its requests out.
		earlier = append(earlier, Policy{Action: policy.Action, Rules: policy.Rules, Off: policy.Off || rest.IsOff(routes[i].PoolAdminStateUp)})
		for _, rules := range ways {
			policy.Rules = rules
			policies = append(policies, policy)
		}
	}
	slices.SortStableFunc(policies, byRank)
	return policies, nil
}

// policy returns the one that would stand for the route if there were no others.
func (r *Route) policy(poolOf func(*Route) *resource.Ref) Policy {
	p := Policy{Rules: r.allRules(), Off: rest.IsOff(r.AdminStateUp)}
	switch {
	case r.Reject:
		p.Action = reject
	case r.Redirect == nil:
		p.Action, p.Pool = toPool, poolOf(r)
	default:
		p.Action, p.URL, p.Code = toURL, r.Redirect.URL, cmp.Or(r.Redirect.Code, usualRedirectCode)
		if r.Redirect.keepsPath() {
			p.Action = toPrefix
		}
	}
	return p
}

// after returns the sets of rules, one for each policy, by which p takes only the requests that the earlier routes leave to it.
// If there are none, or too many, it says why.
func (p Policy) after(earlier []Policy) (ways [][]L7Rule, why string) {
	ways = [][]L7Rule{p.Rules}
	for i, first := range earlier {
		if first.Off || p.Off {
			continue
		}
		var narrowed [][]L7Rule
		for _, rules := range ways {
			left := without(rules, first.Rules)
			if len(left) > 0 && first.rank() <= p.rank() {
				left = [][]L7Rule{rules} // Octavia keeps these two in order by itself
			}
			narrowed = append(narrowed, left...)
		}
		ways = narrowed
		if len(ways) == 0 {
			return nil, fmt.Sprintf("never applies, since the first match wins and routes[%d] leaves it no request; reorder them, or remove one", i)
		}
		if len(ways) > maxPolicies {
			break
		}
	}
	if len(ways) > maxPolicies || slices.ContainsFunc(ways, func(rules []L7Rule) bool { return len(rules) > maxRules }) {
		return nil, fmt.Sprintf("would take more than %d L7 policies, or %d rules in one, with the exceptions for the routes before it; "+
			"give it or them fewer conditions, or move it up", maxPolicies, maxRules)
	}
	return ways, ""
}

// without returns the ways for a request to meet all of the rules, and yet not all of the others.
func without(rules, others []L7Rule) (ways [][]L7Rule) {
	for _, other := range others {
		if slices.ContainsFunc(rules, other.excludes) {
			return [][]L7Rule{rules}
		}
		if !slices.ContainsFunc(rules, func(rule L7Rule) bool { return rule.implies(other) }) {
			ways = append(ways, sortedRules(append(slices.Clone(rules), other.inverted())))
		}
	}
	return ways
}
