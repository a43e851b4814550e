package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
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

// cutBody gives the room to what is denied or dangerous first, then up to half of the rest to the notes, and then to the other steps.
func (v planView) cutBody(room int) string {
	room -= 4 * maxRest // a character takes up to four bytes
	_, byDanger := grouped(v.Steps, Step.dangerous)
	dangerous, others := byDanger[true], byDanger[false]
	slices.SortStableFunc(dangerous, func(a, b Step) int { return slices.Compare(b.urgency(), a.urgency()) })
	slices.SortStableFunc(others, func(a, b Step) int { return cmp.Compare(b.danger(), a.danger()) })
	_, byDenial := grouped(v.Blocked, Resource.denied)

	// Neither the denials nor the dangerous steps may crowd out the other.
	needed := size(stepsWithin(dangerous, 1, room/2))
	denials := textsWithin(byDenial[true], room-needed, func(r Resource) string { return planView{Blocked: []Resource{r}}.body() })
	room -= size(denials)
	var worst []string
	for _, lines := range []int{maxStepLines, 3, 1} {
		worst = stepsWithin(dangerous, lines, room)
		if len(worst) == len(dangerous) {
			break
		}
	}
	room -= size(worst)
	unlistedDenials := len(byDenial[true]) - len(denials)
	unlistedDangers := len(dangerous) - len(worst) + unlistedDenials

	// What cannot go on comes before the warnings, of which there may be many.
	notes := v
	notes.Steps, notes.Blocked = nil, nil
	noted := linesWithin(defuseLines(stripVolatile(planView{Blocked: byDenial[false]}.body()+notes.body()), maxCutLine), room/2)
	var rest []string
	if unlistedDangers == 0 {
		rest = stepsWithin(others, maxStepLines, room-len(noted))
	}

	leftOut := slices.Concat(dangerous[len(worst):], others[len(rest):])
	slices.Reverse(worst) // the worst is last, next to the code
	body := noted + strings.Join(slices.Concat(denials, rest, worst), "") + defuseLines(countRest(leftOut), maxRest)
	return blocks(cutNotice(len(leftOut)+unlistedDenials, unlistedDangers), fenced("diff", body))
}

func cutNotice(leftOut, dangerous int) string {
	notice := "**This plan is too long for a comment, so "
	switch {
	case leftOut == 0:
		return notice + "some of its lines are left out.** Every step is listed."
	case dangerous == 0:
		return notice + "it leaves out " + resource.Count(leftOut, "step") + ".** Every step that deletes, replaces, is held or is denied is listed."
	}
	return notice + "it leaves out " + resource.Count(leftOut, "step") + ", and not even all the dangerous ones fit: " + strconv.Itoa(dangerous) +
		" of those left out delete, replace, are held or are denied.** Read the whole plan before you merge or approve."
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
func stepsWithin(steps []Step, lines, room int) []string {
	return textsWithin(steps, room, func(step Step) string {
		text := StepsText([]Step{step})
		if lines == 1 {
			heading, _, _ := strings.Cut(text, "\n")
			return heading
		}
		return firstLines(text, lines, Indent)
	})
}

// textsWithin returns the defused texts of the first items that fit in room.
func textsWithin[T any](items []T, room int, textOf func(T) string) (texts []string) {
	for _, item := range items {
		text := defuseLines(stripVolatile(textOf(item)), maxCutLine)
		room -= len(text)
		if room < 0 {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

func size(texts []string) int { return len(strings.Join(texts, "")) }

// linesWithin returns the first lines that fit in room, and then one that counts the others.
func linesWithin(text string, room int) string {
	if len(text) <= room {
		return text
	}
	return firstLines(text, strings.Count(text[:max(room, 0)], "\n"), "")
}
