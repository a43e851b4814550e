package report

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// maxPreviewPlan, in bytes, keeps a branch from filling the status branch's history.
	maxPreviewPlan = 256 << 10
	// maxStepLines bounds each step of an abridged plan, so that a group with thousands of rules leaves room for a volume's deletion.
	maxStepLines = 12
)

// truncatedBody is the body of a plan within maxPreviewPlan. What does not fit is left out step by step, the least destructive first.
func (v planView) truncatedBody() string {
	body := clipLines(v.body())
	for limit := maxRows; len(body) > maxPreviewPlan && limit > 0; limit /= 2 {
		body = clipLines(v.bodyWithin(limit))
	}
	return body
}

// bodyWithin is the body of a plan with at most limit notes, limit steps that go ahead, and limit held steps.
func (v planView) bodyWithin(limit int) string {
	t := &text{}
	t.line("! Some of this plan did not fit here; osgitops plan shows the whole.")
	notes := v
	notes.Steps = nil
	t.WriteString(firstLines(notes.body(), limit, ""))
	pending, held := splitHeld(v.Steps)
	for _, steps := range [][]Step{pending, held} {
		t.paragraph()
		excerpt := ExcerptOf(steps, limit)
		for _, step := range excerpt.Steps {
			t.WriteString(firstLines(StepsText([]Step{step}), maxStepLines, Indent))
		}
		t.line(Line(excerpt.Rest))
	}
	return t.lines()
}

// firstLines keeps the start of a text, and counts the other lines.
func firstLines(text string, limit int, indent string) string {
	lines := slices.Collect(strings.Lines(text))
	if len(lines) <= limit {
		return text
	}
	return strings.Join(lines[:limit], "") + indent + "and " + resource.Count(len(lines)-limit, "more line") + "\n"
}

func clipLines(text string) string {
	return strings.Join(mapped(strings.Split(text, "\n"), func(line string) string { return clip(line, maxLine) }), "\n")
}
