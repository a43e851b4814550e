package demo_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/demo"
)

func TestTheTourNeedsNoGitAndNothingOfTheUsers(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{
		"TMPDIR": dir, "HOME": dir, "PATH": "", "OS_CLOUD": "mine", "OS_REGION_NAME": "mine", "OS_PASSWORD": "mine",
		"OS_CLIENT_CONFIG_FILE": filepath.Join(dir, "none"), "OSGITOPS_DRIFT": "ignore", "OSGITOPS_OWNER": "mine",
	} {
		t.Setenv(name, value)
	}
	var out strings.Builder
	require.NoError(t, demo.Run(t.Context(), demo.Options{Out: &out}))
	require.Regexp(t, `(?s)● Apply \w+: 9 created.*● Correct drift in SecurityGroup/web.*● Hold .*● Apply \w+: 1 replaced.*● Apply \w+: 1 deleted.*# demo is synced`, out.String())
	require.Contains(t, out.String(), "userData changed with Machine.db.address")
	require.Regexp(t, `\| url \| https.*198\.18\.`, out.String())
	require.Contains(t, out.String(), "| Machine/db |  | 10.20.0.200 (Port/db-0) | m1.small, ubuntu-24.04 |")
	require.Equal(t, 10, strings.Count(out.String(), "   ✓ "))
	require.NotContains(t, out.String(), "\x1b")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestWhenItStaysAPushIsAppliedAndThePageShowsIt(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := demo.Run(ctx, demo.Options{Out: out, Stay: true})
		out.CloseWithError(err)
		ended <- err
	}()
	lines := bufio.NewScanner(printed)
	await := func(pattern string) string {
		for lines.Scan() {
			if found := regexp.MustCompile(pattern).FindStringSubmatch(lines.Text()); found != nil {
				return found[1]
			}
		}
		require.FailNow(t, "the demo ended", "before %s: %v", pattern, lines.Err())
		return ""
	}
	url, remote, clone := await(`(http://\S+)`), await(`git clone (\S+)`), t.TempDir()
	git := func(args ...string) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		said, err := cmd.CombinedOutput()
		require.NoError(t, err, string(said))
	}
	git("clone", remote, ".")
	web, err := os.ReadFile(filepath.Join(clone, "web.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(clone, "web.yaml"), []byte(strings.Replace(string(web), "replicas: 2", "replicas: 3", 1)), 0o600))
	git("commit", "-am", "Grow the web group")
	git("push")
	require.Equal(t, "1 created, 1 updated", await(`● Apply \w+: (.*)`))
	go func() { _, _ = io.Copy(io.Discard, printed) }()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	require.NoError(t, err)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	page, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Contains(t, string(page), "Machine/web-2")

	stop()
	require.NoError(t, <-ended)
	require.NoDirExists(t, remote)
}
