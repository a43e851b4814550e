package daemon

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// bystander keeps a removal from being one of everything, which is held for that alone.
func bystander() string { return rig.Doc("Network/other", "") }

func volume(name string, policy ...string) string {
	return rig.Doc("Volume/"+name, "size: 1", policy...)
}

// running is a daemon that a test may stop before it ends.
type running struct {
	*Daemon
	t    testing.TB
	stop func()
}

func (f *fixture) run() running {
	d, err := New(f.options)
	require.NoError(f.T, err)
	ctx, cancel := context.WithCancel(f.T.Context())
	ended := make(chan error, 1)
	go func() { ended <- d.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		require.NoError(f.T, <-ended)
		require.NoError(f.T, d.Close())
	})
	f.T.Cleanup(stop)
	return running{Daemon: d, t: f.T, stop: stop}
}

func (r running) must(status *report.Status, err error) *report.Status {
	r.t.Helper()
	require.NoError(r.t, err)
	return status
}

func (r running) sync() *report.Status   { return r.must(r.Sync(r.t.Context())) }
func (r running) pause() *report.Status  { return r.must(r.SetPaused(r.t.Context(), true)) }
func (r running) resume() *report.Status { return r.must(r.SetPaused(r.t.Context(), false)) }

// setPaused changes the state file of a daemon that is not running.
func (f *fixture) setPaused(paused bool) {
	store, err := statestore.Open(f.set.State, f.set.Owner)
	require.NoError(f.T, err)
	require.NoError(f.T, loadPersistedState(store).update(func(m *persistedState) { m.Paused = paused }))
	require.NoError(f.T, store.Close())
}

// apply makes the pass that `osgitops apply --yes` would, with the daemon's state.
func (f *fixture) apply(manifests string) (*reconcile.Result, error) {
	d, err := New(f.options)
	require.NoError(f.T, err)
	defer d.Close()
	s := d.session.Load()
	return s.Reconciler(d.session.Load().store).Pass(f.T.Context(), reconcile.Request{Desired: f.Load(manifests), Guards: s.Guards()})
}

func (f *fixture) ids(collection string) (ids []string) {
	for _, object := range f.Sim.Objects(f.Name, collection) {
		ids = append(ids, fmt.Sprint(object["id"]))
	}
	return ids
}

// fail has the cloud answer 503 to the requests of a service until the returned function is called.
func (f *fixture) fail(service string) (restore func()) {
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == service {
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	return func() { f.Sim.SetHook(nil) }
}

// amend replaces the tip, so that no later commit shows what it said.
func (f *fixture) amend(message, manifests string) string {
	f.repo.Git("reset", "--soft", "HEAD~")
	return f.repo.Commit(message, "a.yaml", manifests)
}

func warned(status *report.Status) string { return strings.Join(status.Warnings, "\n") }

func requireProtected(t *testing.T, status *report.Status) {
	t.Helper()
	require.Len(t, status.Held, 1, "%s", status.JSON())
	require.Contains(t, status.Held[0].Held, "protected")
	require.Empty(t, status.Approval)
}

func TestAPolicyIsStoredWhateverBecomesOfItsPass(t *testing.T) {
	t.Parallel()
	for obstacle, begin := range map[string]func(*fixture) (end func()){
		"a pause": func(f *fixture) func() {
			f.setPaused(true)
			return func() { f.setPaused(false) }
		},
		"a dry run": func(f *fixture) func() {
			f.set.DryRun = true
			return func() { f.set.DryRun = false }
		},
		"a closed window": func(f *fixture) func() {
			open := f.set.Window
			require.NoError(f.T, f.set.Window.Set(time.Now().UTC().AddDate(0, 0, 3).Format("Mon")+" 09:00-10:00"))
			return func() { f.set.Window = open }
		},
		"a failed login":   func(f *fixture) func() { return f.fail(simulator.Identity) },
		"a failed listing": func(f *fixture) func() { return f.fail(simulator.Volume) },
	} {
		for _, origin := range []string{"a folder", "a rebase"} {
			t.Run(obstacle+" and "+origin, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, simulator.Options{})
				if origin == "a folder" {
					f.set.Repo, f.set.Dir = "", f.repo.Work
				}
				f.repo.Commit("Add", "a.yaml", bystander()+volume("data"))
				f.once()
				end := begin(f)
				f.repo.Commit("Protect", "a.yaml", bystander()+volume("data", "protect: true"))
				f.once()
				f.amend("Remove", bystander())
				f.once()
				end()
				requireProtected(t, f.once())
				requireProtected(t, f.once())
			})
		}
	}
}

func TestPoliciesSeenInAPauseEndAsIfEachHadHadItsPass(t *testing.T) {
	t.Parallel()
	const broken = "\n---\nkind: ["
	for name, c := range map[string]struct {
		// revisions follow each other in a folder. The first is applied, and the rest and a removal are seen in a pause.
		revisions []string
		want      string
	}{
		"keep":                        {[]string{volume("v"), volume("v", "onDelete: keep")}, "released"},
		"approve":                     {[]string{volume("v"), volume("v", "onDelete: approve")}, "held"},
		"the default of v2":           {[]string{volume("v"), v2(volume("v"))}, "held"},
		"v2 is taken back":            {[]string{v2(volume("v")), volume("v")}, "deleted"},
		"a refused revision keeps v2": {[]string{v2(volume("v")), volume("v", "onDelete: delete") + broken}, "held"},
		"keep is taken out":           {[]string{volume("v"), volume("v", "onDelete: keep"), volume("v")}, "deleted"},
		"protect is dropped":          {[]string{volume("v"), volume("v", "protect: true"), volume("v")}, "protected"},
		"protect is lifted":           {[]string{volume("v", "protect: true"), volume("v", "protect: false")}, "deleted"},
		"protect after a rename":      {[]string{volume("v"), volume("w", "renamedFrom: v"), volume("w", "protect: true")}, "protected"},
		"protect after two renames": {
			[]string{volume("v"), volume("w", "renamedFrom: v"), volume("x", "renamedFrom: w", "protect: true")}, "protected",
		},
		"a refused revision protects":        {[]string{volume("v"), volume("v") + broken, volume("v", "protect: true") + broken}, "protected"},
		"a refused revision lifts nothing":   {[]string{volume("v", "protect: true"), volume("v", "protect: false") + broken}, "protected"},
		"a refused revision weakens nothing": {[]string{volume("v", "onDelete: keep"), volume("v", "onDelete: approve") + broken}, "released"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.set.Repo, f.set.Dir = "", t.TempDir()
			for _, manifests := range append(c.revisions, "") {
				gittest.Write(t, filepath.Join(f.set.Dir, "a.yaml"), bystander())
				gittest.Write(t, filepath.Join(f.set.Dir, "b.yaml"), strings.TrimSuffix(manifests, broken))
				gittest.Write(t, filepath.Join(f.set.Dir, "c.yaml"), strings.TrimPrefix(manifests, strings.TrimSuffix(manifests, broken)))
				f.once()
				f.setPaused(true)
			}
			f.setPaused(false)
			require.Equal(t, c.want, f.outcomeOfVolume(f.once()))
		})
	}
}

func v2(text string) string { return strings.ReplaceAll(text, "osgitops/v1", "osgitops/v2") }

func (f *fixture) outcomeOfVolume(status *report.Status) string {
	switch {
	case len(f.ids("volumes")) == 0:
		return "deleted"
	case status.Approval != "":
		return "held"
	case len(status.Held) > 0:
		return "protected"
	}
	return "released"
}

func TestCommitsThatArriveTogetherEachGiveTheirPolicy(t *testing.T) {
	t.Parallel()
	dangling := rig.Doc("Subnet/s", "network: absent, cidr: 10.0.0.0/24")
	for name, c := range map[string]struct {
		commits []string
		want    string
	}{
		"approve arrives with the removal":  {[]string{volume("v"), volume("v", "onDelete: approve")}, "held"},
		"approve leaves before the removal": {[]string{volume("v", "onDelete: approve"), volume("v")}, "deleted"},
		"v2 arrives with the removal":       {[]string{volume("v"), v2(volume("v"))}, "held"},
		"delete lifts the default of v2":    {[]string{v2(volume("v")), v2(volume("v", "onDelete: delete"))}, "deleted"},
		"an invalid commit keeps v2":        {[]string{v2(volume("v")), volume("v", "onDelete: delete") + dangling}, "held"},
		"approve follows keep":              {[]string{volume("v", "onDelete: keep"), volume("v", "onDelete: approve")}, "held"},
		"an invalid commit lifts nothing":   {[]string{volume("v", "protect: true"), volume("v", "protect: false") + dangling}, "protected"},
		"an invalid commit weakens nothing": {[]string{volume("v", "onDelete: keep"), volume("v", "onDelete: approve") + dangling}, "released"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "a.yaml", bystander()+c.commits[0])
			f.once()
			f.repo.Commit("Change", "a.yaml", bystander()+c.commits[1])
			f.repo.Commit("Remove", "a.yaml", bystander())
			require.Equal(t, c.want, f.outcomeOfVolume(f.once()))
		})
	}
}

func TestAProtectionThatNoPollSawOutlivesARebase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+volume("data"))
	f.repo.Commit("Later")
	f.once()
	f.amend("Protect", bystander()+volume("data", "protect: true"))
	f.repo.Commit("Remove", "a.yaml", bystander())
	requireProtected(t, f.once())
}

func TestAPassThatIsCutShortKeepsItsPolicy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+volume("data"))
	d := f.run()
	d.sync()
	reached, release := f.stall(func(r *simulator.Request) bool { return r.Service == simulator.Volume })
	f.repo.Commit("Protect", "a.yaml", bystander()+volume("data", "protect: true"))
	d.fetches.send()
	<-reached
	removal := f.amend("Remove", bystander())
	d.fetches.send()
	require.Eventually(t, func() bool { return d.session.Load().persisted.get().Enforced == removal }, time.Minute, 5*time.Millisecond)
	release()
	requireProtected(t, d.sync())
}

func TestARefusedRevisionsProtectionReachesNoMarker(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+volume("data"))
	f.once()
	writes := f.cloudWrites()
	f.repo.Commit("Protect", "a.yaml", bystander()+volume("data", "protect: true"), "b.yaml", "kind: [")
	f.once()
	require.Equal(t, writes, f.cloudWrites())
	require.NoError(t, os.Remove(filepath.Join(f.repo.Work, "b.yaml")))
	f.amend("Remove", bystander())
	requireProtected(t, f.once())
}

func (f *fixture) cloudWrites() (n int) {
	for _, r := range f.Sim.Requests() {
		if r.Writes() {
			n++
		}
	}
	return n
}

func TestApplyHonoursTheBacklogAndAddsToIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+volume("a")+volume("b"))
	f.once()
	f.setPaused(true)
	f.repo.Commit("Protect", "a.yaml", bystander()+volume("a", "protect: true")+volume("b", "protect: false"))
	f.once()

	restore := f.fail(simulator.Identity)
	_, err := f.apply(bystander() + volume("a") + volume("b", "protect: true"))
	require.Error(t, err)
	restore()
	result, err := f.apply(bystander())
	require.NoError(t, err)
	require.Len(t, result.Last.Held, 2)
	require.Empty(t, result.Last.Approval)
}

// pushEmptyCommits is much faster than as many calls of Commit.
func (f *fixture) pushEmptyCommits(n int) {
	f.repo.AddCommits(n, func(int) gittest.Bulk { return gittest.Bulk{Branch: "main", Time: time.Unix(1_800_000_000, 0)} })
	f.repo.Git("pull", "--ff-only", "origin", "main")
}

func TestTooManyCommitsHoldEveryDeletion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander()+rig.Doc("Network/a", "")+rig.Doc("Network/b", ""))
	f.once()
	f.setPaused(true)
	f.repo.Commit("Protect", "a.yaml", bystander()+rig.Doc("Network/a", "", "protect: true")+rig.Doc("Network/b", ""))
	f.repo.Commit("Remove", "a.yaml", bystander()+rig.Doc("Network/b", ""))
	f.pushEmptyCommits(source.MaxHistory + 1)
	f.once()
	f.repo.Commit("One more")
	f.setPaused(false)
	status := f.once()
	require.Len(t, status.Held, 1)
	require.Contains(t, status.Held[0].Held, "more than 1000 commits")
	require.Contains(t, warned(status), "every deletion and replacement needs approval")

	f.repo.Commit("Approve\n\n" + report.Trailer(status.Approval))
	require.Empty(t, f.once().Warnings)
	f.repo.Commit("Remove another", "a.yaml", bystander())
	require.Equal(t, report.Synced, f.once().State)
	require.Equal(t, []string{"networks other"}, f.Census())
}

func TestTheSourceIsTheRepositoryAndTheFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.DryRun = true
	sourceOf := func(path string) string {
		f.set.Path = path
		d, err := New(f.options)
		require.NoError(t, err)
		defer d.Close()
		s := d.session.Load()
		s.refresh(t.Context(), true)
		return s.guards(s.target.Load().good).Source
	}
	f.repo.Commit("Add", "a/a.yaml", bystander(), "b/a.yaml", bystander())
	first := sourceOf("a")
	require.NotEmpty(t, first)
	require.NotEqual(t, first, sourceOf("b"))

	f.repo.Git("switch", "--orphan", "unrelated")
	f.repo.Commit("Begin anew", "a/b.yaml", volume("v"))
	f.repo.Git("switch", "main")
	f.repo.Git("merge", "--allow-unrelated-histories", "-m", "Merge", "unrelated")
	f.repo.Commit("Later")
	require.Equal(t, first, sourceOf("./a/"))
	fork := gittest.New(t)
	f.repo.Git("push", fork.Bare, "main")
	f.set.Repo = fork.Bare
	require.NotEqual(t, first, sourceOf("a"))
	f.set.Repo = "file://" + f.repo.Bare
	require.Equal(t, first, sourceOf("a"))
	f.set.Branch = "unrelated"
	require.NotEqual(t, first, sourceOf("a"))
	f.set.Repo, f.set.Branch, f.set.Dir = "", "", f.repo.Work
	require.Empty(t, sourceOf("a"))
}
