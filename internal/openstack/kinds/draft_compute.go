package kinds

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// What Nova and Cinder call their zone, and Cinder its type, unless a cloud chooses otherwise.
const (
	usualZone       = "nova"
	usualVolumeType = "__DEFAULT__"
)

// Trim implements Trimmer.
func (s *Server) Trim(d Drafts, o *resource.Object) {
	omit(&s.AvailabilityZone, usualZone)
	omit(&s.PowerState, powerRunning)
	for _, group := range d.Objects("ServerGroup") {
		if members, _ := group.Facts["members"].([]string); slices.Contains(members, o.ID) {
			s.ServerGroup = resource.ByID(group.ID)
		}
	}
	d.Note(o, "Nova does not show userData, schedulerHints, localDisks or device tags; a server that is made again has none")
}

// Trim implements Trimmer. A key pair is its user's, and may serve other projects, so it is never adopted.
func (k *KeyPair) Trim(d Drafts, o *resource.Object) {
	omit(&k.Type, "ssh")
	d.Draft(o).Policy.Adopt = ""
}

// Trim implements Trimmer.
func (v *Volume) Trim(d Drafts, o *resource.Object) {
	omit(&v.AvailabilityZone, usualZone)
	if class := observedOf[VolumeType](d, "VolumeType", v.VolumeType); class != nil && *class.Name == usualVolumeType && o.Facts["multiattach"] != true {
		v.VolumeType = nil
	}
}

// Trim implements Trimmer.
func (i *Image) Trim(d Drafts, o *resource.Object) {
	if d.Portable() {
		d.Drop(o)
		d.Note(o, "left out, as Glance does not know where its data came from; the new project needs an image of this name")
		return
	}
	d.Note(o, "Glance does not know where its data came from; without content.download it cannot be made again")
	maps.DeleteFunc(i.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "owner_specified.") })
	omit(&i.Visibility, "shared")
	omitOptional(&i.Protected, false)
	omitOptional(&i.MinDisk, 0)
	omitOptional(&i.MinRAM, 0)
}

// Trim implements Trimmer.
func (f *Flavor) Trim(Drafts, *resource.Object) {
	f.ID = ""
	omitOptional(&f.IsPublic, true)
}

// Trim implements Trimmer.
func (t *VolumeType) Trim(Drafts, *resource.Object) { omitOptional(&t.IsPublic, true) }
