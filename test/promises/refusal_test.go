package promises

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// refuseServer has Nova refuse to delete a server or to act on it, with nothing in the listing to show that. It calls watch
// before each request, and returns the function that ends the refusal.
func refuseServer(p *rig.Project, id string, status int, watch ...func(*simulator.Request)) (relent func()) {
	var over atomic.Bool
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		for _, each := range watch {
			each(r)
		}
		refused := r.Method == http.MethodDelete && strings.HasSuffix(r.Path, "servers/"+id) || strings.HasSuffix(r.Path, id+"/action")
		if !refused || over.Load() {
			return serve()
		}
		return &simulator.Reply{Status: status, Body: fmt.Appendf(nil, `{"refusal": {"code": %d, "message": "Instance %s is locked"}}`, status, id)}
	})
	return func() { over.Store(true) }
}

// disruptions are the ways to interrupt a ward's machines. Each has the group's template, and returns the changed manifests.
var disruptions = map[string]struct {
	template string
	change   func(*ward) string
}{
	"a new image": {"rootVolume: {size: 5}", withNewImage},
	"a rebuild":   {"rebuild: true", withNewImage},
	"a resize":    {"", func(w *ward) string { return strings.Replace(w.text(), "m1.tiny", "m1.small", 1) }},
	"a request": {"rootVolume: {size: 5}", func(w *ward) string {
		ask(w.Project, "MachineGroup/m", "")
		return w.text()
	}},
}

func withNewImage(w *ward) string { return strings.Replace(w.text(), "debian-12", "ubuntu-24.04", 1) }

func TestNothingIsMadeOrRemovedForALockedServer(t *testing.T) {
	for name, c := range disruptions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 1, func(w *ward) { w.template, w.group = c.template, "maxSurge: 1" })
			id := w.find("servers", "m-0")
			w.Sim.Patch("servers", id, object{"locked": true})
			text, before := c.change(w), w.Writes()
			troubles := rig.Troubles(w.Try(text).Last)
			require.NotEmpty(t, troubles)
			for _, trouble := range troubles {
				require.Contains(t, trouble, "openstack server unlock "+id)
			}
			require.Equal(t, before, w.Writes())

			w.Sim.Patch("servers", id, object{"locked": false})
			result := w.Apply(text)
			require.NotEmpty(t, result.Done)
			require.NotContains(t, strings.Join(rig.Troubles(result.First), "\n"), "locked")
		})
	}
}

func TestAMemberIsPutBackWhenItsServersStepIsRefused(t *testing.T) {
	for name, c := range disruptions {
		for _, status := range []int{http.StatusConflict, http.StatusForbidden} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				t.Parallel()
				w := newWard(t, 2, func(w *ward) { w.template = c.template })
				var emptied atomic.Bool
				relent := refuseServer(w.Project, w.find("servers", "m-0"), status, func(*simulator.Request) {
					emptied.CompareAndSwap(false, len(ids(w.Project, "members")) == 0)
				})
				text := c.change(w)
				require.Contains(t, w.StatusOf(w.Try(text).Last, "Server/m-0").Message, "locked")
				require.Len(t, ids(w.Project, "members"), 2)

				w.Try(text) // the other machine may have had to wait for the first one's check
				before := w.Writes()
				w.Try(text)
				require.Equal(t, before, w.Writes(), "it is not taken out in every pass")

				relent()
				w.Guards.Retry = true
				w.Apply(text)
				require.False(t, emptied.Load(), "only one may be unavailable")
			})
		}
	}
}

func TestARenewalThatIsCalledOffKeepsTheServerAndItsRootVolume(t *testing.T) {
	repair := func(w *ward) {
		w.breakServers("m-0")
		w.afterAWhile()
	}
	recovers := func(w *ward) { w.Sim.Patch("servers", w.find("servers", "m-0"), object{"status": "ACTIVE"}) }
	for name, c := range map[string]struct{ begin, callOff func(*ward) }{
		"a request is withdrawn": {
			func(w *ward) {
				ask(w.Project, "Machine/m-0", "")
				w.pass()
			},
			func(w *ward) { require.NoError(w.T, reconcile.WithdrawRequests(w.Store, []string{"Machine/m-0"})) },
		},
		"the machine recovers": {repair, recovers},
		"repair is taken out": {repair, func(w *ward) {
			w.repair = ""
			w.pass()
			recovers(w)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWard(t, 2, withDisks)
			servers, volumes := ids(w.Project, "servers"), ids(w.Project, "volumes")
			relent := refuseServer(w.Project, w.find("servers", "m-0"), http.StatusConflict)
			c.begin(w)
			made := ids(w.Project, "volumes")
			require.Len(t, made, len(volumes)+1)
			w.pass()
			require.Equal(t, made, ids(w.Project, "volumes"), "the new root volume stays while it is wanted")

			relent()
			w.Guards.Retry = true
			c.callOff(w)
			w.Apply(w.text())
			require.ElementsMatch(t, servers, ids(w.Project, "servers"))
			require.ElementsMatch(t, volumes, ids(w.Project, "volumes"))
			w.Idle(w.text())
		})
	}
}

// refusedRequest makes Machine/db, and asks for its replacement, which Nova refuses until relent is called.
func refusedRequest(p *rig.Project, text string) (before *reconcile.Result, relent func()) {
	before = p.Apply(text)
	relent = refuseServer(p, p.ID(before, "Server/db"), http.StatusConflict)
	ask(p, "Machine/db", "")
	p.Try(text)
	return before, relent
}

func TestProtectionThatEndsARequestKeepsTheOldRootVolume(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/db", machine)
	before, relent := refusedRequest(p, text)
	relent()
	require.Empty(t, renewedSince(before.Last, p.Try(ground+rig.Doc("Machine/db", machine, "protect: true")).Last))
}

func TestALoneMachineIsNotHeldAfterItsRequestIsWithdrawn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/db", machine)
	before, relent := refusedRequest(p, text)
	require.Len(t, ids(p, "volumes"), 3)

	require.NoError(t, reconcile.WithdrawRequests(p.Store, []string{"Machine/db"}))
	relent()
	require.True(t, p.Kill(text, "", 1, false))
	require.Empty(t, renewedSince(before.Last, p.Apply(text).Last))
	require.Len(t, ids(p, "volumes"), 2)
	p.Idle(text)
}
