package daemon

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestReportsGoOnAfterTheStatusBranchWasMergedAndThatWasReverted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// first and second are the merge's parents, and kept is the number of the one that the revert keeps.
		first, second, kept string
	}{
		"as the second parent": {"origin/main", "FETCH_HEAD", "1"},
		"as the first parent":  {"FETCH_HEAD", "origin/main", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
			f.once()
			f.repo.Git("fetch", "origin", "main")
			f.repo.Git("fetch", "origin", statusBranch)
			f.repo.Git("reset", "--hard", c.first)
			f.repo.Git("merge", "--allow-unrelated-histories", "-m", "Merge by mistake", c.second)
			f.repo.Git("revert", "--no-edit", "-m", c.kept, "HEAD")
			tip := f.repo.Commit("Add more", "b.yaml", rig.Doc("Network/b", ""))

			status := f.once()

			require.Equal(t, tip, status.Revision.Applied)
			require.Contains(t, f.repo.Remote("show", statusBranch+":status.json"), tip)
		})
	}
}

func TestCommitsThatLeaveTheManifestsAloneAreNotReadAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.Path = "cloud"
	base := f.repo.Commit("Add", "cloud/kustomization.yaml", "resources: [../shared]\n",
		"shared/kustomization.yaml", "resources: [a.yaml]\n", "shared/a.yaml", rig.Doc("Network/a", ""))
	f.repo.AddCommits(100, func(i int) gittest.Bulk {
		if i == 50 {
			return gittest.Bulk{Branch: "main", Path: "shared/a.yaml", Content: rig.Doc("Network/a", "", "protect: true"), Time: time.Now()}
		}
		return gittest.Bulk{Branch: "main", Path: "app/main.go", Content: fmt.Sprint(i), Time: time.Now()}
	})
	d := f.start()
	_, err := d.Sync(t.Context())
	require.NoError(t, err)
	r := d.session.Load().repository
	span, err := r.Span(f.repo.Remote("rev-parse", "main"), base)
	require.NoError(t, err)
	require.Len(t, span.Commits, 100)

	var read commitPolicies
	parsed := map[string]bool{}
	for _, id := range span.Commits {
		read = r.policiesAt(t.Context(), id, read)
		require.NoError(t, read.err)
		parsed[read.revision.ID] = true
	}
	require.Len(t, parsed, 2, "the tip, and the last commit before the change outside --path that the manifests depend on")
}

func TestTheStatusSaysThatNothingIsEnforcedWhenTheLastGoodCommitIsGone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Start", "a.yaml", rig.Doc("Network/a", ""))
	good := f.repo.Commit("Add", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	f.repo.Git("reset", "--hard", "HEAD~")
	f.repo.Commit("Break", "b.yaml", "kind: [")
	require.NoError(t, os.RemoveAll(f.set.Cache()))
	writes := f.cloudWrites()

	d := f.run()
	status := d.sync()

	require.Contains(t, strings.Join(status.Errors, "\n"), "nothing is enforced until a good commit arrives, since the last good one, "+good[:7])
	require.Equal(t, writes, f.cloudWrites())
	f.repo.Commit("Mend", "b.yaml", rig.Doc("Network/b", ""))
	require.Empty(t, d.sync().Errors)
}
