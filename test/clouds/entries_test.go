package clouds

import (
	"net/http"
	"os"
	"path/filepath"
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

// withAdmin returns a member's project whose host also has the entry "admin", which leads to the admin's own project.
func withAdmin(t *testing.T) *rig.Project {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 100
	p.AddCloud("admin", p.CloudsFile, "admin")
	return p
}

// withTwin returns a project that the entry "twin" leads to as well.
func withTwin(t *testing.T) *rig.Project {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 100
	p.AddCloud("twin", p.CloudsFile, p.Cloud)
	return p
}

// refuseLogins makes an entry fail to log in, and returns the function that ends that.
func refuseLogins(p *rig.Project, name, entry string) (allow func()) {
	clouds, err := os.ReadFile(p.CloudsFile)
	require.NoError(p.T, err)
	wrong := filepath.Join(p.T.TempDir(), "clouds.yaml")
	require.NoError(p.T, os.WriteFile(wrong, []byte(strings.ReplaceAll(string(clouds), `password: "`, `password: "not-`)), 0o600))
	p.AddCloud(name, wrong, entry)
	return func() { p.AddCloud(name, p.CloudsFile, entry) }
}

func sharedNetwork(cidr string) string {
	return rig.InCloud("admin", rig.Doc("Network/shared", "shared: true"), rig.Doc("Subnet/shared", "network: shared, cidr: "+cidr))
}

func adminsFlavor(name, spec string) string {
	return rig.InCloud("admin", rig.Doc("Flavor/"+name, "vcpus: 1, disk: 5, "+spec))
}

func guestWith(flavor string) string {
	return rig.Doc("Machine/guest", "flavor: "+flavor+", image: debian-12, subnet: shared")
}

// keeper is a manifest that stays, so that a commit never removes everything.
func keeper() string { return rig.Doc("SecurityGroup/keeper", "") }

// refusals counts the writes that the cloud refuses from now on. An order that is wrong shows as one, although a later round mends it.
func refusals(p *rig.Project) func() []string {
	found := make(chan string, 100)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Writes() && reply != nil && reply.Status >= http.StatusBadRequest {
			found <- r.Method + " " + r.Path + " " + string(reply.Body)
		}
		return reply
	})
	return func() (all []string) {
		for len(found) > 0 {
			all = append(all, <-found)
		}
		return all
	}
}

func TestAMembersMachineIsBuiltOnAnAdminsManifestsAndGoesBeforeThem(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	refused := refusals(p)
	public := rig.InCloud("admin", rig.Doc("Network/uplink", "name: other-name, external: true"),
		rig.Doc("Subnet/uplink", "network: uplink, cidr: 203.0.113.0/24"))
	text := keeper() + sharedNetwork("10.1.0.0/24") + adminsFlavor("small", "name: cloud-name, ram: 512") + guestWith("small") + public +
		rig.Doc("Router/edge", "externalNetwork: uplink") + rig.Doc("FloatingIP/spare", "floatingNetwork: uplink")
	result := p.Apply(text)
	assert.Subset(t, rig.Steps(result.First.Steps), []string{"create Server/guest", "create Router/edge", "create FloatingIP/spare"})
	p.Idle(text)
	p.LoseState()
	p.Idle(text)

	p.Approve(keeper())
	assert.Empty(t, refused())
	assert.Equal(t, []string{"security_groups keeper"}, p.Census())
	assert.Empty(t, p.Sim.Objects("admin", "ports"))
}

func TestAnAdminsNetworkWaitsForAMembersPort(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	made := p.Apply(keeper() + sharedNetwork("10.1.0.0/24"))
	port := p.Make(client.Network, "ports", "port", map[string]any{"name": "by-hand", "network_id": p.ID(made, "Network/shared")})
	p.StaysUnwritten(keeper(), "Subnet/shared", planner.Waiting, "by-hand")

	p.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
	assert.Equal(t, []string{"delete Network/shared", "delete Subnet/shared"}, rig.Steps(p.Apply(keeper()).Done))
}

func TestAHeldMachineHoldsAnotherEntrysNetwork(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	p.Apply(keeper() + sharedNetwork("10.1.0.0/24") + rig.Doc("Machine/guest", "flavor: m1.tiny, image: debian-12, subnet: shared", "onDelete: approve"))
	before := p.Writes()
	held := p.Try(keeper()).Last
	assert.Equal(t, before, p.Writes())
	assert.Contains(t, rig.Steps(held.Held), "delete Network/shared")
	p.Apply(keeper(), held.Approval)
}

func TestAPortFollowsTheReplacementOfAnotherEntrysSubnet(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	refused := refusals(p)
	text := rig.Doc("Port/guest", "network: inner, addresses: [{subnet: inner}]") +
		rig.InCloud("twin", rig.Doc("Network/inner", ""), rig.Doc("Subnet/inner", "network: inner, cidr: 10.1.0.0/24"))
	before := p.Apply(text)
	after := p.Apply(strings.Replace(text, "/24", "/23", 1))
	assert.NotEqual(t, p.ID(before, "Subnet/inner"), p.ID(after, "Subnet/inner"))
	assert.Equal(t, p.ID(before, "Port/guest"), p.ID(after, "Port/guest"))
	assert.Empty(t, refused())
}

func TestASubnetStaysIfAGuestsPortMayNotGiveUpItsAddress(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	port := rig.Doc("Port/guest", "network: shared, addresses: [{subnet: shared}]")
	before := p.Apply(sharedNetwork("10.1.0.0/24") + port)
	after := p.Try(sharedNetwork("10.1.0.0/23") + port)
	assert.Contains(t, p.StatusOf(after.Last, "Port/guest").Message, "update_port:fixed_ips")
	assert.Equal(t, p.ID(before, "Subnet/shared"), p.ID(after, "Subnet/shared"))
	p.Idle(sharedNetwork("10.1.0.0/24") + port)
}

func TestNothingIsDeletedWhileAnotherEntryCannotListWhatMayUseIt(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	p.Apply(keeper() + sharedNetwork("10.1.0.0/24"))
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/ports") && !r.Query.Has("project_id") { // only an admin narrows the listing
			return &simulator.Reply{Status: http.StatusInternalServerError}
		}
		return forward()
	})
	p.StaysUnwritten(keeper(), "Subnet/shared", planner.Waiting, "port listing is not known")
}

func TestTheReferrersOwnEntryWins(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	result := p.Apply(sharedNetwork("10.1.0.0/24") + rig.Doc("Network/shared", "name: mine") + rig.Doc("Port/guest", "network: shared"))
	port := p.ByHand(client.Network, http.MethodGet, "ports/"+p.ID(result, "Port/guest"), nil)["port"].(map[string]any)
	assert.Equal(t, p.Sim.Objects(p.Name, "networks")[0]["id"], port["network_id"])
}

func flavorOf(p *rig.Project, result *reconcile.Result) any {
	server := p.ByHand(client.Compute, http.MethodGet, "servers/"+p.ID(result, "Server/guest"), nil)["server"].(map[string]any)
	return server["flavor"].(map[string]any)["original_name"]
}

func TestANameThatTheCloudOffersIsNotTakenOverByAnotherEntrysManifest(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	text := sharedNetwork("10.1.0.0/24") + adminsFlavor("m1.tiny", "name: impostor, ram: 512") + guestWith("m1.tiny")
	assert.Equal(t, "m1.tiny", flavorOf(p, p.Apply(text)))
	p.LoseState()
	p.Idle(text)
}

// Before references reached other entries, such a name was a lookup that found the manifest's object, and markers have it pinned.
func TestALookupThatFoundAnotherEntrysObjectStaysALookup(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	ground := sharedNetwork("10.1.0.0/24")
	p.Apply(ground + adminsFlavor("unrelated", "name: small, ram: 512"))
	p.Apply(ground + adminsFlavor("unrelated", "name: small, ram: 512") + guestWith("small"))

	text := ground + guestWith("small") + rig.InCloud("admin", rig.Doc("Flavor/small", "vcpus: 1, disk: 5, ram: 512", "renamedFrom: unrelated"))
	assert.Equal(t, []string{"update Flavor/small"}, rig.Steps(p.Apply(text).Done))
	p.LoseState()
	p.Idle(text)
}

func TestANameStaysWithItsManifestWhenTheCloudGetsANamesake(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	text := sharedNetwork("10.1.0.0/24") + adminsFlavor("small", "name: cloud-name, ram: 512") + guestWith("small")
	p.Apply(text)
	status, _ := p.Sim.Do("admin", simulator.Compute, http.MethodPost, "/flavors",
		map[string]any{"flavor": map[string]any{"name": "small", "vcpus": 2, "ram": 1024, "disk": 5}})
	require.Equal(t, http.StatusOK, status)
	p.Idle(text)

	allow := refuseLogins(p, "admin", "admin")
	p.StaysUnwritten(text, "Server/guest", planner.Waiting, "")
	allow()
	p.LoseState()
	p.Idle(text)
}

func TestAServerIsNotDeletedForWhatItsProjectCannotSee(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	ground := sharedNetwork("10.1.0.0/24") + adminsFlavor("secret", "ram: 512, isPublic: false")
	p.Apply(ground + guestWith("m1.tiny"))
	text := ground + rig.Doc("Machine/guest", "flavor: secret, image: debian-12, subnet: shared, userData: new")
	p.StaysUnwritten(text, "Server/guest", planner.Waiting, "Flavor/secret is in another project, and this one cannot see it")
}

func TestEntriesThatAreDifferentCloudsAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.AddCloud("admin", rig.Simulated(t).CloudsFile, "admin")
	_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(sharedNetwork("10.1.0.0/24") + guestWith("m1.tiny")), Guards: p.Guards})
	require.ErrorContains(t, err, "Machine/guest: it is in the default cloud (RegionOne at http://127.0.0.1:")
	require.ErrorContains(t, err, `refers to Subnet/shared in the cloud "admin"`)
	assert.Zero(t, p.Writes())

	// A name that needs no manifest is looked up, whatever the other cloud has.
	text := adminsFlavor("m1.tiny", "name: far, ram: 512") + rig.Doc("Network/shared", "") +
		rig.Doc("Subnet/shared", "network: shared, cidr: 10.1.0.0/24") + guestWith("m1.tiny")
	assert.Equal(t, "m1.tiny", flavorOf(p, p.Apply(text)))
}

// tangle has references in both directions, a part with a parent in each entry, an object with no marker, a named lookup and an expression.
func tangle(other string) string {
	return keeper() + rig.Doc("Router/edge", "externalNetwork: public") + rig.Doc("Network/inner", "") +
		rig.Doc("Server/app", "flavor: m1.tiny, image: debian-12, ports: [{port: app}], serverGroup: apart") +
		rig.InCloud(other,
			rig.Doc("Subnet/inner", "network: inner, cidr: 10.2.0.0/24, router: edge"),
			rig.Doc("Port/app", "network: inner, securityGroups: [web]"),
			rig.Doc("SecurityGroup/web", "rules: [{direction: ingress, protocol: tcp, ports: [80], remoteGroup: keeper}]"),
			rig.Doc("ServerGroup/apart", "policy: soft-anti-affinity"),
		) + rig.Doc("FloatingIP/app", "port: app") + rig.Doc2("Network/note", `description: "${{ Port.app.address }}"`)
}

func TestTwoEntriesOfOneProjectLeaveEachOthersObjectsAlone(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	refused := refusals(p)
	text := tangle("twin")
	p.Apply(text)
	p.Idle(text)
	p.Approve(keeper())
	assert.Equal(t, []string{"security_groups keeper"}, p.Census())

	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	p.LoseState()
	p.Destroy()
	assert.Equal(t, []string{"server_groups apart"}, p.Census(), "only the state knew that it was ours")
	assert.Empty(t, refused())
}

func TestAManifestThatMovesWithinAProjectKeepsItsObjects(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	p.Apply(tangle("twin"))
	p.Idle(tangle(p.Cloud))
	p.Idle(tangle("twin"))
	p.Approve(keeper())
	assert.Equal(t, []string{"security_groups keeper"}, p.Census())
}

func TestAVolumeThatAMachineDropsAsItMovesIsHeld(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	ground := rig.Doc("Network/inner", "") + rig.Doc("Subnet/inner", "network: inner, cidr: 10.2.0.0/24")
	machine := "flavor: m1.tiny, image: debian-12, subnet: inner"
	p.Apply(ground + rig.Doc("Machine/db", machine+", volumes: [{name: data, size: 1}]"))
	result := p.Try(ground + rig.InCloud("twin", rig.Doc("Machine/db", machine)))
	assert.Contains(t, rig.Steps(result.Last.Held), "delete Volume/db-data")
}

func TestAnEntryThatCannotLogInLosesNothingToItsTwin(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	text := tangle("twin")
	p.Apply(text)
	allow := refuseLogins(p, "twin", p.Cloud)
	p.Guards.ApproveAll = true
	before := p.Writes()
	for range 2 {
		assert.NotEmpty(t, p.Try(text).Last.Errors)
		assert.NotEmpty(t, p.Try(text).Last.Errors)
		p.LoseState()
	}
	assert.Equal(t, before, p.Writes())
	allow()
	p.Idle(text)
}

func TestDriftBetweenParentsInTwoEntriesIsCorrected(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	text := rig.Doc("Router/edge", "") + rig.InCloud("twin", rig.Doc("Network/inner", ""), rig.Doc("Subnet/inner", "network: inner, cidr: 10.2.0.0/24"))
	made := p.Apply(text)
	p.ByHand(client.Network, http.MethodPut, "routers/"+p.ID(made, "Router/edge")+"/add_router_interface", map[string]any{"subnet_id": p.ID(made, "Subnet/inner")})
	done := p.Apply(text).Done
	require.Len(t, done, 1)
	assert.Equal(t, []any{planner.Delete, "RouterInterface"}, []any{done[0].Action, done[0].Key.Kind})
}

func TestAnAdminsInterfaceJoinsAMembersRouterAndSubnet(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	ground := rig.Doc("Router/edge", "") + rig.Doc("Network/inner", "") + rig.Doc("Subnet/inner", "network: inner, cidr: 10.2.0.0/24")
	text := ground + rig.InCloud("admin", rig.Doc("RouterInterface/link", "router: edge, subnet: inner"))
	p.Apply(text)
	p.Idle(text)
	p.LoseState()
	p.Idle(text)
	assert.Equal(t, []string{"delete RouterInterface/link"}, rig.Steps(p.Apply(ground).Done))
}

func TestANamedLookupRefersToAnotherEntrysManifest(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	lookup := `
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Subnet
metadata: {name: found}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  managementPolicy: unmanaged
  import: {filter: {networkRef: shared}}
`
	result := p.Apply(sharedNetwork("10.1.0.0/24") + lookup)
	assert.Equal(t, p.ID(result, "Subnet/shared"), p.ID(result, "Subnet/found"))
}

func TestOneNameInTwoEntriesOfAProjectIsRefused(t *testing.T) {
	t.Parallel()
	p := withTwin(t)
	_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(keeper() + rig.InCloud("twin", keeper())), Guards: p.Guards})
	require.ErrorContains(t, err, "and both have a SecurityGroup/keeper; rename one of them")
	assert.Zero(t, p.Writes())
}

func TestAfterAnyKillTwoEntriesConvergeAndLeakNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		project func(*testing.T) *rig.Project
		text    string
	}{
		"two projects": {withAdmin, keeper() + sharedNetwork("10.1.0.0/24") + adminsFlavor("small", "ram: 512") + guestWith("small")},
		"one project":  {withTwin, tangle("twin")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := c.project(t)
			p.Guards.ApproveAll = true
			p.Apply(c.text)
			whole := p.Census()
			p.Apply(keeper())
			for n, killed := 1, true; killed; n++ {
				killed = p.Kill(c.text, "", n, true)
				p.Apply(c.text)
				require.Equal(t, whole, p.Census(), "after a kill at write %d", n)
				p.Kill(keeper(), "", n, true)
				p.Apply(keeper())
				require.Equal(t, []string{"security_groups keeper"}, p.Census(), "after a kill at delete %d", n)
			}
		})
	}
}

func TestAnObjectCanBeInAProjectThatAnotherEntryMakes(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	p.AddCloud("identity", p.CloudsFile, "admin")
	lookup := "\n---\n{apiVersion: osgitops/v2, kind: Project, metadata: {name: team}, cloud: identity, existing: {name: " + p.Name + "}}"
	text := lookup + strings.Replace(rig.InCloud("admin", rig.Doc2("Router/theirs", "")), "\npolicy:", "\nproject: team\npolicy:", 1)
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	assert.Equal(t, []string{"routers theirs"}, p.Census())
}

func TestAServerIsMadeOnlyOnceAnotherEntrysFlavorIsSharedWithIt(t *testing.T) {
	t.Parallel()
	p := withAdmin(t)
	refused := refusals(p)
	text := sharedNetwork("10.1.0.0/24") + adminsFlavor("own", "ram: 512, isPublic: false, projects: [{existing: "+p.Name+"}]") + guestWith("own")
	assert.Equal(t, "own", flavorOf(p, p.Apply(text)))
	assert.Empty(t, refused())
	p.LoseState()
	p.Idle(text)
}
