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
	// shelves has one entry for each listing, and scopes their order.
	shelves map[resource.Scope]*shelf
	scopes  []resource.Scope
}

// shelf is one listing. One that failed has no objects.
type shelf struct {
	resource.Listing
	kind   *resource.Kind
	byID   map[string]*resource.Object
	byName map[string][]*resource.Object
	// marked holds the owner's objects by the name in their marker, oldest first.
	marked map[string][]*resource.Object
	// recorded holds the key of the record of each ID.
	recorded map[string]resource.Key
	// byIdentity holds parts, and byPrint is filled on first use.
	byIdentity map[string][]*resource.Object
	byPrint    map[string]*resource.Object
}

func newInventory(in Input, kinds map[string]*resource.Kind) *inventory {
	inv := &inventory{shelves: map[resource.Scope]*shelf{}}
	inv.scopes = slices.SortedFunc(maps.Keys(in.Snapshot.Listings), func(a, b resource.Scope) int {
		return cmp.Or(cmp.Compare(a.Cloud, b.Cloud), cmp.Compare(a.Kind, b.Kind))
	})
	for scope, listing := range in.Snapshot.Listings {
		inv.shelves[scope] = newShelf(kinds[scope.Kind], in.Owner, listing)
	}
	for key, record := range in.Records {
		if s := inv.shelves[key.Scope()]; s != nil && record.ID != "" && !record.Borrowed {
			if other, twice := s.recorded[record.ID]; !twice || key.Compare(other) < 0 {
				s.recorded[record.ID] = key
			}
		}
	}
	return inv
}

func newShelf(kind *resource.Kind, owner string, listing resource.Listing) *shelf {
	s := &shelf{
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
		s.Objects, s.byID[o.ID] = append(s.Objects, o), o
		s.byName[o.Name] = append(s.byName[o.Name], o)
		switch m := o.Marker; {
		case kind.Ownership == resource.Part:
			identity := kind.Identity(o.Spec)
			s.byIdentity[identity] = append(s.byIdentity[identity], o)
		case m == nil || m.Owner != owner || kind.Ownership != resource.Marked:
		case m.Version > resource.MarkerVersion:
			return newShelf(kind, owner, resource.Listing{Err: fmt.Errorf(
				"%s has a marker of format %d, from a newer osgitops; upgrade this one", o.ID, m.Version)})
		case m.Key.Kind == kind.Name:
			s.marked[m.Key.Name] = append(s.marked[m.Key.Name], o)
		}
	}
	return s
}

// shelf returns a listing. One that was not read counts as failed.
func (inv *inventory) shelf(scope resource.Scope) *shelf {
	if s := inv.shelves[scope]; s != nil {
		return s
	}
	return &shelf{Listing: resource.Listing{Err: fmt.Errorf("cloud %q is not among this host's; add it with --extra-cloud", scope.Cloud)}}
}

func (s *shelf) withPrint(short string) *resource.Object {
	if s.byPrint == nil {
		s.byPrint = make(map[string]*resource.Object, len(s.Objects))
		for _, o := range s.Objects {
			s.byPrint[resource.Print(o.ID)] = o
		}
	}
	return s.byPrint[short]
}

// unknown is the standing of whatever rests on a listing that failed.
func (s *shelf) unknown(kind string) standing {
	if s.Unsupported {
		return standing{Failed, ReasonInvalid, s.Err.Error()}
	}
	return standing{Waiting, ReasonUnknown, fmt.Sprintf("the %s listing is not known", resource.Lower(kind))}
}

// listingErrors names each cause once, with the kinds that it hides.
func (p *planner) listingErrors() []error {
	recorded := map[resource.Scope]bool{}
	for key, record := range p.Records {
		recorded[key.Scope()] = recorded[key.Scope()] || record.ID != "" && !record.Borrowed
	}
	var errs []error
	var causes []string
	hidden := map[string][]string{}
	for _, scope := range p.scopes {
		if s := p.shelves[scope]; s.Err != nil && !s.kind.Advisory && (!s.Unsupported || recorded[scope]) {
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
	for scope, has := range recorded {
		if _, known := p.Snapshot.Projects[scope.Cloud]; has && !known {
			missing[scope.Cloud] = true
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
		if target := p.shelf(resource.Scope{Cloud: cloud, Kind: at.Field.Ref}).byID[at.Ref.ID]; target != nil {
			at.Ref.Object, at.Ref.Name = target, target.Name
			if owner := p.owners[target]; owner != nil {
				at.Ref.Name = owner.key.Name
			}
		}
	}
	return spec
}

// describe names an object in a message.
func (p *planner) describe(cloud string, o *resource.Object) string {
	if owner := p.owners[o]; owner != nil {
		return owner.key.String()
	}
	if kind := p.kinds[o.Kind]; kind.Ownership == resource.Part {
		if parents := p.parentsOf(cloud, o); len(parents) > 0 && parents[0].object != nil {
			return fmt.Sprintf("%s (%s)", p.describe(cloud, parents[0].object), summary(p.linked(cloud, o)))
		}
	}
	if o.Name == "" {
		return resource.Lower(o.Kind) + " " + o.ID
	}
	return fmt.Sprintf("%s %q (%s)", resource.Lower(o.Kind), o.Name, o.ID)
}

func (p *planner) describeAll(cloud string, objects []*resource.Object) string {
	const most = 5
	var names []string
	for _, o := range objects[:min(len(objects), most)] {
		names = append(names, p.describe(cloud, o))
	}
	if len(objects) > most {
		names = append(names, fmt.Sprintf("%d more", len(objects)-most))
	}
	return strings.Join(names, ", ")
}

func summary(spec any) string {
	if s, ok := spec.(resource.Summarizer); ok {
		return s.Summary()
	}
	return ""
}
