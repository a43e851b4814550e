package promises

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// ask stores a request as the daemon does. With no commit, it is one from the host.
func ask(p *rig.Project, name, commit string) {
	require.NoError(p.T, reconcile.ChangeRequests(p.Store, func(stored []planner.Request) []planner.Request {
		return append(stored, planner.Request{Name: name, Commit: commit})
	}))
}

// idsByName returns the ID of each object of a plan that is no part.
func idsByName(plan *planner.Plan) map[string]string {
	found := map[string]string{}
	for _, s := range plan.Statuses {
		if s.Object != nil && !s.Part {
			found[s.Key.String()] = s.Object.ID
		}
	}
	return found
}

// renewedSince returns the resources that have another object than before.
func renewedSince(before, after *planner.Plan) []string {
	was, now := idsByName(before), idsByName(after)
	maps.DeleteFunc(now, func(name, id string) bool { return was[name] == id })
	return slices.Sorted(maps.Keys(now))
}

func TestARequestReplacesWhatItNamesOnceAndNothingElse(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/db", machine) + rig.Doc("MachineGroup/web", "replicas: 2, template: {"+machine+"}") +
		rig.Doc("Cluster/k", "cidr: 10.6.0.0/24, externalNetwork: public, bastion: {flavor: m1.tiny, image: debian-12}") +
		rig.Doc("Port/p", "network: n") + rig.Doc("Server/s", "flavor: m1.tiny, image: debian-12, ports: [{port: p}]") +
		rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, members: [{machineGroup: web}]}]")
	before := p.Apply(text).Last
	for name, want := range map[string][]string{
		"Machine/db":        {"Server/db", "Volume/db-root"},
		"Server/db":         {"Server/db", "Volume/db-root"},
		"Machine/web-1":     {"Server/web-1", "Volume/web-1-root"},
		"MachineGroup/web":  {"Server/web-0", "Server/web-1", "Volume/web-0-root", "Volume/web-1-root"},
		"Machine/k-bastion": {"Server/k-bastion"},
		"Server/s":          {"Server/s"},
		"Port/p":            {"Port/p"},
		"LoadBalancer/l":    {"LoadBalancer/l"},
	} {
		ask(p, name, "")
		after := p.Apply(text).Last
		require.Equal(t, want, renewedSince(before, after), name)
		require.True(t, after.Requests[0].Done, name)
		p.Idle(text)
		require.NoError(t, reconcile.ForgetEndedRequests(p.Store))
		before = after
	}
}

func TestARequestedReplacementTakesItsTurnInTheRoll(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("MachineGroup/m", "replicas: 2, minReady: 1h, template: {"+machine+"}")
	p.Apply(text)
	for _, id := range ids(p, "servers") {
		p.Sim.Patch("servers", id, object{"created": "2001-01-01T00:00:00Z"})
	}
	before := p.Plan(text)
	ask(p, "MachineGroup/m", "")
	after := p.Try(text).Last
	require.Equal(t, []string{"Server/m-0", "Volume/m-0-root"}, renewedSince(before, after))
	require.Contains(t, after.Requests[0].Waits, "younger than minReady")

	require.NoError(t, reconcile.WithdrawRequests(p.Store, []string{"MachineGroup/m"}))
	p.Idle(text)
}

func TestARequestedRollUsesTheSurge(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("MachineGroup/m", "maxSurge: 1, maxUnavailable: 0, template: {flavor: m1.tiny, image: debian-12, subnet: n}")
	before := p.Apply(text).Last
	ask(p, "Machine/m-0", "")
	result := p.Apply(text)
	require.Equal(t, []string{"Server/m-0"}, renewedSince(before, result.Last))
	require.Contains(t, rig.Steps(result.First.Steps), "create Server/m-surge-0")
	require.Len(t, ids(p, "servers"), 1)
}

func TestARequestApprovesNothingElse(t *testing.T) {
	t.Parallel()
	const local = "flavor: m1.tiny, image: debian-12, subnet: n"
	for name, c := range map[string]struct{ from, to, asked, held string }{
		"a new image":                  {local, strings.Replace(local, "debian-12", "ubuntu-24.04", 1), "Machine/db", "change of image"},
		"a new image on a root volume": {machine, strings.Replace(machine, "debian-12", "ubuntu-24.04", 1), "Machine/db", "change of image"},
		"a rebuild":                    {local, strings.Replace(local, "debian-12", "ubuntu-24.04, rebuild: true", 1), "Machine/db", "change of image"},
		"the loss of data":             {machine, machine, "Volume/db-data", "erases its data"},
		"the loss of an address":       {machine, machine, "FloatingIP/db", "gives up its address"},
		"the server on a volume":       {machine, machine, "Volume/db-root", "erases its local disks"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			before := p.Apply(ground + rig.Doc("Machine/db", c.from)).Last
			text := ground + rig.Doc("Machine/db", c.to)
			ask(p, c.asked, "")
			held := p.Try(text).Last
			require.Empty(t, renewedSince(before, held))
			require.True(t, slices.ContainsFunc(held.Held, func(s *planner.Step) bool { return strings.Contains(s.Held, c.held) }), rig.Troubles(held))

			require.Contains(t, renewedSince(before, p.Apply(text, held.Approval).Last), strings.Replace(c.asked, "Machine", "Server", 1))
			p.Idle(text)
		})
	}
}

func TestARequestWaitsForAPauseAndAPreflightAndEndsAtProtection(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	image := p.PublishImage("own", nil)
	text := func(policy ...string) string {
		return ground + rig.Doc("Machine/db", strings.Replace(machine, "debian-12", "{existing: own}", 1), policy...)
	}
	before := p.Apply(text()).Last
	ask(p, "Machine/db", "")
	require.Contains(t, p.Try(text("paused: true")).Last.Requests[0].Waits, "paused")

	p.Sim.Patch("images", image, object{"status": "deactivated"})
	writes := p.Writes()
	require.Contains(t, p.Try(text()).Last.Requests[0].Waits, "deactivated")
	require.Equal(t, writes, p.Writes())

	p.Sim.Patch("images", image, object{"status": "active"})
	require.Contains(t, p.Apply(text("protect: true")).Last.Requests[0].Refusal, "protected")
	ask(p, "Server/db", "") // the marker is still protected
	require.Contains(t, p.Apply(text()).Last.Requests[1].Refusal, "protected")
	require.Empty(t, renewedSince(before, p.Apply(text("protect: false")).Last))
}

func TestANameThatCannotBeReplacedIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/db", machine) + rig.Doc("ServerGroup/g", "policy: anti-affinity") +
		rig.Doc("Cluster/k", "cidr: 10.6.0.0/24, externalNetwork: public, bastion: {flavor: m1.tiny, image: debian-12}")
	for name, want := range map[string]string{
		"Machine/bd": `did you mean "Machine/db"?`,
		"machine/db": `did you mean "Machine/db"?`,
		"db":         `did you mean "Machine/db"?`,
		"":           "write a kind and a name",
		"Cluster/k":  "such as Machine/k-bastion",
		"Machine/db": "it does not exist in the cloud",
	} {
		_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(text), Replace: []string{name}})
		require.ErrorContains(t, err, want, name)
	}
	require.Zero(t, p.Writes())
}

func TestARequestIsNeitherLostNorRepeatedByAKill(t *testing.T) {
	t.Parallel()
	text := ground + rig.Doc("Machine/db", machine)
	const writes = 5
	for point := range 4 * writes {
		nth, after, losesState := 1+point/4, point%2 == 1, point%4 >= 2
		t.Run(fmt.Sprintf("write %d, after %t, state lost %t", nth, after, losesState), func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			before := p.Apply(text).Last
			made := countCreates(p)
			ask(p, "Machine/db", "a commit")
			require.True(t, p.Kill(text, "", nth, after))
			if losesState {
				p.LoseState()
				ask(p, "Machine/db", "a commit")
			}
			last := p.Try(text).Last
			for _, step := range last.Held { // with no state, a second root volume cannot be told from one that matters
				require.True(t, losesState && step.Action == planner.Delete, rig.Troubles(last))
			}
			last = p.Apply(text, last.Approval).Last
			require.Equal(t, []string{"Server/db", "Volume/db-root"}, renewedSince(before, last))
			require.EqualValues(t, 1, made.Load())
			require.Len(t, ids(p, "volumes"), 2)

			p.LoseState()
			ask(p, "Machine/db", "a commit")
			p.Idle(text)
		})
	}
}

func TestACommitsRequestStaysDoneThroughLaterReplacements(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/db", machine)
	p.Apply(text)
	ask(p, "Machine/db", "a commit")
	p.Apply(text)
	p.LoseState()
	ask(p, "Machine/db", "")
	require.Contains(t, rig.Steps(p.Apply(text).Done), "replace Server/db")
	p.LoseState()
	ask(p, "Machine/db", "a commit")
	p.Idle(text)
}

// countCreates counts the servers that the cloud makes from now on.
func countCreates(p *rig.Project) *atomic.Int32 {
	made := new(atomic.Int32)
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers") {
			made.Add(1)
		}
		return serve()
	})
	return made
}

func TestTheAddressOfABalancerCanBeReplaced(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("LoadBalancer/l", "subnet: n, floatingIP: true")
	before := p.Apply(text).Last
	ask(p, "FloatingIP/l", "")
	require.Equal(t, []string{"FloatingIP/l"}, renewedSince(before, p.Approve(text).Last))
}
