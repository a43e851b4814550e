package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// ignoredIn names the fields of a unit and its parts that differ from Git and are ignored. A part's field comes after its kind.
func ignoredIn(u *unit) (fields []string) {
	for _, s := range u.members {
		if s == u.own || s == u.primary {
			fields = append(fields, s.Ignored...)
		}
	}
	own := slices.Clone(fields)
	for _, s := range u.members {
		for _, field := range s.Ignored {
			if !slices.Contains(own, field) {
				fields = append(fields, resource.Lower(s.Key.Kind)+" "+field)
			}
		}
	}
	return resource.WithoutRepeats(fields)
}

// Ignored is a manifest with values that the cloud does not have, and will not get because of policy.ignoreFields.
type Ignored struct {
	// Resource is the manifest, as Kind/name.
	Resource string   `json:"resource"`
	Fields   []string `json:"fields"`
	// Machines are those of a group or a cluster that differ.
	Machines []string `json:"machines,omitempty"`
}

// Ignored lists the manifests with such values.
func (s *Status) Ignored() []Ignored {
	differing := filtered(s.Resources, func(r Resource) bool { return len(r.Ignored) > 0 })
	keys, byManifest := grouped(differing, func(r Resource) string { return cmp.Or(r.PartOf, r.Key()) })
	return mapped(keys, func(key string) Ignored {
		found := Ignored{Resource: key}
		for _, r := range byManifest[key] {
			found.Fields = resource.WithoutRepeats(append(found.Fields, r.Ignored...))
			if r.PartOf != "" {
				found.Machines = append(found.Machines, r.Name)
			}
		}
		return found
	})
}

// IgnoredNotes says the same in a sentence for each manifest. They are not escaped.
func (s *Status) IgnoredNotes() []string {
	return mapped(s.Ignored(), func(i Ignored) string { return i.Resource + ": " + i.Note() })
}

// Note says what is ignored, as in "tags differs from the cloud, and policy.ignoreFields leaves that so". It is not escaped.
func (i Ignored) Note() string {
	note := strings.Join(i.Fields, ", ") + " differ from the cloud"
	if len(i.Fields) == 1 {
		note = i.Fields[0] + " differs from the cloud"
	}
	if len(i.Machines) > maxNamed {
		note += " in " + resource.Count(len(i.Machines), "machine")
	} else if len(i.Machines) > 0 {
		note += " in " + strings.Join(i.Machines, ", ")
	}
	return note + ", and policy.ignoreFields leaves that so"
}

func (t *text) ignored(all []Ignored) {
	for _, i := range all {
		t.fit(i.Resource)
	}
	for _, i := range all {
		t.heading(dim, "·", i.Resource, t.paint(yellow, "ignored:")+" "+Line(i.Note()))
	}
}
