//go:build lab

// Package giteatest gives tests a real Gitea on loopback, with users, repositories and pull requests. It assumes Linux, and
// gitea, git and ssh-keygen in PATH. Gitea refuses to run as root, so root's tests run it as nobody.
package giteatest

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

// PageSize is the most entries that the server puts on a page. It is small, so that a few pull requests fill one.
const PageSize = 3

// patience bounds each wait. It is long, for a machine that is busy with other tests.
const patience = 2 * time.Minute

// Server is a running Gitea.
type Server struct {
	// URL is its front page, with no slash at the end.
	URL string
	// KnownHostsFile has the host key of its SSH server.
	KnownHostsFile string

	dir, sshAddress, password string
	account                   *user.User
	process                   *exec.Cmd
	exited                    chan struct{}
	names                     atomic.Int64
}

var shared struct {
	sync.Mutex
	server *Server
	tests  int
}

// Shared returns the server that the running tests share. It stops when the last of them ends, so call this before t.Parallel.
func Shared(t testing.TB) *Server {
	shared.Lock()
	defer shared.Unlock()
	shared.tests++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.tests--; shared.tests == 0 && shared.server != nil {
			shared.server.stop()
			shared.server = nil
		}
	})
	if shared.server == nil {
		shared.server = start(t)
	}
	return shared.server
}

const settings = `WORK_PATH = {dir}
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {http}
ROOT_URL = http://127.0.0.1:{http}/
DOMAIN = 127.0.0.1
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh}
SSH_SERVER_HOST_KEYS = {dir}/host-key
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = {page}
[webhook]
ALLOWED_HOST_LIST = loopback
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[packages]
ENABLED = false
[mirror]
ENABLED = false
[repository]
DISABLE_MIGRATIONS = true
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
`

func start(t testing.TB) *Server {
	s := &Server{password: rand.Text(), exited: make(chan struct{})}
	ready := false
	defer func() {
		if !ready {
			s.stop()
		}
	}()
	s.configure(t)
	s.install(t)
	for _, command := range []string{
		"migrate",
		"admin user create --admin --must-change-password=false --username chief --email chief@example.org --password " + s.password,
	} {
		out, err := s.command(strings.Fields(command)...).CombinedOutput()
		require.NoError(t, err, "gitea: %s", out)
	}

	log, err := os.Create(filepath.Join(s.dir, "output"))
	require.NoError(t, err)
	defer log.Close()
	web := s.command("web")
	web.Stdout, web.Stderr = log, log
	require.NoError(t, web.Start())
	s.process = web
	go func() {
		_ = web.Wait() // it is always killed
		close(s.exited)
	}()
	for deadline := time.After(patience); !s.answers(); {
		select {
		case <-s.exited:
			t.Fatalf("Gitea ended:\n%s", s.Log())
		case <-deadline:
			t.Fatalf("Gitea does not answer:\n%s", s.Log())
		case <-time.After(50 * time.Millisecond):
		}
	}
	ready = true
	return s
}

// configure makes the folder, with the settings and the host key.
func (s *Server) configure(t testing.TB) {
	var err error
	if os.Getuid() == 0 {
		s.account, err = user.Lookup("nobody")
	} else {
		s.account, err = user.Current()
	}
	require.NoError(t, err)
	s.dir, err = os.MkdirTemp("", "gitea") // not the test's own, which it may outlive
	require.NoError(t, err)

	ports := freePorts(t, 2)
	s.URL = "http://127.0.0.1:" + ports[0]
	s.sshAddress = "127.0.0.1:" + ports[1]
	keyFile, public := gittest.NewKey(t, "ed25519")
	key, err := os.ReadFile(keyFile)
	require.NoError(t, err)
	s.KnownHostsFile = gittest.Write(t, filepath.Join(s.dir, "known-hosts"), fmt.Sprintf("[127.0.0.1]:%s %s", ports[1], public))
	filled := strings.NewReplacer("{dir}", s.dir, "{user}", s.account.Username, "{http}", ports[0], "{ssh}", ports[1], "{page}", strconv.Itoa(PageSize))
	for _, path := range []string{
		s.dir,
		gittest.Write(t, filepath.Join(s.dir, "host-key"), string(key)),
		gittest.Write(t, filepath.Join(s.dir, "app.ini"), filled.Replace(settings)),
	} {
		if id := s.credential(); id != nil {
			require.NoError(t, os.Chown(path, int(id.Uid), int(id.Gid)))
		}
	}
}

// install puts the program into the folder, since the one in PATH may be where only root can go.
func (s *Server) install(t testing.TB) {
	program, err := exec.LookPath("gitea")
	require.NoError(t, err, "these tests need Gitea in PATH; conda-forge has it")
	program, err = filepath.EvalSymlinks(program)
	require.NoError(t, err)
	if own := filepath.Join(s.dir, "gitea"); os.Link(program, own) != nil {
		out, err := exec.Command("install", "-m", "755", program, own).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

// credential is nil unless Gitea runs as another user than the tests.
func (s *Server) credential() *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	uid, _ := strconv.ParseUint(s.account.Uid, 10, 32) // they are numbers on Linux
	gid, _ := strconv.ParseUint(s.account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.dir, "gitea"), append([]string{"--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "USER=" + s.account.Username}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.credential(), Pdeathsig: syscall.SIGKILL}
	return cmd
}

func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		defer listener.Close() // only at the end, so that they differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func (s *Server) answers() bool {
	response, err := (&http.Client{Timeout: patience}).Get(s.URL + "/api/v1/version")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Log is what Gitea has written so far.
func (s *Server) Log() string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "output")) // it only explains another failure
	return string(data)
}

// stop kills Gitea, and removes its folder. A git command that it started may go on writing there for a moment.
func (s *Server) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.exited
	}
	for try := 0; try < 100 && os.RemoveAll(s.dir) != nil; try++ {
		time.Sleep(50 * time.Millisecond)
	}
}
