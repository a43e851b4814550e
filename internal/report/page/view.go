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
)

// view is what the template shows.
type view struct {
	*report.Status
	// Version changes with the status, and Tag with the page.
	Version, Tag       string
	Troubled, Drifting report.Head[report.Resource]
	Corrected          report.Head[report.Correction]
	Errors             report.Head[string]
	Outputs            report.Head[report.OutputRow]
	Held, Pending      plan
	Counts             []stateCount
	// Sorted has the resources, the worst first.
	Sorted  []report.Resource
	Drawing drawing
	Passes  []Pass
}

// plan is the most destructive of some steps, and the sentence that counts the others.
type plan struct {
	Lines []planLine
	Rest  string
}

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

func newView(s *report.Status, passes []Pass, version, tag string) view {
	v := view{
		Status: s, Version: version, Tag: tag, Sorted: slices.Clone(s.Resources), Drawing: layOut(s.Graph()),
		Troubled: report.HeadOf(s.Troubled(), maxListed), Drifting: report.HeadOf(s.Drifting(), maxListed),
		Errors: report.HeadOf(s.Errors, maxListed), Corrected: report.HeadOf(s.Corrected, maxListed),
		Held: planOf(s.Held), Pending: planOf(s.Pending), Passes: passes[:min(len(passes), maxPasses)],
		Outputs: report.HeadOf(report.OutputRows(s.Outputs), maxListed),
	}
	slices.SortStableFunc(v.Sorted, func(a, b report.Resource) int { return report.Severity(b.State) - report.Severity(a.State) })
	share := 100 / float64(max(len(v.Sorted), 1))
	for i, r := range v.Sorted {
		if i == 0 || r.State != v.Sorted[i-1].State {
			v.Counts = append(v.Counts, stateCount{State: r.State, X: float64(i) * share})
		}
		last := &v.Counts[len(v.Counts)-1]
		last.Count++
		last.Width = float64(last.Count) * share
	}
	return v
}

func planOf(steps []report.Step) plan {
	excerpt := report.ExcerptOf(steps, maxListed)
	shown := plan{Rest: excerpt.Rest}
	for line := range strings.Lines(report.StepsText(excerpt.Steps)) {
		text, note, _ := strings.Cut(strings.TrimSpace(line), "   ")
		sign, _, _ := strings.Cut(text, " ")
		class := map[string]string{"+": "add", "=": "add", "-": "remove", "±": "remove", "~": "change", "/": "change"}[sign]
		if strings.TrimSuffix(sign, ":") == report.LossLabel {
			class = "remove"
		}
		shown.Lines = append(shown.Lines, planLine{class, text, note, strings.Index(line, text) / len(report.Indent)})
	}
	return shown
}
