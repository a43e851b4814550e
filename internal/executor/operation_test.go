package executor_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/fakecloud"
)

var verbs = map[string]func(*fixture, string, widget, ...*planner.Op) *planner.Op{
	"create": (*fixture).create, "update": (*fixture).update, "delete": (*fixture).delete,
}

func TestTheJournalComesBeforeTheCall(t *testing.T) {
	for verb, c := range map[string]struct {
		intent  resource.Intent
		idAfter string
	}{"create": {resource.Creating, "a#1"}, "delete": {resource.Deleting, ""}} {
		run(t, verb, func(t *testing.T, f *fixture) {
			var atCall resource.Record
			f.cloud.Before = func(call string) {
				if call == verb+" a" {
					atCall = f.record("a")
				}
			}
			verbs[verb](f, "a", widget{})
			f.execute(t.Context())
			require.Equal(t, c.intent, atCall.Intent)
			require.Equal(t, "test", atCall.Marker.Owner)
			require.Empty(t, f.record("a").Intent)
			require.Equal(t, c.idAfter, f.record("a").ID)
		})
		run(t, verb+" is not sent if the journal cannot be written", func(t *testing.T, f *fixture) {
			f.journal.err = errors.New("the disk is full")
			verbs[verb](f, "a", widget{})
			f.execute(t.Context())
			require.Empty(t, f.cloud.Writes())
			require.ErrorIs(t, f.outcome.Err, f.journal.err)
		})
	}
}

func TestEachClassOfError(t *testing.T) {
	for name, c := range map[string]struct {
		faults []fakecloud.Fault
		calls  int
		// class is that of the recorded failure, or empty for success.
		class resource.Class
	}{
		"transient once":              {[]fakecloud.Fault{unavailable}, 2, ""},
		"transient for good":          {always(unavailable), 4, resource.Transient},
		"uncertain, with no effect":   {[]fakecloud.Fault{requestLost}, 2, ""},
		"uncertain for good":          {always(requestLost), 4, resource.Uncertain},
		"waiting is not tried again":  {always(inUse), 1, resource.Waiting},
		"terminal is not tried again": {always(refused), 1, resource.Terminal},
	} {
		for verb, add := range verbs {
			run(t, verb+": "+name, func(t *testing.T, f *fixture) {
				f.cloud.Fail(verb+" a", c.faults...)
				add(f, "a", widget{})
				f.execute(t.Context())
				require.Len(t, f.cloud.Writes(), c.calls)
				retries := slices.DeleteFunc(f.phases(), func(p executor.Phase) bool { return p != executor.Retrying })
				require.Len(t, retries, c.calls-1)
				require.Equal(t, c.class == "", f.outcome.Progress)
				failure := f.record("a").Failure
				if c.class == "" {
					require.Equal(t, []string{"a"}, f.done)
					require.Nil(t, failure)
					return
				}
				require.ErrorIs(t, f.failed["a"], c.faults[0].Err)
				require.Equal(t, c.class, failure.Class)
			})
		}
	}
}

func TestTheBackOffBetweenPasses(t *testing.T) {
	const s, m = time.Second, time.Minute
	for name, c := range map[string]struct {
		fault fakecloud.Fault
		want  []time.Duration
	}{
		"transient": {unavailable, []time.Duration{0, 30 * s, m, 2 * m, 4 * m, 8 * m, 10 * m, 10 * m}},
		"waiting":   {inUse, []time.Duration{0, 0, 0}},
		"terminal":  {refused, []time.Duration{10 * m, 20 * m, 40 * m, 80 * m, 160 * m, 320 * m, 360 * m, 360 * m}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.cloud.Fail("create a", always(c.fault)...)
			op := f.create("a", widget{})
			requireBackOff := func(want time.Duration) {
				f.execute(t.Context())
				got := max(time.Until(f.record("a").Failure.Until), 0)
				require.GreaterOrEqual(t, got, want)
				require.LessOrEqual(t, got, want+want/4, "the jitter adds at most a quarter")
			}
			for _, want := range c.want {
				requireBackOff(want)
			}
			op.Spec = &widget{Size: 1} // another spec starts over
			op.Marker.Digest = "changed"
			requireBackOff(c.want[0])
		})
	}
}

func TestACreateWithNoAnswerIsLookedFor(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*fixture)
		creates int
		want    []string
	}{
		"it took effect": {func(f *fixture) { f.cloud.Fail("create a", replyLost) }, 1, []string{"a#1"}},
		"it shows late in the listing": {func(f *fixture) {
			f.cloud.Fail("create a", replyLost)
			f.cloud.UnlistedFor["a"] = 15 * time.Second
		}, 1, []string{"a#1"}},
		"it had no effect":                     {func(f *fixture) { f.cloud.Fail("create a", requestLost) }, 2, []string{"a#1"}},
		"the answer did not say what was made": {func(f *fixture) { f.cloud.Fail("create a", ignored) }, 2, []string{"a#1"}},
		"another owner's object is not taken for it": {func(f *fixture) {
			f.cloud.Fail("create a", requestLost)
			f.cloud.Add("Widget", &widget{}, &resource.Marker{Version: 1, Owner: "other", Key: key("a")})
		}, 2, []string{"a#1", "a#2"}},
		"an earlier pass sent it and was killed": {func(f *fixture) {
			f.cloud.Add("Widget", &widget{}, f.ops[0].Marker)
			_ = f.journal.Put(resource.Records{key("a"): {Intent: resource.Creating, Since: time.Now()}})
		}, 0, []string{"a#1"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.create("a", widget{})
			c.prepare(f)
			f.execute(t.Context())
			require.Len(t, f.cloud.Writes(), c.creates)
			require.Equal(t, c.want, f.cloud.IDs())
			require.Equal(t, c.want[len(c.want)-1], f.record("a").ID)
			require.Equal(t, []string{"a"}, f.done)
		})
	}
	run(t, "it is not sent again while the listing fails", func(t *testing.T, f *fixture) {
		f.cloud.Fail("create a", replyLost)
		f.cloud.Fail("list Widget", always(unavailable)...)
		f.create("a", widget{})
		f.execute(t.Context())
		require.Len(t, f.cloud.Writes(), 1)
		require.ErrorContains(t, f.failed["a"], "cannot tell whether it was made")
		require.Equal(t, resource.Creating, f.record("a").Intent)
	})
}

func TestADeleteReadsItsObjectFirst(t *testing.T) {
	remark := func(marker *resource.Marker) func(*fakecloud.Cloud) {
		return func(c *fakecloud.Cloud) { c.Edit("a#1", func(o *resource.Object) { o.Marker = marker }) }
	}
	const changed = "changed after the plan was made"
	for name, c := range map[string]struct {
		sincePlan func(*fakecloud.Cloud)
		err       string
	}{
		"another owner took it": {remark(&resource.Marker{Version: 1, Owner: "other", Key: key("a")}), changed},
		"it was protected":      {remark(&resource.Marker{Version: 1, Owner: "test", Key: key("a"), Flags: resource.Flags{Protect: true}}), changed},
		"it lost its marker":    {remark(nil), changed},
		"it cannot be read":     {func(c *fakecloud.Cloud) { c.Fail("poll Widget", unavailable) }, "unavailable"},
		"it is already gone":    {func(c *fakecloud.Cloud) { c.Remove("a#1") }, ""},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.delete("a", widget{})
			c.sincePlan(f.cloud)
			f.execute(t.Context())
			require.Empty(t, f.cloud.Writes())
			if c.err == "" {
				require.Equal(t, []string{"a"}, f.done)
				require.Zero(t, f.record("a"))
				return
			}
			require.ErrorContains(t, f.failed["a"], c.err)
			require.Equal(t, "a#1", f.record("a").ID)
			require.Empty(t, f.record("a").Intent)
		})
	}
}

func TestAWriteIsDoneOnlyWhenTheCloudShowsIt(t *testing.T) {
	for name, c := range map[string]struct {
		plan func(*fixture)
		err  string
	}{
		"an update whose reply was lost is not sent twice": {func(f *fixture) {
			f.cloud.Fail("update a", replyLost)
			f.update("a", widget{})
		}, ""},
		"an update is ignored": {func(f *fixture) {
			f.cloud.Fail("update a", ignored)
			f.update("a", widget{Size: 1})
		}, "accepted the change, but size is 1, not 2"},
		"a delete is ignored": {func(f *fixture) {
			f.cloud.Fail("delete a", ignored)
			f.delete("a", widget{})
		}, "has not finished with it"},
		"a new object stays busy": {func(f *fixture) {
			f.cloud.BusyFor["a"] = executor.DefaultWaitTimeout + time.Minute
			f.create("a", widget{})
		}, "still has it as BUILD"},
		"a new object ends in an error state": {func(f *fixture) {
			f.cloud.BusyFor["a"] = time.Minute
			f.create("a", widget{})
			time.AfterFunc(30*time.Second, func() {
				f.cloud.Edit("a#1", func(o *resource.Object) {
					o.State = resource.Failed
					o.Status = "ERROR"
				})
			})
		}, "OpenStack has it as ERROR"},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			c.plan(f)
			f.execute(t.Context())
			require.Len(t, f.cloud.Writes(), 1)
			require.Equal(t, "a#1", f.record("a").ID)
			if c.err == "" {
				require.Equal(t, []string{"a"}, f.done)
			} else {
				require.ErrorContains(t, f.failed["a"], c.err)
			}
		})
	}
	run(t, "a write that is undone again and again ends the pass's tries", func(t *testing.T, f *fixture) {
		f.update("a", widget{})
		pass := f.newExecutor()
		for range 4 {
			f.cloud.Edit("a#1", func(o *resource.Object) { o.Spec = &widget{} })
			f.executeOn(t.Context(), pass)
		}
		require.Len(t, f.cloud.Writes(), 3)
		require.ErrorContains(t, f.failed["a"], "does not stay as asked")
	})
}

func TestDeletesThatRunTogetherShareTheirReads(t *testing.T) {
	run(t, "one read before the calls, and one after", func(t *testing.T, f *fixture) {
		var polls atomic.Int32
		f.cloud.Before = func(call string) {
			if call == "poll Widget" {
				polls.Add(1)
			}
			if call == "delete slow" {
				time.Sleep(300 * time.Millisecond)
			}
		}
		for _, name := range []string{"a", "b", "slow"} {
			f.delete(name, widget{})
		}
		f.execute(t.Context())
		require.ElementsMatch(t, []string{"a", "b", "slow"}, f.done)
		require.EqualValues(t, 2, polls.Load())
	})
}
