package promises

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	onDebian    = "flavor: m1.tiny, image: debian-12"
	onUbuntu    = "flavor: m1.tiny, image: ubuntu-24.04"
	oneMore     = "maxSurge: 1, maxUnavailable: 0"
	andAllParts = ", rootVolume: {size: 1}, volumes: [{name: data, size: 1}], floatingIP: true"
)

// surging returns MachineGroup/web behind a balancer that only reports drift, so that no step of a roll can pass as a correction.
func surging(replicas int, settings, template string, policy ...string) string {
	return ground + rig.Doc2("MachineGroup/web", fmt.Sprintf("replicas: %d, %s, template: {subnet: n, %s}", replicas, settings, template), policy...) +
		rig.Doc("LoadBalancer/web", "subnet: n, listeners: [{port: 80, members: [{machineGroup: web}]}]", "drift: report")
}

// inService counts the balancer's members that are online and lead to a running server.
func inService(p *rig.Project) (count int) {
	running := map[any]bool{}
	for _, server := range p.Sim.Objects(p.Name, "servers") {
		running[server["id"]] = server["status"] == "ACTIVE" && server["OS-EXT-STS:task_state"] == nil
	}
	ports := p.Sim.Objects(p.Name, "ports")
	for _, member := range p.Sim.Objects(p.Name, "members") {
		leads := func(port object) bool {
			return running[port["device_id"]] && strings.Contains(fmt.Sprint(port["fixed_ips"]), fmt.Sprint("ip_address:", member["address"], " "))
		}
		if member["operating_status"] == "ONLINE" && member["provisioning_status"] == "ACTIVE" && slices.ContainsFunc(ports, leads) {
			count++
		}
	}
	return count
}

// watchService looks at the cloud after each write. What it returns gives the fewest members in service and the most servers so far.
func watchService(p *rig.Project) func() (fewest, most int) {
	var mu sync.Mutex
	fewest, most := inService(p), 0
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if !r.Writes() {
			return forward()
		}
		mu.Lock()
		defer mu.Unlock()
		reply := forward()
		fewest, most = min(fewest, inService(p)), max(most, len(ids(p, "servers")))
		return reply
	})
	return func() (int, int) {
		mu.Lock()
		defer mu.Unlock()
		return fewest, most
	}
}

// failMembersOf has the monitor fail the member of a machine from now on.
func failMembersOf(p *rig.Project, machine string) {
	p.Executor.WaitTimeout = 4 * time.Second // less than a roll waits between looks at a member
	p.Sim.SetHook(func(_ *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		for _, member := range p.Sim.Objects(p.Name, "members") {
			if strings.Contains(fmt.Sprint(member["name"]), ":"+machine+":") {
				p.Sim.Patch("members", member["id"].(string), object{"operating_status": "ERROR"})
			}
		}
		return forward()
	})
}

func surgeLeftovers(p *rig.Project) []string {
	return slices.DeleteFunc(p.Census(), func(line string) bool { return !strings.Contains(line, "surge") })
}

func TestARollWithASurgeKeepsItsMachinesInService(t *testing.T) {
	for name, c := range map[string]struct {
		replicas           int
		settings, from, to string
		fewest, most       int
	}{
		"a group of one":      {1, oneMore, onDebian, onUbuntu, 1, 2},
		"a group of three":    {3, oneMore, onDebian, onUbuntu, 3, 4},
		"volumes":             {2, oneMore, onDebian + andAllParts, onUbuntu + andAllParts, 2, 3},
		"a resize":            {2, oneMore, onDebian, "flavor: m1.small, image: debian-12", 2, 3},
		"two more":            {4, "maxSurge: 2, maxUnavailable: 0", onDebian, onUbuntu, 4, 6},
		"more than it has":    {1, "maxSurge: 5, maxUnavailable: 0", onDebian, onUbuntu, 1, 2},
		"one may be missing":  {3, "maxSurge: 1", onDebian, onUbuntu, 2, 4},
		"values of its own":   {2, oneMore, onDebian, onDebian + ", userData: '${{ self.name }} ${{ self.index }} ${{ self.address }}'", 2, 3},
		"no change that hurt": {2, oneMore, onDebian, onDebian + ", metadata: {tier: web}", 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, to := rig.Simulated(t), surging(c.replicas, c.settings, c.to)
			p.Apply(surging(c.replicas, c.settings, c.from))
			before, seen := p.Census(), watchService(p)
			p.Apply(to)
			fewest, most := seen()
			assert.Equal(t, c.fewest, fewest, "in service")
			assert.Equal(t, c.most, most, "servers")
			assert.Equal(t, before, p.Census())
			p.Idle(to)
		})
	}
}

func TestAPlanAndItsTallySayThatTheTemporaryMachineGoes(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(surging(2, oneMore, onDebian))
	result := p.Apply(surging(2, oneMore, onUbuntu))
	assert.Contains(t, p.StatusOf(result.First, "Machine/web-surge-0").Summary, "all of it is deleted when the roll is done")
	assert.Equal(t, "1 created, 1 updated, 2 replaced, 1 deleted. That destroyed 3 servers", report.Tally(report.Done(result.First, result.Last, result.Done)))
}

func TestASurgeStandsInForMachinesThatAreRebuilt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(surging(2, oneMore, onDebian+", rebuild: true"))
	servers, seen := ids(p, "servers"), watchService(p)
	p.Apply(surging(2, oneMore, onUbuntu+", rebuild: true"))
	fewest, most := seen()
	assert.Equal(t, []int{2, 3}, []int{fewest, most})
	assert.Equal(t, servers, ids(p, "servers"))
}

func TestAddingASurgeChangesNothingAndNoListShowsIt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	lists := rig.Doc2("Output/all", `value: "${{ Machine.map(name, name) + MachineGroup.web.machines.map(m, m.name) }}"`)
	p.Apply(surging(1, "maxSurge: 0", onDebian) + lists)
	p.Idle(surging(1, oneMore, onDebian) + lists)
	assert.Equal(t, []any{"web-0", "web-0"}, p.Plan(surging(1, oneMore, onUbuntu) + lists).Outputs[0].Value)
}

func TestNoOldMachineIsTouchedWhileTheNewOneIsNotAvailable(t *testing.T) {
	for _, settings := range []string{oneMore, "maxSurge: 1, maxUnavailable: 1"} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			p, old := rig.Simulated(t), surging(2, settings, onDebian+andAllParts)
			p.Apply(old)
			servers, volumes := ids(p, "servers"), ids(p, "volumes")
			failMembersOf(p, "web-surge-0")
			result := p.Try(surging(2, settings, onUbuntu+andAllParts))
			assert.Equal(t, "waits its turn in the roll: the temporary Server/web-surge-0 is not healthy yet", p.StatusOf(result.Last, "Server/web-0").Message)
			assert.Subset(t, ids(p, "servers"), servers)

			// Another try replaces only the temporary machine, and a revert removes it.
			done := rig.Steps(p.Try(surging(2, settings, onUbuntu+andAllParts+", userData: mended")).Done)
			assert.Contains(t, done, "replace Server/web-surge-0")
			p.Apply(old)
			assert.Equal(t, servers, ids(p, "servers"))
			assert.Equal(t, volumes, ids(p, "volumes"))
		})
	}
}

func TestATemporaryMachineThatFoundNoHostIsTriedAgain(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Hosts: 2}})
	text := func(replicas int, image string) string {
		return surging(replicas, oneMore+", antiAffinity: hard", image+", rootVolume: {size: 1}")
	}
	p.Apply(text(2, onDebian))
	servers := ids(p, "servers")
	result := p.Try(text(2, onUbuntu))
	assert.Contains(t, p.StatusOf(result.Last, "Server/web-surge-0").Message, "No valid host")
	assert.Subset(t, ids(p, "servers"), servers)
	assert.Empty(t, writes(p, func() { p.Guards.Retry = false; p.Try(text(2, onUbuntu)) }), "it backs off")

	p.Guards.Retry = true
	p.Try(text(1, onUbuntu)) // this frees a host, but may be too late for this try
	p.Apply(text(1, onUbuntu))
	assert.Len(t, ids(p, "servers"), 1)
	assert.NotSubset(t, servers, ids(p, "servers"))
}

func TestATemporaryMachineStaysUntilTheLastOneIsAvailable(t *testing.T) {
	t.Parallel()
	p, to := rig.Simulated(t), surging(1, oneMore, onUbuntu)
	p.Apply(surging(1, oneMore, onDebian))
	failMembersOf(p, "web-0")
	result := p.Try(to)
	require.Contains(t, rig.Steps(result.Done), "replace Server/web-0")
	assert.Equal(t, "it is temporary, and stays while Server/web-0 is not healthy yet", p.StatusOf(result.Last, "Server/web-surge-0").Message)

	// Neither a failed listing nor a change that waits for approval takes it out of service.
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == simulator.Compute && strings.Contains(r.Path, "/servers") {
			return &simulator.Reply{Status: http.StatusBadRequest}
		}
		return forward()
	})
	assert.Empty(t, writes(p, func() { p.Try(to) }))
	p.Sim.SetHook(nil)
	assert.Empty(t, writes(p, func() {
		plan := p.Try(surging(1, oneMore, onUbuntu+", userData: later", "replace: approve")).Last
		assert.Empty(t, plan.Later, "it is never going to get that change")
		assert.Contains(t, p.StatusOf(plan, "Server/web-surge-0").Message, "stays while Server/web-0 is not healthy yet")
	}))
	_, err := planner.Replaceable(p.Kinds, p.Load(to), "Machine/web-surge-0")
	assert.ErrorContains(t, err, "it exists only while MachineGroup/web rolls")

	for _, id := range ids(p, "members") {
		p.Sim.Patch("members", id, object{"operating_status": "ONLINE"})
	}
	assert.Empty(t, writes(p, func() { p.Try(surging(1, oneMore, onUbuntu, "paused: true")) }))
	p.Apply(to)
	assert.Empty(t, surgeLeftovers(p))
}

func TestASurgeAndAllThatTheRollAddsMustFitTheQuotaBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	p, to := rig.Simulated(t), surging(2, oneMore, "flavor: m1.medium, image: debian-12")
	p.Apply(surging(2, oneMore, onDebian))
	const medium = 2
	p.Sim.SetQuota(p.Name, "cores", 3*medium-1) // the surge alone would fit
	p.StaysUnwritten(to, "Server/web-surge-0", planner.Waiting, "quota exceeded for cores: the plan needs 4, and 3 of 5 are free")
	assert.Contains(t, p.StatusOf(p.Plan(to), "Server/web-0").Message, "the temporary Server/web-surge-0 cannot be made yet: quota exceeded")
	p.Sim.SetQuota(p.Name, "cores", 3*medium)
	p.Apply(to)
}

func TestTwoGroupsWithRoomForOneSurgeRollInTurn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := func(image string) string {
		image += ", rootVolume: {size: 1}"
		return surging(2, oneMore, image) + rig.Doc("MachineGroup/api", "replicas: 2, "+oneMore+", template: {subnet: n, "+image+"}")
	}
	p.Apply(text(onDebian))
	p.Sim.SetQuota(p.Name, "instances", 5)
	p.Sim.SetQuota(p.Name, "volumes", 5)
	assert.Subset(t, rig.Steps(p.Apply(text(onUbuntu)).Done), []string{"create Server/api-surge-0", "create Server/web-surge-0", "replace Server/web-1"})
}

func TestASurgeWaitsForTheApprovalOfItsRollAndNeedsNoneToGo(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 0
	// The group reads a machine that is held too, so the surge has steps that follow from a held one.
	text := func(image string) string {
		return surging(2, oneMore, onDebian+andAllParts+", userData: '${{ Machine.db.id }}'", "replace: approve", "onDelete: keep") +
			rig.Doc2("Machine/db", "subnet: n, "+image)
	}
	p.Apply(text(onDebian))
	before, seen := p.Census(), watchService(p)
	assert.Empty(t, writes(p, func() { p.Try(text(onUbuntu)) }))
	assert.Subset(t, rig.Steps(p.Approve(text(onUbuntu)).Done), []string{"replace Server/db", "replace Server/web-1", "delete Volume/web-surge-0-data"})
	fewest, _ := seen()
	assert.Equal(t, 2, fewest)
	assert.Equal(t, before, p.Census())
}

func TestATemporaryMachineGoesWhateverBecomesOfItsGroup(t *testing.T) {
	for name, next := range map[string]string{
		"maxSurge is taken out": surging(2, "maxSurge: 0", onUbuntu+andAllParts, "onDelete: keep"),
		"it shrinks to none":    surging(0, oneMore, onUbuntu+andAllParts, "onDelete: keep"),
		"it is protected":       surging(2, oneMore, onDebian+andAllParts, "protect: true"),
		"it is removed":         ground,
		"it is renamed": strings.NewReplacer(`name: "web"}`+"\npolicy: {re", `name: "front"}`+"\npolicy: {re", "machineGroup: web", "machineGroup: front").
			Replace(surging(2, oneMore, onUbuntu+andAllParts, "renamedFrom: web")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(surging(2, oneMore, onDebian+andAllParts, "onDelete: keep"))
			volumes := slices.DeleteFunc(p.Census(), func(line string) bool { return !strings.HasSuffix(line, "-data") })
			failMembersOf(p, "web-surge-0")
			p.Try(surging(2, oneMore, onUbuntu+andAllParts, "onDelete: keep"))
			require.Contains(t, surgeLeftovers(p), "volumes web-surge-0-data")
			p.Sim.SetHook(nil)
			for _, id := range ids(p, "members") {
				p.Sim.Patch("members", id, object{"operating_status": "ONLINE"})
			}
			p.Apply(next)
			assert.Empty(t, surgeLeftovers(p))
			assert.Len(t, ids(p, "floatingips"), 2)
			assert.Len(t, slices.DeleteFunc(p.Census(), func(line string) bool { return !strings.HasSuffix(line, "-data") }), len(volumes))
		})
	}
}

func TestASurgeTakesOverNothingThatWasMadeToLast(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	byHand := p.Make(client.Volume, "volumes", "volume", object{"name": "web-surge-0-data", "size": 1})
	p.Apply(surging(1, "maxSurge: 0", onDebian+andAllParts, "adopt: true") + rig.Doc2("Volume/web-surge-0-root", "size: 1"))
	to := surging(1, oneMore, onUbuntu+andAllParts, "adopt: true")
	assert.Empty(t, writes(p, func() {
		assert.Contains(t, p.StatusOf(p.Try(to).Last, "Server/web-0").Message, "its roll needs the name of Volume/web-surge-0-root for a temporary member")
	}))
	p.Try(to, p.Plan(to).Approval)
	p.Apply(to)
	assert.Contains(t, ids(p, "volumes"), byHand)
}

// Each kill has a project of its own. After it, either the roll is finished or its commit is reverted.
func TestAKillAndALostStateLeaveNoTemporaryMachineAndNoGapInService(t *testing.T) {
	from, to := surging(2, oneMore, onDebian+andAllParts), surging(2, oneMore, onUbuntu+andAllParts)
	stride := 5
	if os.Getenv("THOROUGH") != "" {
		stride = 1
	}
	for first, next := range []string{to, from} {
		t.Run(map[string]string{to: "finished", from: "reverted"}[next], func(t *testing.T) {
			t.Parallel()
			kills := 0
			for point, killed := first%stride, true; killed && !t.Failed(); point += stride {
				t.Run("", func(t *testing.T) {
					p, _ := journey{from: from, to: to}.begin(t)
					want, seen := estate(p), watchService(p)
					if killed = p.Kill(to, "", 1+point/2, point%2 == 1); killed {
						kills++
					}
					p.LoseState()
					p.Apply(next)
					fewest, most := seen()
					assert.Equal(t, 2, fewest, "in service")
					assert.LessOrEqual(t, most, 3, "servers")
					assert.Equal(t, want, estate(p))
				})
			}
			assert.Greater(t, kills, 5)
			t.Logf("%d kills", kills)
		})
	}
}

func TestATemporaryMachineJoinsAClustersBalancerAndTakesNoKnownAddress(t *testing.T) {
	for name, api := range map[string]string{"a balancer": "{}", "a floating IP": "none"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			text := func(image string) string {
				return rig.Doc("Cluster/k", "cidr: 10.6.0.0/24, api: {loadBalancer: "+api+"}") + rig.Doc("FloatingIPPool/known", "maxIPs: 1") +
					rig.Doc("MachineGroup/cp", "minReady: 0s, "+oneMore+", template: {cluster: k, role: controlPlane, "+image+"}") +
					rig.Doc("MachineGroup/edge", oneMore+", template: {cluster: k, floatingIP: {pool: known}, "+image+"}")
			}
			p.Apply(text(onDebian))
			addresses := ids(p, "floatingips")
			done := strings.Join(rig.Steps(p.Apply(text(onUbuntu)).Done), "\n")
			assert.Contains(t, done, "create Server/edge-surge-0")
			assert.Equal(t, api != "none", strings.Contains(done, "create BalancerMember/k-api:tcp-6443:cp-surge-0:6443"), done)
			assert.NotContains(t, done, "FloatingIP/")
			assert.Equal(t, addresses, ids(p, "floatingips"))
		})
	}
}
