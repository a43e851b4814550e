package clouds

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/cinder"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func volumeOfSize(size int, policy ...string) string {
	return rig.Doc("Volume/data", fmt.Sprintf("size: %d", size), policy...)
}

func TestAVolumeThatWasRoundedUpConvergesGrowsAndDoesNotShrink(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, cinder.RoundsSizesUp)
	for _, step := range []struct{ asked, made int }{{20, 24}, {22, 24}, {24, 24}, {30, 30}} {
		result := p.Apply(volumeOfSize(step.asked))
		assert.Equal(t, strconv.Itoa(step.made), fieldByName(p, "volumes", "size")["data"])
		assert.Equal(t, step.made, p.StatusOf(result.Last, "Volume/data").Object.Outputs["size"])
		p.LoseState()
		p.Idle(volumeOfSize(step.asked))
		p.StaysUnwritten(volumeOfSize(step.asked-1), "Volume/data", planner.Failed, fmt.Sprintf("cannot shrink from %d GiB", step.asked))
	}
}

func TestAMachineWithRoundedVolumesConvergesAndIsReplaced(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, cinder.RoundsSizesUp)
	p.Apply(computeMachine("debian-12", rootAndData))
	p.Approve(computeMachine("ubuntu-24.04", rootAndData))
	p.Idle(computeMachine("ubuntu-24.04", rootAndData))
}

func TestAnExtensionByHandIsNotTakenForRounding(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, cinder.RoundsSizesUp)
	id := p.ID(p.Apply(volumeOfSize(20)), "Volume/data")
	p.ByHand(client.Volume, http.MethodPost, "volumes/"+id+"/action", map[string]any{"os-extend": map[string]any{"new_size": 32}})
	p.StaysUnwritten(volumeOfSize(20), "Volume/data", planner.Failed, "cannot shrink from 32 GiB")
}

// The release left such volumes unfinished too.
func TestARoundedVolumeWhoseCreateWasCutOffIsFinished(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, cinder.RoundsSizesUp)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/metadata") {
			return &simulator.Reply{Status: http.StatusBadRequest}
		}
		return forward()
	})
	require.NotEmpty(t, rig.Troubles(p.Try(volumeOfSize(20)).Last))
	p.Sim.SetHook(nil)
	p.StaysUnwritten(volumeOfSize(10), "Volume/data", planner.Failed, "cannot shrink")
	p.Apply(volumeOfSize(20))
}

func TestAReleasedVolumeKeepsNoEntryOfOurs(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, cinder.RoundsSizesUp)
	p.Apply(volumeOfSize(20, "onDelete: keep"))
	p.Destroy()
	assert.Empty(t, p.Sim.Objects(p.Name, "volumes")[0]["metadata"])
}
