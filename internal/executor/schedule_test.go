package executor_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestWhatStartsWhen(t *testing.T) {
	for name, c := range map[string]struct {
		concurrency int
		plan        func(*fixture)
		want        []string
	}{
		"independent operations run together": {0, func(f *fixture) {
			f.create("a", widget{})
			f.update("b", widget{})
			f.delete("c", widget{})
		}, []string{"0s create a", "0s delete c", "0s update b"}},
		"an operation waits for all that come before it": {0, func(f *fixture) {
			a := f.create("a", widget{})
			b := f.create("b", widget{}, a)
			f.create("c", widget{}, a, b)
		}, []string{"0s create a", "1s create b", "2s create c"}},
		"it also waits while those are busy": {0, func(f *fixture) {
			f.cloud.BusyFor["a"] = 3 * time.Second
			f.create("b", widget{}, f.create("a", widget{}))
		}, []string{"0s create a", "4s create b"}},
		"a service takes only so many writes at once": {2, func(f *fixture) {
			f.create("a", widget{})
			f.create("b", widget{})
			f.create("c", widget{})
		}, []string{"0s create a", "0s create b", "1s create c"}},
		"each service has its own limit": {1, func(f *fixture) {
			f.create("a", widget{})
			f.create("b", widget{})
			f.add(planner.OpCreate, "Remote", "c", widget{})
		}, []string{"0s create a", "0s create c", "1s create b"}},
		"waiting does not count against the limit": {1, func(f *fixture) {
			f.cloud.BusyFor["a"] = time.Minute
			f.create("a", widget{})
			f.create("b", widget{})
		}, []string{"0s create a", "1s create b"}},
		"the longest path starts first": {1, func(f *fixture) {
			f.create("a", widget{})
			f.add(planner.OpCreate, "Slow", "c", widget{}, f.create("b", widget{}))
		}, []string{"0s create b", "1s create c", "2s create a"}},
		"writes with one lock go one at a time": {0, func(f *fixture) {
			f.create("a", widget{LockName: "x"})
			f.update("b", widget{LockName: "x"})
			f.delete("c", widget{LockName: "x"})
			f.create("d", widget{LockName: "y"})
		}, []string{"0s create a", "0s create d", "1s update b", "2s delete c"}},
		"a lock is held while the object is busy": {0, func(f *fixture) {
			f.cloud.BusyFor["a"] = 3 * time.Second
			f.create("a", widget{LockName: "x"})
			f.create("b", widget{LockName: "x"})
		}, []string{"0s create a", "4s create b"}},
		"a failure releases its lock": {0, func(f *fixture) {
			f.cloud.Fail("create a", refused)
			f.create("a", widget{LockName: "x"})
			f.create("b", widget{LockName: "x"})
		}, []string{"0s create a", "1s create b"}},
		"an update locks its object's ID": {0, func(f *fixture) {
			f.update("a", widget{})
			f.create("b", widget{LockName: "a#1"})
		}, []string{"0s update a", "1s create b"}},
		"creates of one batch and one kind share a call": {0, func(f *fixture) {
			f.create("a", widget{BatchName: "x"})
			f.create("b", widget{BatchName: "y"})
			f.create("c", widget{BatchName: "x"})
			f.add(planner.OpCreate, "Remote", "d", widget{BatchName: "x"})
			f.update("e", widget{BatchName: "x"})
		}, []string{"0s create a c", "0s create b", "0s create d", "0s update e"}},
		"a batch takes only what is ready": {0, func(f *fixture) {
			a := f.create("a", widget{BatchName: "x"})
			f.create("b", widget{BatchName: "x"}, a)
			f.create("c", widget{BatchName: "x"}, a)
		}, []string{"0s create a", "1s create b c"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.options.Concurrency = c.concurrency
			c.plan(f)
			f.execute(t.Context())
			require.Equal(t, c.want, f.cloud.Timeline())
		})
	}
}

func TestBatches(t *testing.T) {
	run(t, "a call carries at most 25 creates", func(t *testing.T, f *fixture) {
		for i := range 30 {
			f.create(fmt.Sprintf("w%02d", i), widget{BatchName: "x"})
		}
		f.execute(t.Context())
		var sizes []int
		for _, call := range f.cloud.Writes() {
			sizes = append(sizes, strings.Count(call, " "))
		}
		require.Equal(t, []int{25, 5}, sizes)
		require.Equal(t, "w29#1", f.record("w29").ID)
	})
	run(t, "a refused batch is sent one by one, and only the bad entry fails", func(t *testing.T, f *fixture) {
		f.cloud.Fail("create a b", refused)
		f.cloud.Fail("create a", refused)
		f.create("a", widget{BatchName: "x"})
		f.create("b", widget{BatchName: "x"})
		f.execute(t.Context())
		require.Equal(t, []string{"create a b", "create a", "create b"}, f.cloud.Writes())
		require.Equal(t, []string{"b"}, f.done)
	})
	run(t, "a batch that met a transient error is sent whole again", func(t *testing.T, f *fixture) {
		f.cloud.Fail("create a b", unavailable)
		f.create("a", widget{BatchName: "x"})
		f.create("b", widget{BatchName: "x"})
		f.execute(t.Context())
		require.Equal(t, []string{"create a b", "create a b"}, f.cloud.Writes())
		require.Equal(t, []string{"a", "b"}, f.done)
	})
}

func TestSteps(t *testing.T) {
	run(t, "a failure stops only what follows it", func(t *testing.T, f *fixture) {
		f.cloud.Fail("create a", refused)
		a := f.create("a", widget{})
		other := f.create("other", widget{})
		child := f.create("child", widget{}, a, other)
		f.create("grandchild", widget{}, child)
		f.create("unrelated", widget{}, other)
		f.execute(t.Context())
		require.Equal(t, []string{"other#1", "unrelated#1"}, f.cloud.IDs())
		require.Equal(t, []string{"a"}, slices.Collect(maps.Keys(f.failed)))
		require.Zero(t, f.record("child"))
		require.True(t, f.outcome.Progress)
	})
	run(t, "a step is done only when all its operations are", func(t *testing.T, f *fixture) {
		f.cloud.Fail("create new", refused)
		old := f.delete("old", widget{})
		f.create("new", widget{}, old).Step = old.Step
		f.execute(t.Context())
		require.Equal(t, []string{"delete old", "create new"}, f.cloud.Writes())
		require.Empty(t, f.done)
	})
	run(t, "a reference gets the ID of what was just made", func(t *testing.T, f *fixture) {
		child := f.create("child", widget{Parent: &resource.Ref{Key: key("a")}}, f.create("a", widget{}))
		f.execute(t.Context())
		made, err := f.cloud.Get(t.Context(), "Widget", "child#1")
		require.NoError(t, err)
		require.Equal(t, "a#1", made.Spec.(*widget).Parent.ID)
		require.Empty(t, child.Spec.(*widget).Parent.ID, "the plan is not changed")
	})
}

func TestCancellation(t *testing.T) {
	for name, c := range map[string]struct {
		latency, busy time.Duration
		// took is how long the run takes if it is cancelled after two seconds.
		took   time.Duration
		id     string
		intent resource.Intent
	}{
		"a call that ends soon may finish":             {latency: 3 * time.Second, took: 3 * time.Second, id: "a#1"},
		"a slow call is cut off, and stays journalled": {latency: time.Hour, took: 5 * time.Second, intent: resource.Creating},
		"a wait ends at once, with the ID stored":      {latency: time.Second, busy: time.Hour, took: 2 * time.Second, id: "a#1", intent: resource.Creating},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.cloud.Latency = c.latency
			f.cloud.BusyFor["a"] = c.busy
			f.create("never", widget{}, f.create("a", widget{}))
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(2*time.Second, cancel)
			start := time.Now()
			f.execute(ctx)
			require.Equal(t, c.took, time.Since(start))
			require.Equal(t, []string{"create a"}, f.cloud.Writes())
			require.Zero(t, f.record("never"))
			require.Equal(t, c.id, f.record("a").ID)
			require.Equal(t, c.intent, f.record("a").Intent)
			require.Nil(t, f.record("a").Failure, "an interruption starts no back-off")
			if c.intent != "" {
				require.Equal(t, resource.Waiting, resource.ClassOf(f.failed["a"]))
			}
		})
	}
}
