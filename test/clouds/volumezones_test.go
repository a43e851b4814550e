package clouds

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/cinder"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

const acrossZones = "replicas: 2, availabilityZones: [az1, az2]"

func TestAGroupsVolumesAreMadeInTheirServersZones(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasThreeZones, cinder.HasThreeZones, nova.AttachesWithinZones)
	for _, image := range []string{"debian-12", "ubuntu-24.04"} {
		p.Apply(computeGroup(image, acrossZones, rootAndData))
		assert.Equal(t, map[string]string{"m-0-root": "az1", "m-0-data": "az1", "m-1-root": "az2", "m-1-data": "az2"},
			fieldByName(p, "volumes", "availability_zone"))
	}
}

func TestVolumesGoToCindersDefaultZoneWhereItLacksTheServersAndStayThere(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasThreeZones)
	group := computeGroup("debian-12", acrossZones, rootAndData)
	p.Apply(group)
	assert.Equal(t, "nova", fieldByName(p, "volumes", "availability_zone")["m-1-data"])

	p.Sim.SetHabits(nova.HasThreeZones, cinder.HasThreeZones)
	p.Idle(group)
	p.LoseState()
	p.Idle(group)
}

func TestAVolumesOwnZoneOrItsTypesComesBeforeTheServers(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasThreeZones, cinder.HasThreeZones)
	status, reply := p.Sim.Do("admin", simulator.Volume, http.MethodPost, "/types", map[string]any{
		"volume_type": map[string]any{"name": "fast", "extra_specs": map[string]any{"RESKEY:availability_zones": "az2"}},
	})
	require.Equal(t, http.StatusOK, status, reply)
	p.Apply(computeMachine("debian-12", "availabilityZone: az1, volumes: [{name: a, size: 1, availabilityZone: nova}, {name: b, size: 1, volumeType: fast}]"))
	assert.Equal(t, map[string]string{"m-a": "nova", "m-b": "az2"}, fieldByName(p, "volumes", "availability_zone"))
}

func TestAServerLeavesItsDataVolumesZoneOnlyIfTheManifestStatesThatZone(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasThreeZones, cinder.HasThreeZones)
	made := p.Apply(computeMachine("debian-12", "availabilityZone: az1, "+rootAndData))
	p.StaysUnwritten(computeMachine("debian-12", "availabilityZone: az2, "+rootAndData), "Server/m", planner.Failed, "availabilityZone: az1")

	moved := p.Approve(computeMachine("debian-12", "availabilityZone: az2, rootVolume: {size: 1}, volumes: [{name: data, size: 1, availabilityZone: az1}]"))
	assert.Equal(t, p.ID(made, "Volume/m-data"), p.ID(moved, "Volume/m-data"))
	assert.Equal(t, map[string]string{"m-root": "az2", "m-data": "az1"}, fieldByName(p, "volumes", "availability_zone"))
}

func TestAServerChangesZonesFreelyWhereCinderHasOne(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasThreeZones)
	made := p.Apply(computeMachine("debian-12", "availabilityZone: nova, "+rootAndData))
	moved := p.Approve(computeMachine("debian-12", "availabilityZone: az2, "+rootAndData))
	assert.Equal(t, p.ID(made, "Volume/m-data"), p.ID(moved, "Volume/m-data"))
}
