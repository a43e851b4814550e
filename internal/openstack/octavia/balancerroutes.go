package octavia

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// BalancerRoutes is the spec of all the L7 policies of one listener. They are one part because the calls that change them must
// come in a certain order. It exists while the listener has a policy, and its ID is "listener/routes".
type BalancerRoutes struct {
	Listener resource.Ref `json:"listener" ref:"BalancerListener,parent,dies" spec:"required,immutable" doc:"The listener."`
	Balancer resource.Ref `json:"balancer" ref:"LoadBalancer,dies" spec:"required,immutable" doc:"The load balancer."`
	Policies []Policy     `json:"routes" spec:"always" doc:"The policies, in the order in which they apply."`
	Others   bool         `json:"others" spec:"local" doc:"Whether others made all of them. They then stay theirs when they are put back."`

	// observed are the policies as Octavia has them, by position.
	observed []observedPolicy
}

// BalancerRoutesKind defines BalancerRoutes.
func BalancerRoutesKind() rest.Kind {
	return rest.Define(client.LoadBalancer, resource.Def[*BalancerRoutes]{
		Doc:       "The L7 policies of a listener.",
		Ownership: resource.Part, Internal: true, PartOf: "listeners", OnDemand: true, StandsFor: "l7Policies",
		Duration:  balancerChange,
		Lock:      func(r *BalancerRoutes) string { return r.Balancer.ID },
		Leaves:    (*BalancerRoutes).belongsToOthers,
		Screens:   (*BalancerRoutes).rejects,
		Additions: (*BalancerRoutes).additions,
		Summary:   func(r *BalancerRoutes) string { return "routes of " + r.Listener.String() },
		Export:    (*BalancerRoutes).export,
		Prepare:   []func(*resource.Estate){keepRoutePools},
	}, rest.Driver{List: listRoutes, Get: getRoutes, Create: createRoutes, Update: updateRoutes, Delete: deleteRoutes})
}

// belongsToOthers reports whether none of the policies was made for a route. It is asked of a listener that states none.
func (r *BalancerRoutes) belongsToOthers(any) bool {
	return !slices.ContainsFunc(r.observed, func(p observedPolicy) bool { return p.ours })
}

func (r *BalancerRoutes) rejects() bool {
	return slices.ContainsFunc(r.Policies, func(p Policy) bool { return p.Action == reject })
}

func (r *BalancerRoutes) additions(known bool, _ resource.View) (names []string) {
	for _, p := range r.observed {
		if !known && !p.ours {
			names = append(names, "L7 policy "+p.id)
		}
	}
	return names
}

// additions names the policies of an observed listener where routes are not listed, as no manifest has any. They are all others' then.
func (l *BalancerListener) additions(_ bool, view resource.View) (names []string) {
	if listed, _ := view.All("BalancerRoutes"); len(listed) > 0 {
		return nil
	}
	for _, id := range l.policyIDs {
		names = append(names, "L7 policy "+id)
	}
	return names
}

// keepRoutePools gives a route the pool that serves it already, where that does not bear the route's label: someone made it
// by hand, or the route has been given a name.
func keepRoutePools(e *resource.Estate) {
	type place struct {
		balancer resource.Key
		route    string
	}
	taken := map[place]bool{}
	var all []*resource.Resource
	for _, r := range e.Resources {
		switch spec := r.Spec.(type) {
		case *BalancerPool:
			taken[place{spec.Balancer.Key, spec.Route}] = true
		case *BalancerRoutes:
			all = append(all, r)
		}
	}
	for _, r := range all {
		routes, view := r.Spec.(*BalancerRoutes), e.View(r.Key.Cloud)
		for _, policy := range routes.Policies {
			if policy.Pool == nil {
				continue
			}
			key := policy.Pool.Key
			candidates, err := routes.formerPools(view, e.Get(routes.Listener.Key), e.Get(key), policy)
			if err != nil {
				e.Block(key, "it is not known which pool the route has: "+err.Error())
			}
			for _, pool := range candidates {
				if at := (place{routes.Balancer.Key, pool.Route}); !taken[at] {
					taken[at] = true
					e.Edit(key).Spec.(*BalancerPool).Route = pool.Route
					break
				}
			}
		}
	}
}

// formerPools returns the observed pools that could go on serving a desired one, the best first: that of its record, and that
// of the policy with the same rules. There are none if a pool bears its label.
func (r *BalancerRoutes) formerPools(view resource.View, listener, desired *resource.Resource, policy Policy) ([]*BalancerPool, error) {
	balancer, err := view.Target("LoadBalancer", &r.Balancer)
	if balancer == nil && err == nil {
		balancer = view.Adopting(r.Balancer.Key)
	}
	if balancer == nil {
		return nil, nil // if it is not known, its parts wait with it
	}
	pools, err := view.All("BalancerPool")
	if err != nil {
		return nil, nil // the planner says that of every pool
	}
	want, usable := desired.Spec.(*BalancerPool), map[string]*BalancerPool{}
	for _, o := range pools {
		if pool := o.Spec.(*BalancerPool); pool.Balancer.ID == balancer.ID && pool.Route != "" && pool.Protocol == want.Protocol {
			if pool.Route == want.Route {
				return nil, nil
			}
			usable[o.ID] = pool
		}
	}
	if len(usable) == 0 {
		return nil, nil
	}
	current, err := observedPolicies(view, balancer.ID, listener.Spec.(*BalancerListener))
	if err != nil {
		return nil, err
	}
	candidates := []*BalancerPool{usable[view.Record(desired.Key).ID]}
	for _, have := range current {
		if have.Pool != nil && slices.Equal(have.Rules, policy.Rules) {
			candidates = append(candidates, usable[have.Pool.ID])
		}
	}
	return slices.DeleteFunc(candidates, func(pool *BalancerPool) bool { return pool == nil }), nil
}

// observedPolicies returns those of the listener that a balancer has on the port of a desired one.
func observedPolicies(view resource.View, balancer string, want *BalancerListener) ([]Policy, error) {
	listeners, err := view.All("BalancerListener")
	if err != nil {
		return nil, err
	}
	all, err := view.All("BalancerRoutes")
	for _, o := range listeners {
		if l := o.Spec.(*BalancerListener); l.Balancer.ID == balancer && l.Port == want.Port {
			if routes := rest.WithID(all, routesID(o.ID)); routes != nil {
				return routes.Spec.(*BalancerRoutes).Policies, nil
			}
		}
	}
	return nil, err
}

// export writes the policies as routes. If a manifest cannot hold them, it states none, and so leaves them and their pools alone.
func (r *BalancerRoutes) export(d resource.Drafts, o *resource.Object) error {
	entry := resource.ObservedOf[BalancerListener](d, &r.Listener).entry(d)
	if entry == nil {
		return nil
	}
	trial := Listener{Port: entry.Port, Protocol: "HTTP"}
	why := r.fillIn(d, &trial)
	if why == "" {
		entry.Routes, entry.Redirect, entry.Monitor = trial.Routes, trial.Redirect, nil // its own pool, if it has one, comes later
		return nil
	}
	if d.Portable() {
		d.Note(o, "left out: "+why)
		return nil
	}
	policy := &d.Draft(d.Object("LoadBalancer", r.Balancer.ID)).Policy
	if !slices.Contains(policy.IgnoreFields, "l7Policies") {
		policy.IgnoreFields = append(policy.IgnoreFields, "l7Policies")
	}
	d.Note(o, "l7Policies is in policy.ignoreFields: "+why)
	return nil
}

// fillIn gives a listener the routes that stand for the observed policies, or says why there are none such.
func (r *BalancerRoutes) fillIn(d resource.Drafts, l *Listener) (why string) {
	served := map[string]bool{}
	for _, policy := range r.Policies {
		if len(policy.Rules) == 0 || slices.ContainsFunc(policy.Rules, func(rule L7Rule) bool { return rule.Off }) {
			return "a policy has no rules, or one that is switched off, which no route can say"
		}
		route := policy.route()
		if pool := resource.ObservedOf[BalancerPool](d, policy.Pool); pool != nil {
			if pool.Route == "" || served[pool.Route] || len(pool.listeners) > 1 {
				return "a policy shares its pool with another or with a listener, and each route has a pool of its own"
			}
			served[pool.Route] = true
			route.Members = []Member{}
			route.Name = pool.routeName(route.Label())
		}
		l.Routes = append(l.Routes, route)
	}
	if faults := resource.Check(resource.Clone(l)); len(faults) > 0 {
		return fmt.Sprintf("its policies cannot be written as routes (%s)", faults[0].Message)
	}
	last := len(l.Routes) - 1
	if p := r.Policies[last]; p.URL != "" && !p.Off && slices.Equal(p.Rules, []L7Rule{everyRequest()}) && !hasOwnPool(d, r.Listener.ID) {
		l.Redirect, l.Routes = l.Routes[last].Redirect, append([]Route(nil), l.Routes[:last]...)
	}
	return ""
}

func hasOwnPool(d resource.Drafts, listener string) bool {
	return slices.ContainsFunc(d.Objects("BalancerPool"), func(o *resource.Object) bool {
		own := o.Spec.(*BalancerPool).Listener
		return own != nil && own.ID == listener
	})
}

// route is the policy as a person would write it, without its members.
func (p Policy) route() Route {
	route := Route{Conditions: conditionsOf(p.Rules), Reject: p.Action == reject}
	if p.Off {
		route.AdminStateUp = new(false)
	}
	if p.URL != "" {
		route.Redirect = &Redirect{URL: p.URL, Code: p.Code}
		resource.Omit(&route.Redirect.Code, usualRedirectCode)
	}
	if p.Action == toURL {
		route.Redirect.KeepPath = new(false)
	}
	return route
}
