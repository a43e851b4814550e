package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const replaceDB = "Replace db\n\nOsgitops-Replace: Machine/db"

func machineDB() string {
	return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") +
		rig.Doc("Machine/db", "flavor: m1.tiny, image: debian-12, subnet: n")
}

// withMachine returns a fixture that has Machine/db, and a function that reports whether its server is another since it was last asked.
func withMachine(t *testing.T) (f *fixture, replaced func() bool) {
	f = newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", machineDB())
	f.once()
	var last any
	replaced = func() bool {
		servers := f.Sim.Objects(f.Name, "servers")
		require.Len(t, servers, 1)
		was := last
		last = servers[0]["id"]
		return last != was
	}
	replaced()
	return f, replaced
}

func warningsOf(status *report.Status) string { return strings.Join(status.Warnings, "\n") }

func TestATrailerReplacesOnceWhateverBecomesOfTheStateAndTheHistory(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	f.set.StatusBranch = config.None // a new state would wait for the old writer to hand over
	loseState := func() { require.NoError(t, os.Remove(f.StateFile)) }
	f.repo.Commit(replaceDB)
	status := f.once()
	require.Equal(t, report.Synced, status.State)
	require.Empty(t, status.Warnings)
	require.True(t, replaced())

	f.once()
	loseState()
	require.Empty(t, f.once().Warnings)
	require.False(t, replaced())

	f.repo.Commit("Again\n\n  * osgitops-replace: Machine/db")
	loseState()
	f.once()
	require.True(t, replaced(), "the tip that a new state first sees counts")

	f.repo.Git("commit", "--amend", "--allow-empty", "-m", replaceDB)
	f.repo.Git("push", "-f", "origin", "main")
	require.Contains(t, warningsOf(f.once()), "came with a rewritten history")
	loseState()
	require.Contains(t, warningsOf(f.once()), "a commit that this history lacks")
	f.repo.Commit("Go on\n\n> Osgitops-Replace: Machine/db")
	require.Empty(t, f.once().Warnings)
	require.False(t, replaced())
}

func TestATrailerThatCannotCountIsAWarningUntilTheNextCommit(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	f.repo.Commit("Mistype\n\nOsgitops-Replace: Machine/bd")
	f.repo.Commit("Go on")
	f.once()
	require.Contains(t, warningsOf(f.once()), `is not replaced: no manifest has it; did you mean "Machine/db"?`)

	const key = "ops ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op\n"
	f.set.Approvers = gittest.Write(t, filepath.Join(t.TempDir(), "approvers"), key)
	f.repo.Commit(replaceDB)
	warnings := f.once().Warnings
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "the trailer does not count")
	require.False(t, replaced())
}

func TestATrailerWaitsForTheWindowThroughLaterCommits(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	open := f.set.Window
	require.NoError(t, f.set.Window.Set(time.Now().UTC().AddDate(0, 0, 3).Format("Mon")+" 09:00-10:00 UTC"))
	f.repo.Commit(replaceDB)
	require.Contains(t, warningsOf(f.once()), "osgitops replace --withdraw Machine/db")
	f.repo.Commit("Go on")
	require.Len(t, f.once().Pending, 1)
	require.False(t, replaced())

	f.set.Window = open
	require.Equal(t, report.Synced, f.once().State)
	require.True(t, replaced())
}

func TestARequestOnTheHostIsShownKeptThroughAPauseAndCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	d, ctx, db := f.start(), t.Context(), []string{"Machine/db"}
	must := func(status *report.Status, err error) *report.Status {
		require.NoError(t, err)
		return status
	}
	_, err := d.Replace(ctx, []string{"Machine/db", "Machine/dv"})
	require.ErrorContains(t, err, `did you mean "Machine/db"?`)
	require.Contains(t, must(d.PlanReplace(ctx, db)).PendingLoss(), "1 server")
	require.False(t, replaced())
	for range 2 {
		require.Equal(t, report.Synced, must(d.Replace(ctx, db)).State)
		require.True(t, replaced())
		require.Empty(t, reconcile.ReadRequests(d.session.Load().store))
	}

	must(d.SetPaused(ctx, true))
	f.repo.Commit(replaceDB)
	require.Len(t, must(d.Sync(ctx)).Pending, 1)
	require.Empty(t, must(d.Withdraw(ctx, db)).Warnings)
	must(d.SetPaused(ctx, false))
	require.False(t, replaced())
	_, err = d.Withdraw(ctx, db)
	require.ErrorContains(t, err, "no replacement that was asked for is waiting")

	must(d.SetPaused(ctx, true))
	must(d.Replace(ctx, db))
	require.False(t, replaced())
	must(d.SetPaused(ctx, false))
	require.True(t, replaced())

	must(d.SetPaused(ctx, true))
	must(d.Replace(ctx, db))
	f.repo.Git("commit", "--amend", "--allow-empty", "-m", "Reworded")
	f.repo.Git("push", "-f", "origin", "main")
	require.Contains(t, warningsOf(must(d.Sync(ctx))), "history was rewritten while it waited")
	must(d.SetPaused(ctx, false))
	require.False(t, replaced())
}

func TestAPreviewShowsWhatItsTrailersWouldReplace(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	f.repo.Git("switch", "-c", "fresh-db", "main")
	f.repo.Commit(replaceDB + ", Machine/other")
	f.repo.Commit("Go on")
	f.repo.Git("switch", "main")
	f.once()
	require.Regexp(t, "(?s)Machine/db.*asked for by commit.*Machine/other.*no manifest has it", f.published("plans/fresh-db.md"))
	require.False(t, replaced())

	f.repo.Git("merge", "--no-ff", "fresh-db", "-m", "Merge")
	f.repo.Git("push", "origin", "main")
	f.once()
	require.True(t, replaced())
}

func TestATrailerOnARejectedCommitWaitsForOneThatIsAccepted(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	f.repo.Commit(replaceDB, "broken.yaml", "kind: [")
	require.Contains(t, warningsOf(f.once()), "was seen, and waits for a commit that is accepted")
	require.False(t, replaced())
	f.repo.Commit("Mend", "broken.yaml", "")
	f.once()
	require.True(t, replaced())
}

func TestAnOldStateDoesNotRepeatTheRequestThatWaitedInIt(t *testing.T) {
	t.Parallel()
	f, replaced := withMachine(t)
	f.set.DryRun = true
	f.repo.Commit(replaceDB)
	f.once()
	restoreState, _ := f.backUp()
	f.set.DryRun = false
	f.once()
	require.True(t, replaced())
	restoreState()
	require.Contains(t, warningsOf(f.once()), "may be an old copy")
	require.False(t, replaced())
}
