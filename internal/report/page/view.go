package page

import (
	"slices"
	"strings"
	"time"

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
	Troubled, Drifting listed[report.Resource]
	Errors             listed[string]
	Held, Pending      listed[planLine]
	Counts             []stateCount
	// Sorted has the resources, the worst first.
	Sorted  []report.Resource
	Drawing drawing
	Passes  []passRow
}

// listed is the start of a list, and how much of it is left out.
type listed[T any] struct {
	Items []T
	More  int
}

func listOf[T any](items []T) listed[T] {
	return listed[T]{items[:min(len(items), maxListed)], max(len(items)-maxListed, 0)}
}

type planLine struct{ Class, Text string }

// stateCount has its place in the bar, in percent.
type stateCount struct {
	State    planner.State
	Count    int
	X, Width float64
}

// passRow is a pass, or the newest of Times that did nothing and ended alike.
type passRow struct {
	Pass
	Times int
}

func (p passRow) Took() time.Duration {
	if p.Duration >= time.Second {
		return p.Duration.Round(100 * time.Millisecond)
	}
	return p.Duration.Round(time.Millisecond)
}

func newView(s *report.Status, passes []Pass, version, tag string) view {
	v := view{
		Status: s, Version: version, Tag: tag, Troubled: listOf(s.Troubled()), Drifting: listOf(s.Drifting()), Errors: listOf(s.Errors),
		Held: planLines(s.Held), Pending: planLines(s.Pending), Sorted: slices.Clone(s.Resources), Drawing: layOut(s.Graph()),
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
	slices.SortStableFunc(passes, func(a, b Pass) int { return b.Started.Compare(a.Started) })
	for i, p := range passes {
		if before := passes[max(i-1, 0)]; i > 0 && p.Summary+before.Summary == "" && p.State == before.State && p.Revision == before.Revision {
			v.Passes[len(v.Passes)-1].Times++
		} else {
			v.Passes = append(v.Passes, passRow{p, 1})
		}
	}
	v.Passes = v.Passes[:min(len(v.Passes), maxPasses)]
	return v
}

func planLines(steps []report.Step) listed[planLine] {
	shown := listOf(steps)
	lines := listed[planLine]{More: shown.More}
	for line := range strings.Lines(report.StepsText(shown.Items)) {
		sign, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		class := map[string]string{"+": "add", "=": "add", "-": "remove", "±": "remove", "~": "change", "/": "change"}[sign]
		lines.Items = append(lines.Items, planLine{class, strings.TrimSuffix(line, "\n")})
	}
	return lines
}
