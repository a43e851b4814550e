package clouds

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
	"github.com/osgitops/osgitops/internal/openstack/simulator/keystone"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func simulatedAdmin(t *testing.T) *rig.Project {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.StopTranscript()
	return p
}

// withLDAP returns a cloud whose directory has the users ann and bob and the group staff, and the ID of that ann.
func withLDAP(t *testing.T) (*rig.Project, string) {
	p := simulatedAdmin(t)
	domain := p.Make(client.Identity, "domains", "domain", map[string]any{"name": "ldap"})
	p.Make(client.Identity, "users", "user", map[string]any{"name": "bob", "domain_id": domain})
	p.Make(client.Identity, "groups", "group", map[string]any{"name": "staff", "domain_id": domain})
	p.Make(client.Identity, "users", "user", map[string]any{"name": "ann"})
	ann := p.Make(client.Identity, "users", "user", map[string]any{"name": "ann", "domain_id": domain})
	p.Sim.SetHabits(keystone.LDAPDomain)
	return p, ann
}

func TestUsersAndGroupsInLDAPAreFoundByNameAndDomain(t *testing.T) {
	p, ann := withLDAP(t)
	shop := rig.Doc("Project/shop", `roles: [
		{user: {existing: {name: ann, fields: {domain: ldap}}}, role: member},
		{group: {existing: {name: staff, fields: {domain: ldap}}}, role: reader}]`)
	assert.Contains(t, p.ID(p.Apply(shop), "RoleAssignment/shop:member for user ann@ldap"), ann)
	p.Idle(shop)
	p.LoseState()
	p.Idle(shop)
	assert.Len(t, p.Apply(rig.Doc("Project/shop", "roles: []")).Done, 3)
}

func TestATruncatedDirectoryFailsTheListing(t *testing.T) {
	p, _ := withLDAP(t)
	plan := p.Plan(rig.Doc("Project/shop", `roles: [{user: {existing: {namePattern: "*", fields: {domain: ldap}}}, role: member}]`))
	assert.Contains(t, fmt.Sprint(plan.Errors), "cut the listing short")
	assert.Equal(t, []string{"create Project/shop"}, rig.Steps(plan.Steps))
}

func TestADomainThatThePlainListingLeavesOutKeepsItsUsersAndGroups(t *testing.T) {
	p, _ := withLDAP(t)
	corp := rig.Doc("Domain/corp", "")
	all := corp + rig.Doc("User/ann", "domain: corp") + rig.Doc("User/bob", "domain: corp") + rig.Doc("Group/staff", "domain: corp, members: [ann, bob]")
	p.Apply(all)
	p.LoseState()
	p.Idle(all)
	p.Sim.ResetRequests()
	p.Idle(all)
	byID := func(r simulator.Request) bool {
		return strings.HasPrefix(r.Path, "/v3/users/") && !strings.HasSuffix(r.Path, "/groups")
	}
	assert.False(t, slices.ContainsFunc(p.Sim.Requests(), byID), "the domain is listed once, and no user by itself")
	assert.Equal(t, []string{"delete Group/staff", "delete User/ann", "delete User/bob"}, rig.Steps(p.Approve(corp).Done))
}

func TestARefusalThatQuotesAPasswordDoesNotShowIt(t *testing.T) {
	p := simulatedAdmin(t)
	p.UseSecretKey("a key that only tests use")
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method != http.MethodPost || r.Path != "/v3/users" {
			return forward()
		}
		const body = `{"error": {"code": 400, "title": "Bad Request", "message": "Invalid input: 'a \"quoted\" <horse>'"}}`
		return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(body)}
	})
	result := p.Try(rig.Doc("Secret/ann", `stringData: {value: 'a "quoted" <horse>'}`) + rig.Doc("User/ann", "password: {secret: ann}"))
	status := p.StatusOf(result.Last, "User/ann")
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, "Invalid input: '[hidden]'")
}

func TestAnIdlePassForAHundredTeamsAsksKeystoneNineTimes(t *testing.T) {
	p := simulatedAdmin(t)
	var teams strings.Builder
	for i := range 100 {
		team := rig.Doc("User/N", "") + rig.Doc("Group/N", "members: [N]") + rig.Doc("Project/N", "roles: [{group: N, role: member}]")
		teams.WriteString(strings.NewReplacer(`"N"`, fmt.Sprint("team-", i), "[N]", fmt.Sprint("[team-", i, "]"), " N,", fmt.Sprint(" team-", i, ",")).Replace(team))
	}
	asked := func(manifests string) (paths []string) {
		p.Apply(manifests)
		p.Sim.ResetRequests()
		p.Idle(manifests)
		for _, r := range p.Sim.Requests() {
			if r.Service == simulator.Identity {
				paths = append(paths, r.String())
			}
		}
		return paths
	}
	require.Len(t, asked(teams.String()), 9)
	assert.Len(t, asked(teams.String()+rig.Doc("Group/idle", "members: [team-1]")), 10, "a group with no role is asked by itself")

	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Query.Has("effective") && !r.Query.Has("user.id") {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	assert.Len(t, asked(teams.String()), 109, "so is every group where Keystone does not expand the roles")
}

func TestARoleThatWasGivenJustBeforeAKillIsTakenBackWithItsManifest(t *testing.T) {
	p := simulatedAdmin(t)
	rest := rig.Doc("User/ann", "") + rig.Doc("Group/staff", "")
	p.Apply(rest)
	given := len(p.Sim.Objects("", "role_assignments"))
	require.True(t, p.Kill(rest+rig.Doc("RoleAssignment/ann", "user: ann, role: admin, system: true"), "", 1, true))
	require.Len(t, p.Sim.Objects("", "role_assignments"), given+1)
	p.Apply(rest)
	assert.Len(t, p.Sim.Objects("", "role_assignments"), given)
}

func TestARoleOnTheSystemIsSeenAlthoughKeystonesCachedListingLacksIt(t *testing.T) {
	p := simulatedAdmin(t)
	p.Sim.SetHabits(keystone.CachesAssignments)
	staff := rig.Doc("Group/staff", "")
	all := staff + rig.Doc("RoleAssignment/staff", "group: staff, role: reader, system: true")
	given := len(p.Sim.Objects("", "role_assignments"))
	p.Apply(all)
	p.Idle(all)
	require.Len(t, p.Sim.Objects("", "role_assignments"), given+1)
	p.Apply(staff)
	assert.Len(t, p.Sim.Objects("", "role_assignments"), given)
}
