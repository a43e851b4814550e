package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
)

// Correction is drift that was undone. That leaves the cloud as it was, so without this the status would not show it at all.
type Correction struct {
	// Resource is a Kind/name.
	Resource string `json:"resource"`
	Times    int    `json:"times"`
	// Last is what the latest correction undid.
	Last []Change `json:"last"`
}

// corrections adds those among the done steps to the previous ones, and forgets the resources that have gone.
func corrections(in Input, resources []Resource) []Correction {
	all := map[string]Correction{}
	for _, c := range cmp.Or(in.Previous, &Status{}).Corrected {
		all[c.Resource] = c
	}
	for _, s := range in.Done {
		if s.Drift {
			all[s.Key()] = Correction{s.Key(), all[s.Key()].Times + 1, correctedChanges(s)}
		}
	}
	if in.Plan != nil {
		exists := make(map[string]bool, len(resources))
		for _, r := range resources {
			exists[r.Key()] = true
		}
		maps.DeleteFunc(all, func(key string, _ Correction) bool { return !exists[key] })
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Correction) int { return cmp.Or(b.Times-a.Times, compareNames(a.Resource, b.Resource)) })
}

// correctedChanges says what a step corrected, in the words of Resource.Drift.
func correctedChanges(s Step) []Change {
	switch {
	case s.Action == planner.Create:
		return []Change{{Field: "object", From: "absent", To: "present"}}
	case len(s.Changes) == 0:
		return []Change{{Field: "marker", From: "absent", To: "present"}}
	}
	under := map[string]string{}
	for _, part := range s.Parts {
		if part.Field != "" && (part.Action == planner.Create || part.Action == planner.Delete) {
			under[part.Key()] = part.Under
		}
	}
	return mapped(s.Changes, func(c Change) Change {
		if parent, isEntry := under[c.Part]; isEntry {
			c.Part = parent
		}
		return c
	})
}
