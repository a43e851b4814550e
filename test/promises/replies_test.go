package promises

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

var gatewayTimeout = &simulator.Reply{Status: http.StatusGatewayTimeout, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte("<h1>504</h1>")}

func TestCreatesWhoseRepliesAreLostMakeOneObjectEach(t *testing.T) {
	for name, reply := range map[string]*simulator.Reply{"504": gatewayTimeout, "dropped": nil, "empty": {Status: http.StatusCreated, Body: []byte("{}")}} {
		for _, j := range journeys(t) {
			if j.from != "" {
				continue
			}
			t.Run(j.name+" "+name, func(t *testing.T) {
				t.Parallel()
				p, _ := j.begin(t)
				p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
					if real := forward(); !r.Writes() || r.Method != http.MethodPost {
						return real
					}
					return reply
				})
				p.Apply(j.to)
				require.Equal(t, j.undisturbed(t), estate(p))
				p.Destroy()
				require.Empty(t, p.Census())
			})
		}
	}
}

func TestEveryWriteMayLoseItsFirstReply(t *testing.T) {
	for _, j := range journeys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			p, code := j.begin(t)
			var seen sync.Map
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				real := forward()
				if _, again := seen.LoadOrStore(r.String()+string(r.Body), true); again || !r.Writes() {
					return real
				}
				return gatewayTimeout
			})
			p.Try(j.to, code)
			p.Apply(j.to)
			require.Equal(t, j.undisturbed(t), estate(p))
		})
	}
}

func TestACreateThatTakesEffectAfterItsTimeoutIsNotSentAgain(t *testing.T) {
	p := rig.Simulated(t)
	p.Executor.Tick = 20 * time.Millisecond
	var late atomic.Pointer[simulator.Request]
	var listings atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() {
			late.Store(r)
			return gatewayTimeout
		}
		if first := late.Load(); first != nil && strings.HasSuffix(r.Path, "/networks") && listings.Add(1) == 3 {
			p.Sim.Do(p.Name, first.Service, first.Method, first.Path, first.Body)
		}
		return forward()
	})
	require.Len(t, writes(p, func() { p.Apply(rig.Doc("Network/a", "")) }), 1)
	require.Equal(t, []string{"networks a"}, p.Census())
}

func TestANewObjectThatTheFirstReadsLackIsWaitedFor(t *testing.T) {
	p := rig.Simulated(t)
	p.Executor.Tick = 5 * time.Millisecond
	var hidden atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if !r.Writes() && strings.Contains(r.Path, "/volumes/") && !strings.HasSuffix(r.Path, "/detail") && hidden.Add(1) <= 3 {
			r.Path = r.Path[:strings.LastIndex(r.Path, "/")] + "/00000000-0000-4000-8000-000000000000"
		}
		return forward()
	})
	p.Apply(rig.Doc("Volume/a", "size: 1"))
	require.Greater(t, hidden.Load(), int32(3))
	require.Equal(t, []string{"volumes a"}, p.Census())
}

func TestASlowDeleteWhoseReplyIsLostIsWaitedFor(t *testing.T) {
	text := func(members string) string {
		return ground + rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, monitor: none, members: ["+members+"]}]")
	}
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{ChangeTime: 200 * time.Millisecond}})
	p.Executor.Tick = 100 * time.Microsecond // every try is spent while Octavia is still at it
	p.Apply(text("{address: 10.0.0.50}"))
	var lost atomic.Bool
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if real := forward(); r.Method != http.MethodDelete || lost.Swap(true) {
			return real
		}
		return gatewayTimeout
	})
	require.Contains(t, strings.Join(rig.Steps(p.Apply(text("")).Done), "\n"), "delete BalancerMember/")
}
