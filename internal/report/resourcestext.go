package report

import (
	"cmp"
	"fmt"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxUnfolded is how many machines a group can have before those that are alike share a line.
const maxUnfolded = 10

// nested begins the name of a machine under its group.
const nested = "  "

// listed is a line of the list of resources: one resource, or the first of several that are alike.
type listed struct {
	Row
	others []Resource
	prefix string
}

// resources writes a line for each resource, with the machines of a group under it.
func (t *text) resources(rows []Row) {
	var lines []listed
	for _, line := range t.share(rows, "", false) {
		lines = append(lines, line)
		machines := mapped(line.Machines, func(m Resource) Row { return Row{Resource: m} })
		lines = append(lines, t.share(machines, nested, len(machines) > maxUnfolded)...)
	}
	for _, line := range lines {
		t.fit(line.heading())
	}
	for _, line := range lines {
		t.resource(line)
	}
}

// share gives one line to the resources that are stuck for one cause, and, among many, to any that are alike.
func (t *text) share(rows []Row, prefix string, many bool) []listed {
	alike := folds(rows, func(r Row) string {
		switch {
		case t.unfolded || len(r.Drift)+len(r.Machines) > 0:
		case r.Stuck:
			return r.cause()
		case many:
			return r.cause() + " " + r.Runs()
		}
		return r.Cloud + " " + r.Key()
	})
	return mapped(alike, func(same []Row) listed {
		return listed{same[0], mapped(same[1:], func(r Row) Resource { return r.Resource }), prefix}
	})
}

func (l listed) heading() string {
	if len(l.others) == 0 {
		return l.prefix + l.Key()
	}
	return l.prefix + l.Key() + " and " + resource.Count(len(l.others), "other")
}

// resource writes a line, and under it the resource's drift and, if the line does not tell them apart, its ports.
func (t *text) resource(l listed) {
	detail := l.Detail()
	if addresses := joinSet(", ", l.IPs(true), l.IPs(false)); addresses != "" && len(l.others) == 0 {
		detail = joinSet("   ", addresses, l.Runs())
	}
	state := t.paint(colourOf(l.State), fmt.Sprintf("%-7s", Line(string(l.State))))
	t.line(Line(l.heading()) + t.padding(l.heading()) + state + "   " + Line(cmp.Or(l.Message, detail)))
	if len(l.others) > 0 {
		t.folded = true
		if l.Stuck {
			t.others(l.prefix, l.others)
		}
		return
	}
	if ports := l.Ports(); len(ports) > 1 || t.unfolded && l.Kind != floatingIPKind {
		for _, port := range ports {
			t.line(l.prefix + Indent + Line(port.Label+": "+port.IPs))
		}
	}
	t.drift(l.Drift)
}

// others names the resources that share the cause of the line above.
func (t *text) others(prefix string, others []Resource) {
	t.line(prefix + Indent + "for the same cause: " + Line(ResourceFold{Others: others}.OtherKeys()))
}

// errors writes the errors, and those that have one cause as one.
func (t *text) errors(errs []string) {
	shown := mapped(errs, func(text string) ErrorFold { return ErrorFold{Text: text} })
	if !t.unfolded {
		shown = FoldErrors(errs)
	}
	for _, fold := range shown {
		t.line(t.paint(red, "error:") + " " + Line(fold.Text))
		if fold.Where != "" {
			t.line(Indent + Line(fold.Where))
			t.folded = true
		}
	}
}

// troubles writes the resources that failed or wait, and those that have one cause as one.
func (t *text) troubles(resources []Resource) {
	for _, fold := range FoldResources(resources) {
		t.troubled(fold.Resource)
		if len(fold.Others) > 0 {
			t.others("", fold.Others)
		}
	}
}
