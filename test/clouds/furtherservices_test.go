package clouds

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func isFurtherService(r simulator.Request) bool {
	return slices.Contains([]string{simulator.KeyManager, simulator.DNS, simulator.Share, simulator.ObjectStore}, r.Service)
}

func TestFurtherServicesThatAreDownDoNotTroubleARepositoryWithoutThem(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Example("tiers")
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if isFurtherService(*r) {
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	assert.Empty(t, p.Apply(text).First.Errors)

	p.Sim.ResetRequests()
	p.Idle(text)
	for _, r := range p.Sim.Requests() {
		assert.False(t, isFurtherService(r) || r.Service == simulator.Identity, r.String())
	}
	p.Destroy()

	assert.NotEmpty(t, p.Plan("").Errors, "with no state, they may hold something")
}
