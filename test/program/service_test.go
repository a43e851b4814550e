package program

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// notifications opens a socket in systemd's place, and returns all that arrives at it.
func (s *site) notifications() *buffer {
	dir, err := os.MkdirTemp("", "notify")
	require.NoError(s.t, err)
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "s")})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _, _ = socket.Close(), os.RemoveAll(dir) })
	s.env = append(s.env, "NOTIFY_SOCKET="+filepath.Join(dir, "s"), "WATCHDOG_USEC=60000")
	heard := &buffer{}
	go func() { _, _ = io.Copy(heard, socket) }()
	return heard
}

func TestSystemdHearsOfReadinessReloadsAndTheStop(t *testing.T) {
	s := simulated(t)
	heard := s.notifications()
	hears := func(text string, times int) {
		eventually(t, func() bool { return strings.Count(heard.String(), text) >= times }, "%s in %s", text, heard)
	}
	s.repo.Commit("Add", "a.yaml", rig.Doc("SecurityGroup/web", ""))
	config := gittest.Write(t, filepath.Join(s.home, "s.yaml"), "drift: report")
	d := s.daemon("--config", config)
	hears("READY=1", 1)
	hears("STATUS=synced at", 1)
	hears("WATCHDOG=1", 2)
	s.run(0, "sync")
	rules := s.rules()
	s.openSSHByHand()

	gittest.Write(t, config, "drfit: correct")
	require.NoError(t, d.Process.Signal(syscall.SIGHUP))
	hears("RELOADING=1\nMONOTONIC_USEC=", 1)
	hears("READY=1", 2)
	require.Contains(t, s.run(0, "sync").out.String(), `did you mean "drift"`)
	require.Equal(t, rules+1, s.rules())

	gittest.Write(t, config, "drift: correct")
	require.NoError(t, d.Process.Signal(syscall.SIGHUP))
	hears("READY=1", 3)
	d.logs("msg=delete")
	require.NotContains(t, s.run(0, "sync").out.String(), "refused")
	require.Equal(t, rules, s.rules())
	require.Contains(t, d.metrics(), `osgitops_drift_corrections_total{kind="SecurityGroup"} 1`)

	d.stop()
	hears("STOPPING=1", 1)
}

func TestTheWatchdogIsNotFedWhileAPassIsStuck(t *testing.T) {
	s := simulated(t)
	heard, release := s.notifications(), make(chan struct{})
	s.Sim.SetHook(func(_ *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return forward()
	})
	s.repo.Commit("Add", "a.yaml", network("a"))
	d := s.start("run", "--stuck-after", "200ms")
	d.logs("no longer fed")
	probe := func(path string) int { status, _ := d.get(path); return status }
	require.Equal(t, []int{http.StatusServiceUnavailable, http.StatusServiceUnavailable}, []int{probe("/healthz"), probe("/readyz")})

	fed := strings.Count(heard.String(), "WATCHDOG=1")
	close(release)
	d.logs("msg=pass")
	eventually(t, func() bool { return strings.Count(heard.String(), "WATCHDOG=1") > fed })
	require.Equal(t, []int{http.StatusOK, http.StatusOK}, []int{probe("/healthz"), probe("/readyz")})
}

func TestWithoutADaemonTheCommandsNameTheStateAndHowToChooseAnother(t *testing.T) {
	s := simulated(t)
	s.env = append(s.env, "STATE_DIRECTORY="+s.home)
	s.repo.Commit("Add", "a.yaml", network("a"))
	s.run(0, "run", "--once")
	for command, exit := range map[string]int{"status": 0, "sync": 1} {
		said := s.run(exit, command).err.String()
		require.Contains(t, said, filepath.Join(s.home, "test.db"))
		require.Contains(t, said, "--config")
	}
}

func TestTheControlSocketPausesAndApprovesAtALongPath(t *testing.T) {
	s := simulated(t)
	folder := filepath.Join(s.home, strings.Repeat("long", 30))
	s.env = append(s.env, "STATE_DIRECTORY="+folder)
	s.repo.Commit("Add", "a.yaml", network("a")+rig.Doc("Volume/old", "size: 1"))
	require.Contains(t, s.run(1, "pause", "--state", filepath.Join(folder, "test.db")).err.String(), "no daemon is running")
	d := s.daemon()
	info, err := os.Stat(filepath.Join(folder, "test.db.sock"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	require.Regexp(t, `^Waiting for the daemon's pass.*\n.*matches nothing`, s.run(1, "approve", "0123456789ab").err.String())

	s.run(0, "pause")
	require.NoError(t, d.Process.Kill())
	d.exits(-1)
	writes := s.writes()
	s.repo.Commit("Rename", "a.yaml", network("a")+rig.Doc("Volume/new", "size: 1"))
	s.daemon()
	s.run(3, "sync")
	require.Equal(t, report.Paused, s.status().State)
	s.run(0, "approve", s.status().Approval)
	require.Equal(t, writes, s.writes())

	s.run(0, "resume")
	require.Equal(t, []string{"networks a", "volumes new"}, s.Census())
	require.Equal(t, report.Synced, s.status().State)
}
