package neutron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// AddressScope is the spec of a Neutron address scope.
type AddressScope struct {
	resource.InProject
	Name      *string `json:"name" api:"name" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	IPVersion int     `json:"ipVersion" api:"ip_version" spec:"required,immutable" doc:"4 or 6."`
	Shared    *bool   `json:"shared" api:"shared" usual:"false" doc:"Whether every project may use it. Admins only, and it cannot be taken back."`
	Sharing
}

// AddressScopeKind defines AddressScope.
func AddressScopeKind() rest.Kind {
	return addressScopes().Define(resource.Def[*AddressScope]{
		Doc: "A space in which subnet pools do not overlap, and within which routers translate no addresses. It cannot carry a marker, " +
			"so only the state file says that it is ours: one that was there before, with the same name and IP version, is used and never deleted.",
		Ownership: resource.Recorded, OnDemand: true, Contained: true,
		Duration:  time.Second,
		Parts:     sharingParts[AddressScopeAccess, *AddressScope],
		Preflight: (*AddressScope).preflight,
		Summary:   func(a *AddressScope) string { return fmt.Sprintf("IPv%d", a.IPVersion) },
	}, rest.Driver{List: listAddressScopes})
}

var _ resource.Validator = (*AddressScope)(nil)

// Validate implements resource.Validator.
func (a *AddressScope) Validate(errs *resource.FieldErrors) {
	if a.IPVersion != 4 && a.IPVersion != 6 {
		errs.Add("ipVersion", "ipVersion is %d; write 4 or 6", a.IPVersion)
	}
}

func (a *AddressScope) preflight(change resource.Change[*AddressScope], _ resource.View) error {
	if !change.New && rest.IsOff(a.Shared) && !rest.IsOff(change.Have.Shared) {
		return errors.New("a shared address scope stays shared; put shared back, or give the manifest another name")
	}
	return nil
}

func addressScopes() rest.Collection[AddressScope] {
	unmarked := service()
	unmarked.Marker = nil
	return rest.Collection[AddressScope]{
		Service: unmarked, Path: "address-scopes", One: "address_scope", Extension: "address-scope", Shared: true,
		Write: func(w resource.Write, _ *AddressScope, body map[string]any) {
			rest.OmitDefaults(w, body, map[string]any{"shared": false})
		},
	}
}

// listAddressScopes leaves out other projects' private scopes, which an admin sees too.
func listAddressScopes(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	all, err := addressScopes().List(ctx, s)
	return slices.DeleteFunc(all, func(o *resource.Object) bool {
		return s.Admin && o.Foreign && rest.IsOff(o.Spec.(*AddressScope).Shared)
	}), err
}
