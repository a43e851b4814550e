package promises

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// deny answers with a status every request that has the method and whose path has the text.
func deny(p *rig.Project, method, path string, status int) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == method && strings.Contains(r.Path, path) {
			return &simulator.Reply{Status: status, Body: []byte(`{"message": "no"}`)}
		}
		return forward()
	})
}

// imageSource returns the content of an Image whose data comes from loopback.
func imageSource(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a disk")) }))
	t.Cleanup(server.Close)
	return "content: {diskFormat: raw, download: {url: '" + server.URL + "/disk'}}"
}

const noSuchObject = "adopt: 11111111-1111-1111-1111-111111111111"

func TestAReplacementThatOnlyAnotherHoldMakesPossibleIsHeld(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n") + rig.Doc("Server/s", tiny+", ports: [p]"))
	before := ids(p, "servers")
	p.Make(client.Network, "security-groups", "security_group", object{"name": "g"})
	plan := p.Try(ground + rig.Doc("SecurityGroup/g", "") + rig.Doc("SecurityGroup/h", "", noSuchObject) +
		rig.Doc("Port/p", "network: n, securityGroups: [g, h]") + rig.Doc("Server/s", "flavor: m1.tiny, image: ubuntu-24.04, ports: [p]")).Last
	require.Equal(t, before, ids(p, "servers"))
	require.Subset(t, rig.Steps(plan.Held), []string{"adopt SecurityGroup/g", "replace Server/s"})
	require.Equal(t, planner.Held, p.StatusOf(plan, "Server/s").State)
}

func TestAReplacementThatOnlyABackOffMakesPossibleIsHeld(t *testing.T) {
	p, content := rig.Simulated(t), imageSource(t)
	p.Apply(rig.Doc("Image/i", content) + rig.Doc("Volume/v", "size: 1, image: debian-12"))
	before := ids(p, "volumes")
	to := rig.Doc("Image/i", content+", minDisk: 5") + rig.Doc("Volume/v", "size: 1, image: i")
	deny(p, http.MethodPatch, "/images/", http.StatusForbidden)
	p.Guards.Retry = false
	p.Try(to)
	plan := p.Try(to).Last
	require.Equal(t, before, ids(p, "volumes"))
	require.Equal(t, []string{"replace Volume/v"}, rig.Steps(plan.Held))

	require.Equal(t, []string{"replace Volume/v"}, rig.Steps(p.Try(to, plan.Approval).Done), "the code that is shown releases it")
}

func TestNoReplacementRestsOnAListingThatFailed(t *testing.T) {
	port := rig.Doc("Port/p", "network: n, addresses: [{subnet: n, ip: 10.0.0.5}]")
	for name, c := range map[string]struct{ from, to, listing string }{
		"a port has the address": {
			port + rig.Doc("LoadBalancer/l", "subnet: n"), port + rig.Doc("LoadBalancer/l", "subnet: n, vipAddress: 10.0.0.5"), "/ports",
		},
		"no subnet has the address": {
			rig.Doc("LoadBalancer/l", "network: n"), rig.Doc("LoadBalancer/l", "network: n, vipAddress: 10.7.0.5"), "/subnets",
		},
		"an ignored field cannot be looked up": {
			rig.Doc("Server/s", tiny, "ignoreFields: [image]"), rig.Doc("Server/s", tiny+", userData: new", "ignoreFields: [image]"), "/images",
		},
		"the new server needs more of a quota": {
			port + rig.Doc("Server/s", tiny+", ports: [p]"), port + rig.Doc("Server/s", "flavor: m1.medium, image: ubuntu-24.04, ports: [p]"), "/limits",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground + c.from)
			p.Guards.ApproveAll = true
			deny(p, http.MethodGet, c.listing, http.StatusServiceUnavailable)
			require.Empty(t, writes(p, func() { require.NotEmpty(t, rig.Troubles(p.Try(ground+c.to).Last)) }))
		})
	}
}

func TestAServerIsNotDeletedWhileTheVolumesThatGoWithItCannotBeSeen(t *testing.T) {
	p := rig.Simulated(t)
	volume := p.Make(client.Volume, "volumes", "volume", object{"name": "by hand", "size": 7})
	server := p.ID(p.Apply(anchor+rig.Doc("Server/s", tiny)), "Server/s")
	p.Make(client.Compute, "servers/"+server+"/os-volume_attachments", "volumeAttachment", object{"volumeId": volume, "delete_on_termination": true})
	require.Equal(t, []planner.Loss{{Kind: "Server", ID: server, Name: "s"}, {Kind: "Volume", ID: volume, Name: "by hand", GiB: 7}}, p.Plan(anchor).Steps[0].Losses)

	p.Guards.ApproveAll = true
	tell(p, simulator.Volume, lies["404"])
	require.Empty(t, writes(p, func() {
		p.Try(anchor + rig.Doc("Server/s", tiny+", userData: new"))
		p.Try(anchor)
	}))
}

func TestAReplacementWaitsWhileTheProjectIsOverItsQuota(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("MachineGroup/g", "replicas: 2, template: {"+tiny+", subnet: n}")
	p.Apply(text)
	p.Sim.SetQuota(p.Name, "cores", 1)
	require.Empty(t, writes(p, func() {
		plan := p.Try(edit(t, text, "debian-12", "ubuntu-24.04")).Last
		require.Equal(t, "quota exceeded for cores: 2 of 1 are in use, so its replacement would be refused", p.StatusOf(plan, "Server/g-0").Message)
	}))
}

func TestAPassEndsWhileARollWaitsAndAnotherStepIsRefusedInEveryRound(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(balancedGroup(2, ""))
	p.Executor.WaitTimeout = 6 * time.Second // a little longer than a roll waits between two looks
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var refusals atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/security-groups") {
			if refusals.Add(1) > 8 {
				cancel()
			}
			return &simulator.Reply{Status: http.StatusConflict, Body: []byte(`{"NeutronError": {"type": "OverQuota", "message": "Quota exceeded"}}`)}
		}
		reply := forward()
		if r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/members") {
			reply.Body = bytes.ReplaceAll(reply.Body, []byte(`"ONLINE"`), []byte(`"ERROR"`))
		}
		return reply
	})
	result, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(balancedGroup(2, ", userData: bad") + rig.Doc("SecurityGroup/x", "")), Guards: p.Guards})
	require.NoError(t, err)
	require.Contains(t, p.StatusOf(result.Last, "SecurityGroup/x").Message, "Quota exceeded")
	require.Equal(t, planner.ReasonRolling, p.StatusOf(result.Last, "Server/g-1").Reason)
}

func TestNothingIsReplacedForDriftWhileItIsNotReady(t *testing.T) {
	text := ground + rig.Doc("MachineGroup/g", "replicas: 1, template: {"+tiny+", subnet: n}")
	for name, c := range map[string]struct {
		state       object
		manifests   string
		stateIsLost bool
	}{
		"spawning":                   {object{"status": "SHELVED_OFFLOADED", "OS-EXT-STS:task_state": "spawning"}, text, false},
		"left shelved":               {object{"status": "SHELVED_OFFLOADED"}, text, false},
		"failed to spawn":            {object{"status": "ERROR"}, text, false},
		"with another change in Git": {object{"status": "SHELVED_OFFLOADED", "OS-EXT-STS:task_state": "spawning"}, edit(t, text, "subnet: n}", "subnet: n, description: x}"), false},
		"and with no state":          {object{"status": "SHELVED_OFFLOADED", "OS-EXT-STS:task_state": "spawning"}, edit(t, text, "subnet: n}", "subnet: n, description: x}"), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			server := p.ID(p.Apply(text), "Server/g-0")
			image := p.Sim.Objects(p.Name, "servers")[0]["image"]
			p.Sim.Patch("servers", server, object{"image": object{"id": "the-snapshot"}})
			p.Sim.Patch("servers", server, c.state)
			if c.stateIsLost {
				p.LoseState()
			}
			p.Executor.WaitTimeout = 50 * time.Millisecond
			p.Try(c.manifests)
			p.Try(c.manifests)
			require.Equal(t, []string{server}, ids(p, "servers"))

			p.Sim.Patch("servers", server, object{"image": image, "status": "ACTIVE", "OS-EXT-STS:task_state": nil})
			p.Executor.WaitTimeout = time.Minute
			require.Equal(t, server, p.ID(p.Apply(c.manifests), "Server/g-0"))
		})
	}
}

func TestAServerThatIsStuckIsStillReplacedForAChangeInGit(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("MachineGroup/g", "replicas: 1, template: {"+tiny+", subnet: n}")
	p.Sim.Patch("servers", p.ID(p.Apply(text), "Server/g-0"), object{"OS-EXT-STS:task_state": "rebooting"})
	require.Contains(t, rig.Steps(p.Plan(edit(t, text, "debian-12", "ubuntu-24.04")).Steps), "replace Server/g-0")
}

func TestOnDeleteApproveOutlivesTheManifestAndTheState(t *testing.T) {
	for kind, spec := range map[string]string{"Machine": machine, "Network": "", "KeyPair": "publicKey: " + publicKey} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground)
			bare := estate(p)
			text := ground + rig.Doc(kind+"/x", spec, "onDelete: approve")
			p.Apply(text)
			if kind != "KeyPair" { // it carries no marker, and without the state it is only borrowed
				p.LoseState()
				p.Idle(text)
			}
			require.Empty(t, writes(p, func() {
				for _, step := range p.Try(ground).Last.Held {
					require.True(t, step.Part || step.Held == "policy.onDelete is approve", step.Held)
				}
				p.Try(ground)
			}))
			p.Approve(ground)
			require.Equal(t, bare, estate(p))
		})
	}
}

func TestOnDeleteApproveHoldsBeforeItReachesTheMarkerAndEndsWithItsField(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(anchor + rig.Doc("Volume/v", "size: 1"))
	deny(p, http.MethodPost, "/metadata", http.StatusForbidden)
	p.Try(anchor + rig.Doc("Volume/v", "size: 1", "onDelete: approve"))
	p.Sim.SetHook(nil)
	require.Equal(t, []string{"delete Volume/v"}, rig.Steps(p.Try(anchor).Last.Held))

	p.Apply(anchor + rig.Doc("Volume/v", "size: 1"))
	p.Apply(anchor)
	require.Empty(t, ids(p, "volumes"))
}

func TestOnDeleteApproveHoldsAnAddressThatWouldGoBackToItsPool(t *testing.T) {
	p, pool := rig.Simulated(t), anchor+rig.Doc("FloatingIPPool/pool", "")
	p.Apply(pool + rig.Doc("FloatingIP/a", "pool: pool", "onDelete: approve"))
	require.Empty(t, writes(p, func() { require.NotEmpty(t, p.Try(pool).Last.Approval) }))
	p.Approve(pool)
	require.Len(t, ids(p, "floatingips"), 1)
}

func TestTheHostsHoldOnLossesOutlivesItsCause(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/m", machine) + rig.Doc("Network/spare", ""))
	p.Guards.HoldLosses = "the history was rewritten"
	require.Equal(t, []string{"delete Network/spare"}, rig.Steps(p.Try(ground).Done))
	p.Guards.HoldLosses = ""
	require.Equal(t, "the history was rewritten", p.StatusOf(p.Try(ground).Last, "Volume/m-data").Message)
	p.Idle(ground + rig.Doc("Machine/m", machine))
}

func TestAPlanThatFailsItsCheckIsNotCarriedOut(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(rig.Doc("Server/s", tiny))
	// This stands in for a fault in the drafting: a kind that lifts the need for approval.
	p.Kinds.Kind("Server").Prepare = []func(*resource.Estate){func(e *resource.Estate) {
		for i, r := range e.Resources {
			careless := *r
			careless.Policy.Replace = resource.ReplaceAllow
			e.Resources[i] = &careless
		}
	}}
	require.Empty(t, writes(p, func() {
		_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(anchor + rig.Doc("Server/s", tiny+", userData: new")), Guards: p.Guards})
		require.ErrorIs(t, err, planner.ErrUnsafePlan)
		require.ErrorContains(t, err, "this is a bug in osgitops, please report it: it would delete Server/s, without the approval that it needs")
	}))
}
