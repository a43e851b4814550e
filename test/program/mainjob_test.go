package program

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func (s *site) openSSHByHand() {
	s.Make(client.Network, "security-group-rules", "security_group_rule", map[string]any{
		"security_group_id": s.resource("SecurityGroup/web").ID, "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
	})
}

func (s *site) rules() int {
	return len(s.ByHand(client.Network, http.MethodGet, "security-group-rules?security_group_id="+s.resource("SecurityGroup/web").ID, nil)["security_group_rules"].([]any))
}

// showServer asks the openstack command on the lab, and the API on the simulator.
func (s *site) showServer(id string) string {
	if s.Sim != nil {
		return fmt.Sprint(s.ByHand(client.Compute, http.MethodGet, "servers/"+id, nil))
	}
	show := exec.CommandContext(s.t.Context(), "openstack", "server", "show", "-f", "json", id)
	show.Env = s.env
	output, err := show.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

func TestAPushBuildsTheWebExampleAndRemovalsTakeItAway(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.New(t, rig.Options{}))
	web := filepath.Join(rig.Root(), "manifests", "web")
	commit := s.repo.Commit("Add web", "network.yaml", read(t, web, "network.yaml"), "server.yaml", read(t, web, "server.yaml"))

	s.run(0, "run", "--once")
	require.Equal(t, report.Synced, s.status().State)
	require.Equal(t, commit, s.status().Revision.Applied)
	require.Equal(t, []string{"Apply " + commit[:7] + ": 9 created"}, s.story())
	address := s.resource("FloatingIP/web").IPs(true)
	require.NotEmpty(t, address)
	require.Contains(t, s.published("README.md"), address)
	server := s.showServer(s.resource("Server/web").ID)
	require.Contains(t, server, "ACTIVE")
	require.Contains(t, server, s.resource("Volume/uploads").ID)
	floating := s.ByHand(client.Network, http.MethodGet, "floatingips/"+s.resource("FloatingIP/web").ID, nil)["floatingip"].(map[string]any)
	require.Equal(t, []any{address, s.resource("Port/web").ID}, []any{floating["floating_ip_address"], floating["port_id"]})

	d := s.daemon("--drift", "report")
	s.run(0, "sync")
	require.NotRegexp(t, `cloud_requests_total\{code="\d+",method="(PUT|PATCH|DELETE|POST)",service="[^i]`, d.metrics(), "an idle pass writes nothing")
	require.Len(t, s.story(), 1)
	require.Equal(t, 1, strings.Count(d.err.String(), "msg=pass"), "an idle pass logs nothing")

	rules := s.rules()
	s.openSSHByHand()
	require.Contains(t, s.run(2, "plan", "--exit-code", s.repo.Work).out.String(), "ingress tcp 22 from 0.0.0.0/0")
	s.run(0, "sync")
	require.Contains(t, d.metrics(), `osgitops_resource_drifted{kind="SecurityGroup",name="web"} 1`)
	require.Equal(t, rules+1, s.rules())
	d.stop()
	s.run(0, "run", "--once")
	require.Equal(t, rules, s.rules())
	require.Equal(t, []string{"Report drift in SecurityGroup/web", "Correct drift in SecurityGroup/web"}, s.story()[1:])

	require.NoError(t, os.Remove(filepath.Join(s.repo.Work, "server.yaml")))
	s.repo.Commit("Remove the server")
	s.run(3, "run", "--once")
	require.Contains(t, s.Census(), "volumes uploads", "in v2, data goes only with approval")
	s.repo.Commit("Approve\n\n" + report.Trailer(s.status().Approval))
	s.run(0, "run", "--once")
	require.Subset(t, s.Census(), []string{"networks web", "routers edge", "security_groups web"})
	require.NotRegexp(t, "servers|volumes|keypairs|floatingips|ports web", strings.Join(s.Census(), "\n"))
	require.Contains(t, s.run(0, "status").out.String(), "Network/web")

	s.run(0, "destroy", "--yes")
	require.Empty(t, s.Census())
}

func TestEachMistakeGivesOneClearErrorAndChangesNothing(t *testing.T) {
	t.Parallel()
	rewrite := func(s *site, from, to string) {
		gittest.Write(s.t, s.CloudsFile, strings.ReplaceAll(read(s.t, s.CloudsFile), from, to))
	}
	for name, c := range map[string]struct {
		manifest, want string
		spoil          func(*site)
	}{
		"a broken file":        {manifest: "kind: [", want: `^b.yaml:\d`},
		"an unknown field":     {manifest: rig.Doc("Network/b", "mtuu: 1400"), want: `^b.yaml:\d+:\d+: Network/b: .*mtuu.*did you mean "mtu"`},
		"a dangling reference": {manifest: rig.Doc("Subnet/b", "network: wbe, cidr: 10.0.0.0/24"), want: `^b.yaml:\d+:\d+: Subnet/b: .*did you mean "web"`},
		"a wrong password":     {want: `Keystone.*401`, spoil: func(s *site) { s.Sim.SetPassword(s.Name, "another") }},
		"an unreachable cloud": {want: `Keystone`, spoil: func(s *site) {
			s.Sim.SetHook(func(*simulator.Request, func() *simulator.Reply) *simulator.Reply { return nil })
		}},
		"an unknown cloud":      {want: `"openstack"`, spoil: func(s *site) { rewrite(s, "openstack", "elsewhere") }},
		"an unreachable remote": {want: `absent.git`, spoil: func(s *site) { s.env = append(s.env, "OSGITOPS_REPO="+filepath.Join(s.home, "absent.git")) }},
		"a missing folder":      {want: `nowhere`, spoil: func(s *site) { s.env = append(s.env, "OSGITOPS_PATH=nowhere") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := simulated(t)
			s.repo.Commit("Add", "a.yaml", network("web"), "b.yaml", c.manifest)
			if c.spoil != nil {
				c.spoil(s)
			}
			said := strings.TrimSpace(s.run(1, "run", "--once").err.String())
			require.Regexp(t, c.want, said)
			require.NotContains(t, said, "\n")
			require.Zero(t, s.writes())
		})
	}
}

func TestAFirstStartWithAnUnreachableRemoteFails(t *testing.T) {
	s := simulated(t)
	require.Contains(t, s.run(1, "run", "--repo", filepath.Join(s.home, "absent.git")).err.String(), "absent.git")
}

func TestADryRunInTheEnvironmentKeepsEveryCommandFromWriting(t *testing.T) {
	s := simulated(t)
	s.env = append(s.env, "OSGITOPS_DRY_RUN=true", "OSGITOPS_DRFIT=report")
	s.repo.Commit("Add", "a.yaml", network("a"))
	require.Regexp(t, "(?s)did you mean OSGITOPS_DRIFT.*this is a dry run", s.run(0, "run", "--once").err.String())
	require.Contains(t, s.run(1, "apply", "--yes", s.repo.Work).err.String(), "dry-run is set")
	require.Contains(t, s.run(1, "destroy", "--yes").err.String(), "dry-run is set")
	require.Zero(t, s.writes())
}

func TestApplyAsksHoldsAndTakesACode(t *testing.T) {
	s := simulated(t)
	write := func(manifests string) { gittest.Write(t, filepath.Join(s.repo.Work, "a.yaml"), manifests) }
	write(network("a") + network("safe", "protect: true") + rig.Doc("Volume/old", "size: 1"))
	require.Contains(t, s.run(0, "plan", s.repo.Work).err.String(), "may differ")
	require.NoDirExists(t, filepath.Join(s.home, ".local"), "plan makes no state")
	require.Regexp(t, `(?s)owner "test" in project "`+s.Name+`"\?.*--yes`, s.run(1, "apply", s.repo.Work).err.String())
	require.Contains(t, s.run(0, "destroy").out.String(), `there is nothing of owner "test"`)
	require.Contains(t, s.run(1, "destroy", "now").err.String(), "--help")
	require.Zero(t, s.writes())
	require.Contains(t, s.run(0, "apply", "--yes", s.repo.Work).out.String(), "3 created")
	s.run(0, "apply", s.repo.Work)
	require.Empty(t, s.run(0, "plan", "--exit-code", s.repo.Work).err.String())

	write(network("a") + network("safe") + rig.Doc("Volume/new", "size: 1"))
	held := s.run(3, "apply", "--yes", s.repo.Work)
	code := codeIn(t, held.out.String())
	require.Contains(t, held.err.String(), "--approve "+code)
	require.Contains(t, s.run(3, "apply", "--yes", "--approve", "0123456789ab", s.repo.Work).err.String(), "matches no held steps")
	require.Empty(t, s.run(0, "apply", "--yes", "--approve", code, s.repo.Work).err.String())

	gittest.Write(t, filepath.Join(s.home, ".local/state/osgitops/test.db"), "garbage")
	destroy := s.run(3, "destroy", "--yes")
	require.Contains(t, destroy.err.String(), "set aside")
	require.Regexp(t, `- Volume/new +1 GiB`, destroy.out.String())
	require.Equal(t, []string{"networks safe"}, s.Census())
}

func TestAnInterruptedApplyIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.New(t, rig.Options{Simulator: &simulator.Options{BootTime: time.Hour}}))
	s.repo.Commit("Add", "a.yaml", rig.Example("web"))
	p := s.start("apply", "--yes", s.repo.Work)
	eventually(t, func() bool { return len(s.Sim.Objects(s.Name, "servers")) == 1 })
	require.Contains(t, s.run(1, "destroy", "--yes").err.String(), fmt.Sprint("in use by process ", p.Process.Pid))
	require.NoError(t, p.Process.Signal(syscall.SIGINT))
	require.Contains(t, p.exits(1).err.String(), "interrupted; the next run finishes")
	require.NotContains(t, p.out.String(), "interrupted")
	require.NotContains(t, s.run(0, "plan", s.repo.Work).out.String(), "+ Server/web")
}
