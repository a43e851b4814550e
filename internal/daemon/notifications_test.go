package daemon

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/notifytest"
	"github.com/osgitops/osgitops/test/rig"
)

// notifies gives the fixture a --notify-file with a webhook for each of some servers.
func (f *fixture) notifies(hooks ...*notifytest.Hook) {
	if f.set.NotifyFile == "" {
		f.set.NotifyFile = filepath.Join(f.T.TempDir(), "urls")
	}
	var lines string
	for _, hook := range hooks {
		lines += hook.Webhook() + "\n"
	}
	require.NoError(f.T, os.WriteFile(f.set.NotifyFile, []byte(lines), 0o600))
}

func (f *fixture) waitForEvents(hook *notifytest.Hook, types ...any) {
	f.T.Helper()
	require.EventuallyWithT(f.T, func(c *assert.CollectT) { assert.Equal(c, types, hook.Fields("type")) }, time.Minute, 5*time.Millisecond)
}

func TestEachChangeOfStateIsToldOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	hook := notifytest.NewHook(t)
	f.notifies(hook)
	told := func(types ...any) (status *report.Status) {
		t.Helper()
		before := len(hook.Taken())
		status = f.once()
		f.once()
		require.Equal(t, append([]any{}, types...), hook.Fields("type")[before:])
		return status
	}
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", "description: from Git"), "v.yaml", volume("data", "onDelete: approve"))
	told("applied")
	f.Sim.Patch("networks", f.ids("networks")[0], map[string]any{"name": "by hand"})
	told("drift_corrected")
	f.repo.Commit("Break", "b.yaml", "kind: [")
	told("failed")
	f.repo.Commit("Mend, and remove the volume", "b.yaml", "", "v.yaml", "")
	code := told("recovered", "held").Approval
	assert.Equal(t, code, hook.Taken()[4].Field("approval"))
	f.repo.Commit("Approve\n\n" + report.Trailer(code))
	told("applied")
	assert.Equal(t, "deleted 1 volume, 1 GiB", hook.Taken()[5].Field("loss"))

	require.NoError(t, os.Remove(f.set.State))
	told()
	f.set.DryRun = true
	f.repo.Commit("Change nothing")
	told()
}

func TestARepairIsToldBetweenItsFailureAndTheRecovery(t *testing.T) {
	t.Parallel()
	f, _ := withBrokenMachine(t)
	hook := notifytest.NewHook(t)
	f.notifies(hook)
	f.run()
	f.waitForEvents(hook, "failed", "repaired", "recovered")
	assert.Equal(t, "test: repaired Machine/m-0", hook.Taken()[1].Field("title"))
}

func TestAnOutageOfTheCloudIsOneMessageAcrossAReload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	hook, added := notifytest.NewHook(t), notifytest.NewHook(t)
	f.notifies(hook)
	f.repo.Commit("Add", "a.yaml", bystander())
	d := f.run()
	d.sync()
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(r.Path, "/networks") {
			return &simulator.Reply{Status: http.StatusInternalServerError}
		}
		return forward()
	})
	for range 3 {
		require.Equal(t, report.Failed, d.sync().State)
	}
	f.waitForEvents(hook, "applied", "failed")
	f.notifies(added, hook)
	before := d.session.Load()
	d.Reload()
	f.Eventually("it has reloaded", func() bool { return d.session.Load() != before })
	d.sync()
	f.Sim.SetHook(nil)
	d.sync()
	f.waitForEvents(hook, "applied", "failed", "recovered")
	f.waitForEvents(added, "recovered")
}

func TestADestinationThatHangsOrIsDownHoldsUpNothingAndCatchesUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	hanging, down, up := notifytest.NewHook(t), notifytest.NewHook(t), notifytest.NewHook(t)
	hanging.Answer(func(http.ResponseWriter, notifytest.Request) bool {
		<-t.Context().Done()
		return false
	})
	down.Refuse(http.StatusServiceUnavailable)
	f.notifies(hanging, down, up)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	f.options.Log = log
	f.repo.Commit("Add", "a.yaml", bystander())
	d := f.run()
	d.sync()
	f.repo.Commit("Break", "b.yaml", "kind: [")
	d.sync()
	f.Eventually("the status warns", func() bool {
		return strings.Contains(warned(d.Status()), "notify-file line 2 (webhook) is behind: it answered 503")
	})
	f.waitForEvents(up, "applied", "failed")
	f.Eventually("the first message hangs", func() bool { return hanging.Tries() > 0 })
	metrics := httptest.NewRecorder()
	d.publicHandler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	assert.Contains(t, metrics.Body.String(), `osgitops_sink_failing{sink="notify"} 1`)
	d.stop()
	assert.Equal(t, 1, hanging.Tries(), "a stop makes no try of its own")
	for _, path := range []string{log.Name(), f.set.State} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, secret := range []string{"hidden-path", notifytest.Secret[6:], strings.TrimPrefix(down.URL, "http://")} {
			assert.False(t, strings.Contains(string(content), secret), "%s has %s", path, secret)
		}
	}

	hanging.Answer(nil)
	down.Answer(nil)
	f.once()
	assert.Len(t, up.Taken(), 2)
	assert.Equal(t, up.Fields("id"), hanging.Fields("id"))
	assert.Equal(t, up.Fields("id"), down.Fields("id"))
}

func TestWhatAPassDidBeforeAStopIsToldAfterTheRestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	hook := notifytest.NewHook(t)
	f.notifies(hook)
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", "")+rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24"))
	reached, release := f.stall(func(r *simulator.Request) bool {
		return r.Method == http.MethodPost && strings.Contains(r.Path, "/subnets")
	})
	d := f.run()
	<-reached
	d.stop()
	release()
	f.waitFor("subnets", 1)
	f.once()
	require.Equal(t, []any{"applied"}, hook.Fields("type"))
	assert.Contains(t, hook.Taken()[0].Field("text"), "+ Network/n")
}

func TestADaemonThatStandsByTellsNothing(t *testing.T) {
	a, b := twoHosts(t)
	hook := notifytest.NewHook(t)
	a.notifies(hook)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	b.repo.Commit("Break", "b.yaml", "kind: [")
	b.once()
	require.Contains(t, warned(a.once()), "a second daemon has this owner")
	assert.Equal(t, []any{"applied"}, hook.Fields("type"))
}
