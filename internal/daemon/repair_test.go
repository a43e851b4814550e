package daemon

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// withBrokenMachine returns a fixture whose group has been applied, and whose one server has then gone into ERROR.
func withBrokenMachine(t *testing.T) (f *fixture, setStatus func(string)) {
	f = newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", "")+rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")+
		rig.Doc("MachineGroup/m", "repair: {after: 1s}, template: {flavor: m1.tiny, image: debian-12, subnet: n}"))
	require.Equal(t, report.Synced, f.once().State)
	id := f.Sim.Objects(f.Name, "servers")[0]["id"].(string)
	setStatus = func(status string) { f.Sim.Patch("servers", id, map[string]any{"status": status}) }
	setStatus("ERROR")
	return f, setStatus
}

func notRepaired(status *report.Status) planner.NotRepaired { return status.Resources[0].NotRepaired }

func TestTheDaemonWakesForARepairAndReportsItAsOne(t *testing.T) {
	t.Parallel()
	f, _ := withBrokenMachine(t)
	done := make(chan []report.Step, 10)
	f.options.Reported = func(_ *report.Status, steps []report.Step) { done <- steps }
	d := f.start() // its interval is an hour
	assert.Empty(t, <-done, "the pass that notices does not wait")

	require.Eventually(t, func() bool {
		subject, _ := exec.Command("git", "--git-dir", f.repo.Bare, "log", "-1", "--format=%s", statusBranch).Output()
		return strings.TrimSpace(string(subject)) == "Repair Machine/m-0"
	}, time.Minute, 20*time.Millisecond)
	repaired := report.Repaired(<-done)
	require.Len(t, repaired, 1)
	assert.Equal(t, "repair: OpenStack has it as ERROR", repaired[0].Reason)

	reply := httptest.NewRecorder()
	d.publicHandler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	assert.Contains(t, reply.Body.String(), "\nosgitops_repairs_total 1\n")
	assert.NotContains(t, reply.Body.String(), "\nosgitops_unhealthy{")
}

func TestADaemonThatMayNotWriteKeepsTheTimeOfIllHealthAcrossRestarts(t *testing.T) {
	t.Parallel()
	f, setStatus := withBrokenMachine(t)
	f.set.DryRun = true
	assert.Equal(t, planner.NotRepairedWaiting, notRepaired(f.once()))
	f.Eventually("the repair is due", func() bool { return notRepaired(f.once()) == planner.NotRepairedPending })

	setStatus("ACTIVE")
	assert.Empty(t, notRepaired(f.once()))
	setStatus("ERROR")
	assert.Equal(t, planner.NotRepairedWaiting, notRepaired(f.once()), "the recovery was noted")
}
