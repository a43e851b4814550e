package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// daemon is the built program, running, with a count of the requests that it has sent.
type daemon struct {
	pid             int
	stop            func()
	requests, looks atomic.Int64
}

func startDaemon(b *testing.B, p *rig.Project, binary string, args ...string) *daemon {
	d := &daemon{}
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if d.requests.Add(1); strings.HasSuffix(r.Path, "/routers") {
			d.looks.Add(1)
		}
		return forward()
	})
	cmd := command(p, binary, append([]string{"run", "--listen", "127.0.0.1:0"}, args...)...)
	require.NoError(b, cmd.Start())
	d.stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
	b.Cleanup(d.stop)
	d.pid = cmd.Process.Pid
	return d
}

func await(b *testing.B, done func() bool) {
	require.Eventually(b, done, time.Minute, time.Millisecond)
}

// BenchmarkSaveToFirstCall times a saved file under --dir until the cloud hears of it.
func BenchmarkSaveToFirstCall(b *testing.B) {
	p, dir := rig.Simulated(b), b.TempDir()
	d := startDaemon(b, p, build(b), "--dir", dir, "--interval", "1h")
	await(b, func() bool { return d.looks.Load() > 0 })
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		time.Sleep(500 * time.Millisecond) // the last pass ends
		before := d.requests.Load()
		b.StartTimer()
		require.NoError(b, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(rig.Doc("Network/a", fmt.Sprint("description: v", i))), 0o600))
		await(b, func() bool { return d.requests.Load() > before })
	}
}

// BenchmarkWebhookToFirstCall times a webhook after a push, with the fetch from a local remote, until the cloud hears of it.
func BenchmarkWebhookToFirstCall(b *testing.B) {
	p, repo := rig.Simulated(b), gittest.New(b)
	repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	require.NoError(b, free.Close())
	d := startDaemon(b, p, build(b), "--repo", repo.Bare, "--interval", "1h", "--git-interval", "1h", "--listen", free.Addr().String(),
		"--webhook-secret-file", gittest.Write(b, filepath.Join(b.TempDir(), "secret"), "secret"))
	await(b, func() bool { return d.looks.Load() > 0 })
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		repo.Commit("Change", "a.yaml", rig.Doc("Network/a", fmt.Sprint("description: v", i)))
		time.Sleep(500 * time.Millisecond) // the last pass ends
		before := d.requests.Load()
		hook, err := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://"+free.Addr().String()+"/webhook", nil)
		require.NoError(b, err)
		hook.Header.Set("X-Gitlab-Token", "secret")
		b.StartTimer()
		reply, err := http.DefaultClient.Do(hook)
		require.NoError(b, err)
		require.NoError(b, reply.Body.Close())
		await(b, func() bool { return d.requests.Load() > before })
	}
}

// shopServers is the number of servers in the two stacks of the shop example.
const shopServers = 8

// BenchmarkIdleDaemon gives the peak memory of one that has built the shop example from Git, and checked it 200 times.
func BenchmarkIdleDaemon(b *testing.B) {
	binary := build(b)
	var peaks, private []float64
	for b.Loop() {
		p := rig.Simulated(b)
		files := []string{"shop.yaml", p.UseExample("shop")}
		for name, template := range p.Files {
			files = append(files, name, template)
		}
		repo := gittest.New(b)
		repo.Commit("Add the shop", files...)
		d := startDaemon(b, p, binary, "--repo", repo.Bare, "--interval", "50ms",
			"--age-key-file", p.AgeKeyFile, "--secret-key-file", p.SecretKey.File)
		await(b, func() bool { return len(p.Sim.Objects(p.Name, "servers")) == shopServers })
		built := d.looks.Load()
		await(b, func() bool { return d.looks.Load() > built+200 })
		peaks = append(peaks, peakMB(d.pid))
		private = append(private, privateMB(d.pid))
		d.stop()
	}
	b.ReportMetric(median(peaks), "peak-MB")
	b.ReportMetric(median(private), "private-MB")
}
