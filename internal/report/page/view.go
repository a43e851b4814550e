package page

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

const (
	// maxListed bounds the lists above the resources, so that these stay within reach.
	maxListed = 50
	maxPasses = 12
	// maxUnfolded is how many lines of steps that need no person are shown before they are folded.
	maxUnfolded = 24
)

// view is what the template shows.
type view struct {
	*report.Status
	// Version changes with the status, and Tag with the page.
	Version, Tag string
	// Age says how old the status is.
	Age           string
	Troubled      report.Head[report.ResourceFold]
	Drifting      report.Head[report.Resource]
	Corrected     report.Head[report.Correction]
	Errors        report.Head[report.ErrorFold]
	Outputs       report.Head[report.OutputRow]
	Held, Pending plan
	Counts        []stateCount
	Progress      []progress
	// Rows has the manifests, the worst first.
	Rows    []row
	Drawing drawing
	Passes  []Pass
}

// plan is the most destructive of some steps, and the sentence that counts the others.
type plan struct {
	Lines []planLine
	Rest  string
}

// Long reports whether the lines would push the resources out of reach.
func (p plan) Long() bool { return len(p.Lines) > maxUnfolded }

// planLine is a line of a plan's text, in pieces that a narrow screen can wrap.
type planLine struct {
	Class, Text, Note string
	Depth             int
}

// stateCount has its place in the bar, in percent.
type stateCount struct {
	State    planner.State
	Count    int
	X, Width float64
}

// progress is a sentence such as "94 of 140 changes are done.", with its numbers.
type progress struct {
	report.Completion
	Note string
}

func newView(s *report.Status, passes []Pass, version, tag, age string) view {
	v := view{
		Status: s, Version: version, Tag: tag, Age: age, Rows: rowsOf(s), Counts: countStates(s.Resources), Drawing: layOut(s.Graph()),
		Troubled: report.HeadOf(report.FoldResources(s.Troubled()), maxListed), Drifting: report.HeadOf(s.Drifting(), maxListed),
		Errors: report.HeadOf(report.FoldErrors(s.Errors), maxListed), Corrected: report.HeadOf(s.Corrected, maxListed),
		Held: planOf(s.Held), Pending: planOf(s.Pending), Passes: passes[:min(len(passes), maxPasses)],
		Outputs: report.HeadOf(report.OutputRows(s.Outputs), maxListed),
	}
	for i, note := range report.HeadOf(s.ProgressNotes(), maxListed).Items {
		v.Progress = append(v.Progress, progress{s.Progress[i], note})
	}
	return v
}

// countStates counts the resources in each state, the worst first.
func countStates(resources []report.Resource) (counts []stateCount) {
	byState := map[planner.State]int{}
	for _, r := range resources {
		byState[r.State]++
	}
	x := 0.0
	for _, state := range slices.Backward(report.ResourceStates()) {
		if n := byState[state]; n > 0 {
			width := 100 * float64(n) / float64(len(resources))
			counts = append(counts, stateCount{state, n, x, width})
			x += width
		}
	}
	return counts
}

func planOf(steps []report.Step) plan {
	excerpt := report.ExcerptOf(steps, maxListed)
	shown := plan{Rest: excerpt.Rest}
	for line := range strings.Lines(report.StepsText(excerpt.Steps)) {
		text, note, _ := strings.Cut(strings.TrimSpace(line), "   ")
		sign, _, _ := strings.Cut(text, " ")
		class := map[string]string{"+": "add", "=": "add", "-": "remove", "±": "remove", "↻": "remove", "~": "change", "/": "change"}[sign]
		if strings.TrimSuffix(sign, ":") == report.LossLabel {
			class = "remove"
		}
		shown.Lines = append(shown.Lines, planLine{class, text, note, strings.Index(line, text) / len(report.Indent)})
	}
	return shown
}
