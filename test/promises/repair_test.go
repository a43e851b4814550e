package promises

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// ward is a project with MachineGroup/m behind a load balancer. A test changes the fields to change the manifests.
type ward struct {
	*rig.Project
	replicas                        int
	image, template, repair, policy string
	group, member                   string
}

// newWard applies a group that is repaired after five minutes, with the changes that adjust makes.
func newWard(t *testing.T, replicas int, adjust ...func(*ward)) *ward {
	w := &ward{Project: rig.Simulated(t), replicas: replicas, image: "debian-12", repair: "after: 5m"}
	w.Guards.Retry = false                   // as in the daemon
	w.Executor.WaitTimeout = 3 * time.Second // too short for a roll to look again at a check
	for _, change := range adjust {
		change(w)
	}
	w.Apply(w.text())
	return w
}

func withDisks(w *ward) { w.template = "rootVolume: {size: 5}, volumes: [{name: data, size: 1}]" }

func (w *ward) text() string {
	spec := fmt.Sprintf("replicas: %d, template: {flavor: m1.tiny, subnet: n, image: %s, %s}, ", w.replicas, w.image, w.template)
	if w.repair != "" {
		spec += "repair: {" + w.repair + "}, "
	}
	return ground + rig.Doc("MachineGroup/m", spec+w.group, w.policy) +
		rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, monitor: TCP, members: [{machineGroup: m, "+w.member+"}]}]")
}

func (w *ward) pass(codes ...string) *reconcile.Result { return w.Try(w.text(), codes...) }

// find returns the ID of the object with a name in one of the simulator's collections.
func (w *ward) find(collection, name string) string {
	for _, o := range w.Sim.Objects(w.Name, collection) {
		if o["name"] == name {
			return o["id"].(string)
		}
	}
	return ""
}

func (w *ward) breakServers(names ...string) {
	for _, name := range names {
		w.Sim.Patch("servers", w.find("servers", name), object{"status": "ERROR"})
	}
}

// patchMembers changes the load balancer's members that lead to some machines.
func (w *ward) patchMembers(fields object, names ...string) {
	plan := w.Plan(w.text())
	for _, name := range names {
		address := w.StatusOf(plan, "Port/"+name+"-0").Object.Addresses[0].IP
		members := w.Sim.Objects(w.Name, "members")
		i := slices.IndexFunc(members, func(m object) bool { return m["address"] == address })
		require.NotEqual(w.T, -1, i, "%s is no member", name)
		w.Sim.Patch("members", members[i]["id"].(string), fields)
	}
}

func (w *ward) failChecks(names ...string) {
	w.patchMembers(object{"operating_status": "ERROR"}, names...)
}
func (w *ward) passChecks(names ...string) {
	w.patchMembers(object{"operating_status": "ONLINE"}, names...)
}

func (w *ward) health() (records []resource.HealthRecord) {
	w.Store.Value("health", &records)
	return records
}

// elapse makes all that the state knows of the machines' health that much older.
func (w *ward) elapse(d time.Duration) {
	records := w.health()
	for i := range records {
		for _, at := range []*time.Time{&records[i].UnhealthySince, &records[i].AvailableSince} {
			if !at.IsZero() {
				*at = at.Add(-d)
			}
		}
	}
	require.NoError(w.T, w.Store.SetValue("health", records))
}

// afterAWhile runs a pass that notices how things are, and returns the one that follows six minutes later.
func (w *ward) afterAWhile() *reconcile.Result {
	require.Empty(w.T, repaired(w.pass()))
	w.elapse(6 * time.Minute)
	return w.pass()
}

// repaired returns the servers that a pass has made for a repair, in that order.
func repaired(result *reconcile.Result) (names []string) {
	for _, step := range result.Done {
		if step.Repair && step.Key.Kind == "Server" {
			names = append(names, step.Key.Name)
		}
	}
	return names
}

func (w *ward) assertLeft(result *reconcile.Result, name string, why planner.NotRepaired, message string) {
	w.T.Helper()
	status := w.StatusOf(result.Last, "Server/"+name)
	assert.Equal(w.T, why, status.NotRepaired, status.Message)
	assert.True(w.T, strings.HasPrefix(status.Message, "unhealthy, not repaired: "), status.Message)
	assert.Contains(w.T, status.Message, message)
}

func TestAMachineInErrorIsRepairedAndKeepsItsPortAndData(t *testing.T) {
	t.Parallel()
	w := newWard(t, 3, withDisks)
	before := w.pass()
	w.breakServers("m-1")

	waiting := w.pass()
	assert.Empty(t, waiting.Done)
	w.assertLeft(waiting, "m-1", planner.NotRepairedWaiting, "it has 5m to recover; OpenStack has it as ERROR")
	assert.WithinDuration(t, time.Now().Add(5*time.Minute), waiting.Last.Repairs.Due, time.Minute)
	assert.Zero(t, waiting.Last.Wake, "no pass waits for it")
	noted := w.health()
	assert.Empty(t, w.pass().First.Records)
	assert.Equal(t, noted, w.health(), "a further pass has nothing to store")

	w.elapse(4 * time.Minute)
	assert.Empty(t, w.pass().Done)
	w.elapse(time.Minute)
	after := w.Apply(w.text())
	assert.Equal(t, []string{"m-1"}, repaired(after))
	for name, kept := range map[string]bool{
		"Server/m-0": true, "Server/m-1": false, "Server/m-2": true, "Volume/m-1-root": false, "Volume/m-1-data": true, "Port/m-1-0": true,
	} {
		assert.Equal(t, kept, w.ID(before, name) == w.ID(after, name), name)
	}
	assert.Len(t, ids(w.Project, "volumes"), 6)
	assert.Len(t, ids(w.Project, "members"), 3)
	w.Idle(w.text())
}

func TestWithoutRepairNothingIsRepairedOrStored(t *testing.T) {
	t.Parallel()
	w := newWard(t, 2, func(w *ward) { w.repair = "" })
	w.repair = "after: 5m"
	w.Idle(w.text())
	w.repair = ""
	w.breakServers("m-0")
	w.failChecks("m-1")
	result := w.pass()
	assert.Equal(t, "OpenStack has it as ERROR", w.StatusOf(result.Last, "Server/m-0").Message)
	assert.Equal(t, planner.Ready, w.StatusOf(result.Last, "Server/m-1").State)
	assert.False(t, w.Store.Value("health", new(any)))
}

func TestTheWaitForARepairStartsAnew(t *testing.T) {
	for name, interrupt := range map[string]func(w *ward){
		"after a recovery": func(w *ward) {
			w.passChecks("m-0")
			w.pass()
			w.failChecks("m-0")
		},
		"with a lost state": func(w *ward) { w.LoseState() },
		"once few enough are unhealthy": func(w *ward) {
			w.failChecks("m-1")
			w.pass()
			w.passChecks("m-1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 2)
			w.failChecks("m-0")
			w.assertLeft(w.pass(), "m-0", planner.NotRepairedWaiting, "it fails the health check of LoadBalancer/l")
			w.elapse(time.Hour)
			interrupt(w)
			assert.Equal(t, []string{"m-0"}, repaired(w.afterAWhile()))
		})
	}
}

func TestAFailedListingIsNeitherIllHealthNorARecovery(t *testing.T) {
	t.Parallel()
	w := newWard(t, 4)
	w.failChecks("m-0")
	w.breakServers("m-1")
	w.pass()
	w.elapse(time.Hour)
	noted := w.health()
	for _, path := range []string{"/members", "/lbaas/pools", "/servers/detail", "/ports"} {
		w.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, path) {
				return &simulator.Reply{Status: http.StatusBadRequest}
			}
			return forward()
		})
		result := w.pass()
		require.NotEmpty(t, result.Last.Errors, path)
		assert.Empty(t, result.Done, path)
		assert.Equal(t, noted, w.health(), path)
	}
	w.Sim.SetHook(nil)
	assert.Equal(t, []string{"m-0", "m-1"}, repaired(w.pass()))
}

func TestWhatSomeoneHasTakenOutOfServiceIsNotRepaired(t *testing.T) {
	status := func(status string) func(*ward) {
		return func(w *ward) { w.Sim.Patch("servers", w.find("servers", "m-0"), object{"status": status}) }
	}
	for name, withdraw := range map[string]func(w *ward){
		"stopped": status("SHUTOFF"), "shelved": status("SHELVED_OFFLOADED"), "rescued": status("RESCUE"), "migrating": status("MIGRATING"),
		"stopped in Git":       func(w *ward) { w.template = "powerState: stopped" },
		"switched off by hand": func(w *ward) { w.patchMembers(object{"admin_state_up": false}, "m-0") },
		"drained in Git":       func(w *ward) { w.member = "weight: 0" },
		"not checked":          func(w *ward) { w.patchMembers(object{"operating_status": "OFFLINE"}, "m-0") },
		"in ERROR and switched off": func(w *ward) {
			w.patchMembers(object{"admin_state_up": false}, "m-0")
			w.breakServers("m-0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 1)
			w.Executor.WaitTimeout = 50 * time.Millisecond // a migration does not end
			id := w.find("servers", "m-0")
			w.failChecks("m-0")
			w.pass()
			w.elapse(time.Hour)
			withdraw(w)
			assert.Empty(t, repaired(w.afterAWhile()))
			assert.Equal(t, id, w.find("servers", "m-0"))
			assert.Empty(t, w.health())
		})
	}
}

func TestNoMachineIsRepairedWhileTooManyAreUnhealthy(t *testing.T) {
	for _, c := range []struct {
		replicas, unhealthy int
		share               string
		repairs             bool
	}{
		{1, 1, "", true}, {2, 1, "", true}, {2, 2, "", false}, {3, 2, "", false}, {4, 2, "", true},
		{2, 1, "49%", false}, {2, 2, "100%", true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			w := newWard(t, c.replicas, func(w *ward) {
				if c.share != "" {
					w.repair += ", maxUnhealthy: " + c.share
				}
			})
			names := []string{"m-0", "m-1"}[:c.unhealthy]
			w.failChecks(names...)
			result := w.afterAWhile()
			if c.repairs {
				assert.Equal(t, names, repaired(result))
				return
			}
			assert.Empty(t, result.Done)
			w.assertLeft(result, "m-0", planner.NotRepairedTooMany, fmt.Sprintf("%d of %d are unhealthy", c.unhealthy, c.replicas))
			assert.Equal(t, planner.Failed, w.StatusOf(result.Last, "Server/m-0").State)
		})
	}
}

func TestTheNextRepairWaitsUntilTheLastMachineIsAvailable(t *testing.T) {
	for concurrent, first := range map[int][]string{1: {"m-0"}, 2: {"m-0", "m-1"}} {
		t.Run(fmt.Sprint(concurrent), func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 3, withDisks)
			w.repair, w.group = fmt.Sprintf("after: 5m, maxUnhealthy: 100%%, maxConcurrent: %d", concurrent), "minReady: 1h"
			w.breakServers("m-0", "m-1", "m-2")
			root := w.find("volumes", "m-2-root")
			result := w.afterAWhile()
			assert.ElementsMatch(t, first, repaired(result))
			w.assertLeft(result, "m-2", planner.NotRepairedTurn, "it waits until Machine/m-0 has been repaired")
			assert.WithinDuration(t, time.Now().Add(time.Hour), result.Last.Repairs.Due, time.Minute)
			assert.Equal(t, root, w.find("volumes", "m-2-root"))
			assert.Len(t, ids(w.Project, "volumes"), 6)
			assert.Empty(t, w.pass().Done)

			w.group = ""
			assert.Len(t, repaired(w.Apply(w.text())), 3-concurrent)
		})
	}
}

func TestAMachineIsGivenUpAfterItsTriesAndTheNextGetsItsTurn(t *testing.T) {
	t.Parallel()
	w := newWard(t, 4, withDisks, func(w *ward) { w.repair += ", maxTries: 2" })
	w.Sim.FailServer("m-0", "No valid host was found.")
	w.breakServers("m-0", "m-1")
	servers := []string{w.find("servers", "m-0")}
	for range 2 {
		result := w.afterAWhile()
		require.NotContains(t, servers, w.find("servers", "m-0"))
		servers = append(servers, w.find("servers", "m-0"))
		w.assertLeft(result, "m-0", planner.NotRepairedWaiting, "No valid host was found.")
		w.assertLeft(result, "m-1", planner.NotRepairedTurn, "Machine/m-0")
	}
	result := w.afterAWhile()
	assert.Equal(t, []string{"m-1"}, repaired(result))
	w.assertLeft(result, "m-0", planner.NotRepairedGivenUp, "`osgitops replace Machine/m-0`")
	assert.Equal(t, servers[2], w.find("servers", "m-0"))
	assert.Len(t, ids(w.Project, "volumes"), 8)

	w.image = "ubuntu-24.04" // a change in Git brings new tries
	w.pass()
	changed := w.find("servers", "m-0")
	w.Sim.FailServer("m-0", "")
	assert.Equal(t, []string{"m-0"}, repaired(w.afterAWhile()))
	assert.NotEqual(t, changed, w.find("servers", "m-0"))
}

func TestTriesAreForgottenOnlyAfterAnHourOfHealth(t *testing.T) {
	t.Parallel()
	w := newWard(t, 1, func(w *ward) { w.repair += ", maxTries: 1" })
	w.failChecks("m-0")
	require.NotEmpty(t, repaired(w.afterAWhile()))

	w.elapse(50 * time.Minute)
	w.pass()
	w.failChecks("m-0")
	w.assertLeft(w.afterAWhile(), "m-0", planner.NotRepairedGivenUp, "repair.maxTries is 1")

	w.passChecks("m-0")
	w.pass()
	w.elapse(time.Hour)
	w.pass()
	assert.Empty(t, w.health())
	w.failChecks("m-0")
	assert.NotEmpty(t, repaired(w.afterAWhile()))
}

func TestARepairIsGuardedLikeAnyReplacement(t *testing.T) {
	for _, c := range []struct {
		name, policy, message string
		state                 planner.State
		arrange               func(w *ward)
	}{
		{name: "protect", policy: "protect: true", message: "it is protected", state: planner.Held},
		{name: "approve", policy: "replace: approve", message: "erases its local disks", state: planner.Held},
		{name: "pause", message: "policy.paused is set", state: planner.Paused, arrange: func(w *ward) { w.policy = "paused: true" }},
		{name: "quota", message: "quota exceeded for instances", state: planner.Failed, arrange: func(w *ward) { w.Sim.SetQuota(w.Name, "instances", 1) }},
		{name: "preflight", message: "deactivated", state: planner.Failed, arrange: func(w *ward) {
			w.Sim.Patch("images", w.StatusOf(w.Plan(w.text()), "Server/m-0").Object.Outputs["image"].(string), object{"status": "deactivated"})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 2, func(w *ward) { w.policy = c.policy })
			if c.arrange != nil {
				c.arrange(w)
			}
			w.breakServers("m-0")
			writes := w.Writes()
			result := w.afterAWhile()
			w.assertLeft(result, "m-0", planner.NotRepairedBlocked, c.message)
			assert.Equal(t, c.state, w.StatusOf(result.Last, "Server/m-0").State)
			assert.Equal(t, writes, w.Writes())
			assert.Zero(t, w.health()[0].Tries)
			assert.Equal(t, c.name == "approve", len(repaired(w.pass(result.Last.Approval))) == 1)
		})
	}
}

func TestARepairDoesNotDependOnTheDriftPolicy(t *testing.T) {
	t.Parallel()
	w := newWard(t, 2, withDisks, func(w *ward) { w.policy = "drift: report" })
	w.failChecks("m-0")
	result := w.afterAWhile()
	assert.Equal(t, []string{"m-0"}, repaired(result))
	assert.Len(t, ids(w.Project, "members"), 2)
	w.Idle(w.text())
}

func TestAServerThatNovaWillNotDeleteHoldsUpNoOtherRepair(t *testing.T) {
	for name, adjust := range map[string][]func(*ward){"on a local disk": nil, "with volumes": {withDisks}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 4, adjust...)
			locked, volumes := w.find("servers", "m-0"), len(ids(w.Project, "volumes"))
			w.Sim.Patch("servers", locked, object{"locked": true})
			w.breakServers("m-0", "m-1")
			names := repaired(w.afterAWhile())
			result := w.pass()
			assert.Equal(t, []string{"m-1"}, append(names, repaired(result)...))
			w.assertLeft(result, "m-0", planner.NotRepairedBlocked, "locked")
			made := ids(w.Project, "volumes")
			w.pass()
			assert.Equal(t, made, ids(w.Project, "volumes"), "no root volume is made for each try")

			w.Sim.Patch("servers", locked, object{"status": "ACTIVE", "locked": false})
			w.Guards.Retry = true
			w.Apply(w.text())
			assert.Equal(t, locked, w.find("servers", "m-0"), "one that has recovered stays")
			assert.Len(t, ids(w.Project, "volumes"), volumes)
		})
	}
}

func TestRepairsDoNotCarryOnARollThatHasStopped(t *testing.T) {
	t.Parallel()
	w := newWard(t, 4)
	old := []string{w.find("servers", "m-1"), w.find("servers", "m-2"), w.find("servers", "m-3")}
	w.Sim.FailServer("m-0", "the image does not boot")
	w.image = "ubuntu-24.04"
	w.pass()
	w.failChecks("m-1")
	var result *reconcile.Result
	for range 4 {
		result = w.afterAWhile()
	}
	w.assertLeft(result, "m-0", planner.NotRepairedGivenUp, "the image does not boot")
	w.assertLeft(result, "m-1", planner.NotRepairedBlocked, "waits its turn in the roll")
	assert.Equal(t, old, []string{w.find("servers", "m-1"), w.find("servers", "m-2"), w.find("servers", "m-3")})
}

func TestARepairNeedsNoSurge(t *testing.T) {
	t.Parallel()
	w := newWard(t, 2, func(w *ward) { w.group = "maxSurge: 1, maxUnavailable: 0" })
	w.failChecks("m-0")
	result := w.afterAWhile()
	assert.Equal(t, []string{"m-0"}, repaired(result))
	assert.NotContains(t, strings.Join(rig.Steps(result.Done), " "), "surge")
}

func TestARepairThatIsKilledAtAnyWriteIsFinishedAsOneTry(t *testing.T) {
	for _, after := range []bool{false, true} {
		t.Run(fmt.Sprint("after the write: ", after), func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 2, withDisks)
			kept := []string{w.find("ports", "m-0-0"), w.find("volumes", "m-0-data"), w.find("servers", "m-1")}
			for n, killed := 1, true; killed; n++ {
				server, root := w.find("servers", "m-0"), w.find("volumes", "m-0-root")
				require.NoError(t, w.Store.SetValue("health", nil))
				w.failChecks("m-0")
				w.pass()
				w.elapse(time.Hour)
				killed = w.Kill(w.text(), "", n, after)
				w.Apply(w.text())
				assert.NotContains(t, ids(w.Project, "servers"), server, "write %d", n)
				assert.NotContains(t, ids(w.Project, "volumes"), root, "write %d", n)
				assert.Equal(t, kept, []string{w.find("ports", "m-0-0"), w.find("volumes", "m-0-data"), w.find("servers", "m-1")})
				assert.Len(t, ids(w.Project, "volumes"), 4)
				assert.Len(t, ids(w.Project, "servers"), 2)
				require.Len(t, w.health(), 1)
				assert.Equal(t, 1, w.health()[0].Tries, "write %d", n)
			}
		})
	}
}

func TestAConfirmedPassRepairsNoMachineThatItsPlanLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWard(t, 2)
	w.breakServers("m-0", "m-1")
	w.assertLeft(w.afterAWhile(), "m-1", planner.NotRepairedTooMany, "2 of 2 are unhealthy")
	confirm := func(*planner.Plan) bool { return true }
	result, err := w.Pass(t.Context(), reconcile.Request{Desired: w.Load(w.text()), Guards: w.Guards, Replace: []string{"Machine/m-0"}, Confirm: confirm})
	require.NoError(t, err)
	assert.Contains(t, rig.Steps(result.Done), "replace Server/m-0")
	w.assertLeft(result, "m-1", planner.NotRepairedBlocked, "its repair was not in the plan that was shown")
	assert.Equal(t, []string{"m-1"}, repaired(w.pass()))
}
