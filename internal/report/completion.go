package report

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

const groupKind = "MachineGroup"

// Completion says how far a change has come.
type Completion struct {
	// Resource is the group whose machines are counted. It is empty for all else that a pass under way changes.
	Resource string `json:"resource,omitempty"`
	Done     int    `json:"done"`
	Total    int    `json:"total"`
}

// Count is "94 of 140".
func (c Completion) Count() string { return fmt.Sprintf("%d of %d", c.Done, c.Total) }

func (c Completion) inSubject() string {
	if c.Resource == "" {
		return c.Count() + " changes"
	}
	return c.Count() + " in " + Line(c.Resource)
}

// ProgressNotes has a sentence for each entry of Progress, up to the length of other lists. They are not escaped.
func (s *Status) ProgressNotes() []string {
	return mapped(HeadOf(s.Progress, maxRows).Items, func(c Completion) string {
		switch {
		case c.Resource != "":
			return c.Resource + ": " + c.Count() + " machines are up to date."
		case len(s.Progress) > 1:
			return c.Count() + " other changes are done."
		}
		return c.Count() + " changes are done."
	})
}

// completions makes Status.Progress. A group of which nothing is done is counted only while a pass works on it.
func completions(in Input, all *units, pending, held []Step) []Completion {
	counts := groupCompletions(all, pending, held)
	if in.Work == nil {
		return filtered(counts, func(c Completion) bool { return c.Done > 0 })
	}
	finished := map[resource.Key]bool{}
	for key, origin := range in.Work.changed {
		if origin.Kind != groupKind {
			finished[key] = true
		}
	}
	var left int
	for _, step := range pending {
		if u := all.byKey[step.unit()]; u == nil || u.origin.Kind != groupKind {
			delete(finished, step.unit())
			left++
		}
	}
	if total := len(finished) + left; in.Work.stepped && total > 1 && left > 0 {
		counts = append(counts, Completion{Done: len(finished), Total: total})
	}
	return counts
}

// groupCompletions counts the machines of each group that has a step to come, or a server that OpenStack is working on. The count
// rests on the plan alone, so it is the same after a restart.
// A machine that is leaving and the extra one of a roll are none of the group's own.
func groupCompletions(all *units, pending, held []Step) []Completion {
	unfinished := map[resource.Key]bool{}
	for _, step := range slices.Concat(pending, held) {
		unfinished[step.unit()] = true
	}
	changing := map[resource.Key]*Completion{}
	var groups []resource.Key
	stepped := map[resource.Key]bool{}
	for _, step := range pending {
		stepped[step.unit()] = true
	}
	for _, u := range all.list {
		busy := u.primary != nil && u.primary.Reason == planner.ReasonBusy
		if (stepped[u.key] || busy) && u.inGroup() && changing[u.origin] == nil {
			changing[u.origin] = &Completion{Resource: u.origin.String()}
			groups = append(groups, u.origin)
		}
	}
	for _, u := range all.list {
		c := changing[u.origin]
		if c == nil || !u.inGroup() || u.removed() || u.temporary() {
			continue
		}
		c.Total++
		if !unfinished[u.key] && u.primary != nil && (u.primary.State == planner.Ready || u.primary.State == planner.Drifted) {
			c.Done++
		}
	}
	slices.SortFunc(groups, compareKeys)
	counts := mapped(groups, func(group resource.Key) Completion { return *changing[group] })
	return filtered(counts, func(c Completion) bool { return c.Total > 0 })
}

func (s Step) unit() resource.Key { return resource.Key{Cloud: s.Cloud, Kind: s.Kind, Name: s.Name} }

func (u *unit) inGroup() bool { return u.key.Kind == machineKind && u.origin.Kind == groupKind }

func (u *unit) temporary() bool {
	return slices.ContainsFunc(u.members, func(s *planner.ResourceStatus) bool { return s.Temporary })
}
