package migration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnOperatorsStateIsTakenOverWithTheProjectsThatItMade(t *testing.T) {
	t.Parallel()
	s := site{rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})}
	identity := func(key, name string) string {
		return s.Make(client.Identity, key+"s", key, attrs{"name": name})
	}
	team, bare, stranger := identity("project", "The team"), identity("project", "bare"), identity("project", "stranger")
	ann, bob, group, role := identity("user", "ann"), identity("user", "bob"), identity("group", "devs"), identity("role", "auditor")
	for _, path := range []string{
		"groups/" + group + "/users/" + ann, "projects/" + team + "/groups/" + group + "/roles/" + role,
		"projects/" + bare + "/users/" + bob + "/roles/" + role, "projects/" + stranger + "/users/" + ann + "/roles/" + role,
	} {
		s.ByHand(client.Identity, http.MethodPut, path, nil)
	}
	s.ByHand(client.Compute, http.MethodPut, "os-quota-sets/"+team, attrs{"quota_set": attrs{"instances": 7}})
	inside, outside := s.neutron("network", attrs{"name": "inside", "project_id": team}), s.neutron("network", attrs{"name": "outside", "project_id": stranger})
	theirs := managed("networking_network_v2.outside", attrs{"id": outside, "tenant_id": stranger})

	e := s.fromState(stateOf(
		managed("identity_project_v3.team", team), managed("identity_project_v3.bare", bare), managed("identity_group_v3.devs", group),
		managed("identity_user_v3.ann", attrs{"id": ann, "password": "canary"}), managed("identity_role_v3.auditor", role),
		managed("identity_user_membership_v3.ann", attrs{"group_id": group, "user_id": ann}),
		managed("identity_role_assignment_v3.devs", attrs{"project_id": team, "group_id": group, "role_id": role}),
		managed("compute_quotaset_v2.team", attrs{"project_id": team}),
		managed("networking_network_v2.inside", attrs{"id": inside, "tenant_id": team}), theirs,
	))
	text := e.manifests()
	for _, want := range []string{"name: The team\n", "instances: 7", "group: devs", "members: [ann]", "project: team\n"} {
		require.Contains(t, text, want)
	}
	require.NotContains(t, text, "bob", "the state has no roles of that project")
	require.NotContains(t, text, "stranger", "the state lacks that role of ann's")
	require.Equal(t, []string{"openstack_networking_network_v2.outside"}, e.noted("not taken over"))
	require.ElementsMatch(t, []string{team, bare, group, ann, role, inside}, s.adopts(text))

	s.refuses("the state is of the project", stateOf(theirs), "--from-tfstate", "-")
}
