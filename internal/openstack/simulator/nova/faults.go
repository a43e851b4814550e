package nova

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// Faults are what a test has arranged to go wrong with servers, by their names.
type Faults struct {
	cloud             *core.Cloud
	builds            map[string]string
	resizes, cellDown []string
}

// FailServer makes new servers of that name end in ERROR with this fault. An empty fault lets them boot again.
func (f *Faults) FailServer(name, fault string) {
	defer f.cloud.Lock()()
	f.builds[name] = fault
}

// FailResizes makes resizes of the servers with these names, and no others, fall back to the old flavor.
func (f *Faults) FailResizes(names ...string) {
	defer f.cloud.Lock()()
	f.resizes = slices.Clone(names)
}

// SetCellDown puts the servers with these names, and no others, in a cell that does not answer. Listings leave them out,
// or from microversion 2.69, when there is no filter and no paging, show stubs.
func (f *Faults) SetCellDown(names ...string) {
	defer f.cloud.Lock()()
	f.cellDown = slices.Clone(names)
}

func (s *Service) inDownCell(r *core.Record) bool {
	return slices.Contains(s.Faults.cellDown, r.Str("name"))
}
