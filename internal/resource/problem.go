package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file of the repository. Line and Column are 0 where they are not known.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Problem is a fault in the manifests. A warning does not stop them from being applied.
type Problem struct {
	Position Position
	Key      Key
	Message  string
	Warning  bool
}

func (p Problem) Error() string {
	var parts []string
	if p.Position.File != "" {
		parts = append(parts, p.Position.String())
	}
	if p.Warning {
		parts = append(parts, "warning")
	}
	if !p.Key.IsZero() {
		parts = append(parts, p.Key.String())
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problem returns a problem with the field of m at path, such as "spec.network".
func (m *Manifest) Problem(path, format string, args ...any) Problem {
	p := Problem{Position: m.Position, Key: m.Key, Message: fmt.Sprintf(format, args...) + m.Via}
	if strings.HasPrefix(path+".", "spec.project.") && ProjectOf(m.Spec) != nil { // it is written beside spec
		path = strings.TrimPrefix(path, "spec.")
	}
	if m.Locate != nil {
		p.Position = m.Locate(path)
	}
	return p
}

// Problems is all that is wrong with a revision, one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Split returns the errors and the warnings, each in the order of the files and without repeats.
func (ps Problems) Split() (errs, warnings Problems) {
	ps = slices.Clone(ps)
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line,
			a.Position.Column-b.Position.Column, cmp.Compare(a.Message, b.Message))
	})
	for _, p := range slices.Compact(ps) {
		if p.Warning {
			warnings = append(warnings, p)
		} else {
			errs = append(errs, p)
		}
	}
	return errs, warnings
}

// FieldError is a fault in the field of a spec at Path, such as "rules[2].ports". An empty path is the spec itself.
type FieldError struct {
	Path, Message string
}

// FieldErrors collects the faults of a spec.
type FieldErrors []FieldError

// Add notes a fault.
func (e *FieldErrors) Add(path, format string, args ...any) {
	*e = append(*e, FieldError{path, fmt.Sprintf(format, args...)})
}

// EntryPath is the path of a list's entry, such as "rules[2]".
func EntryPath(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }
