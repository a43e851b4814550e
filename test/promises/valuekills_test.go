package promises

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	peerData = "${{ Machine.a.address }} ${{ Machine.b.address }} ${{ Machine.a.floatingIP }} ${{ LoadBalancer.l.floatingIP }} " +
		"${{ Volume.v.id }} ${{ Secret.db.password }}"
	webData = "${{ Machine.db.address }} ${{ LoadBalancer.l.address }} ${{ Secret.db.password }}"
)

// wired has two machines that know each other, and a group, a rule, a route and a member that know where a third is.
var wired = rig.Doc2("Router/r", `externalNetwork: public, routes: [{destination: 192.0.2.0/24, nextHop: "${{ Machine.db.address }}"}]`) +
	rig.Doc2("Network/n", "") + rig.Doc2("Subnet/n", "network: n, cidr: 10.0.0.0/24, router: r") + rig.Doc2("Subnet/o", "network: n, cidr: 10.0.1.0/24, router: r") +
	rig.Doc2("Secret/db", "generate: {password: {type: password}}") + rig.Doc2("Volume/v", "size: 1, image: debian-12") +
	rig.Doc2("SecurityGroup/g", `rules: [{protocol: tcp, ports: 22, remoteIPPrefix: "${{ Machine.db.address }}/32"}]`) +
	rig.Doc2("Machine/a", `flavor: m1.tiny, image: debian-12, subnet: n, floatingIP: true, userData: "`+peerData+`"`) +
	rig.Doc2("Machine/b", `flavor: m1.tiny, image: debian-12, subnet: n, securityGroups: [g], metadata: {peer: "${{ Machine.db.id }}"}, userData: "`+peerData+`"`) +
	rig.Doc2("Machine/db", "image: debian-12, flavor: m1.tiny, securityGroups: [g], ports: [{addresses: [{subnet: n, ip: 10.0.0.200}]}]") +
	rig.Doc2("MachineGroup/web", `replicas: 2, minReady: 0s, template: {flavor: m1.tiny, image: debian-12, subnet: n, userData: "`+webData+`"}`) +
	rig.Doc2("LoadBalancer/l", `subnet: n, floatingIP: true, listeners: [{port: 80, members: [{machineGroup: web}, {address: "${{ Machine.db.address }}"}]}]`)

var wiring = []expectation{
	{"Server/a", "userData", []string{peerData}},
	{"Server/b", "userData", []string{peerData}},
	{"Server/b", "metadata", []string{"${{ Machine.db.id }}"}},
	{"Server/web-0", "userData", []string{webData}},
	{"Server/web-1", "userData", []string{webData}},
	{"SecurityGroup/g", "rules", []string{"${{ Machine.db.address }}/32"}},
	{"Router/r", "routes", []string{"${{ Machine.db.address }}"}},
	{"LoadBalancer/l", "members", []string{"${{ Machine.db.address }}", "${{ Machine['web-0'].address }}", "${{ Machine['web-1'].address }}"}},
}

// valueJourney is a journey to manifests that are wired, in which each of some servers is made once, and no other is.
type valueJourney struct {
	journey
	boots string
}

func valueJourneys(t testing.TB) []valueJourney {
	return []valueJourney{
		{journey{"first apply", "", wired}, "a b db web-0 web-1"},
		{journey{"a stated address rolls a group", wired, edit(t, wired, "10.0.0.200", "10.0.0.201")}, "web-0 web-1"},
		{journey{"an unknown address rolls a group", wired, edit(t, wired, "subnet: n, ip: 10.0.0.200", "subnet: o")}, "web-0 web-1"},
		{journey{"a new volume replaces machines", wired, edit(t, wired, "size: 1, image: debian-12", "size: 1, image: ubuntu-24.04")}, "a b"},
		{journey{"a machine that its peer knows moves", wired, edit(t, wired, "subnet: n, securityGroups", "subnet: o, securityGroups")}, "a b"},
		{journey{"a new server keeps its address", wired, edit(t, wired, "image: debian-12, flavor", "image: ubuntu-24.04, flavor")}, "db"},
		{journey{"a new balancer rolls its members", wired, edit(t, wired, "true, listeners", "true, vipAddress: 10.0.0.210, listeners")}, "web-0 web-1"},
		{journey{"the subnet grows", wired, edit(t, wired, "10.0.0.0/24", "10.0.2.0/23", "10.0.0.200", "10.0.2.200")}, "a b web-0 web-1"},
	}
}

// begin returns a project at the start, the one approval that the journey gets, and the check of its end.
func (j valueJourney) begin(t testing.TB) (p *rig.Project, code string, check func()) {
	p = rig.New(t, rig.Options{Simulator: &simulator.Options{Hosts: 10, BootTime: 40 * time.Millisecond, ChangeTime: 15 * time.Millisecond}})
	p.Executor.Tick = 300 * time.Microsecond
	p.UseSecretKey(hostKey)
	p.Apply(j.from)
	boots := countBoots(p)
	return p, p.Plan(j.to).Approval, func() {
		p.Idle(j.to)
		requireValues(p, p.Plan(j.to), wiring)
		want := map[string]int{}
		for name := range strings.FieldsSeq(j.boots) {
			want[name] = 1
		}
		require.Equal(t, want, boots())
		p.LoseState()
		p.Idle(j.to)
	}
}

func TestValuesAreRightAfterAKillAroundEveryWrite(t *testing.T) {
	for _, j := range valueJourneys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			p, code, check := j.begin(t)
			kills := 0
			for ; p.Kill(j.to, code, 1, kills%2 == 1); kills++ {
				require.Less(t, kills, 300, "it makes no headway: %v", rig.Steps(p.Plan(j.to).Steps))
				code = ""
			}
			require.Greater(t, kills, 3)
			check()
		})
	}
}

func TestOnePassGivesTheRightValuesAfterAnyKill(t *testing.T) {
	stride := 97
	if os.Getenv("THOROUGH") != "" {
		stride = 1
	}
	for i, j := range valueJourneys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			for point, killed := 3*i%stride, true; killed && !t.Failed(); point += stride {
				t.Run(fmt.Sprint(point), func(t *testing.T) {
					p, code, check := j.begin(t)
					killed = p.Kill(j.to, code, 1+point/2, point%2 == 1)
					p.Apply(j.to)
					check()
				})
			}
		})
	}
}

func TestAServerThatReadsAnothersIDWaitsUntilThatOneIsSureToStay(t *testing.T) {
	t.Parallel()
	machine := func(name, userData string) string {
		return rig.Doc2("Machine/"+name, fmt.Sprintf("flavor: m1.tiny, image: debian-12, subnet: n, userData: %q", userData))
	}
	network := rig.Doc2("Network/n", "") + rig.Doc2("Subnet/n", "network: n, cidr: 10.0.0.0/24")
	p := rig.Simulated(t)
	p.Apply(network + machine("a", "first"))
	boots := countBoots(p)
	p.Approve(network + rig.Doc2("Volume/v", "size: 1") + machine("a", "${{ Volume.v.id }}") + machine("b", "${{ Machine.a.id }}"))
	require.Equal(t, map[string]int{"a": 1, "b": 1}, boots())
}

func TestANewSubnetIsFoundAfterAKillAlthoughItsNetworkChangesFirst(t *testing.T) {
	t.Parallel()
	text := func(network, description string) string {
		return rig.Doc2("Network/old", "") + rig.Doc2("Network/new", fmt.Sprintf("description: %q", description)) +
			rig.Doc2("Subnet/s", "cidr: 10.0.0.0/24, network: "+network)
	}
	moved := text("new", "${{ Network.third.id }}") + rig.Doc2("Network/third", "")
	for write, killed := 1, true; killed; write++ {
		p := rig.Simulated(t)
		p.Executor.Concurrency = 1
		p.Apply(text("old", ""))
		killed = p.Kill(moved, "", write, true)
		p.Apply(moved)
	}
}
