package compose

import "github.com/osgitops/osgitops/internal/resource"

// Output is the spec of a value that is published.
type Output struct {
	Value       string `json:"value" spec:"required,opaque" doc:"Any value: a text, a number, a list or a mapping. It can read resources, and no secret."`
	Description string `json:"description" spec:"fromgit,opaque" doc:"What the value is for."`
}

func outputKind() *resource.Kind {
	return resource.Define(resource.Def[*Output]{
		Doc: "A value for people and scripts, such as a load balancer's address. `osgitops output` prints it, " +
			"and the status branch has it in outputs.json. It needs osgitops/v2.",
		Ownership: resource.Virtual,
	})
}
