package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// onboarded applies the operator's example on the simulator.
func onboarded(t *testing.T) (operator *rig.Project, example string, result *reconcile.Result) {
	t.Parallel()
	operator = rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	example = operator.UseExample("operator")
	return operator, example, operator.Apply(example)
}

func TestARenamedTeamKeepsItsObjectsAndItsFlavorsName(t *testing.T) {
	operator, example, before := onboarded(t)
	renamed := strings.Replace(example, "    sandbox:\n", "    playground:\n      renamedFrom: sandbox\n", 1)
	kept := map[string]string{}
	for _, step := range operator.Plan(renamed).Steps {
		if step.KeptName != "" {
			kept[step.Key.String()] = step.KeptName
		}
	}
	assert.Equal(t, map[string]string{"Flavor/playground.standard": "sandbox.standard"}, kept)
	after := operator.Apply(renamed)
	for _, name := range []string{"Project/sandbox", "Group/sandbox", "Network/sandbox", "Flavor/sandbox.standard"} {
		assert.Equal(t, operator.ID(before, name), operator.ID(after, strings.Replace(name, "sandbox", "playground", 1)), name)
	}

	reused := strings.Replace(example, "    sandbox:\n", "    sandbox: {users: [newcomer], cidr: 10.4.0.0/24, instances: 1}\n    playground:\n", 1)
	assert.Equal(t, `what it needs is taken by Flavor/playground.standard, whose name in OpenStack is "sandbox.standard" and cannot change`,
		operator.StatusOf(operator.Plan(reused), "Flavor/sandbox.standard").Message)
}

func TestARenamedUserOfTheExampleKeepsTheirIDAndPassword(t *testing.T) {
	operator, example, before := onboarded(t)
	renamed := strings.Replace(example, "users: [sandbox-dev]\n", "users: [ann]\n      renamedUsers: {ann: sandbox-dev}\n", 1)
	for _, step := range operator.Plan(renamed).Steps {
		for _, change := range step.Changes {
			assert.NotEqual(t, "password", change.Field)
		}
	}
	assert.Equal(t, operator.ID(before, "User/sandbox-dev"), operator.ID(operator.Apply(renamed), "User/ann"))
	operator.Idle(renamed)
}

func TestAUserWhoWasDisabledByHandIsReportedAndLeft(t *testing.T) {
	operator, example, result := onboarded(t)
	operator.ByHand(client.Identity, http.MethodPatch, "users/"+operator.ID(result, "User/sandbox-dev"), attrs{"user": attrs{"enabled": false}})
	operator.StaysUnwritten(example, "User/sandbox-dev", planner.Drifted, "enabled")
}

func TestTheUsersOfATeamThatWaitsAreSaidToKeepTheirAccess(t *testing.T) {
	operator, example, result := onboarded(t)
	operator.Make(client.Network, "networks", "network", attrs{"name": "theirs", "project_id": operator.ID(result, "Project/sandbox")})
	plan := operator.Plan(strings.Replace(example, sandboxTeam, "", 1))
	for _, name := range []string{"User/sandbox-dev", "Group/sandbox"} {
		assert.Contains(t, operator.StatusOf(plan, name).Message, "can still be used to log in", name)
	}
	assert.NotContains(t, operator.StatusOf(plan, "Flavor/sandbox.standard").Message, "log in")
}

func TestLimitsBelowWhatIsInUseShareOneMessage(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	project := func(limits string) string { return rig.Doc2("Project/shop", "quota: {network: {"+limits+"}}") }
	id := operator.ID(operator.Apply(project("networks: 5, routers: 5")), "Project/shop")
	operator.Make(client.Network, "networks", "network", attrs{"project_id": id})
	operator.Make(client.Network, "routers", "router", attrs{"project_id": id})
	message := operator.StatusOf(operator.Try(project("networks: 0, routers: 0")).Last, "NetworkQuota/shop").Message
	assert.Contains(t, message, "quota.network.networks: 0 is less than the project uses (also quota.network.routers: 0); free some")
	assert.Equal(t, 1, strings.Count(message, "allowBelowUse"))
}

func TestARoutersWaitNamesAnothersFloatingIPOnce(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}})
	p.StopTranscript()
	estate := func(router string) string {
		return rig.Doc("Network/a", "") + rig.Doc("Subnet/a", "network: a, cidr: 10.0.0.0/24"+router) + rig.Doc("Port/a", "network: a") +
			rig.Doc("Router/a", "externalNetwork: public")
	}
	port := p.ID(p.Apply(estate(", router: a")), "Port/a")
	public := column(p.ByHand(client.Network, http.MethodGet, "networks?name=public", nil)["networks"], "id")[0]
	p.Make(client.Network, "floatingips", "floatingip", attrs{"floating_network_id": public, "port_id": port})
	message := p.StatusOf(p.Plan(estate("")), "RouterInterface/a:a").Message
	require.Contains(t, message, "on port")
	assert.Equal(t, 1, strings.Count(message, "floating IP"), message)
}

func TestATeamThatIsRenamedWithoutRenamedFromGetsNothingNew(t *testing.T) {
	operator, example, before := onboarded(t)
	forgotten := strings.Replace(example, "    sandbox:\n", "    playground:\n", 1)
	writes := operator.Writes()
	operator.Try(forgotten)
	plan := operator.Try(forgotten).Last
	assert.Equal(t, writes, operator.Writes())
	for _, name := range []string{"Project/playground", "Group/playground", "Flavor/playground.standard"} {
		assert.Contains(t, operator.StatusOf(plan, name).Message, "policy.renamedFrom: sandbox", name)
	}
	renamed := strings.Replace(example, "    sandbox:\n", "    playground:\n      renamedFrom: sandbox\n", 1)
	assert.Empty(t, operator.Plan(renamed).Held)
	assert.Equal(t, operator.ID(before, "Group/sandbox"), operator.ID(operator.Apply(renamed), "Group/playground"))
	operator.Approve(example) // reverting is a rename too, and approving it makes the team anew
	operator.Idle(example)
}

func TestAGroupThatMayHaveBeenRenamedIsHeldOnBothSides(t *testing.T) {
	operator, example, _ := onboarded(t)
	operator.Apply(example + rig.Doc2("Group/old", ""))
	plan := operator.Try(example + rig.Doc2("Group/new", "")).Last
	for _, name := range []string{"Group/old", "Group/new"} {
		assert.Equal(t, planner.Held, operator.StatusOf(plan, name).State, name)
		assert.Contains(t, operator.StatusOf(plan, name).Message, "drops the roles that others gave it, and Group/new is new")
	}
	operator.Approve(example + rig.Doc2("Group/new", ""))
}
