package export

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// note is something that the manifests do not say, of an object or of a subject that is none.
type note struct {
	object        *resource.Object
	subject, text string
}

func ignoring(field, why string) string { return field + " is in policy.ignoreFields: " + why }

func (d *drafts) report() string {
	subjects := Notes{}
	for _, n := range slices.Concat(d.notes, d.remarks) {
		if n.object != nil {
			n.subject = d.describe(n.object)
		}
		subjects.Add(n.subject, n.text)
	}
	if d.selection != nil {
		for id, text := range d.selection.Notes {
			subjects.Add(d.describe(d.Object(id.Kind, id.ID)), text)
		}
	}
	return subjects.String()
}

// Notes holds, by text, the subjects that the text is true of.
type Notes map[string][]string

// Add says something of a subject.
func (subjects Notes) Add(subject, text string) { subjects[text] = append(subjects[text], subject) }

// String gives each text once, with all that it is true of under it.
func (subjects Notes) String() string {
	var out strings.Builder
	for _, text := range slices.Sorted(maps.Keys(subjects)) {
		out.WriteString(oneLine(text) + "\n")
		for _, subject := range slices.Compact(slices.Sorted(slices.Values(subjects[text]))) {
			out.WriteString("    " + oneLine(subject) + "\n")
		}
	}
	return out.String()
}

func oneLine(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func (d *drafts) describe(o *resource.Object) string {
	if m := d.Draft(o); m != nil {
		return m.Key.String()
	}
	if source := d.selection.choice(o).Source; source != "" {
		return source
	}
	if whole := d.whole(o); whole != o && whole != nil {
		spec := resource.Clone(o.Spec)
		for _, at := range resource.AllRefs(spec) {
			if target := d.Object(at.Field.Ref, at.Ref.ID); target != nil {
				at.Ref.Name = target.Name
			}
		}
		return d.describe(whole) + ": " + d.kinds.Kind(o.Kind).Summary(spec)
	}
	if o.Name == "" {
		return resource.Lower(o.Kind) + " " + o.ID
	}
	return fmt.Sprintf("%s %q (%s)", resource.Lower(o.Kind), o.Name, o.ID)
}
