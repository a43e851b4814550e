package daemon

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

func resourceIn(status *report.Status, key string) report.Resource {
	for _, r := range status.Resources {
		if r.Key() == key {
			return r
		}
	}
	return report.Resource{}
}

func isPost(r *simulator.Request, collection string) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/"+collection)
}

// holdRound keeps a round from ending, by not answering the create of the volume that it returns the manifest of.
func (f *fixture) holdRound() (manifest string) {
	_, release := f.stall(func(r *simulator.Request) bool { return isPost(r, "volumes") })
	f.T.Cleanup(release)
	return volume("slow")
}

func (f *fixture) awaitReady(d running, revision, key string) *report.Status {
	return f.awaitStatus(d.Status, func(s *report.Status) bool {
		return s.Revision.ReadFor() == revision && resourceIn(s, key).State == planner.Ready
	})
}

func TestAServerShowsWhatItHasNowBeforeItsRoundEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	before := groupOf(1, "", "one")
	f.repo.Commit("Add", "a.yaml", before)
	f.once()
	tip := f.repo.Commit("Roll", "a.yaml", strings.Replace(before, "debian-12", "ubuntu-24.04", 1)+f.holdRound()+
		rig.Doc("Machine/db", "flavor: m1.small, subnet: n, image: debian-12")+rig.Doc2("Output/db", `value: "${{ Machine.db.address }}"`))
	d := f.run()
	require.Equal(t, "m1.tiny, ubuntu-24.04", resourceIn(f.awaitReady(d, tip, "Machine/web-0"), "Machine/web-0").Runs())
	status := f.awaitReady(d, tip, "Machine/db")
	require.Equal(t, "m1.small, debian-12", resourceIn(status, "Machine/db").Runs())
	require.Equal(t, "waits for the next round of this pass", resourceIn(status, "Output/db").Message)
	require.Equal(t, "waits for the next round of this pass", status.Outputs[0].Waits)
}

func TestNothingWaitsForATemporaryMachineThatIsReady(t *testing.T) {
	t.Parallel()
	const surge = "maxSurge: 1, maxUnavailable: 0,"
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", groupOf(1, surge, "one"))
	f.once()
	tip := f.repo.Commit("Roll", "a.yaml", groupOf(1, surge, "two")+f.holdRound())
	status := f.awaitReady(f.run(), tip, "Machine/web-surge-0")
	require.Equal(t, planner.Waiting, resourceIn(status, "Machine/web-0").State)
	require.NotContains(t, string(status.JSON()), "is made first")
}

func TestStepsAreNamedAfterTheEnforcedCommitAndNotARejectedOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.GitInterval = 20 * time.Millisecond
	f.repo.Commit("Add", "a.yaml", bystander())
	d := f.run()
	d.sync()
	_, release := f.hang()
	good := f.repo.Commit("Add more", "b.yaml", rig.Doc("Network/more", ""))
	f.awaitStatus(d.Status, atRevision(good))
	broken := f.repo.Commit("Break", "c.yaml", brokenManifest)
	f.awaitStatus(d.Status, atRevision(broken))
	release()
	f.awaitStatus(f.publishedStatus, func(s *report.Status) bool { return s.Revision.Applied == good })
	require.Contains(t, f.subjects(), "Apply "+good[:7]+": 1 created")
	pass := d.session.Load().statuses.passes()[0]
	require.Equal(t, []string{good, broken, "1 created"}, []string{pass.Revision, pass.Rejected, pass.Summary})
}

func TestANewWriterSaysThatItWaitsForTheOldOne(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	a.repo.Commit("Add more", "b.yaml", volume("data"))
	status := b.awaitStatus(b.run().Status, func(s *report.Status) bool { return strings.Contains(s.Freshness.WaitingFor, "daemon") })
	require.Regexp(t, `^The daemon has been waiting for the daemon that wrote before to stop for \d+s\.$`, status.Freshness.Note(time.Now()))
}

func TestTheStatusTellsOfAFrozenRemoteOnceSyncHasGivenUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	frozen, _ := f.freezing()
	f.repo.Commit("Add", "a.yaml", bystander())
	d := f.start()
	f.syncUntil(d, func(s *report.Status) bool { return s.State == report.Synced })
	frozen.Store("*")
	_, err := d.Sync(t.Context())
	require.ErrorContains(t, err, "has not answered for 2s")
	require.Contains(t, warned(d.Status()), "the Git remote "+f.set.Repo+" has not answered for at least 2s")
	frozen.Store("none")
}

func TestARevisionWithNoStepLeftIsBeingConfirmed(t *testing.T) {
	t.Parallel()
	step := &planner.Step{Action: planner.Create}
	op := &planner.Op{Verb: planner.OpCreate, Step: step}
	pass := &liveStatus{}
	pass.planned(report.Input{Revision: report.Revision{Attempted: "new", Applied: "old"}}, &planner.Plan{
		Steps: []*planner.Step{step}, Ops: []*planner.Op{op}, Statuses: []*planner.ResourceStatus{{State: planner.Waiting}},
	})
	before := pass.status()
	require.Contains(t, string(report.BranchFiles(before)["README.md"]), "**not applied in full**")
	pass.change(func() { pass.work.Done(op, nil) })
	require.Contains(t, string(report.BranchFiles(pass.status())["README.md"]), "is **being confirmed**.")
	require.Equal(t, "Continue new: 1 ready", report.Subject(before, pass.status(), nil))
}

func TestANewRevisionWhoseCreateIsRefusedHasFailed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if isPost(r, "networks") {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
	tip := f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	f.once()
	require.Contains(t, f.subjects(), "Fail "+tip[:7]+": Network/a")
}
