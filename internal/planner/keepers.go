package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Two entries that lead to one project list the same objects, and a marker names no entry. So each object gets a keeper: the one entry
// in which it is a resource's or an orphan. The others see the keeper's copy, and take it for neither.

// keepers chooses the keeper of each object.
type keepers struct {
	Input
	*inventory
	// wanted holds the present and the former keys of the desired resources.
	wanted map[resource.Key]bool
	// recordedIn holds the keys of the records of each ID, in order.
	recordedIn map[kindID][]resource.Key
	// unknown are the entries that have resources or records, and no login. Any of them may lead to any project.
	unknown []string
}

type kindID struct{ kind, id string }

// shareObjects indexes again the listings that may have objects in common with other entries.
func (inv *inventory) shareObjects(in Input) {
	k := keepers{Input: in, inventory: inv, unknown: unknownClouds(in)}
	if len(inv.peersOf) == 0 && len(k.unknown) == 0 {
		return
	}
	k.indexInput()
	shared := map[resource.Scope]*index{}
	for _, scope := range inv.scopes {
		if inv.indexes[scope].Err == nil {
			shared[scope] = k.reindex(scope)
		}
	}
	maps.Copy(inv.indexes, shared)
	for scope, s := range shared {
		if s.kind.Ownership == resource.Part {
			k.addPeersParts(scope, s)
		}
	}
}

func unknownClouds(in Input) []string {
	named := map[string]bool{}
	for _, r := range in.Desired {
		named[r.Key.Cloud] = true
	}
	for key := range in.Records {
		named[key.Cloud] = true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(cloud string) bool { return in.Snapshot.Projects[cloud].ID != "" })
}

func (k *keepers) indexInput() {
	k.wanted, k.recordedIn = map[resource.Key]bool{}, map[kindID][]resource.Key{}
	for _, r := range k.Desired {
		if r.Existing == nil {
			k.wanted[r.Key] = true
			k.wanted[r.Former] = true
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(k.Records), resource.Key.Compare) {
		if record := k.Records[key]; record.ID != "" && !record.Borrowed {
			id := kindID{key.Kind, record.ID}
			k.recordedIn[id] = append(k.recordedIn[id], key)
		}
	}
}

// reindex returns a listing with each object as its keeper sees it, and with only this entry's among the marked ones.
func (k *keepers) reindex(scope resource.Scope) *index {
	own, sharing := k.indexes[scope], k.sharing(scope)
	listing, others := own.Listing, map[*resource.Object]bool{}
	listing.Objects = slices.Clone(own.Objects)
	for i, o := range own.Objects {
		if own.kind.Ownership == resource.Part {
			listing.Objects[i] = k.bestCopy(scope, o)
			continue
		}
		keeper := k.keeperOf(scope.Cloud, sharing, o)
		if theirs := k.copyIn(keeper, o); theirs != nil && !theirs.Foreign {
			listing.Objects[i] = theirs
		}
		others[listing.Objects[i]] = keeper != scope.Cloud
	}
	s := newIndex(own.kind, k.Owner, listing)
	s.recorded = own.recorded
	for name, objects := range s.marked {
		s.marked[name] = slices.DeleteFunc(objects, func(o *resource.Object) bool { return others[o] })
	}
	maps.DeleteFunc(s.marked, func(_ string, objects []*resource.Object) bool { return len(objects) == 0 })
	return s
}

// copyIn returns an object as an entry lists it, or nil.
func (k *keepers) copyIn(cloud string, o *resource.Object) *resource.Object {
	if s := k.indexes[resource.Scope{Cloud: cloud, Kind: o.Kind}]; s != nil {
		return s.byID[o.ID]
	}
	return nil
}

// keeperOf chooses for an object that an entry lists. The keeper is the first entry to have a claim: the one with its manifest, with
// the manifest that it was a part of, with its record, or with that manifest in its history. Else it is an admin, who can do most.
func (k *keepers) keeperOf(own string, sharing []string, o *resource.Object) string {
	if o.Foreign || len(sharing) == 1 && len(k.unknown) == 0 {
		return own
	}
	marked := o.Marker != nil && o.Marker.Owner == k.Owner
	wants := func(cloud string) bool {
		key, _ := o.Marker.In(cloud)
		return k.wanted[key]
	}
	hasWhole := func(cloud string) bool { return k.wanted[resource.Origin(o.Marker.In(cloud))] }
	// An entry that did not log in has another object for the manifest if it has recorded one.
	mayHaveMoved := func(cloud string) bool {
		key, _ := o.Marker.In(cloud)
		return hasWhole(cloud) && (k.Records[key] == nil || k.Records[key].ID == "")
	}
	records := func(cloud string) bool {
		return slices.ContainsFunc(k.recordedIn[kindID{o.Kind, o.ID}], func(key resource.Key) bool { return key.Cloud == cloud })
	}
	hadWhole := func(cloud string) bool {
		_, known := k.Guards.Former[resource.Origin(o.Marker.In(cloud))]
		return known
	}
	able := slices.DeleteFunc(slices.Clone(sharing), func(cloud string) bool {
		theirs := k.copyIn(cloud, o)
		return theirs == nil || theirs.Foreign
	})
	for _, claim := range []struct {
		applies bool
		among   []string
		holds   func(cloud string) bool
	}{
		{marked, []string{own}, wants},
		{marked, sharing, wants},
		{marked, sharing, hasWhole},
		{marked, k.unknown, mayHaveMoved},
		{true, sharing, records},
		{true, k.unknown, records},
		{marked, able, hadWhole},
		{true, able, func(cloud string) bool { return k.Snapshot.Projects[cloud].Admin }},
	} {
		if !claim.applies {
			continue
		}
		if i := slices.IndexFunc(claim.among, claim.holds); i >= 0 {
			return claim.among[i]
		}
	}
	return able[0]
}

// sharing returns, in order, the entries whose objects of a kind are the same as a scope's. Its own is among them.
func (k *keepers) sharing(scope resource.Scope) (clouds []string) {
	for _, peer := range k.peers(scope) {
		if peer == scope || k.Snapshot.Projects[scope.Cloud].SeesSame(k.Snapshot.Projects[peer.Cloud], k.kinds[scope.Kind]) {
			clouds = append(clouds, peer.Cloud)
		}
	}
	slices.Sort(clouds)
	return clouds
}

// bestCopy returns the one copy of a part that all peers use: that of the first to have it in its own project.
func (k *keepers) bestCopy(scope resource.Scope, part *resource.Object) *resource.Object {
	var best *resource.Object
	for _, cloud := range k.clouds {
		o := k.copyIn(cloud, part)
		isPeer := slices.Contains(k.peers(scope), resource.Scope{Cloud: cloud, Kind: scope.Kind})
		if o != nil && isPeer && (best == nil || best.Foreign && !o.Foreign) {
			best = o
		}
	}
	return cmp.Or(best, part)
}

// addPeersParts lets an entry find the parts that its peers list, and the records of entries that did not log in. A part is
// listed with its parent, which may be in another entry than the manifest that asks for it.
func (k *keepers) addPeersParts(scope resource.Scope, s *index) {
	for _, peer := range k.peers(scope)[1:] {
		for _, o := range k.index(peer).Objects {
			if identity := s.kind.Identity(o.Spec); !slices.Contains(s.byIdentity[identity], o) {
				s.byIdentity[identity] = append(s.byIdentity[identity], o)
			}
		}
	}
	for _, o := range s.Objects {
		for _, key := range k.recordedIn[kindID{scope.Kind, o.ID}] {
			if _, known := s.recorded[o.ID]; !known && slices.Contains(k.unknown, key.Cloud) {
				s.recorded[o.ID] = key
			}
		}
	}
}

// takeMovedRecord gives a resource the record that it had in another entry of the same project.
func (p *planner) takeMovedRecord(m *match) {
	logins := p.Snapshot.Projects
	for _, peer := range p.peers(m.key.Scope())[1:] {
		key := resource.Key{Cloud: peer.Cloud, Kind: m.key.Kind, Name: m.key.Name}
		old, there := p.Records[key], p.desired[key]
		left := old != nil && (there == nil || there.r.Existing != nil && !old.Borrowed)
		lacks := m.record == nil || m.record.Borrowed
		if left && lacks && m.r.Existing == nil && logins[m.key.Cloud].SeesSame(logins[peer.Cloud], m.kind) {
			m.record, m.recordKey = old, key
		}
	}
}
