package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/keystone"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// operatorsWork builds a cloud without the program. It is always simulated, since an export of it takes in every project.
type operatorsWork struct {
	*handiwork
	shop, corp, staff string
}

func (w *operatorsWork) identity(key string, object attrs) string {
	return w.Make(client.Identity, key+"s", key, object)
}

func (w *operatorsWork) grant(place, actor, role string) {
	w.ByHand(client.Identity, http.MethodPut, place+"/"+actor+"/roles/"+role, nil)
}

func newOperatorsWork(t *testing.T) *operatorsWork {
	t.Parallel()
	w := &operatorsWork{handiwork: &handiwork{Project: rig.New(t, rig.Options{Admin: true, Owner: "operator", Simulator: &simulator.Options{}})}}
	w.StopTranscript()
	w.corp = w.identity("domain", attrs{"name": "corp"})
	w.identity("domain", attrs{"name": "vacant"})
	w.shop = w.identity("project", attrs{"name": "shop", "description": "The shop team", "domain_id": "default"})
	w.identity("project", attrs{"name": "Shop Tests", "parent_id": w.shop, "domain_id": "default", "enabled": false})
	w.identity("project", attrs{"name": "shop", "domain_id": w.corp})
	w.identity("project", attrs{"name": "service", "domain_id": "default"})
	w.identity("project", attrs{"name": "stack-1", "description": "Heat stack user project", "domain_id": w.corp})

	ann, corpAnn := w.identity("user", attrs{"name": "ann", "password": "never exported"}), w.identity("user", attrs{"name": "ann", "domain_id": w.corp})
	bob := w.identity("user", attrs{"name": "bob"})
	w.staff = w.identity("group", attrs{"name": "staff"})
	for _, user := range []string{bob, corpAnn} {
		w.ByHand(client.Identity, http.MethodPut, "groups/"+w.staff+"/users/"+user, nil)
	}
	admins, auditor := w.identity("group", attrs{"name": "admins"}), w.identity("role", attrs{"name": "auditor"})
	w.identity("role", attrs{"name": "local", "domain_id": w.corp})
	w.grant("projects/"+w.shop, "groups/"+w.staff, w.find(client.Identity, "roles", "member"))
	w.grant("projects/"+w.shop, "users/"+ann, auditor)
	w.grant("domains/"+w.corp, "users/"+bob, w.find(client.Identity, "roles", "reader"))
	w.grant("projects/"+w.Session().ProjectID, "groups/"+admins, w.find(client.Identity, "roles", "admin"))

	w.ByHand(client.Compute, http.MethodPut, "os-quota-sets/"+w.shop, attrs{"quota_set": attrs{"cores": 64}})
	w.ByHand(client.Network, http.MethodPut, "quotas/"+w.shop, attrs{"quota": attrs{"floatingip": 4}})

	backbone := w.neutron("network", attrs{"name": "backbone", "shared": true, "project_id": w.shop})
	subnet := w.neutron("subnet", attrs{"name": "backbone", "network_id": backbone, "cidr": "10.50.0.0/24", "ip_version": 4, "project_id": w.shop})
	router := w.neutron("router", attrs{"name": "inner", "project_id": w.shop})
	w.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", attrs{"subnet_id": subnet})
	w.neutron("network", attrs{"name": "uplink", "router:external": true})
	w.neutron("network", attrs{"name": "private", "project_id": w.shop})
	peering := w.neutron("network", attrs{"name": "peering", "project_id": w.shop})
	w.Make(client.Network, "rbac-policies", "rbac_policy",
		attrs{"object_type": "network", "object_id": peering, "action": "access_as_shared", "target_tenant": w.find(client.Identity, "projects", "Shop Tests")})
	return w
}

// identities is all that Keystone has, by ID, and the cloud's networks and subnets.
func (w *operatorsWork) identities() (lines []string) {
	for service, collections := range map[client.Service][]string{
		client.Identity: {"domains", "projects", "users", "groups", "roles"}, client.Network: {"networks", "subnets", "routers", "ports"},
	} {
		for _, collection := range collections {
			for _, o := range w.ByHand(service, http.MethodGet, collection, nil)[collection].([]any) {
				lines = append(lines, fmt.Sprint(collection, o.(attrs)["id"], o.(attrs)["name"], o.(attrs)["enabled"]))
			}
		}
	}
	for _, assignment := range w.ByHand(client.Identity, http.MethodGet, "role_assignments?effective=true", nil)["role_assignments"].([]any) {
		lines = append(lines, fmt.Sprint(assignment))
	}
	for _, assignment := range w.ByHand(client.Identity, http.MethodGet, "role_assignments", nil)["role_assignments"].([]any) {
		lines = append(lines, fmt.Sprint(assignment))
	}
	lines = append(lines, fmt.Sprint(w.ByHand(client.Compute, http.MethodGet, "os-quota-sets/"+w.shop, nil)))
	slices.Sort(lines)
	return lines
}

// adoptCloud holds that applying the export adopts and does nothing else.
func (w *operatorsWork) adoptCloud() (*export.Result, string) {
	w.T.Helper()
	before := w.identities()
	result, text := exported(w.Project, export.Options{Owner: w.Owner, AllProjects: true})
	plan := w.Plan(text)
	require.Empty(w.T, slices.Concat(plan.Later, plan.Held), text)
	require.NotEmpty(w.T, plan.Steps)
	for _, step := range plan.Steps {
		require.Equal(w.T, planner.Adopt, step.Action, "%s in\n%s", step.Key, text)
		require.Empty(w.T, step.Changes, step.Key)
	}
	w.Apply(text)
	w.Idle(text)
	require.Equal(w.T, before, w.identities())
	return result, text
}

func TestARunningCloudIsAdoptedWithNothingChanged(t *testing.T) {
	w := newOperatorsWork(t)
	result, text := w.adoptCloud()
	require.Subset(t, slices.Collect(maps.Keys(result.Files)), []string{
		"project-shop.yaml", "project-corp-shop.yaml", "project-shop-tests.yaml", "domains.yaml", "groups.yaml", "roles.yaml", "role-assignments.yaml",
		"network-backbone.yaml", "network-uplink.yaml", "network-peering.yaml",
	})
	for _, want := range []string{
		"cores: 64", "floatingIPs: 4", "enabled: false", "name: auditor", "name: local", "{role: member, group: staff}", "{existing: bob}",
		"domain: corp}", "shared: true", "{project: shop-tests}", "external: true", "cidr: 10.50.0.0/24", "\nproject: shop\n", "name: admin-admin-admins", "name: corp-reader-bob",
	} {
		require.Contains(t, text, want)
	}
	for _, unwanted := range []string{
		"kind: User", "never exported", "name: private", "router", "instances", "ignoreFields",
		"name: admin\n", "name: member\n", "name: service\n", "name: Default\n", "name: vacant", "name: stack-1",
	} {
		require.NotContains(t, text, unwanted)
	}
	require.Contains(t, result.Notes, "looked up, since the cloud's services log in to it")

	_, again := exported(w.Project, export.Options{Owner: w.Owner, AllProjects: true})
	w.Idle(again)
}

func TestRemovingEveryFileOfAnExportedCloudDeletesNothing(t *testing.T) {
	for name, stateIsLost := range map[string]bool{"with the state": false, "without it": true} {
		t.Run(name, func(t *testing.T) {
			w := newOperatorsWork(t)
			w.adoptCloud()
			before := w.identities()
			if stateIsLost {
				w.LoseState()
			}
			w.Guards.ApproveAll = true
			w.Try("")
			require.Equal(t, before, w.identities())
		})
	}
}

func TestUsersOfADomainThatKeystoneDoesNotListAreStillFoundByAnExport(t *testing.T) {
	w := newOperatorsWork(t)
	w.grant("projects/"+w.shop, "users/"+w.identity("user", attrs{"name": "carol", "domain_id": w.corp}), w.find(client.Identity, "roles", "reader"))
	w.Sim.SetHabits(keystone.LDAPDomain)
	_, text := w.adoptCloud()
	require.Contains(t, text, "name: carol")
	require.NotContains(t, text, "ignoreFields")
}

func TestAnExportOfTheCloudLeavesAnotherOwnersGroupAndItsRolesAlone(t *testing.T) {
	w := newOperatorsWork(t)
	other := rig.New(t, rig.Options{Admin: true, Owner: "other", Beside: w.Project})
	other.StopTranscript()
	other.Apply(rig.Doc("Group/theirs", "") + rig.Doc("RoleAssignment/theirs", "group: theirs, role: reader, system: true"))
	_, withoutOwner := exported(w.Project, export.Options{AllProjects: true})
	require.NotContains(t, withoutOwner, "theirs")
	result, text := w.adoptCloud()
	require.NotContains(t, text, "theirs")
	require.Contains(t, result.Notes, `left out: the owner "other" has it`)
}

func TestAnAdminsPlainExportHasNothingOfKeystonesOrOfAnotherProject(t *testing.T) {
	w := newOperatorsWork(t)
	_, text := exported(w.Project, export.Options{})
	require.Contains(t, text, "name: uplink")
	for _, unwanted := range []string{"Project", "Domain", "User", "Group\n", "Role", "project:", "backbone", "onDelete"} {
		require.NotContains(t, text, unwanted)
	}
}

func TestAnExportOfAllProjectsNeedsAnAdminAndEveryListing(t *testing.T) {
	w := newOperatorsWork(t)
	member := rig.New(t, rig.Options{Beside: w.Project})
	_, err := export.Project(t.Context(), member.Observer, export.Options{AllProjects: true})
	require.ErrorContains(t, err, "--all-projects needs an admin's credentials")

	for _, path := range []string{"/role_assignments", "/os-quota-sets/" + w.shop, "/groups/" + w.staff + "/users"} {
		w.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, path) {
				return &simulator.Reply{Status: http.StatusBadRequest}
			}
			return forward()
		})
		_, err = export.Project(t.Context(), w.Observer, export.Options{AllProjects: true})
		require.ErrorContains(t, err, "nothing was written", path)
	}
}
