package source

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/test/gittest"
)

const status = StatusPrefix + "test"

func follow(t *testing.T, o Options) *Git {
	o.StatusBranch = status
	o.CacheDir = cmp.Or(o.CacheDir, t.TempDir())
	g, err := NewGit(o)
	require.NoError(t, err)
	return g
}

func poll(t *testing.T, g *Git) Update {
	t.Helper()
	update, err := g.Poll(t.Context())
	require.NoError(t, err)
	return update
}

func read(t *testing.T, fsys fs.FS, name string) string {
	t.Helper()
	data, err := fs.ReadFile(fsys, name)
	require.NoError(t, err)
	return string(data)
}

func keepWriter(current []byte, _ bool) ([]byte, bool) { return current, true }

func publish(t *testing.T, g *Git, state string) error {
	_, err := g.Publish(t.Context(), map[string][]byte{"status.json": []byte(state), "plans/a/b.md": nil}, state, keepWriter)
	return err
}

func pollError(t *testing.T, o Options) error {
	_, err := follow(t, o).Poll(t.Context())
	return err
}

// roundTrip polls, previews and publishes through one transport.
func roundTrip(t *testing.T, r *gittest.Repo, o Options, prepare func()) {
	r.Commit("one", "a", "1")
	r.Git("checkout", "-b", "topic")
	r.Commit("topic", "b", "1")
	r.Git("checkout", "main")
	var operations []string
	o.Observe = func(operation string, _ error) { operations = append(operations, operation) }
	g := follow(t, o)
	poll(t, g)
	tip := r.Commit("two\n\nbody", "a", "2")
	path := os.Getenv("PATH")
	prepare()
	require.Equal(t, "two", poll(t, g).Revision.Subject)
	branches, _, err := g.Branches(t.Context())
	require.NoError(t, err)
	merge, err := g.Merge(t.Context(), tip, branches[0])
	require.NoError(t, err)
	require.Equal(t, "21", read(t, merge.Revision.FS, "a")+read(t, merge.Revision.FS, "b"))
	for _, state := range []string{"first", "first", "second"} {
		require.NoError(t, publish(t, g, state))
	}
	operations = nil
	update := poll(t, g)
	require.False(t, update.Changed || update.BranchesChanged)
	require.Equal(t, []string{"ls-remote"}, operations)

	restarted := follow(t, o)
	files, err := restarted.Published(t.Context())
	require.NoError(t, err)
	require.Len(t, files, 2)
	require.NoError(t, publish(t, restarted, "second"))
	require.NoError(t, publish(t, restarted, "third"))
	t.Setenv("PATH", path)
	require.Equal(t, "third\nsecond\nfirst", r.Remote("log", "--format=%s", status))
	r.Remote("fsck", "--strict")
}

func TestEveryTransportPollsPreviewsAndPublishes(t *testing.T) {
	t.Run("local", func(t *testing.T) {
		r := gittest.New(t)
		roundTrip(t, r, Options{URL: "file://" + r.Bare}, func() {})
	})
	t.Run("local without git", func(t *testing.T) {
		r := gittest.New(t)
		roundTrip(t, r, Options{URL: r.Bare}, func() { t.Setenv("PATH", "") })
	})
	t.Run("https", func(t *testing.T) {
		r := gittest.New(t)
		s := r.ServeHTTPS("secret")
		roundTrip(t, r, Options{URL: s.URL, CAFile: s.CAFile, TokenFile: s.TokenFile}, func() {})
		require.ErrorContains(t, pollError(t, Options{URL: s.URL}), "private CA")
		err := pollError(t, Options{URL: strings.Replace(s.URL, "//", "//me:canary@", 1), CAFile: s.CAFile})
		require.ErrorContains(t, err, "401")
		require.NotContains(t, err.Error(), "canary")
	})
}

func TestUnusableRemotesSayWhy(t *testing.T) {
	r := gittest.New(t, "--object-format=sha256")
	r.Commit("one")
	require.ErrorContains(t, pollError(t, Options{URL: r.Bare}), "SHA-256")
	for _, mistyped := range []string{"https//me:canary@host/x", "https:/me:canary@host/x", "https:me:canary@host/x", "me:canary@host/x", "https://me:can/ary@host/x"} {
		_, err := NewGit(Options{URL: mistyped})
		require.ErrorContains(t, err, "URL is not valid", mistyped)
	}
	r = gittest.New(t)
	require.ErrorContains(t, pollError(t, Options{URL: r.Bare}), "is empty")
	r.Commit("one")
	require.ErrorIs(t, pollError(t, Options{URL: r.Work, Branch: "gone"}), ErrNoBranch)
	require.ErrorContains(t, pollError(t, Options{URL: r.Work + "/nowhere"}), "does not appear to be a git repository")
	r.Commit("two")
	shallow := t.TempDir()
	r.Git("clone", "--depth=1", "file://"+r.Bare, shallow)
	require.ErrorContains(t, pollError(t, Options{URL: shallow}), "shallow clone")
	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer silent.Close()
	_, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	o := Options{
		SSHKeyFile: gittest.Write(t, r.Work+"/key", string(pem.EncodeToMemory(block))), KnownHostsFile: gittest.Write(t, r.Work+"/hosts", ""),
		Timeout: 50 * time.Millisecond,
	}
	for _, scheme := range []string{"http://", "ssh://"} {
		o.URL = scheme + silent.Addr().String() + "/repo"
		require.ErrorIs(t, pollError(t, o), ErrTimeout, scheme)
	}
}

func TestAPinSurvivesForcePushAndCompactionAndDamageIsFetchedAgain(t *testing.T) {
	r := gittest.New(t)
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	good, g := r.Commit("good", "a", "good"), follow(t, o)
	poll(t, g)
	require.NoError(t, g.Pin(good))
	r.Git("update-ref", "-d", "HEAD")
	r.Commit("rewritten", "a", "bad")
	for i := range maxPacks {
		r.Remote("update-ref", "HEAD", r.Remote("commit-tree", "-m", fmt.Sprint(i), "HEAD^{tree}"))
		poll(t, g)
	}
	repositories, _ := filepath.Glob(o.CacheDir + "/" + cachePrefix + "*")
	require.Len(t, repositories, 2)
	require.Len(t, packFiles(g.cache.tip.repo.dir, ".pack"), 1)
	pinned, err := follow(t, Options{URL: "/nowhere", CacheDir: o.CacheDir}).Open(good)
	require.NoError(t, err)
	require.Equal(t, "good", read(t, pinned.FS, "a"))
	for _, repository := range repositories {
		overwrite(t, packFiles(repository, ".pack")[0], "PACK rubbish")
	}
	require.Equal(t, "bad", read(t, poll(t, follow(t, o)).Revision.FS, "a"))
	require.Equal(t, "bad", read(t, poll(t, g).Revision.FS, "a"))
}

func TestACacheThatCannotBeWrittenFailsInTheSameWordsEachTime(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	gittest.Write(t, filepath.Join(o.CacheDir, cacheIndex, "in the way"), "")
	first := pollError(t, o)
	require.ErrorContains(t, first, "cannot write the Git cache "+o.CacheDir+":")
	require.EqualError(t, pollError(t, o), first.Error())
}

func TestADeletedDefaultBranchIsNamed(t *testing.T) {
	r := gittest.New(t)
	r.Remote("branch", "proposal", r.Commit("one"))
	g := follow(t, Options{URL: r.Bare})
	poll(t, g)
	r.Remote("update-ref", "-d", "refs/heads/main")
	_, err := g.Poll(t.Context())
	require.ErrorContains(t, err, `"main"`)
	require.NotContains(t, err.Error(), "--branch")
}

func TestCommitsAndFoldersFollowInnerLinksAndRefuseTheRest(t *testing.T) {
	r := gittest.New(t)
	text := strings.Repeat("a line that makes git store a delta\n", 50)
	r.Commit("one", "ok/a", text+"a", "ok/d/b", text+"b", ".gitmodules", "[submodule \"s\"]\npath = sub\nurl = ../s\n",
		"lfs", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
	require.NoError(t, os.Symlink("../a", r.Work+"/ok/d/link"))
	require.NoError(t, os.Symlink("../x", r.Work+"/out"))
	require.NoError(t, os.Mkdir(r.Work+"/sub", 0o700))
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",sub")
	r.Commit("two")
	folder, path, err := OpenDir(r.Work + "/ok")
	require.NoError(t, err)
	require.Equal(t, "ok", path)
	for _, fsys := range []fs.FS{poll(t, follow(t, Options{URL: r.Bare})).Revision.FS, folder} {
		sub, _ := fs.Sub(fsys, "ok")
		require.NoError(t, fstest.TestFS(sub, "a", "d/b"))
		require.Equal(t, text+"a", read(t, fsys, "ok/d/link"))
		for name, want := range map[string]error{"out": ErrOutside, "sub": ErrSubmodule, "sub/x": ErrSubmodule, "lfs": ErrLFS, ".git": fs.ErrNotExist} {
			_, err := fsys.Open(name)
			require.ErrorIs(t, err, want, name)
		}
	}
}

func TestApprovalsComeFromGainedCommitsOrTheTipAlone(t *testing.T) {
	r := gittest.New(t)
	since := r.Commit("old\n\nOsgitops-Approve: 00")
	r.Git("checkout", "-b", "topic")
	r.Commit("topic\n\n  * OSGITOPS-approve: AA\r\n> Osgitops-Approve: 11")
	r.Git("checkout", "main")
	r.Git("merge", "--no-ff", "topic", "-m", "merge")
	tip, g := r.Commit("tip\n\nOsgitops-Approve: bb"), follow(t, Options{URL: r.Bare})
	poll(t, g)
	for since, want := range map[string][]string{since: {"bb", "aa"}, "": {"bb"}, strings.Repeat("1", 40): {"bb"}, tip: nil} {
		got, err := g.Approvals(tip, since, nil)
		require.NoError(t, err)
		require.Equal(t, want, got.Codes)
	}
	got, err := g.Approvals(tip, since, &Keys{})
	require.NoError(t, err)
	require.Empty(t, got.Codes)
	require.ErrorIs(t, got.Ignored["aa"], ErrUnsigned)
}

func TestPreviewsMergeAsGitDoes(t *testing.T) {
	r := gittest.New(t)
	base := r.Commit("base", "f", "1\n2\n3\n4\n5\n", "old", "a\nb\nc\nd\ne\n")
	for name, files := range map[string][]string{
		"lines": {"f", "1\n2\n3\n4\nfive\n"}, "renamed": {"old", "a\nb\nc\nd\nE\n"}, "squashed": {"later", "x"},
		"touching": {"f", "1\ntwo\n3\n4\n5\n"}, "clash": {"later/x", "x"}, "huge": {"z", strings.Repeat("0", 2<<20)},
	} {
		r.Git("checkout", "-b", name, base)
		r.Commit(name, files...)
	}
	r.Git("checkout", "--orphan", "unrelated", base)
	r.Commit("unrelated")
	r.Git("checkout", "main")
	r.Git("mv", "old", "new")
	tip := r.Commit("main", "f", "one\n2\n3\n4\n5\n", "later", "x", "new", "A\nb\nc\nd\ne\n")
	r.Remote("branch", "merged", base)
	g := follow(t, Options{URL: r.Bare})
	g.previews.limits.pack.inflated = 1 << 20
	poll(t, g)
	branches, _, err := g.Branches(t.Context())
	require.NoError(t, err)
	require.Len(t, branches, 7)
	for _, b := range branches {
		merge, err := g.Merge(t.Context(), tip, b)
		switch b.Name {
		case "huge":
			require.ErrorIs(t, err, ErrTooLarge)
		case "lines", "renamed":
			r.Git("checkout", "--detach", tip)
			r.Git("merge", b.Name, "-m", "merge")
			require.Equal(t, r.Git("rev-parse", "HEAD^{tree}"), merge.Revision.ID, b.Name)
		case "unrelated":
			require.Equal(t, Unrelated, merge.Outcome)
		default:
			require.Equal(t, map[string]Merge{
				"squashed": {Outcome: AlreadyMerged}, "touching": {Outcome: Conflicting, Conflicts: []string{"f"}},
				"clash": {Outcome: Conflicting, Conflicts: []string{"later"}},
			}[b.Name], merge, b.Name)
		}
	}
}

func TestAPreviewMergesBranchesThatHaveMergedEachOther(t *testing.T) {
	r := gittest.New(t)
	base := r.Commit("base", "a", "0", "b", "0")
	ours := r.Commit("ours", "a", "1")
	r.Git("checkout", "-b", "topic", base)
	theirs := r.Commit("theirs", "b", "1")
	r.Git("merge", ours, "-m", "merge")
	r.Commit("theirs again", "b", "2")
	r.Git("checkout", "main")
	r.Git("merge", theirs, "-m", "merge")
	tip := r.Commit("ours again", "a", "2")
	g := follow(t, Options{URL: r.Bare})
	poll(t, g)
	branches, _, err := g.Branches(t.Context())
	require.NoError(t, err)
	merge, err := g.Merge(t.Context(), tip, branches[0])
	require.NoError(t, err)
	require.Equal(t, Clean, merge.Outcome) // either of the two bases alone gives a conflict
	require.Equal(t, "22", read(t, merge.Revision.FS, "a")+read(t, merge.Revision.FS, "b"))
}

func TestPublishingCatchesUpAndLeavesOthersBranchesAlone(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one")
	g := follow(t, Options{URL: r.Bare})
	require.NoError(t, publish(t, g, "a"))
	allow := r.RefusePushes("frozen")
	require.ErrorContains(t, publish(t, g, "b"), "frozen")
	allow()
	require.NoError(t, publish(t, g, "c"))
	require.Equal(t, "c\nb\na", r.Remote("log", "--format=%s", status))
	r.Remote("branch", "-f", status, status+"~2")
	require.NoError(t, publish(t, g, "c"))
	require.Equal(t, "c\na", r.Remote("log", "--format=%s", status))
	r.Remote("branch", "-D", status)
	require.NoError(t, publish(t, g, "c"))
	require.Equal(t, "c", r.Remote("log", "--format=%s", status))
	for _, path := range []string{"../x", "a//b", "a/.GIT/b", "status.json/x", "a\nb"} {
		_, err := g.Publish(t.Context(), map[string][]byte{"status.json": nil, path: nil}, "bad", keepWriter)
		require.Error(t, err, path)
	}
	r.Git("checkout", "-b", status)
	r.Commit("someone's", "notes", "x")
	require.ErrorIs(t, publish(t, g, "d"), ErrNotOurs)
}

func TestAWatchSurvivesNewFoldersAndARepointedLink(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir+"/one/a", "1")
	gittest.Write(t, dir+"/two/a", "2")
	require.NoError(t, os.Symlink("one", dir+"/live"))
	folder := NewFolder(dir + "/live")
	changed, err := folder.Watch(t.Context())
	require.NoError(t, err)
	idAfter := func(path, content string) string {
		if path != "" {
			gittest.Write(t, dir+path, content)
		}
		select {
		case <-changed:
		case <-time.After(10 * time.Second):
			require.Fail(t, "no signal", path)
		}
		revision, _, err := folder.Revision()
		require.NoError(t, err)
		return revision.ID
	}
	first := idAfter("/one/new/b", "1")
	require.NotEqual(t, first, idAfter("/one/new/b", "2"))
	require.Equal(t, first, idAfter("/one/new/b", "1"))
	require.NoError(t, os.Symlink("two", dir+"/next"))
	require.NoError(t, os.Rename(dir+"/next", dir+"/live"))
	require.NotEqual(t, idAfter("", ""), idAfter("/two/a", "3"))
}

func TestAnOldCommitOfTheWatchedBranchIsNoStatusBranchWhateverItHolds(t *testing.T) {
	r := gittest.New(t)
	r.Remote("branch", status, r.Commit("one", "status.json", "{}"))
	r.Commit("two")
	g := follow(t, Options{URL: r.Bare})
	poll(t, g)
	require.ErrorIs(t, publish(t, g, "a"), ErrNotOurs)
}
