package unmanaged

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/manila"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// users returns, for each object, the names of what refers to it. A part counts as what it is a part of.
func (p *project) users() map[*resource.Object][]string {
	users := map[*resource.Object][]string{}
	add := func(used, user *resource.Object) {
		if used != nil && user != nil && used != user && !user.Incidental && !user.Foreign {
			users[used] = append(users[used], label(user))
		}
	}
	for _, k := range p.Kinds {
		for _, o := range p.listing(k.Name).Objects {
			for _, at := range resource.AllRefs(o.Spec) {
				add(p.object(at.Field.Ref, at.Ref.ID), p.whole(o))
			}
		}
	}
	for _, address := range p.listing("FloatingIP").Objects {
		add(address, p.object("Port", neutron.PortOfAddress(address)))
	}
	return users
}

// label names an object by its manifest, if it has one.
func label(o *resource.Object) string {
	if o.Marker != nil && !o.Marker.Key.IsZero() {
		return resource.Origin(o.Marker.Key, o.Marker.Path).String()
	}
	return resource.Lower(o.Kind) + " " + cmp.Or(o.Name, o.ID)
}

func (p *project) describe(k *resource.Kind, o *resource.Object, users []string) Object {
	named := resource.Clone(o.Spec)
	for _, at := range resource.AllRefs(named) {
		if target := p.object(at.Field.Ref, at.Ref.ID); target != nil {
			at.Ref.Name = target.Name
		}
	}
	described := Object{
		Cloud: p.cloud, Kind: k.Name, Name: o.Name, ID: o.ID, Created: o.Created, Status: o.Status, Summary: k.Summary(named),
		SizeGiB: sizeOf(o), Idle: idleness(o), UsedBy: slices.Compact(slices.Sorted(slices.Values(users))), NoMarker: k.Ownership == resource.Recorded,
	}
	if described.Summary == o.Name {
		described.Summary = ""
	}
	return described
}

func sizeOf(o *resource.Object) int {
	switch spec := o.Spec.(type) {
	case *cinder.Volume:
		return max(spec.Size, spec.RoundedSize)
	case *cinder.VolumeSnapshot:
		return spec.Size
	case *manila.Share:
		return spec.Size
	}
	return 0
}

// idleness rests on the object alone, so that no other listing can make one that is in use seem idle.
func idleness(o *resource.Object) string {
	switch spec := o.Spec.(type) {
	case *cinder.Volume:
		if o.Status == "available" {
			return "unattached"
		}
	case *neutron.Port:
		if o.Outputs["deviceID"] == nil {
			return "unattached"
		}
	case *neutron.FloatingIP:
		forwards := slices.ContainsFunc(o.Unusual, func(s resource.Setting) bool { return s.Field == "portForwardings" })
		if neutron.PortOfAddress(o) == "" && !forwards {
			return "idle"
		}
	case *nova.Server:
		if spec.PowerState == "stopped" {
			return "stopped"
		}
	}
	return ""
}
