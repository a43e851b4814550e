package source

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

func TestARestartDoesNotUnpackLargeFiles(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one", "cloud/a", "1")
	large := strings.Repeat("a line of a large file\n", 100_000)
	r.AddCommits(10, func(i int) gittest.Bulk {
		return gittest.Bulk{Branch: "main", Path: "large", Content: fmt.Sprint(large, i), Time: time.Now()}
	})
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	tip := poll(t, follow(t, o)).Revision.ID

	var before, after runtime.MemStats
	runtime.GC() // twice, to empty go-git's pools of buffers
	runtime.GC()
	runtime.ReadMemStats(&before)
	revision, err := follow(t, o).Open(tip)
	require.NoError(t, err)
	require.Equal(t, "1", read(t, revision.FS, "cloud/a"))
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(large)))
}

// packFiles lists a repository's packs or their indexes.
func packFiles(repository, extension string) []string {
	files, _ := filepath.Glob(repository + "/objects/pack/*" + extension)
	return files
}

// overwrite changes one of go-git's files, which are read-only.
func overwrite(t *testing.T, path, content string) {
	require.NoError(t, os.Chmod(path, 0o600))
	gittest.Write(t, path, content)
}

func TestTheFirstReleasesCacheKeepsItsTipAndItsPinWithoutTheRemote(t *testing.T) {
	r := gittest.New(t)
	dir := t.TempDir()
	// pack saves what a commit adds to those before it, as one fetch did.
	pack := func(name, commit string) {
		r.Git("bundle", "create", dir+"/"+name, commit)
		bundle, err := os.ReadFile(dir + "/" + name)
		require.NoError(t, err)
		_, data, _ := strings.Cut(string(bundle), "\n\n")
		gittest.Write(t, dir+"/"+name, data)
	}
	good := r.Commit("good", "a", "good")
	pack("osgitops-1.pack", "HEAD")
	r.Git("update-ref", "-d", "HEAD")
	rewritten := r.Commit("rewritten", "a", "rewritten")
	pack("osgitops-2.pack", "HEAD")
	tip := r.Commit("tip", "a", "tip")
	pack("osgitops-3.pack", "HEAD~..HEAD")
	gittest.Write(t, dir+"/index.json", fmt.Sprintf(
		`{"tip":{"commit":%q,"packs":["osgitops-2.pack","osgitops-3.pack"]},"pinned":{"commit":%q,"packs":["osgitops-1.pack"]}}`, tip, good))

	for range 2 { // the second start finds it converted
		offline := follow(t, Options{URL: "/nowhere", CacheDir: dir})
		cachedTip, pinned := offline.Cached()
		require.Equal(t, []string{tip, good}, []string{cachedTip, pinned})
		for id, want := range map[string]string{good: "good", rewritten: "rewritten", tip: "tip"} {
			revision, err := offline.Open(id)
			require.NoError(t, err)
			require.Equal(t, want, read(t, revision.FS, "a"))
		}
		require.NoFileExists(t, dir+"/osgitops-1.pack")
	}
}

func TestADamagedCacheIsRemovedAndFetchedAgain(t *testing.T) {
	for _, extension := range []string{".pack", ".idx"} {
		r := gittest.New(t)
		tip := r.Commit("one", "a", "1")
		o := Options{URL: r.Bare, CacheDir: t.TempDir()}
		poll(t, follow(t, o))
		damaged := packFiles(o.CacheDir+"/*", extension)[0]
		data, err := os.ReadFile(damaged)
		require.NoError(t, err)
		data[len(data)-22] ^= 1 // of a pack, in the last object, which is the file
		overwrite(t, damaged, string(data))

		g := follow(t, o)
		_, err = g.Open(tip)
		require.ErrorIs(t, err, ErrUnknownRevision, extension)
		require.Equal(t, "1", read(t, poll(t, g).Revision.FS, "a"))
		require.NoFileExists(t, damaged)
	}
}

func TestACacheThatHasLostAnOlderPackIsFetchedAgain(t *testing.T) {
	r := gittest.New(t)
	r.Commit("one", "a", "1")
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	g := follow(t, o)
	poll(t, g)
	first := packFiles(o.CacheDir+"/*", ".pack")[0]
	r.Commit("two", "b", "2")
	poll(t, g)
	require.NoError(t, os.Remove(first))
	require.Equal(t, "1", read(t, poll(t, follow(t, o)).Revision.FS, "a"))
}

func TestARevisionStaysReadableWithoutItsFiles(t *testing.T) {
	r := gittest.New(t)
	large := strings.Repeat("go-git opens the pack again for a large file\n", 1000)
	r.Commit("one", "a", large+"a", "b", large+"b")
	for _, dir := range []string{t.TempDir(), ""} {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		g, err := NewGit(Options{URL: r.Bare, CacheDir: dir})
		require.NoError(t, err)
		revision := poll(t, g).Revision
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.Remove(temporary), "nothing is left in it")
		require.Equal(t, large+"a"+large+"b", read(t, revision.FS, "a")+read(t, revision.FS, "b"))
	}
}

func TestAFetchThatFailsLeavesTheCacheAsItWas(t *testing.T) {
	r := gittest.New(t)
	tip := r.Commit("one", "a", "1")
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	g := follow(t, o)
	poll(t, g)
	files := packFiles(o.CacheDir+"/*", "")
	pack, err := os.ReadFile(files[1])
	require.NoError(t, err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, base := range []*repository{g.cache.tip.repo, nil} {
		require.Error(t, g.cache.advance(t.Context(), base, parseID(tip), bytes.NewReader(pack[:len(pack)/2])))
		require.ErrorIs(t, g.cache.advance(stopped, base, parseID(tip), bytes.NewReader(pack)), context.Canceled)
		require.Equal(t, files, packFiles(o.CacheDir+"/*", ""))
		require.False(t, poll(t, g).Changed)
	}
}

func TestASpanHasOnlyNewCommitsAlsoAfterTheMergeOfAnOldBranch(t *testing.T) {
	r := gittest.New(t)
	first := r.Commit("first")
	r.Commit("second")
	base := r.Commit("base")
	next := r.Commit("next")
	r.Git("checkout", "-b", "topic", first)
	topic := r.Commit("topic")
	r.Git("checkout", "main")
	r.Git("merge", "--no-ff", "topic", "-m", "merge")
	merge := r.Git("rev-parse", "HEAD")
	r.Git("push", "origin", "main")
	g := follow(t, Options{URL: r.Bare})
	poll(t, g)
	for _, c := range []struct {
		tip, base string
		want      []string
		descends  bool
	}{
		{next, base, []string{next}, true},
		{merge, base, []string{merge, next, topic}, true},
		{base, base, nil, true},
		{base, next, nil, false},
		{topic, base, []string{topic}, false},
		{topic, "", []string{topic, first}, false},
	} {
		span, err := g.Span(c.tip, c.base)
		require.NoError(t, err)
		require.ElementsMatch(t, c.want, span.Commits)
		require.Equal(t, c.descends, span.Descends)
	}
}

func TestARevisionIsTheSameAsReadUnlessSomethingThatWasReadDiffers(t *testing.T) {
	r := gittest.New(t)
	require.NoError(t, os.Symlink("shared/linked", r.Work+"/link"))
	base := r.Commit("base", "cloud/a", "1", "shared/used", "1", "shared/linked", "1", "shared/unused", "1")
	g := follow(t, Options{URL: r.Bare})
	for path, same := range map[string]bool{
		"README.md": true, "shared/unused": true, "shared/new": true,
		"cloud/a": false, "cloud/new": false, "shared/used": false, "shared/linked": false, "shared/missing": false,
	} {
		r.Git("reset", "--hard", base)
		r.Commit("change", path, "2")
		changed := poll(t, g).Revision
		original, err := g.Open(base)
		require.NoError(t, err)
		_, err = fs.ReadDir(original.FS, "cloud")
		require.NoError(t, err)
		require.Equal(t, "11", read(t, original.FS, "shared/used")+read(t, original.FS, "link"))
		_, err = fs.Stat(original.FS, "shared/missing")
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.Equal(t, same, original.SameAsRead(changed), path)
	}
}
