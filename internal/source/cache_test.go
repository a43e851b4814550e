package source

import (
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

func TestACacheKeepsItsCommitsWithoutUsableIndexes(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"missing, as the first release left them": os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 1040) },
	} {
		r := gittest.New(t)
		o := Options{URL: r.Bare, CacheDir: t.TempDir()}
		g := follow(t, o)
		good := r.Commit("good", "a", "good")
		poll(t, g)
		require.NoError(t, g.Pin(good))
		r.Git("update-ref", "-d", "HEAD")
		tip := r.Commit("rewritten", "a", "bad")
		poll(t, g)
		indexes, _ := filepath.Glob(o.CacheDir + "/*.idx")
		require.Len(t, indexes, 2)
		for _, index := range indexes {
			require.NoError(t, spoil(index))
		}

		offline := follow(t, Options{URL: "/nowhere", CacheDir: o.CacheDir})
		for id, want := range map[string]string{good: "good", tip: "bad"} {
			revision, err := offline.Open(id)
			require.NoError(t, err, name)
			require.Equal(t, want, read(t, revision.FS, "a"), name)
		}
		require.FileExists(t, indexes[0])
	}
}

func TestAnIndexDoesNotVouchForAChangedPack(t *testing.T) {
	r := gittest.New(t)
	tip := r.Commit("one", "a", "1")
	o := Options{URL: r.Bare, CacheDir: t.TempDir()}
	poll(t, follow(t, o))
	packs, _ := filepath.Glob(o.CacheDir + "/*.pack")
	data, err := os.ReadFile(packs[0])
	require.NoError(t, err)
	data[len(data)-22] ^= 1 // in the last object, which is the file
	gittest.Write(t, packs[0], string(data))

	g := follow(t, o)
	_, err = g.Open(tip)
	require.ErrorIs(t, err, ErrUnknownRevision)
	require.Equal(t, "1", read(t, poll(t, g).Revision.FS, "a"))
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
