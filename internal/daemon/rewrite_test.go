package daemon

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// withVolume applies two commits, of which the second adds a volume.
func withVolume(t *testing.T) (f *fixture, before, after string) {
	t.Parallel()
	f = newFixture(t, simulator.Options{})
	before = f.repo.Commit("Begin", "a.yaml", bystander())
	after = f.repo.Commit("Add", "a.yaml", bystander()+volume("data"))
	require.Equal(t, report.Synced, f.once().State)
	return f, before, after
}

func (f *fixture) forcePush(commit string) {
	f.repo.Git("reset", "--hard", commit)
	f.repo.Git("push", "-f", "origin", "main")
}

func TestRewrittenHistoryLosesNoVolume(t *testing.T) {
	t.Parallel()
	for name, rewrite := range map[string]func(f *fixture, before string){
		"a force-push": (*fixture).forcePush,
		"another default branch": func(f *fixture, before string) {
			f.repo.Remote("branch", "stale", before)
			f.repo.Remote("symbolic-ref", "HEAD", "refs/heads/stale")
		},
		"another --branch": func(f *fixture, before string) {
			f.repo.Remote("branch", "stale", before)
			f.set.Branch = "stale"
		},
		"another --repo": func(f *fixture, before string) {
			other := gittest.New(f.T)
			f.repo.Git("push", other.Bare, before+":refs/heads/main")
			f.set.Repo = other.Bare
		},
		"a refused tip between": func(f *fixture, before string) {
			f.forcePush(before)
			f.repo.Commit("Break", "b.yaml", "kind: [")
			f.once()
			f.repo.Commit("Mend", "b.yaml", "")
		},
		"a lost cache": func(f *fixture, before string) {
			f.forcePush(before)
			require.NoError(f.T, os.RemoveAll(f.set.Cache()))
		},
		"a pause and a later commit": func(f *fixture, before string) {
			f.setPaused(true)
			f.forcePush(before)
			f.once()
			f.repo.Commit("Later")
			f.once()
			f.setPaused(false)
		},
		"a failed listing and a later commit": func(f *fixture, before string) {
			defer f.fail(simulator.Volume)()
			f.forcePush(before)
			f.once()
			f.repo.Commit("Later")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, before, after := withVolume(t)
			ids, settings := f.ids("volumes"), *f.set
			rewrite(f, before)
			for range 2 {
				status := f.once()
				require.Equal(t, report.Held, status.State)
				require.Contains(t, status.Held[0].Held, "does not descend from "+after[:7])
				require.Contains(t, warned(status), "history was rewritten")
			}

			*f.set = settings
			f.repo.Remote("symbolic-ref", "HEAD", "refs/heads/main")
			f.forcePush(after)
			status := f.once()
			require.Equal(t, report.Synced, status.State)
			require.Empty(t, status.Warnings)
			require.Equal(t, ids, f.ids("volumes"))

			f.repo.Commit("Remove", "a.yaml", bystander())
			require.Equal(t, report.Synced, f.once().State, "the hold has ended")
		})
	}
}

func TestRewrittenHistoryReplacesNoServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	server := func(image string) string {
		return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") +
			rig.Doc("Machine/m", "flavor: {existing: m1.tiny}, network: n, image: {existing: "+image+"}", "replace: allow")
	}
	before := f.repo.Commit("Begin", "a.yaml", server("debian-12"))
	f.repo.Commit("Upgrade", "a.yaml", server("ubuntu-24.04"))
	status := f.once()
	require.Equal(t, report.Synced, status.State, "%s", status.JSON())
	ids := f.ids("servers")
	f.forcePush(before)
	f.once()
	f.repo.Commit("Later")
	require.Equal(t, report.Held, f.once().State)
	require.Equal(t, ids, f.ids("servers"))
}

func TestAHoldAfterARewriteIsReleasedLikeAnyOther(t *testing.T) {
	t.Parallel()
	for name, approve := range map[string]func(f *fixture, code string){
		"a new commit":   func(f *fixture, code string) { f.repo.Commit("Approve\n\n" + report.Trailer(code)) },
		"an amended tip": func(f *fixture, code string) { f.amend("Approve\n\n"+report.Trailer(code), bystander()) },
		"the socket": func(f *fixture, code string) {
			d := f.run()
			d.must(d.Approve(f.T.Context(), code))
			d.stop()
		},
		"a preview's code": func(f *fixture, code string) {
			f.propose("more", "b.yaml", rig.Doc("Network/more", ""))
			f.once()
			require.Contains(f.T, f.published("plans/more.md"), code)
			f.repo.Git("merge", "--no-ff", "more", "-m", "Merge\n\n"+report.Trailer(code))
			f.repo.Git("push", "origin", "main")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, _, _ := withVolume(t)
			f.amend("Drop", bystander())
			approve(f, f.once().Approval)
			status := f.once()
			require.Equal(t, report.Synced, status.State)
			require.Empty(t, status.Warnings)
			require.Empty(t, f.ids("volumes"))
		})
	}
}

func TestAnOldTrailerReleasesNothingAfterARewrite(t *testing.T) {
	f, _, _ := withVolume(t)
	f.repo.Commit("Ask", "a.yaml", bystander()+volume("data", "onDelete: approve"))
	f.repo.Commit("Remove", "a.yaml", bystander())
	code := f.once().Approval
	approval := "Approve\n\n" + report.Trailer(code)
	approved := f.repo.Commit(approval)
	f.repo.Commit("Think again", "a.yaml", bystander()+volume("data"))
	require.Equal(t, report.Synced, f.once().State)

	f.forcePush(approved)
	status := f.once()
	require.Equal(t, code, status.Approval)
	require.Contains(t, warned(status), "the approval "+code+" does not count")
	f.amend("Rebased: "+approval, bystander())
	require.Equal(t, code, f.once().Approval)
	f.repo.Commit("Later")
	require.Equal(t, code, f.once().Approval)
	f.repo.Commit(approval)
	require.Equal(t, report.Synced, f.once().State)
}

func TestApplyNeitherPassesNorEndsAStoredHold(t *testing.T) {
	f, before, _ := withVolume(t)
	f.setPaused(true)
	f.forcePush(before)
	f.once()
	f.setPaused(false)
	result, err := f.apply(bystander())
	require.NoError(t, err)
	require.Contains(t, result.Last.Held[0].Held, "history was rewritten")
	_, err = f.apply(bystander() + volume("data"))
	require.NoError(t, err)
	require.Equal(t, report.Held, f.once().State)
}
