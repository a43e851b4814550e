package planner

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

// The planner names no kind, so these tests make up their own. test/promises holds it to its promises with the real ones.
type (
	room struct {
		Floor int `json:"floor" spec:"immutable"`
	}
	lamp struct {
		Room   *resource.Ref `json:"room" ref:"Room"`
		Socket string        `json:"socket"`
	}
	safe struct {
		Room resource.Ref `json:"room" ref:"Room" spec:"immutable"`
	}
)

var testKinds = append(resource.Catalog{
	named("Room", resource.Define(resource.Def[*room]{
		// Floors 10 to 19 are one wing, which has space for only one room.
		Links: func(r *room, _ *resource.Index) []resource.Link {
			if r.Floor/10 != 1 {
				return nil
			}
			return []resource.Link{resource.Holds("wing", resource.Literal("1"))}
		},
	})),
	named("Lamp", resource.Define(resource.Def[*lamp]{
		Links: func(l *lamp, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Holds("socket", resource.Literal(l.Socket))}
		},
	})),
	named("Safe", resource.Define(resource.Def[*safe]{Loss: resource.Loss{Reason: "it holds things"}})),
}, linkedKinds()...)

func named(name string, kind *resource.Kind) *resource.Kind {
	kind.Name = name
	return kind
}

// estate maps names, which are also IDs, to specs.
type estate map[string]any

func in(name string) *resource.Ref {
	return &resource.Ref{Name: name, Key: resource.Key{Kind: "Room", Name: name}, ID: name}
}

// change returns the input for a change from one estate, which exists and is recorded, to another.
func change(from, to estate) Input {
	input := Input{
		Kinds: testKinds, Owner: "test", Records: resource.Records{}, Guards: Guards{MaxDeletes: 10},
		Snapshot: &resource.Snapshot{Projects: map[string]resource.Project{"": {ID: "p"}}, Listings: map[resource.Scope]resource.Listing{}},
	}
	for _, kind := range testKinds {
		var listing resource.Listing
		for name, spec := range from {
			if key := (resource.Key{Kind: kind.Name, Name: name}); reflect.TypeOf(spec).Elem() == kind.Spec {
				marker := &resource.Marker{Version: 1, Owner: "test", Key: key, Digest: kind.Digest(spec, nil)}
				listing.Objects = append(listing.Objects, &resource.Object{Kind: kind.Name, ID: name, Spec: spec, Marker: marker})
				input.Records[key] = &resource.Record{ID: name, Marker: *marker, Applied: kind.Applied(spec, spec, nil, nil), PartsComplete: true}
			}
		}
		input.Snapshot.Listings[resource.Scope{Kind: kind.Name}] = listing
		for _, name := range slices.Sorted(maps.Keys(to)) {
			if spec := resource.Clone(to[name]); reflect.TypeOf(spec).Elem() == kind.Spec {
				for _, at := range resource.AllRefs(spec) {
					at.Ref.ID = ""
				}
				input.Desired = append(input.Desired, &resource.Resource{Key: resource.Key{Kind: kind.Name, Name: name}, Spec: spec})
			}
		}
	}
	return input
}

func golden(plan *Plan) (lines []string) {
	name := func(op *Op) string {
		if op.Restores {
			return "put back " + op.Name().Name
		}
		if op.Verb == OpUpdate && op.Interim {
			return "detach " + op.Key.Name
		}
		return fmt.Sprint(op.Verb, " ", op.Name().Name)
	}
	for _, op := range plan.Ops {
		line := name(op)
		for _, first := range op.After {
			line += " < " + name(first)
		}
		lines = append(lines, line)
	}
	for _, step := range plan.Held {
		lines = append(lines, fmt.Sprint("held: ", step.Action, " ", step.Key.Name))
	}
	slices.Sort(lines)
	return lines
}

func TestPlans(t *testing.T) {
	hall := &room{1}
	for name, c := range map[string]struct {
		from, to estate
		want     []string
	}{
		"nothing to do": {estate{"hall": hall}, estate{"hall": hall}, nil},
		"references order creates": {
			nil, estate{"hall": hall, "lamp": &lamp{Room: in("hall")}}, []string{"create hall", "create lamp < create hall"},
		},
		"a delete follows the update that frees it": {
			estate{"old": hall, "lamp": &lamp{Room: in("old")}}, estate{"new": hall, "lamp": &lamp{Room: in("new")}},
			[]string{"create new", "delete old < update lamp", "update lamp < create new"},
		},
		"a replacement creates first, and its users move over": {
			estate{"hall": hall, "lamp": &lamp{Room: in("hall")}}, estate{"hall": &room{2}, "lamp": &lamp{Room: in("hall")}},
			[]string{"create hall", "delete hall < create hall < update lamp", "update lamp < create hall"},
		},
		"a survivor is detached from what must go before its replacement": {
			estate{"hall": &room{11}, "lamp": &lamp{Room: in("hall")}}, estate{"hall": &room{12}, "lamp": &lamp{Room: in("hall")}},
			[]string{"create hall < delete hall", "delete hall < detach lamp", "detach lamp", "update lamp < create hall < detach lamp"},
		},
		"a held step holds its chain": {
			estate{"hall": hall, "safe": &safe{*in("hall")}}, estate{"hall": &room{2}, "safe": &safe{*in("hall")}, "other": hall},
			[]string{"create other", "held: replace hall", "held: replace safe"},
		},
		"a delete that is in the way comes first": {
			estate{"hall": hall, "old": &lamp{Socket: "1"}}, estate{"hall": hall, "new": &lamp{Socket: "1"}},
			[]string{"create new < delete old", "delete old"},
		},
		"a claim that stays taken makes a create wait": {
			estate{"old": &lamp{Socket: "1"}}, estate{"old": &lamp{Socket: "1"}, "new": &lamp{Socket: "1"}}, nil,
		},
		"deleting everything is held": {estate{"hall": hall}, nil, []string{"held: delete hall"}},
	} {
		require.Equal(t, c.want, golden(Compute(change(c.from, c.to))), name)
	}
}

func TestAPlanFollowsFromItsInputAloneAndChangesNoneOfIt(t *testing.T) {
	from := estate{"a": &room{1}, "b": &room{1}, "lamp": &lamp{Room: in("a")}, "s1": &safe{*in("a")}, "s2": &safe{*in("b")}}
	to := estate{"a": &room{2}, "b": &room{2}, "lamp": &lamp{Room: in("b")}, "s1": &safe{*in("a")}, "s2": &safe{*in("b")}, "c": &room{3}}
	first := Compute(change(from, to))
	require.NotEmpty(t, first.Approval)
	for range 20 {
		input := change(from, to)
		rand.Shuffle(len(input.Desired), func(i, j int) { input.Desired[i], input.Desired[j] = input.Desired[j], input.Desired[i] })
		plan, untouched := Compute(input), change(from, to)
		require.Equal(t, golden(first), golden(plan))
		require.Equal(t, first.Approval, plan.Approval)
		require.ElementsMatch(t, untouched.Desired, input.Desired)
		require.Equal(t, untouched.Records, input.Records)
	}
	elsewhere := change(from, to)
	elsewhere.Snapshot.Projects[""] = resource.Project{ID: "q"}
	require.NotEqual(t, first.Approval, Compute(elsewhere).Approval)
}
