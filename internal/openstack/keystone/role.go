package keystone

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Role is the spec of a Keystone role.
type Role struct {
	Name        *string       `json:"name" min:"1" max:"255" doc:"The name in OpenStack, which the services' policies know it by. Default: metadata.name."`
	Description string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Domain      *resource.Ref `json:"domain" api:"domain_id" ref:"Domain" spec:"always,immutable" doc:"The domain that alone has it. Such a role appears in no token. Default: the whole cloud has it."`
}

// RoleKind defines Role.
func RoleKind() rest.Kind {
	return directory[Role]{roles()}.define(resource.Def[*Role]{
		Doc:     "A role. Only admins can make one. A plain name with no manifest, such as member, is looked up.",
		Offered: resource.AnyName, Finite: true,
		ListedBeside: []string{"RoleAssignment"},
		Duration:     time.Second,
		Links:        (*Role).links,
		Namesake: func(r *Role, view resource.View) func(*resource.Object) bool {
			return isNamesake(*r.Name, r.Domain, "", view)
		},
		Preflight: (*Role).preflight,
	}, rest.Driver{Update: patch(roles()), Delete: deleteRole})
}

var _ resource.Validator = (*Role)(nil)

// Validate implements resource.Validator.
func (r *Role) Validate(errs *resource.FieldErrors) { rest.ValidateTrimmedName(errs, r.Name) }

func (r *Role) domainID() string { return idOf(r.Domain) }

func (r *Role) links(*resource.Index) []resource.Link {
	if r.Domain == nil {
		return holdsName(r.Name)
	}
	return holdsName(r.Name, *r.Domain)
}

// preflight takes a rename for the loss of a role, since policies know it by its name.
func (r *Role) preflight(change resource.Change[*Role], view resource.View) error {
	if change.Object != nil && change.Object.Occupied != "" && slices.Contains(change.Fields, "name") {
		return fmt.Errorf("%s has this role, and would lose it by a rename; undo the change", ownUser)
	}
	return needsAdmin(view, "Role")
}

func roles() rest.Collection[Role] {
	return rest.Collection[Role]{
		Service: service(), Path: "roles", One: "role",
		ReadMore: func(ctx context.Context, s *rest.Session, a rest.Attributes, o *resource.Object) error {
			if rest.Get[bool](rest.Get[rest.Attributes](a, "options"), "immutable") {
				o.Foreign = o.Foreign || o.Marker == nil // it takes no marker, as those that Keystone comes with do not
			}
			if o.Foreign {
				return nil
			}
			held, err := ownRoles(ctx, s)
			if held[o.ID] {
				o.Occupied = ownUser + " has this role, and osgitops takes none from it; put its manifest back, or take the role away by hand"
			}
			return err
		},
	}
}

// deleteRole looks once more for assignments, which Keystone would delete along with the role.
func deleteRole(ctx context.Context, s *rest.Session, o *resource.Object) error {
	given, err := assignments(ctx, s, url.Values{"role.id": {o.ID}})
	if err != nil {
		return err
	}
	if len(given) > 0 {
		return resource.Errorf(resource.Waiting, "it is in use by the role assignment %s", given[0].ID)
	}
	return deleteUnlessOwn(roles().At)(ctx, s, o)
}
