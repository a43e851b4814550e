package daemon

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const statusBranch = "osgitops/status/test"

type fixture struct {
	*rig.Project
	repo    *gittest.Repo
	set     *config.Settings
	options Options
}

func newFixture(t *testing.T, cloud simulator.Options) *fixture {
	f := &fixture{Project: rig.New(t, rig.Options{Simulator: &cloud}), repo: gittest.New(t), set: config.Defaults()}
	f.set.Owner, f.set.State, f.set.Repo, f.set.Listen = "test", f.StateFile, f.repo.Bare, config.None
	f.set.Cloud, f.set.CloudsFile, f.set.Interval, f.set.GitInterval = f.Cloud, f.CloudsFile, time.Hour, time.Hour
	f.options = Options{
		Settings: func() (*config.Settings, error) { return f.set, nil }, Log: io.Discard, Getenv: func(string) string { return "" }, Tick: time.Millisecond,
	}
	return f
}

func (f *fixture) once() *report.Status {
	d, err := New(f.options)
	require.NoError(f.T, err)
	defer d.Close()
	status, err := d.Once(f.T.Context())
	require.NoError(f.T, err)
	return status
}

func (f *fixture) start() *Daemon {
	d, err := New(f.options)
	require.NoError(f.T, err)
	ctx, stop := context.WithCancel(f.T.Context())
	ended := make(chan error)
	go func() { ended <- d.Run(ctx) }()
	f.T.Cleanup(func() {
		stop()
		require.NoError(f.T, <-ended)
		require.NoError(f.T, d.Close())
	})
	return d
}

func (f *fixture) waitFor(collection string, n int) {
	require.Eventually(f.T, func() bool { return len(f.Sim.Objects(f.Name, collection)) == n }, time.Minute, 5*time.Millisecond)
}

// published waits for a file of the status branch.
func (f *fixture) published(path string) (content string) {
	require.Eventually(f.T, func() bool {
		output, err := exec.Command("git", "--git-dir", f.repo.Bare, "show", statusBranch+":"+path).Output()
		content = string(output)
		return err == nil
	}, time.Minute, 20*time.Millisecond, path)
	return content
}

// stall has the cloud keep the requests that match waiting until release is called. reached closes at the first.
func (f *fixture) stall(match func(*simulator.Request) bool) (reached <-chan struct{}, release func()) {
	first, arrive := context.WithCancel(f.T.Context())
	released, release := context.WithCancel(f.T.Context())
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if match(r) {
			arrive()
			<-released.Done()
		}
		return forward()
	})
	f.T.Cleanup(arrive)
	return first.Done(), release
}

func TestARemovedManifestHasThePolicyOfTheLastCommitThatHadIt(t *testing.T) {
	t.Parallel()
	const gone = "gone"
	for name, c := range map[string]struct {
		// policies are those of successive commits, of which only the first is seen alone.
		policies []string
		remains  bool
		state    report.State
	}{
		"keep arrives with the removal":   {[]string{"", "onDelete: keep", gone}, true, report.Synced},
		"keep leaves before the removal":  {[]string{"onDelete: keep", "", gone}, false, report.Synced},
		"protect outlives the field":      {[]string{"", "protect: true", "", gone}, true, report.Held},
		"protect is lifted on the way":    {[]string{"protect: true", "protect: false", "", gone}, false, report.Synced},
		"protect comes back after a lift": {[]string{"", "protect: false", "protect: true", gone}, true, report.Held},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			for i, policy := range c.policies {
				manifests := rig.Doc("Network/other", "")
				if policy != gone {
					manifests += rig.Doc("Network/n", "", policy)
				}
				if f.repo.Commit("Change", "a.yaml", manifests); i == 0 {
					f.once()
				}
			}
			require.Equal(t, c.state, f.once().State)
			require.Equal(t, c.remains, len(f.Census()) == 2)
		})
	}
}

func TestProtectOutlivesItsFieldWithinOnePush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// policies are those of successive commits, of which the last two arrive together. The last has the given name.
		policies [3]string
		name     string
		want     report.State
	}{
		"added and dropped":   {[3]string{"", "protect: true", ""}, "n", report.Held},
		"dropped in a rename": {[3]string{"", "protect: true", "renamedFrom: n"}, "m", report.Held},
		"lifted and dropped":  {[3]string{"protect: true", "protect: false", ""}, "n", report.Synced},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "other.yaml", rig.Doc("Network/other", ""), "a.yaml", rig.Doc("Network/n", "", c.policies[0]))
			f.once()
			f.repo.Commit("Set", "a.yaml", rig.Doc("Network/n", "", c.policies[1]))
			f.repo.Commit("Drop", "a.yaml", rig.Doc("Network/"+c.name, "", c.policies[2]))
			require.Equal(t, report.Synced, f.once().State)
			f.repo.Commit("Remove", "a.yaml", "")
			require.Equal(t, c.want, f.once().State)
		})
	}
}

func TestAStaleBranchDoesNotUndoKeep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/other", ""), "n.yaml", rig.Doc("Network/n", ""))
	f.repo.Git("branch", "stale")
	f.repo.Commit("Keep", "n.yaml", rig.Doc("Network/n", "", "onDelete: keep"))
	f.once()
	f.repo.Commit("Remove", "n.yaml", "")
	f.repo.Git("switch", "stale")
	f.repo.Commit("Unrelated", "notes.txt", "x")
	f.repo.Git("switch", "main")
	f.repo.Git("merge", "stale", "-m", "Merge")
	f.repo.Git("push", "origin", "main")
	require.Equal(t, report.Synced, f.once().State)
	require.Contains(t, f.Census(), "networks n")
}

func TestAfterAForcePushOnlyTheTipsTrailerCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", ""))
	f.once()
	f.repo.Commit("Remove all", "a.yaml", "")
	approval := "Approve\n\n" + report.Trailer(f.once().Approval)
	f.repo.Git("commit", "--amend", "-m", approval)
	f.repo.Commit("Later")
	require.Equal(t, report.Held, f.once().State)
	f.repo.Commit("Mistype\n\n" + report.Trailer("0123456789ab"))
	require.Contains(t, strings.Join(f.once().Warnings, "\n"), "the approval 0123456789ab does not release")
	f.repo.Git("commit", "--amend", "--allow-empty", "-m", approval)
	f.repo.Git("push", "-f", "origin", "main")
	require.Equal(t, report.Synced, f.once().State)
}

func TestADryRunAndAClosedWindowReportAndWriteNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", ""))
	f.set.DryRun = true
	require.Equal(t, "this is a dry run", f.once().Waiting)

	f.set.DryRun = false
	day := time.Now().UTC().AddDate(0, 0, 3).Format("Mon")
	require.NoError(t, f.set.Window.Set(day+" 09:00-10:00"))
	require.Empty(t, f.once().Revision.Applied)
	require.Contains(t, f.repo.Remote("show", "osgitops/status/test:status.json"), "the window opens on "+day)
	require.Empty(t, f.Census())
}

func TestAGroupFollowsANewerImageWithNoCommitAndOnlyInsideTheWindow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.PublishImage("base-1", nil)
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", "")+rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")+rig.Doc("MachineGroup/web",
		"replicas: 2, template: {flavor: m1.tiny, subnet: n, image: {existing: {namePattern: 'base-*', pick: newest, follow: true}}}", "drift: ignore"))
	require.Equal(t, report.Synced, f.once().State)
	before := f.Sim.Objects(f.Name, "servers")

	newer := f.PublishImage("base-2", nil)
	open := f.set.Window
	require.NoError(t, f.set.Window.Set(time.Now().UTC().AddDate(0, 0, 3).Format("Mon")+" 09:00-10:00"))
	require.Contains(t, f.once().Waiting, "the window opens on")
	require.Equal(t, before, f.Sim.Objects(f.Name, "servers"))

	f.set.Window = open
	require.Equal(t, report.Synced, f.once().State)
	servers := f.Sim.Objects(f.Name, "servers")
	require.Len(t, servers, 2)
	for _, server := range servers {
		require.Equal(t, newer, server["image"].(map[string]any)["id"])
	}
}

func TestANewRevisionDoesNotWaitForASlowServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{BootTime: time.Hour})
	f.set.GitInterval = 20 * time.Millisecond
	f.repo.Commit("Add", "a.yaml", rig.Example("web"))
	d := f.start()
	f.waitFor("servers", 1)
	require.Equal(t, report.Progressing, d.Status().State)
	f.repo.Commit("Add more", "b.yaml", rig.Doc("Network/more", ""))
	f.waitFor("networks", 2)
	require.Len(t, f.Sim.Objects(f.Name, "servers"), 1)
}

func TestALongApplyIsAnnouncedOnceBeforeItsOutcome(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.options.longApply = time.Nanosecond
	_, release := f.stall(func(r *simulator.Request) bool { return r.Writes() })
	tip := f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d := f.start()
	f.published("resources/Network/a.yaml")
	require.Contains(t, f.published("status.json"), `"state": "progressing"`)
	release()
	require.Eventually(t, func() bool { return d.Status().State == report.Synced }, time.Minute, 5*time.Millisecond)
	_, err := d.Sync(t.Context())
	require.NoError(t, err)
	require.Equal(t, "Apply "+tip[:7]+": 1 created\nPlan "+tip[:7]+": 1 to create\n"+claimSubject(d), f.repo.Remote("log", "--format=%s", statusBranch))
}

func TestWaitingForAnEmptyRepositoryLeavesNoTraceOnTheStatusBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.options.longApply = time.Hour
	d := f.start()
	status, err := d.Sync(t.Context())
	require.NoError(t, err)
	require.Contains(t, status.Errors[0], "the repository is empty")
	require.Empty(t, status.Warnings)
	tip := f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	_, err = d.Sync(t.Context())
	require.NoError(t, err)
	require.Equal(t, "Apply "+tip[:7]+": 1 created\n"+claimSubject(d), f.repo.Remote("log", "--format=%s", statusBranch))
}

func TestAFolderIsWatchedAndItsLastGoodStateHolds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.Repo, f.set.Dir = "", t.TempDir()
	f.set.State = filepath.Join(f.set.Dir, "state.db")
	gittest.Write(t, filepath.Join(f.set.Dir, "a.yaml"), rig.Doc("Network/a", ""))
	d := f.start()
	sync := func() *report.Status {
		status, err := d.Sync(t.Context())
		require.NoError(t, err)
		return status
	}
	first := sync().Revision
	gittest.Write(t, filepath.Join(f.set.Dir, "osgitops.log"), "no manifest")
	require.Equal(t, first, sync().Revision)

	gittest.Write(t, filepath.Join(f.set.Dir, "b.yaml"), rig.Doc("Network/b", ""))
	f.waitFor("networks", 2)
	sync()
	gittest.Write(t, filepath.Join(f.set.Dir, "b.yaml"), "kind: [")
	status := sync()
	require.Equal(t, report.Failed, status.State)
	require.Equal(t, "2 ready", status.StateCounts())

	lookUp := func(name string) string {
		gittest.Write(t, filepath.Join(f.set.Dir, "c.yaml"), "{apiVersion: osgitops/v1, kind: Flavor, metadata: {name: c}, existing: "+name+"}")
		return sync().Revision.Attempted
	}
	gittest.Write(t, filepath.Join(f.set.Dir, "b.yaml"), rig.Doc("Network/b", ""))
	require.NotEqual(t, lookUp("m1.tiny"), lookUp("m1.small"))
}

func TestTheWebhookTakesEachForgesProofAndLimitsTheRest(t *testing.T) {
	secret, fetches := []byte("secret"), 0
	handler := newWebhook(func() []byte { return secret }, func(http.Header) { fetches++ })
	call := func(header, value, body string) int {
		request, reply := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set(header, value)
		handler(reply, request)
		return reply.Code
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("{}"))
	sum := fmt.Sprintf("%x", mac.Sum(nil))
	for header, value := range map[string]string{"X-Hub-Signature-256": "sha256=" + sum, "X-Gitea-Signature": sum, "X-Gitlab-Token": "secret"} {
		require.Equal(t, http.StatusAccepted, call(header, value, "{}"), header)
		require.Equal(t, http.StatusUnauthorized, call(header, value+"00", "{}"), header)
		require.Equal(t, http.StatusUnauthorized, call(header, "", "{}"), header)
	}
	require.Equal(t, http.StatusUnauthorized, call("X-Gitea-Signature", sum, "other"))
	require.Equal(t, http.StatusRequestEntityTooLarge, call("X-Gitlab-Token", "secret", strings.Repeat(" ", maxWebhookBody+1)))
	require.Eventually(t, func() bool { return call("X-Gitlab-Token", "guess", "") == http.StatusTooManyRequests }, time.Minute, time.Millisecond)
	require.Equal(t, 3, fetches)
	require.Equal(t, http.StatusAccepted, call("X-Gitlab-Token", "secret", ""), "strangers do not use up the forge's allowance")
	secret = nil
	require.Equal(t, http.StatusNotFound, call("X-Gitlab-Token", "", ""))
}

func TestIdlePassesLeakNothing(t *testing.T) {
	f := newFixture(t, simulator.Options{NoRequestLog: true})
	f.repo.Commit("Add", "a.yaml", rig.Example("web"))
	passed := make(chan struct{})
	f.set.Interval, f.options.Reported = time.Nanosecond, func(*report.Status, []report.Step) {
		select {
		case passed <- struct{}{}:
		default:
		}
	}
	f.start()
	after := func(passes int) (heap, goroutines, files float64, state, tip string) {
		for range passes {
			<-passed
		}
		var persisted runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&persisted)
		open, _ := os.ReadDir("/dev/fd")
		data, err := os.ReadFile(f.StateFile)
		require.NoError(t, err)
		return float64(persisted.HeapAlloc), float64(runtime.NumGoroutine()), float64(len(open)), fmt.Sprintf("%x", sha256.Sum256(data)),
			f.repo.Remote("for-each-ref")
	}
	f.published("resources/Server/web.yaml")
	heap, goroutines, files, state, tip := after(5)
	heapLater, goroutinesLater, filesLater, stateLater, tipLater := after(30)
	t.Logf("heap %.0f to %.0f, goroutines %.0f to %.0f, files %.0f to %.0f", heap, heapLater, goroutines, goroutinesLater, files, filesLater)
	require.Less(t, heapLater, heap+4<<20)
	require.Less(t, goroutinesLater, goroutines+80, "a pass is under way at both counts")
	require.Less(t, filesLater, files+50)
	require.Equal(t, []string{state, tip}, []string{stateLater, tipLater})
}

func TestARunningDaemonGoesOnEnforcingTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.Interval, f.set.GitInterval = 20*time.Millisecond, 20*time.Millisecond
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d := f.start()
	f.published("resources/Network/a.yaml")
	broken := f.repo.Commit("Break", "a.yaml", "kind: [\n")
	require.Eventually(t, func() bool { return d.session.Load().statuses.lastFinished().Revision.Attempted == broken }, time.Minute, 5*time.Millisecond)
	f.Sim.Do(f.Name, simulator.Network, http.MethodDelete, fmt.Sprint("/v2.0/networks/", f.Sim.Objects(f.Name, "networks")[0]["id"]), nil)
	f.waitFor("networks", 1)
}

func TestAnUnsignedCommitChangesNothingWhereSignersAreListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.AllowedSigners = gittest.Write(t, filepath.Join(t.TempDir(), "signers"), "ops ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op\n")
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	require.Contains(t, strings.Join(f.once().Errors, "\n"), "it is not signed")
	require.Empty(t, f.Census())
}
