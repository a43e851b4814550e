package daemon

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// withHeldRemoval has a volume whose removal is held, and a manifest that waits for ever, so that no commit is fully applied.
func withHeldRemoval(t *testing.T) (f *fixture, with, without, code string) {
	t.Parallel()
	f = newFixture(t, simulator.Options{})
	without = bystander() + rig.Doc("Volume/waits", "size: 1, image: no-such-image")
	with = without + volume("data", "onDelete: approve")
	f.repo.Commit("Add", "a.yaml", with)
	f.once()
	f.repo.Commit("Remove", "a.yaml", without)
	code = f.once().Approval
	require.NotEmpty(t, code)
	return f, with, without, code
}

func TestATrailerLapsesOnceItsStepIsWithdrawn(t *testing.T) {
	for name, paused := range map[string]bool{"in the same push": false, "during a pause": true} {
		t.Run(name, func(t *testing.T) {
			f, with, without, code := withHeldRemoval(t)
			f.setPaused(paused)
			f.repo.Commit("Approve\n\n" + report.Trailer(code))
			if paused {
				f.once()
			}
			f.repo.Commit("Revert", "a.yaml", with)
			f.once()
			f.repo.Commit("Remove again", "a.yaml", without)
			f.setPaused(false)
			require.Equal(t, code, f.once().Approval)
			require.Len(t, f.ids("volumes"), 1)

			f.repo.Commit("Approve anew\n\n" + report.Trailer(code))
			f.once()
			require.Empty(t, f.ids("volumes"))
		})
	}
}

func TestATrailerGivenInAPauseOutlastsOtherCommits(t *testing.T) {
	f, _, _, code := withHeldRemoval(t)
	f.setPaused(true)
	f.repo.Commit("Approve\n\n" + report.Trailer(code))
	f.once()
	f.repo.Commit("Unrelated")
	f.once()
	f.setPaused(false)
	f.once()
	require.Empty(t, f.ids("volumes"))
}

func TestACodeGivenOnTheHostLapsesOnceItsStepIsWithdrawn(t *testing.T) {
	f, with, without, code := withHeldRemoval(t)
	d := f.run()
	d.pause()
	d.must(d.Approve(t.Context(), code))
	f.repo.Commit("Revert", "a.yaml", with)
	d.sync()
	f.repo.Commit("Remove again", "a.yaml", without)
	d.sync()
	require.Equal(t, code, d.resume().Approval)
	require.Len(t, f.ids("volumes"), 1)
}

func TestAnOldStateDoesNotCarryOutACommitThatWasRevertedBeforeItRan(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", firewall("443")+volume("data"))
	f.once()
	f.set.DryRun = true
	f.repo.Commit("Open", "a.yaml", firewall("22"))
	f.once()
	restoreState, restoreCache := f.backUp()
	f.set.DryRun = false
	f.repo.Commit("Revert", "a.yaml", firewall("443")+volume("data"))
	f.once()

	restoreState()
	restoreCache()
	outages()["the remote is down"](f)
	writes := f.cloudWrites()
	require.Contains(t, f.run().sync().Waiting, "may have been reverted")
	require.Equal(t, writes, f.cloudWrites())
}

func TestWatchingSomethingElseLosesNoVolume(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"another --path": func(f *fixture) { f.set.Path = "staging" },
		"a branch that is ahead": func(f *fixture) {
			f.repo.Git("switch", "-c", "experiment")
			f.repo.Commit("Try", "prod/a.yaml", bystander())
			f.repo.Git("push", "origin", "experiment")
			f.set.Branch = "experiment"
		},
		"a folder in place of the repository": func(f *fixture) { f.set.Repo, f.set.Dir, f.set.Path = "", f.repo.Work, "staging" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.set.Path = "prod"
			f.repo.Commit("Add", "prod/a.yaml", bystander()+volume("data"), "staging/a.yaml", bystander())
			f.once()
			settings := *f.set
			change(f)
			require.Contains(t, f.once().Held[0].Held, "came from folder prod of branch main")

			*f.set = settings
			status := f.once()
			require.Equal(t, report.Synced, status.State)
			require.Empty(t, status.Warnings)
			require.Len(t, f.ids("volumes"), 1)
		})
	}
}
