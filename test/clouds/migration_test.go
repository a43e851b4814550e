package clouds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAMigrationOrAResizeThatAnOperatorBeganIsNotConfirmed(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"migrate", "resize"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			tiny := computeMachine("debian-12", "")
			small := strings.Replace(tiny, "m1.tiny", "m1.small", 1)
			made := p.Apply(tiny)
			id := p.ID(made, "Server/m")
			p.Apply(small) // so the history has a resize of ours too

			actOnServer(p, "admin", id, action, map[string]any{"flavorRef": p.StatusOf(made.Last, "Server/m").Object.Outputs["flavor"]})
			for _, manifests := range []string{small, tiny, computeMachine("debian-12", "description: changed")} {
				p.StaysUnwritten(manifests, "Server/m", planner.Waiting, "someone else began")
			}
			actOnServer(p, "admin", id, "confirmResize", nil)
			p.Apply(tiny)
		})
	}
}

func TestWithoutTheServersHistoryOnlyAChangeOfFlavorIsConfirmed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/os-instance-actions") {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	small := strings.Replace(computeMachine("debian-12", ""), "m1.tiny", "m1.small", 1)
	id := p.ID(p.Apply(computeMachine("debian-12", "")), "Server/m")
	p.Apply(small)
	actOnServer(p, "admin", id, "migrate", nil)
	p.StaysUnwritten(small, "Server/m", planner.Waiting, "someone else began")
}
