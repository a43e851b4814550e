//go:build lab

package page_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// installation is a daemon on a simulated cloud, with its page in a tab.
type installation struct {
	*tab
	cloud    *rig.Project
	repo     *gittest.Repo
	settings *config.Settings
	stop     func()
}

// install commits manifests, and waits until the page says that they are applied.
func install(t *testing.T, manifests string) (i *installation, commit string) {
	i = &installation{tab: newTab(t), cloud: rig.Simulated(t), repo: gittest.New(t), settings: config.Defaults()}
	s := i.settings
	s.Owner, s.State, s.Repo, s.Listen = "prod", i.cloud.StateFile, i.repo.Bare, "127.0.0.1:0"
	s.Cloud, s.CloudsFile, s.Interval, s.GitInterval = i.cloud.Cloud, i.cloud.CloudsFile, time.Hour, 100*time.Millisecond
	s.StatusBranch = config.None
	commit = i.push("Begin", manifests)
	i.start()
	i.await("#state", "synced")
	return i, commit
}

// start runs the daemon, and opens its page.
func (i *installation) start() {
	d, err := daemon.New(daemon.Options{
		Settings: func() (*config.Settings, error) { return i.settings, nil }, Log: io.Discard, Getenv: func(string) string { return "" }, Tick: time.Millisecond,
	})
	require.NoError(i.t, err)
	ctx, cancel := context.WithCancel(i.t.Context())
	require.NoError(i.t, d.Bind(ctx))
	ended := make(chan error, 1)
	go func() { ended <- d.Run(ctx) }()
	i.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(i.t, <-ended)
		require.NoError(i.t, d.Close())
	})
	i.t.Cleanup(i.stop)
	i.open("http://" + d.Address())
}

// push returns the commit as the page shows it.
func (i *installation) push(message, manifests string) string {
	return report.Short(i.repo.Commit(message, "all.yaml", manifests))
}

// stall has the cloud keep the requests that match waiting until release is called.
func (i *installation) stall(match func(*simulator.Request) bool) (release func()) {
	released, release := context.WithCancel(i.t.Context())
	i.cloud.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if match(r) {
			<-released.Done()
		}
		return forward()
	})
	return release
}

func network() string {
	return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.20.0.0/24")
}

func TestThePageNamesTheEnforcedCommitAndTheApprovalThatWaitsForARejectedOne(t *testing.T) {
	before := network() + rig.Doc("Machine/db", "flavor: m1.small, image: debian-12, subnet: n")
	after := strings.Replace(before, "debian-12", "ubuntu-24.04", 1)
	i, _ := install(t, before)
	held := i.push("Move to Ubuntu", after)
	i.await("#state", "held")
	trailer := i.text("#approve code")

	broken := i.push("Break it", "kind: [")
	i.await("#revision", broken+" was rejected, and none of it was applied. "+held+" is still enforced")
	require.NotContains(t, i.text("#revision"), "not applied in full")

	i.push("Approve\n\n"+trailer, "kind: [")
	i.await("#attention", "The approval "+strings.Fields(trailer)[1]+" was seen, and waits for ")
	require.NotContains(t, i.text("#attention"), "To approve")
	i.photograph("rejected")

	i.push("Mend it", after)
	i.await("#state", "synced")
	require.Contains(t, i.text(rowOf("Machine/db")), "m1.small, ubuntu-24.04")
}

func TestThePageSaysWhatIsPendingAndHowOldItIsWhileTheCloudHangs(t *testing.T) {
	i, _ := install(t, network())
	require.Regexp(t, `^The cloud was last read \d+s ago\.$`, i.text("#age"))
	release := i.stall(func(*simulator.Request) bool { return true })
	pushed := i.push("Add a network", network()+rig.Doc("Network/other", ""))
	i.await("#revision", pushed+" is pending")
	require.NotContains(t, i.eval("document.title"), "synced")

	i.stop()
	i.refresh()
	require.Equal(t, "prod: no answer · osgitops", i.eval("document.title"))
	i.start()
	i.await("#revision", pushed+" is pending")
	i.await("#age.doubtful", `last read at most \d+s ago\. The daemon has been waiting for the cloud for [1-9]\d*s`)
	require.Equal(t, "progressing", i.text("#state"))
	i.photograph("pending")

	release()
	i.await("#state", "synced")
	require.Regexp(t, pushed+`[^.]*applied in full$`, i.text("#revision"))
}

func TestThePageFollowsARoll(t *testing.T) {
	group := func(image string) string {
		return network() + rig.Doc("MachineGroup/worker", "replicas: 140, maxUnavailable: 47, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
	}
	i, _ := install(t, group("debian-12"))
	var old []string
	for _, server := range i.cloud.Sim.Objects(i.cloud.Name, "servers") {
		old = append(old, fmt.Sprint(server["id"]))
	}
	i.click(rowOf("MachineGroup/worker") + " summary")
	i.click(rowOf("Machine/worker-1") + " summary")
	const top = `document.querySelector("[data-key='Machine/worker-1']").getBoundingClientRect().top`
	wasAt := i.eval(top)

	var creates atomic.Int64
	release := i.stall(func(r *simulator.Request) bool {
		return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers") && creates.Add(1) > 94
	})
	i.push("Move to Ubuntu", group("ubuntu-24.04"))
	i.await("#progress", "MachineGroup/worker: 94 of 140 machines")
	require.Contains(t, i.text(rowOf("MachineGroup/worker")), "94 ready, 46 waiting")
	require.InDelta(t, wasAt, i.eval(top), 1)
	require.Regexp(t, `^Not done yet\s+46 steps`, i.text("#pending"))
	i.photograph("roll")
	i.cloud.Eventually("no row has the ID of a server that is gone", func() bool {
		i.refresh()
		rows := i.eval(`document.getElementById("rows").textContent`).(string)
		return !slices.ContainsFunc(old, func(id string) bool { return strings.Contains(rows, id) })
	})

	release()
	i.await(rowOf("MachineGroup/worker"), `140 machines: m1.tiny, ubuntu-24.04\s+140 ready`)
	require.InDelta(t, wasAt, i.eval(top), 1)
	require.Len(t, i.filter("10.20.0.3"), 1)
}
