package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/unmanaged"
)

// maxUsers bounds how many of an object's users a line names. JSON has them all.
const maxUsers = 3

// UnmanagedJSON is the objects that no owner has, and the kinds of which that is not known.
func UnmanagedJSON(objects []unmanaged.Object, gaps []unmanaged.Gap) []byte {
	return encodeJSON(struct {
		Version int                `json:"version"`
		Objects []unmanaged.Object `json:"objects"`
		Errors  []unmanaged.Gap    `json:"errors"`
	}{formatVersion, append([]unmanaged.Object{}, objects...), append([]unmanaged.Gap{}, gaps...)})
}

// UnmanagedText is the same as a table, with a last line that sums it up.
func UnmanagedText(objects []unmanaged.Object, gaps []unmanaged.Gap, now time.Time) string {
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	if len(objects) > 0 {
		_, _ = fmt.Fprintln(table, "KIND\tNAME\tID\tAGE\tDETAILS")
	}
	size := 0
	for _, o := range objects {
		size += o.SizeGiB
		name := cmp.Or(clip(Line(o.Name), maxColumn), "-")
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", o.Kind, name, Line(o.ID), age(o.Created, now), details(o))
	}
	_ = table.Flush() // a builder takes every write

	t := &text{}
	for row := range strings.Lines(rows.String()) {
		t.line(strings.TrimSuffix(row, "\n"))
	}
	t.paragraph()
	for _, gap := range gaps {
		t.line(Line(fmt.Sprintf("! %s%s is not known: %s", gap.Kind, inCloud(gap.Cloud), gap.Message)))
	}
	t.paragraph()
	total := resource.Count(len(objects), "object") + " with no owner"
	if size > 0 {
		total += fmt.Sprintf(", holding %d GiB", size)
	}
	if len(gaps) > 0 {
		total += "; there may be more, since " + resource.Count(len(gaps), "kind") + " could not be read"
	}
	t.line(total + ".")
	if len(objects) > 0 {
		t.line("What Terraform, Heat or Kubernetes manages is listed too, so check what uses an object before you delete it.")
	}
	return t.lines()
}

func inCloud(name string) string {
	if name == "" {
		return ""
	}
	return " in cloud " + name
}

func details(o unmanaged.Object) string {
	facts := []string{o.Idle}
	if size := fmt.Sprintf("%d GiB", o.SizeGiB); o.SizeGiB > 0 && !strings.Contains(o.Summary, size) {
		facts = append(facts, size)
	}
	facts = append(facts, o.Summary)
	if status := strings.ToLower(o.Status); !slices.Contains([]string{"active", "available", "in-use", "down", "shutoff", "n/a"}, status) {
		facts = append(facts, o.Status)
	}
	if len(o.UsedBy) > 0 {
		users := "used by " + strings.Join(o.UsedBy[:min(len(o.UsedBy), maxUsers)], ", ")
		if len(o.UsedBy) > maxUsers {
			users += fmt.Sprintf(" and %d more", len(o.UsedBy)-maxUsers)
		}
		facts = append(facts, users)
	}
	if o.NoMarker {
		facts = append(facts, "it cannot carry a marker, so another installation may have it")
	}
	facts = append(facts, strings.TrimSpace(inCloud(o.Cloud)))
	return strings.Join(mapped(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), cell), "; ")
}

// age gives the time since a moment in its largest unit, or a dash if the service does not tell.
func age(created, now time.Time) string {
	const day = 24 * time.Hour
	switch since := max(now.Sub(created), 0); {
	case created.IsZero():
		return "-"
	case since >= 2*day:
		return fmt.Sprintf("%dd", since/day)
	case since >= 2*time.Hour:
		return fmt.Sprintf("%dh", since/time.Hour)
	default:
		return fmt.Sprintf("%dm", since/time.Minute)
	}
}
