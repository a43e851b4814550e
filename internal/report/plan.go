package report

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// planView is a plan as it is shown, and its JSON.
type planView struct {
	Version  int    `json:"version"`
	Approval string `json:"approval,omitempty"`
	Steps    []Step `json:"steps"`
	Losses   Losses `json:"losses,omitzero"`
	// Blocked resources have failed or wait, and Drifted ones are left as they are.
	Blocked  []Resource `json:"blocked"`
	Drifted  []Resource `json:"drifted"`
	Errors   []string   `json:"errors"`
	Warnings []string   `json:"warnings"`
	Outputs  []Output   `json:"outputs,omitempty"`
	Ignored  []Ignored  `json:"ignored,omitempty"`
	Rules    []Rule     `json:"rules,omitempty"`
	paused   []string
	signed   bool
}

func viewOf(plan *planner.Plan) planView {
	s := summarize(Input{Plan: plan}, false)
	v := planView{
		Version: formatVersion, Approval: s.Approval, Steps: append(s.Pending, s.Held...), Blocked: []Resource{}, Drifted: []Resource{},
		Errors: s.Errors, Warnings: s.Warnings, Losses: s.Losses(), Outputs: s.Outputs, Ignored: s.Ignored(), Rules: s.Rules,
	}
	stepped := map[string]Step{}
	left := driftLeft(plan)
	for _, step := range v.Steps {
		stepped[step.Key()] = step
	}
	for _, r := range s.Resources {
		r.Drift = left[r.Key()]
		step, hasStep := stepped[r.Key()]
		switch {
		case IsSoundOutput(r.Kind, r.State): // it is among the outputs
		case r.Stuck && step.Waits == "", !hasStep && r.Reason == planner.ReasonDependency && !r.repeatsMachineMessage():
			v.Blocked = append(v.Blocked, r)
		case r.State == planner.Paused && r.PartOf == "":
			v.paused = append(v.paused, r.Key())
		}
		if len(r.Drift) > 0 {
			v.Drifted = append(v.Drifted, r)
		}
	}
	deniedFirst(v.Blocked)
	return v
}

// driftLeft returns the drift that no step undoes, for each manifest or machine.
func driftLeft(plan *planner.Plan) map[string][]Change {
	steps := map[resource.Key]*planner.Step{}
	for _, step := range slices.Concat(plan.Steps, plan.Later, plan.Held) {
		steps[step.Key] = step
	}
	left := map[string][]Change{}
	for _, u := range foldStatuses(plan.Statuses).list {
		for _, s := range u.members {
			for i, c := range driftOf(u, s) {
				step := steps[s.Key]
				field := s.Drift[i].Field
				// Every update writes the marker, and none lists that among its changes.
				if step == nil || step.Action == planner.Update && field != "marker" &&
					!slices.ContainsFunc(step.Changes, func(made planner.Change) bool { return made.Field == field }) {
					left[u.key.String()] = append(left[u.key.String()], c)
				}
			}
		}
	}
	return left
}

// HasChanges reports whether a plan has steps of any sort, or found drift.
func HasChanges(plan *planner.Plan) bool {
	return len(plan.Steps)+len(plan.Later)+len(plan.Held) > 0 ||
		slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool { return len(s.Drift) > 0 })
}

// PlanJSON is a plan for programs.
func PlanJSON(plan *planner.Plan) []byte { return encodeJSON(viewOf(plan)) }

// maxTotals is the longest line that holds both the totals and how to approve.
const maxTotals = 100

// PlanText is a plan for a terminal.
func PlanText(plan *planner.Plan, colour bool) string { return viewOf(plan).text(colour) }

// DestroyText is PlanText for `destroy`. The planner's reasons speak of Git, which has no part in that, so it says what goes instead.
func DestroyText(plan *planner.Plan, colour bool) string {
	v := viewOf(plan)
	for i, s := range v.Steps {
		switch {
		case s.Action == planner.Release:
			v.Steps[i].Reason = "it stays, and stops being owned"
		case s.Kind == machineKind || s.Kind == serverKind: // with no manifest, its summary knows the flavor only by ID
			v.Steps[i].Reason = "with its local disks"
		default:
			v.Steps[i].Reason = s.Summary
		}
	}
	return v.text(colour) + approvedHoldsText(plan, colour)
}

func (v planView) text(colour bool) string {
	t := &text{colour: colour}
	t.outputs(plannedRows(v.Outputs))
	t.planBody(v)
	t.paragraph()
	if v.Losses == (Losses{}) && len(v.totals()+v.approvalPrompt()) <= maxTotals {
		t.line(t.paint(bold, v.totals()) + " " + v.approvalPrompt())
	} else {
		t.line(t.paint(bold, v.totals()))
		t.sentences(v.pendingLoss(), v.Losses.heldSentence())
		if v.Approval != "" {
			t.line(v.approvalPrompt())
		}
	}
	if v.Approval != "" {
		t.line(Indent + t.paint(bold, Trailer(v.Approval)))
	}
	return t.String()
}

// PlanMarkdown is a plan for a review.
func PlanMarkdown(plan *planner.Plan) string {
	v := viewOf(plan)
	return blocks(v.markdown(v.body()), outputsMarkdown(plannedRows(v.Outputs))) + "\n"
}

// markdown puts the totals above the body of a plan, and the code below it. Both are those of the whole plan, even if the body is cut.
func (v planView) markdown(body string) string {
	heldLoss := v.Losses.heldSentence()
	text := blocks("**"+v.totals()+"**", strong(v.pendingLoss()), strong(heldLoss))
	if body != "" {
		text = blocks(text, fenced("diff", body))
	}
	if v.Approval != "" {
		text = blocks(text, strings.TrimSpace(markdown(heldLoss)+" "+v.approvalPrompt()), fenced("", Trailer(v.Approval)+"\n"))
	}
	return text
}

func (v planView) body() string {
	t := &text{}
	t.planBody(v)
	return t.lines()
}

// pendingLoss says what the plan loses if no code is given.
func (v planView) pendingLoss() string {
	if v.Approval == "" {
		return v.Losses.Pending.sentence("This plan")
	}
	return v.Losses.Pending.sentence("With no further approval, this plan")
}

// Trailer is the line of a commit message that gives an approval.
func Trailer(code string) string { return "Osgitops-Approve: " + Line(code) }

func (v planView) totals() string {
	totals := tally(v.Steps, false)
	switch {
	case totals != "":
	case len(v.Blocked)+len(v.Errors) > 0:
		totals = "Nothing can be done now"
	case len(v.Drifted)+len(v.paused)+len(v.Ignored) > 0:
		totals = "Nothing to do"
	default:
		return "Nothing to do: the cloud matches the manifests."
	}
	if n := len(v.Blocked); n > 0 {
		totals += "; " + resource.Count(n, "resource") + " cannot go on"
	}
	if len(v.Errors) > 0 {
		totals += "; part of the cloud could not be read"
	}
	if n := len(v.Drifted); n > 0 {
		totals += "; drift is left in " + resource.Count(n, "resource")
	}
	if n := len(v.Ignored); n > 0 {
		totals += "; differences are ignored in " + resource.Count(n, "resource")
	}
	return totals + "."
}

func (v planView) approvalPrompt() string {
	if v.Approval == "" {
		return ""
	}
	return approvalPrompt(v.Steps, v.signed)
}

// approvalPrompt is the sentence before the trailer, which says how to approve.
func approvalPrompt(steps []Step, signed bool) string {
	if signed {
		return "To release the held " + heldNoun(steps) + ", have an approver sign a commit with:"
	}
	return "To release the held " + heldNoun(steps) + ", commit with:"
}

func heldNoun(steps []Step) string {
	if len(filtered(steps, func(s Step) bool { return s.Held != "" && !s.onlyProtected() })) == 1 {
		return "step"
	}
	return "steps"
}

// planBody writes what does not happen, then what does, so that the dangerous part is next to the question.
func (t *text) planBody(v planView) {
	t.notes(v.Errors, v.Warnings)
	for _, r := range slices.Concat(v.Blocked, v.Drifted) {
		t.fit(r.Key())
	}
	for _, s := range v.Steps {
		t.fit(s.Key())
	}
	t.paragraph()
	t.ignored(v.Ignored)
	for _, key := range v.paused {
		t.heading(dim, "·", key, t.paint(dim, "paused: left as it is"))
	}
	for _, r := range v.Drifted {
		t.heading(yellow, "≠", r.Key(), "drift, left as it is (cloud → Git)")
		t.drift(r.Drift)
	}
	for _, r := range v.Blocked {
		t.troubled(r)
	}
	t.paragraph()
	pending, held := splitHeld(v.Steps)
	t.steps(pending)
	t.steps(worstLast(held))
}
