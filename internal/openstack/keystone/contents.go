package keystone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// place is a listing that shows one sort of thing in a project, a domain or a service.
type place struct {
	// noun is what people call an entry.
	noun    string
	request client.Request
	// key holds the entries in the reply, and owner is the attribute with the ID of what an entry is in.
	key, owner string
	// mixed says that the listing has others' entries too. Otherwise one of those shows that the service ignored the filter.
	mixed bool
	// byOffset says that the service cuts the listing without a link to the rest.
	byOffset bool
	// extension is the one of Neutron's that the listing needs.
	extension string
	// passes, if set, reports whether an entry is no reason to wait.
	passes func(rest.Attributes) bool
}

// search reads the places side by side. A service that the catalog lacks has nothing, and any other failure is an error.
func search(ctx context.Context, s *rest.Session, id string, places []place) (contents resource.Contents) {
	found, errs := make([][]resource.Occupant, len(places)), make([]error, len(places))
	var group sync.WaitGroup
	for i, p := range places {
		group.Go(func() { found[i], errs[i] = p.occupants(ctx, s, id) })
	}
	group.Wait()
	for i, p := range places {
		contents.Occupants = append(contents.Occupants, found[i]...)
		if contents.Err == nil && errs[i] != nil && !errors.Is(errs[i], client.ErrNoService) {
			contents.Err = fmt.Errorf("the %s listing of %s failed: %w", p.noun, p.request.Service.Title(), errs[i])
		}
	}
	return contents
}

func (p place) occupants(ctx context.Context, s *rest.Session, id string) (found []resource.Occupant, err error) {
	if p.extension != "" {
		has, err := s.HasExtension(ctx, p.extension)
		if !has {
			return nil, err
		}
	}
	entries, err := p.entries(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, a := range entries {
		switch owner := cmp.Or(a.Text(p.owner), id); {
		case owner != id && !p.mixed:
			return nil, errors.New("it showed another project's instead, so it may not take these credentials for an admin's")
		case owner == id && (p.passes == nil || !p.passes(a)):
			name := cmp.Or(a.Text("name"), a.Text("stack_name"), a.Text("floating_ip_address"), a.Text("url"))
			found = append(found, resource.Occupant{Noun: p.noun, ID: a.Text("id"), Name: name})
		}
	}
	slices.SortFunc(found, func(a, b resource.Occupant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return found, nil
}

func (p place) entries(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	if !p.byOffset {
		return s.FreshEntries(ctx, p.request, p.key)
	}
	all := map[string]rest.Attributes{}
	for {
		r := p.request
		r.Query = url.Values{"offset": {strconv.Itoa(len(all))}}
		maps.Copy(r.Query, p.request.Query)
		page, err := s.FreshEntries(ctx, r, p.key)
		known := len(all)
		maps.Copy(all, rest.ByID(page))
		if err != nil || len(all) == known {
			return slices.Collect(maps.Values(all)), err
		}
	}
}

// get returns a request whose query has the given names and values in turn.
func get(service client.Service, path string, query ...string) client.Request {
	r := client.Request{Service: service, Path: path, Query: url.Values{}}
	for pair := range slices.Chunk(query, 2) {
		r.Query.Add(pair[0], pair[1])
	}
	return r
}

// inKeystone is the place of one of Keystone's own collections, whose filter has the name of its attribute.
func inKeystone(noun, attribute, id string) place {
	return place{noun: noun, request: get(client.Identity, noun+"s", attribute, id), key: noun + "s", owner: attribute, mixed: true}
}
