package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// whyNotRebuilt returns what is wrong with an update that can erase its object, as the end of a sentence, or "".
func (v *verifier) whyNotRebuilt(op *Op) string {
	erases := func(f *resource.Field) bool {
		return f.Erases && (!slices.Contains(op.Compare.Skip, f.Name) || slices.Contains(op.WriteOnly, f.Name))
	}
	if op.Verb != OpUpdate || !op.Rebuilds && !slices.ContainsFunc(op.Kind.Fields(), erases) {
		return ""
	}
	r := v.wanted[op.Key]
	if r == nil || op.Step == nil || op.Step.Action != Rebuild {
		return "by a rebuild that the plan does not show"
	}
	record, marker := v.Records[op.Key], op.Object.Marker
	if record != nil && record.ID != op.Object.ID {
		record = nil
	}
	held := v.Guards.HoldDeletes != "" || v.Guards.HoldLosses != "" || replacementWaits(op.Kind, r)
	switch {
	case marker != nil && marker.Owner != v.Owner:
		return "which is not this owner's"
	case v.flagsOf(op, record).Protect:
		return "by a rebuild, although it is protected"
	case held && !v.isApproved(op, op.Object.ID+op.Object.Build.Mark):
		return "by a rebuild, without the approval that it needs"
	}
	return ""
}
