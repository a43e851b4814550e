package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Rules are the host's own limits on what a plan may do.
type Rules interface {
	// Judge returns the rulings of the rules that match a subject, or that cannot tell yet. It must be pure.
	Judge(*Subject) []Ruling
}

// Verdict is what a rule does to a step that it matches.
type Verdict string

// The verdicts.
const (
	RuleWarns  Verdict = "warn"
	RuleHolds  Verdict = "hold"
	RuleDenies Verdict = "deny"
)

// Ruling is what one rule says of one step. Its texts are the operator's, and are not escaped.
type Ruling struct {
	Rule    string
	Verdict Verdict
	Message string
	// Broken says that the rule could not be evaluated. It then denies, and Message says why.
	Broken bool
	// Undecided says that the rule reads a value which is not known yet, so Verdict is only what it would do.
	Undecided bool
}

// RuleMatch is a ruling with the step that it is about.
type RuleMatch struct {
	Ruling
	Action Action
	Key    resource.Key
	Path   []resource.Key
	// Approved says that a person has released the step from this rule's hold.
	Approved bool
}

// Denies reports whether the rule blocks the step.
func (r Ruling) Denies() bool { return r.Verdict == RuleDenies && !r.Undecided }

// Denials returns the matches that block a step, which no code lifts.
func (p *Plan) Denials() []RuleMatch {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(m RuleMatch) bool { return !m.Denies() })
}

// Subject is a step as rules see it: that of one object, or that of all which a composite or a parent stands for.
type Subject struct {
	Action Action
	Key    resource.Key
	Path   []resource.Key
	// Labels and Policy are those of its manifest, if Git still has that.
	Labels map[string]string
	Policy resource.Policy
	// Drift, Repair and Temporary say that the step undoes a change by hand, belongs to a repair, or is for a roll's extra member.
	Drift, Repair, Temporary bool
	// Changed returns the names of the fields that the step sets or changes.
	Changed func() []string
	// Spec returns what Git asks for, or for a removal what the cloud has. It has placeholders for the values that are not known.
	Spec func() any
	// Unknown names the further fields whose values are not known.
	Unknown []string
	// Target says what a reference in Spec leads to.
	Target func(resource.RefAt) Target
}

// Target is what a reference leads to.
type Target struct {
	// Name is the one in OpenStack, however the manifest names it. ID is empty for what is yet to be made.
	Name, ID string
	// Managed says that this owner's manifests make it, and Public that the cloud's operator offers it to all.
	Managed, Public bool
}
