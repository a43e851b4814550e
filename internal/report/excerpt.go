package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Excerpt is as much of a list of steps as there is room for. Every list of steps that is cut is cut here, so that
// no approval code is shown without the worst that it releases.
type Excerpt struct {
	// Steps are the most destructive ones, with the worst last, next to the question.
	Steps []Step
	// Rest counts the others, as in "And 13 more: 11 networks to delete, 2 ports to adopt." It is not escaped.
	Rest string
}

// ExcerptOf keeps at most limit steps.
func ExcerptOf(steps []Step, limit int) Excerpt {
	steps = worstLast(steps)
	cut := max(len(steps)-limit, 0)
	slices.Reverse(steps[:cut]) // the count names the worst first
	return Excerpt{Steps: steps[cut:], Rest: countRest(steps[:cut])}
}

// worstLast returns the steps in the order of their harm. Those that do the same harm keep their order.
func worstLast(steps []Step) []Step {
	steps = slices.Clone(steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return slices.Compare(a.destructiveness(), b.destructiveness()) })
	return steps
}

// worstFirst returns the steps with the most destructive one at their head, for a phrase that names only the first.
func worstFirst(steps []Step) []Step {
	steps = slices.Clone(steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return slices.Compare(b.destructiveness(), a.destructiveness()) })
	return steps
}

// destructiveness returns a step's sort key, with the most important measure first. Of a held step, only what the approval
// code would release counts.
func (s Step) destructiveness() []int {
	if s.onlyProtected() {
		return nil
	}
	var dataGiB, rootGiB int
	counts := map[string]int{}
	for _, loss := range s.Losses {
		switch {
		case s.Held != "" && !loss.Held:
		case loss.Disposable:
			rootGiB += loss.GiB
		default:
			dataGiB += loss.GiB
			counts[loss.Kind]++
		}
	}
	removals := 0
	for _, step := range append([]Step{s}, s.Parts...) {
		if step.Action != planner.Delete && step.Action != planner.Replace || step.Field != "" {
			continue
		}
		removals = 1
		// A status that an earlier version stored lists no losses, so there the kinds must tell.
		if len(s.Losses) == 0 && !step.Protected {
			counts[primaryOf(resource.Key{Kind: step.Kind}).Kind]++
		}
	}
	return []int{dataGiB, counts[volumeKind], counts[floatingIPKind], counts[serverKind], rootGiB, counts[balancerKind], removals}
}

// onlyProtected reports whether the code releases nothing of a step. It may release a machine's server and not its protected volume.
func (s Step) onlyProtected() bool {
	if !s.Protected || slices.ContainsFunc(s.Losses, func(loss Loss) bool { return loss.Held }) {
		return false
	}
	return !slices.ContainsFunc(s.Parts, func(part Step) bool { return part.Held != "" && !part.Protected })
}

// countRest counts steps by kind and action.
func countRest(steps []Step) string {
	if len(steps) == 0 {
		return ""
	}
	type group struct{ noun, action string }
	order, groups := grouped(steps, func(step Step) group {
		if step.onlyProtected() {
			return group{noun: "protected " + resource.Lower(step.Kind)}
		}
		return group{noun: resource.Lower(step.Kind), action: " to " + string(step.Action)}
	})
	phrases := mapped(order, func(g group) string { return resource.Count(len(groups[g]), g.noun) + g.action })
	return "And " + strconv.Itoa(len(steps)) + " more: " + strings.Join(phrases, ", ") + "."
}

// excerpt writes at most limit steps, and counts the others.
func (t *text) excerpt(steps []Step, limit int) {
	excerpt := ExcerptOf(steps, limit)
	t.steps(excerpt.Steps)
	if excerpt.Rest != "" {
		t.line(Line(excerpt.Rest))
	}
}
