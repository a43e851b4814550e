package clouds

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/simulator/octavia"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnOctaviaWithNoPageLimitIsListedWhole(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, octavia.NoPageLimit)
	manifests := ground("10.0.0.0/24") +
		rig.Doc("LoadBalancer/a", "subnet: n, listeners: [{port: 80, members: [{address: 10.0.0.50}, {address: 10.0.0.51}]}]") +
		rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80}, {port: 81}]")
	p.Apply(manifests)
	p.Idle(manifests)

	p.LoseState()
	p.Idle(manifests)
	p.Destroy()
	assert.Empty(t, p.Sim.Objects(p.Name, "loadbalancers"))
}
