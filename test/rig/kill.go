package rig

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Kill runs a pass that dies at its nth write, before or after the cloud takes it. From that instant nothing more reaches
// the cloud or the state. It reports whether the pass had that many writes. Until then, the simulator's hook goes on working.
func (p *Project) Kill(manifests, code string, n int, after bool) (killed bool) {
	ctx, cancel := context.WithCancel(p.T.Context())
	defer cancel()
	var mu sync.Mutex
	survivor := statestore.Memory()
	hook := p.Sim.Hook()
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		mu.Lock()
		defer mu.Unlock()
		forward := serve
		if hook != nil {
			forward = func() *simulator.Reply { return hook(r, serve) }
		}
		if r.Writes() {
			n--
		}
		switch {
		case killed:
			return nil
		case n > 0:
			return forward()
		case after:
			forward()
		}
		killed = true
		_ = survivor.Put(p.Store.Records())
		for _, name := range []string{"approved", "health", "projects", "reach", "replace"} {
			if value := json.RawMessage(nil); p.Store.Value(name, &value) {
				_ = survivor.SetValue(name, value)
			}
		}
		cancel()
		return nil
	})
	guards := p.Guards
	guards.Codes = []string{code}
	_, _ = p.Pass(ctx, reconcile.Request{Desired: p.Load(manifests), Guards: guards})
	p.Sim.ExpireTokens() // a call that the dead pass left on its way must not land in the next
	mu.Lock()
	defer mu.Unlock()
	p.Sim.SetHook(hook)
	if killed {
		p.Store = survivor
	}
	return killed
}
