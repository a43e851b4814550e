package daemon

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// withHeldDeletion has the deletion of a volume wait for the code.
func withHeldDeletion(t *testing.T) (f *fixture, code string) {
	t.Parallel()
	f = newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+volume("data", "onDelete: approve"))
	f.once()
	f.repo.Commit("Remove", "a.yaml", bystander())
	return f, f.once().Approval
}

func (f *fixture) pushApproval(code string) { f.repo.Commit("Approve\n\n" + report.Trailer(code)) }

func TestAnApprovalThatWasSeenSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	for waits, obstruct := range map[string]func(f *fixture) (lift func()){
		"a commit that mends the rejected one.": func(f *fixture) func() {
			f.repo.Commit("Break", "b.yaml", brokenManifest)
			return func() { f.repo.Commit("Mend", "b.yaml", "") }
		},
		"someone to run osgitops resume.": func(f *fixture) func() {
			f.setPaused(true)
			return func() { f.setPaused(false) }
		},
		"changes to be allowed (the window opens on": func(f *fixture) func() {
			open := f.set.Window
			require.NoError(f.T, f.set.Window.Set(time.Now().UTC().AddDate(0, 0, 3).Format("Mon")+" 09:00-10:00"))
			return func() { f.set.Window = open }
		},
		"the cloud to answer.": func(f *fixture) func() { return f.fail(simulator.Identity) },
	} {
		t.Run(waits, func(t *testing.T) {
			f, code := withHeldDeletion(t)
			lift := obstruct(f)
			f.pushApproval(code)
			status := f.once()
			f.requireSays(status, "The approval "+code+" was seen, and waits for "+waits)
			require.NotContains(t, status.Text(false)+f.published("README.md"), report.Trailer(code))
			require.Equal(t, status.Approvals, f.publishedStatus().Approvals)

			lift()
			status = f.once()
			require.Equal(t, report.Synced, status.State)
			require.Empty(t, status.Approvals)
		})
	}
}

func TestAnApprovalThatDoesNotCountSaysWhyAndLeavesTheInstruction(t *testing.T) {
	f, code := withHeldDeletion(t)
	requireIgnored := func(given, why string) {
		t.Helper()
		f.pushApproval(given)
		status := f.once()
		f.requireSays(status, "The approval "+given+" was seen, and does not count: "+why)
		f.requireSays(status, report.Trailer(code))
	}
	requireIgnored("0123456789ab", "it is wrong or out of date, since the steps that are held now have the code "+code)

	f.set.Approvers = gittest.Write(t, filepath.Join(t.TempDir(), "approvers"), strangersKey)
	requireIgnored(code, "commit ")
	f.repo.Commit("Break", "b.yaml", brokenManifest)
	requireIgnored("ba9876543210", "commit ")
}

func TestAnApprovalInARejectedCommitOfARewrittenHistoryDoesNotCount(t *testing.T) {
	f, code := withHeldDeletion(t)
	f.amend("Approve\n\n"+report.Trailer(code), brokenManifest)
	f.requireSays(f.once(), "The approval "+code+" was seen, and does not count: it is in a rejected commit that does not follow the enforced one")
	f.repo.Commit("Mend", "a.yaml", bystander())
	require.Equal(t, report.Held, f.once().State)
}

func TestAnApprovalOfNothingIsReportedWithoutACommitForTheNextPass(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander())
	f.once()
	f.pushApproval("0123456789ab")
	f.requireSays(f.once(), "The approval 0123456789ab was seen, and does not count: it matches no step that waits for approval.")
	before := f.statusTip()
	f.once()
	require.Equal(t, before, f.statusTip())
	f.repo.Commit("Later")
	require.Empty(t, f.once().Approvals)
}

func TestAnApprovalThatWasActedOnIsNotCalledWrongWhileItsCommitIsUnfinished(t *testing.T) {
	f, code := withHeldDeletion(t)
	f.repo.Commit("Approve\n\n"+report.Trailer(code), "b.yaml", rig.Doc("Subnet/s", "network: {existing: nowhere}, cidr: 10.0.0.0/24"))
	for range 2 {
		status := f.once()
		require.NotEqual(t, status.Revision.Attempted, status.Revision.Applied)
		require.NotContains(t, f.Census(), "volumes data")
		require.Empty(t, status.Approvals)
	}
}
