package manila

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ShareType is what Manila shows of one of its share types.
type ShareType struct {
	Name         *string `json:"name" api:"name" doc:"The name."`
	NeedsNetwork bool    `json:"needsNetwork" doc:"Whether its shares must have a share network. Otherwise they cannot have one."`
}

// ShareTypeKind defines ShareType.
func ShareTypeKind() rest.Kind {
	types := rest.Collection[ShareType]{
		Service: service(), Path: "types", One: "share_type", Prefer: preferredVersion,
		Read: func(a rest.Attributes, t *ShareType, o *resource.Object) {
			o.Foreign = true // a type is the cloud's
			t.NeedsNetwork = isTrue(rest.Get[rest.Attributes](a, "required_extra_specs").Text("driver_handles_share_servers"))
		},
	}
	return types.Define(resource.Def[*ShareType]{
		Doc:       "A class of file share that the cloud offers.",
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true, Finite: true, Contained: true,
		Offered: resource.AnyName,
	}, rest.Driver{})
}

// isTrue reads an extra spec, which Manila keeps as the operator spelled it.
func isTrue(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return true
	}
	return false
}
