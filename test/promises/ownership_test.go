package promises

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// anchor keeps a plan that removes another manifest from being one that deletes everything.
var anchor = rig.Doc("Router/anchor", "")

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op"

type object = map[string]any

func TestAMarkedObjectWithNoRecordIsDeletedOnlyOnApproval(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(anchor + rig.Doc("Network/a", ""))
	p.LoseState()
	for range 2 {
		require.Empty(t, writes(p, func() { require.Contains(t, p.Try(anchor).Last.Held[0].Held, "no record") }))
	}
	p.Approve(anchor)
	require.Equal(t, []string{"routers anchor"}, p.Census())
}

func TestOfTwoObjectsWithOneMarkerTheRecordedOneStays(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")+rig.Doc("Volume/a", "size: 1")
	result := p.Apply(text)
	network, volume := p.StatusOf(result.Last, "Network/a").Object, p.StatusOf(result.Last, "Volume/a").Object
	twin := p.Make(client.Network, "networks", "network", object{"name": "a", "description": network.Marker.String()})
	p.Sim.Patch("networks", twin, object{"created_at": "2001-01-01T00:00:00Z"})
	unstamped := *volume.Marker
	unstamped.Stamp = ""
	p.Make(client.Volume, "volumes", "volume", object{"size": 1, "metadata": object{"osgitops": unstamped.String()}})

	result = p.Try(text)
	require.Equal(t, []string{network.ID}, ids(p, "networks"))
	require.Len(t, ids(p, "volumes"), 2, "a volume can hold data")
	p.Apply(text, result.Last.Approval)
	require.Equal(t, []string{volume.ID}, ids(p, "volumes"))
}

func TestACopyOfAVolumeIsNobodys(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Volume/a", "size: 1")
	marker := p.StatusOf(p.Apply(text).Last, "Volume/a").Object.Marker
	copied := p.Make(client.Volume, "volumes", "volume", object{"name": "copy", "size": 1, "metadata": object{"osgitops": marker.String()}})
	p.Idle(text)
	p.Destroy()
	require.Equal(t, []string{copied}, ids(p, "volumes"))
}

func TestAMarkerThatWasRemovedIsPutBack(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	id := p.ID(p.Apply(text), "Network/a")
	p.Sim.Patch("networks", id, object{"description": ""})
	result := p.Apply(text)
	require.True(t, result.Done[0].Drift)
	require.Equal(t, id, p.ID(result, "Network/a"))
	p.LoseState()
	p.Idle(text)
}

func TestAnObjectWithoutItsMarkerIsNotDeletedOnTheRecordAlone(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(anchor+rig.Doc("Network/a", "")), "Network/a")
	p.Sim.Patch("networks", id, object{"description": ""})
	p.Destroy()
	require.Equal(t, []string{id}, ids(p, "networks"))
}

func TestThePartsOfAnObjectThatAnotherOwnerTookStayAsTheyAre(t *testing.T) {
	t.Parallel()
	ground := rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")
	for name, c := range map[string]struct {
		service          client.Service
		path, key, spec  string
		collectionOfPart string
	}{
		"SecurityGroup/x": {client.Network, "security-groups/", "security_group", "rules: [{protocol: tcp, ports: 22}]", "security_group_rules"},
		"LoadBalancer/x":  {client.LoadBalancer, "lbaas/loadbalancers/", "loadbalancer", "subnet: n, listeners: [{port: 80}]", "listeners"},
	} {
		for _, then := range []string{rig.Doc(name, c.spec), ""} {
			p := rig.Simulated(t)
			p.Guards.ApproveAll = true
			path := c.path + p.ID(p.Apply(ground+rig.Doc(name, c.spec)), name)
			description := p.ByHand(c.service, http.MethodGet, path, nil)[c.key].(object)["description"].(string)
			p.ByHand(c.service, http.MethodPut, path, object{c.key: object{"description": strings.Replace(description, p.Owner, "other", 1)}})
			parts := ids(p, c.collectionOfPart)

			for _, step := range p.Apply(ground + then).Done {
				if step.Key.String() == name {
					require.Contains(t, step.Reason, "now has another owner's marker")
				}
			}
			p.Idle(ground + then)
			require.Subset(t, ids(p, c.collectionOfPart), parts, name)
		}
	}
}

func TestAServerThatIsForgottenKeepsItsPortAndThePlanSaysSo(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	ground := rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")
	made := p.Apply(ground + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n"))
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+p.ID(made, "Server/m")+"/metadata/osgitops", nil)

	for range 2 { // the second pass no longer has the server's record
		p.StaysUnwritten(ground, "Port/m-0", planner.Waiting, `in use by server "m"`)
	}
}

func TestANamesakeIsNeitherTakenNorDuplicated(t *testing.T) {
	p := rig.Simulated(t)
	text := rig.Doc("Network/a", "") + rig.Doc("Subnet/a", "network: a, cidr: 10.0.0.0/24")
	id := p.Make(client.Network, "networks", "network", object{"name": "a"})
	var plan *planner.Plan
	require.Empty(t, writes(p, func() { plan = p.Try(text).Last }))
	require.Equal(t, []string{"adopt Network/a", "create Subnet/a"}, rig.Steps(plan.Held))
	require.Equal(t, planner.Held, p.StatusOf(plan, "Subnet/a").State)
	p.Destroy()
	require.Equal(t, []string{id}, ids(p, "networks"))

	second := p.Make(client.Network, "networks", "network", object{"name": "a"})
	s := p.StatusOf(p.Try(text, plan.Approval).Last, "Network/a")
	require.Equal(t, planner.Failed, s.State)
	require.Contains(t, s.Message, id)
	require.Contains(t, s.Message, second)

	p.ByHand(client.Network, http.MethodDelete, "networks/"+second, nil)
	require.Equal(t, id, p.ID(p.Apply(text, plan.Approval), "Network/a"))
}

func TestAdoptionNeverReplaces(t *testing.T) {
	p := rig.Simulated(t)
	network := p.Make(client.Network, "networks", "network", object{"name": "n"})
	p.Make(client.Network, "subnets", "subnet", object{"name": "a", "network_id": network, "cidr": "10.1.0.0/24", "ip_version": 4})
	p.Guards.ApproveAll = true
	require.Empty(t, writes(p, func() {
		s := p.StatusOf(p.Try(rig.Doc("Subnet/a", "network: {existing: n}, cidr: 10.2.0.0/24", "adopt: true")).Last, "Subnet/a")
		require.Equal(t, planner.Failed, s.State)
		require.Contains(t, s.Message, "differs in cidr")
	}))
}

func TestTwoOwnersWithTheSameNamesLeaveEachOtherAlone(t *testing.T) {
	first, text := rig.Simulated(t), rig.Example("web")+rig.Example("tiers")
	second := rig.New(t, rig.Options{Beside: first, Owner: "other"})
	id := first.ID(first.Apply(text), "Network/web")
	alone := estate(first)
	second.Apply(text)
	first.Idle(text)
	s := second.StatusOf(second.Try(text+rig.Doc("Network/theirs", "", "adopt: "+id)).Last, "Network/theirs")
	require.Contains(t, s.Message, `belongs to the owner "test"`)
	second.Destroy()
	first.Idle(text)
	require.Equal(t, alone, estate(first))
}

func TestAnAdminLeavesTheSameOwnerInAnotherProjectAlone(t *testing.T) {
	member, text := rig.Simulated(t), rig.Example("tiers")
	admin := rig.New(t, rig.Options{Beside: member, Admin: true, Owner: member.Owner})
	member.Apply(text)
	admin.Apply(text)
	admin.Destroy()
	member.Idle(text)
}

func TestOwnershipIsCheckedAgainJustBeforeADelete(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(anchor+rig.Doc("Network/a", "")), "Network/a")
	_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(anchor), Guards: p.Guards, Confirm: func(plan *planner.Plan) bool {
		require.Equal(t, []string{"delete Network/a"}, rig.Steps(plan.Steps))
		p.Sim.Patch("networks", id, object{"description": "[osgitops/1 o=other k=Network/a]"})
		return true
	}})
	require.NoError(t, err)
	require.Equal(t, []string{id}, ids(p, "networks"))
}

func TestAKeyPairIsOursOnlyByItsRecord(t *testing.T) {
	p, text := rig.Simulated(t), anchor+rig.Doc("KeyPair/a", "publicKey: "+publicKey)
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	p.Destroy()
	require.Equal(t, []string{"keypairs a"}, p.Census())

	other := edit(t, text, "9K+op", "9K+oq")
	require.Equal(t, planner.Failed, p.StatusOf(p.Try(other).Last, "KeyPair/a").State)

	p.Apply(anchor + rig.Doc("KeyPair/a", "publicKey: "+publicKey, "adopt: true"))
	p.Destroy()
	require.Empty(t, p.Census())
}

func TestAKeyPairThatSomeoneMadeAgainIsNoLongerOurs(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(rig.Doc("KeyPair/a", "publicKey: "+publicKey))
	p.ByHand(client.Compute, http.MethodDelete, "os-keypairs/a", nil)
	p.Make(client.Compute, "os-keypairs", "keypair", object{"name": "a", "public_key": edit(t, publicKey, "9K+op", "9K+oq")})
	p.Destroy()
	require.Equal(t, []string{"keypairs a"}, p.Census())
}

func TestAVanishedObjectIsMadeAgainOnlyIfItHeldNothing(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")+rig.Doc("Volume/a", "size: 1")
	result := p.Apply(text)
	p.ByHand(client.Network, http.MethodDelete, "networks/"+p.ID(result, "Network/a"), nil)
	p.ByHand(client.Volume, http.MethodDelete, "volumes/"+p.ID(result, "Volume/a"), nil)
	p.Try(text)
	plan := p.Try(text).Last
	require.Equal(t, []string{"networks a"}, p.Census())
	require.Equal(t, []string{"create Volume/a"}, rig.Steps(plan.Held))

	p.ByHand(client.Volume, http.MethodDelete, "volumes/"+p.ID(p.Apply(text, plan.Approval), "Volume/a"), nil)
	require.NotEmpty(t, p.Try(text, plan.Approval).Last.Held, "the code was for the first one that vanished")
}

func TestADeleteWaitsForAForeignUserAndNamesIt(t *testing.T) {
	p := rig.Simulated(t)
	network := p.ID(p.Apply(anchor+rig.Doc("Network/a", "")), "Network/a")
	port := p.Make(client.Network, "ports", "port", object{"name": "theirs", "network_id": network})
	require.Empty(t, writes(p, func() { require.Contains(t, p.StatusOf(p.Try(anchor).Last, "Network/a").Message, port) }))
	p.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
	p.Apply(anchor)
	require.Empty(t, ids(p, "networks"))
}

func TestALookupStaysResolvedWhileItsTextDoes(t *testing.T) {
	p := rig.Simulated(t)
	text := rig.Example("tiers")
	p.Apply(text)
	for _, image := range p.Sim.Objects("", "images") {
		name := map[any]string{"debian-12": "debian-12-old", "ubuntu-24.04": "debian-12"}[image["name"]]
		p.Sim.Patch("images", image["id"].(string), object{"name": name})
	}
	p.Idle(text)
	p.LoseState()
	p.Idle(text)
	p.Idle(edit(t, text, "replicas: 3", "replicas: 3 # and nothing else"))
	require.NotEmpty(t, p.Plan(strings.ReplaceAll(text, "image: debian-12", "image: {existing: {name: debian-12}}")).Held)
}

func TestALookupNeverMatchesWhatThisOwnerManages(t *testing.T) {
	p := rig.Simulated(t)
	text := rig.Doc("Network/a", "") + rig.Doc("Subnet/a", "network: {existing: a}, cidr: 10.0.0.0/24")
	p.Try(text)
	s := p.StatusOf(p.Try(text).Last, "Subnet/a")
	require.Equal(t, planner.ReasonNotFound, s.Reason)
	require.Contains(t, s.Message, "Network/a is managed here")
}

func TestSeveralCloudsKeepTheirOwnObjects(t *testing.T) {
	p, there := rig.Simulated(t), rig.New(t, rig.Options{Simulator: &simulator.Options{}})
	p.Clouds["two"] = there.Clouds[""]
	volume := rig.Doc("Volume/v", "size: 1")
	remote := rig.Doc("Network/b", "") + "cloud: two\n"
	p.Apply(anchor + remote + volume)
	require.Equal(t, []string{"routers anchor", "volumes v"}, p.Census())
	require.Equal(t, []string{"networks b"}, there.Census())

	moved := anchor + remote + volume + "cloud: two\n"
	require.Equal(t, []string{"delete Volume/v"}, rig.Steps(p.Try(moved).Last.Held))
	require.Contains(t, p.Census(), "volumes v")

	there.Sim.SetPassword(there.Name, "changed")
	result := p.Try(moved + rig.Doc("Network/a", ""))
	require.Equal(t, []string{"create Network/a"}, rig.Steps(result.Done))
	require.NotEmpty(t, result.Last.Errors)
}

func TestAnAddressThatMovesToAnotherCloudIsGivenUpOnlyOnApproval(t *testing.T) {
	p, there := rig.Simulated(t), rig.Simulated(t)
	p.Clouds["two"] = there.Clouds[""]
	text := anchor + rig.Doc("FloatingIP/f", "")
	p.Apply(text)
	require.Equal(t, []string{"delete FloatingIP/f"}, rig.Steps(p.Try(text+"cloud: two\n").Last.Held))
	require.Len(t, ids(p, "floatingips"), 1)
}

func TestADuplicateThatHoldsAnAddressIsDeletedOnlyOnApproval(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("FloatingIP/f", "", "replace: allow")
	first := p.StatusOf(p.Apply(text).Last, "FloatingIP/f").Object
	p.Make(client.Network, "floatingips", "floatingip", object{"floating_network_id": first.Addresses[0].Network, "description": first.Marker.String()})
	require.Empty(t, writes(p, func() { p.Try(text) }))
	p.Approve(text)
	require.Equal(t, []string{first.ID}, ids(p, "floatingips"))
}

func TestWhatAnotherProjectSharesIsNeitherOursNorANamesake(t *testing.T) {
	member := rig.Simulated(t)
	admin := rig.New(t, rig.Options{Beside: member, Admin: true, Owner: member.Owner})
	theirs := rig.Doc("Network/a", "shared: true")
	admin.Apply(theirs)
	admin.Make(client.Network, "networks", "network", object{"name": "b", "shared": true})
	result := member.Apply(rig.Doc("Network/a", "") + rig.Doc("Network/b", ""))
	require.Equal(t, []string{"create Network/a", "create Network/b"}, rig.Steps(result.Done))
	member.Destroy()
	admin.Idle(theirs)
}
