package promises

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnORCImportFindsWhatTheRepositoryManagesOnlyIfNothingElseMatches(t *testing.T) {
	p := rig.Simulated(t)
	managed := orcManaged("Network", "ours", "description: blue")
	imported := orcImport("Network", "found", "description: blue") + orcManaged("Port", "user", "networkRef: found")

	result := p.Apply(managed + imported)
	assert.Equal(t, p.ID(result, "Network/ours"), p.ID(result, "Network/found"))
	p.Idle(managed + imported)
	p.LoseState()
	p.Idle(managed + imported)

	native := "--- {apiVersion: osgitops/v1, kind: Network, metadata: {name: native}, existing: {description: blue}}\n"
	p.StaysUnwritten(managed+imported+native, "Network/native", planner.Waiting, "Network/ours is managed here")

	second := orcImport("Network", "second", "description: blue")
	both := managed + imported + orcManaged("Network", "also", "description: blue")
	p.Apply(both)
	p.StaysUnwritten(both+second, "Network/second", planner.Failed, "there is more than one network")

	theirs := p.Make(client.Network, "networks", "network", map[string]any{"name": "theirs", "description": "blue"})
	result = p.Apply(both + second)
	assert.Equal(t, theirs, p.ID(result, "Network/second"))
	assert.Equal(t, p.ID(result, "Network/ours"), p.ID(result, "Network/found"), "a result is kept")
}

func TestWhatUsesAnORCImportFollowsTheReplacementOfItsObject(t *testing.T) {
	p := rig.Simulated(t)
	estate := func(cidr string) string {
		return orcManaged("Network", "n", "") + orcManaged("Port", "a", "networkRef: n, addresses: [{subnetRef: found}]") +
			orcImport("Subnet", "found", "name: ours") + orcManaged("Subnet", "ours", "networkRef: n, ipVersion: 4, cidr: "+cidr)
	}
	first := p.Apply(estate("10.0.0.0/24"))
	for _, cidr := range []string{"10.0.0.0/23", "10.9.0.0/24"} { // the first overlaps the old one, which must go first
		result := p.Apply(estate(cidr))
		assert.NotEqual(t, p.ID(first, "Subnet/ours"), p.ID(result, "Subnet/ours"))
		assert.Equal(t, p.ID(result, "Subnet/ours"), p.ID(result, "Subnet/found"))
		assert.Equal(t, p.ID(first, "Port/a"), p.ID(result, "Port/a"))
		p.Idle(estate(cidr))
	}
}

func TestAnORCImportDoesNotKeepAnObjectWhoseManifestIsRemoved(t *testing.T) {
	p := rig.Simulated(t)
	rest := orcImport("Network", "found", "name: ours") + orcManaged("Network", "other", "")
	p.Apply(rest + orcManaged("Network", "ours", ""))

	result := p.Try(rest + orcManaged("Port", "late", "networkRef: found"))
	require.Equal(t, []string{"delete Network/ours"}, rig.Steps(result.Done))
	assert.Contains(t, p.StatusOf(result.First, "Network/found").Message, "Network/ours is being removed")
	assert.Equal(t, planner.Waiting, p.StatusOf(result.Last, "Port/late").State)
}

func TestAnORCImportGoesOnWithAnObjectThatIsDetached(t *testing.T) {
	p := rig.Simulated(t)
	rest := orcImport("Network", "found", "name: ours") + orcManaged("Port", "user", "networkRef: found")
	id := p.ID(p.Apply(rest+orcDoc("Network", "ours", "resource: {}, managedOptions: {onDelete: detach}")), "Network/ours")

	result := p.Apply(rest)
	assert.Equal(t, []string{"release Network/ours"}, rig.Steps(result.Done))
	assert.Equal(t, id, p.ID(result, "Network/found"))
}

func TestAnORCImportCanBeFoundThroughAnother(t *testing.T) {
	p := rig.Simulated(t)
	estate := orcImport("Trunk", "found", "portRef: parent") + orcImport("Port", "parent", "name: a") + orcManaged("Network", "n", "") +
		orcManaged("Port", "a", "networkRef: n") + orcManaged("Trunk", "t", "portRef: parent") +
		orcManaged("Port", "b", "networkRef: n") + orcManaged("Trunk", "other", "portRef: b")
	result := p.Apply(estate)
	assert.Equal(t, p.ID(result, "Trunk/t"), p.ID(result, "Trunk/found"))
	p.Idle(estate)
}

func TestAnORCImportDoesNotKeepARoleThatGitTakesAway(t *testing.T) {
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	const assignment = "roleRef: r, userRef: u, projectRef: p"
	rest := orcImport("RoleAssignment", "a-found", assignment) + orcManaged("Role", "r", "") + orcManaged("User", "u", "") + orcManaged("Project", "p", "")
	both := rest + orcManaged("RoleAssignment", "given", assignment)
	result := p.Apply(both)
	require.Equal(t, p.ID(result, "RoleAssignment/given"), p.ID(result, "RoleAssignment/a-found"))
	p.Idle(both)

	result = p.Try(rest)
	assert.Equal(t, []string{"delete RoleAssignment/given"}, rig.Steps(result.Done))
	assert.Equal(t, planner.Waiting, p.StatusOf(result.Last, "RoleAssignment/a-found").State)
}
