package clouds

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// asTCP has a listener that takes the port of the one in withRoutes.
func asTCP() string {
	return balancerOn("10.0.0.0/24", "listeners: [{port: 80, members: [{address: 10.0.0.50}]}]")
}

func addMemberByHand(p *rig.Project, pool string) {
	p.Make(client.LoadBalancer, "lbaas/pools/"+pool+"/members", "member", map[string]any{"name": "k8s", "address": "10.0.0.99", "protocol_port": 80})
}

func rejectByHand(p *rig.Project, listener string) (policy string) {
	policy = p.Make(client.LoadBalancer, "lbaas/l7policies", "l7policy", map[string]any{"listener_id": listener, "action": "REJECT"})
	p.Make(client.LoadBalancer, "lbaas/l7policies/"+policy+"/rules", "rule", map[string]any{"type": "PATH", "compare_type": "STARTS_WITH", "value": "/admin"})
	return policy
}

// lostAdditions returns what a plan names of others' additions.
func lostAdditions(plan *planner.Plan) (names []string) {
	for _, step := range slices.Concat(plan.Steps, plan.Later, plan.Held) {
		for _, change := range step.Changes {
			if change.Field == "added by others" {
				names = append(names, fmt.Sprint(change.From))
			}
		}
	}
	return names
}

func TestAListenerThatIsPutBackRejectsThroughoutAlsoIfThatIsKilled(t *testing.T) {
	t.Parallel()
	for write, killed := 1, true; killed; write++ {
		p := rig.Simulated(t)
		before := withRoutes(apiRoute, "{host: b.test, pathPrefix: /x, reject: true}", adminRoute)
		p.Apply(before)
		var answers []string
		watch := func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if r.Writes() && strings.HasSuffix(r.Path, "/listeners") && strings.Contains(string(r.Body), `"TCP"`) {
				return &simulator.Reply{Status: 400, Body: []byte(`{"faultstring": "refused"}`)}
			}
			reply := forward()
			if r.Writes() {
				answers = append(answers, answer(p, "a.test/admin"))
			}
			return reply
		}
		p.Sim.SetHook(watch)
		killed = p.Kill(asTCP(), "", write, true)
		p.Sim.SetHook(watch)
		p.Try(asTCP())
		require.NotContains(t, answers, "10.0.0.50", "write %d", write)
		require.Equal(t, []string{"403", "10.0.0.50"}, []string{answer(p, "a.test/admin"), answer(p, "a.test/")}, "write %d", write)
		p.Apply(before)
	}
}

func TestAListenerThatIsPutBackServesNothingWhileItCannotReject(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/l7policies", "/rules"} {
		p := rig.Simulated(t)
		p.Apply(withRoutes(adminRoute))
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if r.Writes() && (strings.HasSuffix(r.Path, path) || strings.Contains(string(r.Body), `"TCP"`)) {
				return &simulator.Reply{Status: 400, Body: []byte(`{"faultstring": "refused"}`)}
			}
			return forward()
		})
		for range 2 {
			p.Try(asTCP())
			assert.Equal(t, "503", answer(p, "a.test/admin"), path)
		}
	}
}

func TestAListenerIsPutBackWithItsRoutesPoolsIfItsSuccessorHasNoPool(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(withRoutes(apiRoute, adminRoute))
	refuseCreates(p, "/listeners", "TERMINATED_HTTPS")
	p.Try(rig.NewCertificate(t, "a.test", 1).Secret("tls") +
		balancerOn("10.0.0.0/24", `listeners: [{port: 80, protocol: TERMINATED_HTTPS, certificate: tls, redirect: "https://new.test"}]`))
	assert.Equal(t, []string{"403", "10.0.0.60"}, []string{answer(p, "a.test/admin"), answer(p, "a.test/api")})
}

func TestAnExternalMemberThatIsPutBackStaysExternal(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before := strings.Replace(withRoutes(adminRoute), "monitor: none", "monitor: none, externalMembers: true", 1)
	addMemberByHand(p, p.ID(p.Apply(before), "BalancerPool/l:http-80"))
	refuseCreates(p, "/listeners", `"TCP"`)
	p.Try(asTCP())
	p.Try(asTCP())
	p.Apply(before)
	assert.Equal(t, []string{"k8s", "l:http-80:10.0.0.50:80"}, balancerFacts(p, "name", "members"))
	p.Idle(before)
}

func TestAPlanNamesThePoliciesOfOthersThatGoWithAListener(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	policy := rejectByHand(p, p.ID(p.Apply(withRoutes()), "BalancerListener/l:http-80"))
	assert.Equal(t, []string{"L7 policy " + policy}, lostAdditions(p.Plan(asTCP())))
}

func TestPoliciesOfOthersThatArePutBackStayTheirs(t *testing.T) {
	t.Parallel()
	estate := func(protocol string) string {
		return balancerOn("10.0.0.0/24", "listeners: [{port: 80, protocol: "+protocol+", members: [{address: 10.0.0.50}]}, "+
			`{port: 81, protocol: HTTP, routes: [`+oldRoute+`]}]`)
	}
	p := rig.Simulated(t)
	policy := rejectByHand(p, p.ID(p.Apply(estate("HTTP")), "BalancerListener/l:http-80"))
	assert.Equal(t, []string{"L7 policy " + policy}, lostAdditions(p.Plan(estate("TCP"))))
	refuseCreates(p, "/listeners", `"TCP"`)
	p.Try(estate("TCP"))
	assert.Equal(t, "403", answer(p, "a.test/admin"))
	p.Try(estate("HTTP"))
	assert.Equal(t, "403", answer(p, "a.test/admin"), "after the revert")
}

func TestAPlanNamesTheExternalMembersThatGoWithAPool(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before := withRoutes("{pathPrefix: /api, externalMembers: true, members: [{address: 10.0.0.60}]}")
	addMemberByHand(p, p.ID(p.Apply(before), "BalancerPool/l:http-80:/api"))
	for _, change := range [][2]string{
		{"/api", "/v2"}, {"externalMembers", "memberProtocol: PROXY, externalMembers"}, {"port: 80", "port: 81"},
		{"listeners:", "vipAddress: 10.0.0.77, listeners:"},
	} {
		plan := p.Plan(strings.Replace(before, change[0], change[1], 1))
		assert.Equal(t, []string{"member 10.0.0.99:80 (k8s)"}, lostAdditions(plan), change[1])
	}
	assert.Empty(t, lostAdditions(p.Plan(strings.Replace(before, "10.0.0.60", "10.0.0.61", 1))))
}
