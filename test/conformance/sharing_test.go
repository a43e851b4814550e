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

var _ = addRows(sharingRows)

// policiesOn returns an object's RBAC policies as sorted lines such as "access_as_shared ID".
func policiesOn(p *rig.Project, id string) []string {
	return sortedColumn(p, client.Network, "rbac-policies?object_id="+id, "rbac_policies", "action", "target_tenant")
}

func addPolicy(p *rig.Project, objectType, id, action, project string) {
	p.Make(client.Network, "rbac-policies", "rbac_policy", attrs{"object_type": objectType, "object_id": id, "action": action, "target_tenant": project})
}

func sharingRows() (rows []row) {
	for _, c := range []struct {
		objectType string
		row
	}{
		{"network", row{kind: "Network", spec: fields{}}},
		{"security_group", row{kind: "SecurityGroup", spec: fields{}}},
		{"qos_policy", row{kind: "QoSPolicy", spec: fields{}, admin: true}},
		{"address_group", row{kind: "AddressGroup", spec: fields{}, extension: "address-group"}},
		{"address_scope", row{kind: "AddressScope", spec: fields{"ipVersion": "4"}, extension: "address-scope"}},
		{"subnetpool", row{
			kind: "SubnetPool", spec: fields{"prefixes": "[10.0.0.0/16]", "addressScope": "scope"}, extension: "subnet_allocation",
			context: rig.Doc("AddressScope/scope", "ipVersion: 4, sharedWith: "+sharedWith(someProject, otherProject)),
		}},
	} {
		r := c.row
		r.title, r.spec["sharedWith"], r.check = "shared", sharedWith(someProject), countOf(policiesOn, 1)
		if r.admin { // who may not name a project that does not exist
			r.context, r.spec["sharedWith"] = rig.Doc("Project/NAME-team", ""), "[{project: NAME-team}]"
		}
		r.changes = []change{{set: fields{"sharedWith": "[]"}, check: countOf(policiesOn, 0)}}
		r.drift = func(p *rig.Project, id string) { addPolicy(p, c.objectType, id, "access_as_shared", otherProject) }
		rows = append(rows, r)
	}
	return rows
}

func TestAShareThatIsInUseWaitsAndNamesItsUser(t *testing.T) {
	owner := anyCloud(t)
	guest := rig.New(t, rig.Options{Neighbour: owner})
	guestID := guest.Session().ProjectID
	network := func(spec string) string {
		return rig.Doc("Network/lan", spec) + rig.Doc("Subnet/lan", "network: lan, cidr: 10.0.0.0/24")
	}
	id := owner.ID(owner.Apply(network("sharedWith: "+sharedWith(guestID))), "Network/lan")
	guest.Apply(rig.Doc("Port/visitor", "network: {existing: "+id+"}"))

	result := owner.Try(network("description: ours alone"))
	status := owner.StatusOf(result.Last, "NetworkAccess/lan:"+guestID)
	assert.Equal(t, planner.Waiting, status.State)
	assert.Contains(t, status.Message, "the project "+guestID+" still uses it (port visitor)")
	assert.Contains(t, rig.Steps(result.Done), "update Network/lan", "the rest goes on")

	guest.Destroy()
	owner.Apply(network("description: ours alone"))
	assert.Empty(t, policiesOn(owner, id))
}

func TestAMemberWhoNamesAnotherProjectIsToldToGiveItsID(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	result := p.Try(rig.Doc("Network/lan", "sharedWith: [{project: {existing: monitoring}}]"))
	assert.Contains(t, p.StatusOf(result.Last, "NetworkAccess/lan:monitoring (existing)").Message, "only an admin can look up the project monitoring; give its ID")
	assert.Equal(t, []string{"create Network/lan"}, rig.Steps(result.Done))
}

func TestANetworkThatWasOpenToAllIsNarrowedToItsList(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name, team := "Network/"+p.Name, neighbour(p)
	estate := func(spec string) string {
		return rig.Doc(name, spec) + rig.Doc("Subnet/"+p.Name, "cidr: 203.0.113.0/24, enableDHCP: false, network: "+p.Name) +
			rig.Doc("Router/"+p.Name, "externalNetwork: "+p.Name)
	}
	external := "sharedWith: [{project: {existing: " + team + "}, access: external}]"
	id := p.ID(p.Apply(estate(external)), name)
	require.Equal(t, []string{"access_as_external " + team}, policiesOn(p, id))

	if p.Sim == nil { // other tests on the lab would see a network that is open to all
		return
	}
	p.Apply(estate("shared: true, " + external))
	require.Equal(t, []string{"access_as_external " + team, "access_as_shared *"}, policiesOn(p, id))
	addPolicy(p, "network", id, "access_as_external", "*")
	p.Apply(estate(external))
	assert.Equal(t, []string{"access_as_external " + team}, policiesOn(p, id))
}

func TestOneListingServesEveryListAndNoneIsReadWithoutOne(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.StopTranscript()
	estate := func(spec string) (text string) {
		for i := range 5 {
			text += rig.Doc(fmt.Sprintf("Network/n%d", i), spec) + rig.Doc(fmt.Sprintf("SecurityGroup/g%d", i), spec)
		}
		return text
	}
	idleRequests := func(text string) int {
		before := p.Requests()
		p.Idle(text)
		return p.Requests() - before
	}
	id := p.ID(p.Apply(estate("")), "Network/n0")
	addPolicy(p, "network", id, "access_as_shared", otherProject)
	without := idleRequests(estate(""))

	shared := estate("sharedWith: " + sharedWith(someProject))
	p.Apply(shared)
	assert.Equal(t, without+1, idleRequests(shared))
	p.LoseState()
	p.Idle(shared)
	p.Apply(estate(""))
	assert.Empty(t, policiesOn(p, id))
	assert.Equal(t, without, idleRequests(estate("")))
}

func TestACloudThatCannotShareSaysSoInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{"rbac-policies"}}})
	p.Apply(rig.Doc("SecurityGroup/old", ""))
	for _, name := range []string{"SecurityGroup/old", "SecurityGroup/new"} {
		plan := p.Plan(rig.Doc(name, "sharedWith: "+sharedWith(someProject)))
		assert.Contains(t, strings.Join(rig.Troubles(plan), "\n"), `"rbac-policies"`)
	}
}

func TestAnAddressScopeThatIsOnlyUsedIsNotShared(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.ByHand(client.Network, http.MethodPost, "address-scopes", attrs{"address_scope": attrs{"name": "theirs", "ip_version": 4}})
	text := rig.Doc("AddressScope/theirs", "ipVersion: 4, sharedWith: "+sharedWith(someProject))
	p.StaysUnwritten(text, "AddressScopeAccess/theirs:"+someProject, planner.Failed, "set policy.adopt")
}
