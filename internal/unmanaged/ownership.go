package unmanaged

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/designate"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

type objectID struct{ kind, id string }

// project is one cloud of a snapshot.
type project struct {
	Input
	cloud string
	// byID holds the listings that have been searched.
	byID map[string]map[string]*resource.Object
	// recorded holds the objects that the state has, and belongings the IDs of those that belong to an owned object.
	recorded   map[objectID]bool
	belongings map[string]bool
}

// newProject takes the listings of the first of a project's names, and the records of all.
func newProject(in Input, clouds []string) *project {
	p := &project{
		Input: in, cloud: clouds[0],
		byID: map[string]map[string]*resource.Object{}, recorded: map[objectID]bool{}, belongings: map[string]bool{},
	}
	for key, record := range in.Records {
		if !record.Borrowed && slices.Contains(clouds, key.Cloud) {
			p.recorded[objectID{key.Kind, record.ID}] = true
		}
	}
	for _, k := range in.Kinds {
		for _, o := range p.listing(k.Name).Objects {
			for _, id := range p.belongingsOf(o) {
				p.belongings[id] = p.belongings[id] || p.isOwned(p.whole(o))
			}
		}
	}
	return p
}

func (p *project) listing(kind string) resource.Listing {
	return p.Snapshot.Listings[resource.Scope{Cloud: p.cloud, Kind: kind}]
}

func (p *project) object(kind, id string) *resource.Object {
	if p.byID[kind] == nil {
		p.byID[kind] = map[string]*resource.Object{}
		for _, o := range p.listing(kind).Objects {
			p.byID[kind][o.ID] = o
		}
	}
	return p.byID[kind][id]
}

// whole returns the object that a part is shown under, which may be nil, or else the object itself.
func (p *project) whole(o *resource.Object) *resource.Object {
	if o == nil || p.Kinds.Kind(o.Kind).Ownership != resource.Part {
		return o
	}
	for _, at := range resource.AllRefs(o.Spec) {
		if at.Field.Parent {
			return p.whole(p.object(at.Field.Ref, at.Ref.ID))
		}
	}
	return nil
}

// isOwned reports whether any owner's marker, or this installation's state, has an object.
func (p *project) isOwned(o *resource.Object) bool {
	return o != nil && (o.Marker != nil || p.recorded[objectID{o.Kind, o.ID}] && !p.Kinds.Kind(o.Kind).ReusesIDs)
}

// belongingsOf returns the IDs of what OpenStack made for an object or deletes with it. A pool's scope counts too, since it
// carries no marker, and may be its owner's.
func (p *project) belongingsOf(o *resource.Object) []string {
	ids := resource.Subjects(o.Links, resource.LinkDeletes)
	switch spec := o.Spec.(type) {
	case *nova.Server:
		ids = append(ids, p.volumesFromImage(spec)...)
	case *neutron.SubnetPool:
		if spec.AddressScope != nil {
			ids = append(ids, spec.AddressScope.ID)
		}
	}
	return ids
}

// volumesFromImage returns the volumes that Nova made because a server's image lists their snapshots.
func (p *project) volumesFromImage(server *nova.Server) (ids []string) {
	if server.Image == nil || len(server.Volumes) == 0 {
		return nil
	}
	mapped := glance.MappedVolumes(&resource.Ref{Object: p.object("Image", server.Image.ID)})
	for _, ref := range server.Volumes {
		volume := resource.SpecOf[cinder.Volume](&resource.Ref{Object: p.object("Volume", ref.ID)})
		if volume == nil || volume.Snapshot == nil {
			continue
		}
		if slices.ContainsFunc(mapped, func(m glance.MappedVolume) bool { return m.Snapshot == volume.Snapshot.ID }) {
			ids = append(ids, ref.ID)
		}
	}
	return ids
}

// isAccountedFor reports whether the cloud made an object for itself although no listing says so, or whether it carries no marker and
// serves an owned one.
func (p *project) isAccountedFor(o *resource.Object) bool {
	switch spec := o.Spec.(type) {
	case *neutron.SecurityGroup:
		return o.Name == "default"
	case *designate.DNSRecord:
		return spec.IsKeptByService(resource.SpecOf[designate.DNSZone](&resource.Ref{Object: p.object("DNSZone", spec.Zone.ID)}))
	case *nova.ServerGroup:
		return slices.ContainsFunc(members(o), func(id string) bool { return p.isOwned(p.object("Server", id)) })
	}
	return false
}

func members(group *resource.Object) []string {
	ids, _ := group.Outputs["members"].([]string)
	return ids
}

// unmanaged returns the objects of a kind that no owner has, each once, and the oldest first.
func (p *project) unmanaged(k *resource.Kind) (found []*resource.Object) {
	for _, o := range p.listing(k.Name).Objects {
		if !o.Foreign && o.Project == "" && !o.Incidental && !p.isOwned(o) && !p.belongings[o.ID] && !p.isAccountedFor(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *resource.Object) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(found, func(a, b *resource.Object) bool { return a.ID == b.ID })
}
