package observer

import (
	"context"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Some parts, such as the projects that may use a flavor, can cost a request for each parent. They are read only for the parents
// whose manifests state them, and for those under which the state has one. Nothing else could lead to a step.

// addPartsByParent adds such parts to a cloud's fresh listings. A listing of base that lacks some parents, as it may in a preview,
// becomes a fresh one.
func (o Observer) addPartsByParent(ctx context.Context, cloud string, include func(*resource.Kind) bool, fresh map[string]resource.Listing,
	base *resource.Snapshot, desired []*resource.Resource, records resource.Records,
) {
	lister, ok := o.Clouds[cloud].(resource.PartLister)
	if !ok {
		return
	}
	current := func(kind string) (resource.Listing, bool) {
		listing, read := fresh[kind]
		if !read {
			listing, read = base.Listings[resource.Scope{Cloud: cloud, Kind: kind}]
		}
		return listing, read
	}
	unread := map[string][]string{}
	for _, kind := range o.Kinds {
		if !kind.ListedByParent || !include(kind) {
			continue
		}
		listing, read := current(kind.Name)
		if read && (listing.Err != nil || listing.Parents == nil) {
			continue
		}
		parents, _ := current(kind.ParentField().Ref)
		ids, matters := o.parentsThatMatter(cloud, kind, parents.Objects, desired, records)
		ids = slices.DeleteFunc(ids, func(id string) bool { return listing.Parents[id] })
		if matters && (!read || len(ids) > 0) {
			unread[kind.Name] = ids
		}
	}
	if len(unread) == 0 {
		return
	}
	for kind, more := range lister.ListParts(ctx, unread) {
		listing, _ := current(kind)
		fresh[kind] = withParts(listing, more, unread[kind])
	}
}

// withParts returns a listing with the parts of more parents. If those could not be read, it has failed.
func withParts(listing, more resource.Listing, parents []string) resource.Listing {
	if more.Err != nil {
		more.Unsupported = more.Unsupported && !more.Withheld // something names them, so they must not pass for none
		return more
	}
	more.Objects = slices.Concat(listing.Objects, more.Objects)
	more.Parents = map[string]bool{}
	maps.Copy(more.Parents, listing.Parents)
	for _, id := range parents {
		more.Parents[id] = true
	}
	return more
}

// parentsThatMatter returns the IDs of the objects whose parts of a kind must be read. It also reports whether anything names the
// kind, which it may do before there is a parent.
func (o Observer) parentsThatMatter(cloud string, kind *resource.Kind, listed []*resource.Object,
	desired []*resource.Resource, records resource.Records,
) (ids []string, matters bool) {
	for key, record := range records {
		if key.Cloud == cloud && key.Kind == kind.Name {
			id, _ := resource.SplitPartID(record.ID)
			ids = append(ids, id)
		}
	}
	parentKind := o.Kinds.Kind(kind.ParentField().Ref)
	field := parentKind.Field(kind.PartOf)
	sought := candidates{keys: map[string]bool{}, names: map[string]bool{}, ids: map[string]bool{}}
	wantPart := map[resource.Key]bool{}
	for _, r := range desired {
		if kind.Permanent && r.Key.Kind == kind.Name {
			wantPart[r.Path[len(r.Path)-1]] = true
		}
	}
	for _, r := range desired {
		switch {
		case r.Key.Cloud != cloud || r.Existing != nil, kind.Permanent && !wantPart[r.Key]:
		case r.Key.Kind == parentKind.Name && field != nil && field.Stated(r.Spec):
			matters = true
			sought.add(parentKind, r, records)
		case r.Key.Kind == kind.Name:
			matters = true
			sought.addLookups(r)
		}
	}
	matters = matters || len(ids) > 0
	if !matters {
		return nil, false
	}
	for _, object := range listed {
		if sought.include(object) {
			ids = append(ids, object.ID)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" }), true
}

// candidates describe the objects that the planner may match to some resources: by the key in a marker, by a name or by an ID.
type candidates struct{ keys, names, ids map[string]bool }

func (c candidates) add(kind *resource.Kind, r *resource.Resource, records resource.Records) {
	c.ids[r.Policy.AdoptID()] = true
	for _, name := range kind.Texts(r.Spec, "name") {
		c.names[name] = true
	}
	for _, key := range []resource.Key{r.Key, r.Former} {
		if key.IsZero() {
			continue
		}
		c.keys[key.Name] = true
		c.names[key.Name] = true
		if record := records[key]; record != nil {
			c.ids[record.ID] = true
		}
	}
}

// addLookups takes the parent of a part that has a manifest of its own, and names that parent by its ID.
func (c candidates) addLookups(part *resource.Resource) {
	for _, at := range resource.AllRefs(part.Spec) {
		if at.Field.Parent && at.Ref.Existing != nil {
			c.ids[at.Ref.Existing.NameOrID] = true
			c.ids[at.Ref.Existing.ID] = true
		}
	}
}

func (c candidates) include(o *resource.Object) bool {
	if o.Marker != nil {
		return c.ids[o.ID] || c.keys[o.Marker.Key.Name]
	}
	return c.ids[o.ID] || c.names[o.Name] && !o.Foreign
}
