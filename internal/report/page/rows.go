package page

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

// row is a resource in the list, with the panel that it opens.
type row struct{ report.Row }

// entry is a line of a panel. Only the first of several lines under one heading has the Term.
type entry struct {
	// Key lets a refresh find the line again.
	Key, Term                       string
	Text, Addresses, Aside, Message string
	// State is set for a part.
	State planner.State
}

// rowsOf returns the manifests, the worst first. The machines of a group stay in the order of their numbers.
func rowsOf(s *report.Status) (rows []row) {
	for _, r := range s.Rows() {
		rows = append(rows, row{r})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return report.Severity(b.State) - report.Severity(a.State) })
	return rows
}

// Members are the rows of a group's machines.
func (r row) Members() (rows []row) {
	for _, machine := range r.Machines {
		rows = append(rows, row{report.Row{Resource: machine}})
	}
	return rows
}

// ownParts leaves out a group's machines, which have rows of their own.
func (r row) ownParts() []report.Part {
	return slices.DeleteFunc(slices.Clone(r.Parts), func(p report.Part) bool { return len(r.Machines) > 0 && p.Kind == r.Machines[0].Kind })
}

// Exact lists the words, beside its key, that the filter takes to mean this resource and not whatever else begins with them.
func (r row) Exact() string {
	words := r.labels()
	// web-1 means no web-10, but whoever types web may well mean web-1 too.
	if strings.TrimRight(r.Name, "0123456789") != r.Name {
		words = append(words, r.Name)
	}
	for _, a := range r.Addresses {
		words = append(words, a.IP)
	}
	if r.ID != "" {
		words = append(words, r.ID)
	}
	for _, p := range r.ownParts() {
		words = append(words, p.Kind+"/"+p.Name)
		for _, a := range p.Addresses {
			words = append(words, a.IP)
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

func (r row) labels() (labels []string) {
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		labels = append(labels, key+"="+r.Labels[key])
	}
	return labels
}

// Entries are the lines of the panel.
func (r row) Entries() (entries []entry) {
	add := func(term, text, aside string) {
		if text != "" {
			entries = append(entries, entry{Key: term, Term: term, Text: text, Aside: aside})
		}
	}
	add("ID", r.ID, "")
	add("message", r.Message, "")
	add("cloud", r.Cloud, "")
	add("part of", r.PartOf, "")
	add("labels", strings.Join(r.labels(), " "), "")

	facts := maps.Clone(r.Facts)
	for _, named := range [][2]string{{"flavor", r.Flavor}, {"image", r.Image}} {
		if term, name := named[0], named[1]; name != "" {
			id, _ := facts[term].(string)
			add(term, name, id)
			delete(facts, term)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		add(name, report.Show(facts[name]), "")
	}
	return slices.Concat(entries, headed("ports", r.portEntries()), headed("parts", r.partEntries()))
}

// portEntries lists the ports that have manifests of their own. The others are among the parts.
func (r row) portEntries() (entries []entry) {
	for _, port := range r.Ports() {
		if !slices.ContainsFunc(r.Parts, func(p report.Part) bool { return p.Label() == port.Label }) {
			entries = append(entries, entry{Key: port.Label, Text: port.Label, Addresses: port.IPs})
		}
	}
	return entries
}

func (r row) partEntries() (entries []entry) {
	for _, p := range r.ownParts() {
		if r.repeatsPort(p) {
			continue
		}
		e := entry{Key: p.Kind + "/" + p.Name, Text: p.Label(), Aside: p.ID, Message: p.Message, State: p.State}
		if p.ID != r.ID { // the addresses of a machine's server are those of its ports
			e.Addresses = p.IPs()
		}
		entries = append(entries, e)
	}
	return entries
}

// repeatsPort reports whether a part only says that a port is attached, which the line with its address says too.
func (r row) repeatsPort(p report.Part) bool {
	return p.Kind == "PortAttachment" && p.State == planner.Ready &&
		slices.ContainsFunc(r.Addresses, func(a report.Address) bool { return p.Name == r.Name+":"+a.Port })
}

func headed(term string, entries []entry) []entry {
	if len(entries) > 0 {
		entries[0].Term = term
	}
	return entries
}
