package resource

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

type seat struct {
	Room *Ref   `json:"room" ref:"Room"`
	IP   string `json:"ip" format:"ip"`
}

type desk struct {
	Meta
	Size   int               `json:"size" min:"1" max:"9"`
	On     *bool             `json:"on" default:"true"`
	Mode   string            `json:"mode" enum:"TCP,UDP"`
	Seats  []seat            `json:"seats" spec:"set"`
	Order  []string          `json:"order" spec:"always" format:"cidr"`
	Notes  map[string]string `json:"notes" spec:"additive"`
	Script *Payload          `json:"script" spec:"writeonly,immutable"`
	Maker  *Ref              `json:"maker" ref:"Maker" spec:"writeonly"`
}

var deskKind = Define(Def[*desk]{})

func TestDiffChangesOnlyWhatTheManifestSays(t *testing.T) {
	a, b := ByID("a"), ByID("b")
	have := desk{
		Meta: Meta{Tags: []string{"theirs", "ours"}}, Size: 3, On: new(true), Seats: []seat{{a, "10.0.0.1"}, {a, "10.0.0.2"}},
		Notes: map[string]string{"theirs": "1", "ours": "2"},
	}
	before := deskKind.Applied(&desk{Meta: Meta{Tags: []string{"ours"}}, Notes: map[string]string{"ours": "2"}}, &have, nil, nil).Entries
	for name, c := range map[string]struct {
		want    desk
		before  map[string][]string
		changes string
	}{
		"what is left out belongs to the cloud": {desk{}, nil, ""},
		"false is not left out":                 {desk{On: new(false)}, nil, "on=false "},
		"a set in another order":                {desk{Seats: []seat{{a, "10.0.0.2"}, {a, "10.0.0.1"}}}, nil, ""},
		"a numbered entry chooses first":        {desk{Seats: []seat{{a, ""}, {a, "10.0.0.1"}}}, nil, ""},
		"an assigned value is kept":             {desk{Seats: []seat{{a, ""}, {b, ""}}}, nil, "seats=[{ip: 10.0.0.1, room: a}, {room: b}] "},
		"an empty list is not left out":         {desk{Seats: []seat{}}, nil, "seats=none "},
		"others' entries stay":                  {desk{Meta: Meta{Tags: []string{"new"}}}, nil, "tags=[new, theirs, ours] "},
		"our entries go":                        {desk{}, before, "tags=[theirs] notes={theirs: 1} "},
	} {
		merged, fields := deskKind.Diff(&c.want, &have, Comparison{Entries: c.before})
		changes := ""
		for _, f := range fields {
			changes += fmt.Sprintf("%s=%s ", f.Name, Show(f.Encode(merged)))
		}
		require.Equal(t, c.changes, changes, name)
	}
}

func TestCheckGivesDefaultsAndCanonicalFormsAndEveryFault(t *testing.T) {
	spec := &desk{Mode: "tcp", Order: []string{"10.1.2.3/8", "10.1.2.3", "2001:DB8:0::1/64"}}
	require.Empty(t, Check(spec))
	require.Equal(t, &desk{On: new(true), Mode: "TCP", Order: []string{"10.0.0.0/8", "10.1.2.3/32", "2001:db8::/64"}}, spec)

	var paths []string
	for _, fault := range Check(&desk{Meta: Meta{Description: "[osgitops/1", Tags: []string{"a,b"}}, Size: 10, Mode: "x", Seats: []seat{{}, {IP: "nope"}}}) {
		paths = append(paths, fault.Path)
	}
	require.Equal(t, []string{"description", "tags[0]", "size", "mode", "seats[1].ip"}, paths)
}

// Markers and records store these digests, so a change to one would make every object look changed, or replace it.
func TestDigestsOfFormat1AreAsReleased(t *testing.T) {
	spec := &desk{
		Meta: Meta{Name: new("d"), Tags: []string{"b", "a"}}, Size: 2, On: new(false), Notes: map[string]string{"k": "v"}, Script: &Payload{},
		Seats: []seat{{&Ref{Name: "r", ID: "1"}, "10.0.0.1"}}, Maker: &Ref{Existing: &Filter{NameOrID: "m"}, ID: "2"},
	}
	spec.Script.Fill("#!/bin/sh")
	applied := deskKind.Applied(spec, spec, nil, nil)
	require.Empty(t, applied.Inputs)
	require.Equal(t, "Fq6vPljK map[IaA:5oE6NX h4w:GqGSpL] WG-ML rPc_5lc68FcOQKOxQT4Xhe "+
		"{map[maker:DzaZge42 name:P6WDTckg notes:ZmwaoC6A on:_LzxZZCN script:s7gqqJt0 seats:jghRob_f size:1HNeOiZe tags:BHPvLcDT] "+
		"map[notes:[N2ZNWJX3] tags:[rI2DQruy wQD5XBkT]]}",
		fmt.Sprint(deskKind.Digest(spec, nil), " ", deskKind.HashWriteOnly(spec, nil, nil), " ", AllRefs(spec)[1].LookupHash(), " ",
			deskKind.Content(spec), " {", applied.Fields, " ", applied.Entries, "}"))
}

func TestAPayloadIsNeverShown(t *testing.T) {
	spec := &desk{Script: &Payload{}}
	spec.Script.Fill("canary")
	require.NotContains(t, fmt.Sprintf("%v %+v %#v %s %s", *spec.Script, *spec.Script, *spec.Script, Show(spec), Written(spec)), "canary")
}

func TestACloneSharesNothing(t *testing.T) {
	spec := &desk{Seats: []seat{{Room: ByID("a")}}, Notes: map[string]string{"k": "v"}, Order: []string{"x"}}
	was := Written(spec)
	clone := Clone(spec)
	clone.Seats[0].Room.ID, clone.Notes["k"], clone.Order[0] = "b", "w", "y"
	require.Equal(t, was, Written(spec))
}

func TestKindsReadAsWords(t *testing.T) {
	require.Equal(t, []string{"security group", "floating IP", "floating IP pool"}, []string{Lower("SecurityGroup"), Lower("FloatingIP"), Lower("FloatingIPPool")})
	require.Equal(t, "QoS policy", Lower("QoSPolicy"))
}
