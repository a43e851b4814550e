package daemon

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func (f *fixture) useRules(text string) {
	f.set.Rules = gittest.Write(f.T, filepath.Join(f.T.TempDir(), "rules.yaml"), text)
}

func TestRulesShowInPreviewsAndTheStatusAndAHoldTakesATrailer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.useRules(`
- {name: ask, when: step.name == 'held', then: hold, message: Ask <b>first</b>.}
- {name: never, when: step.name == 'denied', then: deny, message: Not that one.}
- {name: mind, when: step.name == 'held', then: warn, message: Mind it.}`)
	f.repo.Commit("Add", "a.yaml", bystander()+rig.Doc("Network/held", ""))
	f.propose("more", "b.yaml", rig.Doc("Network/denied", ""))
	status := f.once()
	require.Equal(t, report.Held, status.State)
	require.Contains(t, f.published("README.md"), "Network/held: rule mind: Mind it.")
	require.Contains(t, status.Text(false), "held: rule ask: Ask <b>first</b>.")
	require.Contains(t, f.published("plans/more.md"), "failed: denied by rule never: Not that one.")

	f.pushApproval(status.Approval)
	f.set.Approvers = gittest.Write(t, filepath.Join(t.TempDir(), "approvers"), strangersKey)
	require.Equal(t, report.Held, f.once().State, "the trailer is not signed")
	f.set.Approvers = ""
	f.pushApproval(status.Approval)
	status, log := f.logOfOnePass()
	require.Equal(t, report.Synced, status.State)
	require.Len(t, log["a rule warns"], 1)
}

func TestACodeThatWasRefusedAndThenUsedIsNoLongerCalledWrong(t *testing.T) {
	t.Parallel()
	const one = "- {name: one, when: step.name == 'held', then: hold}\n"
	f := newFixture(t, simulator.Options{})
	f.useRules(one)
	f.repo.Commit("Add", "a.yaml", bystander()+rig.Doc("Network/held", ""))
	f.pushApproval(f.once().Approval)
	f.useRules(one + "- {name: two, when: step.name == 'held', then: hold}")
	require.Contains(t, f.once().Text(false), "does not count: it is wrong or out of date")

	f.useRules(one)
	for range 2 {
		status := f.once()
		require.Equal(t, report.Synced, status.State)
		require.Empty(t, status.Approvals)
	}
}

func TestAReloadTakesNewRulesAndKeepsTheOldOnesIfTheFileIsBad(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.useRules("- {name: never, when: step.kind == 'Network', then: deny}")
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", ""))
	d := f.run()
	require.Equal(t, report.Failed, d.sync().State)
	f.published("status.json")
	tip := f.statusTip()
	d.sync()
	require.Equal(t, tip, f.statusTip(), "a denial that stands is no news")

	gittest.Write(t, f.set.Rules, "")
	d.Reload()
	f.syncUntil(d.Daemon, func(s *report.Status) bool { return len(s.Warnings) > 0 })
	status := d.sync()
	require.Contains(t, status.Warnings[0], "the file of rules is empty")
	require.Equal(t, "never", status.Rules[0].Name)

	gittest.Write(t, f.set.Rules, "[]")
	d.Reload()
	f.syncUntil(d.Daemon, func(s *report.Status) bool { return s.State == report.Synced })
}
