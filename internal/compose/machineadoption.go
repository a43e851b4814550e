package compose

import (
	"cmp"

	"github.com/osgitops/osgitops/internal/resource"
)

// Adoption names the object that one of a machine's parts takes over. The machine's policy.adopt can name only the server.
type Adoption struct {
	Adopt string `json:"adopt" spec:"fromgit" doc:"The ID of an object to take over, as policy.adopt takes over the server."`
}

func (a Adoption) checkID(errs *resource.FieldErrors) {
	if a.Adopt != (resource.Policy{Adopt: a.Adopt}).AdoptID() {
		errs.Add("adopt", "adopt takes an ID here; to take over all of a machine's parts by name, write policy.adopt: true")
	}
}

func (a Adoption) applyTo(part *resource.Resource) {
	part.Policy.Adopt = cmp.Or(a.Adopt, part.Policy.Adopt)
}
