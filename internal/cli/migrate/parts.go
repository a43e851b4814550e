package migrate

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// This file is about what belongs to an entry's object, and has no entry of its own.

// chooseImplied selects the ports and the volumes that were made for a server when it was.
func (m *matcher) chooseImplied(e *entry) {
	if e.kind != "Server" || e.setting || m.objects[e] == nil {
		return
	}
	server := m.objects[e][0]
	spec := server.Spec.(*nova.Server)
	deletedWithServer := resource.Subjects(server.Links, resource.LinkDeletes)
	isFree := func(o *resource.Object) bool {
		return o != nil && !o.Foreign && !m.isChosen(o.Kind, o.ID) && !slices.Contains(e.uses, o.ID)
	}
	choose := func(o *resource.Object, suffix string) {
		m.chosen[export.IDOf(o)] = export.Choice{Name: append(slices.Clone(e.words), suffix), Source: e.address}
	}

	for i, attached := range spec.Ports {
		port := m.byID("Port", attached.Port.ID)
		if !isFree(port) {
			continue
		}
		madeByNova := port.Name == "" && slices.Contains(deletedWithServer, port.ID)
		madeByTool := e.madePorts != "" && strings.HasPrefix(port.Name, e.madePorts)
		if madeByNova || madeByTool {
			choose(port, strconv.Itoa(i))
		}
	}

	// Nova names a blank volume after the server. It gives the others no names, and makes them after the server, whose time has whole seconds.
	isBlank := func(volume *resource.Object) bool { return volume.Name == server.ID+"-blank-vol" }
	madeByNova := func(volume *resource.Object) bool {
		return isFree(volume) && (isBlank(volume) || volume.Name == "" && !volume.Created.Before(server.Created.Truncate(time.Second)))
	}
	left := e.madeVolumes
	if spec.BootVolume != nil {
		if boot := m.byID("Volume", spec.BootVolume.ID); madeByNova(boot) {
			choose(boot, "root")
			left--
		}
	}
	var volumes []*resource.Object
	for _, ref := range spec.Volumes {
		if volume := m.byID("Volume", ref.ID); madeByNova(volume) && !m.isChosen("VolumeAttachment", server.ID+"/"+ref.ID) {
			volumes = append(volumes, volume)
		}
	}
	slices.SortStableFunc(volumes, func(a, b *resource.Object) int { return a.Created.Compare(b.Created) })
	for i, volume := range volumes {
		if i < left || isBlank(volume) || slices.Contains(deletedWithServer, volume.ID) {
			choose(volume, "data")
		}
	}
}

// judgeStrayParts decides about the parts of chosen objects that no entry stands for. One that connects a chosen object to
// another's is omitted, since a plan leaves that alone: a manifest that named a volume of Kubernetes would pull it back for ever.
// Any other is written, since a plan would delete it.
func (m *matcher) judgeStrayParts(selection *export.Selection) {
	// By the kind of part and its parent's ID: covered says that an entry stands for all such parts, and stated that one stands for some.
	covered, stated, used := map[[2]string]bool{}, map[[2]string]bool{}, map[string]bool{}
	for e, objects := range m.objects {
		for _, o := range objects {
			for _, parent := range m.parents(o) {
				stated[[2]string{o.Kind, parent.ID}] = true
			}
		}
		covered[[2]string{e.covers, objects[0].ID}] = true
		for _, id := range e.uses {
			used[objects[0].ID+"/"+id] = true
		}
	}
	for _, k := range m.kinds {
		for _, o := range m.listing(k.Name).Objects {
			if k.Ownership != resource.Part || m.isChosen(o.Kind, o.ID) || used[o.ID] || comesWithItsParent(o) {
				continue
			}
			parents := m.parents(o)
			chosen := slices.DeleteFunc(slices.Clone(parents), func(parent export.ObjectID) bool { return !m.isUnderChosen(parent) })
			switch {
			case len(chosen) == 0, k.CloudWide && !stated[[2]string{o.Kind, chosen[0].ID}]:
				selection.Omitted[export.IDOf(o)] = true // a project that states no roles leaves them all alone
			case covered[[2]string{o.Kind, chosen[0].ID}]:
			case len(chosen) < len(parents):
				selection.Omitted[export.IDOf(o)] = true
				selection.Notes[export.IDOf(o)] = "left alone: it is not in " + m.noun + ", and leads to something else that is not"
			case o.Kind != "VolumeAttachment": // a server can bring its volumes with it
				selection.Notes[export.IDOf(o)] = "not in " + m.noun + ", and written because apply would delete it; " +
					"if another program keeps it, put its field in policy.ignoreFields"
			}
		}
	}
}

func (m *matcher) parents(part *resource.Object) (parents []export.ObjectID) {
	for _, at := range resource.AllRefs(part.Spec) {
		if at.Field.Parent {
			parents = append(parents, export.ObjectID{Kind: at.Field.Ref, ID: at.Ref.ID})
		}
	}
	return parents
}

// isUnderChosen reports whether an object is chosen or, if it is a part, what it belongs to is.
func (m *matcher) isUnderChosen(id export.ObjectID) bool {
	if m.kinds.Kind(id.Kind).Ownership != resource.Part {
		return m.isChosen(id.Kind, id.ID)
	}
	part := m.byID(id.Kind, id.ID)
	return part != nil && slices.ContainsFunc(m.parents(part), m.isUnderChosen)
}

// comesWithItsParent reports whether a part needs no entry, as OpenStack makes it or the parent's entry can state it.
func comesWithItsParent(part *resource.Object) bool {
	switch spec := part.Spec.(type) {
	case *nova.PortAttachment, *neutron.FloatingIPAssociation:
		return true
	case *neutron.SecurityGroupRule:
		return spec.Direction == "egress" && spec.Protocol == "" && spec.RemoteIPPrefix == "" && spec.RemoteGroup == nil && spec.RemoteAddressGroup == nil
	}
	return false
}
