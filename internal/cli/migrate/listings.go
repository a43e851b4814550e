package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

// lister adds to the listings of a project's export what an inventory needs besides.
type lister struct {
	observer.Observer
	snapshot *resource.Snapshot
	entries  []*entry
}

// completeListings changes the snapshot so that it shows every entry which the credentials can see.
func (inv *Inventory) completeListings(ctx context.Context, from observer.Observer, snapshot *resource.Snapshot) error {
	from.Clouds = map[string]resource.Cloud{"": from.Clouds[""]}
	l := &lister{Observer: from, snapshot: snapshot}
	for _, e := range inv.entries {
		if e.obstacle == "" && mayManage(snapshot.Projects[""], from.Kinds.Kind(e.kind)) {
			l.entries = append(l.entries, e)
		}
	}
	l.list(ctx)
	var wanted []export.ObjectID
	for _, e := range l.entries {
		wanted = append(wanted, export.ObjectID{Kind: e.kind, ID: e.ids[0]})
	}
	if err := l.addUnlisted(ctx, wanted); err != nil {
		return err
	}
	l.listParts(ctx)
	if err := l.addReferents(ctx); err != nil {
		return err
	}
	for _, k := range l.Kinds {
		if listing := l.listing(k.Name); listing.Err != nil && !listing.Unsupported {
			return export.ListingFailed(k.Name, listing.Err)
		}
	}
	*snapshot = *l.snapshot
	return nil
}

func mayManage(login resource.Project, k *resource.Kind) bool {
	return login.Admin || !k.AdminOnly && !k.CloudWide
}

func (l *lister) listing(kind string) resource.Listing {
	return l.snapshot.Listings[resource.Scope{Kind: kind}]
}

// list reads the entries' kinds. It also looks into the projects that the inventory has made, and into no other: a state of
// another project is not to pass for an operator's because the credentials are an admin's.
func (l *lister) list(ctx context.Context) {
	scopes := slices.Collect(maps.Keys(l.snapshot.Listings))
	var projects []string
	for _, e := range l.entries {
		if !l.Kinds.Kind(e.kind).ListedByParent {
			scopes = append(scopes, resource.Scope{Kind: e.kind})
		}
		if e.kind == resource.ProjectKind && !e.setting {
			projects = append(projects, e.ids[0])
		}
	}
	if len(projects) > 0 {
		l.snapshot = l.WithProjects(ctx, l.snapshot, nil, nil, resource.Scope{Kind: resource.ProjectKind})
		listed := l.ids(resource.ProjectKind)
		l.snapshot = l.Widened(l.snapshot, "", slices.DeleteFunc(projects, func(id string) bool { return !listed[id] }))
	}
	l.snapshot = l.Complete(ctx, l.snapshot, nil, nil, scopes...)
}

func (l *lister) ids(kind string) map[string]bool {
	ids := map[string]bool{}
	for _, o := range l.listing(kind).Objects {
		ids[o.ID] = true
	}
	return ids
}

// addUnlisted reads those of some objects that a listing may leave out, such as hidden images and the users of other domains.
func (l *lister) addUnlisted(ctx context.Context, wanted []export.ObjectID) error {
	seen := map[string]map[string]bool{}
	for _, id := range wanted {
		k, listing := l.Kinds.Kind(id.Kind), l.listing(id.Kind)
		if seen[id.Kind] == nil {
			seen[id.Kind] = l.ids(id.Kind)
		}
		if !k.PartlyListed || k.Ownership == resource.Part || listing.Err != nil || seen[id.Kind][id.ID] {
			continue
		}
		seen[id.Kind][id.ID] = true
		o, err := l.CloudsOf(l.snapshot)[""].Get(ctx, id.Kind, id.ID)
		if err != nil {
			return fmt.Errorf("nothing was written, as %s cannot be read: %w", resource.WithArticle(resource.Lower(id.Kind)), err)
		}
		if o != nil {
			listing.Objects = append(slices.Clip(listing.Objects), o)
			l.snapshot.Listings[resource.Scope{Kind: id.Kind}] = listing
		}
	}
	return nil
}

// listParts reads the parts that cost a request for each parent, such as quotas, under the parents that entries name.
func (l *lister) listParts(ctx context.Context) {
	cloud, ok := l.CloudsOf(l.snapshot)[""].(resource.PartLister)
	parents := map[string][]string{}
	for _, e := range l.entries {
		k := l.Kinds.Kind(e.kind)
		_, read := l.snapshot.Listings[resource.Scope{Kind: e.kind}]
		if ok && k.ListedByParent && !read && !slices.Contains(parents[e.kind], e.ids[0]) {
			parents[e.kind] = append(parents[e.kind], e.ids[0])
		}
	}
	if len(parents) > 0 {
		for kind, listing := range cloud.ListParts(ctx, parents) {
			l.snapshot.Listings[resource.Scope{Kind: kind}] = listing
		}
	}
}

// addReferents reads what the objects refer to, so that it can be looked up by name.
func (l *lister) addReferents(ctx context.Context) error {
	var named []*resource.Resource
	var wanted []export.ObjectID
	for _, k := range l.Kinds {
		for _, o := range l.listing(k.Name).Objects {
			named = append(named, &resource.Resource{Key: resource.Key{Kind: o.Kind}, Spec: o.Spec})
			for _, at := range resource.AllRefs(o.Spec) {
				if k.ListedByParent && at.Ref.ID != "" {
					wanted = append(wanted, export.ObjectID{Kind: at.Field.Ref, ID: at.Ref.ID})
				}
			}
		}
	}
	scopes := slices.Collect(maps.Keys(l.NamedScopes(named)))
	scopes = slices.DeleteFunc(scopes, func(scope resource.Scope) bool { return l.Kinds.Kind(scope.Kind).ListedByParent })
	l.snapshot = l.Complete(ctx, l.snapshot, nil, nil, scopes...)
	return l.addUnlisted(ctx, wanted)
}
