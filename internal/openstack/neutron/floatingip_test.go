package neutron_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// addressed is a project with floating IPs, as a Prepare sees it. An address is also its object's ID.
type addressed struct {
	resource.Estate
	Snapshot *resource.Snapshot
}

func newAddressed() *addressed {
	return &addressed{resource.Estate{Owner: "us", Records: resource.Records{}}, &resource.Snapshot{Listings: map[resource.Scope]resource.Listing{}}}
}

func (a *addressed) add(kind string, o *resource.Object, markedAs string) *resource.Object {
	if markedAs != "" {
		o.Marker = &resource.Marker{Version: resource.MarkerVersion, Owner: a.Owner, Key: resource.Key{Kind: kind, Name: markedAs}}
	}
	o.Kind = kind
	scope := resource.Scope{Kind: kind}
	a.Snapshot.Listings[scope] = resource.Listing{Objects: append(a.Snapshot.Listings[scope].Objects, o)}
	return o
}

func (a *addressed) address(ip, markedAs, pool string) *resource.Object {
	o := a.add("FloatingIP", &resource.Object{
		ID: ip, Name: ip, Spec: &neutron.FloatingIP{FloatingIP: ip}, Addresses: []resource.Address{{IP: ip, Network: "ext"}}, Outputs: map[string]any{},
	}, markedAs)
	if pool != "" {
		o.Marker.Group = pool
	}
	return o
}

func (a *addressed) port(name string) {
	a.add("Port", &resource.Object{ID: name, Spec: &neutron.Port{}}, name)
}

func (a *addressed) fail(kind string) {
	a.Snapshot.Listings[resource.Scope{Kind: kind}] = resource.Listing{Err: errors.New("page two failed")}
}

// prepare says what each desired floating IP stands for.
func (a *addressed) prepare(t *testing.T, lines ...string) map[string]string {
	t.Helper()
	desired := validLines(t, lines...)
	// A last step of the kind sees what the others have done.
	catalog := compose.Catalog()
	addresses := catalog.Kind("FloatingIP")
	addresses.Prepare = append(addresses.Prepare, func(e *resource.Estate) { a.Resources = slices.Clone(e.Resources) })
	for _, k := range catalog {
		scope := resource.Scope{Kind: k.Name}
		if _, listed := a.Snapshot.Listings[scope]; !listed && k.Ownership != resource.Virtual {
			a.Snapshot.Listings[scope] = resource.Listing{}
		}
	}
	planner.Compute(planner.Input{Kinds: catalog, Owner: a.Owner, Desired: desired, Snapshot: a.Snapshot, Records: a.Records})
	for i, r := range validLines(t, lines...) {
		require.Equal(t, r, desired[i], "the resources are shared between passes")
	}
	outcome := map[string]string{}
	for _, r := range a.Resources {
		switch {
		case r.Key.Kind != "FloatingIP":
		case r.Blocked != "":
			outcome[r.Key.Name] = "waits: " + r.Blocked
		case r.Existing != nil:
			outcome[r.Key.Name] = "borrows " + r.Existing.ID
		case !r.Former.IsZero():
			outcome[r.Key.Name] = "takes over " + r.Former.Name
		default:
			outcome[r.Key.Name] = "its own"
		}
	}
	return outcome
}

func (a *addressed) poolFacts() map[string]any {
	return resourceCalled(a.Resources, "FloatingIPPool/p").Outputs
}

func TestAnAddressIsBorrowedOnlyIfItIsNobodys(t *testing.T) {
	a := newAddressed()
	a.address("203.0.113.1", "", "")
	a.address("203.0.113.2", "mine", "")
	a.address("203.0.113.3", "x", "").Marker.Owner = "them"
	a.address("203.0.113.4", "plain", "")
	a.address("203.0.113.5", "removed", "")
	a.address("203.0.113.6", "kept", "").Marker.Keep = true
	got := a.prepare(t, "FloatingIP/free {floatingIP: 203.0.113.1}", "FloatingIP/mine {floatingIP: 203.0.113.2}", "FloatingIP/theirs {floatingIP: 203.0.113.3}",
		"FloatingIP/plain {}", "FloatingIP/second {floatingIP: 203.0.113.4}", "FloatingIP/replacement {floatingIP: 203.0.113.5}",
		"FloatingIP/later {floatingIP: 203.0.113.6}", "FloatingIP/lacking {floatingIP: 203.0.113.7}")
	assert.Contains(t, got["lacking"], "waits: the project has no floating IP 203.0.113.7, and only admins")
	delete(got, "lacking")
	assert.Equal(t, map[string]string{
		"free": "borrows 203.0.113.1", "mine": "its own", "theirs": "waits: 203.0.113.3 belongs to the owner them", "plain": "its own",
		"second": "waits: 203.0.113.4 is the address of FloatingIP/plain", "replacement": "takes over removed",
		"later": "waits: 203.0.113.6 is borrowed once FloatingIP/kept has released it",
	}, got)
}

func TestAnAdminsAddressComesFromTheExternalNetworkWhoseRangeHasIt(t *testing.T) {
	a := newAddressed()
	a.Snapshot.Projects = map[string]resource.Project{"": {Admin: true}}
	for _, n := range []struct {
		id, cidr string
		external bool
	}{{"private", "203.0.113.0/24", false}, {"first", "198.51.100.0/24", true}, {"second", "203.0.113.0/24", true}} {
		a.add("Network", &resource.Object{ID: n.id, Spec: &neutron.Network{External: &n.external}}, "")
		a.add("Subnet", &resource.Object{ID: n.id, Spec: &neutron.Subnet{Network: resource.Ref{ID: n.id}, CIDR: n.cidr}}, "")
	}
	assert.Equal(t, map[string]string{"f": "its own"}, a.prepare(t, "FloatingIP/f {floatingIP: 203.0.113.7}"))
	assert.Equal(t, "second", a.Resources[0].Spec.(*neutron.FloatingIP).FloatingNetwork.Existing.ID)
}

func TestAPoolGivesPreAllocatedThenRetainedThenNewAddresses(t *testing.T) {
	a := newAddressed()
	a.address("203.0.113.1", "", "")
	a.address("203.0.113.2", "p~203.0.113.2", "p")
	a.address("203.0.113.3", "z", "p")
	a.address("203.0.113.4", "", "").Outputs["portID"] = "somebodys"
	a.address("203.0.113.5", "p~203.0.113.5", "p").Status = "ERROR"
	got := a.prepare(t, "FloatingIPPool/p {maxIPs: 4, preAllocated: [203.0.113.9, 203.0.113.4, 203.0.113.1]}",
		"FloatingIP/d {pool: p}", "FloatingIP/c {pool: p}", "FloatingIP/b {pool: p}", "FloatingIP/a {pool: p}", "FloatingIP/z {pool: p}")
	assert.Contains(t, got["d"], "waits: pool p has given out all that its maxIPs of 4 allows")
	delete(got, "d")
	assert.Equal(t, map[string]string{
		"a": "borrows 203.0.113.1", "b": "takes over p~203.0.113.2", "c": "its own", "z": "its own", "p~203.0.113.5": "its own",
	}, got)
	assert.Equal(t, map[string]any{
		"claimed": []string{"203.0.113.1", "203.0.113.2", "203.0.113.3"}, "available": []string{},
		"failed": []string{"203.0.113.9: the project does not have it", "203.0.113.4: it is in use on port somebodys", "203.0.113.5: Neutron has it in ERROR"},
	}, a.poolFacts())
}

func TestAPreAllocatedAddressIsClaimedByItsAssociationElseByTheRecord(t *testing.T) {
	a := newAddressed()
	a.port("c")
	a.address("203.0.113.1", "", "").Outputs["portID"] = "c"
	a.address("203.0.113.2", "", "")
	a.Records[resource.Key{Kind: "FloatingIP", Name: "a"}] = &resource.Record{ID: "203.0.113.1", Borrowed: true}
	a.Records[resource.Key{Kind: "FloatingIP", Name: "b"}] = &resource.Record{ID: "203.0.113.2", Borrowed: true}
	assert.Equal(t, map[string]string{"a": "its own", "b": "borrows 203.0.113.2", "c": "borrows 203.0.113.1"},
		a.prepare(t, "FloatingIPPool/p {preAllocated: [203.0.113.1, 203.0.113.2]}", "Network/n {}", "Port/c {network: n}",
			"FloatingIP/a {pool: p}", "FloatingIP/b {pool: p}", "FloatingIP/c {pool: p, port: c}"))
}

func TestTwoPoolsNeverGiveOutOneAddress(t *testing.T) {
	a := newAddressed()
	a.address("203.0.113.1", "", "")
	assert.Equal(t, map[string]string{"a": "borrows 203.0.113.1", "b": "its own"}, a.prepare(t,
		"FloatingIPPool/p {preAllocated: [203.0.113.1]}", "FloatingIPPool/q {preAllocated: [203.0.113.1]}", "FloatingIP/a {pool: p}", "FloatingIP/b {pool: q}"))
}

func TestAnAddressOnAClaimsPortGoesToNoEarlierPool(t *testing.T) {
	a := newAddressed()
	a.port("b")
	a.address("203.0.113.1", "", "").Outputs["portID"] = "b"
	assert.Equal(t, map[string]string{"a": "its own", "b": "borrows 203.0.113.1"}, a.prepare(t, "Network/n {}", "Port/b {network: n}",
		"FloatingIPPool/p {preAllocated: [203.0.113.1]}", "FloatingIPPool/q {preAllocated: [203.0.113.1]}", "FloatingIP/a {pool: p}", "FloatingIP/b {pool: q, port: b}"))
}

func TestAReturnedAddressIsRetainedUnlessSomethingSaysOtherwise(t *testing.T) {
	estate := func() *addressed {
		a := newAddressed()
		a.address("203.0.113.1", "gone", "p")
		a.address("203.0.113.2", "kept", "p").Marker.Keep = true
		a.address("203.0.113.3", "protected", "p").Marker.Protect = true
		a.address("203.0.113.4", "elsewhere", "q")
		return a
	}
	a := estate()
	assert.Equal(t, map[string]string{"p~203.0.113.1": "takes over gone"}, a.prepare(t, "FloatingIPPool/p {}"))
	assert.Equal(t, []resource.Key{{Kind: "FloatingIPPool", Name: "p"}}, a.Resources[1].Path)
	assert.Equal(t, []string{"203.0.113.1"}, a.poolFacts()["available"])

	assert.Equal(t, map[string]string{"new": "its own"}, estate().prepare(t, "FloatingIPPool/p {reclaimPolicy: delete}", "FloatingIP/new {pool: p}"))

	a = estate()
	assert.Equal(t, map[string]string{"p~203.0.113.1": "takes over gone"}, a.prepare(t, "FloatingIPPool/p {reclaimPolicy: delete, preAllocated: [203.0.113.1]}"))
	assert.Equal(t, resource.Keep, a.Resources[1].Policy.OnDelete, "a pre-allocated address is never released")
}

func TestAClaimWhoseAddressVanishedIsNotQuietlyGivenAnother(t *testing.T) {
	a := newAddressed()
	a.address("203.0.113.1", "p~203.0.113.1", "p")
	a.Records[resource.Key{Kind: "FloatingIP", Name: "a"}] = &resource.Record{ID: "203.0.113.8"}
	assert.Equal(t, map[string]string{"a": "its own", "p~203.0.113.1": "its own"}, a.prepare(t, "FloatingIPPool/p {}", "FloatingIP/a {pool: p}"))
}

func TestAnIncompleteListingBlocksClaims(t *testing.T) {
	for _, kind := range []string{"FloatingIP", "Port", "LoadBalancer"} {
		a := newAddressed()
		a.address("203.0.113.1", "", "")
		a.address("203.0.113.2", "p~203.0.113.2", "p")
		a.fail(kind)
		got := a.prepare(t, "FloatingIPPool/p {preAllocated: [203.0.113.1]}", "FloatingIP/a {pool: p}")
		assert.Contains(t, got["a"], "waits: the "+resource.Lower(kind)+" listing is not known")
		if kind != "FloatingIP" {
			assert.Equal(t, "its own", got["p~203.0.113.2"], "what was retained stays so")
		}
	}
}

func TestOneCandidateHoldsTheAddress(t *testing.T) {
	holders := func(a *addressed) (ports []string) {
		const machine = " {cluster: k, role: controlPlane, flavor: m, image: i}"
		a.prepare(t, "Cluster/k {cidr: 10.0.0.0/24, api: {loadBalancer: none}}", "Machine/a"+machine, "Machine/b"+machine, "Machine/c"+machine)
		for _, r := range a.Resources {
			if link, ok := r.Spec.(*neutron.FloatingIPAssociation); ok {
				ports = append(ports, link.Port.Name)
				assert.Contains(t, r.After, resource.Key{Kind: "Server", Name: strings.TrimSuffix(link.Port.Name, "-0")})
			}
		}
		return ports
	}
	a := newAddressed()
	assert.Equal(t, []string{"a-0"}, holders(a), "the first")

	a.add("Server", &resource.Object{ID: "a", Spec: &nova.Server{}, State: resource.Failed}, "a")
	a.add("Server", &resource.Object{ID: "b", Spec: &nova.Server{}}, "b")
	assert.Equal(t, []string{"b-0"}, holders(a), "the first that works")

	a.port("c-0")
	address := a.address("203.0.113.1", "k-api", "")
	address.Outputs["portID"] = "c-0"
	assert.Equal(t, []string{"c-0"}, holders(a), "the one that has it")

	address.Outputs["portID"] = "no candidate"
	assert.Equal(t, []string{"b-0"}, holders(a))
}
