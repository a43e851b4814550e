package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// The terminal's codes for styles.
const (
	bold    = "1"
	dim     = "2"
	red     = "31"
	green   = "32"
	yellow  = "33"
	magenta = "35"
	cyan    = "36"
)

// Indent is one level in the text of a plan.
const Indent = "    "

// The column of names is as wide as the longest, within these bounds.
const minColumn, maxColumn = 22, 44

// text is lines for a terminal. What its methods are given as a key, a step or a change is escaped; other strings are not.
type text struct {
	strings.Builder
	colour bool
	column int
	// unfolded asks for a line for each machine and each error, and folded says that some had to share one.
	unfolded, folded bool
}

func (t *text) paint(style, s string) string {
	if !t.colour || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}

var stateColours = map[State]string{Synced: green, State(planner.Ready): green, Failed: red, Held: magenta, Drifted: yellow}

func colourOf[S State | planner.State](state S) string {
	return cmp.Or(stateColours[State(state)], cyan)
}

func (t *text) line(s string) { t.WriteString(strings.TrimRight(s, " ") + "\n") }

// paragraph leaves one empty line, unless nothing has been written since the last.
func (t *text) paragraph() {
	if t.Len() > 0 && !strings.HasSuffix(t.String(), "\n\n") {
		t.WriteString("\n")
	}
}

// lines is the text without an empty line at its end.
func (t *text) lines() string {
	if t.Len() == 0 {
		return ""
	}
	return strings.TrimRight(t.String(), "\n") + "\n"
}

func (t *text) fit(key string) { t.column = max(t.column, min(utf8.RuneCountInString(key), maxColumn)) }

func (t *text) padding(key string) string {
	return strings.Repeat(" ", max(max(t.column, minColumn)-utf8.RuneCountInString(key), 0)+3)
}

func (t *text) heading(style, sign, key, note string) {
	t.line(t.paint(style, sign) + " " + t.paint(bold, Line(key)) + t.padding(key) + note)
}

// troubled writes a resource that failed or waits, with the reason.
func (t *text) troubled(r Resource) {
	t.heading(colourOf(r.State), "!", r.Key(), t.paint(colourOf(r.State), string(r.State)+":")+" "+Line(r.Message))
}

func (t *text) notes(errs, warnings []string) {
	t.errors(errs)
	for _, message := range warnings {
		t.line(t.paint(yellow, "warning:") + " " + Line(strings.Replace(message, "warning: ", "", 1)))
	}
}

// StepsText is steps as a plan shows them.
func StepsText(steps []Step) string {
	t := &text{}
	t.steps(steps)
	return t.String()
}

func (t *text) steps(steps []Step) {
	for _, s := range steps {
		t.fit(s.Key())
	}
	for _, s := range steps {
		words := wordsFor(s.Action)
		t.heading(words.colour, words.sign, s.Key(), t.note(s))
		t.losses(s)
		if waits := s.Held+s.Waits != ""; waits && s.Action == planner.Adopt || s.Repair && (waits || s.Partly) {
			t.line(Indent + Line(s.Reason))
		}
		t.changes(Indent, s)
		t.parts(s)
		t.indirectLosses(s)
	}
}

func (t *text) note(s Step) string {
	partly := ""
	if s.Partly {
		partly = " in part"
	}
	switch {
	case s.isHeldWithoutServer():
		return t.paint(magenta, "held, and its server cannot be made yet:") + " " + Line(s.Held)
	case s.Held != "":
		return t.paint(magenta, "held"+partly+":") + " " + Line(s.Held)
	case s.Waits != "":
		return t.paint(cyan, "later"+partly+":") + " " + Line(s.Waits)
	case s.Undone && s.Reason != planner.NeverComplete:
		return "undone: its change was refused, so it is put back as it was"
	case s.Partly && len(s.Losses) > 0:
		return "in part: the step did not finish"
	case s.Partly:
		return "in part, without its server"
	case s.Drift && s.Action == planner.Update && len(s.Changes) > 0:
		return t.paint(yellow, "drift")
	case s.Action == planner.Create && !s.Drift && !s.Repair:
		return Line(s.Summary)
	}
	return Line(s.Reason)
}

// changes writes a step's own changes. Of a create it leaves out what the summary or the parts say.
func (t *text) changes(prefix string, s Step) {
	if s.Action == planner.Create && s.Held+s.Waits != "" && s.Summary != "" && prefix == Indent {
		t.line(prefix + Line(s.Summary))
	}
	said := strings.FieldsFunc(s.Summary, func(r rune) bool { return r == ' ' || r == ',' })
	for _, c := range s.Changes {
		switch {
		case c.Part != "":
		case s.Action != planner.Create:
			t.line(prefix + Line(c.text()))
		case !slices.Contains(said, Show(c.To)) && !s.namesPart(c.To):
			t.line(prefix + t.paint(dim, Line(c.Field+": "+Show(c.To))))
		}
	}
}

// namesPart reports whether a value only refers to the parts of a machine.
func (s Step) namesPart(value any) bool {
	if list, ok := value.([]any); ok {
		return !slices.ContainsFunc(list, func(item any) bool { return !s.namesPart(item) })
	}
	return s.Kind == machineKind && slices.ContainsFunc(s.Parts, func(p Step) bool { return p.Field == "" && any(p.Name) == value })
}

// parts writes the steps of a step's parts, with a part's own entries beneath it.
func (t *text) parts(s Step) {
	var again []string
	var shown []Step
	for _, p := range s.Parts {
		switch {
		case p.Action == planner.Create && s.Action == planner.Create && s.Kind == machineKind && !s.Drift && !s.Partly: // the summary has it
		case p.Field != "" && s.Action == planner.Delete, p.Action == planner.Update && p.Reason == markerOnly && len(s.Parts) > 1:
		case p.Field != "" && p.Action == planner.Create && s.Action == planner.Replace:
			again = append(again, p.label())
		default:
			shown = append(shown, p)
		}
	}
	order, groups := grouped(shown, func(p Step) string { return cmp.Or(p.Under, p.Key()) })
	for _, key := range order {
		own := filtered(groups[key], func(p Step) bool { return p.Under == "" })
		if own == nil {
			t.line(Indent + t.paint(yellow, "~") + " " + Line(key))
		}
		for _, p := range own {
			t.part(Indent, s, p)
		}
		for _, p := range filtered(groups[key], func(p Step) bool { return p.Under != "" }) {
			t.part(Indent+Indent, s, p)
		}
	}
	if len(again) > 0 {
		t.line(Indent + t.paint(dim, "the new one gets: "+Line(strings.Join(again, "; "))))
	}
}

const certificateKind = "Certificate"

func (t *text) part(prefix string, whole, p Step) {
	words := wordsFor(p.Action)
	note := ""
	switch {
	case p.Held != "" && (whole.Partly || p.Held != inChain && !strings.HasSuffix(whole.Held, p.Held)):
		note = "held: " + p.Held
	case p.Waits != "" && whole.Partly:
		note = "later"
	case p.Action == planner.Replace && p.Kind == certificateKind: // its changes show nothing of its content
		note = p.Summary
	case p.Field != "" && p.Action == planner.Update && len(p.Changes) == 0:
		note = p.Reason
	case p.Field != "" || len(p.Changes) > 0 && p.Action != planner.Create:
	case p.Action == planner.Create || p.Action == planner.Delete:
		note = p.Summary
	default:
		note = p.Reason
	}
	t.line(prefix + t.paint(words.colour, words.sign) + " " + Line(p.label()) + "   " + t.paint(dim, Line(withExtent(note, p))))
	if p.Action != planner.Create {
		t.changes(prefix+Indent, p)
	}
}

func (t *text) drift(changes []Change) {
	for _, c := range changes {
		t.line(Indent + Line(c.Described()))
	}
}

// Where is the field, with the part that has it.
func (c Change) Where() string {
	return strings.TrimSpace(c.Part + " " + c.Field)
}

// Described is the change in a few words, with its part. It is not escaped.
func (c Change) Described() string { return strings.TrimLeft(c.Part+" "+c.text(), " ") }

func (c Change) text() string {
	if c.Note != "" {
		return c.Note
	}
	if len(c.Inputs) > 0 {
		return c.valuesText() + ", following " + strings.Join(c.Inputs, ", ")
	}
	return c.valuesText()
}

func (c Change) valuesText() string {
	from, to := c.From, c.To
	var note string
	before, wasMap := from.(map[string]any)
	if after, isMap := to.(map[string]any); wasMap && isMap {
		before, after = maps.Clone(before), maps.Clone(after)
		for key, value := range before {
			if other, both := after[key]; both && Show(other) == Show(value) {
				delete(before, key)
				delete(after, key)
				note = " (the rest stays)"
			}
		}
		if len(before)+len(after) > 0 {
			from, to = before, after
		}
	}
	if Show(from) == Show(to) {
		return c.Field + ": " + Show(to) + " (a new one)"
	}
	return c.Field + ": " + Show(from) + " → " + Show(to) + note
}

// Show is a value of a change or a fact, on one line. It is not escaped.
func Show(value any) string {
	// A status that was read from JSON has floats for integers.
	if f, ok := value.(float64); ok && f == float64(int64(f)) {
		value = int64(f)
	}
	return cmp.Or(resource.Show(value), `""`)
}
