package conformance

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// forwardingsAre checks a floating IP's, each as "protocol external address internal".
func forwardingsAre(want ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		p.T.Helper()
		entries := p.ByHand(client.Network, http.MethodGet, "floatingips/"+id+"/port_forwardings", nil)["port_forwardings"]
		assert.Equal(p.T, want, column(entries, "protocol", "external_port_range", "internal_ip_address", "internal_port_range"))
	}
}

// forwardByHand leads TCP 9000 to 9001 of a floating IP to the port "one".
func forwardByHand(p *rig.Project, id string) {
	port := column(p.ByHand(client.Network, http.MethodGet, "ports?name=one", nil)["ports"], "id")[0]
	p.Make(client.Network, "floatingips/"+id+"/port_forwardings", "port_forwarding", attrs{
		"protocol": "tcp", "external_port_range": "9000:9001", "internal_port": 9, "internal_port_id": port, "internal_ip_address": "10.0.0.11",
	})
}

func twoPorts() string {
	return routed() + rig.Doc("Port/one", "network: net, addresses: [{ip: 10.0.0.11}]") +
		rig.Doc("Port/two", "network: net, addresses: [{ip: 10.0.0.22}, {ip: 10.0.0.21}]")
}

var _ = addRows(func() []row {
	return []row{{
		kind: "FloatingIP", title: "with forwardings", extension: "floating-ip-port-forwarding-port-ranges", context: twoPorts(),
		spec:  fields{"portForwardings": "[{externalPort: 2222, internalPort: 22, port: one}, {protocol: UDP, externalPort: 6000-6010, port: two}]"},
		check: forwardingsAre("tcp 2222:2222 10.0.0.11 22:22", "udp 6000:6010 10.0.0.21 6000:6010"),
		changes: []change{
			{set: fields{"portForwardings": "", "port": "one"}, check: neutronHas("floatingips", fields{"fixed_ip_address": "10.0.0.11", "port_forwardings": "[]"})},
			{
				set:   fields{"port": "", "portForwardings": "[{externalPort: 80-81, internalPort: 8080, port: one}, {externalPort: 82, port: two, fixedIP: 10.0.0.22}]"},
				check: forwardingsAre("tcp 80:81 10.0.0.11 8080:8080", "tcp 82:82 10.0.0.22 82:82"),
			},
		},
		drift: forwardByHand,
	}}
})

// refusals counts the writes that the simulator refuses from now on.
func refusals(p *rig.Project) *atomic.Int32 {
	var count atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Writes() && reply.Status >= http.StatusBadRequest {
			count.Add(1)
		}
		return reply
	})
	return &count
}

func TestForwardingsTakeEachOthersPortsWithoutARefusal(t *testing.T) {
	p := onSimulator(t)
	refused := refusals(p)
	with := func(spec string) string { return twoPorts() + rig.Doc("FloatingIP/f", spec) }
	id := p.ID(p.Apply(with("portForwardings: [{externalPort: 100-110, port: one}, {externalPort: 22, port: two}]")), "FloatingIP/f")
	p.Apply(with("portForwardings: [{externalPort: 107-120, port: two}, {externalPort: 2222, internalPort: 22, port: two}]"))
	forwardingsAre("tcp 107:120 10.0.0.21 107:120", "tcp 2222:2222 10.0.0.21 22:22")(p, id)
	p.Apply(with("portForwardings: [{externalPort: 2222, internalPort: 22, port: one}]"))
	p.Apply(with("port: one"))
	p.Apply(with("portForwardings: [{externalPort: 22, port: one}]"))
	p.Apply(with("portForwardings: []"))
	forwardingsAre()(p, id)
	p.Apply(with("portForwardings: [{externalPort: 22, port: one}]"))
	p.Destroy()
	assert.Empty(t, p.Census())
	assert.Zero(t, refused.Load())
}

func TestAForwardingFollowsItsMachineThroughEveryReplacement(t *testing.T) {
	p := anyCloud(t)
	p.NeedsExtension("floating-ip-port-forwarding-port-ranges")
	with := func(image, port string) string {
		return routed() + rig.Doc("Network/back", "") + rig.Doc("Subnet/back", "network: back, cidr: 10.1.0.0/24") +
			rig.Doc("Machine/m", "flavor: m1.tiny, image: "+image+", ports: [{network: back}, {network: net, "+port+"}]", "replace: allow") +
			rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 2222, internalPort: 22, machine: m}]")
	}
	made := p.Apply(with("debian-12", "addresses: [{ip: 10.0.0.11}]"))
	id := p.ID(made, "FloatingIP/f")
	forwardingsAre("tcp 2222:2222 10.0.0.11 22:22")(p, id)

	p.Apply(with("debian-12", "addresses: [{ip: 10.0.0.12}]"))
	forwardingsAre("tcp 2222:2222 10.0.0.12 22:22")(p, id)

	last := with("ubuntu-24.04", "addresses: [{ip: 10.0.0.12}], macAddress: 'fa:16:3e:00:00:01'")
	replaced := p.Apply(last)
	assert.NotEqual(t, p.ID(made, "Port/m-1"), p.ID(replaced, "Port/m-1"))
	assert.NotEqual(t, p.ID(made, "Server/m"), p.ID(replaced, "Server/m"))
	forwardingsAre("tcp 2222:2222 10.0.0.12 22:22")(p, id)
	p.LoseState()
	p.Idle(last)
}

func TestForwardingsOfOthersStayOnAnAddressThatListsNone(t *testing.T) {
	p := onSimulator(t)
	plain := twoPorts() + rig.Doc("FloatingIP/theirs", "")
	id := p.ID(p.Apply(plain), "FloatingIP/theirs")
	idle := requestsOfAPass(p, plain)
	forwardByHand(p, id)
	reportsOnly(p, plain, "FloatingIP/theirs portForwardings")
	assert.Equal(t, idle, requestsOfAPass(p, plain))

	both := twoPorts() + rig.Doc("FloatingIP/theirs", "", "ignoreFields: [portForwardings]") + rig.Doc("FloatingIP/ours", "portForwardings: [{externalPort: 22, port: two}]")
	p.Apply(both)
	p.Try(strings.Replace(both, "ignoreFields: [portForwardings]", "", 1))
	forwardingsAre("tcp 9000:9001 10.0.0.11 9:9")(p, id)
}

func TestSinglePortsCostAnIdlePassNoRequest(t *testing.T) {
	p := onSimulator(t)
	plain := twoPorts() + rig.Doc("FloatingIP/f", "")
	p.Apply(plain)
	idle := requestsOfAPass(p, plain)
	forwarded := twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 22, port: one}]")
	p.Apply(forwarded)
	assert.Equal(t, idle, requestsOfAPass(p, forwarded))
}

func TestAForwardingNeedsItsRoutersInterface(t *testing.T) {
	p := onSimulator(t)
	text := twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 22, port: one}]")
	unrouted := strings.Replace(text, ", router: edge", "", 1)
	waitsFor(p, p.Try(unrouted).Last, "PortForwarding/f:tcp-22", "no router connects")
	id := p.ID(p.Apply(text), "FloatingIP/f")
	waitsFor(p, p.Try(unrouted).Last, "RouterInterface/a:edge", "FloatingIP/f")

	p.Apply(strings.Replace(text, "router: edge", "router: edge, gateway: 10.0.0.254", 1))
	forwardingsAre("tcp 22:22 10.0.0.11 22:22")(p, id)
}

func TestAnAddressKeepsItsPortOnACloudWithoutForwarding(t *testing.T) {
	p := onSimulator(t, "floating-ip-port-forwarding")
	p.Apply(twoPorts() + rig.Doc("FloatingIP/f", "port: one"))
	forwarded := twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 22, port: one}]")
	p.StaysUnwritten(forwarded, "FloatingIP/f", planner.Waiting, `lacks the extension "floating-ip-port-forwarding"`)
}

func TestAForwardingStaysIfTheCloudLacksTheRangeThatWouldReplaceIt(t *testing.T) {
	p := onSimulator(t, "floating-ip-port-forwarding-port-ranges")
	with := func(ports string) string {
		return twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: "+ports+", port: one}]")
	}
	id := p.ID(p.Apply(with("22")), "FloatingIP/f")
	assert.Contains(t, p.StatusOf(p.Try(with("22-23")).Last, "PortForwarding/f:tcp-22-23").Message, "cannot set a range in portForwardings")
	forwardingsAre("tcp 22:22 10.0.0.11 22:22")(p, id)
}

func TestABorrowedAddressLosesOnlyTheForwardingsThatWereOurs(t *testing.T) {
	p := onSimulator(t)
	id, address := allocate(p)
	p.Apply(twoPorts())
	forwardByHand(p, id)
	p.Apply(twoPorts() + rig.Doc("FloatingIP/f", "floatingIP: "+address+", portForwardings: [{externalPort: 22, port: two}]"))
	forwardingsAre("tcp 22:22 10.0.0.21 22:22", "tcp 9000:9001 10.0.0.11 9:9")(p, id)
	p.Apply(twoPorts())
	forwardingsAre("tcp 9000:9001 10.0.0.11 9:9")(p, id)
}

func TestDestroyWithoutTheStateLeavesNoForwarding(t *testing.T) {
	p := anyCloud(t)
	p.NeedsExtension("floating-ip-port-forwarding")
	p.Apply(twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 22, port: one}]"))
	p.LoseState()
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestThePlanNamesAForwardingThatGoesWithItsPort(t *testing.T) {
	const unlisted = "forwarding of a range of tcp ports to 10.0.0.11"
	p := onSimulator(t)
	plain := twoPorts() + rig.Doc("FloatingIP/f", "")
	id := p.ID(p.Apply(plain), "FloatingIP/f")
	forwardByHand(p, id)
	kept := p.StatusOf(p.Plan(strings.Replace(plain, "10.0.0.11}]", "10.0.0.11}, {ip: 10.0.0.12}]", 1)), "FloatingIP/f")
	assert.Equal(t, []planner.Change{{Field: "portForwardings", From: []string{unlisted}}}, kept.Drift)
	assert.Empty(t, kept.Warning)

	removed := routed() + rig.Doc("Port/two", "network: net, addresses: [{ip: 10.0.0.22}, {ip: 10.0.0.21}]") + rig.Doc("FloatingIP/f", "")
	ranged := rig.Doc("FloatingIP/g", "portForwardings: [{externalPort: 22, port: two}]")
	for text, want := range rig.Sorted(map[string]string{
		removed:          unlisted + " goes with Port/one",
		removed + ranged: "forwarding of tcp 9000-9001 to 9 on port one goes with Port/one",
		strings.Replace(plain, "10.0.0.11", "10.0.0.12", 1):                                      unlisted + " goes with the change to Port/one",
		strings.Replace(plain, "10.0.0.11}]", "10.0.0.11}], macAddress: 'fa:16:3e:00:00:01'", 1): unlisted + " goes with Port/one",
		routed() + rig.Doc("FloatingIP/f", "", "ignoreFields: [portForwardings]"):                unlisted + " goes with Port/one",
	}) {
		status := p.StatusOf(p.Plan(text), "FloatingIP/f")
		assert.Contains(t, status.Warning, want)
		assert.Empty(t, status.Drift, want)
	}
	p.Apply(removed)
	forwardingsAre()(p, id)
}

func TestForwardingsThatThePlanDeletesAreNoDrift(t *testing.T) {
	p := onSimulator(t)
	p.Apply(twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: [{externalPort: 22, port: one}, {externalPort: 100-110, port: two}]"))
	plan := p.Plan(twoPorts() + rig.Doc("FloatingIP/f", "portForwardings: []"))
	assert.Contains(t, rig.Steps(plan.Steps), "delete PortForwarding/f:tcp-22")
	assert.Empty(t, drifting(plan))
	assert.Empty(t, p.StatusOf(plan, "FloatingIP/f").Warning)
}
