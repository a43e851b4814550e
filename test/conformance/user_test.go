package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	actors := rig.Doc("User/NAME-ann", "") + rig.Doc("User/NAME-bob", "") + rig.Doc("Group/NAME-staff", "")
	places := rig.Doc("Domain/NAME-corp", "") + rig.Doc("Project/NAME-shop", "")
	return []row{{
		kind: "User", admin: true, context: places + passwords("first secret", "second secret"),
		prepare: func(p *rig.Project) string {
			p.UseSecretKey("a key that only tests use")
			return ""
		},
		spec:  fields{"name": "NAME-ann", "description": "first", "email": "ann@example.org", "defaultProject": "NAME-shop", "password": "{secret: logins, key: ann}"},
		check: identityHas("user", "email", "ann@example.org"),
		changes: []change{
			{set: fields{"name": "NAME-renamed", "enabled": "false", "password": "{secret: logins, key: bob}"}, check: identityHas("user", "enabled", false)},
			{set: fields{"enabled": ""}, check: identityHas("user", "enabled", true)},
			{set: fields{"defaultProject": "", "email": ""}, check: identityHas("user", "default_project_id", nil)},
			{set: fields{"domain": "NAME-corp", "email": "ann@example.org"}, replaces: true},
		},
		drift: identityEdit("user", "email", "eve@example.org"),
	}, {
		kind: "Group", admin: true, context: actors + rig.Doc("Domain/NAME-corp", ""),
		spec:  fields{"description": "first", "members": "[NAME-ann]"},
		check: func(p *rig.Project, id string) { assert.Equal(p.T, []string{p.Name + "-ann"}, memberNames(p, id)) },
		changes: []change{
			{set: fields{"name": "NAME-renamed", "members": "[NAME-bob]"}},
			{set: fields{"domain": "NAME-corp"}, replaces: true, check: func(p *rig.Project, id string) {
				assert.Equal(p.T, []string{p.Name + "-bob"}, memberNames(p, id))
			}},
		},
		drift: identityEdit("group", "description", "by hand"),
	}, {
		kind: "Role", admin: true, context: rig.Doc("Domain/NAME-corp", ""),
		spec: fields{"description": "first"},
		changes: []change{
			{set: fields{"name": "NAME-renamed"}},
			{set: fields{"domain": "NAME-corp"}, replaces: true},
		},
		drift: identityEdit("role", "description", "by hand"),
	}, {
		kind: "RoleAssignment", admin: true, context: actors + places,
		spec: fields{"role": "member", "user": "NAME-ann", "project": "NAME-shop"},
		changes: []change{
			{set: fields{"role": "reader", "inherited": "true"}},
			{set: fields{"user": "", "group": "NAME-staff", "project": "", "domain": "NAME-corp"}},
			{set: fields{"domain": "", "inherited": "", "system": "true"}, check: func(p *rig.Project, id string) {
				_, group, _ := strings.Cut(id, "system/groups/")
				group, _, _ = strings.Cut(group, "/")
				assert.Len(p.T, p.ByHand(client.Identity, http.MethodGet, "role_assignments?group.id="+group, nil)["role_assignments"], 1)
			}},
		},
		drift:      func(p *rig.Project, id string) { p.ByHand(client.Identity, http.MethodDelete, id, nil) },
		noAdoption: "it is a part",
	}, {
		kind: "ApplicationCredential", title: "by references", admin: true,
		context: passwords("first-secret", "unused") + rig.Doc("Service/NAME-api", "type: NAME-api"),
		prepare: func(p *rig.Project) string {
			p.UseSecretKey("a key that only tests use")
			return ""
		},
		spec: fields{
			"user": "{existing: {name: admin, fields: {domain: Default}}}", "roleRefs": "[reader]", "secretFrom": "{secret: logins, key: ann}",
			"accessRules": "[{serviceRef: NAME-api, method: GET, path: /v1/**}]",
		},
		check: func(p *rig.Project, id string) {
			made := p.ByHand(client.Identity, http.MethodGet, credentialsPath(p)+"/"+id, nil)["application_credential"].(map[string]any)
			assert.Len(p.T, made["roles"], 1)
			assert.Contains(p.T, fmt.Sprint(made["access_rules"]), "service:"+p.Name+"-api")
		},
		changes:    []change{{set: fields{"roleRefs": "", "allRoles": "true", "accessRules": ""}, replaces: true}},
		noAdoption: "Keystone cannot take a marker off",
	}, {
		kind: "Project", title: "with roles", admin: true, context: actors,
		spec:    fields{"name": "NAME-shop", "roles": "[{group: NAME-staff, role: member}]"},
		changes: []change{{set: fields{"roles": "[{user: NAME-ann, role: reader, inherited: true}]"}}},
	}}
})

func memberNames(p *rig.Project, group string) (names []string) {
	for _, user := range p.ByHand(client.Identity, http.MethodGet, "groups/"+group+"/users", nil)["users"].([]any) {
		names = append(names, user.(map[string]any)["name"].(string))
	}
	slices.Sort(names)
	return names
}

func passwords(ann, bob string) string {
	return rig.Doc("Secret/logins", fmt.Sprintf("stringData: {ann: %q, bob: %q}", ann, bob))
}

// people is an admin's project in which NAME, in any text, stands for a name that no other test has.
type people struct{ *rig.Project }

func newPeople(t *testing.T) people {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	p.UseSecretKey("a key that only tests use")
	p.StopTranscript()
	return people{p}
}

func (p people) named(texts ...string) string {
	return strings.ReplaceAll(strings.Join(texts, ""), "NAME", p.Name)
}

func (p people) ids(manifests string) func(name string) string {
	plan := p.Plan(manifests)
	return func(name string) string { return p.StatusOf(plan, p.named(name)).Object.ID }
}

func (p people) clientOf(user, password, projectID string) *client.Client {
	file := filepath.Join(p.T.TempDir(), "clouds.yaml")
	const entry = "clouds: {user: {auth: {auth_url: %q, username: %q, user_domain_name: Default, password: %q, project_id: %q}}}"
	require.NoError(p.T, os.WriteFile(file, fmt.Appendf(nil, entry, p.Session().AuthURL, p.named(user), password, projectID), 0o600))
	api, err := client.New(client.Options{Name: "user", File: file, Getenv: func(string) string { return "" }})
	require.NoError(p.T, err)
	return api
}

func (p people) canLogIn(user, password, projectID string) bool {
	_, err := p.clientOf(user, password, projectID).Login(p.T.Context())
	return err == nil
}

// give gives a role that every cloud has by hand, at a path such as projects/ID/users/ID.
func (p people) give(role, path string) string {
	found := p.ByHand(client.Identity, http.MethodGet, "roles?name="+role, nil)["roles"].([]any)
	path += "/roles/" + found[0].(map[string]any)["id"].(string)
	p.ByHand(client.Identity, http.MethodPut, path, nil)
	return path
}

func (p people) rolesOn(projectID string) int {
	return len(p.ByHand(client.Identity, http.MethodGet, "role_assignments?scope.project.id="+projectID, nil)["role_assignments"].([]any))
}

const annsPassword = "password: {secret: logins, key: ann}"

func TestAPasswordIsSetWhenItsSecretChangesAndAtNoOtherTime(t *testing.T) {
	p := newPeople(t)
	team := func(password, more string) string {
		return p.named(passwords(password, "unused"), rig.Doc("User/NAME-ann", annsPassword+more),
			rig.Doc("Group/NAME-staff", "members: [NAME-ann]"), rig.Doc("Project/NAME-shop", "roles: [{group: NAME-staff, role: member}]"))
	}
	first := p.Apply(team("first horse", ""))
	ann, shop := p.ID(first, p.named("User/NAME-ann")), p.ID(first, p.named("Project/NAME-shop"))
	assert.True(t, p.canLogIn("NAME-ann", "first horse", shop))

	own := map[string]any{"user": map[string]any{"original_password": "first horse", "password": "her own"}}
	change := client.Request{Service: client.Identity, Method: http.MethodPost, Path: "users/" + ann + "/password", Body: own}
	require.NoError(t, p.clientOf("NAME-ann", "first horse", shop).Do(t.Context(), change, nil))
	p.Idle(team("first horse", ""))
	p.LoseState()
	p.Idle(team("first horse", ""))
	identityEdit("user", "description", "no marker")(p.Project, ann)
	p.Apply(team("first horse", ", email: ann@example.org"))
	assert.True(t, p.canLogIn("NAME-ann", "her own", shop))

	identityEdit("user", "description", "no marker")(p.Project, ann)
	second := p.Apply(team("second horse", ""))
	assert.Equal(t, ann, p.ID(second, p.named("User/NAME-ann")))
	assert.True(t, p.canLogIn("NAME-ann", "second horse", shop))
	assert.False(t, p.canLogIn("NAME-ann", "her own", shop))

	shown, err := json.Marshal([]any{first.First.Steps, second.First.Steps, slices.Collect(maps.Values(p.Store.Records()))})
	require.NoError(t, err)
	assert.NotContains(t, string(shown), "horse")
}

func TestNothingInAMarkerFollowsFromAPasswordWithoutTheKey(t *testing.T) {
	t.Parallel()
	markerFor := func(key, password string) *resource.Marker {
		p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
		p.StopTranscript()
		p.UseSecretKey(key)
		return p.StatusOf(p.Apply(passwords(password, "unused")+rig.Doc("User/ann", annsPassword)).Last, "User/ann").Object.Marker
	}
	marker, otherKey, otherPassword := markerFor("the first key of a host", "horse"), markerFor("the second key of a host", "horse"), markerFor("the first key of a host", "mule")
	assert.Equal(t, marker.Digest, otherPassword.Digest)
	assert.NotEqual(t, marker.WriteOnlyHashes, otherPassword.WriteOnlyHashes)
	for name, digest := range marker.WriteOnlyHashes {
		assert.NotEqual(t, digest, otherKey.WriteOnlyHashes[name])
	}
}

func TestAPasswordWaitsForTheKeyAndMustBeOneLine(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.StopTranscript()
	ann := rig.Doc("User/ann", annsPassword)
	p.StaysUnwritten(passwords("horse", "unused")+ann, "User/ann", planner.Waiting, "--secret-key-file is not set")
	p.UseSecretKey("a key that only tests use")
	p.StaysUnwritten(passwords("horse\n", "unused")+ann, "User/ann", planner.Failed, "has a line break")
	p.Apply(rig.Doc2("Secret/logins", "generate: {ann: {type: password}}") + ann)
}

func TestAUserIsNeitherReplacedNorDeletedBySurprise(t *testing.T) {
	p := newPeople(t)
	rest := p.named(rig.Doc("Domain/NAME-corp", ""))
	ann := rest + p.named(rig.Doc2("User/NAME-ann", ""))
	p.Apply(ann)
	for _, changed := range []string{rig.Doc2("User/NAME-ann", "domain: NAME-corp"), rig.Doc2("User/NAME-anne", ""), ""} {
		before := p.Writes()
		status := p.StatusOf(p.Try(rest+p.named(changed)).Last, p.named("User/NAME-ann"))
		assert.Equal(t, planner.Held, status.State)
		assert.Contains(t, status.Message, "application credentials")
		assert.Equal(t, before, p.Writes())
		p.Idle(ann)
	}
	done := p.Approve(rest).Done
	require.Len(t, done, 1)
	assert.Contains(t, done[0].Reason, "key pairs")
}

func TestRolesAndMembersThatOthersAddAreDriftOnlyWhereTheyAreStated(t *testing.T) {
	p := newPeople(t)
	team := func(members, roles string, more ...string) string {
		return p.named(rig.Doc("User/NAME-ann", ""), rig.Doc("User/NAME-bob", ""), rig.Doc("Group/NAME-staff", members),
			rig.Doc("Project/NAME-shop", roles), strings.Join(more, ""))
	}
	stated := team("members: [NAME-ann]", "roles: [{group: NAME-staff, role: member}]")
	p.Apply(stated)
	id := p.ids(stated)
	shop, staff := id("Project/NAME-shop"), id("Group/NAME-staff")
	addBob := func() {
		p.give("reader", "projects/"+shop+"/users/"+id("User/NAME-bob"))
		p.ByHand(client.Identity, http.MethodPut, "groups/"+staff+"/users/"+id("User/NAME-bob"), nil)
	}
	expect := func(roles int, members ...string) {
		t.Helper()
		assert.Equal(t, roles, p.rolesOn(shop))
		assert.Equal(t, p.named(strings.Join(members, " ")), strings.Join(memberNames(p.Project, staff), " "))
	}

	addBob()
	p.ByHand(client.Identity, http.MethodDelete, id("RoleAssignment/NAME-shop:member for group NAME-staff"), nil)
	p.ByHand(client.Identity, http.MethodDelete, "groups/"+staff+"/users/"+id("User/NAME-ann"), nil)
	done := p.Apply(stated).Done
	require.Len(t, done, 4)
	for _, step := range done {
		assert.True(t, step.Drift, step.Key)
	}
	expect(1, "NAME-ann")

	// An entry moves to a manifest of its own, by way of being in both.
	own := rig.Doc("RoleAssignment/staff", "group: NAME-staff, role: member, project: NAME-shop")
	p.Idle(team("members: [NAME-ann]", "roles: [{group: NAME-staff, role: member}]", own))
	for _, next := range []string{team("members: [NAME-ann]", "roles: []", own), stated} {
		assert.Equal(t, []string{p.named("update Project/NAME-shop")}, rig.Steps(p.Apply(next).Done))
	}

	addBob()
	p.Apply(team("", ""))
	expect(1, "NAME-bob")
	p.Idle(team("", ""))
	p.Apply(team("members: []", "roles: []"))
	expect(0)
}

func TestOnALookedUpProjectOnlyStatedRolesAreWrittenAndOthersKeepTheirRole(t *testing.T) {
	p := newPeople(t)
	theirs := p.Make(client.Identity, "projects", "project", map[string]any{"name": p.named("NAME-theirs")})
	defer p.ByHand(client.Identity, http.MethodDelete, "projects/"+theirs, nil)
	ann, role := rig.Doc("User/NAME-ann", ""), rig.Doc("Role/NAME-auditor", "")
	assignment := rig.Doc("RoleAssignment/ann", "user: NAME-ann, role: NAME-auditor, project: {existing: NAME-theirs}")
	p.Apply(p.named(ann, role, assignment))
	id := p.ids(p.named(ann, role, assignment))
	p.give("reader", "projects/"+theirs+"/users/"+id("User/NAME-ann"))
	p.Idle(p.named(ann, role, assignment))
	p.Apply(p.named(ann, role))
	assert.Equal(t, 1, p.rolesOn(theirs))

	byHand := "projects/" + theirs + "/users/" + id("User/NAME-ann") + "/roles/" + id("Role/NAME-auditor")
	p.ByHand(client.Identity, http.MethodPut, byHand, nil)
	p.StaysUnwritten(p.named(ann), p.named("Role/NAME-auditor"), planner.Waiting, "in use by")
	p.LoseState()
	p.StaysUnwritten(p.named(ann), p.named("Role/NAME-auditor"), planner.Waiting, "in use by")
	p.ByHand(client.Identity, http.MethodDelete, byHand, nil)
	p.Approve(p.named(ann))
	assert.Equal(t, 1, p.rolesOn(theirs))
}

func TestNothingIsTakenFromTheUserThatIsLoggedIn(t *testing.T) {
	p := newPeople(t)
	estate := map[string]string{
		"secret":  passwords("horse", "unused"),
		"user":    rig.Doc("User/NAME-ann", annsPassword),
		"group":   rig.Doc("Group/NAME-staff", "members: [NAME-ann]"),
		"role":    rig.Doc("Role/NAME-auditor", ""),
		"project": rig.Doc("Project/NAME-shop", "roles: [{group: NAME-staff, role: member}, {user: NAME-ann, role: NAME-auditor}]"),
		"admin":   rig.Doc("RoleAssignment/admin", "user: NAME-ann, role: admin, project: {existing: "+p.Session().ProjectID+"}"),
		"domain":  rig.Doc("Domain/NAME-corp", ""),
	}
	with := func(changes map[string]string) (text string) {
		for name, manifest := range estate {
			if changed, found := changes[name]; found {
				manifest = changed
			}
			text += manifest
		}
		return p.named(text)
	}
	shop := p.ID(p.Apply(with(nil)), p.named("Project/NAME-shop"))
	admin := p.Clouds[""]
	defer func() { p.Clouds[""] = admin }()
	p.Clouds[""] = openstack.Connect(p.clientOf("NAME-ann", "horse", p.Session().ProjectID))

	roles := func(list string) string { return rig.Doc("Project/NAME-shop", "roles: ["+list+"]") }
	refused := map[string]map[string]string{
		"never disables":      {"user": rig.Doc("User/NAME-ann", annsPassword+", enabled: false")},
		"never renames":       {"user": rig.Doc("User/NAME-ann", annsPassword+", name: NAME-other")},
		"never replaces":      {"user": rig.Doc("User/NAME-ann", annsPassword+", domain: NAME-corp")},
		"never changes":       {"secret": passwords("mule", "unused")},
		"the role belongs to": {"admin": ""},
		"the group has":       {"project": roles("{user: NAME-ann, role: NAME-auditor}")},
		"that member is":      {"group": rig.Doc("Group/NAME-staff", "members: []")},
		"take that user out":  {"group": "", "project": roles("{user: NAME-ann, role: NAME-auditor}")},
		"take the role away":  {"role": "", "project": roles("{group: NAME-staff, role: member}")},
		"by a rename":         {"role": rig.Doc("Role/NAME-auditor", "name: NAME-other")},
		"never deletes":       {"user": "", "admin": "", "group": rig.Doc("Group/NAME-staff", ""), "project": roles("{group: NAME-staff, role: member}")},
	}
	expectRefusal := func(what string) {
		plan := p.Plan(with(refused[what]))
		for _, step := range plan.Steps {
			assert.Equal(t, "its manifest changed", step.Reason, "%s: only a marker may be written, and not %s", what, step.Key)
		}
		assert.Empty(t, plan.Approval, what)
		assert.Contains(t, strings.Join(rig.Troubles(plan), "\n"), what)
	}
	for what := range refused {
		expectRefusal(what)
	}

	// The same holds where that user is only the login of another cloud.
	p.Clouds[""], p.Clouds["other"] = admin, openstack.Connect(p.clientOf("NAME-ann", "horse", shop))
	defer delete(p.Clouds, "other")
	expectRefusal("never disables")
	expectRefusal("the group has")
	p.Apply(with(map[string]string{"user": rig.Doc("User/NAME-ann", annsPassword+", email: ann@example.org")}))
}

func TestAMemberIsToldThatUsersNeedAnAdmin(t *testing.T) {
	p := anyCloud(t)
	p.StopTranscript()
	for _, kind := range []string{"User", "Group", "Role"} {
		p.StaysUnwritten(rig.Doc(kind+"/"+p.Name+"-new", ""), kind+"/"+p.Name+"-new", planner.Failed, "only an admin")
	}
	assignment := rig.Doc("RoleAssignment/ann", "user: {existing: "+p.Name+"}, role: member, project: {existing: "+p.Name+"}")
	p.StaysUnwritten(assignment, "RoleAssignment/ann", planner.Waiting, "only an admin")
}

func TestACredentialCanTakeItsSecretFromASecret(t *testing.T) {
	p := valuesProject(anyCloud(t))
	p.StopTranscript()
	credential := func(secret string) string {
		return passwords(secret, "unused") + rig.Doc("ApplicationCredential/ci", "allRoles: true, secretFrom: {secret: logins, key: ann}, user: {existing: "+p.Name+"}") +
			rig.Doc2("Network/reader", `description: "${{ ApplicationCredential.ci.id }}"`)
	}
	for _, secret := range []string{"first-horse", "second-horse"} {
		id := p.ID(p.Apply(credential(secret)), "ApplicationCredential/ci")
		_, err := guestClient(p, p.Session().AuthURL+" "+id+" "+secret).Login(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{id}, credentialIDs(p))
		assert.Equal(t, "ci", p.ByHand(client.Identity, http.MethodGet, credentialsPath(p)+"/"+id, nil)["application_credential"].(map[string]any)["name"])
		p.Idle(credential(secret))
	}
}

func TestACredentialForAnotherUserIsRefusedInThePlan(t *testing.T) {
	p := newPeople(t)
	ann := p.named(rig.Doc("User/NAME-ann", ""))
	p.Apply(ann)
	credential := p.named(rig.Doc("ApplicationCredential/ci", "roles: [member], user: NAME-ann"))
	p.StaysUnwritten(ann+credential, "ApplicationCredential/ci", planner.Failed, "for another user")
}
