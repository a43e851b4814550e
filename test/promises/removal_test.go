package promises

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAPartKeepsItsPolicyWhenOneCommitDropsBoth(t *testing.T) {
	for _, policy := range []string{"onDelete: approve", "onDelete: keep"} {
		p := rig.Simulated(t)
		p.Apply(ground + rig.Doc("Machine/m", tiny+", subnet: n, floatingIP: true", policy))
		p.Try(ground + rig.Doc("Machine/m", tiny+", subnet: n"))
		p.Try(ground + rig.Doc("Machine/m", tiny+", subnet: n"))
		require.Len(t, ids(p, "floatingips"), 1, policy)
	}
}

func TestAnAddressThatWasListedAsPreAllocatedOutlivesItsClaim(t *testing.T) {
	p := rig.Simulated(t)
	host := func(more string) string { return ground + rig.Doc("Machine/m", tiny+", subnet: n"+more) }
	address := p.StatusOf(p.Apply(host(", floatingIP: true")).Last, "FloatingIP/m").Object
	pool := rig.Doc("FloatingIPPool/pool", "preAllocated: ["+address.Name+"]")
	p.Apply(pool + host(", floatingIP: {pool: pool}"))
	p.Apply(pool + host(""))
	require.Equal(t, []string{address.ID}, ids(p, "floatingips"))
	require.Contains(t, estate(p), "floatingips bound=false")
	require.Equal(t, address.ID, p.ID(p.Apply(pool+host(", floatingIP: {pool: pool}")), "FloatingIP/m"))
}

func TestReleasingAPoolsClaimIsNoFailure(t *testing.T) {
	p, pool := rig.Simulated(t), anchor+rig.Doc("FloatingIPPool/pool", "")
	p.Apply(pool + rig.Doc("FloatingIP/c", "pool: pool", "onDelete: keep"))
	p.Executor.Observe = func(e executor.Event) { require.NoError(t, e.Err) }
	require.Equal(t, []string{"release FloatingIP/c"}, rig.Steps(p.Apply(pool).Done))
}

func TestWhatARewrittenManifestForgetsIsHeld(t *testing.T) {
	const spec = tiny + ", subnet: n, volumes: [{name: data, size: 1}], floatingIP: true"
	for name, c := range map[string]struct{ from, to string }{
		"a group becomes a machine": {rig.Doc("MachineGroup/g", "template: {"+spec+"}"), rig.Doc("Machine/g-0", tiny+", subnet: n")},
		"a machine becomes a server": {
			rig.Doc("Machine/m", spec), rig.Doc("Port/m-0", "network: n") + rig.Doc("Server/m", tiny+", ports: [m-0]"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground + c.from)
			before := valuables(p)
			p.Try(ground + c.to)
			require.NotEmpty(t, p.Try(ground+c.to).Last.Approval)
			require.Equal(t, before, valuables(p))
			p.Apply(ground + c.from)
			require.Equal(t, before, valuables(p))
		})
	}
}

func TestTheAdviceForAVolumeThatCannotBeRenamedKeepsIt(t *testing.T) {
	p := rig.Simulated(t)
	host := func(volume string) string {
		return ground + rig.Doc("Machine/db", tiny+", subnet: n, volumes: [{name: "+volume+", size: 1}]")
	}
	first := p.ID(p.Apply(host("data")), "Volume/db-data")
	require.Contains(t, p.StatusOf(p.Try(host("store")).Last, "Volume/db-data").Message, "write a Volume manifest with the name db-data")
	require.Equal(t, first, p.ID(p.Apply(host("store")+rig.Doc("Volume/db-data", "size: 1")), "Volume/db-data"))
}

func TestAMachineWhoseServerCannotBeDeletedKeepsItsAddress(t *testing.T) {
	for _, status := range []int{http.StatusConflict, http.StatusForbidden} {
		p, text := rig.Simulated(t), ground+rig.Doc("Machine/m", machine)
		p.Apply(text)
		before := valuables(p)
		deny(p, http.MethodDelete, "/servers/", status)
		p.Try(ground)
		p.Try(ground)
		require.Equal(t, before, valuables(p))
		p.Sim.SetHook(nil)
		p.Apply(text)
		require.Equal(t, before, valuables(p))
	}
}

func TestAServerIsDeletedForItsReplacementOnlyAfterItsPortsUpdate(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/m", tiny+", subnet: n", "replace: allow"))
	plan := p.Plan(ground + rig.Doc("Machine/m", tiny+", subnet: n, tags: [new], userData: new", "replace: allow"))
	var before []string
	for _, op := range plan.Ops {
		for _, first := range op.After {
			if op.Verb == planner.OpDelete && op.Key.Kind == "Server" {
				before = append(before, string(first.Verb)+" "+first.Key.String())
			}
		}
	}
	require.Contains(t, before, "update Port/m-0")
}

func TestProtectionThatArrivesWithTheRemovalReachesTheMarker(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/m", machine))
	before := valuables(p)
	says := func(protect bool) reconcile.Request {
		return reconcile.Request{Desired: p.Load(ground), Guards: p.Guards, History: func() (map[resource.Key]resource.Policy, error) {
			return map[resource.Key]resource.Policy{{Kind: "Machine", Name: "m"}: {Protect: &protect}}, nil
		}}
	}
	_, err := p.Pass(t.Context(), says(true))
	require.NoError(t, err)
	require.Empty(t, writes(p, func() { p.Try(ground) }))

	p.LoseState()
	p.Guards.ApproveAll = true
	p.Try(ground)
	require.Equal(t, before, valuables(p))

	_, err = p.Pass(t.Context(), says(false))
	require.NoError(t, err)
	require.Empty(t, valuables(p))
}
