package keystone

import (
	"context"
	"net/http"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Domain is the spec of a Keystone domain.
type Domain struct {
	Name        *string `json:"name" min:"1" max:"64" doc:"The name in OpenStack. Default: metadata.name."`
	Description string  `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Enabled     *bool   `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to let its users log in" doc:"Whether its users can log in, and anyone to its projects. Keystone's default is true."`
}

// DomainKind defines Domain.
func DomainKind() rest.Kind {
	return domains().Define(resource.Def[*Domain]{
		Doc:      "A namespace for projects, users and groups. Only admins can make one.",
		OnDemand: true, CloudWide: true, Contained: true,
		Duration:  time.Second,
		Links:     func(d *Domain, _ *resource.Index) []resource.Link { return holdsName(d.Name) },
		Preflight: (*Domain).preflight,
	}, rest.Driver{List: listDomains, Get: getDomain, Update: patch(domains()), Delete: deleteDomain})
}

var _ resource.Validator = (*Domain)(nil)

// Validate implements resource.Validator.
func (d *Domain) Validate(errs *resource.FieldErrors) { rest.ValidateTrimmedName(errs, d.Name) }

func (d *Domain) preflight(_ resource.Change[*Domain], view resource.View) error {
	return needsAdmin(view, "Domain")
}

func domains() rest.Collection[Domain] {
	return rest.Collection[Domain]{Service: service(), Path: "domains", One: "domain"}
}

// listDomains gives a member the domain of the login's project, with no request, since Keystone would refuse the listing.
func listDomains(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if s.Admin {
		return domains().List(ctx, s)
	}
	own := &Domain{Name: new(s.DomainName), Enabled: new(true)}
	return []*resource.Object{{ID: s.DomainID, Name: s.DomainName, Spec: own, Foreign: true}}, nil
}

func getDomain(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	if s.Admin {
		return domains().Get(ctx, s, id)
	}
	own, err := listDomains(ctx, s)
	return rest.WithID(own, id), err
}

// deleteDomain disables the domain first, as Keystone demands.
func deleteDomain(ctx context.Context, s *rest.Session, o *resource.Object) error {
	err := s.Do(ctx, domains().Request(http.MethodPatch, domains().At(o.ID), map[string]any{"enabled": false}), nil)
	if err != nil {
		return err
	}
	return domains().Delete(ctx, s, o)
}
