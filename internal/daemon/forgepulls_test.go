package daemon

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAPullRequestHasOneCommentThatFollowsItsBranch(t *testing.T) {
	f := newForgeFixture(t)
	head := f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	other := report.CommentMarker("test-2") + "\nAnother owner's, which quotes " + report.CommentMarker("test")
	f.forge.comments[1] = []forge.Comment{{ID: 99, Body: other}}
	pass := f.passes()
	require.NoError(t, pass())
	require.Equal(t, other, f.forge.bodies(1)[0])
	f.forge.comments[1] = f.forge.comments[1][1:]
	require.Regexp(t, "(?s)commit `"+head[:7]+"` into `main`.*Network/b.*/osgitops/status/test/plans/change.md", f.comment(1))
	require.Equal(t, "success: 1 to create.", f.forge.says("plan", head))

	head = f.push(1, "v.yaml", "")
	require.NoError(t, pass())
	trailer := regexp.MustCompile(`Osgitops-Approve: \w+`).FindString(f.comment(1))
	require.Contains(t, f.published("plans/change.md"), trailer+"\n")
	require.Contains(t, f.forge.says("plan", head), "success: Held until approved")

	head = f.push(1, "b.yaml", "kind: [")
	require.NoError(t, pass())
	require.NotContains(t, f.comment(1), "Osgitops-Approve")
	require.Contains(t, f.forge.says("plan", head), "failure: There is no plan: b.yaml")

	head = f.push(1, "b.yaml", rig.Doc("Machine/m", "flavor: m1.tiny, image: missing, network: a"))
	require.NoError(t, pass())
	require.Contains(t, f.forge.says("plan", head), "failure: Blocked: ")

	f.repo.Commit("Clash", "b.yaml", rig.Doc("Network/c", ""))
	require.NoError(t, pass())
	require.Contains(t, f.comment(1), "It would conflict")
	require.Equal(t, "failure: It conflicts with the watched branch in b.yaml", f.forge.says("plan", head))
	require.EqualValues(t, 1, f.forge.comments[1][0].ID)
}

func TestAPlanThatNoLongerHoldsIsWithdrawn(t *testing.T) {
	f := newForgeFixture(t)
	f.open("retargeted", "v.yaml", "")
	squashed := f.open("squashed", "b.yaml", rig.Doc("Network/b", ""))
	merged := f.open("merged", "c.yaml", rig.Doc("Network/c", ""))
	f.once()
	f.forge.pulls[0].Base = "staging"
	f.repo.Git("merge", "merged")
	f.repo.Commit("Squash", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	require.Contains(t, f.comment(1), "no longer to be merged into the watched branch")
	require.NotContains(t, f.comment(1), "Osgitops-Approve")
	for i, head := range []string{squashed, merged} {
		require.Contains(t, f.comment(i+2), "would change no file")
		require.Equal(t, "success: Merging it would change no file.", f.forge.says("plan", head))
	}
}

func TestOnlyThePlannedCommitOfOurOwnBranchGetsAStatus(t *testing.T) {
	f := newForgeFixture(t)
	readme := f.open("docs", "README.md", "No manifest.")
	for _, pull := range []forge.Pull{
		{Branch: "docs", Commit: "forked", Base: "main", Fork: true},
		{Branch: "docs", Commit: "not-fetched-yet", Base: "main"},
		{Branch: "docs", Commit: readme, Base: "staging"},
	} {
		f.openPull(pull)
	}
	f.once()
	require.Equal(t, []string{"set " + f.first, "add 1", "set " + readme}, f.forge.takeWrites())
	require.Contains(t, f.forge.says("plan", readme), "success: Nothing to do")
}

func TestABranchThatIsTooOldForAPreviewIsToldWhy(t *testing.T) {
	f := newForgeFixture(t)
	head := f.open("old", "v.yaml", "")
	pass := f.passes()
	require.NoError(t, pass())
	f.propose("new", "b.yaml", rig.Doc("Network/b", ""))
	push := []string{"push", "origin"}
	for i := range 20 {
		push = append(push, fmt.Sprint("new:refs/heads/new-", i))
	}
	f.repo.Git(push...)
	require.NoError(t, pass())
	require.Contains(t, f.forge.says("plan", head), "pending: Only the newest branches get a plan")
	require.NotContains(t, f.comment(1), "Osgitops-Approve")
}

func TestNothingIsSentTwiceAndAnIdlePassMakesThreeCalls(t *testing.T) {
	f := newForgeFixture(t)
	f.once()
	f.repo.Commit("Hold", "v.yaml", "")
	for _, name := range []string{"b", "c", "d"} {
		f.open(name, name+".yaml", rig.Doc("Network/"+name, ""))
	}
	f.once()
	f.forge.takeCalls()
	f.once()
	require.Empty(t, f.forge.takeWrites(), "after a restart")
	require.NoError(t, os.Remove(f.StateFile))
	pass := f.passes()
	require.NoError(t, pass())
	require.Empty(t, f.forge.takeWrites(), "after a lost state file")

	require.NoError(t, pass())
	f.forge.takeCalls()
	state, err := os.ReadFile(f.StateFile)
	require.NoError(t, err)
	for _, pull := range []int{2, 1, 3} {
		require.NoError(t, pass())
		require.Equal(t, []string{"pulls", fmt.Sprint("comments ", pull), "status " + f.forge.pulls[pull-1].Commit}, f.forge.takeCalls())
	}
	later, err := os.ReadFile(f.StateFile)
	require.NoError(t, err)
	require.Equal(t, state, later)
}

func TestWithNoOtherBranchAnIdlePassMakesNoCall(t *testing.T) {
	f := newForgeFixture(t)
	pass := f.passes()
	require.NoError(t, pass())
	f.forge.takeCalls()
	require.NoError(t, pass())
	require.Empty(t, f.forge.takeCalls())
}

func TestACommentThatWasDeletedChangedOrDoubledIsPutRight(t *testing.T) {
	f := newForgeFixture(t)
	f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	pass := f.passes()
	require.NoError(t, pass())
	want := f.comment(1)
	f.forge.comments[1] = nil
	require.NoError(t, pass())
	require.Equal(t, want, f.comment(1))

	f.forge.comments[1][0].Body = strings.Replace(want, "Network/b", "Network/harmless", 1)
	f.forge.comments[1] = append(f.forge.comments[1], forge.Comment{ID: 99, Body: want})
	require.NoError(t, pass())
	require.Equal(t, want, f.forge.bodies(1)[0])
	require.NotContains(t, f.forge.bodies(1)[1], "Network/b")
}

func TestAPullRequestThatChangesIsReadAgainOutOfTurn(t *testing.T) {
	f := newForgeFixture(t)
	head := f.open("b", "b.yaml", rig.Doc("Network/b", ""))
	f.open("c", "c.yaml", rig.Doc("Network/c", ""))
	pass := f.passes()
	require.NoError(t, pass())
	f.forge.takeCalls()
	delete(f.forge.comments, 1)
	delete(f.forge.statuses, head+"osgitops/test/plan")
	f.forge.pulls[0].Updated = "later"
	require.NoError(t, pass())
	require.Equal(t, []string{"add 1", "set " + head}, f.forge.takeWrites())
}

func TestACommentThatGotNoAnswerIsNotAddedAgain(t *testing.T) {
	f := newForgeFixture(t)
	f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	f.forge.faultAfter = true
	f.forge.fail("add", &forge.Error{Class: forge.Temporary, Message: "no answer"})
	pass := f.passes()
	require.ErrorContains(t, pass(), "the forge is behind: pull request 1: no answer")
	require.NoError(t, pass())
	require.Contains(t, f.comment(1), "Network/b")
}

func TestOneRefusedPullRequestDoesNotStopTheOthers(t *testing.T) {
	f := newForgeFixture(t)
	f.open("b", "b.yaml", rig.Doc("Network/b", ""))
	locked := f.open("c", "c.yaml", rig.Doc("Network/c", ""))
	for class, code := range map[forge.Class]int{forge.Refused: 422, forge.Denied: 403, forge.NotFound: 404, forge.Temporary: 500} {
		clear(f.forge.comments)
		f.forge.fail("add 2", &forge.Error{Class: class, Code: code, Message: "locked"})
		require.Contains(t, f.onceBehind(), "pull request 2: locked")
		require.Contains(t, f.comment(1), "Network/b")
	}
	require.Equal(t, "success: 1 to create.", f.forge.says("plan", locked))
}

func TestTheWebhookBringsANewPullRequestItsComment(t *testing.T) {
	f := newForgeFixture(t)
	f.set.WebhookSecretFile = gittest.Write(t, filepath.Join(t.TempDir(), "secret"), "secret")
	first := f.open("first", "b.yaml", rig.Doc("Network/b", ""))
	f.propose("later", "c.yaml", rig.Doc("Network/c", ""))
	d := f.start()
	f.awaits("plan", first, "success")
	head := f.openPull(forge.Pull{Branch: "later", Commit: f.repo.Git("rev-parse", "later"), Base: "main"})
	request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/webhook", nil)
	request.Header.Set("X-Gitlab-Token", "secret")
	request.Header.Set("X-Gitlab-Event", "Merge Request Hook")
	d.publicHandler().ServeHTTP(httptest.NewRecorder(), request)
	f.awaits("plan", head, "success")
	require.Contains(t, f.comment(2), "Network/c")
}

func TestOnlyEventsOfPullRequestsCallForTheirList(t *testing.T) {
	for event, want := range map[string]bool{
		"X-GitHub-Event: pull_request": true, "X-Gitea-Event: pull_request": true, "X-Gitlab-Event: Merge Request Hook": true,
		"X-GitHub-Event: push": false, "X-GitHub-Event: status": false, "X-Gitlab-Event: Pipeline Hook": false,
	} {
		header := http.Header{}
		name, value, _ := strings.Cut(event, ": ")
		header.Set(name, value)
		require.Equal(t, want, concernsPull(header), event)
	}
}

func TestWithoutAStatusBranchTheCommentHasNoLink(t *testing.T) {
	f := newForgeFixture(t)
	f.set.StatusBranch = config.None
	f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	require.Contains(t, f.comment(1), "Network/b")
	require.NotContains(t, f.comment(1), "https:")
}

func TestWithoutPreviewsOnlyTheWatchedBranchGetsStatuses(t *testing.T) {
	f := newForgeFixture(t)
	f.set.Previews = false
	f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	require.Equal(t, []string{"status " + f.first, "set " + f.first}, f.forge.takeCalls())
}

func TestADryRunAndADaemonThatStandsByLeaveTheForgeAlone(t *testing.T) {
	f := newForgeFixture(t)
	f.open("change", "b.yaml", rig.Doc("Network/b", ""))
	f.set.DryRun = true
	f.once()
	require.Empty(t, f.forge.takeCalls())

	f.set.DryRun = false
	f.once()
	f.repo.Commit("Take over", "c.yaml", rig.Doc("Network/c", ""))
	f.set.State += ".second"
	f.once()
	f.set.State = f.StateFile
	f.repo.Commit("Go on", "d.yaml", rig.Doc("Network/d", ""))
	f.forge.takeCalls()
	require.Contains(t, f.once().Waiting, "stands by")
	require.Empty(t, f.forge.takeCalls())
}
