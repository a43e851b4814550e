package notify

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// Lengths are those that a text has once it is escaped for a chat. Slack's and Mattermost's 4,000 characters are the lowest limit
// of any service, and maxText leaves room in them for the title and the notes.
const (
	maxText     = 3400
	maxSentence = 300
	maxError    = 600
	maxStepLine = 200
	// maxStepLines is how many lines one step gets. Its heading and its losses are the first.
	maxStepLines = 6
	// maxListed is how many steps or errors an event names.
	maxListed = 10
)

// describe gives an event its steps and its text. Where that is too long, the least destructive steps are only counted, by rest.
func (e *Event) describe(head []string, steps []report.Step, rest func(excerpt report.Excerpt, more int) string, tail []string) {
	worst := report.ExcerptOf(steps, maxListed).Steps
	for _, step := range worst {
		e.Steps = append(e.Steps, Step{Action: string(step.Action), Kind: step.Kind, Name: clip(report.Line(step.Name), maxSentence)})
	}
	e.MoreSteps = len(steps) - len(worst)
	e.Text = fitting(len(worst), func(n int) string {
		excerpt := report.ExcerptOf(steps, n)
		var lines []string
		for _, step := range excerpt.Steps {
			lines = append(lines, stepLines(step)...)
		}
		if more := len(steps) - n; more > 0 {
			lines = append(lines, sentences(rest(excerpt, more)))
		}
		return paragraphs(sentences(head...), strings.Join(lines, "\n"), sentences(tail...))
	})
}

// describeDone is describe for steps that were carried out, and adds what they lost.
func (e *Event) describeDone(head []string, done []report.Step, tail []string) {
	if _, lost := report.CountsAndLoss(done); lost != "" {
		e.Loss = clip(lost, maxSentence)
		tail = slices.Concat([]string{"That " + lost + "."}, tail)
	}
	e.describe(head, done, func(_ report.Excerpt, more int) string { return andMore(more) }, tail)
}

// describeErrors gives an event its errors and its text.
func (e *Event) describeErrors(head, errs, tail []string) {
	for _, err := range report.HeadOf(errs, maxListed).Items {
		e.Errors = append(e.Errors, clip(report.Line(err), maxError))
	}
	e.MoreErrors = len(errs) - len(e.Errors)
	e.Text = fitting(len(e.Errors), func(n int) string {
		list := "! " + strings.Join(e.Errors[:n], "\n! ")
		if n < len(errs) {
			list += "\n" + andMore(len(errs)-n)
		}
		return paragraphs(sentences(head...), list, sentences(tail...))
	})
}

// fitting returns the text with the most items that fits. One item always does, since each line is clipped.
func fitting(items int, with func(items int) string) string {
	text := with(items)
	for items > 1 && length(text) > maxText {
		items--
		text = with(items)
	}
	return text
}

func stepLines(step report.Step) []string {
	lines := strings.Split(strings.TrimSuffix(report.StepsText([]report.Step{step}), "\n"), "\n")
	if len(lines) > maxStepLines {
		lines = append(lines[:maxStepLines-1], report.Indent+"and "+resource.Count(len(lines)-maxStepLines+1, "more line"))
	}
	for i, line := range lines {
		lines[i] = clip(line, maxStepLine)
	}
	return lines
}

// tally counts steps that are done, as in "3 created, 1 deleted".
func tally(done []report.Step) string {
	counts, _ := report.CountsAndLoss(done)
	return counts
}

// sentences gives each text that is not empty one line.
func sentences(texts ...string) string {
	var lines []string
	for _, text := range texts {
		if text != "" {
			lines = append(lines, clip(report.Line(text), maxSentence))
		}
	}
	return strings.Join(lines, "\n")
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// length is the most that any service counts for a text.
func length(text string) int { return len(utf16.Encode([]rune(slackText(text)))) }

// clip shortens a text to a length.
func clip(text string, limit int) string {
	if length(text) <= limit {
		return text
	}
	runes := []rune(text)
	runes = runes[:min(len(runes), limit)]
	for length(string(runes)) >= limit {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}

// plainName matches what may stand in a title: no chat takes it for a link, a mention or markup.
var plainName = regexp.MustCompile(`^[A-Za-z0-9/-]{1,80}$`)

// named names the first of some resources in a title, and counts the others.
func named[T interface{ Key() string }](items []T) string {
	switch first := items[0].Key(); {
	case !plainName.MatchString(first):
		return resource.Count(len(items), "resource")
	case len(items) > 1:
		return first + " and " + resource.Count(len(items)-1, "other")
	default:
		return first
	}
}

func short(revision string) string { return cmp.Or(report.Short(revision), "the manifests") }

func at(revision string) string {
	if revision == "" {
		return ""
	}
	return " at " + report.Short(revision)
}

// revisionLine names a revision, with its subject if it is the newest.
func revisionLine(s *report.Status, revision string) string {
	switch {
	case revision == "":
		return ""
	case revision == s.Revision.Attempted && s.Revision.Subject != "":
		return "Revision " + report.Short(revision) + ": " + s.Revision.Subject
	}
	return "Revision " + report.Short(revision)
}

func andMore(n int) string { return "And " + strconv.Itoa(n) + " more." }

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
