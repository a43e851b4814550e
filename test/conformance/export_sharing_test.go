package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnAdminsExportKeepsSegmentsAndOpensNothingToAll(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.StopTranscript()
	shop := p.Sim.ProjectID("shop")
	p.Apply(rig.Doc("Flavor/big", "vcpus: 1, ram: 128, isPublic: false, projects: [{existing: shop}]") +
		rig.Doc("VolumeType/fast", "isPublic: false, projects: [{existing: shop}]"))
	network := p.Make(client.Network, "networks", "network", attrs{
		"name": "routed", "provider:network_type": "vlan", "provider:physical_network": "physnet1", "provider:segmentation_id": 100,
	})
	p.Make(client.Network, "segments", "segment", attrs{"network_id": network, "network_type": "flat", "physical_network": "rack2"})
	for i, segment := range sortedColumn(p, client.Network, "segments?network_id="+network, "segments", "id") {
		cidr := []string{"10.1.0.0/24", "10.2.0.0/24"}[i]
		p.Make(client.Network, "subnets", "subnet", attrs{"network_id": network, "segment_id": segment, "cidr": cidr, "ip_version": 4})
	}
	addPolicy(p, "network", network, "access_as_external", shop)
	addPolicy(p, "network", network, "access_as_shared", p.Session().ProjectID)
	p.Make(client.Network, "networks", "network", attrs{"name": "tunnel"})

	result, text := adoptsUnchanged(p)
	assert.NotContains(t, result.Notes, "ignoreFields")
	for _, want := range []string{"segmentationID: 100", "physicalNetwork: rack2", "access: external", "existing: shop", "projects:"} {
		assert.Contains(t, text, want)
	}
	for _, unwanted := range []string{"vxlan", "hostRoutes"} {
		assert.NotContains(t, text, unwanted)
	}
	for _, r := range p.Load(text) {
		if r.Key.String() == "Network/routed" {
			kind := p.Kinds.Kind("Network")
			assert.False(t, kind.Field("external").Stated(r.Spec) || kind.Field("shared").Stated(r.Spec))
		}
	}

	_, portable := exported(p, export.Options{Owner: p.Owner, Portable: true})
	assert.NotContains(t, portable, "physicalNetwork")
}
