package promises

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func TestTwoRepositoriesWithOneOwnerDoNotDeleteEachOthersObjects(t *testing.T) {
	for name, c := range map[string]struct {
		// sources tell the two repositories apart, where the daemon reads Git. own is what only the second has.
		sources      [2]string
		own          string
		makerRemoves bool
	}{
		"the second drops it":                          {},
		"the second drops it, in Git":                  {sources: [2]string{"first", "other"}},
		"the first drops it, in Git":                   {sources: [2]string{"first", "other"}, makerRemoves: true},
		"the first drops it, and sees others' objects": {own: rig.Doc("Network/own", ""), makerRemoves: true},
	} {
		for _, shared := range []string{rig.Doc("Volume/data", "size: 1"), rig.Doc("Machine/db", machine), rig.Doc("LoadBalancer/l", "subnet: n")} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				first := rig.Simulated(t)
				second := rig.New(t, rig.Options{Beside: first})
				first.Guards.Source, second.Guards.Source = c.sources[0], c.sources[1]
				first.Apply(ground + shared)
				second.Apply(ground + shared + c.own)
				second.Idle(ground + shared + c.own)

				dropper, rest := second, ground+c.own
				if c.makerRemoves {
					dropper, rest = first, ground
				}
				require.Empty(t, writes(first, func() { require.NotEmpty(t, dropper.Try(rest).Last.Approval) }))
			})
		}
	}
}

func TestANewHostForTheSameRepositoryDeletesWithoutApproval(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.Source = resource.ShortHash("the repository")
	p.Apply(ground + rig.Doc("Machine/db", machine))
	p.LoseState()
	p.Idle(ground + rig.Doc("Machine/db", machine))
	p.Apply(ground)
	require.Empty(t, valuables(p))
}

func TestARepositoryThatMovesIsNotTakenForASecondOne(t *testing.T) {
	p, text := rig.Simulated(t), ground+rig.Doc("Volume/data", "size: 1")
	p.Guards.Source = resource.ShortHash("the old folder")
	p.Apply(text)
	p.Guards.Source = resource.ShortHash("the new folder")
	require.Equal(t, "its repository has moved", p.Apply(text).Done[0].Reason)
	p.LoseState()
	p.Idle(text)
	p.Apply(ground)
	require.Empty(t, valuables(p))
}

func TestThePortOfAHeldDuplicateServerStaysAlsoBeforeItIsBound(t *testing.T) {
	p, text := rig.Simulated(t), ground+rig.Doc("Machine/m", tiny+", subnet: n")
	result := p.Apply(text)
	// What a second daemon makes in the same instant: the same markers on other objects.
	server := p.ByHand(client.Compute, http.MethodGet, "servers/"+p.ID(result, "Server/m"), nil)["server"].(object)
	port := p.ByHand(client.Network, http.MethodGet, "ports/"+p.ID(result, "Port/m-0"), nil)["port"].(object)
	p.Make(client.Network, "ports", "port", object{"name": "m-0", "network_id": port["network_id"], "description": port["description"]})
	p.Make(client.Compute, "servers", "server", object{
		"name": "m", "flavorRef": p.StatusOf(result.Last, "Server/m").Object.Outputs["flavor"], "imageRef": server["image"].(object)["id"],
		"networks": "none", "metadata": server["metadata"],
	})
	require.Empty(t, writes(p, func() {
		require.Equal(t, []string{"delete Port/m-0", "delete Server/m"}, rig.Steps(p.Try(text).Last.Held))
	}))
	p.Approve(text)
	require.Equal(t, []string{p.ID(result, "Server/m")}, ids(p, "servers"))
}
