package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Row is a manifest with its machines, if it is a group or a cluster.
type Row struct {
	Resource
	Machines []Resource
}

// Rows returns the resources with each machine under the manifest that it comes from.
func (s *Status) Rows() []Row {
	_, machines := grouped(s.Resources, func(r Resource) string { return r.Cloud + " " + r.PartOf })
	var rows []Row
	for _, r := range s.Resources {
		if r.PartOf == "" {
			rows = append(rows, Row{r, machines[r.Cloud+" "+r.Key()]})
		}
	}
	return rows
}

// Detail says what a resource is, with the flavors and images that its servers have now. It is not escaped.
func (r Row) Detail() string {
	if len(r.Machines) == 0 || r.Kind == clusterKind {
		return cmp.Or(r.Runs(), r.Summary)
	}
	sorts, machines := grouped(filtered(r.Machines, func(m Resource) bool { return m.Runs() != "" }), Resource.Runs)
	switch {
	case len(sorts) == 0:
		return r.Summary
	case len(machines[sorts[0]]) == len(r.Machines):
		return resource.Count(len(r.Machines), "machine") + ": " + sorts[0]
	}
	phrases := mapped(sorts, func(runs string) string { return fmt.Sprintf("%d with %s", len(machines[runs]), runs) })
	return resource.Count(len(r.Machines), "machine") + ": " + strings.Join(phrases, "; ")
}

// MachineCounts counts the machines by state, as in "138 ready, 2 failed".
func (r Row) MachineCounts() string { return (&Status{Resources: r.Machines}).StateCounts() }
