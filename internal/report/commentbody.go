package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
)

const (
	// commentReserve is the room in a comment for its fences, and for saying what is left out.
	commentReserve = 400
	// maxCutLine bounds the lines of a plan that is cut, and maxRest the count of the steps that are left out.
	maxCutLine, maxRest = 240, 300
)

// commentBody is the plan within room bytes, apart from commentReserve.
func (v planView) commentBody(room int) string {
	t := &text{}
	t.outputs(plannedRows(v.Outputs))
	t.planBody(v)
	whole := defuseLines(stripVolatile(t.lines()), maxLine)
	switch {
	case whole == "":
		return ""
	case len(whole) <= room:
		return fenced("diff", whole)
	}
	return v.cutBody(room)
}

// cutBody gives the room to the dangerous steps first, then up to half of what is left to the notes, and then to the other steps.
func (v planView) cutBody(room int) string {
	room -= 4 * maxRest // a character takes up to four bytes
	_, byDanger := grouped(v.Steps, Step.dangerous)
	dangerous := byDanger[true]
	slices.SortStableFunc(dangerous, func(a, b Step) int { return slices.Compare(b.urgency(), a.urgency()) })
	var worst []string
	for _, lines := range []int{maxStepLines, 3, 1} {
		worst = stepsWithin(dangerous, lines, room)
		if len(worst) == len(dangerous) {
			break
		}
	}
	room -= len(strings.Join(worst, ""))

	// What cannot go on comes before the warnings, of which there may be many.
	notes := v
	notes.Steps, notes.Blocked = nil, nil
	noted := linesWithin(defuseLines(stripVolatile(planView{Blocked: v.Blocked}.body()+notes.body()), maxCutLine), room/2)
	others := byDanger[false]
	slices.SortStableFunc(others, func(a, b Step) int { return cmp.Compare(b.danger(), a.danger()) })
	var rest []string
	if len(worst) == len(dangerous) {
		rest = stepsWithin(others, maxStepLines, room-len(noted))
	}

	leftOut := slices.Concat(dangerous[len(worst):], others[len(rest):])
	notice := cutNotice(len(leftOut), len(dangerous)-len(worst))
	slices.Reverse(worst) // the worst is last, next to the code
	body := noted + strings.Join(rest, "") + strings.Join(worst, "") + defuseLines(countRest(leftOut), maxRest)
	return blocks(notice, fenced("diff", body))
}

func cutNotice(leftOut, dangerous int) string {
	notice := "**This plan is too long for a comment, so "
	switch {
	case leftOut == 0:
		return notice + "some of its lines are left out.** Every step is listed."
	case dangerous == 0:
		return notice + "it leaves out " + count(leftOut, "step") + ".** Every step that deletes, replaces, is held or is denied is listed."
	}
	return notice + "it leaves out " + count(leftOut, "step") + ", and not even all the dangerous ones fit: " + strconv.Itoa(dangerous) +
		" of those left out would delete or replace something, or wait for a person.** Read the whole plan before you merge or approve."
}

// dangerous reports whether a reviewer must not miss the step.
func (s Step) dangerous() bool {
	return s.Held != "" || len(s.Losses) > 0 || s.danger() >= Step{Action: planner.Delete}.danger()
}

// urgency is the sort key of a dangerous step.
func (s Step) urgency() []int {
	if s.onlyProtected() {
		return nil // it never happens
	}
	return slices.Concat(s.destructiveness(), []int{min(len(s.Held), 1), s.danger()})
}

// stepsWithin returns the texts of the first steps that fit in room, each cut to some lines.
func stepsWithin(steps []Step, lines, room int) (texts []string) {
	for _, step := range steps {
		text := stripVolatile(StepsText([]Step{step}))
		if lines == 1 {
			text, _, _ = strings.Cut(text, "\n")
		}
		text = defuseLines(firstLines(text, lines, Indent), maxCutLine)
		room -= len(text)
		if room < 0 {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

// linesWithin returns the first lines that fit in room, and then one that counts the others.
func linesWithin(text string, room int) string {
	if len(text) <= room {
		return text
	}
	return firstLines(text, strings.Count(text[:max(room, 0)], "\n"), "")
}
