package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxRows bounds each list in a document, and maxLine each entry, so that a forge still renders it. status.json has everything.
const maxRows, maxLine = 100, 2000

// document is Markdown, block by block.
type document struct{ strings.Builder }

func (d *document) block(format string, args ...any) { fmt.Fprintf(d, format+"\n\n", args...) }

func (d *document) bytes() []byte { return []byte(strings.TrimRight(d.String(), "\n") + "\n") }

func (d *document) more(n int) {
	if n > maxRows {
		d.block("And %d more.", n-maxRows)
	}
}

// list escapes its items.
func (d *document) list(items []string) {
	d.block("- %s", strings.Join(mapped(items[:min(len(items), maxRows)], func(item string) string { return markdown(clip(item, maxLine)) }), "\n- "))
	d.more(len(items))
}

// table takes cells that are escaped.
func (d *document) table(head []string, rows [][]string) {
	d.WriteString("| " + strings.Join(head, " | ") + " |\n" + strings.Repeat("|---", len(head)) + "|\n")
	for _, row := range rows[:min(len(rows), maxRows)] {
		d.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	d.WriteString("\n")
	d.more(len(rows))
}

func (d *document) steps(steps []Step) {
	excerpt := ExcerptOf(steps, maxRows)
	d.WriteString(fenced("diff", StepsText(excerpt.Steps)) + "\n")
	if excerpt.Rest != "" {
		d.block("%s", markdown(excerpt.Rest))
	}
}

func link(r Resource) string {
	return "[" + markdown(r.Key()) + "](" + strings.ReplaceAll(resourcePath(r), "%", "%25") + ")"
}

func readme(s *Status) []byte {
	d := &document{}
	d.block("# %s is %s", markdown(s.Owner), s.State)
	d.revision(s)
	d.sentences(s.PendingLoss())
	d.attention(s)
	if len(s.Pending) > 0 {
		d.block("## Not done yet")
		d.steps(s.Pending)
	}
	d.drift(s)
	d.addresses(s)
	if len(s.Warnings) > 0 {
		d.block("## Warnings")
		d.list(s.Warnings)
	}
	if graph := s.Graph(); len(graph.Nodes) > 0 {
		d.block("## What needs what")
		d.WriteString(fenced("mermaid", graph.Mermaid()) + "\n")
	}
	d.block("osgitops writes this branch, and overwrites any edit. [status.json](status.json) has all of it for programs, " +
		"`resources/` each resource, `inventory/` the servers for Ansible and SSH, and `plans/` what merging each branch would do.")
	return d.bytes()
}

func (d *document) revision(s *Status) {
	r := s.Revision
	subject := ""
	if r.Subject != "" {
		subject = " (" + markdown(clip(r.Subject, 200)) + ")"
	}
	switch {
	case r.Attempted == "":
	case r.Attempted == r.Applied:
		d.block("Revision %s%s is applied.", markdown(r.Attempted), subject)
	case r.Applied == "":
		d.block("Revision %s%s is **not applied in full**.", markdown(r.Attempted), subject)
	default:
		d.block("Revision %s%s is **not applied in full**. The last one that was is %s.", markdown(r.Attempted), subject, markdown(r.Applied))
	}
	if len(s.Resources) > 0 {
		d.block("Resources: %s.", s.StateCounts())
	}
	if why := s.ReadOnlyReason(); why != "" {
		d.block("**%s**", markdown(why))
	}
}

func (d *document) attention(s *Status) {
	if s.ExitCode() == 0 {
		return
	}
	d.block("## Needs a person")
	if len(s.Errors) > 0 {
		d.block("### Errors")
		d.list(s.Errors)
	}
	if len(s.Held) > 0 {
		d.block("### Held")
		d.steps(s.Held)
		d.sentences(s.HeldLoss())
	}
	if s.Approval != "" {
		commit, command := "a commit", "git commit"
		if s.SignApproval {
			commit, command = "a commit that an approver has signed", "git commit -S"
		}
		d.block("To release the held %s, push %s to the watched branch with this trailer:", heldNoun(s.Held), commit)
		d.WriteString(fenced("sh", command+" --allow-empty -m 'Approve the held "+heldNoun(s.Held)+"' -m '"+Trailer(s.Approval)+"'\n") + "\n")
		d.block("Or run `osgitops approve %s` on the daemon's host. The code releases exactly these steps, and changes if they do.", markdown(s.Approval))
	}
	if slices.ContainsFunc(s.Held, func(step Step) bool { return step.Protected }) {
		d.block("No code releases what is protected: only `policy.protect: false` in its manifest does.")
	}
	var rows [][]string
	for _, r := range s.Troubled() {
		rows = append(rows, []string{link(r), string(r.State), markdown(r.Message)})
	}
	if len(rows) > 0 {
		d.block("### Failed or waiting")
		d.table([]string{"resource", "state", "why"}, rows)
		d.block("Each is tried again when its manifest changes, on `osgitops sync`, and by itself after a while.")
	}
}

func (d *document) drift(s *Status) {
	var rows [][]string
	for _, r := range s.Drifting() {
		for _, c := range r.Drift {
			rows = append(rows, []string{link(r), markdown(c.Where()), markdown(Show(c.From)), markdown(Show(c.To))})
		}
	}
	if len(rows) > 0 {
		d.block("## Drift")
		d.table([]string{"resource", "field", "in the cloud", "in Git"}, rows)
	}
	rows = nil
	for _, c := range s.Corrected {
		last := make([]string, len(c.Last))
		for i, change := range c.Last {
			last[i] = change.Described()
		}
		rows = append(rows, []string{markdown(c.Resource), strconv.Itoa(c.Times), markdown(strings.Join(last, "; "))})
	}
	if len(rows) > 0 {
		d.block("## Drift that was corrected")
		d.table([]string{"resource", "times", "the last correction"}, rows)
	}
}

func (d *document) addresses(s *Status) {
	// A port's or a floating IP's address is shown once, with what answers at it.
	shown := map[Address]bool{}
	var public, private [][]string
	for _, carriers := range []bool{false, true} {
		for _, r := range s.Resources {
			if carriers != (r.Kind == "Port" || r.Kind == "FloatingIP") || r.Kind == "RouterInterface" ||
				carriers && !slices.ContainsFunc(r.Addresses, func(a Address) bool { return !shown[a] }) {
				continue
			}
			for _, a := range r.Addresses {
				shown[a] = true
			}
			if floating, fixed := r.IPs(true), r.IPs(false); floating != "" {
				public = append(public, []string{link(r), markdown(floating), markdown(fixed)})
			} else if fixed != "" {
				private = append(private, []string{link(r), "", markdown(fixed)})
			}
		}
	}
	if len(public)+len(private) > 0 {
		d.block("## Addresses")
		d.table([]string{"resource", "floating", "fixed"}, append(public, private...))
	}
}
