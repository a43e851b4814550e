package planner

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

var safeKey = resource.Key{Kind: "Safe", Name: "safe"}

func failListing(kind string) func(*Input, *Plan) {
	return func(in *Input, _ *Plan) {
		in.Snapshot.Listings[resource.Scope{Kind: kind}] = resource.Listing{Err: errors.New("503")}
	}
}

func observed(in *Input, kind string) *resource.Object {
	return in.Snapshot.Listings[resource.Scope{Kind: kind}].Objects[0]
}

// Each case takes a sound plan, and then changes the plan or its input as a fault in the drafting would have it.
func TestVerifyRefusesAPlanThatTheDraftingGotWrong(t *testing.T) {
	hall := &room{1}
	base := estate{"hall": hall, "yard": hall}
	withSafe := estate{"hall": hall, "yard": hall, "safe": &safe{*in("hall")}}
	moved := estate{"hall": hall, "yard": hall, "safe": &safe{*in("yard")}}
	withLamp := estate{"hall": hall, "lamp": &lamp{Room: in("hall")}}
	forgetCode := func(in *Input, _ *Plan) { in.Guards.Codes = nil }
	for name, c := range map[string]struct {
		from, to estate
		spoil    func(*Input, *Plan)
		want     string
	}{
		"a replacement with no code": {withSafe, moved, forgetCode, "delete Safe/safe, without the approval that it needs, as it is replaced"},
		"a code for other steps": {withSafe, moved, func(in *Input, plan *Plan) {
			plan.Covered["0123456789ab"], in.Guards.Codes = plan.Covered[in.Guards.Codes[0]], []string{"0123456789ab"}
		}, "as it is replaced"},
		"an approval for another object": {withSafe, moved, func(in *Input, _ *Plan) { observed(in, "Safe").ID = "other" }, "as it is replaced"},
		"everything goes":                {base, nil, forgetCode, "as everything goes"},
		"too much goes":                  {withSafe, base, func(in *Input, _ *Plan) { in.Guards.MaxDeletes = 0 }, "--max-deletes"},
		"a policy of approve":            {withSafe, base, func(in *Input, _ *Plan) { in.Records[safeKey].Policy.Approve = true }, "its policy says so"},
		"a stored hold":                  {withSafe, base, func(in *Input, _ *Plan) { in.Records[safeKey].Held = "a rename" }, "its record holds it"},
		"no record":                      {withSafe, base, func(in *Input, _ *Plan) { delete(in.Records, safeKey) }, "no record of it"},
		"the host's hold":                {withSafe, base, func(in *Input, _ *Plan) { in.Guards.HoldLosses = "a force-push" }, "the host holds"},
		"protection in the marker":       {withSafe, moved, func(in *Input, _ *Plan) { observed(in, "Safe").Marker.Protect = true }, "which is protected"},
		"protection in the record":       {withSafe, base, func(in *Input, _ *Plan) { in.Records[safeKey].Policy.Protect = true }, "which is protected"},
		"protection in history": {withSafe, base, func(in *Input, _ *Plan) {
			in.Guards.Former = map[resource.Key]resource.Policy{safeKey: {Protect: new(true)}}
		}, "which is protected"},
		"another owner's object":           {withSafe, base, func(in *Input, _ *Plan) { observed(in, "Safe").Marker.Owner = "other" }, "not this owner's"},
		"its own listing failed":           {withSafe, base, failListing("Safe"), "although its listing failed"},
		"the listing of its users failed":  {base, estate{"hall": hall}, failListing("Lamp"), "although the listing of Lamp failed"},
		"the listing of its ground failed": {withSafe, moved, failListing("Room"), "although the listing of Room failed"},
		"a user that stays": {estate{"hall": hall, "yard": hall, "lamp": &lamp{Room: in("hall")}}, estate{"yard": hall}, func(_ *Input, plan *Plan) {
			plan.Ops = slices.DeleteFunc(plan.Ops, func(op *Op) bool { return op.Key.Kind == "Lamp" })
		}, "delete Room/hall, while Lamp lamp still refers to it"},
		"an open reference": {nil, withLamp, func(_ *Input, plan *Plan) { plan.Ops[1].After = nil }, "create Lamp/lamp, with its reference room left open"},
		"a vanished object": {base, withSafe, func(in *Input, _ *Plan) { in.Records[safeKey] = &resource.Record{ID: "gone"} }, "which vanished, without approval"},
	} {
		t.Run(name, func(t *testing.T) {
			input := change(c.from, c.to)
			input.Guards.Codes = []string{Compute(input).Approval}
			plan := Compute(input)
			require.NotEmpty(t, plan.Ops)
			require.NoError(t, Verify(input, plan))

			c.spoil(&input, plan)
			err := Verify(input, plan)
			require.ErrorIs(t, err, ErrUnsafePlan)
			require.ErrorContains(t, err, c.want)
		})
	}
}
