//go:build lab

package program

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/etcdtest"
	"github.com/osgitops/osgitops/test/rig"
)

// What the log says when a daemon's role changes.
const (
	logsLeads   = "this daemon leads"
	logsStandby = `msg="standing by" leader=`
	logsDeposed = "has lost the lead"
)

// useEtcd gives all of a site's commands a cluster.
func (s *site) useEtcd(cluster *etcdtest.Cluster) {
	s.env = append(s.env, "OSGITOPS_ETCD="+strings.Join(cluster.Endpoints(), ","),
		"OSGITOPS_ETCD_CA_FILE="+cluster.CA, "OSGITOPS_ETCD_CERT_FILE="+cluster.Cert, "OSGITOPS_ETCD_KEY_FILE="+cluster.Key)
}

// candidate is a daemon with a host's files of its own.
type candidate struct {
	*process
	site  *site
	state string
}

func (s *site) candidate(name string, args ...string) *candidate {
	c := &candidate{site: s, state: filepath.Join(s.home, name, "test.db")}
	c.process = s.start(append([]string{"run", "--state", c.state}, args...)...)
	c.logs("msg=started")
	return c
}

// command runs one on the candidate's host.
func (c *candidate) command(want int, args ...string) *process {
	c.t.Helper()
	return c.site.run(want, append(args, "--state", c.state)...)
}

func (c *candidate) status() (status report.Status) {
	require.NoError(c.t, json.Unmarshal([]byte(c.command(0, "status", "--output", "json").out.String()), &status))
	return status
}

// pair is a leader and its standby on the lab. Each reaches the cloud through a tap of its own, and the first reaches etcd by a proxy.
type pair struct {
	*site
	etcd          *etcdtest.Cluster
	link          *etcdtest.Proxy
	first, second *candidate
	writes        [2]atomic.Int32
	// fault, if set, strikes when the cloud has taken a subnet's create, and before the answer is passed on.
	fault  atomic.Pointer[func()]
	struck chan time.Time
	// firstWrite gets the time of the standby's first write.
	firstWrite chan time.Time
}

func newPair(t *testing.T) *pair {
	p := &pair{site: newSite(t, rig.New(t, rig.Options{})), struck: make(chan time.Time, 1), firstWrite: make(chan time.Time, 1)}
	p.etcd = etcdtest.Start(t, etcdtest.Options{Members: 3})
	p.link = p.etcd.Proxy()
	p.useEtcd(p.etcd)
	p.repo.Commit("Begin", "base.yaml", network("base"))
	p.first = p.candidate("first", "--git-interval", "500ms", "--clouds-file", p.tap(0), "--etcd", strings.Join(p.link.Endpoints(), ","))
	p.first.logs("msg=pass")
	p.second = p.candidate("second", "--git-interval", "500ms", "--clouds-file", p.tap(1))
	p.second.logs(logsStandby)
	return p
}

func (p *pair) tap(daemon int) (cloudsFile string) {
	return p.Tap(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() && p.writes[daemon].Add(1) == 1 && daemon == 1 {
			p.firstWrite <- time.Now()
		}
		reply := forward()
		if r.Method != http.MethodPost || !strings.HasSuffix(r.Path, "/subnets") {
			return reply
		}
		if fault := p.fault.Swap(nil); fault != nil {
			(*fault)()
			p.struck <- time.Now()
		}
		return reply
	})
}

// applyWith commits a small estate, and returns when a fault has struck in the middle of its apply.
func (p *pair) applyWith(name string, fault func()) (struck time.Time) {
	p.fault.Store(&fault)
	manifests := network(name) + rig.Doc("Subnet/"+name, "network: "+name+", cidr: 10.0.0.0/24") + rig.Doc("Volume/"+name, "size: 1") +
		rig.Doc("SecurityGroup/"+name, "rules: [{protocol: tcp, ports: [22, 443], remoteIPPrefix: 10.0.0.0/8}]")
	for i := range 2 {
		manifests += rig.Doc(fmt.Sprintf("Port/%s-%d", name, i), "network: "+name+", addresses: [{subnet: "+name+"}], securityGroups: ["+name+"]")
	}
	p.repo.Commit("Add "+name, name+".yaml", manifests)
	eventually(p.t, func() bool { return len(p.struck) > 0 }, "no subnet was made:\n%s", &p.said)
	return <-p.struck
}

// requireWhole waits for the newest commit to be applied, and checks that the cloud has each estate once, and nothing else.
func (p *pair) requireWhole(names ...string) {
	tip := p.repo.Git("rev-parse", "HEAD")
	eventually(p.t, func() bool {
		var status report.Status
		return json.Unmarshal([]byte(p.published("status.json")), &status) == nil && status.Revision.Applied == tip && status.State == report.Synced
	}, "the apply was not finished:\n%s", &p.said)
	want := []string{"networks base"}
	for _, name := range names {
		want = append(want, "networks "+name, "subnets "+name, "volumes "+name, "security_groups "+name, "ports "+name+"-0", "ports "+name+"-1")
	}
	require.ElementsMatch(p.t, want, p.Census())
	for _, suspicion := range []string{"old copy", "taken over", "second daemon", "that wrote before"} {
		require.NotContains(p.t, p.said.String(), suspicion)
	}
	require.Empty(p.t, p.status().Warnings)
}

// awaitTakeover waits for the standby to lead and to write, and returns how many writes the old leader had sent when it led.
func (p *pair) awaitTakeover(struck time.Time) (written int32) {
	require.Zero(p.t, p.writes[1].Load(), "the standby wrote")
	p.second.logs(logsLeads)
	led := time.Since(struck)
	written = p.writes[0].Load()
	eventually(p.t, func() bool { return len(p.firstWrite) > 0 }, "the new leader wrote nothing:\n%s", &p.said)
	p.t.Logf("the standby led after %.1f s, and wrote after %.1f s", led.Seconds(), (<-p.firstWrite).Sub(struck).Seconds())
	return written
}

func TestAStandbyFinishesTheApplyOfALeaderThatWasKilled(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.awaitTakeover(p.applyWith("a", func() { _ = p.first.Process.Kill() }))
	p.requireWhole("a")
}

func TestALeaderThatWasFrozenPastItsLeaseSendsNothingMore(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	t.Cleanup(func() { _ = p.first.Process.Signal(syscall.SIGCONT) })
	written := p.awaitTakeover(p.applyWith("a", func() { _ = p.first.Process.Signal(syscall.SIGSTOP) }))
	require.NoError(t, p.first.Process.Signal(syscall.SIGCONT))
	p.first.logs(logsDeposed)
	p.first.logs(logsStandby)
	p.requireWhole("a")
	require.Equal(t, written, p.writes[0].Load())
	require.Equal(t, p.second.Process.Pid, p.first.status().Leadership.Leader.PID)
}

func TestALeaderThatIsCutOffFromEtcdStopsBeforeTheStandbyBegins(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	written := p.awaitTakeover(p.applyWith("a", p.link.Cut))
	require.Contains(t, p.first.metrics(), `osgitops_leader{owner="test"} 0`)
	p.requireWhole("a")
	p.link.Restore() // what it sent to etcd meanwhile arrives now
	p.first.logs(logsStandby)
	p.second.command(0, "sync")
	p.requireWhole("a")
	require.Equal(t, written, p.writes[0].Load())
	require.NotContains(t, p.second.err.String(), logsDeposed)
}

func TestOneMemberOfEtcdMayStopAndWithAllOfThemTheApplyWaits(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	raftLeader := p.etcd.Leader()
	p.applyWith("a", func() { p.etcd.Stop(raftLeader) })
	p.requireWhole("a")
	require.NotContains(t, p.said.String(), logsDeposed)
	require.Zero(t, p.writes[1].Load())

	p.applyWith("b", p.etcd.StopAll)
	p.first.logs(logsDeposed)
	written, branch := p.writes[0].Load(), p.repo.Remote("rev-parse", statusBranch)
	for _, c := range []*candidate{p.first, p.second} {
		c.logs("no leader is known")
		require.Regexp(t, "may be out of date|cannot be read from etcd", c.status().Warnings)
		require.Contains(t, c.command(1, "sync").err.String(), "nothing was changed")
		require.Contains(t, c.metrics(), `osgitops_leader{owner="test"} 0`)
	}
	require.Equal(t, written, p.writes[0].Load()+p.writes[1].Load())
	require.Equal(t, branch, p.repo.Remote("rev-parse", statusBranch))

	p.etcd.StartAll()
	back := time.Now()
	eventually(t, func() bool { return p.writes[0].Load()+p.writes[1].Load() > written }, "nobody went on:\n%s", &p.said)
	t.Logf("a daemon wrote %.1f s after etcd was back", time.Since(back).Seconds())
	p.requireWhole("a", "b")
}
