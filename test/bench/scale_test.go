// Package bench measures osgitops on the simulator; docs/performance.md has the figures. Only request counts are tests.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

var ground = rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/16")

// estate returns files with about n manifests. Each ten are a security group, a volume, four ports and four servers, and
// have nine parts between them.
func estate(n int) (files []string) {
	files = []string{ground}
	for i := range n / 10 {
		text := rig.Doc(fmt.Sprint("SecurityGroup/g", i), "rules: [{protocol: tcp, ports: [22, 443]}]") + rig.Doc(fmt.Sprint("Volume/v", i), "size: 1")
		for j, volumes := range []string{fmt.Sprint("v", i), "", "", ""} {
			name := fmt.Sprint("s", i, "-", j)
			text += rig.Doc("Port/"+name, fmt.Sprintf("network: n, securityGroups: [g%d]", i)) +
				rig.Doc("Server/"+name, fmt.Sprintf("flavor: m1.tiny, image: debian-12, ports: [%s], volumes: [%s]", name, volumes))
		}
		files = append(files, text)
	}
	return files
}

func TestAnIdlePassCostsTheSameRequestsHoweverLargeTheEstate(t *testing.T) {
	requests := func(n int) int {
		p, text := rig.Simulated(t), strings.Join(estate(n), "")
		p.Apply(text)
		before := p.Requests()
		p.Idle(text)
		return p.Requests() - before
	}
	small := requests(10)
	require.Equal(t, small, requests(500))
	require.LessOrEqual(t, small, 15)
}

func TestBuildingSendsOneWriteForEachObjectOrBatch(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(strings.Join(estate(10), ""))
	// The network, the subnet, the group, its rules, the volume, its stamp, the ports, four servers and the attachment.
	require.Equal(t, 12, p.Writes())
}

func build(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "osgitops")
	output, err := exec.Command("go", "build", "-o", binary, "../../cmd/osgitops").CombinedOutput()
	require.NoError(b, err, "%s", output)
	return binary
}

func command(p *rig.Project, binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, append(args, "--owner", p.Owner, "--cloud", p.Cloud, "--state", p.StateFile)...)
	cmd.Env = []string{"OS_CLIENT_CONFIG_FILE=" + p.CloudsFile}
	return cmd
}

// BenchmarkScale takes an estate that exists through each stage of a pass that has nothing to do.
func BenchmarkScale(b *testing.B) {
	binary := build(b)
	for _, n := range []int{2_000, 10_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			p, files := rig.New(b, rig.Options{Simulator: &simulator.Options{NoRequestLog: true}}), estate(n)
			p.Executor.Tick, p.Executor.WaitTimeout = 10*time.Millisecond, time.Hour
			desired := p.Load(files...)
			result, err := p.Pass(b.Context(), reconcile.Request{Desired: desired})
			require.NoError(b, err)
			require.Empty(b, rig.Troubles(result.Last))
			records := p.Store.Records()

			b.Run("read", func(b *testing.B) {
				for b.Loop() {
					p.Load(files...)
				}
			})
			b.Run("observe", func(b *testing.B) { // with the simulator's own time
				for b.Loop() {
					p.Complete(b.Context(), &resource.Snapshot{Projects: result.Snapshot.Projects, Listings: map[resource.Scope]resource.Listing{}}, desired, records)
				}
			})
			b.Run("plan", func(b *testing.B) {
				for b.Loop() {
					planner.Compute(planner.Input{Kinds: p.Kinds, Owner: p.Owner, Desired: desired, Snapshot: result.Snapshot, Records: records})
				}
			})
			b.Run("state", func(b *testing.B) {
				for b.Loop() {
					_ = os.Remove(p.StateFile)
					store, err := statestore.Open(p.StateFile, p.Owner)
					require.NoError(b, err)
					require.NoError(b, store.Put(records))
					require.NoError(b, store.Close())
				}
			})
			b.Run("report", func(b *testing.B) { publish(b, result.Last) })
			b.Run("command", func(b *testing.B) { planCommand(b, p, binary, files) })
		})
	}
}

// publish makes the whole status branch anew, and pushes it.
func publish(b *testing.B, plan *planner.Plan) {
	repo := gittest.New(b)
	repo.Commit("Start", "README.md", "")
	for i := 0; b.Loop(); i++ {
		git, err := source.NewGit(source.Options{URL: repo.Bare, StatusBranch: fmt.Sprint("osgitops/status/", i)})
		require.NoError(b, err)
		files := report.BranchFiles(report.Summarize(report.Input{Owner: "test", Plan: plan}))
		_, err = git.Publish(b.Context(), files, "Apply", func([]byte, bool) ([]byte, bool) { return nil, true })
		require.NoError(b, err)
	}
}

// planCommand measures the whole of `osgitops plan`: the files, the state, the listings and the plan.
func planCommand(b *testing.B, p *rig.Project, binary string, files []string) {
	dir := b.TempDir()
	for i, text := range files {
		require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
	}
	for b.Loop() {
		measure(b, command(p, binary, "plan", "--exit-code", dir))
	}
}

// measure runs a command, and reports its processor time and its peak memory.
func measure(b *testing.B, cmd *exec.Cmd) {
	require.NoError(b, cmd.Start())
	// The peak that the kernel reports at a child's exit is never below that of the process which started it.
	var peak float64
	for now := peakMB(cmd.Process.Pid); now > 0; now = peakMB(cmd.Process.Pid) {
		peak = now
		time.Sleep(5 * time.Millisecond)
	}
	require.NoError(b, cmd.Wait())
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(peak, "peak-MB")
}

// peakMB is the most memory that a running process has held, or 0 once it has ended.
func peakMB(pid int) float64 {
	var kilobytes float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &kilobytes)
	return kilobytes / 1000
}

// BenchmarkThousandMachines compares a build with the least time that the order of its steps and the limit on concurrency allow.
func BenchmarkThousandMachines(b *testing.B) {
	const machines, latency, boot = 1000, 50 * time.Millisecond, 5 * time.Second
	for b.Loop() {
		b.StopTimer()
		p := rig.New(b, rig.Options{Simulator: &simulator.Options{Latency: latency, BootTime: boot, NoRequestLog: true}, Durable: true})
		p.Executor = executor.Options{}
		desired := p.Load(ground + rig.Doc("MachineGroup/m", fmt.Sprintf("replicas: %d, template: {flavor: m1.tiny, image: debian-12, subnet: n}", machines)))
		b.StartTimer()
		start := time.Now()
		result, err := p.Pass(b.Context(), reconcile.Request{Desired: desired})
		took := time.Since(start)
		require.NoError(b, err)
		require.Empty(b, rig.Troubles(result.Last))

		// One after another: the login, the listings, the quotas, the network, the subnet and the first ports; the servers'
		// creates, as many at once as the limit allows; the last boot; the read that sees it, and the listings that confirm.
		creates := (machines + executor.DefaultConcurrency - 1) / executor.DefaultConcurrency
		bound := time.Duration(6+creates+2)*latency + boot
		b.ReportMetric(float64(took)/float64(bound), "x-bound")
		b.ReportMetric(bound.Seconds(), "bound-s")
		b.ReportMetric(float64(p.Requests()), "requests")
	}
}
