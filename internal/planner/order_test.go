package planner

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

type (
	// wire offers power to a range of a room's sockets, and a heater needs it at one.
	wire struct {
		Room    resource.Ref `json:"room" ref:"Room" spec:"immutable"`
		Sockets string       `json:"sockets" spec:"immutable"`
	}
	heater struct {
		Room   resource.Ref `json:"room" ref:"Room" spec:"immutable"`
		Socket string       `json:"socket" spec:"immutable"`
	}
	// rug can stay when its room goes.
	rug struct {
		Room *resource.Ref `json:"room" ref:"Room,loose"`
	}
	// shelf holds books, each of which can be on only one.
	shelf struct {
		Books []string      `json:"books" spec:"set,always"`
		Next  *resource.Ref `json:"next" ref:"Shelf" spec:"always"`
	}
	// sign derives its text from its room.
	sign struct {
		Room  resource.Ref `json:"room" ref:"Room"`
		Text  int          `json:"text" spec:"derived"`
		Color string       `json:"color"`
		Lamp  resource.Ref `json:"lamp" ref:"Lamp"`
	}
)

func linkedKinds() resource.Catalog {
	return resource.Catalog{
		named("Wire", resource.Define(resource.Def[*wire]{Links: func(w *wire, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Offers("power", w.Room).Within(netip.MustParsePrefix(w.Sockets))}
		}})),
		named("Heater", resource.Define(resource.Def[*heater]{Links: func(h *heater, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Needs("power", h.Room).Within(netip.MustParsePrefix(h.Socket))}
		}})),
		named("Rug", resource.Define(resource.Def[*rug]{})),
		named("Shelf", resource.Define(resource.Def[*shelf]{Links: func(s *shelf, _ *resource.Index) (links []resource.Link) {
			for i, book := range s.Books {
				links = append(links, resource.Holds("book", resource.Literal(book)).At("books", i))
			}
			return links
		}})),
		named("Sign", resource.Define(resource.Def[*sign]{
			Derive: func(s *sign) error {
				s.Text = resource.SpecOf[room](&s.Room).Floor
				return nil
			},
			Preflight: func(s *sign, _ resource.Change[*sign], view resource.View) error {
				if lamp := resource.SpecOf[lamp](&s.Lamp); lamp != nil && lamp.Socket == "none" {
					return errors.New("its lamp has no socket")
				}
				return view.CheckChoice("color", s.Color)
			},
		})),
	}
}

func ref(kind, name string) *resource.Ref {
	return &resource.Ref{Name: name, Key: resource.Key{Kind: kind, Name: name}, ID: name}
}

// troubles returns the state, the reason and the message of each resource that has no step and is not ready.
func troubles(plan *Plan) map[string]string {
	found := map[string]string{}
	for _, s := range plan.Statuses {
		if s.State != Ready && s.Reason != ReasonPending {
			found[s.Key.Name] = string(s.State) + " " + s.Reason + ": " + s.Message
		}
	}
	return found
}

func TestLinksAndReferencesOrderDeletes(t *testing.T) {
	hall := &room{1}
	left, right := &wire{*in("hall"), "10.0.0.0/24"}, &wire{*in("hall"), "10.0.1.0/24"}
	onLeft := &heater{*in("hall"), "10.0.0.5/32"}
	for name, c := range map[string]struct {
		from, to estate
		want     []string
		troubles map[string]string
	}{
		"what needs something goes before it": {
			from: estate{"hall": hall, "left": left, "heater": onLeft}, to: estate{"hall": hall},
			want: []string{"delete heater", "delete left < delete heater"},
		},
		"what is needed stays": {
			from: estate{"hall": hall, "left": left, "heater": onLeft}, to: estate{"hall": hall, "heater": onLeft},
			troubles: map[string]string{"left": "waiting InUse: it is in use by Heater/heater"},
		},
		"an offer for another range is not needed": {
			from: estate{"hall": hall, "left": left, "right": right, "heater": onLeft}, to: estate{"hall": hall, "left": left, "heater": onLeft},
			want: []string{"delete right"},
		},
		"a loose user that goes is deleted first": {
			from: estate{"hall": hall, "yard": hall, "rug": &rug{in("yard")}}, to: estate{"hall": hall},
			want: []string{"delete rug", "delete yard < delete rug"},
		},
		"a loose user is not detached from what is replaced": {
			from: estate{"hall": &room{11}, "rug": &rug{in("hall")}}, to: estate{"hall": &room{12}, "rug": &rug{in("hall")}},
			want: []string{"create hall < delete hall", "delete hall", "update rug < create hall"},
		},
		"a swap detaches one of the two first": {
			from: estate{"a": &shelf{Books: []string{"x"}}, "b": &shelf{Books: []string{"y"}}},
			to:   estate{"a": &shelf{Books: []string{"y"}}, "b": &shelf{Books: []string{"x"}}},
			want: []string{"detach a", "update a < update b < detach a", "update b < detach a"},
		},
		"a cycle of deletes is broken": {
			from: estate{"hall": hall, "a": &shelf{Next: ref("Shelf", "b")}, "b": &shelf{Next: ref("Shelf", "a")}}, to: estate{"hall": hall},
			want: []string{"delete a < delete b", "delete b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			input := change(c.from, c.to)
			plan := Compute(input)
			require.Equal(t, c.want, golden(plan))
			require.Equal(t, len(c.troubles), len(troubles(plan)), troubles(plan))
			require.Subset(t, troubles(plan), c.troubles)
			require.NoError(t, Verify(input, plan))
		})
	}
}

func TestOnlyACycleOfOneSortIsBroken(t *testing.T) {
	for name, c := range map[string]struct {
		verbs   [2]Verb
		blocked int
	}{
		"deletes":               {[2]Verb{OpDelete, OpDelete}, 0},
		"writes":                {[2]Verb{OpUpdate, OpCreate}, 0},
		"a delete and a create": {[2]Verb{OpDelete, OpCreate}, 2},
	} {
		a := &Op{Verb: c.verbs[0], Key: resource.Key{Kind: "Room", Name: "a"}}
		b := &Op{Verb: c.verbs[1], Key: resource.Key{Kind: "Room", Name: "b"}, After: []*Op{a}}
		a.After = []*Op{b}
		g := &graph{ops: []*Op{a, b}, blocked: pins{}}
		g.sort()
		require.Len(t, g.blocked, c.blocked, name)
		require.Empty(t, g.ops[0].After, name)
		require.Equal(t, g.ops[:1], g.ops[1].After, name)
	}
}

func TestValuesAreUnknownFieldByField(t *testing.T) {
	from := estate{"hall": &room{1}, "lamp": &lamp{}, "sign": &sign{*in("hall"), 1, "red", *ref("Lamp", "lamp")}}
	to := estate{"hall": &room{1}, "yard": &room{7}, "lamp": &lamp{}, "sign": &sign{*in("yard"), 0, "blue", *ref("Lamp", "lamp")}}
	plan := Compute(change(from, to))
	require.Equal(t, []Change{{Field: "room", From: "hall", To: "yard"}, {Field: "text", From: 1, To: "(known after apply)"}, {Field: "color", From: "red", To: "blue"}}, plan.Steps[1].Changes)

	// With the state lost, a new room does not make a color that was changed by hand pass for a change in Git.
	input := change(from, estate{"hall": &room{2}, "lamp": &lamp{}, "sign": from["sign"]})
	input.Records, input.Guards.Drift = nil, resource.DriftReport
	observed(&input, "Sign").Spec = &sign{*in("hall"), 1, "green", *ref("Lamp", "lamp")}
	for _, step := range Compute(input).Steps {
		if step.Key.Kind == "Sign" {
			require.Equal(t, "room, text changed", step.Reason)
			return
		}
	}
	require.Fail(t, "the sign has no step")
}

func TestPreflight(t *testing.T) {
	colors := resource.ChoiceList{Name: "color"}
	for name, c := range map[string]struct {
		socket  string
		choices *resource.Choices
		want    string
	}{
		"it sees the new values of what is updated": {socket: "none", want: "failed Invalid: its lamp has no socket"},
		"a list that is not read is asked for":      {},
		"a value in the list passes":                {choices: &resource.Choices{Open: map[string]bool{"red": true}}},
		"a hidden list lets all pass":               {choices: &resource.Choices{Hidden: true}},
		"another value is refused": {
			choices: &resource.Choices{Open: map[string]bool{"blue": true}}, want: `failed NotFound: the cloud has no color "red"; choose among blue`,
		},
		"a closed value waits": {
			choices: &resource.Choices{Open: map[string]bool{"red": false}},
			want:    `waiting NotReady: the color "red" takes nothing new for now; wait, or choose another`,
		},
		"a failed list is not an empty one": {
			choices: &resource.Choices{Err: errors.New("503")}, want: `waiting Unknown: cannot tell whether the cloud has the color "red": 503`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			input := change(estate{"hall": &room{1}, "lamp": &lamp{Socket: "1"}},
				estate{"hall": &room{1}, "lamp": &lamp{Socket: c.socket}, "sign": &sign{*in("hall"), 0, "red", *ref("Lamp", "lamp")}})
			if c.choices != nil {
				input.Snapshot.Choices = map[resource.ChoiceList]resource.Choices{colors: *c.choices}
			}
			plan := Compute(input)
			require.Equal(t, c.want, troubles(plan)["sign"])
			require.Equal(t, c.choices == nil && c.want == "", len(plan.NeedsChoices) == 1)
		})
	}
}

func TestWhatWaitsNamesTheFirstCauseAndInheritsAPause(t *testing.T) {
	input := change(nil, estate{"hall": &room{1}, "lamp": &lamp{Room: in("hall")}, "yard": &room{1}, "sign": &sign{Room: *in("yard"), Lamp: *ref("Lamp", "lamp")}})
	input.Desired[0].Policy.Paused = true
	require.Equal(t, map[string]string{
		"hall": "paused Paused: policy.paused is set",
		"lamp": "paused Dependency: waits for Room/hall: policy.paused is set",
		"sign": "paused Dependency: waits for Room/hall: policy.paused is set",
	}, troubles(Compute(input)))
}

func TestTheViewIsThePlannersOwnMatch(t *testing.T) {
	input := change(estate{"old": &room{1}, "lamp": &lamp{}}, estate{"new": &room{1}})
	input.Desired[0].Former = resource.Key{Kind: "Room", Name: "old"}
	failListing("Lamp")(&input, nil)
	v := view{prepare(input), ""}

	renamed, err := v.Target("Room", new(input.Desired[0].Ref()))
	require.NoError(t, err)
	require.Equal(t, "old", renamed.ID)
	_, err = v.All("Lamp")
	require.EqualError(t, err, "the lamp listing is not known")
	_, err = v.Target("Lamp", resource.ByID("lamp"))
	require.Error(t, err)
}
