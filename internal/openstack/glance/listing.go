package glance

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// listImages adds the project's hidden images to Glance's usual listing, as some of them may be ours. It leaves out other
// projects' images that only an admin is shown, and whose names would be in the way of lookups.
func listImages(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	queries := []url.Values{{}, {"os_hidden": {"true"}, "owner": {s.ProjectID}}}
	if s.Admin && len(s.Projects) > 0 { // the filter takes only one owner, and an admin's usual listing has every project anyway
		queries = []url.Values{{"visibility": {"all"}}, {"os_hidden": {"true"}, "visibility": {"all"}}}
	}
	all, err := listEach(ctx, s, queries...)
	return slices.DeleteFunc(all, func(o *resource.Object) bool {
		return s.Admin && o.Foreign && (o.Spec.(*Image).Visibility != "public" || o.Unlisted)
	}), err
}

// findImages reads images that the project can use and that listImages leaves out: other projects' hidden and community
// images, and those that were shared with it and never accepted. A cloud may have thousands, so they are read only when asked for.
func findImages(ctx context.Context, s *rest.Session, filters []*resource.Filter) ([]*resource.Object, error) {
	var ids []string
	var owners []string
	for _, filter := range filters {
		if id := filter.NameOrID + filter.ID; uuid.Validate(id) == nil {
			ids = append(ids, id)
		} else if filter.Fields["visibility"] == "community" || filter.Owner != "" {
			owners = append(owners, filter.NamedOwner())
		}
	}
	var queries []url.Values
	for _, owner := range resource.WithoutRepeats(owners) {
		queries = append(queries, communityQuery(owner))
	}
	slices.Sort(ids)
	for some := range slices.Chunk(slices.Compact(ids), rest.MaxFilterIDs) {
		for _, hidden := range []string{"false", "true"} { // no one listing has both
			queries = append(queries, url.Values{
				"id": {"in:" + strings.Join(some, ",")}, "os_hidden": {hidden}, "visibility": {"all"}, "member_status": {"all"},
			})
		}
	}
	found, err := listEach(ctx, s, queries...)
	for _, o := range found {
		o.Unlisted = o.Unlisted || o.Foreign && o.Spec.(*Image).Visibility != "public"
	}
	return found, err
}

func communityQuery(owner string) url.Values {
	query := url.Values{"visibility": {"community"}}
	if owner != "" {
		query.Set("owner", owner)
	}
	return query
}

// listEach returns the images that any of the queries gives, each once.
func listEach(ctx context.Context, s *rest.Session, queries ...url.Values) ([]*resource.Object, error) {
	var all []rest.Attributes
	seen := map[string]bool{}
	for _, query := range queries {
		entries, err := images().Entries(ctx, s, query)
		if err != nil {
			return nil, err
		}
		for _, a := range entries {
			if !seen[a.Text("id")] {
				seen[a.Text("id")] = true
				all = append(all, a)
			}
		}
	}
	return images().Objects(ctx, s, all...)
}

// readReach keeps a name from finding a hidden image, which its successor's name would clash with, or another project's
// community image, which anyone can publish under any name.
func readReach(a rest.Attributes, o *resource.Object) {
	o.Publisher, o.Public = a.Text("owner"), a.Text("visibility") == "public"
	switch {
	case rest.Get[bool](a, "os_hidden"):
		o.Unlisted = true
	case o.Foreign && a.Text("visibility") == "community":
		o.Unlisted, o.RevealedBy = true, "visibility"
		o.Outputs["owner"] = a.Text("owner")
	}
}
