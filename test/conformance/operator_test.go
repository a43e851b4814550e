package conformance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/test/rig"
)

const sandboxTeam = "    sandbox:\n      users: [sandbox-dev]\n      cidr: 10.3.0.0/24\n      instances: 1\n"

// logInAs returns a rig for a user of some manifests, in a project, with the password that those generate.
func logInAs(operator *rig.Project, manifests, user, projectID string) *rig.Project {
	tree := fstest.MapFS{"all.yaml": {Data: []byte(manifests)}}
	loaded, _ := manifest.Load(operator.T.Context(), tree, ".", manifest.Options{Kinds: operator.Kinds, SecretKey: secretkey.Read(operator.SecretKey)})
	i := slices.IndexFunc(loaded, func(m *resource.Manifest) bool { return m.Key.String() == "Secret/"+user })
	value, _ := loaded[i].Spec.(*compose.Secret).Value(user, "password")
	password := string(value.Text)
	require.Len(operator.T, password, 32)
	const entry = "clouds: {openstack: {auth: {auth_url: %q, username: %q, user_domain_name: Default, password: %q, project_id: %q}}}"
	file := filepath.Join(operator.T.TempDir(), "clouds.yaml")
	require.NoError(operator.T, os.WriteFile(file, fmt.Appendf(nil, entry, operator.Session().AuthURL, user, password, projectID), 0o600))
	p := rig.New(operator.T, rig.Options{Beside: &rig.Project{Sim: operator.Sim, Name: user, CloudsFile: file}})
	p.StopTranscript()
	return p
}

func TestTheOperatorExampleOnboardsTeamsAndRemovesOnlyEmptyOnes(t *testing.T) {
	operator, bystander := operatorAndTeam(t)
	theirs := rig.Doc2("Network/sandbox", "") + rig.Doc2("Router/sandbox", "")
	bystander.Apply(theirs)
	census := bystander.Census()

	suffix := strings.TrimPrefix(operator.Name, "test")
	named := strings.NewReplacer("storefront", "storefront"+suffix, "analytics", "analytics"+suffix, "sandbox", "sandbox"+suffix).Replace
	example := operator.UseExample("operator")
	text := named(example)
	result := operator.Apply(text)
	operator.Idle(text)
	project := operator.ID(result, named("Project/sandbox"))

	user := logInAs(operator, text, named("sandbox-dev"), project)
	server := func(name string) string {
		return named(rig.Doc2("Server/"+name, "flavor: sandbox.standard, image: debian-12, ports: ["+name+"]") + rig.Doc2("Port/"+name, "network: {existing: sandbox}"))
	}
	user.Apply(server("first"))
	assert.Contains(t, user.StatusOf(user.Try(server("first")+server("second")).Last, "Server/second").Message, "quota exceeded for instances")
	user.Apply(server("first"))
	assert.NotContains(t, column(user.ByHand(client.Compute, http.MethodGet, "flavors", nil)["flavors"], "name"), named("analytics.standard"))

	operator.ByHand(client.Compute, http.MethodPut, "os-quota-sets/"+project, attrs{"quota_set": attrs{"instances": 50}})
	reader := column(operator.ByHand(client.Identity, http.MethodGet, "roles?name=reader", nil)["roles"], "id")[0]
	operator.ByHand(client.Identity, http.MethodPut, "projects/"+project+"/users/"+operator.ID(result, named("User/analytics-dev"))+"/roles/"+reader, nil)
	drift := operator.Plan(text).Steps
	require.Len(t, drift, 2)
	for _, step := range drift {
		assert.True(t, step.Drift, "%s", step.Key)
	}
	operator.Apply(text)
	assert.EqualValues(t, 1, operator.ByHand(client.Compute, http.MethodGet, "os-quota-sets/"+project, nil)["quota_set"].(attrs)["instances"])
	assert.Len(t, operator.ByHand(client.Identity, http.MethodGet, "role_assignments?scope.project.id="+project, nil)["role_assignments"], 1)

	require.Contains(t, example, sandboxTeam)
	without := named(strings.Replace(example, sandboxTeam, "", 1))
	operator.StaysUnwritten(without, named("Project/sandbox"), planner.Waiting, "server first")
	user.Idle(server("first"))
	user.Destroy()
	// Nova can list a deleted server for a moment longer.
	operator.Eventually("the project is empty", func() bool {
		return operator.StatusOf(operator.Plan(without), named("Project/sandbox")).State == planner.Held
	})
	operator.Approve(without)
	assert.Empty(t, operator.ByHand(client.Identity, http.MethodGet, "projects?name="+named("sandbox"), nil)["projects"])
	assert.Empty(t, operator.ByHand(client.Identity, http.MethodGet, "users?name="+named("sandbox-dev"), nil)["users"])
	for _, collection := range []string{"networks", "routers", "ports"} {
		assert.Empty(t, operator.ByHand(client.Network, http.MethodGet, collection+"?project_id="+project, nil)[collection])
	}

	operator.LoseState()
	operator.Idle(without)
	operator.Destroy()
	bystander.Idle(theirs)
	assert.Equal(t, census, bystander.Census())
}

// The manual states these counts.
func TestTheRequestsOfAnIdlePassForAHundredProjects(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	example := operator.UseExample("operator")
	var entries strings.Builder
	for i := range 97 { // the example has three
		fmt.Fprintf(&entries, "    team%d: {users: [user%d], cidr: 10.9.%d.0/24, instances: 5}\n", i, i, i)
	}
	text := strings.Replace(example, sandboxTeam, sandboxTeam+entries.String(), 1)
	operator.Apply(text)
	operator.Sim.ResetRequests()
	operator.Idle(text)
	counts := map[string]int{}
	for _, request := range operator.Sim.Requests() {
		counts[request.Service]++
	}
	assert.Equal(t, map[string]int{"identity": 9, "network": 9, "compute": 203, "volume": 104, "image": 2, "lb": 2}, counts)
}
