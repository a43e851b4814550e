package compose

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// MachineAddress is a machine's floating IP.
type MachineAddress struct {
	neutron.PublicAddress
	Description string   `json:"description" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Tags        []string `json:"tags" spec:"additive" format:"tag" doc:"Tags besides the machine's. Those that others add stay."`
	Adoption
}

// Wanted reports whether there is to be a floating IP.
func (a *MachineAddress) Wanted() bool { return a != nil && a.PublicAddress.Wanted() }

var _ resource.Validator = (*MachineAddress)(nil)

// Validate implements resource.Validator.
func (a *MachineAddress) Validate(errs *resource.FieldErrors) {
	a.PublicAddress.Validate(errs)
	a.checkID(errs)
	if a.Adopt != "" && a.Pool != nil {
		errs.Add("adopt", "a pool chooses the address, so none can be adopted; remove adopt or pool")
	}
}

// machineAddress adds a machine's floating IP. It leads nowhere yet.
func (x *expansion) machineAddress(m *machine) *resource.Resource {
	want, tags := m.spec.FloatingIP, m.tags()
	if len(want.Tags) > 0 {
		tags = union(tags, want.Tags)
	}
	address := x.floatingIP(m.Resource, "", m.at, &want.PublicAddress, m.cluster, tags)
	address.Spec.(*neutron.FloatingIP).Description = want.Description
	if want.Description != "" && slices.Contains(m.Policy.IgnoreFields, "floatingIP") {
		address.Policy.IgnoreFields = append(address.Policy.IgnoreFields, "description")
	}
	want.applyTo(address)
	return address
}
