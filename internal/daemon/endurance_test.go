package daemon

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// Every 50 passes bring a commit, a change by hand, and 5 passes in which a tenth of all requests fail.
func TestPassesWithCommitsAndFaultsLeaveEverythingFlat(t *testing.T) {
	passes := 50
	if os.Getenv("THOROUGH") != "" {
		passes = 10_000
	}
	f := newFixture(t, simulator.Options{NoRequestLog: true})
	base := rig.Doc("Network/a", "") + rig.Doc("Volume/v", "size: 1")
	f.repo.Commit("Add", "a.yaml", base)
	var faulty atomic.Bool
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if reply := forward(); !faulty.Load() || r.Service == simulator.Identity || rand.N(10) > 0 {
			return reply
		}
		return []*simulator.Reply{nil, {Status: http.StatusServiceUnavailable}, {Status: http.StatusOK, Body: []byte("<html>")}}[rand.N(3)]
	})
	passed := make(chan *report.Status, 1)
	f.set.Interval, f.options.Reported = time.Nanosecond, func(status *report.Status, _ []report.Step) {
		select {
		case passed <- status:
		default:
		}
	}
	d, commits := f.start(), 0
	after := func(passes int) (heap uint64, goroutines, files int, state int64) {
		for i := range passes {
			if faulty.Store(i%50 < 5); i%50 == 0 {
				commits++
				f.repo.Commit("Change", "a.yaml", base+rig.Doc(fmt.Sprint("SecurityGroup/g", commits), "rules: [{protocol: tcp, ports: 22}]"))
				d.fetches.send()
			} else if i%50 == 25 {
				f.Sim.Patch("networks", f.Sim.Objects(f.Name, "networks")[0]["id"].(string), map[string]any{"name": "changed"})
			}
			<-passed
		}
		require.Eventually(t, func() bool {
			status := <-passed
			return status.State == report.Synced && strings.Contains(string(status.JSON()), fmt.Sprintf(`"g%d"`, commits))
		}, time.Minute, time.Millisecond)
		var persisted runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&persisted)
		open, _ := os.ReadDir("/dev/fd")
		info, err := os.Stat(f.StateFile)
		require.NoError(t, err)
		t.Logf("after %d commits: heap %d, goroutines %d, files %d, state %d", commits, persisted.HeapAlloc, runtime.NumGoroutine(), len(open), info.Size())
		return persisted.HeapAlloc, runtime.NumGoroutine(), len(open), info.Size()
	}
	heap, goroutines, files, state := after(max(passes/20, 30))
	heapLater, goroutinesLater, filesLater, stateLater := after(passes)
	require.Less(t, heapLater, heap+4<<20)
	require.Less(t, goroutinesLater, goroutines+80, "a pass is under way at both counts")
	require.Less(t, filesLater, files+50)
	require.LessOrEqual(t, stateLater, 2*state, "bbolt grows by doubling")
}
