package reconcile_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/fakecloud"
)

type resources = []*resource.Resource

func TestRounds(t *testing.T) {
	for name, c := range map[string]struct {
		from, to resources
		// faults make the call "create a" fail.
		faults []fakecloud.Fault
		writes []string
		// rounds counts the plans that were executed.
		rounds int
		left   map[string]string
	}{
		"nothing to do": {from: resources{want("a", widget{})}, to: resources{want("a", widget{})}},
		"a chain takes one round": {
			to:     resources{want("a", widget{}), want("b", widget{Parent: ref("a")})},
			writes: []string{"create a", "create b"}, rounds: 1,
		},
		"a replacement waits a round for what it is built on": {
			from:   resources{want("b", widget{})},
			to:     resources{want("a", widget{}), want("b", widget{Parent: ref("a")})},
			writes: []string{"create a", "create b", "delete b"}, rounds: 2,
		},
		"a refused step is tried once": {
			to: resources{want("a", widget{}), want("b", widget{})}, faults: always(refused),
			writes: []string{"create a", "create b"}, rounds: 1, left: map[string]string{"a": "failed Refused"},
		},
		"a step that waits is tried again after other progress": {
			to: resources{want("a", widget{}), want("b", widget{})}, faults: []fakecloud.Fault{inUse},
			writes: []string{"create a", "create b", "create a"}, rounds: 2,
		},
		"a stuck step ends the pass once nothing else moves": {
			to: resources{want("a", widget{}), want("b", widget{})}, faults: always(inUse),
			writes: []string{"create a", "create b", "create a"}, rounds: 2, left: map[string]string{"a": "waiting Refused"},
		},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(c.from...)
			f.cloud.Fail("create a", c.faults...)
			rounds := 0
			req := request(c.to...)
			req.Planned = func(*planner.Plan) { rounds++ }
			result := f.pass(req)
			require.Equal(t, c.writes, f.cloud.Writes())
			require.Equal(t, c.rounds, rounds)
			require.Equal(t, c.rounds == 0, result.First == result.Last, "the last plan is made after the last write")
			if c.left == nil {
				require.Empty(t, states(result.Last))
			} else {
				require.Equal(t, c.left, states(result.Last))
			}
		})
	}
}

func TestAPassWaitsForARoll(t *testing.T) {
	for name, c := range map[string]struct {
		minReady time.Duration
		stuck    bool
		want     []string
	}{
		"the next member goes when the first is old enough": {time.Minute, false, []string{"a#2", "b#2"}},
		"a stuck step does not stop it":                     {time.Minute, true, []string{"a#2", "b#2"}},
		"a long wait is left to a later pass":               {time.Hour, false, []string{"a#2", "b#1"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			group := func(zone string) resources {
				members := resources{want("a", widget{Zone: zone}), want("b", widget{Zone: zone})}
				for _, m := range members {
					m.Roll = &resource.Roll{Set: key("group"), MaxUnavailable: 1, MinReady: c.minReady}
				}
				return members
			}
			f.apply(group("old")...)
			time.Sleep(c.minReady)
			desired := group("new")
			if c.stuck {
				f.cloud.Fail("create stuck", always(inUse)...)
				desired = append(desired, want("stuck", widget{}))
			}
			start := time.Now()
			f.apply(desired...)
			require.Equal(t, c.want, f.cloud.IDs())
			require.Equal(t, c.want[1] == "b#2", time.Since(start) > c.minReady)
			require.Less(t, len(f.cloud.Writes()), 15, "the stuck step is not tried over and over during the wait")
		})
	}
}

func TestAPassThatMayNotWriteChangesNeitherTheCloudNorTheRecords(t *testing.T) {
	for name, restrict := range map[string]func(*reconcile.Request){
		"read-only":     func(r *reconcile.Request) { r.ReadOnly = true },
		"not confirmed": func(r *reconcile.Request) { r.Confirm = func(*planner.Plan) bool { return false } },
		"not permitted": func(r *reconcile.Request) { r.Permit = func(*planner.Plan, *resource.Snapshot) bool { return false } },
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}))
			before := f.Store.Records()
			req := request(withPolicy(want("a", widget{Size: 2}), resource.Policy{OnDelete: resource.Keep}), want("b", widget{}))
			restrict(&req)
			result := f.pass(req)
			require.Len(t, result.Last.Steps, 2)
			require.NotEmpty(t, result.Last.Records, "a writing pass would store these")
			require.Empty(t, f.cloud.Writes())
			require.Equal(t, before, f.Store.Records())
			require.Zero(t, reconcile.ReadBacklog(f.Store))
		})
	}
}

func TestConfirmAndPermit(t *testing.T) {
	twoRounds := func(f *fixture) reconcile.Request {
		f.apply(want("b", widget{}), want("other", widget{}))
		return request(want("a", widget{}), want("b", widget{Parent: ref("a")}), want("other", widget{}))
	}
	run(t, "a person is asked once, and later rounds keep to what was shown", func(t *testing.T, f *fixture) {
		req := twoRounds(f)
		asked := 0
		req.Confirm = func(*planner.Plan) bool {
			asked++
			f.cloud.Remove("other#1")
			return true
		}
		result := f.pass(req)
		require.Equal(t, 1, asked)
		require.Equal(t, []string{"a#1", "b#2"}, f.cloud.IDs())
		require.Equal(t, map[string]string{"other": "waiting Pending"}, states(result.Last))
	})
	run(t, "they may also act on what depends on that", func(t *testing.T, f *fixture) {
		child := want("child", widget{Parent: ref("a")})
		f.apply(want("a", widget{}), child)
		req := request(want("a", widget{Size: 2}), child)
		req.Confirm = func(*planner.Plan) bool {
			f.cloud.Remove("child#1")
			return true
		}
		f.pass(req)
		require.Equal(t, []string{"update a", "create child"}, f.cloud.Writes())
	})
	run(t, "with no confirmation, later rounds do all that they find", func(t *testing.T, f *fixture) {
		req := twoRounds(f)
		req.Planned = func(*planner.Plan) { f.cloud.Remove("other#1") }
		f.pass(req)
		require.Equal(t, []string{"a#1", "b#2", "other#2"}, f.cloud.IDs())
	})
	run(t, "the permit is asked in every round", func(t *testing.T, f *fixture) {
		req := twoRounds(f)
		req.Permit = func(*planner.Plan, *resource.Snapshot) bool { return len(f.cloud.Writes()) == 0 }
		result := f.pass(req)
		require.Equal(t, []string{"create a"}, f.cloud.Writes())
		require.Len(t, result.Done, 1)
	})
}

func TestACancelledPassReturnsWhatItDid(t *testing.T) {
	run(t, "between two writes", func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		result, err := f.Pass(ctx, request(want("a", widget{}), want("b", widget{Parent: ref("a")})))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Len(t, result.Done, 1)
		require.Equal(t, []string{"a#1"}, f.cloud.IDs())
	})
}

func TestQuotasAreReadOnlyWhenThePlanNeedsMore(t *testing.T) {
	for name, c := range map[string]struct {
		cores  int
		faults []fakecloud.Fault
		read   bool
		writes []string
	}{
		"no change":               {cores: 2},
		"less is needed":          {cores: 1, writes: []string{"update a"}},
		"more is needed and free": {cores: 4, read: true, writes: []string{"update a"}},
		"more is not free":        {cores: 5, read: true},
		"the cloud will not tell": {cores: 5, faults: always(refused), read: true, writes: []string{"update a"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{Cores: 2}))
			f.cloud.Limits = map[string]resource.Quota{"cores": {Limit: 4, Used: 2}}
			f.cloud.Fail("quotas", c.faults...)
			f.apply(want("a", widget{Cores: c.cores}))
			require.Equal(t, c.read, len(f.cloud.Calls("quotas")) == 1)
			require.Equal(t, c.writes, f.cloud.Writes())
		})
	}
}

func TestLogin(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fixture)
		err    string
	}{
		"it is refused":               {func(f *fixture) { f.cloud.Fail("login", refused) }, "refused"},
		"it leads to another project": {func(f *fixture) { f.cloud.Project.ID = "p2" }, "but the state is that of"},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply()
			f.cloud.ClearLog()
			c.change(f)
			result, err := f.Pass(t.Context(), request(want("a", widget{})))
			require.ErrorContains(t, err, c.err)
			require.Nil(t, result)
			require.Empty(t, f.cloud.Calls("list", "create"))
		})
	}
	run(t, "a second cloud that refuses holds up only its own resources", func(t *testing.T, f *fixture) {
		second := fakecloud.New()
		second.Fail("login", refused)
		f.Clouds["second"] = second
		remote := want("remote", widget{})
		remote.Key.Cloud = "second"
		result := f.apply(want("a", widget{}), remote)
		require.Equal(t, []string{"a#1"}, f.cloud.IDs())
		require.Empty(t, second.Calls("list", "create"))
		require.Equal(t, map[string]string{"remote": "waiting Unknown"}, states(result.Last))
	})
	run(t, "a read-only pass does not tie the state to its project", func(t *testing.T, f *fixture) {
		f.pass(reconcile.Request{ReadOnly: true})
		f.cloud.Project.ID = "p2"
		require.NoError(t, f.CheckProjects(t.Context()))
	})
}

func TestWhatIsListed(t *testing.T) {
	const disk, rare, rule, widgets = "list Disk", "list Rare", "list Rule", "list Widget"
	for name, c := range map[string]struct {
		added resources
		want  []string
	}{
		"an idle pass lists each kind once":      {nil, []string{disk, rule, widgets}},
		"a write lists everything again":         {resources{want("a", widget{})}, []string{disk, rule, widgets, disk, rule, widgets}},
		"a contained write lists only its kind":  {resources{ofKind("Rule", "a", widget{})}, []string{disk, rule, widgets, rule}},
		"an on-demand kind is listed when named": {resources{ofKind("Rare", "a", widget{})}, []string{disk, rare, rule, widgets, disk, rare, rule, widgets}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("base", widget{}))
			f.apply(append(c.added, want("base", widget{}))...)
			require.Equal(t, c.want, f.cloud.Calls("list"))
		})
	}
}

func TestAnOnDemandObjectIsFoundWithNeitherManifestNorRecord(t *testing.T) {
	run(t, "after the state is lost", func(t *testing.T, f *fixture) {
		base := want("base", widget{})
		f.apply(base, ofKind("Rare", "a", widget{}))
		f.Store = statestore.Memory()
		f.cloud.Fail("list Rare", fakecloud.Fault{Err: resource.Errorf(resource.Transient, "down")})
		require.Len(t, f.apply(base).Last.Errors, 1)
		f.apply(base)
		held := f.apply(base).Last
		require.Equal(t, map[string]string{"a": "held Approval"}, states(held))

		approved := request(base)
		approved.Guards.Codes = []string{held.Approval}
		f.pass(approved)
		require.Equal(t, []string{"base#1"}, f.cloud.IDs())
		f.apply(base)
		require.NotContains(t, f.cloud.Calls("list"), "list Rare")
	})
}

func TestARefusedListingOfAnOnDemandKindIsAnErrorOnlyIfItIsUsed(t *testing.T) {
	for kind, errors := range map[string]int{"Widget": 0, "Rare": 1} {
		run(t, kind, func(t *testing.T, f *fixture) {
			f.cloud.Fail("list Rare", always(refused)...)
			require.Len(t, f.apply(ofKind(kind, "a", widget{})).First.Errors, errors)
		})
	}
}

func TestChoicesAreReadOnlyForAReplacement(t *testing.T) {
	for name, c := range map[string]struct {
		next   widget
		calls  []string
		states map[string]string
	}{
		"an update":         {widget{Zone: "a", Size: 2}, []string{"update w"}, map[string]string{}},
		"a zone that is":    {widget{Zone: "b"}, []string{"choices zone", "delete w", "create w"}, map[string]string{}},
		"a zone that isn't": {widget{Zone: "c"}, []string{"choices zone"}, map[string]string{"w": "failed NotFound"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.cloud.Zones = map[string]bool{"a": true, "b": true}
			f.apply(want("w", widget{Zone: "a"}))
			require.Equal(t, c.states, states(f.apply(want("w", c.next)).Last))
			require.ElementsMatch(t, c.calls, f.cloud.Calls("choices", "create", "update", "delete"))
		})
	}
}

func TestARecordedObjectThatIsNotListedIsReadByID(t *testing.T) {
	hide := func(c *fakecloud.Cloud) { c.UnlistedFor["a"] = time.Hour }
	for name, c := range map[string]struct {
		change func(*fakecloud.Cloud)
		calls  []string
		errors int
	}{
		"a listed object needs no read": {func(*fakecloud.Cloud) {}, nil, 0},
		"it is there after all":         {hide, []string{"get a#1"}, 0},
		"it is gone":                    {func(c *fakecloud.Cloud) { c.Remove("a#1") }, []string{"create a", "get a#1"}, 0},
		"a failed read fails the listing": {func(c *fakecloud.Cloud) {
			hide(c)
			c.Fail("get a#1", refused)
		}, []string{"get a#1"}, 1},
		"a failed listing is not made up for": {func(c *fakecloud.Cloud) { c.Fail("list Widget", refused) }, nil, 1},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}))
			c.change(f.cloud)
			result := f.apply(want("a", widget{}))
			require.ElementsMatch(t, c.calls, f.cloud.Calls("get", "create"))
			require.Len(t, result.Last.Errors, c.errors)
		})
	}
}
