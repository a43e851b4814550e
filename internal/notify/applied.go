package notify

import (
	"encoding/json"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

// maxUntold is how many bytes of steps may wait in the state for their revision to be applied in full.
const maxUntold = 64 << 10

// toldWork is what has been told of the steps that Git asks for. A change that takes many passes is told when it ends or stops.
type toldWork struct {
	// Applied is the last revision that was applied in full.
	Applied string `json:"applied,omitempty"`
	// Untold are the steps of passes that left more to do.
	Untold []report.Step `json:"untold,omitempty"`
	// Seen has a digest of each step since the work on Revision began, so that one which is done again for each try is told once.
	Revision string   `json:"revision,omitempty"`
	Seen     []string `json:"seen,omitempty"`
	// Begun says that a part of the work has been told.
	Begun bool `json:"begun,omitempty"`
}

func (t toldWork) after(p Pass) (toldWork, []Event) {
	s := p.Status
	applied := s.Revision.Applied
	if p.DryRun {
		t.Applied = applied
		return t, nil
	}
	stopped := len(failuresOf(s, false)) > 0 || s.Paused || s.Waiting != ""
	goesOn := s.State == report.Progressing || slices.ContainsFunc(s.Pending, isAskedFor)
	inForce := applied != "" && applied == s.Revision.InForce()
	// A replacement that someone asked for, or a newer image, is work on a revision that has been applied before.
	whole := inForce && (applied != t.Applied || !goesOn && !slices.ContainsFunc(s.Resources, isFailing))
	t = t.with(p, whole)
	switch {
	case whole && (len(t.Untold) > 0 || t.Begun || t.Applied != "" && t.Applied != applied):
		return toldWork{Applied: applied}, []Event{t.event(p, true)}
	case whole: // the first start on an estate that is in sync is no news
		return toldWork{Applied: applied}, nil
	case len(t.Untold) == 0:
		return t, nil
	}
	if stored, _ := json.Marshal(t.Untold); goesOn && !stopped && len(stored) <= maxUntold {
		return t, nil
	}
	e := t.event(p, false)
	t.Untold = nil
	t.Begun = !inForce
	return t, []Event{e}
}

func isAskedFor(step report.Step) bool { return !step.Drift && !step.Repair }

// with adds a pass's steps to the untold ones. One that was done before is taken for another try, and counts again only if the
// work has now ended, or if it has succeeded with no commit asking for it, as a second request for a replacement does.
func (t toldWork) with(p Pass, ended bool) toldWork {
	if len(p.Done) == 0 {
		return t
	}
	if revision := p.Status.Revision.InForce(); revision != t.Revision {
		t.Revision = revision
		t.Seen = nil
	}
	before := t.Seen
	earlier := len(t.Untold)
	t.Seen = slices.Clone(t.Seen)
	t.Untold = slices.Clone(t.Untold)
	succeeded := map[string]bool{}
	for _, r := range p.Status.Resources {
		succeeded[r.Key()] = r.State == planner.Ready && p.Status.Revision.Applied == t.Revision
	}
	for _, step := range p.Done {
		if !isAskedFor(step) || step.Undone && len(step.Losses) == 0 {
			continue
		}
		id := stepDigest(step)
		if !ended && !succeeded[step.Key()] && slices.Contains(before, id) {
			continue
		}
		t.Seen = append(t.Seen, id)
		begun := slices.IndexFunc(t.Untold[:earlier], func(s report.Step) bool { return s.Partly && s.Key() == step.Key() && s.Cloud == step.Cloud })
		if begun < 0 {
			t.Untold = append(t.Untold, step)
			continue
		}
		// To a reader, what one pass began and another went on with is one step.
		if len(t.Untold[begun].Losses) > 0 {
			step.Action = t.Untold[begun].Action
			step.Losses = slices.Concat(t.Untold[begun].Losses, step.Losses)
		}
		t.Untold[begun] = step
	}
	t.Seen = t.Seen[max(len(t.Seen)-maxRemembered, 0):]
	return t
}

// stepDigest is the same for a step that is done again, though its objects have new IDs and values.
func stepDigest(step report.Step) string {
	texts := []string{string(step.Action), step.Cloud, step.Key()}
	for _, change := range step.Changes {
		texts = append(texts, "field "+change.Field)
	}
	for _, loss := range step.Losses {
		texts = append(texts, "loss "+loss.Kind+"/"+loss.Name)
	}
	slices.Sort(texts)
	return digest(slices.Compact(texts)...)
}

func (t toldWork) event(p Pass, whole bool) Event {
	revision := p.Status.Revision.InForce()
	title := "applied " + short(revision)
	switch {
	case !whole:
		title += " in part: " + tally(t.Untold)
	case len(t.Untold) > 0:
		title += ": " + tally(t.Untold)
	case t.Begun:
		title += " in full"
	default:
		title += ": nothing to change"
	}
	e := p.event(Applied, title)
	e.Partial = !whole
	var tail []string
	if !whole {
		tail = []string{"Resources: " + p.Status.StateCounts() + "."}
	}
	e.describeDone([]string{revisionLine(p.Status, revision)}, t.Untold, tail)
	return e
}
