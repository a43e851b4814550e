package promises

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

func operatorOfTwoTeams(t *testing.T) (p *rig.Project, shop, blog string) {
	p = rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	return p, p.Sim.ProjectID("shop"), p.Sim.ProjectID("blog")
}

// grantees returns the projects that may use the flavor "big", and those that any RBAC policy names.
func grantees(p *rig.Project) (projects []string) {
	for _, flavor := range p.Sim.Objects("", "flavors") {
		if flavor["name"] != "big" {
			continue
		}
		for _, entry := range p.ByHand(client.Compute, http.MethodGet, fmt.Sprintf("flavors/%s/os-flavor-access", flavor["id"]), nil)["flavor_access"].([]any) {
			projects = append(projects, fmt.Sprint(entry.(map[string]any)["tenant_id"]))
		}
	}
	for _, policy := range p.Sim.Objects("", "rbac_policies") {
		projects = append(projects, fmt.Sprint(policy["target_tenant"]))
	}
	return projects
}

func sharedEstate(size int, team string) string {
	flavor := fmt.Sprintf("vcpus: %d, ram: 128, isPublic: false", size)
	network := fmt.Sprintf("provider: {type: vlan, physicalNetwork: physnet1, segmentationID: %d}", size)
	if team != "" {
		flavor += ", projects: [{existing: " + team + "}]"
		network += ", sharedWith: [{project: {existing: " + team + "}}]"
	}
	return rig.Doc("Flavor/big", flavor) + rig.Doc("Network/lan", network)
}

func TestAKillAroundAnyWriteAndThenARevertLeavesNoAccessOpen(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2} { // the second replaces both objects too
		for kill, killed := 0, true; killed; kill++ {
			p, _, _ := operatorOfTwoTeams(t)
			p.Apply(sharedEstate(1, ""))
			killed = p.Kill(sharedEstate(size, "shop"), "", 1+kill/2, kill%2 == 1)
			p.Apply(sharedEstate(1, ""))
			require.Empty(t, grantees(p), "size %d, kill %d", size, kill)
		}
	}
}

func TestAKillAroundAnyWriteOfAReplacementEndsWithTheAccessThatGitStates(t *testing.T) {
	t.Parallel()
	for _, team := range []string{"blog", ""} {
		for kill, killed := 0, true; killed; kill++ {
			p, _, blog := operatorOfTwoTeams(t)
			p.Apply(sharedEstate(1, "shop"))
			killed = p.Kill(sharedEstate(2, team), "", 1+kill/2, kill%2 == 1)
			p.Apply(sharedEstate(2, team))
			want := map[string][]string{"blog": {blog, blog}}[team]
			require.Equal(t, want, grantees(p), "team %q, kill %d", team, kill)
		}
	}
}

func TestAFlavorThatIsPutBackHasItsProjectsAgain(t *testing.T) {
	t.Parallel()
	p, shop, _ := operatorOfTwoTeams(t)
	flavor := func(vcpus int) string {
		return rig.Doc("Flavor/big", fmt.Sprintf("vcpus: %d, ram: 128, isPublic: false, projects: [{existing: shop}]", vcpus))
	}
	p.Apply(flavor(1))
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(string(r.Body), `"vcpus":2`) {
			return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(`{"badRequest": {"message": "no"}}`)}
		}
		return serve()
	})
	require.NotEmpty(t, rig.Troubles(p.Try(flavor(2)).Last))
	assert.Equal(t, []string{shop}, grantees(p))
}

func TestAListThatCannotBeReadIsNotTakenForAnEmptyOne(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError} {
		p, shop, _ := operatorOfTwoTeams(t)
		p.Apply(sharedEstate(1, "shop"))
		p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, "/os-flavor-access") || strings.HasSuffix(r.Path, "/rbac-policies") {
				return &simulator.Reply{Status: status, Body: []byte("<h1>No</h1>")}
			}
			return serve()
		})
		require.NotEmpty(t, p.Try(sharedEstate(1, "")).Last.Errors, status)
		p.Sim.SetHook(nil)
		require.Equal(t, []string{shop, shop}, grantees(p))
		p.Apply(sharedEstate(1, ""))
		assert.Empty(t, grantees(p), "the records outlived the failure")
	}
}

func TestAPreviewReadsTheListsThatOnlyItsBranchStates(t *testing.T) {
	t.Parallel()
	p, _, blog := operatorOfTwoTeams(t)
	other := rig.Doc("Flavor/other", "vcpus: 1, ram: 128, isPublic: false, projects: [{existing: shop}]")
	id := p.ID(p.Apply(other+sharedEstate(1, "")), "Flavor/big")
	p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/action", map[string]any{"addTenantAccess": map[string]any{"tenant": blog}})

	snapshot := p.Try(other + sharedEstate(1, "")).Snapshot
	plan, err := p.Preview(t.Context(), snapshot, reconcile.Request{Desired: p.Load(other + sharedEstate(1, "shop")), Guards: p.Guards})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(rig.Steps(plan.Steps), "\n"), "delete FlavorAccess/big:"+id+"/project/"+blog)
}
