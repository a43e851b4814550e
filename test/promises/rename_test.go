package promises

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// valuables returns the IDs of all that holds data or an address.
func valuables(p *rig.Project) []string {
	return slices.Concat(ids(p, "servers"), ids(p, "volumes"), ids(p, "floatingips"), ids(p, "loadbalancers"))
}

// renamable holds, for each kind, a spec that has data or an address.
var renamable = map[string]string{
	"Volume":       "size: 1",
	"FloatingIP":   "",
	"Machine":      machine,
	"MachineGroup": "replicas: 2, antiAffinity: soft, template: {" + machine + "}",
	"LoadBalancer": "subnet: n, floatingIP: true, listeners: [{port: 80}]",
	"Cluster":      "cidr: 10.5.0.0/24, bastion: {" + tiny + "}",
}

func TestARenameWithoutRenamedFromWaitsAndThenCompletes(t *testing.T) {
	for kind, spec := range renamable {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground + rig.Doc(kind+"/old", spec))
			before := valuables(p)

			renamed := ground + rig.Doc(kind+"/new", spec)
			require.Empty(t, writes(p, func() {
				first := p.Try(renamed)
				require.Contains(t, first.Last.Held[0].Held, "policy.renamedFrom")
				require.Equal(t, first.First.Approval, p.Try(renamed).Last.Approval)
			}))

			p.Apply(ground + rig.Doc(kind+"/new", spec, "renamedFrom: old"))
			require.Equal(t, before, valuables(p))

			// A revert of the rename is a rename without renamedFrom too.
			require.Empty(t, writes(p, func() { p.Try(ground + rig.Doc(kind+"/old", spec)) }))
			p.Approve(ground + rig.Doc(kind+"/old", spec))
			require.Len(t, valuables(p), len(before))
			require.NotContains(t, valuables(p), before[0])
		})
	}
}

func TestARenameCompletesAfterObjectsWereMadeUnderTheNewName(t *testing.T) {
	for _, stateIsLost := range []bool{false, true} {
		p := rig.Simulated(t)
		old := rig.Doc("Machine/old", machine, "onDelete: approve")
		first := p.Apply(ground + old)
		original := valuables(p)
		interim := p.Apply(ground + old + rig.Doc("Machine/new", machine))
		p.Try(ground + rig.Doc("Machine/new", machine))
		if stateIsLost {
			// The order of creation then decides, and the cloud tells that to the second.
			for _, collection := range []string{"servers", "volumes", "floatingips", "ports"} {
				for _, o := range p.Sim.Objects(p.Name, collection) {
					if slices.Contains(original, fmt.Sprint(o["id"])) || o["name"] == "old-0" {
						p.Sim.Patch(collection, fmt.Sprint(o["id"]), object{"created": "2001-01-01T00:00:00Z", "created_at": "2001-01-01T00:00:00Z"})
					}
				}
			}
			p.LoseState()
		}

		renamed := ground + rig.Doc("Machine/new", machine, "renamedFrom: old")
		result := p.Try(renamed)
		require.Equal(t, p.ID(first, "Volume/old-data"), p.ID(result, "Volume/new-data"))
		require.Len(t, valuables(p), 2*len(original))
		i := slices.IndexFunc(result.Last.Held, func(s *planner.Step) bool { return s.Key.String() == "Volume/new-data" })
		require.Equal(t, fmt.Sprintf("%s is a duplicate, but may hold data or an address; %s is the one that stays",
			p.ID(interim, "Volume/new-data"), p.ID(first, "Volume/old-data")), result.Last.Held[i].Held)

		// Taking renamedFrom out again changes nothing.
		require.Empty(t, writes(p, func() { p.Try(ground + rig.Doc("Machine/new", machine)) }))
		p.Approve(renamed)
		require.Equal(t, original, valuables(p))
		p.Idle(renamed)
	}
}

func TestARenameOfAProtectedMachineCompletesToo(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/old", machine, "protect: true"))
	before := valuables(p)
	require.Empty(t, writes(p, func() { p.Try(ground + rig.Doc("Machine/new", machine, "protect: true")) }))
	p.Apply(ground + rig.Doc("Machine/new", machine, "protect: true", "renamedFrom: old"))
	require.Equal(t, before, valuables(p))
}

func TestALateRenameOfAGroupKeepsItsServerGroupAndRollsNothing(t *testing.T) {
	p, spec := rig.Simulated(t), renamable["MachineGroup"]
	p.Apply(ground + rig.Doc("MachineGroup/old", spec))
	original := append(valuables(p), ids(p, "server_groups")...)
	p.Apply(ground + rig.Doc("MachineGroup/old", spec) + rig.Doc("MachineGroup/new", spec))
	p.Approve(ground + rig.Doc("MachineGroup/new", spec, "renamedFrom: old"))
	require.Equal(t, original, append(valuables(p), ids(p, "server_groups")...))
}

func TestRenamedFromThatNamesAYoungerObjectLosesNeither(t *testing.T) {
	p := rig.Simulated(t)
	result := p.Apply(rig.Doc("Volume/a", "size: 1") + rig.Doc("Volume/b", "size: 1") + anchor)
	p.Sim.Patch("volumes", p.ID(result, "Volume/b"), object{"created_at": "2001-01-01T00:00:00Z"})
	require.Empty(t, writes(p, func() {
		plan := p.Try(rig.Doc("Volume/b", "size: 1", "renamedFrom: a") + anchor).Last
		require.Contains(t, p.StatusOf(plan, "Volume/b").Message, "it is "+p.ID(result, "Volume/b")+", which is older than Volume/a")
	}))
	p.Idle(rig.Doc("Volume/a", "size: 1") + rig.Doc("Volume/b", "size: 1") + anchor)
}

func TestAHeldRemovalDoesNotHoldWhatLaterCommitsAdd(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/old", machine, "onDelete: approve"))
	p.Try(ground)
	result := p.Try(ground + rig.Doc("Machine/other", machine))
	require.Equal(t, planner.Ready, p.StatusOf(result.Last, "Server/other").State)
	require.Len(t, ids(p, "servers"), 2)
}

func TestARevertDoesNotReleaseAnAddressThatWasMovedByNumber(t *testing.T) {
	host := func(name, more string) string { return rig.Doc("Machine/"+name, tiny+", subnet: n"+more) }
	balancer := func(more string) string { return rig.Doc("LoadBalancer/b", "subnet: n"+more) }
	for name, c := range map[string]struct {
		// moved has %s for the address.
		before, moved string
	}{
		"between machines":         {host("a", ", floatingIP: true") + host("b", ""), host("a", "") + host("b", ", floatingIP: %s")},
		"to a new machine":         {host("a", ", floatingIP: true"), host("a", "") + host("b", ", floatingIP: %s")},
		"from a removed machine":   {host("a", ", floatingIP: true") + host("b", ""), host("b", ", floatingIP: %s")},
		"to a load balancer":       {host("a", ", floatingIP: true") + balancer(""), host("a", "") + balancer(", floatingIP: %s")},
		"to a manifest of its own": {host("a", ", floatingIP: true"), host("a", "") + rig.Doc("FloatingIP/b", "floatingIP: %s")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			address := p.StatusOf(p.Apply(ground+c.before).Last, "FloatingIP/a").Object
			p.Apply(ground + fmt.Sprintf(c.moved, address.Name))

			plan := p.Try(ground + c.before).Last
			require.Equal(t, []string{address.ID}, ids(p, "floatingips"))
			require.Contains(t, rig.Steps(plan.Held), "delete FloatingIP/b")
			require.Contains(t, p.StatusOf(plan, "FloatingIP/b").Message, address.Name)

			// What the hold advises moves it back.
			back := p.Apply(ground + edit(t, c.before, "floatingIP: true", "floatingIP: "+address.Name))
			require.Equal(t, address.ID, p.ID(back, "FloatingIP/a"))
		})
	}
}

func TestAnAddressThatWasAskedForByNumberIsReleasedOnlyOnApproval(t *testing.T) {
	p := rig.Simulated(t)
	text := func(address string) string {
		return ground + rig.Doc("Machine/a", tiny+", subnet: n, floatingIP: "+address)
	}
	address := p.StatusOf(p.Apply(text("true")).Last, "FloatingIP/a").Object
	p.Apply(text(address.Name))
	require.Empty(t, writes(p, func() { p.Try(text("false")) }))
	p.Approve(text("false"))
	require.Empty(t, ids(p, "floatingips"))
}
