package octavia

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// policyDescription tells our policies from those of others, also when the state is lost.
const policyDescription = "osgitops route"

// observedPolicy is a policy with what the calls that change it need to know.
type observedPolicy struct {
	Policy
	id       string
	position int
	ours     bool
	failed   bool
}

func l7Policies() rest.Collection[Policy] {
	c := collection[Policy]("l7policy")
	c.Path, c.Many = "lbaas/l7policies", "l7policies"
	return c
}

func l7Rules(policy string) rest.Collection[L7Rule] {
	c := collection[L7Rule]("rule")
	c.Path, c.Query, c.ListFor = l7Policies().At(policy)+"/rules", nil, nil
	return c
}

func routesID(listener string) string { return listener + "/routes" }

// listRoutes sends no request of its own unless a listener has policies. Then it sends one, and one for the rules of each policy.
func listRoutes(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := listeners().entries(ctx, s)
	if err != nil {
		return nil, err
	}
	var objects []*resource.Object
	find := findListed(ctx, s)
	for _, listener := range entries {
		o, err := readRoutes(ctx, s, listener, find)
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// getRoutes leaves the policies unread while they are changing, which saves each poll a request for each of them.
func getRoutes(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	listenerID, _, _ := strings.Cut(id, "/")
	listener, err := listeners().Entry(ctx, s, listenerID)
	if err != nil {
		return nil, err
	}
	if isPending(listener) && hasPolicies(listener) {
		return emptyRoutes(listener, resource.Busy), nil
	}
	return readRoutes(ctx, s, listener, findByReading(ctx, s))
}

func hasPolicies(listener rest.Attributes) bool { return len(listener.InUse("l7policies")) > 0 }

func emptyRoutes(listener rest.Attributes, state resource.State) *resource.Object {
	spec := &BalancerRoutes{Listener: resource.Ref{ID: listener.Text("id")}, Balancer: resource.Ref{ID: parentID(listener, "loadbalancers")}}
	return &resource.Object{ID: routesID(spec.Listener.ID), Spec: spec, State: state, Status: listener.Text("provisioning_status")}
}

// readRoutes returns nil for a listener that has no policies.
func readRoutes(ctx context.Context, s *rest.Session, listener rest.Attributes, find balancerFinder) (*resource.Object, error) {
	if !hasPolicies(listener) {
		return nil, nil
	}
	o := emptyRoutes(listener, resource.Ready)
	spec := o.Spec.(*BalancerRoutes)
	balancer, err := find(spec.Balancer.ID, "")
	if balancer == nil {
		return nil, err
	}
	spec.observed, err = readPolicies(ctx, s, spec.Listener.ID)
	if err != nil || len(spec.observed) == 0 {
		return nil, err
	}
	for _, p := range spec.observed {
		spec.Policies = append(spec.Policies, p.Policy)
		if p.failed { // not Failed, as that would keep the other routes from changing, and this one from being removed
			o.State, o.Status = resource.Stalled, "ERROR"
		}
	}
	slices.SortStableFunc(spec.Policies, byRank)
	spec.Others = spec.belongsToOthers(nil)
	if isPending(balancer) {
		o.State = resource.Busy
	}
	return o, nil
}

func readPolicies(ctx context.Context, s *rest.Session, listener string) ([]observedPolicy, error) {
	entries, err := l7Policies().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	var policies []observedPolicy
	for _, a := range entries {
		if a.Text("listener_id") == listener && a.Text("provisioning_status") != "DELETED" {
			policies = append(policies, decodePolicy(a))
		}
	}
	slices.SortStableFunc(policies, func(a, b observedPolicy) int { return cmp.Compare(a.position, b.position) })
	var group errgroup.Group
	for i := range policies {
		group.Go(func() error { return policies[i].readRules(ctx, s) })
	}
	return policies, group.Wait()
}

func decodePolicy(a rest.Attributes) observedPolicy {
	p := observedPolicy{
		Policy: Policy{Action: a.Text("action"), Off: rest.IsOff(rest.Get[*bool](a, "admin_state_up"))},
		id:     a.Text("id"), position: rest.Get[int](a, "position"),
		ours: a.Text("description") == policyDescription, failed: a.Text("provisioning_status") == "ERROR",
	}
	switch p.Action {
	case toPool:
		p.Pool = resource.ByID(a.Text("redirect_pool_id"))
	case toURL, toPrefix:
		p.URL, p.Code = a.Text(urlAttribute(p.Action)), cmp.Or(rest.Get[int](a, "redirect_http_code"), usualRedirectCode)
	}
	return p
}

func urlAttribute(action string) string {
	if action == toPrefix {
		return "redirect_prefix"
	}
	return "redirect_url"
}

func (p *observedPolicy) readRules(ctx context.Context, s *rest.Session) error {
	entries, err := l7Rules(p.id).Entries(ctx, s, nil)
	if client.IsNotFound(err) { // a 404 must not pass for the routes being gone
		return resource.Errorf(resource.Transient, "L7 policy %s went while its rules were read", p.id)
	}
	for _, a := range entries {
		if a.Text("provisioning_status") == "DELETED" {
			continue
		}
		rule := L7Rule{Off: rest.IsOff(rest.Get[*bool](a, "admin_state_up"))}
		a.Decode(&rule)
		p.Rules = append(p.Rules, rule)
		p.failed = p.failed || a.Text("provisioning_status") == "ERROR"
	}
	p.Rules = sortedRules(p.Rules)
	return err
}

func createRoutes(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	spec := w.Spec.(*BalancerRoutes)
	if err := s.Do(ctx, *spec.nextCall(nil), nil); err != nil {
		return nil, err
	}
	return &resource.Object{ID: routesID(spec.Listener.ID), Spec: resource.Clone(spec), State: resource.Busy}, nil
}

// updateRoutes makes one call, since Octavia takes no second one until it is done with that.
func updateRoutes(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	call := w.Spec.(*BalancerRoutes).nextCall(w.Object.Spec.(*BalancerRoutes).observed)
	if call == nil {
		return nil, nil
	}
	return nil, s.Do(ctx, *call, nil)
}

func deleteRoutes(ctx context.Context, s *rest.Session, o *resource.Object) error {
	spec := o.Spec.(*BalancerRoutes)
	policies, err := readPolicies(ctx, s, spec.Listener.ID)
	if err != nil {
		return err
	}
	for _, p := range inOrderOfRemoval(policies) {
		if err := awaitIdle(ctx, s, spec.Balancer.ID); err != nil {
			return err
		}
		if err := s.Do(ctx, *p.removal(), nil); err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// inOrderOfRemoval puts last what applies first, so that no request falls from a policy that goes to another that goes.
func inOrderOfRemoval(policies []observedPolicy) []observedPolicy {
	sorted := slices.SortedStableFunc(slices.Values(policies), func(a, b observedPolicy) int { return byRank(a.Policy, b.Policy) })
	slices.Reverse(sorted)
	return sorted
}

func (p *observedPolicy) removal() *client.Request {
	return new(request(http.MethodDelete, l7Policies().At(p.id), nil))
}

func (p *observedPolicy) change(body map[string]any) *client.Request {
	return new(l7Policies().Request(http.MethodPut, l7Policies().At(p.id), body))
}

// nextCall returns the next step from the policies that Octavia has to those of the spec, or nil.
//
// The wanted ones are completed in the order in which they apply, so all that reject are in force before any other changes. No
// policy's rules change while it is in force: a new one is built beside it, and the old one goes at the end.
func (r *BalancerRoutes) nextCall(have []observedPolicy) *client.Request {
	description := policyDescription
	if r.Others { // their listener is new, so what it has was begun here
		description, have = "", slices.Clone(have)
		for i := range have {
			have[i].ours = true
		}
	}
	paired, spare := pairPolicies(r.Policies, have)
	for i, want := range r.Policies {
		// It belongs before the first of those that follow it. Octavia orders those of other ranks by itself.
		position := 0
		for j := i + 1; j < len(paired); j++ {
			if later := paired[j]; later != nil && r.Policies[j].rank() == want.rank() && (position == 0 || later.position < position) {
				position = later.position
			}
		}
		if call := want.nextCall(paired[i], r.Listener.ID, description, position); call != nil {
			return call
		}
	}
	if len(spare) == 0 {
		return nil
	}
	return inOrderOfRemoval(spare)[0].removal()
}

// pairPolicies returns for each wanted policy the one that is it or becomes it, or nil, and the policies that are left over.
func pairPolicies(want []Policy, have []observedPolicy) (paired []*observedPolicy, spare []observedPolicy) {
	paired, spare = make([]*observedPolicy, len(want)), slices.Clone(have)
	for _, fits := range []func(want Policy, have observedPolicy) bool{
		func(want Policy, have observedPolicy) bool {
			return slices.Equal(want.Rules, have.Rules) && want.actsLike(have.Policy)
		},
		func(want Policy, have observedPolicy) bool { return slices.Equal(want.Rules, have.Rules) },
		Policy.isBegunAs,
	} {
		for i, policy := range want {
			j := slices.IndexFunc(spare, func(candidate observedPolicy) bool { return fits(policy, candidate) })
			if paired[i] == nil && j >= 0 {
				paired[i] = new(spare[j])
				spare = slices.Delete(spare, j, j+1)
			}
		}
	}
	return paired, spare
}

func (p Policy) actsLike(other Policy) bool {
	return resource.Written(p.action()) == resource.Written(other.action())
}

// isBegunAs reports whether a policy that is not in force lacks only some rules to be this one.
func (p Policy) isBegunAs(have observedPolicy) bool {
	stray := func(rule L7Rule) bool { return !slices.Contains(p.Rules, rule) }
	idle := have.Off || len(have.Rules) == 0 && len(p.Rules) == 1 && !p.Off
	return have.ours && !have.failed && idle && p.actsLike(have.Policy) && !slices.ContainsFunc(have.Rules, stray)
}

// nextCall returns the next step towards one policy, or nil. A position of 0 is any that is after the policies before it.
func (p Policy) nextCall(have *observedPolicy, listener, description string, position int) *client.Request {
	if have == nil {
		body := p.action()
		body["listener_id"], body["name"], body["description"] = listener, p.name(), description
		body["admin_state_up"] = !p.Off && len(p.Rules) == 1 // with only some of its rules, it would match too much
		if position > 0 {
			body["position"] = position
		}
		return new(l7Policies().Request(http.MethodPost, l7Policies().Path, body))
	}
	for _, rule := range p.Rules {
		if !slices.Contains(have.Rules, rule) {
			return new(l7Rules(have.id).Request(http.MethodPost, l7Rules(have.id).Path, rest.Body(resource.Write{Spec: &rule})))
		}
	}
	misplaced := position > 0 && position < have.position
	if !misplaced && p.Off == have.Off && p.actsLike(have.Policy) {
		return nil
	}
	body := p.action()
	body["admin_state_up"] = !p.Off
	if misplaced {
		body["position"] = position
	}
	return have.change(body)
}

// action returns the attributes that say what the policy does.
func (p Policy) action() map[string]any {
	body := map[string]any{"action": p.Action}
	switch {
	case p.Pool != nil:
		body["redirect_pool_id"] = p.Pool.ID
	case p.URL != "":
		body[urlAttribute(p.Action)], body["redirect_http_code"] = p.URL, p.Code
	}
	return body
}

// name is for those who list the policies by hand, where rules do not show.
func (p Policy) name() string {
	name := []rune(p.conditions())
	return string(name[:min(len(name), 255)])
}
