package keystone

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Domain is the spec of a Keystone domain.
type Domain struct {
	Name        *string `json:"name" min:"1" max:"64" doc:"The name in OpenStack. Default: metadata.name."`
	Description string  `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Enabled     *bool   `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to let its users log in" doc:"Whether its users can log in, and anyone to its projects. Keystone's default is true."`

	// Tags are read for the sake of deletingTag.
	Tags []string
}

// DomainKind defines Domain.
func DomainKind() rest.Kind {
	return domains().Define(resource.Def[*Domain]{
		Doc:      "A namespace for projects, users and groups. Only admins can make one, and it is deleted only when it is empty.",
		OnDemand: true, CloudWide: true, Contained: true,
		Duration:  time.Second,
		Links:     func(d *Domain, _ *resource.Index) []resource.Link { return holdsName(d.Name) },
		Namesake:  (*Domain).namesake,
		Implies:   (*Domain).implies,
		Preflight: (*Domain).preflight,
	}, rest.Driver{List: listDomains, Get: getDomain, Update: patch(domains()), Delete: deleteDomain, Contents: domainContents})
}

var _ resource.Validator = (*Domain)(nil)

// Validate implements resource.Validator.
func (d *Domain) Validate(errs *resource.FieldErrors) { rest.ValidateTrimmedName(errs, d.Name) }

func (d *Domain) namesake(resource.View) func(*resource.Object) bool {
	return func(o *resource.Object) bool { return isCalled(o, d.Name) }
}

// deletingTag is on a domain that was disabled only so that it could be deleted.
const deletingTag = "osgitops-deleting"

// implies enables a domain again whose delete was cut off, and whose manifest has come back.
func (d *Domain) implies(have *Domain, _ []string) *Domain {
	if d.Enabled != nil || !slices.Contains(have.Tags, deletingTag) {
		return d
	}
	enabled := *d
	enabled.Enabled = new(true)
	return &enabled
}

func (d *Domain) preflight(change resource.Change[*Domain], view resource.View) error {
	if err := needsAdmin(view, "Domain"); err != nil {
		return err
	}
	return keepLogin(view, change.Object, d.Name, d.Enabled)
}

func domains() rest.Collection[Domain] {
	return rest.Collection[Domain]{
		Service: service(), Path: "domains", One: "domain", Watch: watchEnabled(), Unsupported: []string{"options"},
		Read: func(a rest.Attributes, _ *Domain, o *resource.Object) { readEnclosure(a, o) },
		Write: func(w resource.Write, _ *Domain, body map[string]any) {
			if w.Object != nil && slices.Contains(w.Object.Spec.(*Domain).Tags, deletingTag) {
				body["tags"] = otherTags(w.Object)
			}
		},
	}
}

// otherTags returns a domain's tags without deletingTag.
func otherTags(o *resource.Object) []string {
	return slices.DeleteFunc(append([]string{}, o.Spec.(*Domain).Tags...), func(tag string) bool { return tag == deletingTag })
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
	switch {
	case s.Admin:
		return domains().Get(ctx, s, id)
	case id != s.DomainID:
		return nil, errOnlyAdminsSee("domains")
	}
	own, err := listDomains(ctx, s)
	return rest.WithID(own, id), err
}

// domainContents finds what Keystone would delete along with a domain.
func domainContents(ctx context.Context, s *rest.Session, id string) resource.Contents {
	var places []place
	for _, noun := range []string{"project", "user", "group", "role"} {
		places = append(places, inKeystone(noun, "domain_id", id))
	}
	return search(ctx, s, id, places)
}

// deleteDomain disables the domain first, as Keystone demands. It looks inside before that, so as to lock nobody out, and again
// afterwards, when no project can be added. A domain that stays is enabled again.
func deleteDomain(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if err := rest.CheckEmpty(domainContents(ctx, s, o.ID)); err != nil {
		return err
	}
	if rest.IsOff(o.Spec.(*Domain).Enabled) {
		return domains().Delete(ctx, s, o)
	}
	change := func(enabled bool, tags []string) error {
		return s.Do(ctx, domains().Request(http.MethodPatch, domains().At(o.ID), map[string]any{"enabled": enabled, "tags": tags}), nil)
	}
	if err := change(false, append(otherTags(o), deletingTag)); err != nil {
		return err
	}
	err := rest.CheckEmpty(domainContents(ctx, s, o.ID))
	if err == nil {
		err = domains().Delete(ctx, s, o)
	}
	if err != nil {
		_ = change(true, otherTags(o)) // if this fails too, the tag stays and tells why it is disabled
	}
	return err
}
