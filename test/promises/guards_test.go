package promises

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func networks(n int) (text string) {
	for i := range n {
		text += rig.Doc(fmt.Sprint("Network/n", i), "")
	}
	return text
}

func TestRemovingEveryManifestDeletesNothingUnasked(t *testing.T) {
	for _, name := range examples {
		p := rig.Simulated(t)
		p.Guards.MaxDeletes = 1000
		p.Apply(p.UseExample(name))
		require.Empty(t, writes(p, func() { require.NotEmpty(t, p.Try("").Last.Approval) }), name)
		p.Idle(rig.Example(name))
	}
}

func TestAnotherEstateInPlaceOfThisOneDeletesNothingUnasked(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(networks(2))
	p.Try(anchor)
	require.Len(t, p.Try(anchor).Last.Held, 2)
	require.Len(t, ids(p, "networks"), 2)
}

func TestDeletionsBeyondTheLimitAreHeld(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 3
	p.Apply(networks(9))
	p.Apply(networks(6))
	result := p.Try(networks(2) + anchor)
	require.Equal(t, []string{"create Router/anchor"}, rig.Steps(result.Done))
	require.Len(t, result.Last.Held, 4)
	require.Equal(t, result.First.Approval, result.Last.Approval)
	p.Apply(networks(2)+anchor, result.Last.Approval)
	require.Len(t, ids(p, "networks"), 2)
}

func TestWhatAFailedListingHidesCountsTowardTheLimit(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 2
	p.Apply(anchor + networks(2) + rig.Doc("Volume/v", "size: 1"))
	tell(p, simulator.Volume, lies["404"])
	require.Empty(t, writes(p, func() { p.Try(anchor) }))
}

func TestAMachineCountsAsOneDeletion(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 2
	group := func(n int) string {
		return ground + rig.Doc("MachineGroup/g", fmt.Sprintf("replicas: %d, template: {flavor: m1.tiny, image: debian-12, subnet: n, rootVolume: {size: 1}, floatingIP: true}", n))
	}
	p.Apply(group(6))
	p.Apply(group(4))
	require.Empty(t, writes(p, func() { require.NotEmpty(t, p.Try(group(1)).Last.Approval) }))
}

func TestADataVolumeWhoseManifestRemainsIsDeletedOnlyOnApproval(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/m", machine) + rig.Doc("MachineGroup/g", "replicas: 2, template: {"+machine+"}")
	p.Apply(text)
	less := edit(t, strings.Replace(text, "volumes: [{name: data, size: 1}], ", "", 1), "replicas: 2", "replicas: 1")
	plan := p.Try(less).Last
	require.Subset(t, rig.Steps(plan.Held), []string{"delete Volume/g-1-data", "delete Volume/m-data"})
	require.Subset(t, estate(p), []string{"volumes g-1-data available 1", "volumes m-data in-use 1"})
	p.Apply(less, plan.Approval)
	require.Len(t, ids(p, "volumes"), 3)
}

func TestAHeldStepHoldsItsWholeChain(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/m", machine) + rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, members: [{machine: m}]}]")
	p.Apply(text)
	for _, changed := range []string{edit(t, text, "debian-12", "ubuntu-24.04"), edit(t, text, "10.0.0.0/24", "10.9.0.0/24")} {
		var plan *planner.Plan
		require.Empty(t, writes(p, func() { plan = p.Try(changed).Last }))
		for _, s := range plan.Statuses {
			require.Contains(t, []planner.State{planner.Ready, planner.Held}, s.State, "%s: %s", s.Key, s.Message)
		}
		p.Apply(changed, plan.Approval)
		p.Approve(text)
	}
}

func TestACodeReleasesOnlyTheStepsThatItWasShownFor(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("web")
	p.Apply(text)
	ubuntu := edit(t, text, "debian-12", "ubuntu-24.04")
	code := p.Plan(ubuntu).Approval
	require.Regexp(t, "^[0-9a-f]{12}$", code)
	require.Equal(t, code, p.Plan(ubuntu+anchor).Approval, "steps that are not held do not count")
	require.Empty(t, writes(p, func() {
		p.Try(ubuntu, "0123456789ab")
		p.Try(edit(t, ubuntu, "nginx", "apache2"), code)
		p.Try(edit(t, ubuntu, "size: 1", "size: 1\n  image: debian-12"), code)
	}))
	p.Apply(ubuntu, code)
	p.Approve(text)
	require.Empty(t, writes(p, func() { p.Try(ubuntu, code) }), "the same change, to another server")
}

func TestAReplacementThatCannotBeMadeLeavesTheOldObject(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("web")
	p.Apply(text)
	for _, image := range p.Sim.Objects("", "images") {
		p.Sim.Patch("images", image["id"].(string), object{"min_ram": map[any]int{"ubuntu-24.04": 4096}[image["name"]]})
	}
	p.Guards.ApproveAll = true
	for _, image := range []string{"no-such-image", "ubuntu-24.04"} {
		require.Empty(t, writes(p, func() { require.NotEmpty(t, rig.Troubles(p.Try(edit(t, text, "debian-12", image)).Last)) }))
	}
}

func TestQuotaIsCheckedAgainstThePlansPeakBeforeTheFirstWrite(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.SetQuota(p.Name, "cores", 3)
	group := func(n int, image string) string {
		return ground + rig.Doc("MachineGroup/g", fmt.Sprintf("replicas: %d, template: {flavor: m1.tiny, image: %s, subnet: n}", n, image))
	}
	p.Apply(group(1, "debian-12"))
	plan := p.Try(group(4, "debian-12")).Last
	require.Equal(t, "quota exceeded for cores: the plan needs 3, and 2 of 3 are free", p.StatusOf(plan, "Server/g-3").Message)
	require.Len(t, ids(p, "servers"), 1)
	p.Apply(group(3, "debian-12"))
	p.Apply(group(3, "ubuntu-24.04")) // a replacement frees what it needs
}

func TestDeletesFreeQuotaForCreatesInTheSamePass(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.SetQuota(p.Name, "network", 1)
	p.Apply(anchor + rig.Doc("Network/a", ""))
	p.Apply(anchor + rig.Doc("Network/b", ""))
}

func TestNewRulesComeBeforeOldOnesGo(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22, remoteIPPrefix: 10.0.0.0/8}]"))
	narrower := rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22, remoteIPPrefix: 10.1.0.0/16}]")
	refuse(p, "security-group-rules", http.StatusBadRequest)
	p.Try(narrower)
	require.Contains(t, estate(p), "security_group_rules tcp 22")
	p.Sim.SetHook(nil)
	sent := strings.Join(writes(p, func() { p.Apply(narrower) }), "\n")
	require.Regexp(t, `(?s)POST network \S*-rules.*DELETE network \S*-rules`, sent)
}

// refuse answers every create in a collection with an error, worded as Neutron would.
func refuse(p *rig.Project, collection string, status int) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.Path, "/"+collection) {
			return forward()
		}
		return &simulator.Reply{Status: status, Header: http.Header{"X-Openstack-Request-Id": {"req-1"}}, Body: []byte(`{"NeutronError": {"type": "No", "message": "Not today"}}`)}
	})
}

func TestAFailureStopsWhatDependsOnItAndNothingElse(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("web")
	refuse(p, "subnets", http.StatusBadRequest)
	plan := p.Try(text).Last
	require.Equal(t, []string{"keypairs ops", "networks web", "routers edge", "security_groups web", "volumes uploads"},
		slices.DeleteFunc(p.Census(), func(line string) bool { return strings.Contains(line, "(") }))
	require.Regexp(t, "400, req-1.*Not today", p.StatusOf(plan, "Subnet/web").Message)
	require.Regexp(t, "waits for Subnet/web.*Not today", p.StatusOf(plan, "Server/web").Message)
}

func TestOneBadEntryDoesNotFailItsBatch(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		p := rig.Simulated(t)
		p.Apply(ground)
		var batches atomic.Int32
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if !strings.Contains(string(r.Body), `"bad"`) {
				return forward()
			}
			if strings.Contains(string(r.Body), `"ports"`) {
				batches.Add(1)
			}
			return &simulator.Reply{Status: status, Body: []byte("{}")}
		})
		plan := p.Try(ground + rig.Doc("Port/a", "network: n") + rig.Doc("Port/bad", "network: n") + rig.Doc("Port/c", "network: n")).Last
		require.Len(t, rig.Troubles(plan), 1)
		require.Subset(t, p.Census(), []string{"ports a", "ports c"})
		require.EqualValues(t, 1, batches.Load())
	}
}

func TestBackOffSurvivesARestartAndEndsWithAChangeOrASync(t *testing.T) {
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}, Durable: true})
	p.Guards.Retry = false
	refuse(p, "networks", http.StatusBadRequest)
	tries := func(spec string) int {
		return len(writes(p, func() { require.Equal(t, planner.Failed, p.Try(rig.Doc("Network/a", spec)).Last.Statuses[0].State) }))
	}
	require.Equal(t, 1, tries(""))
	p.OpenState()
	require.Equal(t, 0, tries(""))
	require.Equal(t, 1, tries("mtu: 1400"))
	require.Equal(t, 0, tries("mtu: 1400"))
	p.Guards.Retry = true
	require.Equal(t, 1, tries("mtu: 1400"))
}

func TestATransientErrorIsTriedAgainInTheNextPassAndThenBacksOff(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	p.Guards.Retry = false
	refuse(p, "networks", http.StatusTooManyRequests)
	require.NotEmpty(t, writes(p, func() { p.Try(text) }))
	require.NotEmpty(t, writes(p, func() { p.Try(text) }))
	require.Empty(t, writes(p, func() { p.Try(text) }))
}

func TestAServerInErrorIsReportedAndNotMadeAgain(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.FailServer("g-0", "No valid host was found")
	text := ground + rig.Doc("MachineGroup/g", "replicas: 1, template: {flavor: m1.medium, image: debian-12, subnet: n}")
	p.Try(text)
	require.Empty(t, writes(p, func() { require.Contains(t, p.StatusOf(p.Try(text).Last, "Server/g-0").Message, "No valid host") }))
	p.Sim.FailServer("g-0", "")
	p.Apply(edit(t, text, "m1.medium", "m1.tiny"))
}

func TestAChangeThatNeverTakesEffectIsAnErrorAndNoLoop(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Network/a", "")), "Network/a")
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() {
			r.Method, r.Body = http.MethodGet, nil
		}
		return forward()
	})
	require.Contains(t, p.Try(rig.Doc("Network/a", "mtu: 1400")).Last.Statuses[0].Message, "OpenStack accepted the change, but mtu is")

	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		defer p.Sim.Patch("networks", id, object{"mtu": 1300})
		return forward()
	})
	require.Contains(t, p.Try(rig.Doc("Network/a", "mtu: 1400")).Last.Statuses[0].Message, "does not stay as asked")
}

func TestWhatWasConfirmedIsAllThatHappens(t *testing.T) {
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Network/a", "")), "Network/a")
	request := reconcile.Request{Desired: p.Load(rig.Doc("Network/a", "") + anchor), Guards: p.Guards, Confirm: func(*planner.Plan) bool { return false }}
	require.Empty(t, writes(p, func() { _, _ = p.Pass(t.Context(), request) }))

	request.Confirm = func(*planner.Plan) bool {
		p.ByHand(client.Network, http.MethodDelete, "networks/"+id, nil)
		return true
	}
	result, err := p.Pass(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, rig.Steps(result.First.Steps), rig.Steps(result.Done))
	require.Equal(t, []string{"create Network/a"}, rig.Steps(result.Last.Later))
}

func TestThePlanIsWhatHappens(t *testing.T) {
	for _, j := range journeys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			p, code := j.begin(t)
			plan := p.Plan(j.to)
			planned := rig.Steps(slices.Concat(plan.Steps, plan.Later, plan.Held))
			// A replacement that takes several rounds can delete the old object, or a part of it, in a step of its own.
			isReplaced := func(key resource.Key) bool { return slices.Contains(planned, "replace "+key.String()) }
			done := slices.DeleteFunc(p.Apply(j.to, code).Done, func(step *planner.Step) bool {
				return step.Action == planner.Delete && (isReplaced(step.Key) || step.Part && slices.ContainsFunc(step.Path, isReplaced))
			})
			require.Subset(t, planned, rig.Steps(done))
		})
	}
}

func TestAnApprovalOutlastsAListingThatFails(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("web")
	p.Apply(text)
	ubuntu := edit(t, text, "debian-12", "ubuntu-24.04")
	require.True(t, p.Kill(ubuntu, p.Plan(ubuntu).Approval, 1, false))
	tell(p, simulator.Compute, lies["404"])
	require.NotEmpty(t, p.Try(ubuntu).Last.Errors)
	p.Sim.SetHook(nil)
	require.Contains(t, rig.Steps(p.Apply(ubuntu).Done), "replace Server/web")
}

func TestWhatMakesAHeldReplacementNecessaryIsHeldWithIt(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("ServerGroup/g", "policy: affinity") + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n, serverGroup: g")
	p.Apply(text)
	apart := edit(t, text, "affinity", "anti-affinity")
	require.Empty(t, writes(p, func() {
		require.Equal(t, []string{"replace Server/m", "replace ServerGroup/g"}, rig.Steps(p.Try(apart).Last.Held))
	}))
}
