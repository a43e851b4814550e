package conformance

import (
	"fmt"
	"net/http"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// A VLAN is one network's in the whole lab, so each test here has a range of ten.

var _ = addRows(providerRows)

func vlan(physicalNetwork string, id int) string {
	return fmt.Sprintf("{type: vlan, physicalNetwork: %s, segmentationID: %d}", physicalNetwork, id)
}

func segmentsOn(p *rig.Project, network string) []string {
	return sortedColumn(p, client.Network, "segments?network_id="+network, "segments", "physical_network", "segmentation_id")
}

func hasSegments(want ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) { assert.Equal(p.T, want, segmentsOn(p, id)) }
}

func providerRows() []row {
	return []row{{
		kind: "Network", title: "on a VLAN", admin: true,
		spec:  fields{"provider": vlan("physnet1", 3000)},
		check: neutronHas("networks", fields{"provider:physical_network": "physnet1", "provider:segmentation_id": "3000"}),
		changes: []change{
			{set: fields{"provider": "{type: vlan, physicalNetwork: physnet1}"}},
			{set: fields{"provider": "{type: flat, physicalNetwork: NAME}"}, replaces: true, check: neutronHas("networks", fields{"provider:network_type": "flat"})},
		},
	}, {
		kind: "Network", title: "with segments", admin: true, extension: "segment",
		spec:  fields{"provider": vlan("physnet1", 3010), "segments": "[" + vlan("physnet2", 3010) + "]"},
		check: hasSegments("physnet1 3010", "physnet2 3010"),
		changes: []change{
			{set: fields{"segments": "[" + vlan("physnet2", 3011) + "]"}, check: hasSegments("physnet1 3010", "physnet2 3011")},
			{set: fields{"provider": vlan("physnet1", 3011)}, replaces: true, check: hasSegments("physnet1 3011", "physnet2 3011")},
			{
				set:      fields{"provider": vlan("physnet2", 3011), "segments": "[]"},
				replaces: true, check: hasSegments("physnet2 3011"),
			},
		},
		drift: func(p *rig.Project, id string) {
			p.Make(client.Network, "segments", "segment", attrs{"network_id": id, "network_type": "vlan", "physical_network": "physnet1", "segmentation_id": 3012})
		},
	}, {
		kind: "Subnet", title: "on a segment", admin: true, extension: "segment",
		context: rig.Doc("Network/NAME", "provider: "+vlan("physnet1", 3020)+", segments: ["+vlan("physnet2", 3020)+"]") +
			rig.Doc("Subnet/NAME-rack1", "network: NAME, cidr: 10.1.0.0/24, physicalNetwork: physnet1"),
		spec:  fields{"network": "NAME", "cidr": "10.2.0.0/24", "physicalNetwork": "physnet2"},
		check: neutronHas("subnets", fields{"host_routes": "[map[destination:10.1.0.0/24 nexthop:10.2.0.1]]"}),
		changes: []change{
			{set: fields{"hostRoutes": "[{destination: 192.0.2.0/24, nextHop: 10.2.0.9}]"}},
			{set: fields{"hostRoutes": "", "physicalNetwork": "physnet1"}, replaces: true, check: neutronHas("subnets", fields{"host_routes": "[]"})},
		},
	}}
}

func TestAReplacementForAnotherProjectsVLANDeletesNothing(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	theirs := p.Make(client.Network, "networks", "network", attrs{
		"name": "theirs", "project_id": neighbour(p),
		"provider:network_type": "vlan", "provider:physical_network": "physnet1", "provider:segmentation_id": 3031,
	})
	defer p.ByHand(client.Network, http.MethodDelete, "networks/"+theirs, nil)
	name := "Network/" + p.Name
	id := p.ID(p.Apply(rig.Doc(name, "provider: "+vlan("physnet1", 3030))), name)

	for range 2 {
		result := p.Try(rig.Doc(name, "provider: "+vlan("physnet1", 3031)))
		assert.Contains(t, p.StatusOf(result.Last, name).Message, "the network theirs of the project")
		require.Equal(t, id, p.ID(result, name))
	}
	assert.Equal(t, id, p.ID(p.Apply(rig.Doc(name, "provider: "+vlan("physnet1", 3030))), name))
}

func TestTwoNetworksCanSwapTheirVLANs(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	estate := func(a, b int) string {
		return rig.Doc("Network/a", "provider: "+vlan("physnet1", a)) + rig.Doc("Network/b", "provider: "+vlan("physnet1", b))
	}
	p.Apply(estate(100, 200))
	assert.Equal(t, []string{"physnet1 200"}, segmentsOn(p, p.ID(p.Apply(estate(200, 100)), "Network/a")))
}

func TestASegmentStaysWhileASubnetIsOnIt(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	network := func(segments string) string { return rig.Doc("Network/n", "provider: "+vlan("physnet1", 100)+segments) }
	subnet := rig.Doc("Subnet/s", "network: n, cidr: 10.2.0.0/24, physicalNetwork: physnet2")
	p.StaysUnwritten(rig.Doc("Subnet/s", "network: {existing: public}, cidr: 10.2.0.0/24, physicalNetwork: physnet2"), "Subnet/s", planner.Failed, "has no segment on physnet2")
	id := p.ID(p.Apply(network(", segments: ["+vlan("physnet2", 100)+"]")+subnet), "Network/n")

	result := p.Try(network("") + subnet)
	assert.Contains(t, p.StatusOf(result.Last, "NetworkSegment/n:vlan 100 on physnet2").Message, "in use by Subnet/s")
	p.Apply(network(""))
	assert.Equal(t, []string{"physnet1 100"}, segmentsOn(p, id))
}

func TestProviderNetworksThatCannotBeHadAreRefusedInThePlan(t *testing.T) {
	t.Parallel()
	member := rig.Simulated(t)
	member.Apply(rig.Doc("Network/n", ""))
	member.StaysUnwritten(rig.Doc("Network/n", "provider: "+vlan("physnet1", 100)), "Network/n", planner.Failed, "only an admin can set or see provider")

	admin := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{Without: []string{"segment"}}})
	plan := admin.Plan(rig.Doc("Network/n", "segments: ["+vlan("physnet1", 100)+"]"))
	assert.Contains(t, admin.StatusOf(plan, "NetworkSegment/n:vlan 100 on physnet1").Message, `no network extension "segment"`)
}

func TestTwoManifestsCannotHaveOneVLAN(t *testing.T) {
	t.Parallel()
	text := rig.Doc("Network/a", "provider: "+vlan("physnet1", 100)) + rig.Doc("Network/b", "segments: ["+vlan("physnet1", 100)+"]")
	tree := fstest.MapFS{"a.yaml": {Data: []byte(text)}}
	_, err := reconcile.Load(t.Context(), tree, ".", manifest.Options{Kinds: compose.Catalog()}, compose.Clouds{})
	assert.ErrorContains(t, err, "the segment vlan 100 on physnet1 is also given to Network/a")
}
