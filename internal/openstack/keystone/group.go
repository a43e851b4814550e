package keystone

import (
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Group is the spec of a Keystone group.
type Group struct {
	Name        *string        `json:"name" min:"1" max:"64" doc:"The name in OpenStack, which is unique in its domain. Default: metadata.name."`
	Description string         `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Domain      *resource.Ref  `json:"domain" api:"domain_id" ref:"Domain" spec:"immutable" doc:"Its domain. Default: that of the project which osgitops is logged in to."`
	Members     []resource.Ref `json:"members" ref:"User" spec:"parts,maybenone" emptied:"list the users, or write [] for none; without the key, those that others add stay" doc:"All of its users. Left out, the members that others add stay."`
}

// GroupKind defines Group.
func GroupKind() rest.Kind {
	return directory[Group]{groups()}.define(resource.Def[*Group]{
		Doc:          "A group of users, who have the roles that it is given. Only admins can make one. Those of an LDAP domain can be looked up.",
		Loss:         resource.Loss{Reason: "replacing a group drops the members and roles that others gave it"},
		ListedBeside: []string{"User"}, // so that a plan can name a member whom it takes out
		Duration:     time.Second,
		Parts:        (*Group).parts,
		Links:        func(g *Group, _ *resource.Index) []resource.Link { return holdsNameIn(g.Name, g.Domain) },
		Namesake: func(g *Group, view resource.View) func(*resource.Object) bool {
			return isNamesake(*g.Name, g.Domain, view.Project().DomainID, view)
		},
		Preflight: func(_ *Group, _ resource.Change[*Group], view resource.View) error { return needsAdmin(view, "Group") },
		Export: func(g *Group, d resource.Drafts, _ *resource.Object) error {
			omitOwnDomain(&g.Domain, d)
			return nil
		},
	}, rest.Driver{Create: createInDomain(groups()), Update: patch(groups()), Delete: deleteUnlessOwn(groups().At)})
}

var _ resource.Validator = (*Group)(nil)

// Validate implements resource.Validator.
func (g *Group) Validate(errs *resource.FieldErrors) { rest.ValidateTrimmedName(errs, g.Name) }

func (g *Group) domainID() string { return idOf(g.Domain) }

func (g *Group) parts(r *resource.Resource) (parts []*resource.Resource) {
	for _, user := range g.Members {
		parts = append(parts, r.Part("GroupMember", ":"+partName(&user), &GroupMember{Group: r.Ref(), User: user}))
	}
	return parts
}

func groups() rest.Collection[Group] {
	return rest.Collection[Group]{
		Service: service(), Path: "groups", One: "group",
		ReadMore: func(ctx context.Context, s *rest.Session, _ rest.Attributes, o *resource.Object) error {
			if o.Marker == nil { // it cannot be deleted anyway
				return nil
			}
			own, err := ownGroups(ctx, s)
			if own[o.ID] {
				o.Occupied = "it has " + ownUser + ", from whom it takes no role; put its manifest back, or take that user out by hand"
			}
			return err
		},
	}
}
