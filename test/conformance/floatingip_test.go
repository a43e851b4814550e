package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// allocate gives the project a floating IP by hand.
func allocate(p *rig.Project) (id, address string) {
	id = neutronMake(p, "floatingips", attrs{"floating_network_id": publicNetwork(p)["id"], "description": "by hand"})
	return id, neutronGet(p, "floatingips", id)["floating_ip_address"].(string)
}

func floatingIPs(p *rig.Project) []string {
	return column(p.ByHand(client.Network, http.MethodGet, "floatingips", nil)["floatingips"], "floating_ip_address")
}

func addressIn(p *rig.Project, result *reconcile.Result, name string) string {
	p.T.Helper()
	return neutronGet(p, "floatingips", p.ID(result, "FloatingIP/"+name))["floating_ip_address"].(string)
}

// claims gives each name a port, and an address for it from the pool.
func claims(names ...string) (text string) {
	for _, name := range names {
		text += rig.Doc("Port/"+name, "network: net") + rig.Doc("FloatingIP/"+name, "pool: pool, port: "+name)
	}
	return routed() + text
}

func TestABorrowedAddressWaitsForItsUserAndIsNeverMarkedOrReleased(t *testing.T) {
	p := anyCloud(t)
	id, address := allocate(p)
	base := routed() + rig.Doc("Port/a", "network: net") + rig.Doc("Port/b", "network: net")
	theirs := neutronMake(p, "ports", attrs{"name": "theirs", "network_id": p.ID(p.Apply(base), "Network/net")})
	neutronPut(p, "floatingips", id, attrs{"port_id": theirs})
	on := func(port string) string {
		return base + rig.Doc("FloatingIP/f", "floatingIP: "+address+", port: "+port)
	}
	waitsFor(p, p.Try(on("a")).Last, "FloatingIPAssociation/f:a", "on port theirs")
	assert.Equal(t, theirs, neutronGet(p, "floatingips", id)["port_id"])

	p.ByHand(client.Network, http.MethodDelete, "ports/"+theirs, nil)
	for _, port := range []string{"a", "b"} {
		assert.Equal(t, p.ID(p.Apply(on(port)), "Port/"+port), neutronGet(p, "floatingips", id)["port_id"])
	}
	p.LoseState()
	p.Idle(on("b"))
	p.Apply(base)
	assert.Nil(t, neutronGet(p, "floatingips", id)["port_id"])
	p.Apply(on("a"))
	p.Destroy()
	neutronHas("floatingips", fields{"description": "by hand", "port_id": "<nil>"})(p, id)
}

func TestABorrowedAddressThatSomeoneTakesAfterThePlanStaysTheirs(t *testing.T) {
	p := onSimulator(t)
	id, address := allocate(p)
	theirs := neutronMake(p, "ports", attrs{"name": "theirs", "network_id": p.ID(p.Apply(routed()), "Network/net")})
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && r.Path == "/v2.0/ports" {
			p.Sim.Do(p.Name, simulator.Network, http.MethodPut, "/floatingips/"+id, attrs{"floatingip": attrs{"port_id": theirs}})
		}
		return forward()
	})
	p.Try(routed() + rig.Doc("Port/a", "network: net") + rig.Doc("FloatingIP/f", "port: a, floatingIP: "+address))
	assert.Equal(t, theirs, neutronGet(p, "floatingips", id)["port_id"])
}

func TestAnAddressIsNotGivenUpForAnotherWithoutAPerson(t *testing.T) {
	p := onSimulator(t)
	_, spare := allocate(p)
	with := func(spec string) string {
		return routed() + rig.Doc("Port/a", "network: net") + rig.Doc("FloatingIP/f", "port: a, "+spec)
	}
	own := addressIn(p, p.Apply(with("")), "f")
	waitsFor(p, p.Try(with("floatingIP: 198.18.63.200")).Last, "FloatingIP/f", "only admins can ask for one")

	held := p.Try(with("floatingIP: " + spare))
	assert.ElementsMatch(t, []string{own, spare}, floatingIPs(p))
	require.NotEmpty(t, held.Last.Approval)
	assert.Equal(t, spare, addressIn(p, p.Apply(with("floatingIP: "+spare), held.Last.Approval), "f"))
	assert.Equal(t, []string{spare}, floatingIPs(p))
}

func TestOneAddressTakesThePlaceOfAnotherOnAPort(t *testing.T) {
	p := onSimulator(t)
	base := routed() + rig.Doc("Port/a", "network: net")
	p.Apply(base + rig.Doc("FloatingIP/old", "port: a"))
	assert.Equal(t, []string{addressIn(p, p.Approve(base+rig.Doc("FloatingIP/new", "port: a")), "new")}, floatingIPs(p))
}

func TestAMemberTakesAnAddressFromASubnetThatItCannotRead(t *testing.T) {
	p := anyCloud(t)
	text := rig.Doc("FloatingIP/f", "floatingSubnet: {existing: "+publicNetwork(p)["subnets"].([]any)[0].(string)+"}")
	p.Apply(text)
	p.Idle(text)
}

func TestAmongSeveralExternalNetworksOnlyANewAddressNeedsOneNamed(t *testing.T) {
	p := onSimulator(t)
	adopted, _ := allocate(p)
	_, borrowed := allocate(p)
	p.Sim.Do("admin", simulator.Network, http.MethodPost, "/networks", attrs{"network": attrs{"name": "second", "router:external": true}})
	others := rig.Doc("FloatingIP/borrowed", "floatingIP: "+borrowed) + rig.Doc("FloatingIP/named", "floatingNetwork: public")
	p.Apply(others + rig.Doc("FloatingIP/adopted", "", "adopt: "+adopted))
	p.Idle(others + rig.Doc("FloatingIP/adopted", ""))
	result := p.Try(others + rig.Doc("FloatingIP/adopted", "") + rig.Doc("FloatingIP/new", ""))
	assert.Contains(t, p.StatusOf(result.Last, "FloatingIP/new").Message, "more than one network")
}

func TestAPoolOfTwoServesTwoOfThreeClaimsAndKeepsItsPreAllocatedAddress(t *testing.T) {
	p := anyCloud(t)
	id, given := allocate(p)
	pool := rig.Doc("FloatingIPPool/pool", "maxIPs: 2, preAllocated: [198.18.63.200, "+given+"]")
	result := p.Try(pool + claims("a", "b", "c"))
	made := addressIn(p, result, "b")
	assert.Equal(t, given, addressIn(p, result, "a"))
	assert.ElementsMatch(t, []string{given, made}, floatingIPs(p))
	waitsFor(p, result.Last, "FloatingIP/c", "maxIPs of 2")
	facts := p.StatusOf(result.Last, "FloatingIPPool/pool").Outputs
	assert.ElementsMatch(t, []string{given, made}, facts["claimed"])
	assert.Equal(t, []string{"198.18.63.200: the project does not have it"}, facts["failed"])

	p.LoseState()
	writes := p.Writes()
	assert.Empty(t, p.Try(pool+claims("a", "b", "c")).Done)
	assert.Equal(t, writes, p.Writes())

	result = p.Apply(pool + claims("b", "c"))
	assert.Equal(t, made, addressIn(p, result, "b"))
	assert.Equal(t, p.ID(result, "Port/c"), neutronGet(p, "floatingips", id)["port_id"])
	p.LoseState()
	p.Idle(pool + claims("b", "c"))

	p.Destroy()
	assert.Equal(t, []string{"floatingips ()"}, p.Census())
	assert.Equal(t, "by hand", neutronGet(p, "floatingips", id)["description"])
}

func TestAPoolRetainsAReturnedAddressForTheNextClaim(t *testing.T) {
	p := anyCloud(t)
	pool := rig.Doc("FloatingIPPool/pool", "")
	result := p.Apply(pool + claims("a", "b"))
	first, second, id := addressIn(p, result, "a"), addressIn(p, result, "b"), p.ID(result, "FloatingIP/a")
	require.NotEqual(t, first, second)

	returned := pool + claims("b") + rig.Doc("Port/a", "network: net")
	assert.Equal(t, []string{first}, p.StatusOf(p.Apply(returned).Last, "FloatingIPPool/pool").Outputs["available"])
	assert.Nil(t, neutronGet(p, "floatingips", id)["port_id"])
	p.LoseState()
	p.Idle(returned)

	assert.Equal(t, first, addressIn(p, p.Apply(pool+claims("b", "c")), "c"))
	result = p.Apply(pool + claims("c", "d"))
	assert.Equal(t, second, addressIn(p, result, "d"), "straight from one claim to the next")
	assert.Equal(t, p.ID(result, "Port/d"), neutronGet(p, "floatingips", p.ID(result, "FloatingIP/d"))["port_id"])

	p.Apply(pool + claims("c"))
	assert.ElementsMatch(t, []string{first, second}, floatingIPs(p))
	p.Apply(routed())
	assert.Empty(t, floatingIPs(p), "the pool's addresses go with it")
}

func TestAPoolReleasesWhatItRetainedOnceItsPolicyIsDelete(t *testing.T) {
	p := onSimulator(t)
	retain, release := rig.Doc("FloatingIPPool/pool", ""), rig.Doc("FloatingIPPool/pool", "reclaimPolicy: delete")
	kept := addressIn(p, p.Apply(retain+claims("a", "b", "c")), "a")
	p.Apply(retain + claims("a", "b"))
	require.Len(t, floatingIPs(p), 3)
	p.Apply(release + claims("a"))
	assert.Equal(t, []string{kept}, floatingIPs(p))
}

func TestARenamedPoolKeepsItsAddresses(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("FloatingIPPool/pool", "") + claims("a", "b"))
	p.Apply(rig.Doc("FloatingIPPool/pool", "") + claims("a"))
	before := floatingIPs(p)
	renamed := strings.ReplaceAll(claims("a"), "pool: pool", "pool: lake")
	p.Apply(rig.Doc("FloatingIPPool/lake", "", "renamedFrom: pool") + renamed)
	p.Idle(rig.Doc("FloatingIPPool/lake", "") + renamed)
	assert.Equal(t, before, floatingIPs(p))
}

func TestAnAddressThatAPoolMadeSurvivesOnceItIsListedAsPreAllocated(t *testing.T) {
	p := onSimulator(t)
	address := addressIn(p, p.Apply(rig.Doc("FloatingIPPool/pool", "")+claims("a")), "a")
	assert.Equal(t, address, addressIn(p, p.Apply(rig.Doc("FloatingIPPool/pool", "preAllocated: ["+address+"]")+claims("a")), "a"))
	p.Destroy()
	assert.Equal(t, []string{address}, floatingIPs(p))
}

func TestAVanishedAddressOfAPoolIsMadeAgainOnlyOnApproval(t *testing.T) {
	p := onSimulator(t)
	text := rig.Doc("FloatingIPPool/pool", "") + claims("a")
	p.ByHand(client.Network, http.MethodDelete, "floatingips/"+p.ID(p.Apply(text), "FloatingIP/a"), nil)
	assert.Empty(t, p.Try(text).Done)
	p.Approve(text)
	assert.Len(t, floatingIPs(p), 1)
}

func TestNoClaimIsReassignedWhileAListingFails(t *testing.T) {
	p := onSimulator(t)
	_, given := allocate(p)
	pool := rig.Doc("FloatingIPPool/pool", "preAllocated: ["+given+"]")
	p.Apply(pool + claims("b", "c", "d"))
	p.Apply(pool + claims("b", "c"))
	next := pool + claims("b", "c") + rig.Doc("FloatingIP/a", "pool: pool")
	for _, failing := range []string{"/v2.0/floatingips", "/v2.0/ports"} {
		p.LoseState()
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if r.Path == failing {
				return &simulator.Reply{Status: http.StatusServiceUnavailable}
			}
			return forward()
		})
		result := p.Try(next)
		assert.Empty(t, rig.Steps(result.Done), failing)
		waitsFor(p, result.Last, "FloatingIP/a", "listing is not known")
	}
	p.Sim.SetHook(nil)
	assert.Equal(t, given, addressIn(p, p.Apply(next), "b"))
	assert.Len(t, floatingIPs(p), 3)
}

func TestMachinesAndBalancersKeepTheirPreAllocatedAddressesWithoutState(t *testing.T) {
	p := onSimulator(t)
	_, first := allocate(p)
	_, second := allocate(p)
	users := routed() + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, network: net, floatingIP: {pool: pool}") +
		rig.Doc("LoadBalancer/lb", "subnet: a, floatingIP: {pool: pool}")
	p.Apply(users + rig.Doc("FloatingIPPool/pool", "preAllocated: ["+first+", "+second+"]"))
	p.LoseState()
	p.Idle(users + rig.Doc("FloatingIPPool/pool", "preAllocated: ["+second+", "+first+"]"))
	p.Destroy()
	assert.Equal(t, []string{"floatingips ()", "floatingips ()"}, p.Census())
}

func TestAnAddressStaysWithItsClaimWhileThatDeletionIsHeld(t *testing.T) {
	p := onSimulator(t)
	pool := rig.Doc("FloatingIPPool/pool", "")
	before := p.Apply(pool + claims("a", "b", "c"))
	p.StopTranscript() // either of two addresses may be the one that is passed on
	p.Guards.MaxDeletes = 2
	next := pool + claims("a") + rig.Doc("FloatingIP/new", "pool: pool")
	for range 2 {
		assert.Empty(t, rig.Steps(p.Try(next).Done))
	}
	for _, name := range []string{"b", "c"} {
		assert.Equal(t, p.ID(before, "Port/"+name), neutronGet(p, "floatingips", p.ID(before, "FloatingIP/"+name))["port_id"])
	}
	assert.Contains(t, []string{p.ID(before, "FloatingIP/b"), p.ID(before, "FloatingIP/c")}, p.ID(p.Approve(next), "FloatingIP/new"))
	assert.Len(t, floatingIPs(p), 3)
}

func TestAHandoverThatWasCutShortIsFinished(t *testing.T) {
	p := onSimulator(t)
	pool := rig.Doc("FloatingIPPool/pool", "")
	id := p.ID(p.Apply(pool+claims("a")), "FloatingIP/a")
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPut {
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	require.NotEmpty(t, rig.Troubles(p.Try(pool+claims("b")).Last))
	p.Sim.SetHook(nil)
	assert.Equal(t, id, p.ID(p.Apply(pool+claims("b")), "FloatingIP/b"))
}

func TestAFloatingIPFollowsItsManifestOffAnAddressThatItsPortGaveUp(t *testing.T) {
	if rig.OnLab && !rig.OnZed() {
		t.Skip("Epoxy does not let a port give that address up")
	}
	t.Parallel()
	p := rig.New(t, rig.Options{})
	text := func(addresses, fixed string) string {
		return routed() + rig.Doc("Port/p", "network: net, addresses: "+addresses) + rig.Doc("FloatingIP/f", "port: p, fixedIP: "+fixed)
	}
	result := p.Apply(text("[{ip: 10.0.0.21}, {ip: 10.0.0.22}]", "10.0.0.21"))
	neutronPut(p, "ports", p.StatusOf(result.Last, "Port/p").Object.ID, attrs{"fixed_ips": []attrs{{"ip_address": "10.0.0.22"}, {"ip_address": "10.0.0.23"}}})
	p.Apply(text("[{ip: 10.0.0.22}, {ip: 10.0.0.23}]", "10.0.0.23"))
	assert.Equal(t, "10.0.0.23", neutronGet(p, "floatingips", p.StatusOf(result.Last, "FloatingIP/f").Object.ID)["fixed_ip_address"])
}
