package keystone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// domainField is the field, and the fact, by which users, groups and roles name their domain.
const domainField = "domain"

// directory reads a collection whose names are unique within a domain, and whose plain listing may leave whole domains out.
// Keystone never lists a domain's own roles there. Once any domain has a driver of its own, as one in LDAP does, it lists only
// the users and groups of the token's domain.
type directory[S any] struct {
	rest.Collection[S]
}

// define returns the kind, with the directory's reads. Objects get the name of their domain as a fact, so that a filter can give it.
func (d directory[S]) define(def resource.Def[*S], driver rest.Driver) rest.Kind {
	def.OnDemand, def.CloudWide, def.Contained = true, true, true
	def.ListedWithin = domainField
	driver.List, driver.Find, driver.Poll = d.list, d.find, d.poll
	return d.Define(def, driver)
}

// list gives a member nothing, with no request, since Keystone would refuse it.
func (d directory[S]) list(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, nil
	}
	return d.search(ctx, s, nil)
}

func (d directory[S]) search(ctx context.Context, s *rest.Session, query url.Values) ([]*resource.Object, error) {
	entries, err := d.Entries(ctx, s, query)
	if err != nil {
		return nil, err
	}
	return d.withDomains(ctx, s, entries...)
}

func (d directory[S]) withDomains(ctx context.Context, s *rest.Session, entries ...rest.Attributes) ([]*resource.Object, error) {
	all, err := listDomains(ctx, s)
	if err != nil {
		return nil, err
	}
	objects, err := d.Objects(ctx, s, entries...)
	for i, o := range objects {
		if domain := rest.WithID(all, entries[i].Text("domain_id")); domain != nil {
			o.Outputs = resource.Values{domainField: domain.Name}
		}
	}
	return objects, err
}

// poll reads each by its ID, since no one listing has them all.
func (d directory[S]) poll(ctx context.Context, s *rest.Session, ids []string) (objects []*resource.Object, err error) {
	for _, id := range ids {
		o, err := d.Get(ctx, s, id)
		if err != nil && !client.IsNotFound(err) {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// find asks for a lookup by its name, since a directory may be too large to list. A manifest's domain is listed whole, and once.
func (d directory[S]) find(ctx context.Context, s *rest.Session, filters []*resource.Filter) (found []*resource.Object, err error) {
	asked := map[string]bool{}
	for _, f := range filters {
		if asked[resource.Written(f)] || rest.WithID(found, f.ID) != nil {
			continue
		}
		asked[resource.Written(f)] = true
		objects, err := d.findOne(ctx, s, f)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if rest.WithID(found, o.ID) == nil {
				found = append(found, o)
			}
		}
	}
	return found, nil
}

func (d directory[S]) findOne(ctx context.Context, s *rest.Session, f *resource.Filter) ([]*resource.Object, error) {
	if !s.Admin {
		return d.findAsMember(ctx, s, f)
	}
	if id := cmp.Or(f.ID, f.NameOrID); id != "" {
		return d.byID(ctx, s, id)
	}
	given := f.Fields[domainField]
	if given == "" {
		return nil, nil
	}
	all, err := listDomains(ctx, s)
	i := slices.IndexFunc(all, func(domain *resource.Object) bool { return domain.ID == given || domain.Name == given })
	if i < 0 {
		return nil, err
	}
	query := url.Values{"domain_id": {all[i].ID}}
	if f.Name != "" && !f.Own {
		query.Set("name", f.Name)
	}
	objects, err := d.search(ctx, s, query)
	if err != nil {
		return nil, fmt.Errorf("in the domain %s: %w", all[i].Name, err)
	}
	return objects, nil
}

func (d directory[S]) byID(ctx context.Context, s *rest.Session, id string) ([]*resource.Object, error) {
	entry, err := d.Entry(ctx, s, id)
	if client.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return d.withDomains(ctx, s, entry)
}

// findAsMember finds the one thing that Keystone shows a member, which is their own user. Preflight refuses their manifests.
func (d directory[S]) findAsMember(ctx context.Context, s *rest.Session, f *resource.Filter) ([]*resource.Object, error) {
	if f.Own {
		return nil, nil
	}
	if d.Path == users().Path {
		own, err := d.byID(ctx, s, s.UserID)
		if err != nil || len(own) > 0 && slices.Contains([]string{own[0].ID, own[0].Name}, cmp.Or(f.ID, f.NameOrID, f.Name)) {
			return own, err
		}
	}
	return nil, errOnlyAdmins("look up the " + d.One + " " + f.String())
}

// errOnlyAdmins stands for the refusal that a member's request would get.
func errOnlyAdmins(what string) error {
	return client.Restricted(errors.New("only an admin can " + what + ", and these credentials lack the role admin"))
}

// isNamesake returns the test for an object with a name, in any case, in a domain. One that is yet to be made has none.
func isNamesake(name string, domain *resource.Ref, usual string, view resource.View) func(*resource.Object) bool {
	want := usual
	if domain != nil {
		target, _ := view.Target("Domain", domain)
		if target == nil {
			return func(*resource.Object) bool { return false }
		}
		want = target.ID
	}
	return func(o *resource.Object) bool {
		return strings.EqualFold(o.Name, name) && o.Spec.(interface{ domainID() string }).domainID() == want
	}
}

// holdsNameIn is the claim to a name in a domain, where both are known.
func holdsNameIn(name *string, domain *resource.Ref) []resource.Link {
	if domain == nil {
		return nil
	}
	return holdsName(name, *domain)
}

func idOf(ref *resource.Ref) string {
	if ref == nil {
		return ""
	}
	return ref.ID
}

// createInDomain returns a collection's Create, which names the login's domain if the spec names none.
func createInDomain[S any](c rest.Collection[S]) func(context.Context, *rest.Session, resource.Write) (*resource.Object, error) {
	return func(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
		body := c.Body(s, w)
		if body["domain_id"] == nil {
			body["domain_id"] = s.DomainID
		}
		return c.Post(ctx, s, w, body)
	}
}

// omitOwnDomain leaves out of a draft the domain that a manifest with none gets.
func omitOwnDomain(domain **resource.Ref, d resource.Drafts) {
	if idOf(*domain) == d.Project().DomainID {
		*domain = nil
	}
}

func identityRequest(method, path string) client.Request {
	return client.Request{Service: client.Identity, Method: method, Path: path}
}

// partName is how a reference appears in the name of a part.
func partName(ref *resource.Ref) string {
	if f := ref.Existing; f != nil && f.Name != "" && len(f.Fields) == 1 && f.Fields[domainField] != "" {
		return f.Name + "@" + f.Fields[domainField]
	}
	return ref.String()
}

// idOnceKnown gives a part's ID as its output, once all that the part refers to has one.
func idOnceKnown(spec any, id string) resource.Values {
	if slices.ContainsFunc(resource.AllRefs(spec), func(at resource.RefAt) bool { return at.Ref.ID == "" }) {
		return nil
	}
	return resource.Values{"id": id}
}
