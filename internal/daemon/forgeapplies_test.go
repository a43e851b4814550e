package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/test/rig"
)

const appliedInFull = "success: Applied in full."

func supersededBy(commit string) string {
	return "success: Superseded by " + commit[:7] + ", which was applied in full."
}

func TestEachCommitOfTheWatchedBranchEndsWithATrueStatus(t *testing.T) {
	f := newForgeFixture(t)
	f.once()
	require.Equal(t, appliedInFull, f.forge.says("apply", f.first))

	skipped := f.repo.Commit("Add", "b.yaml", rig.Doc("Network/b", ""))
	held := f.repo.Commit("Remove", "v.yaml", "")
	trailer := report.Trailer(f.once().Approval)
	require.Contains(t, f.forge.says("apply", held), "pending: Held until a commit has "+trailer)
	require.Contains(t, f.forge.says("apply", skipped), "pending: Superseded")

	rejected := f.repo.Commit("Break", "x.yaml", "kind: [")
	f.once()
	require.Contains(t, f.forge.says("apply", rejected), "failure: Rejected: x.yaml")
	require.Contains(t, f.forge.says("apply", held), trailer, "it is still enforced")

	approved := f.repo.Commit("Mend\n\n"+trailer, "x.yaml", "")
	f.once()
	require.Equal(t, appliedInFull, f.forge.says("apply", approved))
	require.Equal(t, supersededBy(approved), f.forge.says("apply", held))
	require.Equal(t, supersededBy(approved), f.forge.says("apply", skipped))
	require.Contains(t, f.forge.says("apply", rejected), "failure: Rejected")
}

func TestAnOutageFailsANewCommitAndLeavesAnAppliedOneAlone(t *testing.T) {
	f := newForgeFixture(t)
	f.once()
	f.forge.takeCalls()
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(r.Path, "/networks") {
			return &simulator.Reply{Status: 503}
		}
		return forward()
	})
	require.Equal(t, report.Failed, f.once().State)
	require.NoError(t, os.Remove(f.StateFile))
	require.Equal(t, report.Failed, f.once().State)
	require.Empty(t, f.forge.takeWrites())

	tip := f.repo.Commit("Add", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	f.once()
	require.Equal(t, []string{"set " + tip}, f.forge.takeWrites())
	require.Contains(t, f.forge.says("apply", tip), "failure: Failed: cannot list")
	f.Sim.SetHook(nil)
	f.once()
	require.Equal(t, appliedInFull, f.forge.says("apply", tip))
}

func TestACommitIsPendingFromTheStartOfItsPass(t *testing.T) {
	f := newForgeFixture(t)
	_, release := f.stall(func(r *simulator.Request) bool { return r.Writes() })
	f.options.longApply = time.Hour
	f.start()
	f.awaits("apply", f.first, "pending: Seen")
	release()
	f.awaits("apply", f.first, appliedInFull)
}

func TestAForcePushLeavesNoCommitPending(t *testing.T) {
	f := newForgeFixture(t)
	f.once()
	second := f.repo.Commit("Add", "w.yaml", rig.Doc("Volume/w", "size: 1"))
	f.once()
	dropped := f.repo.Commit("Remove", "v.yaml", "")
	f.once()
	f.repo.Git("push", "-f", "origin", f.first+":main")
	f.once()
	require.Equal(t, "failure: Not applied in full: it is no longer on the watched branch.", f.forge.says("apply", dropped))
	require.Equal(t, appliedInFull, f.forge.says("apply", second))
	require.Contains(t, f.forge.says("apply", f.first), "pending: Held", "going back to it would delete a volume")
}

func TestALostStateFileLeavesNoCommitPendingAndAFirstUseLeavesHistoryAlone(t *testing.T) {
	f := newForgeFixture(t)
	f.repo.Commit("Start")
	f.once()
	rejected := f.repo.Commit("Break", "x.yaml", "kind: [")
	f.once()
	held := f.repo.Commit("Remove", "x.yaml", "", "v.yaml", "")
	f.once()
	require.NoError(t, os.Remove(f.StateFile))
	unseen := f.repo.Commit("Wait")
	tip := f.repo.Commit("Put back", "v.yaml", rig.Doc("Volume/v", "size: 1"))
	f.once()
	require.Equal(t, supersededBy(tip), f.forge.says("apply", held))
	require.Equal(t, supersededBy(tip), f.forge.says("apply", unseen))
	require.Contains(t, f.forge.says("apply", rejected), "failure: Rejected")
	require.Empty(t, f.forge.says("apply", f.first))
}

func TestOutcomesFromWhileTheForgeWasDownArriveAfterARestart(t *testing.T) {
	f := newForgeFixture(t)
	f.forge.fail("", &forge.Error{Class: forge.Temporary, Code: 502, Message: "down"})
	f.open("change", "c.yaml", rig.Doc("Network/c", ""))
	require.Contains(t, f.onceBehind(), "down")
	require.Len(t, f.forge.takeCalls(), 1)
	rejected := f.repo.Commit("Break", "x.yaml", "kind: [")
	f.onceBehind()
	mended := f.repo.Commit("Mend", "x.yaml", "")
	f.onceBehind()
	f.forge.fail("", nil)
	f.once()
	require.Equal(t, appliedInFull, f.forge.says("apply", f.first))
	require.Contains(t, f.forge.says("apply", rejected), "failure: Rejected")
	require.Equal(t, appliedInFull, f.forge.says("apply", mended))
	require.Contains(t, f.comment(1), "Network/c")
}

func TestARateLimitHoldsThroughPassesAndRestarts(t *testing.T) {
	f := newForgeFixture(t)
	f.forge.fail("", &forge.Error{Class: forge.RateLimited, Code: 429, RetryAt: time.Now().Add(30 * time.Minute), Message: "too many"})
	f.onceBehind()
	f.open("change", "c.yaml", rig.Doc("Network/c", ""))
	require.Contains(t, f.onceBehind(), "it is not called before")
	require.Len(t, f.forge.takeCalls(), 1)
}

func TestTheForgeCatchesUpWhenARateLimitEnds(t *testing.T) {
	f := newForgeFixture(t)
	head := f.open("change", "c.yaml", rig.Doc("Network/c", ""))
	var until time.Time
	f.forge.fault = func(_ context.Context, call string) error {
		if time.Now().Before(until) {
			t.Errorf("%s came too soon", call)
		}
		if call != "add 1" || !until.IsZero() {
			return nil
		}
		until = time.Now().Add(200 * time.Millisecond)
		return &forge.Error{Class: forge.RateLimited, Code: 429, RetryAt: until, Message: "too many"}
	}
	f.start()
	f.awaits("plan", head, "success")
}

func TestAForgeThatHangsDelaysNeitherAPassNorTheStatusBranch(t *testing.T) {
	f := newForgeFixture(t)
	answers, answer := context.WithCancel(t.Context())
	defer answer()
	f.forge.fault = func(context.Context, string) error {
		<-answers.Done()
		return nil
	}
	d := f.start()
	_, err := d.Sync(t.Context())
	require.NoError(t, err)
	tip := f.repo.Commit("Add", "b.yaml", rig.Doc("Network/b", ""))
	_, err = d.Sync(t.Context())
	require.NoError(t, err)
	require.Contains(t, f.published("status.json"), `"applied": "`+tip)
	answer()
	f.awaits("apply", tip, appliedInFull)
	require.Equal(t, appliedInFull, f.forge.says("apply", f.first))
}

func TestAStopDoesNotWaitForAForgeThatHangsAndLosesNoOutcome(t *testing.T) {
	f := newForgeFixture(t)
	f.options.slowRead = time.Nanosecond
	f.forge.fault = func(ctx context.Context, _ string) error {
		<-ctx.Done()
		return &forge.Error{Class: forge.Temporary, Message: "no answer"}
	}
	d, err := New(f.options)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- d.Run(ctx) }()
	require.Eventually(t, func() bool { return len(f.forge.takeCalls()) > 0 }, time.Minute, 5*time.Millisecond)
	rejected := f.repo.Commit("Break", "x.yaml", "kind: [")
	_, err = d.Sync(ctx)
	require.NoError(t, err)
	stop()
	require.NoError(t, <-ended)
	require.NoError(t, d.Close())
	require.Empty(t, f.forge.takeCalls())

	f.forge.fault = nil
	f.repo.Commit("Mend", "x.yaml", "")
	f.once()
	require.Contains(t, f.forge.says("apply", rejected), "failure: Rejected")
}

// countedHistory is a branch whose commits are numbered from 1.
type countedHistory struct{}

func (countedHistory) descends(id, ancestor string) bool { return id >= ancestor }

func (countedHistory) Span(tip, base string) (source.Span, error) {
	span := source.Span{Descends: true}
	for n := 9999; n > 0; n-- {
		if id := fmt.Sprintf("%04d", n); id <= tip && id > base {
			span.Commits = append(span.Commits, id)
		}
	}
	return span, nil
}

func TestTheLedgerIsBoundedAndForgetsNoPendingCommit(t *testing.T) {
	t.Parallel()
	var l ledger
	arrive := func(n int) {
		l.take(verdictUpdate{revision: report.Revision{Attempted: fmt.Sprintf("%04d", n)}, tip: report.UnderWay()}, countedHistory{})
	}
	arrive(1)
	l.Commits[0].Told = true
	arrive(1000)
	require.Len(t, l.Commits, 1+maxSkipped+1)
	for n := 1050; n < 2000; n += 50 {
		arrive(n)
	}
	require.Len(t, l.Commits, maxLedger)
	require.Equal(t, "0001", l.Commits[0].ID)
	require.Equal(t, report.ResultFailure, l.Commits[0].Verdict.Result)
}

func TestAPassThatTriesAgainDoesNotHideAFailure(t *testing.T) {
	t.Parallel()
	var l ledger
	failure := report.NewVerdict(report.ResultFailure, "Failed.")
	l.take(verdictUpdate{revision: report.Revision{Attempted: "1"}, tip: failure}, countedHistory{})
	l.take(verdictUpdate{revision: report.Revision{Attempted: "1"}, tip: report.UnderWay(), interim: true}, countedHistory{})
	require.Equal(t, failure, l.Commits[0].Verdict)
}
