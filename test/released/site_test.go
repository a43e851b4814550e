// Package released holds today's program to what each release left behind: an estate with its state, and the names that
// users rely on. Each folder of testdata is one release's recording, which is never changed to make a test pass.
// docs/compatibility.md says how to record another. It assumes the programs go and git.
package released

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
)

const (
	owner        = "prod"
	project      = "shop"
	statusBranch = "osgitops/status/prod"
	// patience only bounds a test that would otherwise hang.
	patience = 2 * time.Minute
)

// binary is built from this tree once, before any test.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "osgitops-released-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "osgitops")
	output, err := exec.Command("go", "build", "-o", binary, "../../cmd/osgitops").CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

// site is a cloud, a repository and a host with settings for both. The state file and the status branch have their default names.
type site struct {
	t     *testing.T
	cloud *simulator.Cloud
	repo  *repository
	home  string
	env   map[string]string
}

func newSite(t *testing.T) *site {
	s := &site{t: t, cloud: simulator.New(simulator.Options{Hosts: 10}), repo: newRepository(t), home: t.TempDir()}
	t.Cleanup(s.cloud.Close)
	cloudsFile := filepath.Join(s.home, "clouds.yaml")
	writeFile(t, cloudsFile, s.cloud.CloudsYAML(project))

	// An image's URL is part of its digest, so it cannot name a port that is chosen anew in each run. A proxy can have one.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "a disk image\n")
	}))
	t.Cleanup(proxy.Close)

	s.env = map[string]string{
		"PATH":                  os.Getenv("PATH"),
		"HOME":                  s.home,
		"http_proxy":            proxy.URL,
		"OS_CLIENT_CONFIG_FILE": cloudsFile,
		"OS_CLOUD":              "openstack",
		"OSGITOPS_EXTRA_CLOUD":  "admin",
		"OSGITOPS_OWNER":        owner,
		"OSGITOPS_REPO":         s.repo.bare,
		"OSGITOPS_LISTEN":       "127.0.0.1:0",
	}
	return s
}

func (s *site) stateFile() string {
	return filepath.Join(s.home, ".local", "state", "osgitops", owner+".db")
}

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = s.home
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

type outcome struct {
	status         int
	stdout, stderr string
}

// try runs a command, whatever its exit status.
func (s *site) try(args ...string) outcome {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := s.command(ctx, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	require.NotNil(s.t, cmd.ProcessState, "%v did not start: %v", args, err)
	return outcome{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

// run runs a command that must exit with want, and returns its standard output.
func (s *site) run(want int, args ...string) string {
	s.t.Helper()
	got := s.try(args...)
	require.Equal(s.t, want, got.status, "the exit status of %v\n%s\n%s", args, got.stdout, got.stderr)
	return got.stdout
}

// writes lists those that the cloud has had.
func (s *site) writes() []string {
	var writes []string
	for _, request := range s.cloud.Requests() {
		if request.Writes() {
			writes = append(writes, request.String()+" "+string(request.Body))
		}
	}
	return writes
}

// status is the part of status.json that the tests read. It is not the program's own type, which may change with the program.
type status struct {
	State     string
	Approval  string
	Revision  struct{ Attempted, Applied string }
	Held      []struct{ Action, Kind, Name, ID string }
	Resources []struct {
		Cloud, Kind, Name, ID, State string
		Borrowed                     bool
		Addresses                    []struct{ IP string }
		Parts                        []struct{ Kind, Name, ID string }
		Facts                        map[string]any
	}
}

func (s *site) status() status {
	s.t.Helper()
	return decode[status](s.t, s.run(0, "status", "--output", "json"))
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}
