package clouds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/test/rig"
)

func TestRoutesThatLeaveGitAreNoDrift(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	listener := p.ID(p.Apply(withRoutes(adminRoute)), "BalancerListener/l:http-80")
	for _, manifests := range []string{withRoutes(), strings.Replace(withRoutes(adminRoute), adminRoute, "", 1)} {
		assert.Empty(t, p.StatusOf(p.Plan(manifests), "BalancerListener/l:http-80").Drift)
	}
	p.Apply(withRoutes())
	rejectByHand(p, listener)
	assert.Len(t, p.StatusOf(p.Plan(withRoutes()), "BalancerListener/l:http-80").Drift, 1, "a policy that stays")
}
