package planner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

type slate struct {
	Text    string `json:"text" spec:"immutable,erases" unless:"rebuild"`
	Rebuild bool   `json:"rebuild" spec:"local,manner"`
}

func TestVerifyRefusesARebuildThatTheDraftingGotWrong(t *testing.T) {
	kind := resource.Define(resource.Def[*slate]{Loss: resource.Loss{Reason: "it is wiped"}})
	key := resource.Key{Kind: kind.Name, Name: "s"}
	for want, spoil := range map[string]func(*Input, *Op){
		"without the approval":        func(in *Input, _ *Op) { in.Guards.Approved = nil },
		"the approval that it needs":  func(_ *Input, op *Op) { op.Object.Build.Mark = "later" },
		"although it is protected":    func(_ *Input, op *Op) { op.Object.Marker.Protect = true },
		"that the plan does not show": func(_ *Input, op *Op) { op.Step.Action, op.Rebuilds = Update, false },
	} {
		object := &resource.Object{Kind: kind.Name, ID: "1", Spec: &slate{Text: "old"}, Marker: &resource.Marker{Version: 1, Owner: "test", Key: key}}
		input := Input{
			Kinds: resource.Catalog{kind}, Owner: "test", Desired: []*resource.Resource{{Key: key, Spec: &slate{Text: "new", Rebuild: true}}},
			Snapshot: &resource.Snapshot{Listings: map[resource.Scope]resource.Listing{key.Scope(): {Objects: []*resource.Object{object}}}},
		}
		input.Guards.Codes = []string{Compute(input).Approval}
		plan := Compute(input)
		input.Guards.Codes, input.Guards.Approved = nil, plan.Approved
		require.Len(t, plan.Ops, 1)
		require.NoError(t, Verify(input, plan))

		spoil(&input, plan.Ops[0])
		require.ErrorContains(t, Verify(input, plan), want)
	}
}
