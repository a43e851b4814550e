package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// inventory indexes the snapshot and the records.
type inventory struct {
	// indexes has one entry for each listing, and scopes their order.
	indexes map[resource.Scope]*index
	scopes  []resource.Scope
	kinds   map[string]*resource.Kind
	// clouds are the host's entries, if it has several. The rest says which of them lead to one cloud; see peers.go.
	clouds  []string
	sites   map[string]string
	peersOf map[resource.Scope][]resource.Scope
}

// index is one listing, with its objects by ID, name and marker. One that failed has no objects.
type index struct {
	resource.Listing
	kind   *resource.Kind
	byID   map[string]*resource.Object
	byName map[string][]*resource.Object
	// marked holds the owner's objects by the name in their marker, oldest first.
	marked map[string][]*resource.Object
	// recorded holds the key of the record of each ID.
	recorded map[string]resource.Key
	// byIdentity holds parts, and byHash is filled on first use.
	byIdentity map[string][]*resource.Object
	byHash     map[string]*resource.Object
}

func newInventory(in Input) *inventory {
	inv := &inventory{indexes: map[resource.Scope]*index{}, kinds: map[string]*resource.Kind{}}
	for _, kind := range in.Kinds {
		inv.kinds[kind.Name] = kind
	}
	inv.scopes = slices.SortedFunc(maps.Keys(in.Snapshot.Listings), func(a, b resource.Scope) int {
		return cmp.Or(cmp.Compare(a.Cloud, b.Cloud), cmp.Compare(a.Kind, b.Kind))
	})
	for scope, listing := range in.Snapshot.Listings {
		inv.indexes[scope] = newIndex(inv.kinds[scope.Kind], in.Owner, listing)
	}
	for key, record := range in.Records {
		if s := inv.indexes[key.Scope()]; s != nil && record.ID != "" && !record.Borrowed {
			if other, twice := s.recorded[record.ID]; !twice || key.Compare(other) < 0 {
				s.recorded[record.ID] = key
			}
		}
	}
	inv.findPeers(in.Snapshot.Projects)
	inv.shareObjects(in)
	return inv
}

func newIndex(kind *resource.Kind, owner string, listing resource.Listing) *index {
	s := &index{
		Listing: listing, kind: kind, byID: make(map[string]*resource.Object, len(listing.Objects)), recorded: map[string]resource.Key{},
		byName: map[string][]*resource.Object{}, marked: map[string][]*resource.Object{}, byIdentity: map[string][]*resource.Object{},
	}
	s.Objects = nil
	if s.Err != nil {
		return s
	}
	for _, o := range slices.SortedFunc(slices.Values(listing.Objects), func(a, b *resource.Object) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	}) {
		if s.byID[o.ID] != nil {
			continue // pages that shift while they are read can show an object twice
		}
		s.Objects = append(s.Objects, o)
		s.byID[o.ID] = o
		s.byName[o.Name] = append(s.byName[o.Name], o)
		switch m := o.Marker; {
		case kind.Ownership == resource.Part:
			identity := kind.Identity(o.Spec)
			s.byIdentity[identity] = append(s.byIdentity[identity], o)
		case m == nil || m.Owner != owner || kind.Ownership != resource.Marked:
		case m.Version > resource.MarkerVersion:
			return newIndex(kind, owner, resource.Listing{Err: fmt.Errorf(
				"%s has a marker of format %d, from a newer osgitops; upgrade this one", o.ID, m.Version)})
		case m.Key.Kind == kind.Name:
			s.marked[m.Key.Name] = append(s.marked[m.Key.Name], o)
		}
	}
	return s
}

// index returns a listing. One that was not read counts as failed.
func (inv *inventory) index(scope resource.Scope) *index {
	if s := inv.indexes[scope]; s != nil {
		return s
	}
	return &index{Listing: resource.Listing{Err: fmt.Errorf("cloud %q is not among this host's; add it with --extra-cloud", scope.Cloud)}}
}

func (s *index) withHash(short string) *resource.Object {
	if s.byHash == nil {
		s.byHash = make(map[string]*resource.Object, len(s.Objects))
		for _, o := range s.Objects {
			s.byHash[resource.ShortHash(o.ID)] = o
		}
	}
	return s.byHash[short]
}

// failed reports whether there may be objects that the listing does not show. A service that is absent has none.
func (s *index) failed() bool { return s.Err != nil && !s.Unsupported }

// unknown is the status of whatever rests on a listing that failed.
func (s *index) unknown(kind string) status {
	why := fmt.Sprintf("the %s listing is not known", resource.Lower(kind))
	switch {
	case s.Withheld:
		why += ": " + s.Err.Error()
	case s.Unsupported:
		return invalid.because(s.Err.Error())
	}
	return unknownListing.because(why)
}

// unlisted returns the kinds whose listings failed.
func (p *planner) unlisted() (kinds []resource.Key) {
	for _, scope := range p.scopes {
		if p.indexes[scope].failed() {
			kinds = append(kinds, resource.Key{Cloud: scope.Cloud, Kind: scope.Kind})
		}
	}
	return kinds
}

// listingErrors names each cause once, with the kinds that it hides.
func (p *planner) listingErrors() []error {
	var errs []error
	var causes []string
	hidden := map[string][]string{}
	for _, scope := range p.scopes {
		if s := p.indexes[scope]; s.failed() {
			cause := s.Err.Error()
			if scope.Cloud != "" {
				cause = "cloud " + scope.Cloud + ": " + cause
			}
			if hidden[cause] == nil {
				causes = append(causes, cause)
			}
			hidden[cause] = append(hidden[cause], scope.Kind)
		}
	}
	for _, cause := range causes {
		errs = append(errs, fmt.Errorf("cannot list %s: %s", strings.Join(hidden[cause], ", "), cause))
	}
	missing := map[string]bool{}
	for key, record := range p.Records {
		if _, known := p.Snapshot.Projects[key.Cloud]; record.ID != "" && !record.Borrowed && !known {
			missing[key.Cloud] = true
		}
	}
	for _, cloud := range slices.Sorted(maps.Keys(missing)) {
		errs = append(errs, fmt.Errorf("the state has objects in cloud %q, which is not among this host's; add it with --extra-cloud", cloud))
	}
	return errs
}

// linked returns a copy of an observed spec whose references have their objects, and names that a person knows.
func (p *planner) linked(cloud string, o *resource.Object) any {
	spec := resource.Clone(o.Spec)
	for _, at := range resource.AllRefs(spec) {
		if target := p.target(cloud, at); target != nil {
			at.Ref.Object, at.Ref.Name = target, target.Name
			if owner := p.owners[target]; owner != nil {
				at.Ref.Name = owner.key.Name
			}
		}
	}
	return spec
}

// find returns the listed object that has an ID, whatever its kind, or nil. It leaves out parts, whose IDs are not their own.
func (p *planner) find(cloud, id string) *resource.Object {
	for _, scope := range p.scopes {
		if p.site(scope.Cloud) != p.site(cloud) || p.kinds[scope.Kind].Ownership == resource.Part {
			continue
		}
		if o := p.object(cloud, scope.Kind, id); o != nil {
			return o
		}
	}
	return nil
}
