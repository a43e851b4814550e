package report

import (
	"cmp"
	"strings"
)

// maxCell bounds a value, a description and a reason in a table. JSON and `osgitops output NAME` have the whole value.
const maxCell = 200

// OutputRow is an output in a table. Each cell is one bounded line, which is not yet escaped for Markdown or HTML.
type OutputRow struct {
	Name, Value, Description string
	// Note says that the value is not known, or is stale.
	Note string
}

// OutputRows returns the table of a pass's outputs.
func OutputRows(outputs []Output) []OutputRow {
	return mapped(inOrder(outputs), func(o Output) OutputRow {
		row := OutputRow{Name: cell(o.Name), Description: cell(o.Description)}
		if o.Value == nil {
			row.Note = "(not known: " + cell(o.Waits) + ")"
			return row
		}
		row.Value = cmp.Or(cell(o.Raw()), `""`)
		if o.Stale {
			row.Note = "(stale: " + cell(o.Waits) + ")"
		}
		return row
	})
}

// plannedRows returns the table of a plan's outputs. The plan itself shows what they wait for.
func plannedRows(outputs []Output) []OutputRow {
	rows := OutputRows(outputs)
	for i, o := range inOrder(outputs) {
		if o.Value == nil {
			rows[i].Note = "(known after apply)"
		}
	}
	return rows
}

func cell(text string) string { return clip(Line(clip(text, maxCell)), maxCell) }

// OutputTable is outputs for a terminal, one to a line.
func OutputTable(outputs []Output, colour bool) string {
	t := &text{colour: colour}
	t.outputRows("", OutputRows(outputs))
	return t.String()
}

// OutputsText is that table under a heading. It is empty if there are no outputs.
func OutputsText(outputs []Output, colour bool) string {
	t := &text{colour: colour}
	t.outputs(OutputRows(outputs))
	return t.lines()
}

// outputs writes a paragraph, if there are any.
func (t *text) outputs(rows []OutputRow) {
	if len(rows) == 0 {
		return
	}
	t.paragraph()
	t.line("Outputs:")
	t.outputRows(Indent, rows)
	t.paragraph()
}

func (t *text) outputRows(prefix string, rows []OutputRow) {
	var names text // with a column of their own, which does not move that of the resources
	for _, row := range rows {
		names.fit(row.Name)
	}
	for _, row := range rows {
		cells := []string{row.Value, t.paint(cyan, row.Note)}
		if row.Description != "" {
			cells = append(cells, t.paint(dim, "# "+row.Description))
		}
		cells = filtered(cells, func(c string) bool { return c != "" })
		t.line(prefix + t.paint(bold, row.Name) + names.padding(row.Name) + strings.Join(cells, "   "))
	}
}

// outputsMarkdown is a table of the first maxRows. It is empty if there are no outputs.
func outputsMarkdown(rows []OutputRow) string {
	if len(rows) == 0 {
		return ""
	}
	head := HeadOf(rows, maxRows)
	lines := []string{"| output | value | description |", "|---|---|---|"}
	for _, row := range head.Items {
		value := strings.TrimSpace(markdown(row.Value) + " " + markdown(row.Note))
		lines = append(lines, "| "+markdown(row.Name)+" | "+value+" | "+markdown(row.Description)+" |")
	}
	return blocks(strings.Join(lines, "\n"), andMore(head.More))
}
