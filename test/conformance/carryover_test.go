package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// neighbour returns the ID of another project of the same cloud.
func neighbour(p *rig.Project) string {
	if p.Sim != nil {
		return p.Sim.ProjectID("neighbour")
	}
	project, err := rig.New(p.T, rig.Options{}).Clouds[""].Login(p.T.Context())
	require.NoError(p.T, err)
	return project.ID
}

func TestAReplacedFlavorKeepsItsProjectsAndOthersExtraSpecs(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name, other := "Flavor/"+p.Name, neighbour(p)
	flavor := func(more string) string { return rig.Doc(name, "vcpus: 1, disk: 1, "+more) }
	old := p.ID(p.Apply(flavor("ram: 128, isPublic: false, extraSpecs: {changed: a, dropped: a}")), name)
	p.ByHand(client.Compute, http.MethodPost, "flavors/"+old+"/action", attrs{"addTenantAccess": attrs{"tenant": other}})
	p.ByHand(client.Compute, http.MethodPost, "flavors/"+old+"/os-extra_specs", attrs{"extra_specs": attrs{"theirs": "a"}})

	larger := flavor("ram: 256, isPublic: false, extraSpecs: {changed: b}")
	id := p.ID(p.Apply(larger), name)
	require.NotEqual(t, old, id)
	access := p.ByHand(client.Compute, http.MethodGet, "flavors/"+id+"/os-flavor-access", nil)
	assert.Equal(t, []string{other}, column(access["flavor_access"], "tenant_id"))
	assert.Equal(t, attrs{"changed": "b", "theirs": "a"}, p.ByHand(client.Compute, http.MethodGet, "flavors/"+id+"/os-extra_specs", nil)["extra_specs"])
	p.Idle(larger)
	p.Apply(flavor("ram: 256, isPublic: true"))
}

func TestAReplacedImageIsSharedWithTheSameProjects(t *testing.T) {
	p := anyCloud(t)
	other := neighbour(p)
	old := p.ID(p.Apply(rig.Doc("Image/i", "content: "+diskContent("one"))), "Image/i")
	p.ByHand(client.Image, http.MethodPost, "images/"+old+"/members", attrs{"member": other})
	id := p.ID(p.Apply(rig.Doc("Image/i", "content: "+diskContent("two"))), "Image/i")
	require.NotEqual(t, old, id)
	assert.Equal(t, []string{other}, column(p.ByHand(client.Image, http.MethodGet, "images/"+id+"/members", nil)["members"], "member_id"))
}

// Only a change of zones replaces a network, and the lab has none, so this calls the driver as the executor does.
func TestANetworksPoliciesForSingleProjectsPassToItsSuccessor(t *testing.T) {
	p := anyCloud(t)
	other := neighbour(p)
	made := p.Apply(rig.Doc("Network/old", "") + rig.Doc("Network/new", ""))
	old, heir := p.StatusOf(made.Last, "Network/old").Object, p.StatusOf(made.Last, "Network/new").Object
	p.Make(client.Network, "rbac-policies", "rbac_policy", attrs{"object_type": "network", "object_id": old.ID, "action": "access_as_shared", "target_tenant": other})

	trustee := p.Clouds[""]
	entries, err := trustee.ReadCarryover(t.Context(), resource.Write{Spec: old.Spec, Object: old})
	require.NoError(t, err)
	for range 2 { // as after a kill
		require.NoError(t, trustee.GrantCarryover(t.Context(), heir, entries))
	}
	policies := p.ByHand(client.Network, http.MethodGet, "rbac-policies?object_id="+heir.ID, nil)["rbac_policies"]
	assert.Equal(t, []string{"access_as_shared " + other}, column(policies, "action", "target_tenant"))
}
