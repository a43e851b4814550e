package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A rebuild is an update that erases what the object holds, and keeps its ID. It is ordered as an update, and guarded and shown as
// a loss: protection, approval and the roll treat it as they do a replacement.

const missedRebuild = "its last rebuild did not take place"

// rebuildsFor reports whether a change to a field is made by rebuilding the node's object.
func (n *node) rebuildsFor(f *resource.Field) bool {
	return n.kind.Rebuilds(f, n.spec) && (n.object.State != resource.Failed || n.object.Build.Possible)
}

// needsRebuild reports whether a rebuild is due. One that has left the object failed is not repeated for the same fields.
func (n *node) needsRebuild() bool {
	return n.object.State != resource.Busy && slices.ContainsFunc(n.fields, n.rebuildsFor) || n.missesRebuild()
}

// missesRebuild reports whether a ready object only seems to be as Git has it. It does not if Git has gone back to what was last
// applied in full.
func (n *node) missesRebuild() bool {
	if !n.object.Build.Missed || n.object.State != resource.Ready {
		return false
	}
	return n.unchanged() || slices.ContainsFunc(n.kind.Fields(), func(f *resource.Field) bool {
		return f.Erases && !slices.Contains(n.r.Policy.IgnoreFields, f.Name) && n.fromGit(f)
	})
}

func (d *draft) decideRebuild(n *node) {
	why := missedRebuild
	if changed := names(n.fields, n.rebuildsFor); changed != "" {
		why = changed + n.changedHow()
	} else {
		n.isDrift = false
	}
	if !slices.ContainsFunc(n.kind.Fields(), n.rebuildsFor) { // Git no longer asks for rebuilds
		d.decideReplace(n, why)
		return
	}
	if n.marker.Protect {
		n.stop(protected.because("it is protected; only policy.protect: false allows rebuilding it"))
		n.withheld, n.why = Rebuild, why
		return
	}
	// What the object was made from may be gone by now, so that is looked up again.
	n.rebuilds = true
	if blocked := d.resolve(n, n.prior()); blocked != nil {
		n.stop(*blocked)
		return
	}
	n.difference = n.compare()
	n.fields = slices.DeleteFunc(n.fields, n.mayBePassing)
	n.do(Update, why)
	n.detail = "to rebuild: " + why
	switch {
	case n.needsApproval():
		n.hold = cmp.Or(n.kind.Loss.Rebuild, "policy.replace is approve") + n.lastRebuild()
	case n.marker.Source == resource.SeveralSources:
		n.hold = claimedTwice
	}
	// A rebuild that the cloud took has used up its approval. Asking for the next one must not hide that it failed.
	if f := n.failure(); f != nil && n.object.Build.Missed && d.planner.inThisPass(f.At) {
		n.stop(refused.because(f.Message))
	}
}

// lastRebuild is what a hold says of a rebuild that failed.
func (n *node) lastRebuild() string {
	switch {
	case n.object.State == resource.Failed:
		return "; OpenStack has it as " + n.object.Status
	case n.object.Build.Missed:
		return "; " + missedRebuild
	}
	return ""
}

// shownAction is the node's action as steps and approvals know it.
func (n *node) shownAction() Action {
	if n.action == Update && n.rebuilds {
		return Rebuild
	}
	return n.action
}

// startsAnew reports whether the resource goes on without what its object held, by a replacement or a rebuild.
func (n *node) startsAnew() bool { return n.action == Replace || n.shownAction() == Rebuild }
