package clouds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/octavia"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// withRealProviders returns a simulated project whose providers behave as amphora and OVN's driver do.
func withRealProviders(t *testing.T, more ...simulator.Habit) *rig.Project {
	return rig.Simulated(t, append(more,
		octavia.AmphoraKeepsPorts, octavia.AmphoraDrains,
		octavia.OVNHasMonitors, octavia.OVNKeepsPorts, octavia.OVNNeedsAdminState, octavia.OVNLeavesListenerPending)...)
}

// balancerOn returns the ground with a range, and LoadBalancer/l on its subnet.
func balancerOn(cidr, spec string) string {
	return ground(cidr) + rig.Doc("LoadBalancer/l", "subnet: n, "+spec, "replace: allow")
}

// ovnListener returns a balancer of provider ovn with one entry in its listeners.
func ovnListener(entry string) string {
	return balancerOn("10.0.0.0/24", "provider: ovn, listeners: [{"+entry+"}]")
}

// balancerFacts gives one attribute of each object in some of the simulator's collections, sorted.
func balancerFacts(p *rig.Project, attribute string, collections ...string) (facts []string) {
	for _, collection := range collections {
		for _, o := range p.Sim.Objects(p.Name, collection) {
			facts = append(facts, fmt.Sprint(o[attribute]))
		}
	}
	slices.Sort(facts)
	return facts
}

func balancerIDs(p *rig.Project) []string {
	return balancerFacts(p, "id", "loadbalancers", "listeners", "pools", "healthmonitors", "members")
}

func TestEveryUpdateOfAnOVNBalancerConverges(t *testing.T) {
	t.Parallel()
	if rig.OnZed() {
		t.Skip("Zed's lab has no real OVN")
	}
	var p *rig.Project
	if rig.OnLab {
		p = rig.New(t, rig.Options{})
	} else {
		p = withRealProviders(t)
	}
	text := func(tags, entry, member string) string {
		listener := "port: 80, " + entry + ", members: [{address: 10.0.0.50, " + member + "}]"
		return balancerOn("10.0.0.0/24", "provider: ovn, tags: ["+tags+"], listeners: [{"+listener+"}]")
	}
	memberStatus := func() any {
		pool := p.ByHand(client.LoadBalancer, http.MethodGet, "lbaas/pools", nil)["pools"].([]any)[0].(map[string]any)
		members := p.ByHand(client.LoadBalancer, http.MethodGet, fmt.Sprintf("lbaas/pools/%s/members", pool["id"]), nil)["members"].([]any)
		return members[0].(map[string]any)["operating_status"]
	}
	p.Apply(text("", "monitor: TCP", ""))
	before := memberStatus()
	for _, next := range []string{
		text("", "sessionPersistence: SOURCE_IP", ""),
		text("", "sessionPersistence: none, monitor: {delay: 7}", ""),
		text("a", "monitor: {delay: 7}, connectionLimit: -1", "weight: 2"),
	} {
		p.Apply(next)
		p.Idle(next)
	}
	assert.Equal(t, before, memberStatus(), "what the monitor found")
}

func TestAnUpdateLeavesAPoolOffThatSomeoneSwitchedOff(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	pool := p.ID(p.Apply(ovnListener("port: 80")), "BalancerPool/l:tcp-80")
	p.Sim.Patch("pools", pool, map[string]any{"admin_state_up": false})
	p.Try(ovnListener("port: 80, sessionPersistence: SOURCE_IP"))
	assert.Equal(t, []string{"false"}, balancerFacts(p, "admin_state_up", "pools"))
	assert.Contains(t, balancerFacts(p, "session_persistence", "pools")[0], "SOURCE_IP")
}

func TestAPoolInErrorIsMendedAndThenTakesChangesToItsMembers(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	pool := p.ID(p.Apply(ovnListener("port: 80, members: [{address: 10.0.0.50}]")), "BalancerPool/l:tcp-80")
	p.ByHand(client.LoadBalancer, http.MethodPut, "lbaas/pools/"+pool, map[string]any{
		"pool": map[string]any{"session_persistence": map[string]any{"type": "SOURCE_IP"}},
	})
	p.Eventually("the pool has failed", func() bool { return balancerFacts(p, "provisioning_status", "pools")[0] == "ERROR" })

	p.Apply(ovnListener("port: 80, sessionPersistence: SOURCE_IP, members: [{address: 10.0.0.51}]"))
	assert.Equal(t, []string{pool}, balancerFacts(p, "id", "pools"))
	assert.Equal(t, []string{"ACTIVE"}, balancerFacts(p, "provisioning_status", "pools"))
	assert.Equal(t, []string{"10.0.0.51"}, balancerFacts(p, "address", "members"))
}

func TestAPoolThatStaysInErrorIsReportedAndNoLoop(t *testing.T) {
	t.Parallel()
	p, text := withRealProviders(t), ovnListener("port: 80")
	pool := p.ID(p.Apply(text), "BalancerPool/l:tcp-80")
	p.Sim.SetHook(func(_ *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		p.Sim.Patch("pools", pool, map[string]any{"provisioning_status": "ERROR"})
		return forward()
	})
	writes := p.Writes()
	status := p.StatusOf(p.Try(text).Last, "BalancerPool/l:tcp-80")
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, "ERROR")
	assert.Equal(t, writes+1, p.Writes())
}

func TestWhatOVNLacksIsRefusedAndWhatWorksStays(t *testing.T) {
	const member = "members: [{address: 10.0.0.50}]"
	for _, c := range []struct{ entry, words string }{
		{"port: 80, protocol: HTTP, " + member, "no HTTP listeners"},
		{"port: 443, protocol: HTTPS, " + member, "no HTTPS listeners"},
		{"port: 81, allowedCIDRs: 192.0.2.0/24, " + member, "cannot enforce the allowedCIDRs"},
		{"port: 80, algorithm: ROUND_ROBIN, " + member, "no algorithm ROUND_ROBIN"},
		{"port: 80, protocol: UDP, algorithm: SOURCE_IP, " + member, "no algorithm SOURCE_IP"},
		{"port: 80, sessionPersistence: HTTP_COOKIE, " + member, "no sessionPersistence of type HTTP_COOKIE"},
		{"port: 81, sessionPersistence: HTTP_COOKIE, " + member, "no sessionPersistence of type HTTP_COOKIE"},
		{"port: 80, monitor: HTTP, " + member, "no HTTP monitors"},
		{"port: 80, members: [{address: 'fd00::1'}]", "of the other IP version"},
		{"port: 80, members: [{address: 10.9.0.1}]", "10.9.0.1 is not in 10.0.0.0/24"},
		{"port: 81, members: [{address: 10.9.0.1}]", "10.9.0.1 is not in 10.0.0.0/24"},
	} {
		t.Run(c.entry, func(t *testing.T) {
			t.Parallel()
			p := withRealProviders(t, octavia.OVNIsDefault)
			working := balancerOn("10.0.0.0/24", "listeners: [{port: 80, "+member+"}]")
			p.Apply(working)
			before := balancerIDs(p)
			for _, more := range []string{"", "", "vipAddress: 10.0.0.200, "} { // the last replaces the balancer
				result := p.Try(balancerOn("10.0.0.0/24", more+"listeners: [{"+c.entry+"}]"))
				assert.Contains(t, strings.Join(rig.Troubles(result.First), "\n"), c.words)
				assert.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), c.words)
				require.Equal(t, before, balancerIDs(p))
			}
			p.Apply(working)
			assert.Equal(t, before, balancerIDs(p))
		})
	}
}

func TestAListenerStaysForARefusedSuccessorWithoutTheStateToo(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	p.Apply(ovnListener("port: 80, members: [{address: 10.0.0.50}]"))
	before := balancerIDs(p)
	for range 2 {
		p.LoseState()
		p.Try(ovnListener("port: 80, protocol: HTTP, members: [{address: 10.0.0.50}]"))
		assert.Equal(t, before, balancerIDs(p))
	}
}

func TestWhatAmphoraLacksIsRefusedAndWhatWorksStays(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	text := func(entry string) string { return balancerOn("10.0.0.0/24", "listeners: [{"+entry+"}]") }
	p.Sim.Patch("loadbalancers", p.ID(p.Apply(text("port: 80")), "LoadBalancer/l"), map[string]any{"provider": "amphora"})
	before := balancerIDs(p)
	for entry, words := range rig.Sorted(map[string]string{
		"port: 80, protocol: HTTP, algorithm: SOURCE_IP_PORT":      "no algorithm SOURCE_IP_PORT",
		"port: 80, protocol: UDP, members: [{address: 'fd00::1'}]": "of the other IP version",
	}) {
		assert.Contains(t, strings.Join(rig.Troubles(p.Try(text(entry)).Last), "\n"), words)
		assert.Equal(t, before, balancerIDs(p))
	}
	p.Apply(text("port: 80, protocol: HTTP, members: [{address: 'fd00::1'}, {address: 10.9.0.1}]"))
}

func TestOVNGetsTheMonitorsThatItHasAndAWarningForOthers(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	result := p.Apply(balancerOn("10.0.0.0/24", "provider: ovn, listeners: [{port: 80}, {port: 53, protocol: UDP}, {port: 9, protocol: SCTP}]"))
	assert.Equal(t, []string{"TCP", "UDP-CONNECT"}, balancerFacts(p, "type", "healthmonitors"))
	assert.Contains(t, p.StatusOf(result.Last, "BalancerMonitor/l:sctp-9:monitor").Warning, "members are not checked")
}

func TestWhatOVNIgnoresIsAWarning(t *testing.T) {
	t.Parallel()
	const entry = `listeners: [{port: 80, connectionLimit: 5, timeouts: {clientData: 9}, members: [{address: 10.0.0.50, weight: 0},
  {address: 10.0.0.51, weight: 2}, {address: 10.0.0.52, backup: true}, {address: 10.0.0.53}, {address: 10.0.0.54, weight: 0, adminStateUp: false}]}]`
	text := balancerOn("10.0.0.0/24", entry)
	warnings := func(p *rig.Project) (lines []string) {
		p.Apply(text)
		p.Idle(text)
		for _, status := range p.Plan(text).Statuses {
			if fact, _, _ := strings.Cut(status.Warning, ";"); fact != "" {
				lines = append(lines, fact)
			}
		}
		return lines
	}
	assert.Empty(t, warnings(withRealProviders(t)))
	assert.ElementsMatch(t, []string{
		"provider ovn ignores the connectionLimit and timeouts of port 80",
		"provider ovn ignores weights, so the members of l:tcp-80 with weight 0 still get new connections",
		"provider ovn ignores weights, so the members of l:tcp-80 get equal shares",
		"provider ovn ignores backup, so the backup members of l:tcp-80 get connections all the time",
	}, warnings(withRealProviders(t, octavia.OVNIsDefault)))
}
