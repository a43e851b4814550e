package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(routeRows)

// policyLines gives the project's L7 policies by position, each with its rules, and with its pool's members in place of the pool.
func policyLines(p *rig.Project) (lines []string) {
	policies := octavia(p, "l7policies")
	slices.SortStableFunc(policies, func(a, b attrs) int { return int(a["position"].(float64) - b["position"].(float64)) })
	for _, policy := range policies {
		line := strings.ReplaceAll(columns([]attrs{policy}, "action", "redirect_prefix", "redirect_url", "redirect_http_code")[0], " <nil>", "")
		if pool := policy["redirect_pool_id"]; pool != nil {
			line += fmt.Sprint(" ", columns(octavia(p, fmt.Sprintf("pools/%s/members", pool)), "address"))
		}
		rules := columns(octavia(p, fmt.Sprintf("l7policies/%s/rules", policy["id"])), "type", "key", "compare_type", "value", "invert")
		line += " if " + strings.NewReplacer(" <nil>", "", " false", "", " true", " inverted").Replace(strings.Join(rules, ", "))
		if policy["admin_state_up"] == false {
			line += " (off)"
		}
		lines = append(lines, line)
	}
	return lines
}

func routeRows() []row {
	const api = "{pathPrefix: /api, monitor: none, members: [{address: 10.0.0.60, port: 9000}]}"
	const old = `{host: old.example.org, redirect: "https://example.org"}`
	var pools []string
	return []row{{
		kind: "LoadBalancer", title: "routes", context: routedSubnet(),
		spec: fields{"subnet": "net", "listeners": `[{port: 80, protocol: HTTP, insertHeaders: [x-forwarded-for, X-Forwarded-Proto],
  routes: [` + api + `, ` + old + `], monitor: none, memberProtocol: PROXYV2, members: [{address: 10.0.0.50, monitorPort: 81, backup: true}]}]`},
		check: func(p *rig.Project, _ string) {
			assert.Equal(p.T, []string{
				"REDIRECT_PREFIX https://example.org 302 if HOST_NAME EQUAL_TO old.example.org, PATH STARTS_WITH /api inverted",
				"REDIRECT_TO_POOL [10.0.0.60] if PATH STARTS_WITH /api",
			}, policyLines(p))
			assert.Equal(p.T, []string{"map[X-Forwarded-For:true X-Forwarded-Proto:true]"}, columns(octavia(p, "listeners"), "insert_headers"))
			assert.Equal(p.T, []string{"HTTP", "PROXYV2"}, columns(octavia(p, "pools"), "protocol"))
			assert.Equal(p.T, []string{"10.0.0.50 80 81 true", "10.0.0.60 9000 <nil> false"},
				columns(allMembers(p), "address", "protocol_port", "monitor_port", "backup"))
			pools = columns(octavia(p, "pools"), "id")
		},
		changes: []change{{
			set: fields{"listeners": `[{port: 80, protocol: HTTP, routes: [{host: old.example.org, reject: true}, ` + api + `],
  monitor: none, memberProtocol: PROXYV2, members: [{address: 10.0.0.50, backup: false}]}]`},
			check: func(p *rig.Project, _ string) {
				assert.ElementsMatch(p.T, []string{
					"REJECT if HOST_NAME EQUAL_TO old.example.org", "REDIRECT_TO_POOL [10.0.0.60] if PATH STARTS_WITH /api",
				}, policyLines(p))
				assert.Equal(p.T, pools, columns(octavia(p, "pools"), "id"))
				assert.Equal(p.T, []string{"map[]"}, columns(octavia(p, "listeners"), "insert_headers"))
				assert.Equal(p.T, []string{"<nil>", "<nil>"}, columns(allMembers(p), "monitor_port"))
			},
		}, {
			set: fields{"listeners": `[{port: 80, protocol: HTTP, redirect: {url: "https://example.org/", code: 301, keepPath: false}}]`},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, []string{"REDIRECT_TO_URL https://example.org/ 301 if PATH STARTS_WITH /"}, policyLines(p))
				assert.Empty(p.T, octavia(p, "pools"))
			},
		}},
		drift: func(p *rig.Project, _ string) {
			octaviaPut(p, fmt.Sprint("l7policies/", octavia(p, "l7policies")[0]["id"]), "l7policy", attrs{"action": "REJECT"})
		},
	}}
}

// withListener is a balancer with one HTTP listener.
func withListener(fields string, policy ...string) string {
	return routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80, protocol: HTTP, "+fields+"}]", policy...)
}

func addToBalancer(p *rig.Project, path, key string, object attrs) string {
	id := p.Make(client.LoadBalancer, "lbaas/"+path, key, object)
	awaitBalancer(p)
	return id
}

// routeByHand gives the listener a policy for a path, and returns its pool, which has one member.
func routeByHand(p *rig.Project, path, member string) (pool string) {
	pool = addToBalancer(p, "pools", "pool", attrs{"loadbalancer_id": octavia(p, "loadbalancers")[0]["id"], "protocol": "HTTP", "lb_algorithm": "SOURCE_IP"})
	addToBalancer(p, "pools/"+pool+"/members", "member", attrs{"address": member, "protocol_port": 80})
	policy := addToBalancer(p, "l7policies", "l7policy",
		attrs{"listener_id": octavia(p, "listeners")[0]["id"], "action": "REDIRECT_TO_POOL", "redirect_pool_id": pool})
	addToBalancer(p, "l7policies/"+policy+"/rules", "rule", attrs{"type": "PATH", "compare_type": "STARTS_WITH", "value": path})
	return pool
}

func TestPoliciesOfOthersStayUntilRoutesAreStatedAndAreExportedAsRoutes(t *testing.T) {
	p := anyCloud(t)
	const own = "monitor: none, members: [{address: 10.0.0.50}]"
	p.Apply(withListener(own))
	pool := routeByHand(p, "/images", "10.0.0.70")
	reportsOnly(p, withListener(own), "LoadBalancer/lb l7Policies")
	p.LoseState()
	reportsOnly(p, withListener(own), "LoadBalancer/lb l7Policies")

	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.NotContains(t, result.Notes, "LoadBalancer")
	assert.Regexp(t, `(?s)routes:.*pathPrefix: /images.*10\.0\.0\.70.*algorithm: SOURCE_IP.*\n      members:\s*- .address: 10\.0\.0\.50.\n      monitor`, text)
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	assert.Equal(t, []string{"REDIRECT_TO_POOL [10.0.0.70] if PATH STARTS_WITH /images"}, policyLines(p))
	assert.Equal(t, []string{pool}, columns(octavia(p, "l7policies"), "redirect_pool_id"))

	p.Apply(withListener(own + ", routes: [{path: /x, reject: true}]"))
	assert.Equal(t, []string{"REJECT if PATH EQUAL_TO /x"}, policyLines(p))
	assert.Equal(t, []string{"10.0.0.50"}, columns(allMembers(p), "address"))
}

func TestExternalMembersStayWhileOursComeAndGo(t *testing.T) {
	p := anyCloud(t)
	with := func(members string) string {
		return withListener("monitor: none, externalMembers: true, members: ["+members+"]", "adopt: true")
	}
	p.Apply(with("{address: 10.0.0.50}, {address: 10.0.0.51}, {address: 10.0.0.52}"))
	addToBalancer(p, fmt.Sprintf("pools/%s/members", octavia(p, "pools")[0]["id"]), "member", attrs{"address": "10.0.0.99", "protocol_port": 80})
	p.Apply(with("{address: 10.0.0.50}, {address: 10.0.0.51}"))
	assert.Equal(t, []string{"10.0.0.50", "10.0.0.51", "10.0.0.99"}, columns(allMembers(p), "address"))
	p.LoseState()
	p.Apply(with("{address: 10.0.0.50}"))
	assert.Equal(t, []string{"10.0.0.50", "10.0.0.99"}, columns(allMembers(p), "address"))
	p.Idle(with("{address: 10.0.0.50}"))

	p.Apply(withListener("monitor: none, members: [{address: 10.0.0.50}]"))
	assert.Equal(t, []string{"10.0.0.50"}, columns(allMembers(p), "address"))
}

func TestPoliciesThatNoRouteCanSayAreLeftAloneByAnExport(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(withListener("monitor: none, members: [{address: 10.0.0.50}]"))
	pool := routeByHand(p, "/images", "10.0.0.70")
	listener := octavia(p, "listeners")[0]["id"]
	second := addToBalancer(p, "l7policies", "l7policy", attrs{"listener_id": listener, "action": "REDIRECT_TO_POOL", "redirect_pool_id": pool})
	addToBalancer(p, "l7policies/"+second+"/rules", "rule", attrs{"type": "FILE_TYPE", "compare_type": "EQUAL_TO", "value": "png"})
	before := policyLines(p)
	require.Len(t, before, 2)

	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.Contains(t, result.Notes, "l7Policies is in policy.ignoreFields: a policy shares its pool")
	assert.Contains(t, text, "ignoreFields: [l7Policies]")
	assert.NotContains(t, text, "10.0.0.70")
	p.Apply(text)
	assert.Equal(t, before, policyLines(p))
}

func TestABalancersSecurityGroupsAndSwitchesGoWhenTheyLeaveGit(t *testing.T) {
	if rig.OnZed() {
		t.Skip("Zed's Octavia has no security groups")
	}
	p := anyCloud(t)
	with := func(balancer, listener string) string {
		return routedSubnet() + rig.Doc("SecurityGroup/edge", "") + rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80"+listener+"}]"+balancer)
	}
	switches := func() []string {
		return columns(slices.Concat(octavia(p, "listeners"), octavia(p, "pools"), octavia(p, "healthmonitors")), "admin_state_up")
	}
	off := with(", securityGroups: [edge]", ", adminStateUp: false, poolAdminStateUp: false, monitor: {adminStateUp: false}")
	group := p.ID(p.Apply(off), "SecurityGroup/edge")
	assert.Equal(t, []string{"[" + group + "]"}, columns(octavia(p, "loadbalancers"), "vip_sg_ids"))
	assert.Equal(t, []string{"false", "false", "false"}, switches())
	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.NotContains(t, result.Notes, "LoadBalancer")
	assert.Contains(t, text, "securityGroups: [edge]")
	assert.Equal(t, 3, strings.Count(text, "minStateUp: false"), text)

	p.Apply(with("", ""))
	assert.Equal(t, []string{"[]"}, columns(octavia(p, "loadbalancers"), "vip_sg_ids"))
	assert.Equal(t, []string{"true", "true", "true"}, switches())
}
