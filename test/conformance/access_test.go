package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(accessRows)

// sortedColumn returns a sorted line for each entry of a listing, with the values of some attributes.
func sortedColumn(p *rig.Project, service client.Service, path, key string, names ...string) []string {
	return slices.Sorted(slices.Values(column(p.ByHand(service, http.MethodGet, path, nil)[key], names...)))
}

func flavorProjects(p *rig.Project, id string) []string {
	return sortedColumn(p, client.Compute, "flavors/"+id+"/os-flavor-access", "flavor_access", "tenant_id")
}

func typeProjects(p *rig.Project, id string) []string {
	return sortedColumn(p, client.Volume, "types/"+id+"/os-volume-type-access", "volume_type_access", "project_id")
}

func addFlavorProject(p *rig.Project, id, project string) {
	p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/action", attrs{"addTenantAccess": attrs{"tenant": project}})
}

// countOf checks how many projects a list has.
func countOf(list func(*rig.Project, string) []string, count int) func(*rig.Project, string) {
	return func(p *rig.Project, id string) { assert.Len(p.T, list(p, id), count) }
}

// Glance and Neutron take any ID, and a member cannot tell whether it is a project's.
const (
	someProject  = "0123456789abcdef0123456789abcdef"
	otherProject = "fedcba9876543210fedcba9876543210"
)

func sharedWith(projects ...string) string {
	var entries []string
	for _, project := range projects {
		entries = append(entries, "{project: {existing: "+project+"}}")
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func accessRows() []row {
	team := rig.Doc("Project/NAME-team", "")
	return []row{{
		kind: "Flavor", title: "for some projects", admin: true, context: team,
		spec:  fields{"vcpus": "1", "ram": "128", "isPublic": "false", "projects": "[NAME-team]"},
		check: countOf(flavorProjects, 1),
		changes: []change{
			{set: fields{"ram": "256"}, replaces: true, check: countOf(flavorProjects, 1)},
			{set: fields{"projects": "[]"}, check: countOf(flavorProjects, 0)},
		},
		drift: func(p *rig.Project, id string) { addFlavorProject(p, id, p.Session().ProjectID) },
	}, {
		kind: "VolumeType", title: "for some projects", admin: true, context: team,
		spec:  fields{"isPublic": "false", "projects": "[NAME-team]"},
		check: countOf(typeProjects, 1),
		changes: []change{
			{set: fields{"isPublic": "true", "projects": ""}},
			{set: fields{"isPublic": "false"}, check: countOf(typeProjects, 0)}, // no old entry comes back
			{set: fields{"projects": "[NAME-team]"}, check: countOf(typeProjects, 1)},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Volume, http.MethodPost, "types/"+id+"/action", attrs{"addProjectAccess": attrs{"project": someProject}})
		},
	}}
}

func TestAFlavorsListFollowsGitAndLeavesOthersEntriesOnceItIsLeftOut(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name, team, other := "Flavor/"+p.Name, p.Name+"-team", neighbour(p)
	flavor := func(more string) string {
		return rig.Doc("Project/"+team, "") + rig.Doc(name, "vcpus: 1, isPublic: false, "+more)
	}
	listed := flavor("ram: 128, projects: [" + team + "]")
	made := p.Apply(listed)
	id, teamID := p.ID(made, name), p.ID(made, "Project/"+team)

	addFlavorProject(p, id, other)
	p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/action", attrs{"removeTenantAccess": attrs{"tenant": teamID}})
	for _, step := range p.Apply(listed).Done {
		assert.True(t, step.Drift, step.Key)
	}
	require.Equal(t, []string{teamID}, flavorProjects(p, id))

	p.Apply(flavor("ram: 128"))
	require.Empty(t, flavorProjects(p, id), "removing the field takes back what it gave")
	addFlavorProject(p, id, other)
	p.Idle(flavor("ram: 128"))

	// A revert that both replaces the flavor and drops the field must not carry Git's entry over.
	p.Apply(flavor("ram: 128, projects: [" + team + "]"))
	addFlavorProject(p, id, other)
	id = p.ID(p.Apply(flavor("ram: 256")), name)
	assert.Equal(t, []string{other}, flavorProjects(p, id))
}

func TestAProjectIsDeletedOnlyAfterItsAccessIsRemoved(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	flavor := func(projects string) string {
		return rig.Doc("Flavor/big", "vcpus: 1, ram: 128, isPublic: false, projects: "+projects)
	}
	id := p.ID(p.Apply(rig.Doc("Project/shop", "")+flavor("[shop]")), "Flavor/big")

	p.Guards.ApproveAll = true
	ops := p.Plan(flavor("[]")).Ops
	i := slices.IndexFunc(ops, func(op *planner.Op) bool { return op.Key.Kind == "Project" })
	require.NotEqual(t, -1, i)
	assert.True(t, slices.ContainsFunc(ops[i].After, func(first *planner.Op) bool { return first.Key.Kind == "FlavorAccess" }))
	p.Apply(flavor("[]"))
	assert.Empty(t, flavorProjects(p, id))
}

func TestAnIdlePassReadsOnlyTheListsThatManifestsState(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.StopTranscript()
	idleRequests := func(stating int) int {
		text := rig.Doc("Project/shop", "")
		for i := range 100 {
			spec := "vcpus: 1, ram: 128, isPublic: false"
			if i < stating {
				spec += ", projects: [shop]"
			}
			text += rig.Doc(fmt.Sprintf("Flavor/f%d", i), spec)
		}
		p.Apply(text)
		before := p.Requests()
		p.Idle(text)
		return p.Requests() - before
	}
	without := idleRequests(0)
	assert.Equal(t, without+100, idleRequests(100))
	assert.Equal(t, without+3, idleRequests(3))
	assert.Equal(t, without, idleRequests(0))
}

func TestAWrongProjectStopsOnlyItsOwnEntry(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	shop := p.Sim.ProjectID("shop")
	result := p.Try(rig.Doc("VolumeType/fast", "isPublic: false, projects: [{existing: shop}, {existing: shpo}, {existing: "+someProject+"}]"))
	assert.Equal(t, []string{shop}, typeProjects(p, p.ID(result, "VolumeType/fast")))
	assert.Contains(t, p.StatusOf(result.Last, "VolumeTypeAccess/fast:shpo (existing)").Message, `did you mean "shop"`)
	assert.Contains(t, p.StatusOf(result.Last, "VolumeTypeAccess/fast:"+someProject).Message, "the cloud has no project with the ID")
}
