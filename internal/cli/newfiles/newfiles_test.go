package newfiles_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/newfiles"
)

func content(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(filepath.Join(dir, path)); path != "." {
			found[path] = string(data)
		}
		return err
	}))
	return found
}

func TestAFileIsOverwrittenOnlyWhenAsked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	require.NoError(t, newfiles.Write(dir, map[string][]byte{"b": []byte("old")}, false))
	files := map[string][]byte{"a/a": []byte("a"), "b": []byte("new")}

	require.ErrorIs(t, newfiles.Write(dir, files, false), fs.ErrExist)
	require.Equal(t, map[string]string{"b": "old"}, content(t, dir))

	require.NoError(t, newfiles.Write(dir, files, true))
	require.Equal(t, map[string]string{"a": "", "a/a": "a", "b": "new"}, content(t, dir))
}

func TestNothingIsWrittenUnlessAllCanBe(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, newfiles.Write(dir, map[string][]byte{"b": []byte("old"), "folder/f": nil}, false))
	before := content(t, dir)
	for _, impossible := range []string{"folder", "folder/f/g", strings.Repeat("z", 300)} {
		err := newfiles.Write(dir, map[string][]byte{"a/a/a": nil, "b": []byte("new"), impossible: nil}, true)
		require.ErrorContains(t, err, "nothing was written")
		require.Equal(t, before, content(t, dir))
	}
}

func TestALinkIsReplacedAndNotWrittenThrough(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "target")
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "a")))
	require.ErrorIs(t, newfiles.Write(dir, map[string][]byte{"a": nil}, false), fs.ErrExist)
	require.NoError(t, newfiles.Write(dir, map[string][]byte{"a": nil}, true))
	require.NoFileExists(t, elsewhere)
}
