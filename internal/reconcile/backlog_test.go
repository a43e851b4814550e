package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
)

func (f *fixture) setBacklog(backlog reconcile.Backlog) {
	require.NoError(f.t, reconcile.ChangeBacklog(f.Store, func(b *reconcile.Backlog) { *b = backlog }))
}

func TestTheBacklogDecidesWhatARemovalDoes(t *testing.T) {
	keep := reconcile.Stated(key("a"), resource.Policy{OnDelete: resource.Keep})
	protect := reconcile.Stated(key("a"), resource.Policy{Protect: new(true)})
	for name, c := range map[string]struct {
		backlog reconcile.Backlog
		writes  []string
		held    int
	}{
		"empty":                      {reconcile.Backlog{}, []string{"delete a", "delete disk"}, 0},
		"keep":                       {reconcile.Backlog{Policies: keep}, []string{"delete disk", "update a"}, 0},
		"keep in a refused revision": {reconcile.Backlog{Refused: keep.Untrusted()}, []string{"delete disk", "update a"}, 0},
		"protect, put in the marker": {reconcile.Backlog{Policies: protect}, []string{"delete disk", "update a"}, 1},
		"a hold on what loses data":  {reconcile.Backlog{HoldLosses: "why"}, []string{"delete a"}, 1},
		"a hold on all that deletes": {reconcile.Backlog{HoldDeletes: "why"}, nil, 2},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}), ofKind("Disk", "disk", widget{}), want("stays", widget{}))
			f.setBacklog(c.backlog)
			result := f.apply(want("stays", widget{}))
			require.Equal(t, c.writes, f.cloud.Writes())
			require.Len(t, result.Last.Held, c.held)
			require.Empty(t, reconcile.ReadBacklog(f.Store).Policies, "the records have them now")
		})
	}
}

func TestAPolicyCountsEvenIfItsPassCouldNotRecordIt(t *testing.T) {
	for _, call := range []string{"login", "list Widget"} {
		run(t, call+" fails", func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}), want("stays", widget{}))
			f.cloud.Fail(call, refused)
			kept := withPolicy(want("a", widget{}), resource.Policy{OnDelete: resource.Keep})
			_, _ = f.Pass(t.Context(), request(kept, want("stays", widget{})))
			require.Len(t, reconcile.ReadBacklog(f.Store).Policies, 2)
			f.apply(want("stays", widget{}))
			require.Equal(t, []string{"a#1", "stays#1"}, f.cloud.IDs())
		})
	}
}

func TestAManifestInheritsProtectionFromTheBacklog(t *testing.T) {
	for name, c := range map[string]struct {
		protect *bool
		want    bool
	}{"if it is silent": {nil, true}, "unless it says false": {new(false), false}} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.setBacklog(reconcile.Backlog{Policies: reconcile.Stated(key("a"), resource.Policy{Protect: new(true)})})
			f.apply(withPolicy(want("a", widget{}), resource.Policy{Protect: c.protect}))
			require.Equal(t, c.want, f.Store.Record(key("a")).Marker.Protect)
		})
	}
}

func TestAHoldIsLiftedOnceItHasNothingToHold(t *testing.T) {
	both := reconcile.Backlog{HoldLosses: "losses", HoldDeletes: "deletes", Holds: 1}
	for name, c := range map[string]struct {
		desired    resources
		laterHolds int
		want       []string
	}{
		"nothing is held":              {resources{want("a", widget{}), ofKind("Disk", "disk", widget{})}, 0, []string{}},
		"a plain deletion is held":     {resources{ofKind("Disk", "disk", widget{})}, 0, []string{"deletes"}},
		"a loss is held":               {resources{want("a", widget{})}, 0, []string{"losses", "deletes"}},
		"a hold came during that pass": {resources{want("a", widget{}), ofKind("Disk", "disk", widget{})}, 1, []string{"losses", "deletes"}},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}), ofKind("Disk", "disk", widget{}))
			f.setBacklog(both)
			result := f.apply(c.desired...)
			require.NoError(t, reconcile.ChangeBacklog(f.Store, func(b *reconcile.Backlog) { b.Holds += c.laterHolds }))
			require.NoError(t, f.EndHolds(both, result.Last))
			require.Equal(t, c.want, reconcile.ReadBacklog(f.Store).Reasons())
		})
	}
}

func TestTheHistoryIsReadOnlyForARemoval(t *testing.T) {
	for name, c := range map[string]struct {
		desired resources
		read    bool
	}{
		"an update": {resources{want("a", widget{Size: 2}), want("stays", widget{})}, false},
		"a removal": {resources{want("stays", widget{})}, true},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			f.apply(want("a", widget{}), want("stays", widget{}))
			read := false
			req := request(c.desired...)
			req.History = func() (map[resource.Key]resource.Policy, error) {
				read = true
				return map[resource.Key]resource.Policy{key("a"): {OnDelete: resource.Keep}}, nil
			}
			f.pass(req)
			require.Equal(t, c.read, read)
			require.Equal(t, []string{"update a"}, f.cloud.Writes())
		})
	}
}
