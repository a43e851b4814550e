package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// drifting gives the drift in a plan's status as sorted lines such as "Network/net adminStateUp".
func drifting(plan *planner.Plan) []string {
	var lines []string
	for _, r := range report.Summarize(report.Input{Plan: plan}).Drifting() {
		for _, change := range r.Drift {
			lines = append(lines, r.Key()+" "+change.Field)
		}
	}
	slices.Sort(lines)
	return lines
}

// reportsOnly holds that a pass shows just this drift, and writes nothing.
func reportsOnly(p *rig.Project, manifests string, want ...string) {
	p.T.Helper()
	before := p.Writes()
	plan := p.Try(manifests).Last
	assert.ElementsMatch(p.T, want, drifting(plan))
	assert.True(p.T, report.HasChanges(plan))
	assert.Equal(p.T, report.Drifted, report.Summarize(report.Input{Plan: plan}).State)
	assert.Equal(p.T, before, p.Writes(), "writes")
}

// octaviaPut changes a balancer or one of its parts by hand.
func octaviaPut(p *rig.Project, path, key string, changed attrs) {
	p.ByHand(client.LoadBalancer, http.MethodPut, "lbaas/"+path, attrs{key: changed})
	awaitBalancer(p)
}

// addRedirect gives a listener an L7 policy.
func addRedirect(p *rig.Project, listener string) {
	p.Make(client.LoadBalancer, "lbaas/l7policies", "l7policy", attrs{"listener_id": listener, "action": "REDIRECT_TO_URL", "redirect_url": "http://example.org"})
	awaitBalancer(p)
}

func webBalancer(more, member string, policy ...string) string {
	listener := "{port: 80, protocol: HTTP, monitor: HTTP, members: [{address: 10.0.0.50, " + member + "}]}"
	return routed() + rig.Doc("LoadBalancer/web", "subnet: a, listeners: ["+listener+"], "+more, policy...)
}

func meddleWithBalancer(p *rig.Project) {
	id := func(collection string) string { return fmt.Sprint(octavia(p, collection)[0]["id"]) }
	member := fmt.Sprintf("pools/%s/members/%s", id("pools"), allMembers(p)[0]["id"])
	addRedirect(p, id("listeners"))
	octaviaPut(p, member, "member", attrs{"admin_state_up": false, "backup": true, "monitor_address": "10.0.0.51", "monitor_port": 81})
	octaviaPut(p, "healthmonitors/"+id("healthmonitors"), "healthmonitor", attrs{"admin_state_up": false, "http_method": "POST"})
	octaviaPut(p, "pools/"+id("pools"), "pool", attrs{"admin_state_up": false})
	octaviaPut(p, "listeners/"+id("listeners"), "listener", attrs{"connection_limit": 1})
	octaviaPut(p, "loadbalancers/"+id("loadbalancers"), "loadbalancer", attrs{"admin_state_up": false})
}

func TestWhatDivertsABalancersTrafficIsReportedAndCorrectedOnlyWhereStated(t *testing.T) {
	p := anyCloud(t)
	p.Apply(webBalancer("", ""))
	meddleWithBalancer(p)
	const unstatable = "adminStateUp adminStateUp monitorAddress monitorPort httpMethod l7Policies connectionLimit"
	lines := func(fields string) []string {
		var all []string
		for field := range strings.FieldsSeq(fields) {
			all = append(all, "LoadBalancer/web "+field)
		}
		return all
	}
	reportsOnly(p, webBalancer("", ""), lines(unstatable+" adminStateUp adminStateUp backup")...)
	p.Idle(webBalancer("", "", "drift: ignore"))

	stated := webBalancer("adminStateUp: true", "adminStateUp: true, backup: false")
	p.Try(stated)
	assert.Equal(t, []string{"true"}, columns(octavia(p, "loadbalancers"), "admin_state_up"))
	assert.Equal(t, []string{"true false"}, columns(allMembers(p), "admin_state_up", "backup"))
	reportsOnly(p, stated, lines(unstatable)...)

	p.Apply(webBalancer("", "", "ignoreFields: ["+strings.ReplaceAll(unstatable, " ", ", ")+"]"))
}

func TestAnExportOfUnusualSettingsIsAdoptedWithoutDrift(t *testing.T) {
	p := anyCloud(t)
	p.Apply(webBalancer("", ""))
	meddleWithBalancer(p)
	result, text := exported(p, export.Options{Owner: p.Owner})
	assert.Contains(t, result.Notes, "l7Policies is in policy.ignoreFields")
	p.Apply(text)
	assert.Equal(t, []string{"false true"}, columns(allMembers(p), "admin_state_up", "backup"))
}

func TestAListenersPoolThatWasSwappedByHandGetsItsMembersBack(t *testing.T) {
	p := anyCloud(t)
	id := p.ID(p.Apply(webBalancer("", "")), "LoadBalancer/web")
	other := p.Make(client.LoadBalancer, "lbaas/pools", "pool", attrs{"loadbalancer_id": id, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"})
	awaitBalancer(p)
	octaviaPut(p, fmt.Sprint("listeners/", octavia(p, "listeners")[0]["id"]), "listener", attrs{"default_pool_id": other})
	assert.NotEmpty(t, drifting(p.Apply(webBalancer("", "")).First))
	assert.Equal(t, columns(octavia(p, "pools"), "id"), columns(octavia(p, "listeners"), "default_pool_id"))
	assert.Equal(t, []string{"10.0.0.50"}, columns(allMembers(p), "address"))
}

func TestWhatStopsANetworksTrafficIsReported(t *testing.T) {
	p := anyCloud(t)
	estate := func(ignored ...string) string {
		var text string
		for i, doc := range [][2]string{
			{"Network/net", ""},
			{"Network/open", ""},
			{"Subnet/a", "network: net, cidr: 10.0.0.0/24, router: edge"},
			{"Subnet/b", "network: open, cidr: 10.1.0.0/24"},
			{"Router/edge", ""},
			{"SecurityGroup/g", ""},
			{"Port/p", "network: net"},
			{"Trunk/t", "port: p"},
			{"Machine/m", "flavor: m1.tiny, image: debian-12, subnet: a"},
		} {
			policy := ""
			if len(ignored) > 0 {
				policy = "ignoreFields: [" + ignored[i] + "]"
			}
			text += rig.Doc(doc[0], doc[1], policy)
		}
		return text
	}
	made := p.Apply(estate())
	idle := requestsOfAPass(p, estate())
	put := func(collection, name string, changed attrs) { neutronPut(p, collection, p.ID(made, name), changed) }
	put("networks", "Network/net", attrs{"admin_state_up": false})
	put("networks", "Network/open", attrs{"port_security_enabled": false})
	put("subnets", "Subnet/b", attrs{"enable_dhcp": false, "gateway_ip": nil})
	put("routers", "Router/edge", attrs{"admin_state_up": false})
	put("security-groups", "SecurityGroup/g", attrs{"stateful": false})
	put("ports", "Port/p", attrs{"admin_state_up": false, "security_groups": []string{}, "fixed_ips": []string{}})
	put("trunks", "Trunk/t", attrs{"admin_state_up": false})
	unfilter(p, p.ID(made, "Port/m-0"))
	for _, port := range entriesAt(p, client.Network, "ports") {
		if port["device_owner"] == "network:router_interface" {
			neutronPut(p, "ports", fmt.Sprint(port["id"]), attrs{"admin_state_up": false})
		}
	}
	reportsOnly(p, estate(), "Network/net adminStateUp", "Network/open portSecurityEnabled", "Subnet/a adminStateUp",
		"Subnet/b enableDHCP", "Subnet/b gateway", "Router/edge adminStateUp", "SecurityGroup/g stateful", "Port/p adminStateUp",
		"Port/p securityGroups", "Port/p addresses", "Trunk/t adminStateUp", "Machine/m portSecurityEnabled")
	assert.Equal(t, idle, requestsOfAPass(p, estate()))
	p.Apply(estate("adminStateUp", "portSecurityEnabled", "adminStateUp", "enableDHCP, gateway", "adminStateUp", "stateful",
		"adminStateUp, securityGroups, addresses", "adminStateUp", "portSecurityEnabled"))
}

func requestsOfAPass(p *rig.Project, manifests string) int {
	before := p.Requests()
	p.Try(manifests)
	return p.Requests() - before
}

func TestSettingsThatNeedAnAdminOrAnExtensionAreReportedOnAClusterToo(t *testing.T) {
	p := onSimulator(t)
	cluster := func(policy ...string) string {
		return rig.Doc("Cluster/c", "cidr: 10.0.0.0/24, bastion: {flavor: m1.tiny, image: debian-12}", policy...)
	}
	made := p.Apply(cluster())
	gateway := neutronGet(p, "routers", p.ID(made, "Router/c"))["external_gateway_info"].(attrs)
	gateway["enable_snat"] = false
	p.Sim.Patch("routers", p.ID(made, "Router/c"), attrs{"external_gateway_info": gateway})
	p.Sim.Patch("networks", p.ID(made, "Network/c"), attrs{"qos_policy_id": "slow"})
	p.Sim.Patch("floatingips", p.ID(made, "FloatingIP/c-api"), attrs{"port_forwardings": []attrs{{"protocol": "tcp", "external_port": 22, "internal_port": 22, "internal_ip_address": "10.0.0.5"}}})
	p.Sim.Patch("ports", p.ID(made, "Port/c-bastion-0"), attrs{"extra_dhcp_opts": []attrs{{"opt_name": "router", "opt_value": "10.0.0.9"}}})
	reportsOnly(p, cluster(), "Cluster/c enableSNAT", "Cluster/c qosPolicy", "Cluster/c portForwardings", "Machine/c-bastion extraDHCPOptions")
	p.Idle(cluster("ignoreFields: [enableSNAT, qosPolicy, portForwardings, extraDHCPOptions]"))
}

func TestANewEstateHasNoUnusualSetting(t *testing.T) {
	p := anyCloud(t)
	manifests := rig.Doc("Network/open", "portSecurityEnabled: false") + rig.Doc("Network/bare", "") + rig.Doc("Network/six", "") +
		rig.Doc("Subnet/pooled", "network: open, cidr: 10.0.0.0/24, allocationPools: [{start: 10.0.0.9, end: 10.0.0.20}]") +
		rig.Doc("Subnet/link", "network: open, cidr: 10.1.0.1/32, enableDHCP: false") +
		rig.Doc("Subnet/six", "network: six, cidr: 'fd00::/64', ipv6: {addressMode: slaac, raMode: slaac}") +
		rig.Doc("Port/open", "network: open") + rig.Doc("Port/bare", "network: bare") + rig.Doc("Port/six", "network: six") +
		rig.Doc("Port/filtered", "network: open, portSecurityEnabled: true") + rig.Doc("Port/none", "network: open, addresses: []") +
		rig.Doc("Port/closed", "network: six, securityGroups: []")
	require.Empty(t, drifting(p.Apply(manifests).Last))
}
