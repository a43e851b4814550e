package export

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

var errNoAdmin = errors.New("--all-projects needs an admin's credentials, and these lack the role admin; " +
	"choose an admin's with --cloud, or leave the flag out to export this project")

func scopesOf(kinds ...string) (scopes []resource.Scope) {
	for _, kind := range kinds {
		scopes = append(scopes, resource.Scope{Kind: kind})
	}
	return scopes
}

// observeCloud lists what an operator manages, with every project in reach, and selects what to export of it.
func observeCloud(ctx context.Context, from observer.Observer) (*resource.Snapshot, *Selection, error) {
	snapshot, err := from.Login(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !snapshot.Projects[""].Admin {
		return nil, nil, errNoAdmin
	}
	snapshot = from.WithProjects(ctx, snapshot, nil, nil, scopesOf("Project")...)
	var reach []string
	for _, project := range snapshot.Listings[resource.Scope{Kind: "Project"}].Objects {
		reach = append(reach, project.ID)
	}
	snapshot = from.Widened(snapshot, "", reach)
	c := &cloud{Observer: from}
	c.Selection = &Selection{Chosen: map[ObjectID]Choice{}, Omitted: map[ObjectID]bool{}, Keep: true}
	c.snapshot = from.Complete(ctx, snapshot, nil, nil, scopesOf(identityKinds()...)...)
	for _, kind := range identityKinds() {
		if err := c.listing(kind).Err; err != nil { // one that is withheld too, as there would be little left to export
			return nil, nil, ListingFailed(kind, err)
		}
	}
	sharedWithSome, err := c.networksWithAccess(ctx)
	if err != nil {
		return nil, nil, err
	}
	c.searchDomains(ctx)
	c.chooseIdentities()
	c.chooseNetworks(sharedWithSome)
	c.listParts(ctx)

	// Listed last, the users include those of other domains that the members and the assignments name.
	delete(c.snapshot.Listings, resource.Scope{Kind: "User"})
	snapshot, err = withReferents(ctx, from, from.Complete(ctx, c.snapshot, nil, nil, scopesOf("User")...))
	return snapshot, c.Selection, err
}

func identityKinds() []string {
	return []string{"Project", "Domain", "Group", "Role", "RoleAssignment"}
}

// searchDomains adds the groups and roles that Keystone shows only to a request that names their domain.
func (c *cloud) searchDomains(ctx context.Context) {
	finder, ok := c.Clouds[""].(resource.Finder)
	if !ok {
		return
	}
	for _, kind := range []string{"Group", "Role"} {
		listing := c.listing(kind)
		listed := map[string]bool{}
		for _, o := range listing.Objects {
			listed[o.ID] = true
		}
		for _, domain := range c.listing("Domain").Objects {
			found, err := finder.Find(ctx, kind, []*resource.Filter{{Fields: map[string]string{"domain": domain.ID}}})
			if err != nil { // a directory that is down has nothing that could be adopted
				c.note(domain, fmt.Sprintf("its %ss cannot be listed: %v", resource.Lower(kind), err))
			}
			listing.Objects = append(listing.Objects, slices.DeleteFunc(found, func(o *resource.Object) bool { return listed[o.ID] })...)
		}
		c.snapshot.Listings[resource.Scope{Kind: kind}] = listing
	}
}

// networksWithAccess returns the IDs of the networks that are open to single projects, which a network does not show by itself.
func (c *cloud) networksWithAccess(ctx context.Context) (map[string]bool, error) {
	const kind = "NetworkAccess"
	listing := c.CloudsOf(c.snapshot)[""].List(ctx, []string{kind})[kind]
	if listing.Err != nil && !listing.Unsupported {
		return nil, ListingFailed(kind, listing.Err)
	}
	ids := map[string]bool{}
	for _, access := range listing.Objects {
		network, _ := resource.SplitPartID(access.ID)
		ids[network] = true
	}
	return ids, nil
}

// listParts reads the parts that cost a request for each parent, such as quotas and members, of the chosen objects only.
func (c *cloud) listParts(ctx context.Context) {
	lister, ok := c.CloudsOf(c.snapshot)[""].(resource.PartLister)
	if !ok {
		return
	}
	parents := map[string][]string{}
	for _, k := range c.Kinds {
		if !k.ListedByParent {
			continue
		}
		for _, o := range c.listing(k.ParentField().Ref).Objects {
			if !c.excludes(o) {
				parents[k.Name] = append(parents[k.Name], o.ID)
			}
		}
	}
	for kind, listing := range lister.ListParts(ctx, parents) {
		c.snapshot.Listings[resource.Scope{Kind: kind}] = listing
		if listing.Withheld {
			c.notes = append(c.notes, note{subject: resource.Lower(kind), text: "cannot be listed: " + listing.Err.Error()})
		}
	}
}
