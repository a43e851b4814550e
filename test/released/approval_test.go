package released

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHeldChangeKeepsItsCodeAndATrailerReleasesIt(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, held)
		before := r.status(t, held)
		require.NotEmpty(t, before.Approval)

		assert.Equal(t, before.Approval, s.plan(2).Approval)
		s.run(3, "run", "--once")
		now := s.status()
		assert.Equal(t, before.Approval, now.Approval)
		assert.ElementsMatch(t, before.Held, now.Held)
		require.Empty(t, s.writes())

		s.repo.commit("Approve\n\nOsgitops-Approve: " + before.Approval)
		s.run(0, "run", "--once")
		s.assertReleased(r)
	})
}

func TestApplyTakesTheCodeThatAReleasePrinted(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, held)
		s.run(0, "apply", "--yes", "--approve", r.status(t, held).Approval, s.repo.work)
		s.assertReleased(r)
	})
}

// assertReleased checks that the held steps are done, and that the machine has kept its data and its address.
func (s *site) assertReleased(r recording) {
	s.t.Helper()
	s.requireEmptyPlan()
	before := r.status(s.t, held).identities()
	for _, key := range []string{"Machine/db", "Machine/db Volume/db-logs", "LoadBalancer/inner"} {
		require.NotEmpty(s.t, before[key], key)
	}
	assert.NotContains(s.t, s.column("servers", "id"), before["Machine/db"])
	assert.NotContains(s.t, s.column("volumes", "id"), before["Machine/db Volume/db-logs"])
	assert.NotContains(s.t, s.column("loadbalancers", "id"), before["LoadBalancer/inner"])
	assert.Contains(s.t, s.column("volumes", "id"), before["Machine/db Volume/db-data"])
	assert.Contains(s.t, s.column("floatingips", "id"), before["Machine/db FloatingIP/db"])
}
