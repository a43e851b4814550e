package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// shopRepository has the shop example in the folder cloud. once gives a command that makes one pass over it. The repository is
// served over HTTPS, so that git's own work does not count as the command's.
func shopRepository(b *testing.B) (p *rig.Project, repo *gittest.Repo, once func() *exec.Cmd) {
	p = rig.Simulated(b)
	repo = gittest.New(b)
	repo.Commit("Add the shop", "cloud/shop.yaml", rig.Example("tiers"))
	server := repo.ServeHTTPS("secret")
	binary := build(b)
	return p, repo, func() *exec.Cmd {
		return command(p, binary, "run", "--once", "--path", "cloud",
			"--repo", server.URL, "--git-ca-file", server.CAFile, "--git-token-file", server.TokenFile)
	}
}

// BenchmarkGitLargeFile starts on a repository that has a 20 MB file outside --path, with 40 small edits.
func BenchmarkGitLargeFile(b *testing.B) {
	p, repo, once := shopRepository(b)
	require.NoError(b, once().Run())
	content := make([]byte, 20_000_000)
	_, _ = rand.Read(content)
	repo.AddCommits(41, func(i int) gittest.Bulk {
		copy(content[i*400_000:], "a small edit")
		return gittest.Bulk{Branch: "main", Path: "large.bin", Content: string(content), Time: time.Now()}
	})
	start := func(name string, withCache bool) {
		b.Run(name, func(b *testing.B) {
			measureCommands(b, func() *exec.Cmd {
				if !withCache {
					require.NoError(b, os.RemoveAll(p.StateFile+".cache"))
				}
				return once()
			})
		})
	}
	start("one chain of deltas", false)
	repo.Remote("repack", "-adf")
	start("repacked", false)
	start("restart", true)
}

// BenchmarkGitLongHistory makes the pass after a push of commits that do not touch --path.
func BenchmarkGitLongHistory(b *testing.B) {
	for _, size := range []struct{ history, pushed int }{{10_000, 500}, {10_000, 1_000}, {20_000, 1_000}} {
		b.Run(fmt.Sprintf("%d+%d", size.history, size.pushed), func(b *testing.B) {
			_, repo, once := shopRepository(b)
			work := func(i int) gittest.Bulk {
				return gittest.Bulk{Branch: "main", Path: fmt.Sprintf("app/%d.go", i%100), Content: rand.Text(), Time: time.Now()}
			}
			repo.AddCommits(size.history, work)
			require.NoError(b, once().Run())
			measureCommands(b, func() *exec.Cmd {
				repo.AddCommits(size.pushed, work)
				return once()
			})
		})
	}
}

// BenchmarkGitManyBranches makes a pass, with its previews, when there are 3,000 old branches and one of today.
func BenchmarkGitManyBranches(b *testing.B) {
	const old = 3000
	_, repo, once := shopRepository(b)
	require.NoError(b, once().Run())
	repo.AddCommits(old+1, func(i int) gittest.Bulk {
		commit := gittest.Bulk{Branch: "today", Path: "cloud/new.yaml", Content: rig.Doc(fmt.Sprint("Network/n", i), ""), Time: time.Now()}
		if i < old {
			commit.Branch = fmt.Sprint("old-", i)
			commit.Time = commit.Time.AddDate(0, 0, -1-i)
		}
		return commit
	})
	repo.Remote("pack-refs", "--all")
	measureCommands(b, once)
	require.Contains(b, repo.Remote("show", "osgitops/status/test:plans/today.md"), fmt.Sprint("Network/n", old))
}
