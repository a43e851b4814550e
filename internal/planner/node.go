package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// node is what one draft decided for one resource, orphan or extra part.
type node struct {
	match
	computation
	resolution
	difference
	decision
	status
	draft *draft
}

// resolution is a desired spec with its references followed.
type resolution struct {
	// spec is resolved, but for the unknown fields. Those refer to what is yet to be made, or are derived from it.
	spec    any
	unknown []*resource.Field
	// underived is spec before Def.Derive, which the executor calls again with the objects as they are by then.
	underived any
	needs     []*node
	// parent is a part's first, and root the nearest above it that is no part.
	parent, root *node
	// remake says that the spec was resolved for a new object.
	remake bool
	// resolved says that nothing stood in the way of resolving it.
	resolved bool
	// picks holds the choice for each field whose filter picks among several objects.
	picks map[*resource.Field]pick
}

// difference is how an object differs from the resolved spec.
type difference struct {
	// fields are those to change. drifted are those that differ through no change in Git, whether or not they are changed.
	fields, drifted []*resource.Field
	// merged is the observed spec with every difference removed.
	merged any
}

// decision is what is to be done.
type decision struct {
	action Action
	why    string
	marker resource.Marker
	// hold is why the action needs approval, and withheld the action that protection forbids.
	hold     string
	withheld Action
	// ruleHolds are the reasons for which the host's rules hold the action.
	ruleHolds []string
	// isDrift says that the action, or the one that the drift policy kept back, only undoes what was done by hand.
	isDrift bool
	// implied creates need no call, as the parent's makes the object.
	implied bool
	// pinned says that it stays as it is, and that its parts do.
	pinned bool
	// borrowed objects are used, and never written.
	borrowed bool
	// standsFor is set on a lookup whose object is replaced in this plan. It is the node that makes the new one.
	standsFor *node
	// restoresProtection says that its marker is written although it has no step, so that its protection outlives the state.
	restoresProtection bool
	// repeatsUnseen says that it needs a new object although one was made that the cloud has never shown.
	repeatsUnseen bool
	// repairs says that its step is part of replacing an unhealthy member of a set. That takes no turn in a roll.
	repairs bool
	// rebuilds says that its update erases what the object holds.
	rebuilds bool
	// restores is set on a node that puts an object back. It is the node whose new object could not be made.
	restores *node
	// restoresUnrecorded says that the object does not become ours by that.
	restoresUnrecorded bool
	warning            string
	// output is the value that it publishes.
	output any
}

// hasUnknown reports whether some field's value is known only after apply.
func (r *resolution) hasUnknown() bool { return len(r.unknown) > 0 }

func (r *resolution) isUnknown(f *resource.Field) bool { return slices.Contains(r.unknown, f) }

// fresh reports whether the resource gets a new object in this plan.
func (n *node) fresh() bool { return n.action == Create || n.action == Replace }

// outcome is the spec of the node's object once its step is done.
func (n *node) outcome() any {
	if n.fresh() {
		return n.spec
	}
	return n.merged
}

// isDeleted reports whether the node's object is deleted in this plan.
func (n *node) isDeleted() bool { return n.action == Delete || n.action == Replace }

// disrupts reports whether the action interrupts what the object serves.
func (n *node) disrupts() bool {
	return n.startsAnew() || n.action == Update && slices.ContainsFunc(n.fields, func(f *resource.Field) bool { return f.Disruptive })
}

// requires reports whether another node's object cannot be deleted while this one uses it, as a port's subnet cannot and a
// volume's image can.
func (n *node) requires(other *node) bool {
	return !slices.ContainsFunc(n.kind.Refs(n.spec), func(at resource.RefAt) bool { return at.Field.Loose && at.Ref.Key == other.key })
}

func (n *node) isPart() bool { return n.kind.Ownership == resource.Part }

// stop leaves the resource as it is.
func (n *node) stop(why status) {
	n.status, n.pinned = why, true
	n.action, n.hold, n.implied = "", "", false
	if (n.method == byName || n.method == byPolicy) && !n.borrowed {
		n.object = nil // it is not ours, so nothing may be built on it
	}
}

func (n *node) do(action Action, why string) {
	n.action, n.why = action, why
	n.status = pending.because("to " + string(action) + ": " + why)
	if n.isDrift {
		n.cause = drifted
	}
}

func (n *node) health() resource.Health { return n.kind.Health(n.r.Spec, n.object) }

// stalled reports whether the object is ready, but not in the way that its spec needs.
func (n *node) stalled() bool { return n.object.State == resource.Ready && n.health().Stalled }

// policy is that of the manifest which the node belongs to now.
func (n *node) policy() resource.Policy {
	switch {
	case n.r != nil:
		return n.r.Policy
	case n.root != nil && n.root.r != nil:
		return n.root.r.Policy
	}
	return resource.Policy{}
}

func (n *node) driftMode() resource.Drift {
	return cmp.Or(n.policy().Drift, n.draft.planner.Guards.Drift, resource.DriftCorrect)
}

// needsApproval reports whether giving the resource a new object waits for a person.
func (n *node) needsApproval() bool {
	return !n.isPart() && (n.r.Policy.Replace == resource.ReplaceApprove || n.r.Policy.Replace == "" && n.kind.Loss.Any() || n.followsAwayFromData())
}

// attempt identifies what the node's action tries.
func (n *node) attempt() string {
	switch {
	case n.r == nil:
		return attempt(n.kind, n.object, nil, nil)
	case n.fresh():
		return n.createAttempt()
	}
	return attempt(n.kind, n.object, &n.marker, n.spec)
}

// createAttempt identifies the making of a new object for the node, whatever its action is in this draft.
func (n *node) createAttempt() string {
	return attempt(n.kind, nil, &n.marker, n.spec)
}

// Attempt identifies what an operation tries, given its spec as far as that is filled in. A back-off holds for one attempt.
func (op *Op) Attempt(spec any) string {
	if op.Verb == OpDelete && op.Interim {
		return attempt(op.Kind, nil, op.Marker, spec) // the first half of a replacement
	}
	if op.Verb == OpDelete || op.Marker == nil {
		return attempt(op.Kind, op.Object, nil, nil)
	}
	return attempt(op.Kind, op.Object, op.Marker, spec)
}

func attempt(kind *resource.Kind, o *resource.Object, marker *resource.Marker, spec any) string {
	var texts []string
	if o != nil {
		texts = append(texts, o.ID)
	}
	if marker != nil && spec != nil {
		texts = append(texts, marker.Digest, fmt.Sprint(marker.Keep, marker.Protect), kind.Content(spec))
		for _, at := range kind.Refs(spec) { // the mend may have been made to what it is built on
			texts = append(texts, at.Ref.ID)
			if at.Ref.Object != nil && at.Ref.Object.Marker != nil {
				texts = append(texts, at.Ref.Object.Marker.Digest)
			}
		}
	}
	return resource.Digest(12, texts...)
}

// failure is the recorded error of what the node tries now, or nil.
func (n *node) failure() *resource.Failure {
	record := n.draft.planner.Records[n.slot]
	if record != nil && record.Failure != nil && record.Failure.Attempt == n.attempt() && !n.predatesRepair(record.Failure) {
		return record.Failure
	}
	return nil
}
