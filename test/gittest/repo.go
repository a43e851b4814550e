// Package gittest gives tests real Git repositories, and serves them on
// loopback over HTTPS and SSH. It assumes the git program, and for SSH sshd.
package gittest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Repo is a bare repository whose default branch is main, and a work tree that pushes to it.
type Repo struct {
	Bare, Work string
	t          testing.TB
}

// New makes an empty repository. Flags go to git init.
func New(t testing.TB, flags ...string) *Repo {
	r := &Repo{Bare: filepath.Join(t.TempDir(), "repo.git"), Work: t.TempDir(), t: t}
	r.Git(append([]string{"init", "-b", "main", "--template="}, flags...)...)
	r.Git(append([]string{"init", "-b", "main", "--template=", "--bare", r.Bare}, flags...)...)
	// A git whose caller was stopped may go on writing for a moment, which would fail the test's own clean-up.
	t.Cleanup(func() {
		for try := 0; try < 100 && os.RemoveAll(r.Bare) != nil; try++ {
			time.Sleep(50 * time.Millisecond)
		}
	})
	r.Git("remote", "add", "origin", r.Bare)
	return r
}

// Git runs git in the work tree, without the user's configuration, and returns its output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.run(nil, args...)
}

func (r *Repo) run(input io.Reader, args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = r.Work, &stderr
	cmd.Stdin = input
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.Output()
	require.NoError(r.t, err, "git %v: %s%s", args, out, &stderr)
	return strings.TrimSpace(string(out))
}

// Remote runs git in the bare repository.
func (r *Repo) Remote(args ...string) string {
	r.t.Helper()
	return r.Git(append([]string{"--git-dir", r.Bare}, args...)...)
}

// Commit writes files, given as pairs of path and content, commits the whole
// work tree, force-pushes the current branch, and returns the commit's ID.
func (r *Repo) Commit(message string, files ...string) string {
	r.t.Helper()
	for ; len(files) > 1; files = files[2:] {
		Write(r.t, filepath.Join(r.Work, files[0]), files[1])
	}
	r.Git("add", "-A")
	r.Git("commit", "--allow-empty", "--cleanup=verbatim", "-m", message)
	r.Git("push", "-f", "origin", "HEAD")
	return r.Git("rev-parse", "HEAD")
}

// Bulk is one commit for AddCommits. It changes one file, or none if Path is empty.
type Bulk struct {
	Branch, Path, Content string
	Time                  time.Time
}

// AddCommits makes n commits in the bare repository, much faster than Commit. Each branch starts from main.
func (r *Repo) AddCommits(n int, commit func(i int) Bulk) {
	r.t.Helper()
	main := r.Remote("rev-parse", "main")
	var script bytes.Buffer
	started := map[string]bool{}
	for i := range n {
		c := commit(i)
		fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter Test <test@example.org> %d +0000\ndata 4\nBulk\n", c.Branch, c.Time.Unix())
		if !started[c.Branch] {
			started[c.Branch] = true
			fmt.Fprintf(&script, "from %s\n", main)
		}
		if c.Path != "" {
			fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", c.Path, len(c.Content), c.Content)
		}
	}
	r.run(&script, "--git-dir", r.Bare, "fast-import", "--quiet")
}

// RefusePushes has a hook reject every push until allow is called.
func (r *Repo) RefusePushes(reason string) (allow func()) {
	hook := Write(r.t, filepath.Join(r.Bare, "hooks", "pre-receive"), "#!/bin/sh\ncat \"$0.reason\" >&2\nexit 1\n")
	Write(r.t, hook+".reason", reason)
	require.NoError(r.t, os.Chmod(hook, 0o700))
	return func() { require.NoError(r.t, os.Remove(hook)) }
}

// Write makes a file and the folders above it, and returns its path.
func Write(t testing.TB, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
