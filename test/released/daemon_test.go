package released

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// daemon is the program while it runs.
type daemon struct {
	t   *testing.T
	cmd *exec.Cmd
	url string
}

// startDaemon starts one that acts only when it is told to, and waits for its first pass.
func (s *site) startDaemon(args ...string) *daemon {
	t := s.t
	log, err := os.Create(filepath.Join(s.home, "log"))
	require.NoError(t, err)
	defer log.Close()

	d := &daemon{t: t, cmd: s.command(t.Context(), append([]string{"run", "--interval", "1h", "--git-interval", "1h"}, args...)...)}
	d.cmd.Stderr = log
	require.NoError(t, d.cmd.Start())
	t.Cleanup(func() { _ = d.cmd.Wait() })

	var logged []byte
	passed := func() bool {
		logged, _ = os.ReadFile(log.Name())
		return strings.Contains(string(logged), "msg=pass")
	}
	require.Eventually(t, passed, patience, 20*time.Millisecond, "the daemon logged no pass")
	address := regexp.MustCompile(`listen=(\S+)`).FindSubmatch(logged)
	require.NotNil(t, address, "the daemon did not log its address:\n%s", logged)
	d.url = "http://" + string(address[1])
	return d
}

// stop returns the exit status after SIGTERM.
func (d *daemon) stop() int {
	require.NoError(d.t, d.cmd.Process.Signal(syscall.SIGTERM))
	_ = d.cmd.Wait()
	return d.cmd.ProcessState.ExitCode()
}

// call sends a request with an empty body.
func (d *daemon) call(method, path string, header http.Header) (code int, body string) {
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.url+path, nil)
	require.NoError(d.t, err)
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	require.NoError(d.t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(d.t, err)
	return reply.StatusCode, string(data)
}
