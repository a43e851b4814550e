package clouds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestALimitThatIsNotEnforcedBlocksNoServer(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasUnifiedLimits)
	p.Apply(computeGroup("debian-12", "replicas: 2, antiAffinity: soft", ""))
	p.Apply(computeGroup("ubuntu-24.04", "replicas: 2, antiAffinity: soft", ""))
}

func TestALimitOfZeroThatIsEnforcedKeepsTheOldServer(t *testing.T) {
	t.Parallel()
	for name, habits := range map[string][]simulator.Habit{"unified limits": {nova.HasUnifiedLimits}, "Nova's own quotas": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t, habits...)
			p.Apply(computeGroup("debian-12", "replicas: 1", ""))
			p.Sim.SetQuota(p.Name, "cores", 0)
			p.StaysUnwritten(computeGroup("ubuntu-24.04", "replicas: 1", ""), "Server/m-0", planner.Waiting, "quota exceeded for cores")

			grown := p.Try(computeGroup("debian-12", "replicas: 2", ""))
			assert.Equal(t, planner.Waiting, p.StatusOf(grown.Last, "Server/m-1").State)
			assert.Len(t, p.Sim.Objects(p.Name, "servers"), 1)
		})
	}
}

func TestALimitOfZeroThatCannotBeJudgedStopsOnlyReplacements(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, nova.HasUnifiedLimits)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/registered_limits") {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	p.Apply(computeMachine("debian-12", ""))
	p.StaysUnwritten(computeMachine("ubuntu-24.04", ""), "Server/m", planner.Waiting, "quota exceeded")
}
