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
	requests, looks atomic.Int64
}

func startDaemon(b *testing.B, p *rig.Project, args ...string) *daemon {
	d := &daemon{}
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if d.requests.Add(1); strings.HasSuffix(r.Path, "/routers") {
			d.looks.Add(1)
		}
		return forward()
	})
	cmd := command(p, build(b), append([]string{"run", "--listen", "127.0.0.1:0"}, args...)...)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	d.pid = cmd.Process.Pid
	return d
}

func await(b *testing.B, done func() bool) {
	require.Eventually(b, done, time.Minute, time.Millisecond)
}

// BenchmarkSaveToFirstCall times a saved file under --dir until the cloud hears of it.
func BenchmarkSaveToFirstCall(b *testing.B) {
	p, dir := rig.Simulated(b), b.TempDir()
	d := startDaemon(b, p, "--dir", dir, "--interval", "1h")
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
	d := startDaemon(b, p, "--repo", repo.Bare, "--interval", "1h", "--git-interval", "1h", "--listen", free.Addr().String(),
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

// BenchmarkIdleDaemon gives the peak memory of one that has built the shop example from Git, and checked it 200 times.
func BenchmarkIdleDaemon(b *testing.B) {
	p, repo := rig.Simulated(b), gittest.New(b)
	repo.Commit("Add the shop", "shop.yaml", rig.Example("tiers"))
	d := startDaemon(b, p, "--repo", repo.Bare, "--interval", "50ms")
	for b.Loop() {
		await(b, func() bool { return d.looks.Load() > 200 })
		b.ReportMetric(peakMB(d.pid), "peak-MB")
	}
	require.Len(b, p.Sim.Objects(p.Name, "servers"), 4)
}
