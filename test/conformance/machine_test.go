package conformance

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

const tinyMachine = "flavor: m1.tiny, image: debian-12"

// novaServers leaves out a server that is gone, which Nova lists for a moment longer.
func novaServers(p *rig.Project) []map[string]any {
	return slices.DeleteFunc(entriesAt(p, client.Compute, "servers/detail"), func(server map[string]any) bool { return server["status"] == "DELETED" })
}

// onDelete calls back when the deletion of an object of that kind starts, or when it is done.
func onDelete(p *rig.Project, kind string, phase executor.Phase, call func(name string)) {
	others := p.Executor.WithDefaults().Observe
	p.Executor.Observe = func(e executor.Event) {
		if others(e); e.Op.Verb == planner.OpDelete && e.Op.Key.Kind == kind && e.Phase == phase {
			call(e.Op.Key.Name)
		}
	}
}

func destroyAll(p *rig.Project) {
	p.T.Helper()
	p.Executor.Observe = nil
	p.Destroy()
	assert.Empty(p.T, p.Census())
}

func addressOf(p *rig.Project, result *reconcile.Result, name string) string {
	p.T.Helper()
	o := p.StatusOf(result.Last, name).Object
	require.NotNil(p.T, o, name)
	return o.Addresses[0].IP
}

func TestTheClusterExampleConvergesAndItsControlPlaneShrinksInOrder(t *testing.T) {
	t.Parallel()
	p, text := rig.New(t, rig.Options{}), rig.Example("cluster")
	result := p.Apply(text)
	assert.Equal(t, []string{"control-0 ACTIVE", "control-1 ACTIVE", "control-2 ACTIVE", "k8s-bastion ACTIVE", "worker-0 ACTIVE", "worker-1 ACTIVE"},
		columns(novaServers(p), "name", "status"))
	assert.Len(t, entriesAt(p, client.Network, "trunks"), 2)
	assert.Equal(t, []string{"6443", "6443", "6443", "9345", "9345", "9345"}, columns(allMembers(p), "protocol_port"))
	assert.Len(t, octavia(p, "healthmonitors"), 2)
	listeners := octavia(p, "listeners")
	require.Len(t, listeners, 2)
	for _, listener := range listeners {
		assert.ElementsMatch(t, []any{
			"203.0.113.0/24", "10.30.0.0/24", addressOf(p, result, "Router/k8s") + "/32",
			addressOf(p, result, "Port/k8s-bastion-0") + "/32", addressOf(p, result, "FloatingIP/k8s-bastion") + "/32",
		}, listener["allowed_cidrs"])
	}
	assert.Equal(t, addressOf(p, result, "FloatingIP/k8s-api")+":6443", p.StatusOf(result.Last, "Cluster/k8s").Outputs["apiEndpoint"])
	p.Idle(text)

	leaving := addressOf(p, result, "Port/control-2-0")
	onDelete(p, "Server", executor.Started, func(string) { assert.NotContains(t, columns(allMembers(p), "address"), leaving) })
	assert.Equal(t, []string{
		"delete BalancerMember/k8s-api:tcp-6443:control-2:6443", "delete BalancerMember/k8s-api:tcp-9345:control-2:9345",
		"delete Port/control-2-0", "delete Server/control-2",
	}, rig.Steps(p.Apply(strings.Replace(text, "replicas: 3", "replicas: 2", 1)).Done))
	destroyAll(p)
}

func TestWithNoLoadBalancerTheAPIAddressPassesBetweenControlPlaneMachines(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	with := func(names ...string) string {
		text := rig.Doc("Cluster/c", "cidr: 10.0.0.0/24, api: {loadBalancer: none, allowedCIDRs: [192.0.2.0/24]}")
		for _, name := range names {
			text += rig.Doc("Machine/"+name, "cluster: c, role: controlPlane, "+tinyMachine)
		}
		return text
	}
	holder := func() []string {
		return columns(entriesAt(p, client.Network, "floatingips"), "floating_ip_address", "port_id")
	}
	first := p.Apply(with("b"))
	address := addressOf(p, first, "FloatingIP/c-api")
	p.StatusOf(first.Last, "SecurityGroupRule/c-control-plane:ingress tcp 6443 from "+addressOf(p, first, "Router/c")+"/32")
	assert.NotContains(t, columns(entriesAt(p, client.Network, "security-group-rules"), "port_range_min", "remote_ip_prefix"), "6443 <nil>")

	both := p.Apply(with("a", "b"))
	assert.Equal(t, []string{address + " " + p.ID(first, "Port/b-0")}, holder())
	p.Apply(with("a"))
	assert.Equal(t, []string{address + " " + p.ID(both, "Port/a-0")}, holder())
	p.Idle(with("a"))
	destroyAll(p)
}

func TestANewImageRollsThroughAGroupSurvivesAKillAndStopsAtAFailure(t *testing.T) {
	t.Parallel()
	p, text := rig.New(t, rig.Options{Durable: true}), rig.Example("tiers")
	before := p.Apply(text)
	active := func() (n int) {
		for _, server := range novaServers(p) {
			if strings.HasPrefix(server["name"].(string), "app-") && server["status"] == "ACTIVE" {
				n++
			}
		}
		return n
	}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var gone []string
	onDelete(p, "Server", executor.Started, func(name string) {
		assert.Equal(t, 3, active(), "before %s goes", name)
		assert.Len(t, allMembers(p), 2, "before %s goes", name)
	})
	onDelete(p, "Server", executor.Done, func(name string) {
		assert.Equal(t, 2, active(), "after %s went", name)
		if gone = append(gone, name); len(gone) == 2 {
			kill()
		}
	})

	text = strings.Replace(text, "image: debian-12", "image: ubuntu-24.04", 1)
	_, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(text), Guards: p.Guards})
	require.ErrorIs(t, err, context.Canceled)
	p.OpenState()
	after := p.Apply(text)
	assert.Equal(t, []string{"app-0", "app-1", "app-2"}, gone)
	assert.Len(t, allMembers(p), 3)
	assert.Equal(t, p.ID(before, "Server/db"), p.ID(after, "Server/db"))
	assert.Equal(t, p.ID(before, "Port/app-1-0"), p.ID(after, "Port/app-1-0"))

	// The cloud has one host, so the second machine that must avoid the others finds none.
	text = strings.Replace(text, "antiAffinity: soft", "antiAffinity: hard", 1)
	p.Try(text)
	stopped := p.Try(text)
	assert.Equal(t, []string{"app-0 ACTIVE", "app-1 ERROR", "app-2 ACTIVE", "db ACTIVE"}, columns(novaServers(p), "name", "status"))
	assert.Equal(t, p.ID(after, "Server/app-2"), p.ID(stopped, "Server/app-2"))
	assert.Equal(t, planner.ReasonRolling, p.StatusOf(stopped.Last, "Server/app-2").Reason)
	destroyAll(p)
}

func TestAMachineWhoseServerVanishedIsHeldAndThenKeepsAllElse(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	text := routedSubnet() + rig.Doc("Machine/db", "subnet: net, floatingIP: true, volumes: [{name: data, size: 1}], "+tinyMachine)
	before := p.Apply(text)
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+p.ID(before, "Server/db"), nil)
	p.Eventually("the server is gone", func() bool { return len(novaServers(p)) == 0 })

	assert.Equal(t, planner.Held, p.StatusOf(p.Try(text).Last, "Server/db").State)
	assert.Empty(t, novaServers(p))
	after := p.Approve(text)
	for _, name := range []string{"Port/db-0", "FloatingIP/db", "Volume/db-data"} {
		assert.Equal(t, p.ID(before, name), p.ID(after, name), name)
	}
	server := novaServers(p)[0]
	assert.Contains(t, fmt.Sprint(server["addresses"]), addressOf(p, before, "Port/db-0"))
	assert.Contains(t, fmt.Sprint(server["os-extended-volumes:volumes_attached"]), p.ID(before, "Volume/db-data"))
	assert.Equal(t, []string{p.ID(before, "Port/db-0")}, columns(entriesAt(p, client.Network, "floatingips"), "port_id"))
	destroyAll(p)
}

func TestAMachineWaitsForWhatIsNotThereYetAndNamesIt(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	text := routedSubnet() + rig.Doc("Machine/ready", "subnet: net, "+tinyMachine) +
		rig.Doc("Machine/image", "subnet: net, flavor: m1.tiny, image: "+p.Name) +
		rig.Doc("Machine/secret", "subnet: net, userData: {secret: init}, "+tinyMachine) +
		rig.Doc("Machine/cluster", "cluster: k8s, "+tinyMachine) +
		rig.Doc("Machine/pool", "subnet: net, floatingIP: {pool: addresses}, "+tinyMachine)
	waiting := p.Try(text + rig.Doc("FloatingIPPool/addresses", "maxIPs: 0"))
	assert.Equal(t, []string{"ready"}, columns(novaServers(p), "name"))
	for name, want := range map[string]string{"image": p.Name, "secret": `secret "init"`, "cluster": `cluster "k8s"`, "pool": "pool addresses"} {
		status := p.StatusOf(waiting.Last, "Server/"+name)
		assert.Equal(t, planner.Waiting, status.State, name)
		assert.Contains(t, status.Message, want)
	}

	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("disk")) }))
	defer files.Close()
	publisher := rig.New(t, rig.Options{Beside: p, Owner: "publisher"})
	publisher.Apply(rig.Doc("Image/"+p.Name, fmt.Sprintf("content: {diskFormat: raw, download: {url: %q}}", files.URL)))
	p.Apply(text + rig.Doc("FloatingIPPool/addresses", "maxIPs: 1") + rig.Doc("Secret/init", "stringData: {value: hello}") +
		rig.Doc("Cluster/k8s", "subnet: net, api: {loadBalancer: none, floatingIP: false}"))
	assert.Len(t, novaServers(p), 5)
	publisher.Destroy()
	destroyAll(p)
}

func TestARootVolumeIsReplacedWithItsServerAndDataVolumesStay(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	with := func(userData string, policy ...string) string {
		return routedSubnet() + rig.Doc("MachineGroup/g", "replicas: 2, template: {subnet: net, rootVolume: {size: 1}, volumes: [{name: data, size: 1}], "+
			"userData: "+userData+", "+tinyMachine+"}", policy...)
	}
	before := p.Apply(with("one"))
	onDelete(p, "Server", executor.Started, func(name string) {
		assert.Equal(t, []string{"ACTIVE", "ACTIVE"}, columns(novaServers(p), "status"), "before %s goes", name)
	})
	after := p.Apply(with("two"))
	for name, replaced := range map[string]bool{"Server/g-0": true, "Server/g-1": true, "Volume/g-1-root": true, "Volume/g-1-data": false, "Port/g-1-0": false} {
		assert.Equal(t, replaced, p.ID(before, name) != p.ID(after, name), name)
	}
	assert.Equal(t, p.ID(after, "Volume/g-1-root"), p.ID(p.Apply(with("three", "ignoreFields: [template.userData]")), "Volume/g-1-root"))
	destroyAll(p)
}

func TestAResizeRollsAndTakesEachMachineOutOfItsBalancerFirst(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Example("tiers")
	before, resizes := p.Apply(text), 0
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(string(r.Body), `"resize"`) {
			resizes++
			assert.Len(t, p.Sim.Objects(p.Name, "members"), 2)
		}
		return forward()
	})
	after := p.Apply(strings.Replace(text, "flavor: m1.tiny", "flavor: m1.small", 1))
	assert.Equal(t, 3, resizes)
	assert.Equal(t, p.ID(before, "Server/app-2"), p.ID(after, "Server/app-2"))
	assert.Len(t, allMembers(p), 3)
}

func TestARollWaitsForAMemberThatIsNotOnline(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Example("tiers")
	p.Executor.WaitTimeout = 4 * time.Second // less than a roll waits between looks at a member
	before := p.Apply(text)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if strings.Contains(r.Path, "/members") && !slices.Contains(columns(p.Sim.Objects(p.Name, "servers"), "id"), p.ID(before, "Server/app-0")) {
			for _, member := range p.Sim.Objects(p.Name, "members") {
				if member["address"] == addressOf(p, before, "Port/app-0-0") {
					p.Sim.Patch("members", member["id"].(string), map[string]any{"operating_status": "ERROR"})
				}
			}
		}
		return reply
	})
	after := p.Try(strings.Replace(text, "image: debian-12", "image: ubuntu-24.04", 1))
	assert.NotEqual(t, p.ID(before, "Server/app-0"), p.ID(after, "Server/app-0"))
	assert.Contains(t, p.StatusOf(after.Last, "Server/app-1").Message, "Server/app-0 is not healthy yet")
}

func TestAMemberFollowsItsServersAddress(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	for _, ip := range []string{"10.0.0.10", "10.0.0.11"} {
		p.Apply(routedSubnet() + rig.Doc("Network/other", "") + rig.Doc("Subnet/other", "network: other, cidr: 10.9.0.0/24") +
			rig.Doc("Machine/m", "ports: [{network: other}, {addresses: [{subnet: net, ip: "+ip+"}]}], "+tinyMachine) +
			rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80, members: [{server: m}]}]"))
		assert.Equal(t, []string{ip}, columns(allMembers(p), "address"))
	}
}

func TestRenamingCompositesKeepsEveryID(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Example("cluster")
	p.Apply(text)
	text = strings.NewReplacer("{name: k8s}", "{name: prod}\npolicy: {renamedFrom: k8s}", "cluster: k8s", "cluster: prod",
		"{name: control}", "{name: cp}\npolicy: {renamedFrom: control}").Replace(text)
	for _, step := range p.Apply(text).Done {
		assert.Equal(t, planner.Update, step.Action, step.Key)
	}
	assert.Contains(t, p.Census(), "servers prod-bastion")
	p.Idle(text)
}

func TestCompositesOnAnotherOwnersNetworksLearnTheirAddressesFromTheCloud(t *testing.T) {
	t.Parallel()
	ground := rig.Simulated(t)
	made := ground.Apply(routedSubnet() + rig.Doc("Network/inner", "") + rig.Doc("Subnet/inner", "network: inner, cidr: 10.9.0.0/24"))
	p := rig.New(t, rig.Options{Beside: ground, Owner: "tenant"})
	text := rig.Doc("Cluster/c", "subnet: {existing: net}, api: {allowedCIDRs: [192.0.2.0/24]}") +
		rig.Doc("Machine/m", "cluster: c, role: controlPlane, floatingIP: true, ports: [{network: {existing: inner}}, {}], "+tinyMachine)
	result := p.Apply(text)
	p.StatusOf(result.Last, "SecurityGroupRule/c-worker:ingress udp 30000-32767 from 10.0.0.0/24")
	assert.ElementsMatch(t, []any{"192.0.2.0/24", "10.0.0.0/24", addressOf(ground, made, "Router/net") + "/32"}, octavia(p, "listeners")[0]["allowed_cidrs"])
	assert.Contains(t, columns(entriesAt(p, client.Network, "floatingips"), "port_id"), p.ID(result, "Port/m-1"))

	writes := p.Writes()
	for _, listing := range []string{"/subnets", "/routers", "/ports"} {
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, listing) {
				return &simulator.Reply{Status: http.StatusServiceUnavailable}
			}
			return forward()
		})
		p.Try(text)
		assert.Equal(t, writes, p.Writes(), "while %s cannot be listed", listing)
	}
}

type oneHost string

func (h oneHost) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(h))}, nil
}

func TestAMachineBorrowsTheAddressOfAHostName(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Make(client.Network, "floatingips", "floatingip", map[string]any{"floating_network_id": entriesAt(p, client.Network, "networks")[0]["id"]})
	address := columns(entriesAt(p, client.Network, "floatingips"), "floating_ip_address")[0]
	p.Resolver = oneHost(address)
	result := p.Apply(routedSubnet() + rig.Doc("Machine/m", "subnet: net, floatingIP: www.example.org, "+tinyMachine))
	assert.Equal(t, []string{address + " " + p.ID(result, "Port/m-0")}, columns(entriesAt(p, client.Network, "floatingips"), "floating_ip_address", "port_id"))
	p.Destroy()
	assert.Equal(t, []string{"floatingips ()"}, p.Census())
}

func TestAKeptClusterIsReleasedWholeAndAdoptedAgainWithItsAddresses(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	with := func(policy string) string {
		return rig.Doc("Cluster/c", "cidr: 10.0.0.0/24, bastion: {"+tinyMachine+"}", policy) +
			rig.Doc("MachineGroup/m", "template: {cluster: c, role: controlPlane, "+tinyMachine+"}", policy)
	}
	p.Apply(with("onDelete: keep"))
	p.Destroy()
	assert.Len(t, allMembers(p), 1)
	assert.Len(t, octavia(p, "healthmonitors"), 1)
	for _, step := range p.Apply(with("adopt: true")).Done {
		assert.Equal(t, planner.Adopt, step.Action, step.Key)
	}
	destroyAll(p)
}

func TestAClusterKeepsItsAPIAddressWithAndWithoutALoadBalancer(t *testing.T) {
	t.Parallel()
	p, endpoints := rig.Simulated(t), map[any]bool{}
	for _, api := range []string{"", "loadBalancer: none", "allowedCIDRs: [192.0.2.0/24]"} {
		result := p.Apply(rig.Doc("Cluster/c", "cidr: 10.0.0.0/24, api: {"+api+"}") + rig.Doc("Machine/m", "cluster: c, role: controlPlane, "+tinyMachine))
		endpoints[p.StatusOf(result.Last, "Cluster/c").Outputs["apiEndpoint"]] = true
	}
	assert.Len(t, endpoints, 1)
	assert.NotContains(t, endpoints, nil)
}
