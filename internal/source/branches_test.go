package source

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

func TestOnlyTheNewestBranchesAreListedAndLaterCallsReachTheRest(t *testing.T) {
	r := gittest.New(t)
	tip := r.Commit("base")
	for i, name := range []string{"a", "b", "c", "d", StatusPrefix + "other"} {
		t.Setenv("GIT_COMMITTER_DATE", fmt.Sprintf("202%d-01-01T00:00:00Z", i))
		r.Remote("branch", name, r.Remote("commit-tree", "-p", tip, "-m", name, "HEAD^{tree}"))
	}
	g := follow(t, Options{URL: r.Bare})
	g.previews.limits.branches, g.previews.limits.fetches = 3, 2
	require.True(t, poll(t, g).BranchesChanged)
	for _, want := range [][]string{{"d", "c"}, {"d", "c", "b"}} {
		branches, omitted, err := g.Branches(t.Context())
		require.NoError(t, err)
		var names []string
		for _, b := range branches {
			names = append(names, b.Name)
		}
		require.Equal(t, want, names)
		require.Equal(t, 4-len(want), omitted)
	}
}

func TestTodaysBranchIsListedAtOnceAmongThousandsOfOldOnes(t *testing.T) {
	const old = 3000
	r := gittest.New(t)
	tip := r.Commit("base", "a", "1")
	r.AddCommits(old+1, func(i int) gittest.Bulk {
		if i == old {
			return gittest.Bulk{Branch: "today", Path: "b", Content: "new", Time: time.Now()}
		}
		return gittest.Bulk{Branch: fmt.Sprint("old-", i), Path: "b", Content: fmt.Sprint(i), Time: time.Unix(1_600_000_000+int64(i), 0)}
	})
	r.Remote("pack-refs", "--all")
	https := r.ServeHTTPS("secret")
	for _, server := range []string{"local", "local without git", "https", "https with filters"} {
		t.Run(server, func(t *testing.T) {
			o := Options{URL: r.Bare}
			r.Remote("config", "uploadpack.allowFilter", fmt.Sprint(server == "https with filters"))
			if strings.HasPrefix(server, "https") {
				o = Options{URL: https.URL, CAFile: https.CAFile, TokenFile: https.TokenFile}
			} else if server == "local without git" {
				t.Setenv("PATH", "")
			}
			fetches := 0
			o.Observe = func(operation string, err error) {
				require.NoError(t, err)
				if operation == "fetch-preview" {
					fetches++
				}
			}
			g := follow(t, o)
			g.previews.limits.each, g.previews.limits.all = time.Hour, time.Hour
			poll(t, g)
			for range 2 {
				branches, omitted, err := g.Branches(t.Context())
				require.NoError(t, err)
				require.Equal(t, old+1-20, omitted)
				require.Equal(t, "old-2999", branches[1].Name)
				merge, err := g.Merge(t.Context(), tip, branches[0])
				require.NoError(t, err)
				require.Equal(t, "new", read(t, merge.Revision.FS, "b"))
				require.Equal(t, 1+20, fetches, "one for all the dates, and one for each branch that is listed")
			}
		})
	}
}

func TestEachLimitRefusesALargeBranchAndSparesTheOthers(t *testing.T) {
	r := gittest.New(t)
	base := r.Commit("base")
	var random strings.Builder
	for range 4000 {
		random.WriteString(rand.Text() + "\n")
	}
	for name, files := range map[string][]string{
		"download": {"a", random.String()},
		"objects":  {"a/b/c/d/e/f/g/h/i/j/k", ""},
		"deltas":   {"a", strings.Repeat("x\n", 300<<10) + "a", "b", strings.Repeat("x\n", 300<<10) + "b"},
		"small":    {"a", "1"},
	} {
		r.Git("checkout", "-b", name, base)
		r.Commit(name, files...)
	}
	g := follow(t, Options{URL: r.Bare})
	g.previews.limits.pack = packLimits{download: 32 << 10, inflated: 1 << 20, objects: 10}
	poll(t, g)
	branches, _, err := g.Branches(t.Context())
	require.NoError(t, err)
	errs := map[string]error{}
	for _, b := range branches {
		errs[b.Name] = b.Err
	}
	require.Len(t, errs, 4)
	require.NoError(t, errs["small"])
	for name, want := range map[string]string{"download": "to fetch", "objects": "Git objects", "deltas": "unpacked"} {
		require.ErrorIs(t, errs[name], ErrTooLarge, name)
		require.ErrorContains(t, errs[name], want, name)
	}
}
