package promises

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

var ground = rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, router: r")

const machine = "flavor: m1.tiny, image: debian-12, subnet: n, rootVolume: {size: 1}, volumes: [{name: data, size: 1}], floatingIP: true"

func TestWhatIsKeptStaysAndStopsBeingOwned(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/m", machine, "onDelete: keep"))
	before := estate(p)
	p.Apply(ground)
	require.Equal(t, before, estate(p))
	p.Guards.ApproveAll = true
	p.Try("")
	require.Subset(t, p.Census(), []string{"servers m", "volumes m-data", "volumes m-root", "ports m-0", "floatingips ()"})
	require.Contains(t, estate(p), "floatingips bound=true")
}

func TestAKeptAddressOutlivesItsPortAndRouter(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n") + rig.Doc("FloatingIP/f", "port: p", "onDelete: keep"))
	p.Destroy()
	require.Len(t, ids(p, "floatingips"), 1)
	require.Empty(t, ids(p, "networks"))
}

func TestProtectionOutlivesTheFieldTheManifestAndTheState(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(anchor+rig.Doc("Volume/v", "size: 1", "protect: true")), "Volume/v")
	p.Guards.ApproveAll = true
	p.Idle(anchor + rig.Doc("Volume/v", "size: 1"))
	for _, text := range []string{anchor + rig.Doc("Volume/v", "size: 1, image: debian-12"), anchor, ""} {
		for range 2 {
			plan := p.Try(text).Last
			require.True(t, plan.Held[0].Protected)
			require.Empty(t, plan.Approval)
			p.LoseState()
		}
	}
	require.Equal(t, []string{id}, ids(p, "volumes"))
	p.Apply(rig.Doc("Volume/v", "size: 1", "protect: false"))
	p.Destroy()
	require.Empty(t, p.Census())
}

func TestDestroyLeavesAProtectedServerWhole(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n") + rig.Doc("Volume/v", "size: 1") +
		rig.Doc("Server/s", "flavor: m1.tiny, image: debian-12, ports: [p], volumes: [v]", "protect: true"))
	p.Guards.ApproveAll = true
	plan := p.Try("").Last
	require.Subset(t, estate(p), []string{"servers s ACTIVE", "volumes v in-use 1", "ports p ACTIVE compute:nova"})
	for _, s := range plan.Statuses {
		require.Equal(t, planner.Held, s.State, "%s: %s", s.Key, s.Message)
	}
}

func TestThePolicyOfAServerThatTakesNoMarkerIsRemembered(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.FailServer("s", "No valid host")
	server := ground + rig.Doc("Port/p", "network: n")
	spec := "flavor: m1.tiny, image: debian-12, ports: [p]"
	p.Try(server + rig.Doc("Server/s", spec))
	p.Try(server + rig.Doc("Server/s", spec, "protect: true"))
	require.True(t, p.Try(server).Last.Held[0].Protected)
	require.Len(t, ids(p, "servers"), 1)
}

func TestARemovedManifestHasThePolicyOfTheLastCommitThatHadIt(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(anchor + rig.Doc("Volume/kept", "size: 1") + rig.Doc("Volume/safe", "size: 1"))
	for i := range 2 { // the second pass has no history to ask
		request := reconcile.Request{Desired: p.Load(anchor), Guards: p.Guards}
		if i == 0 {
			request.History = func() (map[resource.Key]resource.Policy, error) {
				return map[resource.Key]resource.Policy{{Kind: "Volume", Name: "kept"}: {OnDelete: "keep"}, {Kind: "Volume", Name: "safe"}: {Protect: new(true)}}, nil
			}
		}
		_, err := p.Pass(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, ids(p, "volumes"), 2)
	}
}

func TestReplacePolicyDecidesWhatWaits(t *testing.T) {
	p := rig.Simulated(t)
	text := rig.Doc("Network/n", "") + rig.Doc("Subnet/s", "network: n, cidr: 10.0.0.0/24", "replace: approve") + rig.Doc("Volume/v", "size: 1, image: debian-12", "replace: allow")
	p.Apply(text)
	result := p.Try(edit(t, text, "10.0.0.0", "10.1.0.0", "debian-12", "ubuntu-24.04"))
	require.Equal(t, []string{"replace Volume/v"}, rig.Steps(result.Done))
	require.Equal(t, []string{"replace Subnet/s"}, rig.Steps(result.Last.Held))
}

// meddle changes a group's description by hand, removes its rule for port 80, and adds one for port 22.
func meddle(p *rig.Project, result *reconcile.Result) {
	id := p.ID(result, "SecurityGroup/g")
	p.Sim.Patch("security_groups", id, object{"name": "renamed"})
	for _, rule := range p.Sim.Objects(p.Name, "security_group_rules") {
		if rule["security_group_id"] == id && rule["direction"] == "ingress" {
			p.ByHand(client.Network, http.MethodDelete, "security-group-rules/"+rule["id"].(string), nil)
		}
	}
	p.Make(client.Network, "security-group-rules", "security_group_rule", object{"security_group_id": id, "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22})
}

func TestDriftIsCorrectedReportedOrIgnoredAndGitAppliesInEachCase(t *testing.T) {
	for mode, drifted := range map[string]int{"correct": 0, "report": 3, "ignore": 0} {
		for _, lost := range []bool{false, true} {
			p := rig.Simulated(t)
			text := rig.Doc("SecurityGroup/g", "description: one, rules: [{protocol: tcp, ports: 80}]", "drift: "+mode)
			meddle(p, p.Apply(text))
			if lost {
				p.LoseState()
			}
			for range 2 {
				sent := writes(p, func() { require.Len(t, rig.Troubles(p.Try(text).Last), drifted, mode) })
				require.True(t, mode == "correct" || len(sent) == 0, "%s wrote %v", mode, sent)
			}
			p.Try(edit(t, text, "one", "two", "ports: 80", "ports: [80, 443]"))
			want := []string{"security_groups renamed", "security_group_rules tcp 22", "security_group_rules tcp 443"}
			if mode == "correct" {
				want = []string{"security_groups g", "security_group_rules tcp 80", "security_group_rules tcp 443"}
			}
			require.Subset(t, estate(p), want, mode)
			require.Contains(t, p.Sim.Objects(p.Name, "security_groups")[1]["description"], "two")

			p.Try(edit(t, text, "one", "two"))
			require.NotContains(t, estate(p), "security_group_rules tcp 443", mode)
		}
	}
}

func TestTheHostsDriftSettingIsOnlyADefault(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")+rig.Doc("Network/b", "", "drift: correct")
	p.Guards.Drift = resource.DriftReport
	p.Apply(text)
	for _, id := range ids(p, "networks") {
		p.Sim.Patch("networks", id, object{"name": "changed"})
	}
	p.Try(text)
	require.Equal(t, []string{"networks b", "networks changed"}, p.Census())
}

func TestIgnoredFieldsAreSetAtCreationAndThenLeftAlone(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 80}]", "ignoreFields: [rules, name]") +
		rig.Doc("Machine/m", machine+", userData: one", "ignoreFields: [image, userData, flavor]")
	result := p.Apply(text)
	require.Contains(t, estate(p), "security_group_rules tcp 80")
	meddle(p, result)
	changed := edit(t, text, "ports: 80", "ports: 81", "userData: one", "userData: two", "debian-12", "no-such-image", "m1.tiny", "m1.small")
	p.Idle(changed)
	p.LoseState()
	p.Idle(changed)
}

func TestNothingIsWrittenToWhatIsPaused(t *testing.T) {
	p := rig.Simulated(t)
	group := "rules: [{protocol: tcp, ports: 80}]"
	meddle(p, p.Apply(ground+rig.Doc("SecurityGroup/g", group)+rig.Doc("Machine/m", machine)))
	p.Guards.ApproveAll = true
	require.Empty(t, writes(p, func() {
		plan := p.Try(ground + rig.Doc("SecurityGroup/g", group, "paused: true") +
			rig.Doc("Machine/m", "flavor: m1.small, image: ubuntu-24.04, subnet: n", "paused: true")).Last
		require.Equal(t, planner.Paused, p.StatusOf(plan, "Server/m").State)
		require.NotEmpty(t, p.StatusOf(plan, "SecurityGroup/g").Drift, "it is still observed")
	}))
}

func TestARenameKeepsEveryIDEvenWhenKilled(t *testing.T) {
	docs := func(name string, policy ...string) string {
		return ground + rig.Doc("SecurityGroup/"+name, "rules: [{protocol: tcp, ports: 80}]", policy...) + rig.Doc("KeyPair/"+name, "publicKey: "+publicKey, policy...) +
			rig.Doc("MachineGroup/"+name, "replicas: 2, antiAffinity: soft, template: {"+machine+", keypair: "+name+", securityGroups: ["+name+"]}", policy...) +
			rig.Doc("LoadBalancer/"+name, "subnet: n, floatingIP: true, listeners: [{port: 80, members: [{machineGroup: "+name+"}]}]", policy...)
	}
	p := rig.Simulated(t)
	p.Apply(docs("old"))
	before := map[string][]string{}
	for _, collection := range collections {
		before[collection] = ids(p, collection)
	}
	for p.Kill(docs("new", "renamedFrom: old"), "", 2, true) {
		require.Empty(t, p.Plan(docs("new", "renamedFrom: old")).Held)
	}
	p.Idle(docs("new"))
	for _, collection := range collections {
		require.Equal(t, before[collection], ids(p, collection), collection)
	}
	require.Subset(t, p.Census(), []string{"servers new-1", "volumes new-0-data", "keypairs old"})
	p.Destroy()
	require.Empty(t, p.Census())
}

func TestEntriesThatOthersAddStayAndOursGoWhenRemoved(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Network/a", "tags: [one, two]")), "Network/a")
	p.ByHand(client.Network, http.MethodPut, "networks/"+id+"/tags", object{"tags": []string{"theirs", "two", "one"}})
	p.Idle(rig.Doc("Network/a", "tags: [two, one]"))
	p.Apply(rig.Doc("Network/a", "tags: [one]"))
	require.ElementsMatch(t, []string{"one", "theirs"}, p.Sim.Objects(p.Name, "networks")[0]["tags"])
	p.Apply(rig.Doc("Network/a", ""))
	require.ElementsMatch(t, []string{"theirs"}, p.Sim.Objects(p.Name, "networks")[0]["tags"])
}
