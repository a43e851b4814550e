// Package program tests the built binary as an operator uses it, with a real Git remote: on the simulator, or with the build
// tag `lab` on the lab.
package program

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

const statusBranch = "osgitops/status/test"

// binary is built once, before any test.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "osgitops-program-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "osgitops")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/osgitops").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

// site is a project, a repository, and a host that has settings for both.
type site struct {
	*rig.Project
	t    *testing.T
	repo *gittest.Repo
	home string
	env  []string
	// said is all that the program has printed.
	said buffer
}

func newSite(t *testing.T, project *rig.Project) *site {
	s := &site{Project: project, t: t, repo: gittest.New(t), home: t.TempDir()}
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "OS_CLIENT_CONFIG_FILE=" + project.CloudsFile, "OS_CLOUD=" + project.Cloud,
		"OSGITOPS_OWNER=test", "OSGITOPS_REPO=" + s.repo.Bare, "OSGITOPS_LISTEN=127.0.0.1:0",
	}
	return s
}

func simulated(t *testing.T) *site {
	t.Parallel()
	return newSite(t, rig.Simulated(t))
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// process is the program while it runs.
type process struct {
	*exec.Cmd
	t        *testing.T
	out, err buffer
}

func (s *site) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(s.t.Context(), 10*time.Minute)
	p := &process{Cmd: exec.CommandContext(ctx, binary, args...), t: s.t}
	p.Env, p.Dir, p.Stdout, p.Stderr = s.env, s.home, io.MultiWriter(&p.out, &s.said), io.MultiWriter(&p.err, &s.said)
	p.Cancel, p.WaitDelay = func() error { return p.Process.Signal(syscall.SIGTERM) }, 10*time.Second // so that its own children end too
	require.NoError(s.t, p.Start())
	s.t.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func (p *process) exits(want int) *process {
	p.t.Helper()
	_ = p.Wait()
	require.Equal(p.t, want, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args[1:], &p.out, &p.err)
	return p
}

// run runs a command that must exit with want.
func (s *site) run(want int, args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(want)
}

// daemon starts one that acts only when it is told to, and waits for its first pass.
func (s *site) daemon(args ...string) *process {
	p := s.start(append([]string{"run", "--interval", "1h", "--git-interval", "1h"}, args...)...)
	p.logs("msg=pass")
	return p
}

func (p *process) logs(text string) {
	p.t.Helper()
	eventually(p.t, func() bool { return strings.Contains(p.err.String(), text) }, "%q is not in the log:\n%s", text, &p.err)
}

func (p *process) stop() {
	p.t.Helper()
	require.NoError(p.t, p.Process.Signal(syscall.SIGTERM))
	p.exits(0)
}

func (p *process) url() string {
	return "http://" + regexp.MustCompile(`listen=(\S+)`).FindStringSubmatch(p.err.String())[1]
}

func (p *process) get(path string) (status int, body string) {
	reply, err := http.Get(p.url() + path)
	require.NoError(p.t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(p.t, err)
	return reply.StatusCode, string(data)
}

func (p *process) metrics() string {
	_, body := p.get("/metrics")
	return body
}

func eventually(t *testing.T, condition func() bool, message ...any) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 20*time.Millisecond, message...)
}

// published returns a file of the status branch, or "".
func (s *site) published(path string) string {
	output, _ := exec.Command("git", "--git-dir", s.repo.Bare, "show", statusBranch+":"+path).Output()
	return string(output)
}

func (s *site) status() (status report.Status) {
	require.NoError(s.t, json.Unmarshal([]byte(s.published("status.json")), &status))
	return status
}

// story returns the subjects of the status branch, oldest first, after the one in which the daemon became its writer.
func (s *site) story() []string {
	subjects := strings.Split(s.repo.Remote("log", "--reverse", "--format=%s", statusBranch), "\n")
	if strings.HasPrefix(subjects[0], "Become the writer") {
		return subjects[1:]
	}
	return subjects
}

func (s *site) resource(key string) report.Resource {
	for _, r := range s.status().Resources {
		if r.Key() == key {
			return r
		}
	}
	require.Fail(s.t, key+" is not in the status")
	return report.Resource{}
}

// writes counts those that the simulator has had.
func (s *site) writes() (n int) {
	for _, r := range s.Sim.Requests() {
		if r.Writes() {
			n++
		}
	}
	return n
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func network(name string, policy ...string) string { return rig.Doc("Network/"+name, "", policy...) }
