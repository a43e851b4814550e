package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Entries of clouds.yaml that lead to one cloud are peers. Each has listings of its own, which its lookups search. But an ID means
// the same to all, so whatever follows an ID finds the object as its owner has it, in whichever entry that is.

// peers returns the scopes in which an ID means the same as in this one, which comes first.
func (inv *inventory) peers(scope resource.Scope) []resource.Scope {
	if found := inv.peersOf[scope]; found != nil {
		return found
	}
	return []resource.Scope{scope}
}

// findPeers works out, for a host with several entries, which of them lead to one cloud.
func (inv *inventory) findPeers(logins map[string]resource.Project) {
	if len(logins) < 2 {
		return
	}
	inv.clouds = slices.Sorted(maps.Keys(logins))
	inv.sites, inv.peersOf = map[string]string{}, map[resource.Scope][]resource.Scope{}
	for _, cloud := range inv.clouds {
		if first := slices.IndexFunc(inv.clouds, func(other string) bool { return logins[cloud].SameCloud(logins[other]) }); first >= 0 {
			inv.sites[cloud] = inv.site(inv.clouds[first])
		}
		for _, kind := range inv.kinds {
			scope := resource.Scope{Cloud: cloud, Kind: kind.Name}
			for _, other := range inv.clouds {
				if other != cloud && logins[cloud].CanUse(logins[other], kind) {
					inv.peersOf[scope] = append(inv.peers(scope), resource.Scope{Cloud: other, Kind: kind.Name})
				}
			}
		}
	}
}

// site returns one name for all the entries that lead to the same cloud as this one.
func (inv *inventory) site(cloud string) string {
	if first, known := inv.sites[cloud]; known {
		return first
	}
	return cloud
}

// subject returns what an ID or a link's subject stands for in an entry.
func (inv *inventory) subject(cloud, name string) subject { return subject{inv.site(cloud), name} }

// object returns the object with an ID, or nil. Of the copies that several entries list, it is the one that a resource has, else
// the entry's own.
func (p *planner) object(cloud, kind, id string) (found *resource.Object) {
	for _, scope := range p.peers(resource.Scope{Cloud: cloud, Kind: kind}) {
		s := p.indexes[scope]
		if s == nil || s.byID[id] == nil {
			continue
		}
		if p.owners[s.byID[id]] != nil {
			return s.byID[id]
		}
		found = cmp.Or(found, s.byID[id])
	}
	return found
}

// target returns the object that an observed reference names, or nil.
func (p *planner) target(cloud string, at resource.RefAt) *resource.Object {
	return p.object(cloud, at.Field.Ref, at.Ref.ID)
}

// everywhere returns the objects of a kind that an entry or its peers list, each once.
func (p *planner) everywhere(scope resource.Scope) []*resource.Object {
	peers := p.peers(scope)
	if len(peers) == 1 {
		return p.index(scope).Objects
	}
	var all []*resource.Object
	seen := map[string]bool{}
	for _, peer := range peers {
		for _, o := range p.index(peer).Objects {
			if !seen[o.ID] {
				seen[o.ID] = true
				all = append(all, p.object(scope.Cloud, scope.Kind, o.ID))
			}
		}
	}
	return all
}

// recordedAs returns the key of an object's record, if an entry or one of its peers has one.
func (inv *inventory) recordedAs(cloud string, o *resource.Object) (key resource.Key, recorded bool) {
	for _, scope := range inv.peers(resource.Scope{Cloud: cloud, Kind: o.Kind}) {
		if key, recorded = inv.index(scope).recorded[o.ID]; recorded {
			break
		}
	}
	return key, recorded
}

// lists reports whether an entry is shown an object.
func (inv *inventory) lists(cloud string, o *resource.Object) bool {
	return inv.index(resource.Scope{Cloud: cloud, Kind: o.Kind}).byID[o.ID] != nil
}

// seenFrom returns the object of a resource as one of another entry must take it, which is as another project's if it is that.
func (p *planner) seenFrom(cloud string, key resource.Key, o *resource.Object) *resource.Object {
	if o == nil || key.Cloud == cloud {
		return o
	}
	seen := *o
	seen.Foreign = o.Foreign || !p.Snapshot.Projects[cloud].SameProject(p.Snapshot.Projects[key.Cloud])
	if own := p.index(resource.Scope{Cloud: cloud, Kind: o.Kind}).byID[o.ID]; own != nil {
		seen.Foreign = own.Foreign
	}
	return &seen
}

// usesUnseen keeps a replacement from starting if it refers to an object that another entry has not shared with it.
// A create may simply try. Listings that leave out what can be used prove nothing.
func (n *node) usesUnseen() *status {
	p := n.draft.planner
	for _, at := range n.kind.Refs(n.spec) {
		need := n.draft.bySlot[at.Ref.Key]
		if need == nil || need.key.Cloud == n.key.Cloud || need.object == nil || need.action != "" {
			continue
		}
		own := p.index(resource.Scope{Cloud: n.key.Cloud, Kind: need.kind.Name})
		provable := own.Err == nil && !need.kind.PartlyListed && !need.kind.Regionless && !p.Snapshot.Projects[n.key.Cloud].Admin
		if provable && own.byID[need.object.ID] == nil {
			return new(notFound.because(need.key.String() + " is in another project, and this one cannot see it; share it with this project"))
		}
	}
	return nil
}

// orderGuests puts a write after those of the parts of what it needs in other entries, since one of them may be what shares that.
func (g *orderer) orderGuests() {
	for _, n := range g.draft.nodes {
		for _, need := range n.needs {
			if need.key.Cloud == n.key.Cloud || n.action == "" || g.writes[n] == nil {
				continue
			}
			for _, part := range g.draft.parts[need] {
				if part.action == Create && part.parent == need && part.key.Cloud == need.key.Cloud && g.writes[part] != nil {
					putAfter(g.writes[part], []*Op{g.writes[n]})
				}
			}
		}
	}
}
