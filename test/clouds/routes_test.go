package clouds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/octavia"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	apiRoute    = "{pathPrefix: /api, monitor: none, members: [{address: 10.0.0.60}]}"
	publicRoute = "{host: a.test, pathPrefix: /admin/public, monitor: none, members: [{address: 10.0.0.61}]}"
	oldRoute    = `{host: old.test, redirect: "https://new.test"}`
	adminRoute  = "{pathPrefix: /admin, reject: true}"
)

// withRoutes returns a balancer whose listener has routes, and the member 10.0.0.50 for all other requests.
func withRoutes(routes ...string) string {
	list := ""
	if len(routes) > 0 {
		list = ", routes: [" + strings.Join(routes, ", ") + "]"
	}
	return balancerOn("10.0.0.0/24", "listeners: [{port: 80, protocol: HTTP, monitor: none, members: [{address: 10.0.0.50}]"+list+"}]")
}

// answer says what amphora would do with a request such as "a.test/api": "403", a URL, the addresses of some members, or "503".
func answer(p *rig.Project, target string) string {
	host, path, _ := strings.Cut(target, "/")
	path = "/" + path
	live := func(collection, key string, id any) []map[string]any {
		return slices.DeleteFunc(p.Sim.Objects(p.Name, collection), func(o map[string]any) bool {
			return key != "" && o[key] != id || o["admin_state_up"] == false || o["provisioning_status"] == "PENDING_DELETE"
		})
	}
	fails := func(rule map[string]any) bool {
		text, value := map[any]string{"HOST_NAME": host, "PATH": path}[rule["type"]], fmt.Sprint(rule["value"])
		return (text == value || rule["compare_type"] == "STARTS_WITH" && strings.HasPrefix(text, value)) == (rule["invert"] == true)
	}
	pool := func(id any) string {
		var addresses []string
		for _, member := range live("members", "pool_id", id) {
			addresses = append(addresses, fmt.Sprint(member["address"]))
		}
		if len(addresses) == 0 || len(live("pools", "id", id)) == 0 {
			return "503"
		}
		return strings.Join(addresses, " ")
	}
	policies := live("l7policies", "", nil)
	order := func(policy map[string]any) string {
		return fmt.Sprintf("%d %3v", slices.Index([]any{"REJECT", "REDIRECT_PREFIX", "REDIRECT_TO_POOL"}, policy["action"]), policy["position"])
	}
	slices.SortFunc(policies, func(a, b map[string]any) int { return strings.Compare(order(a), order(b)) })
	for _, policy := range policies {
		switch rules := live("rules", "l7policy_id", policy["id"]); {
		case len(rules) == 0 || slices.ContainsFunc(rules, fails):
		case policy["action"] == "REJECT":
			return "403"
		case policy["action"] == "REDIRECT_PREFIX":
			return fmt.Sprint(policy["redirect_prefix"], path)
		default:
			return pool(policy["redirect_pool_id"])
		}
	}
	for _, listener := range live("listeners", "", nil) {
		return pool(listener["default_pool_id"])
	}
	return "503"
}

// answersMeanwhile returns each answer that some requests got after any write of a change.
func answersMeanwhile(p *rig.Project, change func(), targets ...string) map[string][]string {
	var mu sync.Mutex
	answers := map[string][]string{}
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Service == simulator.LoadBalancer && r.Method != http.MethodGet { // one balancer gets one write at a time
			mu.Lock()
			defer mu.Unlock()
			for _, target := range targets {
				answers[target] = slices.Compact(append(answers[target], answer(p, target)))
			}
		}
		return reply
	})
	change()
	p.Sim.SetHook(nil)
	return answers
}

func TestTheFirstRouteThatMatchesWinsWhateverItsAction(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(withRoutes(apiRoute, publicRoute, oldRoute, adminRoute))
	for target, want := range map[string]string{
		"a.test/": "10.0.0.50", "old.test/api": "10.0.0.60", "a.test/admin/public": "10.0.0.61",
		"old.test/admin": "https://new.test/admin", "a.test/admin": "403", "b.test/admin/public": "403",
	} {
		assert.Equal(t, want, answer(p, target), target)
	}
	p.LoseState()
	p.Idle(withRoutes(apiRoute, publicRoute, oldRoute, adminRoute))

	p.Apply(withRoutes(strings.Replace(publicRoute, "{", "{poolAdminStateUp: false, ", 1), adminRoute))
	assert.Equal(t, "403", answer(p, "a.test/admin/public"), "a route whose pool is off makes no exception")
}

func TestAnExportOfRoutesWithExceptionsChangesNothing(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	acme := "{name: acme, pathPrefix: /.well-known, members: [{address: 10.0.0.63}]}"
	p.Apply(balancerOn("10.0.0.0/24", `listeners: [{port: 81, protocol: HTTP, insertHeaders: X-Real-IP, redirect: "https://new.test"},
  {port: 80, protocol: HTTP, redirect: "https://new.test", routes: [`+strings.Join([]string{acme, publicRoute, adminRoute}, ", ")+"]}]"))
	parts := balancerFacts(p, "id", "pools", "members", "l7policies", "rules")
	result, err := export.Project(t.Context(), p.Observer, export.Options{Owner: p.Owner})
	require.NoError(t, err)
	assert.NotContains(t, result.Notes, "LoadBalancer")
	var text string
	for name, content := range result.Files {
		if name != export.NotesFile {
			text += "\n---\n" + string(content)
		}
	}
	assert.Contains(t, text, "name: acme")
	assert.Contains(t, text, "X-Real-IP")
	p.Apply(text)
	assert.Equal(t, parts, balancerFacts(p, "id", "pools", "members", "l7policies", "rules"))
}

func TestOurMembersFollowTheirMachinesAmongExternalOnesWithNoState(t *testing.T) {
	t.Parallel()
	estate := func(replicas string) string {
		return withRoutes("{pathPrefix: /api, externalMembers: true, members: [{machineGroup: m}]}") +
			rig.Doc("MachineGroup/m", "replicas: "+replicas+", template: {flavor: m1.tiny, subnet: n, image: debian-12}")
	}
	p := rig.Simulated(t)
	pool := p.ID(p.Apply(estate("2")), "BalancerPool/l:http-80:/api")
	p.Make(client.LoadBalancer, "lbaas/pools/"+pool+"/members", "member", map[string]any{"name": "node", "address": "10.0.0.99", "protocol_port": 80})
	p.LoseState()
	p.Approve(estate("1"))
	assert.Equal(t, []string{"l:http-80:/api:m-0:80", "l:http-80:10.0.0.50:80", "node"}, balancerFacts(p, "name", "members"))
	p.Idle(estate("1"))
}

func TestChangingRoutesKeepsTheirPoolsAndNeverLetsARejectedRequestThrough(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	byHost := "{host: b.test, monitor: none, members: [{address: 10.0.0.62}]}"
	apply := func(routes ...string) map[string][]string {
		return answersMeanwhile(p, func() { p.Apply(withRoutes(routes...)) }, "a.test/admin", "a.test/api", "a.test/", "b.test/api")
	}
	assert.Equal(t, []string{"503", "403"}, apply(apiRoute, adminRoute, byHost)["a.test/admin"], "a new listener")
	pools := balancerFacts(p, "id", "pools", "members")

	for _, c := range []struct {
		routes []string
		last   string
	}{
		{[]string{adminRoute, byHost, apiRoute}, "10.0.0.62"},
		{[]string{oldRoute, publicRoute, apiRoute, byHost, adminRoute}, "10.0.0.60"},
		{[]string{byHost, "{host: a.test, pathPrefix: /adm, reject: true}", apiRoute}, "10.0.0.62"},
		{[]string{apiRoute, byHost, adminRoute}, "10.0.0.60"},
	} {
		answers := apply(c.routes...)
		assert.Equal(t, []string{"403"}, answers["a.test/admin"], c.routes)
		assert.Equal(t, []string{"10.0.0.60"}, answers["a.test/api"], c.routes)
		assert.Equal(t, []string{"10.0.0.50"}, answers["a.test/"], c.routes)
		assert.Equal(t, c.last, answer(p, "b.test/api"), c.routes)
		assert.NotContains(t, answers["b.test/api"], "503", c.routes)
		assert.Subset(t, balancerFacts(p, "id", "pools", "members"), pools)
	}
	assert.Equal(t, pools, balancerFacts(p, "id", "pools", "members"))
}

func TestRequestsHaveSomewhereToGoThroughoutAChange(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(withRoutes())
	meanwhile := func(manifests string) []string {
		return answersMeanwhile(p, func() { p.Apply(manifests) }, "a.test/api/x")["a.test/api/x"]
	}
	assert.Equal(t, []string{"10.0.0.50", "10.0.0.60"}, meanwhile(withRoutes(apiRoute)))
	assert.Equal(t, []string{"10.0.0.60"}, meanwhile(withRoutes(strings.Replace(apiRoute, "/api", "/api/", 1))))
	assert.Equal(t, []string{"10.0.0.60", "10.0.0.50"}, meanwhile(withRoutes()))
	redirect := balancerOn("10.0.0.0/24", `listeners: [{port: 80, protocol: HTTP, redirect: "https://new.test"}]`)
	assert.Equal(t, []string{"10.0.0.50", "https://new.test/api/x"}, meanwhile(redirect))
}

func TestARouteWithANameKeepsItsPoolWhenItsConditionsChange(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(withRoutes(apiRoute))
	pools := balancerFacts(p, "id", "pools")
	named := strings.Replace(apiRoute, "{", "{name: api, ", 1)
	for _, route := range []string{named, strings.Replace(named, "/api", "/v2", 1), strings.Replace(named, "/api", "/v2, adminStateUp: false", 1)} {
		p.Apply(withRoutes(route))
		p.Idle(withRoutes(route))
		assert.Equal(t, pools, balancerFacts(p, "id", "pools"), route)
	}
	assert.Equal(t, "10.0.0.50", answer(p, "a.test/v2"))
}

func TestAChangeOfRoutesCanBeKilledAtAnyWrite(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before, after := withRoutes(adminRoute, apiRoute), withRoutes(publicRoute, adminRoute)
	for n := 1; ; n++ {
		p.Apply(before)
		require.Len(t, balancerFacts(p, "id", "l7policies", "pools"), 4)
		killed := p.Kill(after, "", n, true)
		require.Equal(t, "403", answer(p, "a.test/admin"), "write %d", n)
		require.Equal(t, "10.0.0.50", answer(p, "a.test/"), "write %d", n)
		if n%2 == 0 {
			p.LoseState()
		}
		p.Apply(after)
		require.Equal(t, "10.0.0.61", answer(p, "a.test/admin/public"), "write %d", n)
		require.Len(t, balancerFacts(p, "id", "l7policies", "pools"), 5, "write %d", n)
		if !killed {
			return
		}
	}
}

func TestRoutesThatLeaveGitGoAlsoWhenTheStateIsLost(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(withRoutes(apiRoute, adminRoute))
	p.LoseState()
	p.Apply(withRoutes())
	assert.Empty(t, balancerFacts(p, "id", "l7policies"))
	assert.Len(t, balancerFacts(p, "id", "pools"), 1)

	p.Sim.ResetRequests()
	p.Idle(withRoutes())
	for _, r := range p.Sim.Requests() {
		assert.NotContains(t, r.Path, "l7policies")
	}
}

func TestANewListenerServesNothingWhileItCannotReject(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	refuseCreates(p, "/l7policies", "")
	p.Try(withRoutes(adminRoute))
	assert.Equal(t, "503", answer(p, "a.test/admin"))
}

// refuseCreates answers 400 to those on a path whose body has a text.
func refuseCreates(p *rig.Project, path, text string) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, path) && strings.Contains(string(r.Body), text) {
			return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(`{"faultstring": "refused"}`)}
		}
		return forward()
	})
}

func TestAListenerThatIsPutBackHasItsRoutes(t *testing.T) {
	t.Parallel()
	for _, successor := range []string{"members: [{address: 10.0.0.50}]", "monitor: none"} {
		p := rig.Simulated(t)
		p.Apply(withRoutes(apiRoute, adminRoute))
		refuseCreates(p, "/listeners", `"TCP"`)
		p.Try(balancerOn("10.0.0.0/24", "listeners: [{port: 80, "+successor+"}]"))
		assert.Equal(t, []string{"403", "10.0.0.60", "10.0.0.50"}, []string{answer(p, "a.test/admin"), answer(p, "a.test/api"), answer(p, "a.test/")}, successor)
	}
}

func TestARoutesMachinesRollOneAtATimeAndItsNeighboursStillReject(t *testing.T) {
	t.Parallel()
	estate := func(image, prefix string) string {
		return withRoutes("{pathPrefix: "+prefix+", members: [{machineGroup: m}]}", adminRoute) +
			rig.Doc("MachineGroup/m", "replicas: 2, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
	}
	p := rig.Simulated(t)
	p.Apply(estate("debian-12", "/api"))
	answers := answersMeanwhile(p, func() { p.Apply(estate("ubuntu-24.04", "/api")) }, "a.test/api")["a.test/api"]
	assert.Len(t, answers, 4, "one goes, and is back before the other goes")
	assert.NotContains(t, answers, "503")

	// The pool goes in the commit that replaces its machines.
	rejected := answersMeanwhile(p, func() { p.Apply(estate("debian-12", "/v2")) }, "a.test/admin")["a.test/admin"]
	assert.Equal(t, []string{"403"}, rejected)
	assert.Len(t, strings.Fields(answer(p, "a.test/v2")), 2)
}

func TestWhatOVNLacksOfRoutingIsFoundBeforeAnythingGoes(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	p.Apply(ovnListener("port: 80, members: [{address: 10.0.0.50}]"))
	before := balancerIDs(p)
	for _, c := range []struct{ entry, part, message string }{
		{"protocol: HTTP, routes: [" + apiRoute + "]", "BalancerListener/l:http-80", "provider ovn has no HTTP listeners"},
		{"memberProtocol: PROXY, members: [{address: 10.0.0.50}]", "BalancerPool/l:tcp-80", "cannot speak PROXY"},
		{"members: [{address: 10.0.0.50, monitorPort: 81}]", "BalancerMember/l:tcp-80:10.0.0.50:80", "leave out monitorPort"},
	} {
		status := p.StatusOf(p.Try(ovnListener("port: 80, "+c.entry)).Last, c.part)
		assert.Equal(t, planner.Failed, status.State)
		assert.Contains(t, status.Message, c.message)
		assert.Equal(t, before, balancerIDs(p))
	}
	guarded := balancerOn("10.0.0.0/24", "provider: ovn, securityGroups: [default], listeners: [{port: 80, members: [{address: 10.0.0.50}]}]")
	p.StaysUnwritten(guarded, "LoadBalancer/l", planner.Failed, "does not apply securityGroups")
}

func TestAnOctaviaWithoutSecurityGroupsIsFoundInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, octavia.NoSecurityGroups)
	p.Apply(balancerOn("10.0.0.0/24", "listeners: [{port: 80, allowedCIDRs: [192.0.2.0/24]}]"))
	p.StaysUnwritten(balancerOn("10.0.0.0/24", "securityGroups: [default], listeners: [{port: 80}]"),
		"LoadBalancer/l", planner.Failed, `no load balancer feature "securityGroups"`)
}
