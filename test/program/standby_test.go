//go:build lab

package program

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/etcdtest"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// withEtcd returns a site on the simulator whose repository has one network.
func withEtcd(t *testing.T, options etcdtest.Options) (*site, *etcdtest.Cluster) {
	s := simulated(t)
	cluster := etcdtest.Start(t, options)
	s.useEtcd(cluster)
	s.env = append(s.env, "OSGITOPS_INTERVAL=1h", "OSGITOPS_GIT_INTERVAL=1h")
	s.repo.Commit("Add", "a.yaml", network("a"))
	return s, cluster
}

func (s *site) leader(name string, args ...string) *candidate {
	c := s.candidate(name, args...)
	c.logs(logsLeads)
	c.logs("msg=pass")
	c.command(0, "sync")
	return c
}

func (s *site) standby(name string, args ...string) *candidate {
	c := s.candidate(name, args...)
	c.logs(logsStandby)
	return c
}

func TestAStandbySaysWhoLeadsAndChangesNothing(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{TLS: true})
	first := s.leader("first")
	requests, branch := len(s.Sim.Requests()), s.repo.Remote("rev-parse", statusBranch)
	second := s.standby("second", "--webhook-secret-file", gittest.Write(t, filepath.Join(s.home, "hook"), "token"))
	address := strings.TrimPrefix(first.url(), "http://")
	where := fmt.Sprintf("(process %d, listening on %s)", first.Process.Pid, address)

	for c, role := range map[*candidate]report.Role{first: report.Leading, second: report.StandingBy} {
		status := c.status()
		require.Equal(t, role, status.Leadership.Role)
		require.Equal(t, address, status.Leadership.Leader.Listen)
		require.Equal(t, report.Synced, status.State)
		require.Len(t, status.Resources, 1)
		require.Contains(t, c.command(0, "status").out.String(), where)
		_, page := c.get("/")
		require.Contains(t, page, where)
		code, ready := c.get("/readyz")
		require.Equal(t, c == first, code == http.StatusOK)
		require.Contains(t, ready, where)
		code, _ = c.get("/healthz")
		require.Equal(t, http.StatusOK, code)
		require.Contains(t, c.metrics(), `listen="`+address+`",owner="test"} 1`)
	}
	require.Contains(t, first.metrics(), `osgitops_leader{owner="test"} 1`)
	require.Contains(t, second.metrics(), `osgitops_leader{owner="test"} 0`)
	for _, alerted := range []string{"last_success_timestamp_seconds", "revision_applied", "source_reachable 0"} {
		require.NotContains(t, second.metrics(), "\nosgitops_"+alerted)
	}

	for _, args := range [][]string{{"sync"}, {"pause"}, {"resume"}, {"approve", "0123456789ab"}, {"replace", "--yes", "Network/a"}} {
		require.Contains(t, second.command(1, args...).err.String(), where)
	}
	hook, err := http.NewRequest(http.MethodPost, second.url()+"/webhook", nil)
	require.NoError(t, err)
	hook.Header.Set("X-Gitlab-Token", "token")
	reply, err := http.DefaultClient.Do(hook)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Equal(t, http.StatusAccepted, reply.StatusCode)
	require.False(t, first.status().Paused)
	for _, r := range s.Sim.Requests()[requests:] {
		require.Contains(t, r.Path, "quota", "only the leader's reading of its quotas may still have been under way")
	}

	for _, c := range []*candidate{first, second} {
		require.NoError(t, c.Process.Signal(syscall.SIGHUP))
		c.logs("reloaded the settings")
	}
	first.command(0, "sync")
	require.NotContains(t, second.err.String(), logsLeads)

	first.stop()
	second.logs(logsLeads)
	second.command(0, "sync")
	require.Equal(t, branch, s.repo.Remote("rev-parse", statusBranch), "a takeover alone makes no commit")
}

func TestAPauseAndAnApprovalOutliveTheLeader(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{})
	first := s.leader("first")
	second := s.standby("second")
	s.repo.Commit("Remove all", "a.yaml", "")
	first.command(3, "sync")
	code := first.status().Approval
	first.command(0, "pause")
	first.command(0, "approve", code)
	require.NoError(t, first.Process.Kill())

	second.logs("msg=pass")
	require.True(t, second.status().Paused)
	require.Equal(t, []string{"networks a"}, s.Census())
	second.command(0, "resume")
	require.Empty(t, s.Census())
}

func TestAStandbyTakesOverWhileTheRemoteIsDown(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{})
	first := s.leader("first")
	second := s.standby("second")
	require.NoError(t, syscall.Rename(s.repo.Bare, s.repo.Bare+".gone"))
	first.stop()
	second.logs("msg=pass")
	status := second.status()
	require.Len(t, status.Resources, 1)
	require.Empty(t, status.Waiting)
}

func TestWithEtcdDownNotEvenAnUpdateIsSent(t *testing.T) {
	s, cluster := withEtcd(t, etcdtest.Options{})
	first := s.leader("first", "--interval", "100ms")
	id := s.Sim.Objects(s.Name, "networks")[0]["id"].(string)
	cluster.StopAll()
	s.ByHand("network", http.MethodPut, "networks/"+id, map[string]any{"network": map[string]any{"name": "renamed"}})
	written := s.writes()
	first.logs(logsDeposed)
	require.Equal(t, written, s.writes())
	require.Equal(t, []string{"networks renamed"}, s.Census())
}

func TestADryRunAndASinglePassLeaveTheLeadAlone(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{})
	dry := s.candidate("dry", "--dry-run", "--interval", "100ms")
	dry.logs("msg=pass")
	require.Equal(t, &report.Leadership{Role: report.Observing}, dry.status().Leadership)
	require.Empty(t, s.published("status.json"))
	require.Empty(t, s.Census())

	s.run(0, "run", "--once")
	require.Equal(t, []string{"networks a"}, s.Census())
	first := s.leader("first")
	require.Contains(t, s.run(1, "run", "--once").err.String(), fmt.Sprintf("(process %d,", first.Process.Pid))
	s.run(0, "run", "--once", "--dry-run")
	require.Contains(t, dry.command(1, "pause").err.String(), "dry run")
	eventually(t, func() bool { return dry.status().State == report.Synced })
	first.command(0, "pause")
	eventually(t, func() bool { return dry.status().Paused })
}

func TestADaemonWithAStateFileIsStillNoticed(t *testing.T) {
	s, cluster := withEtcd(t, etcdtest.Options{})
	first := s.leader("first", "--git-interval", "100ms")
	second := s.standby("second")
	s.env = append(s.env, "OSGITOPS_ETCD=")
	s.daemon()
	s.useEtcd(cluster)
	first.logs("another daemon has taken over")
	first.stop()
	second.logs("msg=pass")
	require.Contains(t, strings.Join(second.status().Warnings, "\n"), "a second daemon has this owner")
}

func TestADaemonCarriesOnWithAStateThatWasMovedAndRefusesToLeaveOneBehind(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{})
	inFile := []string{"--etcd", ""}
	daemon := s.daemon(inFile...)
	s.run(0, append([]string{"pause"}, inFile...)...)
	daemon.stop()
	require.Contains(t, s.run(1, "run").err.String(), "osgitops state move --to etcd")

	for i, to := range []string{"etcd", "file"} {
		s.run(0, "state", "move", "--to", to)
		var args []string
		if to == "file" {
			args = inFile
		}
		daemon = s.daemon(args...)
		require.Contains(t, s.run(0, append([]string{"status"}, args...)...).out.String(), "is paused")
		s.run(0, append([]string{"resume"}, args...)...)
		s.repo.Commit("Add", to+".yaml", rig.Doc("Network/"+to, ""))
		s.run(0, append([]string{"sync"}, args...)...)
		require.Len(t, s.Census(), 2+i)
		require.Empty(t, s.status().Warnings)
		s.run(0, append([]string{"pause"}, args...)...)
		daemon.stop()
	}
	require.NotContains(t, s.said.String(), "old copy")
}
