package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/test/rig"
)

const onNet = tinyMachine + ", subnet: net"

// valuesProject has a secret key, and no golden plans: its plans hold addresses that the cloud chose.
func valuesProject(p *rig.Project) *rig.Project {
	p.StopTranscript()
	p.UseSecretKey("a key that only tests use")
	return p
}

// valuesNetwork gives out only addresses below 100. Neutron picks at random, and must not pick one that a test is about to state.
func valuesNetwork(cidr string) string {
	start := cidr[:strings.LastIndex(cidr, ".")]
	return rig.Doc2("Network/net", "") + rig.Doc2("Subnet/net", fmt.Sprintf("network: net, cidr: %s, allocationPools: [{start: %s.2, end: %[2]s.99}]", cidr, start))
}

func databaseAt(ip, more string) string {
	return rig.Doc2("Machine/db", tinyMachine+", ports: [{addresses: [{subnet: net, ip: "+ip+"}]}], "+more)
}

func firstAddress(p *rig.Project, result *reconcile.Result, name string) string {
	return p.StatusOf(result.Last, name).Object.Addresses[0].IP
}

func failCalls(p *rig.Project, method, collection string, status int) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == method && strings.Contains(r.Path, collection) {
			return &simulator.Reply{Status: status}
		}
		return forward()
	})
}

// replaced returns the objects that a pass has made anew or deleted, without parts.
func replaced(result *reconcile.Result) (names []string) {
	for _, step := range result.Done {
		if !step.Part && (step.Action == planner.Replace || step.Action == planner.Delete) {
			names = append(names, step.Key.String())
		}
	}
	return names
}

func TestOneApplyGivesMachinesTheValuesOfOneAnother(t *testing.T) {
	p := valuesProject(anyCloud(t))
	p.Files = map[string]string{"init": "${{ self.name }} ${{ Values.site.nodes.map(n, Machine[n].address).join(' ') }} " +
		"${{ LoadBalancer.lb.floatingIP }} ${{ Volume.data.id }} ${{ Secret.db.password }}\n"}
	manifests := rig.Doc2("Router/net", "externalNetwork: public") + rig.Doc2("Network/net", "") +
		rig.Doc2("Subnet/net", "network: net, cidr: 10.0.0.0/24, router: net") + rig.Doc2("Volume/data", "size: 1") +
		rig.Doc2("Secret/db", "generate: {password: {type: password}}") + rig.Doc2("Values/site", "nodes: [a, b, c]") +
		rig.Doc2("LoadBalancer/lb", "subnet: net, floatingIP: true, listeners: [{port: 80, members: [{machine: a}]}]") +
		rig.Doc2("Machine/${{ each.key }}", onNet+", userData: {template: init}") + "forEach: ${{ Values.site.nodes }}" +
		rig.Doc2("Output/url", `value: "https://${{ LoadBalancer.lb.floatingIP }}/"`)

	result := p.Apply(manifests)
	assert.Contains(t, report.PlanText(result.First, false), "userData: (known after apply)")
	floating := firstAddress(p, result, "FloatingIP/lb")
	shared := strings.Join([]string{
		firstAddress(p, result, "Port/a-0"), firstAddress(p, result, "Port/b-0"), firstAddress(p, result, "Port/c-0"),
		floating, p.ID(result, "Volume/data"), secretkey.Read(p.SecretKey).Password("db", "password", 32),
	}, " ")
	for _, name := range []string{"a", "b", "c"} {
		assert.Equal(t, name+" "+shared+"\n", p.UserData(p.ID(result, "Server/"+name)))
	}
	assert.Equal(t, []planner.Output{{Name: "url", Value: "https://" + floating + "/"}}, result.Last.Outputs)
	p.Idle(manifests)
	p.LoseState()
	p.Idle(manifests)
	destroyAll(p)
}

func TestAChangedAddressRollsItsUsersAndAReplacedServerDoesNot(t *testing.T) {
	p := valuesProject(anyCloud(t))
	rest := valuesNetwork("10.0.0.0/24") + rig.Doc2("MachineGroup/web", `replicas: 2, template: {`+onNet+`, userData: "db=${{ Machine.db.address }}"}`) +
		rig.Doc2("Network/note", `description: "db is at ${{ Machine.db.address }}"`)
	p.Apply(rest + databaseAt("10.0.0.200", ""))

	assert.Equal(t, []string{"Server/db"}, replaced(p.Approve(rest+databaseAt("10.0.0.200", "userData: other"))))

	moved := rest + databaseAt("10.0.0.201", "userData: other")
	text := report.PlanText(p.Plan(moved), false)
	assert.Contains(t, text, "userData: (not readable) → (hidden), following Machine.db.address")
	assert.Contains(t, text, "db is at 10.0.0.200 → db is at 10.0.0.201")
	result := p.Apply(moved)
	assert.Equal(t, []string{"Server/web-0", "Server/web-1"}, replaced(result))
	for _, name := range []string{"Server/web-0", "Server/web-1"} {
		assert.Equal(t, "db=10.0.0.201", p.UserData(p.ID(result, name)))
	}
	p.Idle(moved)
}

func TestMovingIntoAModuleAndToV2ReplacesNothing(t *testing.T) {
	p := valuesProject(anyCloud(t))
	p.Files = map[string]string{"init": "${{ Machine[params.db].address }} ${{ Secret[stack.name].password }}"}
	base := valuesNetwork("10.0.0.0/24") + databaseAt("10.0.0.200", "") + rig.Doc("Secret/web", "stringData: {password: sesame}")
	const spec = onNet + `, volumes: [{name: data, size: 1}], metadata: {db: "%s"}, userData: %s`
	const rule = `rules: [{remoteIPPrefix: "${{ %s.address }}"}]`
	firewall := rig.Doc2("SecurityGroup/web", fmt.Sprintf(rule, "Machine.db"))
	p.Apply(base + firewall + rig.Doc("Machine/web", fmt.Sprintf(spec, "10.0.0.200", "10.0.0.200 sesame")))

	computed := base + firewall + rig.Doc2("Machine/web", fmt.Sprintf(spec, "${{ Machine.db.address }}", `"${{ Machine.db.address }} ${{ Secret.web.password }}"`))
	assert.Empty(t, replaced(p.Apply(computed)))

	module := base + rig.Doc2("Stack/web", "module: tier, params: {db: db}") + rig.Doc2("Module/tier", `params: {db: {type: string}}, resources: [
  {kind: SecurityGroup, metadata: {name: "${{ stack.name }}"}, spec: {`+fmt.Sprintf(rule, "Machine[params.db]")+`}},
  {kind: Machine, metadata: {name: "${{ stack.name }}"}, spec: {`+fmt.Sprintf(spec, "${{ Machine[params.db].address }}", "{template: init}")+`}}]`)
	p.Idle(module)
	p.Idle(computed)
}

func TestRemovingAnEntryOfAForEachTouchesNoOther(t *testing.T) {
	p := valuesProject(anyCloud(t))
	nodes := func(names string) string {
		return valuesNetwork("10.0.0.0/24") + rig.Doc2("Machine/node-${{ each.key }}", onNet+`, userData: "${{ self.address }}"`) + "forEach: " + names
	}
	p.Apply(nodes("[a, b, c]"))
	for _, step := range p.Apply(nodes("[c, b]")).Done {
		assert.Equal(t, "Machine/node-a", resource.Origin(step.Key, step.Path).String())
	}
	assert.Len(t, novaServers(p), 2)
}

func TestThePolicyBesideAConditionHoldsWhenThatTurnsFalse(t *testing.T) {
	p := valuesProject(onSimulator(t))
	estate := func(when, protect, keep string) string {
		return rig.Doc2("Network/other", "") + rig.Doc2("Network/plain", "") + when + rig.Doc2("Network/protected", "", protect) + when +
			rig.Doc2("Stack/kept", "module: m", keep) + when + rig.Doc2("Module/m", `resources: [{kind: Network, metadata: {name: "${{ stack.name }}"}}]`)
	}
	p.Apply(estate("", "", ""))
	result := p.Try(estate("when: false", "protect: true", "onDelete: keep"))
	assert.ElementsMatch(t, []string{"delete Network/plain", "release Network/kept"}, rig.Steps(result.Done))
	assert.Equal(t, planner.ReasonProtected, p.StatusOf(result.Last, "Network/protected").Reason)

	result = p.Try(estate("when: false", "protect: false", ""))
	assert.Empty(t, result.Done, "a manifest that is left out lifts nothing")
}

func TestThePlanNamesTheInputsThatChangeAndNoOthers(t *testing.T) {
	p := valuesProject(onSimulator(t))
	estate := func(ip, secret, comment string) string {
		return valuesNetwork("10.0.0.0/24") + databaseAt(ip, "") + rig.Doc2("Secret/"+secret, "generate: {a: {type: password}}") +
			rig.Doc2("Machine/web", onNet+`, userData: "${{ Machine.db.address }} ${{ Network.net.id }} ${{ Secret.`+secret+`.a }}`+comment+`"`)
	}
	inputs := func(manifests string) []string { return p.Plan(manifests).Held[0].Changes[0].Inputs }
	p.Apply(estate("10.0.0.200", "s", ""))
	assert.Empty(t, inputs(estate("10.0.0.200", "s", " # note")))
	assert.Equal(t, []string{"Secret.renamed.a"}, inputs(estate("10.0.0.200", "renamed", "")))

	first := p.SecretKey
	p.UseSecretKey("another key that only tests use")
	p.SecretKey.Replaces = secretkey.Read(first).Use().ID
	assert.Equal(t, []string{"Secret.s.a"}, inputs(estate("10.0.0.200", "s", "")))

	p.SecretKey = first
	p.LoseState()
	assert.Empty(t, inputs(estate("10.0.0.200", "s", " # note")))
	assert.Equal(t, []string{"Machine.db.address"}, inputs(estate("10.0.0.201", "s", "")))
}

func TestDriftThatIsOnlyReportedDoesNotSpreadToTheUsersOfItsValue(t *testing.T) {
	p := valuesProject(onSimulator(t))
	p.Guards.Drift = resource.DriftReport
	manifests := valuesNetwork("10.0.0.0/24") + databaseAt("10.0.0.200", "") +
		rig.Doc2("MachineGroup/web", `template: {`+onNet+`, userData: "${{ Machine.db.address }}"}`)
	port := p.ID(p.Apply(manifests), "Port/db-0")
	p.ByHand(client.Network, http.MethodPut, "ports/"+port, attrs{"port": attrs{"fixed_ips": []attrs{{"ip_address": "10.0.0.7"}}}})

	result := p.Try(manifests)
	assert.Empty(t, result.Done)
	assert.Contains(t, p.StatusOf(result.Last, "Server/web-0").Message, "waits for Port/db-0: addresses changed outside Git")
}

func TestACodeCoversTheKnownValuesAndOutlastsThoseThatAreNot(t *testing.T) {
	p := valuesProject(onSimulator(t))
	web := rig.Doc2("Machine/web", onNet+`, userData: "${{ Machine.db.address }} ${{ Port.extra.id }}"`)
	estate := func(ip, vnic string) string {
		return valuesNetwork("10.0.0.0/24") + web + databaseAt(ip, "") + rig.Doc2("Port/extra", "network: net, vnicType: "+vnic)
	}
	p.Apply(estate("10.0.0.200", "normal"))

	first := p.Plan(estate("10.0.0.201", "direct")).Approval
	require.NotEmpty(t, first)
	assert.NotEqual(t, first, p.Plan(estate("10.0.0.202", "direct")).Approval)

	result := p.Apply(estate("10.0.0.201", "direct"), first)
	assert.Equal(t, "10.0.0.201 "+p.ID(result, "Port/extra"), p.UserData(p.ID(result, "Server/web")))
}

func TestAValueThatTheCloudRefusesReplacesNothing(t *testing.T) {
	p := valuesProject(onSimulator(t))
	rest := valuesNetwork("10.0.0.0/24") + rig.Doc2("MachineGroup/web", `template: {`+onNet+`, userData: "${{ Machine.db.address }}"}`)
	p.Apply(rest + databaseAt("10.0.0.200", ""))
	failCalls(p, http.MethodPut, "ports", http.StatusBadRequest)

	result := p.Try(rest + databaseAt("10.0.0.201", ""))
	assert.Empty(t, replaced(result))
	assert.Contains(t, p.StatusOf(result.Last, "Server/web-0").Message, "waits for Port/db-0")
}

func TestWhatUsesAValueWaitsWhileItsListingFails(t *testing.T) {
	p := valuesProject(onSimulator(t))
	estate := func(tags string) string {
		return valuesNetwork("10.0.0.0/24") + rig.Doc2("FloatingIP/ip", "") + rig.Doc2("Output/ip", `value: "${{ FloatingIP.ip.address }}"`) +
			rig.Doc2("SecurityGroup/g", `rules: [{remoteIPPrefix: "${{ FloatingIP.ip.address }}"}]`) +
			rig.Doc2("MachineGroup/web", `template: {`+onNet+`, userData: "${{ FloatingIP.ip.address }}", `+tags+`}`)
	}
	p.Apply(estate(`metadata: {ip: "${{ FloatingIP.ip.address }}", old: x}`))
	changed := estate(`metadata: {ip: "${{ FloatingIP.ip.address }}"}, description: new`)
	failCalls(p, http.MethodGet, "floatingips", http.StatusServiceUnavailable)
	result := p.Try(changed)
	assert.Equal(t, []string{"update Server/web-0"}, rig.Steps(result.Done), "what needs no value goes ahead")
	assert.Contains(t, p.StatusOf(result.Last, "Server/web-0").Message, "waits for FloatingIP/ip")
	assert.NotEmpty(t, result.Last.Outputs[0].Waits)

	p.Sim.SetHook(nil)
	assert.Empty(t, replaced(p.Apply(changed)))
	assert.NotContains(t, novaServers(p)[0]["metadata"], "old", "the entry that Git dropped meanwhile goes")

	p.LoseState()
	failCalls(p, http.MethodGet, "floatingips", http.StatusServiceUnavailable)
	assert.Empty(t, p.Try(changed).Done)
	assert.Empty(t, p.Try(changed).Done)
}

func TestASubnetCanGrowUnderPortsThatUseEachOthersAddresses(t *testing.T) {
	p := valuesProject(anyCloud(t))
	estate := func(cidr string) string {
		return valuesNetwork(cidr) + rig.Doc2("Port/vip", "addresses: [{subnet: net}]") +
			rig.Doc2("Port/a", `addresses: [{subnet: net}], allowedAddressPairs: "${{ Port.vip.addresses }}"`) +
			rig.Doc2("SecurityGroup/g", `rules: [{remoteIPPrefix: "${{ [Port.a.address, Subnet.net.cidr] }}"}]`)
	}
	p.Apply(estate("10.0.0.0/25"))
	result := p.Approve(estate("10.0.0.128/24"))
	port := p.ByHand(client.Network, http.MethodGet, "ports/"+p.ID(result, "Port/a"), nil)["port"].(map[string]any)
	assert.Contains(t, fmt.Sprint(port["allowed_address_pairs"]), "ip_address:"+firstAddress(p, result, "Port/vip")+" ")
	var prefixes []any
	for _, rule := range entriesAt(p, client.Network, "security-group-rules") {
		if rule["security_group_id"] == p.ID(result, "SecurityGroup/g") && rule["direction"] == "ingress" {
			prefixes = append(prefixes, rule["remote_ip_prefix"])
		}
	}
	assert.ElementsMatch(t, []any{firstAddress(p, result, "Port/a") + "/32", "10.0.0.0/24"}, prefixes)
}

func TestEveryAttributeHasTheValueThatTheCloudShows(t *testing.T) {
	p := valuesProject(anyCloud(t))
	manifests := rig.Doc2("Router/net", "externalNetwork: public") + rig.Doc2("Network/net", "") +
		rig.Doc2("Subnet/net", "network: net, cidr: 10.0.0.0/24, router: net") + rig.Doc2("Subnet/six", "network: net, cidr: 'fd00::/64'") +
		rig.Doc2("Machine/m", tinyMachine+", floatingIP: true, ports: [{addresses: [{subnet: six, ip: 'fd00::9'}, {subnet: net, ip: 10.0.0.209}, {subnet: net, ip: 10.0.0.203}]}]") +
		rig.Doc2("LoadBalancer/lb", "subnet: net, vipAddress: 10.0.0.207") + rig.Doc2("SecurityGroup/g", `rules: [{protocol: icmp, remoteIPPrefix: "${{ Subnet.six.cidr }}"}]`) +
		"---\n{apiVersion: osgitops/v2, kind: Network, metadata: {name: outside}, existing: public}\n" +
		rig.Doc2("Output/all", `value: "${{ [Machine.m.address, Machine.m.addresses, Machine.m.floatingIP, Machine.m.id, Machine.m.ports[0].macAddress,`+
			` Subnet.net.gateway, Router.net.externalAddress, LoadBalancer.lb.address, Network.outside.name] }}"`)
	result := p.Apply(manifests)
	port := p.ByHand(client.Network, http.MethodGet, "ports/"+p.ID(result, "Port/m-0"), nil)["port"].(map[string]any)
	assert.Equal(t, []any{
		"10.0.0.209", []any{"fd00::9", "10.0.0.209", "10.0.0.203"}, entriesAt(p, client.Network, "floatingips")[0]["floating_ip_address"], novaServers(p)[0]["id"],
		port["mac_address"], "10.0.0.1", firstAddress(p, result, "Router/net"), "10.0.0.207", "public",
	}, result.Last.Outputs[0].Value)
	p.Idle(manifests)

	other := rig.New(t, rig.Options{Beside: p, Owner: "other"})
	other.StopTranscript()
	lookups := "{apiVersion: osgitops/v2, kind: Server, metadata: {name: s}, existing: m}\n---\n{apiVersion: osgitops/v2, kind: LoadBalancer, metadata: {name: b}, existing: lb}" +
		rig.Doc2("Output/all", `value: "${{ [Server.s.address, Server.s.floatingIP, LoadBalancer.b.address, has(LoadBalancer.b.floatingIP)] }}"`)
	assert.Equal(t, []any{"10.0.0.203", firstAddress(p, result, "FloatingIP/m"), "10.0.0.207", false}, other.Apply(lookups).Last.Outputs[0].Value)
}

func TestABranchThatRestsOnTheCloudFindsItsValuesWhenItIsPlanned(t *testing.T) {
	p := valuesProject(onSimulator(t))
	manifests := rig.Doc2("Network/a", `description: "${{ Port.p.address.startsWith('192.') ? Volume.z.id : '' }}"`) +
		valuesNetwork("192.168.0.0/24") + rig.Doc2("Port/p", "addresses: [{subnet: net}]") + rig.Doc2("Volume/z", "size: 1")
	result := p.Apply(manifests)
	assert.Contains(t, p.ByHand(client.Network, http.MethodGet, "networks/"+p.ID(result, "Network/a"), nil)["network"].(map[string]any)["description"], p.ID(result, "Volume/z"))
	p.Idle(manifests)
}

func TestAValueThatTurnsOutWrongChangesNothing(t *testing.T) {
	for expression, message := range map[string]string{
		`rules: [{remoteIPPrefix: "${{ Port.p.address.startsWith('10.') ? Port.p.address : '' }}"}]`:    "the result is an empty text",
		`rules: [{remoteIPPrefix: "${{ Port.p.address.startsWith('10.') ? Port.p.address : 'any' }}"}]`: `"any" is not an address range`,
		`rules: [{remoteIPPrefix: "${{ Port.p.addresses[1] }}"}]`:                                       "test.yaml:",
	} {
		t.Run(message, func(t *testing.T) {
			p := valuesProject(onSimulator(t))
			base := valuesNetwork("192.168.0.0/24") + rig.Doc2("Port/p", "addresses: [{subnet: net}]")
			p.Apply(base + rig.Doc2("SecurityGroup/g", `rules: [{remoteIPPrefix: "${{ Port.p.address }}"}]`))
			rules := entriesAt(p, client.Network, "security-group-rules")
			result := p.Try(base + rig.Doc2("SecurityGroup/g", expression))
			assert.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), message)
			assert.Equal(t, rules, entriesAt(p, client.Network, "security-group-rules"))
		})
	}
}

func TestAnIdlePassEvaluatesNothing(t *testing.T) {
	p := valuesProject(onSimulator(t))
	manifests := valuesNetwork("10.0.0.0/24") + rig.Doc2("Secret/s", "generate: {a: {type: password}}") +
		rig.Doc2("Machine/m", onNet+`, description: "${{ self.name }}", userData: "${{ self.name + self.address }} ${{ Secret.s.a }}"`)
	options := manifest.Options{Kinds: p.Kinds, SecretKey: secretkey.Read(p.SecretKey)}
	loaded, _ := manifest.Load(t.Context(), fstest.MapFS{"a.yaml": {Data: []byte(manifests)}}, ".", options)

	// The reader has evaluated what Git alone decides, and all that it leaves to a pass are these terms.
	evaluations := 0
	for _, m := range loaded {
		for _, deferred := range m.Deferred {
			for _, piece := range deferred.Pieces {
				if piece.Term != nil {
					evaluate := piece.Term.Evaluate
					piece.Term.Evaluate = func(e resource.Evaluation) (any, error) {
						evaluations++
						return evaluate(e)
					}
				}
			}
		}
	}
	desired, problems := compose.Expand(loaded, compose.Clouds{})
	require.Empty(t, problems)
	evaluations = 0
	pass := func() {
		result, err := p.Pass(t.Context(), reconcile.Request{Desired: desired, Guards: p.Guards})
		require.NoError(t, err)
		require.Empty(t, rig.Troubles(result.Last))
	}
	pass()
	require.Positive(t, evaluations)
	evaluations = 0
	pass()
	assert.Zero(t, evaluations)
}
