// Package observer takes a snapshot of the clouds: one listing for each kind that can matter, all at once. A listing that
// may lack something is marked as failed, never shortened.
package observer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxConcurrentGets bounds the reads by ID that check what a listing lacks.
const maxConcurrentGets = 8

// Observer looks at the clouds of one host. The default cloud has the empty name.
type Observer struct {
	Kinds  resource.Catalog
	Clouds map[string]resource.Cloud
}

// Login returns a snapshot with each cloud's project. A cloud that refuses has every listing failed; it is an error if all do.
func (o Observer) Login(ctx context.Context) (*resource.Snapshot, error) {
	s := &resource.Snapshot{Projects: map[string]resource.Project{}, Listings: map[resource.Scope]resource.Listing{}}
	errs := map[string]error{}
	o.forEachCloud(func(name string, cloud resource.Cloud) func() {
		project, err := cloud.Login(ctx)
		return func() {
			s.Projects[name] = project
			if err == nil {
				return
			}
			errs[name] = err
			for _, kind := range o.Kinds {
				if kind.Ownership != resource.Virtual {
					s.Listings[resource.Scope{Cloud: name, Kind: kind.Name}] = resource.Listing{Err: err}
				}
			}
		}
	})
	if len(errs) == len(o.Clouds) {
		return nil, errs[""]
	}
	return s, nil
}

// Complete returns base with the listings added that it lacks and that can matter to the resources and the records.
// A kind that is listed on demand is also listed if its scope is among those given.
func (o Observer) Complete(ctx context.Context, base *resource.Snapshot, desired []*resource.Resource, records resource.Records, also ...resource.Scope) *resource.Snapshot {
	s := o.list(ctx, base, func(*resource.Kind) bool { return true }, desired, records, also)
	o.failUnreached(s)
	o.markUnknown(s.Listings, desired, records)
	return s
}

// list does the reading for Complete, of the kinds that pass a test.
func (o Observer) list(ctx context.Context, base *resource.Snapshot, include func(*resource.Kind) bool,
	desired []*resource.Resource, records resource.Records, also []resource.Scope,
) *resource.Snapshot {
	o.Clouds = o.CloudsOf(base)
	s := new(*base)
	s.Listings = maps.Clone(base.Listings)
	named := o.NamedScopes(desired)
	for key := range records {
		named[key.Scope()] = true
	}
	namesNothing := len(named) == 0
	for _, scope := range o.companionScopes(desired, records, also) {
		named[scope] = true
	}
	needed := func(cloud string, kind *resource.Kind) bool {
		isNamed := named[resource.Scope{Cloud: cloud, Kind: kind.Name}] || named[resource.Scope{Cloud: cloud, Kind: kind.ListedWith}]
		return !kind.OnDemand || isNamed || kind.AdminOnly && s.Projects[cloud].Admin
	}
	o.forEachCloud(func(name string, cloud resource.Cloud) func() {
		var kinds []string
		for _, kind := range o.Kinds {
			scope := resource.Scope{Cloud: name, Kind: kind.Name}
			_, has := base.Listings[scope]
			given := slices.Contains(also, scope) || slices.Contains(also, resource.Scope{Cloud: name, Kind: kind.ListedWith})
			if !has && include(kind) && kind.Ownership != resource.Virtual && (needed(name, kind) && !kind.ListedByParent || given) {
				kinds = append(kinds, kind.Name)
			}
		}
		listings := map[string]resource.Listing{}
		if len(kinds) > 0 { // there are none for a cloud that refused the login, which takes no call
			listings = cloud.List(ctx, kinds)
		}
		o.addUnlisted(ctx, name, include, listings, base, desired, records)
		o.confirmMissing(ctx, name, listings, records)
		o.addPartsByParent(ctx, name, include, listings, base, desired, records)
		// With neither manifests nor records, nothing tells which services the owner uses.
		mayUse := func(service string) bool {
			return namesNothing || slices.ContainsFunc(o.Kinds, func(k *resource.Kind) bool { return k.Service == service && needed(name, k) })
		}
		return func() {
			for kind, listing := range listings {
				k := o.Kinds.Kind(kind)
				// A cloud may refuse a listing that nothing here uses, or have a whole service down, and that must not stop the rest.
				refused := k.Ownership == resource.Marked && !needed(name, k) && resource.ClassOf(listing.Err) == resource.Terminal
				if listing.Err != nil && !listing.Unsupported && (refused || !mayUse(k.Service)) {
					listing.Unsupported, listing.Withheld = true, true
				}
				s.Listings[resource.Scope{Cloud: name, Kind: kind}] = listing
			}
		}
	})
	return s
}

// Quotas returns base with the quotas of the named clouds. One that will not tell has none, and the cloud itself enforces them.
// Given the names of some quotas, it may leave out the others.
func (o Observer) Quotas(ctx context.Context, base *resource.Snapshot, clouds, names []string) *resource.Snapshot {
	s := new(*base)
	s.Quotas = map[string]map[string]resource.Quota{}
	maps.Copy(s.Quotas, base.Quotas)
	for _, name := range clouds {
		s.Quotas[name], _ = o.Clouds[name].Quotas(ctx, names...)
	}
	return s
}

// Choices returns base with the named lists of choices.
func (o Observer) Choices(ctx context.Context, base *resource.Snapshot, lists []resource.ChoiceList) *resource.Snapshot {
	s := new(*base)
	s.Choices = map[resource.ChoiceList]resource.Choices{}
	maps.Copy(s.Choices, base.Choices)
	for _, list := range lists {
		s.Choices[list] = o.Clouds[list.Cloud].Choices(ctx, list.Name)
	}
	return s
}

// forEachCloud calls read for every cloud in parallel, and the merge functions that those return one at a time.
func (o Observer) forEachCloud(read func(name string, cloud resource.Cloud) (merge func())) {
	var group sync.WaitGroup
	var mu sync.Mutex
	for name, cloud := range o.Clouds {
		group.Go(func() {
			merge := read(name, cloud)
			mu.Lock()
			defer mu.Unlock()
			merge()
		})
	}
	group.Wait()
}

// confirmMissing asks by ID for each recorded object that its listing lacks, as a listing can lag, or leave out a part of the cloud.
// A part needs no such check: it is read from its parent, and making it twice does no harm.
func (o Observer) confirmMissing(ctx context.Context, cloud string, listings map[string]resource.Listing, records resource.Records) {
	type objectID struct{ kind, id string }
	listed := map[objectID]bool{}
	for kind, listing := range listings {
		for _, object := range listing.Objects {
			listed[objectID{kind, object.ID}] = true
		}
	}
	var missing []objectID
	for key, record := range records {
		listing, read := listings[key.Kind]
		if !read || key.Cloud != cloud || listing.Err != nil || o.Kinds.Kind(key.Kind).Ownership == resource.Part {
			continue
		}
		if id := (objectID{key.Kind, record.ID}); record.ID != "" && !listed[id] {
			missing = append(missing, id)
			listed[id] = true
		}
	}
	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(maxConcurrentGets)
	for _, wanted := range missing {
		group.Go(func() error {
			object, err := o.Clouds[cloud].Get(ctx, wanted.kind, wanted.id)
			mu.Lock()
			defer mu.Unlock()
			switch listing := listings[wanted.kind]; {
			case err != nil:
				listings[wanted.kind] = resource.Listing{Err: fmt.Errorf("it lacks %s, and a read of that failed: %w", wanted.id, err)}
			case object != nil && listing.Err == nil:
				listing.Objects = append(slices.Clip(listing.Objects), object)
				listings[wanted.kind] = listing
			}
			return nil
		})
	}
	_ = group.Wait()
}
