package clouds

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

// snapshotImage makes the image "golden" as Nova does for a volume-backed server, and returns the ID of its volume snapshot.
func snapshotImage(p *rig.Project, diesWithServer bool) string {
	volume := p.Make(client.Volume, "volumes", "volume", map[string]any{"name": "source", "size": 50})
	p.Sim.Patch("volumes", volume, map[string]any{"bootable": "true"})
	snapshot := p.Make(client.Volume, "snapshots", "snapshot", map[string]any{"volume_id": volume})
	mapping := fmt.Sprintf(`[{"boot_index": 0, "source_type": "snapshot", "destination_type": "volume", "snapshot_id": %q, `+
		`"volume_size": 50, "delete_on_termination": %t, "image_id": null}]`, snapshot, diesWithServer)
	image := p.ByHand(client.Image, http.MethodPost, "images", map[string]any{
		"name": "golden", "min_disk": 50, "bdm_v2": "True", "block_device_mapping": mapping,
	})
	p.Sim.Patch("images", fmt.Sprint(image["id"]), map[string]any{"status": "active", "size": 0})
	return snapshot
}

// attachDoomedVolume gives a server a data volume that Nova deletes along with it.
func attachDoomedVolume(p *rig.Project, server string) {
	volume := p.Make(client.Volume, "volumes", "volume", map[string]any{"name": "theirs", "size": 1})
	p.Make(client.Compute, "servers/"+server+"/os-volume_attachments", "volumeAttachment", map[string]any{"volumeId": volume, "delete_on_termination": true})
}

func TestAServerFromAVolumeSnapshotIsReplacedAndThePlanNamesItsRootVolume(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	snapshotImage(p, true)
	const data = "volumes: [{name: data, size: 1}]"
	made := p.Apply(computeMachine("golden", data))
	p.Idle(computeMachine("golden", data))

	changed := computeMachine("golden", data+", userData: new")
	plan := p.Plan(changed)
	require.NotEmpty(t, plan.Held)
	require.Len(t, plan.Held[0].Losses, 2)
	assert.Equal(t, 50, plan.Held[0].Losses[1].GiB)
	replaced := p.Apply(changed, plan.Approval)
	assert.Equal(t, p.ID(made, "Volume/m-data"), p.ID(replaced, "Volume/m-data"))
	assert.Len(t, p.Sim.Objects(p.Name, "volumes"), 3)

	p.Approve(computeMachine("debian-12", data))
	assert.Len(t, p.Sim.Objects(p.Name, "volumes"), 2)
}

func TestAGroupFromAVolumeSnapshotRollsAndKeepsRootVolumesThatTheImageKeeps(t *testing.T) {
	t.Parallel()
	for diesWithServer, volumesLeft := range map[bool]int{true: 1, false: 3} {
		p := rig.Simulated(t)
		snapshotImage(p, diesWithServer)
		p.Apply(computeGroup("golden", "replicas: 2", ""))
		p.Apply(computeGroup("debian-12", "replicas: 2", ""))
		assert.Len(t, p.Sim.Objects(p.Name, "volumes"), volumesLeft)
	}
}

func TestAnotherVolumeThatDiesWithSuchAServerStillStopsItsReplacement(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	snapshotImage(p, true)
	attachDoomedVolume(p, p.ID(p.Apply(computeMachine("golden", "")), "Server/m"))
	p.StaysUnwritten(computeMachine("debian-12", ""), "Server/m", planner.Failed, "would delete volume")
}

func TestAServerIsNotReplacedByOneWhoseRootVolumeCannotBeMade(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	snapshot := snapshotImage(p, true)
	p.Apply(computeMachine("debian-12", ""))
	p.Sim.SetQuota(p.Name, "gigabytes", 120)
	p.StaysUnwritten(computeMachine("golden", ""), "Server/m", planner.Waiting, "quota exceeded for gigabytes")

	p.ByHand(client.Volume, http.MethodDelete, "snapshots/"+snapshot, nil)
	p.StaysUnwritten(computeMachine("golden", ""), "Server/m", planner.Failed, snapshot)
}

func TestARootVolumeGetsTheDataOfAVolumeSnapshotOnceEvenIfTheReplyIsLost(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	snapshot := snapshotImage(p, true)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/volumes") {
			return nil
		}
		return reply
	})
	p.Apply(computeMachine("golden", "rootVolume: {size: 50}"))
	p.Idle(computeMachine("golden", "rootVolume: {size: 50}"))
	assert.Equal(t, snapshot, fieldByName(p, "volumes", "snapshot_id")["m-root"])
	assert.Len(t, p.Sim.Objects(p.Name, "volumes"), 2)
}
