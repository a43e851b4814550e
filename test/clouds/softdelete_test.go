package clouds

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

const rootAndData = "rootVolume: {size: 1}, volumes: [{name: data, size: 1}]"

func TestASoftDeletedServerGivesUpItsPortsAndVolumes(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes)
	made := p.Apply(computeMachine("debian-12", rootAndData))
	replaced := p.Approve(computeMachine("ubuntu-24.04", rootAndData))
	assert.NotEqual(t, p.ID(made, "Server/m"), p.ID(replaced, "Server/m"))
	assert.Equal(t, p.ID(made, "Volume/m-data"), p.ID(replaced, "Volume/m-data"))
	assert.Equal(t, p.ID(made, "Port/m-0"), p.ID(replaced, "Port/m-0"))
	assert.Len(t, p.Sim.Objects(p.Name, "servers"), 1)
	p.Idle(computeMachine("ubuntu-24.04", rootAndData))

	p.Destroy()
	assert.Empty(t, p.Census())
	assert.Empty(t, p.Sim.Objects(p.Name, "servers"))
}

func TestAGroupRollsAndShrinksUnderSoftDelete(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes)
	p.Apply(computeGroup("debian-12", "replicas: 3", "rootVolume: {size: 1}"))
	p.Apply(computeGroup("ubuntu-24.04", "replicas: 2", "rootVolume: {size: 1}"))
	assert.Equal(t, map[string]string{"m-0": "ACTIVE", "m-1": "ACTIVE"}, fieldByName(p, "servers", "status"))
	assert.Len(t, p.Sim.Objects(p.Name, "volumes"), 2)
}

func TestAServerThatSomeoneSoftDeletedCanBeRestoredUntilItsReplacementIsApproved(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes)
	machine := computeMachine("debian-12", rootAndData)
	made := p.Apply(machine)
	id := p.ID(made, "Server/m")
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+id, nil)
	assert.Equal(t, planner.Held, p.StatusOf(p.Try(machine).Last, "Server/m").State)
	actOnServer(p, p.Name, id, "restore", nil)
	p.Idle(machine)

	p.ByHand(client.Compute, http.MethodDelete, "servers/"+id, nil)
	p.LoseState()
	p.StaysUnwritten(computeMachine("debian-12", rootAndData, "paused: true"), "Server/m", planner.Paused, "")
	remade := p.Approve(machine)
	assert.NotEqual(t, id, p.ID(remade, "Server/m"))
	assert.Equal(t, p.ID(made, "Volume/m-data"), p.ID(remade, "Volume/m-data"))
	assert.Equal(t, p.ID(made, "Volume/m-root"), p.ID(remade, "Volume/m-root"))
}

func TestWhatASoftDeletedServerStillHoldsCanBeDestroyed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes)
	id := p.ID(p.Apply(computeMachine("debian-12", rootAndData)), "Server/m")
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+id, nil)
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestASoftDeletedServerIsNotRemovedWithAVolumeThatWouldDieWithIt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes)
	machine := computeMachine("debian-12", "")
	id := p.ID(p.Apply(machine), "Server/m")
	attachDoomedVolume(p, id)
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+id, nil)
	p.StaysUnwritten(machine, "Server/m", planner.Failed, "would delete")
}

func TestWithoutForceDeleteAReplacementWaitsAndADeletionGoesOn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.SoftDeletes, nova.ForbidsForceDelete)
	id := p.ID(p.Apply(computeMachine("debian-12", "")), "Server/m")
	changed := computeMachine("ubuntu-24.04", "")
	status := p.StatusOf(p.Try(changed, p.Plan(changed).Approval).Last, "Server/m")
	assert.Equal(t, planner.Waiting, status.State)
	assert.Contains(t, status.Message, "until it reclaims it")

	actOnServer(p, "admin", id, "forceDelete", nil)
	p.Apply(changed)
	p.Destroy()
	assert.Empty(t, p.Census())
}
