package clouds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func isServerRead(r simulator.Request) bool {
	return r.Service == simulator.Compute && r.Method == http.MethodGet && strings.Contains(r.Path, "/servers/") && !strings.HasSuffix(r.Path, "/detail")
}

func TestAServerThatNoHostTakesShowsNovasFault(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{}) // it has one host
	text := ground("10.0.0.0/24") + rig.Doc("MachineGroup/m", "replicas: 3, antiAffinity: hard, template: {flavor: m1.tiny, subnet: n, image: debian-12}")
	failures := make(chan string, 10)
	p.Executor.Observe = func(e executor.Event) {
		if e.Phase == executor.Failed {
			failures <- e.Err.Error()
		}
	}
	p.Try(text)
	require.NotEmpty(t, failures)
	if !rig.OnLab { // there a poll can come between the state and the fault
		assert.Contains(t, <-failures, "No valid host was found")
	}
	p.Eventually("the plan has the faults", func() bool {
		return !strings.Contains(strings.Join(rig.Troubles(p.Plan(text)), "\n")+"\n", "ERROR\n")
	})
	failed := 0
	for _, s := range p.Plan(text).Statuses {
		if s.State == planner.Failed && !s.Part {
			failed++
			assert.Regexp(t, "^OpenStack has it as ERROR: .*(No valid host was found|Exceeded maximum number of retries)", s.Message)
		}
	}
	assert.GreaterOrEqual(t, failed, 2)
}

func TestAFaultIsReadOnceAndOutlastsAReadThatFails(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground("10.0.0.0/24") + rig.Doc("MachineGroup/m", "replicas: 2, template: {flavor: m1.tiny, subnet: n, image: debian-12}")
	id := p.ID(p.Apply(text), "Server/m-1")
	look := func() (message string, reads int) {
		p.Sim.ResetRequests()
		plan := p.Plan(text)
		require.Empty(t, plan.Errors)
		for _, r := range p.Sim.Requests() {
			if isServerRead(r) {
				reads++
			}
		}
		return p.StatusOf(plan, "Server/m-1").Message, reads
	}
	_, reads := look()
	assert.Zero(t, reads, "healthy servers cost no request")

	const want = "OpenStack has it as ERROR: Remote error: no disk"
	p.Sim.Patch("servers", id, map[string]any{"status": "ERROR", "fault": map[string]any{
		"message": "Remote error:\n no disk\n['Traceback (most recent call last):\n  File \"manager.py\"", "details": "File \"driver.py\"",
	}})
	for _, wantReads := range []int{1, 0} {
		message, reads := look()
		assert.Equal(t, want, message)
		assert.Equal(t, wantReads, reads)
	}

	p.Sim.Patch("servers", id, map[string]any{"updated": "2099-01-01T00:00:00Z"})
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if isServerRead(*r) {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	message, reads := look()
	assert.Equal(t, want, message)
	assert.Equal(t, 1, reads)
}
