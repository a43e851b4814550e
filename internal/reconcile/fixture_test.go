package reconcile_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/fakecloud"
)

// widget is the spec of every made-up kind.
type widget struct {
	Size   int           `json:"size"`
	Cores  int           `json:"cores"`
	Zone   string        `json:"zone" spec:"immutable"`
	Parent *resource.Ref `json:"parent" ref:"Widget" spec:"immutable"`
}

// testKinds are the plain Widget, Disk which holds data, Rule whose writes change no other kind, and Rare which is listed on demand.
func testKinds() resource.Catalog {
	type def = resource.Def[*widget]
	kind := func(name string, d def) *resource.Kind {
		d.Quota = func(w *widget) map[string]int { return map[string]int{"cores": w.Cores} }
		d.Preflight = func(w *widget, change resource.Change[*widget], view resource.View) error {
			if !change.Replaces() {
				return nil
			}
			return view.CheckChoice("zone", w.Zone)
		}
		k := resource.Define(d)
		k.Name = name
		return k
	}
	return resource.Catalog{
		kind("Widget", def{}),
		kind("Disk", def{Loss: resource.Loss{Reason: "it holds data"}}),
		kind("Rule", def{Contained: true}),
		kind("Rare", def{OnDemand: true}),
	}
}

var (
	refused = fakecloud.Fault{Err: errors.New("refused")}
	inUse   = fakecloud.Fault{Err: resource.Errorf(resource.Waiting, "in use")}
)

func always(fault fakecloud.Fault) []fakecloud.Fault {
	return slices.Repeat([]fakecloud.Fault{fault}, 100)
}

func key(name string) resource.Key { return resource.Key{Kind: "Widget", Name: name} }

func ref(name string) *resource.Ref { return &resource.Ref{Name: name, Key: key(name)} }

func ofKind(kind, name string, spec widget) *resource.Resource {
	return &resource.Resource{Key: resource.Key{Kind: kind, Name: name}, Spec: &spec}
}

func want(name string, spec widget) *resource.Resource { return ofKind("Widget", name, spec) }

func withPolicy(r *resource.Resource, policy resource.Policy) *resource.Resource {
	r.Policy = policy
	return r
}

func request(desired ...*resource.Resource) reconcile.Request {
	return reconcile.Request{Desired: desired, Guards: planner.Guards{MaxDeletes: 10}}
}

// fixture is a reconciler with an empty state, on an empty fake cloud whose writes take one second.
type fixture struct {
	*reconcile.Reconciler
	t     *testing.T
	cloud *fakecloud.Cloud
}

// run is a subtest with a fake clock, so a pass's real delays take no time.
func run(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cloud := fakecloud.New()
			clouds := observer.Observer{Kinds: testKinds(), Clouds: map[string]resource.Cloud{"": cloud}}
			test(t, &fixture{&reconcile.Reconciler{Observer: clouds, Owner: "test", Store: statestore.Memory()}, t, cloud})
		})
	})
}

// pass runs one that must not fail as a whole. Afterwards the cloud's log has only its calls.
func (f *fixture) pass(req reconcile.Request) *reconcile.Result {
	f.t.Helper()
	f.cloud.ClearLog()
	result, err := f.Pass(f.t.Context(), req)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) apply(desired ...*resource.Resource) *reconcile.Result {
	f.t.Helper()
	return f.pass(request(desired...))
}

// states returns the state and the reason of each resource that is not ready, by name.
func states(plan *planner.Plan) map[string]string {
	found := map[string]string{}
	for _, s := range plan.Statuses {
		if s.State != planner.Ready {
			found[s.Key.Name] = string(s.State) + " " + s.Reason
		}
	}
	return found
}
