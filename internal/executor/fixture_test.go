package executor_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/fakecloud"
)

// widget is the spec of every made-up kind.
type widget struct {
	Size      int           `json:"size"`
	Parent    *resource.Ref `json:"parent" ref:"Widget"`
	LockName  string        `json:"lock"`
	BatchName string        `json:"batch"`
}

// testKinds are Widget, Slow at the same service, and Remote at another.
func testKinds() resource.Catalog {
	kind := func(name, service string, duration time.Duration) *resource.Kind {
		k := resource.Define(resource.Def[*widget]{
			Duration: duration,
			Lock:     func(w *widget) string { return w.LockName },
			Batch:    func(w *widget) string { return w.BatchName },
		})
		k.Name, k.Service = name, service
		return k
	}
	return resource.Catalog{kind("Widget", "near", 0), kind("Slow", "near", time.Minute), kind("Remote", "far", 0)}
}

var (
	refused     = fakecloud.Fault{Err: errors.New("refused")}
	unavailable = fakecloud.Fault{Err: resource.Errorf(resource.Transient, "unavailable")}
	inUse       = fakecloud.Fault{Err: resource.Errorf(resource.Waiting, "in use")}
	requestLost = fakecloud.Fault{Err: resource.Errorf(resource.Uncertain, "no answer")}
	replyLost   = fakecloud.Fault{Err: requestLost.Err, TakesEffect: true}
	ignored     = fakecloud.Fault{}
)

func always(fault fakecloud.Fault) []fakecloud.Fault {
	return slices.Repeat([]fakecloud.Fault{fault}, 100)
}

// fixture collects operations, and runs them on a fake cloud whose writes take one second.
type fixture struct {
	cloud   *fakecloud.Cloud
	journal *journal
	options executor.Options
	ops     []*planner.Op
	// These are of the last run. done has the names of the finished steps, and failed the error of each name.
	outcome executor.Outcome
	events  []executor.Event
	done    []string
	failed  map[string]error
}

// journal is a store whose writes fail while err is set.
type journal struct {
	*statestore.Store
	err error
}

func (j *journal) Put(changes resource.Records) error {
	if j.err != nil {
		return j.err
	}
	return j.Store.Put(changes)
}

// run is a subtest with a fake clock, so the executor's real delays take no time.
func run(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, &fixture{cloud: fakecloud.New(), journal: &journal{Store: statestore.Memory()}})
		})
	})
}

func key(name string) resource.Key { return resource.Key{Kind: "Widget", Name: name} }

func (f *fixture) record(name string) resource.Record { return f.journal.Record(key(name)) }

func (f *fixture) add(verb planner.Verb, kind, name string, spec widget, after ...*planner.Op) *planner.Op {
	key := resource.Key{Kind: kind, Name: name}
	op := &planner.Op{
		Verb: verb, Kind: testKinds().Kind(kind), Key: key, Step: &planner.Step{Key: key}, After: after,
		Spec: &spec, Marker: &resource.Marker{Version: 1, Owner: "test", Key: key},
	}
	f.ops = append(f.ops, op)
	return op
}

func (f *fixture) create(name string, spec widget, after ...*planner.Op) *planner.Op {
	return f.add(planner.OpCreate, "Widget", name, spec, after...)
}

// existing adds an operation on an object that the cloud and the journal already have.
func (f *fixture) existing(verb planner.Verb, name string, spec widget, after ...*planner.Op) *planner.Op {
	op := f.add(verb, "Widget", name, spec, after...)
	op.Object = f.cloud.Add("Widget", &spec, op.Marker)
	_ = f.journal.Store.Put(resource.Records{op.Key: {ID: op.Object.ID, Marker: *op.Marker}}) // a store in memory cannot fail
	return op
}

// update makes an existing object one size larger.
func (f *fixture) update(name string, spec widget, after ...*planner.Op) *planner.Op {
	op := f.existing(planner.OpUpdate, name, spec, after...)
	op.Spec.(*widget).Size++
	return op
}

func (f *fixture) delete(name string, spec widget, after ...*planner.Op) *planner.Op {
	return f.existing(planner.OpDelete, name, spec, after...)
}

func (f *fixture) newExecutor() *executor.Executor {
	f.options.Observe = func(e executor.Event) { f.events = append(f.events, e) }
	return executor.New(map[string]resource.Cloud{"": f.cloud}, f.journal, f.options)
}

// execute runs the operations as a new pass would.
func (f *fixture) execute(ctx context.Context) { f.executeOn(ctx, f.newExecutor()) }

func (f *fixture) executeOn(ctx context.Context, e *executor.Executor) {
	f.events, f.done, f.failed = nil, nil, nil
	f.outcome = e.Run(ctx, f.ops)
	for _, step := range f.outcome.Done {
		f.done = append(f.done, step.Key.Name)
	}
	slices.Sort(f.done)
	f.failed = map[string]error{}
	for _, event := range f.events {
		if event.Phase == executor.Failed {
			f.failed[event.Op.Key.Name] = event.Err
		}
	}
}

func (f *fixture) phases() (phases []executor.Phase) {
	for _, event := range f.events {
		phases = append(phases, event.Phase)
	}
	return phases
}
