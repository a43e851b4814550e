package released

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// repository is a remote and a work tree. The same commits get the same IDs in every run, since a recorded state names them.
type repository struct {
	t          *testing.T
	bare, work string
}

func newRepository(t *testing.T) *repository {
	r := &repository{t: t, bare: filepath.Join(t.TempDir(), "cloud.git"), work: t.TempDir()}
	r.git("init", "--initial-branch=main", "--object-format=sha1", "--template=")
	r.git("init", "--initial-branch=main", "--object-format=sha1", "--template=", "--bare", r.bare)
	return r
}

// pipe runs git in the work tree with the given standard input, and returns its standard output.
func (r *repository) pipe(input []byte, args ...string) []byte {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir = r.work
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.org", "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.org", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z",
	}
	output, err := cmd.Output()
	require.NoError(r.t, err, "git %v: %s", args, &stderr)
	return output
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	return strings.TrimSpace(string(r.pipe(nil, args...)))
}

// remote runs git in the bare repository.
func (r *repository) remote(args ...string) string {
	r.t.Helper()
	return r.git(append([]string{"--git-dir", r.bare}, args...)...)
}

// commit commits the whole work tree, and pushes its branch.
func (r *repository) commit(message string) {
	r.t.Helper()
	r.git("add", "--all")
	r.git("commit", "--allow-empty", "--message", message)
	r.git("push", r.bare, "HEAD")
}

// commitFolder lays a folder's files over the work tree, and commits that.
func (r *repository) commitFolder(folder string) {
	r.t.Helper()
	entries, err := os.ReadDir(folder)
	require.NoError(r.t, err)
	for _, entry := range entries {
		writeFile(r.t, filepath.Join(r.work, entry.Name()), readFile(r.t, filepath.Join(folder, entry.Name())))
	}
	r.commit("Commit " + filepath.Base(folder))
}
