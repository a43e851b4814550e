package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// operatorAndTeam returns an admin, and a member of another project who has the same owner name.
func operatorAndTeam(t *testing.T) (operator, team *rig.Project) {
	t.Helper()
	t.Parallel()
	operator = rig.New(t, rig.Options{Admin: true})
	operator.StopTranscript()
	team = rig.New(t, rig.Options{Neighbour: operator, Owner: operator.Owner})
	team.StopTranscript()
	return operator, team
}

// inProjectOf puts every manifest into a team's project, which it looks up.
func inProjectOf(team *rig.Project, manifests string) string {
	team.Session() // the simulator makes a project when it is first used
	return strings.ReplaceAll(manifests, "\npolicy:", "\nproject: {existing: "+team.Name+"}\npolicy:")
}

func TestNeutronsKindsAreMadeInAnotherProject(t *testing.T) {
	operator, team := operatorAndTeam(t)
	before := team.Census()
	text := inProjectOf(team, rig.Doc2("Network/n", "")+rig.Doc2("Subnet/n", "network: n, cidr: 10.1.0.0/24, router: r")+
		rig.Doc2("Router/r", "externalNetwork: public, routes: [{destination: 10.9.0.0/24, nextHop: 10.1.0.9}]")+
		rig.Doc2("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22, remoteAddressGroup: a}]")+rig.Doc2("AddressGroup/a", "addresses: [192.0.2.0/24]")+
		rig.Doc2("Port/p", "network: n, securityGroups: [g]")+rig.Doc2("Trunk/t", "port: p")+rig.Doc2("FloatingIP/f", "port: p")+
		rig.Doc2("QoSPolicy/q", "")+rig.Doc2("AddressScope/s", "ipVersion: 4")+rig.Doc2("SubnetPool/s", "prefixes: [172.16.0.0/16], addressScope: s"))
	result := operator.Apply(text)

	project := team.Session().ProjectID
	for name, path := range map[string]string{
		"Network/n": "networks", "Subnet/n": "subnets", "Router/r": "routers", "SecurityGroup/g": "security-groups", "AddressGroup/a": "address-groups",
		"Port/p": "ports", "Trunk/t": "trunks", "FloatingIP/f": "floatingips", "QoSPolicy/q": "qos/policies", "AddressScope/s": "address-scopes",
		"SubnetPool/s": "subnetpools",
	} {
		reply := team.ByHand(client.Network, http.MethodGet, path+"/"+operator.ID(result, name), nil)
		require.Len(t, reply, 1)
		for _, object := range reply {
			assert.Equal(t, project, object.(attrs)["project_id"], name)
		}
	}
	rules := neutronGet(team, "security-groups", operator.ID(result, "SecurityGroup/g"))["security_group_rules"]
	assert.Equal(t, []string{project, project, project}, column(rules, "project_id"))
	operator.Idle(text)

	team.ByHand(client.Network, http.MethodPut, "routers/"+operator.ID(result, "Router/r"), attrs{"router": attrs{"name": "theirs", "description": ""}})
	assert.Equal(t, []string{"update Router/r"}, rig.Steps(operator.Apply(text).Done), "its name and its marker are put back")

	// Nothing in Git names the project any more, so only the state leads there.
	operator.Approve("")
	assert.Equal(t, before, team.Census())
	assert.Empty(t, operator.Store.Records())
	assert.Empty(t, operator.Try("").Snapshot.Reach[""])
}

func TestATeamAndItsOperatorCanHaveTheSameOwnerAndNames(t *testing.T) {
	operator, team := operatorAndTeam(t)
	theirs := rig.Doc2("Network/n", "") + rig.Doc2("Router/r", "")
	ours := inProjectOf(team, theirs)
	teams := team.Apply(theirs)
	operators := operator.Apply(ours)
	assert.NotEqual(t, team.ID(teams, "Router/r"), operator.ID(operators, "Router/r"))
	team.LoseState()
	operator.LoseState()
	team.Idle(theirs)
	operator.Idle(ours)

	team.Destroy()
	operator.Idle(ours)
	team.Apply(theirs)
	operator.Destroy()
	team.Idle(theirs)
}

func TestNamesAreLookedForInTheManifestsOwnProject(t *testing.T) {
	operator, team := operatorAndTeam(t)
	name := operator.Name // the admin's project is shared with other tests
	byHand := neutronMake(team, "networks", attrs{"name": name})
	group := column(team.ByHand(client.Network, http.MethodGet, "security-groups?name=default", nil)["security_groups"], "id")

	own := rig.Doc2("Network/own", "name: "+name, "adopt: true")
	lookup := fmt.Sprintf("\n---\napiVersion: osgitops/v2\nkind: Network\nmetadata: {name: theirs}\nproject: {existing: %s}\nexisting: {name: %s}\n", team.Name, name)
	port := inProjectOf(team, rig.Doc2("Port/p", "network: {existing: "+name+"}, securityGroups: [default]"))
	stray := rig.Doc2("Port/stray", "network: {existing: "+name+"}")
	assert.Contains(t, operator.StatusOf(operator.Plan(port+stray), "Port/stray").Message, "another project's")

	result := operator.Apply(own + lookup + port)
	assert.Equal(t, []string{"create Network/own", "create Port/p"}, rig.Steps(result.Done))
	assert.Equal(t, byHand, operator.ID(result, "Network/theirs"))
	made := neutronGet(team, "ports", operator.ID(result, "Port/p"))
	assert.Equal(t, byHand, made["network_id"])
	assert.Equal(t, []any{group[0]}, made["security_groups"])

	adopted := operator.Apply(own + inProjectOf(team, rig.Doc2("Network/theirs", "name: "+name, "adopt: true")))
	assert.Equal(t, []string{"adopt Network/theirs", "delete Port/p"}, rig.Steps(adopted.Done))
	assert.Equal(t, byHand, operator.ID(adopted, "Network/theirs"))
}

func TestANetworkStaysInItsProjectWhileTheTeamUsesIt(t *testing.T) {
	operator, team := operatorAndTeam(t)
	network := rig.Doc2("Network/n", "name: "+operator.Name)
	id := operator.ID(operator.Apply(inProjectOf(team, network)), "Network/n")
	port := neutronMake(team, "ports", attrs{"network_id": id, "name": "theirs"})
	operator.StaysUnwritten(network, "Network/n", planner.Waiting, port)

	team.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
	held := operator.StatusOf(operator.Try(network).Last, "Network/n")
	assert.Equal(t, planner.Held, held.State)
	assert.Contains(t, held.Message, "made again in the project admin, that of the credentials")
	moved := operator.Approve(network)
	assert.Equal(t, []string{"Network/n"}, replaced(moved))
	assert.Equal(t, operator.Session().ProjectID, neutronGet(operator, "networks", operator.ID(moved, "Network/n"))["project_id"])
	operator.Idle(network)

	own := strings.Replace(network, "\npolicy:", "\nproject: {existing: "+operator.Session().ProjectID+"}\npolicy:", 1)
	assert.Equal(t, operator.ID(moved, "Network/n"), operator.ID(operator.Apply(own), "Network/n"), "naming one's own project moves nothing")
}

func TestOnlyTheNamedProjectsAreListed(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	team := rig.New(t, rig.Options{Neighbour: operator})
	other := rig.New(t, rig.Options{Neighbour: operator})
	other.StopTranscript()
	other.Apply(rig.Doc2("Network/n", "") + rig.Doc2("Router/r", ""))
	text := inProjectOf(team, rig.Doc2("Router/r", ""))
	operator.Sim.ResetRequests()
	result := operator.Apply(text)

	assert.Equal(t, []string{team.Session().ProjectID}, result.Snapshot.Reach[""])
	for _, request := range operator.Sim.Requests() {
		assert.NotContains(t, request.String(), other.Session().ProjectID)
	}
	for scope, listing := range result.Snapshot.Listings {
		for _, o := range listing.Objects {
			assert.True(t, o.Marker == nil || o.Marker.Owner == operator.Owner, "%s %s", scope.Kind, o.Name)
		}
	}
}

func TestAMemberCannotReachAnotherProject(t *testing.T) {
	t.Parallel()
	member := rig.Simulated(t)
	member.StopTranscript()
	team := rig.New(t, rig.Options{Neighbour: member})
	member.StaysUnwritten(inProjectOf(team, rig.Doc2("Network/n", "")), "Network/n", planner.Waiting, "admin")
}
