package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// routedSubnet is a network and a subnet, both named net, with a way out.
func routedSubnet() string {
	return rig.Doc("Network/net", "") + rig.Doc("Router/net", "externalNetwork: public") +
		rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24, router: net")
}

// entriesAt reads a listing by hand. Its key is the last word of its path.
func entriesAt(p *rig.Project, service client.Service, path string) (entries []map[string]any) {
	p.T.Helper()
	words := strings.Split(strings.TrimSuffix(path, "/detail"), "/")
	for _, entry := range p.ByHand(service, http.MethodGet, path, nil)[strings.ReplaceAll(words[len(words)-1], "-", "_")].([]any) {
		entries = append(entries, entry.(map[string]any))
	}
	return entries
}

func octavia(p *rig.Project, collection string) []map[string]any {
	return entriesAt(p, client.LoadBalancer, "lbaas/"+collection)
}

// columns gives some attributes of each entry as a line, and sorts the lines.
func columns(entries []map[string]any, names ...string) (lines []string) {
	for _, entry := range entries {
		var words []string
		for _, name := range names {
			words = append(words, fmt.Sprint(entry[name]))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Sort(lines)
	return lines
}

func allMembers(p *rig.Project) (members []map[string]any) {
	for _, pool := range octavia(p, "pools") {
		members = append(members, octavia(p, fmt.Sprintf("pools/%s/members", pool["id"]))...)
	}
	return members
}

func awaitBalancer(p *rig.Project) {
	p.Eventually("the load balancer is active", func() bool { return octavia(p, "loadbalancers")[0]["provisioning_status"] == "ACTIVE" })
}

func balancerRows() []row {
	return []row{{
		kind: "LoadBalancer", title: "listeners", context: routedSubnet(),
		spec: fields{"subnet": "net", "tags": "[a]", "floatingIP": "true", "listeners": `[{port: 80, protocol: http, allowedCIDRs: [192.0.2.9/24],
  sessionPersistence: {type: APP_COOKIE, cookieName: id}, monitor: {type: HTTP, urlPath: /up, expectedCodes: "200, 204"},
  members: [{address: 10.0.0.50}, {address: 10.0.0.51, port: 8080, weight: 0}]}]`},
		check: func(p *rig.Project, _ string) {
			assert.Equal(p.T, []string{"HTTP 80 [192.0.2.0/24] [a]"}, columns(octavia(p, "listeners"), "protocol", "protocol_port", "allowed_cidrs", "tags"))
			assert.Equal(p.T, []string{"ROUND_ROBIN [a]"}, columns(octavia(p, "pools"), "lb_algorithm", "tags"))
			assert.Equal(p.T, []string{"HTTP 10 5 5 3 /up 200,204 [a]"},
				columns(octavia(p, "healthmonitors"), "type", "delay", "timeout", "max_retries", "max_retries_down", "url_path", "expected_codes", "tags"))
			assert.Equal(p.T, []string{"10.0.0.50 80 1 [a]", "10.0.0.51 8080 0 [a]"}, columns(allMembers(p), "address", "protocol_port", "weight", "tags"))
			assert.Equal(p.T, columns(octavia(p, "loadbalancers"), "vip_port_id"), columns(entriesAt(p, client.Network, "floatingips"), "port_id"))
		},
		changes: []change{{
			set: fields{"name": "other", "description": "changed", "adminStateUp": "true", "tags": "", "floatingIP": "", "listeners": `[{port: 80, protocol: HTTP,
  connectionLimit: 9, timeouts: {clientData: 1000, memberConnect: 2000, memberData: 3000, tcpInspect: 0}, algorithm: LEAST_CONNECTIONS,
  sessionPersistence: none, monitor: {type: HTTP, delay: 7}, members: [{address: 10.0.0.51, port: 8080, weight: 5}]}]`},
			check: func(p *rig.Project, _ string) {
				listener := octavia(p, "listeners")
				assert.Empty(p.T, listener[0]["allowed_cidrs"])
				assert.Equal(p.T, []string{"9 1000 2000 3000 0 []"},
					columns(listener, "connection_limit", "timeout_client_data", "timeout_member_connect", "timeout_member_data", "timeout_tcp_inspect", "tags"))
				assert.Equal(p.T, []string{"LEAST_CONNECTIONS <nil>"}, columns(octavia(p, "pools"), "lb_algorithm", "session_persistence"))
				assert.Equal(p.T, []string{"7 / 200"}, columns(octavia(p, "healthmonitors"), "delay", "url_path", "expected_codes"))
				assert.Equal(p.T, []string{"10.0.0.51 5"}, columns(allMembers(p), "address", "weight"))
				assert.Empty(p.T, entriesAt(p, client.Network, "floatingips"))
			},
		}, {
			set: fields{"listeners": "[{port: 80, protocol: HTTP, monitor: PING, connectionLimit: -1}]"},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, []string{"PING"}, columns(octavia(p, "healthmonitors"), "type"))
			},
		}, {
			set: fields{"listeners": "[{port: 80, monitor: none}, {port: 80, protocol: UDP}]"},
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, []string{"TCP", "UDP"}, columns(octavia(p, "pools"), "protocol"))
				assert.Equal(p.T, []string{"UDP-CONNECT"}, columns(octavia(p, "healthmonitors"), "type"))
			},
		}},
		drift: func(p *rig.Project, id string) {
			p.Make(client.LoadBalancer, "lbaas/listeners", "listener", map[string]any{"loadbalancer_id": id, "protocol": "TCP", "protocol_port": 22})
			awaitBalancer(p)
		},
	}, {
		kind: "LoadBalancer", title: "placement", context: routedSubnet(),
		spec: fields{"network": "net", "vipAddress": "10.0.0.77", "flavor": "small", "floatingIP": "true", "listeners": "[{port: 443, monitor: none}]"},
		changes: []change{{
			set: fields{"network": "", "subnet": "net", "flavor": "", "provider": "ovn"}, replaces: true,
			check: func(p *rig.Project, _ string) {
				assert.Equal(p.T, []string{"10.0.0.77 ovn"}, columns(octavia(p, "loadbalancers"), "vip_address", "provider"))
				assert.Equal(p.T, []string{"10.0.0.77"}, columns(entriesAt(p, client.Network, "floatingips"), "fixed_ip_address"))
			},
		}},
		noAdoption: "the other row has it",
	}}
}

func TestTheOVNProviderGetsItsAlgorithmAndNeverAnOpenListener(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	with := func(listeners string) string {
		return routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, provider: ovn, listeners: ["+listeners+"]")
	}
	result := p.Try(with("{port: 80}, {port: 443, monitor: none, allowedCIDRs: [192.0.2.0/24]}"))
	assert.Equal(t, []string{"SOURCE_IP_PORT"}, columns(octavia(p, "pools"), "lb_algorithm"))
	assert.Equal(t, []string{"80"}, columns(octavia(p, "listeners"), "protocol_port"))
	refused := p.StatusOf(result.Last, "BalancerListener/lb:tcp-443")
	assert.Equal(t, planner.Failed, refused.State)
	assert.Contains(t, refused.Message, "never made without its allowedCIDRs")
	if rig.OnLab && !rig.OnZed() { // the real provider, which has monitors
		assert.Equal(t, []string{"TCP"}, columns(octavia(p, "healthmonitors"), "type"))
	} else {
		assert.Contains(t, p.StatusOf(result.Last, "BalancerMonitor/lb:tcp-80:monitor").Warning, "members are not checked")
	}
	p.Apply(with("{port: 80}"))
	p.Idle(with("{port: 80}"))

	result = p.Try(with("{port: 80, allowedCIDRs: [192.0.2.0/24]}"))
	assert.Contains(t, p.StatusOf(result.Last, "BalancerListener/lb:tcp-80").Message, "switched off")
	assert.Equal(t, []string{"false"}, columns(octavia(p, "listeners"), "admin_state_up"))
	awaitBalancer(p)
	p.Try(with("{port: 80, allowedCIDRs: [192.0.2.0/24]}"))
	assert.Equal(t, []string{"false"}, columns(octavia(p, "listeners"), "admin_state_up"))
	p.Apply(with("{port: 80}"))
	assert.Equal(t, []string{"true"}, columns(octavia(p, "listeners"), "admin_state_up"))

	p.Destroy()
	assert.Empty(t, p.Census())
}

func manyMembers() string {
	const members = "members: [{address: 10.0.0.50}, {address: 10.0.0.51}, {address: 10.0.0.52}]"
	return routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80, "+members+"}, {port: 81, "+members+"}]")
}

func requestsTo(p *rig.Project, service string) (lines []string) {
	for _, r := range p.Sim.Requests() {
		if r.Service == service {
			lines = append(lines, r.Method+" "+r.Path[strings.LastIndex(r.Path, "/")+1:])
		}
	}
	return lines
}

func TestABalancerGetsOneWriteAtATimeAndItsMembersInBatches(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{ChangeTime: 20 * time.Millisecond}})
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		assert.NotEqual(t, http.StatusConflict, reply.Status, r.String())
		return reply
	})
	p.Apply(manyMembers())
	writes := slices.DeleteFunc(requestsTo(p, simulator.LoadBalancer), func(line string) bool { return strings.HasPrefix(line, "GET") })
	assert.ElementsMatch(t, []string{
		"POST loadbalancers", "POST listeners", "POST listeners", "POST pools", "POST pools", "POST healthmonitors", "POST healthmonitors", "PUT members", "PUT members",
	}, writes)

	p.Sim.ResetRequests()
	p.Idle(manyMembers())
	assert.ElementsMatch(t, []string{"GET loadbalancers", "GET listeners", "GET pools", "GET healthmonitors", "GET members", "GET members"}, requestsTo(p, simulator.LoadBalancer))
}

func TestMembersArriveWhateverOctaviaAnswersFirst(t *testing.T) {
	for name, answer := range map[string]func(forward func() *simulator.Reply) *simulator.Reply{
		"the balancer is busy": func(func() *simulator.Reply) *simulator.Reply {
			return &simulator.Reply{Status: http.StatusConflict, Body: []byte(`{"faultstring": "Load Balancer x is immutable and cannot be updated."}`)}
		},
		"the provider has no batches": func(func() *simulator.Reply) *simulator.Reply {
			return &simulator.Reply{Status: http.StatusNotImplemented, Body: []byte(`{"faultstring": "Provider does not support a requested action"}`)}
		},
		"the reply is lost": func(forward func() *simulator.Reply) *simulator.Reply { forward(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, first := rig.Simulated(t), make(chan bool, 1)
			first <- true
			close(first)
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.Method == http.MethodPut && strings.HasSuffix(r.Path, "/members") && <-first {
					return answer(forward)
				}
				return forward()
			})
			p.Apply(manyMembers())
			assert.Len(t, allMembers(p), 6)
		})
	}
}

func TestABalancerInErrorIsReportedAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.Patch("loadbalancers", p.ID(p.Apply(manyMembers()), "LoadBalancer/lb"), map[string]any{"provisioning_status": "ERROR"})
	writes := p.Writes()
	assert.Equal(t, planner.Failed, p.StatusOf(p.Try(manyMembers()).Last, "LoadBalancer/lb").State)
	assert.Equal(t, writes, p.Writes())
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestAnUnknownOrDisabledBalancerFlavorIsAnErrorBeforeAnythingIsDeleted(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	with := func(more string) string {
		return routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net"+more, "replace: allow")
	}
	id := p.ID(p.Apply(with("")), "LoadBalancer/lb")
	p.Sim.Patch("lb_flavors", p.Sim.Objects("", "lb_flavors")[0]["id"].(string), map[string]any{"enabled": false})
	for flavor, want := range rig.Sorted(map[string]string{"smal": `no load balancer flavor "smal"; did you mean "small"?`, "small": "is disabled"}) {
		status := p.StatusOf(p.Try(with(", flavor: "+flavor)).Last, "LoadBalancer/lb")
		assert.Equal(t, planner.Failed, status.State)
		assert.Contains(t, status.Message, want)
		assert.Equal(t, []string{id}, columns(octavia(p, "loadbalancers"), "id"))
	}
}

func TestAHostNameForTheVIPIsResolvedWhenTheBalancerIsMade(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Resolver = oneHost("10.0.0.99")
	text := routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, vipAddress: vip.example.org")
	p.Apply(text)
	assert.Equal(t, []string{"10.0.0.99"}, columns(octavia(p, "loadbalancers"), "vip_address"))
	p.Resolver = oneHost("fd00::1")
	p.LoseState()
	p.Idle(text)
	p.StaysUnwritten(strings.Replace(text, "vip.example", "api.example", 1), "LoadBalancer/lb", planner.Waiting, "api.example.org in vipAddress has no IPv4 address")
}

func TestAUserWhomOctaviaShutsOutCanDoAllElse(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == simulator.LoadBalancer {
			return &simulator.Reply{Status: http.StatusForbidden, Body: []byte(`{"faultstring": "Policy does not allow this request to be performed."}`)}
		}
		return forward()
	})
	p.Apply(routedSubnet())
	assert.Contains(t, p.StatusOf(p.Try(manyMembers()).Last, "LoadBalancer/lb").Message, "load-balancer_member")
	p.Destroy()
	require.Empty(t, p.Sim.Objects(p.Name, "subnets"))
}

func TestAProtectedBalancerKeepsItsMembersAndADeletedOneGoesInOneCall(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	with := func(policy string) string {
		return routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80, members: [{address: 10.0.0.50}]}]", policy)
	}
	p.Apply(with("protect: true"))
	writes := p.Writes()
	p.Try(routedSubnet())
	assert.Equal(t, writes, p.Writes())
	p.Apply(with("protect: false"))
	assert.Equal(t, []string{"delete LoadBalancer/lb"}, rig.Steps(p.Apply(routedSubnet()).Done))
}

func TestAZoneThatOctaviaLacksIsReportedInItsWords(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	result := p.Try(routedSubnet() + rig.Doc("LoadBalancer/lb", "subnet: net, availabilityZone: north"))
	assert.Regexp(t, "Octavia refused it .*availability zone", p.StatusOf(result.Last, "LoadBalancer/lb").Message)
}
