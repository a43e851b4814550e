package manual

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// commandTimeout leaves the lab time to make a load balancer.
const commandTimeout = 10 * time.Minute

// shell is one sh that stays open like a terminal, so it keeps its folder, its variables and its background jobs.
type shell struct {
	t       *testing.T
	scratch string
	input   io.Writer
	// statuses has a line for each command that has ended.
	statuses *bufio.Reader
	kill     func()
}

func newShell(t *testing.T, dir string, env []string) *shell {
	sh := exec.Command("sh")
	sh.Dir = dir
	sh.Env = env
	sh.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := sh.StdinPipe()
	require.NoError(t, err)
	statuses, err := sh.StdoutPipe()
	require.NoError(t, err)
	s := &shell{t: t, scratch: t.TempDir(), input: input, statuses: bufio.NewReader(statuses)}
	require.NoError(t, os.WriteFile(filepath.Join(s.scratch, "answer"), []byte("yes\n"), 0o600))
	require.NoError(t, sh.Start())
	s.kill = func() { _ = syscall.Kill(-sh.Process.Pid, syscall.SIGKILL) } // the whole group, with any daemon that a page left running
	t.Cleanup(func() {
		s.kill()
		_ = sh.Wait()
	})
	return s
}

// run returns what a command printed, and its exit status. A command that asks is answered with yes.
func (s *shell) run(command string) (printed string, status int) {
	s.t.Helper()
	dir, err := os.MkdirTemp(s.scratch, "")
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(filepath.Join(dir, "command"), []byte(command), 0o600))
	timeout := time.AfterFunc(commandTimeout, s.kill)
	defer timeout.Stop()

	_, err = fmt.Fprintf(s.input, ". '%[1]s/command' <'%[1]s/../answer' >'%[1]s/output' 2>&1; echo $?\n", dir)
	require.NoError(s.t, err)
	line, ended := s.statuses.ReadString('\n')
	output, err := os.ReadFile(filepath.Join(dir, "output"))
	require.NoError(s.t, err)
	require.NoError(s.t, ended, "the shell ended during:\n%s\n%s", command, output)
	status, err = strconv.Atoi(strings.TrimSpace(line))
	require.NoError(s.t, err)
	return string(output), status
}
