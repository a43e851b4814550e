package promises

import (
	"bytes"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	oldSystem = "flavor: m1.tiny, image: debian-12, userData: one"
	newImage  = "flavor: m1.tiny, image: ubuntu-24.04, userData: one"
	newData   = "flavor: m1.tiny, image: debian-12, userData: two"
)

func rebuildable(spec string, policy ...string) string {
	return rig.Doc("Server/s", "rebuild: true, "+spec, policy...)
}

// rebuilding is a project with the server s, and a count of the rebuilds that Nova has accepted.
type rebuilding struct {
	*rig.Project
	id       string
	accepted atomic.Int32
}

func newRebuilding(t *testing.T) *rebuilding {
	p := &rebuilding{Project: rig.New(t, rig.Options{Simulator: &simulator.Options{BootTime: 10 * time.Millisecond, ChangeTime: 5 * time.Millisecond}})}
	p.id = p.ID(p.Apply(rebuildable(oldSystem)), "Server/s")
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		reply := serve()
		if bytes.Contains(r.Body, []byte(`"rebuild"`)) && reply.Status == http.StatusAccepted {
			p.accepted.Add(1)
		}
		return reply
	})
	return p
}

func (p *rebuilding) server() object {
	return p.ByHand(client.Compute, http.MethodGet, "servers/"+p.id, nil)["server"].(object)
}

func (p *rebuilding) act(action string, argument any, status string) {
	p.ByHand(client.Compute, http.MethodPost, "servers/"+p.id+"/action", object{action: argument})
	p.Eventually("the server is "+status, func() bool { return p.server()["status"] == status })
}

// attempt approves what is held, and returns how the server stands afterwards.
func (p *rebuilding) attempt(text string) *planner.ResourceStatus {
	return p.StatusOf(p.Try(text, p.Plan(text).Approval).Last, "Server/s")
}

func TestAKillAtAnyPointLeavesAServerRebuiltExactlyOnce(t *testing.T) {
	for _, spec := range []string{newData, "flavor: m1.small, image: ubuntu-24.04, userData: two, tags: [a], powerState: stopped"} {
		for _, loseState := range []bool{false, true} {
			for point, killed := 0, true; killed && !t.Failed(); point++ {
				t.Run(fmt.Sprint(loseState, point), func(t *testing.T) {
					p, text := newRebuilding(t), rebuildable(spec)
					killed = p.Kill(text, p.Plan(text).Approval, 1+point/2, point%2 == 1)
					code := ""
					if loseState {
						p.LoseState()
						p.Try(text)
						code = p.Plan(text).Approval
					}
					assert.Equal(t, p.id, p.ID(p.Apply(text, code), "Server/s"))
					assert.EqualValues(t, 1, p.accepted.Load())
					assert.Equal(t, "two", p.UserData(p.id))
					p.Idle(text)
				})
			}
		}
	}
}

func TestARebuildIsForbiddenOrHeldWhereAReplacementIs(t *testing.T) {
	p := newRebuilding(t)
	p.Apply(rebuildable(oldSystem, "protect: true"))
	p.StaysUnwritten(rebuildable(newData), "Server/s", planner.Held, "only policy.protect: false allows rebuilding it")

	allowed := rebuildable(newData, "protect: false", "replace: allow")
	p.Guards.HoldLosses = "the history was rewritten"
	assert.Equal(t, "the history was rewritten", p.Plan(allowed).Held[0].Held)
	p.Guards.HoldLosses = ""
	assert.Equal(t, []string{"rebuild Server/s"}, rig.Steps(p.Apply(allowed).Done))

	assert.Equal(t, []string{"replace Server/s"}, rig.Steps(p.Plan(rebuildable(newImage+", configDrive: true")).Held))
}

func TestAStoppedServerIsRebuiltAndStaysStopped(t *testing.T) {
	p := newRebuilding(t)
	p.act("os-stop", nil, "SHUTOFF")
	p.attempt(rebuildable("flavor: m1.tiny, image: debian-12, userData: ''"))
	assert.Equal(t, "SHUTOFF", p.server()["status"])
	assert.Empty(t, p.UserData(p.id))
}

func TestARefusedRebuildLosesNothing(t *testing.T) {
	p := newRebuilding(t)
	p.PublishImage("huge", object{"min_disk": 500})
	p.StaysUnwritten(rebuildable("flavor: m1.tiny, image: huge"), "Server/s", planner.Failed, "too small")
	p.Sim.Patch("servers", p.id, object{"locked": true})
	assert.Contains(t, p.attempt(rebuildable(newData)).Message, "locked")
	p.Sim.Patch("servers", p.id, object{"locked": false})
	refuseServer(p.Project, p.id, http.StatusConflict)
	assert.Contains(t, p.attempt(rebuildable(newData)).Message, "locked")
	p.Idle(rebuildable(oldSystem))
	assert.Equal(t, p.id, p.server()["id"])
}

func TestAFailedRebuildIsNeverTakenForDoneAndARevertMendsIt(t *testing.T) {
	for _, spec := range []string{newImage, newData} {
		p := newRebuilding(t)
		p.Sim.FailRebuilds("s", nova.RebuildFailsToSpawn)
		assert.Contains(t, p.attempt(rebuildable(spec)).Message, "Failed to spawn")
		p.StaysUnwritten(rebuildable(spec), "Server/s", planner.Failed, "ERROR")

		p.Sim.FailRebuilds("s", nova.RebuildWorks)
		assert.Equal(t, []string{"rebuild Server/s"}, rig.Steps(p.Plan(rebuildable(oldSystem)).Held))
		assert.Equal(t, p.id, p.ID(p.Approve(rebuildable(oldSystem)), "Server/s"))
		assert.Equal(t, "one", p.UserData(p.id))
	}
}

func TestARebuildThatNovaDropsIsHeldAgainEvenWithoutTheState(t *testing.T) {
	p, text := newRebuilding(t), rebuildable(newData)
	p.Sim.FailRebuilds("s", nova.RebuildIsDropped)
	status := p.attempt(text)
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, "did not carry it out")

	p.LoseState()
	p.Sim.FailRebuilds("s", nova.RebuildWorks)
	assert.Contains(t, p.StatusOf(p.Try(text).Last, "Server/s").Message, "its last rebuild did not take place")
	assert.Equal(t, []string{"replace Server/s"}, rig.Steps(p.Plan(rig.Doc("Server/s", newData)).Held))
	p.Approve(text)
	assert.EqualValues(t, 2, p.accepted.Load())
	p.Idle(text)
}

func TestAServerWhoseRebuildFoundNoHostKeepsItsDiskAfterARevertAndAReboot(t *testing.T) {
	p := newRebuilding(t)
	p.Sim.FailRebuilds("s", nova.RebuildFindsNoHost)
	assert.Contains(t, p.attempt(rebuildable(newImage)).Message, "No valid host")
	p.act("reboot", object{"type": "HARD"}, "ACTIVE")
	p.Apply(rebuildable(oldSystem))
	p.Idle(rebuildable(oldSystem))
	assert.EqualValues(t, 1, p.accepted.Load())
}

func TestAnApprovalDoesNotOutlastItsRebuild(t *testing.T) {
	p, text := newRebuilding(t), rebuildable(newImage)
	old := p.server()["image"].(object)["id"]
	var codes []string
	for range 3 {
		require.Empty(t, p.Try(text, codes...).Done)
		codes = append(codes, p.Plan(text).Approval)
		p.Apply(text, codes...)
		p.act("rebuild", object{"imageRef": old}, "ACTIVE")
	}
	assert.True(t, p.Plan(text).Held[0].Drift)
	p.StaysUnwritten(rebuildable(newImage, "drift: report"), "Server/s", planner.Drifted, "image changed outside Git")
}

func TestARebuildTakesTheImageThatHasTheNameOfADeletedOne(t *testing.T) {
	p := newRebuilding(t)
	first := p.PublishImage("base", nil)
	p.Approve(rebuildable("flavor: m1.tiny, image: base, userData: one"))
	p.ByHand(client.Image, http.MethodDelete, "images/"+first, nil)
	second := p.PublishImage("base", nil)
	p.Idle(rebuildable("flavor: m1.tiny, image: base, userData: one"))
	p.Approve(rebuildable("flavor: m1.tiny, image: base, userData: two"))
	assert.Equal(t, second, p.server()["image"].(object)["id"])
}

func TestAGroupRebuildsOneMachineAtATimeOutsideItsBalancer(t *testing.T) {
	p := rig.Simulated(t)
	text := func(spec string) string {
		return ground + rig.Doc("MachineGroup/m", "replicas: 2, minReady: 1h, template: {rebuild: true, subnet: n, "+spec+"}") +
			rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, members: [{machineGroup: m}]}]")
	}
	age := func(launched string) {
		for _, id := range ids(p, "servers") {
			p.Sim.Patch("servers", id, object{"created": "2001-01-01T00:00:00Z", "OS-SRV-USG:launched_at": launched})
		}
	}
	p.Apply(text(oldSystem))
	age("2001-01-01T00:00:00")
	servers := ids(p, "servers")
	var members []int
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		if bytes.Contains(r.Body, []byte(`"rebuild"`)) {
			members = append(members, len(ids(p, "members")))
		}
		return serve()
	})
	result := p.Try(text(newImage))
	assert.Contains(t, rig.Steps(result.Done), "rebuild Server/m-0")
	assert.Contains(t, p.StatusOf(result.Last, "Server/m-1").Message, "Server/m-0 is younger than minReady")
	age("2002-01-01T00:00:00")
	p.Apply(text(newImage))
	p.Sim.SetHook(nil)
	assert.Equal(t, []int{1, 1}, members)
	assert.Equal(t, servers, ids(p, "servers"))
	assert.Len(t, ids(p, "members"), 2)
}
