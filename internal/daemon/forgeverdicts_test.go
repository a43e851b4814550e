package daemon

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// approveOn adds a commit with a trailer to the branch of a pull request.
func (f *forgeFixture) approveOn(pull int, code string) string {
	f.repo.Git("switch", f.forge.pulls[pull-1].Branch)
	head := f.repo.Commit("Approve\n\n" + report.Trailer(code))
	f.repo.Git("switch", "main")
	f.forge.change(func() { f.forge.pulls[pull-1].Commit = head })
	return head
}

func (f *forgeFixture) codeOn(pull int) string {
	found := regexp.MustCompile(`Osgitops-Approve: (\w+)`).FindStringSubmatch(f.comment(pull))
	require.NotNil(f.T, found, f.comment(pull))
	return found[1]
}

func TestAPreviewHonoursTheApprovalsOfItsBranchAsTheMergeWould(t *testing.T) {
	f := newForgeFixture(t)
	f.open("remove", "v.yaml", "")
	f.once()
	code := f.codeOn(1)
	head := f.approveOn(1, "0123456789ab")
	f.once()
	require.Equal(t, "success: Held until approved with "+code+": 1 to delete. Its trailer does not match.", f.forge.says("plan", head))
	require.Contains(t, f.comment(1), "`0123456789ab` in commit `"+head[:7]+"` does not match")

	head = f.approveOn(1, code)
	f.set.Approvers = gittest.Write(t, filepath.Join(t.TempDir(), "approvers"), strangersKey)
	f.once()
	require.Regexp(t, "Held until approved .* lacks an approver's signature", f.forge.says("plan", head))
	require.Contains(t, f.comment(1), "in commit `"+head[:7]+"` does not count")

	f.set.Approvers = ""
	require.Equal(t, report.Synced, f.once().State)
	require.Equal(t, "success: Commit "+head[:7]+" approves, so merging deletes 1 volume, 1 GiB. 1 to delete.", f.forge.says("plan", head))
	for _, text := range []string{f.comment(1), f.published("plans/remove.md")} {
		require.Regexp(t, "Commit `"+head[:7]+"` already approves.*`Volume/v`", text)
		require.Contains(t, text, "This plan deletes 1 volume, 1 GiB.")
		require.NotRegexp(t, "held:|Osgitops-Approve", text)
	}
	require.Len(t, f.Census(), 2)
	f.repo.Git("merge", "remove")
	f.repo.Commit("Go on")
	f.once()
	require.Equal(t, []string{"networks a"}, f.Census())
}

func TestWhatIsHeldOnTheWatchedBranchIsNoPullRequestsOwn(t *testing.T) {
	f := newForgeFixture(t)
	f.repo.Commit("Add", "w.yaml", rig.Doc("Volume/w", "size: 2", "onDelete: approve"))
	f.once()
	f.repo.Commit("Remove", "v.yaml", "")
	readme := f.open("docs", "README.md", "No manifest.")
	own := f.open("own", "w.yaml", "")
	f.open("empty")
	code := f.once().Approval
	require.Equal(t, "success: Nothing to do; the watched branch already has 1 step waiting.", f.forge.says("plan", readme))
	for _, text := range []string{f.comment(1), f.published("plans/docs.md")} {
		require.Contains(t, text, "Already waiting on `main`, and not from this branch:** `Volume/v`.")
	}
	require.NotContains(t, f.comment(1), code)
	require.Contains(t, f.published("plans/docs.md"), code)
	require.Contains(t, f.forge.says("plan", own), f.codeOn(2)+": 1 to delete; the watched branch already has 1 step waiting.")
	require.Contains(t, f.comment(2), "** `Volume/v`. One code stands for all")
	require.Regexp(t, "Volume/v +held: already waiting", f.comment(2))
	require.NotRegexp(t, "Volume/w +held: already waiting", f.comment(2))

	approval := f.approveOn(3, code)
	f.once()
	require.Contains(t, f.forge.says("plan", approval), "approves, so merging deletes 1 volume")
	require.Contains(t, f.comment(3), "That includes what is already waiting on the watched branch:** `Volume/v`")
	f.pushApproval(code)
	f.once()
	require.Equal(t, "success: "+nothingToMerge, f.forge.says("plan", approval))
}

func TestAPullRequestIsToldThatTheWatchedBranchIsRejected(t *testing.T) {
	f := newForgeFixture(t)
	f.once()
	f.repo.Commit("Break", "b.yaml", rig.Doc("Network/b", "bad: 1"))
	innocent := f.open("docs", "README.md", "No manifest.")
	broken := f.open("broken", "c.yaml", rig.Doc("Network/c", "worse: 1"))
	mending := f.open("mend", "b.yaml", rig.Doc("Network/b", ""))
	f.once()
	require.Contains(t, f.forge.says("plan", innocent), "failure: The fault is on the watched branch, which is itself rejected: b.yaml")
	require.Contains(t, f.comment(1), "The fault is on `main`")
	require.Contains(t, f.forge.says("plan", broken), "the watched branch is rejected too: c.yaml")
	require.Contains(t, f.comment(2), "also a fault on `main`")
	require.Equal(t, "success: 1 to create.", f.forge.says("plan", mending))
}

func TestTheStatusesOfARemovedMachineNameWhatIsLostAndAWrongCode(t *testing.T) {
	f := newForgeFixture(t)
	machine := rig.Doc("Machine/web", "flavor: m1.small, image: debian-12, network: a, volumes: [{name: data, size: 2}]")
	machine = strings.Replace(machine, "osgitops/v1", "osgitops/v2", 1) // which holds the deletion of data
	f.repo.Commit("Add", "s.yaml", rig.Doc("Subnet/a", "network: a, cidr: 10.0.0.0/24"), "m.yaml", machine)
	head := f.open("remove", "m.yaml", "")
	require.Empty(t, f.once().Errors)
	code := f.codeOn(1)
	require.Equal(t, "success: With no approval, merging destroys 1 server. Held until approved with "+code+": 1 to delete.", f.forge.says("plan", head))

	f.repo.Git("merge", "remove")
	merged := f.repo.Commit("Approve\n\n" + report.Trailer("0123456789ab"))
	f.once()
	held := "Held until a commit has " + report.Trailer(code) + " (deletes 1 volume, 2 GiB: Volume/web-data)"
	require.Equal(t, "pending: The code 0123456789ab does not match. "+held, f.forge.says("apply", merged))
}

func TestAPlanThatDoesNotFitTheQuotaFails(t *testing.T) {
	f := newForgeFixture(t)
	machine := func(name string) string {
		return rig.Doc("Machine/"+name, "flavor: m1.small, image: debian-12, network: a")
	}
	f.Sim.SetQuota(f.Name, "instances", 1)
	f.repo.Commit("Add", "s.yaml", rig.Doc("Subnet/a", "network: a, cidr: 10.0.0.0/24"), "m.yaml", machine("old"))
	more := f.open("more", "n.yaml", machine("new"))
	swap := f.open("swap", "m.yaml", machine("new"))
	tooMany := f.open("two", "m.yaml", machine("new"), "o.yaml", machine("other"))
	f.once()
	require.Contains(t, f.forge.says("plan", more), "failure: Blocked: Machine/new: quota exceeded for instances")
	require.Contains(t, f.comment(1), "It does not fit the quota")
	require.Contains(t, f.forge.says("plan", swap), "success: ")
	require.Contains(t, f.comment(2), "quota exceeded")
	require.Contains(t, f.forge.says("plan", tooMany), "failure: Blocked: ")

	f.repo.Git("merge", "swap")
	f.repo.Commit("Go on")
	require.Equal(t, report.Synced, f.once().State)
	f.repo.Commit("Add too much", "p.yaml", machine("stuck"))
	readme := f.open("docs", "README.md", "No manifest.")
	f.once()
	require.Contains(t, f.forge.says("plan", readme), "success: ")
}

func TestAPullRequestThatChangesAHeldStepGetsItsOwnCode(t *testing.T) {
	f := newForgeFixture(t)
	f.repo.Commit("Add", "w.yaml", rig.Doc("Volume/w", "size: 3"))
	f.once()
	f.repo.Commit("Use an image", "w.yaml", rig.Doc("Volume/w", "size: 3, image: debian-12"))
	head := f.open("other", "w.yaml", rig.Doc("Volume/w", "size: 3, image: ubuntu-24.04"))
	watched := f.once().Approval
	require.NotEmpty(t, watched)
	require.NotEqual(t, watched, f.codeOn(1))
	require.Contains(t, f.forge.says("plan", head), "Held until approved with "+f.codeOn(1))
}
