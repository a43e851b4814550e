// Package bench measures osgitops on the simulator; docs/performance.md has the figures. Only request counts are tests.
package bench

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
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

// build makes the program without cgo, as a release is made.
func build(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "osgitops")
	cmd := exec.Command("go", "build", "-trimpath", "-o", binary, "../../cmd/osgitops")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", output)
	return binary
}

func command(p *rig.Project, binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, append(args, "--owner", p.Owner, "--cloud", p.Cloud, "--state", p.StateFile)...)
	cmd.Env = []string{"OS_CLIENT_CONFIG_FILE=" + p.CloudsFile}
	return cmd
}

// BenchmarkVersion measures the least that any command costs: starting the program and its libraries.
func BenchmarkVersion(b *testing.B) {
	binary := build(b)
	measureCommands(b, func() *exec.Cmd { return exec.Command(binary, "version") })
}

// BenchmarkScale takes an estate that exists through each phase of a pass that has nothing to do. A phase's growth is its processor
// time divided by that for the smallest estate.
func BenchmarkScale(b *testing.B) {
	binary := build(b)
	smallest := map[string]float64{}
	for _, n := range []int{2_000, 10_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			phase := func(name string, measure func(*testing.B) float64) {
				b.Run(name, func(b *testing.B) {
					seconds := measure(b)
					smallest[name] = cmp.Or(smallest[name], seconds)
					b.ReportMetric(seconds/smallest[name], "growth")
				})
			}
			e := buildEstate(b, n)
			phase("read", e.read)
			phase("list", e.list)
			phase("plan", e.plan)
			phase("lookups", e.lookUp)
			phase("state", e.writeState)
			phase("report", e.publish)
			phase("command", func(b *testing.B) float64 { return e.planCommand(b, binary) })
		})
	}
}

// builtEstate is an estate that a pass has made. Each of its methods measures one phase, and returns the processor time.
type builtEstate struct {
	*rig.Project
	files   []string
	desired []*resource.Resource
	records resource.Records
	result  *reconcile.Result
}

func buildEstate(b *testing.B, n int) builtEstate {
	p := rig.New(b, rig.Options{Simulator: &simulator.Options{NoRequestLog: true}})
	p.Executor.Tick = 10 * time.Millisecond
	p.Executor.WaitTimeout = time.Hour
	files := estate(n)
	desired := p.Load(files...)
	result, err := p.Pass(b.Context(), reconcile.Request{Desired: desired})
	require.NoError(b, err)
	require.Empty(b, rig.Troubles(result.Last))
	return builtEstate{Project: p, files: files, desired: desired, records: p.Store.Records(), result: result}
}

func (e builtEstate) read(b *testing.B) float64 {
	return measureCalls(b, func() { e.Load(e.files...) })
}

// list takes a snapshot. The simulator repeats the replies that it gave to a first one, so that its own work does not count.
func (e builtEstate) list(b *testing.B) float64 {
	var replies sync.Map
	e.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		key := r.Service + r.Path + "?" + r.Query.Encode()
		reply, known := replies.Load(key)
		if !known {
			reply = forward()
			replies.Store(key, reply)
		}
		return reply.(*simulator.Reply)
	})
	defer e.Sim.SetHook(nil)
	list := func() {
		empty := &resource.Snapshot{Projects: e.result.Snapshot.Projects, Listings: map[resource.Scope]resource.Listing{}}
		e.Complete(b.Context(), empty, e.desired, e.records)
	}
	list()
	return measureCalls(b, list)
}

func (e builtEstate) plan(b *testing.B) float64 {
	return measureCalls(b, func() {
		planner.Compute(planner.Input{Kinds: e.Kinds, Owner: e.Owner, Desired: e.desired, Snapshot: e.result.Snapshot, Records: e.records})
	})
}

// lookUp is no phase, but a yardstick for their growth. It only looks up each resource's record and object in maps, which is linear
// work. It grows faster than the estate all the same, since a large one does not fit the processor's caches.
func (e builtEstate) lookUp(b *testing.B) float64 {
	objects := map[string]*resource.Object{}
	for _, listing := range e.result.Snapshot.Listings {
		for _, object := range listing.Objects {
			objects[object.ID] = object
		}
	}
	return measureCalls(b, func() {
		for range 10 {
			for _, r := range e.desired {
				if objects[e.records[r.Key].ID] == nil {
					b.Fatalf("%s has no object", r.Key)
				}
			}
		}
	})
}

// writeState writes the whole state file anew.
func (e builtEstate) writeState(b *testing.B) float64 {
	return measureCalls(b, func() {
		_ = os.Remove(e.StateFile)
		store, err := statestore.Open(e.StateFile, e.Owner)
		require.NoError(b, err)
		require.NoError(b, store.Put(e.records))
		require.NoError(b, store.Close())
	})
}

// publish makes the whole status branch anew, and pushes it. The remote is served over HTTPS, so that git's own work does not count.
func (e builtEstate) publish(b *testing.B) float64 {
	repo := gittest.New(b)
	repo.Commit("Start", "README.md", "")
	server := repo.ServeHTTPS("secret")
	return measureCalls(b, func() {
		git, err := source.NewGit(source.Options{
			URL: server.URL, CAFile: server.CAFile, TokenFile: server.TokenFile, StatusBranch: "osgitops/status/" + rand.Text(),
		})
		require.NoError(b, err)
		files := report.BranchFiles(report.Summarize(report.Input{Owner: e.Owner, Plan: e.result.Last}))
		_, err = git.Publish(b.Context(), files, "Apply", func([]byte, bool) ([]byte, bool) { return nil, true })
		require.NoError(b, err)
	})
}

// planCommand measures the whole of `osgitops plan`: the files, the state that writeState has left, the listings and the plan.
func (e builtEstate) planCommand(b *testing.B, binary string) float64 {
	dir := b.TempDir()
	for i, text := range e.files {
		require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
	}
	return measureCommands(b, func() *exec.Cmd { return command(e.Project, binary, "plan", "--exit-code", dir) })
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
