package daemon

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	brokenManifest = "kind: [\n"
	strangersKey   = "ops ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op\n"
)

// requireSays checks that the text of a status and the README on the status branch both have a sentence.
func (f *fixture) requireSays(status *report.Status, sentence string) {
	f.T.Helper()
	require.Contains(f.T, status.Text(false), sentence)
	require.Contains(f.T, f.published("README.md"), sentence)
}

func (f *fixture) publishedStatus() (status *report.Status) {
	require.NoError(f.T, json.Unmarshal([]byte(f.published("status.json")), &status))
	return status
}

// awaitStatus returns the first status that passes a test.
func (f *fixture) awaitStatus(read func() *report.Status, wanted func(*report.Status) bool) *report.Status {
	f.T.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		status := read()
		if wanted(status) {
			return status
		}
		require.True(f.T, time.Now().Before(deadline), "the status stays at:\n%s", status.Text(false))
		sleep(f.T.Context(), 10*time.Millisecond)
	}
}

func atRevision(id string) func(*report.Status) bool {
	return func(s *report.Status) bool { return s.Revision.Attempted == id }
}

func (f *fixture) subjects() []string {
	return strings.Split(f.repo.Remote("log", "--format=%s", statusBranch), "\n")
}

// hang has the cloud answer nothing until release is called.
func (f *fixture) hang() (reached <-chan struct{}, release func()) {
	return f.stall(func(*simulator.Request) bool { return true })
}

func TestARejectedCommitNamesTheOneInForceThoughThatIsHalfApplied(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	applied := f.repo.Commit("Add", "a.yaml", bystander()+volume("data", "onDelete: approve"))
	f.once()
	half := f.repo.Commit("Swap", "a.yaml", bystander()+rig.Doc("Network/more", ""))
	status := f.once()
	require.Empty(t, status.RevisionNote())
	require.Contains(t, f.published("README.md"), "**not applied in full**")

	broken := f.repo.Commit("Break", "b.yaml", brokenManifest)
	status = f.once()
	f.requireSays(status, broken[:7]+" was rejected, and none of it was applied. "+half[:7]+" is still enforced.")
	require.NotContains(t, f.published("README.md"), "not applied in full")
	want := report.Revision{Attempted: broken, Applied: applied, Subject: "Break", Rejected: true, Enforced: half}
	require.Equal(t, want, f.publishedStatus().Revision)

	mended := f.repo.Commit("Mend", "b.yaml", "")
	require.Equal(t, report.Revision{Attempted: mended, Applied: applied, Subject: "Mend"}, f.once().Revision)
}

func TestAnUnsignedCommitIsRejectedAndMayLeaveNothingEnforced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	signers := gittest.Write(t, filepath.Join(t.TempDir(), "signers"), strangersKey)
	f.set.AllowedSigners = signers
	tip := f.repo.Commit("Add", "a.yaml", bystander())
	f.requireSays(f.once(), tip[:7]+" was rejected, and none of it was applied. Nothing is enforced until a good revision arrives.")

	f.set.AllowedSigners = ""
	require.Equal(t, report.Synced, f.once().State)
	f.set.AllowedSigners = signers
	f.requireSays(f.once(), tip[:7]+" was accepted before, and is rejected now. Nothing is enforced")
}

func TestWhileTheCloudHangsANewCommitIsPendingAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.GitInterval = 20 * time.Millisecond
	old := f.repo.Commit("Add", "a.yaml", bystander())
	f.once()
	f.options.slowRead = time.Nanosecond
	d := f.run()
	d.sync()
	require.False(t, d.Status().Freshness.Doubtful())

	_, release := f.hang()
	tip := f.repo.Commit("Add more", "b.yaml", rig.Doc("Network/more", ""))
	pending := tip[:7] + " is pending: it has not been compared with the cloud yet. The resources are shown as they were last seen, at " + old[:7]
	status := f.awaitStatus(d.Status, func(s *report.Status) bool { return atRevision(tip)(s) && s.Freshness.Doubtful() })
	require.Equal(t, report.Progressing, status.State)
	require.Equal(t, "1 ready", status.StateCounts())
	require.Contains(t, status.TextAt(status.Freshness.ReadAt.Add(190*time.Second), false), "The cloud was last read 3m 10s ago.")
	published := f.awaitStatus(f.publishedStatus, atRevision(tip))
	require.Equal(t, report.Progressing, published.State)
	require.Nil(t, published.Freshness)
	f.requireSays(status, pending)

	d.stop()
	store, err := statestore.Peek(f.StateFile, "test")
	require.NoError(t, err)
	require.Contains(t, StoredStatus(store).Text(false), pending)

	d = f.run()
	restarted := f.awaitStatus(d.Status, func(s *report.Status) bool { return !s.Freshness.WaitingSince.IsZero() })
	require.Contains(t, restarted.Text(false), pending)
	require.True(t, restarted.Freshness.Restored)
	require.True(t, restarted.Freshness.ReadAt.Equal(status.Freshness.ReadAt))

	release()
	f.awaitStatus(f.publishedStatus, func(s *report.Status) bool { return s.State == report.Synced })
	require.Equal(t, []string{"Apply " + tip[:7] + ": 1 created", "Receive " + tip[:7] + ": it waits for the cloud"}, f.subjects()[:2])
	require.True(t, strings.HasPrefix(f.subjects()[2], "Apply "+old[:7]))
}

func TestARestartDuringAHangIsNotSyncedAndMakesNoCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", bystander())
	f.once()
	before := f.statusTip()

	f.options.slowRead = time.Nanosecond
	reached, release := f.hang()
	d := f.run()
	require.Equal(t, report.Progressing, d.Status().State)
	<-reached
	status := d.Status()
	require.Equal(t, report.Progressing, status.State)
	require.Regexp(t, `the cloud was last read at most \w+ ago. The daemon has been waiting for the cloud`, status.TextAt(time.Now(), false))

	release()
	d.sync()
	require.Equal(t, report.Synced, d.Status().State)
	require.Equal(t, before, f.statusTip())
}

func TestABrokenCommitIsRejectedWhileTheCloudHangs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	good := f.repo.Commit("Add", "a.yaml", bystander())
	f.once()
	f.options.slowRead = time.Nanosecond
	_, release := f.hang()
	defer release()
	broken := f.repo.Commit("Break", "b.yaml", brokenManifest)
	d := f.run()
	f.awaitStatus(f.publishedStatus, atRevision(broken))
	f.requireSays(d.Status(), broken[:7]+" was rejected, and none of it was applied. "+good[:7]+" is still enforced.")
	require.Equal(t, report.Failed, d.Status().State)
}
